//! Tests the programs of a range of seeds, on several threads.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::compare::{Case, Finding, Stage, Tally, compare};
use super::config::{Config, Counts};
use super::counts::CLOSE;
use super::explain::Failure;
use super::generate::generate;
use super::native::missing_cross_tool;
use super::subject::{STEP_LIMIT, Subject};
use crate::passes;

/// How many programs share an executable.
const BATCH: u64 = 50;
const LEAST_WITH_TRUE_COUNTS: f64 = 0.75;
const PROGRESS_EVERY: u64 = 500;

pub struct Campaign {
    pub seeds: Range<u64>,
    pub threads: usize,
    /// It stops after this many, which are likely to be one bug.
    pub most_failures: usize,
}

#[derive(Default)]
pub struct Results {
    pub programs: u64,
    /// How many programs failed, and the reports of those that were explained.
    pub failures: usize,
    pub reports: Vec<String>,
    pub tally: Tally,
}

impl Campaign {
    pub fn run(&self) -> Results {
        let (has_cross, start) = (has_cross_tools(), Instant::now());
        let starts = self.seeds.clone().step_by(BATCH as usize);
        let batches = Mutex::new(starts.map(|first| first..self.seeds.end.min(first + BATCH)));
        let results = Mutex::new(Results::default());
        let next_batch =
            || batches.lock().unwrap().next().filter(|_| results.lock().unwrap().failures < self.most_failures);
        let work = || {
            while let Some(seeds) = next_batch() {
                let mut tally = Tally::default();
                let failures = test_batch(seeds.clone(), has_cross, &mut tally);
                let earlier = results.lock().unwrap().record(seeds.end - seeds.start, failures.len(), tally, start);
                for (seed, failure) in failures.into_iter().take(self.most_failures.saturating_sub(earlier)) {
                    let report = explain(seed, failure);
                    results.lock().unwrap().reports.push(report);
                }
            }
        };
        std::thread::scope(|scope| (0..self.threads).for_each(|_| _ = scope.spawn(work)));
        results.into_inner().unwrap()
    }
}

/// Writes past the test harness, which hides the output of a test that passes.
pub fn say(text: &str) {
    _ = writeln!(std::io::stderr(), "{text}");
}

pub fn has_cross_tools() -> bool {
    let Some(tool) = missing_cross_tool() else { return true };
    assert!(std::env::var("CI").as_deref() != Ok("true"), "`{tool}` is missing, and CI must test AArch64");
    say(&format!("differential testing SKIPS AArch64: `{tool}` is missing"));
    false
}

/// The first failure of each program that has one.
fn test_batch(seeds: Range<u64>, has_cross: bool, tally: &mut Tally) -> Vec<(u64, Failure)> {
    let (mut failures, mut cases, mut case_seeds) = (Vec::new(), Vec::new(), Vec::new());
    for seed in seeds {
        match tally.timed("generator and reference", || Subject::new(&generate(seed), STEP_LIMIT)).map(Arc::new) {
            Ok(subject) => {
                let configs = Config::all(seed, has_cross).into_iter();
                cases.extend(configs.map(|config| Case { subject: subject.clone(), config }));
                case_seeds.resize(cases.len(), seed);
            }
            Err(message) => {
                failures.push((
                    seed,
                    Config::new("0", Counts::Estimated),
                    Finding { stage: Stage::Reference, message },
                ));
            }
        }
    }
    let findings = compare(&cases, Stage::Cross, tally);
    let judged = case_seeds.into_iter().zip(cases).zip(findings);
    failures.extend(judged.filter_map(|((seed, case), finding)| Some((seed, case.config, finding?))));
    failures.dedup_by_key(|failure| failure.0);
    failures
        .into_iter()
        .map(|(seed, config, finding)| (seed, Failure { program: generate(seed), config, finding }))
        .collect()
}

fn explain(seed: u64, failure: Failure) -> String {
    say(&format!("seed {seed} fails: {}", failure.finding.message));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("target/differential/{seed}"));
    let report = failure.reduced().save(&folder);
    say(&report);
    report
}

impl Results {
    /// Says how many failures there were before these.
    fn record(&mut self, programs: u64, failures: usize, tally: Tally, start: Instant) -> usize {
        self.programs += programs;
        self.failures += failures;
        self.tally.add(tally);
        if self.programs.is_multiple_of(PROGRESS_EVERY) {
            let rate = self.programs as f64 / start.elapsed().as_secs_f64();
            say(&format!("{} programs, {} failed, {rate:.1} a second", self.programs, self.failures));
        }
        self.failures - failures
    }

    fn changes(&self, pass: &str) -> u64 {
        self.tally.changes.get(pass).copied().unwrap_or(0)
    }

    /// A copy of a function has the mean odds of all its callers, so a few programs are fairly off.
    fn share_with_true_counts(&self) -> f64 {
        let errors = &self.tally.count_errors;
        errors.iter().filter(|error| CLOSE.contains(error)).count() as f64 / errors.len() as f64
    }

    pub fn summary(&self) -> String {
        let Tally { decisions, runs, times, .. } = &self.tally;
        let mut lines = vec!["Changes by each pass".to_owned()];
        lines.extend(passes::all().map(|pass| format!("{:>10}  {}", self.changes(pass.name), pass.name)));
        lines.push("Decisions".into());
        lines.extend(decisions.iter().map(|((pass, outcome), count)| format!("{count:>10}  {pass}: {outcome}")));
        lines.push("Runs compared".into());
        lines.extend(runs.iter().map(|(machine, count)| format!("{count:>10}  {machine}")));
        lines.push("Seconds, summed over threads".into());
        lines.extend(times.iter().map(|(activity, time)| format!("{:>10.1}  {activity}", time.as_secs_f64())));
        lines.push(format!(
            "{:.1}% of builds with their own profile kept their counts",
            100.0 * self.share_with_true_counts()
        ));
        lines.push(format!("{} programs, {} failed", self.programs, self.failures));
        lines.join("\n")
    }

    /// Panics unless every program agreed, every pass was put to the test, and counts survived.
    pub fn assert_clean(&self) {
        assert!(self.failures == 0, "{} programs failed:\n\n{}", self.failures, self.reports.join("\n\n"));
        let share = self.share_with_true_counts();
        assert!(share >= LEAST_WITH_TRUE_COUNTS, "only {share:.3} of the builds kept their counts");
        let idle: Vec<&str> = passes::all().map(|pass| pass.name).filter(|pass| self.changes(pass) == 0).collect();
        assert!(idle.is_empty(), "no program made these passes change anything: {idle:?}");
    }
}
