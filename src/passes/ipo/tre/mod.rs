//! Tail recursion elimination, and other tail calls as jumps (Steele, 1977).
//!
//! ```text
//! fn sum(n):                           fn sum(m): jump b1(m, 0)
//!     …                                b1(n, total):
//!     return 0                 =>          …
//! b2: r = call sum(n - 1)                  return total + 0
//!     return r + n                     b2: jump b1(n - 1, total + n)
//! ```
//!
//! Sound because nothing of the caller is needed after the call, but for one wrapping or bitwise operation, which gives
//! the same in any order. Floats never accumulate. A coroutine that ends by awaiting a new copy of itself is the same
//! case: nothing else can see that copy, so its frame can be this one.

mod loops;
mod position;

use rayon::prelude::*;

use crate::analysis::{CallGraph, Definitions, use_counts};
use crate::decide::{ColdTailCalls, Decision, Reason, by_counts};
use crate::ir::{Callee, Flow, Func, Function, Module, Op, Place, Terminator, Type, Value, in_parallel};
use crate::passes::Context;
use position::{Tail, tail_of};

const LEFT: &str = "left as a call";

/// The reason to keep a call that is not `become`, if `tre.cold` gives one.
fn cold_objection(module: &Module, context: &Context, decision: &Decision, in_cycle: bool) -> Option<Reason> {
    let caller = &module.functions[decision.func];
    let callee = decision.callee.map_or(caller, |callee| &module.functions[callee]);
    let heat = context.hotness.call_heat(caller, callee, decision.count);
    let mode = context.knobs.tre_cold;
    let is_kept = mode == ColdTailCalls::All || (mode == ColdTailCalls::KeepFrames && !in_cycle);
    (is_kept && heat.is_cold())
        .then(|| by_counts(format!("it {}, so it keeps its frame (tre.cold={mode})", heat.describe())))
}

pub fn recursion_to_loops(module: &mut Module, context: &mut Context) {
    let calls_itself = |&(func, function): &(Func, &Function)| {
        function.blocks.values().any(|block| block.named_callees().any(|callee| callee == func))
    };
    let recursive: Vec<Func> = in_parallel(&module.functions).filter(calls_itself).map(|(func, _)| func).collect();
    for func in recursive {
        let tails = choose_tails(module, context, func);
        if !tails.is_empty() {
            loops::make_loop(&mut module.functions[func], tails, context.knobs.tre_recompute_entry);
            context.touch(func);
        }
    }
}

fn choose_tails(module: &Module, context: &mut Context, func: Func) -> Vec<Tail> {
    context.log.reconsider(func, "tre");
    let function = &module.functions[func];
    let (counts, uses) = (function.block_counts(), use_counts(function));
    let becomes_other = (function.blocks.values())
        .any(|block| matches!(block.terminator.flow, Flow::TailCall(callee) if callee != Callee::Direct(func)));
    let (mut tails, mut operation, is_pinned) = (Vec::<Tail>::new(), None, function.has_local_objects());
    for (site, pos) in position::self_calls(func, function) {
        let decision = Decision::new("tre", func, pos, Some(func), counts[site.block]);
        let tail = tail_of(function, site, &uses).map_err(Reason::from).and_then(|tail| {
            let other = operation.filter(|&first| tail.operation().is_some_and(|op| op != first));
            if is_pinned {
                Err("the caller has a frame on its stack".into())
            } else if tail.operation().is_some() && becomes_other {
                Err("a `become` elsewhere in the function leaves no place to apply the accumulator".into())
            } else if let Some(other) = other {
                Err(format!("another call already accumulates with `{}`", other.name()).into())
            } else {
                cold_objection(module, context, &decision, true).filter(|_| !tail.is_required).map_or(Ok(tail), Err)
            }
        });
        let decision = match &tail {
            Ok(tail) => decision.applied("became a loop", tail.describe()),
            Err(reason) => decision.refused(LEFT, reason.clone()),
        };
        if context.decide(module, decision) {
            tails.extend(tail);
            operation = operation.or(tails.last().and_then(Tail::operation));
        }
    }
    tails
}

/// Whether the value may lead to a frame on this function's stack. Such a frame does not escape, so no call returns it
/// and only another frame that starts here can hold it, though that one may be on the heap.
fn may_be_local(module: &Module, function: &Function, definitions: &Definitions, value: Value) -> bool {
    function.ty(value) == Type::Ref
        && match definitions.inst(value).map(|inst| inst.op) {
            Some(Op::Load(field)) => module.decls.is_frame(module.decls.fields[field].record),
            Some(Op::New(record, place)) => place == Place::Local || module.decls.is_frame(record),
            Some(op) => matches!(op, Op::Start(..) | Op::NewInside(..) | Op::Select),
            None => definitions.block(value).is_some_and(|block| block != function.entry()),
        }
}

pub fn calls_to_jumps(module: &mut Module, context: &mut Context) {
    let calls = CallGraph::new(module);
    let mut chosen = Vec::new();
    for (func, function) in module.defined().filter(|(_, function)| function.coroutine.is_none()) {
        let (counts, definitions) =
            (function.block_counts(), function.has_local_objects().then(|| Definitions::new(function)));
        for (block, data) in &function.blocks {
            let Some((index, counters)) = position::last_call(function, data) else { continue };
            let inst = &data.insts[index];
            let Op::Call(callee) = inst.op else { continue };
            let named = if let Callee::Direct(callee) = callee { Some(callee) } else { None };
            // Calls of itself have had their verdict. Counters that move before a call are wrong if the run ends in
            // it, so they only move where the stack depends on it.
            if named == Some(func) || !(counters.is_empty() || calls.closes_cycle(func, callee)) {
                continue;
            }
            let is_pinned = definitions
                .as_ref()
                .is_some_and(|it| inst.args.iter().any(|&arg| may_be_local(module, function, it, arg)));
            let decision = Decision::new("tre", func, inst.pos, named, counts[block]);
            let decision = match cold_objection(module, context, &decision, calls.closes_cycle(func, callee)) {
                _ if is_pinned => decision.refused(LEFT, "it may be passed a frame on the caller's stack"),
                Some(objection) => decision.refused(LEFT, objection),
                None => decision.applied("became a jump", "its result is returned as it is"),
            };
            if context.decide(module, decision) {
                chosen.push((func, block, callee, index, counters));
            }
        }
    }
    for (func, block, callee, index, counters) in chosen {
        let data = &mut module.functions[func].blocks[block];
        let call = data.insts.splice(index.., counters).next().expect("the block has the call");
        data.terminator = Terminator::leave(Flow::TailCall(callee), &call.args, call.pos);
        context.touch(func);
    }
}
