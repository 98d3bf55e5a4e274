//! Unrolls a loop of a few known turns completely.
//!
//! ```text
//!     jump b1(0)                          jump b3(0)
//! b1(i): …                        =>  b3(i): …  branch i + 1 < 2, b4(i + 1), b2
//!     branch i + 1 < 2, b1(i + 1), b2 b4(i): …  branch i + 1 < 2, b1(i + 1), b2
//! ```
//!
//! The counter is then a constant in each copy, and `fold` removes the tests and the loop. Sound whatever the number of
//! turns really is, since every copy keeps its tests.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::block_size;
use crate::decide::Decision;
use crate::ir::{Block, Const, Function, Incoming, Loops, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::{add_preheaders, copy_turn, position};

struct ShortLoop {
    blocks: Vec<Block>,
    entry: Incoming,
    /// How often its header runs.
    turns: u32,
    decision: Decision,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    if function.coroutine.is_some() || short_loops(function, local).is_empty() {
        return false;
    }
    add_preheaders(function);
    for ShortLoop { blocks, entry, turns, decision } in short_loops(function, local) {
        local.decisions.push(decision);
        let body: Vec<_> = blocks.iter().map(|&block| (block, function.blocks[block].clone())).collect();
        function.edge_mut(entry).target = (0..turns).fold(blocks[0], |next, _| copy_turn(function, &body, next));
    }
    restore_ssa(function);
    true
}

/// The innermost loops to unroll.
fn short_loops(function: &Function, local: &Local) -> Vec<ShortLoop> {
    let cfg = function.cfg();
    if !cfg.order().iter().any(|&block| cfg.predecessors(block).any(|from| cfg.retreats(from, block))) {
        return Vec::new();
    }
    let dominators = cfg.dominators();
    let loops = cfg.loops();
    let mut growth_left = local.knobs.unroll_growth;
    let examine = |blocks: Vec<Block>| {
        let &[entry, back] = cfg.incoming(blocks[0]) else { return None };
        let contents = || blocks.iter().map(|&block| &function.blocks[block]);
        let count = function.edge(entry).count + function.edge(back).count;
        let is_hot = local.hotness.is_worth_growing(function, count, local.knobs);
        if !is_hot || blocks[1..].iter().any(|&it| loops.is_header(it)) {
            return None;
        }
        let size = contents().map(block_size).sum::<u32>().max(1);
        let spine: Vec<Block> = blocks.iter().copied().filter(|&it| dominators.dominates(it, back.from)).collect();
        let turns = count_turns(function, loops, &spine, entry, back, local.knobs.peel_size / size)?;
        let is_plain =
            contents().all(|data| data.calls().next().is_none() && !data.insts.iter().any(|it| it.op.is_local()));
        growth_left = growth_left.checked_sub(turns * size).filter(|_| is_plain)?;
        let (total, limit) = (turns * size, local.knobs.peel_size);
        let reason = format!("its turns are known, and come to {total} ≤ {limit} instructions (unroll.whole-size)");
        let decision = Decision::new("unroll", local.func, position(function, loops, &blocks), None, count)
            .with_numbers(&[("size", total.into())])
            .applied("unrolled completely", reason);
        Some(ShortLoop { blocks, entry, turns, decision })
    };
    loops.members(&cfg).into_iter().filter_map(examine).collect()
}

/// Runs the constants through the blocks that every turn passes, until a test leaves the loop.
fn count_turns(
    function: &Function,
    loops: &Loops,
    spine: &[Block],
    entry: Incoming,
    back: Incoming,
    most: u32,
) -> Option<u32> {
    const MAX_TURNS: u32 = 17;
    let mut args: Vec<Option<Const>> = function.edge(entry).args.iter().map(|&arg| function.as_const(arg)).collect();
    for turn in 1..=most.min(MAX_TURNS) {
        let params = function.blocks[spine[0]].params.iter().zip(args);
        let mut known: FxHashMap<Value, Const> = params.filter_map(|(&param, arg)| Some((param, arg?))).collect();
        if known.is_empty() {
            break;
        }
        let value_of = |known: &FxHashMap<Value, Const>, value| function.as_const(value).or(known.get(&value).copied());
        for &block in spine {
            let data = &function.blocks[block];
            for inst in &data.insts {
                let operands: Option<SmallVec<[Const; 3]>> =
                    inst.args.iter().map(|&arg| value_of(&known, arg)).collect();
                known.extend(operands.and_then(|it| inst.op.eval(&it)).map(|result| (inst.results[0], result)));
            }
            let taken = data.terminator.args.first().and_then(|&it| data.terminator.edge_taken(value_of(&known, it)?));
            if taken.is_some_and(|edge| loops.exits(block, data.terminator.edges[edge].target)) {
                return Some(turn);
            }
        }
        args = function.edge(back).args.iter().map(|&arg| value_of(&known, arg)).collect();
    }
    None
}
