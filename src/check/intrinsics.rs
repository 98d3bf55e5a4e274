//! The built-ins that only the standard library can name. They give it the runtime's routines on text, tasks and the system, and no user's
//! program depends on them.

use super::calls::Site;
use super::typed::{Callee, Expr};
use super::{Builtin, Checker, Shape, Ty};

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
    TaskBegin,
    TaskEnd,
    TaskReset,
    TaskEnter,
    TaskList,
    Env,
    FileError,
}

impl<'a> Checker<'a> {
    pub(super) fn intrinsic(&self, name: &str) -> Option<Builtin> {
        let (module, intrinsic) = match name {
            "_append" => ("std/text", Intrinsic::Append),
            "_text_find" => ("std/text", Intrinsic::TextFind),
            "_byte_mask" => ("std/text", Intrinsic::ByteMask),
            "_space_mask" => ("std/text", Intrinsic::SpaceMask),
            "_char_count" => ("std/text", Intrinsic::CharCount),
            "_flip_case" => ("std/text", Intrinsic::FlipCase),
            "_task_begin" => ("std/task", Intrinsic::TaskBegin),
            "_task_end" => ("std/task", Intrinsic::TaskEnd),
            "_task_reset" => ("std/task", Intrinsic::TaskReset),
            "_task_enter" => ("std/task", Intrinsic::TaskEnter),
            "_task_list" => ("std/task", Intrinsic::TaskList),
            "_env" => ("std/os", Intrinsic::Env),
            "_file_error" => ("std/os", Intrinsic::FileError),
            _ => return None,
        };
        (self.sources.library_file(module) == Some(self.file)).then_some(Builtin::Intrinsic(intrinsic))
    }

    pub(super) fn call_intrinsic(&mut self, intrinsic: Intrinsic, site: Site<'a>) -> Expr {
        let builtin = Builtin::Intrinsic(intrinsic);
        let (params, result): (&[Ty], Ty) = match intrinsic {
            Intrinsic::Append => return self.call_with_text(builtin, site),
            Intrinsic::TextFind => (&[Ty::STR, Ty::STR], Ty::INT),
            Intrinsic::ByteMask => (&[Ty::STR, Ty::BYTE], Ty::INT),
            Intrinsic::SpaceMask | Intrinsic::CharCount => (&[Ty::STR], Ty::INT),
            Intrinsic::FlipCase => (&[Ty::STR, Ty::BYTE], Ty::STR),
            Intrinsic::TaskBegin => (&[self.make_type(Shape::Coro, &[Ty::UNIT, Ty::UNIT], site.span)], Ty::INT),
            Intrinsic::Env => (&[Ty::STR], self.make_type(Shape::Optional, &[Ty::STR], site.span)),
            Intrinsic::FileError => (&[], Ty::INT),
            Intrinsic::TaskEnd | Intrinsic::TaskEnter => (&[Ty::INT], Ty::UNIT),
            Intrinsic::TaskReset | Intrinsic::TaskList => (&[], Ty::UNIT),
        };
        let args = self.plain_args(params, site);
        site.finish(Callee::Builtin(builtin), args, result)
    }
}
