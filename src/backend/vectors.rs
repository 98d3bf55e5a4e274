//! Lowers `pair` instructions to 128-bit vectors.
//!
//! Both lanes of every vector are extracted as it is made, and Cranelift drops what nothing uses. An instruction that
//! is given the two lanes of one vector takes the vector itself.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use smallvec::smallvec;

use super::control::Lowering;
use super::emitter::Words;
use crate::ir::{Inst, Paired, Type, Value};

/// A buffer is only aligned to its elements.
const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

impl Lowering<'_, '_> {
    pub fn pair(&mut self, op: Paired, inst: &Inst) -> Words {
        let args = &inst.args[..];
        let vector = match op {
            Paired::Pack => self.vector(args),
            Paired::Unary(op) => {
                let operand = self.vector(args);
                self.unary(op, operand)
            }
            Paired::Binary(op) => {
                let (left, right) = (self.vector(&args[..2]), self.vector(&args[2..]));
                self.arithmetic(op, left, right)
            }
            Paired::Get(field) => {
                let ((address, offset), ty) =
                    (self.place(field, args[0], Some(args[1])), self.vector_type(inst.results[0]));
                self.emit.ins().load(ty, UNALIGNED, address, offset)
            }
            Paired::Set(field) => {
                let ((address, offset), vector) = (self.place(field, args[0], Some(args[1])), self.vector(&args[2..]));
                self.emit.ins().store(UNALIGNED, vector, address, offset);
                return Words::new();
            }
        };
        self.vectors.insert([inst.results[0], inst.results[1]], vector);
        smallvec![self.emit.ins().extractlane(vector, 0), self.emit.ins().extractlane(vector, 1)]
    }

    fn vector_type(&self, lane: Value) -> clif::Type {
        if self.function.ty(lane) == Type::Float { types::F64X2 } else { types::I64X2 }
    }

    fn vector(&mut self, lanes: &[Value]) -> clif::Value {
        if let Some(&known) = self.vectors.get(lanes) {
            return known;
        }
        let (ty, first) = (self.vector_type(lanes[0]), self.value(lanes[0]));
        if lanes[0] == lanes[1] {
            return self.emit.ins().splat(ty, first);
        }
        let (low, second) = (self.emit.ins().scalar_to_vector(ty, first), self.value(lanes[1]));
        self.emit.ins().insertlane(low, second, 1)
    }
}
