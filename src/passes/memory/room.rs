//! Brings the test inside a `reserve` into the open, in a hot loop that pushes to one or two arrays.
//!
//! ```text
//!                                         cap = load "[int]".cap, a
//! reserve "[int]" a, n            =>      branch n <= cap, b2, b1
//!                                     b1: reserve "[int]" a, n
//! ```
//!
//! Only the rare path then reads the length and changes the buffer, so `carry` can keep both in registers. Sound because a
//! `reserve` does nothing while there is room.

use rustc_hash::FxHashSet;

use crate::analysis::{Loop, Site};
use crate::ir::{Binary, Block, Builder, Declarations, Edge, Function, Op, Value};
use crate::passes::Local;

/// The guessed odds that an array has to grow. It doubles, so they fall fast with its length.
const GROWS: f64 = 1.0 / 4096.0;
/// With more arrays than this, a loop has no registers to keep their parts in.
const MAX_ARRAYS: usize = 2;

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let (counts, mut changed) = (function.block_counts(), false);
    for it in loops.iter().filter(|it| it.is_innermost) {
        let contents = || it.blocks.iter().map(|&block| &function.blocks[block]);
        let insts = || contents().flat_map(|data| &data.insts);
        let arrays: FxHashSet<Value> =
            insts().filter(|it| matches!(it.op, Op::Reserve(_))).map(|it| it.args[0]).collect();
        if (1..=MAX_ARRAYS).contains(&arrays.len())
            && local.hotness.is_worth_growing(function, counts[it.header], local.knobs)
            && counts[it.header] > local.knobs.carry_push_iterations * counts[it.preheader]
            && !contents().flat_map(|data| data.definitions()).any(|value| arrays.contains(&value))
            && !insts().any(|inst| local.machine.is_call(inst.op))
        {
            it.blocks.iter().for_each(|&block| expand_in(function, block, counts[block], local));
            changed = true;
        }
    }
    changed
}

fn expand_in(function: &mut Function, block: Block, count: f64, local: &Local) {
    // Last first, so that no instruction moves twice.
    for index in (0..function.blocks[block].insts.len()).rev() {
        if matches!(function.blocks[block].insts[index].op, Op::Reserve(_)) {
            test_for_room(function, local.decls, Site { block, index }, count);
        }
    }
}

/// Moves a `reserve` to a new block, which it gives, and goes there only if the array lacks the room.
pub fn test_for_room(function: &mut Function, decls: &Declarations, site: Site, count: f64) -> Block {
    let (reserve, after) = function.split_at_call(site.block, site.index);
    let Op::Reserve(array) = reserve.op else { unreachable!("the site has a `reserve`") };
    let (grow, parts) = (function.add_block(&[]), decls.array_parts(array).expect("only an array is reserved"));
    let mut builder = Builder::new(function, site.block, reserve.pos);
    let capacity = builder.load(decls, parts.cap, reserve.args[0]);
    let fits = builder.binary(Binary::Le, reserve.args[1], capacity);
    let rare = count * GROWS;
    builder.branch(fits, Edge::new(after, &[]).with_count(count - rare), Edge::new(grow, &[]).with_count(rare));
    builder.block = grow;
    builder.push(reserve);
    builder.jump(Edge::new(after, &[]).with_count(rare));
    grow
}
