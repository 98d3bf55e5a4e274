//! Chooses where each frame lives: on the heap, on its caller's stack, or inside its caller's frame (Choi et al., 1999).
//!
//! Sound because the handle does not escape (see `analysis/escape.rs`): it is dead before its site runs again and
//! before its caller ends. Callees are settled first, since a frame's size includes those inside it.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::worth::{ON_HEAP, ON_STACK, untrained_loops, weigh};
use crate::analysis::{CallGraph, Components, Escapes, Site};
use crate::decide::{Decision, by_counts};
use crate::ir::{Flow, Func, Module, Op, Place};
use crate::passes::Context;
use crate::passes::coro::split::{MAX_HEADER_BYTES, estimate_frame_bytes, lent_handles};

struct Candidate {
    site: Site,
    callee: Func,
    /// It is awaited where it is started, so it overlays every other such frame.
    is_brief: bool,
    decision: Decision,
}

pub fn place(module: &mut Module, context: &mut Context) {
    if module.defined().all(|(_, function)| function.coroutine.is_none()) {
        return;
    }
    let mut candidates = find_candidates(module, context);
    let order = break_cycles(module, &mut candidates, context);
    let calls = CallGraph::new(module);
    let mut sizes: SecondaryMap<Func, u32> = SecondaryMap::new();
    for func in order {
        if candidates[func.index()].is_empty() {
            continue;
        }
        let is_on_stack = module.functions[func].coroutine.is_none();
        let (limit, knob) = match is_on_stack && calls.is_in_cycle(func) {
            true => (context.budget.stack_left(module, &context.knobs, func), "stack.cycle-bytes"),
            false => (context.knobs.elide_max_bytes, "elide.max-bytes"),
        };
        let untrained = untrained_loops(&module.functions[func]);
        let (mut brief_bytes, mut added) = (0u32, 0u32);
        for Candidate { site, callee, is_brief, decision } in std::mem::take(&mut candidates[func.index()]) {
            if sizes[callee] == 0 {
                sizes[callee] =
                    MAX_HEADER_BYTES + estimate_frame_bytes(&module.functions[callee], |child| sizes[child]);
            }
            let growth = sizes[callee].saturating_sub(if is_brief { brief_bytes } else { 0 });
            let outcome = if is_on_stack { ON_STACK } else { "put in its caller's frame" };
            let mut decision = weigh(
                module,
                context,
                decision,
                outcome,
                (sizes[callee], growth),
                (0.0, untrained.contains(site.block)),
            );
            if decision.applied && added + growth > limit {
                decision = decision
                    .refused(ON_HEAP, format!("its caller would grow by {} > {limit} bytes ({knob})", added + growth));
            }
            if let Some(reason) = context.not_fused.get(&(func, decision.pos)).filter(|_| decision.applied) {
                decision.reason += &format!("; not fused, since {reason}");
            }
            if context.decide(module, decision) {
                module.functions[func].blocks[site.block].insts[site.index].op = Op::Start(callee, Place::Local);
                context.touch(func);
                added += growth;
                brief_bytes += if is_brief { growth } else { 0 };
            }
        }
    }
}

/// For each function, the starts whose handles do not escape, most frequent first. Records the others.
fn find_candidates(module: &Module, context: &mut Context) -> Vec<Vec<Candidate>> {
    let escapes = Escapes::of_handles(module);
    let mut candidates: Vec<Vec<Candidate>> = module.functions.keys().map(|_| Vec::new()).collect();
    for (func, function) in module.defined() {
        let counts = function.block_counts();
        let lent = function.coroutine.map(|_| lent_handles(module, function)).unwrap_or_default();
        for (block, data) in &function.blocks {
            for (index, inst) in data.insts.iter().enumerate() {
                let Op::Start(callee, Place::Heap) = inst.op else { continue };
                let decision = Decision::new("elide", func, inst.pos, Some(callee), counts[block]);
                if let Some(escape) = escapes.of(func, inst.results[0]) {
                    let mut reason = format!("it escapes: {}", escape.how);
                    if escape.pos.is_known() {
                        let path = &module.decls.files[escape.pos.file].path;
                        reason += &format!(" at {path}:{}:{}", escape.pos.line, escape.pos.column);
                    }
                    context.log.record(decision.refused(ON_HEAP, reason));
                    continue;
                }
                if lent.contains(inst.results[0]) {
                    let reason =
                        "other code has its handle, so its caller's frame could not tell when to drop its pointers";
                    context.log.record(decision.refused(ON_HEAP, reason));
                    continue;
                }
                let (blocks, limit) = (module.functions[callee].blocks.len(), context.knobs.huge_blocks);
                // Sizing its frame would take as long as splitting it, to save a tiny share of its work.
                if blocks > limit as usize {
                    let reason = format!("it has {blocks} > {limit} blocks (huge.blocks)");
                    context.log.record(decision.refused(ON_HEAP, reason));
                    continue;
                }
                let is_brief = matches!(data.terminator.flow, Flow::Await(..)) && data.terminator.args == inst.results;
                candidates[func.index()].push(Candidate { site: Site { block, index }, callee, is_brief, decision });
            }
        }
        candidates[func.index()].sort_by(|a, b| b.decision.count.total_cmp(&a.decision.count));
    }
    candidates
}

/// A frame cannot hold itself, so each cycle of starts loses its coldest one. Returns the functions, callees first.
fn break_cycles(module: &Module, candidates: &mut [Vec<Candidate>], context: &mut Context) -> Vec<Func> {
    loop {
        let callees = |of_caller: &Vec<Candidate>| of_caller.iter().map(|candidate| candidate.callee.index()).collect();
        let components = Components::new(&candidates.iter().map(callees).collect::<Vec<_>>());
        let mut is_acyclic = true;
        for members in components.members.iter().filter(|members| components.is_in_cycle(members[0])) {
            let in_cycle =
                |caller: usize, candidate: &Candidate| components.share_cycle(caller, candidate.callee.index());
            let mut edges: Vec<(f64, usize, Site)> = (members.iter())
                .flat_map(|&caller| {
                    candidates[caller]
                        .iter()
                        .filter(move |c| in_cycle(caller, c))
                        .map(move |c| (c.decision.count, caller, c.site))
                })
                .collect();
            edges.sort_by(|a, b| a.0.total_cmp(&b.0));
            // A tangle loses a share of its edges at a time, or untangling it would be quadratic.
            for &(_, caller, site) in &edges[..1 + edges.len() / 16] {
                for Candidate { decision, callee, .. } in
                    candidates[caller].extract_if(.., |candidate| candidate.site == site)
                {
                    let name = &module.functions[callee].name;
                    let reason =
                        format!("the frame of `{name}` would hold itself, and this is the cycle's coldest start");
                    context.log.record(decision.refused(ON_HEAP, by_counts(reason)));
                }
            }
            is_acyclic = false;
        }
        if is_acyclic {
            return components.members.iter().flatten().map(|&node| Func::new(node)).collect();
        }
    }
}
