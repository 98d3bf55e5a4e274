//! What it is worth to have a variable in a register: the odds that it is used again, discounted by how far off that is.
//!
//! This is Belady's distance to the next use, with the branches weighed by their counts. Within a block, all worths are
//! reckoned from its start, so they can be compared.

use cranelift_entity::SecondaryMap;

use super::operands::Place;
use super::{Problem, Variable};
use crate::backend::x86::code::{Code, is_call};

/// For each instruction that comes before the use.
const DISCOUNT: f64 = 0.99;
/// And for each call that would probably push the variable out of its register anyway.
const CALL_DISCOUNT: f64 = 0.5;
/// A constant gives up its register if its next use is worth less than this.
pub const FAR_OFF: f64 = 0.05;
/// Only the first use counts, so a few bring it round any loop.
const SWEEPS: usize = 3;

pub(super) fn compute(problem: &mut Problem, code: &Code) {
    let mut worths: SecondaryMap<Variable, Option<f64>> = SecondaryMap::new();
    let mut discounts = Vec::new();
    for _ in 0..if code.has_cycles(&problem.order) { SWEEPS } else { 1 } {
        for &index in problem.order.iter().rev() {
            let (block, mut at_end) = (&code.blocks[index], DISCOUNT);
            discounts.clear();
            for step in &problem.bodies[index].steps {
                discounts.push(at_end);
                at_end *= if is_call(&step.inst.x86) && !step.clobbered.is_empty() { CALL_DISCOUNT } else { DISCOUNT };
            }
            for (next, odds) in block.edges() {
                for &(variable, worth) in &problem.bodies[next].live {
                    *worths[variable].get_or_insert(0.0) += at_end * odds * worth;
                }
            }
            let body = &mut problem.bodies[index];
            for (step, &here) in body.steps.iter_mut().zip(&discounts).rev() {
                step.operands.iter_mut().for_each(|it| it.worth = worths[it.variable]);
                step.operands.iter().filter(|it| it.is_written).for_each(|it| worths[it.variable] = None);
                step.operands.iter_mut().filter(|it| !it.is_written).for_each(|it| it.worth = worths[it.variable]);
                for operand in step.operands.iter_mut().filter(|it| it.is_read) {
                    operand
                        .worth
                        .take_if(|worth| problem.constants[operand.variable].is_some() && *worth < here * FAR_OFF);
                    let worth = worths[operand.variable].get_or_insert(0.0);
                    *worth = if operand.place == Place::Root { *worth } else { here };
                }
            }
            body.live.iter_mut().for_each(|(variable, worth)| *worth = worths[*variable].take().unwrap_or(0.0));
        }
    }
}
