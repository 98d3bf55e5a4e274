//! Gives a hot loop its own names for the values that go in and out, so that it gets registers of its own.
//!
//! ```text
//!     jump b1(sum)                        n1 = select true, n, n
//! b1(s): … n …                 =>         sum1 = select true, sum, sum
//!     branch c, b1(t), b2                 jump b1(sum1)
//! b2: call print(t, n)                b1(s): … n1 …
//!                                     b2: t1 = select true, t, t
//! ```
//!
//! Cranelift's allocator places a value once for all of its life. If that includes a few calls, it gives up and leaves
//! the value on the stack, in the loop too. Sound because a `select` with one choice is a copy. It is the one copy that
//! the allocator does not see through, and no pass that would remove it runs later. If the loop itself makes a call now
//! and then, the copies are made again after it, so that only that path pays.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntitySet, SecondaryMap};

use super::context::Local;
use super::licm::REGISTERS;
use super::loops::add_preheaders;
use super::splice::share;
use crate::analysis::{Definitions, Loops};
use crate::decide::Heat;
use crate::ir::{Block, Cfg, Dominators, Effect, Function, Inst, Op, Pos, Type, Value, restore_ssa};

/// A loop that uses more outside values than this is short of registers whatever is done.
const MAX_COPIES: usize = 32;

/// Values, each with the block that defines it.
type Homes = BTreeMap<Value, Block>;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    if function.coroutine.is_some() || !function.insts().any(|inst| is_call(inst.op)) {
        return false;
    }
    let added = add_preheaders(function);
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let (loops, counts) = (Loops::new(&cfg, &dominators), function.block_counts());
    let (mut taken, mut chosen) = (EntitySet::new(), Vec::new());
    for blocks in loops.members(&cfg).into_iter().rev() {
        let (count, preheader) = (counts[blocks[0]], dominators.parent(blocks[0]).expect("a header is not the entry"));
        let is_hot = local.hotness.heat(function, count) == Heat::Hot && !local.hotness.prefers_size(function, count);
        let has_busier = || blocks.iter().any(|&block| counts[block] > local.knobs.isolate_turns * count);
        if !taken.contains(blocks[0])
            && is_hot
            && share(count, counts[preheader]) >= local.knobs.isolate_turns
            && !has_busier()
        {
            taken.extend(blocks.iter().copied());
            chosen.push((preheader, blocks));
        }
    }
    if chosen.is_empty() {
        return added;
    }
    let leaving = values_used_after(function, &chosen);
    for (preheader, blocks) in &chosen {
        let round_calls = seldom_calls(function, blocks, &counts, local);
        copy_in(function, *preheader, blocks, &round_calls);
    }
    for (_, blocks) in &chosen {
        copy_out(function, &loops, &dominators, blocks, &leaving[blocks[0]]);
    }
    restore_ssa(function);
    true
}

fn is_call(op: Op) -> bool {
    matches!(op, Op::Call(_) | Op::CallExtern(_) | Op::Runtime(_) | Op::NewBuffer(_))
}

/// The loop's blocks that make calls, if few turns do. The back end has its own way round a cold call.
fn seldom_calls(function: &Function, blocks: &[Block], counts: &SecondaryMap<Block, f64>, local: &Local) -> Vec<Block> {
    let calls = |block: Block| function.blocks[block].insts.iter().filter(|inst| is_call(inst.op)).count();
    let is_cold = |block: Block| local.hotness.heat(function, counts[block]).is_cold();
    let calling: Vec<Block> = blocks.iter().copied().filter(|&block| calls(block) > 0 && !is_cold(block)).collect();
    let total: f64 = calling.iter().map(|&block| counts[block] * calls(block) as f64).sum();
    let is_seldom = total <= local.knobs.isolate_call_share * counts[blocks[0]];
    if is_seldom && calling.iter().map(|&block| calls(block)).sum::<usize>() <= MAX_COPIES {
        calling
    } else {
        Vec::new()
    }
}

fn copy(function: &mut Function, to: Value, from: Value) -> Inst {
    Inst::new(Op::Select, &[function.bool(true), from, from], &[to], Pos::NONE)
}

/// By header, the values that each loop defines for the code after it.
fn values_used_after(function: &Function, chosen: &[(Block, Vec<Block>)]) -> SecondaryMap<Block, Homes> {
    let mut header_of: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    chosen.iter().for_each(|(_, blocks)| blocks.iter().for_each(|&block| header_of[block] = Some(blocks[0])));
    let (definitions, mut leaving) = (Definitions::new(function), SecondaryMap::<Block, Homes>::new());
    for (block, data) in &function.blocks {
        let passed = data.terminator.edges.iter().flat_map(|edge| edge.args.iter().map(|&arg| (arg, edge.target)));
        for (used, user) in data.uses().map(|used| (used, block)).chain(passed) {
            let Some(home) = definitions.block(used).filter(|&home| header_of[home] != header_of[user]) else {
                continue;
            };
            if let Some(header) = header_of[home].filter(|_| function.ty(used) != Type::Bool) {
                leaving[header].insert(used, home);
            }
        }
    }
    leaving
}

/// With `round_calls`, the copies end at each call and start again after it.
fn copy_in(function: &mut Function, preheader: Block, blocks: &[Block], round_calls: &[Block]) {
    let contents = || blocks.iter().map(|&block| &function.blocks[block]);
    let is_pair = |inst: &&Inst| matches!(inst.op, Op::Pair(_));
    let mut outside: BTreeSet<Value> = contents().flat_map(|data| data.uses()).collect();
    // The lanes of a vector must keep their names to stay together.
    let lanes = contents().flat_map(|data| &data.insts).filter(is_pair);
    let lanes =
        lanes.flat_map(|inst| inst.args.iter().skip(if inst.op.effect() == Effect::Pure { 0 } else { 2 }).copied());
    contents().flat_map(|data| data.definitions()).chain(lanes).for_each(|own| _ = outside.remove(&own));
    let is_copied = |function: &Function, value| !function.is_const(value) && function.ty(value) != Type::Bool;
    outside.retain(|&value| is_copied(function, value));
    if outside.len() > MAX_COPIES {
        return;
    }
    let mut data = std::mem::take(&mut function.blocks[preheader]);
    let mut rename = |function: &mut Function, value: Value| {
        let name = function.add_value_like(value);
        data.insts.push(copy(function, name, value));
        name
    };
    let mut names: BTreeMap<Value, Value> = outside.into_iter().map(|value| (value, rename(function, value))).collect();
    for arg in &mut data.terminator.edges[0].args {
        if is_copied(function, *arg) {
            *arg = rename(function, *arg);
        }
    }
    function.blocks[preheader] = data;
    for &block in blocks {
        function.blocks[block].uses_mut().for_each(|used| *used = *names.get(used).unwrap_or(used));
    }
    let mut params = function.blocks[blocks[0]].params.to_vec();
    params.retain(|&param| is_copied(function, param));
    // A value that is spilled anyway would now be stored on every turn as well.
    let is_float = |value: &Value| function.ty(*value) == Type::Float;
    let floats = names.keys().chain(&params).filter(|value| is_float(value)).count();
    let fits = [names.len() + params.len() - floats <= REGISTERS[0], floats <= REGISTERS[1]];
    names.retain(|value, _| fits[usize::from(is_float(value))]);
    params.retain(|value| fits[usize::from(is_float(value))]);
    for &block in round_calls {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let (mut before, mut after) = (Vec::new(), Vec::new());
            if is_call(inst.op) {
                after.extend(names.iter().map(|(&value, &name)| copy(function, name, value)));
                for &param in &params {
                    let saved = function.add_value_like(param);
                    before.push(copy(function, saved, param));
                    after.push(copy(function, param, saved));
                }
            }
            function.blocks[block].insts.extend(before.into_iter().chain([inst]).chain(after));
        }
    }
}

/// Assigns each value to itself on every way out that its definition dominates.
fn copy_out(function: &mut Function, loops: &Loops, dominators: &Dominators, blocks: &[Block], leaving: &Homes) {
    for &block in blocks.iter().filter(|_| (1..=MAX_COPIES).contains(&leaving.len())) {
        for edge in 0..function.blocks[block].terminator.edges.len() {
            let target = function.blocks[block].terminator.edges[edge].target;
            if !loops.contains(blocks[0], target) && !function.blocks[target].terminator.edges.is_empty() {
                let between = function.split_edge(block, edge);
                function.blocks[between].insts =
                    (leaving.iter().filter(|(_, home)| dominators.dominates(**home, block)))
                        .map(|(&value, _)| copy(function, value, value))
                        .collect();
            }
        }
    }
}
