//! `kelvin pgo`

use std::ffi::OsString;
use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::Args;

use super::flags::{Flags, default_output};
use super::timing::Comparison;
use super::{output, run};
use crate::driver::{Error, Lowered, Optimized, Toolchain, files};
use crate::ir::{Module, Op, Routine};
use crate::report;

/// Instrument a program, train it, rebuild it with the profile, and measure the gain
#[derive(Args)]
pub struct Pgo {
    /// The root source file
    file: PathBuf,
    /// The optimized executable, named after the file by default. The profile is kept as OUT.kprof
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The arguments of one training run, split as a shell would; may be repeated
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    train: Vec<String>,
    /// Skip the timing
    #[arg(long)]
    no_compare: bool,
    /// Also write the page of `kelvin report`, by default as OUT.html
    #[arg(long, value_name = "PATH", require_equals = true)]
    report: Option<Option<PathBuf>>,
    /// The arguments to time it with, and to train it with if there is no --train
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

/// Runs builds of one program, each with the same standard input.
struct Trials<'a> {
    toolchain: Toolchain,
    folder: &'a Path,
    /// It reads a clock or files, or calls C, so two runs need not agree.
    may_vary: bool,
}

struct Ran {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    status: u8,
    time: Duration,
}

impl Pgo {
    pub fn execute(self) -> Result<(), Error> {
        if self.flags.profile_generate.is_some()
            || self.flags.profile_sample.is_some()
            || !self.flags.profile_use.is_empty()
        {
            return Err(Error::Usage(
                "`pgo` makes its own profile; --profile-generate, --profile-sample and --profile-use are for `build`"
                    .into(),
            ));
        }
        let trainings = self.trainings()?;
        let lowered = self.flags.lower(&self.file, true)?;
        let executable = self.output.clone().unwrap_or_else(|| default_output(&self.file));
        let kept_profile = files::with_suffix(&executable, ".kprof");
        let page = self.report.clone().map(|path| path.unwrap_or_else(|| files::with_suffix(&executable, ".html")));
        guard_outputs(&[&executable, &kept_profile], page.as_ref(), &lowered)?;
        let folder = files::temporary_folder()?;
        let trials = Trials::new(self.flags.toolchain()?, folder.path(), &lowered.module)?;
        let [counting, plain, guided, profile] =
            ["counting", "plain", "guided", "profile"].map(|name| folder.path().join(name));

        output::step("Instrumenting", &self.file.display().to_string());
        build(&Flags { profile_generate: Some(Some(profile.clone())), ..self.flags.quiet() }, &lowered, &counting)?;
        let trained: Vec<Ran> = trainings.iter().map(|args| trials.train(&counting, args)).collect::<Result<_, _>>()?;
        copy(&profile, &kept_profile, files::PLAIN)?;

        output::step("Rebuilding", &format!("with {}", kept_profile.display()));
        let flags = Flags { profile_use: vec![profile], keep_history: page.is_some(), ..self.flags.clone() };
        let optimized = build(&flags, &lowered, &guided)?;
        for (args, expected) in trainings.iter().zip(&trained) {
            trials.expect_same(expected, &trials.run(&guided, args)?, args)?;
        }
        copy(&guided, &executable, files::EXECUTABLE)?;
        if let Some(page) = &page {
            super::report::write(&flags, &lowered, &optimized, page)?;
        }
        output::result(&format!("\n{}\n", report::highlights(&report::verdicts(&optimized))))?;

        if !self.no_compare {
            let args = if self.args.is_empty() { &trainings[0] } else { &self.args };
            output::step("Timing", &describe(args));
            build(&self.flags.quiet(), &lowered, &plain)?;
            trials.expect_same(&trials.run(&plain, args)?, &trials.run(&guided, args)?, args)?;
            let comparison = Comparison::measure(|is_guided| {
                trials.run(if is_guided { &guided } else { &plain }, args).map(|ran| ran.time)
            })?;
            output::result(&comparison.describe())?;
        }
        let (file, profile) = (for_shell(&self.file), for_shell(&kept_profile));
        output::step(
            "Finished",
            &format!("{}; for every decision: kelvin explain {file} --profile-use {profile}", executable.display()),
        );
        Ok(())
    }

    fn trainings(&self) -> Result<Vec<Vec<OsString>>, Error> {
        let split = |text: &String| {
            let words =
                shlex::split(text).ok_or_else(|| Error::Usage(format!("--train has an unclosed quote: {text}")))?;
            Ok(words.into_iter().map(OsString::from).collect())
        };
        if self.train.is_empty() { Ok(vec![self.args.clone()]) } else { self.train.iter().map(split).collect() }
    }
}

fn guard_outputs(outputs: &[&PathBuf], page: Option<&PathBuf>, lowered: &Lowered) -> Result<(), Error> {
    if let Some(page) = page.filter(|page| outputs.iter().any(|it| files::real_path(it) == files::real_path(page))) {
        return Err(Error::Usage(format!(
            "the report `{}` would replace another output; name another",
            page.display()
        )));
    }
    outputs.iter().copied().chain(page).try_for_each(|output| files::guard_output(output, &lowered.inputs))
}

fn build(flags: &Flags, lowered: &Lowered, executable: &Path) -> Result<Optimized, Error> {
    let mut optimized = flags.optimize(lowered.clone())?;
    flags.link_executable(&mut optimized, executable)?;
    Ok(optimized)
}

fn copy(from: &Path, to: &Path, mode: u32) -> Result<(), Error> {
    files::write_atomically(to, &std::fs::read(from).map_err(|error| Error::io("read", from, &error))?, mode)
}

fn for_shell(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}

fn describe(args: &[OsString]) -> String {
    if args.is_empty() { "with no arguments".into() } else { format!("on `{}`", args.join(" ".as_ref()).display()) }
}

impl<'a> Trials<'a> {
    fn new(toolchain: Toolchain, folder: &'a Path, module: &Module) -> Result<Trials<'a>, Error> {
        let uses = |wanted: fn(Op) -> bool| {
            module.functions.values().any(|function| function.insts().any(|inst| wanted(inst.op)))
        };
        let mut input = Vec::new();
        if uses(|op| op == Op::Runtime(Routine::ReadLine)) {
            if std::io::stdin().is_terminal() {
                output::message("The program reads standard input. Type what every run is to get, then Ctrl-D.");
            }
            std::io::stdin()
                .read_to_end(&mut input)
                .map_err(|error| Error::io("read", Path::new("standard input"), &error))?;
        }
        files::write_atomically(&folder.join("input"), &input, files::PLAIN)?;
        let may_vary = uses(|op| matches!(op, Op::CallExtern(_) | Op::Runtime(Routine::Clock | Routine::ReadFile)));
        Ok(Trials { toolchain, folder, may_vary })
    }

    fn run(&self, executable: &Path, args: &[OsString]) -> Result<Ran, Error> {
        let input = self.folder.join("input");
        let stdin = Stdio::from(File::open(&input).map_err(|error| Error::io("read", &input, &error))?);
        let mut command = self.toolchain.command(executable);
        command.args(args).stdin(stdin).env_remove("KELVIN_PROFILE");
        let start = Instant::now();
        let ran = command.output().map_err(|error| self.toolchain.cannot_start(&command, &error))?;
        Ok(Ran { time: start.elapsed(), status: run::status_code(ran.status), stdout: ran.stdout, stderr: ran.stderr })
    }

    fn train(&self, executable: &Path, args: &[OsString]) -> Result<Ran, Error> {
        output::step("Training", &describe(args));
        let ran = self.run(executable, args)?;
        if ran.status != 0 {
            let stderr = String::from_utf8_lossy(&ran.stderr);
            let lines: Vec<&str> = stderr.lines().collect();
            let last = lines[lines.len().saturating_sub(4)..].join("\n");
            output::warning(&format!(
                "the training run exited with status {}; its counts are used all the same\n{last}",
                ran.status
            ));
            if args.is_empty() {
                output::message("If the program needs arguments, put them after `--`.");
            }
        }
        Ok(ran)
    }

    fn expect_same(&self, before: &Ran, after: &Ran, args: &[OsString]) -> Result<(), Error> {
        if (&before.stdout, before.status) == (&after.stdout, after.status) {
            return Ok(());
        }
        let change = format!("the output or status {} changed with the profile", describe(args));
        let ran_out = |ran: &Ran| {
            ["panic: stack overflow", "panic: out of memory"]
                .iter()
                .any(|it| String::from_utf8_lossy(&ran.stderr).contains(it))
        };
        // A run that was killed from outside proves nothing either.
        if self.may_vary
            || [before, after].into_iter().any(|ran| ran_out(ran) || ran.status == 128 + libc::SIGKILL as u8)
        {
            output::warning(&format!("{change}, which a clock, a file, C or running out of memory may explain"));
            return Ok(());
        }
        Err(Error::internal("the optimizer", change))
    }
}
