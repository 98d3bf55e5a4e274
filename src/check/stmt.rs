//! Statements, and whether control can reach the end of each.

use super::scope::BindingKind;
use super::typed::{Block, Callee, Condition, Expr, ExprKind, Literal, Range, Stmt, StmtKind};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId, Operator, PatternId, StmtId};

#[derive(Clone, Copy)]
pub struct Flow {
    pub reaches_end: bool,
}

const GOES_ON: Flow = Flow { reaches_end: true };
const LEAVES: Flow = Flow { reaches_end: false };

impl Checker<'_> {
    pub(super) fn block(&mut self, block: &tree::Block) -> (Block, Flow) {
        let (mut stmts, flow) = self.scoped(|checker| checker.stmts(&block.stmts));
        self.simplify_chains_in_block(&mut stmts);
        (stmts, flow)
    }

    /// Their names stay in scope.
    pub(super) fn stmts(&mut self, ids: &[StmtId]) -> (Block, Flow) {
        let (mut stmts, mut leaves_at) = (Block::new(), None);
        for &id in ids {
            let (stmt, flow) = self.stmt(id);
            leaves_at = leaves_at.or((!flow.reaches_end).then_some(stmts.len()));
            stmts.push(stmt);
        }
        if let Some([last, next, ..]) = leaves_at.map(|index| &stmts[index..]) {
            let warning = Diagnostic::warning(next.span, "this code can never run");
            self.warnings.push(warning.also(last.span, "this does not reach its end"));
        }
        (stmts, Flow { reaches_end: leaves_at.is_none() })
    }

    pub(super) fn stmt(&mut self, id: StmtId) -> (Stmt, Flow) {
        let tree::Stmt { ref kind, span } = self.tree.stmts[id];
        let (kind, flow) = match *kind {
            tree::StmtKind::Block(ref block) => {
                let (block, flow) = self.block(block);
                (StmtKind::Block(block), flow)
            }
            tree::StmtKind::Let { mutable, pattern, ty, value } => {
                let annotation = ty.map(|ty| self.resolve(ty));
                let value = self.whole(value, annotation);
                let kind = if mutable { BindingKind::Var(span.before()) } else { BindingKind::Let(span.before()) };
                (StmtKind::Let(self.binder(pattern, &value, annotation.unwrap_or(value.ty), kind), value), GOES_ON)
            }
            tree::StmtKind::LetElse(ref test, ref otherwise) => (self.let_else(test, otherwise), GOES_ON),
            tree::StmtKind::Assign(place, value) => {
                let place = self.place(place);
                self.finish_closures();
                let earlier_errors = self.errors.len();
                let value = self.whole(value, Some(place.ty));
                self.blame_await_since(earlier_errors, &place);
                (StmtKind::Assign(place, value), GOES_ON)
            }
            tree::StmtKind::Update(place, operator, value) => (self.update(place, operator, value), GOES_ON),
            tree::StmtKind::If(ref arms, ref otherwise) => self.if_stmt(arms, otherwise.as_ref()),
            tree::StmtKind::While(ref test, ref body) => self.scoped(|checker| checker.while_loop(test, body)),
            tree::StmtKind::ForEach(binder, source, ref body) => {
                (self.scoped(|checker| checker.for_each(binder, source, body)), GOES_ON)
            }
            tree::StmtKind::ForRange(binder, ref range, ref body) => {
                (self.scoped(|checker| checker.for_range(binder, range, body)), GOES_ON)
            }
            tree::StmtKind::Match(value, ref arms) => self.match_stmt(value, arms, span),
            tree::StmtKind::Break => (self.leave_iteration(StmtKind::Break, "break", span), LEAVES),
            tree::StmtKind::Continue => (self.leave_iteration(StmtKind::Continue, "continue", span), LEAVES),
            tree::StmtKind::Return(value) => (StmtKind::Return(self.returned(value, span)), LEAVES),
            tree::StmtKind::Become(call) => (self.become_stmt(call, span), LEAVES),
            tree::StmtKind::Yield(value) => (StmtKind::Yield(self.yielded(value, span)), GOES_ON),
            tree::StmtKind::Expr(value) => {
                let value = self.whole(value, None);
                let reaches_end = !self.diverges(&value);
                (StmtKind::Expr(value), Flow { reaches_end })
            }
        };
        (Stmt { kind, span }, flow)
    }

    fn let_else(&mut self, test: &tree::Condition, otherwise: &tree::Block) -> StmtKind {
        // The block comes first, because it must not see the new names.
        let (block, flow) = self.block(otherwise);
        if flow.reaches_end {
            let end = Span { start: otherwise.span.end - 1, ..otherwise.span };
            let error = Diagnostic::error(end, "the `else` block of a `let` must not reach its end");
            self.report(error.help("end it with `return`, `break`, `continue` or `panic(…)`"));
        }
        StmtKind::LetElse(self.condition(test), block)
    }

    fn if_stmt(
        &mut self,
        arms: &[(tree::Condition, tree::Block)],
        otherwise: Option<&tree::Block>,
    ) -> (StmtKind, Flow) {
        let mut reaches_end = false;
        let arms = arms.iter().map(|(test, body)| {
            let (test, (body, flow)) = self.scoped(|checker| (checker.condition(test), checker.block(body)));
            reaches_end |= flow.reaches_end;
            (test, body)
        });
        let arms = arms.collect();
        let (otherwise, flow) = otherwise.map_or((Vec::new(), GOES_ON), |block| self.block(block));
        (StmtKind::If(arms, otherwise), Flow { reaches_end: reaches_end || flow.reaches_end })
    }

    fn while_loop(&mut self, test: &tree::Condition, body: &tree::Block) -> (StmtKind, Flow) {
        let is_endless = matches!(test, &tree::Condition::Bool(test)
            if matches!(self.tree.ungrouped(test).kind, tree::ExprKind::Literal(Literal::Bool(true))));
        let test: Condition = self.condition(test);
        let (body, has_break) = self.loop_body(body);
        (StmtKind::While(test, body), Flow { reaches_end: has_break || !is_endless })
    }

    /// The body, and whether it has a `break` of its own.
    fn loop_body(&mut self, body: &tree::Block) -> (Block, bool) {
        self.frame().loops.push(false);
        (self.block(body).0, self.frame().loops.pop() == Some(true))
    }

    fn for_each(&mut self, binder: PatternId, source: ExprId, body: &tree::Block) -> StmtKind {
        let mut source = self.whole(source, None);
        self.use_plain_chain(&mut source);
        let element = match self.types.shape(source.ty) {
            Shape::Array | Shape::Coro => self.types.parts(source.ty)[0],
            Shape::Str => Ty::BYTE,
            Shape::Error => Ty::ERROR,
            shape => {
                let error =
                    Diagnostic::error(source.span, format!("`for` cannot loop over `{}`", self.show(source.ty)))
                        .note("it takes a range, an array, a `str` or a coroutine");
                let error = match shape {
                    Shape::Int => error.fix("to count up to it, write a range", source.span.before(), "0.."),
                    Shape::Function => error.help("a `coro` gives a coroutine when it is called"),
                    _ if let Some(method) = self.method_among(source.ty, &["entries", "items"]) => {
                        error.fix(format!("loop over its `{method}`"), source.span.after(), format!(".{method}()"))
                    }
                    _ => self.advise_unwrapping(error, &source),
                };
                self.fail(error).ty
            }
        };
        StmtKind::ForEach(self.binder(binder, &source, element, BindingKind::Pattern), source, self.loop_body(body).0)
    }

    fn for_range(&mut self, binder: PatternId, range: &tree::Range, body: &tree::Block) -> StmtKind {
        let mut bound = |id| self.whole(id, Some(Ty::INT));
        let range = Range {
            from: bound(range.from),
            to: bound(range.to),
            inclusive: range.inclusive,
            step: range.step.map(bound),
        };
        StmtKind::ForRange(
            self.binder(binder, &range.from, Ty::INT, BindingKind::Counter),
            Box::new(range),
            self.loop_body(body).0,
        )
    }

    fn leave_iteration(&mut self, kind: StmtKind, keyword: &str, span: Span) -> StmtKind {
        if let Some(has_break) = self.frame().loops.last_mut() {
            *has_break |= matches!(kind, StmtKind::Break);
        } else {
            let error = Diagnostic::error(span, format!("`{keyword}` can only stand in a loop"));
            let in_outer_loop = self.body.frames.iter().any(|frame| !frame.loops.is_empty());
            self.report(if in_outer_loop {
                error.note("a closure cannot leave a loop that is outside it")
            } else {
                error
            });
        }
        kind
    }

    fn returned(&mut self, value: Option<ExprId>, span: Span) -> Expr {
        let result = if self.may_return("return", span) { self.frame().result } else { Ty::ERROR };
        if self.frame().returns.is_some_and(|returns| returns.ty.is_none())
            && let Some(value) = self.note_result(value, span)
        {
            return value;
        }
        let is_nil = value.is_some_and(|it| matches!(self.tree.ungrouped(it).kind, tree::ExprKind::Nil));
        self.frame().returns.iter_mut().for_each(|returns| returns.has_nil |= is_nil);
        let is_unwritten = self.frame().result_span.is_none() && result == Ty::UNIT;
        self.handed_over(value, result, is_unwritten.then_some("->"), "return", span)
    }

    /// Takes the result of a closure from a value that it returns, if that has a type of its own.
    fn note_result(&mut self, value: Option<ExprId>, span: Span) -> Option<Expr> {
        let value = value.map_or(Some(self.tuple_of(Vec::new(), span)), |value| self.with_own_type(value))?;
        self.finish_closures();
        let ty = (!self.diverges(&value)).then_some(value.ty);
        self.frame().returns.iter_mut().for_each(|returns| returns.ty = ty);
        Some(value)
    }

    fn yielded(&mut self, value: Option<ExprId>, span: Span) -> Expr {
        let yields = self.own_yield_type("yield", span);
        self.handed_over(value, yields, (yields == Ty::UNIT).then_some("yields"), "yield", span)
    }

    /// The value of a `return` or `yield`. `unwritten` is the clause of the signature that was left out, if it was.
    fn handed_over(
        &mut self,
        value: Option<ExprId>,
        ty: Ty,
        unwritten: Option<&str>,
        keyword: &str,
        span: Span,
    ) -> Expr {
        let Some(value) = value else {
            let unit = self.tuple_of(Vec::new(), span);
            if ty == Ty::UNIT || ty == Ty::ERROR || self.types.inside(ty, Shape::Optional) == Some(Ty::UNIT) {
                return self.coerce(unit, ty);
            }
            return self
                .fail(Diagnostic::error(span, format!("this `{keyword}` needs a value of type `{}`", self.show(ty))));
        };
        let value = self.expr(value, Some(ty));
        self.finish_closures();
        match unwritten.filter(|_| value.ty != ty && value.ty != Ty::ERROR) {
            Some(clause) => {
                let help = format!("to {keyword} a value, add `{clause} {}` to the signature", self.show(value.ty));
                self.fail(self.mismatch(&value, ty).help(help))
            }
            None => self.coerce(value, ty),
        }
    }

    fn become_stmt(&mut self, call: ExprId, span: Span) -> StmtKind {
        if self.frame().returns.is_some() {
            return StmtKind::Return(self.returned(Some(call), span));
        }
        let result = self.frame().result;
        let call = self.expr(call, Some(result));
        self.finish_closures();
        let keyword = Span { end: span.start + "become".len() as u32, ..span };
        if !self.diverges(&call) && !self.may_return("become", keyword) {
            return StmtKind::Expr(call);
        }
        let message = match call.kind {
            _ if call.ty == Ty::ERROR || result == Ty::ERROR => return StmtKind::Expr(call),
            _ if self.frame().yields.is_some() => "`become` cannot stand in a `coro`".to_owned(),
            ExprKind::Call(inner) => match inner.callee {
                Callee::Builtin(_) => "`become` cannot call a built-in".to_owned(),
                Callee::Extern(_) => "`become` cannot call an `extern` function".to_owned(),
                _ if call.ty == result => return StmtKind::Become(*inner),
                _ => format!(
                    "`become` needs a call that gives exactly `{}`, not `{}`",
                    self.show(result),
                    self.show(call.ty)
                ),
            },
            _ => "`become` needs a call of a function".to_owned(),
        };
        let error = Diagnostic::error(keyword.to(call.span), message);
        let can_return = call.ty == result || self.types.inside(result, Shape::Optional) == Some(call.ty);
        let error =
            if can_return { error.fix("without a tail call, this is a `return`", keyword, "return") } else { error };
        StmtKind::Expr(self.fail(error))
    }

    fn update(&mut self, place: ExprId, operator: Operator, value: ExprId) -> StmtKind {
        let place = self.place(place);
        let value = self.expr(value, Some(place.ty));
        self.finish_closures();
        self.operator_result(&place, operator, &value);
        StmtKind::Update(place, operator, value)
    }
}
