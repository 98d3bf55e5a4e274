//! Putting optionals and enum values together, and taking them apart.

use super::body::Body;
use super::layout::Payload;
use crate::check::Ty;
use crate::check::typed::Expr;
use crate::ir::{Binary, Const, Edge, Flow, Terminator, Type, Unary, Value, Values};

impl<'p> Body<'_, 'p> {
    /// The present optional of a value of the type `inner`.
    pub fn wrap(&mut self, inner: Ty, value: &[Value]) -> Values {
        let flag = self.cx.layouts.of(inner).niche.is_none().then(|| self.constant(Const::Bool(true)));
        flag.into_iter().chain(value.iter().copied()).collect()
    }

    pub fn niche(&mut self, optional: Ty) -> Option<usize> {
        self.cx.layouts.of(self.cx.program.types.parts(optional)[0]).niche
    }

    pub fn is_present(&mut self, optional: Ty, value: &[Value]) -> Value {
        match self.niche(optional) {
            Some(niche) => self.is_nonzero(value[niche]),
            None => value[0],
        }
    }

    pub fn unwrapped<'v>(&mut self, optional: Ty, value: &'v [Value]) -> &'v [Value] {
        &value[usize::from(self.niche(optional).is_none())..]
    }

    pub fn is_nonzero(&mut self, value: Value) -> Value {
        let zero = self.b.function.zero(self.b.function.ty(value));
        self.b.binary(Binary::Ne, value, zero)
    }

    pub fn make_variant(&mut self, ty: Ty, variant: usize, payload: &[Value]) -> Values {
        let mut value = self.zeros(ty);
        value[0] = self.int(variant as i64);
        match self.cx.layouts.of(ty).payloads[variant] {
            Payload::Boxed(slot) => {
                let record = self.cx.box_record(ty, variant);
                value[slot] = self.allocate(record, payload);
            }
            Payload::Inline(ref slots) => {
                for (&slot, &scalar) in slots.iter().zip(payload) {
                    value[slot] = self.reinterpret(scalar, self.b.function.ty(value[slot]));
                }
            }
        }
        value
    }

    /// The scalars of the payload of a value that is known to be this variant.
    pub fn payload(&mut self, ty: Ty, variant: usize, value: &[Value]) -> Values {
        let types = &self.cx.program.types.members(ty)[variant];
        match self.cx.layouts.of(ty).payloads[variant] {
            Payload::Boxed(slot) => {
                let record = self.cx.box_record(ty, variant);
                self.load(&self.cx.fields(record), value[slot])
            }
            Payload::Inline(ref slots) => {
                let scalars = slots.iter().zip(self.cx.scalars(types));
                scalars.map(|(&slot, scalar)| self.reinterpret(value[slot], scalar)).collect()
            }
        }
    }

    /// Runs `each` in a block of its own for the variants that have a payload, and goes on for the others.
    pub fn for_each_payload(&mut self, ty: Ty, tag: Value, mut each: impl FnMut(&mut Self, usize)) {
        let variants = self.cx.program.types.members(ty).iter().enumerate().filter(|(_, payload)| !payload.is_empty());
        let blocks: Vec<_> = variants.map(|(variant, _)| (variant, self.new_block())).collect();
        let (cases, others) =
            (blocks.iter().map(|&(variant, block)| (variant as i64, Edge::new(block, &[]))), self.new_block());
        self.b.terminate(Terminator::switch(tag, cases.collect(), Edge::new(others, &[]), self.b.pos));
        for (variant, block) in blocks {
            self.enter(block);
            each(self, variant);
        }
        self.enter(others);
    }

    /// `?`: the value inside, or else a return of the type `result` with `nil` or the same error.
    pub fn try_expr(&mut self, operand: &'p Expr, result: Ty) -> Values {
        const OK: usize = 0;
        const ERR: usize = 1;
        let (value, ty, is_optional) =
            (self.expr(operand), operand.ty, self.cx.program.types.nominal_id(operand.ty).is_none());
        self.at(operand.span.after());
        let (passed, failed) = (self.new_block(), self.new_block());
        let is_good =
            if is_optional { self.is_present(ty, &value) } else { self.b.binary_int(Binary::Eq, value[0], OK as i64) };
        self.branch(is_good, passed, failed);
        self.enter(failed);
        let returned = if is_optional {
            self.zeros(result)
        } else if result == ty {
            value.clone()
        } else {
            let error = self.payload(ty, ERR, &value);
            self.make_variant(result, ERR, &error)
        };
        self.b.leave(Flow::Return, &returned);
        self.enter(passed);
        if is_optional { self.unwrapped(ty, &value).into() } else { self.payload(ty, OK, &value) }
    }

    /// Moves a number into or out of an integer slot.
    pub fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        match (self.b.function.ty(value), to) {
            (Type::Bool, Type::Int) => self.b.unary(Unary::BoolToInt, value),
            (Type::Float, Type::Int) => self.b.unary(Unary::FloatToBits, value),
            (Type::Int, Type::Bool) => self.is_nonzero(value),
            (Type::Int, Type::Float) => self.b.unary(Unary::BitsToFloat, value),
            _ => value,
        }
    }
}
