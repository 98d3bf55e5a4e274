//! `kelvin profile`

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::costs::Measure;
use super::import_perf::ImportPerf;
use super::output;
use crate::backend::Recording;
use crate::decide::figures;
use crate::driver::{self, Error, Kind, Output};
use crate::profile::{self, Profile};
use crate::report::{self, Focus};
use crate::source::{Sources, count, printable};

#[derive(Subcommand)]
pub enum ProfileCommand {
    /// Show the summary, the cutoffs, and the hottest functions and lines
    Show {
        /// A .kprof file
        profile: PathBuf,
        /// Every function and line, as one JSON object
        #[arg(long)]
        json: bool,
        /// Every function and line, as an LCOV tracefile for editors and coverage tools
        #[arg(long, conflicts_with_all = ["json", "function", "line"])]
        lcov: bool,
        #[command(flatten)]
        focus: Focus,
    },
    /// Run the optimized program, and say where its time went
    Time(Box<Measure>),
    /// Run the optimized program, and say where it allocated
    Alloc(Box<Measure>),
    /// Add profiles together
    Merge(Merge),
    /// Show how far two profiles overlap, and what moved
    Diff {
        /// A .kprof file
        first: PathBuf,
        /// The one to compare it with
        second: PathBuf,
        /// Every function and line, as one JSON object
        #[arg(long)]
        json: bool,
        /// Exit with 1 if they overlap by less than this
        #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
        min_overlap: Option<f64>,
    },
    /// Show how much of a profile still matches the source
    Check {
        /// The root source file
        file: PathBuf,
        /// A .kprof file
        profile: PathBuf,
        /// Every function, as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Make a sampled profile from a recording of `perf record`
    ImportPerf(ImportPerf),
}

#[derive(Args)]
pub struct Merge {
    /// The .kprof files
    #[arg(required = true)]
    profiles: Vec<PathBuf>,
    /// What to multiply each profile's counts by [default: 1 each]
    #[arg(long, value_name = "W,…", value_delimiter = ',', value_parser = parse_weight, allow_negative_numbers = true)]
    weights: Vec<f64>,
    /// First scale each profile up to the work of the largest
    #[arg(long)]
    normalize: bool,
    /// Where to write the sum; it may be one of the profiles
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
}

fn parse_weight(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|weight: &f64| weight.is_finite() && *weight > 0.0).ok_or("a weight is a number above 0")
}

pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|it| (0.0..=100.0).contains(it)).ok_or("a percentage is a number from 0 to 100")
}

fn diff(paths: [&Path; 2], json: bool, min_overlap: Option<f64>) -> Result<(), Error> {
    let (first, second) = (driver::read_profile(paths[0])?, driver::read_profile(paths[1])?);
    let comparison = profile::compare([&first, &second]);
    output::result(&if json { report::diff_json(&comparison) } else { report::diff_text(&comparison) })?;
    // The shares of equal profiles need not add up to exactly 1.
    let overlap = (1e8 * comparison.overlap).round() / 1e6;
    match min_overlap.filter(|&least| overlap < least) {
        Some(least) => {
            let test = figures::compare(overlap, 1, least, false);
            Err(Error::Input(format!("the profiles overlap by {test} percent (--min-overlap)")))
        }
        None => Ok(()),
    }
}

impl ProfileCommand {
    /// Returns the status to exit with.
    pub fn execute(self) -> Result<u8, Error> {
        let done = match self {
            ProfileCommand::Time(measure) => return measure.execute(Recording::Time),
            ProfileCommand::Alloc(measure) => return measure.execute(Recording::Allocations),
            ProfileCommand::Show { profile, json, lcov, focus } => {
                let profile = driver::read_profile(&profile)?;
                output::result(&match (json, lcov) {
                    (true, _) => report::profile_json(&profile, &focus),
                    (_, true) => report::profile_lcov(&profile),
                    _ => report::profile_text(&profile, &focus),
                })
            }
            ProfileCommand::Merge(merge) => merge.execute(),
            ProfileCommand::Diff { first, second, json, min_overlap } => diff([&first, &second], json, min_overlap),
            ProfileCommand::Check { file, profile, json } => {
                let mut module = driver::front_end(&mut Sources::on_disk(), &file, false)?.module;
                let profiles = [driver::read_profile(&profile)?];
                warn_if_thin(&profiles);
                let annotation = profile::annotate(&mut module, &profiles);
                output::result(&if json { report::check_json(&annotation) } else { report::check_text(&annotation) })
            }
            ProfileCommand::ImportPerf(import) => import.execute(),
        };
        done.map(|()| 0)
    }
}

impl Merge {
    fn execute(self) -> Result<(), Error> {
        let weights = if self.weights.is_empty() { vec![1.0; self.profiles.len()] } else { self.weights };
        if weights.len() != self.profiles.len() {
            let (weights, profiles) = (count(weights.len(), "weight"), count(self.profiles.len(), "profile"));
            return Err(Error::Usage(format!("--weights has {weights} for {profiles}: give one for each")));
        }
        let sum = Output::named(&self.output, Kind::Profile);
        driver::guard([&sum], &[])?;
        // A pipe cannot be read a second time, so its profile is kept from the first.
        let (mut works, mut piped) = (Vec::new(), HashMap::new());
        for path in self.profiles.iter().filter(|_| self.normalize) {
            let profile = driver::read_profile(path)?;
            works.push(profile.summary().work());
            if !path.is_file() {
                piped.insert(path, profile);
            }
        }
        let factors = if self.normalize { profile::normalized(&weights, &works) } else { weights };
        let (mut total, mut has_exact_counts) = (profile::Sum::default(), false);
        for (path, factor) in self.profiles.iter().zip(factors) {
            let profile = piped.remove(path).map_or_else(|| driver::read_profile(path), Ok)?;
            has_exact_counts |= !profile.is_sampled();
            total.add(&profile, factor);
        }
        let merged = total.finish();
        if merged.is_sampled() && has_exact_counts {
            output::warning("exact counts were added to estimates from samples, so the result counts as sampled");
        }
        let versions = Vec::from_iter(merged.functions_in_versions());
        if !versions.is_empty() {
            let names = some_names(&versions);
            output::warning(&format!(
                "the profiles are of different versions of {names}; the result keeps each version"
            ));
        }
        sum.write(&merged.encode())
    }
}

/// The first few, and how many more there are.
pub fn some_names(names: &[impl AsRef<str>]) -> String {
    const MAX_NAMES: usize = 8;
    let (shown, more) = names.split_at(names.len().min(MAX_NAMES));
    let shown = crate::source::listed(shown.iter().map(|name| printable(name.as_ref())), "and");
    if more.is_empty() { shown } else { format!("{shown}, and {} more", more.len()) }
}

/// Warns if the profiles, taken together, say too little to optimize by.
pub fn warn_if_thin(profiles: &[Profile]) {
    if !profiles.is_empty() && profiles.iter().all(|profile| profile.shortcoming().is_some()) {
        let together = profile::merge(profiles);
        together.shortcoming().iter().for_each(|shortcoming| output::warning(shortcoming));
    }
}
