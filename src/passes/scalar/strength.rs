//! Strength reduction: division and multiplication by a constant become cheaper operations.
//!
//! ```text
//!                           h = mul_high x, 7378697629483820647
//! q = div x, 10      =>     s = shr h, 2
//!                           n = ushr x, 63
//!                           q = add s, n
//! ```
//!
//! Granlund and Montgomery (1994) prove that the multiplier gives the exact quotient of every 64-bit dividend. Cranelift does
//! none of this at the level that we run it at. A dividend that is known not to be negative needs no correction, and
//! a small one no upper half. A test for a multiple needs no quotient at all.

use rustc_hash::FxHashMap;

use crate::analysis::{Interval, use_counts, visit_with_facts};
use crate::ir::{Binary, Builder, Function, Inst, Op, Rewrite, Rewriter, Value};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let (counts, dividends) = (function.block_counts(), dividends(function, local));
    let is_small = |code: &Rewriter| local.hotness.prefers_size(code.function, counts[code.block]);
    let range = |result: Value| dividends.get(&result).copied().unwrap_or(Interval::ANY);
    let mut changed = false;
    if !dividends.is_empty() {
        let uses = use_counts(function);
        changed |= function.rewrite(|code, inst| match tested_remainder(code, inst) {
            Some((x, divisor)) if uses[inst.args[0]] == 1 && !is_small(code) => {
                let is_equality = inst.op == Op::Binary(Binary::Eq);
                Rewrite::Replace(test_multiple(code, x, range(inst.args[0]), divisor, is_equality))
            }
            _ => Rewrite::Keep,
        });
    }
    changed |= function.rewrite(|code, inst| {
        let (Op::Binary(op), &[x, right]) = (inst.op, &inst.args[..]) else { return Rewrite::Keep };
        let Some(constant @ 2..) = code.function.as_int(right) else { return Rewrite::Keep };
        let cheaper = if constant.count_ones() == 1 {
            by_power_of_two(code, op, x, range(inst.results[0]), constant)
        } else if op.is_division() && !is_small(code) {
            by_multiplication(code, op, x, range(inst.results[0]), constant)
        } else {
            None
        };
        cheaper.map_or(Rewrite::Keep, Rewrite::Replace)
    });
    changed
}

/// The operands of `x % divisor == 0` or `!= 0`. A power of two is for the rules of `fold`.
fn tested_remainder(code: &Rewriter, inst: &Inst) -> Option<(Value, i64)> {
    if !matches!(inst.op, Op::Binary(Binary::Eq | Binary::Ne)) || code.function.as_int(inst.args[1]) != Some(0) {
        return None;
    }
    let [x, divisor] = code.operands_of(Binary::Rem, inst.args[0])?;
    Some((x, code.function.as_int(divisor).filter(|&divisor| divisor > 0 && divisor.count_ones() > 1)?))
}

/// Multiplying by the inverse of an odd divisor, modulo 2^64, takes each multiple to its quotient, and so takes nothing
/// else among the quotients. The rotation divides by the twos, and makes a number that lacks one of them huge.
fn test_multiple(builder: &mut Builder, x: Value, range: Interval, divisor: i64, is_equality: bool) -> Value {
    let (twos, greatest) = (divisor.trailing_zeros(), i64::MAX / divisor);
    let odd = divisor >> twos;
    // An odd number is its own inverse in the lowest 3 bits, and each of Newton's steps doubles that.
    let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(inverse))));
    let bias = if range.is_natural() { 0 } else { greatest };
    let product = builder.binary_int(Binary::Mul, x, inverse);
    let biased = builder.binary_int(Binary::Add, product, bias << twos);
    let quotient = builder.binary_int(Binary::RotateLeft, biased, (64 - i64::from(twos)) % 64);
    let last = builder.function.int(bias + greatest);
    if is_equality { builder.binary(Binary::ULe, quotient, last) } else { builder.binary(Binary::ULt, last, quotient) }
}

/// The range of what is divided by a constant, by the result of each such division.
fn dividends(function: &Function, local: &Local) -> FxHashMap<Value, Interval> {
    let mut dividends = FxHashMap::default();
    let divides =
        |inst: &Inst| matches!(inst.op, Op::Binary(op) if op.is_division() && function.is_const(inst.args[1]));
    if function.insts().any(divides) {
        visit_with_facts(function, local.decls, |facts, inst| {
            if divides(inst) {
                dividends.insert(inst.results[0], facts.range(inst.args[0]));
            }
        });
    }
    dividends
}

fn by_power_of_two(builder: &mut Builder, op: Binary, x: Value, range: Interval, power: i64) -> Option<Value> {
    use Binary::{And, Div, Mul, Rem, Shl, Shr, Sub, UDiv, URem, UShr};
    let shift = i64::from(power.trailing_zeros());
    let is_unsigned = matches!(op, UDiv | URem) || range.is_natural();
    Some(match op {
        Mul => builder.binary_int(Shl, x, shift),
        Div | UDiv if is_unsigned => builder.binary_int(UShr, x, shift),
        Rem | URem if is_unsigned => builder.binary_int(And, x, power - 1),
        Div => {
            let biased = round_toward_zero(builder, x, shift);
            builder.binary_int(Shr, biased, shift)
        }
        Rem => {
            let biased = round_toward_zero(builder, x, shift);
            let multiple = builder.binary_int(And, biased, -power);
            builder.binary(Sub, x, multiple)
        }
        _ => return None,
    })
}

fn by_multiplication(builder: &mut Builder, op: Binary, x: Value, range: Interval, divisor: i64) -> Option<Value> {
    use Binary::{Add, Div, Mul, Rem, Sub, UMin, URem};
    let is_remainder = matches!(op, Rem | URem);
    // One subtraction is enough, and where none is needed it wraps round to something greater.
    if is_remainder && range.is_natural() && range.high / 2 < divisor {
        let reduced = builder.binary_int(Add, x, -divisor);
        return Some(builder.binary(UMin, x, reduced));
    }
    let quotient = match op {
        _ if range.is_natural() => divide_natural(builder, x, range.high, divisor),
        Div | Rem => divide(builder, x, divisor),
        _ => return None,
    };
    if !is_remainder {
        return Some(quotient);
    }
    let multiple = builder.binary_int(Mul, quotient, divisor);
    Some(builder.binary(Sub, x, multiple))
}

/// A multiplier of 2^shift / divisor, rounded up, is exact while its error times the dividend stays below 2^shift.
fn divide_natural(builder: &mut Builder, x: Value, most: i64, divisor: i64) -> Value {
    let (most, divisor) = (most as u128, divisor as u128);
    let multiplier = |shift: u32| (1u128 << shift) / divisor + 1;
    let is_exact = |&shift: &u32| (multiplier(shift) * divisor - (1 << shift)) * most < 1 << shift;
    if let Some(shift) = (0..64).find(is_exact).filter(|&shift| multiplier(shift) * most <= u64::MAX.into()) {
        let product = builder.binary_int(Binary::Mul, x, multiplier(shift) as i64);
        return builder.binary_int(Binary::UShr, product, shift.into());
    }
    let shift = (64..127).find(is_exact).expect("the widths of the dividend and the divisor together are enough");
    let high = builder.binary_int(Binary::UMulHigh, x, multiplier(shift) as i64);
    builder.binary_int(Binary::UShr, high, (shift - 64).into())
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
