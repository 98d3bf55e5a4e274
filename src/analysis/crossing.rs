//! Which uses of a value come after a suspend that came after its definition.
//!
//! Number the blocks in reverse postorder. Give each block a label: over all paths to it from a place where the
//! coroutine resumes, the highest that the lowest number on the path can be. A use crosses a suspend just when its
//! block's label is above the number of the definition's block. For the definition dominates the use, so a path to
//! the use that avoids it holds only blocks that it dominates, which are all numbered above it; and a path numbered
//! wholly above it avoids it.
//!
//! This is exact, even on irreducible graphs, and takes one sweep and one integer a block. The textbook dataflow keeps
//! two sets of blocks for each block, which is quadratic.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Cfg, Function};

pub struct Crossing<'a> {
    cfg: &'a Cfg,
    labels: SecondaryMap<Block, Option<u32>>,
}

impl<'a> Crossing<'a> {
    /// `resumes_at` says whether the coroutine can resume at the start of a block.
    pub fn new(function: &Function, cfg: &'a Cfg, resumes_at: impl Fn(Block) -> bool) -> Crossing<'a> {
        let mut labels: SecondaryMap<Block, Option<u32>> = SecondaryMap::with_capacity(function.blocks.len());
        let mut pending = Vec::new();
        for (rank, &block) in cfg.order().iter().enumerate().rev() {
            if resumes_at(block) || cfg.predecessors(block).any(|from| labels[from].is_some()) {
                pending.push(block);
            }
            while let Some(reached) = pending.pop() {
                if cfg.rank(reached) >= rank && labels[reached].is_none() {
                    labels[reached] = Some(rank as u32);
                    pending.extend(function.blocks[reached].successors());
                }
            }
        }
        Crossing { cfg, labels }
    }

    /// For a value defined in one block and used in another that it dominates.
    pub fn crosses(&self, definition: Block, used: Block) -> bool {
        self.labels[used].is_some_and(|label| label as usize > self.cfg.rank(definition))
    }
}
