//! IR to IR. This file is the pipeline table; `manager/` has the loop that runs, verifies, times and prints it.

mod coro;
mod count;
mod ipo;
mod late;
mod loops;
mod manager;
mod memory;
mod scalar;
mod utils;

pub use late::layout::function_order;
pub use manager::{
    Context, END, Edit, Failure, History, PLUGIN, Plugin, Role, Row, Runner, START, Settings, Stage, Statistics,
};

use crate::analysis::Loop;
use crate::ir::{Function, Module};
use coro::{chunk, elide, forget, split};
use count::{batch, observe, tally};
use ipo::{contexts, inline, outline, promote, propagate, prune, specialize, tre, unbox};
use late::{isolate, layout, schedule, size};
use loops::{nest, peel, rotate, stride, superblock, unroll, version};
use manager::Local;
use memory::{capacity, carry, defer, dse, fields, flatten, initialize, partition, pre, presize, room, sroa, stack};
use scalar::{
    between, bounds, cfg, dce, divrem, fold, gvn, inside, masks, motion, prove, reassociate, sccp, select, slp,
    strength, thread,
};

pub struct Pass {
    pub name: &'static str,
    /// The pass that this is a stage of, or else its own name. Decisions go under that name, and `--disable` of it
    /// disables all of its stages.
    pub family: &'static str,
    pub about: &'static str,
    /// The lowest level that runs it. Level 0 is what no program can do without.
    pub level: u8,
    run: Run,
}

enum Run {
    /// On every function that has changed since last time, in parallel. Says whether it changed anything.
    Function(fn(&mut Function, &mut Local) -> bool),
    /// The same, for one that is given the function's loops, each with a preheader. It skips coroutines that are not split.
    Loops(fn(&mut Function, &[Loop], &mut Local) -> bool),
    /// Reports what it changes with [`Context::touch`].
    Module(fn(&mut Module, &mut Context)),
}

macro_rules! passes {
    ($($id:ident $name:literal $(of $family:literal)?, O $level:literal, $kind:ident($run:path), $about:literal;)*) => {
        $(const $id: Step = Step::Pass(&Pass {
            name: $name,
            family: [$($family,)? $name][0],
            about: $about,
            level: $level,
            run: Run::$kind($run),
        });)*
        const EVERY_PASS: &[Step] = &[$($id,)*];
    };
}

passes! {
    FOLD "fold", O 1, Function(fold::run), "Fold constants, and simplify instructions and block parameters";
    CFG "cfg", O 1, Function(cfg::run), "Merge blocks, and bypass empty ones";
    GVN "gvn", O 1, Function(gvn::run), "Reuse values, loads and tests that were computed before";
    SROA "sroa", O 1, Function(sroa::run), "Turn objects that never escape into plain values";
    THREAD "thread", O 1, Function(thread::run), "Take an edge past a branch that it decides";
    DCE "dce", O 1, Function(dce::run), "Remove values that nothing needs";
    PRUNE "prune", O 0, Module(prune::run), "Remove functions that nothing reaches";
    TRE "tre", O 1, Module(tre::recursion_to_loops), "Turn self recursion into a loop";
    JUMPS "jumps" of "tre", O 1, Module(tre::calls_to_jumps), "Turn other tail calls into jumps";
    INLINE "inline", O 2, Module(inline::run), "Inline calls by cost and benefit";
    EXITS "exits" of "inline", O 2, Module(inline::early_exits), "Inline a callee's early exit alone";
    PROMOTE "promote", O 2, Module(promote::run), "Call a function value's usual targets directly";
    RESUMES "resumes" of "promote", O 2, Module(promote::resumes), "Resume the usual coroutines of a type directly";
    PROPAGATE "propagate", O 2, Module(propagate::run), "Propagate constants through calls, fields and globals";
    SPECIALIZE "specialize", O 2, Module(specialize::run), "Copy a function for the function values that it is given";
    CONTEXTS "contexts", O 2, Module(contexts::run), "Copy a function for a caller that uses it differently";
    FUSE "fuse" of "elide", O 2, Module(elide::fuse), "Merge a coroutine into the code that steps or awaits it";
    FORGET "forget" of "elide", O 2, Function(forget::run), "Drop the pointers that a fused coroutine is done with";
    ELIDE "elide", O 1, Module(elide::place), "Put frames on the stack or inside the awaiting frame";
    SPLIT "split", O 0, Module(split::run), "Turn each coroutine into a frame and a function that resumes it";
    CHUNK "chunk", O 0, Module(chunk::run), "Cut a huge function into pieces";
    UNBOX "unbox", O 2, Module(unbox::run), "Pass small objects that never change as their fields";
    PEEL "peel" of "unroll", O 2, Loops(peel::run), "Unroll a loop of a few known iterations completely";
    SCCP "sccp", O 2, Function(sccp::run), "Follow constants and known bits through branches and loops";
    PROVE "prove", O 2, Function(prove::run), "Settle comparisons and bounds checks by the ranges of integers";
    PRESPLIT "presplit" of "prove", O 2, Function(prove::before_splitting), "Do the same in coroutines, before they are split";
    SELECT "select", O 2, Function(select::run), "Turn a branch that may go either way into a select";
    BETWEEN "between" of "select", O 2, Function(between::run), "Test both ends of a range with one comparison";
    ROTATE "rotate", O 2, Loops(rotate::run), "Move a loop's test to its end";
    STRENGTH "strength", O 1, Function(strength::run), "Divide and multiply by constants cheaply";
    DIVREM "divrem" of "strength", O 1, Function(divrem::run), "Work out a remainder from the quotient";
    INDEXES "indexes" of "strength", O 1, Function(fold::indexes), "Move the constant of an index into its address";
    MASKS "masks", O 2, Function(masks::run), "Drop a mask that no use needs";
    LICM "licm", O 2, Loops(motion::hoist), "Move what does not change out of loops";
    CARRY "carry", O 2, Loops(carry::run), "Keep a field or element that a loop changes in a register";
    ROOM "room" of "carry", O 2, Loops(room::run), "Test for room in an array outside `reserve`, so that a loop can carry its parts";
    PRESIZE "presize", O 2, Loops(presize::run), "Give an array that a counted loop fills its room once";
    INITIALIZE "initialize" of "dse", O 2, Function(initialize::run), "Make a store to a new object part of its allocation";
    INSIDE "inside" of "prove", O 2, Function(inside::run), "Let one comparison test `i < len` and check the index";
    SINK "sink", O 2, Function(motion::sink), "Move work down to the paths that need it";
    PRE "pre", O 2, Function(pre::run), "Load only on the ways into a block that lack the value";
    DSE "dse", O 2, Function(dse::run), "Remove stores that nothing can read";
    PARTITION "partition", O 2, Module(partition::run), "Tell apart the arrays and structs of one type that never meet";
    FLATTEN "flatten", O 2, Module(flatten::run), "Store an object's fields in the struct or array that owns it";
    DEFER "defer", O 2, Function(defer::run), "Make an object that seldom escapes only where it does";
    STACK "stack", O 2, Module(stack::run), "Put objects and arrays that do not escape on the stack";
    FIELDS "fields", O 2, Module(fields::run), "Put a struct's hot fields first, and split the cold ones off";
    CAPACITY "capacity", O 2, Function(capacity::run), "Start an array with the room that it usually comes to need";
    VERSION "version", O 2, Loops(version::run), "Copy a nest of loops for its usual trip count or function value";
    OBSERVE "observe", O 2, Module(observe::run), "When counting, also record trip counts, mispredictions and allocations";
    TALLY "tally", O 2, Function(tally::run), "When counting, merge the additions to one counter";
    BATCH "batch" of "tally", O 2, Loops(batch::run), "When counting, keep a loop's counters in registers";
    NEST "nest" of "unroll", O 2, Loops(nest::run), "Let one guard answer for the bounds checks of a whole nest";
    UNROLL "unroll", O 2, Loops(unroll::run), "Give a loop a fast version: unchecked, unrolled and in vectors";
    SUPERBLOCK "superblock" of "unroll", O 2, Loops(superblock::run), "Take a rare call out of a hot loop";
    VECTORIZE "vectorize", O 2, Function(slp::run), "Use vectors: in the fast version of a loop, and for adjacent floats";
    BOUNDS "bounds", O 2, Function(bounds::run), "Merge the bounds checks of indexes that are a constant apart";
    STRIDE "stride" of "strength", O 2, Loops(stride::run), "Give an index that takes arithmetic a counter of its own";
    REASSOCIATE "reassociate", O 2, Function(reassociate::run), "Shorten the chain of a running total of integers";
    OUTLINE "outline", O 2, Module(outline::run), "Move large cold regions into functions of their own";
    SCHEDULE "schedule", O 2, Function(schedule::run), "Arrange a loop so that each variable can stay in one register";
    ISOLATE "isolate", O 2, Loops(isolate::run), "Give a hot loop its own copies of values, and so its own registers";
    SIZE "size", O 1, Function(size::run), "Choose the functions to optimize for size";
    LAYOUT "layout", O 1, Function(layout::run), "Order blocks so that hot paths fall through";
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Pass(&'static Pass),
    /// Until nothing changes, but at most this often. Function passes that reach the limit are not taken up again until
    /// another pass changes the function.
    Repeat(u32, &'a [Step<'a>]),
}

const CLEAN_UP: Step = Step::Repeat(12, &[FOLD, CFG, GVN, SROA, DCE, THREAD]);

/// Each feeds the others: fusing an adapter reveals its source and its closure, and inlining reveals a fresh coroutine.
const EXPAND: Step = Step::Repeat(24, &[TRE, INLINE, CLEAN_UP, FUSE, CLEAN_UP, PRUNE]);

pub const PIPELINE: &[Step] = &[
    CONTEXTS,
    PRUNE,
    CLEAN_UP,
    EXPAND,
    Step::Repeat(3, &[PROPAGATE, SPECIALIZE, CLEAN_UP, PRUNE]),
    // Only now, so that no guard is spent on a call that inlining makes direct anyway.
    PROMOTE,
    CLEAN_UP,
    EXPAND,
    // Once inlining has given each caller its own code, and before frames hold references under names that overlap.
    PARTITION,
    PROPAGATE,
    CLEAN_UP,
    // While a coroutine's variables are still values, and with each class of arrays on its own.
    Step::Repeat(3, &[FLATTEN, CLEAN_UP]),
    FORGET,
    PRESPLIT,
    CLEAN_UP,
    ELIDE,
    SPLIT,
    CLEAN_UP,
    // A resume is now an ordinary call.
    RESUMES,
    Step::Repeat(3, &[TRE, INLINE, CLEAN_UP, PRUNE]),
    DEFER,
    UNBOX,
    CLEAN_UP,
    EXITS,
    // Once the objects that need no memory have gone.
    FIELDS,
    // After the last inlining, whose budgets are for whole functions. What follows works on the pieces, in parallel.
    CHUNK,
    CLEAN_UP,
    Step::Repeat(4, &[PEEL, CLEAN_UP]),
    SCCP,
    PROVE,
    CLEAN_UP,
    Step::Repeat(3, &[BETWEEN, INSIDE, SELECT, CLEAN_UP]),
    // After splitting, which needs a loop's first iteration to look like all the others.
    ROTATE,
    CLEAN_UP,
    PROPAGATE,
    LICM,
    // While the loop is still there: `version` may have it unrolled completely.
    PRESIZE,
    // Once a bound is loaded outside its nest, and before a guard is spent on checks that a constant settles.
    VERSION,
    Step::Repeat(3, &[CLEAN_UP, PEEL]),
    LICM,
    NEST,
    ROOM,
    SUPERBLOCK,
    LICM,
    CARRY,
    PRE,
    CLEAN_UP,
    DSE,
    // Before the fast versions too, whose exit tests say nothing of ranges.
    STRENGTH,
    // Before the fast versions, so that they are made of code without probes.
    OBSERVE,
    UNROLL,
    CLEAN_UP,
    TALLY,
    BOUNDS,
    STRIDE,
    REASSOCIATE,
    STRENGTH,
    DIVREM,
    INDEXES,
    MASKS,
    LICM,
    CLEAN_UP,
    DSE,
    INITIALIZE,
    VECTORIZE,
    DCE,
    // Last, since it turns checks into branches.
    BATCH,
    SINK,
    // After the last inlining, since a tail call must not outlive a frame on its caller's stack.
    JUMPS,
    PRUNE,
    CAPACITY,
    OUTLINE,
    STACK,
    SCHEDULE,
    ISOLATE,
    SIZE,
    LAYOUT,
];

pub fn all() -> impl Iterator<Item = &'static Pass> {
    EVERY_PASS.iter().filter_map(|step| match *step {
        Step::Pass(pass) => Some(pass),
        Step::Repeat(..) => None,
    })
}

/// What changes can go under: each pass, and the plugins.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|pass| pass.name).chain([PLUGIN])
}

pub fn find(name: &str) -> Option<&'static Pass> {
    all().find(|pass| pass.name == name)
}

// Last, since it uses the `passes!` macro.
#[cfg(test)]
mod lab;
