//! The answer works out two cutoffs, and marks the functions that are not hot and the blocks that are cold.

use super::{Answer, Assignment, Bill, as_it_is, block_counts, size};
use crate::course::programs;
use crate::driver::Error;
use crate::ir::json::form;
use crate::profile::Summary;

/// Far below the knobs' own, since these runs are a million times shorter than real ones.
const HOT_PERCENT: f64 = 90.0;
const COLD_PERCENT: f64 = 99.0;

pub const ASSIGNMENT: Assignment = Assignment {
    name: "cutoffs",
    about: "Find the hot and cold cutoffs of a profile, and mark the code below them",
    unit: "instructions left unmarked",
    advice: "Weigh each block's count by its size, over the whole program, and mark all that is below a cutoff.",
    part: programs::layers,
    prepare: as_it_is,
    solve,
    only: Some(("set `small` on functions and `cold` on blocks", unmark)),
    bill,
};

fn unmark(function: &mut form::Function) {
    function.small = false;
    function.blocks.iter_mut().for_each(|block| block.cold = false);
}

/// The lowest count that is hot, and the lowest that is not cold.
fn cutoffs(module: &form::Module) -> [u64; 2] {
    let summary = Summary::new(module.functions.iter().flat_map(|function| {
        let counts = block_counts(function);
        function.blocks.iter().map(move |block| (counts[&*block.name], size(block) as u32))
    }));
    [HOT_PERCENT, COLD_PERCENT].map(|percent| summary.cutoff(percent).min_count)
}

fn solve(given: &form::Module) -> Result<form::Module, Error> {
    let (mut module, [hot, cold]) = (given.clone(), cutoffs(given));
    for (function, counts) in module.functions.iter_mut().zip(given.functions.iter().map(block_counts)) {
        function.small = counts.values().all(|&count| count < hot);
        function.blocks.iter_mut().for_each(|block| block.cold = counts[&*block.name] < cold);
    }
    Ok(module)
}

fn bill(answer: &Answer) -> Result<Bill, String> {
    let (mut bill, [hot, cold]) = (Bill::new(), cutoffs(answer.given));
    let among = |percent| format!("which is among the counts that do {percent}% of the work (count × size)");
    for function in &answer.written.functions {
        let (name, counts) = (&function.name, block_counts(function));
        for block in &function.blocks {
            let (label, count) = (&block.name, counts[&*block.name]);
            if function.small && count >= hot {
                return Err(format!(
                    "`{name}` is marked small, but {label} has the count {count}, {}",
                    among(HOT_PERCENT)
                ));
            } else if block.cold && count >= cold {
                return Err(format!(
                    "{label} of `{name}` is marked cold, but has the count {count}, {}",
                    among(COLD_PERCENT)
                ));
            }
            *bill.entry(format!("not marking `{name}` small")).or_default() += u64::from(!function.small) * size(block);
            bill.insert(format!("not marking {label} of `{name}` cold"), u64::from(!block.cold) * size(block));
        }
    }
    Ok(bill)
}
