//! `match`, and the `if` that gives a value.

use super::patterns::Position;
use super::scope::BindingKind;
use super::stmt::Flow;
use super::typed::{Arm, Condition, Expr, ExprKind, Pattern, Stmt, StmtKind};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId, StmtId};

/// The type of the branches so far. If none is expected, the first that ends sets it, and a later `nil` makes it optional.
struct Shared {
    ty: Option<Ty>,
    is_expected: bool,
    has_nil: bool,
}

impl Shared {
    fn expecting(ty: Option<Ty>) -> Shared {
        Shared { ty, is_expected: ty.is_some(), has_nil: false }
    }
}

impl Checker<'_> {
    pub(super) fn match_stmt(&mut self, value: ExprId, arms: &[tree::Arm<StmtId>], span: Span) -> (StmtKind, Flow) {
        let (value, mut reaches_end) = (self.whole(value, None), false);
        let arms = self.arms(&value, arms, span, |checker, body| {
            let (stmt, flow) = checker.stmt(body);
            reaches_end |= flow.reaches_end;
            stmt
        });
        (StmtKind::Match(value, arms), Flow { reaches_end })
    }

    pub(super) fn match_expr(
        &mut self,
        value: ExprId,
        arms: &[tree::Arm<ExprId>],
        expected: Option<Ty>,
        span: Span,
    ) -> Expr {
        let (value, mut shared) = (self.infer(value), Shared::expecting(expected));
        let mut arms = self.arms(&value, arms, span, |checker, body| checker.branch(body, &mut shared));
        let ty = self.settle_branches(arms.iter_mut().map(|arm| &mut arm.body), shared, span);
        Expr::new(ExprKind::Match(Box::new(value), arms), ty, span)
    }

    pub(super) fn if_expr(
        &mut self,
        arms: &[(tree::Condition, ExprId)],
        otherwise: ExprId,
        expected: Option<Ty>,
        span: Span,
    ) -> Expr {
        let mut shared = Shared::expecting(expected);
        let arms = arms.iter().map(|(test, value)| match *test {
            tree::Condition::Bool(test) => {
                (Condition::Bool(self.check(test, Ty::BOOL)), self.branch(*value, &mut shared))
            }
            _ => self.with_own_closures(|checker| (checker.condition(test), checker.branch(*value, &mut shared))),
        });
        let mut arms: Vec<(Condition, Expr)> = arms.collect();
        let mut otherwise = Box::new(self.branch(otherwise, &mut shared));
        let ty = self.settle_branches(arms.iter_mut().map(|(_, value)| value).chain([&mut *otherwise]), shared, span);
        Expr::new(ExprKind::If(arms, otherwise), ty, span)
    }

    pub(super) fn block_expr(&mut self, block: &tree::Block, value: Option<ExprId>, expected: Option<Ty>) -> Expr {
        let ((stmts, flow), value) =
            (self.stmts(&block.stmts), value.map(|value| self.check_or_infer(value, expected)));
        if value.is_none() && flow.reaches_end {
            let error =
                Diagnostic::error(Span { start: block.span.end - 1, ..block.span }, "this block gives no value");
            return self.fail(match stmts.last() {
                Some(Stmt { kind: StmtKind::Expr(last), span }) if last.ty != Ty::UNIT => {
                    error.fix("its value has no `;`", Span { start: span.end - 1, ..*span }, "")
                }
                _ => error.help("end it with an expression, or with `return`, `break`, `continue` or `panic(…)`"),
            });
        }
        let ty = value.as_ref().map_or(Ty::UNIT, |value| value.ty);
        Expr::new(ExprKind::Block(stmts, value.map(Box::new)), ty, block.span)
    }

    /// One of several values that share a type.
    fn branch(&mut self, id: ExprId, shared: &mut Shared) -> Expr {
        let tree::Expr { kind, span } = self.tree.ungrouped(id);
        let seeks_result = self.body.frames.last().is_some_and(|frame| frame.returns.is_some());
        if matches!(kind, tree::ExprKind::Nil) && !shared.is_expected && (shared.ty.is_some() || seeks_result) {
            shared.has_nil = true;
            return Expr::new(ExprKind::Nil, Ty::UNIT, *span);
        }
        let value = self.check_or_infer(id, shared.ty);
        if shared.ty.is_none() && !self.diverges(&value) {
            shared.ty = Some(value.ty);
        }
        value
    }

    /// Gives the shared type to the branches that came before it was known.
    fn settle_branches<'e>(&mut self, branches: impl Iterator<Item = &'e mut Expr>, shared: Shared, span: Span) -> Ty {
        let mut ty = shared.ty.unwrap_or(Ty::UNIT);
        if shared.has_nil && self.types.shape(ty) != Shape::Optional {
            ty = self.make_type(Shape::Optional, &[ty], span);
        }
        for branch in branches {
            let value = std::mem::replace(branch, Expr::error(branch.span));
            *branch = if matches!(value.kind, ExprKind::Nil) && value.ty == Ty::UNIT {
                Expr { ty, ..value }
            } else {
                self.coerce(value, ty)
            };
        }
        ty
    }

    fn arms<Written: Copy, Checked>(
        &mut self,
        value: &Expr,
        arms: &[tree::Arm<Written>],
        span: Span,
        mut body: impl FnMut(&mut Self, Written) -> Checked,
    ) -> Vec<Arm<Checked>> {
        let (mut checked, mut is_sound): (Vec<Arm<Checked>>, _) = (Vec::new(), value.ty != Ty::ERROR);
        for arm in arms {
            let span = self.tree.patterns[arm.pattern].span;
            if let Some(Arm { pattern: Pattern::Ignore | Pattern::Local(_), guard: None, span: earlier, .. }) =
                checked.last()
                && is_sound
            {
                self.report(self.after_catch_all(span, *earlier));
                is_sound = false;
            }
            checked.push(self.with_own_closures(|checker| {
                let (pattern, fits) =
                    checker.pattern(arm.pattern, (value, value.ty), Position::Outer, BindingKind::Pattern);
                is_sound &= fits;
                let guard = arm.guard.map(|guard| checker.whole(guard, Some(Ty::BOOL)));
                Arm { pattern, guard, body: body(checker, arm.body), span }
            }));
        }
        if is_sound {
            self.check_coverage(value.ty, &checked, span.before().to(value.span));
        }
        checked
    }

    fn after_catch_all(&self, span: Span, catch_all: Span) -> Diagnostic {
        let error = Diagnostic::error(span, "this arm can never run").also(catch_all, "this matches every value");
        match self.sources.text(catch_all) {
            name if name.starts_with(char::is_alphabetic) => {
                error.note(format!("`{name}` is not a constant, so it is a new name for the value"))
            }
            _ => error,
        }
    }
}
