//! Finds a missing `await` behind an error: a coroutine is used as if it were its result.

use super::typed::{Expr, ExprKind};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};

pub const MISSING_AWAIT: &str = ": an `await` is missing";

impl Checker<'_> {
    /// Where the `await` would go, if `value` is a coroutine that has a result and might be awaited here. It may have
    /// gone through a name.
    pub(super) fn unawaited(&self, value: &Expr) -> Option<Span> {
        if let ExprKind::Local(local) = value.kind
            && let Some(made_at) = self.binding_of(local).and_then(|binding| binding.unawaited)
        {
            return Some(made_at);
        }
        let (Shape::Coro, &[yields, result]) = (self.types.shape(value.ty), self.types.parts(value.ty)) else {
            return None;
        };
        let own = self.body.frames.last().and_then(|frame| frame.yields);
        (result != Ty::UNIT && (yields == Ty::UNIT || Some(yields) == own)).then_some(value.span)
    }

    pub(super) fn blame_await(&self, error: Diagnostic, value: &Expr) -> Diagnostic {
        self.blame_await_or(error, value, |error| error)
    }

    /// Names the missing `await` if there is one, and otherwise gives the other advice.
    pub(super) fn blame_await_or(
        &self,
        mut error: Diagnostic,
        value: &Expr,
        otherwise: impl FnOnce(Diagnostic) -> Diagnostic,
    ) -> Diagnostic {
        let Some(span) = self.unawaited(value).filter(|_| !error.message.ends_with(MISSING_AWAIT)) else {
            return otherwise(error);
        };
        let binds_tighter =
            matches!(self.sources.text(Span { start: span.end, end: span.end + 1 }), "." | "[" | "(" | "!" | "?");
        let keyword = Span { start: span.start.saturating_sub("await ".len() as u32), end: span.start };
        if binds_tighter && self.sources.text(keyword) == "await " {
            let error = error.note("`await` applies to all that follows it");
            return error.fix_all("await only the coroutine", &[(keyword.before(), "("), (span.after(), ")")]);
        }
        error.message += MISSING_AWAIT;
        let error = error.note("calling a `coro` only makes a coroutine; `await` runs it and gives its result");
        match self.body.frames.last().and_then(|frame| frame.yields) {
            None => {
                error.help("only a `coro` can await; elsewhere, `run` of `std/task` runs a task and gives its result")
            }
            Some(_) if binds_tighter => error.fix_all("await it", &[(span.before(), "(await "), (span.after(), ")")]),
            Some(_) => error.fix("await it", span.before(), "await "),
        }
    }

    /// For the error that checking something against the type of `model` has just caused, if it has.
    pub(super) fn blame_await_since(&mut self, earlier_errors: usize, model: &Expr) {
        if self.errors.len() == earlier_errors + 1
            && let Some(error) = self.errors.pop_if(|error| error.message.starts_with("expected `"))
        {
            self.errors.push(self.blame_await(error, model));
        }
    }
}
