//! `kelvin run`

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use clap::Args;

use super::flags::{Flags, default_output};
use super::{output, streams};
use crate::driver::{self, Error, Optimized, files};
use crate::ir::{self, Host, Module, Outcome};
use crate::profile::encode_slot;

/// Build a program and run it
#[derive(Args)]
pub struct Run {
    /// The root source file, or IR as text or JSON; `-` is standard input
    file: PathBuf,
    /// Run the optimized IR in the interpreter, with no back end or linker
    #[arg(long, conflicts_with_all = ["link", "libraries", "library_folders", "profile_sample"])]
    interpret: bool,
    /// Print how many instructions the interpreter ran
    #[arg(long, requires = "interpret")]
    count: bool,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

impl Run {
    pub fn execute(mut self) -> Result<u8, Error> {
        // The executable is temporary, so the profile goes where `build` would have put both.
        for path in self.flags.profile_generate.iter_mut().chain(&mut self.flags.profile_sample) {
            path.get_or_insert_with(|| files::with_suffix(&default_output(&self.file), ".kprof"));
        }
        let lowered = self.flags.lower(&self.file, true)?;
        let (is_ir, optimized) = (lowered.texts.is_empty(), self.flags.optimize(lowered)?);
        if !self.interpret {
            return self.run_native(optimized);
        }
        // What a person or a plugin wrote may do what compiled Kelvin never does.
        self.run_interpreted(&optimized).map_err(|error| match error {
            Error::Internal { message, .. } if optimized.was_changed_by_plugin() => Error::Input(format!(
                "{message}\nhelp: a plugin changed this program; `--print-after plugin` shows how"
            )),
            Error::Internal { message, .. } if is_ir => Error::Input(message),
            error => error,
        })
    }

    fn run_native(&self, mut optimized: Optimized) -> Result<u8, Error> {
        let (folder, toolchain) = (files::temporary_folder()?, self.flags.toolchain()?);
        let executable = folder.path().join(default_output(&self.file));
        let linked = self.flags.link_executable(&mut optimized)?;
        files::write_atomically(&executable, &linked.executable, files::EXECUTABLE)?;
        drop((optimized, linked));
        let mut command = toolchain.command(&executable);
        let mut child = command.args(&self.args).spawn().map_err(|error| toolchain.cannot_start(&command, &error))?;
        // A running program needs no file, and an interrupt would leave this one behind. An emulator has yet to read it.
        let _kept = (!self.flags.target()?.runs_here()).then_some(folder);
        Ok(status_code(child.wait().map_err(|error| Error::io("wait for", &executable, &error))?))
    }

    fn run_interpreted(&self, optimized: &Optimized) -> Result<u8, Error> {
        self.flags.passes.report_times(&optimized.timings);
        let profile = self.flags.profile_path().map(|path| path_from_environment().unwrap_or(path.into()));
        profile.as_deref().map_or(Ok(()), driver::check_profile_path)?;
        let outcome = interpret(&optimized.module, &self.args)?;
        if self.flags.alloc_stats {
            let Outcome { allocations, bytes_allocated, collections, .. } = outcome;
            output::message(&format!(
                "allocations: {allocations}\nbytes allocated: {bytes_allocated}\ncollections: {collections}"
            ));
        }
        if self.count {
            output::message(&format!("instructions: {}", outcome.instructions));
        }
        if let (Some(header), Some(path)) = (&optimized.profile_header, &profile) {
            add_run(path, header, &encode_slot(1, &outcome.counters))?;
        }
        Ok(outcome.status)
    }
}

pub fn add_run(path: &Path, header: &[u8], slot: &[u8]) -> Result<(), Error> {
    if let Some(old) = driver::append_run(path, header, slot)? {
        output::warning(&format!(
            "{} is cut short or from another build; moved it to {}",
            path.display(),
            old.display()
        ));
    }
    Ok(())
}

/// `KELVIN_PROFILE`, with this process's id for each `%p`.
fn path_from_environment() -> Option<PathBuf> {
    let mut path = std::env::var_os("KELVIN_PROFILE").filter(|pattern| !pattern.is_empty())?.into_vec();
    while let Some(at) = path.windows(2).position(|pair| pair == b"%p") {
        path.splice(at..at + 2, std::process::id().to_string().into_bytes());
    }
    Some(OsString::from_vec(path).into())
}

/// Runs a module on this process's standard streams.
pub fn interpret(module: &Module, args: &[OsString]) -> Result<Outcome, Error> {
    let (stdin, stdout, stderr) = (&mut streams::stdin(), &mut streams::stdout(), &mut streams::stderr());
    ir::interpret(module, Host { args, stdin, stdout, stderr, step_limit: None }).map_err(Error::from)
}

/// As a shell reports it.
pub fn status_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}
