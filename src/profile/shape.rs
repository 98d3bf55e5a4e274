//! What a profile remembers of the program: enough to work out every count without the source, and to recognize
//! functions and blocks in source that has been edited since. The order of the fields is that of [the file](super::file).

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::hashes::{Spelling, block_shapes, function_hash, is_guard};
use crate::ir::{BlockData, Callee, Function, Module, Op, Pos, Unreached};

/// The meaning of a build's counters. They are numbered function by function: first its counted arcs, then its
/// counted statements, then a row for each of its indirect calls. A spare row, as long as the longest, ends the list.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// Relative to the root file's folder.
    pub files: Vec<String>,
    /// For each signature, the functions that a call of it may reach, as indices into `functions`.
    pub target_sets: Vec<Vec<u32>>,
    pub functions: Vec<FunctionShape>,
    /// More than one after a merge of different programs, or of different versions of one.
    pub builds: Vec<Build>,
    pub unreached: Vec<Unreached>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Build {
    /// The [hash of the source](crate::ir::SourceOutline::hash). `None` if it was first saved in format 2.
    pub source: Option<u64>,
    /// As indices into the layout's functions.
    pub functions: Vec<u32>,
}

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

/// An edge of the flow graph, which has one more node that stands for everything outside the function.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Arc {
    Entry,
    /// Return, panic, tail call or suspend.
    Exit {
        block: usize,
    },
    /// The edge after a suspend comes from outside, since the coroutine may never be resumed.
    Edge {
        block: usize,
        index: usize,
    },
}

/// Whether a file is a module of the standard library, by its stable name.
pub fn is_library(file: &str) -> bool {
    file.starts_with("std/") && !file.ends_with(".kel")
}

/// The name without the numbers that make it unique, which follow the order of imports: `f.value` for `f#2.value`.
pub fn plain_name(name: &str) -> Cow<'_, str> {
    let Some((first, rest)) = name.split_once('#') else { return name.into() };
    let parts = rest.split('#').map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()));
    std::iter::once(first).chain(parts).collect::<String>().into()
}

/// The block's calls that profiles number, which leaves out those of guards.
pub fn numbered_calls<'a>(module: &'a Module, block: &'a BlockData) -> impl Iterator<Item = (Callee, Pos)> {
    block.calls().map(|(_, callee, _, pos)| (callee, pos)).filter(|&(callee, _)| !is_guard(module, Op::Call(callee)))
}

impl Layout {
    /// With no functions yet. They must be added in the module's order.
    pub fn of(module: &Module) -> Layout {
        let functions = (0..module.defined().count() as u32).collect();
        Layout {
            files: module.decls.files.values().map(|file| file.stable_name.clone()).collect(),
            builds: vec![Build { source: Some(module.source.hash), functions }],
            unreached: module.source.unreached.clone(),
            ..Layout::default()
        }
    }

    pub fn file_of(&self, function: &FunctionShape) -> &str {
        self.files.get(function.file as usize).map_or("", String::as_str)
    }

    pub fn row_length(&self, call: &IndirectCall) -> usize {
        self.target_sets[call.target_set as usize].len()
    }

    pub fn counters_of(&self, function: &FunctionShape) -> usize {
        let rows: usize = function.indirect_calls.iter().map(|call| self.row_length(call)).sum();
        function.counted_arcs() + function.counted_statements() + rows
    }

    /// Where the calls that have no row of their own count their targets.
    pub fn spare_row(&self) -> usize {
        self.functions.iter().map(|function| self.counters_of(function)).sum()
    }

    pub fn counter_count(&self) -> usize {
        self.spare_row() + self.target_sets.iter().map(Vec::len).max().unwrap_or(0)
    }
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
            counted: Vec::new(),
            indirect_calls: Vec::new(),
            stops: Vec::new(),
        }
    }

    pub fn counted_arcs(&self) -> usize {
        self.counted.iter().filter(|&&counted| counted).count()
    }

    pub fn counted_statements(&self) -> usize {
        self.stops.iter().map(|stop| stop.counted.len()).sum()
    }

    pub fn with_every_arc_counted(self) -> FunctionShape {
        FunctionShape { counted: vec![true; self.arcs().count()], ..self }
    }

    /// Compares the edges as well as the hashes, since counts are indexed by them.
    pub fn is_same(&self, other: &FunctionShape) -> bool {
        self.hash == other.hash && self.blocks.len() == other.blocks.len() && self.arcs().eq(other.arcs())
    }

    /// Whether the arc is the exit of a suspend.
    pub fn is_suspend(&self, arc: Arc) -> bool {
        matches!(arc, Arc::Exit { block } if !self.blocks[block].successors.is_empty())
    }

    /// How often each block started, given the count of each arc.
    pub fn block_counts(&self, arcs: &[u64]) -> Vec<u64> {
        let mut blocks = vec![0u64; self.blocks.len()];
        for (arc, &count) in self.arcs().zip(arcs) {
            if let Some(block) = blocks.get_mut(self.ends(arc).1) {
                *block = block.saturating_add(count);
            }
        }
        blocks
    }

    pub fn arcs(&self) -> impl Iterator<Item = Arc> + '_ {
        let of_blocks = self.blocks.iter().enumerate().flat_map(|(block, shape)| {
            let exit = (shape.suspends || shape.successors.is_empty()).then_some(Arc::Exit { block });
            exit.into_iter().chain((0..shape.successors.len()).map(move |index| Arc::Edge { block, index }))
        });
        std::iter::once(Arc::Entry).chain(of_blocks)
    }

    /// The nodes that an arc leaves and enters. The outside is the node after the last block.
    pub fn ends(&self, arc: Arc) -> (usize, usize) {
        let outside = self.blocks.len();
        match arc {
            Arc::Entry => (outside, 0),
            Arc::Exit { block } => (block, outside),
            Arc::Edge { block, index } => {
                let shape = &self.blocks[block];
                (if shape.suspends { outside } else { block }, shape.successors[index] as usize)
            }
        }
    }
}
