//! A run of function passes, which one thread takes one function through.

use std::ops::BitOrAssign;
use std::time::Instant;

use super::context::Local;
use super::runner::{guard, is_huge, tidy};
use super::{EVERY_PASS, Failure, Pass, Run, Settings, Statistics, Step, all};
use crate::decide::Decision;
use crate::ir::{Func, Function};
use crate::profile::keep_loop_counts;

/// The passes that change the ways out of loops, and copy no loop.
const REDIRECTING: [&str; 4] = ["fold", "cfg", "gvn", "thread"];

/// A bit for each line of the table of passes.
#[derive(Clone, Copy, Default)]
pub struct PassSet(u64);

const _: () = assert!(EVERY_PASS.len() <= u64::BITS as usize);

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

impl Step {
    /// Whether it has only function passes.
    pub(super) fn is_local(self) -> bool {
        match self {
            Step::Pass(pass) => matches!(pass.run, Run::Function(_)),
            Step::Repeat(_, steps) => steps.iter().all(|step| step.is_local()),
        }
    }
}

/// The steps without the passes that are disabled.
#[derive(Default)]
pub struct Plan {
    moves: Vec<Move>,
    pub passes: Vec<&'static Pass>,
    pub set: PassSet,
}

enum Move {
    /// With its index in `passes`.
    Pass(usize, PassSet, fn(&mut Function, &mut Local) -> bool),
    Repeat(u32, PassSet, Vec<Move>),
}

/// What a plan did to some functions.
#[derive(Default)]
pub struct Tally {
    /// For each of the plan's passes.
    pub statistics: Vec<Statistics>,
    pub changed: Vec<Func>,
    /// The passes that have nothing more to do to each function.
    pub done: Vec<(Func, PassSet)>,
    pub decisions: Vec<Decision>,
}

impl Tally {
    pub fn new(plan: &Plan) -> Tally {
        Tally { statistics: vec![Statistics::default(); plan.passes.len()], ..Tally::default() }
    }
}

impl Plan {
    /// The steps must be [local](Step::is_local).
    pub fn new(steps: &[Step], settings: &Settings) -> Plan {
        let mut plan = Plan::default();
        plan.moves = plan.moves_of(steps, settings);
        plan
    }

    fn moves_of(&mut self, steps: &[Step], settings: &Settings) -> Vec<Move> {
        let mut moves = Vec::new();
        for step in steps {
            match *step {
                Step::Pass(pass @ &Pass { run: Run::Function(run), .. }) if settings.enables(pass) => {
                    moves.push(Move::Pass(self.passes.len(), PassSet::of(pass), run));
                    self.passes.push(pass);
                    self.set |= PassSet::of(pass);
                }
                Step::Pass(_) => {}
                Step::Repeat(limit, steps) => {
                    moves.push(Move::Repeat(limit, Plan::new(steps, settings).set, self.moves_of(steps, settings)))
                }
            }
        }
        moves
    }

    /// Skips the passes in `done` for as long as the function stays as it is.
    pub fn run(&self, function: &mut Function, local: Local, done: PassSet, tally: Tally) -> Result<Tally, Failure> {
        let mut journey = Journey { plan: self, function, local, done, tally };
        let changed = journey.take(&self.moves)?;
        let Journey { local, done, mut tally, .. } = journey;
        tally.changed.extend(changed.then_some(local.func));
        tally.done.push((local.func, done));
        tally.decisions.extend(local.decisions);
        Ok(tally)
    }
}

struct Journey<'a> {
    plan: &'a Plan,
    function: &'a mut Function,
    local: Local<'a>,
    done: PassSet,
    tally: Tally,
}

impl Journey<'_> {
    /// Says whether the function changed.
    fn take(&mut self, moves: &[Move]) -> Result<bool, Failure> {
        let mut changed = false;
        for next in moves {
            match *next {
                Move::Pass(_, pass, _) if self.done.contains(pass) => {}
                Move::Pass(index, pass, run) => {
                    self.done |= pass;
                    changed |= self.run(index, run)?;
                }
                Move::Repeat(limit, passes, ref moves) => {
                    for _ in 0..limit {
                        if !self.take(moves)? {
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

    fn run(&mut self, index: usize, run: fn(&mut Function, &mut Local) -> bool) -> Result<bool, Failure> {
        let (start, function) = (Instant::now(), &mut *self.function);
        let pass = self.plan.passes[index];
        let keeps_loops = function.measured && REDIRECTING.contains(&pass.name);
        let is_sampled = self.local.hotness.is_sampled;
        let finish = |function: &mut Function| {
            if keeps_loops {
                keep_loop_counts(function, is_sampled);
            }
            tidy(function);
        };
        let changed = guard(pass, || run(function, &mut self.local).then(|| finish(function)).is_some())
            .map_err(|failure| Failure { function: Some(function.name.clone()), ..failure })?;
        if changed && !is_huge(function, self.local.knobs) {
            self.done = PassSet::default();
        }
        self.tally.statistics[index].time += start.elapsed();
        self.tally.statistics[index].changes += u64::from(changed);
        Ok(changed)
    }
}
