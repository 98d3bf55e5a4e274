//! Chooses the coroutines to merge into their callers (Kiselyov et al., 2017).
//!
//! Sound because the handle has no use but being stepped or awaited right here: nothing else can ask whether it is
//! busy or done, so those need no flags. A stepped coroutine that awaits is left alone, since its chain needs a root.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::merge::{Fusion, Uses, merge};
use super::worth::{untrained_loops, weigh};
use crate::analysis::{CallGraph, Site, function_size};
use crate::decide::{Decision, Heat, Hotness, by_counts, figures};
use crate::ir::{Block, Flow, Func, Function, Module, Op, Place, Value};
use crate::passes::Context;
use crate::passes::coro::split::estimate_frame_bytes;
use crate::passes::ipo::growth::{Round, Transfer};
use crate::passes::utils::share;

pub fn fuse(module: &mut Module, context: &mut Context) {
    if module.defined().all(|(_, function)| function.coroutine.is_none()) {
        return;
    }
    let (calls, mut candidates) = (CallGraph::new(module), Vec::new());
    for (caller, function) in module.defined() {
        let fusions = find_starts(function);
        if fusions.is_empty() {
            continue;
        }
        let (untrained, works) = (untrained_loops(function), works(module, function, &fusions));
        for (fusion, work) in fusions.into_iter().zip(works) {
            let pos = function.blocks[fusion.start.block].insts[fusion.start.index].pos;
            let decision = Decision::new("elide", caller, pos, Some(fusion.callee), fusion.starts);
            match judge(module, context, (&calls, &untrained), (&fusion, work), decision) {
                Ok((decision, growth)) => {
                    let transfer = Transfer { caller, callee: fusion.callee, entries: fusion.starts, growth };
                    candidates.push((fusion, transfer, decision));
                }
                Err(reason) => _ = context.not_fused.insert((caller, pos), reason),
            }
        }
    }
    if candidates.is_empty() {
        return;
    }
    let ratio = |fusion: &Fusion, transfer: &Transfer| fusion.steps / f64::from(transfer.growth.max(1));
    candidates.sort_by(|a, b| ratio(&b.0, &b.1).total_cmp(&ratio(&a.0, &a.1)));
    let mut round = Round::new(&calls);
    let mut chosen: FxHashMap<Func, Vec<Fusion>> = FxHashMap::default();
    let mut bodies: FxHashMap<Func, Function> = FxHashMap::default();
    for (fusion, transfer, decision) in candidates {
        if round.is_blocked(transfer) {
            continue;
        }
        if let Some(objection) = round.objection(module, context, transfer) {
            context.not_fused.insert((transfer.caller, decision.pos), objection);
        } else if context.decide(module, decision) {
            round.admit(context, transfer);
            bodies.entry(transfer.callee).or_insert_with(|| module.functions[transfer.callee].clone());
            chosen.entry(transfer.caller).or_default().push(fusion);
        }
    }
    for (caller, fusions) in chosen {
        merge(&mut module.functions[caller], &fusions, &bodies, &mut module.origins);
    }
    round.finish(module, context);
}

/// Each `Start` on the heap, with the uses of its handle.
fn find_starts(function: &Function) -> Vec<Fusion> {
    let mut fusions: Vec<Fusion> = Vec::new();
    let mut by_handle: FxHashMap<Value, usize> = FxHashMap::default();
    for (block, data) in &function.blocks {
        for (index, inst) in data.insts.iter().enumerate() {
            if let Op::Start(callee, Place::Heap) = inst.op {
                by_handle.insert(inst.results[0], fusions.len());
                fusions.push(Fusion {
                    callee,
                    start: Site { block, index },
                    starts: 0.0,
                    steps: 0.0,
                    uses: Uses::default(),
                });
            }
        }
    }
    if fusions.is_empty() {
        return fusions;
    }
    let counts = function.block_counts();
    for (block, data) in &function.blocks {
        for (index, inst) in data.insts.iter().enumerate() {
            for &number in inst.args.iter().filter_map(|arg| by_handle.get(arg)) {
                let uses = &mut fusions[number].uses;
                match inst.op {
                    Op::Resume(_) => uses.resumes.push(Site { block, index }),
                    Op::Done(_) | Op::Result(_) => uses.queries.push(Site { block, index }),
                    _ => uses.has_others = true,
                }
            }
        }
        for (operand, used) in data.terminator.uses().enumerate() {
            let Some(uses) = by_handle.get(&used).map(|&number| &mut fusions[number].uses) else { continue };
            match data.terminator.flow {
                Flow::Await(..) if operand == 0 => uses.awaits.push(block),
                _ => uses.has_others = true,
            }
        }
    }
    for fusion in &mut fusions {
        fusion.starts = counts[fusion.start.block];
        let blocks = fusion.uses.resumes.iter().map(|site| site.block).chain(fusion.uses.awaits.iter().copied());
        fusion.steps = blocks.map(|block| counts[block]).sum();
    }
    fusions
}

/// The highest count that fusing each would bring within reach. One step may do a great deal, as in a stage that sums many items
/// for each that it yields. And a stage's sources can only be fused once it has been.
fn works(module: &Module, caller: &Function, fusions: &[Fusion]) -> Vec<f64> {
    let start = |fusion: &Fusion| &caller.blocks[fusion.start.block].insts[fusion.start.index];
    let (mut order, mut by_handle) = (Vec::from_iter(fusions), FxHashMap::<Value, f64>::default());
    let cfg = caller.cfg();
    order.sort_by_key(|fusion| (cfg.rank(fusion.start.block), fusion.start.index));
    for fusion in order {
        let callee = &module.functions[fusion.callee];
        let own = fusion.steps.max(Hotness::peak_count(callee) * share(fusion.starts, callee.entry_count));
        let work = start(fusion).args.iter().filter_map(|source| by_handle.get(source)).copied().fold(own, f64::max);
        by_handle.insert(start(fusion).results[0], work);
    }
    fusions.iter().map(|fusion| by_handle[&start(fusion).results[0]]).collect()
}

/// The decision to fuse and the caller's growth, or why not.
fn judge(
    module: &Module,
    context: &Context,
    (calls, untrained): (&CallGraph, &EntitySet<Block>),
    (fusion, work): (&Fusion, f64),
    decision: Decision,
) -> Result<(Decision, u32), String> {
    let Fusion { uses, steps, .. } = fusion;
    let (knobs, caller, callee) = (&context.knobs, &module.functions[decision.func], &module.functions[fusion.callee]);
    let is_awaited = !uses.awaits.is_empty();
    if uses.has_others {
        return Err("other code has its handle".into());
    } else if is_awaited && (uses.awaits != [fusion.start.block] || !uses.resumes.is_empty()) {
        return Err("it is not awaited at once".into());
    } else if callee.attributes.noinline {
        return Err("it is marked @noinline".into());
    } else if !is_awaited && callee.blocks.values().any(|block| matches!(block.terminator.flow, Flow::Await(..))) {
        return Err("it awaits another coroutine".into());
    }
    let growth = function_size(callee).saturating_mul(uses.resumes.len().max(1) as u32);
    let is_only_copy = uses.resumes.len() <= 1 && calls.has_one_reference(fusion.callee);
    let (limit, knob) = match context.hotness.call_heat(caller, callee, if caller.measured { work } else { *steps }) {
        _ if callee.attributes.inline => (u32::MAX, "@inline"),
        Heat::Hot if !context.hotness.prefers_size(caller, work) => (knobs.elide_fuse_size, "elide.fuse-size"),
        // Its code then only moves.
        Heat::NeverRan if is_only_copy => (knobs.elide_fuse_size, "elide.fuse-size"),
        Heat::NeverRan if context.hotness.is_hot_by_estimate(caller, *steps) => {
            (knobs.inline_only_call_size, "inline.only-call-size, as it never ran")
        }
        _ => (knobs.inline_size_allowance, "inline.size-allowance, as it is not hot"),
    };
    if growth > limit {
        return Err(format!("it would add {growth} > {limit} instructions ({knob})"));
    }
    let decision = decision.with_numbers(&[("steps", *steps), ("size", growth.into())]);
    if caller.coroutine.is_none() {
        let reason = match context.hotness.heat(caller, *steps) {
            Heat::NeverRan => format!("it does not escape, and though it never ran, takes only {growth} instructions"),
            _ => format!("it does not escape, and takes {} steps for {growth} instructions", figures::rounded(*steps)),
        };
        return Ok((decision.applied("fused", by_counts(reason)), growth));
    }
    // Its values now cross the caller's suspends.
    let bytes = estimate_frame_bytes(callee, |_| 0);
    let decision =
        weigh(module, context, decision, "fused", (bytes, bytes), (*steps, untrained.contains(fusion.start.block)));
    if decision.applied { Ok((decision, growth)) } else { Err("its caller's frame would grow".into()) }
}
