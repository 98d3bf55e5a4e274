//! Natural loops and how they nest. A cycle with two ways in is not a natural loop, and is not found.

use cranelift_entity::SecondaryMap;

use super::{Block, Cfg, Dominators};

/// A loop is named by its header.
pub struct Loops {
    innermost: SecondaryMap<Block, Option<Block>>,
    /// For each header, that of the loop around it.
    parent: SecondaryMap<Block, Option<Block>>,
    /// For each header, its position in a preorder of the tree of loops, and the end of its subtree there.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Loops {
    pub(super) fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops =
            Loops { innermost: SecondaryMap::new(), parent: SecondaryMap::new(), span: SecondaryMap::new() };
        // Inner loops first; each then stands for all of its blocks, so every edge is walked once.
        let mut absorbed_by: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        for &header in cfg.order().iter().rev() {
            let mut pending: Vec<Block> =
                cfg.predecessors(header).filter(|&latch| dominators.dominates(header, latch)).collect();
            if !pending.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(start) = pending.pop() {
                let block = std::iter::successors(Some(start), |&block| absorbed_by[block]).last().unwrap_or(start);
                if block != start {
                    absorbed_by[start] = Some(block);
                }
                if block == header {
                    continue;
                }
                absorbed_by[block] = Some(header);
                match loops.innermost[block] {
                    Some(inner) => loops.parent[inner] = Some(header),
                    None => loops.innermost[block] = Some(header),
                }
                pending.extend(cfg.predecessors(block));
            }
        }
        loops.number(cfg);
        loops
    }

    fn number(&mut self, cfg: &Cfg) {
        let headers: Vec<Block> = cfg.order().iter().copied().filter(|&block| self.is_header(block)).collect();
        let mut nested: SecondaryMap<Block, u32> = SecondaryMap::new();
        for &header in headers.iter().rev() {
            self.parent[header].into_iter().for_each(|outer| nested[outer] += 1 + nested[header]);
        }
        let (mut next_inner, mut next_outermost) = (SecondaryMap::<Block, u32>::new(), 0);
        for &header in &headers {
            let next = self.parent[header].map_or(&mut next_outermost, |outer| &mut next_inner[outer]);
            let start = std::mem::replace(next, *next + 1 + nested[header]);
            (self.span[header], next_inner[header]) = ((start, *next), start + 1);
        }
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block] == Some(block)
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        let (start, end) = self.span[header];
        self.innermost[block].is_some_and(|inner| (start..end).contains(&self.span[inner].0))
    }

    /// The loops that hold the block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(self.innermost[block], |&inner| self.parent[inner])
    }

    /// Whether an edge between the two leaves the innermost loop of the first.
    pub fn exits(&self, from: Block, to: Block) -> bool {
        self.innermost[from].is_some_and(|header| !self.contains(header, to))
    }
}
