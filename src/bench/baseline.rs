//! Saves the figures of a run, and compares a later run with them. `docs/benchmarking.md` gives the format.

use std::fmt;
use std::path::Path;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{Counter, Measured, Results, Timing};
use crate::driver::{Error, files};

const FORMAT: u32 = 1;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Measure {
    /// Machine instructions, which a busy machine does not change
    Instructions,
    /// CPU time
    Cpu,
    /// Time on the clock
    Time,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    #[serde(rename = "kelvin-baseline")]
    format: u32,
    builds: Vec<Saved>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    benchmark: String,
    build: String,
    time: Timing,
    cpu: Timing,
    instructions: Option<(u64, Counter)>,
}

/// A build's figure over the saved one.
#[derive(Clone, Copy)]
pub struct Change {
    pub ratio: f64,
    measure: Measure,
    /// It is beyond both the threshold and the noise.
    is_real: bool,
}

impl Change {
    pub fn is_loss(self) -> bool {
        self.is_real && self.ratio > 1.0
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.measure {
            Measure::Instructions => "instructions",
            Measure::Cpu => "CPU time",
            Measure::Time => "time",
        };
        let verdict = if self.is_loss() {
            "a LOSS"
        } else if self.is_real {
            "a gain"
        } else {
            "no change"
        };
        write!(out, "{:.3} of the saved {what}, {verdict}", self.ratio)
    }
}

impl Baseline {
    pub fn encode(all: &[Results]) -> String {
        let builds = all.iter().flat_map(|results| {
            results.builds.iter().map(|build| Saved {
                benchmark: results.name.clone(),
                build: build.kind.name(),
                time: build.timing,
                cpu: build.cpu,
                instructions: build.instructions,
            })
        });
        serde_json::to_string_pretty(&Baseline { format: FORMAT, builds: builds.collect() }).expect("it is plain data")
            + "\n"
    }

    pub fn read(path: &Path, measure: Measure) -> Result<Baseline, Error> {
        let wrong = |problem: String| Error::Input(format!("the baseline `{}` {problem}", path.display()));
        let bytes = files::read(path)?;
        let parsed = serde_json::from_slice::<Baseline>(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
        match parsed.map_err(|error| wrong(format!("is not what `kelvin bench --save` writes: {error}")))? {
            Baseline { format: FORMAT, builds }
                if measure == Measure::Instructions && builds.iter().any(|it| it.instructions.is_none()) =>
            {
                Err(wrong("has no instructions; compare `--by cpu`, or save it again".into()))
            }
            baseline @ Baseline { format: FORMAT, .. } => Ok(baseline),
            Baseline { format, .. } => Err(wrong(format!("has format {format}, and this compiler reads {FORMAT}"))),
        }
    }

    pub fn counter(&self) -> Option<Counter> {
        self.builds.iter().find_map(|saved| Some(saved.instructions?.1))
    }

    /// Gives each build its change, where there is a saved one of its name. `threshold` is in percent.
    pub fn compare(&self, all: &mut [Results], measure: Measure, threshold: f64) {
        for Results { name, builds, .. } in all {
            for build in builds {
                let saved = self.builds.iter().find(|it| it.benchmark == *name && it.build == build.kind.name());
                build.change = saved.and_then(|saved| saved.change(build, measure, threshold));
            }
        }
    }
}

impl Saved {
    fn change(&self, build: &Measured, measure: Measure, threshold: f64) -> Option<Change> {
        let exactly = |(count, _): (u64, Counter)| Timing::of(vec![count as f64]);
        let [now, then] = match measure {
            Measure::Instructions => [exactly(build.instructions?), exactly(self.instructions?)],
            Measure::Cpu => [build.cpu, self.cpu],
            Measure::Time => [build.timing, self.time],
        };
        let ratio = now.median / then.median;
        Some(Change { ratio, measure, is_real: !now.overlaps(then) && 100.0 * (ratio - 1.0).abs() > threshold })
    }
}
