//! The benchmark runner: builds each benchmark in several ways, checks what each build prints, and times them all in
//! shuffled rounds. `docs/benchmarking.md` describes the folder format and the method.

mod baseline;
mod build;
mod chart;
pub mod compile_time;
mod edit;
mod export;
mod measure;
mod ratios;
mod statistics;
mod suite;
mod table;

pub use baseline::{Baseline, Measure};
pub use build::{Kind, Setup};
pub use chart::results_chart;
pub use export::{results_csv, results_markdown};
pub use measure::Counter;
pub use statistics::Timing;
pub use suite::{Benchmark, find_benchmarks};
pub use table::{results_json, results_text};

use std::path::Path;

use crate::driver::{self, Error, Output, files};
use build::{Built, Workshop};
use measure::{Launcher, Run};
use statistics::shuffled;

pub struct RunOptions<'a> {
    pub kinds: Vec<Kind>,
    pub rounds: usize,
    /// How long `pgo-sampled` trains.
    pub sample_seconds: f64,
    /// The C++ compiler for the twins.
    pub peer: Option<&'a Path>,
    /// Instructions are counted even if that takes valgrind.
    pub needs_instructions: bool,
    /// That of the baseline. If it is valgrind, the processor's own is not used.
    pub counter: Option<Counter>,
    /// Reads a benchmark's flags.
    pub setup: fn(&Benchmark) -> Result<Setup, Error>,
}

#[derive(Clone)]
pub struct Measured {
    pub kind: Kind,
    /// It is the same bytes as its baseline, and has that one's figures.
    pub is_same_code: bool,
    /// In seconds.
    pub runs: Vec<f64>,
    pub timing: Timing,
    pub cpu: Timing,
    pub instructions: Option<(u64, Counter)>,
    pub peak_bytes: u64,
    /// Of the program's own code, without any runtime.
    pub text_bytes: u64,
    /// From source to executable; with a profile, of the last build alone.
    pub build_seconds: f64,
    /// Under `--baseline`.
    pub change: Option<baseline::Change>,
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

/// Writes each file of expected output that the benchmarks name, from a plain build.
pub fn record(benchmarks: &[Benchmark], options: &RunOptions) -> Result<(), Error> {
    let folder = files::temporary_folder()?;
    let launcher = Launcher::build(folder.path())?;
    for benchmark in benchmarks.iter().filter(|it| it.expected_files().next().is_some()) {
        let built = Workshop::new(benchmark, options, &launcher, folder.path())?.build(Kind::Plain)?;
        let inputs = benchmark.inputs()?;
        for (path, input) in benchmark.expected_files() {
            let file = Output::named(path, driver::Kind::Text);
            driver::guard([&file], &inputs)?;
            file.write(&launcher.output(&built.launch, input)?)?;
        }
    }
    Ok(())
}

fn run_one(
    benchmark: &Benchmark,
    options: &RunOptions,
    launcher: &Launcher,
    say: &mut dyn FnMut(String),
) -> Result<Results, Error> {
    let folder = files::temporary_folder()?;
    let mut workshop = Workshop::new(benchmark, options, launcher, folder.path())?;
    let (mut builds, mut copies) = (Vec::<(Kind, Built, Vec<Run>)>::new(), Vec::new());
    for &kind in &options.kinds {
        if !workshop.can_build(kind) {
            continue;
        }
        say(format!("building {}", kind.name()));
        let built = workshop.build(kind)?;
        let guided = builds.iter().position(|it| it.0 == Kind::Guided && it.1.object == built.object);
        match guided.filter(|_| matches!(kind, Kind::Without(_))) {
            Some(guided) => copies.push((kind, guided, built.seconds)),
            None => {
                launcher.run(&built.launch, &benchmark.test)?;
                builds.push((kind, built, Vec::new()));
            }
        }
    }
    for round in 0..options.rounds {
        say(format!("round {} of {}", round + 1, options.rounds));
        for index in shuffled(builds.len(), round) {
            let (_, built, runs) = &mut builds[index];
            runs.push(launcher.run(&built.launch, &benchmark.reference)?);
        }
    }
    let mut measured = Vec::new();
    for (kind, built, runs) in builds {
        let counted =
            runs.iter().filter_map(|run| run.instructions).min().filter(|_| options.counter != Some(Counter::Valgrind));
        let mut instructions = counted.map(|count| (count, Counter::Hardware));
        if instructions.is_none() && options.needs_instructions {
            say(format!("counting the instructions of {}", kind.name()));
            instructions = Some((launcher.count_by_valgrind(&built.launch, &benchmark.reference)?, Counter::Valgrind));
        }
        measured.push(Measured::new(kind, &built, &runs, instructions));
    }
    for (kind, guided, build_seconds) in copies {
        measured.push(Measured { kind, is_same_code: true, build_seconds, ..measured[guided].clone() });
    }
    measured.sort_by_key(|build| options.kinds.iter().position(|&kind| kind == build.kind));
    Ok(Results { name: benchmark.name.clone(), group: benchmark.group.clone(), builds: measured })
}

impl Measured {
    fn new(kind: Kind, built: &Built, runs: &[Run], instructions: Option<(u64, Counter)>) -> Measured {
        let seconds = Vec::from_iter(runs.iter().map(|run| run.seconds));
        Measured {
            kind,
            is_same_code: false,
            timing: Timing::of(seconds.clone()),
            runs: seconds,
            cpu: Timing::of(runs.iter().map(|run| run.cpu_seconds).collect()),
            instructions,
            peak_bytes: runs.iter().map(|run| run.peak_bytes).max().unwrap_or(0),
            text_bytes: built.text_bytes(),
            build_seconds: built.seconds,
            change: None,
        }
    }
}
