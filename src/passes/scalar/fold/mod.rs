//! Constant folding and algebraic simplification.
//!
//! ```text
//! a = add x, 1                     b = add x, 3
//! b = add a, 2             =>      jump b1
//! c = lt 1, 2
//! branch c, b1, b2
//! ```
//!
//! Sound because every rule is an identity of the IR's own arithmetic: integers wrap, and no rule reorders or rounds
//! floats differently. `rules.rs` has the rules for instructions, and `params.rs` that for block parameters.

mod params;
mod rules;

pub use rules::{Simplified, Simplifier, evaluate, inverse};

use crate::ir::{Function, Replacements};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let mut replacements = Replacements::default();
    params::find_redundant(function, &cfg, &mut replacements);
    let mut simplifier = Simplifier::new(local.decls, &local.effects.calls);
    let mut changed = false;
    for &block in cfg.order() {
        let mut data = std::mem::take(&mut function.blocks[block]);
        data.insts.retain_mut(|inst| {
            inst.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
            let outcome = simplifier.inst(function, inst, &mut replacements);
            changed |= outcome != Simplified::Unchanged;
            outcome != Simplified::Removed
        });
        data.terminator.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
        changed |= simplifier.terminator(function, &mut data.terminator);
        function.blocks[block] = data;
    }
    replacements.apply(function) | changed
}
