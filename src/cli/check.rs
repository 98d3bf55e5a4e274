//! `kelvin check`

use std::path::PathBuf;

use clap::Args;

use crate::driver::{self, Error};

/// Report a program's errors, and build nothing
#[derive(Args)]
pub struct Check {
    /// The root source file
    file: PathBuf,
}

impl Check {
    pub fn execute(self) -> Result<(), Error> {
        driver::check_file(&self.file)
    }
}
