//! What a profile remembers of the whole program, and where each function's counters are. The order of the fields is
//! that of [the file](super::file).

use serde::{Deserialize, Serialize};

use super::shape::{FunctionShape, IndirectCall, numbered_calls};
use crate::analysis::CallGraph;
use crate::ir::{Call, Callee, CallingContext, Func, Module, Pos, Unreached};

/// Rows take calls × targets counters. Past this many in all, further calls share the spare row.
const MAX_TARGET_COUNTERS: usize = 1 << 18;

/// The meaning of a build's counters. They are numbered function by function, and in each [version by
/// version](FunctionShape::versions): first the counted arcs, then the counted statements, then a row for each indirect call,
/// then the probes. A spare row, as long as the longest, ends the list.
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
    /// Of freshly lowered code, with no arc counted yet. Its functions are the module's defined ones, in order.
    pub fn new(module: &Module, calls: &CallGraph, contexts: &[CallingContext]) -> Layout {
        let funcs: Vec<Func> = module.defined().map(|(func, _)| func).collect();
        let index_of = |func: Func| funcs.binary_search(&func).expect("what is called is defined") as u32;
        let mut functions: Vec<FunctionShape> = module.defined().map(|it| FunctionShape::new(module, it.1)).collect();
        for (func, path) in contexts {
            let path: Vec<Call<u32>> = path.iter().map(|call| call.with_caller(index_of(call.caller))).collect();
            functions[index_of(*func) as usize].contexts.push(path);
        }
        let mut target_counters = 0;
        for (shape, (_, function)) in functions.iter_mut().zip(module.defined()) {
            for (block, data) in &function.blocks {
                let named =
                    |(callee, pos): (Func, Pos)| (block.as_u32(), pos.line, module.functions[callee].name.clone());
                shape.library_calls.extend(module.library_calls(data).map(named));
                for (ordinal, (_, callee, _)) in (0..).zip(numbered_calls(module, data)) {
                    let Callee::Indirect(sig) = callee else { continue };
                    target_counters += calls.targets(sig).len() * shape.versions();
                    let call = IndirectCall { block: block.as_u32(), ordinal, target_set: sig.as_u32() };
                    shape.indirect_calls.extend((target_counters <= MAX_TARGET_COUNTERS).then_some(call));
                }
            }
        }
        let target_sets = module.decls.signatures.iter().map(|(sig, _)| calls.targets(sig).map(index_of).collect());
        Layout {
            files: module.decls.files.values().map(|file| file.stable_name.clone()).collect(),
            target_sets: target_sets.collect(),
            functions,
            builds: vec![Build { source: Some(module.source.hash), functions: (0..funcs.len() as u32).collect() }],
            unreached: module.source.unreached.clone(),
        }
    }

    pub fn file_of(&self, function: &FunctionShape) -> &str {
        self.files.get(function.file as usize).map_or("", String::as_str)
    }

    pub fn row_length(&self, call: &IndirectCall) -> usize {
        self.target_sets[call.target_set as usize].len()
    }

    /// In each of its versions.
    pub fn counters_of(&self, function: &FunctionShape) -> usize {
        let rows: usize = function.indirect_calls.iter().map(|call| self.row_length(call)).sum();
        function.counted_arcs() + function.counted_statements() + rows + function.probe_counters()
    }

    /// Where the calls that have no row of their own count their targets.
    pub fn spare_row(&self) -> usize {
        self.functions.iter().map(|function| self.counters_of(function) * function.versions()).sum()
    }

    pub fn counter_count(&self) -> usize {
        self.spare_row() + self.target_sets.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The kind and the counters of every probe. They are only samples, so no two builds need agree on them.
    #[cfg(test)]
    pub fn probes(&self) -> Vec<(crate::ir::ProbeKind, std::ops::Range<usize>)> {
        let (mut probes, mut end) = (Vec::new(), 0);
        for function in self.functions.iter().flat_map(|function| vec![function; function.versions()]) {
            end += self.counters_of(function) - function.probe_counters();
            for probe in &function.probes {
                probes.push((probe.kind, end..end + probe.kind.counters()));
                end += probe.kind.counters();
            }
        }
        probes
    }
}
