//! Uses the ranges of integers to settle comparisons, which removes bounds checks, and to simplify divisions (Bodík,
//! Gupta and Sarkar, 2000).
//!
//! ```text
//!     jump b1(0)                          jump b1(0)
//! b1(i):                              b1(i):
//!     c = lt i, n                         c = lt i, n
//!     branch c, b2, b3                    branch c, b2, b3
//! b2: ok = ult i, n           =>      b2: q = udiv i, n
//!     check index ok                      jump b1(i + 1)
//!     q = div i, n
//!     jump b1(i + 1)
//! ```
//!
//! Sound because each fact is about the true integers, and is only drawn from arithmetic that is known not to wrap.

use rustc_hash::FxHashMap;

use super::fold::Simplifier;
use crate::analysis::{Facts, KnownBits, visit_with_facts};
use crate::ir::{Binary, Function, Inst, Op, Rewrite, Type, Unary, Value};
use crate::passes::Local;

#[derive(Clone, Copy)]
enum Finding {
    Is(bool),
    IsOperand(usize),
    Becomes(Binary),
    /// A remainder whose dividend is at most its divisor, as at the end of a ring.
    WrapsToZero,
    /// Of the first operand, for the rules of `fold`.
    Bits(KnownBits),
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let mut findings: FxHashMap<Value, Finding> = FxHashMap::default();
    visit_with_facts(function, local.decls, |facts, inst| {
        if let Some(finding) = examine(function, facts, inst) {
            findings.insert(inst.results[0], finding);
        }
    });
    if findings.is_empty() {
        return false;
    }
    let mut simplifier = Simplifier::new(local.decls, &local.effects.calls);
    function.rewrite(|code, inst| match inst.results.first().and_then(|result| findings.get(result)) {
        Some(&Finding::Is(holds)) => Rewrite::Replace(code.function.bool(holds)),
        Some(&Finding::IsOperand(index)) => Rewrite::Replace(inst.args[index]),
        Some(&Finding::Becomes(op)) => Rewrite::Replace(code.binary(op, inst.args[0], inst.args[1])),
        Some(Finding::WrapsToZero) => {
            let (is_at_end, zero) = (code.binary(Binary::Eq, inst.args[0], inst.args[1]), code.function.int(0));
            Rewrite::Replace(code.select(is_at_end, zero, inst.args[0]))
        }
        Some(&Finding::Bits(bits)) => simplifier.inst_given(code.function, inst, bits),
        None => Rewrite::Keep,
    })
}

/// Once a coroutine is split, its variables come from a frame, and nothing is known of them.
pub fn before_splitting(function: &mut Function, local: &mut Local) -> bool {
    function.coroutine.is_some() && run(function, local)
}

fn examine(function: &Function, facts: &Facts, inst: &Inst) -> Option<Finding> {
    use Binary::*;
    let bits = |value| Some(facts.bits(value)).filter(|&bits| bits != KnownBits::ANY).map(Finding::Bits);
    let (op, a, b) = match (inst.op, &inst.args[..]) {
        (Op::Unary(Unary::Abs), &[operand]) => return bits(operand),
        (Op::Binary(op), &[a, b]) if function.ty(a) == Type::Int => (op, a, b),
        _ => return None,
    };
    let is_natural = |value| facts.range(value).is_natural();
    match op {
        Eq | Ne | Lt | Le | ULt | ULe => facts.decide(op, a, b).map(Finding::Is),
        Min | Max | UMin => {
            let order = if op == UMin { ULe } else { Le };
            let lesser =
                [(a, b), (b, a)].iter().position(|&(low, high)| facts.decide(order, low, high) == Some(true))?;
            Some(Finding::IsOperand(if op == Max { 1 - lesser } else { lesser }))
        }
        Rem | URem if is_natural(a) && facts.at_most(a, b, -1) => Some(Finding::IsOperand(0)),
        And | Div | Rem if function.is_const(b) => bits(a),
        Rem | URem if is_natural(a) && facts.at_most(a, b, 0) => Some(Finding::WrapsToZero),
        Div if is_natural(a) && is_natural(b) => Some(Finding::Becomes(UDiv)),
        Rem if is_natural(a) && is_natural(b) => Some(Finding::Becomes(URem)),
        _ => None,
    }
}
