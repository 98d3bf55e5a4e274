//! Unary and binary operators.

use super::abilities::Ability;
use super::inference::Checkpoint;
use super::typed::{BinaryOp, Expr, ExprKind, Operator, UnaryOp};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId};

/// How to check a binary operator whose right side does not take the type of its left.
#[derive(Clone, Copy)]
pub enum OperandRule {
    /// The left side takes this type, which is the right side's own.
    LeftExpects(Ty),
    /// Each side has its own type, and the two do not go together.
    Apart,
    /// The right side has an error, or no type of its own.
    RightExpectsLeft,
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> Expr {
        let operand = self.infer(operand);
        let ty = operand.ty;
        let (text, wanted) = match (op, ty) {
            (UnaryOp::Neg, Ty::INT | Ty::FLOAT)
            | (UnaryOp::Not, Ty::BOOL)
            | (UnaryOp::BitNot, Ty::INT)
            | (_, Ty::ERROR) => {
                return Expr::new(ExprKind::Unary(op, Box::new(operand)), ty, span);
            }
            (UnaryOp::Neg, _) => ("-", "an `int` or a `float`"),
            (UnaryOp::Not, _) => ("!", "a `bool`"),
            (UnaryOp::BitNot, _) => ("~", "an `int`"),
        };
        let error = Diagnostic::error(span, format!("`{text}` needs {wanted}, but this is `{}`", self.show(ty)));
        self.fail(match (op, self.types.shape(ty)) {
            (UnaryOp::Not, Shape::Int) => error.help("compare with `== 0`, or flip the bits with `~`"),
            (UnaryOp::Not, Shape::Optional) => error.help("test an optional with `== nil`"),
            _ => self.advise_unwrapping(error, &operand),
        })
    }

    pub(super) fn coalesce(&mut self, value: ExprId, default: ExprId, span: Span) -> Expr {
        let (value, default) = if let Some(value) = self.with_own_type(value) {
            let inner = self.types.inside(value.ty, Shape::Optional).unwrap_or(Ty::ERROR);
            if inner == Ty::ERROR && value.ty != Ty::ERROR {
                let message =
                    format!("the left side of `??` must be an optional, but this is `{}`", self.show(value.ty));
                let error = Diagnostic::error(value.span, message);
                self.report(self.blame_await_or(error, &value, |error| match self.result_parts(value.ty) {
                    Some(_) => error.fix("drop the error first", value.span.after(), ".ok()"),
                    None => error,
                }));
            }
            (value, Expr { ty: inner, ..self.check(default, inner) })
        } else {
            let default = self.infer(default);
            let optional = self.make_type(Shape::Optional, &[default.ty], span);
            (self.check(value, optional), default)
        };
        let ty = default.ty;
        Expr::new(ExprKind::Coalesce(Box::new(value), Box::new(default)), ty, span)
    }

    /// Checks a chain of operators from its innermost, leftmost one outwards.
    pub(super) fn binary(&mut self, id: ExprId) -> Expr {
        let mut spine = Vec::new();
        let mut first = id;
        while let tree::ExprKind::Binary(left, operator, right) = self.tree.exprs[first].kind {
            spine.push((operator, right));
            first = left;
        }
        let mut value = None;
        for (operator, right) in spine.into_iter().rev() {
            let (node, earlier_errors) = (operator.span, self.errors.len());
            let (left, right) = match value {
                left if matches!(operator.op, BinaryOp::And | BinaryOp::Or) => {
                    let left = left.unwrap_or_else(|| self.expr(first, Some(Ty::BOOL)));
                    (self.coerce(left, Ty::BOOL), self.check(right, Ty::BOOL))
                }
                Some(left) => self.later_operands(node, left, right),
                None => self.first_operands(node, first, right),
            };
            self.blame_await_since(earlier_errors, &left);
            value = Some(self.combine(left, operator, right));
        }
        value.expect("a chain has an operator")
    }

    /// The two sides of a chain's first operator. Here the left side too may take its type from the other.
    pub(super) fn first_operands(&mut self, node: Span, left: ExprId, right: ExprId) -> (Expr, Expr) {
        if let Some(&OperandRule::LeftExpects(ty)) = self.body.memory.plans.get(&node) {
            return (self.check(left, ty), self.infer(right));
        }
        let start = self.checkpoint();
        let Some(typed_left) = self.with_own_type(left) else {
            return match self.with_own_type(right) {
                Some(right) => (self.check(left, right.ty), right),
                None => (self.infer(left), self.check(right, Ty::ERROR)),
            };
        };
        let is_new = !self.body.memory.plans.contains_key(&node);
        let (typed_left, typed_right) = self.right_operand(node, typed_left, right);
        if is_new && matches!(self.body.memory.plans.get(&node), Some(OperandRule::Apart)) {
            return self.flipped_operands(node, (left, right), typed_right.ty, start);
        }
        (typed_left, typed_right)
    }

    /// Starts again, with the left side expecting the right side's type if it can take it.
    fn flipped_operands(
        &mut self,
        node: Span,
        (left, right): (ExprId, ExprId),
        ty: Ty,
        start: Checkpoint,
    ) -> (Expr, Expr) {
        self.roll_back(start);
        let flipped = self.check(left, ty);
        if self.errors_since(start) > 0 {
            self.roll_back(start);
            return (self.infer(left), self.infer(right));
        }
        self.body.memory.plans.insert(node, OperandRule::LeftExpects(ty));
        (flipped, self.infer(right))
    }

    /// No expectation passes through an operator, so all that the chain so far can still do is to become present.
    fn later_operands(&mut self, node: Span, left: Expr, right: ExprId) -> (Expr, Expr) {
        let (left, right) = self.right_operand(node, left, right);
        match self.types.inside(right.ty, Shape::Optional) {
            Some(inner) if inner == left.ty => (self.coerce(left, right.ty), right),
            _ => (left, right),
        }
    }

    /// The right side with the left side's type if it can take it, and otherwise with its own.
    fn right_operand(&mut self, node: Span, left: Expr, right: ExprId) -> (Expr, Expr) {
        let start = self.checkpoint();
        let planned = self.body.memory.plans.get(&node).copied();
        if let Some(OperandRule::Apart) = planned {
            return (left, self.infer(right));
        }
        let expecting = self.check(right, left.ty);
        let errors = self.errors_since(start);
        if planned.is_some() || left.ty == Ty::ERROR || errors == 0 {
            return (left, expecting);
        }
        self.roll_back(start);
        if let Some(own) = self.with_own_type(right).filter(|_| self.errors_since(start) < errors) {
            self.body.memory.plans.insert(node, OperandRule::Apart);
            return (left, own);
        }
        self.roll_back(start);
        self.body.memory.plans.insert(node, OperandRule::RightExpectsLeft);
        let expecting = self.check(right, left.ty);
        (left, expecting)
    }

    /// Adds one operator to the end of a chain.
    fn combine(&mut self, left: Expr, operator: Operator, right: Expr) -> Expr {
        let span = left.span.to(right.span);
        let Some(ty) = self.operator_result(&left, operator, &right) else { return Expr::error(span) };
        let kind = match (operator.op, left.kind) {
            (BinaryOp::And, ExprKind::All(terms)) => ExprKind::All(pushed(terms, right)),
            (BinaryOp::And, kind) => ExprKind::All(vec![Expr { kind, ..left }, right]),
            (BinaryOp::Or, ExprKind::Any(terms)) => ExprKind::Any(pushed(terms, right)),
            (BinaryOp::Or, kind) => ExprKind::Any(vec![Expr { kind, ..left }, right]),
            (_, ExprKind::Chain(first, steps)) => ExprKind::Chain(first, pushed(steps, (operator, right))),
            (_, kind) => ExprKind::Chain(Box::new(Expr { kind, ..left }), vec![(operator, right)]),
        };
        Expr::new(kind, ty, span)
    }

    /// The type of `left operator right`, or `None` if there is an error in it.
    pub(super) fn operator_result(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Option<Ty> {
        if left.ty == Ty::ERROR || right.ty == Ty::ERROR {
            return None;
        }
        let obstacle = match operator.op {
            _ if left.ty != right.ty => None,
            BinaryOp::Eq | BinaryOp::Ne if left.is_bare_case() || right.is_bare_case() => None,
            BinaryOp::Eq | BinaryOp::Ne => self.obstacle(Ability::Equality, left.ty, operator.span),
            op if op.is_comparison() => self.obstacle(Ability::Order, left.ty, operator.span),
            op => Some(left.ty).filter(|ty| !operand_types(op).contains(ty)),
        };
        let applies = left.ty == right.ty && obstacle.is_none();
        if !applies {
            let error = self.bad_operands(left, operator, right);
            self.report(self.note_obstacle(error, left.ty, obstacle.unwrap_or(left.ty)));
        }
        applies.then_some(if operator.op.is_comparison() { Ty::BOOL } else { left.ty })
    }
}

/// The types that an operator takes two of. Empty for `==` and `!=`, which take any comparable type. The
/// other comparisons also take tuples of these.
pub fn operand_types(op: BinaryOp) -> &'static [Ty] {
    use BinaryOp::*;
    match op {
        Add | Lt | Le | Gt | Ge => &[Ty::INT, Ty::FLOAT, Ty::BYTE, Ty::STR],
        Sub => &[Ty::INT, Ty::FLOAT, Ty::BYTE],
        Mul | Div => &[Ty::INT, Ty::FLOAT],
        Rem | Shl | Shr | ShrZeros => &[Ty::INT],
        BitAnd | BitOr | BitXor => &[Ty::INT, Ty::BYTE],
        And | Or => &[Ty::BOOL],
        Eq | Ne => &[],
    }
}

fn pushed<T>(mut list: Vec<T>, last: T) -> Vec<T> {
    list.push(last);
    list
}
