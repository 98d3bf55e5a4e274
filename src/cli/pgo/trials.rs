//! Runs builds of one program, and compares what they print.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use super::input::Replay;
use super::reach::Reach;
use crate::cli::{output, run};
use crate::driver::{Error, Toolchain};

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

pub fn describe(args: &[OsString]) -> String {
    if args.is_empty() { "with no arguments".into() } else { format!("on `{}`", args.join(" ".as_ref()).display()) }
}

impl Trials {
    pub fn new(toolchain: Toolchain, reach: &Reach) -> Result<Trials, Error> {
        if reach.reads_input && std::io::stdin().is_terminal() {
            output::message("The program reads standard input. Type what every run is to get, then Ctrl-D.");
        }
        let input = Replay::new(reach.reads_input || reach.reads_files);
        let input = input.map_err(|error| Error::io("record", Path::new("standard input"), &error))?;
        Ok(Trials { toolchain, input, may_vary: reach.may_vary })
    }

    pub fn run(&mut self, executable: &Path, args: &[OsString]) -> Result<Ran, Error> {
        let mut command = self.toolchain.command(executable);
        command.args(args).env_remove("KELVIN_PROFILE");
        let start = Instant::now();
        let ran = self.input.run(&mut command).map_err(|error| self.toolchain.cannot_start(&command, &error))?;
        Ok(Ran { time: start.elapsed(), status: run::status_code(ran.status), stdout: ran.stdout, stderr: ran.stderr })
    }

    pub fn train(&mut self, executable: &Path, args: &[OsString]) -> Result<Ran, Error> {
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

    pub fn expect_same(&self, before: &Ran, after: &Ran, args: &[OsString]) -> Result<(), Error> {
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
