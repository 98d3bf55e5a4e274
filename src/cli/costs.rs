//! `kelvin profile time` and `kelvin profile alloc`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use super::flags::{Flags, default_output};
use super::{output, report, run};
use crate::backend::Recording;
use crate::driver::{Error, Kind, Lowered, Output, files};
use crate::profile::read_stacks;
use crate::report::{Costs, Focus};

/// With fewer, a share may well be off by 5 points.
const ENOUGH_SAMPLES: u64 = 100;
/// In characters.
const QUOTED_LENGTH: usize = 70;

#[derive(Args)]
pub struct Measure {
    /// The root source file
    file: PathBuf,
    /// Every function, line and call stack, as one JSON object on the last line
    #[arg(long)]
    json: bool,
    /// Also write a file for `go tool pprof`
    #[arg(long, value_name = "OUT")]
    pprof: Option<PathBuf>,
    /// Also write the page of `kelvin report` with a flame graph, named after the file by default
    #[arg(long, value_name = "PATH", require_equals = true)]
    report: Option<Option<PathBuf>>,
    #[command(flatten)]
    focus: Focus,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

impl Measure {
    /// Gives the program's status.
    pub fn execute(self, recording: Recording) -> Result<u8, Error> {
        if self.flags.records_profile() {
            return Err(Error::Usage("--profile-generate and --profile-sample are for `build` and `run`".into()));
        } else if !self.flags.target()?.is_linux() || self.flags.target()?.is_musl() {
            // The unwinder that `musl-gcc` links was built for glibc.
            return Err(Error::Usage("the profilers need a `-linux-gnu` target".into()));
        }
        let flags = Flags { keep_history: self.report.is_some(), ..self.flags.clone() };
        let mut lowered = flags.lower(&self.file, true)?;
        let pprof = self.pprof.as_deref().map(|path| Output::named(path, Kind::Text));
        let default = || files::with_suffix(&default_output(&self.file), ".html");
        let page = self.report.as_ref().map(|path| Output::named_or(path.as_deref(), default(), Kind::Page));
        page.iter().for_each(|_| report::find_sources(&mut lowered));
        let data = self.args.iter().map(PathBuf::from).chain(["/dev/stdin".into()]);
        let inputs = Vec::from_iter(lowered.inputs.iter().cloned().chain(data));
        flags.guard([&Output::printed()].into_iter().chain(&pprof).chain(&page), &inputs)?;

        let mut optimized = flags.optimize(lowered.clone())?;
        let (linked, subjects) = flags.link_recording(&mut optimized, Some(recording))?;
        let (status, recorded) = self.run(&linked.executable)?;
        let stacks = read_stacks(&recorded, subjects.len())
            .ok_or_else(|| Error::Input(format!("the program ended with status {status} and recorded nothing")))?;
        let costs = Costs::new(recording, &optimized.module, &subjects, &stacks, &self.focus);
        if recording == Recording::Time && costs.count() < ENOUGH_SAMPLES {
            output::warning(&format!(
                "the run gave only {} samples, so the shares are rough; give it more to do",
                costs.count()
            ));
        }
        if costs.is_empty() && self.focus.is_narrow() {
            output::warning("no call stack passes through that function or line");
        }
        // The program's last line may not have ended.
        output::result(&format!(
            "\n{}",
            if self.json { costs.json() } else { costs.text(|file, line| quote(&lowered, file, line)) }
        ))?;
        pprof.iter().try_for_each(|file| file.write(&costs.pprof()))?;
        if let Some(page) = &page {
            page.write(report::html(&flags, &lowered, &optimized, Some(&costs))?.as_bytes())?;
            report::announce(page);
        }
        Ok(status)
    }

    /// Gives its status, and the file of its stacks.
    fn run(&self, executable: &[u8]) -> Result<(u8, Vec<u8>), Error> {
        let (folder, toolchain) = (files::temporary_folder()?, self.flags.toolchain()?);
        let [program, stacks] = [Path::new("program"), Path::new("stacks")].map(|name| folder.path().join(name));
        files::write_atomically(&program, executable, files::EXECUTABLE)?;
        let mut command = toolchain.command(&program);
        command.args(&self.args).env("KELVIN_STACKS", &stacks);
        // Ctrl-C ends the program, and what it did so far is still shown.
        let before = super::outlive(libc::SIGINT);
        let status = command.status().map_err(|error| toolchain.cannot_start(&command, &error))?;
        // SAFETY: that was the signal's handler.
        unsafe { libc::signal(libc::SIGINT, before) };
        Ok((run::status_code(status), std::fs::read(stacks).unwrap_or_default()))
    }
}

fn quote(lowered: &Lowered, file: &str, line: u32) -> Option<String> {
    let text = lowered.texts.get(lowered.module.decls.files.values().position(|it| it.path == file)?)?;
    let text = text.lines().nth(line as usize - 1)?.trim();
    let end = text.char_indices().nth(QUOTED_LENGTH).map(|(at, _)| at);
    Some(end.map_or(text.into(), |end| format!("{}…", &text[..end])))
}
