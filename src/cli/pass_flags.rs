//! The flags that steer the passes and watch them.

use clap::Args;

use super::flags::Level;
use super::output;
use crate::decide::Knobs;
use crate::driver::{Error, Optimized, Options, Timings};
use crate::passes::{self, Pass, Settings};
use crate::report::Column::{Left, Right};
use crate::report::table;
use crate::source::unknown_name;

#[derive(Args, Clone)]
#[command(next_help_heading = "Passes")]
pub struct PassFlags {
    /// Leave out a pass; `kelvin opt --list` names them
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub disable: Vec<String>,
    /// Change a threshold; `kelvin opt --list` names them
    #[arg(long, value_name = "KNOB=VALUE")]
    set: Vec<String>,
    /// Print each function that a pass changes, to standard error
    #[arg(long, value_name = "PASS|all", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Count what each pass did and refused
    #[arg(long)]
    stats: bool,
    /// Show the time that each stage takes
    #[arg(long)]
    time_passes: bool,
    /// Check SSA, types and counts after every pass
    #[arg(long)]
    pub verify: bool,
    /// Make only the first N optional changes, and name the last
    #[arg(long, value_name = "N")]
    bisect: Option<u64>,
}

pub fn find_pass(name: &str) -> Result<&'static Pass, Error> {
    passes::find(name).ok_or_else(|| Error::Usage(unknown_name("pass", name, passes::all().map(|pass| pass.name))))
}

impl PassFlags {
    pub fn options(&self, level: Level) -> Result<Options, Error> {
        for name in self.disable.iter().chain(self.print_after.iter().filter(|name| *name != "all")) {
            find_pass(name)?;
        }
        let mut knobs = Knobs::default();
        for setting in &self.set {
            let (name, value) = setting
                .split_once('=')
                .ok_or_else(|| Error::Usage(format!("--set takes KNOB=VALUE, not `{setting}`")))?;
            knobs.set(name, value).map_err(Error::Usage)?;
        }
        let passes = Settings {
            level: (level as u8).min(2),
            disabled: self.disable.clone(),
            print_after: self.print_after.clone(),
            verify: self.verify,
        };
        Ok(Options { passes, small: level == Level::Small, knobs, bisect: self.bisect, ..Options::default() })
    }

    /// The same, without the flags that print things about the compilation.
    pub fn quiet(&self) -> PassFlags {
        PassFlags { print_after: Vec::new(), stats: false, time_passes: false, ..self.clone() }
    }

    /// Prints what `--stats` and `--bisect` ask for.
    pub fn report(&self, optimized: &Optimized) {
        if self.stats {
            output::message(&statistics(optimized));
        }
        if let Some(limit) = self.bisect {
            let last = optimized
                .gate
                .last_allowed
                .as_ref()
                .map_or(String::new(), |change| format!("; number {limit} is {change}"));
            output::message(&format!(
                "bisect: made {} of {} changes{last}",
                limit.min(optimized.gate.asked),
                optimized.gate.asked
            ));
        }
    }

    pub fn report_times(&self, timings: &Timings) {
        let total = ("total", timings.iter().map(|(_, time)| time).sum());
        for (stage, time) in timings.iter().chain([&total]).filter(|_| self.time_passes) {
            output::message(&format!("{:>10.1} ms  {stage}", 1e3 * time.as_secs_f64()));
        }
    }
}

fn statistics(optimized: &Optimized) -> String {
    let rows = passes::all().filter_map(|pass| {
        let changes = optimized.statistics.get(pass.name)?.changes;
        let decided =
            |applied| optimized.decisions.iter().filter(|it| it.pass == pass.name && it.applied == applied).count();
        Some(vec![pass.name.into(), changes.to_string(), decided(true).to_string(), decided(false).to_string()])
    });
    table(&[Left("pass"), Right("changes"), Right("applied"), Right("refused")], rows)
}
