//! Each function as it was lowered and after every pass that changed it, kept as the edits from one text to the next.

mod diff;
mod rows;

pub use diff::Edit;
pub use rows::{Role, Row};

use cranelift_entity::{EntityRef, PrimaryMap};
use rayon::prelude::*;

use crate::analysis::function_size;
use crate::decide::Hotness;
use crate::ir::{Func, Module};
use crate::passes::Context;
use crate::profile::{CallTargets, function_work};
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
    /// The last stage's entry count and text, and the names in that.
    entries: f64,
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
        let (hotness, call_targets) = (context.hotness.clone(), module.training.probes.call_targets(module));
        let mut history = History { lowered: module.clone(), hotness, call_targets, functions: PrimaryMap::new() };
        history.record(module, None, &module.functions.keys().collect::<Vec<_>>());
        history
    }

    /// `changed` is in order.
    pub(super) fn record(&mut self, module: &Module, pass: Option<&'static str>, changed: &[Func]) {
        while self.functions.next_key().index() < module.functions.len() {
            self.functions.push(Life::default());
        }
        // Inlining takes entries from a callee, and with them its work, without changing its code.
        let is_stale = |(func, life): &(Func, &mut Life)| {
            changed.binary_search(func).is_ok() || life.entries != module.functions[*func].entry_count
        };
        let stale: Vec<_> = self.functions.iter_mut().filter(is_stale).collect();
        stale.into_par_iter().with_min_len(8).for_each(|(func, life)| life.record(module, func, pass));
    }
}

impl Life {
    fn record(&mut self, module: &Module, func: Func, pass: Option<&'static str>) {
        let function = &module.functions[func];
        self.entries = function.entry_count;
        let rows = self.names.rows(module, function);
        if rows != self.rows {
            let edits = diff::edits(&self.rows, &rows, |row| (&row.text, row.pos, row.pos.origin));
            self.stages.push(Stage { pass, size: function_size(function), work: function_work(function), edits });
            self.rows = rows;
        }
    }
}
