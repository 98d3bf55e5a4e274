//! Copies the code of one function into another, for inlining, fusion and ramps.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::{Block, BlockData, Function, Value};

/// Gives each value of the source one counterpart in the destination, however often its code is copied.
pub struct Splicer<'a> {
    source: &'a Function,
    values: SecondaryMap<Value, Option<Value>>,
}

/// Where a copy's blocks are.
#[derive(Clone, Copy)]
pub struct Copied {
    first: usize,
}

impl Copied {
    pub fn block(self, original: Block) -> Block {
        Block::new(self.first + original.index())
    }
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

    /// Appends all the blocks, with their counts scaled.
    pub fn body(&mut self, into: &mut Function, scale: f64) -> Copied {
        let copied = Copied { first: into.blocks.len() };
        for original in self.source.blocks.keys() {
            let mut data = self.block(into, original);
            data.terminator.scale_counts(scale);
            data.terminator.edges.iter_mut().for_each(|edge| edge.target = copied.block(edge.target));
            into.blocks.push(data);
        }
        copied
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::MAX_COUNT;
    use crate::ir::testing::parsed;
    use crate::passes::utils::share;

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
