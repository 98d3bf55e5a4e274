//! What is known about integers at one point of a function: an interval for each, and inequalities between them.
//!
//! Inequalities are over the true integers. A sum that cannot wrap is filed as its operand plus an offset, so what is
//! learnt about `i + 1` is also known about `i`. A query follows a few inequalities on demand, as in Bodík, Gupta and
//! Sarkar's ABCD.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Interval, KnownBits};
use crate::ir::{Binary, Function, Value};

/// How many inequalities one query may follow, in all and from one value.
const FUEL: u32 = 16;
const BREADTH: usize = 4;

enum Undo {
    Range(Value, Interval),
    Bound(Value),
    Bits(Value, KnownBits),
}

pub struct Facts<'a> {
    function: &'a Function,
    /// `value = base + offset`. The other tables only name bases.
    origins: SecondaryMap<Value, Option<(Value, i64)>>,
    ranges: SecondaryMap<Value, Interval>,
    /// `value ≤ other + slack`, latest last.
    bounds: SecondaryMap<Value, SmallVec<[(Value, i64); 1]>>,
    /// The bits that tests have shown. This table names any value.
    tested_bits: FxHashMap<Value, KnownBits>,
    trail: Vec<Undo>,
}

fn clamp(number: i128) -> i64 {
    number.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

impl<'a> Facts<'a> {
    pub(super) fn new(function: &'a Function) -> Facts<'a> {
        Facts {
            function,
            origins: SecondaryMap::new(),
            ranges: SecondaryMap::new(),
            bounds: SecondaryMap::new(),
            tested_bits: FxHashMap::default(),
            trail: Vec::new(),
        }
    }

    /// For [`forget_since`](Facts::forget_since).
    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for undo in self.trail.drain(mark..).rev() {
            match undo {
                Undo::Range(value, range) => self.ranges[value] = range,
                Undo::Bound(value) => _ = self.bounds[value].pop(),
                Undo::Bits(value, bits) => _ = self.tested_bits.insert(value, bits),
            }
        }
    }

    fn origin(&self, value: Value) -> (Value, i128) {
        self.origins[value].map_or((value, 0), |(base, offset)| (base, offset.into()))
    }

    pub fn range(&self, value: Value) -> Interval {
        let (base, offset) = self.origin(value);
        let range = self.function.as_int(base).map_or(self.ranges[base], Interval::only);
        Interval { low: clamp(i128::from(range.low) + offset), high: clamp(i128::from(range.high) + offset) }
    }

    pub(super) fn define(&mut self, value: Value, range: Interval) {
        (self.origins[value], self.ranges[value]) = (None, range);
    }

    /// The sum does not wrap.
    pub(super) fn define_as_sum(&mut self, value: Value, operand: Value, offset: i64) {
        let (base, first) = self.origin(operand);
        self.define(value, Interval::ANY);
        self.origins[value] = (first + i128::from(offset)).try_into().ok().map(|offset| (base, offset));
    }

    /// A contradiction means that the code cannot run, and is ignored.
    pub(super) fn narrow(&mut self, value: Value, low: i128, high: i128) {
        let (base, offset) = self.origin(value);
        let old = self.ranges[base];
        let new = Interval { low: old.low.max(clamp(low - offset)), high: old.high.min(clamp(high - offset)) };
        if new != old && new.low <= new.high {
            self.trail.push(Undo::Range(base, old));
            self.ranges[base] = new;
        }
    }

    /// Learns that `a ≤ b + slack`.
    pub(super) fn bound(&mut self, a: Value, b: Value, slack: i128) {
        let (of_a, of_b) = (self.range(a), self.range(b));
        self.narrow(a, of_a.low.into(), i128::from(of_b.high) + slack);
        self.narrow(b, i128::from(of_a.low) - slack, of_b.high.into());
        let ((a, a_offset), (b, b_offset)) = (self.origin(a), self.origin(b));
        if let Ok(slack) = (slack + b_offset - a_offset).try_into()
            && a != b
            && !self.function.is_const(a)
            && !self.function.is_const(b)
        {
            self.bounds[a].push((b, slack));
            self.trail.push(Undo::Bound(a));
        }
    }

    pub(super) fn learn_bits(&mut self, value: Value, bits: KnownBits) {
        let known = self.tested_bits.entry(value).or_default();
        self.trail.push(Undo::Bits(value, *known));
        *known = known.refine(bits);
    }

    /// What the value's range and the tests so far say of its bits.
    pub fn bits(&self, value: Value) -> KnownBits {
        KnownBits::from(self.range(value)).refine(self.tested_bits.get(&value).copied().unwrap_or_default())
    }

    /// Learns the outcome of a comparison of integers.
    pub(super) fn assume(&mut self, op: Binary, a: Value, b: Value, holds: bool) {
        match (op, holds) {
            (Binary::Lt, true) => self.bound(a, b, -1),
            (Binary::Le, true) => self.bound(a, b, 0),
            (Binary::Lt, false) => self.bound(b, a, 0),
            (Binary::Le, false) => self.bound(b, a, -1),
            (Binary::ULt, false) => self.assume(Binary::ULe, b, a, true),
            (Binary::ULe, false) => self.assume(Binary::ULt, b, a, true),
            (Binary::ULt | Binary::ULe, true) if self.range(b).is_natural() => {
                self.narrow(a, 0, i64::MAX.into());
                self.bound(a, b, -i128::from(op == Binary::ULt));
            }
            (Binary::Eq, true) | (Binary::Ne, false) => {
                self.bound(a, b, 0);
                self.bound(b, a, 0);
            }
            (Binary::Ne, true) | (Binary::Eq, false) if self.at_most(a, b, 0) => self.bound(a, b, -1),
            (Binary::Ne, true) | (Binary::Eq, false) if self.at_most(b, a, 0) => self.bound(b, a, -1),
            _ => {}
        }
    }

    /// The latest that are known of the form `value ≤ limit + slack`.
    pub(super) fn limits(&self, value: Value) -> impl Iterator<Item = (Value, i128)> {
        let (base, offset) = self.origin(value);
        self.bounds[base].iter().rev().take(BREADTH).map(move |&(limit, slack)| (limit, i128::from(slack) + offset))
    }

    /// Whether `a ≤ b + slack` is known.
    pub fn at_most(&self, a: Value, b: Value, slack: i128) -> bool {
        let ((a, a_offset), (b, b_offset)) = (self.origin(a), self.origin(b));
        self.search(a, b, slack + b_offset - a_offset, &mut { FUEL })
    }

    fn search(&self, a: Value, b: Value, slack: i128, fuel: &mut u32) -> bool {
        if a == b {
            return slack >= 0;
        }
        if i128::from(self.range(a).high) <= i128::from(self.range(b).low) + slack {
            return true;
        }
        self.bounds[a].iter().rev().take(BREADTH).any(|&(above, by)| {
            *fuel = fuel.saturating_sub(1);
            *fuel > 0 && self.search(above, b, slack - i128::from(by), fuel)
        })
    }

    /// The outcome of a comparison of integers, if it is known.
    pub fn decide(&self, op: Binary, a: Value, b: Value) -> Option<bool> {
        let order = |slack| {
            if self.at_most(a, b, slack) { Some(true) } else { self.at_most(b, a, -1 - slack).then_some(false) }
        };
        match op {
            Binary::Lt => order(-1),
            Binary::Le => order(0),
            // If the lesser of the two is natural then both are, and the unsigned order is the signed one.
            Binary::ULt | Binary::ULe => order(-i128::from(op == Binary::ULt))
                .filter(|&holds| self.range(if holds { a } else { b }).is_natural()),
            Binary::Eq | Binary::Ne => (self.at_most(a, b, -1) || self.at_most(b, a, -1)).then_some(op == Binary::Ne),
            _ => None,
        }
    }
}
