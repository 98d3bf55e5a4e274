//! Carries a field that a loop changes in a register, so that no turn waits for the store of the one before.
//!
//! ```text
//!     jump b1                             first = load Parser.at, p
//! b1: at = load Parser.at, p              jump b1(first)
//!     next = add at, 1            =>  b1(at):
//!     store Parser.at, p, next            next = add at, 1
//!     jump b1                             store Parser.at, p, next
//!                                         jump b1(next)
//! ```
//!
//! Sound because the stores all stay, and the field is loaded again after anything else that may write it.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::existing::Existing;
use crate::ir::{Block, Field, Function, Inst, Op, Pos, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::add_preheaders;

/// More would only be spilled again.
const MAX_CARRIED: usize = 4;
/// A deeper nest carries fields through its inner loops alone, which keeps the work linear.
const MAX_DEPTH: u32 = 4;

type Place = (Field, Value);

pub fn carry(function: &mut Function, local: &mut Local) -> bool {
    if function.coroutine.is_some() {
        return false;
    }
    let added = add_preheaders(function);
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let loops = cfg.loops();
    let members = loops.members(&cfg);
    if members.is_empty() {
        return false;
    }
    let (mut existing, counts) = (Existing::new(function, local, dominators), function.block_counts());
    let mut heights: SecondaryMap<Block, u32> = SecondaryMap::new();
    let mut changed = false;
    for blocks in &members {
        let (header, preheader) = (blocks[0], dominators.parent(blocks[0]).expect("a header is not the entry"));
        if let Some(outer) = loops.around(header).nth(1) {
            heights[outer] = heights[outer].max(heights[header] + 1);
        }
        if heights[header] >= MAX_DEPTH || local.hotness.prefers_size(function, counts[header]) {
            continue;
        }
        let mut places = loaded_places(function, blocks, &counts, local);
        places.retain(|&((field, object), _)| existing.has(function, object, field, preheader));
        places.truncate(4 * MAX_CARRIED);
        places.retain(|&(place, loads)| {
            cost(function, blocks, &counts, place, local).is_some_and(|it| it + counts[preheader] < loads)
        });
        for (place, _) in places.into_iter().take(MAX_CARRIED) {
            let first = keep_in_variable(function, blocks, place, local);
            existing.note_touch(&first, preheader);
            function.blocks[preheader].insts.push(first);
            changed = true;
        }
    }
    if changed {
        restore_ssa(function);
    }
    added | changed
}

/// The whole-word fields of objects from outside the loop, with how often it loads each, most first.
fn loaded_places(
    function: &Function,
    blocks: &[Block],
    counts: &SecondaryMap<Block, f64>,
    local: &Local,
) -> Vec<(Place, f64)> {
    let varying: FxHashSet<Value> = blocks.iter().flat_map(|&block| function.blocks[block].definitions()).collect();
    let mut loads: BTreeMap<Place, f64> = BTreeMap::new();
    for &block in blocks {
        for inst in &function.blocks[block].insts {
            if let Op::Load(field) = inst.op
                && !varying.contains(&inst.args[0])
                && local.decls.fields[field].storage.mask().is_none()
            {
                *loads.entry((field, inst.args[0])).or_default() += counts[block];
            }
        }
    }
    let mut places: Vec<(Place, f64)> = loads.into_iter().collect();
    places.sort_by(|a, b| b.1.total_cmp(&a.1));
    places
}

/// In loads. A call costs one too, since it keeps few registers. `None` if the loop never writes the place, which is
/// then for `licm`.
fn cost(
    function: &Function,
    blocks: &[Block],
    counts: &SecondaryMap<Block, f64>,
    place: Place,
    local: &Local,
) -> Option<f64> {
    let (mut cost, mut is_written) = (0.0, false);
    for &block in blocks {
        for inst in &function.blocks[block].insts {
            let spoils = spoils(inst, place, local);
            is_written |= spoils || stores(inst, place);
            if spoils || matches!(inst.op, Op::Call(_) | Op::CallExtern(_) | Op::Runtime(_)) {
                cost += 2.0 * counts[block];
            }
        }
    }
    is_written.then_some(cost)
}

fn stores(inst: &Inst, (field, object): Place) -> bool {
    inst.op == Op::Store(field) && inst.args[0] == object
}

/// Whether the instruction may write the place under another name.
fn spoils(inst: &Inst, (field, object): Place, local: &Local) -> bool {
    match inst.op {
        Op::Store(written) => written == field && inst.args[0] != object,
        op => local.effects.class(field).is_some_and(|class| local.effects.writes(local.decls, op).contains(class)),
    }
}

/// Returns the load that must come before the loop.
fn keep_in_variable(function: &mut Function, blocks: &[Block], place: Place, local: &Local) -> Inst {
    let variable = function.add_value(local.decls.fields[place.0].storage.ty());
    let load = Inst::new(Op::Load(place.0), &[place.1], &[variable], Pos::NONE);
    for &block in blocks {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if inst.op == load.op && inst.args == load.args {
                insts.push(Inst::copy(inst.results[0], variable));
            } else if stores(&inst, place) {
                let assign = Inst::copy(variable, inst.args[1]);
                insts.extend([inst, assign]);
            } else if spoils(&inst, place, local) {
                insts.extend([inst, load.clone()]);
            } else {
                insts.push(inst);
            }
        }
        function.blocks[block].insts = insts;
    }
    load
}
