//! Putting optionals and enum values together, and taking them apart.

use super::body::Body;
use super::layout::Payload;
use crate::check::Ty;
use crate::check::typed::Binder;
use crate::ir::{Binary, Const, Type, Unary, Value, Values};

impl Body<'_, '_> {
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

    /// Binds the parts of a value that is known to be this variant.
    pub fn bind_payload(&mut self, binders: &[Binder], ty: Ty, variant: usize, value: &[Value]) {
        if binders.iter().all(|binder| matches!(binder, Binder::Ignore)) {
            return;
        }
        let types = &self.cx.program.types.members(ty)[variant];
        let payload = match self.cx.layouts.of(ty).payloads[variant] {
            Payload::Boxed(slot) => {
                let record = self.cx.box_record(ty, variant);
                self.load(&self.cx.fields(record), value[slot])
            }
            Payload::Inline(ref slots) => {
                let scalars = slots.iter().zip(self.cx.scalars(types));
                scalars.map(|(&slot, scalar)| self.reinterpret(value[slot], scalar)).collect()
            }
        };
        self.bind_all(binders, types, &payload);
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
