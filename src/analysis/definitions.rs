//! Where each value is defined, and how often it is used.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Func, Function, Inst, Op, Value};

/// The place of an instruction. The index after the last one is the terminator.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Site {
    pub block: Block,
    pub index: usize,
}

pub struct Definitions<'a> {
    function: &'a Function,
    /// The block, and the instruction's index unless the value is a parameter.
    places: SecondaryMap<Value, Option<(Block, Option<u32>)>>,
}

impl<'a> Definitions<'a> {
    pub fn new(function: &'a Function) -> Definitions<'a> {
        let mut places = SecondaryMap::with_capacity(function.values.len());
        for (block, data) in &function.blocks {
            for &param in &data.params {
                places[param] = Some((block, None));
            }
            for (index, inst) in data.insts.iter().enumerate() {
                for &result in &inst.results {
                    places[result] = Some((block, Some(index as u32)));
                }
            }
        }
        Definitions { function, places }
    }

    /// `None` for a constant.
    pub fn block(&self, value: Value) -> Option<Block> {
        self.places[value].map(|(block, _)| block)
    }

    /// The first place at which the value exists. `None` for a constant.
    pub fn site_after(&self, value: Value) -> Option<Site> {
        self.places[value].map(|(block, index)| Site { block, index: index.map_or(0, |index| index as usize + 1) })
    }

    /// `None` for a constant or a parameter.
    pub fn inst(&self, value: Value) -> Option<&'a Inst> {
        let (block, index) = self.places[value]?;
        Some(&self.function.blocks[block].insts[index? as usize])
    }

    /// The coroutine that this function started to get the value, if it did.
    pub fn started(&self, value: Value) -> Option<Func> {
        match self.inst(value)?.op {
            Op::Start(coroutine, _) => Some(coroutine),
            _ => None,
        }
    }
}

pub fn use_counts(function: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::with_capacity(function.values.len());
    for used in function.blocks.values().flat_map(|block| block.uses()) {
        counts[used] += 1;
    }
    counts
}
