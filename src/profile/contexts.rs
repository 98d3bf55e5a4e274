//! Calling contexts: the counts of a function, told apart by the calls that led to it.
//!
//! A context is a path of direct calls and starts, the innermost first. An instrumented build has a copy of the function for
//! each, with counters of its own, so telling them apart costs no time. A call goes to the copy whose path is the longest that
//! it fits, or else to the original (Spivey, 2004).

use std::collections::{BTreeMap, BinaryHeap};

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::arcs;
use super::hashes::is_guard;
use super::probes::Place;
use crate::analysis::{CallGraph, function_size};
use crate::ir::{Block, BlockData, Call, Callee, CallingContext, Flow, Func, Function, Module, Op, Recorded};

/// The longest path, the largest function that is copied, and the instructions of all copies.
const MAX_DEPTH: usize = 3;
const MAX_SIZE: u32 = 400;
const MAX_COPIED: u32 = 4000;
/// A context needs a block that is guessed to run this often, which takes a loop somewhere.
const LEAST_ESTIMATE: f64 = 3.0;

impl Recorded {
    /// The factor is 1, or -1 to take a part off the whole.
    pub fn add(&mut self, other: &Recorded, factor: f64) {
        self.arcs.resize(other.arcs.len(), 0.0);
        self.arcs.iter_mut().zip(&other.arcs).for_each(|(sum, count)| *sum = (*sum + factor * count).max(0.0));
        for (&place, seen) in &other.seen {
            self.seen.entry(place).and_modify(|sum| sum.add(seen, factor)).or_insert_with(|| seen.clone());
        }
    }
}

/// The index and the callee of each direct call and start in a block, but for those of guards.
pub fn direct_calls<'a>(module: &'a Module, block: &'a BlockData) -> impl Iterator<Item = (usize, Func)> {
    let last = if let Flow::TailCall(callee) = block.terminator.flow { Some(Op::Call(callee)) } else { None };
    block.insts.iter().map(|inst| inst.op).chain(last).enumerate().filter_map(|(index, op)| match op {
        Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) if !is_guard(module, op) => Some((index, callee)),
        _ => None,
    })
}

/// Each direct call in `function`, which is `func` or a copy of it, with its place and its callee.
fn calls_of(module: &Module, func: Func, function: &Function) -> Vec<(Call<Func>, Place, Func)> {
    let of_block = |(block, data): (Block, _)| {
        (0..).zip(direct_calls(module, data)).map(move |(ordinal, (index, callee))| {
            (Call { caller: func, block: block.as_u32(), ordinal }, (block, index), callee)
        })
    };
    function.blocks.iter().flat_map(of_block).collect()
}

/// Of what a context's numbers depend on: the function's edges, the length of each block, and its direct calls.
fn checksum(module: &Module, function: &Function) -> u32 {
    let mut words = Vec::new();
    for data in function.blocks.values() {
        words.extend([data.insts.len(), data.terminator.edges.len(), data.terminator.flow.suspend().is_some().into()]);
        words.extend(data.successors().map(Block::index).chain(direct_calls(module, data).map(|(index, _)| index)));
    }
    xxhash_rust::xxh3::xxh3_64(&Vec::from_iter(words.into_iter().flat_map(|word| (word as u64).to_le_bytes()))) as u32
}

/// Gives a module the contexts that were recorded for its code as it is now.
pub(super) fn attach(module: &mut Module, mut contexts: BTreeMap<CallingContext, Recorded>) {
    drop_needless(&mut contexts);
    contexts.iter_mut().for_each(|((func, _), it)| it.checksum = checksum(module, &module.functions[*func]));
    module.training.contexts = contexts;
}

/// Drops the contexts of functions that have changed since, and those whose calls lead through one.
pub fn drop_stale_contexts(module: &mut Module) {
    let mut contexts = std::mem::take(&mut module.training.contexts);
    contexts.retain(|(func, _), recorded| {
        let function = &module.functions[*func];
        let exists = |&(block, index): &Place| function.blocks.get(block).is_some_and(|it| index <= it.insts.len());
        function.is_defined()
            && recorded.checksum == checksum(module, function)
            && recorded.arcs.len() == arcs::read(function).len()
            && recorded.seen.keys().all(exists)
    });
    let mut unchanged = EntitySet::new();
    unchanged.extend(contexts.keys().filter(|it| it.1.is_empty()).map(|it| it.0));
    contexts.retain(|&(func, ref path), _| {
        let leads_to = |(call, callee): (&Call<Func>, Func)| {
            let block = module.functions[call.caller].blocks.get(Block::from_bits(call.block));
            let called = block.and_then(|block| direct_calls(module, block).nth(call.ordinal as usize));
            unchanged.contains(call.caller) && called.is_some_and(|(_, called)| called == callee)
        };
        let callees = std::iter::once(func).chain(path.iter().map(|call| call.caller));
        unchanged.contains(func) && path.iter().zip(callees).all(leads_to)
    });
    drop_needless(&mut contexts);
    module.training.contexts = contexts;
}

/// A function's totals are on its edges too, so they are only kept where a context is compared with them.
fn drop_needless(contexts: &mut BTreeMap<CallingContext, Recorded>) {
    let mut needed = EntitySet::new();
    for (func, path) in contexts.keys().filter(|it| !it.1.is_empty()) {
        needed.extend(path.iter().map(|call| call.caller).chain([*func]));
    }
    contexts.retain(|(func, _), _| needed.contains(*func));
}

/// The contexts to tell apart, by the estimates, the likeliest to be hot first.
pub fn choose(module: &Module, calls: &CallGraph) -> Vec<CallingContext> {
    // For each function that may behave in more than one way, how often its hottest block or callee's runs for an entry.
    let (mut peaks, mut is_copyable) = (SecondaryMap::<Func, f64>::new(), EntitySet::new());
    for func in calls.callees_first() {
        let function = &module.functions[func];
        let counts = function.block_counts();
        for (block, data) in function.blocks.iter().filter(|_| function.entry_count > 0.0) {
            let varies = data.terminator.edges.iter().filter(|edge| edge.count > 0.0).count() > 1
                || data.calls().any(|call| matches!(call.1, Callee::Indirect(_)));
            let peak = data.named_callees().map(|callee| peaks[callee]).fold(f64::from(varies), f64::max);
            peaks[func] = peaks[func].max(peak * counts[block] / function.entry_count);
        }
        if !calls.is_recursive(func) && function.export.is_none() && function_size(function) <= MAX_SIZE {
            is_copyable.insert(func);
        }
    }
    let below = |(func, path): &CallingContext, entries: f64| {
        let function = &module.functions[*func];
        let (counts, mut found) = (function.block_counts(), Vec::new());
        for (call, (block, _), callee) in calls_of(module, *func, function) {
            let entries = entries * counts[block] / function.entry_count;
            let is_shared = !path.is_empty() || !calls.has_one_reference(callee);
            if is_copyable.contains(callee) && is_shared && entries * peaks[callee] >= LEAST_ESTIMATE {
                // The bits of a positive float are in its order.
                let priority = (entries * peaks[callee] / (1 + path.len()) as f64).to_bits();
                found.push((priority, entries.to_bits(), (callee, [&[call], &path[..]].concat())));
            }
        }
        found
    };
    let mut waiting: BinaryHeap<_> =
        module.defined().flat_map(|(func, function)| below(&(func, Vec::new()), function.entry_count)).collect();
    let (mut chosen, mut room) = (Vec::new(), MAX_COPIED);
    while let Some((_, entries, context)) = waiting.pop() {
        let Some(left) = room.checked_sub(function_size(&module.functions[context.0])) else { break };
        if context.1.len() < MAX_DEPTH {
            waiting.extend(below(&context, f64::from_bits(entries)));
        }
        chosen.push(context);
        room = left;
    }
    chosen
}

/// Adds a copy of the function for each context, and sends every call to the one that fits it best. The caller of each context
/// must be among them, or be an original. Also gives the originals whose calls have changed.
pub fn copy_functions(module: &mut Module, contexts: &[CallingContext]) -> (BTreeMap<CallingContext, Func>, Vec<Func>) {
    let (mut names, mut copies) = (module.fresh_names(), BTreeMap::new());
    for context in contexts {
        let mut copy = module.functions[context.0].clone();
        (copy.name, copy.export) = (names.next(&copy.name, "in"), None);
        copies.insert(context.clone(), module.functions.push(copy));
    }
    let mut callers: Vec<Func> = contexts.iter().filter(|it| it.1.len() == 1).map(|it| it.1[0].caller).collect();
    callers.sort_unstable();
    callers.dedup();
    let originals = callers.iter().map(|&func| (func, &[][..], func));
    for (func, path, version) in originals.chain(copies.iter().map(|((func, path), &copy)| (*func, &path[..], copy))) {
        for (call, (block, index), callee) in calls_of(module, func, &module.functions[version]) {
            let whole = [&[call], path].concat();
            let best = (1..=whole.len()).rev().find_map(|length| copies.get(&(callee, whole[..length].to_vec())));
            best.into_iter().for_each(|&copy| module.functions[version].blocks[block].redirect_call(index, copy));
        }
    }
    (copies, callers)
}
