//! Chooses which of the values that a loop takes get registers, and whether it saves them round its calls.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::{Loop, MAX_COPIES, is_held};
use crate::decide::{Class, Registers};
use crate::ir::{Block, Function, Home, Value};
use crate::passes::Local;

impl Loop {
    pub(super) fn plan(
        function: &Function,
        preheader: Block,
        blocks: Vec<Block>,
        counts: &SecondaryMap<Block, f64>,
        local: &Local,
    ) -> Loop {
        let (machine, params) = (local.machine, &function.blocks[blocks[0]].params);
        let calls = |block: &Block| function.blocks[*block].insts.iter().filter(|it| machine.is_call(it.op)).count();
        let is_warm = |block: &Block| !local.hotness.heat(function, counts[*block]).is_cold();
        let mut seldom_calls: Vec<Block> = blocks.iter().copied().filter(|it| calls(it) > 0 && is_warm(it)).collect();
        let total: f64 = seldom_calls.iter().map(|block| counts[*block] * calls(block) as f64).sum();
        let calls_often = total > local.knobs.isolate_call_share * counts[blocks[0]];

        let from_outside = most_used_from_outside(function, &blocks, counts);
        let mut needed = Registers::default();
        from_outside.iter().chain(params).for_each(|&value| needed[Class::of(function.ty(value))] += 1);
        let survives_calls = Class::ALL.into_iter().all(|class| needed[class] <= machine.kept_by_calls[class]);
        if calls_often || survives_calls || seldom_calls.iter().map(calls).sum::<usize>() > MAX_COPIES {
            seldom_calls.clear();
        }

        let free = if calls_often { machine.kept_by_calls } else { machine.loop_registers(blocks.len(), local.knobs) };
        let (mut taken, mut homes) = (Registers::default(), BTreeMap::new());
        params.iter().for_each(|&param| taken[Class::of(function.ty(param))] += 1);
        for value in from_outside.into_iter().take(MAX_COPIES) {
            let class = Class::of(function.ty(value));
            taken[class] += 1;
            homes.insert(value, if taken[class] <= free[class] { Home::Register } else { Home::Stack });
        }
        Loop { preheader, blocks, seldom_calls, homes }
    }
}

/// What a loop uses and does not define.
fn most_used_from_outside(function: &Function, blocks: &[Block], counts: &SecondaryMap<Block, f64>) -> Vec<Value> {
    let mut uses: BTreeMap<Value, f64> = BTreeMap::new();
    for &block in blocks {
        for used in function.blocks[block].uses().filter(|&used| is_held(function, used)) {
            *uses.entry(used).or_default() += counts[block];
        }
    }
    blocks.iter().flat_map(|&block| function.blocks[block].definitions()).for_each(|own| _ = uses.remove(&own));
    let mut values: Vec<Value> = uses.keys().copied().collect();
    values.sort_by(|a, b| uses[b].total_cmp(&uses[a]));
    values
}
