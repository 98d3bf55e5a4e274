//! Makes one variable of all those that only ever hold the same constant.
//!
//! It is never stored, since loading it is the instruction that made it (Briggs, Cooper and Torczon, "Rematerialization",
//! 1992). So a loop keeps a constant in a register just while it has one to spare.

use cranelift_entity::SecondaryMap;

use super::operands::{Place, put};
use super::{Problem, Step, Variable};
use crate::backend::x86::code::{Code, Inst, Reference};
use crate::backend::x86::locations::Locations;

/// Each is live in every block, so only so many of the hottest are taken.
const MAX_CONSTANTS: usize = 12;
/// A constant must be made this often for each call of its function, or its register might cost more to save.
const LEAST_USES: f64 = 4.0;

#[derive(Clone, Copy, Default)]
enum Holds {
    #[default]
    Nothing,
    /// By its index among those that were found.
    Constant(usize),
    Other,
}

pub(super) fn merge(problem: &mut Problem, code: &Code) {
    let (mut found, mut holds): (Vec<(Inst, f64)>, SecondaryMap<Variable, Holds>) = Default::default();
    problem.parameters.iter().for_each(|it| holds[it.0] = Holds::Other);
    for (body, block) in problem.bodies.iter().zip(&code.blocks) {
        for step in &body.steps {
            let is_hot = block.count >= code.blocks[0].count && found.len() < 8 * MAX_CONSTANTS;
            let index = recipe(problem, step).and_then(|inst| {
                let known = found.iter().position(|it| (it.0.x86, it.0.reference) == (inst.x86, inst.reference));
                found.extend((known.is_none() && is_hot).then_some((inst, 0.0)));
                known.or(is_hot.then(|| found.len() - 1))
            });
            for operand in step.operands.iter().filter(|it| it.is_written || it.place == Place::Root) {
                holds[operand.variable] = match (holds[operand.variable], index) {
                    (Holds::Nothing, Some(index)) => Holds::Constant(index),
                    (Holds::Constant(known), Some(index)) if known == index => Holds::Constant(index),
                    _ => Holds::Other,
                };
            }
        }
    }
    let mut leaders: Vec<Option<Variable>> = vec![None; found.len()];
    for (body, block) in problem.bodies.iter().zip(&code.blocks) {
        for operand in body.steps.iter().filter_map(|step| step.operands.first()).filter(|it| it.is_written) {
            if let Holds::Constant(index) = holds[operand.variable] {
                (found[index].1, leaders[index]) = (found[index].1 + block.count, Some(operand.variable));
            }
        }
    }
    let mut hottest = Vec::from_iter(0..found.len());
    hottest.sort_by(|&a, &b| found[b].1.total_cmp(&found[a].1));
    for (rank, index) in hottest.into_iter().enumerate() {
        leaders[index].take_if(|_| rank >= MAX_CONSTANTS || found[index].1 < LEAST_USES * code.blocks[0].count);
        leaders[index].into_iter().for_each(|leader| problem.constants[leader] = Some(found[index].0));
    }
    let leader = |variable| if let Holds::Constant(index) = holds[variable] { leaders[index] } else { None };
    for body in problem.bodies.iter_mut().filter(|_| leaders.iter().any(Option::is_some)) {
        body.steps.retain(|step| !step.operands.iter().any(|it| it.is_written && leader(it.variable).is_some()));
        for operand in body.steps.iter_mut().flat_map(|step| &mut step.operands) {
            operand.variable = leader(operand.variable).unwrap_or(operand.variable);
        }
        body.live.retain(|it| leader(it.0).is_none());
        body.live.extend(leaders.iter().flatten().map(|&leader| (leader, 0.0)));
        body.live.sort_unstable_by_key(|it| it.0);
    }
}

/// The instruction as it would be for any register, if all that it does is put a constant in one.
fn recipe(problem: &Problem, step: &Step) -> Option<Inst> {
    let mut inst = step.inst;
    let is_constant = inst.reads.is_empty()
        && inst.writes == Locations::of(inst.x86.op0_register())
        && inst.reference != Reference::Table
        && matches!(step.operands.first()?.place, Place::Operand(_));
    let register = problem.class.registers().iter().next()?;
    is_constant.then(|| {
        step.operands.iter().for_each(|operand| put(&mut inst.x86, operand.place, register));
        inst
    })
}
