//! Hands cases to a command, and marks what comes back.

use std::time::Instant;

use super::assignments::Bill;
use super::{CASES, Case};
use crate::driver::{Error, Filter};
use crate::ir::json::form;
use crate::report::grouped;

/// Ties may be broken either way, so full marks allow this share of Kelvin's cost more, or this share of the given cost.
const SLACK_OF_KELVIN: f64 = 0.03;
const SLACK_OF_GIVEN: f64 = 0.01;

pub struct Mark {
    pub name: String,
    /// The cost of doing nothing, and of Kelvin's result.
    pub nothing: u64,
    pub kelvin: u64,
    /// Or what is wrong with the answer.
    pub cost: Result<u64, String>,
    /// Where it loses most to Kelvin, if it is short of full marks.
    pub hint: Option<String>,
}

impl Mark {
    /// From 0 for doing nothing to 1 for matching Kelvin. Costs are compared as ratios, so each halving is worth the same.
    pub fn score(&self) -> f64 {
        let Ok(cost) = self.cost else { return 0.0 };
        let [nothing, own, kelvin] = [self.nothing, cost, self.kelvin].map(|cost| cost.max(1) as f64);
        let with_slack = kelvin + (SLACK_OF_KELVIN * kelvin).max(SLACK_OF_GIVEN * nothing);
        let goal = if with_slack < nothing { with_slack } else { kelvin };
        if own <= goal { 1.0 } else { ((nothing / own).ln() / (nothing / goal).ln().max(f64::MIN_POSITIVE)).max(0.0) }
    }
}

pub struct Grade {
    pub marks: Vec<Mark>,
}

impl Grade {
    /// The index of the first case with a wrong result, which is the smallest.
    pub fn first_failure(&self) -> Option<usize> {
        self.marks.iter().position(|mark| mark.cost.is_err())
    }

    /// The mean, halved if any result is wrong: a pass that is sometimes wrong cannot be used.
    pub fn score(&self) -> f64 {
        let mean = self.marks.iter().map(Mark::score).sum::<f64>() / self.marks.len() as f64;
        if self.first_failure().is_some() { mean / 2.0 } else { mean }
    }
}

/// Once the command has run out of time, the larger cases are not tried.
pub fn grade(cases: &[Case], command: &Filter) -> Grade {
    let mut is_late = false;
    let marks = cases.iter().map(|case| {
        if is_late {
            return mark(case, Err("it was not tried, since a smaller case ran out of time".into()));
        }
        let (bill, late) = attempt(case, command);
        is_late = late;
        mark(case, bill)
    });
    Grade { marks: marks.collect() }
}

/// The shortest part of a failed case that also fails alone, and what is wrong there.
pub fn smallest_failure(case: &Case, seed: u64, command: &Filter) -> Result<Option<(Case, String)>, Error> {
    let (number, parts) = (case.number.0, CASES[case.number.0 - 1]);
    let alone = (1..=parts).filter(|_| parts > 1).map(|part| Case::new(case.assignment, seed, (number, Some(part))));
    let mut alone = alone.collect::<Result<Vec<_>, _>>()?;
    alone.sort_by_key(|part| part.source.len());
    Ok(alone.into_iter().find_map(|part| attempt(&part, command).0.err().map(|problem| (part, problem))))
}

/// Also says whether the command ran out of time.
fn attempt(case: &Case, command: &Filter) -> (Result<Bill, String>, bool) {
    let (input, start) = (case.given.print(), Instant::now());
    let answer = command.run(input).map_err(|problem| format!("the command {problem}"));
    let is_late = answer.is_err() && start.elapsed() >= command.time_limit;
    let parsed = answer.and_then(|text| form::Module::parse(&text).map_err(|it| format!("the IR is not valid: {it}")));
    (parsed.and_then(|written| case.bill(&written)), is_late)
}

fn mark(case: &Case, bill: Result<Bill, String>) -> Mark {
    let total = |bill: &Bill| bill.values().sum();
    let hint = bill.as_ref().ok().and_then(|bill| costliest_difference(bill, case));
    let (nothing, kelvin) = (total(&case.nothing), total(&case.kelvin));
    let mark = Mark { name: case.name(), nothing, kelvin, cost: bill.map(|bill| total(&bill)), hint: None };
    Mark { hint: hint.filter(|_| mark.score() < 1.0), ..mark }
}

fn costliest_difference(bill: &Bill, case: &Case) -> Option<String> {
    let compared = bill.iter().map(|(item, &own)| (item, own, case.kelvin.get(item).copied().unwrap_or(0)));
    let (item, own, kelvin) = compared.max_by_key(|&(_, own, kelvin)| own.saturating_sub(kelvin))?;
    Some(format!("{item} costs you {}, and Kelvin {}", grouped(own), grouped(kelvin)))
}
