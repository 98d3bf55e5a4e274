//! Removes jumps: those to jumps, the second one of a loop's latch, and those to a return.
//!
//! The allocator puts the moves of a back edge in a block of their own, which costs every iteration a jump:
//!
//! ```text
//! head: …                     head: …
//!       jge exit                    mov r8, r11
//!       mov r8, r11     =>          jl  head
//!       jmp head              exit:
//! exit:
//! ```
//!
//! Sound if the exit does not need what the moves overwrite. If it does, `placement.rs` puts the moves before the header.

use super::coalesce::free_latch_sources;
use super::code::{Code, Exit};
use super::liveness::Liveness;
use super::locations::Locations;

/// How many empty blocks an edge is taken past. They may form an endless loop.
const MAX_HOPS: usize = 8;
/// The most moves that a loop's last iteration makes in vain.
const MAX_HOISTED: usize = 3;
/// The most instructions, with the `ret`, that are copied to save a jump to them.
const MAX_RETURN: usize = 4;

/// Takes edges past empty blocks, joins blocks that only lead to each other, and drops those that nothing reaches.
pub fn simplify(code: &mut Code) {
    let onward = |block: usize| match code.blocks[block].exit {
        Exit::Jump(next) if code.blocks[block].insts.is_empty() => next,
        _ => block,
    };
    let ends: Vec<usize> = (0..code.blocks.len()).map(|block| (0..MAX_HOPS).fold(block, |at, _| onward(at))).collect();
    for block in &mut code.blocks {
        block.successors_mut().iter_mut().for_each(|next| *next = ends[*next]);
        if let Exit::Branch(_, [taken, other]) = block.exit
            && taken == other
        {
            block.exit = Exit::Jump(taken);
        }
    }
    drop_unreachable(code);
    let mut order = vec![0];
    for (index, predecessor) in code.sole_predecessors().into_iter().enumerate().skip(1) {
        let last = order[order.len() - 1];
        if predecessor.is_some() && matches!(code.blocks[last].exit, Exit::Jump(next) if next == index) {
            let (next, joined) = (std::mem::take(&mut code.blocks[index]), &mut code.blocks[last]);
            joined.insts.extend(next.insts);
            (joined.exit, joined.odds, joined.origin) = (next.exit, next.odds, next.origin);
        } else {
            order.push(index);
        }
    }
    code.reorder(&order);
}

pub fn drop_unreachable(code: &mut Code) {
    let (mut is_reached, mut pending) = (vec![false; code.blocks.len()], vec![0]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend(code.blocks[block].successors());
        }
    }
    if is_reached.contains(&false) {
        code.reorder(&Vec::from_iter((0..is_reached.len()).filter(|&block| is_reached[block])));
    }
}

/// A block of nothing but moves, on the back edge of the branch just before it.
struct LatchMoves {
    block: usize,
    exit: usize,
}

fn latch_moves(code: &Code) -> Vec<LatchMoves> {
    let predecessors = code.sole_predecessors();
    let examine = |block: usize| {
        let (latch, moves) = (&code.blocks[block - 1], &code.blocks[block]);
        let (&Exit::Branch(_, sides), &Exit::Jump(header)) = (&latch.exit, &moves.exit) else { return None };
        let is_back_edge = header < block && predecessors[block] == Some(block - 1) && !moves.is_cold;
        let exit = if sides[0] == block { sides[1] } else { sides[0] };
        (is_back_edge && moves.insts.iter().all(|inst| code.effects.as_move(&inst.x86).is_some()))
            .then_some(LatchMoves { block, exit })
    };
    (1..code.blocks.len()).filter_map(examine).collect()
}

pub fn hoist_latch_moves(code: &mut Code) {
    let found = latch_moves(code);
    if found.is_empty() {
        return;
    }
    let liveness = Liveness::new(code);
    for LatchMoves { block, exit } in found {
        let moves = &mut code.blocks[block].insts;
        let written = moves.iter().fold(Locations::NONE, |all, inst| all | inst.writes);
        if moves.len() <= MAX_HOISTED && !liveness.live_in[exit].meets(written) {
            let moves = std::mem::take(moves);
            code.blocks[block - 1].insts.extend(moves);
        }
    }
    simplify(code);
    free_latch_sources(code);
}

/// Each path to a short return gets its own, which then restores only the registers that the path has used.
pub fn copy_returns(code: &mut Code) {
    if code.is_small {
        return;
    }
    for index in 0..code.blocks.len() {
        let Exit::Jump(next) = code.blocks[index].exit else { continue };
        let target = &code.blocks[next];
        let is_short =
            target.insts.len() <= MAX_RETURN && target.insts.iter().rev().skip(1).all(|inst| !inst.is_control());
        if matches!(target.exit, Exit::Return) && is_short && next != index + 1 && !code.blocks[index].is_cold {
            let insts = target.insts.clone();
            code.blocks[next].count = (code.blocks[next].count - code.blocks[index].count).max(0.0);
            code.blocks[index].insts.extend(insts);
            code.blocks[index].exit = Exit::Return;
        }
    }
    drop_unreachable(code);
}
