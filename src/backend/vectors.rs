//! Lowers the operations on vectors, each to the Cranelift instruction of the same meaning.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use smallvec::smallvec;

use super::abi::clif_type;
use super::control::Lowering;
use super::emitter::{UNALIGNED, Words};
use crate::ir::{Const, Inst, Lanes, Type, Value, Vector, Wide};

/// The bytes of the lower half of each 64-bit lane of two vectors.
const LOWER_HALVES: [u8; 16] = [0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27];

impl Lowering<'_, '_> {
    pub fn access_wide(&mut self, access: Wide, inst: &Inst) -> Words {
        let args = &inst.args[..];
        let (address, offset) = match access {
            Wide::Load(field) | Wide::Store(field) => self.place(field, args[0], None),
            Wide::Get(field) | Wide::Set(field) => self.place(field, args[0], Some(args[1])),
            Wide::TextByte => self.element(args[0], args[1], 1),
        };
        if let Some(&result) = inst.results.first() {
            let ty = clif_type(self.function.ty(result));
            // Cranelift makes a load the second operand of `fadd` and `fmul`, to fold it in. Only AVX can fold an unaligned
            // one, and without it the swap costs a copy of the other operand. A cast hides the load.
            let target = self.emit.unit.target;
            let loaded =
                if ty == types::F64X2 && target.is_x86() && !target.has("has_avx") { types::I64X2 } else { ty };
            let vector = self.emit.ins().load(loaded, UNALIGNED, address, offset);
            return smallvec![self.reinterpret(ty, vector)];
        }
        let vector = self.value(args[args.len() - 1]);
        self.emit.ins().store(UNALIGNED, vector, address, offset);
        Words::new()
    }

    pub fn vector(&mut self, op: Vector, lanes: Lanes, args: &[Value]) -> clif::Value {
        use Vector::*;
        if let Some(constant) = self.constant_vector(op, lanes, args) {
            return constant;
        }
        let (ty, words) = (clif_type(Type::Vector(lanes)), self.words(args));
        let (a, b) = (words[0], words[words.len() - 1]);
        let ins = self.emit.ins();
        match op {
            Splat if lanes.bits() == 64 => ins.splat(ty, a),
            Splat => {
                let narrow = ins.ireduce(ty.lane_type(), a);
                self.emit.ins().splat(ty, narrow)
            }
            Pack => {
                let low = ins.scalar_to_vector(ty, a);
                self.emit.ins().insertlane(low, b, 1)
            }
            First => ins.extractlane(a, 0),
            Second => ins.extractlane(a, 1),
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Min => ins.smin(a, b),
            Max => ins.smax(a, b),
            UMin => ins.umin(a, b),
            UMax => ins.umax(a, b),
            Abs => ins.iabs(a),
            Shl => ins.ishl(a, b),
            Shr => ins.sshr(a, b),
            UShr => ins.ushr(a, b),
            Eq => ins.icmp(IntCC::Equal, a, b),
            Lt => ins.icmp(IntCC::SignedLessThan, a, b),
            ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            FEq => ins.fcmp(FloatCC::Equal, a, b),
            FLt => ins.fcmp(FloatCC::LessThan, a, b),
            FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            FNeg => ins.fneg(a),
            FAbs => ins.fabs(a),
            Sqrt => ins.sqrt(a),
            Select => {
                let mask = self.reinterpret(ty, a);
                self.emit.ins().bitselect(mask, words[1], b)
            }
            Signs => ins.vhigh_bits(types::I64, a),
            WidenLow => ins.swiden_low(a),
            WidenHigh => ins.swiden_high(a),
            UWidenLow => ins.uwiden_low(a),
            UWidenHigh => ins.uwiden_high(a),
            Narrow => ins.snarrow(a, b),
            UNarrow => ins.unarrow(a, b),
            Truncate => {
                let [a, b] = [a, b].map(|vector| self.reinterpret(types::I8X16, vector));
                let order = self.emit.builder.func.dfg.immediates.push(LOWER_HALVES[..].into());
                let bytes = self.emit.ins().shuffle(a, b, order);
                self.reinterpret(types::I32X4, bytes)
            }
        }
    }

    /// A vector made of constants is one load.
    fn constant_vector(&mut self, op: Vector, lanes: Lanes, args: &[Value]) -> Option<clif::Value> {
        let (Vector::Splat | Vector::Pack) = op else { return None };
        let words: Vec<u64> =
            args.iter().map(|&arg| self.function.as_const(arg).and_then(Const::word)).collect::<Option<_>>()?;
        let bytes =
            words.iter().cycle().flat_map(|word| word.to_le_bytes().into_iter().take(lanes.bits() as usize / 8));
        Some(self.emit.pooled(lanes, &Vec::from_iter(bytes.take(16))))
    }

    fn reinterpret(&mut self, ty: clif::Type, vector: clif::Value) -> clif::Value {
        if self.emit.builder.func.dfg.value_type(vector) == ty {
            return vector;
        }
        self.emit.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }
}
