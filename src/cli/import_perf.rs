//! `kelvin profile import-perf`

use std::path::PathBuf;

use clap::Args;

use super::profile::warn_if_thin;
use crate::driver::{self, Error, Kind, Output, files};
use crate::profile::{self, ImportError};

#[derive(Args)]
pub struct ImportPerf {
    /// What `perf record` wrote
    #[arg(value_name = "PERF.DATA")]
    recording: PathBuf,
    /// The executable that was recorded, built with -g
    #[arg(long, value_name = "EXE")]
    binary: PathBuf,
    /// Where to write the profile
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
}

impl ImportPerf {
    pub fn execute(self) -> Result<(), Error> {
        let output = Output::named(&self.output, Kind::Profile);
        driver::guard([&output], &[self.recording.clone(), self.binary.clone()])?;
        let (recording, binary) = (files::read(&self.recording)?, files::read(&self.binary)?);
        let imported = profile::import_perf(&recording, &binary, &files::real_path(&self.binary));
        let profile = imported.map_err(|error| match error {
            ImportError::Executable(problem) => Error::Input(format!("`{}` {problem}", self.binary.display())),
            ImportError::Recording(problem) => Error::Input(format!("`{}` {problem}", self.recording.display())),
        })?;
        warn_if_thin(std::slice::from_ref(&profile));
        output.write(&profile.encode())
    }
}
