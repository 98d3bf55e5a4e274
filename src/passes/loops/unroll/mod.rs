//! Gives a hot inner loop a fast version: without the checks that can be made beforehand, in vectors, and unrolled.
//!
//! ```text
//!                                         end = min(n, len) & -4
//! b1(i):                                  branch end != 0, fast(0), b1(0)
//!     check index i < len             fast(i):
//!     set data, i, x             =>       pair set data, i, x, x
//!     j = add i, 1                        pair set data, i + 2, x, x
//!     branch j < n, b1(j), b2             branch i + 4 != end, fast(i + 4), rest
//!                                     rest: branch i + 4 < n, b1(i + 4), b2
//! ```
//!
//! A guard works out how many iterations are sure to pass their tests, and the fast loop takes those. The original loop
//! stays, and takes the rest (Midkiff, Moreira and Snir, 1998). Sound because the guard has no effect and cannot fail, and
//! any iteration that may panic runs in the original, so it panics at the same point with the same message.
//!
//! The three stages share that guard and that slow copy: `version.rs` plans what the guard takes over, `vectorize.rs` pairs
//! up iterations, and `build.rs` writes the copies.

mod bounds;
mod build;
mod guard;
mod vectorize;
mod version;

use crate::analysis::{Aliases, Definitions, Induction, Loop, Speculation, block_size};
use crate::decide::{Decision, Reason, by_counts, figures};
use crate::ir::{Block, Cfg, Effect, Function, Incoming, Op, Place, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;
use crate::source::count;
use build::Body;
use version::{Facts, Versioning};

/// An innermost loop with one way round, and no call.
struct Candidate<'a> {
    form: &'a Loop,
    back: Incoming,
    /// The blocks that every whole iteration passes, in order.
    spine: Vec<Block>,
    induction: Induction,
    size: u32,
    /// Its mean trip count.
    iterations: f64,
}

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let is_hot = |it: &Loop| local.hotness.is_loop_worth_growing(function, &it.blocks, it.count(function), local.knobs);
    let mut hot: Vec<&Loop> = loops.iter().filter(|it| it.is_innermost && is_hot(it)).collect();
    if hot.is_empty() {
        return false;
    }
    hot.sort_by(|a, b| b.count(function).total_cmp(&a.count(function)));
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let candidates: Vec<_> = hot.iter().map(|it| examine(function, &cfg, &definitions, it, local)).collect();
    let facts = Facts {
        aliases: Aliases::new(function, local.decls, local.effects),
        speculation: Speculation::new(function, local.decls, cfg.dominators(), local.objects),
        knobs: local.knobs,
    };
    let (mut chosen, mut growth_left) = (Vec::new(), local.knobs.unroll_growth);
    for (it, candidate) in hot.into_iter().zip(candidates) {
        let decision =
            Decision::new("unroll", local.func, it.position(function, cfg.loops()), None, it.count(function));
        let outcome = candidate.and_then(|it| Ok((choose(function, &it, &facts, local, &mut growth_left)?, it)));
        local.decisions.push(match outcome {
            Ok(((plan, body), candidate)) => {
                let decision = describe(decision, &candidate, &plan, &body);
                chosen.push((candidate, plan, body));
                decision
            }
            Err(reason) => decision.refused("left as it is", reason),
        });
    }
    let changed = !chosen.is_empty();
    // Only now, since what is known of the blocks goes stale. Each exit leads to a preheader or no loop at all.
    for (candidate, plan, body) in chosen {
        build::add_fast_loop(function, &candidate, plan, &body);
    }
    if changed {
        restore_ssa(function);
    }
    changed
}

fn examine<'a>(
    function: &Function,
    cfg: &Cfg,
    definitions: &Definitions,
    form: &'a Loop,
    local: &Local,
) -> Result<Candidate<'a>, Reason> {
    let is_simple = |op: Op| match op {
        Op::Store(_) | Op::Set(_) | Op::Check(_) | Op::Count | Op::Reserve(_) | Op::New(_, Place::Heap) => true,
        Op::Load(_) | Op::Get(_) => true,
        Op::Runtime(_) => false,
        _ => matches!(op.effect(), Effect::Pure | Effect::Guarded),
    };
    let contents = || form.blocks.iter().map(|&block| &function.blocks[block]);
    if !contents().flat_map(|data| &data.insts).all(|inst| is_simple(inst.op)) {
        return Err("it makes a call, which costs more than its tests do".into());
    }
    let has_inner_cycle =
        form.blocks[1..].iter().any(|&block| cfg.predecessors(block).any(|from| cfg.retreats(from, block)));
    let (Some(back), false) = (form.back_edge(), has_inner_cycle) else {
        return Err("it has several ways round".into());
    };
    let (size, knobs) = (contents().map(block_size).sum(), local.knobs);
    if size > knobs.unroll_size {
        return Err(format!("it has {size} > {} instructions (unroll.size)", knobs.unroll_size).into());
    }
    let iterations = share(form.count(function), form.entry_edge(function).count);
    if function.measured && iterations < knobs.unroll_iterations {
        let iterations = figures::compare(iterations, 1, knobs.unroll_iterations, false);
        return Err(by_counts(format!("it takes {iterations} iterations at a time (unroll.turns)")));
    }
    let above = |&block: &Block| cfg.dominators().parent(block).filter(|_| block != form.header);
    let mut spine: Vec<Block> = std::iter::successors(Some(back.from), above).collect();
    spine.reverse();
    Ok(Candidate { form, back, spine, induction: Induction::new(function, definitions, form), size, iterations })
}

fn choose(
    function: &mut Function,
    of: &Candidate,
    facts: &Facts,
    local: &Local,
    growth_left: &mut u32,
) -> Result<(Versioning, Body), Reason> {
    let (knobs, size) = (local.knobs, of.size);
    let mut plan = Versioning::plan(function, of, facts);
    if plan.guard.divides && plan.checks == 0 && !function.measured {
        return Err(by_counts("its guard would take a division, and remove no check"));
    }
    let paired = if knobs.unroll_vectors { vectorize::pair_iterations(function, local, of, &mut plan) } else { None };
    let mut body = paired.unwrap_or_else(|| Body::plain(function, of, &plan));
    if plan.guard.iterations.is_some() {
        // The iterations that are left over run in the original, so only a long loop can afford to leave many.
        let most = if function.measured && of.iterations >= knobs.unroll_long_iterations { 8 } else { 4 };
        let fits = |copies: &u32| copies * body.size() <= knobs.unroll_body_size && copies * body.lanes <= most;
        body.copies = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
    }
    // One test in ten instructions is about what a wide CPU hides.
    if body.factor() == 1 && 10 * (size - body.size().min(size)) < size.max(11) {
        return Err("too little of it can be settled before it starts".into());
    }
    // A low mean may hide long runs, so a short loop is credited with every iteration beyond the first of each entry.
    if function.measured && of.iterations < knobs.unroll_short_iterations {
        let saved = f64::from(size) - f64::from(body.size()) / f64::from(body.lanes);
        let (gain, cost) = (saved * (of.iterations - 1.0), plan.guard.steps.len() as f64);
        if gain < cost {
            let (iterations, test) = (figures::rounded(of.iterations), figures::compare(gain, 1, cost, false));
            return Err(by_counts(format!(
                "at {iterations} iterations a time it could save {test} instructions for its guard (unroll.short-turns)"
            )));
        }
    }
    *growth_left = (growth_left.checked_sub(body.copies * body.size()))
        .ok_or("the function has grown as far as it may (unroll.growth)")?;
    Ok((plan, body))
}

fn describe(decision: Decision, of: &Candidate, plan: &Versioning, body: &Body) -> Decision {
    let outcome = match (body.lanes, body.factor()) {
        (2.., _) => "vectorized",
        (_, 2..) => "unrolled",
        _ => "versioned",
    };
    let reason = format!(
        "its fast version takes {} at once, and leaves {} to a guard",
        count(body.factor() as usize, "iteration"),
        count(plan.checks, "check")
    );
    let numbers = [("turns", of.iterations), ("factor", body.factor().into()), ("checks_removed", plan.checks as f64)];
    decision.with_numbers(&numbers).applied(outcome, reason)
}
