//! Chooses what to hoist when a loop has too few registers for all of it. The allocator would keep the wrong values.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Site;
use crate::decide::{Class, Registers};
use crate::ir::{Block, Effect, Function, Inst, Op, Value, Values};

/// How many times as often a value must be used to take the place of one that lives through the loop anyway.
const INCUMBENT: f64 = 8.0;

pub struct Budget<'a> {
    pub function: &'a Function,
    /// The loop's, header first.
    pub blocks: &'a [Block],
    pub counts: &'a SecondaryMap<Block, f64>,
    pub registers: Registers,
}

impl Budget<'_> {
    /// `movable` is in the order of the code. Returns those to move, in the same order.
    pub fn choose(&self, movable: &[Site]) -> Vec<Site> {
        let leaders = self.leaders(movable);
        let refused = self.without_register(movable, &leaders);
        // Last first, so that what a moving instruction needs moves too.
        let (mut needed, mut chosen) = (FxHashSet::default(), Vec::new());
        for &site in movable.iter().rev() {
            let inst = self.inst(site);
            let stays =
                |result: &Value| refused.contains(&leaders[result]) && !needed.contains(result) && self.is_cheap(inst);
            if !inst.results.first().is_some_and(stays) {
                needed.extend(inst.args.iter().copied());
                chosen.push(site);
            }
        }
        chosen.reverse();
        chosen
    }

    fn inst(&self, site: Site) -> &Inst {
        &self.function.blocks[site.block].insts[site.index]
    }

    fn class(&self, value: Value) -> Class {
        Class::of(self.function.ty(value))
    }

    /// Reading a spilled value back costs as much as these do.
    fn is_cheap(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Load(_) | Op::Get(_) => true,
            op => {
                matches!(op, Op::Binary(_))
                    && op.effect() == Effect::Pure
                    && self.class(inst.results[0]) == Class::Integer
            }
        }
    }

    /// Equal instructions will be merged, so the first one's result stands for those of all.
    fn leaders(&self, movable: &[Site]) -> FxHashMap<Value, Value> {
        let mut leaders: FxHashMap<Value, Value> = FxHashMap::default();
        let mut by_key: FxHashMap<(Op, Values), Value> = FxHashMap::default();
        for Inst { op, args, results, .. } in movable.iter().map(|&site| self.inst(site)) {
            let args = args.iter().map(|arg| *leaders.get(arg).unwrap_or(arg)).collect();
            if let Some(&result) = results.first() {
                let leader = *by_key.entry((*op, args)).or_insert(result);
                leaders.extend(results.iter().map(|&result| (result, leader)));
            }
        }
        leaders
    }

    /// Of the values that would live through the loop, those that are left over once the most used have the registers.
    fn without_register(&self, movable: &[Site], leaders: &FxHashMap<Value, Value>) -> FxHashSet<Value> {
        let moving: FxHashSet<&Site> = movable.iter().collect();
        let mut uses: FxHashMap<Value, f64> = FxHashMap::default();
        for &block in self.blocks {
            let data = &self.function.blocks[block];
            let staying = data.insts.iter().enumerate().filter(|&(index, _)| !moving.contains(&Site { block, index }));
            for used in staying.flat_map(|(_, inst)| inst.args.iter().copied()).chain(data.terminator.uses()) {
                *uses.entry(*leaders.get(&used).unwrap_or(&used)).or_default() += self.counts[block];
            }
        }
        for own in self.blocks.iter().flat_map(|&block| self.function.blocks[block].definitions()) {
            if !leaders.contains_key(&own) {
                uses.remove(&own);
            }
        }
        let mut values: Vec<Value> = uses.keys().copied().filter(|&value| !self.function.is_const(value)).collect();
        let weight = |value: &Value| uses[value] * if leaders.contains_key(value) { 1.0 } else { INCUMBENT };
        values.sort_unstable_by(|a, b| weight(b).total_cmp(&weight(a)).then(a.cmp(b)));
        let mut taken = Registers::default();
        self.function.blocks[self.blocks[0]].params.iter().for_each(|&param| taken[self.class(param)] += 1);
        let is_left_over = |&value: &Value| {
            taken[self.class(value)] += 1;
            taken[self.class(value)] > self.registers[self.class(value)]
        };
        values.into_iter().filter(is_left_over).collect()
    }
}
