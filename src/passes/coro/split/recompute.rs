//! Recomputes a cheap value after a suspend, where that saves its slot.
//!
//! ```text
//!     end = add n, 1                     yield …
//!     yield …                  =>    b1: end = add n, 1
//! b1: print n, end                       print n, end
//! ```
//!
//! Only a value with one operand that is not constant, and that is in the frame anyway: recomputing `a + b` could
//! cost two slots to save one. That operand is no pointer, whose object would have to live for longer.

use rustc_hash::FxHashMap;

use super::ResumePoints;
use crate::analysis::Definitions;
use crate::ir::{Block, Effect, Function, Inst, Type, Value};

pub fn run(function: &mut Function, points: &ResumePoints) {
    let (kept, definitions) = (points.crossing_values(function), Definitions::new(function));
    let only_operand = |value: Value| {
        let inst = definitions.inst(value).filter(|inst| inst.op.effect() == Effect::Pure)?;
        let mut operands = inst.args.iter().copied().filter(|&arg| !function.is_const(arg));
        let operand = operands.next().filter(|&operand| function.ty(operand) != Type::Ref)?;
        (operands.next().is_none() && kept.binary_search(&operand).is_ok()).then_some(operand)
    };
    let cheap: FxHashMap<Value, (Block, Inst)> = (kept.iter().copied())
        .filter(|&value| only_operand(value).is_some_and(|operand| only_operand(operand).is_none()))
        .filter_map(|value| Some((value, (definitions.block(value)?, definitions.inst(value)?.clone()))))
        .collect();
    if cheap.is_empty() {
        return;
    }
    for block in function.blocks.keys() {
        replace_uses(function, block, |function, value| {
            let (_, inst) = cheap.get(&value).filter(|(home, _)| points.crossing.crosses(*home, block))?;
            Some(Inst::new(inst.op, &inst.args, &[function.add_value_like(value)], inst.pos))
        });
    }
}

/// Asks for a stand-in for each value that the block uses, until it has one: an instruction to go before the use, whose
/// result takes the value's place.
pub fn replace_uses(function: &mut Function, block: Block, mut make: impl FnMut(&mut Function, Value) -> Option<Inst>) {
    let mut data = std::mem::take(&mut function.blocks[block]);
    let (mut stand_ins, mut made) = (FxHashMap::<Value, Value>::default(), Vec::new());
    let end = data.insts.len();
    let by_insts =
        data.insts.iter_mut().enumerate().flat_map(|(at, inst)| inst.args.iter_mut().map(move |arg| (at, arg)));
    for (at, used) in by_insts.chain(data.terminator.uses_mut().map(|used| (end, used))) {
        if let Some(&stand_in) = stand_ins.get(used) {
            *used = stand_in;
        } else if let Some(inst) = make(function, *used) {
            stand_ins.insert(std::mem::replace(used, inst.results[0]), inst.results[0]);
            made.push((at, inst));
        }
    }
    if !made.is_empty() {
        let mut old = std::mem::replace(&mut data.insts, Vec::with_capacity(end + made.len())).into_iter();
        for (at, inst) in made {
            let before = old.len() - (end - at);
            data.insts.extend(old.by_ref().take(before).chain([inst]));
        }
        data.insts.extend(old);
    }
    function.blocks[block] = data;
}
