//! Guessed counts for code without a profile, so that every pass has one code path.
//!
//! Branch odds follow Ball and Larus: loops go round, panics do not happen, and values are seldom equal or negative.
//! A suspend is taken to resume. A count of exactly 0 marks code that is cold by its nature.

use cranelift_entity::{EntityRef, EntitySet};
use rayon::prelude::*;

use super::{CallGraph, Definitions, Effects, rebalance, scale_counts};
use crate::ir::{Binary, Block, Callee, Cfg, Flow, Func, Function, Inst, Module, Op, TRACE, Type, in_parallel};

/// A loop's iterations for each time that it is left.
const STAYS_IN_LOOP: f64 = 7.0;
/// The weight of `a < 0` against 1 for `a >= 0`.
const IS_NEGATIVE: f64 = 0.2;
/// The weight of `a == b` against 1 for `a != b`.
const IS_EQUAL: f64 = 0.5;
/// A recursive function's entries for each call from outside.
const RECURSION: f64 = 32.0;
/// C is taken to call an export often.
const EXPORT_CALLS: f64 = 100.0;
const MAX_ENTRY_COUNT: f64 = 1e9;
/// Higher estimates are scaled down to this in a trace, which must stay far below one run.
const MOST_TRACED: f64 = 1e6;

/// Fills in the counts of every function that is not measured.
pub fn estimate_counts(module: &mut Module) {
    let effects = Effects::new(module);
    let mut cold = EntitySet::new();
    cold.extend(module.defined().filter(|(_, function)| function.attributes.cold).map(|(func, _)| func));
    let is_cold = |cold: &EntitySet<Func>, op| matches!(op, Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) if cold.contains(callee));
    // A function that never returns may be one that gives up, or one that serves for ever.
    for func in effects.calls.callees_first().filter(|&func| effects.never_returns(Op::Call(Callee::Direct(func)))) {
        let function = &module.functions[func];
        let is_doomed = || cold_blocks(function, &function.cfg(), |op| is_cold(&cold, op)).contains(function.entry());
        if function.is_defined() && is_doomed() {
            cold.insert(func);
        }
    }
    let guessed = module.functions.iter_mut().filter(|(_, function)| !function.measured && function.is_defined());
    in_parallel(guessed).for_each(|(_, function)| estimate_branches(function, |op| is_cold(&cold, op)));
    estimate_entries(module, &effects.calls);
}

/// Adds to the counts of each measured function a [`TRACE`] of what they would be without a profile.
pub fn add_trace_of_estimates(module: &mut Module) {
    let own = module.functions.values_mut().map(|function| {
        let counts: Vec<f64> = counts_mut(function).map(std::mem::take).collect();
        (std::mem::take(&mut function.measured), counts)
    });
    let own: Vec<(bool, Vec<f64>)> = own.collect();
    estimate_counts(module);
    for (function, (measured, counts)) in module.functions.values_mut().zip(own) {
        let peak = counts_mut(function).fold(1.0, |peak: f64, count| peak.max(*count));
        let scale = if measured { TRACE * (MOST_TRACED / peak).min(1.0) } else { 0.0 };
        counts_mut(function).zip(counts).for_each(|(count, own)| *count = own + scale * *count);
        function.measured = measured;
    }
}

fn counts_mut(function: &mut Function) -> impl Iterator<Item = &mut f64> {
    let of_blocks = function.blocks.values_mut().flat_map(|block| {
        let abandoned = block.terminator.flow.suspend_mut().map(|suspend| &mut suspend.abandoned);
        block.terminator.edges.iter_mut().map(|edge| &mut edge.count).chain(abandoned)
    });
    std::iter::once(&mut function.entry_count).chain(of_blocks)
}

/// Gives the function the counts of one call. Code that must lead to a panic or a cold operation gets none.
pub fn estimate_branches(function: &mut Function, is_cold: impl Fn(Op) -> bool) {
    let cfg = function.cfg();
    let loops = cfg.loops();
    let cold = cold_blocks(function, &cfg, is_cold);
    let definitions = Definitions::new(function);
    let mut weights = Vec::new();
    for (block, data) in &function.blocks {
        let terminator = &data.terminator;
        let test = (terminator.flow == Flow::Branch).then(|| definitions.inst(terminator.args[0])).flatten();
        let seldom_taken = test.and_then(|test| seldom_taken(function, test));
        weights.extend(terminator.edges.iter().enumerate().map(|(index, edge)| {
            if cold.contains(edge.target) {
                0.0
            } else if loops.exits(block, edge.target) {
                1.0 / STAYS_IN_LOOP
            } else {
                seldom_taken.filter(|&(edge, _)| edge == index).map_or(1.0, |(_, weight)| weight)
            }
        }));
    }
    for (edge, weight) in function.blocks.values_mut().flat_map(|block| &mut block.terminator.edges).zip(weights) {
        edge.count = weight;
    }
    function.entry_count = 1.0;
    rebalance(function);
}

/// The less likely edge of a branch on this test, and its weight.
fn seldom_taken(function: &Function, test: &Inst) -> Option<(usize, f64)> {
    let (Op::Binary(op), &[a, b]) = (test.op, &test.args[..]) else { return None };
    match op {
        _ if function.ty(a) == Type::Ref => None,
        Binary::Eq | Binary::FEq => Some((0, IS_EQUAL)),
        Binary::Ne | Binary::FNe => Some((1, IS_EQUAL)),
        Binary::Lt if function.as_int(b) == Some(0) => Some((0, IS_NEGATIVE)),
        Binary::Le if function.as_int(a) == Some(0) => Some((1, IS_NEGATIVE)),
        _ => None,
    }
}

fn cold_blocks(function: &Function, cfg: &Cfg, is_cold: impl Fn(Op) -> bool) -> EntitySet<Block> {
    let mut cold = EntitySet::new();
    for &block in cfg.order().iter().rev() {
        let data = &function.blocks[block];
        let ends_cold = match data.terminator.flow {
            Flow::Panic => true,
            // After a call that never returns, the callee decides.
            Flow::Unreachable => data.calls().next().is_none(),
            // Only a status that says so is a failure. Any other exit may be how the program's work ends.
            Flow::Exit => function.as_int(data.terminator.args[0]).is_some_and(|status| status != 0),
            Flow::Return => false,
            Flow::TailCall(callee) => is_cold(Op::Call(callee)),
            _ => data.successors().all(|successor| cold.contains(successor)),
        };
        if ends_cold || data.insts.iter().any(|inst| is_cold(inst.op)) {
            cold.insert(block);
        }
    }
    cold
}

/// Scales each function by how often its callers are guessed to call it, callers first.
fn estimate_entries(module: &mut Module, calls: &CallGraph) {
    let mut edges: Vec<Vec<(usize, f64)>> = vec![Vec::new(); calls.successors.len()];
    for (func, function) in module.defined() {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            let indirect = data.calls().filter(|call| matches!(call.1, Callee::Indirect(_))).map(|call| call.1);
            let callees = data.named_callees().map(Callee::Direct).chain(indirect);
            edges[func.index()].extend(callees.map(|callee| (calls.node(callee), counts[block])));
        }
    }
    for (sig, _) in module.decls.signatures.iter() {
        let share = 1.0 / calls.targets(sig).len() as f64;
        edges[calls.node(Callee::Indirect(sig))].extend(calls.targets(sig).map(|target| (target.index(), share)));
    }
    let mut entries = vec![0.0; edges.len()];
    for root in module.roots() {
        entries[root.index()] = if module.functions[root].export.is_some() { EXPORT_CALLS } else { 1.0 };
    }
    let successors: Vec<Vec<usize>> = edges.iter().map(|edges| edges.iter().map(|edge| edge.0).collect()).collect();
    let components = super::Components::new(&successors);
    for members in components.members.iter().rev() {
        let boost = if components.is_in_cycle(members[0]) { RECURSION } else { 1.0 };
        let entry = (boost * members.iter().map(|&node| entries[node]).sum::<f64>()).min(MAX_ENTRY_COUNT);
        for &node in members {
            let function = module.functions.get_mut(Func::new(node));
            let factor = if function.as_ref().is_some_and(|function| function.measured) { 1.0 } else { entry };
            function.into_iter().for_each(|function| scale_counts(function, factor));
            edges[node].iter().for_each(|&(callee, count)| entries[callee] += count * factor);
        }
    }
}
