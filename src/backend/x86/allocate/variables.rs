//! Finds the variables of code that has had its registers allocated.
//!
//! A web is the definitions of one register or slot that share a use. Two webs that a move joins become one variable,
//! the hottest move first, unless one is written while the other holds a different value that is still needed
//! (Boissinot et al., 2009). The move then goes.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::{SmallVec, smallvec};

use super::operands::{Mention, Mentions, Place};
use super::{Body, Class, Operand, Problem, Step, Variable};
use crate::analysis::UnionFind;
use crate::backend::x86::code::{Code, Inst};
use crate::backend::x86::copies::equal_after_moves;
use crate::backend::x86::liveness::Liveness;
use crate::backend::x86::locations::{FIRST_SLOT, Location, Locations};

struct Webs {
    class: Class,
    /// The registers and slots that hold variables.
    tracked: Locations,
    mentions: Mentions,
    /// Of definitions, and of the locations that are live as each block starts.
    sets: UnionFind,
    /// The member of `sets` that each location holds.
    current: [Variable; Locations::COUNT],
    interfering: Vec<(Variable, Variable)>,
}

pub(super) fn find(code: &mut Code, class: Class) -> Problem {
    let slots = slots_of_variables(code, class);
    let (tracked, liveness, equal) = (class.registers() | slots, Liveness::new(code), equal_after_moves(code));
    let mut webs = Webs {
        class,
        tracked,
        mentions: Mentions::new(class),
        sets: UnionFind::default(),
        current: [Variable::default(); Locations::COUNT],
        interfering: Vec::new(),
    };
    let mut start =
        |live: &Locations| (*live & tracked).iter().map(|it| (Variable::new(webs.sets.add()), it)).collect();
    let starts: Vec<Vec<(Variable, Location)>> = liveness.live_in.iter().map(&mut start).collect();
    for (index, &(parameter, _)) in starts[0].iter().enumerate() {
        webs.interfering.extend(starts[0][..index].iter().map(|&(other, _)| (parameter, other)));
    }
    let (mut bodies, mut live_after) = (Vec::new(), Vec::new());
    for (index, equal) in equal.iter().enumerate() {
        liveness.after_each(&code.blocks[index], &mut live_after);
        starts[index].iter().for_each(|&(web, location)| webs.current[location] = web);
        let step = |(at, &live): (usize, _)| webs.step(code.blocks[index].insts[at], live, equal[at], code);
        let steps = live_after.iter().enumerate().map(step).collect();
        for &(web, location) in code.blocks[index].successors().iter().flat_map(|&next| &starts[next]) {
            webs.sets.union(web.index(), webs.current[location].index());
        }
        bodies.push(Body { steps, live: starts[index].iter().map(|it| (it.0, 0.0)).collect(), ..Body::default() });
    }
    let parameters = starts[0].iter().copied().filter(|it| it.1 < FIRST_SLOT).collect();
    let (order, incoming) = (code.reverse_postorder(), code.incoming());
    let (interference, constants) = Default::default();
    let mut problem = Problem { class, bodies, order, incoming, parameters, interference, constants, slots };
    webs.coalesce(&mut problem, code);
    problem
}

/// Those that are only ever moved to and from registers of this class, or listed as roots.
fn slots_of_variables(code: &Code, class: Class) -> Locations {
    let (mut moved, mut others) = (Locations::NONE, Locations::NONE);
    for inst in code.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.mentions(Locations::SLOTS)) {
        let slots = (inst.reads | inst.writes) & Locations::SLOTS;
        match code.effects.as_move(&inst.x86) {
            Some(_) if inst.mentions(class.registers()) => moved |= slots,
            _ => others |= slots - code.roots_at(inst),
        }
    }
    moved - others
}

impl Webs {
    /// `equal` has the locations that hold what it moves.
    fn step(&mut self, inst: Inst, live_after: Locations, equal: Locations, code: &mut Code) -> Step {
        let mention = |place, location, is_read| Mention { place, location, is_read, is_written: !is_read };
        let mut mentions = match code.effects.as_move(&inst.x86) {
            Some((to, from)) if self.tracked.contains(to) && self.tracked.contains(from) => {
                smallvec![mention(Place::Operand(0), to, false), mention(Place::Anywhere, from, true)]
            }
            _ => self.mentions.of(&inst, &mut code.effects),
        };
        if inst.is_control() {
            mentions.extend(
                (inst.reads & (self.tracked - self.class.registers())).iter().map(|it| mention(Place::Root, it, true)),
            );
        }
        let (mut reserved, mut clobbered) = (Locations::NONE, Locations::NONE);
        for it in mentions.iter().filter(|it| matches!(it.place, Place::Fixed(_))) {
            reserved |= Locations::only(it.location);
            clobbered |= if it.is_written { Locations::only(it.location) } else { Locations::NONE };
        }
        mentions.retain(|it| it.is_read || !matches!(it.place, Place::Fixed(_)) || live_after.contains(it.location));

        let operand = |&Mention { place, location, is_read, is_written }: &Mention| Operand {
            variable: self.current[location],
            place,
            is_read,
            is_written,
            worth: None,
        };
        let mut operands: SmallVec<[Operand; 3]> = mentions.iter().map(operand).collect();
        for it in mentions.iter().filter(|it| !it.is_read) {
            self.current[it.location] = Variable::new(self.sets.add());
        }
        for (it, operand) in mentions.iter().zip(&mut operands).filter(|(it, _)| it.is_written) {
            operand.variable = self.current[it.location];
            let others = (live_after & self.tracked) - equal - Locations::only(it.location);
            self.interfering.extend(others.iter().map(|other| (operand.variable, self.current[other])));
        }
        Step { inst, operands, clobbered, reserved, survivors: SmallVec::new() }
    }

    fn coalesce(mut self, problem: &mut Problem, code: &Code) {
        let mut interference: SecondaryMap<Variable, Vec<Variable>> = SecondaryMap::new();
        for (a, b) in std::mem::take(&mut self.interfering) {
            let (a, b) = (self.find(a), self.find(b));
            interference[a].push(b);
            interference[b].push(a);
        }
        let blocks = problem.bodies.iter().zip(&code.blocks);
        let mut copies = Vec::from_iter(
            blocks.flat_map(|(body, block)| body.steps.iter().filter_map(|step| Some((block.count, step.as_copy()?)))),
        );
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, (to, from)) in copies {
            let mut both = [self.find(to), self.find(from)];
            both.sort_by_key(|&it| interference[it].len());
            let [smaller, larger] = both;
            if smaller != larger && interference[smaller].iter().all(|&other| self.find(other) != larger) {
                self.sets.union(larger.index(), smaller.index());
                let moved = std::mem::take(&mut interference[smaller]);
                interference[larger].extend(moved);
            }
        }
        // Numbered afresh, so that the tables of variables are small.
        let (mut numbers, mut count) = (SecondaryMap::<Variable, Option<Variable>>::new(), 0..);
        let mut rename = |web: &mut Variable| {
            *web = *numbers[self.find(*web)].get_or_insert_with(|| Variable(count.next().expect("it has no end")));
        };
        problem.parameters.iter_mut().for_each(|it| rename(&mut it.0));
        for body in &mut problem.bodies {
            body.live.iter_mut().for_each(|it| rename(&mut it.0));
            body.live.sort_unstable_by_key(|it| it.0);
            body.live.dedup_by_key(|it| it.0);
            body.steps.iter_mut().flat_map(|step| &mut step.operands).for_each(|it| rename(&mut it.variable));
            body.steps.retain(|step| step.as_copy().is_none_or(|(to, from)| to != from));
        }
        for (mut variable, others) in interference.iter_mut().filter(|it| !it.1.is_empty()) {
            rename(&mut variable);
            others.iter_mut().for_each(&mut rename);
            problem.interference[variable] = std::mem::take(others);
        }
    }

    fn find(&mut self, web: Variable) -> Variable {
        Variable::new(self.sets.find(web.index()))
    }
}
