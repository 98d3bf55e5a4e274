//! Takes a common factor out of a sum of two products. This is the answer to lab 7.
//!
//! ```text
//! p = mul a, b
//! q = mul c, a      =>     t = add b, c
//! s = add p, q             s = mul a, t
//! ```
//!
//! Sound because multiplication distributes over addition modulo 2^64. The old products are left for `dce`.

use cranelift_entity::SecondaryMap;

use super::context::Local;
use crate::analysis::{Definitions, use_counts};
use crate::ir::{Binary, Builder, Function, Inst, Op, Value};

/// `common * (left + right)`
#[derive(Clone, Copy)]
struct Factored {
    common: Value,
    left: Value,
    right: Value,
}

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    let rewrites = find_rewrites(function);
    let mut changed = false;
    for block in function.blocks.keys() {
        for mut inst in std::mem::take(&mut function.blocks[block].insts) {
            let mut builder = Builder::new(function, block, inst.pos);
            if let Some(Factored { common, left, right }) = inst.results.first().and_then(|&sum| rewrites[sum]) {
                let sum = builder.binary(Binary::Add, left, right);
                // The result keeps its name, so none of its uses changes.
                inst = Inst::new(Op::Binary(Binary::Mul), &[common, sum], &inst.results, inst.pos);
                changed = true;
            }
            builder.push(inst);
        }
    }
    changed
}

/// How to compute each sum that can be factored.
fn find_rewrites(function: &Function) -> SecondaryMap<Value, Option<Factored>> {
    let (definitions, uses) = (Definitions::new(function), use_counts(function));
    let factors = |value: Value| {
        let inst = definitions.inst(value).filter(|inst| inst.op == Op::Binary(Binary::Mul) && uses[value] == 1)?;
        Some((inst.args[0], inst.args[1]))
    };
    let mut rewrites = SecondaryMap::new();
    for inst in function.blocks.values().flat_map(|block| &block.insts) {
        if inst.op == Op::Binary(Binary::Add)
            && let (Some(first), Some(second)) = (factors(inst.args[0]), factors(inst.args[1]))
        {
            rewrites[inst.results[0]] = common_factor(first, second);
        }
    }
    rewrites
}

fn common_factor((a, b): (Value, Value), (c, d): (Value, Value)) -> Option<Factored> {
    let orders = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
    let (common, left, _, right) = orders.into_iter().find(|&(first, _, second, _)| first == second)?;
    Some(Factored { common, left, right })
}
