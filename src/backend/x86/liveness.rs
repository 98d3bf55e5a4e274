//! Which locations hold a value that may yet be read, as each block starts.

use super::code::{Block, Code};
use super::locations::Locations;

pub struct Liveness {
    pub live_in: Vec<Locations>,
}

impl Liveness {
    pub fn new(code: &Code) -> Liveness {
        let summary = |block: &Block| {
            let written = block.insts.iter().fold(Locations::NONE, |all, inst| all | inst.writes);
            (block.insts.iter().rev().fold(block.tested_flags(), |live, inst| inst.live_before(live)), written)
        };
        let (mut live_in, written): (Vec<Locations>, Vec<Locations>) = code.blocks.iter().map(summary).unzip();
        let predecessors = code.predecessors();
        // A block is taken up again only when its set has grown, which it can do once for each location.
        let (mut pending, mut is_pending) = (Vec::from_iter(0..code.blocks.len()), vec![true; code.blocks.len()]);
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            for &earlier in &predecessors[block] {
                let added = live_in[block] - written[earlier] - live_in[earlier];
                live_in[earlier] |= added;
                if !added.is_empty() && !std::mem::replace(&mut is_pending[earlier], true) {
                    pending.push(earlier);
                }
            }
        }
        Liveness { live_in }
    }

    /// What is live after a block's last instruction.
    pub fn at_end(&self, block: &Block) -> Locations {
        block.successors().iter().fold(block.tested_flags(), |live, &next| live | self.live_in[next])
    }

    /// Fills `after` with what is live after each of a block's instructions.
    pub fn after_each(&self, block: &Block, after: &mut Vec<Locations>) {
        let mut live = self.at_end(block);
        after.resize(block.insts.len(), Locations::NONE);
        for (inst, after) in block.insts.iter().zip(after).rev() {
            *after = live;
            live = inst.live_before(live);
        }
    }
}
