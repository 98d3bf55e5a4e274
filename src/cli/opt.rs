//! `kelvin opt`

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::flags::Level;
use super::pass_flags::{PassFlags, find_pass};
use super::{output, run};
use crate::analysis::{estimate_counts, rebalance};
use crate::decide::{Decision, Knobs};
use crate::driver::{self, Error};
use crate::ir::{self, Module};
use crate::passes::{self, Step};
use crate::profile::Annotation;
use crate::source::Sources;

/// Run passes on IR, and print or interpret the result
#[derive(Args)]
pub struct Opt {
    /// IR as text or JSON, such as `kelvin build --emit ir` writes, or `-` for standard input
    #[arg(required_unless_present = "list")]
    file: Option<PathBuf>,
    /// The passes to run, in order; `pipeline` is all of -O2
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    passes: Vec<String>,
    /// Interpret the result instead of printing it
    #[arg(long)]
    run: bool,
    /// The form to print it in
    #[arg(long, value_name = "FORM", default_value = "ir", conflicts_with = "run")]
    emit: Form,
    /// Print the passes' decisions after the IR, as comments
    #[arg(long, conflicts_with = "run")]
    decisions: bool,
    /// List the passes and the knobs
    #[arg(long)]
    list: bool,
    /// The program's arguments
    #[arg(last = true, requires = "run")]
    args: Vec<OsString>,
    #[command(flatten)]
    flags: PassFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    /// Text
    Ir,
    /// JSON
    Json,
}

impl Opt {
    pub fn execute(self) -> Result<u8, Error> {
        let options = self.flags.options(Level::Full)?;
        let Some(file) = self.file.as_ref().filter(|_| !self.list) else {
            return output::result(&list(&options.knobs)).map(|()| 0);
        };
        let step = |name: &String| match name.as_str() {
            "pipeline" => Ok(Step::Repeat(1, passes::PIPELINE)),
            name => find_pass(name).map(Step::Pass),
        };
        let steps: Vec<Step> =
            self.passes.iter().filter(|name| !name.is_empty()).map(step).collect::<Result<_, _>>()?;
        if let Some(plugin) = options.passes.plugins.iter().find(|plugin| !self.comes_to(&plugin.stage)) {
            return Err(Error::Usage(format!("the plugin would never run, since --passes lacks `{}`", plugin.stage)));
        } else if self.decisions && self.emit == Form::Json {
            return Err(Error::Usage("--decisions writes comments, which JSON cannot have".into()));
        }
        let mut module = driver::read_ir(&mut Sources::on_disk(), file)?;
        // Passes need counts that add up, which a person writing IR should not have to supply.
        if !steps.is_empty() {
            if module.defined().all(|(_, function)| function.entry_count == 0.0) {
                estimate_counts(&mut module);
            }
            module.functions.values_mut().filter(|function| function.is_defined()).for_each(rebalance);
        }
        let optimized = driver::run_passes(module, &steps, &options, Annotation::default(), &mut output::message)?;
        self.flags.report(&optimized);
        self.flags.report_times(&optimized.timings);
        if self.run {
            return match run::interpret(&optimized.module, &self.args) {
                // IR that a person wrote may do what compiled Kelvin never does.
                Err(Error::Internal { message, .. }) => Err(Error::Input(message)),
                outcome => Ok(outcome?.status),
            };
        }
        let decisions = optimized.decisions.iter().filter(|_| self.decisions);
        let comments: String = decisions.map(|decision| comment(&optimized.module, decision)).collect();
        let print = if self.emit == Form::Json { ir::json::print } else { ir::print };
        output::result(&(print(&optimized.module) + &comments)).map(|()| 0)
    }

    fn comes_to(&self, stage: &str) -> bool {
        [passes::START, passes::END].contains(&stage)
            || self.passes.iter().any(|name| name == stage || name == "pipeline")
    }
}

fn comment(module: &Module, decision: &Decision) -> String {
    let Decision { pass, outcome, reason, .. } = decision;
    let callee = decision.callee.map_or(String::new(), |callee| format!("{} in ", module.functions[callee].name));
    format!("; {pass}: {callee}{} {outcome}: {reason}", module.functions[decision.func].name).replace(['\n', '\r'], " ")
        + "\n"
}

fn list(knobs: &Knobs) -> String {
    let mut text = String::from("Passes, with the lowest level that runs each:\n");
    for pass in passes::all() {
        let family = if pass.family == pass.name { String::new() } else { format!(" (a stage of {})", pass.family) };
        _ = writeln!(text, "  {:<10} -O{}  {}{family}", pass.name, pass.level, pass.about);
    }
    text += "\nKnobs, with their values:\n";
    for (name, value, about) in knobs.describe() {
        _ = writeln!(text, "  {:<36} {about}", format!("{name}={value}"));
    }
    text
}
