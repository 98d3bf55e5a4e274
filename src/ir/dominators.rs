//! The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::{Block, Cfg};

/// Block `a` dominates block `b` if every path from the entry to `b` passes `a`. Only reachable blocks may be asked.
pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// The positions in `preorder` of each block's subtree.
    subtree: SecondaryMap<Block, Range<u32>>,
    preorder: Vec<Block>,
}

impl Dominators {
    pub(super) fn new(cfg: &Cfg) -> Dominators {
        let order = cfg.order();
        let parents = parents_by_rank(cfg);
        let mut sizes = vec![1; order.len()];
        for rank in (1..order.len()).rev() {
            sizes[parents[rank]] += sizes[rank];
        }
        let mut tree =
            Dominators { parent: SecondaryMap::new(), subtree: SecondaryMap::new(), preorder: order.to_vec() };
        let mut next_child = vec![1; order.len()];
        tree.subtree[order[0]] = 0..sizes[0];
        for rank in 1..order.len() {
            let start = next_child[parents[rank]];
            next_child[parents[rank]] += sizes[rank];
            next_child[rank] = start + 1;
            tree.parent[order[rank]] = Some(order[parents[rank]]);
            tree.subtree[order[rank]] = start..start + sizes[rank];
            tree.preorder[start as usize] = order[rank];
        }
        tree
    }

    /// The immediate dominator; the entry has none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Every block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.subtree[a].contains(&self.subtree[b].start)
    }

    /// Each block, then all that it dominates. Siblings are in reverse postorder, so a block also comes after the
    /// sources of its forward edges.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The positions in [`preorder`](Dominators::preorder) of the blocks that this one dominates.
    pub fn subtree(&self, block: Block) -> Range<u32> {
        self.subtree[block].clone()
    }

    /// For each block, the joins where its dominance ends.
    pub fn frontiers(&self, cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
        let mut frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
        for &join in cfg.order() {
            for mut runner in cfg.predecessors(join) {
                while Some(runner) != self.parent(join) && frontiers[runner].last() != Some(&join) {
                    frontiers[runner].push(join);
                    runner = self.parent(runner).expect("the entry dominates every join");
                }
            }
        }
        frontiers
    }
}

fn parents_by_rank(cfg: &Cfg) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; cfg.order().len()];
    parents[0] = 0;
    // Marks the blocks already climbed for the current join, or a join of many deep blocks would be quadratic.
    let mut climbed = vec![0; parents.len()];
    let mut visit = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (rank, &block) in cfg.order().iter().enumerate().skip(1) {
            visit += 1;
            let mut common = UNKNOWN;
            for mut other in cfg.predecessors(block).map(|from| cfg.rank(from)) {
                if parents[other] == UNKNOWN {
                    continue;
                }
                if common == UNKNOWN {
                    common = other;
                }
                while other != common && climbed[other] != visit {
                    let deeper = if other > common { &mut other } else { &mut common };
                    climbed[*deeper] = visit;
                    *deeper = parents[*deeper];
                }
            }
            changed |= std::mem::replace(&mut parents[rank], common) != common;
        }
    }
    debug_assert!(cfg.order()[0].index() == 0, "the entry comes first");
    parents
}
