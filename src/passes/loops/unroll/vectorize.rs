//! Runs two iterations of a straight loop side by side, in 128-bit vectors where that pays.
//!
//! Each instruction is done for both iterations before the next is, either as one `pair` instruction or twice over. What
//! depends on the iteration before, such as a sum, comes last and in its old order, so floats round just as they did. The
//! guard sees to it that neither iteration touches an element that the other sets.
//!
//! The second iteration keeps the original names, since those are what the rest of the function uses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Candidate;
use super::build::Body;
use super::guard::{Guard, GuardStep};
use super::version::Versioning;
use crate::analysis::{Affine, Recurrence};
use crate::decide::Machine;
use crate::ir::{
    Binary, BlockData, Declarations, Effect, Field, Function, Inst, Op, Paired, Pos, Storage, Type, Value, Values,
};
use crate::passes::Local;
use crate::passes::utils::Region;

/// A guard with more tests of overlap than this would cost too much.
const MAX_OVERLAP_TESTS: usize = 8;

/// Of the values that the loop defines.
type Recurrences = FxHashMap<Value, Recurrence>;

pub(super) fn pair_iterations(
    function: &mut Function,
    local: &Local,
    of: &Candidate,
    plan: &mut Versioning,
) -> Option<Body> {
    if plan.guard.iterations.is_none() || plan.keeps_a_test {
        return None;
    }
    let mut blocks = Body::plain(function, of, plan).region.blocks;
    blocks.retain(|(block, _)| plan.trace.contains(block));
    if blocks[1..].iter().any(|(_, data)| !data.params.is_empty()) {
        return None;
    }
    let (params, terminator) = (blocks[0].1.params.clone(), blocks.last()?.1.terminator.clone());
    let defined = blocks.iter().flat_map(|(_, data)| data.definitions());
    let recurrences: Recurrences = defined.filter_map(|it| Some((it, plan.recurrence(function, of, it)?))).collect();
    let is_carried = |param: &Value| !recurrences.contains_key(param);
    let carried = params.iter().copied().filter(is_carried).collect();
    let (parallel, serial) = separate(blocks.into_iter().flat_map(|(_, data)| data.insts), carried)?;
    let overlaps = possible_overlaps(&parallel, plan, &recurrences)?;
    let step_of = |param| recurrences.get(param).map(|it| plan.guard.compute(function, &it.step));
    let steps: Vec<Option<Value>> = params.iter().map(step_of).collect();
    let mut pairer = Pairer {
        function,
        decls: local.decls,
        machine: local.machine,
        plan,
        recurrences: &recurrences,
        first: FxHashMap::default(),
        paired: FxHashSet::default(),
        gain: 0,
        insts: Vec::new(),
        packs: FxHashMap::default(),
        extracted: FxHashSet::default(),
    };
    params.iter().zip(steps).for_each(|(&param, step)| pairer.start(param, step));
    parallel.iter().for_each(|inst| pairer.side_by_side(inst));
    serial.iter().for_each(|inst| pairer.for_first_iteration(inst));
    for (&param, &next) in params.iter().zip(&terminator.edges[0].args).filter(|it| is_carried(it.0)) {
        pairer.insts.push(Inst::copy(param, pairer.first_of(next)));
    }
    pairer.insts.extend(serial);
    let Pairer { insts, packs, gain, .. } = pairer;
    if gain <= 0 {
        return None;
    }
    let mut packs: Vec<(Value, Values)> = packs.into_iter().collect();
    packs.sort_unstable();
    let pack = |(value, lanes): (Value, Values)| Inst::new(Op::Pair(Paired::Pack), &[value, value], &lanes, Pos::NONE);
    plan.guard.steps.extend(packs.into_iter().map(pack).map(GuardStep::Run));
    overlaps.into_iter().for_each(|overlap| overlap.rule_out(function, &mut plan.guard));
    let data = BlockData { params, insts, terminator, cold: false };
    Some(Body { region: Region { blocks: vec![(of.form.header, data)] }, lanes: 2, copies: 1 })
}

/// The instructions that do not depend on the iteration before, and those that do. `None` if the order of two iterations cannot
/// be changed.
fn separate(insts: impl Iterator<Item = Inst>, mut carried: FxHashSet<Value>) -> Option<(Vec<Inst>, Vec<Inst>)> {
    let (mut parallel, mut serial) = (Vec::new(), Vec::new());
    for inst in insts {
        let is_arithmetic = matches!(inst.op.effect(), Effect::Pure | Effect::Guarded) || inst.op == Op::Count;
        if inst.args.iter().any(|arg| carried.contains(arg)) && is_arithmetic {
            carried.extend(&inst.results);
            serial.push(inst);
        } else if inst.args.iter().all(|arg| !carried.contains(arg))
            && (is_arithmetic || matches!(inst.op, Op::Get(_) | Op::Set(_) | Op::Load(_)))
        {
            parallel.push(inst);
        } else {
            return None;
        }
    }
    Some((parallel, serial))
}

/// Two accesses, one of them a `set`. The earlier one's second iteration now comes before the later one's first.
#[derive(PartialEq)]
struct Overlap {
    buffers: [Value; 2],
    /// How far the later index is from the earlier one's next, if both step by one.
    distance: Option<Affine>,
}

impl Overlap {
    fn rule_out(self, function: &mut Function, guard: &mut Guard) {
        let mut is_safe = guard.binary(function, Binary::Ne, self.buffers[0], self.buffers[1]);
        if let Some(distance) = self.distance {
            let distance = guard.compute(function, &distance);
            let differ = guard.binary_int(function, Binary::Ne, distance, 0);
            is_safe = guard.binary(function, Binary::Or, is_safe, differ);
        }
        guard.steps.push(GuardStep::Require(is_safe, true));
    }
}

/// `None` if there is one that the guard cannot, or will not, rule out.
fn possible_overlaps(insts: &[Inst], plan: &Versioning, recurrences: &Recurrences) -> Option<Vec<Overlap>> {
    let mut overlaps = Vec::new();
    for (at, earlier) in insts.iter().enumerate() {
        for later in &insts[at + 1..] {
            if !matches!((earlier.op, later.op), (Op::Set(a), Op::Get(b) | Op::Set(b)) | (Op::Get(a), Op::Set(b)) if a == b)
            {
                continue;
            }
            let buffers = [earlier.args[0], later.args[0]];
            let starts = unit_start(recurrences, earlier.args[1]).zip(unit_start(recurrences, later.args[1]));
            let distance = starts.map(|(earlier, later)| later.minus(earlier).plus_constant(-1));
            let meet = distance.as_ref().and_then(Affine::as_constant).map(|distance| distance == 0);
            let overlap = Overlap { buffers, distance };
            match meet {
                Some(false) => {}
                _ if !buffers.iter().all(|&buffer| plan.is_invariant(buffer)) => return None,
                _ if buffers[0] == buffers[1] && (meet.is_some() || overlap.distance.is_none()) => return None,
                _ if overlaps.contains(&overlap) => {}
                _ => overlaps.push(overlap),
            }
        }
    }
    (overlaps.len() <= MAX_OVERLAP_TESTS).then_some(overlaps)
}

/// The first value of an index that rises by one in each iteration.
fn unit_start(recurrences: &Recurrences, index: Value) -> Option<&Affine> {
    recurrences.get(&index).filter(|it| it.step.as_constant() == Some(1)).map(|it| &it.first)
}

struct Pairer<'a> {
    function: &'a mut Function,
    decls: &'a Declarations,
    machine: &'a Machine,
    plan: &'a Versioning,
    recurrences: &'a Recurrences,
    /// The name that each value has in the first iteration.
    first: FxHashMap<Value, Value>,
    /// The values whose two iterations are in one vector, and those of them that are also needed apart.
    paired: FxHashSet<Value>,
    extracted: FxHashSet<Value>,
    /// The invariants that the guard is to put in both lanes of a vector.
    packs: FxHashMap<Value, Values>,
    /// Instructions saved, less those spent on packing and unpacking.
    gain: i32,
    insts: Vec<Inst>,
}

impl Pairer<'_> {
    fn first_of(&self, value: Value) -> Value {
        self.first.get(&value).copied().unwrap_or(value)
    }

    fn name_first(&mut self, value: Value) -> Value {
        let first = self.function.add_value_like(value);
        self.first.insert(value, first);
        first
    }

    fn start(&mut self, param: Value, step: Option<Value>) {
        let first = self.name_first(param);
        self.insts.push(Inst::copy(first, param));
        if let Some(step) = step {
            self.insts.push(Inst::new(Op::Binary(Binary::Add), &[first, step], &[param], Pos::NONE));
        }
    }

    fn for_first_iteration(&mut self, inst: &Inst) {
        for &arg in &inst.args {
            self.gain -= i32::from(self.paired.contains(&arg) && self.extracted.insert(arg));
        }
        let args = inst.args.iter().map(|&arg| self.first_of(arg)).collect();
        let results = inst.results.iter().map(|&result| self.name_first(result)).collect();
        self.insts.push(Inst { args, results, ..inst.clone() });
    }

    fn side_by_side(&mut self, inst: &Inst) {
        let Some((op, gain)) = self.as_pair(inst) else {
            self.for_first_iteration(inst);
            return self.insts.push(inst.clone());
        };
        let place = if matches!(op, Paired::Get(_) | Paired::Set(_)) { 2 } else { 0 };
        let mut args: Values = inst.args[..place].iter().map(|&arg| self.first_of(arg)).collect();
        inst.args[place..].iter().for_each(|&arg| args.extend(self.lanes(arg)));
        let results = inst.results.iter().flat_map(|&result| [self.name_first(result), result]).collect();
        self.paired.extend(&inst.results);
        self.gain += gain;
        self.insts.push(Inst { op: Op::Pair(op), args, results, pos: inst.pos });
    }

    fn lanes(&mut self, value: Value) -> Values {
        if self.plan.is_invariant(value) {
            let lanes = || [(); 2].map(|()| self.function.add_value_like(value)).into_iter().collect();
            return self.packs.entry(value).or_insert_with(lanes).clone();
        }
        self.gain -= i32::from(!self.paired.contains(&value));
        Values::from_slice(&[self.first_of(value), value])
    }

    /// The instruction for both iterations, and what it saves.
    fn as_pair(&self, inst: &Inst) -> Option<(Paired, i32)> {
        let is_run = |field: Field| {
            let data = &self.decls.fields[field];
            matches!(data.storage, Storage::Int | Storage::Float)
                && self.decls.records[data.record].size == 8
                && self.plan.is_invariant(inst.args[0])
                && unit_start(self.recurrences, inst.args[1]).is_some()
        };
        let is_at_hand = |arg: &Value| self.paired.contains(arg) || self.plan.is_invariant(*arg);
        let has_vector = inst.args.iter().any(|arg| self.paired.contains(arg));
        let op = match inst.op {
            Op::Get(field) if is_run(field) => return Some((Paired::Get(field), 1)),
            Op::Set(field) if is_run(field) && is_at_hand(&inst.args[2]) => return Some((Paired::Set(field), 1)),
            Op::Binary(op) => Paired::Binary(op),
            Op::Unary(op) => Paired::Unary(op),
            _ => return None,
        };
        let ty = self.function.ty(inst.args[0]);
        let gain = self.machine.pair_gain(op, ty)?;
        // A slow operation pays for packing its operands.
        let is_worth = gain > 1 || (has_vector && (ty == Type::Float || inst.args.iter().all(is_at_hand)));
        is_worth.then_some((op, gain as i32))
    }
}
