//! Puts on the stack the objects, and the buffers of a fixed size, that end with their function (Choi et al., 1999).
//!
//! ```text
//! data = new_buffer "[int]".element 8          data = new_buffer "[int]".element local 8
//! a = new "[int]"(data, 8, 8)           =>     a = new "[int]"(data, 8, 8) local
//! call shuffle(a)                              call shuffle(a)
//! ```
//!
//! `sroa` needs to see every use, and leaves buffers alone. This is for the rest. Sound because the object does not
//! [escape](crate::analysis::Escapes), so it is dead before its site runs again and before its function ends.

use crate::analysis::{CallGraph, Escapes, Site};
use crate::decide::Decision;
use crate::ir::{Declarations, Function, Inst, Module, Op, Place};
use crate::passes::Context;

pub fn run(module: &mut Module, context: &mut Context) {
    let (escapes, calls) = (Escapes::of_objects(module), CallGraph::new(module));
    for func in module.functions.keys() {
        let function = &module.functions[func];
        let (counts, mut candidates) = (std::cell::LazyCell::new(|| function.block_counts()), Vec::new());
        for (block, data) in function.blocks.iter().filter(|_| function.coroutine.is_none()) {
            for (index, inst) in data.insts.iter().enumerate() {
                if let Some(bytes) =
                    size_of(function, &module.decls, inst).filter(|_| escapes.of(func, inst.results[0]).is_none())
                {
                    candidates.push((
                        Site { block, index },
                        bytes,
                        Decision::new("stack", func, inst.pos, None, counts[block]),
                    ));
                }
            }
        }
        if candidates.is_empty() {
            continue;
        }
        // A holder comes after what it holds, so taking the last first leaves no object on the heap with one on the stack.
        let order = function.cfg();
        candidates.sort_by_key(|(site, ..)| std::cmp::Reverse((order.rank(site.block), site.index)));
        let (limit, knob) = match calls.is_in_cycle(func) {
            true => (
                context.budget.stack_left(module, &context.knobs, func).min(context.knobs.stack_bytes),
                "stack.cycle-bytes",
            ),
            false => (context.knobs.stack_bytes, "stack.bytes"),
        };
        let (mut added, mut staying) = (0u32, Vec::new());
        for (site, bytes, decision) in candidates {
            let inst = &module.functions[func].blocks[site.block].insts[site.index];
            let total = added.saturating_add(bytes);
            let decision = if staying.contains(&inst.results[0]) {
                decision.refused("left on the heap", "what holds it is")
            } else if total > limit {
                decision
                    .refused("left on the heap", format!("the stack would grow by {total} > {limit} bytes ({knob})"))
            } else {
                decision.applied("put on the stack", format!("it does not escape, and takes {bytes} bytes"))
            };
            let held = inst.args.clone();
            if !context.decide(module, decision) {
                staying.extend(held);
                continue;
            }
            let op = &mut module.functions[func].blocks[site.block].insts[site.index].op;
            if let Op::New(_, place) | Op::NewBuffer(_, place) = op {
                *place = Place::Local;
            }
            added = total;
            context.touch(func);
        }
    }
}

/// In bytes, if it is on the heap and its size is fixed.
fn size_of(function: &Function, decls: &Declarations, inst: &Inst) -> Option<u32> {
    match inst.op {
        Op::New(record, Place::Heap) if !decls.is_frame(record) => Some(decls.records[record].size),
        Op::NewBuffer(element, Place::Heap) => decls.buffer_bytes(element, function.as_int(inst.args[0])?),
        _ => None,
    }
}
