//! Whether saving a site's allocations is worth the room that its frame takes in the caller.

use cranelift_entity::EntitySet;

use crate::decide::figures::compare;
use crate::decide::{Decision, Heat, by_counts};
use crate::ir::{Block, Function, Module, NEVER_RAN};
use crate::passes::Context;
use crate::passes::utils::share;

pub const ON_HEAP: &str = "stays on the heap";
pub const ON_STACK: &str = "put on the stack";

/// Fills in the verdict, with `outcome` if it is yes. The frame has `bytes`, and the caller would grow by `growth`,
/// which is less where it can overlay another. `steps` is how often the coroutine ran, if that is more than it started.
/// `is_in_untrained_loop` says that the site lies in a loop that never went round.
pub fn weigh(
    module: &Module,
    context: &Context,
    decision: Decision,
    outcome: &'static str,
    (bytes, growth): (u32, u32),
    (steps, is_in_untrained_loop): (f64, bool),
) -> Decision {
    let (knobs, caller) = (&context.knobs, &module.functions[decision.func]);
    let callee = &module.functions[decision.callee.expect("a start has a callee")];
    let ratio = share(decision.count, caller.entry_count);
    let per_byte = ratio / f64::from(growth.max(1));
    let heat = context.hotness.call_heat(caller, callee, decision.count.max(steps));
    let decision = decision.with_numbers(&[
        ("ratio", ratio),
        ("threshold", knobs.elide_ratio),
        ("frame_bytes", bytes.into()),
        ("growth_bytes", growth.into()),
    ]);
    let (needed, limit) = (knobs.elide_ratio, knobs.elide_max_bytes_estimated);
    let is_guessed = !caller.measured || context.hotness.heat(caller, caller.entry_count) == Heat::NeverRan;
    let is_often = context.hotness.is_hot_by_estimate(caller, decision.count.max(steps));
    // Room in a frame is paid for by every call that training did see, and room on the stack by none.
    let costs_little = is_often && (caller.coroutine.is_none() || (is_in_untrained_loop && growth <= limit));
    if callee.attributes.cold || caller.attributes.cold {
        decision.refused(ON_HEAP, "it or its caller is marked @cold")
    } else if decision.count == 0.0 || (heat == Heat::NeverRan && !is_guessed && !costs_little) {
        decision.refused(ON_HEAP, by_counts(format!("the site {}", heat.describe())))
    } else if heat == Heat::NeverRan && !is_guessed {
        decision.applied(outcome, by_counts("the site never ran, but is guessed to run often if it does"))
    } else if is_guessed && caller.coroutine.is_some() && growth > limit {
        let lack = if caller.measured { "as its caller never ran" } else { "without a profile" };
        let reason = format!("{lack}, {growth} > {limit} bytes is too large a guess (elide.max-bytes-estimated)");
        decision.refused(ON_HEAP, reason)
    } else if ratio >= needed {
        let starts = compare(ratio, 2, needed, true);
        decision.applied(outcome, by_counts(format!("it starts {starts} times for each entry of its caller")))
    } else {
        let is_worth = per_byte >= knobs.elide_per_byte && (is_often || !heat.is_cold());
        let verdict = match per_byte >= knobs.elide_per_byte {
            true if is_worth => {
                format!("but saves {} allocations a byte", compare(per_byte, 4, knobs.elide_per_byte, true))
            }
            true => "and is cold".into(),
            false => format!("and would save {} allocations a byte", compare(per_byte, 6, knobs.elide_per_byte, false)),
        };
        let starts = compare(ratio, 4, needed, false);
        let reason = by_counts(format!("it starts {starts} times for each entry of its caller, {verdict}"));
        if is_worth { decision.applied(outcome, reason) } else { decision.refused(ON_HEAP, reason) }
    }
}

/// The blocks of a coroutine that lie in a loop which never went round.
pub fn untrained_loops(function: &Function) -> EntitySet<Block> {
    let mut blocks = EntitySet::new();
    if function.measured && function.coroutine.is_some() {
        let cfg = function.cfg();
        let loops = cfg.loops();
        let mut trained = EntitySet::new();
        for (block, data) in &function.blocks {
            let back = data.terminator.edges.iter().filter(|edge| cfg.retreats(block, edge.target));
            trained.extend(back.filter(|edge| edge.count >= NEVER_RAN).map(|edge| edge.target));
        }
        let is_untrained = |&block: &Block| loops.around(block).next().is_some_and(|header| !trained.contains(header));
        blocks.extend(function.blocks.keys().filter(is_untrained));
    }
    blocks
}
