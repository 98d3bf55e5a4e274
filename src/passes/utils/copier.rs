//! The one way to copy a region of blocks, within a function or into another, and to share out its counts.
//!
//! A copy within a function defines the same values as its original, so call `restore_ssa` afterwards.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::share;
use crate::ir::{Block, BlockData, Function, Incoming, Terminator, Value};

/// Blocks that are not part of a function, each under the name that their edges have for it. The way in is first.
#[derive(Clone)]
pub struct Region {
    pub blocks: Vec<(Block, BlockData)>,
}

/// Where a copy's blocks are.
pub struct Copied(FxHashMap<Block, Block>);

impl Copied {
    pub fn block(&self, original: Block) -> Block {
        self.0[&original]
    }
}

impl Region {
    pub fn of(function: &Function, blocks: &[Block]) -> Region {
        Region { blocks: blocks.iter().map(|&block| (block, function.blocks[block].clone())).collect() }
    }

    /// Adds the blocks to a function, with their counts scaled. An edge leads to the copy of its target if there is one,
    /// unless `redirect` says otherwise.
    pub fn paste(self, into: &mut Function, scale: f64, redirect: impl Fn(Block) -> Option<Block>) -> Copied {
        let copies: FxHashMap<Block, Block> = self.blocks.iter().map(|it| (it.0, into.add_block(&[]))).collect();
        for (original, mut data) in self.blocks {
            data.terminator.scale_counts(scale);
            for edge in &mut data.terminator.edges {
                edge.target = redirect(edge.target).or(copies.get(&edge.target).copied()).unwrap_or(edge.target);
            }
            into.blocks[copies[&original]] = data;
        }
        Copied(copies)
    }

    /// Adds a loop's body so many times in a row, of which the last goes on to `next`. Gives the first header.
    pub fn paste_iterations(&self, into: &mut Function, iterations: u32, next: Block) -> Block {
        let header = self.blocks[0].0;
        (0..iterations)
            .fold(next, |next, _| self.clone().paste(into, 1.0, |it| (it == header).then_some(next)).block(header))
    }
}

/// Tail duplication: gives an edge its own copy of its target, which takes that edge's share of each count.
pub fn duplicate_target(function: &mut Function, entry: Incoming) -> Block {
    let (original, count) = (function.edge(entry).target, function.edge(entry).count);
    let taken = share(count, function.blocks[original].terminator.outflow());
    let region = Region::of(function, &[original]);
    function.blocks[original].terminator.scale_counts((1.0 - taken).max(0.0));
    enter_copy(function, entry, region, taken)
}

/// The same, where all that comes by this edge is known to leave by one. The copy ends in a jump.
pub fn duplicate_target_along(function: &mut Function, entry: Incoming, exit: usize) -> Block {
    let (original, count) = (function.edge(entry).target, function.edge(entry).count);
    let data = &mut function.blocks[original];
    let edge = &mut data.terminator.edges[exit];
    edge.count = (edge.count - count).max(0.0);
    let terminator = Terminator::jump(edge.clone().with_count(count));
    let copy = BlockData { params: data.params.clone(), insts: data.insts.clone(), terminator, cold: false };
    enter_copy(function, entry, Region { blocks: vec![(original, copy)] }, 1.0)
}

fn enter_copy(function: &mut Function, entry: Incoming, region: Region, scale: f64) -> Block {
    let original = region.blocks[0].0;
    let copy = region.paste(function, scale, Some).block(original);
    function.edge_mut(entry).target = copy;
    copy
}

/// Brings in the code of another function. Each of its values has one counterpart, however often its code is copied.
pub struct Splicer<'a> {
    source: &'a Function,
    values: SecondaryMap<Value, Option<Value>>,
}

impl<'a> Splicer<'a> {
    pub fn new(source: &'a Function) -> Splicer<'a> {
        Splicer { source, values: SecondaryMap::new() }
    }

    /// Uses an existing value of the destination for one of the source.
    pub fn bind(&mut self, original: Value, counterpart: Value) {
        self.values[original] = Some(counterpart);
    }

    pub fn value(&mut self, into: &mut Function, original: Value) -> Value {
        let data = self.source.values[original];
        *self.values[original].get_or_insert_with(|| match data.constant {
            Some(constant) => into.constant(constant),
            None => into.values.push(data),
        })
    }

    /// One block's contents. Its edges still name the source's blocks.
    pub fn block(&mut self, into: &mut Function, original: Block) -> BlockData {
        let mut data = self.source.blocks[original].clone();
        data.terminator.guessed |= into.measured && !self.source.measured;
        data.uses_mut().for_each(|used| *used = self.value(into, *used));
        for defined in data.params.iter_mut().chain(data.insts.iter_mut().flat_map(|inst| &mut inst.results)) {
            *defined = self.value(into, *defined);
        }
        data
    }

    pub fn region(&mut self, into: &mut Function, blocks: impl IntoIterator<Item = Block>) -> Region {
        Region { blocks: blocks.into_iter().map(|block| (block, self.block(into, block))).collect() }
    }

    /// Adds all the blocks, with their counts scaled.
    pub fn body(&mut self, into: &mut Function, scale: f64) -> Copied {
        self.region(into, self.source.blocks.keys()).paste(into, scale, |_| None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::MAX_COUNT;
    use crate::ir::testing::parsed;

    #[test]
    fn a_copy_of_a_function_with_a_trace_of_an_entry_has_finite_counts() {
        let module =
            parsed("fn f(x: bool) count 1e-300 { jump b count 0\n b:\n branch x, b count 1e17, c\n c:\n return }");
        let (_, source) = module.defined().next().unwrap();
        let mut into = source.clone();
        Splicer::new(source).body(&mut into, share(1e17, source.entry_count));
        let copied = into.blocks.values().skip(source.blocks.len()).flat_map(|block| &block.terminator.edges);
        assert_eq!(copied.map(|edge| edge.count).collect::<Vec<_>>(), [0.0, MAX_COUNT, 0.0]);
    }
}
