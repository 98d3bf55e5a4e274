//! Removes the instructions whose results nothing reads, and sinks past a branch those that only one side of it needs.
//!
//! ```text
//!     mov [rsp+8], r11                    add r11, 1
//!     add r11, 1                          cmp r11, rsi
//!     mov [rsp+8], r11          =>        jl  head
//!     cmp r11, rsi                        mov [rsp+8], r11
//!     jl  head
//! ```
//!
//! An instruction only sinks into a block that has no other way in, so it never runs more often than it did (Knoop,
//! Rüthing and Steffen, "Partial Dead Code Elimination", 1994). A call reads the slots in its stack map, so the store of
//! a root sinks toward its safepoints too.

use super::code::{Code, Exit, Inst};
use super::liveness::Liveness;
use super::locations::Locations;

/// The most branches that one instruction sinks past, which keeps the work linear.
const MAX_TIMES_SUNK: u8 = 6;

/// Gives the liveness of what is left.
pub fn remove(code: &mut Code) -> Liveness {
    let mut liveness = Liveness::new(code);
    for (index, block) in code.blocks.iter_mut().enumerate().rev() {
        let mut live = liveness.at_end(block);
        for inst in block.insts.iter_mut().rev() {
            if inst.is_pure() && !inst.writes.meets(live) {
                inst.erase();
            }
            live = inst.live_before(live);
        }
        block.sweep();
        liveness.live_in[index] = live;
    }
    liveness
}

pub fn remove_and_sink(code: &mut Code) {
    let (mut liveness, predecessors) = (remove(code), code.sole_predecessors());
    for index in 0..code.blocks.len() {
        if let Exit::Branch(_, sides) = code.blocks[index].exit {
            sink(code, index, sides, sides.map(|side| predecessors[side].is_some() && side != index), &mut liveness);
        }
    }
}

fn sink(code: &mut Code, index: usize, sides: [usize; 2], is_private: [bool; 2], liveness: &mut Liveness) {
    let block = &mut code.blocks[index];
    // By the instructions that stay, after the current one.
    let (mut read, mut written) = (block.tested_flags(), Locations::NONE);
    let mut sunk: [Vec<Inst>; 2] = Default::default();
    for inst in block.insts.iter_mut().rev() {
        let live = sides.map(|side| liveness.live_in[side]);
        let needs = live.map(|live| live.meets(inst.writes - written));
        let side = usize::from(needs[1]);
        let can_pass =
            !inst.writes.meets(read) && !inst.reads.meets(written) && !inst.writes.meets(written & live[side]);
        if needs[0] != needs[1] && is_private[side] && can_pass && inst.is_pure() && inst.times_sunk < MAX_TIMES_SUNK {
            liveness.live_in[sides[side]] = inst.live_before(live[side]);
            sunk[side].push(Inst { times_sunk: inst.times_sunk + 1, ..*inst });
            inst.erase();
        }
        read = inst.live_before(read);
        written |= inst.writes;
    }
    block.sweep();
    for (side, insts) in sides.into_iter().zip(sunk) {
        code.blocks[side].insts.splice(..0, insts.into_iter().rev());
    }
}
