//! Copies a function for a caller that uses it differently from the others (Ammons, Ball and Larus, 1997).
//!
//! ```text
//! call run(failures, log)                 call run.in1(failures, log)     ; `test` is always is_failure
//! call run(traffic, log)          =>      call run.in2(traffic, log)      ; `test` is always is_success
//! ```
//!
//! The copy has the counts, the targets and the trip counts of its [calling context](crate::ir::CallingContext), and the
//! original what is left. So every later pass, the inliner first, goes by the caller's own. A context of several calls needs a
//! copy of each function on the way. Sound because a copy has the same code.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;

use crate::analysis::{function_size, rebalance};
use crate::decide::{Decision, Heat, Hotness, by_counts, figures};
use crate::ir::{Block, CallingContext, Function, Module, NEVER_RAN, ProbeKind, Recorded, Seen};
use crate::passes::Context;
use crate::passes::utils::share;
use crate::profile::{arcs, copy_functions, direct_calls, distance, drop_stale_contexts};

/// A way that only other callers took keeps this much of its odds, and so is not compiled as code that never runs.
const SEEN_ELSEWHERE: f64 = 1e-3;
/// The least share of its entries that a function keeps, since a count of 0 would lose the odds.
const LEAST_LEFT: f64 = 1e-12;

type Contexts = BTreeMap<CallingContext, Recorded>;

pub fn run(module: &mut Module, context: &mut Context) {
    drop_stale_contexts(module);
    let all = std::mem::take(&mut module.training.contexts);
    let mut candidates = Vec::from_iter(all.keys().filter(|it| !it.1.is_empty() && module.functions[it.0].measured));
    let peak = |it: &CallingContext| all[it].arcs.iter().copied().fold(0.0, f64::max);
    candidates.sort_by(|a, b| a.1.len().cmp(&b.1.len()).then(peak(b).total_cmp(&peak(a))));
    let (mut chosen, mut room) = (Contexts::new(), context.knobs.contexts_growth);
    for it in candidates {
        let Some(chain) = chain_of(it, &all).filter(|_| !chosen.contains_key(it)) else { continue };
        let chain = Vec::from_iter(chain.into_iter().filter(|link| !chosen.contains_key(link)));
        let size: u32 = chain.iter().map(|link| function_size(&module.functions[link.0])).sum();
        let decision = judge(module, context, it, [&all[it], &all[&shared_with(it, &chosen)]], (size, room));
        if decision.is_some_and(|decision| context.decide(module, decision)) {
            chosen.extend(chain.into_iter().map(|link| (link.clone(), all[&link].clone())));
            room -= size;
        }
    }
    if !chosen.is_empty() {
        copy(module, context, &all, chosen);
    }
}

/// The context, and that of each function on its path but the last. `None` if the profile lacks one.
fn chain_of(it: &CallingContext, all: &Contexts) -> Option<Vec<CallingContext>> {
    let callers = (1..it.1.len()).map(|depth| (it.1[depth - 1].caller, it.1[depth..].to_vec()));
    std::iter::once(it.clone()).chain(callers).map(|link| all.contains_key(&link).then_some(link)).collect()
}

/// The version that its calls go to if it has none of its own.
fn shared_with((func, path): &CallingContext, chosen: &Contexts) -> CallingContext {
    let mut shorter = (1..path.len()).rev().map(|length| (*func, path[..length].to_vec()));
    shorter.find(|it| chosen.contains_key(it)).unwrap_or((*func, Vec::new()))
}

fn with_counts(function: &Function, recorded: &Recorded) -> Function {
    let mut copy = function.clone();
    arcs::write(&mut copy, recorded.arcs.iter().copied());
    copy
}

/// Samples say too little of how often a loop ends.
fn has_own_odds(function: &Function, block: Block, is_sampled: bool) -> bool {
    !is_sampled || !function.blocks[block].successors().any(|next| function.cfg().loops().exits(block, next))
}

/// `None` for a context that is not hot. `size` is what its copies would add, of the `room` that is left.
fn judge(
    module: &Module,
    context: &Context,
    (func, path): &CallingContext,
    [own, shared]: [&Recorded; 2],
    (size, room): (u32, u32),
) -> Option<Decision> {
    let (function, hotness) = (&module.functions[*func], &context.hotness);
    let (here, usual) = (with_counts(function, own), with_counts(function, shared));
    let (counts, peak) = (here.block_counts(), Hotness::peak_count(&here));
    if hotness.heat(function, peak) != Heat::Hot || hotness.prefers_size(function, peak) {
        return None;
    }
    let of_branches =
        here.blocks.iter().filter(|it| has_own_odds(function, it.0, hotness.is_sampled)).map(|(block, data)| {
            let edges = data.terminator.edges.iter().zip(&usual.blocks[block].terminator.edges);
            (counts[block] * distance(edges.map(|(a, b)| (a.count, b.count))), "branches")
        });
    let of_probes = own.seen.iter().filter_map(|(place, seen)| {
        let what = match seen {
            Seen::Targets(_) => "calls of function values",
            Seen::Counters(ProbeKind::Trips, _) => "trip counts",
            Seen::Counters(ProbeKind::Misses, _) => "mispredictions",
            Seen::Counters(ProbeKind::Growth, _) => "lengths of arrays",
            // All callers share the layout of a struct.
            Seen::Counters(ProbeKind::Alive, _) => return None,
        };
        Some((counts[place.0] * seen.distance(shared.seen.get(place)?), what))
    });
    let (moved, what) = of_branches.chain(of_probes).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let (difference, needed) = (moved / peak, context.knobs.contexts_difference);

    let (caller, call) = (&module.functions[path[0].caller], path[0]);
    let block = &caller.blocks[Block::new(call.block as usize)];
    let (index, _) = direct_calls(module, block).nth(call.ordinal as usize)?;
    let decision = Decision::new("contexts", call.caller, block.pos(index), Some(*func), own.arcs[0]).with_numbers(&[
        ("difference", difference),
        ("depth", path.len() as f64),
        ("size", size.into()),
    ]);
    let from: String = path[1..].iter().map(|it| format!(" from `{}`", module.functions[it.caller].name)).collect();
    let test = figures::compare_shares(difference, 0, needed, difference >= needed);
    let reason = by_counts(format!("here{from} its {what} differ from the mean by {test} (contexts.difference)"));
    Some(if difference < needed {
        decision.refused("shared with its other callers", reason)
    } else if size > room {
        decision.refused("shared with its other callers", "the program has grown as far as it may (contexts.growth)")
    } else {
        decision.applied("copied for this caller", reason)
    })
}

/// How often a context is entered. Samples easily miss that, so the count of its call is believed instead.
fn entries(module: &Module, all: &Contexts, (func, path): &CallingContext, is_sampled: bool) -> f64 {
    let entry_count = module.functions[*func].entry_count;
    let Some((call, rest)) = path.split_first() else { return entry_count };
    if !is_sampled {
        return entry_count * share(all[&(*func, path.clone())].arcs[0], all[&(*func, Vec::new())].arcs[0]);
    }
    let caller = &module.functions[call.caller];
    let part = share(entries(module, all, &(call.caller, rest.to_vec()), true), caller.entry_count);
    caller.block_counts()[Block::new(call.block as usize)] * part
}

fn copy(module: &mut Module, context: &mut Context, all: &Contexts, chosen: Contexts) {
    let is_sampled = context.hotness.is_sampled;
    let whole = |it: &CallingContext| (entries(module, all, it, is_sampled), all[it].clone());
    let mut versions: BTreeMap<CallingContext, (f64, Recorded)> = BTreeMap::new();
    for it in chosen.keys() {
        let (entry, own) = versions.entry(it.clone()).or_insert_with(|| whole(it)).clone();
        let rest = versions.entry(shared_with(it, &chosen)).or_insert_with_key(whole);
        rest.0 -= entry;
        rest.1.add(&own, -1.0);
    }
    let (copies, callers) = copy_functions(module, &Vec::from_iter(chosen.into_keys()));
    for (it, (entry, own)) in &versions {
        let func = copies.get(it).copied().unwrap_or(it.0);
        give_counts(&mut module.functions[func], own, *entry, is_sampled);
        module.training.probes.mark_recorded(&mut module.functions[func], &own.seen);
        context.originals[func] = Some(it.0);
        context.budget.note_copied(func);
        context.touch(func);
    }
    callers.into_iter().for_each(|caller| context.touch(caller));
}

/// Gives the function the counts of one context, in the place of those of all its callers.
fn give_counts(function: &mut Function, own: &Recorded, entry: f64, is_sampled: bool) {
    let here = with_counts(function, own);
    for (block, data) in here.blocks.iter().filter(|it| has_own_odds(&here, it.0, is_sampled)) {
        let (mean, mut terminator) = (&function.blocks[block].terminator, data.terminator.clone());
        let scale = SEEN_ELSEWHERE * share(terminator.outflow(), mean.outflow());
        for (edge, usual) in terminator.edges.iter_mut().zip(&mean.edges) {
            edge.count = edge.count.max(if usual.count < NEVER_RAN { usual.count } else { scale * usual.count });
        }
        if scale > 0.0 {
            function.blocks[block].terminator = terminator;
        }
    }
    function.entry_count = entry.max(LEAST_LEFT * function.entry_count);
    rebalance(function);
}
