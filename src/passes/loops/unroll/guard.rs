//! The code that runs before a loop's fast version, and decides whether it may be entered and for how long.

use crate::analysis::{Affine, TripCount};
use crate::ir::{Binary, Function, Inst, Op, Pos, Type, Value};
use crate::passes::utils::affine_code;

#[derive(Clone)]
pub enum GuardStep {
    Run(Inst),
    /// Leaves for the original loop unless the condition is as given.
    Require(Value, bool),
}

#[derive(Clone, Default)]
pub struct Guard {
    pub steps: Vec<GuardStep>,
    /// How many iterations the fast loop may take, unsigned; `None` for any number.
    pub iterations: Option<Value>,
    /// It divides by a step that is not a constant.
    pub divides: bool,
}

impl Guard {
    pub fn run(&mut self, function: &mut Function, op: Op, args: &[Value], ty: Type) -> Value {
        let result = function.add_value(ty);
        self.steps.push(GuardStep::Run(Inst::new(op, args, &[result], Pos::NONE)));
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

    /// The form has no iterations in it, and its values exist by now.
    pub fn compute(&mut self, function: &mut Function, form: &Affine) -> Value {
        let (insts, value) = affine_code(function, form);
        self.steps.extend(insts.into_iter().map(GuardStep::Run));
        value
    }

    pub fn require(&mut self, function: &mut Function, op: Binary, a: &Affine, b: &Affine) {
        let (a, b) = (self.compute(function, a), self.compute(function, b));
        let condition = self.binary(function, op, a, b);
        self.steps.push(GuardStep::Require(condition, true));
    }

    /// Keeps the fast loop to the iterations that pass a test, and `extra` more.
    pub fn limit(&mut self, function: &mut Function, passes: &TripCount, extra: i64) {
        self.require(function, passes.op, &passes.first[0], &passes.first[1]);
        if passes.speed.as_constant().is_none() {
            self.divides = true;
            self.require(function, Binary::Lt, &Affine::constant(0), &passes.speed);
        }
        let iterations = if passes.speed.as_constant() == Some(1) {
            self.compute(function, &passes.gap.plus_constant(1 + extra))
        } else {
            let (gap, speed) = (self.compute(function, &passes.gap), self.compute(function, &passes.speed));
            let quotient = self.binary(function, Binary::UDiv, gap, speed);
            self.binary_int(function, Binary::Add, quotient, 1 + extra)
        };
        self.iterations = Some(
            self.iterations.map_or(iterations, |earlier| self.binary(function, Binary::UMin, iterations, earlier)),
        );
    }
}
