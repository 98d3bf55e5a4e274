//! Full unrolling of a loop with a small, constant trip count (Muchnick, 1997).
//!
//! ```text
//!     jump b1(0)                          jump b3(0)
//! b1(i): …                        =>  b3(i): …  branch i + 1 < 2, b4(i + 1), b2
//!     branch i + 1 < 2, b1(i + 1), b2 b4(i): …  branch i + 1 < 2, b1(i + 1), b2
//! ```
//!
//! The iterations are peeled off the front. The induction variables are then constants in each copy, and `fold` removes
//! the tests and the loop. Sound whatever the trip count really is, since every copy keeps its tests.

use crate::analysis::{Definitions, Loop, TripCount, block_size, counted_exits};
use crate::decide::Decision;
use crate::ir::{Block, Function, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::Region;

const MAX_ITERATIONS: u64 = 16;

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let (mut chosen, mut growth_left) = (Vec::new(), local.knobs.unroll_growth);
    for it in loops.iter().filter(|it| it.is_innermost) {
        let count = it.count(function);
        let is_plain = !it.makes_calls(function) && !it.has_local_objects(function);
        if !is_plain || !local.hotness.is_worth_growing(function, count, local.knobs) {
            continue;
        }
        let Some((rounds, last)) = constant_trip_count(function, &definitions, it) else { continue };
        // The last copy goes no further than the test that ends it.
        let reached = it.blocks.iter().filter(|&&block| cfg.rank(block) <= cfg.rank(last));
        let last_size: u32 = reached.map(|&block| block_size(&function.blocks[block])).sum();
        let total = rounds * it.size(function) + last_size;
        let limit = local.knobs.peel_size;
        if total <= limit && total <= growth_left {
            growth_left -= total;
            let reason =
                format!("its trip count is known, and comes to {total} ≤ {limit} instructions (unroll.whole-size)");
            let decision = Decision::new("unroll", local.func, it.position(function, cfg.loops()), None, count);
            local
                .decisions
                .push(decision.with_numbers(&[("size", total.into())]).applied("unrolled completely", reason));
            chosen.push((it, rounds + 1));
        }
    }
    for &(it, copies) in &chosen {
        let first = Region::of(function, &it.blocks).paste_iterations(function, copies, it.header);
        function.edge_mut(it.entry()).target = first;
    }
    if !chosen.is_empty() {
        restore_ssa(function);
    }
    !chosen.is_empty()
}

/// How often the loop goes round at most, if that is seldom, and the block whose test then ends it.
fn constant_trip_count(function: &Function, definitions: &Definitions, of: &Loop) -> Option<(u32, Block)> {
    let constant = |(block, passes): (Block, TripCount)| {
        Some((passes.as_constant().filter(|&rounds| rounds <= MAX_ITERATIONS)? as u32, block))
    };
    counted_exits(function, definitions, of).into_iter().filter_map(constant).min_by_key(|&(rounds, _)| rounds)
}
