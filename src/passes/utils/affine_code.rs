//! Turns an affine form back into instructions.

use crate::analysis::Affine;
use crate::ir::{Binary, Function, Inst, Op, Pos, Type, Value};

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
