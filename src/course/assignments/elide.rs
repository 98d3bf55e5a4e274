//! The answer marks the starts whose frames should lie in their caller's stack or frame.

use super::{Answer, Assignment, Bill, as_it_is, read, run_passes};
use crate::course::programs;
use crate::driver::Error;
use crate::ir::json::{self, form};
use crate::ir::{Op, Place};

pub const ASSIGNMENT: Assignment = Assignment {
    name: "elide",
    about: "Decide which coroutines need no frame on the heap",
    unit: "bytes of frames allocated",
    advice: "Room on the stack is free, but room in a caller's frame is paid for whenever that caller starts.",
    part: programs::tasks,
    prepare: as_it_is,
    solve,
    only: Some(("set `local` on `start` instructions", unmark)),
    bill,
};

fn starts(function: &mut form::Function) -> impl Iterator<Item = &mut form::Inst> {
    function.blocks.iter_mut().flat_map(|block| &mut block.insts).filter(|inst| inst.op == "start")
}

fn unmark(function: &mut form::Function) {
    starts(function).for_each(|start| start.local = false);
}

fn solve(given: &form::Module) -> Result<form::Module, Error> {
    let (mut module, mut elided) = (given.clone(), json::to_form(&run_passes(read(given), "elide", None)?.module));
    let decided = elided.functions.iter_mut().flat_map(starts);
    module.functions.iter_mut().flat_map(starts).zip(decided).for_each(|(start, decided)| start.local = decided.local);
    Ok(module)
}

/// Only splitting gives a frame its size.
fn bill(answer: &Answer) -> Result<Bill, String> {
    let split =
        run_passes(answer.measured.clone(), "split", None).map_err(|error| format!("it cannot be split: {error:?}"))?;
    let (module, mut bill) = ((answer.run)(&split.module)?, Bill::new());
    for (_, function) in module.defined() {
        let counts = function.block_counts();
        for (block, inst) in
            function.blocks.iter().flat_map(|(block, it)| it.insts.iter().map(move |inst| (block, inst)))
        {
            if let Op::New(record, Place::Heap) = inst.op
                && module.decls.is_frame(record)
            {
                let frame = &module.decls.records[record];
                let item = format!("the `{}`, started on line {} in `{}`,", frame.name, inst.pos.line, function.name);
                *bill.entry(item).or_default() += counts[block] as u64 * u64::from(frame.size);
            }
        }
    }
    Ok(bill)
}
