//! Gathers the terms of a reduction in a vector, whose lanes are combined when the loop ends.
//!
//! A sum is gathered in lanes as narrow as its terms allow, and the loop is strip-mined so that they cannot wrap.

use super::carried::Reduction;
use super::operate::arithmetic;
use super::widen::Widener;
use super::widths::Width;
use crate::ir::{Binary, Inst, Lanes, Op, Pos, Type, Value, Vector};

pub struct Accumulator {
    pub reduction: Reduction,
    /// A variable, which `restore_ssa` passes round the loop.
    pub vector: Value,
    width: Width,
    pub most_rounds: Option<u64>,
}

impl Accumulator {
    pub fn new(code: &mut Widener, reduction: Reduction) -> Accumulator {
        let (width, most_rounds) = code.widths.accumulator(code.function, &reduction);
        Accumulator { reduction, vector: code.function.add_value(Type::Vector(width.lanes)), width, most_rounds }
    }

    fn op(&self, is_signed: bool) -> Vector {
        arithmetic(self.reduction.op, is_signed).expect("every reduction has a form for vectors")
    }

    pub fn start(&self, code: &mut Widener) -> Inst {
        let range = code.widths.range(code.function, self.reduction.term);
        let neutral = match self.reduction.op {
            Binary::Min => range.high,
            Binary::Max => range.low,
            _ => 0,
        };
        Inst::copy(self.vector, code.constant(neutral, self.width.lanes))
    }

    pub fn gather(&self, code: &mut Widener) {
        let op = Op::Vector(self.op(self.width.is_signed), self.width.lanes);
        for terms in code.vectors(self.reduction.term, self.width.lanes) {
            code.insts.push(Inst::new(op, &[self.vector, terms], &[self.vector], Pos::NONE));
        }
    }

    /// The code that combines the lanes with the variable, which has the name `earlier`, and so defines its next value.
    pub fn finish(&self, code: &mut Widener, earlier: Value) -> Vec<Inst> {
        let (start, range) = (code.insts.len(), code.widths.range(code.function, self.reduction.term));
        let (mut vector, mut lanes) = (self.vector, self.width.lanes);
        while let Some(wider) = lanes.wider() {
            let halves = code.halves(vector, lanes, range);
            (vector, lanes) = (code.vector(self.op(true), wider, &halves), wider);
        }
        let both = [Vector::First, Vector::Second].map(|op| code.vector(op, Lanes::I64, &[vector]));
        let term = code.emit(Op::Binary(self.reduction.op), &both, Type::Int);
        code.insts.push(Reduction { param: earlier, ..self.reduction }.with_term(term));
        code.insts.split_off(start)
    }
}
