//! Moves a large cold region out of a function that is optimized for speed, into a small function of its own (Pettis and
//! Hansen, 1990).
//!
//! ```text
//! b1: branch bad, b2, b9                b1: branch bad, b2, b9
//! b2: … much code that never ran   =>   b2: r = call f.cold1(x, y)
//!     jump b9(r)                            jump b9(r)
//! ```
//!
//! Cranelift can only move cold blocks to the end of their function; this takes them off the hot pages altogether. A
//! region is a block and all that it dominates, so its values reach the rest only along the edges that leave it. Sound
//! because the call does what the region did. One that returns is entered by a tail call, so `become` needs no stack.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::{Effects, block_size, peak_counts_below};
use crate::decide::{Decision, by_counts};
use crate::ir::{
    Block, Builder, Callee, Cfg, Dominators, Edge, Flow, Func, Function, Module, Op, Signature, Terminator, Type,
    Value, in_parallel,
};
use crate::passes::Context;
use crate::passes::utils::Splicer;

/// What passing one value in or out costs, on both sides of the call.
const COST_PER_VALUE: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    /// Every path panics, exits or loops for ever.
    Never,
    Returns,
    To(Block),
}

struct Region {
    /// The root first.
    blocks: Vec<Block>,
    /// The root's parameters, then the other values that come from outside.
    inputs: Vec<Value>,
    exit: Exit,
    size: u32,
}

pub fn run(module: &mut Module, context: &mut Context) {
    let effects = Effects::new(module);
    let mut names = module.fresh_names();
    let search = |(func, _)| (func, find_regions(module, context, &effects, func));
    for (func, regions) in in_parallel(&module.functions).map(search).collect::<Vec<_>>() {
        if regions.is_empty() {
            continue;
        }
        let (function, size) = (&module.functions[func], regions.iter().map(|region| region.size).sum::<u32>());
        let reason = format!("{size} cold instructions left it, in regions of {} or more", context.knobs.size_outline);
        let decision = Decision::new("outline", func, function.pos, None, function.entry_count)
            .with_numbers(&[("regions", regions.len() as f64), ("instructions", size.into())]);
        if !context.decide(module, decision.applied("lost its cold code", by_counts(reason))) {
            continue;
        }
        let (counts, base) = (function.block_counts(), function.name.clone());
        for region in &regions {
            let name = names.next(&base, "cold");
            let count = counts[region.blocks[0]];
            let part = module.functions.push(extract(&module.functions[func], region, name, count));
            call_instead(&mut module.functions[func], region, part, count);
            context.touch(part);
        }
        context.touch(func);
    }
}

fn find_regions(module: &Module, context: &Context, effects: &Effects, func: Func) -> Vec<Region> {
    let (function, hotness) = (&module.functions[func], &context.hotness);
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let peak = peak_counts_below(function, &cfg, dominators);
    if function.coroutine.is_some() || hotness.prefers_size(function, peak[function.entry()]) {
        return Vec::new();
    }
    let is_cold =
        |block: Block| hotness.prefers_size(function, peak[block]) && hotness.heat(function, peak[block]).is_cold();
    let is_pinned = function.has_local_objects();
    let is_worth = |region: &Region| {
        let outputs = if let Exit::To(target) = region.exit { &function.blocks[target].params[..] } else { &[] };
        let insts = || region.blocks.iter().flat_map(|&block| &function.blocks[block].insts);
        // Another frame in a recursion could overflow the stack, and a tail call would end the life of a local object.
        let recurses =
            || insts().any(|inst| matches!(inst.op, Op::Call(callee) if effects.calls.closes_cycle(func, callee)));
        region.size
            >= context.knobs.size_outline.saturating_add(COST_PER_VALUE * (region.inputs.len() + outputs.len()) as u32)
            && !region.inputs.iter().chain(outputs).any(|&value| function.ty(value).is_vector())
            && if region.exit == Exit::Returns { !is_pinned } else { !recurses() }
            && !insts().any(|inst| inst.op.is_local())
            // A backtrace would not find the root of the chain from another activation.
            && !region.blocks.iter().map(|&block| &function.blocks[block]).any(|data| {
                (0..=data.insts.len()).any(|index| module.origins.frames(data.pos(index)).any(|it| it.runs_chain))
            })
            && !may_stay_for_good(function, &cfg, effects, region)
    };
    let roots =
        cfg.order().iter().filter(|&&block| is_cold(block) && dominators.parent(block).is_some_and(|up| !is_cold(up)));
    roots.filter_map(|&root| region_at(function, dominators, root)).filter(is_worth).collect()
}

/// Whether the region may go on allocating where it can no longer reach its way out. The caller would keep alive, all
/// that time, what it needs after the call.
fn may_stay_for_good(function: &Function, cfg: &Cfg, effects: &Effects, region: &Region) -> bool {
    let Exit::To(target) = region.exit else { return false };
    let mut stranded: FxHashSet<Block> = region.blocks.iter().copied().collect();
    let leaves = |block: &Block| function.blocks[*block].successors().any(|next| next == target);
    let mut pending: Vec<Block> = region.blocks.iter().copied().filter(leaves).collect();
    while let Some(block) = pending.pop() {
        if stranded.remove(&block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    stranded.iter().any(|&block| {
        let data = &function.blocks[block];
        data.successors().any(|next| cfg.retreats(block, next))
            || data.insts.iter().any(|inst| matches!(inst.op, Op::Call(_)) && effects.may_collect(inst.op))
    })
}

/// `None` if there is more than one way out.
fn region_at(function: &Function, dominators: &Dominators, root: Block) -> Option<Region> {
    let subtree = dominators.subtree(root);
    let blocks = dominators.preorder()[subtree.start as usize..subtree.end as usize].to_vec();
    let contents = || blocks.iter().map(|&block| &function.blocks[block]);
    let returns = contents()
        .filter(|data| matches!(data.terminator.flow, Flow::Return | Flow::TailCall(_)))
        .map(|_| Exit::Returns);
    let edges =
        contents().flat_map(|data| data.successors()).filter(|&next| !dominators.dominates(root, next)).map(Exit::To);
    let mut exits = returns.chain(edges);
    let exit = exits.next().unwrap_or(Exit::Never);
    if exits.any(|other| other != exit) {
        return None;
    }
    let mut known: FxHashSet<Value> = contents().flat_map(|data| data.definitions()).collect();
    let outside =
        contents().flat_map(|data| data.uses()).filter(|&used| !function.is_const(used) && known.insert(used));
    let inputs = function.blocks[root].params.iter().copied().chain(outside).collect();
    Some(Region { size: contents().map(block_size).sum(), blocks, inputs, exit })
}

fn results_of(function: &Function, region: &Region) -> Vec<Type> {
    match region.exit {
        Exit::Never => Vec::new(),
        Exit::Returns => function.signature.results.clone(),
        Exit::To(target) => function.blocks[target].params.iter().map(|&param| function.ty(param)).collect(),
    }
}

fn extract(function: &Function, region: &Region, name: String, count: f64) -> Function {
    let (root, results) = (region.blocks[0], results_of(function, region));
    let signature = Signature { params: region.inputs.iter().map(|&input| function.ty(input)).collect(), results };
    let mut part = Function::new(name, signature.clone(), function.pos);
    (part.entry_count, part.measured) = (count, function.measured);
    (part.attributes.cold, part.attributes.synthetic) = (true, true);
    let (params, passed) = (part.params().to_vec(), function.blocks[root].params.len());
    let mut splicer = Splicer::new(function);
    region.inputs.iter().zip(&params).skip(passed).for_each(|(&input, &param)| splicer.bind(input, param));
    let leave = part.add_block(&signature.results);
    part.blocks[leave].terminator = Terminator::leave(Flow::Return, &part.blocks[leave].params, function.pos);
    let way_out = |target| (region.exit == Exit::To(target)).then_some(leave);
    let copied = splicer.region(&mut part, region.blocks.iter().copied()).paste(&mut part, 1.0, way_out);
    let entry = part.entry();
    part.blocks[entry].terminator =
        Terminator::jump(Edge::new(copied.block(root), &params[..passed]).with_count(count));
    part
}

fn call_instead(function: &mut Function, region: &Region, part: Func, count: f64) {
    let (root, results) = (region.blocks[0], results_of(function, region));
    function.blocks[root].insts.clear();
    let pos = function.pos;
    let mut builder = Builder::new(function, root, pos);
    if region.exit == Exit::Returns {
        return builder.leave(Flow::TailCall(Callee::Direct(part)), &region.inputs);
    }
    let results = builder.emit(Op::Call(Callee::Direct(part)), &region.inputs, &results);
    match region.exit {
        Exit::To(target) => builder.jump(Edge::new(target, &results).with_count(count)),
        _ => builder.leave(Flow::Unreachable, &[]),
    }
}
