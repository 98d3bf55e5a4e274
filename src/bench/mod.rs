//! The benchmark runner: builds each benchmark in several ways, checks what each build prints, and times them all in
//! shuffled rounds. `docs/performance.md` describes the folder format and the method.

mod build;
mod chart;
pub mod compile_time;
mod edit;
mod measure;
mod statistics;
mod suite;
mod table;

pub use build::Kind;
pub use chart::results_chart;
pub use statistics::Timing;
pub use suite::{Benchmark, find_benchmarks};
pub use table::{results_json, results_text};

use std::path::Path;

use crate::backend::Target;
use crate::driver::{Error, files};
use build::Workshop;
use measure::Launcher;
use statistics::shuffled;

pub struct RunOptions<'a> {
    pub kinds: Vec<Kind>,
    pub rounds: usize,
    /// How long `pgo-sampled` trains.
    pub sample_seconds: f64,
    pub target: Target,
    /// The C++ compiler for the twins.
    pub peer: Option<&'a Path>,
}

pub struct Measured {
    pub kind: Kind,
    pub timing: Timing,
    pub peak_bytes: u64,
    /// Of the program's own code, without any runtime.
    pub text_bytes: u64,
    /// From source to executable; with a profile, of the last build alone.
    pub build_seconds: f64,
}

pub struct Results {
    pub name: String,
    pub group: String,
    pub builds: Vec<Measured>,
}

impl Results {
    fn of(&self, kind: Kind) -> Option<&Measured> {
        self.builds.iter().find(|build| build.kind == kind)
    }
}

/// `progress` is told what is under way.
pub fn run(
    benchmarks: &[Benchmark],
    options: &RunOptions,
    progress: &mut dyn FnMut(&str),
) -> Result<Vec<Results>, Error> {
    let folder = files::temporary_folder()?;
    let launcher = Launcher::build(folder.path())?;
    let mut results = Vec::new();
    for (number, benchmark) in (1..).zip(benchmarks) {
        let mut say = |doing: String| progress(&format!("[{number}/{}] {}: {doing}", benchmarks.len(), benchmark.name));
        results.push(run_one(benchmark, options, &launcher, &mut say)?);
    }
    Ok(results)
}

fn run_one(
    benchmark: &Benchmark,
    options: &RunOptions,
    launcher: &Launcher,
    say: &mut dyn FnMut(String),
) -> Result<Results, Error> {
    let folder = files::temporary_folder()?;
    let mut workshop = Workshop::new(benchmark, options, launcher, folder.path());
    let mut builds = Vec::new();
    for &kind in options.kinds.iter().filter(|kind| !kind.is_peer() || benchmark.twin.is_some()) {
        say(format!("building {}", kind.name()));
        let built = workshop.build(kind)?;
        launcher.run(&built.executable, &benchmark.test)?;
        builds.push((kind, built, Vec::new()));
    }
    for round in 0..options.rounds {
        say(format!("round {} of {}", round + 1, options.rounds));
        for index in shuffled(builds.len(), round) {
            let (_, built, runs) = &mut builds[index];
            runs.push(launcher.run(&built.executable, &benchmark.reference)?);
        }
    }
    let builds = builds.into_iter().map(|(kind, built, runs)| Measured {
        kind,
        timing: Timing::of(runs.iter().map(|run| run.seconds).collect()),
        peak_bytes: runs.iter().map(|run| run.peak_bytes).max().unwrap_or(0),
        text_bytes: built.text_bytes,
        build_seconds: built.seconds,
    });
    Ok(Results { name: benchmark.name.clone(), group: benchmark.group.clone(), builds: builds.collect() })
}
