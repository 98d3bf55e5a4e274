//! The command line: a file for each subcommand.

mod bench;
mod build;
mod c_flags;
mod check;
mod compile;
mod costs;
mod explain;
mod flags;
mod fmt;
mod grade;
mod help;
mod import_perf;
mod lsp;
mod opt;
mod output;
mod pass_flags;
mod pgo;
mod profile;
mod report;
mod run;
mod streams;
mod test;

use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::driver::{Error, with_large_stack};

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
    Test(test::Test),
    Fmt(fmt::Fmt),
    Pgo(pgo::Pgo),
    Explain(explain::Explain),
    Report(report::Report),
    Opt(opt::Opt),
    Grade(grade::Grade),
    Bench(bench::Bench),
    /// Look at a profile, or see where a run's time and memory go
    #[command(subcommand)]
    Profile(profile::ProfileCommand),
    Lsp(lsp::Lsp),
    Completions(help::Completions),
    Man(help::Man),
}

/// The one definition behind the parser, `--help`, the completions and the man pages.
fn definition() -> clap::Command {
    help::with_examples(Cli::command())
}

impl Command {
    /// Returns the status to exit with.
    fn execute(self) -> Result<u8, Error> {
        match self {
            Command::Run(run) => run.execute(),
            Command::Opt(opt) => opt.execute(),
            Command::Build(build) => build.execute().map(|()| 0),
            Command::Check(check) => check.execute(),
            Command::Test(test) => test.execute(),
            Command::Fmt(fmt) => fmt.execute(),
            Command::Grade(grade) => grade.execute(),
            Command::Lsp(lsp) => lsp.execute(),
            Command::Pgo(pgo) => pgo.execute().map(|()| 0),
            Command::Explain(explain) => explain.execute().map(|()| 0),
            Command::Report(report) => report.execute().map(|()| 0),
            Command::Bench(bench) => bench.execute().map(|()| 0),
            Command::Profile(profile) => profile.execute(),
            Command::Completions(completions) => completions.execute(definition()).map(|()| 0),
            Command::Man(man) => man.execute(definition()).map(|()| 0),
        }
    }
}

/// Adds the fix for the two slips that other languages' tools teach.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let word = |kind| error.get(kind).map(ContextValue::to_string).unwrap_or_default();
    let runs_program = std::env::args_os().nth(1).is_some_and(|command| command == "run" || command == "pgo");
    let tip = match error.kind() {
        ErrorKind::InvalidSubcommand if word(ContextKind::InvalidSubcommand).ends_with(".kel") => {
            format!("to run it, use `kelvin run {}`", word(ContextKind::InvalidSubcommand))
        }
        ErrorKind::UnknownArgument if runs_program && error.get(ContextKind::SuggestedArg).is_none() => {
            "the program's own arguments go after `--`".into()
        }
        _ => return error,
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

/// glibc reserves 64 MiB of addresses for each thread that allocates, which on many cores uses up a `ulimit -v`.
fn save_address_space() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `limit` outlives the call that fills it, and no other thread has started.
    unsafe {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

/// Lets this process go on after a signal, and gives the handler that it had. Unlike ignoring the signal, that is not passed on
/// to the programs that it starts.
fn outlive(signal: libc::c_int) -> libc::sighandler_t {
    extern "C" fn carry_on(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe {
        let before = libc::signal(signal, carry_on as *const () as libc::sighandler_t);
        if before == libc::SIG_IGN {
            libc::signal(signal, libc::SIG_IGN);
        }
        before
    }
}

/// Runs the `kelvin` command with this process's arguments.
///
/// The status is 0 on success, 1 for an error in the user's files, 2 for wrong usage and 70 for a bug in the compiler.
pub fn main() -> ExitCode {
    let parsed = definition().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let command = parsed.unwrap_or_else(|error| with_tip(error).exit()).command;
    save_address_space();
    // At the limit of `ulimit -f` a write then fails, and is undone.
    outlive(libc::SIGXFSZ);
    // A panic is reported once, as an internal error, by whoever catches it.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    ExitCode::from(with_large_stack(|| command.execute()).unwrap_or_else(|error| {
        output::error(&error);
        error.status()
    }))
}
