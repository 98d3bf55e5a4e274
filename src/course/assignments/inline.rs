//! The answer inlines the calls that are worth most, within a budget of size.

use cranelift_entity::EntitySet;

use super::{Answer, Assignment, Bill, as_it_is, calls, read, run_passes};
use crate::course::programs;
use crate::driver::Error;
use crate::ir::json::{self, form};
use crate::ir::{BlockData, Module};

const GROWTH_PERCENT: u64 = 25;

pub const ASSIGNMENT: Assignment = Assignment {
    name: "inline",
    about: "Inline the calls that are worth most, within a budget of size",
    unit: "calls",
    advice: "Rank the sites by count over size, and go on to the next when one does not fit.",
    part: programs::calls,
    prepare: as_it_is,
    solve,
    only: None,
    bill,
};

/// Of the functions that `main` still reaches.
fn program_size(module: &Module) -> u64 {
    let (mut pending, mut reached, mut size) = (Vec::from_iter(module.roots()), EntitySet::new(), 0);
    while let Some(func) = pending.pop() {
        let function = &module.functions[func];
        if reached.insert(func) {
            size += function.blocks.values().map(|block| block.insts.len() as u64 + 1).sum::<u64>();
            pending.extend(
                function.blocks.values().flat_map(BlockData::named_callees).chain(function.addressed_functions()),
            );
        }
    }
    size
}

fn budget(given_size: u64) -> u64 {
    given_size * (100 + GROWTH_PERCENT) / 100
}

/// The inliner takes its best sites first, so it is stopped before the first that does not fit.
fn solve(given: &form::Module) -> Result<form::Module, Error> {
    let start = read(given);
    let (mut best, most) = (start.clone(), budget(program_size(&start)));
    for sites in 1.. {
        let inlined = run_passes(start.clone(), "inline prune", Some(sites))?;
        if inlined.gate.asked < sites || program_size(&inlined.module) > most {
            break;
        }
        best = inlined.module;
    }
    Ok(json::to_form(&best))
}

fn bill(answer: &Answer) -> Result<Bill, String> {
    let (before, after) = (program_size(&read(answer.given)), program_size(answer.measured));
    let most = budget(before);
    if after > most {
        return Err(format!(
            "the program has grown from {before} to {after} instructions, but may only grow by {GROWTH_PERCENT}%, to {most}"
        ));
    }
    Ok(calls(answer.measured))
}
