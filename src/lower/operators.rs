//! Arithmetic and comparison.

use smallvec::smallvec;

use super::body::Body;
use super::equality::Depth;
use crate::check::typed::{BinaryOp, Expr, Operator, UnaryOp};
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
            let is_enum = self.cx.program.types.nominal_id(right.ty).is_some();
            value = match (right.is_bare_case(), index == 0 && first.is_bare_case()) {
                (false, false) => self.binary(operator.op, right.ty, &value, &operand),
                _ if is_enum => smallvec![self.scalar_binary(operator.op, Ty::INT, value[0], operand[0])],
                (true, _) => smallvec![self.compare_with_nil(operator.op, right.ty, &value)],
                _ => smallvec![self.compare_with_nil(operator.op, right.ty, &operand)],
            };
        }
        value
    }

    pub fn compare_with_nil(&mut self, op: BinaryOp, ty: Ty, value: &[Value]) -> Value {
        match (op, self.niche(ty)) {
            (BinaryOp::Ne, _) => self.is_present(ty, value),
            (_, None) => self.b.unary(Unary::Not, value[0]),
            (_, Some(niche)) => {
                let null = self.zeros(ty)[niche];
                self.b.binary(Binary::Eq, value[niche], null)
            }
        }
    }

    /// Applies an operator to two values of the type `ty`.
    pub fn binary(&mut self, op: BinaryOp, ty: Ty, a: &[Value], b: &[Value]) -> Values {
        smallvec![match (op, ty) {
            (BinaryOp::Add, Ty::STR) => {
                let bytes = self.b.runtime(Routine::Concat, &[a, b].concat())[0];
                return smallvec![bytes, self.b.binary(Binary::Add, a[1], b[1])];
            }
            _ if a.len() == 1 => self.scalar_binary(op, ty, a[0], b[0]),
            (BinaryOp::Eq, _) => self.equal(ty, Depth::Identity, a, b),
            (BinaryOp::Ne, _) => {
                let equal = self.equal(ty, Depth::Identity, a, b);
                self.b.unary(Unary::Not, equal)
            }
            _ if ty != Ty::STR => self.order_tuples(op, ty, a, b),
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

    /// The first parts that differ decide, or else the last.
    fn order_tuples(&mut self, op: BinaryOp, ty: Ty, mut a: &[Value], mut b: &[Value]) -> Value {
        let (types, join) = (&self.cx.program.types, self.join_for(Ty::BOOL));
        let mut pending = vec![ty];
        while let Some(part) = pending.pop() {
            if types.shape(part) == Shape::Tuple {
                pending.extend(types.parts(part).iter().rev());
                continue;
            }
            let (mut left, mut right, mut part) = (self.take(&mut a, part), self.take(&mut b, part), part);
            let order;
            if part == Ty::STR {
                order = [self.b.runtime(Routine::TextCompare, &[left, right].concat())[0], self.int(0)];
                (left, right, part) = (&order[..1], &order[1..], Ty::INT);
            }
            let next = (!pending.is_empty()).then(|| self.new_block());
            if let Some(next) = next {
                let differs = self.scalar_binary(BinaryOp::Ne, part, left[0], right[0]);
                self.guard(differs, Edge::new(next, &[]));
            }
            let holds = self.scalar_binary(op, part, left[0], right[0]);
            self.jump(join, &[holds]);
            next.into_iter().for_each(|next| drop(self.enter(next)));
        }
        self.enter(join)[0]
    }
}
