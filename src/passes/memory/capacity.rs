//! Starts an array with the room that those which grew at the same place came to have in training.
//!
//! ```text
//! reserve "[int]" a, n            =>      reserve "[int]" a, n, 32
//! ```
//!
//! An array that ends with 24 elements then takes one buffer, not four. It gets that only as it first grows, so one that stays
//! empty costs nothing. A wrong guess costs memory, so there is a ceiling for each array, and the runtime ignores the guess once
//! the heap is large. Sound because no program can see an array's capacity.

use crate::decide::{Decision, by_counts, figures};
use crate::ir::{Function, Op};
use crate::passes::Local;
use crate::profile::Growth;

/// The runtime never gives room for fewer elements than this.
const LEAST_ROOM: u32 = 4;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let (counts, knobs, mut changed) = (function.block_counts(), local.knobs, false);
    for block in function.blocks.keys() {
        for index in 0..function.blocks[block].insts.len() {
            let inst = &function.blocks[block].insts[index];
            let (Op::Reserve(array), 2) = (inst.op, inst.args.len()) else { continue };
            let growth = local.probes.seen(inst.pos).and_then(|seen| seen.growth(knobs.capacity_share));
            let Some(Growth { arrays, first_room, room, share }) = growth else { continue };
            if arrays < knobs.capacity_arrays || room <= first_room.max(LEAST_ROOM) {
                continue;
            }
            let element = local.decls.array_parts(array).expect("only an array is reserved").element;
            let (bytes, limit) = (u64::from(room) * u64::from(local.decls.records[element].size), knobs.capacity_bytes);
            let decision = Decision::new("capacity", local.func, inst.pos, None, counts[block]).with_numbers(&[
                ("arrays", arrays),
                ("room", room.into()),
                ("share", share),
                ("bytes", bytes as f64),
            ]);
            let test = figures::compare_shares(share, 0, knobs.capacity_share, true);
            let seen = format!("{test} of {} arrays grew to room for {room} here", figures::rounded(arrays));
            if bytes > limit.into() {
                let reason = format!("{seen}, which takes {bytes} > {limit} bytes (capacity.bytes)");
                local.decisions.push(decision.refused("grows step by step", by_counts(reason)));
            } else {
                local.decisions.push(decision.applied("starts with its usual room", by_counts(seen)));
                let room = function.int(room.into());
                function.blocks[block].insts[index].args.push(room);
                changed = true;
            }
        }
    }
    changed
}
