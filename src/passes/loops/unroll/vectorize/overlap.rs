//! Dependences through memory. Of two accesses, one of them a `set`, the earlier is now made for later iterations before the
//! other is for the first. So those must not be to one element, and where the code does not show that, the guard tests it.

use super::super::guard::{Guard, GuardStep};
use super::Flat;
use crate::analysis::Affine;
use crate::decide::Reason;
use crate::ir::{Binary, Function, Inst, Op, Value};

/// A guard with more tests of overlap than this would cost too much.
const MAX_TESTS: usize = 8;

#[derive(PartialEq)]
struct Overlap {
    buffers: [Value; 2],
    /// How far the later index is beyond the earlier one's next, if both rise by one.
    distance: Option<Affine>,
}

pub fn rule_out(
    function: &mut Function,
    flat: &Flat,
    insts: &[Inst],
    lanes: u32,
    guard: &mut Guard,
) -> Result<(), Reason> {
    let reach = u64::from(lanes) - 1;
    let mut overlaps = Vec::new();
    for (at, earlier) in insts.iter().enumerate() {
        for later in insts[at + 1..].iter().filter(|later| conflict(earlier.op, later.op)) {
            let buffers = [earlier.args[0], later.args[0]];
            let starts = flat.start_of(earlier.args[1], 1).zip(flat.start_of(later.args[1], 1));
            let distance = starts.map(|(earlier, later)| later.minus(earlier).plus_constant(-1));
            let meet = distance.as_ref().and_then(Affine::as_constant).map(|distance| (distance as u64) < reach);
            let overlap = Overlap { buffers, distance };
            if meet == Some(false) || overlaps.contains(&overlap) {
                continue;
            }
            let is_certain = buffers[0] == buffers[1] && (meet.is_some() || overlap.distance.is_none());
            if is_certain || buffers.iter().any(|buffer| flat.varying.contains(buffer)) {
                return Err("an iteration may use an element that another sets: write to a second array".into());
            }
            overlaps.push(overlap);
        }
    }
    if overlaps.len() > MAX_TESTS {
        return Err("it uses too many arrays that may be one: divide it into several loops".into());
    }
    for Overlap { buffers: [first, second], distance } in overlaps {
        let mut is_safe = guard.binary(function, Binary::Ne, first, second);
        if let Some(distance) = distance {
            let (reach, distance) = (function.int(reach as i64), guard.compute(function, &distance));
            let is_far = guard.binary(function, Binary::ULe, reach, distance);
            is_safe = guard.binary(function, Binary::Or, is_safe, is_far);
        }
        guard.steps.push(GuardStep::Require(is_safe, true));
    }
    Ok(())
}

fn conflict(earlier: Op, later: Op) -> bool {
    matches!((earlier, later), (Op::Set(a), Op::Get(b) | Op::Set(b)) | (Op::Get(a), Op::Set(b)) if a == b)
}
