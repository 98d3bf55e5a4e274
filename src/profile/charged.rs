//! The work of a counted or sampled profile by the user's functions and lines, with that of the library
//! [charged](crate::analysis::charges) to them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{FunctionCounts, Profile, is_library};
use crate::analysis::{Caller, LibraryCall, charges};

/// In instructions.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub own: f64,
    pub library: f64,
}

impl Work {
    pub fn total(self) -> f64 {
        self.own + self.library
    }
}

impl Profile {
    /// By the index of a function and a line of it. A function of the library is left with what no line can be charged for,
    /// which is all of it unless `charges_library`.
    pub fn work_by_line(&self, functions: &[FunctionCounts], charges_library: bool) -> BTreeMap<(usize, u32), Work> {
        let in_library = |it: &FunctionCounts| !it.shape.synthetic && is_library(self.layout.file_of(it.shape));
        let mut named: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, function) in functions.iter().enumerate().filter(|it| charges_library && in_library(it.1)) {
            named.entry(&function.shape.name).or_default().push(index);
        }
        let mut calls = Vec::new();
        for (index, function) in functions.iter().enumerate().filter(|it| !it.1.shape.synthetic) {
            for (block, line, name) in &function.shape.library_calls {
                calls.extend(named.get(&**name).into_iter().flatten().map(|&callee| LibraryCall {
                    caller: if in_library(function) { Caller::Library(index) } else { Caller::User((index, *line)) },
                    callee,
                    count: function.blocks[*block as usize] as f64,
                }));
            }
        }
        let mut lines = BTreeMap::<_, Work>::new();
        for ((index, function), shares) in functions.iter().enumerate().zip(charges(functions.len(), &calls)) {
            let work = function.work();
            shares.iter().for_each(|(&line, share)| lines.entry(line).or_default().library += share * work);
            let (left, mut last) = ((1.0 - shares.values().sum::<f64>()).max(0.0), function.shape.line);
            for (block, shape) in function.shape.blocks.iter().enumerate().filter(|_| left > 1e-9) {
                // A block's work is split evenly among its statements, and one without any goes on with the line before.
                let own = Vec::from_iter(
                    shape.statements.iter().map(|it| it.0).chain(shape.statements.is_empty().then_some(last)),
                );
                own.iter().for_each(|&line| {
                    lines.entry((index, line)).or_default().own += left * function.work_of(block) / own.len() as f64
                });
                last = own[own.len() - 1];
            }
        }
        lines
    }
}
