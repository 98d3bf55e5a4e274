//! Each function as it was lowered and after every pass that changed it, kept as the edits from one text to the next.

mod diff;
mod rows;

pub use diff::Edit;
pub use rows::{Role, Row};

use cranelift_entity::{EntityRef, PrimaryMap};
use rayon::prelude::*;

use super::Context;
use crate::analysis::{block_size, function_size};
use crate::decide::Hotness;
use crate::ir::{Func, Function, Module};
use crate::profile::CallTargets;
use rows::Names;

pub struct History {
    /// The program as it was written, with its counts.
    pub lowered: Module,
    pub hotness: Hotness,
    pub call_targets: CallTargets,
    pub functions: PrimaryMap<Func, Life>,
}

/// What became of one function.
#[derive(Default)]
pub struct Life {
    pub stages: Vec<Stage>,
    /// The text of the last stage, and the names in it.
    rows: Vec<Row>,
    names: Names,
}

pub struct Stage {
    /// `None` for the function as it was lowered.
    pub pass: Option<&'static str>,
    pub size: u32,
    pub work: f64,
    /// From the stage before, or from nothing.
    pub edits: Vec<Edit<Row>>,
}

impl History {
    /// Before any pass has run.
    pub fn new(module: &Module, context: &Context) -> History {
        let (hotness, call_targets) = (context.hotness.clone(), context.call_targets.clone());
        let mut history = History { lowered: module.clone(), hotness, call_targets, functions: PrimaryMap::new() };
        history.record(module, None, &module.functions.keys().collect::<Vec<_>>());
        history
    }

    pub(super) fn record(&mut self, module: &Module, pass: Option<&'static str>, changed: &[Func]) {
        while self.functions.next_key().index() < module.functions.len() {
            self.functions.push(Life::default());
        }
        let mut lives: Vec<_> = changed.iter().map(|&func| (func, std::mem::take(&mut self.functions[func]))).collect();
        lives.par_iter_mut().with_min_len(8).for_each(|(func, life)| life.record(module, *func, pass));
        lives.into_iter().for_each(|(func, life)| self.functions[func] = life);
    }
}

impl Life {
    fn record(&mut self, module: &Module, func: Func, pass: Option<&'static str>) {
        let function = &module.functions[func];
        let rows = self.names.rows(module, function);
        if rows != self.rows {
            let edits = diff::edits(&self.rows, &rows, |row| (&row.text, row.pos, row.pos.origin));
            self.stages.push(Stage { pass, size: function_size(function), work: work(function), edits });
            self.rows = rows;
        }
    }
}

/// Each block's count times its size: roughly the instructions that the function executed.
fn work(function: &Function) -> f64 {
    if !function.is_defined() {
        return 0.0;
    }
    let counts = function.block_counts();
    function.blocks.iter().map(|(block, data)| counts[block] * f64::from(block_size(data))).sum()
}
