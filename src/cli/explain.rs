//! `kelvin explain`

use std::path::PathBuf;

use clap::Args;

use super::flags::Flags;
use super::output;
use super::pass_flags::find_pass;
use crate::driver::Error;
use crate::report::{self, Focus, Verdict};

/// Give the final verdict on each call, coroutine, loop and the like, hottest first
#[derive(Args)]
pub struct Explain {
    /// The root source file, or IR as text or JSON; `-` is standard input
    file: PathBuf,
    /// Only this pass's verdicts
    #[arg(long, value_name = "PASS")]
    pass: Option<String>,
    #[command(flatten)]
    focus: Focus,
    /// Only the verdicts that would differ without the profile
    #[arg(long, requires = "profile_use")]
    changed: bool,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Explain {
    pub fn execute(self) -> Result<(), Error> {
        let pass = self.pass.as_deref().map(find_pass).transpose()?;
        let lowered = self.flags.lower(&self.file, false)?;
        let baseline = self.changed.then(|| self.flags.optimize_without_profile(lowered.clone())).transpose()?;
        let optimized = self.flags.optimize(lowered)?;
        self.flags.passes.report_times(&optimized.timings);
        let is_wanted = |it: &Verdict| pass.is_none_or(|pass| pass.family == it.decision.pass) && it.is_in(&self.focus);
        let mut verdicts = report::verdicts(&optimized);
        if let Some(baseline) = baseline {
            let mut changes = report::changes(verdicts, report::verdicts(&baseline));
            changes.retain(|change| is_wanted(&change.with));
            if changes.is_empty() && !self.json {
                output::message("The profile changed no such decision.");
            }
            return output::result(&if self.json {
                report::changes_json(&changes)
            } else {
                report::changes_text(&changes)
            });
        }
        verdicts.retain(is_wanted);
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
