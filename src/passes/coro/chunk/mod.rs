//! Cuts a huge function into pieces, because register allocation takes time that grows with values × blocks (Hank, Hwu
//! and Rau, 1995).
//!
//! ```text
//! fn f(x):                     fn f(x):                          fn f.piece1(frame, door):
//!     y = mul x, x                 frame = new "stack of f" local    x = load frame.0
//!     … very long …     =>         store frame.0, x                  store frame.0, mul x, x
//!     return y                     return call f.piece1(frame, 0)    … tail_call f.piece2(frame, 0)
//! ```
//!
//! It is coroutine splitting with other suspends: a value that crosses from piece to piece is stored where it is
//! defined and loaded where it is used, and values that are never alive together share a slot. The frame is on the
//! function's stack, and its dead pointers are cleared. Pieces go on to each other by tail calls, and leave a `become`
//! for the function itself to make, so neither needs more stack each time round.
//!
//! `cuts.rs` chooses the pieces, `frame.rs` lays out the frame, and `rewrite.rs` makes the functions.

mod cuts;
mod frame;
mod rewrite;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::elide::{ON_HEAP, ON_STACK};
use crate::analysis::Effects;
use crate::decide::Decision;
use crate::ir::{Callee, Const, Flow, Func, Function, Module, Op, Place, Sig};
use crate::passes::Context;
use cuts::Cuts;
use frame::Frame;

/// How many pieces a function of just `chunk.size` would make.
const PIECES_AT_LIMIT: u32 = 8;

pub fn run(module: &mut Module, context: &mut Context) {
    let limit = context.knobs.chunk_size;
    let huge: Vec<(Func, u32)> = (module.defined())
        .map(|(func, function)| (func, function.blocks.values().map(cuts::weight).sum()))
        .filter(|&(func, size)| size > limit && !has_coroutines(&module.functions[func]))
        .filter(|&(func, _)| !module.functions[func].has_vectors())
        .collect();
    if huge.is_empty() {
        return;
    }
    let effects = Effects::new(module);
    let mut names = module.fresh_names();
    for (func, size) in huge {
        let function = &module.functions[func];
        let decision = Decision::new("chunk", func, function.pos, None, function.entry_count)
            .with_numbers(&[("instructions", size.into()), ("limit", limit.into())])
            .applied("cut into pieces", format!("it has {size} > {limit} instructions (chunk.size)"));
        if !context.decide(module, decision) {
            continue;
        }
        move_local_objects_to_heap(&mut module.functions[func], func, context);
        make_tail_calls_indirect(module, func);
        let first = module.functions.len();
        let Module { decls, functions, .. } = &mut *module;
        let cuts = Cuts::make(&mut functions[func], (limit / PIECES_AT_LIMIT).max(1), limit);
        let frame = Frame::plan(&functions[func], &cuts, &effects, decls);
        let base = functions[func].name.clone();
        let free_names = std::iter::repeat_with(|| names.next(&base, "piece"));
        for piece in rewrite::run(&mut functions[func], &cuts, frame, Func::new(first), free_names) {
            context.touch(functions.push(piece));
        }
        context.objects[func].clear();
        context.touch(func);
    }
}

/// Only where `split` is disabled, and such IR never reaches the back end.
fn has_coroutines(function: &Function) -> bool {
    function.coroutine.is_some() || function.insts().any(|inst| matches!(inst.op, Op::Start(..)))
}

/// No piece lives long enough to hold them, and inside the frame they would keep their contents alive after their death.
fn move_local_objects_to_heap(function: &mut Function, func: Func, context: &mut Context) {
    let mut places = FxHashSet::default();
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Op::New(_, place) | Op::NewBuffer(_, place) = &mut inst.op {
            *place = Place::Heap;
            places.insert(inst.pos);
        }
    }
    let is_undone = |it: &Decision| it.func == func && it.outcome == ON_STACK && places.contains(&it.pos);
    context.log.undo(is_undone, ON_HEAP, "its caller is cut into pieces (chunk.size)");
}

/// Then the function needs one way out for each signature, however many callees there are.
fn make_tail_calls_indirect(module: &mut Module, func: Func) {
    let mut signatures: FxHashMap<Func, Sig> = FxHashMap::default();
    for block in module.functions[func].blocks.keys() {
        let Flow::TailCall(Callee::Direct(callee)) = module.functions[func].blocks[block].terminator.flow else {
            continue;
        };
        let intern = || module.decls.signatures.intern(module.functions[callee].signature.clone());
        let sig = *signatures.entry(callee).or_insert_with(intern);
        let function = &mut module.functions[func];
        let code = function.constant(Const::Func(callee));
        let terminator = &mut function.blocks[block].terminator;
        terminator.flow = Flow::TailCall(Callee::Indirect(sig));
        terminator.args.insert(0, code);
    }
}
