//! `kelvin bench`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::backend::Target;
use crate::bench::{self, Kind, Plan};
use crate::driver::Error;
use crate::report::printable;
use crate::source::listed;

/// Check and time every benchmark in a folder
#[derive(Args)]
pub struct Bench {
    /// A folder like samples/bench, or one benchmark's own
    dir: PathBuf,
    /// Also build and time the C++ twins with this clang
    #[arg(long, value_name = "CXX")]
    peer: Option<PathBuf>,
    /// Also time the profile-guided build without each pass
    #[arg(long)]
    ablate: bool,
    /// Only these builds, by the names in the table
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    builds: Vec<String>,
    /// How often to time each build
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rounds: u16,
    /// One JSON object
    #[arg(long)]
    json: bool,
}

impl Bench {
    pub fn execute(self) -> Result<(), Error> {
        let target = Target::new(None, None).map_err(Error::Usage)?;
        let plan = Plan { kinds: self.kinds()?, rounds: self.rounds.into(), target, peer: self.peer.as_deref() };
        let benchmarks = bench::find_benchmarks(&self.dir)?;
        let mut show = |status: &str| {
            if std::io::stderr().is_terminal() {
                _ = write!(std::io::stderr(), "\r\x1b[K{}", printable(status));
            }
        };
        let results = bench::run(&benchmarks, &plan, &mut show);
        show("");
        output::result(&if self.json { bench::results_json(&results?) } else { bench::results_text(&results?) })
    }

    fn kinds(&self) -> Result<Vec<Kind>, Error> {
        let peers = Kind::PEERS.into_iter().filter(|_| self.peer.is_some());
        let ablations = Kind::ablations().filter(|kind| self.ablate || self.builds.contains(&kind.name()));
        let mut kinds: Vec<Kind> = Kind::OURS.into_iter().chain(ablations).chain(peers).collect();
        let names: Vec<String> = kinds.iter().map(|kind| kind.name()).collect();
        if let Some(unknown) = self.builds.iter().find(|name| !names.contains(name)) {
            let known = listed(&names, "and");
            return Err(Error::Usage(format!(
                "there is no build `{unknown}`: there are {known}, and `no-` with any pass"
            )));
        }
        kinds.retain(|kind| self.builds.is_empty() || self.builds.contains(&kind.name()));
        Ok(kinds)
    }
}
