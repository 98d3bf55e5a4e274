//! Chooses the functions to optimize for size (Debray and Evans, 2002).
//!
//! ```text
//! fn usage() measured count 0      =>      fn usage() small measured count 0
//! ```
//!
//! The back end then neither aligns them nor allocates inline in them. The passes that trade size for speed ask the
//! same question for each block as they go. Sound because it only chooses between equal ways to do a thing.

use crate::analysis::function_size;
use crate::decide::{Decision, Hotness};
use crate::ir::Function;
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let peak = Hotness::peak_count(function);
    let small = local.hotness.prefers_size(function, peak);
    let reason = local.hotness.explain_size(function, peak);
    let decision = Decision::new("size", local.func, function.pos, None, function.entry_count)
        .with_numbers(&[("peak_count", peak), ("instructions", function_size(function).into())]);
    local.decisions.push(match small {
        true => decision.applied("optimized for size", reason),
        false => decision.refused("optimized for speed", reason),
    });
    std::mem::replace(&mut function.attributes.small, small) != small
}
