//! A run of function passes, which one thread takes one function through.

use std::ops::BitOrAssign;

use super::context::Local;
use super::runner::{guard, is_huge, tidy};
use super::{Failure, Settings, Statistics};
use crate::clock::Instant;
use crate::decide::Decision;
use crate::ir::{Func, Function};
use crate::passes::utils::in_loop_form;
use crate::passes::{EVERY_PASS, Pass, Run, Step, all};
use crate::profile::keep_loop_counts;

/// The passes that change the ways out of loops, and copy no loop.
const REDIRECTING: [&str; 5] = ["fold", "sccp", "cfg", "gvn", "thread"];

/// A bit for each line of the table of passes.
#[derive(Clone, Copy, Default)]
pub struct PassSet(u128);

const _: () = assert!(EVERY_PASS.len() <= u128::BITS as usize);

impl PassSet {
    pub fn of(pass: &Pass) -> PassSet {
        PassSet(1 << all().position(|other| other.name == pass.name).expect("every pass is in the table"))
    }

    pub fn contains(self, others: PassSet) -> bool {
        self.0 & others.0 == others.0
    }
}

impl BitOrAssign for PassSet {
    fn bitor_assign(&mut self, other: PassSet) {
        self.0 |= other.0;
    }
}

impl Pass {
    fn run_on(&self, function: &mut Function, local: &mut Local) -> bool {
        match self.run {
            Run::Function(run) => run(function, local),
            Run::Loops(run) => {
                function.coroutine.is_none() && in_loop_form(function, |it, loops| run(it, loops, local))
            }
            Run::Module(_) => unreachable!("a pipeline has only function passes"),
        }
    }
}

impl Step<'_> {
    /// Whether it has only function passes.
    pub(super) fn is_local(self) -> bool {
        match self {
            Step::Pass(pass) => !matches!(pass.run, Run::Module(_)),
            Step::Repeat(_, steps) => steps.iter().all(|step| step.is_local()),
        }
    }
}

/// The steps without the passes that are disabled.
#[derive(Default)]
pub struct FunctionPipeline {
    items: Vec<Item>,
    pub passes: Vec<&'static Pass>,
    pub set: PassSet,
}

enum Item {
    /// With its index in `passes`.
    Pass(usize, PassSet),
    Repeat(u32, PassSet, Vec<Item>),
}

/// What a pipeline did to some functions.
#[derive(Default)]
pub struct Outcome {
    /// For each of the pipeline's passes.
    pub statistics: Vec<Statistics>,
    pub changed: Vec<Func>,
    /// The passes that have nothing more to do to each function.
    pub done: Vec<(Func, PassSet)>,
    pub decisions: Vec<Decision>,
}

impl Outcome {
    pub fn new(pipeline: &FunctionPipeline) -> Outcome {
        Outcome { statistics: vec![Statistics::default(); pipeline.passes.len()], ..Outcome::default() }
    }
}

impl FunctionPipeline {
    /// The steps must be [local](Step::is_local).
    pub fn new(steps: &[Step], settings: &Settings) -> FunctionPipeline {
        let mut pipeline = FunctionPipeline::default();
        pipeline.items = pipeline.items_of(steps, settings);
        pipeline
    }

    fn items_of(&mut self, steps: &[Step], settings: &Settings) -> Vec<Item> {
        let mut items = Vec::new();
        for step in steps {
            match *step {
                Step::Pass(pass) if settings.enables(pass) => {
                    items.push(Item::Pass(self.passes.len(), PassSet::of(pass)));
                    self.passes.push(pass);
                    self.set |= PassSet::of(pass);
                }
                Step::Pass(_) => {}
                Step::Repeat(limit, steps) => items.push(Item::Repeat(
                    limit,
                    FunctionPipeline::new(steps, settings).set,
                    self.items_of(steps, settings),
                )),
            }
        }
        items
    }

    /// Skips the passes in `done` for as long as the function stays as it is.
    pub fn run(
        &self,
        function: &mut Function,
        local: Local,
        done: PassSet,
        outcome: Outcome,
    ) -> Result<Outcome, Failure> {
        let mut run = PipelineRun { pipeline: self, function, local, done, outcome };
        let changed = run.run(&self.items)?;
        let PipelineRun { local, done, mut outcome, .. } = run;
        outcome.changed.extend(changed.then_some(local.func));
        outcome.done.push((local.func, done));
        outcome.decisions.extend(local.decisions);
        Ok(outcome)
    }
}

struct PipelineRun<'a> {
    pipeline: &'a FunctionPipeline,
    function: &'a mut Function,
    local: Local<'a>,
    done: PassSet,
    outcome: Outcome,
}

impl PipelineRun<'_> {
    /// Says whether the function changed.
    fn run(&mut self, items: &[Item]) -> Result<bool, Failure> {
        let mut changed = false;
        for next in items {
            match *next {
                Item::Pass(_, pass) if self.done.contains(pass) => {}
                Item::Pass(index, pass) => {
                    self.done |= pass;
                    changed |= self.run_pass(index)?;
                }
                Item::Repeat(limit, passes, ref items) => {
                    for _ in 0..limit {
                        if !self.run(items)? {
                            break;
                        }
                        changed = true;
                    }
                    self.done |= passes;
                }
            }
        }
        Ok(changed)
    }

    fn run_pass(&mut self, index: usize) -> Result<bool, Failure> {
        let (start, function) = (Instant::now(), &mut *self.function);
        let pass = self.pipeline.passes[index];
        let keeps_loops = function.measured && REDIRECTING.contains(&pass.name);
        let is_sampled = self.local.hotness.is_sampled;
        let finish = |function: &mut Function| {
            if keeps_loops {
                keep_loop_counts(function, is_sampled);
            }
            tidy(function);
        };
        let changed = guard(|| pass.run_on(function, &mut self.local).then(|| finish(function)).is_some())
            .map_err(|message| Failure::Bug { pass: pass.name, function: Some(function.name.clone()), message })?;
        if changed && !is_huge(function, self.local.knobs) {
            self.done = PassSet::default();
        }
        self.outcome.statistics[index].time += start.elapsed();
        self.outcome.statistics[index].changes += u64::from(changed);
        Ok(changed)
    }
}
