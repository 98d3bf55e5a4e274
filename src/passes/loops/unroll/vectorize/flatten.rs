//! If-conversion (Allen, Kennedy, Porterfield and Warren, 1983): one iteration as straight code, with a value for whether
//! each block runs, and one for whether the iteration leaves the loop or fails a check.
//!
//! Straight code makes accesses that the loop would have skipped, or never reached. Their checks go to the guard. But `prove`
//! may have removed a check on the strength of a test in the loop, so such an access needs tests that say nothing of indexes.
//! One that compares elements with constants is harmless. One that says something of an invariant holds for good once it has
//! passed, so the guard passes it for the first iteration.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::Candidate;
use super::super::bounds::Bounds;
use super::super::build::Body;
use super::super::guard::{Guard, GuardStep};
use super::super::version::Versioning;
use super::Flat;
use crate::analysis::{Location, Recurrence, is_always_safe};
use crate::decide::{Machine, Reason};
use crate::ir::{Binary, Block, BlockData, Effect, Fault, Flow, Function, Inst, Op, Pos, Type, Unary, Value, Values};
use crate::passes::utils::share;

/// What a wrong guess of a branch costs, in instructions, halved since a pattern may let the CPU beat the odds.
const MISPREDICTION: f64 = 8.0;

const HIDDEN_BOUNDS: &str = "an index is only known to be in bounds behind one of its tests: check it before the loop";

#[derive(Default)]
pub struct Straight {
    pub params: Values,
    pub insts: Vec<Inst>,
    /// What the next iteration's parameters are.
    pub nexts: Values,
    /// Whether the iteration ends otherwise than by going round. Nothing is set before that is known.
    pub leaves: Option<Value>,
    /// The conditions that `leaves` is made of, in order.
    pub exits: Vec<Value>,
    /// The profile counters that it adds to, each with the amount.
    pub counts: Vec<[Value; 2]>,
    /// The loop's own blocks, each with how often it runs in an iteration.
    blocks: Vec<(BlockData, f64)>,
}

impl Straight {
    /// Of one iteration of the loop as it is, without the counters and indexes that unrolling makes free.
    pub fn cost(&self, function: &Function, machine: &Machine, recurrences: &FxHashMap<Value, Recurrence>) -> f64 {
        let of_block = |(data, runs): &(BlockData, f64)| {
            let paid = data.insts.iter().filter(|inst| !inst.results.iter().any(|it| recurrences.contains_key(it)));
            let insts: u32 = paid.map(|inst| machine.cost_of(function, inst)).sum();
            let branch = match &data.terminator.edges[..] {
                [a, b] if function.measured => 1.0 + MISPREDICTION * share(a.count.min(b.count), a.count + b.count),
                [_, _] => 1.0,
                _ => 0.0,
            };
            runs * (f64::from(insts) + branch)
        };
        self.blocks.iter().map(of_block).sum()
    }
}

/// What a test of a value could tell `prove` about, the least harmful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Elements,
    Invariants,
    Counters,
}

/// `None` if it always holds.
type Predicate = Option<Value>;

struct Flattener<'a> {
    function: &'a mut Function,
    of: &'a Candidate<'a>,
    plan: &'a Versioning,
    code: Straight,
    subjects: FxHashMap<Value, Subject>,
    /// The edges that lead to each block, with their arguments.
    arrivals: FxHashMap<Block, Vec<(Predicate, Values)>>,
    /// The buffers and indexes that every iteration accesses.
    always_accessed: FxHashSet<(Value, Value)>,
    bounds: Bounds,
    /// It has an instruction that must not run for an iteration which the loop never reaches.
    cannot_run_ahead: bool,
    has_set: bool,
}

pub fn flatten(function: &mut Function, of: &Candidate, plan: &mut Versioning) -> Result<Straight, Reason> {
    let blocks = Body::plain(function, of, plan).region.blocks;
    let (params, whole) = (blocks[0].1.params.clone(), blocks[0].1.terminator.outflow());
    let mut flattener = Flattener {
        subjects: params.iter().map(|&param| (param, Subject::Counters)).collect(),
        code: Straight { params, ..Straight::default() },
        arrivals: FxHashMap::from_iter([(of.form.header, Vec::new())]),
        always_accessed: FxHashSet::default(),
        bounds: Bounds::default(),
        cannot_run_ahead: false,
        has_set: false,
        function,
        of,
        plan,
    };
    for (block, data) in blocks {
        let Some(arrivals) = flattener.arrivals.remove(&block) else { continue };
        let predicate = flattener.enter(block, &data.params, arrivals);
        data.insts.iter().try_for_each(|inst| flattener.inst(inst, predicate))?;
        flattener.terminator(&data, predicate)?;
        let runs = if predicate.is_some() { share(data.terminator.outflow(), whole) } else { 1.0 };
        flattener.code.blocks.push((data, runs));
    }
    let Flattener { code, mut bounds, cannot_run_ahead, .. } = flattener;
    if cannot_run_ahead && code.leaves.is_some() {
        return Err("it may end early, and follows a reference, divides or takes an index from data".into());
    }
    bounds.settle(function, &mut plan.guard);
    Ok(code)
}

impl Flattener<'_> {
    fn subject(&self, value: Value) -> Subject {
        let of_outsider = if self.function.is_const(value) { Subject::Elements } else { Subject::Invariants };
        self.subjects.get(&value).copied().unwrap_or(of_outsider)
    }

    fn push(&mut self, inst: Inst) {
        let is_opaque = |&arg: &Value| self.function.ty(arg) == Type::Float;
        let subjects = inst.args.iter().filter(|arg| !is_opaque(arg)).map(|&arg| self.subject(arg));
        let subject = subjects.max().filter(|_| !matches!(inst.op, Op::Get(_) | Op::TextByte));
        self.subjects.extend(inst.results.iter().map(|&result| (result, subject.unwrap_or(Subject::Elements))));
        self.code.insts.push(inst);
    }

    fn emit(&mut self, op: Op, args: &[Value]) -> Value {
        let result = self.function.add_value(self.function.ty(args[args.len() - 1]));
        self.push(Inst::new(op, args, &[result], Pos::NONE));
        result
    }

    /// That the predicate holds, and the condition is as given.
    fn narrow(&mut self, predicate: Predicate, condition: Value, holds: bool) -> Value {
        let condition = if holds { condition } else { self.emit(Op::Unary(Unary::Not), &[condition]) };
        predicate.map_or(condition, |predicate| self.emit(Op::Binary(Binary::And), &[predicate, condition]))
    }

    fn enter(&mut self, block: Block, params: &[Value], mut arrivals: Vec<(Predicate, Values)>) -> Predicate {
        let (mut predicate, mut values) = arrivals.pop()?;
        for (taken, args) in arrivals {
            let taken = taken.expect("an edge that is always taken is the only one");
            for (value, arg) in values.iter_mut().zip(args) {
                *value = self.emit(Op::Select, &[taken, arg, *value]);
            }
            predicate = predicate.map(|others| self.emit(Op::Binary(Binary::Or), &[taken, others]));
        }
        params.iter().zip(values).for_each(|(&param, value)| self.push(Inst::copy(param, value)));
        predicate.filter(|_| !self.plan.trace.contains(&block))
    }

    fn inst(&mut self, inst: &Inst, predicate: Predicate) -> Result<(), Reason> {
        match inst.op {
            Op::Check(Fault::Index) if predicate.is_some() && self.gathers(inst) => {}
            // The iterations that set nothing would put back what was there, which a table does not allow.
            Op::Check(Fault::ReadOnly) if predicate.is_some() => {
                return Err("it sets an element under a condition, in an array that may be a constant table".into());
            }
            Op::Check(_) => self.leave_if(predicate, inst.args[0], false)?,
            Op::Get(_) | Op::Set(_) | Op::TextByte => self.access(inst, predicate)?,
            Op::Count if self.plan.is_invariant(inst.args[0]) => {
                let nothing = self.function.int(0);
                let amount =
                    predicate.map_or(inst.args[1], |runs| self.emit(Op::Select, &[runs, inst.args[1], nothing]));
                self.code.counts.push([inst.args[0], amount]);
            }
            Op::Store(_) => return Err("it stores to a field: keep the field in a variable while it runs".into()),
            Op::Reserve(_) | Op::New(..) => return Err("it allocates: make the room beforehand, and fill it".into()),
            _ if is_always_safe(self.function, inst) => self.push(inst.clone()),
            _ if predicate.is_some() => return Err("it follows a reference or divides, under a condition".into()),
            _ => {
                self.cannot_run_ahead |= inst.op.effect() != Effect::Acts;
                self.push(inst.clone());
            }
        }
        Ok(())
    }

    /// Has the guard answer for a check in an arm, as if every iteration made it.
    fn gathers(&mut self, check: &Inst) -> bool {
        let (index, length) = (check.args[1], check.args[2]);
        let is_its_test = |inst: &Inst| {
            inst.op == Op::Binary(Binary::ULt) && inst.results[0] == check.args[0] && inst.args[..] == [index, length]
        };
        let recurrence = |value| self.plan.recurrence(self.function, self.of, value);
        let is_rising = |index: &Recurrence| index.step.as_constant().is_some_and(i64::is_positive);
        let found =
            recurrence(index).filter(is_rising).zip(recurrence(length).filter(|_| self.plan.is_invariant(length)));
        let found = found.filter(|_| self.code.insts.iter().any(is_its_test));
        found.map(|(index, length)| self.bounds.add(index, length.first)).is_some()
    }

    fn access(&mut self, inst: &Inst, predicate: Predicate) -> Result<(), Reason> {
        let (buffer, index) = (inst.args[0], inst.args[1]);
        let is_affine = self.plan.is_invariant(buffer) && self.plan.recurrence(self.function, self.of, index).is_some();
        self.cannot_run_ahead |= !is_affine;
        self.has_set |= inst.results.is_empty();
        let Some(predicate) = predicate else {
            self.always_accessed.insert((buffer, index));
            self.push(inst.clone());
            return Ok(());
        };
        let is_safe = is_affine && self.subject(predicate) == Subject::Elements;
        if !is_safe && !self.always_accessed.contains(&(buffer, index)) {
            return Err("it uses an element only under a condition: read it before the `if`".into());
        }
        match Location::stored_by(inst) {
            None => self.push(inst.clone()),
            // The other iterations put back what was there.
            Some((location, value)) => {
                let old = self.function.add_value(self.function.ty(value));
                self.push(location.load(old, inst.pos));
                let chosen = self.emit(Op::Select, &[predicate, value, old]);
                self.push(location.store(chosen, inst.pos));
            }
        }
        Ok(())
    }

    fn leave_if(&mut self, predicate: Predicate, condition: Value, holds: bool) -> Result<(), Reason> {
        let leaves = self.narrow(predicate, condition, holds);
        if self.has_set {
            return Err("it may end after it has set an element: test first, and then set".into());
        }
        if self.subject(leaves) > if predicate.is_some() { Subject::Elements } else { Subject::Invariants } {
            return Err(HIDDEN_BOUNDS.into());
        }
        self.code.exits.push(leaves);
        let earlier = self.code.leaves;
        self.code.leaves = Some(earlier.map_or(leaves, |it| self.emit(Op::Binary(Binary::Or), &[it, leaves])));
        Ok(())
    }

    fn terminator(&mut self, data: &BlockData, predicate: Predicate) -> Result<(), Reason> {
        let terminator = &data.terminator;
        if !matches!(terminator.flow, Flow::Jump | Flow::Branch) {
            return Err("it has a `match` of many arms".into());
        }
        let stays = |target: Block| self.of.form.blocks.contains(&target);
        let forks = terminator.edges.iter().filter(|edge| stays(edge.target)).count() > 1;
        for (index, edge) in terminator.edges.iter().enumerate() {
            if edge.target == self.of.form.header {
                self.code.nexts = edge.args.clone();
            } else if self.of.form.blocks.contains(&edge.target) {
                let taken =
                    if forks { Some(self.narrow(predicate, terminator.args[0], index == 0)) } else { predicate };
                self.arrivals.entry(edge.target).or_default().push((taken, edge.args.clone()));
            } else {
                self.leave_if(predicate, terminator.args[0], index == 0)?;
            }
        }
        Ok(())
    }
}

/// Has the guard make the first iteration's tests, one at a time. That also spares the shortest searches the vectors.
pub fn try_first_iteration(function: &mut Function, flat: &Flat, parallel: &[Inst], guard: &mut Guard) {
    let entry = flat.of.form.entry_edge(function).args.clone();
    let mut names: FxHashMap<Value, Value> = flat.code.params.iter().copied().zip(entry).collect();
    let (mut exits, mut insts) = (flat.code.exits.iter().peekable(), parallel.iter());
    while let Some(&exit) = exits.peek() {
        if names.contains_key(exit) || !flat.varying.contains(exit) {
            guard.steps.push(GuardStep::Require(*names.get(exit).unwrap_or(exit), false));
            exits.next();
        } else if let Some(inst) = insts.next().filter(|inst| inst.op.effect() != Effect::Acts) {
            let args: Values = inst.args.iter().map(|arg| *names.get(arg).unwrap_or(arg)).collect();
            names.insert(inst.results[0], guard.run(function, inst.op, &args, function.ty(inst.results[0])));
        }
    }
}
