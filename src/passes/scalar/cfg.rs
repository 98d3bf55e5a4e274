//! Control-flow simplification (Cooper and Torczon, 2011).
//!
//! ```text
//! b0: branch c, b1, b2             b0: branch c, b3(1), b3(2)
//! b1: jump b3(1)            =>
//! b2: jump b3(2)
//! ```
//!
//! Cuts off what follows a call that never returns, drops choices that make no difference, sends edges past empty
//! blocks, and merges a block into its only predecessor. Sound because every path runs the same instructions as before.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::analysis::use_counts;
use crate::ir::{
    Binary, Block, BlockData, Builder, Const, Edge, Flow, Function, Inst, Op, Replacements, Terminator, Value,
};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        changed |= cut_after_last_return(function, block, local);
    }
    if changed {
        // Cutting may have left uses in blocks that are no longer reached.
        function.remove_unreachable_blocks();
    }
    changed |= bypass_empty_blocks(function);
    for block in function.blocks.keys() {
        changed |= drop_needless_edges(function, block);
    }
    changed | merge_chains(function)
}

fn cut_after_last_return(function: &mut Function, block: Block, local: &Local) -> bool {
    let stops = |inst: &Inst| match inst.op {
        Op::Check(_) => function.as_const(inst.args[0]) == Some(Const::Bool(false)),
        op => local.effects.never_returns(op),
    };
    let Some(index) = function.blocks[block].insts.iter().position(stops) else { return false };
    let data = &mut function.blocks[block];
    let changed = index + 1 < data.insts.len() || data.terminator.flow != Flow::Unreachable;
    data.insts.truncate(index + 1);
    data.terminator = Terminator::default();
    changed
}

fn bypass_empty_blocks(function: &mut Function) -> bool {
    let uses = LazyCell::new(|| use_counts(function));
    let only_passes_on = |data: &BlockData| {
        let params: FxHashSet<&Value> = data.params.iter().collect();
        let own_uses = data.terminator.uses().filter(|used| params.contains(used)).count() as u32;
        own_uses == data.params.iter().map(|&param| uses[param]).sum::<u32>()
    };
    let is_empty: Vec<bool> = (function.blocks.values())
        .map(|data| data.insts.is_empty() && data.terminator.flow == Flow::Jump && only_passes_on(data))
        .collect();
    if !is_empty.contains(&true) {
        return false;
    }
    let cfg = function.cfg();
    let mut changed = false;
    // Postorder, so that a block's own edge has been forwarded before others follow it.
    for &block in cfg.order().iter().rev() {
        for index in 0..function.blocks[block].terminator.edges.len() {
            let edge = &function.blocks[block].terminator.edges[index];
            if cfg.retreats(block, edge.target) || !is_empty[edge.target.as_u32() as usize] {
                continue;
            }
            let empty = &function.blocks[edge.target];
            let mut onward = empty.terminator.edges[0].clone().with_count(edge.count);
            if onward.target == edge.target {
                continue;
            }
            empty.substitute(edge, &mut onward.args);
            function.blocks[block].terminator.edges[index] = onward;
            changed = true;
        }
    }
    changed
}

fn drop_needless_edges(function: &mut Function, block: Block) -> bool {
    let same = |a: &Edge, b: &Edge| a.target == b.target && a.args == b.args;
    let terminator = &mut function.blocks[block].terminator;
    match &terminator.flow {
        Flow::Branch | Flow::Switch(_) if terminator.edges.iter().all(|edge| same(edge, &terminator.edges[0])) => {
            terminator.always_take(0);
        }
        Flow::Switch(cases) if cases.len() == 1 => {
            let (case, value, pos) = (cases[0], terminator.args[0], terminator.pos);
            let (matched, default) = (terminator.edges[0].clone(), terminator.edges[1].clone());
            let mut builder = Builder::new(function, block, pos);
            let matches = builder.binary_int(Binary::Eq, value, case);
            builder.branch(matches, matched, default);
        }
        _ => return false,
    }
    true
}

fn merge_chains(function: &mut Function) -> bool {
    let cfg = function.cfg();
    let mut replacements = Replacements::default();
    let mut changed = false;
    for &block in cfg.order() {
        while let Terminator { flow: Flow::Jump, edges, .. } = &function.blocks[block].terminator
            && cfg.incoming(edges[0].target).len() == 1
        {
            let edge = edges[0].clone();
            let next = std::mem::take(&mut function.blocks[edge.target]);
            next.params.iter().zip(edge.args).for_each(|(&param, arg)| replacements.insert(param, arg));
            function.blocks[block].insts.extend(next.insts);
            function.blocks[block].terminator = next.terminator;
            changed = true;
        }
    }
    replacements.apply(function);
    changed
}
