//! Gives a hot loop its own names for the values that go in and out, so that it gets registers of its own.
//!
//! ```text
//!     jump b1(sum)                        n1 = hold register n
//! b1(s): … n … rare …          =>         rare1 = hold stack rare
//!     branch c, b1(t), b2                 sum1 = hold register sum
//! b2: call print(t, n)                    jump b1(sum1)
//!                                     b1(s): … n1 … rare1 …
//!                                     b2: t1 = hold register t
//! ```
//!
//! This is live-range splitting (Cooper and Simpson, 1998). Cranelift's allocator does not know what is hot, and splits a
//! value's life twice at most, after which it stays on the stack between uses. So a few calls elsewhere can cost a loop a
//! load and a store in every iteration. The loop gets copies instead, the least used of them on the stack for good. If it
//! makes a call now and then, the copies are made again after it, and only that path pays. Sound because a `hold` is a copy.
//!
//! The back end for x86-64 allocates again by the counts, and has no need of this.

mod copies;
mod homes;

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;

use crate::analysis;
use crate::ir::{Block, Function, Home, Type, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;

/// No more copies than this are made at one place, nor round more calls.
const MAX_COPIES: usize = 32;

struct Loop {
    preheader: Block,
    blocks: Vec<Block>,
    /// The blocks that make calls, if few iterations do. The back end has its own way round a cold call.
    seldom_calls: Vec<Block>,
    /// Where each value from outside is to be.
    homes: BTreeMap<Value, Home>,
}

pub fn run(function: &mut Function, all: &[analysis::Loop], local: &mut Local) -> bool {
    if local.machine.is_allocated_again && local.knobs.x86_optimize && local.knobs.x86_allocate {
        return false;
    }
    let (cfg, counts) = (function.cfg(), function.block_counts());
    let (mut taken, mut chosen) = (EntitySet::new(), Vec::new());
    let has_calls = function.insts().any(|inst| local.machine.is_call(inst.op));
    for it in all.iter().rev() {
        let (count, preheader, blocks) = (counts[it.header], it.preheader, it.blocks.clone());
        let is_hot = local.hotness.is_worth_growing(function, count, local.knobs);
        // Estimated trip counts are at most 8, so halve the threshold when there is no profile.
        let least = local.knobs.isolate_turns / if function.measured { 1.0 } else { 2.0 };
        let has_busier = || blocks.iter().any(|&block| counts[block] > least * count);
        if !taken.contains(blocks[0]) && is_hot && share(count, counts[preheader]) >= least && !has_busier() {
            taken.extend(blocks.iter().copied());
            let plan = Loop::plan(function, preheader, blocks, &counts, local);
            if has_calls || plan.homes.values().any(|&home| home == Home::Stack) {
                chosen.push(plan);
            }
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let leaving = copies::values_used_after(function, &chosen);
    chosen.iter().for_each(|it| it.copy_in(function, local.machine));
    chosen.iter().for_each(|it| it.copy_out(function, local.machine, &cfg, &leaving[it.blocks[0]]));
    restore_ssa(function);
    // A copy that nothing needs would keep its object alive.
    crate::passes::scalar::dce::run(function, local);
    true
}

/// A bool is usually a comparison, which is best left to fuse with its branch. A vector only lives in its own loop.
fn is_held(function: &Function, value: Value) -> bool {
    !function.is_const(value) && !matches!(function.ty(value), Type::Bool | Type::Vector(_))
}
