//! Keeps the count of a sampled loop steady while passes change its ways out.
//!
//! Samples say how often a loop turned, and next to nothing about how often it ended. Say that a loop ends when an
//! inlined callee returns `nil`. The caller and the callee each have a guess at how often that is, and threading puts
//! the callee's in the place of the caller's. Rebalancing trusts the odds, so it would scale the whole loop by the
//! ratio of two guesses. Here the ways out are scaled instead.

use cranelift_entity::SecondaryMap;

use crate::analysis::Loops;
use crate::ir::{Block, Cfg, Dominators, Function};

/// A loop with fewer turns than this for each entry has had its entries and exits sampled too.
const MANY_TURNS: f64 = 64.0;

/// For a function whose counts added up until a pass redirected some edges. No loop may have been copied.
pub fn keep_loop_counts(function: &mut Function) {
    function.remove_unreachable_blocks();
    let (cfg, counts) = (Cfg::new(function), function.block_counts());
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let (mut entries, mut exits) = (SecondaryMap::<Block, f64>::new(), SecondaryMap::<Block, f64>::new());
    for (block, data) in &function.blocks {
        // What is dropped at a suspend needs no way out.
        let abandoned = data.terminator.flow.suspend().map_or(0.0, |suspend| suspend.abandoned);
        loops.around(block).for_each(|header| entries[header] -= abandoned);
        for edge in &data.terminator.edges {
            left_by(&loops, block, edge.target).for_each(|header| exits[header] += edge.count);
            if loops.is_header(edge.target) && !loops.contains(edge.target, block) {
                entries[edge.target] += edge.count;
            }
        }
    }
    let is_long =
        |&header: &Block| exits[header] > 0.0 && entries[header] > 0.0 && counts[header] > MANY_TURNS * entries[header];
    for (block, data) in &mut function.blocks {
        for edge in &mut data.terminator.edges {
            // An edge that leaves several loops is all that the outermost has, and a small part of what the others do.
            if let Some(header) = left_by(&loops, block, edge.target).last().filter(is_long) {
                edge.count *= entries[header] / exits[header];
            }
        }
    }
}

/// The loops that an edge leaves, innermost first.
fn left_by(loops: &Loops, from: Block, to: Block) -> impl Iterator<Item = Block> + '_ {
    loops.around(from).take_while(move |&header| !loops.contains(header, to))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::rebalance;

    #[test]
    fn a_long_loop_keeps_its_count_whatever_its_exit_has() {
        for exit in ["0.01", "5000"] {
            let text = format!(
                "kelvin-ir 1\nfn f(v0: bool) measured count 2 {{\nb0:\n jump b1 count 2\nb1:\n branch v0, b1 count 999998, b2 count {exit}\nb2:\n return\n}}\n"
            );
            let mut module = crate::ir::parse(&text).unwrap();
            let function = module.functions.values_mut().next().unwrap();
            keep_loop_counts(function);
            rebalance(function);
            assert_eq!(
                function.block_counts().values().map(|count| count.round()).collect::<Vec<_>>(),
                [2.0, 1e6, 2.0]
            );
        }
    }
}
