//! Builds programs in given ways, and compares what each build does with what it should.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::backtraces;
use super::config::{Config, Counts};
use super::counts::count_error;
use super::forms;
use super::generate::INPUT;
use super::native::{self, Object, Run};
use super::subject::{Behaviour, Subject, describe, interpret};
use crate::backend;
use crate::driver::{self, Optimized};
use crate::ir::Outcome;
use crate::profile::Profile;

/// A compilation takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Case {
    pub subject: Arc<Subject>,
    pub config: Config,
}

/// Where things first went wrong.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Stage {
    /// The program did not check, or the reference could not run it.
    Reference,
    Hang,
    Compiler,
    Interpreter,
    Host,
    Cross,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub stage: Stage,
    pub message: String,
}

/// What a campaign has exercised, and where its time went.
#[derive(Default)]
pub struct Tally {
    /// How many times each pass changed a function.
    pub changes: BTreeMap<&'static str, u64>,
    /// By pass and outcome.
    pub decisions: BTreeMap<(&'static str, &'static str), u64>,
    pub runs: BTreeMap<&'static str, u64>,
    pub times: BTreeMap<&'static str, Duration>,
    /// Of each build that had the profile of the run that it is judged by.
    pub count_errors: Vec<f64>,
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        fn merge<K: Ord, V: Default + std::ops::AddAssign>(into: &mut BTreeMap<K, V>, from: BTreeMap<K, V>) {
            from.into_iter().for_each(|(key, value)| *into.entry(key).or_default() += value);
        }
        merge(&mut self.changes, other.changes);
        merge(&mut self.decisions, other.decisions);
        merge(&mut self.runs, other.runs);
        merge(&mut self.times, other.times);
        self.count_errors.extend(other.count_errors);
    }

    pub fn timed<T>(&mut self, activity: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        *self.times.entry(activity).or_default() += start.elapsed();
        result
    }

    fn count(&mut self, optimized: &Optimized) {
        for (pass, statistics) in &optimized.statistics {
            *self.changes.entry(pass).or_default() += statistics.changes;
        }
        for decision in &optimized.decisions {
            *self.decisions.entry((decision.pass, decision.outcome)).or_default() += 1;
        }
    }
}

/// For each case, what is wrong with it. Those that fail before `last` go no further, and none goes beyond it.
pub fn compare(cases: &[Case], last: Stage, tally: &mut Tally) -> Vec<Option<Finding>> {
    let mut findings = vec![None; cases.len()];
    let mut batches: [Vec<(usize, Object)>; 2] = Default::default();
    for (index, case) in cases.iter().enumerate() {
        match build_watched(case.clone(), format!("case{index}"), last, tally) {
            Ok(objects) => batches.iter_mut().zip(objects).for_each(|(batch, object)| batch.push((index, object))),
            Err(finding) => findings[index] = Some(finding),
        }
        // Its thread is still running, and more of them would choke the machine.
        if findings[index].as_ref().is_some_and(|finding| finding.stage == Stage::Hang) {
            return findings;
        }
    }
    let machines = [(Stage::Host, "this machine"), (Stage::Cross, "AArch64")];
    for (batch, (stage, machine)) in batches.iter().zip(machines).filter(|_| matches!(last, Stage::Host | Stage::Cross))
    {
        *tally.runs.entry(machine).or_default() += batch.iter().map(|(_, it)| it.stresses.len() as u64).sum::<u64>();
        for (index, message) in tally.timed(machine, || run_batch(cases, batch, stage == Stage::Cross)) {
            findings[index].get_or_insert(Finding { stage, message });
        }
    }
    findings
}

/// Builds on a thread of its own, so that a panic or a hang in the compiler is a finding like any other.
fn build_watched(case: Case, entry: String, last: Stage, tally: &mut Tally) -> Result<Vec<Object>, Finding> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        let mut tally = Tally::default();
        _ = sender.send((build(&case, &entry, last, &mut tally), tally));
    });
    match receiver.recv_timeout(PATIENCE) {
        Ok((built, more)) => {
            tally.add(more);
            built
        }
        Err(RecvTimeoutError::Timeout) => Err(Finding { stage: Stage::Hang, message: "the compiler hangs".into() }),
        Err(RecvTimeoutError::Disconnected) => {
            let payload = thread.join().expect_err("the thread ended without an answer");
            Err(Finding { stage: Stage::Compiler, message: crate::panics::panic_message(&*payload) })
        }
    }
}

pub fn optimize(Case { subject, config }: &Case) -> Result<Optimized, String> {
    let profiles = config.profile(subject).iter().map(|bytes| Profile::decode(bytes)).collect::<Result<Vec<_>, _>>()?;
    driver::optimize(subject.lowered.clone(), &config.options(), &profiles, &mut |_| {}).map_err(describe)
}

/// Optimizes and interprets. Gives an object for this machine, and then perhaps one for AArch64.
fn build(case: &Case, entry: &str, last: Stage, tally: &mut Tally) -> Result<Vec<Object>, Finding> {
    let at = |stage| move |message| Finding { stage, message };
    let mut optimized = tally.timed("passes", || optimize(case)).map_err(at(Stage::Compiler))?;
    tally.count(&optimized);
    if case.config.plugin.is_some() {
        *tally.runs.entry("with a plugin").or_default() += 1;
        tally.timed("saved forms", || forms::check_round_trips(&optimized.module)).map_err(at(Stage::Compiler))?;
    }
    *tally.runs.entry("interpreter").or_default() += 1;
    let (behaviour, outcome) =
        tally.timed("interpreter", || check_interpreted(case, &optimized)).map_err(at(Stage::Interpreter))?;
    *tally.runs.entry("with a backtrace").or_default() += u64::from(!behaviour.split_backtrace().1.is_empty());
    if case.config.level == "2" && case.config.counts == Counts::Own && case.subject.expected.stderr.is_empty() {
        tally.count_errors.push(count_error(&optimized.module, &outcome));
    }
    if last == Stage::Interpreter {
        return Ok(Vec::new());
    }
    for export in optimized.module.functions.values_mut().filter_map(|function| function.export.as_mut()) {
        export.symbol = format!("{entry}_{}", export.symbol);
    }
    let emit = |is_cross| {
        let program = backend::Program { entry_symbol: Some(entry.into()), verify: true, ..Default::default() };
        let bytes = optimized.object(&native::target(is_cross), program).map_err(describe)?;
        Ok(Object { entry: entry.into(), bytes, stresses: stresses(case, is_cross), expected: behaviour.clone() })
    };
    let machines = [false].into_iter().chain(case.config.is_cross.then_some(true));
    tally.timed("back end", || machines.map(emit).collect::<Result<_, String>>()).map_err(at(Stage::Compiler))
}

/// Stress keeps the inline allocator on its slow path, so some runs go without. A run under qemu is too dear for both.
fn stresses(Case { subject, config }: &Case, is_cross: bool) -> Vec<u64> {
    match is_cross {
        true if subject.outcome.instructions.is_multiple_of(3) => vec![0],
        false if config.level == "2" && matches!(config.counts, Counts::Estimated | Counts::Own) => {
            vec![0, subject.stress()]
        }
        _ => vec![subject.stress()],
    }
}

/// The interpreter traps on what native code may get away with, such as the use of a dead stack frame.
fn check_interpreted(Case { subject, config }: &Case, optimized: &Optimized) -> Result<(Behaviour, Outcome), String> {
    let step_limit = 10_000 + 100 * subject.outcome.instructions;
    let (behaviour, outcome) = interpret(&optimized.module, INPUT, step_limit).map_err(|error| error.to_string())?;
    let [(actual, frames), (expected, expected_frames)] =
        [&behaviour, &subject.expected].map(Behaviour::split_backtrace);
    match actual.difference_from(&expected).or_else(|| backtraces::difference(&frames, &expected_frames, optimized)) {
        Some(difference) => Err(difference),
        None if config.counts == Counts::Instrumented
            && subject.counts_exactly()
            && !subject.has_own_counts(&outcome.counters) =>
        {
            Err("the counters are not those of unoptimized code".into())
        }
        None => {
            subject.leak(outcome.peak_bytes).filter(|_| config.frees_promptly()).map_or(Ok((behaviour, outcome)), Err)
        }
    }
}

/// The cases that went wrong, and how.
fn run_batch(cases: &[Case], batch: &[(usize, Object)], is_cross: bool) -> Vec<(usize, String)> {
    let objects: Vec<&Object> = batch.iter().map(|(_, object)| object).collect();
    let runs = match (native::run_all(&native::target(is_cross), &objects), batch) {
        (Ok(runs), _) => runs,
        (Err(error), [(index, _)]) => return vec![(*index, error)],
        (Err(error), _) => {
            let (first, second) = batch.split_at(batch.len() / 2);
            let mut halves = [first, second].into_iter().map(|half| run_batch(cases, half, is_cross));
            return halves
                .find(|found| !found.is_empty())
                .unwrap_or_else(|| panic!("only the whole batch fails: {error}"));
        }
    };
    let planned =
        batch.iter().flat_map(|(index, object)| object.stresses.iter().map(move |stress| (*index, object, *stress)));
    assert_eq!(runs.len(), planned.clone().count());
    let judge = |((index, object, stress), run): ((usize, &Object, u64), Run)| {
        let wrong = run.behaviour.difference_from(&object.expected).or_else(|| check_run(&cases[index], &run))?;
        Some((index, format!("with KELVIN_GC_STRESS={stress}, {wrong}")))
    };
    planned.zip(runs).filter_map(judge).collect()
}

fn check_run(Case { subject, config }: &Case, run: &Run) -> Option<String> {
    let is_own = |bytes: &Vec<u8>| {
        Profile::decode(bytes)
            .is_ok_and(|it| subject.profile(&it.counters) == *bytes && subject.has_own_counts(&it.counters))
    };
    let is_right = run.profile.as_ref().map(is_own) == (config.counts == Counts::Instrumented).then_some(true);
    let wrong_profile = (!is_right && subject.counts_exactly()).then(|| "the profile is not the interpreter's".into());
    let leak = run.live_bytes.filter(|_| config.frees_promptly()).and_then(|bytes| subject.leak(bytes));
    wrong_profile.or(leak)
}
