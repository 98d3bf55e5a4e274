//! Loop rotation: a loop that tests at its top then takes one branch a turn, not two.
//!
//! ```text
//!     jump b1(0)                          c = lt 0, n
//! b1(i):                                  branch c, b2(0), b3
//!     c = lt i, n               =>    b2(i):
//!     branch c, b2, b3                    …
//! b2: …                                   c = lt next, n
//!     jump b1(next)                       branch c, b2(next), b3
//! ```
//!
//! The edges from outside get a copy of the header, and the original is left as the loop's last block. Sound because a
//! copy does what its original does. The new header is sure to run once the loop is entered, which `licm` relies on.

use super::context::Local;
use crate::analysis::{Loops, block_size};
use crate::ir::{Cfg, Dominators, Flow, Function, Incoming, restore_ssa};

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let counts = function.block_counts();
    let mut chosen = Vec::new();
    for &header in cfg.order().iter().filter(|&&block| loops.is_header(block)) {
        let data = &function.blocks[header];
        let can_leave = |block| function.blocks[block].successors().any(|next| !loops.contains(header, next));
        let (latches, entries): (Vec<Incoming>, Vec<Incoming>) =
            cfg.incoming(header).iter().partition(|edge| loops.contains(header, edge.from));
        if data.terminator.flow == Flow::Branch
            && can_leave(header)
            && !latches.iter().any(|latch| can_leave(latch.from))
            && block_size(data) <= local.knobs.rotate_size
            && !local.hotness.prefers_size(function, counts[header])
        {
            chosen.push((header, entries));
        }
    }
    // Last first, so that a header is copied with its edges already leading to the copies of later ones.
    for (header, entries) in chosen.iter().rev() {
        let copy = function.blocks.push(function.blocks[*header].clone());
        entries.iter().for_each(|&entry| function.edge_mut(entry).target = copy);
    }
    if !chosen.is_empty() {
        restore_ssa(function);
    }
    !chosen.is_empty()
}
