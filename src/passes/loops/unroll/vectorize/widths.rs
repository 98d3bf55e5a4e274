//! Which instructions are done in vectors, and in how narrow lanes (Stephenson, Babb and Amarasinghe, 2000).
//!
//! An integer has 64 bits, but a lane need only hold all of a small one, or the low bits of one whose users look at no more.
//! Ranges flow forward, and demand flows backward. So every bit of a lane is right, and a value that is demanded wider than
//! it is held is held whole.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::guard::Guard;
use super::Flat;
use super::carried::{Reduction, Split};
use crate::analysis::{Affine, Interval};
use crate::decide::Machine;
use crate::ir::{Binary, Const, Function, Inst, Lanes, Op, Type, Unary, Value, Vector};

/// A bool is held as a mask.
const MASK: Interval = Interval { low: -1, high: 0 };
/// A sum in narrow lanes must be able to go on for this many rounds before it is added to its variable.
const LEAST_ROUNDS: u64 = 32;

/// How an instruction is done.
#[derive(Clone, Copy)]
pub struct Width {
    pub lanes: Lanes,
    /// Of a comparison, a minimum or a shift.
    pub is_signed: bool,
    /// The result is only right in lanes this narrow.
    pub valid: Lanes,
}

pub struct Widths {
    /// Those of the smallest elements, one vector of which is as many iterations as run at once.
    pub narrowest: Lanes,
    in_vectors: FxHashSet<Value>,
    has_wide_access: bool,
    ranges: FxHashMap<Value, Interval>,
    /// The invariants that are taken to be as small as what they are compared with.
    assumed: Vec<(Value, Interval)>,
    demands: FxHashMap<Value, Lanes>,
    of_results: FxHashMap<Value, Width>,
}

fn holds_unsigned(lanes: Lanes, range: Interval) -> bool {
    range.is_natural() && (lanes >= Lanes::I64 || range.high >> lanes.bits() == 0)
}

pub fn holds_signed(lanes: Lanes, range: Interval) -> bool {
    [range.low, range.high].iter().all(|end| matches!(end >> (lanes.bits() - 1), -1 | 0))
}

/// A natural number is held without a sign.
pub fn holds(lanes: Lanes, range: Interval) -> bool {
    holds_unsigned(lanes, range) || holds_signed(lanes, range)
}

impl Widths {
    pub fn new(function: &Function, machine: &Machine, flat: &Flat, split: &Split) -> Widths {
        let narrowest = split.parallel.iter().filter_map(|inst| Some(flat.as_wide(inst)?.1)).min();
        let mut widths = Widths {
            narrowest: narrowest.map_or(Lanes::I64, Lanes::mask),
            has_wide_access: narrowest.is_some(),
            in_vectors: FxHashSet::default(),
            ranges: FxHashMap::default(),
            assumed: Vec::new(),
            demands: FxHashMap::default(),
            of_results: FxHashMap::default(),
        };
        split.parallel.iter().for_each(|inst| widths.define(function, machine, flat, inst));
        let used_alone = split.serial.iter().flat_map(|inst| &inst.args).chain(&flat.code.nexts);
        used_alone.for_each(|&value| widths.demand(value, Lanes::I64));
        split.reductions.iter().for_each(|reduction| widths.demand(reduction.term, Lanes::I64));
        split.parallel.iter().rev().for_each(|inst| widths.pass_demand_on(function, flat, inst));
        widths
    }

    pub fn has_vectors(&self) -> bool {
        self.has_wide_access || !self.in_vectors.is_empty()
    }

    pub fn is_vector(&self, value: Value) -> bool {
        self.in_vectors.contains(&value)
    }

    pub fn of(&self, result: Value) -> Width {
        self.of_results[&result]
    }

    pub fn range(&self, function: &Function, value: Value) -> Interval {
        match function.as_const(value) {
            _ if function.ty(value) == Type::Bool => MASK,
            Some(Const::Int(int)) => Interval::only(int),
            _ => self.ranges.get(&value).copied().unwrap_or_default(),
        }
    }

    pub fn test_assumptions(&self, function: &mut Function, guard: &mut Guard) {
        for &(value, range) in &self.assumed {
            let (above_low, span) = (Affine::value(value).plus_constant(-range.low), range.high - range.low);
            guard.require(function, Binary::ULe, &above_low, &Affine::constant(span));
        }
    }

    fn least(&self, is_enough: impl Fn(Lanes) -> bool) -> Lanes {
        Lanes::INTEGERS.into_iter().find(|&lanes| lanes >= self.narrowest && is_enough(lanes)).unwrap_or(Lanes::I64)
    }

    fn define(&mut self, function: &Function, machine: &Machine, flat: &Flat, inst: &Inst) {
        let Some(&result) = inst.results.first() else { return };
        let is_at_hand = |arg: &Value| self.is_vector(*arg) || !flat.varying.contains(arg);
        let has_vector = inst.args.iter().any(|&arg| self.is_vector(arg));
        let is_worth = match Vector::for_floats(inst.op) {
            // A slow operation pays for packing its operands.
            Some(_) => has_vector || machine.cost(inst.op, Type::Float) > 1,
            None => has_vector && inst.args.iter().all(is_at_hand) && has_vector_form(function, inst),
        };
        if is_worth || flat.as_wide(inst).is_some() {
            self.in_vectors.insert(result);
        }
        if is_worth
            && let (Op::Binary(op), &[a, b]) = (inst.op, &inst.args[..])
            && is_ordering(op)
        {
            self.assume_alike(function, flat, a, b);
            self.assume_alike(function, flat, b, a);
        }
        let range = |index: usize| self.range(function, inst.args[index]);
        let range = match inst.op {
            Op::Binary(op) => range(0).apply(op, range(1)),
            Op::Unary(Unary::Abs) => range(0).abs(),
            Op::Select => range(1).union(range(2)),
            Op::Copy => range(0),
            op => Interval::of_result(flat.decls, op),
        };
        self.ranges.insert(result, range);
    }

    fn assume_alike(&mut self, function: &Function, flat: &Flat, invariant: Value, other: Value) {
        let range = self.range(function, other);
        let lanes = self.least(|lanes| holds(lanes, range));
        let is_unknown = self.range(function, invariant) == Interval::ANY && !flat.varying.contains(&invariant);
        if is_unknown && lanes < Lanes::I64 {
            let is_byte = lanes == Lanes::I8 || !holds_signed(lanes, range);
            let low = if is_byte && range.is_natural() { 0 } else { -1 << (lanes.bits() - 1) };
            let alike = Interval { low, high: low + (1 << lanes.bits()) - 1 };
            self.ranges.insert(invariant, alike);
            self.assumed.push((invariant, alike));
        }
    }

    fn demand(&mut self, value: Value, lanes: Lanes) {
        self.demands.entry(value).and_modify(|most| *most = lanes.max(*most)).or_insert(lanes);
    }

    fn pass_demand_on(&mut self, function: &Function, flat: &Flat, inst: &Inst) {
        let lanes = match (flat.as_wide(inst), inst.results.first()) {
            (Some((_, lanes)), None) if self.is_vector(inst.args[2]) => lanes,
            (None, Some(&result)) if self.is_vector(result) => {
                let width = self.choose(function, inst, result);
                self.of_results.insert(result, width);
                width.lanes
            }
            _ => Lanes::I64,
        };
        inst.args.iter().for_each(|&arg| self.demand(arg, lanes));
    }

    fn choose(&self, function: &Function, inst: &Inst, result: Value) -> Width {
        let range = |index: usize| self.range(function, inst.args[index]);
        let whole = |lanes: Lanes, is_signed: bool| Width { lanes, is_signed, valid: lanes };
        let demanded = self.demands.get(&result).copied().unwrap_or(Lanes::I8);
        let needed = self.least(|lanes| lanes >= demanded || holds(lanes, self.range(function, result)));
        let count = || function.as_int(inst.args[1]).expect("only a constant shift is done in vectors") as u32 & 63;
        match inst.op {
            _ if function.ty(inst.args[inst.args.len() - 1]) == Type::Float => whole(Lanes::F64, false),
            Op::Binary(op) if is_ordering(op) => self.order(op, range(0), range(1)),
            Op::Unary(Unary::Abs) => whole(self.least(|lanes| holds_signed(lanes, range(0))), true),
            Op::Binary(Binary::Mul) => whole(needed.max(Lanes::I16), false),
            Op::Binary(Binary::Shl) => whole(self.least(|lanes| lanes >= needed && lanes.bits() > count()), false),
            // The sign, which is at the top of any lane that has one.
            Op::Binary(Binary::UShr) if count() == 63 => {
                whole(self.least(|lanes| holds_signed(lanes, range(0))), false)
            }
            Op::Binary(op @ (Binary::Shr | Binary::UShr)) => {
                let is_signed = op == Binary::Shr && !range(0).is_natural();
                let is_whole =
                    |lanes| lanes == Lanes::I64 || holds(lanes, range(0)) && (is_signed || range(0).is_natural());
                let has_enough = |lanes: Lanes| is_whole(lanes) || lanes.bits() >= needed.bits() + count();
                match self.least(|lanes| lanes.bits() > count() && has_enough(lanes)) {
                    lanes if is_whole(lanes) => whole(lanes, is_signed),
                    lanes => Width { lanes, is_signed: false, valid: needed },
                }
            }
            _ => whole(needed, false),
        }
    }

    /// The narrowest lanes in which two values compare as they do in 64 bits.
    fn order(&self, op: Binary, a: Interval, b: Interval) -> Width {
        use Binary::*;
        let (both, is_unsigned) = (a.union(b), matches!(op, ULt | ULe | UMin));
        let as_signed = |lanes| holds_signed(lanes, both) && (!is_unsigned || both.is_natural());
        // What is negative is above every natural number, and in a narrow lane it is at least above these.
        let wraps_above = |lanes: Lanes, low: Interval, other: Interval| {
            let modulus = 1i128 << lanes.bits();
            holds_unsigned(lanes, other)
                && i128::from(low.high) < modulus
                && i128::from(low.low) + modulus > other.high.into()
        };
        let as_unsigned = |lanes: Lanes| match op {
            Eq | Ne => (both.high.abs_diff(both.low) as u128) >> lanes.bits() == 0,
            ULt | ULe => holds(lanes, both) || wraps_above(lanes, a, b) || wraps_above(lanes, b, a),
            UMin => holds(lanes, both),
            _ => holds_unsigned(lanes, both),
        };
        let lanes = self.least(|lanes| as_signed(lanes) || as_unsigned(lanes));
        // The oldest x86-64 has only unsigned minima of bytes.
        let prefers_unsigned = lanes == Lanes::I8 && matches!(op, Min | Max | UMin) && as_unsigned(lanes);
        Width { lanes, is_signed: as_signed(lanes) && !prefers_unsigned, valid: lanes }
    }

    /// The lanes that gather a reduction's terms, and for how many rounds they can without wrapping.
    pub fn accumulator(&self, function: &Function, reduction: &Reduction) -> (Width, Option<u64>) {
        let range = self.range(function, reduction.term);
        let rounds = |lanes: Lanes| {
            let room = u64::MAX >> (64 - lanes.bits() + u32::from(!range.is_natural()));
            let terms = u64::from(self.narrowest.count() / lanes.count());
            room / terms / range.low.unsigned_abs().max(range.high.unsigned_abs()).max(1)
        };
        let is_sum = reduction.op == Binary::Add;
        if is_ordering(reduction.op) {
            return (self.order(reduction.op, range, range), None);
        }
        let lanes = self.least(|lanes| holds(lanes, range) && (!is_sum || rounds(lanes) >= LEAST_ROUNDS));
        (Width { lanes, is_signed: false, valid: lanes }, (is_sum && lanes < Lanes::I64).then(|| rounds(lanes)))
    }
}

/// Whether it compares integers or bools, and so needs all of each.
fn is_ordering(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Eq | Ne | Lt | Le | ULt | ULe | Min | Max | UMin)
}

/// Leaves out the arithmetic of floats, which is for `Vector::for_floats`.
fn has_vector_form(function: &Function, inst: &Inst) -> bool {
    use Binary::*;
    let is_number = |&arg: &Value| matches!(function.ty(arg), Type::Int | Type::Float | Type::Bool);
    inst.args.iter().all(is_number)
        && match inst.op {
            Op::Binary(Shl | Shr | UShr) => function.is_const(inst.args[1]),
            Op::Binary(op) => is_ordering(op) || matches!(op, Add | Sub | Mul | And | Or | Xor | FEq | FNe | FLt | FLe),
            Op::Unary(op) => matches!(op, Unary::Not | Unary::Abs | Unary::BoolToInt),
            op => matches!(op, Op::Select | Op::Copy),
        }
}
