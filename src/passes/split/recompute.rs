//! Recomputes a cheap value after a suspend, where that saves its slot.
//!
//! ```text
//!     end = add n, 1                     yield …
//!     yield …                  =>    b1: end = add n, 1
//! b1: print n, end                       print n, end
//! ```
//!
//! Only a value with one operand that is not constant, and that is in the frame anyway: recomputing `a + b` could
//! cost two slots to save one.

use rustc_hash::FxHashMap;

use super::ResumePoints;
use crate::analysis::Definitions;
use crate::ir::{Block, Effect, Function, Inst, Value};

pub fn run(function: &mut Function, points: &ResumePoints) {
    let (kept, definitions) = (points.crossing_values(function), Definitions::new(function));
    let only_operand = |value: Value| {
        let inst = definitions.inst(value).filter(|inst| inst.op.effect() == Effect::Pure)?;
        let mut operands = inst.args.iter().copied().filter(|&arg| !function.is_const(arg));
        operands.next().filter(|operand| operands.next().is_none() && kept.binary_search(operand).is_ok())
    };
    let cheap: FxHashMap<Value, (Block, Inst)> = (kept.iter().copied())
        .filter(|&value| only_operand(value).is_some_and(|operand| only_operand(operand).is_none()))
        .filter_map(|value| Some((value, (definitions.block(value)?, definitions.inst(value)?.clone()))))
        .collect();
    if cheap.is_empty() {
        return;
    }
    for block in function.blocks.keys() {
        replace_uses(function, block, |function, insts, value| {
            let (_, inst) = cheap.get(&value).filter(|(home, _)| points.crossing.crosses(*home, block))?;
            let again = function.add_value_like(value);
            insts.push(Inst::new(inst.op, &inst.args, &[again], inst.pos));
            Some(again)
        });
    }
}

/// Asks for a stand-in for each value that the block uses, until it has one. `make` may append the instructions that it needs.
pub fn replace_uses(
    function: &mut Function,
    block: Block,
    mut make: impl FnMut(&mut Function, &mut Vec<Inst>, Value) -> Option<Value>,
) {
    let mut data = std::mem::take(&mut function.blocks[block]);
    let mut stand_ins: FxHashMap<Value, Value> = FxHashMap::default();
    let mut insts = Vec::with_capacity(data.insts.len());
    let mut replace = |insts: &mut Vec<Inst>, used: &mut Value| {
        if let Some(&stand_in) = stand_ins.get(used) {
            *used = stand_in;
        } else if let Some(stand_in) = make(function, insts, *used) {
            stand_ins.insert(std::mem::replace(used, stand_in), stand_in);
        }
    };
    for mut inst in std::mem::take(&mut data.insts) {
        inst.args.iter_mut().for_each(|arg| replace(&mut insts, arg));
        insts.push(inst);
    }
    data.terminator.uses_mut().for_each(|used| replace(&mut insts, used));
    data.insts = insts;
    function.blocks[block] = data;
}
