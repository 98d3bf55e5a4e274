//! Arithmetic, comparison and equality.

use smallvec::smallvec;

use super::body::Body;
use crate::check::typed::{BinaryOp, Expr, ExprKind, Operator, UnaryOp};
use crate::check::{Shape, Ty};
use crate::ir::{Binary, Const, Edge, Fault, Routine, Type, Unary, Value, Values};
use crate::source::Span;

impl<'p> Body<'_, 'p> {
    pub fn unary(&mut self, op: UnaryOp, operand: &'p Expr, span: Span) -> Value {
        let value = self.expr(operand)[0];
        self.at(span);
        match op {
            UnaryOp::Neg => self.negate(value),
            UnaryOp::Not => self.b.unary(Unary::Not, value),
            UnaryOp::BitNot => self.b.binary_int(Binary::Xor, value, -1),
        }
    }

    /// A negative literal is a constant, as a step or a divisor needs it to be.
    pub fn negate(&mut self, value: Value) -> Value {
        match (self.b.function.as_const(value), self.b.function.ty(value)) {
            (Some(Const::Int(int)), _) => self.int(int.wrapping_neg()),
            (Some(Const::Float(bits)), _) => self.constant(Const::float(-f64::from_bits(bits))),
            (_, Type::Float) => self.b.unary(Unary::FNeg, value),
            _ => {
                let zero = self.int(0);
                self.b.binary(Binary::Sub, zero, value)
            }
        }
    }

    pub fn chain(&mut self, first: &'p Expr, steps: &'p [(Operator, Expr)]) -> Values {
        let mut value = self.expr(first);
        for (index, (operator, right)) in steps.iter().enumerate() {
            let operand = self.expr(right);
            self.at(operator.span);
            value = match (&first.kind, &right.kind) {
                (_, ExprKind::Nil) => self.compare_with_nil(operator.op, right.ty, &value),
                (ExprKind::Nil, _) if index == 0 => self.compare_with_nil(operator.op, right.ty, &operand),
                _ => self.binary(operator.op, right.ty, &value, &operand),
            };
        }
        value
    }

    fn compare_with_nil(&mut self, op: BinaryOp, ty: Ty, value: &[Value]) -> Values {
        smallvec![match (op, self.niche(ty)) {
            (BinaryOp::Ne, _) => self.is_present(ty, value),
            (_, None) => self.b.unary(Unary::Not, value[0]),
            (_, Some(niche)) => {
                let null = self.zeros(ty)[niche];
                self.b.binary(Binary::Eq, value[niche], null)
            }
        }]
    }

    /// Applies an operator to two values of the type `ty`.
    pub fn binary(&mut self, op: BinaryOp, ty: Ty, a: &[Value], b: &[Value]) -> Values {
        smallvec![match (op, ty) {
            (BinaryOp::Add, Ty::STR) => {
                let bytes = self.b.runtime(Routine::Concat, &[a, b].concat())[0];
                return smallvec![bytes, self.b.binary(Binary::Add, a[1], b[1])];
            }
            _ if a.len() == 1 => self.scalar_binary(op, ty, a[0], b[0]),
            (BinaryOp::Eq, _) => self.equal(ty, a, b),
            (BinaryOp::Ne, _) => {
                let equal = self.equal(ty, a, b);
                self.b.unary(Unary::Not, equal)
            }
            _ => {
                let (order, zero) = (self.b.runtime(Routine::TextCompare, &[a, b].concat())[0], self.int(0));
                self.scalar_binary(op, Ty::INT, order, zero)
            }
        }]
    }

    pub fn scalar_binary(&mut self, op: BinaryOp, ty: Ty, a: Value, b: Value) -> Value {
        let (integer, float) = match op {
            BinaryOp::Gt => return self.scalar_binary(BinaryOp::Lt, ty, b, a),
            BinaryOp::Ge => return self.scalar_binary(BinaryOp::Le, ty, b, a),
            BinaryOp::Add => (Binary::Add, Some(Binary::FAdd)),
            BinaryOp::Sub => (Binary::Sub, Some(Binary::FSub)),
            BinaryOp::Mul => (Binary::Mul, Some(Binary::FMul)),
            BinaryOp::Div => (Binary::Div, Some(Binary::FDiv)),
            BinaryOp::Eq => (Binary::Eq, Some(Binary::FEq)),
            BinaryOp::Ne => (Binary::Ne, Some(Binary::FNe)),
            BinaryOp::Lt => (Binary::Lt, Some(Binary::FLt)),
            BinaryOp::Le => (Binary::Le, Some(Binary::FLe)),
            BinaryOp::Rem => (Binary::Rem, None),
            BinaryOp::BitAnd | BinaryOp::And => (Binary::And, None),
            BinaryOp::BitOr | BinaryOp::Or => (Binary::Or, None),
            BinaryOp::BitXor => (Binary::Xor, None),
            BinaryOp::Shl => (Binary::Shl, None),
            BinaryOp::Shr => (Binary::Shr, None),
            BinaryOp::ShrZeros => (Binary::UShr, None),
        };
        let operation = float.filter(|_| self.b.function.ty(a) == Type::Float).unwrap_or(integer);
        if operation.is_division() && self.b.function.as_int(b).is_none_or(|divisor| divisor == 0) {
            let is_nonzero = self.is_nonzero(b);
            self.b.check(Fault::DivisionByZero, is_nonzero, &[]);
        }
        let result = self.b.binary(operation, a, b);
        let can_leave_byte = ty == Ty::BYTE && matches!(op, BinaryOp::Add | BinaryOp::Sub);
        if can_leave_byte { self.b.binary_int(Binary::And, result, 0xff) } else { result }
    }

    fn equal(&mut self, ty: Ty, a: &[Value], b: &[Value]) -> Value {
        let (layout, types) = (self.cx.layouts.of(ty), &self.cx.program.types);
        let tests: Vec<Value> = match types.shape(ty) {
            // `nil` is all zeros, so optionals too are equal exactly when their scalars are.
            _ if !layout.has_text => {
                a.iter().zip(b).map(|(&a, &b)| self.scalar_binary(BinaryOp::Eq, ty, a, b)).collect()
            }
            Shape::Tuple | Shape::Struct(_) => {
                let fields = types.fields(ty).into_iter().zip(&layout.fields);
                fields.map(|(part, at)| self.equal(part, &a[at.clone()], &b[at.clone()])).collect()
            }
            _ => vec![self.equal_by_branches(ty, a, b)],
        };
        let all = tests.into_iter().reduce(|all, next| self.b.binary(Binary::And, all, next));
        all.unwrap_or_else(|| self.constant(Const::Bool(true)))
    }

    /// Compares two strings, or two optionals that hold some. The bytes are read only if that can change the answer.
    fn equal_by_branches(&mut self, ty: Ty, a: &[Value], b: &[Value]) -> Value {
        let join = self.join_for(Ty::BOOL);
        let equal = if ty == Ty::STR {
            let no = self.constant(Const::Bool(false));
            self.text_equal(a, b, Edge::new(join, &[no]))
        } else {
            let (has_a, has_b) = (self.is_present(ty, a), self.is_present(ty, b));
            let (both, alike) = (self.b.binary(Binary::And, has_a, has_b), self.b.binary(Binary::Eq, has_a, has_b));
            self.guard(both, Edge::new(join, &[alike]));
            let (a, b) = (self.unwrapped(ty, a), self.unwrapped(ty, b));
            self.equal(self.cx.program.types.parts(ty)[0], a, b)
        };
        self.jump(join, &[equal]);
        self.enter(join)[0]
    }

    /// Takes the edge if two strings differ in length, and otherwise gives whether their bytes are the same.
    pub fn text_equal(&mut self, a: &[Value], b: &[Value], other_length: Edge) -> Value {
        let same_length = self.b.binary(Binary::Eq, a[1], b[1]);
        self.guard(same_length, other_length);
        let same_bytes = self.b.runtime(Routine::TextEqual, &[a[0], b[0], b[1]])[0];
        self.is_nonzero(same_bytes)
    }
}
