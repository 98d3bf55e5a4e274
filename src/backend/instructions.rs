//! Lowers instructions: simple arithmetic here, and the rest by way of the files beside this one.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types};
use smallvec::smallvec;

use super::abi::{Destination, Helper};
use super::control::Lowering;
use super::emitter::Words;
use crate::ir::{Binary, Callee, Const, Home, Inst, Op, Routine, Storage, Type, Unary, Value};

impl Lowering<'_, '_> {
    pub fn inst(&mut self, inst: &Inst) {
        let results = self.produce(inst);
        inst.results.iter().zip(results).for_each(|(&result, word)| self.values[result] = Some(word));
    }

    pub fn produce(&mut self, inst: &Inst) -> Words {
        let decls = &self.emit.unit.module.decls;
        if let Some(results) = self.temporary_text(inst) {
            return results;
        }
        let args = &inst.args[..];
        let result = match inst.op {
            Op::Unary(unary) => {
                let operand = self.value(args[0]);
                self.unary(unary, operand)
            }
            Op::Vector(vector, lanes) => self.vector(vector, lanes, args),
            Op::Wide(access) => return self.access_wide(access, inst),
            Op::Bulk(bulk) => return self.bulk(bulk, args),
            Op::Hold(Home::Register) => self.copy_of(args[0]),
            Op::Hold(Home::Stack) => {
                let slot =
                    self.emit.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
                let (word, address) = (self.value(args[0]), self.emit.ins().stack_addr(types::I64, slot, 0));
                self.emit.store(self.function.ty(args[0]).into(), word, address, 0);
                self.on_stack.insert(inst.results[0], slot);
                return Words::new();
            }
            Op::Binary(binary) => match self.increment(inst) {
                Some(stepped) => stepped,
                None => self.binary(binary, args[0], args[1]),
            },
            Op::Select => {
                let words = self.words(args);
                self.emit.ins().select(words[0], words[1], words[2])
            }
            Op::New(record, place) => self.new_object(record, place, args),
            Op::NewInside(record, offset) => self.new_inside(record, args[0], offset, &args[1..]),
            Op::NewBuffer(element, place) => self.new_buffer(element, args[0], place),
            Op::Load(field) | Op::Get(field) => {
                let (address, offset) = self.place(field, args[0], args.get(1).copied());
                self.emit.load(decls.fields[field].storage, address, offset)
            }
            Op::TextByte => {
                let (address, offset) = self.element(args[0], args[1], 1);
                self.emit.load(Storage::Byte, address, offset)
            }
            Op::TextOffset => self.binary(Binary::Add, args[0], args[1]),
            Op::TextFromBytes(_) => return self.call(Destination::Helper(Helper::TextFromBytes), args),
            Op::Call(Callee::Direct(func)) => return self.call(Destination::Func(func), args),
            Op::Call(Callee::Indirect(sig)) => return self.call(Destination::Indirect(sig), args),
            Op::Runtime(Routine::TextEqual) => self.text_equal(args),
            Op::Runtime(Routine::KeepChain | Routine::KeepVariables) => return Words::new(),
            Op::Runtime(Routine::TaskEnter) if self.emit.unit.program.recording.is_none() => return Words::new(),
            Op::Runtime(routine) => return self.call(Destination::Routine(routine), args),
            Op::CallExtern(callee) => return self.call_c(callee, args),
            _ => {
                self.act(inst);
                return Words::new();
            }
        };
        smallvec![result]
    }

    fn act(&mut self, inst: &Inst) {
        match (inst.op, &inst.args[..]) {
            (Op::Check(fault), [condition, details @ ..]) => self.check(fault, *condition, details, inst.pos),
            (Op::Store(field), &[object, value]) => self.write(field, object, None, value),
            (Op::Set(field), &[buffer, index, value]) => self.write(field, buffer, Some(index), value),
            (Op::Reserve(array), &[object, needed, ref usual @ ..]) => {
                self.reserve(array, object, needed, usual.first().and_then(|&it| self.function.as_int(it)).unwrap_or(0))
            }
            (Op::CopyElements(element), &[to, at, from, start, count]) => {
                self.copy(element, (to, at), (from, Some(start)), count)
            }
            (Op::TextToBytes(element), &[to, at, text, count]) => self.copy(element, (to, at), (text, None), count),
            (Op::Wipe(element), &[buffer, count]) => self.wipe(element, buffer, count),
            (Op::Count, &[index, amount]) => self.count(index, amount),
            (Op::Statement, _) => {}
            (op, _) => unreachable!("{op:?} should have gone before the back end"),
        }
    }

    /// A value that the register allocator takes to be another. See `passes/late/isolate/`.
    pub fn copy_of(&mut self, value: Value) -> clif::Value {
        let word = self.value(value);
        match self.function.ty(value) {
            Type::Bool => word,
            Type::Float => {
                let vector = self.emit.ins().splat(types::F64X2, word);
                self.emit.ins().extractlane(vector, 0)
            }
            _ => self.emit.untie(word),
        }
    }

    pub fn unary(&mut self, op: Unary, x: clif::Value) -> clif::Value {
        if op == Unary::Not {
            let one = self.emit.ins().iconst(types::I8, 1);
            return self.emit.ins().bxor(x, one);
        }
        // Cranelift's own would bring the mask by way of an integer register.
        if matches!(op, Unary::FNeg | Unary::FAbs) && self.emit.unit.target.is_x86() {
            let mask = self.emit.constant(Const::Float(if op == Unary::FNeg { 1 << 63 } else { !(1 << 63) }));
            return if op == Unary::FNeg { self.emit.ins().bxor(x, mask) } else { self.emit.ins().band(x, mask) };
        }
        let ins = self.emit.ins();
        match op {
            Unary::Not => unreachable!("handled above"),
            Unary::Abs => ins.iabs(x),
            Unary::Popcount => ins.popcnt(x),
            Unary::LeadingZeros => ins.clz(x),
            Unary::TrailingZeros => ins.ctz(x),
            Unary::FNeg => ins.fneg(x),
            Unary::FAbs => ins.fabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::BoolToInt => ins.uextend(types::I64, x),
            Unary::IntToFloat => ins.fcvt_from_sint(types::F64, x),
            Unary::FloatToInt => ins.fcvt_to_sint_sat(types::I64, x),
            Unary::FloatToBits => ins.bitcast(types::I64, MemFlagsData::new(), x),
            Unary::BitsToFloat => ins.bitcast(types::F64, MemFlagsData::new(), x),
        }
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> clif::Value {
        let (a, b) = match op {
            // x86-64 wants these in particular registers.
            _ if op.is_division() || matches!(op, Binary::MulHigh | Binary::UMulHigh) => {
                (self.operand(left), self.value(right))
            }
            Binary::Shl | Binary::Shr | Binary::UShr | Binary::RotateLeft => (self.value(left), self.operand(right)),
            _ => (self.value(left), self.value(right)),
        };
        if op.is_division() && self.function.as_int(right).is_none_or(|divisor| divisor <= 0) {
            return self.divide(op, a, b);
        }
        if let Some(cheaper) = self.function.as_int(right).and_then(|constant| self.with_constant(op, a, constant)) {
            return cheaper;
        }
        if matches!(op, Binary::Min | Binary::Max | Binary::UMin) && self.function.is_const(right) {
            // Cranelift's own would first put the constant in a register.
            let constant_wins = match op {
                Binary::Min => IntCC::SignedGreaterThan,
                Binary::Max => IntCC::SignedLessThan,
                _ => IntCC::UnsignedGreaterThan,
            };
            let test = self.emit.ins().icmp(constant_wins, a, b);
            return self.emit.ins().select(test, b, a);
        }
        let condition = match op {
            Binary::Eq => IntCC::Equal,
            Binary::Ne => IntCC::NotEqual,
            Binary::Lt => IntCC::SignedLessThan,
            Binary::Le => IntCC::SignedLessThanOrEqual,
            Binary::ULt => IntCC::UnsignedLessThan,
            Binary::ULe => IntCC::UnsignedLessThanOrEqual,
            _ => return self.arithmetic(op, a, b),
        };
        // The constant goes on the right, where it can be an immediate.
        match self.function.is_const(left) {
            true => self.emit.ins().icmp(condition.swap_args(), b, a),
            false => self.emit.ins().icmp(condition, a, b),
        }
    }

    /// Anything but a comparison of integers.
    pub fn arithmetic(&mut self, op: Binary, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.emit.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::Div => ins.sdiv(a, b),
            Binary::Rem => ins.srem(a, b),
            Binary::UDiv => ins.udiv(a, b),
            Binary::URem => ins.urem(a, b),
            Binary::MulHigh => ins.smulhi(a, b),
            Binary::UMulHigh => ins.umulhi(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::Shr => ins.sshr(a, b),
            Binary::UShr => ins.ushr(a, b),
            Binary::RotateLeft => ins.rotl(a, b),
            Binary::Min => ins.smin(a, b),
            Binary::Max => ins.smax(a, b),
            Binary::UMin => ins.umin(a, b),
            Binary::FAdd => ins.fadd(a, b),
            Binary::FSub => ins.fsub(a, b),
            Binary::FMul => ins.fmul(a, b),
            Binary::FDiv => ins.fdiv(a, b),
            Binary::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Binary::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Binary::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Binary::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            _ => unreachable!("{op:?} compares integers"),
        }
    }
}
