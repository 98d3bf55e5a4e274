//! Expressions, each of which becomes a list of scalars.

use smallvec::smallvec;

use super::body::Body;
use crate::check::Ty;
use crate::check::typed::{Condition, Expr, ExprKind, Literal, Stmt};
use crate::ir::{Block, Const, Edge, Fault, Values};

impl<'p> Body<'_, 'p> {
    pub fn expr(&mut self, expr: &'p Expr) -> Values {
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Constant(_, constant) => {
                self.cx.scalars_of_constant(constant, expr.ty).into_iter().map(|it| self.constant(it)).collect()
            }
            ExprKind::Nil => self.zeros(expr.ty),
            ExprKind::Wrap(inner) => {
                let value = self.expr(inner);
                self.wrap(inner.ty, &value)
            }
            ExprKind::Unwrap(optional) => {
                let value = self.expr(optional);
                self.at(optional.span.after());
                let present = self.is_present(optional.ty, &value);
                self.b.check(Fault::UnwrappedNil, present, &[]);
                self.unwrapped(optional.ty, &value).into()
            }
            ExprKind::Try(operand, result) => self.try_expr(operand, *result),
            ExprKind::Never(inner) => {
                self.expr(inner);
                self.zeros(expr.ty)
            }
            ExprKind::Block(stmts, value) => self.block_expr(stmts, value.as_deref()),
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Field(..) => self.read_place(expr),
            ExprKind::Index(text, index) if text.ty == Ty::STR => self.text_byte(text, index),
            ExprKind::Index(..) => self.read_place(expr),
            ExprKind::Function(id) => self.function_value(*id, expr.ty),
            ExprKind::Extern(id) => self.extern_value(*id, expr.ty),
            ExprKind::Closure(closure) => self.closure(closure.get(), expr),
            ExprKind::Tuple(parts) => self.exprs(parts),
            ExprKind::Array(elements) => smallvec![self.array_literal(elements, expr)],
            ExprKind::Repeat { value, count } => smallvec![self.repeat(value, count, expr)],
            ExprKind::Struct(fields) => self.make_struct(fields, expr),
            ExprKind::Variant(variant, payload) => {
                let payload = self.exprs(payload);
                self.at(expr.span);
                self.make_variant(expr.ty, *variant, &payload)
            }
            ExprKind::TupleField(tuple, index) => {
                let field = self.cx.layouts.of(tuple.ty).fields[*index].clone();
                self.expr(tuple)[field].into()
            }
            ExprKind::Unary(op, operand) => smallvec![self.unary(*op, operand, expr.span)],
            ExprKind::Chain(first, steps) => self.chain(first, steps),
            ExprKind::All(terms) => self.short_circuit(terms, false),
            ExprKind::Any(terms) => self.short_circuit(terms, true),
            ExprKind::Coalesce(optional, default) => self.coalesce(optional, default),
            ExprKind::If(arms, otherwise) => {
                let join = self.join_for(expr.ty);
                self.if_arms(arms, otherwise, |this, value| this.give(value, join));
                self.enter(join)
            }
            ExprKind::Match(matched, arms) => {
                let join = self.join_for(expr.ty);
                self.match_arms(matched, arms, |this, value| this.give(value, join));
                self.enter(join)
            }
            ExprKind::Call(call) => self.call(call, expr.ty),
            ExprKind::Await(coroutine, keyword) => self.await_expr(coroutine, *keyword),
        }
    }

    /// The scalars of several expressions, evaluated left to right.
    pub fn exprs(&mut self, exprs: &'p [Expr]) -> Values {
        exprs.iter().flat_map(|expr| self.expr(expr)).collect()
    }

    pub fn literal(&mut self, literal: &Literal) -> Values {
        let mut scalars = Vec::new();
        self.cx.spread_literal(literal, &mut scalars);
        scalars.into_iter().map(|scalar| self.constant(scalar)).collect()
    }

    fn make_struct(&mut self, fields: &'p [(usize, Expr)], expr: &Expr) -> Values {
        let mut values = vec![Values::new(); fields.len()];
        for (index, value) in fields {
            values[*index] = self.expr(value);
        }
        let mut scalars: Values = values.into_iter().flatten().collect();
        if self.cx.program.types.is_value_struct(expr.ty) {
            return scalars;
        }
        self.at(expr.span);
        let record = self.cx.struct_record(expr.ty);
        scalars.extend(self.cx.writing_mark(expr.ty).map(|_| self.constant(Const::Bool(false))));
        smallvec![self.allocate(record, &scalars)]
    }

    /// The value of `a && b && …` or `a || b || …`: `decisive` as soon as a term is, and otherwise the last term.
    fn short_circuit(&mut self, terms: &'p [Expr], decisive: bool) -> Values {
        let (last, terms) = terms.split_last().expect("an operator has operands");
        let (decided, join) = (self.new_block(), self.join_for(Ty::BOOL));
        self.terms(terms, decisive, decided);
        let value = self.expr(last);
        self.jump(join, &value);
        self.enter(decided);
        let decisive = self.constant(Const::Bool(decisive));
        self.jump(join, &[decisive]);
        self.enter(join)
    }

    fn coalesce(&mut self, optional: &'p Expr, default: &'p Expr) -> Values {
        let value = self.expr(optional);
        self.at(optional.span);
        let (present, inner) = (self.is_present(optional.ty, &value), self.unwrapped(optional.ty, &value));
        let (absent, join) = (self.new_block(), self.join_for(default.ty));
        self.b.branch(present, Edge::new(join, inner), Edge::new(absent, &[]));
        self.enter(absent);
        let default = self.expr(default);
        self.jump(join, &default);
        self.enter(join)
    }

    fn block_expr(&mut self, stmts: &'p [Stmt], value: Option<&'p Expr>) -> Values {
        let mut scalars = Values::new();
        self.in_scope(|this| {
            stmts.iter().for_each(|stmt| this.stmt(stmt));
            match value {
                Some(value) => {
                    this.count_line(value);
                    scalars = this.expr(value);
                }
                None => this.enter_dead_code(),
            }
        });
        scalars
    }

    /// `branch` lowers a value, and ends its block.
    pub fn if_arms(
        &mut self,
        arms: &'p [(Condition, Expr)],
        otherwise: &'p Expr,
        branch: impl Fn(&mut Self, &'p Expr),
    ) {
        for (test, value) in arms {
            let next = self.new_block();
            self.count_line(test.value());
            self.condition(test, next);
            branch(self, value);
            self.enter(next);
        }
        branch(self, otherwise);
    }

    /// Ends a branch of an `if` or a `match` with its value.
    fn give(&mut self, value: &'p Expr, join: Block) {
        self.count_line(value);
        let value = self.expr(value);
        self.jump(join, &value);
    }
}
