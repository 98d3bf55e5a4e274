//! Regroups a running total of integers, so that each iteration of a loop waits for one operation and not for several
//! (Briggs and Cooper, 1994).
//!
//! ```text
//! b1(sum):                         b1(sum):
//!     s = add sum, a        =>         both = add a, b
//!     t = add s, b                     t = add sum, both
//! ```
//!
//! Sound because wrapping addition and the bitwise operations are associative. Floats are never regrouped.

use cranelift_entity::EntitySet;

use crate::analysis::use_counts;
use crate::ir::{Binary, Function, Op, Rewrite, Type};
use crate::passes::Local;

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    let cfg = function.cfg();
    let mut carried = EntitySet::new();
    for &block in cfg.order().iter().filter(|&&block| cfg.predecessors(block).any(|from| cfg.retreats(from, block))) {
        carried.extend(function.blocks[block].params.iter().copied().filter(|&it| function.ty(it) == Type::Int));
    }
    if carried.is_empty() {
        return false;
    }
    let uses = use_counts(function);
    function.rewrite(|code, inst| {
        let Op::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor)) = inst.op else {
            return Rewrite::Keep;
        };
        for (partial, second) in [(inst.args[0], inst.args[1]), (inst.args[1], inst.args[0])] {
            if let Some([total, first]) = code.operands_of(op, partial)
                && uses[partial] == 1
                && code.is_in_block(partial)
                && carried.contains(total)
                && !carried.contains(first)
                && !code.function.is_const(first)
                && !code.function.is_const(second)
            {
                inst.args = [total, code.binary(op, first, second)].into_iter().collect();
                return Rewrite::Changed;
            }
        }
        Rewrite::Keep
    })
}
