//! The textbook answer to what `crossing.rs` asks, for students to compare: LLVM's dataflow over sets of blocks.
//!
//! For each block, `reaching` holds the blocks that lead to it, and `suspended` those that lead to it through a suspend
//! without running again on the way. Both are unions over the predecessors, repeated until nothing changes. A good
//! order saves sweeps, but in any order the sets take blocks² / 4 bytes.

use cranelift_entity::EntityRef;

use crate::ir::{Block, Cfg};

pub struct BlockSets {
    /// A row of `width` words for each block.
    suspended: Vec<u64>,
    width: usize,
    pub sweeps: u32,
}

/// The word of a row that holds a block, and its bit there.
fn bit(block: Block) -> (usize, u64) {
    (block.index() / 64, 1 << (block.index() % 64))
}

/// Copies a row back into its table, and says whether that changed it.
fn update(table: &mut [u64], row: &[u64], block: Block) -> bool {
    let old = &mut table[block.index() * row.len()..][..row.len()];
    let changed = old != row;
    old.copy_from_slice(row);
    changed
}

impl BlockSets {
    /// Each sweep visits the blocks in `order`, which has them all.
    pub fn new(cfg: &Cfg, order: &[Block], resumes_at: impl Fn(Block) -> bool) -> BlockSets {
        let blocks = order.iter().map(|block| block.index() + 1).max().unwrap_or(0);
        let width = blocks.div_ceil(64);
        let (mut reaching, mut suspended) = (vec![0; blocks * width], vec![0; blocks * width]);
        let (mut sweeps, mut changed) = (0, true);
        while std::mem::take(&mut changed) {
            sweeps += 1;
            for &block in order {
                let union_of_predecessors = |table: &[u64]| {
                    let mut union = vec![0; width];
                    for from in cfg.predecessors(block) {
                        union.iter_mut().zip(&table[from.index() * width..]).for_each(|(word, other)| *word |= other);
                    }
                    union
                };
                let mut new_reaching = union_of_predecessors(&reaching);
                let mut new_suspended = union_of_predecessors(if resumes_at(block) { &reaching } else { &suspended });
                let (word, own) = bit(block);
                new_reaching[word] |= own;
                new_suspended[word] &= !own;
                changed |= update(&mut reaching, &new_reaching, block) | update(&mut suspended, &new_suspended, block);
            }
        }
        BlockSets { suspended, width, sweeps }
    }

    /// What both tables took.
    pub fn bytes(&self) -> usize {
        2 * size_of_val(&self.suspended[..])
    }

    pub fn crosses(&self, definition: Block, used: Block) -> bool {
        let (word, bit) = bit(definition);
        self.suspended[used.index() * self.width + word] & bit != 0
    }
}
