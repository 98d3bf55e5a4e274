//! `kelvin explain`

use std::path::PathBuf;

use clap::Args;

use super::flags::Flags;
use super::output;
use super::pass_flags::find_pass;
use crate::driver::Error;
use crate::report::{self, Focus};

/// Give the final verdict on each call, coroutine and function, hottest first
#[derive(Args)]
pub struct Explain {
    /// The root source file
    file: PathBuf,
    /// Only this pass's verdicts
    #[arg(long, value_name = "PASS")]
    pass: Option<String>,
    #[command(flatten)]
    focus: Focus,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Explain {
    pub fn execute(self) -> Result<(), Error> {
        let pass = self.pass.as_deref().map(find_pass).transpose()?;
        let optimized = self.flags.optimize(self.flags.lower(&self.file, false)?)?;
        self.flags.passes.report_times(&optimized.timings);
        let mut verdicts = report::verdicts(&optimized);
        verdicts.retain(|it| pass.is_none_or(|pass| pass.family == it.decision.pass) && it.is_in(&self.focus));
        if verdicts.is_empty() && !self.json {
            output::message("There is no such decision to explain.");
        }
        let lists_library = self.focus.library || self.focus.is_narrow() || pass.is_some();
        output::result(&if self.json {
            report::explain_json(&verdicts)
        } else {
            report::explain_text(&verdicts, lists_library)
        })
    }
}
