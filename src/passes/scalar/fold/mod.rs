//! Constant folding and peephole optimization (McKeeman, 1965).
//!
//! ```text
//! a = add x, 1                     b = add x, 3
//! b = add a, 2             =>      jump b1
//! c = lt 1, 2
//! branch c, b1, b2
//! ```
//!
//! Sound because every rule is an identity of the IR's own arithmetic: integers wrap, and no rule reorders or rounds
//! floats differently. `rules.txt` has the rules for instructions, and `params.rs` that for block parameters.

mod matcher;
mod params;
mod rule;
mod simplifier;
mod table;
#[cfg(test)]
mod tests;

pub use simplifier::Simplifier;

use crate::analysis::only_indexes;
use crate::ir::{BlockData, Function, Replacements};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let mut replacements = Replacements::default();
    params::find_redundant(function, &function.cfg(), &mut replacements);
    simplify(function, Simplifier::new(local.decls, &local.effects.calls), replacements)
}

/// Also applies the rules for indexes. They wait for the bounds checks to go, which use an index as a number.
pub fn indexes(function: &mut Function, local: &mut Local) -> bool {
    let mut simplifier = Simplifier::new(local.decls, &local.effects.calls);
    simplifier.indexes = only_indexes(function);
    !simplifier.indexes.is_empty() && simplify(function, simplifier, Replacements::default())
}

/// Makes the replacements, and simplifies every block. Says whether anything changed.
pub fn simplify(function: &mut Function, mut simplifier: Simplifier, mut replacements: Replacements) -> bool {
    simplifier.uses.resize(function.values.len());
    for used in function.blocks.values().flat_map(BlockData::uses) {
        simplifier.uses[replacements.resolve(used)] += 1;
    }
    let mut changed = false;
    for &block in function.cfg().order() {
        changed |= simplifier.block(function, block, &mut replacements);
    }
    replacements.apply(function) | changed
}
