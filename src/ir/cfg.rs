//! The shape of a function's control flow: predecessors, reverse postorder, dominators and loops.
//!
//! A function keeps the last one that was asked for. Checking that its edges are still the same costs a fraction of
//! working it out again, so no pass has to say what it changed, and none can be given a stale answer.

use std::sync::{Arc, Mutex, OnceLock};

use cranelift_entity::EntityRef;

use super::{Block, Dominators, Function, Loops};

/// One edge, named by the block that it leaves and its index among that block's edges.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Incoming {
    pub from: Block,
    pub edge: usize,
}

/// A snapshot: ask for a new one after changing an edge. It ignores blocks that the entry does not reach.
pub struct Cfg {
    successors: Successors,
    dominators: OnceLock<Dominators>,
    loops: OnceLock<Loops>,
    order: Vec<Block>,
    rank: Vec<u32>,
    /// The edges into block `b` are `incoming[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    incoming: Vec<Incoming>,
}

const UNREACHED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct CfgCache(Mutex<Option<Arc<Cfg>>>);

impl CfgCache {
    pub(super) fn get(&self, function: &Function) -> Arc<Cfg> {
        let mut last = self.0.lock().expect("making a graph does not panic");
        last.take_if(|cfg| !cfg.successors.are_those_of(function));
        last.get_or_insert_with(|| Arc::new(Cfg::new(function))).clone()
    }
}

/// A copy starts empty.
impl Clone for CfgCache {
    fn clone(&self) -> CfgCache {
        CfgCache::default()
    }
}

impl std::fmt::Debug for CfgCache {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("CfgCache")
    }
}

impl Cfg {
    fn new(function: &Function) -> Cfg {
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
        Cfg { successors, dominators: OnceLock::new(), loops: OnceLock::new(), order, rank, starts, incoming }
    }

    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self))
    }

    pub fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self, self.dominators()))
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

    /// Whether every cycle has one way in, and so is a natural loop.
    pub fn is_reducible(&self) -> bool {
        let closes_loop = |from, to| !self.retreats(from, to) || self.dominators().dominates(to, from);
        self.order.iter().all(|&block| self.predecessors(block).all(|from| closes_loop(from, block)))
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

    fn are_those_of(&self, function: &Function) -> bool {
        self.starts.len() == function.blocks.len() + 1
            && function.blocks.iter().all(|(block, data)| data.successors().eq(self.of(block).iter().copied()))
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
