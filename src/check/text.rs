//! The forms that write the text of values: `print` and its kin, `f"…"` and the assertions.

use super::abilities::Ability;
use super::calls::Site;
use super::typed::{Call, Callee, Expr, ExprKind};
use super::{Builtin, Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId};

impl<'a> Checker<'a> {
    pub(super) fn call_with_text(&mut self, builtin: Builtin, site: Site<'a>) -> Expr {
        let args = self.positional(site.args.len(), site, None).unwrap_or_default();
        let args = self.texts(&args);
        site.finish(Callee::Builtin(builtin), args, if builtin == Builtin::Str { Ty::STR } else { Ty::UNIT })
    }

    /// It is a call of `str`.
    pub(super) fn format(&mut self, parts: &[ExprId], span: Span) -> Expr {
        let call = Call { callee: Callee::Builtin(Builtin::Str), args: self.texts(parts), site: span };
        Expr::new(ExprKind::Call(Box::new(call)), Ty::STR, span)
    }

    /// The parts of an `f"…"` stand in its place if it comes last, so that no string is made. Before another argument
    /// they could not, since that may change what they show.
    fn texts(&mut self, ids: &[ExprId]) -> Vec<Expr> {
        let (mut ids, mut texts) = (ids, Vec::new());
        while let Some(&id) = ids.split_off_first() {
            match &self.tree.exprs[id].kind {
                tree::ExprKind::Format(parts) if ids.is_empty() => ids = parts,
                _ => {
                    let value = self.infer(id);
                    self.require_text(&value);
                    texts.push(value);
                }
            }
        }
        texts
    }

    fn require_text(&mut self, value: &Expr) {
        let Some(obstacle) = self.obstacle(Ability::Text, value.ty, value.span) else { return };
        let error = Diagnostic::error(value.span, format!("`{}` has no text", self.show(value.ty)));
        let error = self.note_obstacle(error, value.ty, obstacle);
        self.report(self.blame_await_or(error, value, |error| match self.types.shape(value.ty) {
            Shape::Function => error.help("to print its result, call it"),
            _ => error.note("functions and coroutines have none"),
        }));
    }

    /// The operands come first, and the message after them.
    pub(super) fn call_assertion(&mut self, builtin: Builtin, site: Site<'a>) -> Expr {
        let operands = if builtin == Builtin::Assert { 1 } else { 2 };
        let Some(ids) = self.positional(site.args.len().max(operands), site, None) else {
            return Expr::error(site.span);
        };
        let mut args = match builtin {
            Builtin::Assert => vec![self.check(ids[0], Ty::BOOL)],
            _ => {
                let earlier_errors = self.errors.len();
                let (left, right) = self.first_operands(site.name, ids[0], ids[1]);
                let right = if self.unawaited(&left).is_some() { right } else { self.coerce(right, left.ty) };
                if self.errors.len() == earlier_errors {
                    self.require_text(&left);
                }
                self.blame_await_since(earlier_errors, &left);
                vec![left, right]
            }
        };
        args.extend(self.texts(&ids[operands..]));
        site.finish(Callee::Builtin(builtin), args, Ty::UNIT)
    }
}
