//! `kelvin bench`

mod judge;
mod setup;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::output;
use crate::bench::compile_time::{self, Part, SHAPES};
use crate::bench::{self, Baseline, Benchmark, Kind, Measure, RunOptions};
use crate::driver::{self, Error, Output};
use crate::source::{listed, printable};
use judge::judge;
use setup::setup;

/// Check and time every benchmark in a folder, or time the compiler
#[derive(Args)]
pub struct Bench {
    /// A folder like samples/bench, or one benchmark's own
    #[arg(required_unless_present = "compile_time")]
    dir: Option<PathBuf>,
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
    /// How long the build `pgo-sampled` trains for
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(..=600))]
    sample_seconds: u16,
    /// Also draw the ratios to the peer, as SVG
    #[arg(long, value_name = "FILE", requires = "peer", conflicts_with = "compile_time")]
    chart: Option<PathBuf>,
    /// Also count machine instructions, by valgrind if the processor does not
    #[arg(long, conflicts_with = "compile_time")]
    instructions: bool,
    /// First write the files that `stdout_file` names, from a plain build
    #[arg(long, conflicts_with = "compile_time")]
    record: bool,
    /// One JSON object
    #[arg(long, group = "form")]
    json: bool,
    /// A row for each build, for a spreadsheet
    #[arg(long, group = "form", conflicts_with = "compile_time")]
    csv: bool,
    /// Tables in Markdown
    #[arg(long, group = "form", conflicts_with = "compile_time")]
    markdown: bool,
    #[command(flatten)]
    baselines: BaselineFlags,
    #[command(flatten)]
    compiler: CompilerFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Baselines")]
struct BaselineFlags {
    /// Keep the figures in this file
    #[arg(long, value_name = "FILE", conflicts_with = "compile_time")]
    save: Option<PathBuf>,
    /// Compare with the figures in this file, and exit with 1 after a loss
    #[arg(long, value_name = "FILE", conflicts_with = "compile_time")]
    baseline: Option<PathBuf>,
    /// What to compare
    #[arg(long, value_name = "MEASURE", default_value = "instructions")]
    by: Measure,
    /// A change must be larger than this
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = super::profile::parse_percent)]
    threshold: f64,
}

#[derive(Args)]
#[command(next_help_heading = "Timing the compiler")]
struct CompilerFlags {
    /// Time the compiler, on huge programs that it generates and on those in DIR; by default, every part
    #[arg(long, value_name = "PARTS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    #[arg(conflicts_with_all = ["ablate", "builds"])]
    compile_time: Option<Vec<Part>>,
    /// Only these generated programs
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "compile_time")]
    #[arg(value_parser = SHAPES.map(|shape| shape.name))]
    shapes: Vec<String>,
    /// Divide their sizes by this
    #[arg(long, value_name = "N", requires = "compile_time", value_parser = clap::value_parser!(u32).range(1..))]
    shrink: Option<u32>,
    /// Leave them in this folder
    #[arg(long, value_name = "DIR", requires = "compile_time")]
    keep: Option<PathBuf>,
}

fn show(status: &str) {
    if std::io::stderr().is_terminal() {
        _ = write!(std::io::stderr(), "\r\x1b[K{}", printable(status));
    }
}

impl Bench {
    pub fn execute(self) -> Result<(), Error> {
        let Some(parts) = &self.compiler.compile_time else { return self.time_programs() };
        let text = self.time_compiler(parts);
        show("");
        output::result(&text?)
    }

    fn benchmarks(&self) -> Result<Vec<Benchmark>, Error> {
        self.dir.as_deref().map_or(Ok(Vec::new()), bench::find_benchmarks)
    }

    fn time_programs(&self) -> Result<(), Error> {
        let (BaselineFlags { save, baseline, by, threshold }, benchmarks) = (&self.baselines, self.benchmarks()?);
        let saved = baseline.as_deref().map(|path| Baseline::read(path, *by)).transpose()?;
        let options = RunOptions {
            kinds: self.kinds(self.peer.is_some() || benchmarks.iter().any(|it| it.peer.is_some()))?,
            rounds: self.rounds.into(),
            sample_seconds: self.sample_seconds.into(),
            peer: self.peer.as_deref(),
            needs_instructions: self.instructions
                || (*by == Measure::Instructions && (save.is_some() || saved.is_some())),
            counter: saved.as_ref().and_then(Baseline::counter),
            setup,
        };
        let [chart, save] =
            [&self.chart, save].map(|path| path.as_deref().map(|path| Output::named(path, driver::Kind::Text)));
        if chart.is_some() || save.is_some() {
            let mut inputs = benchmarks.iter().map(Benchmark::inputs).collect::<Result<Vec<_>, _>>()?.concat();
            inputs.extend(
                benchmarks.iter().flat_map(Benchmark::expected_files).map(|it| it.0.into()).chain(self.peer.clone()),
            );
            driver::guard([&Output::printed()].into_iter().chain(&chart).chain(&save), &inputs)?;
        }
        if self.record {
            bench::record(&benchmarks, &options)?;
        }
        let results = bench::run(&benchmarks, &options, &mut show);
        show("");
        let mut results = results?;
        saved.iter().for_each(|saved| saved.compare(&mut results, *by, *threshold));
        // The figures took minutes, so a file that cannot be written must not lose them.
        output::result(&match (self.json, self.csv, self.markdown) {
            (true, ..) => bench::results_json(&results),
            (_, true, _) => bench::results_csv(&results),
            (.., true) => bench::results_markdown(&results),
            _ => bench::results_text(&results),
        })?;
        chart.iter().try_for_each(|chart| chart.write(bench::results_chart(&results).as_bytes()))?;
        // After a loss the baseline is left as it is, or the next run would pass.
        saved.iter().try_for_each(|saved| judge(&results, saved, *by))?;
        save.iter().try_for_each(|file| file.write(Baseline::encode(&results).as_bytes()))
    }

    fn time_compiler(&self, parts: &[Part]) -> Result<String, Error> {
        if self.peer.is_none() && parts.iter().any(|part| matches!(part, Part::Peer | Part::Builds)) {
            return Err(Error::Usage("`peer` and `builds` need a C++ compiler: name one with --peer".into()));
        } else if self.dir.is_none() && parts.contains(&Part::Builds) {
            return Err(Error::Usage("`builds` needs a folder of benchmarks, such as samples/bench".into()));
        }
        let options = compile_time::Options {
            parts: if parts.is_empty() { Part::value_variants() } else { parts },
            shapes: &self.compiler.shapes,
            shrink: self.compiler.shrink.unwrap_or(1) as usize,
            rounds: self.rounds.into(),
            peer: self.peer.as_deref(),
            benchmarks: &self.benchmarks()?,
            keep: self.compiler.keep.as_deref(),
        };
        let tables = compile_time::run(&options, &mut show)?;
        Ok(if self.json { compile_time::tables_json(&tables) } else { compile_time::tables_text(&tables) })
    }

    fn kinds(&self, has_peers: bool) -> Result<Vec<Kind>, Error> {
        let peers = Kind::PEERS.into_iter().filter(|_| has_peers);
        let ablations = Kind::ablations().filter(|kind| self.ablate || self.builds.contains(&kind.name()));
        let mut kinds: Vec<Kind> =
            Kind::OURS.into_iter().chain(Kind::ON_REQUEST).chain(ablations).chain(peers).collect();
        let names: Vec<String> = kinds.iter().map(|kind| kind.name()).collect();
        if let Some(unknown) = self.builds.iter().find(|name| !names.contains(name)) {
            let known = listed(&names, "and");
            return Err(Error::Usage(format!(
                "there is no build `{unknown}`: there are {known}, and `no-` with any pass"
            )));
        }
        kinds.retain(|kind| {
            self.builds.contains(&kind.name()) || (self.builds.is_empty() && !Kind::ON_REQUEST.contains(kind))
        });
        Ok(kinds)
    }
}
