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
//! none of this at the level that we run it at. A dividend that is known not to be negative needs no correction, and
//! a small one no upper half. A constant in an index moves to its end, where it becomes part of the address.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::{Definitions, Interval, only_indexes, visit_with_facts};
use crate::ir::{Binary, Builder, Function, Inst, Op, Rewrite, Value};
use crate::passes::Local;

/// What the rules need to know besides an instruction itself.
#[derive(Default)]
struct Surroundings {
    /// By the result of each division.
    dividends: FxHashMap<Value, Interval>,
    /// The values that are used in any way but being compared with 0.
    needed_whole: EntitySet<Value>,
    /// For each index that is `(a + constant) ± b`, those three.
    offset_sums: SecondaryMap<Value, Option<[Value; 3]>>,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let (counts, around) = (function.block_counts(), Surroundings::new(function, local));
    function.rewrite(|code, inst| {
        let small = local.hotness.prefers_size(code.function, counts[code.block]);
        reduce(code, inst, &around, small).map_or(Rewrite::Keep, Rewrite::Replace)
    })
}

impl Surroundings {
    fn new(function: &Function, local: &Local) -> Surroundings {
        let mut around = Surroundings::default();
        let divides =
            |inst: &Inst| matches!(inst.op, Op::Binary(op) if op.is_division() && function.is_const(inst.args[1]));
        if function.insts().any(divides) {
            visit_with_facts(function, local.decls, |facts, inst| {
                if divides(inst) {
                    around.dividends.insert(inst.results[0], facts.range(inst.args[0]));
                }
                if !matches!(inst.op, Op::Binary(Binary::Eq | Binary::Ne) if function.as_int(inst.args[1]) == Some(0)) {
                    around.needed_whole.extend(inst.args.iter().copied());
                }
            });
            around.needed_whole.extend(function.blocks.values().flat_map(|block| block.terminator.uses()));
        }
        let indexes = only_indexes(function);
        let definitions = (!indexes.is_empty()).then(|| Definitions::new(function));
        let defined = |value| definitions.as_ref()?.inst(value);
        for (index, outer) in indexes.iter().filter_map(|index| Some((index, defined(index)?))) {
            let terms = match outer.op {
                Op::Binary(Binary::Add) if !function.is_const(outer.args[1]) => 0..2,
                Op::Binary(Binary::Sub) => 0..1,
                _ => continue,
            };
            around.offset_sums[index] = terms.into_iter().find_map(|term| {
                let inner = defined(outer.args[term]).filter(|it| it.op == Op::Binary(Binary::Add))?;
                function.is_const(inner.args[1]).then(|| [inner.args[0], inner.args[1], outer.args[1 - term]])
            });
        }
        around
    }
}

fn reduce(builder: &mut Builder, inst: &Inst, around: &Surroundings, small: bool) -> Option<Value> {
    use Binary::{Add, And, Div, Mul, Rem, Shl, Shr, Sub, UDiv, URem, UShr};
    let (Op::Binary(op), &[x, right], &[result]) = (inst.op, &inst.args[..], &inst.results[..]) else { return None };
    if let Some([a, offset, b]) = around.offset_sums[result] {
        let sum = builder.binary(op, a, b);
        return Some(builder.binary(Add, sum, offset));
    }
    let constant = builder.function.as_int(right).filter(|&constant| constant > 1)?;
    let shift = (constant.count_ones() == 1).then(|| i64::from(constant.trailing_zeros()));
    let dividend = around.dividends.get(&result).copied().unwrap_or(Interval::ANY);
    let is_unsigned = matches!(op, UDiv | URem) || dividend.is_natural();
    Some(match (op, shift) {
        (Mul, Some(shift)) => builder.binary_int(Shl, x, shift),
        (Div | UDiv, Some(shift)) if is_unsigned => builder.binary_int(UShr, x, shift),
        (Rem | URem, Some(_)) if is_unsigned || !around.needed_whole.contains(result) => {
            builder.binary_int(And, x, constant - 1)
        }
        (Div, Some(shift)) => {
            let biased = round_toward_zero(builder, x, shift);
            builder.binary_int(Shr, biased, shift)
        }
        (Rem, Some(shift)) => {
            let biased = round_toward_zero(builder, x, shift);
            let multiple = builder.binary_int(And, biased, -constant);
            builder.binary(Sub, x, multiple)
        }
        (Div | Rem | UDiv | URem, None) if !small && is_unsigned == dividend.is_natural() => {
            let quotient = match is_unsigned {
                true => divide_natural(builder, x, dividend.high, constant),
                false => divide(builder, x, constant),
            };
            if matches!(op, Div | UDiv) {
                return Some(quotient);
            }
            let multiple = builder.binary_int(Mul, quotient, constant);
            builder.binary(Sub, x, multiple)
        }
        _ => return None,
    })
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
