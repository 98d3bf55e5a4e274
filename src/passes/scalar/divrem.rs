//! Works out a remainder from the quotient, where a block needs both.
//!
//! ```text
//! r = rem x, n                 q = div x, n
//! q = div x, n        =>       m = mul q, n
//!                              r = sub x, m
//! ```
//!
//! Cranelift would divide twice. Sound because that is what a remainder is, even where the quotient wraps, and one
//! division may run wherever the other does.

use rustc_hash::FxHashMap;

use crate::ir::{Binary, Block, Function, Inst, Op, Rewrite, Value};
use crate::passes::Local;

/// A block, the kind of division and its operands.
type Division = (Block, Binary, Value, Value);

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    // For each division, whether the quotient is needed, and whether the remainder is.
    let mut needs: FxHashMap<Division, [bool; 2]> = FxHashMap::default();
    for (block, data) in &function.blocks {
        for (division, is_remainder) in data.insts.iter().filter_map(|inst| division(block, inst)) {
            needs.entry(division).or_default()[usize::from(is_remainder)] = true;
        }
    }
    needs.retain(|_, needed| *needed == [true; 2]);
    if needs.is_empty() {
        return false;
    }
    let mut quotients: FxHashMap<Division, Value> = FxHashMap::default();
    function.rewrite(|code, inst| {
        let Some((key, is_remainder)) = division(code.block, inst).filter(|(key, _)| needs.contains_key(key)) else {
            return Rewrite::Keep;
        };
        let (_, op, x, divisor) = key;
        let quotient = *quotients.entry(key).or_insert_with(|| code.binary(op, x, divisor));
        if !is_remainder {
            return Rewrite::Replace(quotient);
        }
        let multiple = code.binary(Binary::Mul, quotient, divisor);
        Rewrite::Replace(code.binary(Binary::Sub, x, multiple))
    })
}

/// With whether the instruction gives the remainder.
fn division(block: Block, inst: &Inst) -> Option<(Division, bool)> {
    let (op, is_remainder) = match inst.op {
        Op::Binary(op @ (Binary::Div | Binary::UDiv)) => (op, false),
        Op::Binary(Binary::Rem) => (Binary::Div, true),
        Op::Binary(Binary::URem) => (Binary::UDiv, true),
        _ => return None,
    };
    Some(((block, op, inst.args[0], inst.args[1]), is_remainder))
}
