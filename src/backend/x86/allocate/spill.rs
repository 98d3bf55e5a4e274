//! Chooses which variables are in registers at each point.
//!
//! Within a block, the variable that is worth least makes way (Belady, 1966). Where paths join, one keeps its register if
//! loading it on the paths that lack it is likely to pay. A loop's header needs to know how the loop ends, so the choice is
//! made a few times over. The first time, a header takes all that it may soon need.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::operands::Place;
use super::worth::FAR_OFF;
use super::{Problem, REGISTERS, Residents, Step, Variable};
use crate::backend::x86::code::{Code, is_call};
use crate::backend::x86::locations::Locations;

const ROUNDS: usize = 3;
/// What a variable must be worth for a loop's header to take it on trust.
const WORTH_A_TRY: f64 = 0.02;
/// A variable that has a register at a join may still lose it before its use.
const ODDS_OF_LASTING: f64 = 0.6;
/// No instruction names more than this many.
const FEWEST_REGISTERS: usize = 4;
/// A register that calls keep is saved and restored, so a variable gets one only if it saves more loads than this.
const COST_OF_SAVING: f64 = 2.0;
/// Nor does a block take more of them, unless it runs in this share of the function's calls.
const WORTH_SAVING: f64 = 0.7;

/// In the whole function.
#[derive(Clone, Copy, Default)]
struct Totals {
    writes: f64,
    /// The calls that it is live across.
    calls: f64,
}

struct Spiller {
    registers: usize,
    /// In the current block.
    most: usize,
    entry_count: f64,
    totals: SecondaryMap<Variable, Totals>,
    /// Each with its worth.
    residents: SmallVec<[(Variable, f64); 2 * REGISTERS]>,
}

pub(super) fn choose_residents(problem: &mut Problem, code: &Code, most: usize) {
    let (most, free) =
        (most.max(FEWEST_REGISTERS), (problem.class.registers() - Locations::kept_by_calls()).iter().count());
    let mut spiller = Spiller {
        registers: problem.class.registers().iter().count(),
        most,
        entry_count: code.blocks[0].count,
        totals: add_up(problem, code),
        residents: SmallVec::new(),
    };
    let mut is_done = vec![false; code.blocks.len()];
    for _ in 0..if code.has_cycles(&problem.order) { ROUNDS } else { 1 } {
        for &index in &problem.order {
            let is_rare = code.blocks[index].count < WORTH_SAVING * spiller.entry_count;
            let inherited = problem.incoming[index].iter().map(|edge| problem.bodies[edge.0].on_exit.len()).max();
            spiller.most = if is_rare { most.min(inherited.unwrap_or(0).max(free)) } else { most };
            spiller.enter(problem, index, &is_done);
            let body = &mut problem.bodies[index];
            body.on_entry = spiller.variables();
            body.steps.iter_mut().for_each(|step| spiller.pass(step, code.blocks[index].count));
            (body.on_exit, is_done[index]) = (spiller.variables(), true);
        }
    }
}

fn overwrites_registers(step: &Step) -> bool {
    is_call(&step.inst.x86) && !step.clobbered.is_empty()
}

fn add_up(problem: &Problem, code: &Code) -> SecondaryMap<Variable, Totals> {
    let mut totals: SecondaryMap<Variable, Totals> = SecondaryMap::new();
    for (body, block) in problem.bodies.iter().zip(&code.blocks) {
        let calls = body.steps.iter().any(overwrites_registers);
        let mut live: Vec<Variable> = body.live.iter().filter(|_| calls).map(|it| it.0).collect();
        for step in &body.steps {
            live.retain(|&variable| step.operands.iter().all(|it| it.variable != variable || it.lives_through()));
            let is_variable = |it: &&Variable| problem.constants[**it].is_none();
            for &variable in live.iter().filter(|_| overwrites_registers(step)).filter(is_variable) {
                totals[variable].calls += block.count;
            }
            for operand in step.operands.iter().filter(|it| it.is_written) {
                totals[operand.variable].writes += block.count;
                live.extend(operand.worth.filter(|_| calls).map(|_| operand.variable));
            }
        }
    }
    totals
}

impl Spiller {
    fn variables(&self) -> Residents {
        self.residents.iter().map(|it| it.0).collect()
    }

    fn has(&self, variable: Variable) -> bool {
        self.residents.iter().any(|it| it.0 == variable)
    }

    /// What it adds to an eviction at this count that the variable must be stored first.
    fn cost_of_storing(&self, variable: Variable, count: f64) -> f64 {
        (self.totals[variable].writes / count).min(1.0)
    }

    fn enter(&mut self, problem: &Problem, index: usize, is_done: &[bool]) {
        let (body, incoming) = (&problem.bodies[index], &problem.incoming[index]);
        let known = || incoming.iter().filter(|edge| is_done[edge.0]);
        let (total, is_first_time) = (known().map(|edge| edge.1).sum::<f64>(), known().count() < incoming.len());
        let is_resident = |&(variable, worth): &(Variable, f64)| {
            let has_it = |edge: &&(usize, f64)| problem.bodies[edge.0].on_exit.contains(&variable);
            match incoming[..] {
                [] => problem.parameters.iter().any(|it| it.0 == variable),
                _ if problem.constants[variable].is_some() && worth < FAR_OFF => false,
                [only] => has_it(&&only),
                _ if is_first_time && worth >= WORTH_A_TRY => true,
                _ => {
                    let lacking: f64 = known().filter(|edge| !has_it(edge)).map(|edge| edge.1).sum();
                    let gain = ODDS_OF_LASTING * (worth + self.cost_of_storing(variable, total)).min(1.0);
                    known().any(|edge| has_it(&edge)) && lacking <= gain * total
                }
            }
        };
        self.residents = body.live.iter().copied().filter(is_resident).collect();
        if incoming.len() > 1 {
            self.residents.sort_by(|a, b| b.1.total_cmp(&a.1));
            self.residents.truncate(self.registers.min(self.most));
        }
    }

    fn pass(&mut self, step: &mut Step, count: f64) {
        let mut needed = Residents::new();
        for operand in &step.operands {
            let is_loaded = operand.is_read && !matches!(operand.place, Place::Anywhere | Place::Root);
            match (self.residents.iter_mut().find(|it| it.0 == operand.variable), operand.worth) {
                (Some(resident), Some(worth)) => resident.1 = worth,
                (None, Some(worth)) if is_loaded && !step.inst.is_control() => {
                    self.residents.push((operand.variable, worth));
                }
                _ => {}
            }
            if operand.needs_any_register() && !needed.contains(&operand.variable) {
                needed.push(operand.variable);
            }
        }
        for operand in step.operands.iter().filter(|it| !it.lives_through()) {
            self.residents.retain(|it| it.0 != operand.variable);
        }
        if overwrites_registers(step) {
            let pays = |it: Totals| it.calls > COST_OF_SAVING * self.entry_count;
            let kept = self.residents.iter().copied().filter(|it| pays(self.totals[it.0])).collect();
            self.residents = kept;
        }
        let room = (self.registers - step.reserved.iter().count()).min(self.most);
        let ending = needed.iter().filter(|&&variable| !self.has(variable)).count();
        self.evict_down_to(room - ending, &needed, count);
        let has_result = step.operands.iter().any(|it| it.is_written && !matches!(it.place, Place::Fixed(_)));
        self.evict_down_to(room - usize::from(has_result), &[], count);
        step.survivors = self.variables();
        for operand in step.operands.iter().filter(|it| it.is_written) {
            if let Some(worth) = operand.worth.filter(|_| !self.has(operand.variable)) {
                self.residents.push((operand.variable, worth));
            }
        }
    }

    fn evict_down_to(&mut self, room: usize, spared: &[Variable], count: f64) {
        while self.residents.len() > room {
            let cost = |&(variable, worth): &(Variable, f64)| worth * (1.0 + self.cost_of_storing(variable, count));
            let candidates = self.residents.iter().enumerate().filter(|(_, it)| !spared.contains(&it.0));
            let (index, _) = candidates.min_by(|a, b| cost(a.1).total_cmp(&cost(b.1))).expect("the operands fit");
            self.residents.remove(index);
        }
    }
}
