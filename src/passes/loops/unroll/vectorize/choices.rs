//! A choice between floats that `select` made by their bits is made between the floats again, since a vector has no cast
//! to pay for and its select is no branch.
//!
//! ```text
//! x = float_to_bits a
//! y = float_to_bits b
//! z = select c, x, y          =>      chosen = select c, a, b
//! chosen = bits_to_float z
//! ```
//!
//! Sound because neither a cast nor a select changes a bit. What this leaves unused is pruned with the rest.

use rustc_hash::FxHashMap;

use super::super::guard::Guard;
use super::Flat;
use crate::ir::{Function, Inst, Op, Type, Unary, Value};

pub fn restore(function: &mut Function, flat: &Flat, parallel: &mut [Inst], guard: &mut Guard) {
    let mut floats: FxHashMap<Value, Value> = FxHashMap::default();
    let mut selects: FxHashMap<Value, [Value; 3]> = FxHashMap::default();
    for inst in parallel {
        match (inst.op, &inst.args[..]) {
            (Op::Unary(Unary::FloatToBits), &[float]) => {
                floats.insert(inst.results[0], float);
            }
            (Op::Select, &[condition, x, y]) => {
                selects.insert(inst.results[0], [condition, x, y]);
            }
            (Op::Unary(Unary::BitsToFloat), &[z])
                if let Some(&[condition, x, y]) = selects.get(&z)
                    && [x, y].iter().all(|bits| floats.contains_key(bits) || !flat.varying.contains(bits)) =>
            {
                // The cast of an invariant has been hoisted or folded, so the guard casts it back.
                let [a, b] = [x, y].map(|bits| match floats.get(&bits) {
                    Some(&float) => float,
                    None => guard.run(function, Op::Unary(Unary::BitsToFloat), &[bits], Type::Float),
                });
                *inst = Inst::new(Op::Select, &[condition, a, b], &inst.results, inst.pos);
            }
            _ => {}
        }
    }
}
