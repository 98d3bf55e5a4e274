//! What a profile remembers of a function: enough to work out every count without the source, and to recognize
//! it and its blocks in source that has been edited since. The order of the fields is that of [the file](super::file).

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::hashes::{Spelling, block_shapes, function_hash, is_guard};
use super::probes::ProbeShape;
use crate::ir::{BlockData, Call, Callee, Function, Module, Op, Pos};

#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct FunctionShape {
    pub name: String,
    pub file: u32,
    pub line: u32,
    pub synthetic: bool,
    /// Of everything but positions and variable names.
    pub hash: u64,
    pub blocks: Vec<BlockShape>,
    /// For each of [`arcs`](FunctionShape::arcs), whether it has a counter.
    pub counted: Vec<bool>,
    pub indirect_calls: Vec<IndirectCall>,
    /// In the order of the blocks.
    pub stops: Vec<Stop>,
    /// The file has these three apart, after all that older versions have.
    #[serde(skip)]
    pub probes: Vec<ProbeShape>,
    /// The [calling contexts](super::contexts) that have counters of their own.
    #[serde(skip)]
    pub contexts: Vec<Vec<Call<u32>>>,
    /// Of each call or start of a function of the library: the block, the line and the callee's name.
    #[serde(skip)]
    pub library_calls: Vec<(u32, u32, String)>,
}

/// A block in which a run may end. Its statements are numbered from 0.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct Stop {
    pub block: u32,
    /// The statements that have a counter, which also serves those after them.
    pub counted: Vec<u32>,
    /// The first statement after the last place where a run may end. It starts as often as the block is left.
    pub first_after: u32,
}

#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct BlockShape {
    /// Of its operations and constants alone, so that it survives edits elsewhere in the function.
    pub hash: u64,
    /// The hash of what a branch or a switch tests, with the names of its variables. 0 for any other block.
    pub test: u64,
    pub size: u32,
    pub suspends: bool,
    pub successors: Vec<u32>,
    /// The line and column of each statement that starts here. Column 0 is for a line that goes on with a statement.
    pub statements: Vec<(u32, u32)>,
}

/// A call with a counter for each member of its target set.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct IndirectCall {
    pub block: u32,
    /// Which of the block's calls it is.
    pub ordinal: u32,
    pub target_set: u32,
}

/// The index, callee and position of the block's calls that profiles number, which leaves out those of guards.
pub fn numbered_calls<'a>(module: &'a Module, block: &'a BlockData) -> impl Iterator<Item = (usize, Callee, Pos)> {
    let calls = block.calls().map(|(index, callee, _, pos)| (index, callee, pos));
    calls.filter(|&(_, callee, _)| !is_guard(module, Op::Call(callee)))
}

impl FunctionShape {
    /// The shape of a freshly lowered function, with nothing counted yet.
    pub fn new(module: &Module, function: &Function) -> FunctionShape {
        FunctionShape::spelled(module, function, Spelling { names: &FxHashMap::default(), format2: None })
    }

    pub fn spelled(module: &Module, function: &Function, spelling: Spelling) -> FunctionShape {
        let blocks = block_shapes(module, function, spelling);
        FunctionShape {
            name: function.name.clone(),
            file: function.pos.file.as_u32(),
            line: function.pos.line,
            synthetic: function.attributes.synthetic,
            hash: function_hash(module, function, &blocks),
            blocks,
            ..FunctionShape::default()
        }
    }

    pub fn counted_arcs(&self) -> usize {
        self.counted.iter().filter(|&&counted| counted).count()
    }

    pub fn counted_statements(&self) -> usize {
        self.stops.iter().map(|stop| stop.counted.len()).sum()
    }

    pub fn probe_counters(&self) -> usize {
        self.probes.iter().map(|probe| probe.kind.counters()).sum()
    }

    /// How many sets of counters it has: one for each context, after one for all other calls.
    pub fn versions(&self) -> usize {
        1 + self.contexts.len()
    }

    pub fn with_every_arc_counted(self) -> FunctionShape {
        FunctionShape { counted: vec![true; self.arcs().count()], ..self }
    }

    /// Compares the edges as well as the hashes, since counts are indexed by them.
    pub fn is_same(&self, other: &FunctionShape) -> bool {
        self.hash == other.hash && self.blocks.len() == other.blocks.len() && self.arcs().eq(other.arcs())
    }
}
