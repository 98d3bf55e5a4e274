//! What a profile remembers of the whole program, and where each function's counters are. The order of the fields is
//! that of [the file](super::file).

use serde::{Deserialize, Serialize};

use super::shape::{FunctionShape, IndirectCall};
use crate::ir::{Module, Unreached};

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
