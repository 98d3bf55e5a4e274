//! Uses the ranges of integers to settle comparisons, which removes bounds checks, and to simplify divisions.
//!
//! ```text
//! b1(i):                              b1(i):
//!     c = lt i, n                         c = lt i, n
//!     branch c, b2, b3                    branch c, b2, b3
//! b2: ok = ult i, n           =>      b2: r = urem i, n
//!     check index ok                      …
//!     r = rem i, n
//! ```
//!
//! Sound because each fact is about the true integers, and is only drawn from arithmetic that is known not to wrap.

use rustc_hash::FxHashMap;

use crate::analysis::{Facts, visit_with_facts};
use crate::ir::{Binary, Function, Inst, Op, Rewrite, Type, Value};
use crate::passes::Local;

#[derive(Clone, Copy)]
enum Finding {
    Is(bool),
    IsFirstOperand,
    Becomes(Binary),
    /// A division that leaves no remainder, and so needs no rounding toward zero.
    IsShift(u32),
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let mut findings: FxHashMap<Value, Finding> = FxHashMap::default();
    visit_with_facts(function, local.decls, |facts, inst| {
        findings.extend(examine(function, facts, inst).map(|finding| (inst.results[0], finding)));
    });
    if findings.is_empty() {
        return false;
    }
    function.rewrite(|code, inst| match inst.results.first().and_then(|result| findings.get(result)) {
        Some(&Finding::Is(holds)) => Rewrite::Replace(code.function.bool(holds)),
        Some(Finding::IsFirstOperand) => Rewrite::Replace(inst.args[0]),
        Some(&Finding::Becomes(op)) => Rewrite::Replace(code.binary(op, inst.args[0], inst.args[1])),
        Some(&Finding::IsShift(by)) => Rewrite::Replace(code.binary_int(Binary::Shr, inst.args[0], by.into())),
        None => Rewrite::Keep,
    })
}

fn examine(function: &Function, facts: &Facts, inst: &Inst) -> Option<Finding> {
    let (Op::Binary(op), &[a, b]) = (inst.op, &inst.args[..]) else { return None };
    if function.ty(a) != Type::Int {
        return None;
    }
    let (left, right) = (facts.range(a), facts.range(b));
    let shift = function.as_int(b).filter(|&it| it > 1 && it.count_ones() == 1).map(i64::trailing_zeros);
    match op {
        _ if function.ty(inst.results[0]) == Type::Bool => facts.decide(op, a, b).map(Finding::Is),
        Binary::Div if shift.is_some_and(|by| by <= facts.low_zeros(a)) => shift.map(Finding::IsShift),
        _ if !left.is_natural() => None,
        Binary::And if function.as_int(b).is_some_and(|mask| left.bits() & !mask == 0) => Some(Finding::IsFirstOperand),
        Binary::Rem | Binary::URem if facts.at_most(a, b, -1) => Some(Finding::IsFirstOperand),
        // A constant divisor is for `strength`.
        Binary::Div if right.is_natural() && !function.is_const(b) => Some(Finding::Becomes(Binary::UDiv)),
        Binary::Rem if right.is_natural() && !function.is_const(b) => Some(Finding::Becomes(Binary::URem)),
        _ => None,
    }
}
