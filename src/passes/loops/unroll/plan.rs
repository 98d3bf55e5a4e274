//! Plans a loop's guard, by following its first turn.
//!
//! A value is invariant, or changes by the same step each turn, or is unknown. A test of the first kind is made once.
//! One of the second holds for a number of turns that follows from its first value, its step and its limit.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Loop;
use crate::analysis::{FieldSet, Site};
use crate::ir::{Binary, Block, Effect, Field, Flow, Function, Inst, Op, Pos, Type, Value};
use crate::passes::Local;
use crate::passes::scalar::fold::inverse;

/// An invariant branch is settled beforehand if it goes one way this often.
const USUAL_SHARE: f64 = 0.9;
/// A loop whose limit is no further off than this skips the rest of its guard.
pub const SHORT: i64 = 6;

/// What a value gains each turn, wrapping.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Fixed(i64),
    By(Value),
}

pub enum Guard {
    Run(Inst),
    /// Leaves for the original loop unless the condition is as given.
    Require(Value, bool),
}

#[derive(Default)]
pub struct Plan {
    pub guards: Vec<Guard>,
    /// How many turns the fast loop may take, unsigned; `None` for any number.
    pub turns: Option<Value>,
    /// The first value and the step of each value that has one.
    pub stepping: FxHashMap<Value, (Value, Step)>,
    /// What the fast loop leaves out, and how many of those are checks.
    pub dropped: FxHashSet<Site>,
    pub checks: usize,
    /// The edge that each settled branch takes.
    pub settled: FxHashMap<Block, usize>,
    /// The blocks that every turn of the fast loop passes, and whether it has no others.
    pub trace: Vec<Block>,
    pub is_straight: bool,
    /// No test is left up to this point of the trace, so what relies on the tests so far may run in the guard.
    pub is_covered: bool,
    varying: FxHashSet<Value>,
    operations: FxHashMap<Value, (Binary, Value, Value)>,
}

impl Plan {
    pub(super) fn new(function: &mut Function, shape: &Loop, local: &Local) -> Plan {
        let attempt = |function: &mut Function, hopes_apart| {
            let mut planner = Planner::new(function, shape, local, hopes_apart);
            planner.follow_first_turn();
            planner.keep_buffers_apart().then_some(planner.plan)
        };
        attempt(function, true).or_else(|| attempt(function, false)).expect("a plan that hopes for nothing holds")
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.varying.contains(&value)
    }

    /// Adds an instruction to the guard.
    pub fn run(&mut self, function: &mut Function, op: Op, args: &[Value], ty: Type) -> Value {
        let result = function.add_value(ty);
        self.guards.push(Guard::Run(Inst::new(op, args, &[result], Pos::NONE)));
        result
    }

    pub fn binary(&mut self, function: &mut Function, op: Binary, a: Value, b: Value) -> Value {
        let ty = op.result_type(function.ty(a)).expect("the operation takes this type");
        self.run(function, Op::Binary(op), &[a, b], ty)
    }

    pub fn binary_int(&mut self, function: &mut Function, op: Binary, a: Value, b: i64) -> Value {
        let b = function.int(b);
        self.binary(function, op, a, b)
    }

    pub fn require(&mut self, function: &mut Function, op: Binary, a: Value, b: Value) {
        let condition = self.binary(function, op, a, b);
        self.guards.push(Guard::Require(condition, true));
    }

    /// An invariant is its own first value, with a step of 0.
    pub fn progress(&self, value: Value) -> Option<(Value, Step)> {
        self.stepping.get(&value).copied().or(self.is_invariant(value).then_some((value, Step::Fixed(0))))
    }
}

struct Planner<'a> {
    function: &'a mut Function,
    shape: &'a Loop<'a>,
    local: &'a Local<'a>,
    plan: Plan,
    /// What the loop writes other than by `set`, and the buffers that it sets.
    written: FieldSet,
    sets: Vec<(Field, Value)>,
    /// The buffers read in the guard, which must be none of those set; `None` if no such read is allowed.
    read_early: Option<Vec<(Field, Value)>>,
}

impl<'a> Planner<'a> {
    fn new(function: &'a mut Function, shape: &'a Loop, local: &'a Local, hopes_apart: bool) -> Planner<'a> {
        let (mut plan, mut written, mut sets) = (Plan::default(), FieldSet::default(), Vec::new());
        for data in shape.blocks.iter().map(|&block| &function.blocks[block]) {
            plan.varying.extend(data.definitions());
            for inst in &data.insts {
                match inst.op {
                    Op::Set(field) => sets.push((field, inst.args[0])),
                    Op::Binary(op) => _ = plan.operations.insert(inst.results[0], (op, inst.args[0], inst.args[1])),
                    op => written |= local.effects.writes(local.decls, op),
                }
            }
        }
        let (firsts, nexts) = (&function.edge(shape.entry).args, &function.edge(shape.back).args);
        for (index, &param) in function.blocks[shape.blocks[0]].params.iter().enumerate() {
            let step = match plan.operations.get(&nexts[index]) {
                Some(&(Binary::Add, a, b)) if a == param && plan.is_invariant(b) => b,
                Some(&(Binary::Add, a, b)) if b == param && plan.is_invariant(a) => a,
                _ => continue,
            };
            plan.stepping.insert(param, (firsts[index], function.as_int(step).map_or(Step::By(step), Step::Fixed)));
        }
        (plan.is_straight, plan.is_covered) = (true, true);
        Planner { function, shape, local, plan, written, sets, read_early: hopes_apart.then(Vec::new) }
    }

    fn follow_first_turn(&mut self) {
        self.skip_if_short();
        let mut block = self.shape.blocks[0];
        loop {
            self.plan.trace.push(block);
            for index in 0..self.function.blocks[block].insts.len() {
                let inst = self.function.blocks[block].insts[index].clone();
                if self.settles(&inst) {
                    self.plan.dropped.insert(Site { block, index });
                }
            }
            let next = self.follow_terminator(block);
            if block == self.shape.back.from {
                return;
            }
            block = next;
        }
    }

    /// Only a guess, so it need not be exact: it compares the first values of what the last test compares.
    fn skip_if_short(&mut self) {
        let (terminator, shape) = (&self.function.blocks[self.shape.back.from].terminator, self.shape);
        let test = terminator.args.first().filter(|_| shape.back.edge == 0).and_then(|it| self.plan.operations.get(it));
        // `ne` also compares references and booleans, which have no distance.
        let test = test.filter(|&&(_, a, _)| self.function.ty(a) == Type::Int);
        let Some(&(op @ (Binary::Lt | Binary::Le | Binary::Ne), a, b)) = test else { return };
        let falls = |&(_, _, step): &(Binary, Value, Value)| self.function.as_int(step) == Some(-1);
        let (a, b) = if op == Binary::Ne && self.plan.operations.get(&a).is_some_and(falls) { (b, a) } else { (a, b) };
        let first = |value: Value| match self.function.edge(shape.back).args.iter().position(|&next| next == value) {
            Some(index) => Some(self.function.edge(shape.entry).args[index]),
            None => self.plan.is_invariant(value).then_some(value),
        };
        if let (Some(a), Some(b)) = (first(a), first(b)) {
            let (distance, short) = (self.plan.binary(self.function, Binary::Sub, b, a), self.function.int(SHORT));
            self.plan.require(self.function, Binary::Lt, short, distance);
        }
    }

    /// Says whether the fast loop can do without the instruction.
    fn settles(&mut self, inst: &Inst) -> bool {
        if let Op::Check(_) = inst.op {
            let is_settled = self.test(inst.args[0], true, false);
            self.plan.is_covered &= is_settled;
            self.plan.checks += usize::from(is_settled);
            return is_settled;
        }
        if inst.args.iter().all(|&arg| self.plan.is_invariant(arg)) && self.can_run_early(inst) {
            inst.results.iter().for_each(|result| _ = self.plan.varying.remove(result));
            self.plan.guards.push(Guard::Run(inst.clone()));
            return true;
        }
        if let (Op::Binary(op), &[a, b]) = (inst.op, &inst.args[..])
            && let (Some((a, a_step)), Some((b, b_step))) = (self.plan.progress(a), self.plan.progress(b))
            && let Some(step) = self.step_of(op, (a, a_step), (b, b_step))
        {
            let first = self.plan.binary(self.function, op, a, b);
            self.plan.stepping.insert(inst.results[0], (first, step));
        }
        false
    }

    fn can_run_early(&mut self, inst: &Inst) -> bool {
        let is_written = |field| self.local.effects.class(field).is_some_and(|class| self.written.contains(class));
        match inst.op {
            op if op.effect() == Effect::Pure => true,
            _ if !self.plan.is_covered => false,
            Op::Load(field) => !is_written(field),
            Op::Get(field) if self.sets.iter().all(|set| set.0 != field) => true,
            Op::Get(field) => self.read_early.as_mut().map(|reads| reads.push((field, inst.args[0]))).is_some(),
            op => op.effect() == Effect::Guarded,
        }
    }

    /// Two buffers are one and the same, or do not overlap at all.
    fn keep_buffers_apart(&mut self) -> bool {
        for (field, read) in self.read_early.take().unwrap_or_default() {
            for &(_, written) in self.sets.iter().filter(|set| set.0 == field) {
                if written == read || !self.plan.is_invariant(written) {
                    return false;
                }
                self.plan.require(self.function, Binary::Ne, read, written);
            }
        }
        true
    }

    fn step_of(&self, op: Binary, (a, a_step): (Value, Step), (b, b_step): (Value, Step)) -> Option<Step> {
        use Step::{By, Fixed};
        match (op, a_step, b_step, self.function.as_int(b)) {
            (Binary::Add | Binary::Sub, step, Fixed(0), _) | (Binary::Add, Fixed(0), step, _) => Some(step),
            (Binary::Add | Binary::Sub, Fixed(x), Fixed(y), _)
            | (Binary::Mul | Binary::Shl, Fixed(x), Fixed(0), Some(y)) => {
                Some(Fixed(op.eval(x as u64, y as u64)? as i64))
            }
            (Binary::Mul, Fixed(1), Fixed(0), _) => Some(By(b)),
            (Binary::Mul, Fixed(0), Fixed(1), _) => Some(By(a)),
            _ => None,
        }
    }

    /// Gives the next block that every turn passes.
    fn follow_terminator(&mut self, block: Block) -> Block {
        let terminator = self.function.blocks[block].terminator.clone();
        let stays = |edge: &usize| self.shape.blocks.contains(&terminator.edges[*edge].target);
        let staying: Vec<usize> = (0..terminator.edges.len()).filter(stays).collect();
        let is_usual = |edge: &usize| terminator.edges[*edge].count >= USUAL_SHARE * terminator.outflow();
        let taken = match (&terminator.flow, &staying[..]) {
            (Flow::Jump, _) => return terminator.edges[0].target,
            (Flow::Branch, &[only]) => Some(only),
            (Flow::Branch, _) if self.plan.is_invariant(terminator.args[0]) => staying.iter().copied().find(is_usual),
            _ => None,
        };
        let position = |block| self.shape.blocks.iter().position(|&member| member == block);
        let is_last = block == self.shape.back.from;
        let rejoin = self.shape.spine.iter().copied().find(|&later| position(later) > position(block)).unwrap_or(block);
        match taken {
            Some(edge) if self.test(terminator.args[0], edge == 0, is_last) => {
                _ = self.plan.settled.insert(block, edge)
            }
            Some(_) if staying.len() == 1 => self.plan.is_covered = false,
            _ => {
                (self.plan.is_covered, self.plan.is_straight) = (false, false);
                return rejoin;
            }
        }
        terminator.edges[taken.expect("an edge was taken")].target
    }

    /// Makes the guard answer for a test, if it can. The turn in which the last test fails is whole, and so counts.
    fn test(&mut self, condition: Value, holds: bool, is_last: bool) -> bool {
        if self.plan.is_invariant(condition) {
            self.plan.guards.push(Guard::Require(condition, holds));
            return true;
        }
        let comparison = self.plan.operations.get(&condition).copied();
        let Some((op, a, b)) =
            comparison.and_then(|(op, a, b)| if holds { Some((op, a, b)) } else { inverse(op, a, b) })
        else {
            return false;
        };
        let (Some(a), Some(b)) = (self.plan.progress(a), self.plan.progress(b)) else { return false };
        let Some(mut turns) = self.turns_passed(op, a, b) else { return false };
        let (plan, function) = (&mut self.plan, &mut *self.function);
        if is_last {
            turns = plan.binary_int(function, Binary::Add, turns, 1);
        }
        if let Some(earlier) = plan.turns {
            let is_fewer = plan.binary(function, Binary::ULt, turns, earlier);
            turns = plan.run(function, Op::Select, &[is_fewer, turns, earlier], Type::Int);
        }
        plan.turns = Some(turns);
        true
    }

    /// The distance that the two have to close, over the speed at which they close it, rounded down. Neither can wrap
    /// on the way, since both stay between their first values.
    fn turns_passed(&mut self, op: Binary, (a, a_step): (Value, Step), (b, b_step): (Value, Step)) -> Option<Value> {
        use Binary::{Le, Lt, Ne, Sub, ULe, ULt};
        use Step::{By, Fixed};
        let (plan, function) = (&mut self.plan, &mut *self.function);
        let (from, to, speed) = match (op, a_step, b_step) {
            (Lt | Le | ULt | ULe, Fixed(up @ 0..), Fixed(down @ ..=0)) => (a, b, Fixed(up.checked_sub(down)?)),
            (Lt | Le | ULt | ULe, By(_), Fixed(0)) | (Ne, Fixed(1), Fixed(0)) => (a, b, a_step),
            (Ne, Fixed(0), Fixed(1)) | (Ne, Fixed(-1), Fixed(0)) => (b, a, Fixed(1)),
            // A falling index is in bounds until it passes 0.
            (ULt, Fixed(down @ ..0), Fixed(0)) => (function.int(-1), a, Fixed(down.checked_neg()?)),
            _ => return None,
        };
        let speed = match speed {
            Fixed(0) => return None,
            Fixed(speed) => function.int(speed),
            By(speed) => {
                let zero = function.int(0);
                plan.require(function, Lt, zero, speed);
                speed
            }
        };
        plan.require(function, op, a, b);
        let distance = plan.binary(function, Sub, to, from);
        Some(plan.binary(function, Binary::UDiv, distance, speed))
    }
}
