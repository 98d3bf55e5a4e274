//! Adds to a counter once where unrolling or inlining has left several additions in a row.
//!
//! ```text
//! count 7, 1
//! set data, i, x              =>      set data, i, x
//! count 7, 1                          count 7, 2
//! ```
//!
//! Each addition waits for the one before it to reach memory, which can take longer than a short loop's own work. Sound
//! because nothing between the two can end the run or wait, and no program reads its counters. `batch.rs` goes on to
//! keep them in registers (Lu and Cooper, 1997).

use rustc_hash::FxHashMap;

use crate::ir::{Binary, Builder, Function, Op, Pos, Value};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        if function.blocks[block].insts.iter().filter(|inst| inst.op == Op::Count).count() < 2 {
            continue;
        }
        // For each counter, the index of the instruction that last added to it.
        let (mut latest, mut merged) = (FxHashMap::<Value, usize>::default(), Vec::new());
        let mut code = Builder::new(function, block, Pos::NONE);
        for mut inst in std::mem::take(&mut code.function.blocks[block].insts) {
            if inst.op == Op::Count {
                if let Some(&earlier) = latest.get(&inst.args[0]) {
                    let amount = code.function.blocks[block].insts[earlier].args[1];
                    inst.args[1] = code.binary(Binary::Add, amount, inst.args[1]);
                    merged.push(earlier);
                }
                latest.insert(inst.args[0], code.function.blocks[block].insts.len());
            } else if local.effects.may_stop(inst.op) || local.machine.is_call(inst.op) {
                latest.clear();
            }
            code.push(inst);
        }
        merged.sort_unstable();
        let mut index = 0..;
        function.blocks[block]
            .insts
            .retain(|_| index.next().is_some_and(|index| merged.binary_search(&index).is_err()));
        changed |= !merged.is_empty();
    }
    changed
}
