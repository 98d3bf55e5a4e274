//! Chooses what to hoist when a loop has too few registers for all of it. The allocator would keep the wrong values.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Site;
use crate::decide::{Class, Registers};
use crate::ir::{Block, Effect, Function, Inst, Op, Value, Values};

/// `movable` is in the order of the code, each with its count. Returns those to move, in the same order.
pub fn within_budget(
    function: &Function,
    blocks: &[Block],
    movable: Vec<(Site, f64)>,
    registers: Registers,
) -> Vec<Site> {
    let inst = |site: Site| -> &Inst { &function.blocks[site.block].insts[site.index] };
    // Equal instructions will be merged, so the first stands for all.
    let mut leaders: FxHashMap<Value, Value> = FxHashMap::default();
    let mut by_key: FxHashMap<(Op, Values), Value> = FxHashMap::default();
    let mut savings: FxHashMap<Value, f64> = FxHashMap::default();
    for &(site, count) in &movable {
        let Inst { op, args, results, .. } = inst(site);
        let args = args.iter().map(|arg| *leaders.get(arg).unwrap_or(arg)).collect();
        if let Some(&result) = results.first() {
            let leader = *by_key.entry((*op, args)).or_insert(result);
            leaders.extend(results.iter().map(|&result| (result, leader)));
            *savings.entry(leader).or_default() += count;
        }
    }
    let moving: FxHashSet<Site> = movable.iter().map(|it| it.0).collect();
    let (mut wanted, mut held) = (Vec::new(), FxHashSet::default());
    for &block in blocks {
        let data = &function.blocks[block];
        let staying = data.insts.iter().enumerate().filter(|&(index, _)| !moving.contains(&Site { block, index }));
        for used in staying.flat_map(|(_, inst)| inst.args.iter().copied()).chain(data.terminator.uses()) {
            match leaders.get(&used) {
                Some(&leader) => wanted.push(leader),
                None if !function.is_const(used) => _ = held.insert(used),
                None => {}
            }
        }
    }
    blocks.iter().flat_map(|&block| function.blocks[block].definitions()).for_each(|own| _ = held.remove(&own));
    held.extend(&function.blocks[blocks[0]].params);
    let class = |value: Value| Class::of(function.ty(value));
    let mut taken = Registers::default();
    held.iter().for_each(|&value| taken[class(value)] += 1);
    wanted.sort_unstable_by(|a, b| savings[b].total_cmp(&savings[a]).then(a.cmp(b)));
    wanted.dedup();
    // Reading a spilled value back costs as much as these do.
    let is_cheap = |inst: &Inst| match inst.op {
        Op::Load(_) | Op::Get(_) => true,
        op => matches!(op, Op::Binary(_)) && op.effect() == Effect::Pure && class(inst.results[0]) == Class::Integer,
    };
    let refused: FxHashSet<Value> = (wanted.into_iter())
        .filter(|&value| {
            taken[class(value)] += 1;
            taken[class(value)] > registers[class(value)]
        })
        .collect();
    // Last first, so that what a moving instruction needs moves too.
    let (mut needed, mut chosen) = (FxHashSet::default(), Vec::new());
    for &(site, _) in movable.iter().rev() {
        let result = inst(site).results.first();
        if result.is_none_or(|result| {
            !refused.contains(&leaders[result]) || needed.contains(result) || !is_cheap(inst(site))
        }) {
            needed.extend(inst(site).args.iter().copied());
            chosen.push(site);
        }
    }
    chosen.reverse();
    chosen
}
