//! Superblock formation (Hwu et al., 1993): takes a rare call out of a hot loop, by making a loop of the rest.
//!
//! ```text
//!                                         b4(i): jump b1(i)
//! b1(i): branch full, b2, b3              b1(i): branch full, b2, b3
//! b2:    reserve a, n;  jump b3     =>    b3:    …  branch c, b1(i + 1), b9
//! b3:    …  branch c, b1(i + 1), b9       b2:    reserve a, n
//!                                                …  branch c, b4(i + 1), b9
//! ```
//!
//! The rare path finishes its iteration in a copy, and enters the loop afresh. What only that path changed, such as the buffer
//! of an array that grows, is then invariant, and the loop can have a fast version. Sound because blocks are only copied.

use crate::analysis::Loop;
use crate::ir::{Block, Edge, Function, Op, Terminator, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::Region;

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let (cfg, counts, knobs) = (function.cfg(), function.block_counts(), local.knobs);
    let (mut changed, mut growth_left) = (false, knobs.unroll_growth);
    for it in loops.iter().filter(|it| it.is_innermost) {
        let (Some(back), count) = (it.back_edge(), counts[it.header]) else { continue };
        let has =
            |block: Block, test: &dyn Fn(Op) -> bool| function.blocks[block].insts.iter().any(|inst| test(inst.op));
        let calls = |block: Block| has(block, &|op| local.machine.is_call(op));
        // A push that some iterations skip leaves the length without a form, so little would be gained.
        let always_pushes = |block: Block| {
            has(block, &|op| matches!(op, Op::Reserve(_)))
                && cfg.predecessors(block).all(|test| cfg.dominators().dominates(test, back.from))
        };
        let rare: Vec<Block> =
            it.blocks.iter().copied().filter(|&block| calls(block) || always_pushes(block)).collect();
        let size = it.size(function);
        if !rare.is_empty()
            && rare.iter().map(|&block| counts[block]).sum::<f64>() < knobs.unroll_rare_share * count
            && !rare.contains(&it.header)
            && count > knobs.carry_push_iterations * counts[it.preheader]
            && size <= knobs.unroll_size.min(growth_left)
            && local.hotness.is_worth_growing(function, count, knobs)
            && !it.has_local_objects(function)
        {
            divert(function, it, &rare);
            (changed, growth_left) = (true, growth_left - size);
        }
    }
    if changed {
        restore_ssa(function);
    }
    changed
}

fn divert(function: &mut Function, of: &Loop, rare: &[Block]) {
    let outer = function.add_block_like(of.header);
    function.blocks[outer].terminator = Terminator::jump(Edge::new(of.header, &function.blocks[outer].params));
    function.edge_mut(of.entry()).target = outer;
    let copy = Region::of(function, &of.blocks).paste(function, 1.0, |target| (target == of.header).then_some(outer));
    for &block in &of.blocks {
        let edges = function.blocks[block].terminator.edges.iter_mut();
        edges.filter(|edge| rare.contains(&edge.target)).for_each(|edge| edge.target = copy.block(edge.target));
    }
}
