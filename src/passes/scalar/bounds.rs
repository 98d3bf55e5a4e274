//! Merges the bounds checks of indexes that are a constant apart (Gupta, 1993).
//!
//! ```text
//! check index 0 < len                     branch 3 < len, b1, b2
//! a = get data, 0                     b1: a = get data, 0
//! check index 3 < len         =>          b = get data, 3
//! b = get data, 3                     b2: the code as it was
//! ```
//!
//! The lowest and the highest index answer for those between, and of constants the highest answers for all. Where that test
//! fails, one of the checks is sure to. A copy of the code then runs up to it, so the panic and all before it are as they were.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::Definitions;
use crate::ir::{Binary, Block, Builder, Edge, Fault, Function, Inst, Op, Value, restore_ssa};
use crate::passes::Local;

/// The most instructions that are looked at, and copied, together.
const MAX_RUN: usize = 128;

/// Checks against one length, of one value plus constants.
struct Group {
    /// `None` if the indexes are constants.
    base: Option<Value>,
    length: Value,
    /// The position of each in its block, and its constant.
    checks: Vec<(usize, i32)>,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    if function.coroutine.is_some() || function.insts().filter(|it| it.op == Op::Check(Fault::Index)).nth(1).is_none() {
        return false;
    }
    let (definitions, counts, mut chosen) = (Definitions::new(function), function.block_counts(), Vec::new());
    for (block, data) in
        function.blocks.iter().filter(|it| local.hotness.is_worth_growing(function, counts[it.0], local.knobs))
    {
        let mut start = 0;
        let can_copy = |inst: &Inst| !local.machine.is_call(inst.op) && !inst.op.is_local();
        for run in data.insts.chunk_by(|a, b| can_copy(a) && can_copy(b)).flat_map(|run| run.chunks(MAX_RUN)) {
            chosen.push((block, find_groups(function, &definitions, block, start..start + run.len())));
            start += run.len();
        }
    }
    chosen.retain(|(_, groups)| !groups.is_empty());
    // Last first, so that the positions of the others stay.
    chosen.iter().rev().for_each(|(block, groups)| merge(function, *block, groups));
    if !chosen.is_empty() {
        restore_ssa(function);
    }
    !chosen.is_empty()
}

/// In the order of their first checks.
fn find_groups(function: &Function, definitions: &Definitions, block: Block, run: Range<usize>) -> Vec<Group> {
    let operands =
        |op, value| definitions.inst(value).filter(|it| it.op == Op::Binary(op)).map(|it| [it.args[0], it.args[1]]);
    let small = |value| function.as_int(value).and_then(|int| i32::try_from(int).ok());
    let mut found = BTreeMap::new();
    for at in run {
        let inst = &function.blocks[block].insts[at];
        if let (Op::Check(Fault::Index), &[test, index, length]) = (inst.op, &inst.args[..])
            && operands(Binary::ULt, test) == Some([index, length])
        {
            let sum = operands(Binary::Add, index).and_then(|[base, offset]| Some((Some(base), small(offset)?)));
            let constant = small(index).filter(|&int| int >= 0).map(|int| (None, int));
            let (base, offset) = constant.or(sum).unwrap_or((Some(index), 0));
            let group = found.entry((base, length)).or_insert(Group { base, length, checks: Vec::new() });
            group.checks.push((at, offset));
        }
    }
    let mut groups: Vec<Group> =
        found.into_values().filter(|it| it.checks.len() > 1 + usize::from(it.base.is_some())).collect();
    groups.sort_by_key(|group| group.checks[0].0);
    groups
}

fn merge(function: &mut Function, block: Block, groups: &[Group]) {
    let merged: Vec<usize> = groups.iter().flat_map(|group| &group.checks).map(|check| check.0).collect();
    let rest = function.split_block(block, merged.iter().max().expect("a group has checks") + 1);
    let run = function.blocks[block].insts.split_off(groups[0].checks[0].0);
    let (mut fast, mut slow) = (block, None);
    for (at, inst) in (groups[0].checks[0].0..).zip(run) {
        if let Some(group) = groups.iter().find(|group| group.checks[0].0 == at) {
            let entry = function.add_block(&[]);
            slow.replace(entry)
                .into_iter()
                .for_each(|it| Builder::new(function, it, inst.pos).jump(Edge::new(entry, &[])));
            fast = test(Builder::new(function, fast, inst.pos), group, entry);
        }
        function.blocks[slow.expect("the run starts with a group")].insts.push(inst.clone());
        function.blocks[fast].insts.extend(Some(inst).filter(|_| !merged.contains(&at)));
    }
    Builder::new(function, fast, function.pos).jump(Edge::new(rest, &[]));
}

/// Gives the block that is reached if all of the group's checks would pass.
fn test(mut builder: Builder, group: &Group, failed: Block) -> Block {
    let offsets = || group.checks.iter().map(|check| i64::from(check.1));
    for offset in offsets().min().filter(|_| group.base.is_some()).into_iter().chain(offsets().max()) {
        let base = group.base.unwrap_or_else(|| builder.function.int(0));
        let index = builder.binary_int(Binary::Add, base, offset);
        let (is_inside, next) = (builder.binary(Binary::ULt, index, group.length), builder.function.add_block(&[]));
        builder.branch(is_inside, Edge::new(next, &[]).with_count(1.0), Edge::new(failed, &[]));
        builder.block = next;
    }
    builder.block
}
