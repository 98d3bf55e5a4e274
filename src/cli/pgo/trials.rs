//! Runs builds of one program, and compares what they print.

use std::ffi::OsString;
use std::fmt;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::input::Replay;
use super::reach::Reach;
use crate::cli::{output, run};
use crate::driver::{self, Error, Toolchain};

/// The status of a Kelvin panic. A signal gives one above 128.
const PANIC: u8 = 101;

pub struct Trials {
    toolchain: Toolchain,
    input: Replay,
    may_vary: bool,
}

pub struct Ran {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    status: u8,
    pub time: Duration,
}

impl Ran {
    pub fn crashed(&self) -> bool {
        self.status == PANIC || self.status > 128
    }
}

/// What one run is given.
pub struct Input {
    pub args: Vec<OsString>,
    /// Without a file of its own, it gets what the command itself was given.
    pub stdin: Option<PathBuf>,
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let redirect = self.stdin.iter().flat_map(|file| ["<".as_ref(), file.as_os_str()]);
        match Vec::from_iter(self.args.iter().map(OsString::as_os_str).chain(redirect))[..] {
            [] => write!(out, "with no arguments"),
            ref words => write!(out, "on `{}`", words.join(" ".as_ref()).display()),
        }
    }
}

impl Trials {
    pub fn new(toolchain: Toolchain, reach: &Reach, shares_stdin: bool) -> Result<Trials, Error> {
        if shares_stdin && reach.reads_input && std::io::stdin().is_terminal() {
            output::message("The program reads standard input. Type what every run is to get, then Ctrl-D.");
        }
        let input = Replay::new(reach.reads_input || reach.reads_files);
        let input = input.map_err(|error| Error::io("record", Path::new("standard input"), &error))?;
        Ok(Trials { toolchain, input, may_vary: reach.may_vary })
    }

    pub fn run(&mut self, executable: &Path, input: &Input) -> Result<Ran, Error> {
        let mut command = self.toolchain.command(executable);
        command.args(&input.args).env_remove("KELVIN_PROFILE");
        let (file, start) = (input.stdin.as_deref().map(driver::files::open).transpose()?, Instant::now());
        let ran = if let Some(file) = file { command.stdin(file).output() } else { self.input.run(&mut command) };
        let ran = ran.map_err(|error| self.toolchain.cannot_start(&command, &error))?;
        Ok(Ran { time: start.elapsed(), status: run::status_code(ran.status), stdout: ran.stdout, stderr: ran.stderr })
    }

    /// What it prints is no result of `pgo`, so it goes to standard error.
    pub fn run_script(&self, script: &str, executable: &Path, profile: &Path) -> Result<(), Error> {
        output::step("Training", &format!("by `{script}`"));
        let runs = || driver::read_profile(profile).map_or(0, |profile| profile.runs);
        let (before, mut command) = (runs(), Command::new("sh"));
        command.args(["-c", script]).env("KELVIN_PROGRAM", executable).env_remove("KELVIN_PROFILE");
        let status =
            command.stdout(std::io::stderr()).status().map_err(|error| Error::io("run", Path::new("sh"), &error))?;
        let problem = match run::status_code(status) {
            0 if runs() > before => return Ok(()),
            0 => "never ran the program, whose path is in $KELVIN_PROGRAM".into(),
            status => format!("exited with status {status}"),
        };
        Err(Error::Input(format!("the training script {problem}, so nothing was written")))
    }

    pub fn train(&mut self, executable: &Path, input: &Input) -> Result<Ran, Error> {
        output::step("Training", &input.to_string());
        let ran = self.run(executable, input)?;
        if ran.status != 0 {
            let stderr = String::from_utf8_lossy(&ran.stderr);
            let lines: Vec<&str> = stderr.lines().collect();
            // A panic says most in its first lines.
            let first =
                lines.iter().rposition(|line| line.starts_with("panic: ")).unwrap_or(lines.len().saturating_sub(4));
            let last = lines[first..lines.len().min(first + 4)].join("\n");
            output::warning(&format!(
                "the training run exited with status {}; its counts are used all the same\n{last}",
                ran.status
            ));
            if input.args.is_empty() {
                output::message("If the program needs arguments, put them after `--`.");
            }
        }
        Ok(ran)
    }

    pub fn expect_same(&self, before: &Ran, after: &Ran, input: &Input) -> Result<(), Error> {
        if (&before.stdout, before.status) == (&after.stdout, after.status) {
            return Ok(());
        }
        let change = format!("the output or status {input} changed with the profile");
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
