//! Gives a hot loop its own names for the values that go in and out, so that it gets registers of its own.
//!
//! ```text
//!     jump b1(sum)                        n1 = hold register n
//! b1(s): … n … rare …          =>         rare1 = hold stack rare
//!     branch c, b1(t), b2                 sum1 = hold register sum
//! b2: call print(t, n)                    jump b1(sum1)
//!                                     b1(s): … n1 … rare1 …
//!                                     b2: t1 = hold register t
//! ```
//!
//! Cranelift's allocator places a value once for all of its life, and does not know what is hot. If that life includes
//! a few calls, or the loop is short of registers, it moves the value to the stack and back on every turn. So the loop
//! gets copies, the least used of them on the stack for good. If it makes a call now and then, the copies are made
//! again after it, and only that path pays. Sound because a `hold` is a copy.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::{self, Definitions};
use crate::decide::{Class, Machine};
use crate::ir::{Block, Dominators, Function, Home, Inst, Loops, Op, Paired, Pos, Type, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;

/// No more copies than this are made at one place, nor round more calls.
const MAX_COPIES: usize = 32;

/// Values, each with the block that defines it.
type Definers = BTreeMap<Value, Block>;

struct Loop {
    preheader: Block,
    blocks: Vec<Block>,
    /// The blocks that make calls, if few turns do. The back end has its own way round a cold call.
    seldom_calls: Vec<Block>,
    /// Where each value from outside is to be.
    homes: BTreeMap<Value, Home>,
}

pub fn run(function: &mut Function, all: &[analysis::Loop], local: &mut Local) -> bool {
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let (loops, counts) = (cfg.loops(), function.block_counts());
    let (mut taken, mut chosen) = (EntitySet::new(), Vec::new());
    let has_calls = function.insts().any(|inst| local.machine.is_call(inst.op));
    for it in all.iter().rev() {
        let (count, preheader, blocks) = (counts[it.header], it.preheader, it.blocks.clone());
        let is_hot = local.hotness.is_worth_growing(function, count, local.knobs);
        // No loop is guessed to take more than eight.
        let turns = local.knobs.isolate_turns / if function.measured { 1.0 } else { 2.0 };
        let has_busier = || blocks.iter().any(|&block| counts[block] > turns * count);
        if !taken.contains(blocks[0]) && is_hot && share(count, counts[preheader]) >= turns && !has_busier() {
            taken.extend(blocks.iter().copied());
            let plan = Loop::plan(function, preheader, blocks, &counts, local);
            chosen.extend((has_calls || plan.homes.values().any(|&home| home == Home::Stack)).then_some(plan));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let leaving = values_used_after(function, &chosen);
    chosen.iter().for_each(|it| it.copy_in(function, local.machine));
    chosen.iter().for_each(|it| it.copy_out(function, loops, dominators, &leaving[it.blocks[0]]));
    restore_ssa(function);
    // A copy that nothing needs would keep its object alive.
    crate::passes::scalar::dce::run(function, local);
    true
}

/// A bool is usually a comparison, which is best left to fuse with its branch.
fn is_held(function: &Function, value: Value) -> bool {
    !function.is_const(value) && function.ty(value) != Type::Bool
}

fn hold(to: Value, from: Value) -> Inst {
    Inst::new(Op::Hold(Home::Register), &[from], &[to], Pos::NONE)
}

/// By header, the values that each loop defines for the code after it.
fn values_used_after(function: &Function, chosen: &[Loop]) -> SecondaryMap<Block, Definers> {
    let mut header_of: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    chosen.iter().for_each(|it| it.blocks.iter().for_each(|&block| header_of[block] = Some(it.blocks[0])));
    let (definitions, mut leaving) = (Definitions::new(function), SecondaryMap::<Block, Definers>::new());
    for (block, data) in &function.blocks {
        let passed = data.terminator.edges.iter().flat_map(|edge| edge.args.iter().map(|&arg| (arg, edge.target)));
        for (used, user) in data.uses().map(|used| (used, block)).chain(passed) {
            let Some(home) = definitions.block(used).filter(|&it| header_of[it] != header_of[user]) else { continue };
            if let Some(header) = header_of[home].filter(|_| is_held(function, used)) {
                leaving[header].insert(used, home);
            }
        }
    }
    leaving
}

impl Loop {
    fn plan(
        function: &Function,
        preheader: Block,
        blocks: Vec<Block>,
        counts: &SecondaryMap<Block, f64>,
        local: &Local,
    ) -> Loop {
        let calls =
            |block: &Block| function.blocks[*block].insts.iter().filter(|inst| local.machine.is_call(inst.op)).count();
        let is_warm = |block: &Block| !local.hotness.heat(function, counts[*block]).is_cold();
        let mut seldom_calls: Vec<Block> = blocks.iter().copied().filter(|it| calls(it) > 0 && is_warm(it)).collect();
        let total: f64 = seldom_calls.iter().map(|block| counts[*block] * calls(block) as f64).sum();
        let calls_often = total > local.knobs.isolate_call_share * counts[blocks[0]];
        let class = |value: Value| Class::of(function.ty(value));
        let from_outside = most_used_from_outside(function, &blocks, counts);
        let in_class =
            |it| from_outside.iter().chain(&function.blocks[blocks[0]].params).filter(|&&v| class(v) == it).count();
        let survives_calls = Class::ALL.into_iter().all(|class| in_class(class) <= local.machine.kept_by_calls[class]);
        if calls_often || survives_calls || seldom_calls.iter().map(calls).sum::<usize>() > MAX_COPIES {
            seldom_calls.clear();
        }
        let (mut free, mut homes) = (
            if calls_often {
                local.machine.kept_by_calls
            } else {
                local.machine.loop_registers(blocks.len(), local.knobs)
            },
            BTreeMap::new(),
        );
        let mut take_register = |value: Value| {
            let before = free[class(value)];
            free[class(value)] = before.saturating_sub(1);
            before > 0
        };
        function.blocks[blocks[0]].params.iter().for_each(|&param| _ = take_register(param));
        for value in from_outside.into_iter().take(MAX_COPIES) {
            homes.insert(value, if take_register(value) { Home::Register } else { Home::Stack });
        }
        Loop { preheader, blocks, seldom_calls, homes }
    }

    fn copy_in(&self, function: &mut Function, machine: &Machine) {
        let mut data = std::mem::take(&mut function.blocks[self.preheader]);
        let mut rename = |function: &mut Function, value: Value, home: Home| {
            let name = function.add_value_like(value);
            data.insts.push(Inst { op: Op::Hold(home), ..hold(name, value) });
            name
        };
        let names: BTreeMap<Value, Value> =
            self.homes.iter().map(|(&value, &home)| (value, rename(function, value, home))).collect();
        for arg in &mut data.terminator.edges[0].args {
            if is_held(function, *arg) {
                *arg = rename(function, *arg, Home::Register);
            }
        }
        function.blocks[self.preheader] = data;
        for &block in &self.blocks {
            function.blocks[block].uses_mut().for_each(|used| *used = *names.get(used).unwrap_or(used));
        }
        let in_registers = names.iter().filter(|(value, _)| self.homes[value] == Home::Register);
        self.copy_round_calls(
            function,
            machine,
            &in_registers.map(|(&value, &name)| hold(name, value)).collect::<Vec<_>>(),
        );
    }

    fn copy_round_calls(&self, function: &mut Function, machine: &Machine, invariants: &[Inst]) {
        let mut params = function.blocks[self.blocks[0]].params.to_vec();
        params.retain(|&param| is_held(function, param));
        params.truncate(MAX_COPIES);
        for &block in &self.seldom_calls {
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let (mut before, mut after) = (Vec::new(), Vec::new());
                if machine.is_call(inst.op) {
                    after.extend_from_slice(invariants);
                    for &param in &params {
                        let saved = function.add_value_like(param);
                        before.push(hold(saved, param));
                        after.push(hold(param, saved));
                    }
                }
                function.blocks[block].insts.extend(before.into_iter().chain([inst]).chain(after));
            }
        }
    }

    /// Assigns each value to itself on every way out that its definition dominates, but for those that end at once.
    fn copy_out(&self, function: &mut Function, loops: &Loops, dominators: &Dominators, leaving: &Definers) {
        for &block in self.blocks.iter().filter(|_| (1..=MAX_COPIES).contains(&leaving.len())) {
            for edge in 0..function.blocks[block].terminator.edges.len() {
                let target = function.blocks[block].terminator.edges[edge].target;
                if !loops.contains(self.blocks[0], target) && !function.blocks[target].terminator.edges.is_empty() {
                    let defined = leaving.iter().filter(|(_, home)| dominators.dominates(**home, block));
                    let between = function.split_edge(block, edge);
                    function.blocks[between].insts = defined.map(|(&value, _)| hold(value, value)).collect();
                }
            }
        }
    }
}

/// What a loop uses and does not define, but for the lanes of vectors, which must keep their names to stay together.
fn most_used_from_outside(function: &Function, blocks: &[Block], counts: &SecondaryMap<Block, f64>) -> Vec<Value> {
    let mut uses: BTreeMap<Value, f64> = BTreeMap::new();
    for &block in blocks {
        for used in function.blocks[block].uses().filter(|&used| is_held(function, used)) {
            *uses.entry(used).or_default() += counts[block];
        }
    }
    for data in blocks.iter().map(|&block| &function.blocks[block]) {
        let lanes = data.insts.iter().flat_map(|inst| match inst.op {
            Op::Pair(Paired::Get(_) | Paired::Set(_)) => &inst.args[2..],
            Op::Pair(_) => &inst.args[..],
            _ => &[],
        });
        data.definitions().chain(lanes.copied()).for_each(|own| _ = uses.remove(&own));
    }
    let mut values: Vec<Value> = uses.keys().copied().collect();
    values.sort_by(|a, b| uses[b].total_cmp(&uses[a]));
    values
}
