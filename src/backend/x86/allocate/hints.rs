//! Ranks the registers for each variable, by colouring a graph whose edges are costs rather than bans.
//!
//! A register is dearer for each call or division that would drive the variable out of it, and for each neighbour that
//! wants it too. It is cheaper where an instruction wants the variable there. Whatever clashes remain, `assign.rs` repairs.

use cranelift_entity::SecondaryMap;

use super::operands::Place;
use super::{Problem, REGISTERS, Variable};
use crate::backend::x86::code::Code;
use crate::backend::x86::locations::{Location, Locations};

/// A clash may take a move out of the register and one back.
const CLASH: f64 = 2.0;
/// Of the cost of saving a register, what is left once another variable has paid: it may have to be saved on more paths.
const SAVED_ALREADY: f64 = 0.1;

type Costs = [f64; REGISTERS];

#[derive(Clone, Default)]
struct Node {
    /// By its own instructions.
    costs: Costs,
    /// What it costs to share a register with each, which is a gain for the other end of a copy.
    neighbours: Vec<(Variable, f64)>,
    /// The highest count of a block that starts with it in a register.
    peak: f64,
}

pub(super) struct Hints {
    costs: SecondaryMap<Variable, Costs>,
    /// The lower, the sooner the variable was served.
    pub ranks: SecondaryMap<Variable, usize>,
}

impl Hints {
    pub fn new(problem: &Problem, code: &Code) -> Hints {
        let (nodes, registers) = (graph(problem, code), problem.class.registers());
        let mut order: Vec<Variable> = nodes.keys().collect();
        order.sort_by(|&a, &b| nodes[b].peak.total_cmp(&nodes[a].peak));
        let mut hints = Hints { costs: SecondaryMap::new(), ranks: SecondaryMap::new() };
        // Those that an instruction wants somewhere start there, so that the others keep out of their way.
        let mut colours: SecondaryMap<Variable, Option<Location>> = SecondaryMap::new();
        for (variable, node) in nodes.iter() {
            colours[variable] = Some(cheapest(&node.costs, registers)).filter(|it| node.costs[it % REGISTERS] < 0.0);
        }
        let (kept_by_calls, mut saved) = (registers & Locations::kept_by_calls(), Locations::NONE);
        for _ in 0..2 {
            for (rank, &variable) in order.iter().enumerate() {
                let (node, mut costs) = (&nodes[variable], nodes[variable].costs);
                for &(neighbour, cost) in &node.neighbours {
                    colours[neighbour].into_iter().for_each(|colour| costs[colour % REGISTERS] += cost);
                }
                let saving = 2.0 * code.blocks[0].count;
                for register in kept_by_calls.iter() {
                    costs[register] += if saved.contains(register) { SAVED_ALREADY * saving } else { saving };
                }
                let colour = cheapest(&costs, registers);
                saved |= Locations::only(colour);
                (colours[variable], hints.costs[variable], hints.ranks[variable]) = (Some(colour), costs, rank);
            }
        }
        hints
    }

    pub fn best(&self, variable: Variable, free: Locations) -> Location {
        cheapest(&self.costs[variable], free)
    }
}

fn cheapest(costs: &Costs, among: Locations) -> Location {
    among.iter().min_by(|a, b| costs[a % REGISTERS].total_cmp(&costs[b % REGISTERS])).expect("a register is free")
}

fn graph(problem: &Problem, code: &Code) -> SecondaryMap<Variable, Node> {
    let mut nodes: SecondaryMap<Variable, Node> = SecondaryMap::new();
    let join = |nodes: &mut SecondaryMap<Variable, Node>, variable: Variable, others: &[Variable], cost: f64| {
        for &other in others.iter().filter(|&&other| other != variable) {
            nodes[variable].neighbours.push((other, cost));
            nodes[other].neighbours.push((variable, cost));
        }
    };
    for &(parameter, register) in &problem.parameters {
        nodes[parameter].costs[register % REGISTERS] -= code.blocks[0].count;
    }
    let mut is_done = vec![false; code.blocks.len()];
    for &index in &problem.order {
        // Never 0, so that code that never runs still avoids moves where it can.
        let (body, count) = (&problem.bodies[index], code.blocks[index].count.max(f64::MIN_POSITIVE));
        let is_header = problem.incoming[index].iter().any(|edge| !is_done[edge.0]);
        for (at, &variable) in body.on_entry.iter().enumerate() {
            nodes[variable].peak = nodes[variable].peak.max(count);
            let lacks = |edge: &&(usize, f64)| !problem.bodies[edge.0].on_exit.contains(&variable);
            if is_header {
                join(&mut nodes, variable, &body.on_entry[..at], CLASH * count);
            } else if let Some(loads) = problem.incoming[index].iter().filter(lacks).map(|edge| edge.1).reduce(f64::max)
            {
                join(&mut nodes, variable, &body.on_entry, CLASH * loads);
            }
        }
        is_done[index] = true;
        let mut residents = body.on_entry.clone();
        for step in &body.steps {
            for operand in &step.operands {
                let variable = operand.variable;
                if let Place::Fixed(register) = operand.place {
                    nodes[variable].costs[usize::from(register) % REGISTERS] -= count;
                }
                if operand.is_written && !operand.is_read {
                    join(&mut nodes, variable, &step.survivors, CLASH * count);
                } else if operand.needs_any_register() && !residents.contains(&variable) {
                    residents
                        .retain(|it| step.survivors.contains(it) || step.operands.iter().any(|by| by.variable == *it));
                    join(&mut nodes, variable, &residents, CLASH * count);
                    residents.push(variable);
                }
            }
            for &variable in step.survivors.iter().filter(|_| !step.reserved.is_empty()) {
                let is_own = |at: &Location| {
                    step.operands.iter().any(|it| it.variable == variable && it.place == Place::Fixed(*at as u8))
                };
                let taken = step.reserved.iter().filter(|it| step.clobbered.contains(*it) || !is_own(it));
                taken.for_each(|register| nodes[variable].costs[register % REGISTERS] += CLASH * count);
            }
            if let Some((to, from)) = step.as_copy().filter(|it| !step.survivors.contains(&it.1)) {
                join(&mut nodes, to, &[from], -count);
            }
            residents.clone_from(&step.survivors);
            residents
                .extend(step.operands.iter().filter(|it| it.is_written && it.worth.is_some()).map(|it| it.variable));
        }
    }
    nodes
}
