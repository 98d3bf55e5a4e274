//! Turns an affine form back into instructions.

use crate::analysis::{Affine, TripCount};
use crate::ir::{Binary, Builder, Function, Inst, Op, Pos, Type, Value};

/// The instructions that compute a form without iterations, and the value that then has it.
pub fn affine_code(function: &mut Function, form: &Affine) -> (Vec<Inst>, Value) {
    let mut insts = Vec::new();
    let mut emit = |function: &mut Function, op: Binary, a: Value, b: Value| {
        let result = function.add_value(Type::Int);
        insts.push(Inst::new(Op::Binary(op), &[a, b], &[result], Pos::NONE));
        result
    };
    let mut terms: Vec<_> = form.terms().iter().filter(|(term, _)| !term.factors.is_empty()).collect();
    terms.sort_by_key(|(_, coefficient)| *coefficient == -1);
    let mut sum = None;
    for (term, coefficient) in terms {
        let mut product = term.factors[1..].iter().fold(term.factors[0], |a, &b| emit(function, Binary::Mul, a, b));
        let is_subtracted = *coefficient == -1 && sum.is_some();
        if *coefficient != 1 && !is_subtracted {
            let coefficient = function.int(*coefficient);
            product = emit(function, Binary::Mul, product, coefficient);
        }
        let op = if is_subtracted { Binary::Sub } else { Binary::Add };
        sum = Some(sum.map_or(product, |sum| emit(function, op, sum, product)));
    }
    let constant = function.int(form.constant_term());
    let value = match sum {
        Some(sum) if form.constant_term() != 0 => emit(function, Binary::Add, sum, constant),
        _ => sum.unwrap_or(constant),
    };
    (insts, value)
}

/// Writes, at the end of the builder's block, how many whole iterations a test allows, up to about `most`. `tests_last` says
/// that the one which fails the test is whole.
pub fn write_iterations(code: &mut Builder, passes: &TripCount, tests_last: bool, most: i64) -> Value {
    let [left, right, gap, speed] = [&passes.first[0], &passes.first[1], &passes.gap, &passes.speed].map(|form| {
        let (insts, value) = affine_code(code.function, form);
        insts.into_iter().for_each(|inst| code.push(inst));
        value
    });
    let (passes_once, further) = (code.binary(passes.op, left, right), code.binary(Binary::UDiv, gap, speed));
    let (further, last) = (code.binary_int(Binary::UMin, further, most), i64::from(tests_last));
    let (iterations, otherwise) = (code.binary_int(Binary::Add, further, 1 + last), code.function.int(last));
    code.select(passes_once, iterations, otherwise)
}
