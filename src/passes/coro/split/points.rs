//! Where a coroutine resumes, for both splitting and fusion.
//!
//! ```text
//! b0: jump b1(0)                     b0: jump b1(0)
//! b1(i): yield i, b2         =>      b1(i): j = add i, 1
//! b2: j = add i, 1                       yield i, b1(j)
//!     jump b1(j)
//! ```
//!
//! Each distinct place is a state. Pure code may as well run before a suspend as after it, and moving it there often
//! leaves the start and every yield of a loop with the same place: one state, and no switch on it.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Crossing, CrossingMethod, Definitions, rebalance, use_counts};
use crate::ir::{Block, BlockData, Cfg, Effect, Flow, Function, Pos, Terminator, Value};

/// The most instructions that are copied to before a suspend.
const MAX_MOVED: usize = 4;

pub struct ResumePoints {
    /// The block of each state, and how often the coroutine resumed there. The first is where it starts.
    pub states: Vec<(Block, f64)>,
    numbers: SecondaryMap<Block, Option<u32>>,
    /// These two hold until an edge changes.
    pub cfg: Arc<Cfg>,
    pub crossing: Crossing,
}

fn is_pure_jump(data: &BlockData) -> bool {
    data.terminator.flow == Flow::Jump && data.insts.iter().all(|inst| inst.op.effect() == Effect::Pure)
}

impl ResumePoints {
    /// Leaves the entry block as the ramp: pure code that runs at the `Start`, and a jump that counts as a suspend.
    pub fn prepare(function: &mut Function) -> ResumePoints {
        ResumePoints::prepare_by(CrossingMethod::Labels, function)
    }

    pub fn prepare_by(method: CrossingMethod, function: &mut Function) -> ResumePoints {
        if !is_pure_jump(&function.blocks[function.entry()]) {
            function.detach_entry();
        }
        move_pure_code_back(function);
        separate_awaits(function);
        let (mut states, mut numbers) = (Vec::new(), SecondaryMap::<Block, Option<u32>>::new());
        for block in function.blocks.keys().filter(|&block| ResumePoints::suspends(function, block)) {
            let edge = &function.blocks[block].terminator.edges[0];
            let number = *numbers[edge.target].get_or_insert_with(|| {
                states.push((edge.target, 0.0));
                states.len() as u32 - 1
            });
            states[number as usize].1 += edge.count;
        }
        let cfg = function.cfg();
        let crossing = Crossing::by(method, function, &cfg, |block| numbers[block].is_some());
        ResumePoints { states, numbers, cfg, crossing }
    }

    pub fn suspends(function: &Function, block: Block) -> bool {
        block == function.entry() || function.blocks[block].terminator.flow.suspend().is_some()
    }

    pub fn state_of(&self, block: Block) -> Option<u32> {
        self.numbers[block]
    }

    /// For each state, a suspend that leads to it: an await, if any does.
    pub fn places(&self, function: &Function) -> Vec<Pos> {
        let mut places = vec![function.pos; self.states.len()];
        let mut suspends = Vec::from_iter(function.blocks.values().map(|it| &it.terminator));
        suspends.retain(|it| it.flow.suspend().is_some());
        suspends.sort_by_key(|it| matches!(it.flow, Flow::Await(..)));
        for suspend in suspends {
            places[self.state_of(suspend.edges[0].target).expect("it leads to a state") as usize] = suspend.pos;
        }
        places
    }

    /// The values that have a use across a suspend, in order.
    pub fn crossing_values(&self, function: &Function) -> Vec<Value> {
        let (crossing, definitions) = (&self.crossing, Definitions::new(function));
        let mut values = Vec::new();
        for (block, data) in &function.blocks {
            values.extend(
                data.uses().filter(|&used| definitions.block(used).is_some_and(|home| crossing.crosses(home, block))),
            );
        }
        values.sort_unstable();
        values.dedup();
        values
    }
}

/// A backtrace tells awaits apart by their states.
fn separate_awaits(function: &mut Function) {
    let mut first = FxHashMap::default();
    for block in function.blocks.keys() {
        let Terminator { flow: Flow::Await(..), edges, pos, .. } = &function.blocks[block].terminator else { continue };
        if *first.entry(edges[0].target).or_insert(pos.origin) != pos.origin {
            function.split_edge(block, 0);
        }
    }
}

fn move_pure_code_back(function: &mut Function) {
    let uses = use_counts(function);
    let mut moved = false;
    for block in function.blocks.keys() {
        let terminator = &function.blocks[block].terminator;
        let Some(edge) = terminator.flow.suspend().map(|_| terminator.edges[0].clone()) else { continue };
        let next = &function.blocks[edge.target];
        if next.insts.len() > MAX_MOVED || !is_pure_jump(next) {
            continue;
        }
        let defined: FxHashSet<Value> = next.definitions().collect();
        let own_uses = next.uses().filter(|used| defined.contains(used)).count() as u32;
        if own_uses != next.definitions().map(|value| uses[value]).sum::<u32>() {
            continue;
        }
        let mut copy = next.clone();
        let mut renamed: FxHashMap<Value, Value> = copy.params.iter().copied().zip(edge.args).collect();
        for result in copy.insts.iter_mut().flat_map(|inst| &mut inst.results) {
            let fresh = function.add_value_like(*result);
            renamed.insert(std::mem::replace(result, fresh), fresh);
        }
        copy.uses_mut().for_each(|used| *used = *renamed.get(used).unwrap_or(used));
        let data = &mut function.blocks[block];
        data.insts.extend(copy.insts);
        data.terminator.edges[0] = copy.terminator.edges.swap_remove(0).with_count(edge.count);
        moved = true;
    }
    if moved {
        function.remove_unreachable_blocks();
        rebalance(function);
    }
}
