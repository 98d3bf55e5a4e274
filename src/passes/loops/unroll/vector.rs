//! Runs two turns of a straight loop side by side, in 128-bit vectors where that pays.
//!
//! Each instruction is done for both turns before the next is, either as one `pair` instruction or twice over. What
//! depends on the turn before, such as a sum, comes last and in its old order, so floats round just as they did. The
//! guard sees to it that neither turn touches an element that the other sets.
//!
//! The second turn keeps the original names, since those are what the rest of the function uses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Loop;
use super::build::Body;
use super::plan::{Guard, Plan, Step};
use crate::decide::Machine;
use crate::ir::{
    Binary, BlockData, Declarations, Effect, Field, Function, Inst, Op, Paired, Pos, Storage, Type, Value, Values,
};
use crate::passes::Local;

/// A guard with more tests of overlap than this would cost too much.
const MAX_OVERLAP_TESTS: usize = 8;

pub(super) fn pair_turns(function: &mut Function, local: &Local, shape: &Loop, plan: &mut Plan) -> Option<Body> {
    if plan.turns.is_none() || !plan.is_straight || !plan.is_covered {
        return None;
    }
    let mut blocks = Body::plain(function, shape, plan).blocks;
    blocks.retain(|(block, _)| plan.trace.contains(block));
    if blocks[1..].iter().any(|(_, data)| !data.params.is_empty()) {
        return None;
    }
    let (params, terminator) = (blocks[0].1.params.clone(), blocks.last()?.1.terminator.clone());
    let (parallel, serial) = separate(blocks.into_iter().flat_map(|(_, data)| data.insts), &params, plan)?;
    let overlaps = possible_overlaps(function, &parallel, plan)?;
    let mut pairer = Pairer {
        function,
        decls: local.decls,
        machine: local.machine,
        plan,
        first: FxHashMap::default(),
        paired: FxHashSet::default(),
        gain: 0,
        insts: Vec::new(),
        packs: FxHashMap::default(),
        extracted: FxHashSet::default(),
    };
    params.iter().for_each(|&param| pairer.start(param));
    parallel.iter().for_each(|inst| pairer.side_by_side(inst));
    serial.iter().for_each(|inst| pairer.for_first_turn(inst));
    for (&param, &next) in params.iter().zip(&terminator.edges[0].args).filter(|it| !plan.stepping.contains_key(it.0)) {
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
    plan.guards.extend(packs.into_iter().map(pack).map(Guard::Run));
    overlaps.into_iter().for_each(|overlap| overlap.rule_out(function, plan));
    let data = BlockData { params, insts, terminator, cold: false };
    Some(Body { blocks: vec![(shape.blocks[0], data)], turns: 2, copies: 1 })
}

/// The instructions that do not depend on the turn before, and those that do. `None` if the order of two turns cannot
/// be changed.
fn separate(insts: impl Iterator<Item = Inst>, params: &[Value], plan: &Plan) -> Option<(Vec<Inst>, Vec<Inst>)> {
    let mut carried: FxHashSet<Value> = params.iter().copied().filter(|it| !plan.stepping.contains_key(it)).collect();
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

/// Two accesses, one of them a `set`. The earlier one's second turn now comes before the later one's first.
#[derive(PartialEq)]
struct Overlap {
    buffers: [Value; 2],
    /// The first values of the indexes, if both step by one.
    indexes: Option<[Value; 2]>,
}

impl Overlap {
    fn rule_out(self, function: &mut Function, plan: &mut Plan) {
        let mut is_safe = plan.binary(function, Binary::Ne, self.buffers[0], self.buffers[1]);
        if let Some([earlier, later]) = self.indexes {
            let second = plan.binary_int(function, Binary::Add, earlier, 1);
            let differ = plan.binary(function, Binary::Ne, second, later);
            is_safe = plan.binary(function, Binary::Or, is_safe, differ);
        }
        plan.guards.push(Guard::Require(is_safe, true));
    }
}

/// `None` if there is one that the guard cannot, or will not, rule out.
fn possible_overlaps(function: &Function, insts: &[Inst], plan: &Plan) -> Option<Vec<Overlap>> {
    let with_offset = |index: Value| {
        let sum = insts.iter().find(|inst| inst.op == Op::Binary(Binary::Add) && inst.results[0] == index);
        sum.and_then(|sum| Some((sum.args[0], function.as_int(sum.args[1])?))).unwrap_or((index, 0))
    };
    let mut overlaps = Vec::new();
    for (at, earlier) in insts.iter().enumerate() {
        for later in &insts[at + 1..] {
            if !matches!((earlier.op, later.op), (Op::Set(a), Op::Get(b) | Op::Set(b)) | (Op::Get(a), Op::Set(b)) if a == b)
            {
                continue;
            }
            let buffers = [earlier.args[0], later.args[0]];
            let indexes =
                unit_start(plan, earlier.args[1]).zip(unit_start(plan, later.args[1])).map(<[Value; 2]>::from);
            let ((a, a_offset), (b, b_offset)) = (with_offset(earlier.args[1]), with_offset(later.args[1]));
            let meet = (indexes.is_some() && a == b).then(|| a_offset.wrapping_add(1) == b_offset);
            let overlap = Overlap { buffers, indexes };
            match meet {
                Some(false) => {}
                _ if !buffers.iter().all(|&buffer| plan.is_invariant(buffer)) => return None,
                _ if buffers[0] == buffers[1] && (meet.is_some() || indexes.is_none()) => return None,
                _ if overlaps.contains(&overlap) => {}
                _ => overlaps.push(overlap),
            }
        }
    }
    (overlaps.len() <= MAX_OVERLAP_TESTS).then_some(overlaps)
}

/// The first value of an index that rises by one each turn.
fn unit_start(plan: &Plan, index: Value) -> Option<Value> {
    plan.progress(index).filter(|it| it.1 == Step::Fixed(1)).map(|it| it.0)
}

struct Pairer<'a> {
    function: &'a mut Function,
    decls: &'a Declarations,
    machine: &'a Machine,
    plan: &'a Plan,
    /// The name that each value has in the first turn.
    first: FxHashMap<Value, Value>,
    /// The values whose two turns are in one vector, and those of them that are also needed apart.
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

    fn start(&mut self, param: Value) {
        let first = self.name_first(param);
        self.insts.push(Inst::copy(first, param));
        let step = match self.plan.stepping.get(&param) {
            Some(&(_, Step::Fixed(step))) => self.function.int(step),
            Some(&(_, Step::By(step))) => step,
            None => return,
        };
        self.insts.push(Inst::new(Op::Binary(Binary::Add), &[first, step], &[param], Pos::NONE));
    }

    fn for_first_turn(&mut self, inst: &Inst) {
        for &arg in &inst.args {
            self.gain -= i32::from(self.paired.contains(&arg) && self.extracted.insert(arg));
        }
        let args = inst.args.iter().map(|&arg| self.first_of(arg)).collect();
        let results = inst.results.iter().map(|&result| self.name_first(result)).collect();
        self.insts.push(Inst { args, results, ..inst.clone() });
    }

    fn side_by_side(&mut self, inst: &Inst) {
        let Some((op, gain)) = self.as_pair(inst) else {
            self.for_first_turn(inst);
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

    /// The instruction for both turns, and what it saves.
    fn as_pair(&self, inst: &Inst) -> Option<(Paired, i32)> {
        let is_run = |field: Field| {
            let data = &self.decls.fields[field];
            matches!(data.storage, Storage::Int | Storage::Float)
                && self.decls.records[data.record].size == 8
                && self.plan.is_invariant(inst.args[0])
                && unit_start(self.plan, inst.args[1]).is_some()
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
