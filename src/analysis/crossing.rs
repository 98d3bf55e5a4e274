//! Which uses of a value come after a suspend that came after its definition.
//!
//! Number the blocks in reverse postorder. Give each block a label: over all paths to it from a place where the
//! coroutine resumes, the highest that the lowest number on the path can be. A use crosses a suspend just when its
//! block's label is above the number of the definition's block. For the definition dominates the use, so a path to
//! the use that avoids it holds only blocks that it dominates, which are all numbered above it; and a path numbered
//! wholly above it avoids it.
//!
//! This is exact, even on irreducible graphs, and takes one sweep and one integer a block. The textbook dataflow keeps
//! two sets of blocks for each block, which is quadratic; `textbook.rs` has it, to compare.

use cranelift_entity::SecondaryMap;

use super::textbook::BlockSets;
use crate::ir::{Block, Cfg, Function};

/// The textbook's sets for this many blocks take 1 GiB.
const MAX_TEXTBOOK_BLOCKS: usize = 1 << 16;

/// How to find the answers, which are the same either way.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum CrossingMethod {
    Labels,
    /// The textbook's sets, swept in the order of the blocks' numbers.
    BlockOrder,
    /// The same, in reverse postorder.
    ReversePostorder,
}

pub enum Crossing {
    /// Each block's number and its label, or 0 for none.
    Labels(SecondaryMap<Block, (u32, u32)>),
    Sets(BlockSets),
}

impl Crossing {
    /// `resumes_at` says whether the coroutine can resume at the start of a block.
    pub fn new(function: &Function, cfg: &Cfg, resumes_at: impl Fn(Block) -> bool) -> Crossing {
        let mut marks: SecondaryMap<Block, (u32, u32)> = SecondaryMap::new();
        marks.resize(function.blocks.len());
        let mut pending = Vec::new();
        for (rank, &block) in cfg.order().iter().enumerate().rev() {
            marks[block].0 = rank as u32;
            if rank > 0 && (resumes_at(block) || cfg.predecessors(block).any(|from| marks[from].1 != 0)) {
                pending.push(block);
            }
            while let Some(reached) = pending.pop() {
                if cfg.rank(reached) >= rank && marks[reached].1 == 0 {
                    marks[reached].1 = rank as u32;
                    pending.extend(function.blocks[reached].successors());
                }
            }
        }
        Crossing::Labels(marks)
    }

    /// Labels are used, whatever is asked, where the sets would not fit in memory.
    pub fn by(method: CrossingMethod, function: &Function, cfg: &Cfg, resumes_at: impl Fn(Block) -> bool) -> Crossing {
        let order: Vec<Block> = match method {
            CrossingMethod::BlockOrder => function.blocks.keys().collect(),
            CrossingMethod::ReversePostorder => cfg.order().into(),
            CrossingMethod::Labels => return Crossing::new(function, cfg, resumes_at),
        };
        match order.len() {
            ..=MAX_TEXTBOOK_BLOCKS => Crossing::Sets(BlockSets::new(cfg, &order, resumes_at)),
            _ => Crossing::new(function, cfg, resumes_at),
        }
    }

    /// For a value defined in one block and used in another that it dominates.
    pub fn crosses(&self, definition: Block, used: Block) -> bool {
        match self {
            Crossing::Labels(marks) => marks[used].1 > marks[definition].0,
            Crossing::Sets(sets) => sets.crosses(definition, used),
        }
    }

    /// How many sweeps over the blocks it took, and how many bytes.
    pub fn cost(&self) -> (u32, usize) {
        match self {
            Crossing::Labels(marks) => (1, marks.values().len() * size_of::<(u32, u32)>()),
            Crossing::Sets(sets) => (sets.sweeps, sets.bytes()),
        }
    }
}
