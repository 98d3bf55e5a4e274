//! Statements and conditions.

use super::body::Body;
use crate::check::Ty;
use crate::check::typed::{self, Arm, BinaryOp, Condition, Expr, ExprKind, Literal, Stmt, StmtKind, UnaryOp};
use crate::ir::{Block, Edge, Flow, Inst, Op, Pos, Suspend, Value};
use crate::source::Span;

impl<'p> Body<'_, 'p> {
    pub fn block(&mut self, stmts: &'p [Stmt]) {
        self.in_scope(|this| stmts.iter().for_each(|stmt| this.stmt(stmt)));
    }

    pub fn stmt(&mut self, stmt: &'p Stmt) {
        match stmt.kind {
            StmtKind::Let(..) | StmtKind::LetElse(..) => self.carry_out(stmt),
            _ => self.in_scope(|this| this.carry_out(stmt)),
        }
    }

    fn carry_out(&mut self, stmt: &'p Stmt) {
        if !matches!(stmt.kind, StmtKind::Block(_)) {
            self.at(stmt.span);
            self.b.act(Op::Statement, &[]);
            self.counted_line = self.b.pos.line;
        }
        match &stmt.kind {
            StmtKind::Block(stmts) => self.block(stmts),
            StmtKind::Let(binder, value) => {
                let scalars = self.expr(value);
                self.bind(binder, value.ty, &scalars);
            }
            StmtKind::LetElse(test, otherwise) => self.let_else(test, otherwise),
            StmtKind::Assign(place, value) => {
                let (place, value) = (self.place(place), self.expr(value));
                self.write(&place, &value);
            }
            StmtKind::Update(place, operator, operand) => {
                let place = self.place(place);
                let (old, scalars) = (self.read(&place), self.expr(operand));
                self.at(operator.span);
                let new = self.binary(operator.op, operand.ty, &old, &scalars);
                self.write(&place, &new);
            }
            StmtKind::If(arms, otherwise) => self.if_stmt(arms, otherwise),
            StmtKind::While(test, body) => self.while_loop(test, body),
            StmtKind::ForEach(binder, source, body) => self.for_each(binder, source, body, stmt.span),
            StmtKind::ForRange(binder, range, body) => self.for_range(binder, range, body, stmt.span),
            StmtKind::Match(value, arms) => self.match_stmt(value, arms),
            StmtKind::Break => self.break_loop(),
            StmtKind::Continue => self.continue_loop(),
            StmtKind::Return(value) => {
                self.return_value(value, stmt.span);
                self.enter_dead_code();
            }
            StmtKind::Become(call) => self.tail_call(call),
            StmtKind::Yield(value) => {
                let value = self.expr(value);
                self.at(stmt.span);
                self.suspend(Flow::Yield(Suspend::default()), &value);
                self.keep_variables();
            }
            StmtKind::Expr(value) => drop(self.expr(value)),
        }
    }

    /// Each arm of a `match` or an `if let` returns by itself. A plain `if` joins first, as saved profiles expect.
    fn return_value(&mut self, value: &'p Expr, span: Span) {
        let arm = |this: &mut Self, value| {
            this.count_line(value);
            this.return_value(value, span);
        };
        match &value.kind {
            ExprKind::Match(matched, arms) => self.match_arms(matched, arms, arm),
            ExprKind::If(arms, otherwise) if arms.iter().any(|(test, _)| matches!(test, Condition::Let(..))) => {
                self.if_arms(arms, otherwise, arm);
            }
            _ => {
                let value = self.expr(value);
                self.at(span);
                self.b.leave(Flow::Return, &value);
            }
        }
    }

    /// Gives a count to a line that starts with a part of a statement which may not run, such as an `else if`.
    pub fn count_line(&mut self, part: &Expr) {
        let pos = self.cx.pos(part.span);
        if pos.line > self.counted_line {
            self.b.push(Inst::new(Op::Statement, &[], &[], Pos::new(pos.file, pos.line, 0)));
            self.counted_line = pos.line;
        }
    }

    fn let_else(&mut self, test: &'p Condition, otherwise: &'p typed::Block) {
        let (failed, next) = (self.new_block(), self.new_block());
        self.condition(test, failed);
        self.jump(next, &[]);
        self.enter(failed);
        self.block(otherwise);
        self.enter(next);
    }

    fn if_stmt(&mut self, arms: &'p [(Condition, typed::Block)], otherwise: &'p typed::Block) {
        let join = self.new_block();
        for (index, (test, body)) in arms.iter().enumerate() {
            let is_last = index + 1 == arms.len() && otherwise.is_empty();
            let next = if is_last { join } else { self.new_block() };
            self.count_line(test.value());
            self.condition(test, next);
            self.block(body);
            self.jump(join, &[]);
            self.enter(next);
        }
        if !otherwise.is_empty() {
            self.block(otherwise);
            self.jump(join, &[]);
            self.enter(join);
        }
    }

    /// Goes on, with the condition's names bound, if it holds. Otherwise goes to `failed`.
    pub fn condition(&mut self, condition: &'p Condition, failed: Block) {
        match condition {
            Condition::Bool(test) => self.require(test, failed),
            Condition::Let(pattern, tested) => {
                let value = self.expr(tested);
                self.at(tested.span);
                self.bind_or(pattern, tested.ty, &value, Some(failed));
            }
        }
    }

    /// Goes on if a `bool` is true, and otherwise to `failed`.
    pub fn require(&mut self, test: &'p Expr, failed: Block) {
        if !matches!(test.kind, ExprKind::Literal(Literal::Bool(true))) {
            self.terms(std::slice::from_ref(test), false, failed);
        }
    }

    /// Tests each term in turn. Goes to `decided` at the first that is `decisive`, and goes on if none is.
    pub fn terms(&mut self, terms: &'p [Expr], decisive: bool, decided: Block) {
        for term in terms {
            let next = self.new_block();
            let (yes, no) = if decisive { (decided, next) } else { (next, decided) };
            self.test(term, yes, no);
            self.enter(next);
        }
    }

    /// Branches on a `bool`, without making the value of any `&&`, `||` or `!`.
    fn test(&mut self, test: &'p Expr, yes: Block, no: Block) {
        match &test.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.test(inner, no, yes),
            ExprKind::All(terms) | ExprKind::Any(terms) => {
                let (last, terms) = terms.split_last().expect("an operator has operands");
                let decisive = matches!(test.kind, ExprKind::Any(_));
                self.terms(terms, decisive, if decisive { yes } else { no });
                self.test(last, yes, no);
            }
            ExprKind::Chain(left, steps) if is_text_equality(steps) => {
                let (operator, right) = &steps[0];
                let (same, different) = if operator.op == BinaryOp::Eq { (yes, no) } else { (no, yes) };
                let (a, b) = (self.expr(left), self.expr(right));
                self.at(test.span);
                self.test_text(&a, &b, same, different);
            }
            _ => {
                let value = self.expr(test)[0];
                self.at(test.span);
                self.branch(value, yes, no);
            }
        }
    }

    pub fn test_text(&mut self, a: &[Value], b: &[Value], same: Block, different: Block) {
        let is_same = self.text_equal(a, b, Edge::new(different, &[]));
        self.branch(is_same, same, different);
    }

    fn match_stmt(&mut self, matched: &'p Expr, arms: &'p [Arm<Stmt>]) {
        let join = self.new_block();
        self.match_arms(matched, arms, |this, body| {
            this.stmt(body);
            this.jump(join, &[]);
        });
        self.enter(join);
    }
}

fn is_text_equality(steps: &[(typed::Operator, Expr)]) -> bool {
    matches!(steps, [(operator, right)] if right.ty == Ty::STR && matches!(operator.op, BinaryOp::Eq | BinaryOp::Ne))
}
