//! Inlines a callee's early exit without the rest of it.
//!
//! ```text
//!                               small = lt n, 2
//! r = call fib(n)       =>      branch small, b2(n), b1
//!                           b1: m = call fib(n)
//!                               jump b2(m)
//! ```
//!
//! Cranelift builds a function's frame before its first test, so an exit taken in the caller saves much more than a
//! call. Sound because the copied test writes nothing: where it fails, the callee makes it again and gets the same.

use rustc_hash::FxHashMap;

use super::{inline_call, is_hand_over};
use crate::analysis::{Site, block_size, function_size, rebalance};
use crate::decide::{Decision, by_counts, figures};
use crate::ir::{Callee, Edge, Effect, Flow, Func, Function, Incoming, Inst, Module, Op, Terminator};
use crate::passes::Context;
use crate::passes::utils::share;

struct EarlyExit {
    /// The test and the exit, with a tail call of the callee for everything else.
    stub: Function,
    /// The exit's edge in the callee.
    edge: Incoming,
    /// The share of calls that take it.
    share: f64,
}

pub fn early_exits(module: &mut Module, context: &mut Context) {
    let knobs = context.knobs.clone();
    let exits: FxHashMap<Func, EarlyExit> = (module.defined())
        .filter_map(|(func, function)| Some((func, find_exit(func, function, knobs.inline_early_exit_size)?)))
        .filter(|(_, exit)| exit.share >= knobs.inline_early_exit_share)
        .collect();
    let mut chosen = Vec::new();
    for (caller, function) in module.defined() {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            let count = counts[block];
            if !context.hotness.is_worth_growing(function, count, &knobs) {
                continue;
            }
            for (index, callee, _, pos) in data.calls() {
                let Callee::Direct(callee) = callee else { continue };
                let Some(exit) = exits.get(&callee).filter(|_| !is_hand_over(module, callee, pos)) else { continue };
                let test = figures::compare_shares(exit.share, 0, knobs.inline_early_exit_share, true);
                let reason = by_counts(format!("{test} of its calls in the whole program return at its first test"));
                let decision = Decision::new("inline", caller, pos, Some(callee), count)
                    .with_numbers(&[("exit_share", exit.share)])
                    .applied("early exit inlined", reason);
                if context.decide(module, decision) {
                    chosen.push((caller, Site { block, index }, callee, count));
                }
            }
        }
    }
    // Counts first, while the edges are where `find_exit` saw them.
    for &(_, _, callee, count) in &chosen {
        let (exit, function) = (&exits[&callee], &mut module.functions[callee]);
        let spared = (count * exit.share).min(0.99 * function.entry_count).min(0.99 * function.edge(exit.edge).count);
        function.entry_count -= spared;
        function.edge_mut(exit.edge).count -= spared;
        context.touch(callee);
    }
    for (caller, site, callee, count) in chosen.into_iter().rev() {
        let function = &mut module.functions[caller];
        let (first, pos) = (function.blocks.len(), function.blocks[site.block].pos(site.index));
        inline_call(function, site, &exits[&callee].stub, count, &mut module.origins);
        // The call in the copy is the one that was there before. What followed that one is in a new block too.
        let in_copy = (Callee::Direct(callee), exits[&callee].stub.pos);
        for data in function.blocks.values_mut().skip(first) {
            let Some((index, ..)) = data.calls().find(|&(_, called, _, at)| (called, at) == in_copy) else { continue };
            *data.insts.get_mut(index).map_or(&mut data.terminator.pos, |inst| &mut inst.pos) = pos;
        }
        context.touch(caller);
    }
}

fn find_exit(func: Func, function: &Function, max_size: u32) -> Option<EarlyExit> {
    if function.coroutine.is_some() || function.attributes.noinline || function.attributes.cold {
        return None;
    }
    // Where recursion has become a loop, the test is one jump further on.
    let entry = &function.blocks[function.entry()];
    let test = if entry.terminator.flow == Flow::Jump { entry.terminator.edges[0].target } else { function.entry() };
    let terminator = &function.blocks[test].terminator;
    let can_repeat =
        |op: Op| !matches!(op.effect(), Effect::Acts | Effect::Allocates) || matches!(op, Op::Check(_) | Op::Count);
    if terminator.flow != Flow::Branch
        || !entry.insts.iter().chain(&function.blocks[test].insts).all(|i| can_repeat(i.op))
    {
        return None;
    }
    let returns = |edge: &Edge| {
        let target = &function.blocks[edge.target];
        target.terminator.flow == Flow::Return && block_size(target) <= max_size && target.calls().next().is_none()
    };
    let exit = terminator.edges.iter().position(returns)?;
    let share = share(terminator.edges[exit].count, terminator.outflow());
    let mut stub = function.clone();
    // The callee counts for itself, so the copy only does when it takes the exit.
    let is_count = |inst: &mut Inst| inst.op == Op::Count;
    let counts: Vec<Inst> = ([function.entry(), test].into_iter())
        .flat_map(|block| stub.blocks[block].insts.extract_if(.., is_count).collect::<Vec<_>>())
        .collect();
    if !counts.is_empty() {
        let leaving = stub.split_edge(test, exit);
        stub.blocks[leaving].insts = counts;
    }
    let rest = stub.add_block(&[]);
    stub.blocks[rest].terminator =
        Terminator::leave(Flow::TailCall(Callee::Direct(func)), function.params(), function.pos);
    stub.blocks[test].terminator.edges[1 - exit] = Edge::new(rest, &[]).with_count(terminator.edges[1 - exit].count);
    stub.remove_unreachable_blocks();
    rebalance(&mut stub);
    let call_size = 2 + function.params().len() as u32;
    (function_size(&stub) - call_size <= max_size).then_some(EarlyExit {
        stub,
        edge: Incoming { from: test, edge: exit },
        share,
    })
}
