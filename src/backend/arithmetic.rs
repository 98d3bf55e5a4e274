//! Lowers the arithmetic that has a cheaper form than Cranelift would choose: that with a constant, and division.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, types};

use super::control::Lowering;
use crate::ir::{Binary, Inst, Op};

impl Lowering<'_, '_> {
    /// The step of an induction variable, as a subtraction. Cranelift would fold an addition into the addresses and sums
    /// that use the new value, and so keep the old one alive beside it. See `passes/late/schedule.rs`.
    pub fn increment(&mut self, inst: &Inst) -> Option<clif::Value> {
        if inst.op != Op::Binary(Binary::Add) || self.carried.get(&inst.results[0]) != Some(&inst.args[0]) {
            return None;
        }
        let negated = self.function.as_int(inst.args[1])?.wrapping_neg();
        let (old, negated) = (self.value(inst.args[0]), self.emit.int(negated));
        Some(self.emit.ins().isub(old, negated))
    }

    /// `None` if the plain instruction is as good.
    pub fn with_constant(&mut self, op: Binary, word: clif::Value, constant: i64) -> Option<clif::Value> {
        match op {
            Binary::Mul if !self.prefers_size() => Some(self.times(word, constant)),
            // x86-64 has no such immediate, but a move of 32 bits clears the rest.
            Binary::And if constant == i64::from(u32::MAX) => {
                let low = self.emit.ins().ireduce(types::I32, word);
                Some(self.emit.ins().uextend(types::I64, low))
            }
            // An addition would be a `lea`, which cannot take a wide constant from memory.
            Binary::Add if self.emit.unit.target.is_x86() && i32::try_from(constant).is_err() => {
                let negated = self.emit.int(constant.wrapping_neg());
                Some(self.emit.ins().isub(word, negated))
            }
            _ => None,
        }
    }

    pub fn shifted(&mut self, word: clif::Value, shift: u32) -> clif::Value {
        let amount = self.emit.int(shift.into());
        if shift == 0 { word } else { self.emit.ins().ishl(word, amount) }
    }

    /// A shift and an addition take less time than a multiplication does.
    pub fn times(&mut self, word: clif::Value, factor: i64) -> clif::Value {
        let log = |number: i64| (number > 0 && number.count_ones() == 1).then(|| number.trailing_zeros());
        match (log(factor), log(factor.wrapping_sub(1)), log(factor.wrapping_add(1))) {
            (_, Some(shift @ 0..=5), _) => {
                let rest = self.shifted(word, shift);
                self.emit.ins().iadd(word, rest)
            }
            (Some(shift), ..) => self.shifted(word, shift),
            (.., Some(shift @ 3..=5)) => {
                let more = self.shifted(word, shift);
                self.emit.ins().isub(more, word)
            }
            _ => {
                let factor = self.emit.int(factor);
                self.emit.ins().imul(word, factor)
            }
        }
    }

    /// Many x86 CPUs divide 32 bits several times faster than 64, and most operands fit.
    pub fn divide(&mut self, op: Binary, a: clif::Value, b: clif::Value) -> clif::Value {
        if !self.emit.unit.target.is_x86() || self.prefers_size() {
            return self.divide_wide(op, a, b);
        }
        let [narrow, wide, done] = [(); 3].map(|()| self.emit.builder.create_block());
        let (either, half) = (self.emit.ins().bor(a, b), self.emit.int(32));
        let upper = self.emit.ins().ushr(either, half);
        self.emit.ins().brif(upper, wide, &[], narrow, &[]);
        self.emit.builder.set_cold_block(wide);
        self.continue_in(wide);
        let result = self.divide_wide(op, a, b);
        self.emit.ins().jump(done, &[BlockArg::Value(result)]);
        self.continue_in(narrow);
        let [a, b] = [a, b].map(|word| self.emit.ins().ireduce(types::I32, word));
        let result =
            self.arithmetic(if matches!(op, Binary::Div | Binary::UDiv) { Binary::UDiv } else { Binary::URem }, a, b);
        let result = self.emit.ins().uextend(types::I64, result);
        self.emit.ins().jump(done, &[BlockArg::Value(result)]);
        let result = self.emit.builder.append_block_param(done, types::I64);
        self.continue_in(done);
        result
    }

    /// Cranelift's `sdiv` traps on the smallest integer over −1, which must wrap: so `a / −1` is done as `−a / 1`.
    fn divide_wide(&mut self, op: Binary, a: clif::Value, b: clif::Value) -> clif::Value {
        if op != Binary::Div {
            return self.arithmetic(op, a, b);
        }
        let (one, minus_one, negated) = (self.emit.int(1), self.emit.int(-1), self.emit.ins().ineg(a));
        let is_minus_one = self.emit.ins().icmp(IntCC::Equal, b, minus_one);
        let (a, b) = (self.emit.ins().select(is_minus_one, negated, a), self.emit.ins().select(is_minus_one, one, b));
        self.emit.ins().sdiv(a, b)
    }
}
