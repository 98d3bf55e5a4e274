//! `kelvin check`

use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::driver::{self, Error};
use crate::source::Sources;

/// Report a program's errors and warnings, and build nothing
#[derive(Args)]
pub struct Check {
    /// The root source file
    file: PathBuf,
}

impl Check {
    pub fn execute(self) -> Result<(), Error> {
        let mut sources = Sources::on_disk();
        let warnings = driver::check_file(&mut sources, &self.file)?;
        output::source_warnings(&sources, &warnings);
        Ok(())
    }
}
