//! The built-ins that only the standard library can name. They give it the runtime's routines on text, and no user's
//! program depends on them.

use super::calls::Site;
use super::typed::{Callee, Expr};
use super::{Builtin, Checker, Ty};

/// Each but `Append` is the routine of that name in `ir/routine.rs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intrinsic {
    /// Adds the text of its arguments to the start of what the next `str(…)` gives. No user's code may run in between.
    Append,
    TextFind,
    ByteMask,
    SpaceMask,
    CharCount,
    FlipCase,
}

impl<'a> Checker<'a> {
    pub(super) fn intrinsic(&self, name: &str) -> Option<Builtin> {
        let intrinsic = match name {
            "_append" => Intrinsic::Append,
            "_text_find" => Intrinsic::TextFind,
            "_byte_mask" => Intrinsic::ByteMask,
            "_space_mask" => Intrinsic::SpaceMask,
            "_char_count" => Intrinsic::CharCount,
            "_flip_case" => Intrinsic::FlipCase,
            _ => return None,
        };
        (self.sources.library_file("std/text") == Some(self.file)).then_some(Builtin::Intrinsic(intrinsic))
    }

    pub(super) fn call_intrinsic(&mut self, intrinsic: Intrinsic, site: Site<'a>) -> Expr {
        let builtin = Builtin::Intrinsic(intrinsic);
        let (params, result): (&[Ty], Ty) = match intrinsic {
            Intrinsic::Append => return self.call_with_text(builtin, site),
            Intrinsic::TextFind => (&[Ty::STR, Ty::STR], Ty::INT),
            Intrinsic::ByteMask => (&[Ty::STR, Ty::BYTE], Ty::INT),
            Intrinsic::SpaceMask | Intrinsic::CharCount => (&[Ty::STR], Ty::INT),
            Intrinsic::FlipCase => (&[Ty::STR, Ty::BYTE], Ty::STR),
        };
        let args = self.plain_args(params, site);
        site.finish(Callee::Builtin(builtin), args, result)
    }
}
