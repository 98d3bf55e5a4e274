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
        let successors = Successors::new(function);
        let order = reverse_postorder(function.entry(), &successors);
        let mut rank = vec![UNREACHED; function.blocks.len()];
        // Each entry is first the end of its block's edges, and comes down to their start as they are filled in.
        let mut starts = vec![0; function.blocks.len() + 1];
        for (position, &block) in order.iter().enumerate() {
            rank[block.index()] = position as u32;
            successors.of(block).iter().for_each(|successor| starts[successor.index()] += 1);
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut incoming = vec![Incoming { from: function.entry(), edge: 0 }; starts[starts.len() - 1] as usize];
        for &from in order.iter().rev() {
            for (edge, successor) in successors.of(from).iter().enumerate().rev() {
                starts[successor.index()] -= 1;
                incoming[starts[successor.index()] as usize] = Incoming { from, edge };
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

/// The targets of all edges, packed, so that walking a large graph does not drag its blocks through the cache.
struct Successors {
    starts: Vec<u32>,
    targets: Vec<Block>,
}

impl Successors {
    fn new(function: &Function) -> Successors {
        let blocks = function.blocks.len();
        let (mut starts, mut targets) = (Vec::with_capacity(blocks + 1), Vec::with_capacity(2 * blocks));
        starts.push(0);
        for data in function.blocks.values() {
            targets.extend(data.successors());
            starts.push(targets.len() as u32);
        }
        Successors { starts, targets }
    }

    fn of(&self, block: Block) -> &[Block] {
        &self.targets[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// Visits the last successor first, so that the first one follows its block and the order reads like the source.
fn reverse_postorder(entry: Block, successors: &Successors) -> Vec<Block> {
    let blocks = successors.starts.len() - 1;
    let (mut seen, mut order, mut path) = (vec![false; blocks], Vec::with_capacity(blocks), Vec::with_capacity(blocks));
    path.push((entry, successors.of(entry)));
    seen[entry.index()] = true;
    while let Some((block, unvisited)) = path.last_mut() {
        match unvisited.split_off_last() {
            Some(&next) if !std::mem::replace(&mut seen[next.index()], true) => path.push((next, successors.of(next))),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
