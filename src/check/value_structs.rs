//! Measures what each value struct holds in place, and refuses one that would be endless or too large.
//!
//! A declaration is measured once for all its instances. So `Box[Box[int]]` is fine, and `value struct A { b: Box[A] }`
//! is refused exactly if a `Box[T]` holds its `T` in place.

use cranelift_entity::SecondaryMap;

use super::items::{Declared, Progress};
use super::limits::MAX_TYPE_SIZE;
use super::types::{InPlace, NominalId};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::TypeId;

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    Waiting,
    /// With the field that is being measured.
    Inside(usize),
    Done,
}

#[derive(Default)]
struct Walk {
    visits: SecondaryMap<NominalId, Visit>,
    /// How many parts enclose the current one. The limit on size bounds the recursion.
    depth: u32,
    /// Whether that bound was reached, which is the fault of the outermost struct.
    is_too_deep: bool,
}

impl Checker<'_> {
    /// Runs once the fields of every struct have been resolved.
    pub(super) fn measure_value_structs(&mut self) {
        let (mut walk, earlier_errors) = (Walk::default(), self.errors.len());
        for id in self.items.nominals.keys() {
            if self.items.nominals[id].syntax.is_value {
                self.measure(id, &mut walk);
            }
        }
        self.types.derive_facts_again();
        if self.errors.len() == earlier_errors {
            self.check_earlier_types();
        }
    }

    /// The types of aliases, fields and payloads were made before anything was known to be wide.
    fn check_earlier_types(&mut self) {
        for id in self.items.aliases.keys() {
            if let Declared { syntax, progress: Progress::Done(ty), .. } = self.items.aliases[id] {
                self.items.aliases[id].progress = Progress::Done(self.within_width(ty, syntax.ty));
            }
        }
        for id in self.items.nominals.keys() {
            for (index, member) in self.items.nominals[id].syntax.members.iter().enumerate() {
                for (part, &written) in member.types.iter().enumerate() {
                    let ty = self.items.nominals[id].members[index][part];
                    self.items.nominals[id].members[index][part] = self.within_width(ty, written);
                }
            }
        }
    }

    fn within_width(&mut self, ty: Ty, written: TypeId) -> Ty {
        if self.types.facts(ty).widest <= MAX_TYPE_SIZE {
            return ty;
        }
        self.fail(too_wide(&format!("`{}`", self.show(ty)), self.tree.types[written].span)).ty
    }

    fn measure(&mut self, id: NominalId, walk: &mut Walk) -> InPlace {
        let syntax = self.items.nominals[id].syntax;
        let mut own = InPlace::empty(syntax.generics.len());
        match walk.visits[id] {
            Visit::Waiting => {}
            Visit::Inside(field) => {
                self.refuse_cycle(id, field);
                return own;
            }
            Visit::Done => return self.types.nominals[id].in_place.clone().expect("it is a value struct"),
        }
        for field in 0..syntax.members.len() {
            walk.visits[id] = Visit::Inside(field);
            self.add_in_place(self.items.nominals[id].members[field][0], 1, &mut own, walk);
        }
        let width = own.copies.iter().copied().fold(own.parts, u32::saturating_add);
        if walk.is_too_deep && walk.depth > 0 {
            own = InPlace::empty(syntax.generics.len());
        } else if std::mem::take(&mut walk.is_too_deep) || width > MAX_TYPE_SIZE {
            self.report(too_wide(&format!("`{}`", self.name(syntax.name.name)), syntax.name.span));
            own = InPlace::empty(syntax.generics.len());
        }
        walk.visits[id] = Visit::Done;
        self.types.nominals[id].in_place = Some(own.clone());
        own
    }

    /// Adds so many values of a type to what a struct holds.
    fn add_in_place(&mut self, ty: Ty, copies: u32, own: &mut InPlace, walk: &mut Walk) {
        let parts = self.types.parts(ty).to_vec();
        let inner = match self.types.shape(ty) {
            Shape::Param(index, _) => return own.copies[index] = own.copies[index].saturating_add(copies),
            _ if walk.depth > MAX_TYPE_SIZE => return walk.is_too_deep = true,
            Shape::Tuple | Shape::Optional => InPlace { parts: 1, copies: vec![1; parts.len()] },
            Shape::Struct(id) if self.types.is_value_struct(ty) => {
                walk.depth += 1;
                let inner = self.measure(id, walk);
                walk.depth -= 1;
                inner
            }
            _ => InPlace::empty(0),
        };
        own.parts = own.parts.saturating_add(inner.parts.saturating_mul(copies));
        walk.depth += 1;
        for (part, held) in parts.into_iter().zip(inner.copies).filter(|&(_, held)| held > 0) {
            self.add_in_place(part, copies.saturating_mul(held), own, walk);
        }
        walk.depth -= 1;
    }

    fn refuse_cycle(&mut self, id: NominalId, field: usize) {
        if std::mem::replace(&mut self.items.nominals[id].members[field][0], Ty::ERROR) == Ty::ERROR {
            return;
        }
        let syntax = self.items.nominals[id].syntax;
        let (name, span) = (self.name(syntax.name.name), self.tree.types[syntax.members[field].types[0]].span);
        let error = Diagnostic::error(span, format!("the value struct `{name}` contains itself"))
            .note("its fields are stored in place, so it would have no end")
            .help("remove `value`, or hold the inner one in an array, an enum or a plain struct");
        self.report(error);
    }
}

pub fn too_wide(subject: &str, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("{subject} has more than {MAX_TYPE_SIZE} parts"))
        .note("a value struct counts with all its fields, since they are stored in place")
        .help("a plain struct or an array counts as one part, whatever it holds")
}
