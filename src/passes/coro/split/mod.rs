//! Coroutine splitting (Bierman et al., 2012). Afterwards a coroutine is ordinary code: a frame, a ramp that makes one,
//! and a function that resumes one.
//!
//! ```text
//! coro count(n):                        start count(n)  =>  new frame(code: &count, status: ready, i: n)
//!     jump b1(n)
//! b1(i):                        =>      fn count(frame):
//!     j = add i, 1                          i = load frame.i
//!     yield i, b1(j)                        j = add i, 1
//!                                           store frame.i, j
//!                                           return true, i
//! ```
//!
//! A value that crosses a suspend is stored where it is defined and loaded where it is used. Sound because its slot is
//! shared only with values that are never alive at the same time.
//!
//! `points.rs` finds where a coroutine resumes, `recompute.rs` spares cheap values a slot, `frame.rs` lays out the
//! frame, `clear.rs` keeps dead pointers out of it, `rewrite.rs` makes the resume function, and `protocol.rs` has the
//! frame's header and what `resume` and `await` do with it. `describe.rs` tells what a frame holds.

mod clear;
mod describe;
mod frame;
mod points;
mod protocol;
mod recompute;
mod rewrite;

pub use clear::lent_handles;
pub use frame::estimate_frame_bytes;
pub use points::ResumePoints;
pub use protocol::MAX_HEADER_BYTES;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::analysis::{Components, Effects};
use crate::ir::{Builder, Func, Function, Inst, Module, Op, Place, Record, Suspends, Value};
use crate::passes::Context;
use crate::passes::utils::Splicer;
use clear::Pointers;
use frame::Frame;
use protocol::Protocol;

/// What is left of a coroutine outside its resume function.
struct Ramp {
    /// One block, which takes the coroutine's arguments and returns the first fields of its frame.
    code: Function,
    record: Record,
    /// Where in this frame each frame inside it lies, by the value of its `Start`.
    children: FxHashMap<Value, u32>,
    pointers: Pointers,
}

pub fn needs_splitting(function: &Function) -> bool {
    function.coroutine.is_some() || protocol::has_steps(function)
}

pub fn run(module: &mut Module, context: &mut Context) {
    if !module.defined().any(|(_, function)| needs_splitting(function)) {
        return;
    }
    let order = children_first(module);
    let protocol = Protocol::new(module);
    let effects = Effects::new(module);
    for func in protocol.expand_steps(module, &effects.calls) {
        context.touch(func);
    }
    let mut ramps: FxHashMap<Func, Ramp> = FxHashMap::default();
    for func in order {
        let Module { decls, functions, .. } = &mut *module;
        let header = protocol.header_of(func);
        context.resume_signatures.insert(header.signature);
        let points = ResumePoints::prepare_by(context.knobs.split_analysis, &mut functions[func]);
        recompute::run(&mut functions[func], &points);
        let frame = Frame::plan(&functions[func], &points, |child| decls.records[ramps[&child].record].size);
        let layout = frame.declare(decls, &functions[func], header);
        context.log.record(describe::describe(module, func, (&frame, &layout), &points));
        let places = points.places(&module.functions[func]);
        module.suspends.insert(func, Suspends { places, is_chained: header.is_chained() });
        let Module { decls, functions, .. } = &mut *module;
        let (clears, slots) = clear::plan(&functions[func], decls, &effects, &points, (&frame, &layout), &ramps);
        let pointers = protocol.pointers_of(func, decls, slots);
        let code = rewrite::run(func, &mut functions[func], decls, &protocol, &points, (&frame, &layout), &clears);
        ramps.insert(func, Ramp { code, record: layout.record, children: layout.children, pointers });
        context.touch(func);
    }
    for (func, function) in &mut module.functions {
        if function.insts().any(|inst| matches!(inst.op, Op::Start(..))) {
            expand_starts(func, function, &ramps, &protocol);
            context.touch(func);
        }
    }
}

/// The coroutines, each after those whose frames it holds. What a frame cannot hold goes back to the heap.
fn children_first(module: &mut Module) -> Vec<Func> {
    let children = |function: &Function| -> Vec<usize> {
        let inside = function.insts().filter(|_| function.coroutine.is_some());
        inside
            .filter_map(|inst| if let Op::Start(child, Place::Local) = inst.op { Some(child.index()) } else { None })
            .collect()
    };
    let components = Components::new(&module.functions.values().map(children).collect::<Vec<_>>());
    let mut order: Vec<Func> = components.members.iter().flatten().map(|&node| Func::new(node)).collect();
    order.retain(|&func| module.functions[func].is_defined() && module.functions[func].coroutine.is_some());
    for &func in &order {
        let lent = lent_handles(module, &module.functions[func]);
        for inst in module.functions[func].blocks.values_mut().flat_map(|block| &mut block.insts) {
            match &mut inst.op {
                Op::Start(child, place) if components.share_cycle(func.index(), child.index()) => *place = Place::Heap,
                Op::Start(_, place) if lent.contains(inst.results[0]) => *place = Place::Heap,
                Op::New(_, place) | Op::NewBuffer(_, place) => *place = Place::Heap,
                _ => {}
            }
        }
    }
    order
}

/// Puts a copy of the ramp in the place of each `Start`.
fn expand_starts(func: Func, function: &mut Function, ramps: &FxHashMap<Func, Ramp>, protocol: &Protocol) {
    for block in function.blocks.keys() {
        if !function.blocks[block].insts.iter().any(|inst| matches!(inst.op, Op::Start(..))) {
            continue;
        }
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let Op::Start(child, place) = inst.op else {
                function.blocks[block].insts.push(inst);
                continue;
            };
            let (Ramp { code, record, .. }, handle) = (&ramps[&child], inst.results[0]);
            let mut splicer = Splicer::new(code);
            code.params().iter().zip(&inst.args).for_each(|(&param, &arg)| splicer.bind(param, arg));
            let ramp = splicer.block(function, code.entry());
            function.blocks[block].insts.extend(ramp.insts);
            let mut args = ramp.terminator.args;
            let op = match ramps.get(&func).and_then(|parent| parent.children.get(&handle)) {
                Some(&offset) => {
                    args.insert(0, function.params()[0]);
                    Op::NewInside(*record, offset)
                }
                None => Op::New(*record, place),
            };
            let mut builder = Builder::new(function, block, inst.pos);
            builder.push(Inst { op, args, ..inst });
            protocol.header_of(child).link_to_itself(&mut builder, handle);
        }
    }
}
