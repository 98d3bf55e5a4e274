//! The answer reorders blocks, so that the edges which run most fall through.

use super::{Answer, Assignment, Bill, edges, read, run_passes};
use crate::course::programs;
use crate::driver::Error;
use crate::ir::json::form;
use crate::random::Random;

pub const ASSIGNMENT: Assignment = Assignment {
    name: "layout",
    about: "Order blocks so that hot edges fall through",
    unit: "taken branches",
    advice: "Join chains along the hottest edges first. Then see whether giving another edge the first turn does better.",
    part: programs::branches,
    prepare,
    solve,
    only: Some(("reorder the blocks after the first", |it| {
        it.blocks.get_mut(1..).unwrap_or_default().sort_by(|a, b| a.name.cmp(&b.name))
    })),
    bill,
};

/// Reverse postorder, which is what a compiler with no profile would give.
fn prepare(module: &mut form::Module, _: &mut Random) {
    let numbered = read(module);
    for (function, it) in module.functions.iter_mut().zip(numbered.functions.values()) {
        function.blocks =
            it.cfg().order().iter().map(|block| function.blocks[block.as_u32() as usize].clone()).collect();
    }
}

/// The pass renumbers the blocks, so each carries its old number through it as a column.
fn solve(given: &form::Module) -> Result<form::Module, Error> {
    let (mut module, mut tagged) = (given.clone(), read(given));
    for (block, data) in tagged.functions.values_mut().flat_map(|function| &mut function.blocks) {
        data.terminator.pos.column = block.as_u32();
    }
    for (function, it) in module.functions.iter_mut().zip(run_passes(tagged, "layout", None)?.module.functions.values())
    {
        let order = it.blocks.values().map(|block| block.terminator.pos.column as usize);
        function.blocks = order.map(|index| function.blocks[index].clone()).collect();
    }
    Ok(module)
}

fn bill(answer: &Answer) -> Result<Bill, String> {
    let mut bill = Bill::new();
    for function in &answer.written.functions {
        for (index, block) in function.blocks.iter().enumerate() {
            let next = function.blocks.get(index + 1).map(|next| &next.name);
            for edge in edges(block).iter().filter(|edge| Some(&edge.to) != next) {
                let item = format!("the edge from {} to {} in `{}`", block.name, edge.to, function.name);
                *bill.entry(item).or_default() += edge.count as u64;
            }
        }
    }
    Ok(bill)
}
