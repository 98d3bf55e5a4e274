//! Takes a common factor out of a sum of two products. This is the answer to lab 7.
//!
//! ```text
//! p = mul a, b
//! q = mul c, a      =>     t = add b, c
//! s = add p, q             s = mul a, t
//! ```
//!
//! Sound because multiplication distributes over addition modulo 2^64. The old products are left for `dce`.

use crate::analysis::use_counts;
use crate::ir::{Binary, Function, Op, Rewrite};
use crate::passes::Local;

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    let uses = use_counts(function);
    function.rewrite(|code, inst| {
        let factors = |term| code.operands_of(Binary::Mul, term).filter(|_| uses[term] == 1);
        if inst.op == Op::Binary(Binary::Add)
            && let (Some([a, b]), Some([c, d])) = (factors(inst.args[0]), factors(inst.args[1]))
        {
            for (common, left, other, right) in [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)] {
                if common == other {
                    let sum = code.binary(Binary::Add, left, right);
                    return Rewrite::Replace(code.binary(Binary::Mul, common, sum));
                }
            }
        }
        Rewrite::Keep
    })
}
