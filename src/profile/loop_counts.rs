//! Keeps the count of a measured loop steady while passes change its ways out.
//!
//! Say that a loop ends when an inlined callee returns `nil`. The caller knows how often that is, while the callee has only
//! its mean over all callers, and threading puts the callee's odds in the place of the caller's. Rebalancing trusts the
//! odds, so it would scale the whole loop by the ratio of the two. But a loop is left as often as it is entered, so here
//! the ways out are scaled instead.

use cranelift_entity::SecondaryMap;

use crate::analysis::is_balanced;
use crate::ir::{Block, Edge, Function, Loops, NEVER_RAN};

/// Samples say next to nothing about how often a long loop ends. One with fewer iterations than this for each entry has had
/// its exits sampled too, and they are as good a guess as its entries.
const MANY_ITERATIONS: f64 = 64.0;

/// For a function whose counts added up until a pass redirected some edges. No loop may have been copied.
pub fn keep_loop_counts(function: &mut Function, is_sampled: bool) {
    function.remove_unreachable_blocks();
    if is_balanced(function) {
        return;
    }
    let (cfg, counts) = (function.cfg(), function.block_counts());
    let loops = cfg.loops();
    let (mut entries, mut exits) = (SecondaryMap::<Block, f64>::new(), SecondaryMap::<Block, f64>::new());
    for (block, data) in &function.blocks {
        // What is dropped at a suspend needs no way out.
        let abandoned = data.terminator.flow.suspend().map_or(0.0, |suspend| suspend.abandoned);
        loops.around(block).for_each(|header| entries[header] -= abandoned);
        for edge in &data.terminator.edges {
            left_by(loops, block, edge.target).for_each(|header| exits[header] += edge.count);
            if loops.is_header(edge.target) && !loops.contains(edge.target, block) {
                entries[edge.target] += edge.count;
            }
        }
    }
    let least_iterations = if is_sampled { MANY_ITERATIONS } else { 0.0 };
    let is_kept = |&header: &Block| {
        exits[header] > NEVER_RAN && entries[header] > NEVER_RAN && counts[header] > least_iterations * entries[header]
    };
    for (block, data) in &mut function.blocks {
        let edges = &mut data.terminator.edges;
        let stays = |edge: &Edge| !loops.exits(block, edge.target);
        let (staying, mut freed): (f64, f64) = (edges.iter().filter(|it| stays(it)).map(|it| it.count).sum(), 0.0);
        for edge in edges.iter_mut() {
            // An edge that leaves several loops is all that the outermost has, and a small part of what the others do.
            if let Some(header) = left_by(loops, block, edge.target).last().filter(is_kept) {
                freed += edge.count * (1.0 - entries[header] / exits[header]);
                edge.count *= entries[header] / exits[header];
            }
        }
        // What no longer leaves goes round.
        if freed > 0.0 && staying > 0.0 {
            edges.iter_mut().filter(|it| stays(it)).for_each(|edge| edge.count *= 1.0 + freed / staying);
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
        for (stay, exit) in [("999998", "0.01"), ("995000", "5000")] {
            let text = format!(
                "kelvin-ir 1\nfn f(v0: bool) measured count 2 {{\nb0:\n jump b1 count 2\nb1:\n branch v0, b1 count {stay}, b2 count {exit}\nb2:\n return\n}}\n"
            );
            let mut module = crate::ir::parse(&text).unwrap();
            let function = module.functions.values_mut().next().unwrap();
            keep_loop_counts(function, false);
            rebalance(function);
            assert_eq!(
                function.block_counts().values().map(|count| count.round()).collect::<Vec<_>>(),
                [2.0, 1e6, 2.0]
            );
        }
    }
}
