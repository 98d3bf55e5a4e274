//! Strength reduction: division and multiplication by a constant become cheaper operations.
//!
//! ```text
//!                           h = mul_high x, 7378697629483820647
//! q = div x, 10      =>     s = shr h, 2
//!                           n = ushr x, 63
//!                           q = add s, n
//! ```
//!
//! Granlund and Montgomery prove that the multiplier gives the exact quotient of every 64-bit dividend. Cranelift does
//! none of this at the level that we run it at.

use super::context::Local;
use crate::ir::{Binary, Builder, Function, Op, Replacements, Value};

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let counts = function.block_counts();
    let mut replacements = Replacements::default();
    let mut changed = false;
    for block in function.blocks.keys() {
        let small = local.hotness.prefers_size(function, counts[block]);
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let constant = inst.args.get(1).and_then(|&right| function.as_int(right)).filter(|&constant| constant > 1);
            let mut builder = Builder::new(function, block, inst.pos);
            let cheaper = match (inst.op, constant) {
                (Op::Binary(op), Some(constant)) => reduce(&mut builder, op, inst.args[0], constant, small),
                _ => None,
            };
            match cheaper {
                Some(value) => replacements.insert(inst.results[0], value),
                None => builder.push(inst),
            }
            changed |= cheaper.is_some();
        }
    }
    replacements.apply(function);
    changed
}

/// The constant is above 1.
fn reduce(builder: &mut Builder, op: Binary, x: Value, constant: i64, small: bool) -> Option<Value> {
    let shift = (constant.count_ones() == 1).then(|| i64::from(constant.trailing_zeros()));
    Some(match (op, shift) {
        (Binary::Mul, Some(shift)) => builder.binary_int(Binary::Shl, x, shift),
        (Binary::UDiv, Some(shift)) => builder.binary_int(Binary::UShr, x, shift),
        (Binary::URem, Some(_)) => builder.binary_int(Binary::And, x, constant - 1),
        (Binary::Div, Some(shift)) => {
            let biased = round_toward_zero(builder, x, shift);
            builder.binary_int(Binary::Shr, biased, shift)
        }
        (Binary::Rem, Some(shift)) => {
            let biased = round_toward_zero(builder, x, shift);
            let multiple = builder.binary_int(Binary::And, biased, -constant);
            builder.binary(Binary::Sub, x, multiple)
        }
        (Binary::Div, None) if !small => divide(builder, x, constant),
        (Binary::Rem, None) if !small => {
            let quotient = divide(builder, x, constant);
            let multiple = builder.binary_int(Binary::Mul, quotient, constant);
            builder.binary(Binary::Sub, x, multiple)
        }
        _ => return None,
    })
}

/// A shift rounds down, so a negative dividend first gets the divisor less one added.
fn round_toward_zero(builder: &mut Builder, x: Value, shift: i64) -> Value {
    let sign = if shift == 1 { x } else { builder.binary_int(Binary::Shr, x, 63) };
    let bias = builder.binary_int(Binary::UShr, sign, 64 - shift);
    builder.binary(Binary::Add, x, bias)
}

fn divide(builder: &mut Builder, x: Value, divisor: i64) -> Value {
    let (multiplier, shift) = magic(divisor as u64);
    let mut high = builder.binary_int(Binary::MulHigh, x, multiplier as i64);
    if (multiplier as i64) < 0 {
        // The multiplier was read as 2^64 too little.
        high = builder.binary(Binary::Add, high, x);
    }
    let rounded_down = builder.binary_int(Binary::Shr, high, shift.into());
    let is_negative = builder.binary_int(Binary::UShr, x, 63);
    builder.binary(Binary::Add, rounded_down, is_negative)
}

/// The smallest shift whose multiplier, 2^(64 + shift) / divisor rounded up, errs by less than any dividend can show.
fn magic(divisor: u64) -> (u64, u32) {
    let divisor = u128::from(divisor);
    let exact = |shift: u32| {
        let multiplier = (1u128 << (64 + shift)) / divisor + 1;
        let error = multiplier * divisor - (1u128 << (64 + shift));
        (error <= 1 << (shift + 1)).then_some((multiplier as u64, shift))
    };
    (0..63).find_map(exact).expect("a shift of one less than the divisor's width is exact")
}
