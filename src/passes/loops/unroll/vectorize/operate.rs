//! Does one instruction for several iterations, in vectors.

use super::convert::Held;
use super::widen::Widener;
use super::widths::{Width, holds};
use crate::analysis::Interval;
use crate::ir::{Binary, Inst, Lanes, Op, Type, Unary, Value, Values, Vector, Wide};

/// The vector's form of an operation on integers that is no comparison.
pub fn arithmetic(op: Binary, is_signed: bool) -> Option<Vector> {
    Some(match (op, is_signed) {
        (Binary::Add, _) => Vector::Add,
        (Binary::Sub, _) => Vector::Sub,
        (Binary::Mul, _) => Vector::Mul,
        (Binary::And, _) => Vector::And,
        (Binary::Or, _) => Vector::Or,
        (Binary::Xor, _) => Vector::Xor,
        (Binary::Min | Binary::UMin, true) => Vector::Min,
        (Binary::Min | Binary::UMin, false) => Vector::UMin,
        (Binary::Max, true) => Vector::Max,
        (Binary::Max, false) => Vector::UMax,
        _ => return None,
    })
}

impl Widener<'_> {
    /// The buffer and index of each vector that an access takes.
    fn places(&mut self, inst: &Inst, lanes: Lanes) -> Vec<[Value; 2]> {
        let starts = (0..self.factor).step_by(lanes.count() as usize);
        starts.map(|lane| [inst.args[0], self.scalar(inst.args[1], lane)]).collect()
    }

    pub fn load(&mut self, inst: &Inst, access: Wide, lanes: Lanes) {
        let places = self.places(inst, lanes);
        let mut vectors: Values =
            places.iter().map(|it| self.emit(Op::Wide(access), it, Type::Vector(lanes))).collect();
        if self.function.ty(inst.results[0]) == Type::Bool {
            let zeros = self.constant(0, lanes);
            vectors[0] = self.vector(Vector::Lt, lanes, &[zeros, vectors[0]]);
        }
        let range = self.widths.range(self.function, inst.results[0]);
        self.held.insert(inst.results[0], Held { vectors, lanes, range });
    }

    pub fn store(&mut self, inst: &Inst, access: Wide, lanes: Lanes) {
        let value = inst.args[2];
        let vectors =
            if self.function.ty(value) == Type::Bool { self.bits(value, lanes) } else { self.vectors(value, lanes) };
        for ([buffer, index], vector) in self.places(inst, lanes).into_iter().zip(vectors) {
            self.insts.push(Inst::new(Op::Wide(access), &[buffer, index, vector], &[], inst.pos));
        }
    }

    /// 1 where a bool is true, and 0 elsewhere.
    fn bits(&mut self, bool: Value, lanes: Lanes) -> Values {
        let one = self.function.int(1);
        self.each(Vector::And, lanes, &[bool, one])
    }

    fn each(&mut self, op: Vector, lanes: Lanes, args: &[Value]) -> Values {
        let operands: Vec<Values> = args.iter().map(|&arg| self.vectors(arg, lanes)).collect();
        self.zip(op, lanes, &operands)
    }

    fn zip(&mut self, op: Vector, lanes: Lanes, operands: &[Values]) -> Values {
        (0..operands[0].len())
            .map(|at| self.vector(op, lanes, &Values::from_iter(operands.iter().map(|it| it[at]))))
            .collect()
    }

    fn invert(&mut self, masks: Values, lanes: Lanes) -> Values {
        let ones = Values::from_elem(self.constant(-1, lanes), masks.len());
        self.zip(Vector::Xor, lanes, &[masks, ones])
    }

    pub fn operate(&mut self, inst: &Inst) {
        let (result, args) = (inst.results[0], &inst.args[..]);
        let mut width = self.widths.of(result);
        if args.iter().all(|&arg| self.function.ty(arg) == Type::Bool) && self.function.ty(result) == Type::Bool {
            width.lanes = args.iter().filter_map(|&arg| self.natural_lanes(arg)).min().expect("one is a vector");
        }
        let lanes = width.lanes;
        let mut range = self.widths.range(self.function, result);
        let vectors = match inst.op {
            op if let Some(op) = Vector::for_floats(op) => self.each(op, lanes, args),
            Op::Copy => self.vectors(args[0], lanes),
            Op::Select => self.select(args[0], args[1], args[2], lanes),
            Op::Unary(Unary::Abs) => self.each(Vector::Abs, lanes, args),
            Op::Unary(Unary::BoolToInt) => self.bits(args[0], lanes),
            Op::Unary(_) => {
                let masks = self.vectors(args[0], lanes);
                self.invert(masks, lanes)
            }
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::UShr)) => self.shift(op, args, width),
            Op::Binary(op) => match arithmetic(op, width.is_signed) {
                Some(op) => self.each(op, lanes, args),
                None => self.compare(op, args[0], args[1], width),
            },
            op => unreachable!("{op:?} is not done in vectors"),
        };
        let lanes = if self.function.ty(result) == Type::Bool { lanes.mask() } else { lanes };
        let mut held = Held { vectors, lanes, range: Interval::ANY };
        if width.valid < lanes && self.function.ty(result) == Type::Int {
            held = Held { vectors: self.convert(held, width.valid), lanes: width.valid, range };
        }
        if !holds(held.lanes, range) {
            range = Interval::ANY;
        }
        self.held.insert(result, Held { range, ..held });
    }

    fn select(&mut self, condition: Value, a: Value, b: Value, lanes: Lanes) -> Values {
        let masks = self.vectors(condition, lanes.mask());
        let (a_vectors, b_vectors) = (self.vectors(a, lanes), self.vectors(b, lanes));
        match (self.function.as_int(a), self.function.as_int(b)) {
            (_, Some(0)) => self.zip(Vector::And, lanes, &[masks, a_vectors]),
            (Some(0), _) => {
                let others = self.invert(masks, lanes);
                self.zip(Vector::And, lanes, &[others, b_vectors])
            }
            _ => self.zip(Vector::Select, lanes, &[masks, a_vectors, b_vectors]),
        }
    }

    fn shift(&mut self, op: Binary, args: &[Value], Width { lanes, is_signed, .. }: Width) -> Values {
        let op = match op {
            Binary::Shl => Vector::Shl,
            _ if is_signed => Vector::Shr,
            _ => Vector::UShr,
        };
        // The only count that can exceed the lane is 63, for the sign, and the vector's shift takes it modulo the width.
        self.vectors(args[0], lanes).into_iter().map(|vector| self.vector(op, lanes, &[vector, args[1]])).collect()
    }

    fn compare(&mut self, op: Binary, a: Value, b: Value, Width { lanes, is_signed, .. }: Width) -> Values {
        use Binary::*;
        let is_strict = matches!(op, Lt | ULt);
        let (test, args, is_inverted) = match op {
            Eq | Ne => (Vector::Eq, [a, b], op == Ne),
            FEq | FNe => (Vector::FEq, [a, b], op == FNe),
            FLt => (Vector::FLt, [a, b], false),
            FLe => (Vector::FLe, [a, b], false),
            _ if is_signed && is_strict => (Vector::Lt, [a, b], false),
            _ if is_signed => (Vector::Lt, [b, a], true),
            _ if !is_strict => (Vector::ULe, [a, b], false),
            _ => match self.function.as_int(b) {
                Some(limit @ 1..) => (Vector::ULe, [a, self.function.int(limit - 1)], false),
                _ => (Vector::ULe, [b, a], true),
            },
        };
        let masks = self.each(test, lanes, &args);
        if is_inverted { self.invert(masks, lanes.mask()) } else { masks }
    }
}
