//! `kelvin report`

use std::path::PathBuf;

use clap::Args;

use super::flags::{Flags, default_output};
use super::output;
use crate::driver::{self, Error, Kind, Lowered, Optimized, Output, files};
use crate::report::{Costs, Page};
use crate::source::{listed, printable};

/// Show the profile, the decisions and the code after every pass, as one HTML file
#[derive(Args)]
pub struct Report {
    /// The root source file, or IR as text or JSON; `-` is standard input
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
        let mut lowered = flags.lower(&self.file, false)?;
        find_sources(&mut lowered);
        let default = files::with_suffix(&default_output(&self.file), ".html");
        let page = Output::named_or(self.output.as_deref(), default, Kind::Page);
        flags.guard([&page], &lowered.inputs)?;
        let optimized = flags.optimize(lowered.clone())?;
        flags.passes.report_times(&optimized.timings);
        page.write(html(&flags, &lowered, &optimized, None)?.as_bytes()).map(|()| announce(&page))
    }
}

/// A page shows the source, which IR only names.
pub fn find_sources(lowered: &mut Lowered) {
    let missing = driver::find_sources(lowered);
    if !missing.is_empty() {
        let paths = listed(missing.iter().map(|path| printable(path)), "or");
        output::warning(&format!(
            "the IR names {paths}, which is no Kelvin source that can be read, so the page lacks it"
        ));
    }
}

pub fn announce(page: &Output) {
    if !files::is_stream(&page.path) {
        output::step("Wrote", &format!("{}; open it in a browser", page.path.display()));
    }
}

/// `optimized` is what these flags made, and they must have asked for its history.
pub fn html(flags: &Flags, lowered: &Lowered, optimized: &Optimized, costs: Option<&Costs>) -> Result<String, Error> {
    let target = flags.target()?;
    // With `split` disabled there is no machine code, but all the rest is still worth seeing.
    let code = if optimized.has_coroutines() {
        Vec::new()
    } else {
        optimized.disassemble(&target, flags.program(optimized)?)?
    };
    let profiles = driver::read_profiles(&flags.profile_use)?;
    let baseline = (!profiles.is_empty()).then(|| flags.optimize_without_profile(lowered.clone())).transpose()?;
    let page = Page {
        lowered,
        profiles: &profiles,
        options: &flags.passes.options(flags.level)?,
        build: format!("-O{} for {}", flags.level.name(), target.triple()),
        optimized,
        baseline: baseline.as_ref(),
        history: optimized.history.as_ref().expect("the history was asked for"),
        code: &code,
        costs,
    };
    Ok(page.html())
}
