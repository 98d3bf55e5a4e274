//! Loop versioning for a whole nest: one guard answers for the bounds checks of all its levels (Midkiff, Moreira and Snir,
//! 1998).
//!
//! ```text
//!                                               if 0 <= first && first + (h - 1) * w + (w - 1) < len:
//! for y in 0..h:                                    for y in 0..h:
//!     for x in 0..w:                      =>            for x in 0..w:
//!         check first + y * w + x < len                     …
//!         …                                     else: the nest as it was
//! ```
//!
//! `unroll` guards an innermost loop each time that it starts, which a short one cannot pay for. Here every loop's trip count
//! must be the same throughout the nest. An affine index then takes its extremes in the corners, and the guard tests those.
//! Only checks that every iteration makes are taken, so the guard fails only if the nest would panic or end early. Sound
//! because the guard has no effect, and requires numbers so small that none of its sums can wrap.

mod guard;
mod plan;

use cranelift_entity::EntitySet;

use crate::analysis::{Aliases, Definitions, Loop};
use crate::decide::{Decision, by_counts, figures};
use crate::ir::{Function, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::{Region, share};
use crate::source::count;
use plan::Plan;

/// The odds that are guessed for the guard to fail.
const FAILS: f64 = 1e-6;
/// A check is a comparison and a branch.
const CHECK_COST: f64 = 2.0;

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let (cfg, counts, knobs) = (function.cfg(), function.block_counts(), local.knobs);
    let peak = |it: &Loop| it.blocks.iter().map(|&block| counts[block]).fold(0.0, f64::max);
    let is_hot = |it: &Loop| local.hotness.is_worth_growing(function, peak(it), knobs);
    let nests = Vec::from_iter(
        loops.iter().rev().filter(|it| !it.is_innermost && it.size(function) <= knobs.unroll_size && is_hot(it)),
    );
    if nests.is_empty() {
        return false;
    }
    let original = function.clone();
    let (definitions, aliases) = (Definitions::new(&original), Aliases::new(&original, local.decls, local.effects));
    let (mut taken, mut chosen, mut growth_left) = (EntitySet::new(), Vec::new(), knobs.unroll_growth);
    // Outermost first.
    for nest in nests {
        let members = Vec::from_iter(loops.iter().filter(|it| cfg.loops().contains(nest.header, it.header)));
        if taken.contains(nest.header) || nest.size(function) > growth_left {
            continue;
        }
        let plan = Plan::new(function, &original, &definitions, &aliases, nest, &members);
        // A long inner loop gets a guard of its own for next to nothing, but that does not look at rows.
        let is_short = |block| {
            let header = cfg.loops().around(block).next().expect("it is in the nest");
            let own = members.iter().find(|it| it.header == header).expect("its loop is in the nest");
            !own.is_innermost
                || !function.measured
                || plan.guard.looks_at_rows()
                || counts[header] < knobs.nest_iterations * counts[own.preheader]
        };
        let saved =
            CHECK_COST * plan.checks.iter().filter(|it| is_short(it.block)).map(|it| counts[it.block]).sum::<f64>();
        let (saved, cost) = (share(saved, counts[nest.preheader]), plan.guard.cost());
        if plan.checks.is_empty() || plan.has_missed_an_inner_check && members.len() > 2 {
            continue;
        }
        let decision =
            Decision::new("unroll", local.func, nest.position(function, cfg.loops()), None, nest.count(function));
        let test = figures::compare(saved, 0, cost, saved >= cost);
        if saved >= cost {
            let reason = format!(
                "it answers for {}, and saves {test} instructions for its own",
                count(plan.checks.len(), "check")
            );
            local.decisions.push(decision.applied("given one guard for its whole nest", by_counts(reason)));
            growth_left -= nest.size(function);
            taken.extend(nest.blocks.iter().copied());
            chosen.push((nest, plan));
        }
    }
    let changed = !chosen.is_empty();
    for (nest, Plan { guard, mut checks, .. }) in chosen {
        let slow = Region::of(function, &nest.blocks).paste(function, FAILS, |_| None).block(nest.header);
        nest.blocks.iter().for_each(|&block| function.blocks[block].terminator.scale_counts(1.0 - FAILS));
        checks.sort_unstable();
        checks.iter().rev().for_each(|site| _ = function.blocks[site.block].insts.remove(site.index));
        guard.write(function, local.decls, nest.preheader, slow, FAILS);
    }
    if changed {
        restore_ssa(function);
    }
    changed
}
