//! Gives each variable that is to be in a register a particular one, and lists the moves that this takes.
//!
//! A variable stays where it is until an instruction needs that register. A block starts with it where most of
//! its count brings it, so the moves fall on the colder edges.

use smallvec::SmallVec;

use super::hints::Hints;
use super::operands::{Place, put};
use super::{Body, Problem, Step, Variable};
use crate::backend::x86::code::{Code, Inst};
use crate::backend::x86::locations::{Location, Locations};

/// In the second, a loop's header knows how the loop ends.
const ROUNDS: usize = 2;
/// If so much of a block's count comes with a variable in its slot too, the rest is made to.
const STORED_SHARE: f64 = 0.35;

/// A variable is stored either whenever it is written, or whenever it has to be in its slot. Both kinds of store are
/// listed, and `rewrite.rs` keeps those that run less.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Written = 0,
    Needed = 1,
}

pub enum Action {
    /// It has its registers, and these for its roots.
    Run(Inst, SmallVec<[Variable; 4]>),
    /// To and from.
    Move(Location, Location),
    Swap(Location, Location),
    Load(Location, Variable),
    Store(Location, Variable, When),
}

#[derive(Default)]
pub struct Assigned {
    /// Each with its origin.
    pub actions: Vec<(Action, u32)>,
    /// For each successor that needs any.
    pub on_edges: Vec<(usize, Vec<(Action, u32)>)>,
}

#[derive(Clone, Copy)]
struct Seat {
    variable: Variable,
    register: Location,
    /// Its slot has the value too, if it is stored when needed.
    is_stored: bool,
}

#[derive(Clone, Default)]
struct Seating(SmallVec<[Seat; super::REGISTERS]>);

impl Seating {
    fn of(&self, variable: Variable) -> Option<Seat> {
        self.0.iter().copied().find(|seat| seat.variable == variable)
    }

    fn taken(&self) -> Locations {
        self.0.iter().fold(Locations::NONE, |all, seat| all | Locations::only(seat.register))
    }
}

struct Assigner<'a> {
    registers: Locations,
    hints: &'a Hints,
    seating: Seating,
    actions: Vec<(Action, u32)>,
    origin: u32,
}

pub(super) fn run(problem: &Problem, code: &Code, hints: &Hints) -> Vec<Assigned> {
    let registers = problem.class.registers();
    let mut assigner = Assigner { registers, hints, seating: Seating::default(), actions: Vec::new(), origin: 0 };
    let mut assigned: Vec<Assigned> = code.blocks.iter().map(|_| Assigned::default()).collect();
    let mut ends: Vec<Option<[Seating; 2]>> = vec![None; code.blocks.len()];
    for _ in 0..if code.has_cycles(&problem.order) { ROUNDS } else { 1 } {
        for &index in &problem.order {
            let (body, end_of) = (&problem.bodies[index], |from: usize| ends[from].as_ref().map(|it| &it[1]));
            assigner.origin = code.blocks[index].origin;
            assigner.enter(body, problem.incoming[index].iter().map(|&(from, count)| (end_of(from), count)));
            if index == 0 {
                assigner.seating.0.clear();
                problem.parameters.iter().for_each(|&(variable, register)| assigner.write(variable, register));
            }
            let start = assigner.seating.clone();
            body.steps.iter().for_each(|step| assigner.step(step));
            ends[index] = Some([start, assigner.seating.clone()]);
            assigned[index].actions = std::mem::take(&mut assigner.actions);
        }
    }
    let ends: Vec<[Seating; 2]> = ends.into_iter().map(|it| it.expect("every block is reached")).collect();
    for (index, block) in code.blocks.iter().enumerate() {
        for next in block.distinct_successors() {
            (assigner.seating, assigner.origin) = (ends[index][1].clone(), block.origin);
            let start = &ends[next][0];
            assigner.store(|it| {
                problem.bodies[next].worth_of(it).is_some() && start.of(it).is_none_or(|seat| seat.is_stored)
            });
            assigner.shuffle(start);
            if !assigner.actions.is_empty() {
                assigned[index].on_edges.push((next, std::mem::take(&mut assigner.actions)));
            }
        }
    }
    assigned
}

impl Assigner<'_> {
    fn act(&mut self, action: Action) {
        self.actions.push((action, self.origin));
    }

    fn write(&mut self, variable: Variable, register: Location) {
        self.seating.0.push(Seat { variable, register, is_stored: false });
        self.act(Action::Store(register, variable, When::Written));
    }

    /// Each edge votes with its count for the seats that it brings, or for the hints if it is not yet known.
    fn enter<'a>(&mut self, body: &Body, edges: impl Iterator<Item = (Option<&'a Seating>, f64)> + Clone) {
        let edges = edges.map(|(end, count)| (end, count.max(f64::MIN_POSITIVE)));
        let mut votes: SmallVec<[(Seat, f64); 2 * super::REGISTERS]> = SmallVec::new();
        for &variable in &body.on_entry {
            let (first, mut stored, mut total) = (votes.len(), 0.0, 0.0);
            for (end, count) in edges.clone() {
                let hinted =
                    || Seat { variable, register: self.hints.best(variable, self.registers), is_stored: false };
                let seat = end.map_or_else(|| Some(hinted()), |end| end.of(variable));
                (stored, total) =
                    (stored + if seat.is_none_or(|it| it.is_stored) { count } else { 0.0 }, total + count);
                let Some(seat) = seat else { continue };
                match votes[first..].iter_mut().find(|vote| vote.0.register == seat.register) {
                    Some(vote) => vote.1 += count,
                    None => votes.push((seat, count)),
                }
            }
            votes[first..].iter_mut().for_each(|vote| vote.0.is_stored = stored >= STORED_SHARE * total);
        }
        votes.sort_by(|a, b| {
            b.1.total_cmp(&a.1).then(self.hints.ranks[a.0.variable].cmp(&self.hints.ranks[b.0.variable]))
        });
        self.seating.0.clear();
        for (seat, _) in votes {
            if self.seating.of(seat.variable).is_none() && !self.seating.taken().contains(seat.register) {
                self.seating.0.push(seat);
            }
        }
        for &variable in &body.on_entry {
            if self.seating.of(variable).is_none() {
                let register = self.hints.best(variable, self.registers - self.seating.taken());
                self.seating.0.push(Seat { variable, register, is_stored: false });
            }
        }
    }

    fn store(&mut self, is_needed: impl Fn(Variable) -> bool) {
        for seat in self.seating.0.iter_mut().filter(|seat| !seat.is_stored && is_needed(seat.variable)) {
            self.actions.push((Action::Store(seat.register, seat.variable, When::Needed), self.origin));
            seat.is_stored = true;
        }
    }

    /// Makes all the moves to another seating as if at once. That may have a variable in several registers.
    fn shuffle(&mut self, wanted: &Seating) {
        let source = |seat: &Seat| Some((seat.register, self.seating.of(seat.variable)?.register));
        let mut moves: SmallVec<[(Location, Location); 8]> = wanted.0.iter().filter_map(source).collect();
        loop {
            moves.retain(|(to, from)| to != from);
            if let Some(index) = moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to)) {
                let (to, from) = moves.remove(index);
                self.act(Action::Move(to, from));
            } else if let Some((to, from)) = moves.pop() {
                // Only cycles are left.
                self.act(Action::Swap(to, from));
                moves.iter_mut().filter(|it| it.1 == to).for_each(|it| it.1 = from);
            } else {
                break;
            }
        }
        for seat in &wanted.0 {
            if self.seating.of(seat.variable).is_none() {
                self.act(Action::Load(seat.register, seat.variable));
            }
        }
    }

    fn step(&mut self, step: &Step) {
        self.origin = step.inst.origin;
        let mentions = |variable| step.operands.iter().filter(move |it| it.variable == variable);
        self.store(|variable| {
            let is_evicted = !step.survivors.contains(&variable) && mentions(variable).all(|it| it.lives_through());
            is_evicted || mentions(variable).any(|it| it.place == Place::Root)
        });
        let before = self.seats_for(step);
        let mut wanted = before.clone();
        for operand in step.operands.iter().filter(|it| it.is_read) {
            if let Place::Fixed(register) = operand.place {
                wanted.0.push(Seat { variable: operand.variable, register: register.into(), is_stored: false });
            }
        }
        wanted.0.sort_by_key(|seat| seat.register);
        wanted.0.dedup_by_key(|seat| seat.register);
        let source = step.as_copy().and_then(|(_, from)| before.of(from).or(self.seating.of(from)));
        if let Some(source) = source.filter(|it| before.of(it.variable).is_none()) {
            // A copy moves nothing else, so its source can stay until it is read.
            wanted.0.push(source);
        }
        self.shuffle(&wanted);
        self.seating = Seating(before.0.iter().copied().filter(|it| step.survivors.contains(&it.variable)).collect());

        let (mut inst, mut results) = (step.inst, Seating::default());
        for operand in &step.operands {
            let register = match (operand.place, before.of(operand.variable), results.of(operand.variable)) {
                (Place::Anywhere | Place::Root, ..) => continue,
                (Place::Fixed(register), ..) => register.into(),
                (_, Some(seat), _) if operand.is_read => seat.register,
                (_, _, Some(seat)) => seat.register,
                _ => self.hints.best(operand.variable, self.registers - self.seating.taken() - step.clobbered),
            };
            if step.as_copy().is_none() {
                put(&mut inst.x86, operand.place, register);
            }
            if operand.is_written && results.of(operand.variable).is_none() {
                results.0.push(Seat { variable: operand.variable, register, is_stored: false });
            }
        }
        let roots = step.operands.iter().filter(|it| it.place == Place::Root).map(|it| it.variable);
        self.act(match (step.as_copy(), source) {
            (Some(_), Some(source)) => Action::Move(results.0[0].register, source.register),
            (Some((_, from)), None) => Action::Load(results.0[0].register, from),
            (None, _) => Action::Run(inst, roots.collect()),
        });
        for seat in
            results.0.iter().filter(|seat| mentions(seat.variable).any(|it| it.is_written && it.worth.is_some()))
        {
            self.write(seat.variable, seat.register);
        }
    }

    /// For the variables that outlive the instruction, and for the operands that may be in any register.
    fn seats_for(&self, step: &Step) -> Seating {
        let mut variables = step.survivors.clone();
        for operand in step.operands.iter().filter(|it| it.needs_any_register()) {
            if !variables.contains(&operand.variable) {
                variables.push(operand.variable);
            }
        }
        let allowed = |variable: Variable| {
            let mut banned = step.reserved;
            for operand in step.operands.iter().filter(|it| it.variable == variable && it.is_read) {
                if let Place::Fixed(register) = operand.place {
                    banned -= Locations::only(register.into()) - step.clobbered;
                }
            }
            self.registers - banned
        };
        let staying =
            variables.iter().filter_map(|&it| self.seating.of(it).filter(|seat| allowed(it).contains(seat.register)));
        let mut seating = Seating(staying.collect());
        for variable in variables {
            if seating.of(variable).is_none() {
                let register = self.hints.best(variable, allowed(variable) - seating.taken());
                let is_stored = self.seating.of(variable).is_none_or(|seat| seat.is_stored);
                seating.0.push(Seat { variable, register, is_stored });
            }
        }
        seating
    }
}
