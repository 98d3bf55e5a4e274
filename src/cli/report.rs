//! `kelvin report`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::flags::{Flags, default_output};
use super::output;
use crate::driver::{self, Error, Lowered, Optimized, files};
use crate::report::Page;

/// Show the profile, the decisions and the code after every pass, as one HTML file
#[derive(Args)]
pub struct Report {
    /// The root source file
    file: PathBuf,
    /// The page, named after the file by default
    #[arg(short, value_name = "OUT.html")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Report {
    pub fn execute(self) -> Result<(), Error> {
        let flags = Flags { keep_history: true, ..self.flags };
        let lowered = flags.lower(&self.file, false)?;
        let page = self.output.unwrap_or_else(|| files::with_suffix(&default_output(&self.file), ".html"));
        files::guard_output(&page, &lowered.inputs)?;
        let optimized = flags.optimize(lowered.clone())?;
        flags.passes.report_times(&optimized.timings);
        write(&flags, &lowered, &optimized, &page)
    }
}

/// `optimized` is what these flags made, and they must have asked for its history.
pub fn write(flags: &Flags, lowered: &Lowered, optimized: &Optimized, path: &Path) -> Result<(), Error> {
    let target = flags.target()?;
    // With `split` disabled there is no machine code, but all the rest is still worth seeing.
    let has_coroutines = optimized.module.defined().any(|(_, function)| function.coroutine.is_some());
    let code = if has_coroutines { Vec::new() } else { optimized.disassemble(&target, flags.program(optimized)?)? };
    let profiles = driver::read_profiles(&flags.profile_use)?;
    let level = flags.level.to_possible_value().expect("every level has a name");
    let page = Page {
        lowered,
        profiles: &profiles,
        knobs: &flags.passes.options(flags.level)?.knobs,
        build: format!("-O{} for {}", level.get_name(), target.triple()),
        optimized,
        history: optimized.history.as_ref().expect("the history was asked for"),
        code: &code,
    };
    files::write_atomically(path, page.html().as_bytes(), files::PLAIN)?;
    output::step("Wrote", &format!("{}; open it in a browser", path.display()));
    Ok(())
}
