//! Passes that are other programs. Each is handed the module as JSON, once, and its answer is verified.

use std::sync::Arc;

use crate::ir::json::Loan;
use crate::ir::{Func, Module};
use crate::passes::coro::split::needs_splitting;
use crate::profile::drop_stale_contexts;

/// What a plugin's changes go under, where those of a pass go under its name.
pub const PLUGIN: &str = "plugin";
/// The two stages that are no pass.
pub const START: &str = "start";
pub const END: &str = "end";

/// From the module's text to the answer, or to what went wrong, which follows the plugin's name.
pub type Filter = dyn Fn(String) -> Result<String, String> + Send + Sync;

#[derive(Clone)]
pub struct Plugin {
    /// It runs when the pipeline has first come past this pass, whether or not that is enabled.
    pub stage: String,
    pub name: String,
    pub filter: Arc<Filter>,
}

impl Plugin {
    /// Gives the functions that it changed. `is_split` says whether `split` has run.
    pub(super) fn run(&self, module: &mut Module, is_split: bool) -> Result<Vec<Func>, String> {
        drop_stale_contexts(module);
        let (loan, before) = (Loan::new(module), Outline::of(module));
        let answer = (self.filter)(loan.text())?;
        let changed =
            loan.take_back(module, &answer).and_then(|changed| before.allows(module, is_split).map(|()| changed));
        changed.map_err(|problem| format!("gave back IR that is not valid: {problem}"))
    }
}

/// What the rest of the build relies on, and the verifier cannot know.
struct Outline {
    has_main: bool,
    has_init: bool,
    counters: u32,
}

impl Outline {
    fn of(module: &Module) -> Outline {
        Outline { has_main: module.main.is_some(), has_init: module.init.is_some(), counters: module.counters }
    }

    fn allows(&self, module: &Module, is_split: bool) -> Result<(), String> {
        let after = Outline::of(module);
        let lost = |key| format!("it has no `{key}` any more: pass on every key that you do not change");
        Err(if self.has_main && !after.has_main {
            lost("main")
        } else if self.has_init && !after.has_init {
            lost("init")
        } else if after.counters != self.counters {
            format!("`counters` must stay {}, since no profile would say what the others count", self.counters)
        } else if is_split && module.defined().any(|(_, function)| needs_splitting(function)) {
            "it has a coroutine or steps one, but `split` has run already".into()
        } else {
            return Ok(());
        })
    }
}
