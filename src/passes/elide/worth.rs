//! Whether saving a site's allocations is worth the room that its frame takes in the caller.

use crate::decide::figures::compare;
use crate::decide::{Decision, by_counts};
use crate::ir::Module;
use crate::passes::Context;
use crate::passes::splice::share;

pub const ON_HEAP: &str = "stays on the heap";
pub const ON_STACK: &str = "put on the stack";

/// Fills in the verdict, with `outcome` if it is yes. The frame has `bytes`, and the caller would grow by `growth`,
/// which is less where it can overlay another. `steps` is how often the coroutine ran, if that is more than it started.
pub fn weigh(
    module: &Module,
    context: &Context,
    decision: Decision,
    outcome: &'static str,
    (bytes, growth): (u32, u32),
    steps: f64,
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
    if callee.attributes.cold || caller.attributes.cold {
        decision.refused(ON_HEAP, "it or its caller is marked @cold")
    } else if decision.count == 0.0 {
        decision.refused(ON_HEAP, by_counts(format!("the site {}", heat.describe())))
    } else if !caller.measured && caller.coroutine.is_some() && growth > limit {
        let reason =
            format!("without a profile, {growth} > {limit} bytes is too large a guess (elide.max-bytes-estimated)");
        decision.refused(ON_HEAP, reason)
    } else if ratio >= needed {
        let starts = compare(ratio, 2, needed, true);
        decision.applied(outcome, by_counts(format!("it starts {starts} times for each entry of its caller")))
    } else {
        let is_worth = per_byte >= knobs.elide_per_byte && !heat.is_cold();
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
