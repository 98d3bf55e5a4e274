//! `kelvin bench --compile-time`: times the compiler itself, as a process of its own. `docs/compile-time.md` has the
//! figures.

mod editor;
mod shapes;
mod table;
#[cfg(test)]
mod tests;

pub use shapes::SHAPES;
pub use table::{tables_json, tables_text};

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::Benchmark;
use super::build::PEER_FLAGS;
use super::measure::{Launcher, Run};
use super::statistics::Timing;
use super::suite::{Expected, Input};
use crate::backend::Target;
use crate::driver::{Error, Toolchain, files};
use shapes::{BRANCHES, FUNCTIONS, INLINED, SUSPENDS, Shape};
use table::Table;

/// A run of hello world is short, so it gets this many for each round.
const START_UP_RUNS: usize = 10;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// Each shape at its size and at a tenth of that, and with counters and a profile
    Growth,
    /// Three shapes against the peer at -O0
    Peer,
    /// The benchmarks in DIR against the peer at -O2, link included
    Builds,
    /// `kelvin run` on hello world against `cc` and a run
    StartUp,
    /// The three ways to find the values that cross suspends
    Suspends,
    /// How long `kelvin lsp` takes to answer in a program of 10,000 lines
    Editor,
}

pub struct Options<'a> {
    pub parts: &'a [Part],
    /// All of them if it is empty.
    pub shapes: &'a [String],
    /// What every size is divided by.
    pub shrink: usize,
    pub rounds: usize,
    pub peer: Option<&'a Path>,
    pub benchmarks: &'a [Benchmark],
    /// Where to leave the generated programs.
    pub keep: Option<&'a Path>,
}

struct Lab<'a> {
    options: &'a Options<'a>,
    launcher: Launcher,
    toolchain: Toolchain,
    kelvin: PathBuf,
    scratch: &'a Path,
    progress: &'a mut dyn FnMut(&str),
}

/// A shape at one size, written out.
struct Subject {
    folder: PathBuf,
    size: usize,
    expected: Input,
}

/// A program and its arguments.
type Job = (PathBuf, Vec<std::ffi::OsString>);

macro_rules! job {
    ($program:expr $(, $arg:expr)*) => { (PathBuf::from($program), vec![$(std::ffi::OsString::from($arg)),*]) };
}

/// The median time in milliseconds, and the highest peak in MiB.
#[derive(Clone, Copy)]
struct Cost {
    ms: f64,
    mib: f64,
}

impl Cost {
    fn of(runs: &[Run]) -> Cost {
        let peak = runs.iter().map(|run| run.peak_bytes).max().unwrap_or(0);
        let seconds = Timing::of(runs.iter().map(|run| run.seconds).collect()).median;
        Cost { ms: 1e3 * seconds, mib: peak as f64 / f64::from(1 << 20) }
    }
}

/// `progress` is told what is under way. A part that lacks its peer or its benchmarks is left out.
pub fn run(options: &Options, progress: &mut dyn FnMut(&str)) -> Result<Vec<Table>, Error> {
    let scratch = files::temporary_folder()?;
    let toolchain = Toolchain::new(&Target::new(None, None).map_err(Error::Usage)?, None)?;
    // Before any clock starts, since it is built only once on a machine.
    toolchain.runtime_library()?;
    let kelvin = std::env::current_exe().map_err(|error| Error::io("find", Path::new("kelvin"), &error))?;
    let launcher = Launcher::build(scratch.path())?;
    let mut lab = Lab { options, launcher, toolchain, kelvin, scratch: scratch.path(), progress };
    let mut tables = Vec::new();
    for part in options.parts {
        tables.push(match (part, options.peer) {
            (Part::Growth, _) => lab.growth()?,
            (Part::Peer, Some(peer)) => lab.against_peer(peer)?,
            (Part::Builds, Some(peer)) => lab.builds(peer)?,
            (Part::StartUp, _) => lab.start_up()?,
            (Part::Suspends, _) => lab.suspend_analyses()?,
            (Part::Editor, _) => lab.editor()?,
            (Part::Peer | Part::Builds, None) => continue,
        });
    }
    tables.retain(|table| !table.rows.is_empty());
    Ok(tables)
}

impl Lab<'_> {
    fn wants(&self, shape: &Shape) -> bool {
        self.options.shapes.is_empty() || self.options.shapes.iter().any(|name| name == shape.name)
    }

    fn write(&mut self, shape: &Shape, size: usize) -> Result<Subject, Error> {
        let size = (size / self.options.shrink).max(1);
        let origin = format!("`{}` at {size}", shape.name);
        (self.progress)(&origin);
        let folder = files::real_path(self.options.keep.unwrap_or(self.scratch)).join(format!("{}-{size}", shape.name));
        files::make_folder(&folder)?;
        let generated = (shape.generate)(size);
        let roots =
            [("main.kel".into(), generated.main)].into_iter().chain(generated.twin.map(|it| ("main.cpp".into(), it)));
        for (name, text) in roots.chain(generated.others) {
            let path = folder.join(name);
            // A kept program that differs has been edited, or is someone else's.
            if path.exists() && files::read(&path)? != text.as_bytes() {
                let problem = "exists, and is not the program that would go there; move it, or name another folder";
                return Err(Error::Usage(format!("the output `{}` {problem}", path.display())));
            }
            files::write_atomically(&path, text.as_bytes(), files::PLAIN)?;
        }
        Ok(Subject {
            folder,
            size,
            expected: Input {
                origin,
                folder: self.scratch.into(),
                args: Vec::new(),
                stdin: None,
                stdout: Expected::Text(format!("{}\n", generated.prints)),
            },
        })
    }

    /// The jobs take turns, so that drift favours none.
    fn time<const N: usize>(&self, rounds: usize, jobs: [&Job; N]) -> Result<[Cost; N], Error> {
        let mut runs = [(); N].map(|()| Vec::new());
        for _ in 0..rounds {
            for ((program, args), runs) in jobs.iter().zip(&mut runs) {
                runs.push(self.launcher.time(program, args)?.0);
            }
        }
        Ok(runs.map(|runs| Cost::of(&runs)))
    }

    fn object(&self, subject: &Subject) -> PathBuf {
        self.scratch.join(format!("{}.o", subject.size))
    }

    fn to_object(&self, subject: &Subject, flags: &[&std::ffi::OsStr]) -> Job {
        let mut job =
            job!(&self.kelvin, "build", subject.folder.join("main.kel"), "--emit=obj", "-o", self.object(subject));
        job.1.extend(flags.iter().map(Into::into));
        job
    }

    /// Links and runs the subject's latest object, and returns where it leaves a profile.
    fn check(&self, subject: &Subject) -> Result<PathBuf, Error> {
        let (object, executable) = (self.object(subject), self.scratch.join("program"));
        let profile = files::with_suffix(&executable, ".kprof");
        _ = std::fs::remove_file(&profile);
        let bytes = files::read(&object)?;
        self.toolchain.link(&bytes, &[], &executable)?;
        self.launcher.run(&(&executable).into(), &subject.expected)?;
        Ok(profile)
    }

    fn growth(&mut self) -> Result<Table, Error> {
        let mut rows = Vec::new();
        for shape in SHAPES.iter().filter(|shape| self.wants(shape)).collect::<Vec<_>>() {
            let (tenth, whole) = (self.write(shape, shape.size / 10)?, self.write(shape, shape.size)?);
            let [small, large] =
                self.time(self.options.rounds, [&self.to_object(&tenth, &[]), &self.to_object(&whole, &[])])?;
            self.check(&whole)?;
            let [counting] = self.time(1, [&self.to_object(&whole, &["--profile-generate".as_ref()])])?;
            let profile = self.check(&whole)?;
            let [guided] = self.time(1, [&self.to_object(&whole, &["--profile-use".as_ref(), profile.as_ref()])])?;
            self.check(&whole)?;
            let (name, growth) = (shape.name, large.ms / small.ms);
            let (ms, mib) = (large.ms, large.mib);
            rows.push(json!([
                name,
                whole.size,
                ms,
                mib,
                small.ms,
                growth,
                counting.ms,
                counting.mib,
                guided.ms,
                guided.mib
            ]));
        }
        let columns = &[
            "shape",
            "size",
            "ms",
            "MiB",
            "tenth_ms",
            "growth",
            "counting_ms",
            "counting_MiB",
            "guided_ms",
            "guided_MiB",
        ];
        Ok(Table { name: "growth", title: "-O2 to an object", columns, rows })
    }

    fn against_peer(&mut self, peer: &Path) -> Result<Table, Error> {
        let mut rows = Vec::new();
        for (shape, size) in [(BRANCHES, 40_000), (SUSPENDS, 5000), (FUNCTIONS, 5000)] {
            if !self.wants(&shape) {
                continue;
            }
            let subject = self.write(&shape, size)?;
            let (twin, object) = (subject.folder.join("main.cpp"), self.scratch.join("twin.o"));
            let theirs = job!(peer, "-std=c++20", "-O0", "-c", twin, "-o", &object);
            let [ours, theirs] = self.time(self.options.rounds, [&self.to_object(&subject, &[]), &theirs])?;
            self.check(&subject)?;
            let executable = self.scratch.join("twin");
            self.time(1, [&job!(peer, object, "-o", &executable)])?;
            self.launcher.run(&(&executable).into(), &subject.expected)?;
            rows.push(json!([shape.name, subject.size, ours.ms, ours.mib, theirs.ms, theirs.mib, ours.ms / theirs.ms]));
        }
        let columns = &["shape", "size", "ms", "MiB", "peer_ms", "peer_MiB", "ratio"];
        Ok(Table { name: "peer", title: "-O2 against the peer's -O0, to an object", columns, rows })
    }

    fn builds(&mut self, peer: &Path) -> Result<Table, Error> {
        let mut rows = Vec::new();
        for benchmark in self.options.benchmarks {
            let Some(twin) = &benchmark.twin else { continue };
            (self.progress)(&benchmark.name);
            let executable = self.scratch.join("program");
            let ours = job!(&self.kelvin, "build", files::real_path(&benchmark.source), "-o", &executable);
            let mut theirs = job!(peer, files::real_path(twin), "-o", self.scratch.join("twin"));
            theirs.1.extend(PEER_FLAGS.map(Into::into));
            let [ours, theirs] = self.time(self.options.rounds, [&ours, &theirs])?;
            self.launcher.run(&(&executable).into(), &benchmark.test)?;
            rows.push(json!([benchmark.name, ours.ms, theirs.ms, ours.ms / theirs.ms]));
        }
        let columns = &["benchmark", "ms", "peer_ms", "ratio"];
        Ok(Table { name: "builds", title: "-O2 against the peer's -O2, to an executable", columns, rows })
    }

    fn start_up(&mut self) -> Result<Table, Error> {
        (self.progress)("hello world");
        let [ours, theirs, built] = ["hello.kel", "hello.c", "hello"].map(|name| self.scratch.join(name));
        files::write_atomically(&ours, b"fn main() { println(\"hello\"); }\n", files::PLAIN)?;
        files::write_atomically(&theirs, b"#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n", files::PLAIN)?;
        let jobs = [&job!(&self.kelvin, "run", ours), &job!("cc", theirs, "-o", &built), &job!(&built)];
        let [ours, build, run] = self.time(START_UP_RUNS * self.options.rounds, jobs)?;
        let rows = vec![json!(["hello", ours.ms, build.ms + run.ms, ours.ms / (build.ms + run.ms)])];
        let columns = &["program", "ms", "cc_ms", "ratio"];
        Ok(Table { name: "start_up", title: "`kelvin run` against `cc` and a run", columns, rows })
    }

    fn suspend_analyses(&mut self) -> Result<Table, Error> {
        let mut rows = Vec::new();
        for (shape, size) in [(SUSPENDS, 2000), (SUSPENDS, 20_000), (INLINED, 300)] {
            if !self.wants(&shape) {
                continue;
            }
            let subject = self.write(&shape, size)?;
            for method in ["labels", "reverse-postorder", "block-order"] {
                let (source, knob) = (subject.folder.join("main.kel"), format!("--set=split.analysis={method}"));
                let job = job!(&self.kelvin, "explain", source, "--pass=split", "--json", "--disable=elide", knob);
                let [cost] = self.time(self.options.rounds, [&job])?;
                let verdict: Value = serde_json::from_slice(&self.launcher.time(&job.0, &job.1)?.1)
                    .map_err(|error| Error::internal("the benchmark runner", error.to_string()))?;
                let [blocks, sweeps, bytes] = ["blocks", "analysis_sweeps", "analysis_bytes"]
                    .map(|key| verdict[key].as_f64().map(|it| it as u64));
                rows.push(json!([shape.name, subject.size, blocks, method, sweeps, bytes, cost.ms, cost.mib]));
            }
        }
        let columns = &["shape", "size", "blocks", "method", "sweeps", "analysis_bytes", "ms", "MiB"];
        Ok(Table {
            name: "suspends",
            title: "The suspend analysis; time and peak are of all the passes",
            columns,
            rows,
        })
    }
}
