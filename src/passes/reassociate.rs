//! Regroups a running total of integers, so that each turn of a loop waits for one operation and not for several.
//!
//! ```text
//! b1(sum):                         b1(sum):
//!     s = add sum, a        =>         both = add a, b
//!     t = add s, b                     t = add sum, both
//! ```
//!
//! Sound because wrapping addition and the bitwise operations are associative. Floats are never regrouped.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::context::Local;
use crate::analysis::use_counts;
use crate::ir::{Binary, Builder, Cfg, Function, Op, Type, Value};

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    let cfg = Cfg::new(function);
    let mut carried = EntitySet::new();
    for &block in cfg.order().iter().filter(|&&block| cfg.predecessors(block).any(|from| cfg.retreats(from, block))) {
        carried.extend(function.blocks[block].params.iter().copied().filter(|&it| function.ty(it) == Type::Int));
    }
    if carried.is_empty() {
        return false;
    }
    let (uses, mut changed) = (use_counts(function), false);
    for block in function.blocks.keys() {
        // This block's partial totals that have one use: the operation, the carried value and the other operand.
        let mut totals: FxHashMap<Value, (Binary, Value, Value)> = FxHashMap::default();
        for mut inst in std::mem::take(&mut function.blocks[block].insts) {
            let is_varying = inst.args.iter().all(|&arg| !function.is_const(arg));
            let mut builder = Builder::new(function, block, inst.pos);
            if let (Op::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor)), true) =
                (inst.op, is_varying)
            {
                let sides = [(inst.args[0], inst.args[1]), (inst.args[1], inst.args[0])];
                let longer =
                    sides.iter().find_map(|(side, other)| Some((totals.get(side).filter(|it| it.0 == op)?, *other)));
                if let Some((&(_, total, first), second)) = longer {
                    inst.args = [total, builder.binary(op, first, second)].into_iter().collect();
                    changed = true;
                }
                if uses[inst.results[0]] == 1 && carried.contains(inst.args[0]) && !carried.contains(inst.args[1]) {
                    totals.insert(inst.results[0], (op, inst.args[0], inst.args[1]));
                }
            }
            builder.push(inst);
        }
    }
    changed
}
