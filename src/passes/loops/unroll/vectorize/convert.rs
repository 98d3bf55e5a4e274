//! Gives a value in the form that its user wants: in wider or narrower lanes, or as scalars.

use super::widen::Widener;
use super::widths::{holds, holds_signed};
use crate::analysis::Interval;
use crate::ir::{Binary, Const, Lanes, Op, Type, Unary, Value, Values, Vector};

/// A value's vectors, as they were computed.
#[derive(Clone)]
pub struct Held {
    pub vectors: Values,
    pub lanes: Lanes,
    /// What the lanes hold. Any integer, if that is only the low bits of the value.
    pub range: Interval,
}

impl Widener<'_> {
    /// The lanes in which the value takes no conversion.
    pub fn natural_lanes(&self, value: Value) -> Option<Lanes> {
        self.held.get(&value).map(|held| held.lanes)
    }

    pub fn vectors(&mut self, value: Value, lanes: Lanes) -> Values {
        if let Some(known) = self.converted.get(&(value, lanes)) {
            return known.clone();
        }
        let vectors = if self.flat.varying.contains(&value) {
            let held = self.held.get(&value).cloned().unwrap_or_else(|| self.pack(value));
            self.convert(held, lanes)
        } else {
            Values::from_elem(self.splat(value, lanes), self.factor / lanes.count() as usize)
        };
        self.converted.insert((value, lanes), vectors.clone());
        vectors
    }

    /// A vector with this in every lane.
    pub fn constant(&mut self, int: i64, lanes: Lanes) -> Value {
        let int = self.function.int(int);
        self.vectors(int, lanes)[0]
    }

    fn splat(&mut self, mut invariant: Value, lanes: Lanes) -> Value {
        let guard = &mut self.plan.guard;
        if self.function.ty(invariant) == Type::Bool {
            let bit = guard.run(self.function, Op::Unary(Unary::BoolToInt), &[invariant], Type::Int);
            invariant = guard.binary_int(self.function, Binary::Mul, bit, -1);
        }
        if self.function.as_const(invariant).and_then(Const::word) == Some(0) {
            return self.function.zero(Type::Vector(lanes));
        }
        guard.run(self.function, Op::Vector(Vector::Splat, lanes), &[invariant], Type::Vector(lanes))
    }

    /// Only floats are ever packed.
    fn pack(&mut self, value: Value) -> Held {
        let scalars = self.scalars[&value].clone();
        let vectors = scalars.chunks(2).map(|pair| self.vector(Vector::Pack, Lanes::F64, pair)).collect();
        Held { vectors, lanes: Lanes::F64, range: Interval::ANY }
    }

    pub fn scalar(&mut self, value: Value, lane: usize) -> Value {
        if !self.flat.varying.contains(&value) {
            return value;
        }
        if !self.scalars.contains_key(&value) {
            let (ty, mut scalars) = (self.function.ty(value), Values::new());
            let lanes = if ty == Type::Float { Lanes::F64 } else { Lanes::I64 };
            for vector in self.vectors(value, lanes) {
                for op in [Vector::First, Vector::Second] {
                    let word = self.vector(op, lanes, &[vector]);
                    scalars.push(if ty == Type::Bool { self.with_int(Binary::Ne, word, 0) } else { word });
                }
            }
            self.scalars.insert(value, scalars);
        }
        self.scalars[&value][lane]
    }

    pub fn convert(&mut self, Held { mut vectors, mut lanes, range }: Held, wanted: Lanes) -> Values {
        while let Some(wider) = lanes.wider().filter(|_| lanes < wanted) {
            vectors = vectors.iter().flat_map(|&vector| self.halves(vector, lanes, range)).collect();
            lanes = wider;
        }
        while let Some(narrower) = lanes.narrower().filter(|_| lanes > wanted) {
            vectors = vectors.chunks(2).map(|pair| self.narrow([pair[0], pair[1]], lanes, range)).collect();
            lanes = narrower;
        }
        vectors
    }

    /// The lower and the upper lanes, each twice as wide.
    pub fn halves(&mut self, vector: Value, lanes: Lanes, range: Interval) -> [Value; 2] {
        use Vector::*;
        let ops = if range.is_natural() { [UWidenLow, UWidenHigh] } else { [WidenLow, WidenHigh] };
        ops.map(|op| self.vector(op, lanes, &[vector]))
    }

    /// Narrowing saturates, so what does not fit is cut first.
    fn narrow(&mut self, mut pair: [Value; 2], from: Lanes, range: Interval) -> Value {
        let to = from.narrower().expect("they are not bytes");
        let op = match from {
            Lanes::I64 => Vector::Truncate,
            _ if holds_signed(to, range) => Vector::Narrow,
            Lanes::I16 if holds(to, range) => Vector::UNarrow,
            Lanes::I16 => {
                let low_byte = self.constant(0xff, from);
                pair = pair.map(|vector| self.vector(Vector::And, from, &[vector, low_byte]));
                Vector::UNarrow
            }
            _ => {
                let half = self.function.int(to.bits().into());
                for op in [Vector::Shl, Vector::Shr] {
                    pair = pair.map(|vector| self.vector(op, from, &[vector, half]));
                }
                Vector::Narrow
            }
        };
        self.vector(op, from, &pair)
    }
}
