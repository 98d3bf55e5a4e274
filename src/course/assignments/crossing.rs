//! Every value of a coroutine comes with a `hold` that stands for its slot in the frame, and the answer deletes those that
//! no suspend needs.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;

use super::{Answer, Assignment, Bill, read, split_edges};
use crate::analysis::Crossing;
use crate::course::programs;
use crate::driver::Error;
use crate::ir::json::form::{self, Operand};
use crate::ir::{Block, Function};
use crate::random::Random;

const SLOT_BYTES: u64 = 8;

pub const ASSIGNMENT: Assignment = Assignment {
    name: "crossing",
    about: "Find the values that cross a suspend, and so need a slot in the frame",
    unit: "bytes of frames",
    advice: "A value needs a slot only if some path from a `yield` reaches a use without passing its definition.",
    part: programs::generator,
    prepare,
    solve,
    only: Some(("delete `hold` instructions", |it| {
        it.blocks.iter_mut().for_each(|it| it.insts.retain(|it| it.op != "hold"))
    })),
    bill,
};

fn hold(value: &form::Value) -> form::Inst {
    let results =
        Some(vec![form::Value { name: format!("slot.{}", value.name.replace('.', "_")), ty: value.ty.clone() }]);
    let (args, which) = (vec![Operand::Value(value.name.clone())], Some("stack".into()));
    form::Inst { op: "hold".into(), results, args, which, ..form::Inst::default() }
}

fn held(inst: &form::Inst) -> Option<&str> {
    match (&*inst.op, &inst.args[..]) {
        ("hold", [Operand::Value(name)]) => Some(name),
        _ => None,
    }
}

/// A `yield` leads to a block of its own, so its edge has no arguments to argue about. The blocks are shuffled.
fn prepare(module: &mut form::Module, random: &mut Random) {
    for function in module.functions.iter_mut().filter(|function| function.yields.is_some()) {
        let suspends = function.blocks.iter_mut().filter(|block| block.terminator.op == "yield");
        let resumes = Vec::from_iter(suspends.flat_map(split_edges));
        function.blocks.extend(resumes);
        for block in &mut function.blocks {
            let with_slots =
                |inst: form::Inst| [vec![inst.clone()], inst.results.iter().flatten().map(hold).collect()].concat();
            let insts = std::mem::take(&mut block.insts).into_iter().flat_map(with_slots);
            block.insts = block.params.iter().map(hold).chain(insts).collect();
        }
        for index in 2..function.blocks.len() {
            function.blocks.swap(index, random.between(1, index));
        }
    }
}

/// Each value that crosses a suspend, with a block that uses it on the far side. Parameters are in the frame anyway.
fn crossing_values<'a>(written: &'a form::Function, function: &Function) -> BTreeMap<&'a str, &'a str> {
    let suspends = function.blocks.values().filter(|block| block.terminator.flow.suspend().is_some());
    let resumes = BTreeSet::from_iter(suspends.flat_map(|block| block.successors()));
    let crossing = Crossing::new(function, &function.cfg(), |block| resumes.contains(&block));
    let blocks = || written.blocks.iter().enumerate().map(|(index, block)| (Block::new(index), block));
    let homes =
        BTreeMap::from_iter(blocks().flat_map(|(home, it)| it.insts.iter().filter_map(held).map(move |it| (it, home))));
    let mut found = BTreeMap::new();
    for (block, data) in blocks() {
        let passed = super::edges(data).iter().flat_map(|edge| &edge.args);
        for operand in data.insts.iter().chain([&data.terminator]).flat_map(|inst| &inst.args).chain(passed) {
            if let Operand::Value(name) = operand
                && homes.get(&**name).is_some_and(|&home| crossing.crosses(home, block))
            {
                found.insert(&**name, &*data.name);
            }
        }
    }
    found
}

fn solve(given: &form::Module) -> Result<form::Module, Error> {
    let mut module = given.clone();
    for ((function, old), it) in module.functions.iter_mut().zip(&given.functions).zip(read(given).functions.values()) {
        let needed = crossing_values(old, it);
        let is_kept = |inst: &form::Inst| held(inst).is_none_or(|name| needed.contains_key(name));
        function.blocks.iter_mut().for_each(|block| block.insts.retain(is_kept));
    }
    Ok(module)
}

fn bill(answer: &Answer) -> Result<Bill, String> {
    let mut bill = Bill::new();
    for (old, it) in answer.given.functions.iter().zip(read(answer.given).functions.values()) {
        let (name, written) = (&old.name, answer.written.functions.iter().filter(|it| it.name == old.name));
        let kept = BTreeSet::from_iter(written.flat_map(|it| &it.blocks).flat_map(|it| &it.insts).filter_map(held));
        if let Some((value, block)) = crossing_values(old, it).into_iter().find(|(value, _)| !kept.contains(value)) {
            return Err(format!(
                "{value} of `{name}` has no slot, but its use in {block} can come after a `yield` that came after its definition"
            ));
        }
        bill.extend(kept.into_iter().map(|value| (format!("the slot of {value} in `{name}`"), SLOT_BYTES)));
    }
    Ok(bill)
}
