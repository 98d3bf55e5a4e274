//! The ways out of an expression: `?`, and calls that never return.

use super::scope::Role;
use super::typed::{Callee, Expr, ExprKind};
use super::{Builtin, Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{ExprId, TypeId, TypeKind};

impl Checker<'_> {
    /// Whether a result is written as `never`. A program's own type of that name hides it.
    pub(super) fn is_never(&self, result: Option<TypeId>) -> bool {
        matches!(result.map(|it| &self.tree.types[it].kind), Some(TypeKind::Named(name, args))
            if args.is_empty()
                && self.name(name.name) == "never"
                && !self.type_params.contains_key(&name.name)
                && !self.namespace.candidates(self.file, name.name).any(|entry| entry.item.is_type()))
    }

    pub(super) fn never_returns(&self, callee: &Callee) -> bool {
        match *callee {
            Callee::Function(id) => self.items.definitions[self.instances.definition(id)].is_never,
            Callee::Builtin(builtin) => matches!(builtin, Builtin::Panic | Builtin::Exit),
            Callee::Extern(_) | Callee::Value(_) => false,
        }
    }

    /// Whether an expression plainly does not end.
    pub(super) fn diverges(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call(call) => self.never_returns(&call.callee),
            ExprKind::Never(_) => true,
            ExprKind::Block(_, value) => value.as_ref().is_none_or(|value| self.diverges(value)),
            ExprKind::If(arms, otherwise) => self.diverges(otherwise) && arms.iter().all(|(_, it)| self.diverges(it)),
            ExprKind::Match(_, arms) => arms.iter().all(|arm| self.diverges(&arm.body)),
            _ => false,
        }
    }

    /// The types of the value and of the error, if this is a `Result` of the standard library.
    pub(super) fn result_parts(&self, ty: Ty) -> Option<(Ty, Ty)> {
        let declared_in = self.items.nominals[self.types.nominal_id(ty)?].file;
        let &[value, error] = self.types.parts(ty) else { return None };
        (self.sources.library_file(super::RESULT_MODULE) == Some(declared_in)).then_some((value, error))
    }

    pub(super) fn try_expr(&mut self, operand: ExprId, span: Span) -> Expr {
        let (operand, mark) = (self.infer(operand), Span { start: span.end - 1, ..span });
        let (value, error) = match (self.types.inside(operand.ty, Shape::Optional), self.result_parts(operand.ty)) {
            (Some(value), _) => (value, None),
            (_, Some((value, error))) => (value, Some(error)),
            _ if operand.ty == Ty::ERROR => return operand,
            _ => {
                let message = format!("`?` needs an optional or a `Result`, but this is `{}`", self.show(operand.ty));
                let error = Diagnostic::error(operand.span, message);
                return self.fail(self.blame_await_or(error, &operand, |error| error.fix("remove the `?`", mark, "")));
            }
        };
        let (result, result_span) = (self.frame().result, self.frame().result_span);
        if let Some(returns) = &mut self.frame().returns {
            returns.has_nil |= error.is_none();
            returns.passes_error |= error.is_some();
        }
        let fits = match error {
            None => self.types.shape(result) == Shape::Optional,
            Some(error) => self.result_parts(result).is_some_and(|(_, own)| own == error),
        };
        if self.may_return("?", mark) && !fits && result != Ty::ERROR {
            let passed = error.map_or("`nil`".into(), |error| format!("an error of the type `{}`", self.show(error)));
            let message = format!("this `?` returns {passed}, but the result is `{}`", self.show(result));
            let problem = Diagnostic::error(mark, message);
            let problem = result_span.into_iter().fold(problem, |it, span| it.also(span, "the result"));
            self.report(problem.help(match (error, self.result_parts(result), self.types.shape(result)) {
                (None, Some(_), _) => "name the error with `ok_or(x, error)?`",
                (None, ..) => "make the result an optional, or use `!`, `??` or `let … else`",
                (Some(_), Some(_), _) => "convert the error with `.map_error(…)`",
                (Some(_), _, Shape::Optional) => "drop the error with `.ok()?`",
                (Some(_), ..) => "make the result a `Result`, or use `match` or `.unwrap()`",
            }));
        }
        Expr::new(ExprKind::Try(Box::new(operand), result), value, span)
    }

    /// Reports a `return`, `become` or `?` that has nowhere to go.
    pub(super) fn may_return(&mut self, word: &str, span: Span) -> bool {
        let place = match self.frame().role {
            Role::Initializer => "the initializer of a global",
            Role::Never => "a function that is `-> never`",
            Role::Ordinary => return true,
        };
        self.report(Diagnostic::error(span, format!("`{word}` cannot stand in {place}")));
        false
    }
}
