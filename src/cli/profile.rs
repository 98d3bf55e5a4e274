//! `kelvin profile`

use std::path::PathBuf;

use clap::Subcommand;

use super::output;
use crate::driver::{self, Error};
use crate::report;

#[derive(Subcommand)]
pub enum ProfileCommand {
    /// Show the summary, the cutoffs, and the hottest functions and lines
    Show {
        /// A .kprof file
        profile: PathBuf,
        /// Every function and line, as one JSON object
        #[arg(long)]
        json: bool,
    },
}

impl ProfileCommand {
    pub fn execute(self) -> Result<(), Error> {
        let ProfileCommand::Show { profile, json } = self;
        let profile = driver::read_profile(&profile)?;
        output::result(&if json { report::profile_json(&profile) } else { report::profile_text(&profile) })
    }
}
