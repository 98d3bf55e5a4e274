//! Block layout: hot paths fall through, and cold blocks move out of line (Pettis and Hansen, 1990).
//!
//! ```text
//! b0: branch ok, b2 (990), b1 (10)          b0: branch ok, b1, b2
//! b1: … rare …                       =>     b1: … usual …
//! b2: … usual …                             b2 cold: … rare …
//! ```
//!
//! Sound because only the order changes. One rule comes from the back end: a block follows its immediate dominator.

mod chains;
mod functions;

pub use functions::function_order;

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::peak_counts_below;
use crate::decide::{Decision, Heat, by_counts};
use crate::ir::{Block, Cfg, Dominators, Function};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let cold = cold_blocks(function, &cfg, dominators, local);
    let (out_of_line, in_line): (Vec<Block>, Vec<Block>) = cfg.order().iter().partition(|&&block| cold.contains(block));
    let mut order = chains::arrange(function, &cfg, dominators, &in_line);
    order.extend(&out_of_line);
    if function.blocks.len() > 1 {
        local.decisions.push(describe(function, &cfg, &order, out_of_line.len(), local));
    }
    let mut changed = !order.iter().copied().eq(function.blocks.keys());
    for (block, data) in &mut function.blocks {
        changed |= std::mem::replace(&mut data.cold, cold.contains(block)) != cold.contains(block);
    }
    function.reorder_blocks(&order);
    changed
}

/// Mends an order that a plugin chose: a block that is too early waits for its dominator, and then goes to the end.
pub fn follow_dominators(function: &mut Function) {
    let (cfg, mut queue) = (function.cfg(), VecDeque::from_iter(function.blocks.keys()));
    let (mut order, mut placed, mut waiting) = (Vec::new(), EntitySet::new(), SecondaryMap::<Block, Vec<Block>>::new());
    while let Some(block) = queue.pop_front() {
        match cfg.dominators().parent(block).filter(|&parent| !placed.contains(parent)) {
            Some(parent) => waiting[parent].push(block),
            None => {
                order.push(block);
                placed.insert(block);
                queue.extend(std::mem::take(&mut waiting[block]));
            }
        }
    }
    function.reorder_blocks(&order);
}

/// The regions that are rare beside the branch that leads to them, and not hot. So a function that is all cold is left
/// as it is, and so is the cold start of one with a hot loop. What follows a loop is always rare beside it, and so has
/// to be cold in its own right.
fn cold_blocks(function: &Function, cfg: &Cfg, dominators: &Dominators, local: &Local) -> EntitySet<Block> {
    let (counts, peaks) = (function.block_counts(), peak_counts_below(function, cfg, dominators));
    let loops = cfg.loops();
    let mut cold = EntitySet::new();
    for &block in cfg.order() {
        let Some(parent) = dominators.parent(block) else { continue };
        let is_rare = peaks[block] < local.knobs.layout_cold_share * counts[parent];
        let warmest = if loops.exits(parent, block) { Heat::Cold } else { Heat::Warm };
        if cold.contains(parent) || (is_rare && local.hotness.heat(function, peaks[block]) <= warmest) {
            cold.insert(block);
        }
    }
    cold
}

fn describe(function: &Function, cfg: &Cfg, order: &[Block], cold: usize, local: &Local) -> Decision {
    let total: f64 = function.blocks.values().map(|block| block.terminator.outflow()).sum();
    let falls_through = |order: &[Block]| {
        let edges = order
            .windows(2)
            .flat_map(|pair| function.blocks[pair[0]].terminator.edges.iter().filter(|e| e.target == pair[1]));
        if total > 0.0 { 100.0 * edges.map(|edge| edge.count).sum::<f64>() / total } else { 0.0 }
    };
    let (before, after) = (falls_through(cfg.order()), falls_through(order));
    let decision = Decision::new("layout", local.func, function.pos, None, function.entry_count).with_numbers(&[
        ("fall_through_percent", after),
        ("source_order_percent", before),
        ("blocks", order.len() as f64),
        ("cold_blocks", cold as f64),
    ]);
    if order == cfg.order() && cold == 0 {
        return decision
            .refused("left in source order", by_counts("no other order lets more of its branches fall through"));
    }
    let moved = format!("{cold} of {} blocks are out of line", order.len());
    let reason = format!("{after:.0}% of its edges' count falls through, from {before:.0}%; {moved}");
    decision.applied("reordered", by_counts(reason))
}
