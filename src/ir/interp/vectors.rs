//! Runs the operations on vectors and on ranges of elements. A vector takes two registers, its lower half first.

use super::Run;
use super::code::{Register, Slot, Step};
use super::machine::Machine;
use crate::ir::{Binary, Bulk, Lanes, Unary, Vector, Wide};

impl Machine<'_, '_> {
    fn vector(&self, halves: &[Register]) -> u128 {
        u128::from(self.get(halves[0])) | u128::from(self.get(halves[1])) << 64
    }

    /// The bits of a vector, or of a scalar.
    fn give(&mut self, step: &Step, bits: u128) {
        (0..).zip(&step.results).for_each(|(half, &register)| self.set(register, (bits >> (64 * half)) as u64));
    }

    pub fn run_vector(&mut self, op: Vector, lanes: Lanes, step: &Step) {
        // Scalars only come alone or last, but for the two of a `pack`.
        let width = if op == Vector::Pack { 1 } else { 2 };
        let mut operands = [0; 3];
        for (operand, words) in operands.iter_mut().zip(step.args.chunks(width)) {
            *operand = if let [only] = words { self.get(*only).into() } else { self.vector(words) };
        }
        self.give(step, eval(op, lanes, operands));
    }

    pub fn access_wide(&mut self, access: Wide, slot: Slot, step: &Step) -> Run {
        let args = &*step.args;
        let offset = match access {
            Wide::Load(_) | Wide::Store(_) => slot.offset.into(),
            Wide::Get(_) | Wide::Set(_) | Wide::TextByte => self.element_offset(slot, args[1]),
        };
        if step.results.is_empty() {
            let bytes = self.vector(&args[args.len() - 2..]).to_le_bytes();
            self.heap.bytes_mut(self.get(args[0]), offset, 16)?.copy_from_slice(&bytes);
        } else {
            let bytes = self.heap.bytes(self.get(args[0]), offset, 16)?.try_into().expect("there are 16");
            self.give(step, u128::from_le_bytes(bytes));
        }
        Ok(())
    }

    pub fn run_bulk(&mut self, bulk: Bulk, slot: Slot, step: &Step) -> Run {
        let args = &*step.args;
        let (first, start) = (self.get(args[0]), self.element_offset(slot, args[1]));
        if let Bulk::Fill(_) = bulk {
            let (length, byte) = (self.element_offset(slot, args[2]), self.get(args[3]) as u8);
            self.heap.bytes_mut(first, start, length)?.fill(byte);
            return Ok(());
        }
        let length = self.element_offset(slot, args[4]);
        let second = self.heap.bytes(self.get(args[2]), self.element_offset(slot, args[3]), length)?.to_vec();
        match bulk {
            Bulk::Equal(..) => self.give(step, (self.heap.bytes(first, start, length)? == second).into()),
            _ => self.heap.bytes_mut(first, start, length)?.copy_from_slice(&second),
        }
        Ok(())
    }
}

fn eval(op: Vector, lanes: Lanes, [a, b, c]: [u128; 3]) -> u128 {
    use Vector::*;
    let (bits, count) = (lanes.bits(), lanes.count());
    let unsigned = |vector: u128, lane: u32| (vector >> (lane * bits)) as u64 & u64::MAX >> (64 - bits);
    let signed = |vector: u128, lane: u32| ((unsigned(vector, lane) << (64 - bits)) as i64 >> (64 - bits)) as u64;
    let build = |bits: u32, lane: &dyn Fn(u32) -> u64| {
        (0..128 / bits).fold(0, |all, at| all | u128::from(lane(at) & u64::MAX >> (64 - bits)) << (at * bits))
    };
    let apply = |op: Binary, x: u64, y: u64| op.eval(x, y).expect("it does not divide");
    let each = |op: Binary| build(bits, &|at| apply(op, signed(a, at), signed(b, at)));
    let test = |op: Binary| build(bits, &|at| apply(op, signed(a, at), signed(b, at)).wrapping_neg());
    let alone = |op: Unary| build(bits, &|at| op.eval(signed(a, at)));
    let of_both = |at: u32| signed(if at < count { a } else { b }, at % count) as i64;
    let shift = b as u32 % bits;
    match op {
        Splat => build(bits, &|_| a as u64),
        Pack => a | b << 64,
        First => a,
        Second => a >> 64,
        Add => each(Binary::Add),
        Sub => each(Binary::Sub),
        Mul => each(Binary::Mul),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Min => each(Binary::Min),
        Max => each(Binary::Max),
        UMin => each(Binary::UMin),
        UMax => build(bits, &|at| unsigned(a, at).max(unsigned(b, at))),
        Abs => alone(Unary::Abs),
        Shl => build(bits, &|at| unsigned(a, at) << shift),
        Shr => build(bits, &|at| (signed(a, at) as i64 >> shift) as u64),
        UShr => build(bits, &|at| unsigned(a, at) >> shift),
        Eq => test(Binary::Eq),
        Lt => test(Binary::Lt),
        ULe => test(Binary::ULe),
        FEq => test(Binary::FEq),
        FLt => test(Binary::FLt),
        FLe => test(Binary::FLe),
        FAdd => each(Binary::FAdd),
        FSub => each(Binary::FSub),
        FMul => each(Binary::FMul),
        FDiv => each(Binary::FDiv),
        FNeg => alone(Unary::FNeg),
        FAbs => alone(Unary::FAbs),
        Sqrt => alone(Unary::Sqrt),
        Select => a & b | !a & c,
        Signs => (0..count).map(|at| u128::from(signed(a, at) >> 63) << at).sum(),
        WidenLow => build(2 * bits, &|at| signed(a, at)),
        WidenHigh => build(2 * bits, &|at| signed(a, count / 2 + at)),
        UWidenLow => build(2 * bits, &|at| unsigned(a, at)),
        UWidenHigh => build(2 * bits, &|at| unsigned(a, count / 2 + at)),
        Narrow => build(bits / 2, &|at| of_both(at).clamp(-1 << (bits / 2 - 1), (1 << (bits / 2 - 1)) - 1) as u64),
        UNarrow => build(bits / 2, &|at| of_both(at).clamp(0, 255) as u64),
        Truncate => build(bits / 2, &|at| of_both(at) as u64),
    }
}
