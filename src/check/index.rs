//! What each name in the source refers to. The warnings about unused names read this, and so does an editor.
//!
//! A declaration is known by the span of its name. Code may be checked more than once, so entries may repeat.

use rustc_hash::FxHashSet;

use super::scope::BindingKind;
use super::{Checker, Shape, Ty};
use crate::source::{FileId, Span};
use crate::syntax::tree::Ident;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub span: Span,
    pub declared: Span,
}

#[derive(Clone, Copy)]
pub struct LocalName {
    pub name: Ident,
    pub kind: BindingKind,
    pub ty: Ty,
}

#[derive(Default)]
pub struct Index {
    pub mentions: Vec<Mention>,
    /// Mentions that are no use: the type after `impl`, and a name that a later alternative of a pattern binds again.
    pub twins: Vec<Mention>,
    pub locals: Vec<LocalName>,
    /// The `var`s that are assigned, in whole or in part.
    pub changed: FxHashSet<Span>,
    /// Each file, with a file whose items it names.
    pub used_imports: FxHashSet<(FileId, FileId)>,
}

impl Index {
    pub fn add(&mut self, span: Span, declared: Span) {
        self.mentions.push(Mention { span, declared });
    }

    pub fn add_twin(&mut self, span: Span, declared: Span) {
        self.twins.push(Mention { span, declared });
    }
}

impl Checker<'_> {
    /// Notes a name after a dot, or the name of a field in a new struct. It follows a value, or else a type.
    pub(super) fn mention_member(&mut self, ty: Ty, name: Ident, of_value: bool) {
        if ty != Ty::ERROR {
            self.offer_members(ty, name, of_value);
        }
        let Some(nominal) = self.types.nominal_id(ty).map(|id| &self.items.nominals[id]) else { return };
        let member = nominal.member_index.get(&name.name).map(|&index| nominal.syntax.members[index].name);
        let method = || nominal.methods.get(&name.name).map(|&id| self.items.definitions[id].syntax.name);
        if let Some(declared) = member.or_else(method) {
            self.index.add(name.span, declared.span);
        }
    }

    /// Resolves the names in the user's templates, and in any function that errors have kept from being checked. Each
    /// type parameter is a type of which nothing is known, and the errors that follow from that are dropped.
    pub(super) fn index_templates(&mut self, also_those_in_use: bool) {
        let checked: FxHashSet<_> = self.instances.checked_definitions().collect();
        let errors = std::mem::take(&mut self.errors);
        for id in self.items.definitions.keys() {
            let definition = &self.items.definitions[id];
            let is_wanted = !checked.contains(&id) || (also_those_in_use && !definition.generics.is_empty());
            if is_wanted && self.sources[definition.file].real_path().is_some() {
                let (span, generics) = (definition.syntax.name.span, definition.generics.clone());
                let unknowns = generics.iter().map(|it| self.types.intern(Shape::Opaque(it.name), &[]).0).collect();
                let start = self.checkpoint();
                let instance = self.instance(id, unknowns, span);
                self.check_instance(instance);
                self.roll_back(start);
            }
        }
        self.errors = errors;
    }
}
