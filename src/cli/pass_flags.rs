//! The flags that steer the passes and watch them.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::flags::{Level, seconds};
use super::output;
use crate::decide::Knobs;
use crate::driver::{Error, Filter, Optimized, Options, Timings};
use crate::passes::{self, END, PLUGIN, Pass, Plugin, START, Settings};
use crate::report::Column::{Left, Right};
use crate::report::table;
use crate::source::{printable, unknown_name};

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
    /// After the pass STAGE, or at `start` or `end`, pipe the IR as JSON through a command
    #[arg(long, value_name = "STAGE=COMMAND")]
    plugin: Vec<String>,
    /// Stop a plugin that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    plugin_timeout: Duration,
}

pub fn find_pass(name: &str) -> Result<&'static Pass, Error> {
    passes::find(name).ok_or_else(|| Error::Usage(unknown_name("pass", name, passes::all().map(|pass| pass.name))))
}

impl PassFlags {
    pub fn options(&self, level: Level) -> Result<Options, Error> {
        for name in
            self.disable.iter().chain(self.print_after.iter().filter(|name| !["all", PLUGIN].contains(&name.as_str())))
        {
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
            plugins: self.plugin.iter().map(|flag| self.plugin(flag)).collect::<Result<_, _>>()?,
        };
        Ok(Options { passes, small: level == Level::Small, knobs, bisect: self.bisect, ..Options::default() })
    }

    fn plugin(&self, flag: &str) -> Result<Plugin, Error> {
        let Some((stage, command)) = flag.split_once('=').filter(|(_, command)| !command.trim().is_empty()) else {
            return Err(Error::Usage(format!("--plugin takes STAGE=COMMAND, not `{flag}`")));
        };
        if ![START, END].contains(&stage) {
            find_pass(stage)?;
        }
        let (name, time_limit) = (printable(command), self.plugin_timeout);
        let filter = Filter { command: command.into(), folder: None, time_limit, memory_limit: None, is_quiet: false };
        Ok(Plugin { stage: stage.into(), name, filter: Arc::new(move |module| filter.run(module)) })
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
    let rows = passes::names().filter_map(|name| {
        let changes = optimized.statistics.get(name)?.changes;
        let decided =
            |applied| optimized.decisions.iter().filter(|it| it.pass == name && it.applied == applied).count();
        Some(vec![name.into(), changes.to_string(), decided(true).to_string(), decided(false).to_string()])
    });
    table(&[Left("pass"), Right("changes"), Right("applied"), Right("refused")], rows)
}
