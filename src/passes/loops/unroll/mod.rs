//! Gives a hot inner loop a fast version: without the checks that can be made beforehand, in vectors, and unrolled.
//!
//! ```text
//!                                         end = min(n, len) & -4
//! b1(i):                                  branch end != 0, fast(0), b1(0)
//!     check index i < len             fast(i):
//!     set data, i, x             =>       wide set data, i, xs
//!     j = add i, 1                        wide set data, i + 2, xs
//!     branch j < n, b1(j), b2             branch i + 4 != end, fast(i + 4), rest
//!                                     rest: branch i + 4 < n, b1(i + 4), b2
//! ```
//!
//! A guard works out how many iterations are sure to pass their tests, and the fast loop takes those. The original loop
//! stays, and takes the rest (Midkiff, Moreira and Snir, 1998). Sound because the guard has no effect and cannot fail, and
//! any iteration that may panic runs in the original, so it panics at the same point with the same message.
//!
//! The stages share that guard and that slow copy: `version.rs` plans what the guard takes over, `idiom.rs` and `vectorize/`
//! look for a faster body, and `build.rs` writes the copies.

mod bounds;
mod build;
mod guard;
mod idiom;
mod vectorize;
mod version;

use cranelift_entity::SecondaryMap;

use crate::analysis::{Aliases, Definitions, Induction, Loop, Speculation};
use crate::decide::{Decision, Reason, by_counts, figures};
use crate::ir::{Block, Cfg, Edge, Effect, Function, Incoming, Op, Place, Probes, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;
use crate::profile::Trips;
use crate::source::count;
use build::Body;
use idiom::Idiom;
use vectorize::Flat;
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
    /// The histogram of that, if the profile has one.
    trips: Option<Trips<'a>>,
    /// The length of the runs that most of its iterations are in. Without a histogram that is the mean.
    typical: f64,
    /// What it defines for the code after it.
    used_outside: Vec<Value>,
    /// The same, with the operands of its last branch.
    used_after: Vec<Value>,
}

impl Candidate<'_> {
    /// That one of so many iterations leaves by a test which the guard does not take over.
    fn odds_of_leaving(&self, function: &Function, plan: &Versioning, iterations: u32) -> f64 {
        let kept = self.form.blocks.iter().filter(|block| !plan.settled.contains_key(block));
        let edges = kept.flat_map(|&block| &function.blocks[block].terminator.edges);
        let exits: f64 = edges.filter(|edge| !self.form.blocks.contains(&edge.target)).map(|edge| edge.count).sum();
        1.0 - (1.0 - share(exits, self.form.count(function)).min(0.5)).powi(iterations as i32)
    }
}

enum Fast {
    Loop(Body),
    Call(Idiom),
}

struct Choice {
    plan: Versioning,
    fast: Fast,
}

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let is_hot = |it: &Loop| local.hotness.is_loop_worth_growing(function, &it.blocks, it.count(function), local.knobs);
    let mut hot: Vec<&Loop> = loops.iter().filter(|it| it.is_innermost && is_hot(it)).collect();
    if hot.is_empty() {
        return false;
    }
    hot.sort_by(|a, b| b.count(function).total_cmp(&a.count(function)));
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let mut outside = values_used_outside(function, &definitions, &hot);
    let candidates: Vec<_> = (hot.iter())
        .map(|it| examine(function, &cfg, &definitions, it, std::mem::take(&mut outside[it.header]), local))
        .collect();
    let facts = Facts {
        aliases: Aliases::new(function, local.decls, local.effects),
        speculation: Speculation::new(function, local.decls, cfg.dominators(), local.objects),
        knobs: local.knobs,
    };
    let (mut chosen, mut growth_left) = (Vec::new(), local.knobs.unroll_growth);
    for (it, candidate) in hot.into_iter().zip(candidates) {
        let pos = it.position(function, cfg.loops());
        let [of_loop, of_vectors] =
            ["unroll", "vectorize"].map(|pass| Decision::new(pass, local.func, pos, None, it.count(function)));
        let mut why_scalar = None;
        let outcome = candidate.and_then(|it| {
            let choice = choose(function, &it, &facts, local, &mut why_scalar)?;
            let size = if let Fast::Loop(body) = &choice.fast { body.copies * body.size() } else { 0 };
            growth_left =
                growth_left.checked_sub(size).ok_or("the function has grown as far as it may (unroll.growth)")?;
            Ok((it, choice))
        });
        let of_loop = match &outcome {
            Ok((candidate, choice)) => describe(of_loop, candidate, choice),
            Err(reason) => of_loop.refused("left as it is", reason.clone()),
        };
        local.decisions.push(match why_scalar.or(outcome.as_ref().err().cloned()) {
            Some(reason) => of_vectors.refused("not vectorized", reason),
            None => Decision { pass: of_vectors.pass, ..of_loop.clone() },
        });
        local.decisions.push(of_loop);
        chosen.extend(outcome);
    }
    let changed = !chosen.is_empty();
    // Only now, since what is known of the blocks goes stale. Each exit leads to a preheader or no loop at all.
    for (candidate, Choice { plan, fast }) in chosen {
        match fast {
            Fast::Loop(body) => build::add_fast_loop(function, &candidate, plan, &body),
            Fast::Call(idiom) => idiom.apply(function, &candidate, plan.guard),
        }
    }
    if changed {
        restore_ssa(function);
    }
    changed
}

/// By the header of the loop that defines them.
fn values_used_outside(
    function: &Function,
    definitions: &Definitions,
    loops: &[&Loop],
) -> SecondaryMap<Block, Vec<Value>> {
    let (mut header_of, mut found) =
        (SecondaryMap::<Block, Option<Block>>::new(), SecondaryMap::<Block, Vec<Value>>::new());
    loops.iter().for_each(|it| it.blocks.iter().for_each(|&block| header_of[block] = Some(it.header)));
    for (block, data) in &function.blocks {
        for used in data.uses() {
            let home = definitions.block(used).and_then(|home| header_of[home]);
            home.filter(|_| home != header_of[block]).into_iter().for_each(|header| found[header].push(used));
        }
    }
    found
}

fn examine<'a>(
    function: &Function,
    cfg: &Cfg,
    definitions: &Definitions,
    form: &'a Loop,
    used_outside: Vec<Value>,
    local: &Local<'a>,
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
    let (size, knobs) = (form.size(function), local.knobs);
    if size > knobs.unroll_size {
        return Err(format!("it has {size} > {} instructions (unroll.size)", knobs.unroll_size).into());
    }
    let iterations = share(form.count(function), form.entry_edge(function).count);
    let trips = histogram(function, form, local.probes).filter(|trips| trips.fits(iterations));
    let typical = trips.map_or(iterations, |trips| trips.typical().max(iterations));
    if function.measured && typical < knobs.unroll_iterations {
        let iterations = figures::compare(typical, 1, knobs.unroll_iterations, false);
        return Err(by_counts(format!("it takes {iterations} iterations at a time (unroll.turns)")));
    }
    let above = |&block: &Block| cfg.dominators().parent(block).filter(|_| block != form.header);
    let mut spine: Vec<Block> = std::iter::successors(Some(back.from), above).collect();
    spine.reverse();
    let used_after = used_outside.iter().copied().chain(function.blocks[back.from].terminator.uses()).collect();
    let induction = Induction::new(function, definitions, form);
    Ok(Candidate { form, back, spine, induction, size, iterations, trips, typical, used_outside, used_after })
}

/// It is of a test's bound, so it only serves if that test is what nearly always ends the loop.
fn histogram<'a>(function: &Function, of: &Loop, probes: &'a Probes) -> Option<Trips<'a>> {
    let tests = of.blocks.iter().map(|&block| &function.blocks[block].terminator);
    let leaves = |edge: &Edge| !of.blocks.contains(&edge.target) && edge.count >= 0.9 * of.entry_edge(function).count;
    tests.filter(|test| test.edges.iter().any(leaves)).find_map(|test| probes.seen(test.pos)?.trips())
}

/// A call of the C library, or vectors, with what their guard has to test.
fn choose_wide(function: &mut Function, of: &Candidate, mut plan: Versioning, local: &Local) -> Result<Choice, Reason> {
    if !local.knobs.unroll_vectors {
        return Err("vectors are turned off".into());
    }
    let flat = Flat::new(function, local.decls, of, &mut plan)?;
    if let Some(idiom) = idiom::recognize(function, &flat) {
        return Ok(Choice { plan, fast: Fast::Call(idiom) });
    }
    let body = vectorize::vectorize(function, local, flat, &mut plan)?;
    Ok(Choice { plan, fast: Fast::Loop(body) })
}

fn choose(
    function: &mut Function,
    of: &Candidate,
    facts: &Facts,
    local: &Local,
    why_scalar: &mut Option<Reason>,
) -> Result<Choice, Reason> {
    let (knobs, size) = (local.knobs, of.size);
    let plan = Versioning::plan(function, of, facts);
    if plan.guard.divides && plan.checks == 0 && !function.measured {
        return Err(by_counts("its guard would take a division, and remove no check"));
    }
    let (mut body, plan) = match choose_wide(function, of, plan.clone(), local) {
        Ok(Choice { plan, fast: Fast::Loop(body) }) => (body, plan),
        Ok(call) => return Ok(call),
        Err(reason) => {
            *why_scalar = Some(reason);
            (Body::plain(function, of, &plan), plan)
        }
    };
    if plan.guard.iterations.is_some() {
        // The iterations that are left over run in the original, so only a long loop can afford to leave many.
        let lengths = if function.measured { of.typical / knobs.unroll_long_iterations } else { 0.0 };
        let most =
            if body.lanes > 2 { (8.0 * lengths).clamp(4.0, 64.0) as u32 } else { 4 << u32::from(lengths >= 1.0) };
        let leaves_few = |factor| of.trips.is_none_or(|trips| trips.left_over(factor) <= knobs.unroll_left_over);
        let fits = |copies: &u32| {
            copies * body.size() <= knobs.unroll_body_size
                && copies * body.lanes <= most
                && leaves_few(copies * body.lanes)
        };
        body.copies = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
    }
    // One test in ten instructions is about what a wide CPU hides.
    if body.factor() == 1 && 10 * (size - body.size().min(size)) < size.max(11) {
        return Err("too little of it can be settled before it starts".into());
    }
    // A low mean may hide long runs, so a short loop is credited with every iteration beyond the first of each entry.
    if function.measured && of.typical < knobs.unroll_short_iterations {
        let saved = f64::from(size) - f64::from(body.size()) / f64::from(body.lanes);
        let (gain, cost) = (saved * (of.iterations - 1.0), plan.guard.steps.len() as f64);
        if gain < cost {
            let (iterations, test) = (figures::rounded(of.iterations), figures::compare(gain, 1, cost, false));
            return Err(by_counts(format!(
                "at {iterations} iterations a time it could save {test} instructions for its guard (unroll.short-turns)"
            )));
        }
    }
    Ok(Choice { plan, fast: Fast::Loop(body) })
}

fn describe(decision: Decision, of: &Candidate, Choice { plan, fast }: &Choice) -> Decision {
    let decision = decision.with_numbers(&[("turns", of.iterations), ("checks_removed", plan.checks as f64)]);
    let decision = decision.with_numbers(of.trips.map(|_| ("typical_turns", of.typical)).as_slice());
    let body = match fast {
        Fast::Loop(body) => body,
        Fast::Call(idiom) => {
            return decision.applied("left to the C library", format!("it does what `{}` does", idiom.name()));
        }
    };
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
    decision.with_numbers(&[("factor", body.factor().into())]).applied(outcome, reason)
}
