//! Value specialization: copies a nest of loops for the value that training usually found (Calder, Feller and Eustace, 1997).
//!
//! ```text
//!                                         if dimensions == 3:
//! for i in 0..n:                              for i in 0..n:
//!     for d in 0..dimensions:     =>              for d in 0..3:
//!         … i * dimensions + d …                      … i * 3 + d …
//!                                         else: the nest as it was
//! ```
//!
//! The value is the bound of a short loop, which `peel` can then unroll completely, or a function value that `promote` tests in
//! every iteration. It is tested once, outside as many loops as leave it alone. Sound because the copy is only entered when the
//! value is that constant.

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::analysis::{Definitions, Loop, counted_exits};
use crate::decide::{Decision, by_counts, figures};
use crate::ir::{Binary, Block, Builder, Const, Edge, Flow, Function, Op, Pos, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::{Region, share};
use crate::profile::Trips;

/// Other input may have another value, so the original keeps this share of the counts, and is optimized like hot code.
const FALLBACK_SHARE: f64 = 1.0 / 16.0;
/// All that is known of the trip count there is that it is not the usual one.
const FALLBACK_TRIPS: f64 = 14.0;
const REFUSED: &str = "not copied";

/// That a value is usually a constant.
struct Guess<'a> {
    /// The loop that gains.
    of: &'a Loop,
    value: Value,
    constant: Const,
    /// The block whose branch it settles, or ends the loop.
    test: Block,
    decision: Decision,
}

impl Guess<'_> {
    fn is_of_call(&self) -> bool {
        matches!(self.constant, Const::Func(_))
    }
}

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    if !function.measured {
        return false;
    }
    let (cfg, definitions, knobs) = (function.cfg(), Definitions::new(function), local.knobs);
    let mut guesses = Vec::new();
    for it in loops.iter().filter(|it| local.hotness.is_worth_growing(function, it.count(function), knobs)) {
        guesses.extend(usual_bound(function, &definitions, it, local));
        let own = it.blocks.iter().filter(|&&block| cfg.loops().around(block).next() == Some(it.header));
        guesses.extend(own.filter_map(|&block| usual_target(function, &definitions, it, block, local)));
    }
    // Inner loops come later in the order, and so after those around them.
    let mut nests: BTreeMap<usize, (&Loop, Vec<Guess>)> = BTreeMap::new();
    for guess in guesses {
        let around = guess.of.around_without(loops, &cfg, &definitions, [guess.value].into_iter()).into_iter();
        match around.take_while(|it| it.size(function) <= knobs.version_size && !it.has_local_objects(function)).last()
        {
            Some(nest) => nests.entry(cfg.rank(nest.header)).or_insert((nest, Vec::new())).1.push(guess),
            None if guess.is_of_call() => {}
            None => local.decisions.push(guess.decision.refused(REFUSED, "it is too large (version.size)")),
        }
    }
    let (mut taken, mut growth_left, mut chosen) = (EntitySet::new(), knobs.version_growth, Vec::new());
    for (nest, guesses) in nests.into_values() {
        let objection = match nest.size(function) {
            _ if taken.contains(nest.header) => "a loop around it has been copied for another value",
            size if size > growth_left => "the function has grown as far as it may (version.growth)",
            size => {
                growth_left -= size;
                taken.extend(nest.blocks.iter().copied());
                local.decisions.extend(guesses.iter().map(|guess| guess.decision.clone()));
                chosen.push((nest, guesses));
                continue;
            }
        };
        local.decisions.extend(guesses.into_iter().map(|guess| guess.decision.refused(REFUSED, objection)));
    }
    chosen.iter().for_each(|(nest, guesses)| copy(function, nest, guesses));
    if !chosen.is_empty() {
        restore_ssa(function);
    }
    !chosen.is_empty()
}

/// Records a refusal, if the loop is mostly short.
fn usual_bound<'a>(
    function: &Function,
    definitions: &Definitions,
    of: &'a Loop,
    local: &mut Local,
) -> Option<Guess<'a>> {
    let (test, passes, trips) = counted_exits(function, definitions, of).into_iter().find_map(|(test, passes)| {
        Some((test, passes, local.probes.seen(function.blocks[test].terminator.pos)?.trips()?))
    })?;
    let ((length, usual), knobs) = (trips.usual(), local.knobs);
    let mean = share(of.count(function), of.entry_edge(function).count);
    if passes.as_constant().is_some() || !trips.fits(mean) || trips.longer_than(Trips::EXACT as f64).0 > 0.5 {
        return None;
    }
    let decision = Decision::new("version", local.func, function.blocks[test].terminator.pos, None, of.count(function))
        .with_numbers(&[("usual_trips", length.into()), ("share", usual)]);
    let test_of_share = figures::compare_shares(usual, 0, knobs.version_share, usual >= knobs.version_share);
    let seen = by_counts(format!("its trip count is {length} in {test_of_share} of its runs (version.share)"));
    let (size, limit) = (length * of.size(function), knobs.peel_size);
    let gap = i64::from(length) - 1 - i64::from(of.is_latch(test));
    let refusal = match passes.gap.solve(gap).filter(|_| passes.speed.as_constant() == Some(1)) {
        _ if usual < knobs.version_share => seen,
        _ if of.makes_calls(function) => "it makes a call, which costs more than its tests do".into(),
        _ if size > limit => {
            format!("{length} iterations would be {size} > {limit} instructions (unroll.whole-size)").into()
        }
        None => "no one value decides its trip count: let it count up by 1 from a constant".into(),
        Some((value, bound)) => {
            let decision = decision.applied("copied for its usual trip count", seen);
            return Some(Guess { of, value, constant: Const::Int(bound), test, decision });
        }
    };
    local.decisions.push(decision.refused(REFUSED, refusal));
    None
}

fn usual_target<'a>(
    function: &Function,
    definitions: &Definitions,
    of: &'a Loop,
    block: Block,
    local: &Local,
) -> Option<Guess<'a>> {
    let branch = Some(&function.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
    let test = definitions.inst(branch.args[0])?;
    let (Op::Binary(Binary::Eq), &[value, address]) = (test.op, &test.args[..]) else { return None };
    let Const::Func(target) = function.as_const(address)? else { return None };
    let (usual, needed) = (share(branch.edges[0].count, branch.outflow()), local.knobs.version_share);
    let reason = by_counts(format!(
        "it takes {} of the calls (version.share), and the loop does not change which function is called",
        figures::compare_shares(usual, 0, needed, true)
    ));
    let decision = Decision::new("version", local.func, branch.pos, Some(target), branch.outflow())
        .with_numbers(&[("share", usual)])
        .applied("tested for once, outside the loop", reason);
    let is_repeated = branch.outflow() > local.knobs.unroll_iterations * of.entry_edge(function).count;
    (usual >= needed && is_repeated).then_some(Guess {
        of,
        value,
        constant: Const::Func(target),
        test: block,
        decision,
    })
}

fn copy(function: &mut Function, nest: &Loop, guesses: &[Guess]) {
    // The first guess at a value wins.
    let constants: BTreeMap<Value, Const> = guesses.iter().rev().map(|guess| (guess.value, guess.constant)).collect();
    let guesses = Vec::from_iter(guesses.iter().filter(|guess| constants[&guess.value] == guess.constant));
    let (entry, mut known, holds) = (nest.entry_edge(function).clone(), FxHashMap::default(), function.bool(true));
    let of_calls = guesses.iter().filter(|guess| guess.is_of_call());
    known.extend(of_calls.map(|guess| (function.blocks[guess.test].terminator.args[0], holds)));
    let (mut code, mut all_hold) = (Builder::new(function, nest.preheader, Pos::NONE), holds);
    for (&value, &constant) in &constants {
        let constant = code.function.constant(constant);
        let is_usual = code.binary(Binary::Eq, value, constant);
        all_hold = code.binary(Binary::And, all_hold, is_usual);
        known.insert(value, constant);
    }
    let mut region = Region::of(code.function, &nest.blocks);
    for used in region.blocks.iter_mut().flat_map(|(_, data)| data.uses_mut()) {
        *used = *known.get(used).unwrap_or(used);
    }
    let usual = Edge { target: region.paste(code.function, 1.0, |_| None).block(nest.header), ..entry.clone() };
    code.branch(all_hold, usual.with_count(1.0 - FALLBACK_SHARE), entry.with_count(FALLBACK_SHARE));
    make_fallback(function, nest, &guesses, constants.len() == 1);
}

/// The original now runs only when things are not as training saw them. If there is only one value, that one is not.
fn make_fallback(function: &mut Function, nest: &Loop, guesses: &[&Guess], is_only_value: bool) {
    for &block in &nest.blocks {
        let pos = &mut function.blocks[block].terminator.pos;
        *pos = pos.without_probe();
    }
    for guess in guesses {
        let test = &mut function.blocks[guess.test].terminator;
        if !guess.is_of_call() {
            let stays = |edge: &Edge| guess.of.blocks.contains(&edge.target);
            test.edges.iter_mut().for_each(|edge| edge.count = if stays(edge) { FALLBACK_TRIPS - 1.0 } else { 1.0 });
        } else if is_only_value {
            test.always_take(1);
        } else {
            test.edges.iter_mut().for_each(|edge| edge.count = 1.0);
        }
    }
}
