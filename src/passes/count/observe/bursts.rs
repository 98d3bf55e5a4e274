//! When a probe runs: in bursts, between which it costs one countdown.
//!
//! A predictor needs outcomes that follow each other, hence bursts and not single samples. The gaps between them double up to
//! a limit, so rare code is seen whole and hot code all through the run. No clock is read, so a run always counts the same.

use super::new_global;
use crate::analysis::Loop;
use crate::ir::{Binary, Block, Builder, Const, Declarations, Edge, Function, Pos};
use crate::passes::utils::Region;

/// In ticks.
const BURST: i64 = 256;
const LONGEST_GAP: i64 = 1 << 15;
/// So many bursts follow the first without a gap.
const FIRST_BURSTS: i64 = 4;

/// Ends the builder's block with a tick of a new clock. Between bursts it goes on by `plain`, and during one to a new block,
/// where the builder is left.
fn tick(code: &mut Builder, decls: &mut Declarations, plain: Edge) {
    let (clock, gap) = (new_global(decls, "clock"), new_global(decls, "gap"));
    let (globals, watch) = (code.function.constant(Const::Globals), code.function.add_block(&[]));
    let before = code.load(decls, clock, globals);
    let left = code.binary_int(Binary::Add, before, -1);
    code.store(clock, globals, left);
    let is_due = code.binary_int(Binary::Lt, left, 0);
    code.branch(is_due, Edge::new(watch, &[]).with_count(BURST as f64), plain.with_count(LONGEST_GAP as f64));

    code.block = watch;
    let (is_over, last_gap) = (code.binary_int(Binary::Le, left, -BURST), code.load(decls, gap, globals));
    let doubled = code.binary_int(Binary::Shl, last_gap, 1);
    let doubled = code.binary_int(Binary::Or, doubled, 1);
    let next_gap = code.binary_int(Binary::Min, doubled, LONGEST_GAP << FIRST_BURSTS);
    let ticks = code.binary_int(Binary::Shr, next_gap, FIRST_BURSTS);
    for (field, after, during) in [(gap, next_gap, last_gap), (clock, ticks, left)] {
        let value = code.select(is_over, after, during);
        code.store(field, globals, value);
    }
}

/// Runs some code before the block's terminator, during bursts.
pub fn at_end_of(
    function: &mut Function,
    decls: &mut Declarations,
    block: Block,
    write: impl FnOnce(&mut Builder, &mut Declarations),
) {
    let rest = function.split_block(block, function.blocks[block].insts.len());
    let mut code = Builder::new(function, block, Pos::NONE);
    tick(&mut code, decls, Edge::new(rest, &[]));
    write(&mut code, decls);
    code.jump(Edge::new(rest, &[]));
}

/// Gives a loop a copy that takes its iterations during bursts, and gives that one's blocks. The loop itself only ticks as it
/// starts, and so can still be unrolled. Call `restore_ssa` afterwards.
pub fn in_copy_of(function: &mut Function, decls: &mut Declarations, of: &Loop) -> Vec<Block> {
    let start = function.add_block_like(of.header);
    function.edge_mut(of.entry()).target = start;
    let copy = Region::of(function, &of.blocks).paste(function, 1.0, |target| (target == of.header).then_some(start));
    let args = function.blocks[start].params.clone();
    let mut code = Builder::new(function, start, Pos::NONE);
    tick(&mut code, decls, Edge::new(of.header, &args));
    code.jump(Edge::new(copy.block(of.header), &args));
    of.blocks.iter().map(|&block| copy.block(block)).collect()
}
