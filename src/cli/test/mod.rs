//! `kelvin test`

mod suite;

pub use suite::Suite;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::flags::{Flags, default_output, seconds};
use super::output;
use crate::driver::{self, Error, files};
use crate::report;
use crate::source::printable;

/// Run a file's tests, each in a process of its own
#[derive(Args)]
pub struct Test {
    /// The source file
    file: PathBuf,
    /// Also the tests of the files that it imports
    #[arg(long)]
    all: bool,
    /// Only the tests whose names hold this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Stop a test that runs longer than this
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// Say which lines the tests ran
    #[arg(long, conflicts_with_all = ["profile_use", "profile_sample"])]
    coverage: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Test {
    pub fn execute(mut self) -> Result<u8, Error> {
        let folder = files::temporary_folder()?;
        for path in self.flags.profile_generate.iter_mut().chain(&mut self.flags.profile_sample) {
            path.get_or_insert_with(|| files::with_suffix(&default_output(&self.file), ".kprof"));
        }
        if self.coverage {
            self.flags.profile_generate.get_or_insert(Some(folder.path().join("coverage")));
        }
        let suite = Suite::build(&self.flags, &self.file, self.all, folder.path())?;
        let is_chosen = |test: &driver::Test| self.filter.as_ref().is_none_or(|filter| test.title.contains(filter));
        let tally = suite.run(is_chosen, Some(self.timeout), &mut output::result)?;
        if tally.passed + tally.failed == 0 {
            let chosen =
                self.filter.as_ref().map(|filter| format!(" with `{filter}` in their names")).unwrap_or_default();
            output::warning(&printable(&format!("`{}` has no tests{chosen}", self.file.display())));
        }
        output::result(&format!("\n{tally}\n"))?;
        // There is no profile if every test was stopped.
        if let Some(path) = self.flags.profile_path().filter(|path| self.coverage && path.exists()) {
            output::result(&format!("\n{}", report::coverage_text(&driver::read_profile(path)?)))?;
        }
        Ok((tally.failed > 0).into())
    }
}
