//! Which values are still needed when each block starts.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Definitions;
use crate::ir::{Block, Cfg, Function, Op, Type, Value};

/// Exact live sets can total values × blocks, so the work is capped at this much for each block and use.
const WORK_PER_ITEM: usize = 64;
/// And at this much for those of a function beyond its first `FIRST_ITEMS`.
const WORK_PER_LATER_ITEM: usize = 8;
const FIRST_ITEMS: usize = 4096;

#[derive(Default)]
pub struct Liveness {
    pub live_in: SecondaryMap<Block, Vec<Value>>,
    /// The values that the cap left no work for. They are in no set, and must be taken as live everywhere.
    pub unknown: Vec<Value>,
}

impl Liveness {
    /// Walks back from each use to its definition. Only the uses that `counts` accepts keep a value alive.
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        definitions: &Definitions,
        counts: impl Fn(Value, Block) -> bool,
    ) -> Liveness {
        Liveness::within(function, cfg, definitions, counts, |items| {
            WORK_PER_ITEM * items.min(FIRST_ITEMS) + WORK_PER_LATER_ITEM * items.saturating_sub(FIRST_ITEMS)
        })
    }

    /// Of the pointers alone, and with no cap: none is unknown.
    pub fn of_pointers(function: &Function, cfg: &Cfg, definitions: &Definitions) -> Liveness {
        Liveness::within(function, cfg, definitions, |value, _| function.ty(value) == Type::Ref, |_| usize::MAX)
    }

    fn within(
        function: &Function,
        cfg: &Cfg,
        definitions: &Definitions,
        counts: impl Fn(Value, Block) -> bool,
        cap: fn(usize) -> usize,
    ) -> Liveness {
        let mut uses = Vec::new();
        for (block, data) in &function.blocks {
            let from_elsewhere = |value: &Value| definitions.block(*value).is_some_and(|home| home != block);
            uses.extend(data.uses().filter(from_elsewhere).filter(|&v| counts(v, block)).map(|value| (value, block)));
        }
        uses.sort_unstable();
        let mut work = cap(function.blocks.len() + uses.len());
        let mut liveness = Liveness::default();
        let mut visited_for: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
        let (mut pending, mut range) = (Vec::new(), Vec::new());
        for group in uses.chunk_by(|a, b| a.0 == b.0) {
            let value = group[0].0;
            let home = definitions.block(value);
            pending.extend(group.iter().map(|&(_, block)| block));
            while let Some(block) = pending.pop_if(|_| work > 0) {
                work -= 1;
                if Some(block) != home && visited_for[block].replace(value) != Some(value) {
                    range.push(block);
                    pending.extend(cfg.predecessors(block));
                }
            }
            if pending.is_empty() {
                range.iter().for_each(|&block| liveness.live_in[block].push(value));
            } else {
                liveness.unknown.push(value);
            }
            pending.clear();
            range.clear();
        }
        liveness
    }

    /// The values that a successor needs, with repeats.
    pub fn live_out<'a>(&'a self, function: &'a Function, block: Block) -> impl Iterator<Item = Value> + 'a {
        function.blocks[block].successors().flat_map(|successor| self.live_in[successor].iter().copied())
    }

    /// For each instruction of a block that `is_wanted` accepts, in order: its index, and the pointers that must stay
    /// valid while it runs. Those include its operands, unless it hands them to a function that looks after its own.
    pub fn pointers_across(
        &self,
        function: &Function,
        block: Block,
        is_wanted: impl Fn(Op) -> bool,
    ) -> Vec<(usize, Vec<Value>)> {
        let (data, mut found) = (&function.blocks[block], Vec::new());
        let Some(first) = data.insts.iter().position(|inst| is_wanted(inst.op)) else { return found };
        let is_pointer = |value: &Value| function.ty(*value) == Type::Ref && !function.is_const(*value);
        let mut live: BTreeSet<Value> =
            self.live_out(function, block).chain(data.terminator.uses()).filter(is_pointer).collect();
        for (index, inst) in data.insts.iter().enumerate().skip(first).rev() {
            inst.results.iter().for_each(|result| _ = live.remove(result));
            let operands = inst.args.iter().copied().filter(is_pointer);
            if !matches!(inst.op, Op::Call(_)) {
                live.extend(operands.clone());
            }
            if is_wanted(inst.op) {
                found.push((index, live.iter().copied().collect()));
            }
            live.extend(operands);
        }
        found.reverse();
        found
    }
}

/// The most values that are alive at once, which bounds how many the register allocator may spill.
pub fn peak_live_values(function: &Function) -> usize {
    let liveness = Liveness::new(function, &function.cfg(), &Definitions::new(function), |_, _| true);
    let mut peak = 0;
    let mut live = EntitySet::with_capacity(function.values.len());
    for (block, data) in &function.blocks {
        let mut count = 0;
        let mut revive = |live: &mut EntitySet<Value>, count: &mut usize, value: Value| {
            *count += usize::from(!function.is_const(value) && live.insert(value));
            peak = peak.max(*count);
        };
        for value in liveness.live_out(function, block).chain(data.terminator.uses()) {
            revive(&mut live, &mut count, value);
        }
        for inst in data.insts.iter().rev() {
            count -= inst.results.iter().filter(|&&result| live.remove(result)).count();
            inst.args.iter().for_each(|&arg| revive(&mut live, &mut count, arg));
        }
        for value in data.uses().chain(liveness.live_out(function, block)) {
            live.remove(value);
        }
    }
    peak + liveness.unknown.len()
}
