//! Inlining by cost and benefit (Chang, Mahlke, Chen and Hwu, 1992).
//!
//! ```text
//! y = call double(x)                  jump b1(x)
//! print y                      =>     b1(n): m = add n, n
//!                                         jump b2(m)
//!                                     b2(y): print y
//! ```
//!
//! One run is one round: it judges every site, takes the best ratio of benefit to size first while the budgets last,
//! and leaves the calls that it copied for the next round, which judges them by their own share of the counts. Sound
//! because the copy does what the call did. A tail call in the callee stays one where the site is one, and otherwise
//! becomes a call that takes the place of the callee's activation, so `become` still needs no stack.

mod benefit;
mod exits;
mod outcome;

pub use exits::early_exits;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::growth::{Round, Transfer};
use crate::analysis::{CallGraph, Definitions, Site};
use crate::decide::Decision;
use crate::ir::{Builder, Callee, Edge, Flow, Func, Function, Module, Op, Origins, Pos, Terminator, in_parallel};
use crate::passes::Context;
use crate::passes::utils::{Splicer, share};
use benefit::{Call, Judge};

struct Candidate {
    site: Site,
    transfer: Transfer,
    ratio: f64,
    decision: Decision,
}

pub fn run(module: &mut Module, context: &mut Context) {
    let calls = CallGraph::new(module);
    let mut candidates = find_candidates(module, &calls, context);
    candidates.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
    let mut round = Round::new(&calls);
    let mut chosen: Vec<(Site, Transfer)> = Vec::new();
    for Candidate { site, transfer, mut decision, .. } in candidates {
        if round.is_blocked(transfer) {
            decision = decision.refused("not inlined", "the inliner ran out of rounds");
        } else if let Some(objection) = round.objection(module, context, transfer) {
            decision = decision.refused("not inlined", objection);
        }
        if context.decide(module, decision) {
            round.admit(context, transfer);
            chosen.push((site, transfer));
        }
    }
    let mut bodies: FxHashMap<Func, Function> = FxHashMap::default();
    for (_, transfer) in &chosen {
        bodies.entry(transfer.callee).or_insert_with(|| module.functions[transfer.callee].clone());
    }
    // Last site first, so that splitting a block moves no site that is still to come.
    chosen.sort_by_key(|&(site, _)| std::cmp::Reverse(site));
    for (site, transfer) in chosen {
        inline_call(
            &mut module.functions[transfer.caller],
            site,
            &bodies[&transfer.callee],
            transfer.entries,
            &mut module.origins,
        );
    }
    round.finish(module, context);
}

/// Records the refusals, and returns the rest.
fn find_candidates(module: &Module, calls: &CallGraph, context: &mut Context) -> Vec<Candidate> {
    let new_judge = || Judge::new(module, calls, &context.knobs, &context.hotness, &context.budget);
    let judged: Vec<_> = in_parallel(&module.functions)
        .map_init(new_judge, |judge, (caller, function)| (caller, judge_calls(judge, caller, function)))
        .collect();
    let mut candidates = Vec::new();
    for (caller, sites) in judged {
        context.log.reconsider(caller, "inline");
        for site in sites {
            if site.decision.applied { candidates.push(site) } else { context.log.record(site.decision) }
        }
    }
    candidates
}

fn judge_calls(judge: &mut Judge, caller: Func, function: &Function) -> Vec<Candidate> {
    let mut sites = Vec::new();
    if function.blocks.values().all(|block| block.calls().next().is_none()) {
        return sites;
    }
    let (counts, definitions) = (function.block_counts(), Definitions::new(function));
    for (block, data) in &function.blocks {
        for (index, callee, args, pos) in data.calls() {
            let Callee::Direct(callee) = callee else { continue };
            let call = Call { caller, callee, args, pos, count: counts[block] };
            let (decision, ratio, growth) = judge.judge(&call, &definitions);
            let transfer = Transfer { caller, callee, entries: call.count, growth };
            sites.push(Candidate { site: Site { block, index }, transfer, ratio, decision });
        }
    }
    sites
}

/// Whether it is the call by which an `await`, or the end of an awaited coroutine, goes on in another.
fn is_hand_over(module: &Module, callee: Func, pos: Pos) -> bool {
    module.suspends.contains_key(&callee) && module.origins.frames(pos).next().is_some_and(|it| it.written.op.is_none())
}

/// Replaces the call or tail call at `site`, which ran `count` times.
fn inline_call(caller: &mut Function, site: Site, callee: &Function, count: f64, origins: &mut Origins) {
    let fitted = outcome::fitted(caller, site, callee);
    let callee = fitted.as_ref().unwrap_or(callee);
    let (first, pos) = (caller.blocks.len(), caller.blocks[site.block].pos(site.index));
    let copied = Splicer::new(callee).body(caller, share(count, callee.entry_count));
    origins.note_inlined(caller, first, pos);
    let is_tail_call = site.index == caller.blocks[site.block].insts.len();
    let args = if is_tail_call {
        std::mem::take(&mut caller.blocks[site.block].terminator.args)
    } else {
        let (call, after) = caller.split_at_call(site.block, site.index);
        let (counts, runs_chain) = (callee.block_counts(), origins.frames(pos).next().is_some_and(|it| it.runs_chain));
        for original in callee.blocks.keys() {
            let Terminator { flow, args, pos, .. } = caller.blocks[copied.block(original)].terminator.clone();
            // A resume function that hands over is no longer active: the step goes on in another.
            let pos = if runs_chain && flow != Flow::Return { call.pos } else { pos };
            let mut builder = Builder::new(caller, copied.block(original), pos);
            let results = match flow {
                Flow::Return => args,
                Flow::TailCall(target) => builder.emit(Op::Call(target), &args, &callee.signature.results),
                _ => continue,
            };
            builder.jump(Edge::new(after, &results).with_count(count * share(counts[original], callee.entry_count)));
        }
        call.args
    };
    let entry = Edge::new(copied.block(callee.entry()), &args).with_count(count);
    caller.blocks[site.block].terminator = Terminator::jump(entry);
}
