//! The command line: a file for each subcommand.

mod build;
mod check;
mod explain;
mod flags;
mod opt;
mod output;
mod pgo;
mod profile;
mod run;
mod timing;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::driver::Error;
use crate::passes::panic_message;

/// The front end recurses as deep as its limit on nesting allows.
const STACK_BYTES: usize = 256 << 20;

/// A small, safe language with coroutines, and its profile-guided optimizing compiler
#[derive(Parser)]
#[command(name = "kelvin", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Build(build::Build),
    Check(check::Check),
    Pgo(pgo::Pgo),
    Explain(explain::Explain),
    Opt(opt::Opt),
    /// Look at a profile
    #[command(subcommand)]
    Profile(profile::ProfileCommand),
}

impl Command {
    /// Returns the status to exit with.
    fn execute(self) -> Result<u8, Error> {
        match self {
            Command::Run(run) => run.execute(),
            Command::Opt(opt) => opt.execute(),
            Command::Build(build) => build.execute().map(|()| 0),
            Command::Check(check) => check.execute().map(|()| 0),
            Command::Pgo(pgo) => pgo.execute().map(|()| 0),
            Command::Explain(explain) => explain.execute().map(|()| 0),
            Command::Profile(profile) => profile.execute().map(|()| 0),
        }
    }
}

/// Runs the `kelvin` command with this process's arguments.
///
/// The status is 0 on success, 1 for an error in the user's files, 2 for wrong usage and 70 for a bug in the compiler.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    // A panic is reported once, as an internal error, by whoever catches it.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| command.execute()) {
        Ok(thread) => {
            thread.join().unwrap_or_else(|payload| Err(Error::internal("the compiler", panic_message(&*payload))))
        }
        Err(error) => {
            Err(Error::Input(format!("cannot get {} MiB of address space for a stack: {error}", STACK_BYTES >> 20)))
        }
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        output::error(&error);
        error.status()
    }))
}
