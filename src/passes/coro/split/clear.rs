//! The stores of null that keep a frame from holding garbage alive. `analysis/stale.rs` says where they go.
//!
//! The collector scans a frame whole, with the frames that lie inside it. So each of those counts as one more slot,
//! which is alive for as long as its handle is, and whose clearing stores null over every pointer that it may have left.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::frame::{Frame, Layout};
use super::{Ramp, ResumePoints};
use crate::analysis::{Access, Definitions, Effects, Phase, Site, find_clears, pointer_accesses};
use crate::ir::{Block, Callee, Declarations, Field, Flow, Func, Function, Module, Op, Place, Storage, Type, Value};

/// For each block, the fields to clear in order, each with the index of the instruction that it goes before.
pub type Clears = SecondaryMap<Block, Vec<(usize, Field)>>;

/// The offsets in a frame that may point outside it.
#[derive(Default)]
pub struct Pointers {
    /// Once it has finished, and so has cleared its own slots.
    pub results: Vec<u32>,
    /// At any time.
    pub all: Vec<u32>,
}

/// The handles whose frames may hold pointers, and that other code gets. Only that code knows when such a frame dies,
/// so it cannot lie inside another frame.
pub fn lent_handles(module: &Module, function: &Function) -> EntitySet<Value> {
    let mut passed = EntitySet::new();
    for data in function.blocks.values() {
        let only_steps = |op: Op| matches!(op, Op::Resume(_) | Op::Done(_) | Op::Result(_) | Op::Binary(_));
        passed.extend(data.insts.iter().filter(|inst| !only_steps(inst.op)).flat_map(|inst| inst.args.iter().copied()));
        passed.extend(data.terminator.uses().skip(matches!(data.terminator.flow, Flow::Await(..)).into()));
    }
    let (mut lent, mut has_pointers) = (EntitySet::new(), FxHashMap::default());
    for inst in function.insts() {
        if let Op::Start(child, _) = inst.op
            && passed.contains(inst.results[0])
            && *has_pointers.entry(child).or_insert_with(|| defines_pointer(&module.functions[child]))
        {
            lent.insert(inst.results[0]);
        }
    }
    lent
}

fn defines_pointer(function: &Function) -> bool {
    function.blocks.values().flat_map(|data| data.definitions()).any(|value| function.ty(value) == Type::Ref)
}

/// Also gives the offsets of the frame's own slots for pointers, and of those of the frames inside it.
pub fn plan(
    function: &Function,
    decls: &mut Declarations,
    effects: &Effects,
    points: &ResumePoints,
    (frame, layout): (&Frame, &Layout),
    ramps: &FxHashMap<Func, Ramp>,
) -> (Clears, Vec<u32>) {
    let definitions = Definitions::new(function);
    let is_reload = |value, block| definitions.block(value).is_some_and(|home| points.crossing.crosses(home, block));
    let mut accesses = pointer_accesses(function, &frame.slots.of, is_reload);
    let own_field = |values: &Vec<Value>| layout.fields[values[0]].filter(|_| function.ty(values[0]) == Type::Ref);
    let mut fields: Vec<Vec<Field>> = frame.slots.members.iter().map(|it| Vec::from_iter(own_field(it))).collect();
    let mut offsets: Vec<u32> = fields.iter().flatten().map(|&field| decls.fields[field].offset).collect();

    let mut slot_of_child: SecondaryMap<Value, Option<u32>> = SecondaryMap::new();
    let mut field_at: FxHashMap<u32, Field> = FxHashMap::default();
    for (block, data) in &function.blocks {
        for (index, inst) in data.insts.iter().enumerate() {
            let Op::Start(child, Place::Local) = inst.op else { continue };
            let (pointers, start) = (&ramps[&child].pointers, layout.children[&inst.results[0]]);
            offsets.extend(pointers.all.iter().map(|offset| start + offset));
            let is_awaited = matches!(data.terminator.flow, Flow::Await(..)) && data.terminator.args == inst.results;
            let left = if is_awaited { &pointers.results } else { &pointers.all };
            if left.is_empty() {
                continue;
            }
            let slot = fields.len() as u32;
            slot_of_child[inst.results[0]] = Some(slot);
            accesses.push(Access { slot, site: Site { block, index }, phase: Phase::Store });
            let mut declare = |at: u32| decls.add_field(layout.record, format!("inner{at}"), Storage::Ref, at);
            fields.push(
                left.iter()
                    .map(|offset| *field_at.entry(start + offset).or_insert_with_key(|&at| declare(at)))
                    .collect(),
            );
        }
    }
    accesses.extend(uses_of_children(function, &slot_of_child));

    // A child may overlay another, whose pointers must go first. And `effects` is older than the indirect calls that
    // resume, so any indirect call may collect.
    let is_barrier = |op| matches!(op, Op::Start(..) | Op::Call(Callee::Indirect(_))) || effects.may_collect(op);
    let mut clears = Clears::new();
    for (block, stale) in find_clears(function, &points.cfg, accesses, is_barrier).iter() {
        let is_overwritten = |index: usize, slot: u32| {
            let data = &function.blocks[block];
            let mut params = data.successors().flat_map(|next| &function.blocks[next].params);
            index == data.insts.len()
                && ResumePoints::suspends(function, block)
                && params.any(|&param| frame.slots.of[param] == Some(slot))
        };
        for &(index, slot) in stale.iter().filter(|&&(index, slot)| !is_overwritten(index, slot)) {
            clears[block].extend(fields[slot as usize].iter().map(|&field| (index, field)));
        }
    }
    offsets.sort_unstable();
    offsets.dedup();
    (clears, offsets)
}

fn uses_of_children(function: &Function, slots: &SecondaryMap<Value, Option<u32>>) -> Vec<Access> {
    let mut accesses = Vec::new();
    for (block, data) in &function.blocks {
        let operands = data.insts.iter().map(|inst| &inst.args).chain([&data.terminator.args]);
        for (index, args) in operands.enumerate() {
            let held = |slot| Access { slot, site: Site { block, index }, phase: Phase::Hold };
            accesses.extend(args.iter().filter_map(|&arg| slots[arg]).map(held));
        }
    }
    accesses
}
