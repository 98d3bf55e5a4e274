//! What can be done with the values of a type, which is so if it can be done with each of their parts.
//!
//! Types may be recursive, so the answer is the largest that holds: a type is able unless a search from it finds one
//! that is not.

use rustc_hash::FxHashSet;

use super::limits::MAX_INSTANCES;
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ability {
    /// `==`
    Equality,
    /// `<`
    Order,
    Hash,
    Text,
}

/// What has been shown so far.
pub type Abilities = FxHashSet<(Ability, Ty)>;

impl Checker<'_> {
    /// The type itself, or a part of it, that stands in the way.
    pub(super) fn obstacle(&mut self, ability: Ability, ty: Ty, span: Span) -> Option<Ty> {
        let (mut pending, mut seen, mut generic) = (vec![ty], FxHashSet::default(), 0);
        while let Some(ty) = pending.pop() {
            // A template with no end is reported when the types are expanded.
            if self.abilities.contains(&(ability, ty)) || generic > MAX_INSTANCES || !seen.insert(ty) {
                continue;
            }
            generic += usize::from(self.types.nominal_id(ty).is_some() && !self.types.parts(ty).is_empty());
            match self.parts_needed(ability, ty, span) {
                Some(parts) => pending.extend(parts),
                None => return Some(ty),
            }
        }
        self.abilities.extend(seen.into_iter().map(|ty| (ability, ty)));
        None
    }

    /// `None` if no type of this shape is able.
    fn parts_needed(&mut self, ability: Ability, ty: Ty, span: Span) -> Option<Vec<Ty>> {
        use Ability::*;
        match (self.types.shape(ty), ability) {
            (Shape::Error | Shape::Opaque(_) | Shape::Int | Shape::Byte | Shape::Str, _)
            | (Shape::Float, Equality | Order | Text)
            | (Shape::Bool, Equality | Hash | Text)
            | (Shape::Array | Shape::Coro, Equality) => Some(Vec::new()),
            (Shape::Tuple, Order) if ty == Ty::UNIT => None,
            (Shape::Tuple, _) | (Shape::Optional, Equality | Text) | (Shape::Array, Text) => {
                Some(self.types.parts(ty).to_vec())
            }
            (Shape::Enum(_), Equality | Hash | Text) if self.types.is_plain_enum(ty) => Some(Vec::new()),
            (Shape::Struct(_), Equality) if !self.types.is_value_struct(ty) => Some(Vec::new()),
            (Shape::Struct(_), Hash) if !self.types.is_value_struct(ty) => None,
            (Shape::Struct(id), Equality | Hash | Text) | (Shape::Enum(id), Equality | Text) => {
                let members = 0..self.items.nominals[id].members.len();
                Some(members.flat_map(|member| self.member_types(ty, id, member, span)).collect())
            }
            _ => None,
        }
    }

    /// Names the obstacle, unless that is the type itself.
    pub(super) fn note_obstacle(&self, error: Diagnostic, ty: Ty, obstacle: Ty) -> Diagnostic {
        if ty == obstacle { error } else { error.note(format!("that is because it holds a `{}`", self.show(obstacle))) }
    }

    pub(super) fn written_types(&self) -> Vec<Ty> {
        self.abilities.iter().filter(|(ability, _)| *ability == Ability::Text).map(|&(_, ty)| ty).collect()
    }
}
