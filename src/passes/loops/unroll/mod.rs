//! Gives a hot inner loop a fast version, without the checks that can be made beforehand, unrolled, and in vectors.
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
//! A guard works out how many turns are sure to pass their tests, and the fast loop takes those. The original loop
//! stays, and takes the rest. Sound because the guard has no effect and cannot fail, and any turn that may panic runs
//! in the original, so it panics at the same point with the same message.
//!
//! `plan.rs` makes the guard, `vector.rs` pairs up turns, and `build.rs` writes the loop.

mod build;
mod plan;
mod vector;

use crate::analysis::block_size;
use crate::decide::{Decision, Reason, by_counts, figures};
use crate::ir::{Block, Cfg, Dominators, Effect, Function, Incoming, Op, Place, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;
use crate::passes::utils::{add_preheaders, position};
use crate::source::count;
use build::Body;
use plan::Plan;

/// How much of its guard a short loop pays for, on average: its shortest runs leave at the first test.
const GUARD_SHARE: f64 = 0.7;

/// An innermost loop with one way in and one way round.
struct Loop<'a> {
    /// In reverse postorder, so the header is first.
    blocks: &'a [Block],
    entry: Incoming,
    back: Incoming,
    /// The blocks that every whole turn passes, in order.
    spine: Vec<Block>,
    /// For each time that it is entered.
    turns: f64,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let added = add_preheaders(function);
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let (loops, counts) = (cfg.loops(), function.block_counts());
    let mut chosen = Vec::new();
    let mut growth_left = local.knobs.unroll_growth;
    let mut inner = loops.members(&cfg);
    inner.retain(|blocks| blocks[1..].iter().all(|&block| !loops.is_header(block)));
    inner.sort_by(|a, b| counts[b[0]].total_cmp(&counts[a[0]]));
    for blocks in &inner {
        let count = counts[blocks[0]];
        if !local.hotness.is_loop_worth_growing(function, blocks, count, local.knobs) {
            continue;
        }
        let decision = Decision::new("unroll", local.func, position(function, loops, blocks), None, count);
        let outcome = find_shape(function, &cfg, dominators, blocks, count)
            .and_then(|shape| Ok((choose(function, &shape, local, &mut growth_left)?, shape)));
        local.decisions.push(match outcome {
            Ok(((plan, body), shape)) => {
                let decision = describe(decision, &shape, &plan, &body);
                chosen.push((shape, plan, body));
                decision
            }
            Err(reason) => decision.refused("left as it is", reason),
        });
    }
    let changed = !chosen.is_empty();
    // Only now, since what is known of the blocks goes stale. Each exit leads to a preheader or no loop at all.
    for (shape, plan, body) in chosen {
        build::add_fast_loop(function, &shape, plan, &body);
    }
    if changed {
        restore_ssa(function);
    }
    added | changed
}

fn find_shape<'a>(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    blocks: &'a [Block],
    count: f64,
) -> Result<Loop<'a>, Reason> {
    let is_simple = |op: Op| match op {
        Op::Store(_) | Op::Set(_) | Op::Check(_) | Op::Count | Op::Reserve(_) | Op::New(_, Place::Heap) => true,
        Op::Load(_) | Op::Get(_) => true,
        Op::Runtime(_) => false,
        _ => matches!(op.effect(), Effect::Pure | Effect::Guarded),
    };
    let contents = || blocks.iter().map(|&block| &function.blocks[block]);
    if function.coroutine.is_some() || !contents().flat_map(|data| &data.insts).all(|inst| is_simple(inst.op)) {
        return Err("it makes a call, which costs more than its tests do".into());
    }
    let has_inner_cycle =
        blocks[1..].iter().any(|&block| cfg.predecessors(block).any(|from| cfg.retreats(from, block)));
    let (&[entry, back], false) = (cfg.incoming(blocks[0]), has_inner_cycle) else {
        return Err("it has several ways round".into());
    };
    let mut spine: Vec<Block> =
        std::iter::successors(Some(back.from), |&block| dominators.parent(block).filter(|_| block != blocks[0]))
            .collect();
    spine.reverse();
    Ok(Loop { blocks, entry, back, spine, turns: share(count, function.edge(entry).count) })
}

fn choose(function: &mut Function, shape: &Loop, local: &Local, growth_left: &mut u32) -> Result<(Plan, Body), Reason> {
    let knobs = local.knobs;
    let size: u32 = shape.blocks.iter().map(|&block| block_size(&function.blocks[block])).sum();
    if size > knobs.unroll_size {
        return Err(format!("it has {size} > {} instructions (unroll.size)", knobs.unroll_size).into());
    }
    if function.measured && shape.turns < knobs.unroll_turns {
        let turns = figures::compare(shape.turns, 1, knobs.unroll_turns, false);
        return Err(by_counts(format!("it takes {turns} turns at a time (unroll.turns)")));
    }
    let mut plan = Plan::new(function, shape, local);
    let paired = knobs.unroll_vectors.then(|| vector::pair_turns(function, local, shape, &mut plan)).flatten();
    let mut body = paired.unwrap_or_else(|| Body::plain(function, shape, &plan));
    if plan.turns.is_some() {
        let fits = |copies: &u32| copies * body.size() <= knobs.unroll_body_size && copies * body.turns <= 4;
        body.copies = [4, 2].into_iter().find(fits).unwrap_or(1);
    }
    // One test in ten instructions is about what a wide CPU hides.
    if body.copies * body.turns == 1 && 10 * (size - body.size().min(size)) < size.max(11) {
        return Err("too little of it can be settled before it starts".into());
    }
    // A low mean may hide long runs, so a short loop is credited with every turn beyond the first of each entry.
    if function.measured && shape.turns < knobs.unroll_short_turns {
        let saved = f64::from(size) - f64::from(body.size()) / f64::from(body.turns);
        let (gain, cost) = (saved * (shape.turns - 1.0), (GUARD_SHARE * plan.guards.len() as f64).ceil());
        if gain < cost {
            let (turns, test) = (figures::rounded(shape.turns), figures::compare(gain, 1, cost, false));
            let reason =
                format!("at {turns} turns a time it could save {test} instructions for its guard (unroll.short-turns)");
            return Err(by_counts(reason));
        }
    }
    *growth_left = (growth_left.checked_sub(body.copies * body.size()))
        .ok_or("the function has grown as far as it may (unroll.growth)")?;
    Ok((plan, body))
}

fn describe(decision: Decision, shape: &Loop, plan: &Plan, body: &Body) -> Decision {
    let factor = body.copies * body.turns;
    let outcome = match (body.turns, factor) {
        (2.., _) => "vectorized",
        (_, 2..) => "unrolled",
        _ => "versioned",
    };
    let reason = format!(
        "its fast version takes {} at once, and leaves {} to a guard",
        count(factor as usize, "turn"),
        count(plan.checks, "check")
    );
    let numbers = [("turns", shape.turns), ("factor", factor.into()), ("checks_removed", plan.checks as f64)];
    decision.with_numbers(&numbers).applied(outcome, reason)
}
