//! Bit-tracking dead code elimination: drops a mask that changes only bits which no use needs (Budiu et al., 2000).
//!
//! ```text
//! a = and x, 255                      s = add x, y
//! s = add a, y                =>      set [byte].element buffer, i, s
//! b = and s, 255
//! set [byte].element buffer, i, b
//! ```
//!
//! Sound because the bits that differ reach only other bits that are not demanded. Ranges and known bits are the poorer
//! for it, so it runs after the passes that use them.

use crate::analysis::demanded_bits;
use crate::ir::{Binary, Function, Inst, Op, Rewrite};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    if !function.insts().any(|inst| changed_bits(function, inst).is_some()) {
        return false;
    }
    let demanded = demanded_bits(function, local.decls, &function.cfg());
    function.rewrite(|code, inst| match changed_bits(code.function, inst) {
        Some(changed) if changed & demanded[inst.results[0]] == 0 => Rewrite::Replace(inst.args[0]),
        _ => Rewrite::Keep,
    })
}

/// The bits in which a mask's result may differ from its first operand.
fn changed_bits(function: &Function, inst: &Inst) -> Option<u64> {
    match inst.op {
        Op::Binary(Binary::And) => function.as_int(inst.args[1]).map(|mask| !mask as u64),
        Op::Binary(Binary::Or | Binary::Xor) => function.as_int(inst.args[1]).map(|mask| mask as u64),
        _ => None,
    }
}
