//! Every arc comes with a counter in a block of its own, and the answer deletes those that the others imply.

use std::collections::BTreeMap;

use super::{Answer, Assignment, Bill, block_counts, edge_to, edges, jump, split_edges};
use crate::analysis::spanning_tree;
use crate::course::programs;
use crate::driver::Error;
use crate::ir::json::form::{self, Constant, Exact, Operand};
use crate::random::Random;

pub const ASSIGNMENT: Assignment = Assignment {
    name: "counters",
    about: "Keep counters only on the arcs outside a spanning tree",
    unit: "increments",
    advice: "The tree should take the arcs that run most, so that the counters are left on those that run least.",
    part: programs::branches,
    prepare,
    solve,
    only: Some(("delete `count` instructions", |it| it.blocks.iter_mut().for_each(remove_counter))),
    bill,
};

fn has_counter(block: &form::Block) -> bool {
    block.insts.iter().any(|inst| inst.op == "count")
}

fn remove_counter(block: &mut form::Block) {
    block.insts.retain(|inst| inst.op != "count");
}

fn prepare(module: &mut form::Module, _: &mut Random) {
    let mut counted = |mut block: form::Block| {
        let args = [module.counters, 1].map(|it| Operand::Constant(Constant::Int(Exact::Number(it.into()))));
        block.insts.push(form::Inst { op: "count".into(), args: args.into(), ..form::Inst::default() });
        module.counters += 1;
        block
    };
    for function in &mut module.functions {
        let mut blocks = vec![counted(jump("entry".into(), edge_to(&function.blocks[0].name)))];
        for mut block in std::mem::take(&mut function.blocks) {
            let mut arcs = split_edges(&mut block);
            if arcs.is_empty() {
                let name = format!("{}_exit", block.name);
                let mut exit = jump(name.clone(), edge_to(&name));
                std::mem::swap(&mut exit.terminator, &mut block.terminator);
                arcs.push(exit);
            }
            blocks.extend([block].into_iter().chain(arcs.into_iter().map(&mut counted)));
        }
        function.blocks = blocks;
    }
}

/// For each block, whether it is in the heaviest spanning tree. A block is an arc from its start to its end, and one with no
/// weight is left out. The edges between blocks weigh more than any.
fn tree(function: &form::Function, weight: impl Fn(usize) -> Option<f64>) -> Vec<bool> {
    let starts = BTreeMap::from_iter(function.blocks.iter().enumerate().map(|(index, it)| (&it.name, 2 * index)));
    let (blocks, outside) = (function.blocks.len(), 2 * function.blocks.len());
    let mut arcs =
        Vec::from_iter((0..blocks).map(|it| weight(it).map_or((0, 0, 0.0), |weight| (2 * it, 2 * it + 1, weight))));
    arcs.push((outside, 0, f64::INFINITY));
    for (index, block) in function.blocks.iter().enumerate() {
        let next = edges(block).iter().map(|edge| starts[&edge.to]).chain(edges(block).is_empty().then_some(outside));
        arcs.extend(next.map(|to| (2 * index + 1, to, f64::INFINITY)));
    }
    spanning_tree(outside + 1, &arcs)[..blocks].into()
}

/// As in a real build, the entry keeps its counter.
fn solve(given: &form::Module) -> Result<form::Module, Error> {
    let mut module = given.clone();
    for (function, old) in module.functions.iter_mut().zip(&given.functions) {
        let counts = block_counts(old);
        let weight = |block: &form::Block| if has_counter(block) { counts[&*block.name] as f64 } else { f64::INFINITY };
        let in_tree = tree(old, |index| (index > 0).then(|| weight(&old.blocks[index])));
        function.blocks.iter_mut().zip(in_tree).filter(|it| it.1).for_each(|(block, _)| remove_counter(block));
    }
    Ok(module)
}

fn bill(answer: &Answer) -> Result<Bill, String> {
    let mut bill = Bill::new();
    for function in &answer.written.functions {
        let old = answer.given.functions.iter().find(|it| it.name == function.name).expect("no function is new");
        let is_kept = |index: usize| old.blocks[index] == function.blocks[index] && has_counter(&old.blocks[index]);
        let weight = |index: usize| if has_counter(&old.blocks[index]) { 0.0 } else { f64::INFINITY };
        let (in_tree, counts) = (tree(old, |index| (!is_kept(index)).then(|| weight(index))), block_counts(old));
        for (index, block) in function.blocks.iter().enumerate() {
            let place = format!("{} of `{}`", block.name, function.name);
            if is_kept(index) {
                bill.insert(format!("the counter in {place}"), counts[&*block.name]);
            } else if has_counter(block) {
                return Err(format!("you may only delete `count` instructions, but {place} has a new one"));
            } else if !in_tree[index] {
                return Err(format!(
                    "the count of {place} cannot be worked out: it lies on a cycle of arcs without counters. \
                     A cycle may follow an arc either way, and may pass from a return to the entry"
                ));
            }
        }
    }
    Ok(bill)
}
