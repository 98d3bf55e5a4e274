//! The shape of a function's control flow: predecessors and reverse postorder.

use cranelift_entity::EntityRef;

use super::{Block, Function};

/// One edge, named by the block that it leaves and its index among that block's edges.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Incoming {
    pub from: Block,
    pub edge: usize,
}

/// A snapshot: make a new one after changing an edge. It ignores blocks that the entry does not reach.
pub struct Cfg {
    order: Vec<Block>,
    rank: Vec<u32>,
    /// The edges into block `b` are `incoming[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    incoming: Vec<Incoming>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let order = reverse_postorder(function);
        let mut rank = vec![UNREACHED; function.blocks.len()];
        let mut starts = vec![0; function.blocks.len() + 1];
        for (position, &block) in order.iter().enumerate() {
            rank[block.index()] = position as u32;
            for successor in function.blocks[block].successors() {
                starts[successor.index() + 1] += 1;
            }
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut next = starts.clone();
        let mut incoming = vec![Incoming { from: function.entry(), edge: 0 }; starts[starts.len() - 1] as usize];
        for &from in &order {
            for (edge, successor) in function.blocks[from].successors().enumerate() {
                incoming[next[successor.index()] as usize] = Incoming { from, edge };
                next[successor.index()] += 1;
            }
        }
        Cfg { order, rank, starts, incoming }
    }

    /// Reverse postorder: a block comes before its successors, except along the edges that close a cycle.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The block's position in [`order`](Cfg::order).
    pub fn rank(&self, block: Block) -> usize {
        self.rank[block.index()] as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block.index()] != UNREACHED
    }

    /// The edges into a block, in the order of their sources.
    pub fn incoming(&self, block: Block) -> &[Incoming] {
        &self.incoming[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// With a repeat for each further edge from the same block.
    pub fn predecessors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.incoming(block).iter().map(|incoming| incoming.from)
    }

    /// Whether an edge between the two closes a cycle.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.rank(to) <= self.rank(from)
    }
}

/// Visits the last successor first, so that the first one follows its block and the order reads like the source.
fn reverse_postorder(function: &Function) -> Vec<Block> {
    let edges = |block: Block| &function.blocks[block].terminator.edges;
    let mut seen = vec![false; function.blocks.len()];
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut path = vec![(function.entry(), edges(function.entry()).len())];
    seen[function.entry().index()] = true;
    while let Some((block, remaining)) = path.last_mut() {
        if *remaining == 0 {
            order.push(*block);
            path.pop();
            continue;
        }
        *remaining -= 1;
        let successor = edges(*block)[*remaining].target;
        if !std::mem::replace(&mut seen[successor.index()], true) {
            path.push((successor, edges(successor).len()));
        }
    }
    order.reverse();
    order
}
