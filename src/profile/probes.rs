//! Probes: what a profile records of a loop, a branch, a growing array or a new object, beyond how often it ran.
//!
//! A probe is a few counters at a place in the lowered code. Like all counters they only ever rise, so runs add up and
//! survive a signal. The place's [`Pos`] carries the probe's number through the passes. In an instrumented build that tells
//! `passes/count/observe/` where to count, and in a guided one it tells each pass what was seen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::shape::{FunctionShape, numbered_calls};
use super::trips::Trips;
use super::{FunctionCounts, Profile};
use crate::analysis::Definitions;
use crate::ir::{
    Binary, Block, BlockData, Callee, Flow, Func, Function, Inst, Module, Op, Pos, ProbeKind, Probes, Seen,
};

/// One object in 2 to this power is watched.
pub const WATCH_BITS: i64 = 4;
/// An object with fewer words is not likely to outgrow a line of the cache, even once others lie in it.
const WATCHED_WORDS: usize = 4;
/// A branch that was watched fewer times than this may only have shown its predictor warming up.
const ENOUGH_OUTCOMES: f64 = 200.0;

/// The order of the fields is that of [the file](super::file).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct ProbeShape {
    pub block: u32,
    /// Which of the block's instructions with such a probe it is, or 0.
    pub ordinal: u32,
    pub kind: ProbeKind,
    pub line: u32,
}

impl ProbeShape {
    /// Those of a freshly lowered function, whose odds have been estimated.
    pub fn all(function: &Function) -> Vec<ProbeShape> {
        let (cfg, definitions, mut probes) = (function.cfg(), Definitions::new(function), Vec::new());
        for (block, data) in &function.blocks {
            let probe = |ordinal, kind, pos: Pos| ProbeShape { block: block.as_u32(), ordinal, kind, line: pos.line };
            for kind in [ProbeKind::Growth, ProbeKind::Alive] {
                probes.extend((0..).zip(sites(data, kind)).map(|(ordinal, it)| probe(ordinal, kind, it.1.pos)));
            }
            let branch = &data.terminator;
            if branch.flow != Flow::Branch || branch.edges.iter().any(|edge| edge.count == 0.0) {
                continue;
            }
            let compares = |test: &Inst| matches!(test.op, Op::Binary(Binary::Lt | Binary::Le | Binary::Ne));
            if !data.successors().any(|next| cfg.loops().exits(block, next)) {
                probes.push(probe(0, ProbeKind::Misses, branch.pos));
            } else if definitions.inst(branch.args[0]).is_some_and(compares) {
                probes.push(probe(0, ProbeKind::Trips, branch.pos));
            }
        }
        probes
    }

    /// An edit elsewhere moves it to another line.
    pub fn without_line(self) -> ProbeShape {
        ProbeShape { line: 0, ..self }
    }

    /// Its place in the block that its own has become, if that still has one.
    pub fn place_in(&self, function: &Function, block: Block) -> Option<Place> {
        let data = &function.blocks[block];
        let index = match self.kind {
            ProbeKind::Growth | ProbeKind::Alive => sites(data, self.kind).nth(self.ordinal as usize)?.0,
            _ if data.terminator.flow == Flow::Branch && !data.terminator.guessed => data.insts.len(),
            _ => return None,
        };
        Some((block, index))
    }
}

fn sites(block: &BlockData, kind: ProbeKind) -> impl Iterator<Item = (usize, &Inst)> {
    block.insts.iter().enumerate().filter(move |(_, inst)| match inst.op {
        Op::Reserve(_) => kind == ProbeKind::Growth,
        Op::New(..) => kind == ProbeKind::Alive && inst.args.len() >= WATCHED_WORDS,
        _ => false,
    })
}

/// A block of lowered code, and the index of an instruction or, after the last, of the terminator.
pub type Place = (Block, usize);

impl Seen {
    /// With a negative factor it takes a part off the whole.
    pub fn add(&mut self, other: &Seen, factor: f64) {
        let add = |sum: &mut f64, count: f64| *sum = (*sum + factor * count).max(0.0);
        match (self, other) {
            (Seen::Targets(sums), Seen::Targets(counts)) => {
                counts.iter().for_each(|(&target, &count)| add(sums.entry(target).or_default(), count));
            }
            (Seen::Counters(kind, sums), Seen::Counters(other_kind, counts)) if kind == other_kind => {
                sums.iter_mut().zip(counts).for_each(|(sum, &count)| add(sum, count));
            }
            _ => {}
        }
    }

    /// From 0 for the same behaviour to 1 for nothing in common.
    pub fn distance(&self, other: &Seen) -> f64 {
        if let (Seen::Targets(own), Seen::Targets(others)) = (self, other) {
            let count = |counts: &BTreeMap<_, f64>, target| counts.get(target).copied().unwrap_or(0.0);
            let targets = own.keys().chain(others.keys().filter(|it| !own.contains_key(it)));
            distance(targets.map(|target| (count(own, target), count(others, target))))
        } else if let Some((own, others)) = self.trips().zip(other.trips()) {
            distance(own.lengths().zip(others.lengths()).map(|(own, other)| (own.1, other.1)))
        } else if let Some((own, others)) = self.miss_rate().zip(other.miss_rate()) {
            (own - others).abs()
        } else if let Some((own, others)) = self.alive().zip(other.alive()) {
            1.0 - own.min(others) / own.max(others)
        } else {
            self.growth(0.5).zip(other.growth(0.5)).map_or(0.0, |(own, others)| f64::from(own.room != others.room))
        }
    }

    pub fn targets(&self) -> Option<SiteTargets> {
        let Seen::Targets(counts) = self else { return None };
        let reached = counts.iter().filter_map(|(&target, &count)| Some((target?, count))).filter(|it| it.1 > 0.0);
        Some(SiteTargets { reached: reached.collect(), total: counts.values().sum() })
    }

    pub fn trips(&self) -> Option<Trips<'_>> {
        Trips::new(self.counters(ProbeKind::Trips)?)
    }

    /// The share of a branch's outcomes that were mispredicted.
    pub fn miss_rate(&self) -> Option<f64> {
        let &[watched, missed] = self.counters(ProbeKind::Misses)? else { return None };
        (watched >= ENOUGH_OUTCOMES).then(|| (missed / watched).min(1.0))
    }

    /// What at least this share of the arrays that grew here came to.
    pub fn growth(&self, least_share: f64) -> Option<Growth> {
        let grown = self.counters(ProbeKind::Growth)?;
        // An array grows once in each power of two, so the highest count is how many arrays there were.
        let arrays = grown.iter().copied().fold(0.0, f64::max);
        let is_usual = |count: &f64| *count > 0.0 && *count >= least_share * arrays;
        let (first, last) = (grown.iter().position(is_usual)?, grown.iter().rposition(is_usual)?);
        Some(Growth { arrays, first_room: 1 << first, room: 1 << last, share: grown[last] / arrays })
    }

    /// About how many objects of the record were alive: the upper quartile, since they are counted while their number rises.
    pub fn alive(&self) -> Option<f64> {
        let looks = self.counters(ProbeKind::Alive)?;
        let (total, mut above) = (looks.iter().sum::<f64>(), 0.0);
        let power = looks.iter().rposition(|count| {
            above += count;
            above > 0.25 * total
        })?;
        Some(f64::from(1 << power << WATCH_BITS))
    }

    fn counters(&self, wanted: ProbeKind) -> Option<&[f64]> {
        match self {
            Seen::Counters(kind, counts) if *kind == wanted => Some(counts),
            _ => None,
        }
    }
}

/// The share of one distribution that would have to move to make it the other, given each outcome's two counts.
pub fn distance(counts: impl Iterator<Item = (f64, f64)>) -> f64 {
    let counts = Vec::from_iter(counts);
    let (first, second) = counts.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    counts.iter().filter(|_| first > 0.0 && second > 0.0).map(|(a, b)| (a / first - b / second).max(0.0)).sum()
}

pub struct Growth {
    pub arrays: f64,
    /// In elements: what they first needed here, and what `share` of them came to.
    pub first_room: u32,
    pub room: u32,
    pub share: f64,
}

/// A probe of a profile that saw something, in all contexts.
pub struct Probed<'a> {
    pub file: &'a str,
    pub function: &'a FunctionShape,
    /// Of its block.
    pub count: u64,
    pub shape: ProbeShape,
    pub seen: Seen,
}

impl<'a> Probed<'a> {
    /// What it has in common with the same probe in another profile.
    pub fn key(&self) -> (&'a str, u64, ProbeShape) {
        (&self.function.name, self.function.hash, self.shape.without_line())
    }
}

impl Profile {
    /// Those whose blocks ran most first.
    pub fn probed(&self) -> Vec<Probed<'_>> {
        let mut all = Vec::new();
        for counts in self.functions() {
            let (file, function) = (self.layout.file_of(counts.shape), counts.shape);
            all.extend(counts.seen().map(|(shape, seen)| Probed {
                file,
                function,
                count: counts.blocks[shape.block as usize],
                shape,
                seen,
            }));
        }
        all.sort_by_key(|it| std::cmp::Reverse(it.count));
        all
    }
}

impl FunctionCounts<'_> {
    /// The probes that counted anything.
    pub fn seen(&self) -> impl Iterator<Item = (ProbeShape, Seen)> {
        let used = self.shape.probes.iter().zip(&self.probes).filter(|(_, counters)| counters.iter().any(|&it| it > 0));
        used.map(|(&probe, counters)| {
            (probe, Seen::Counters(probe.kind, counters.iter().map(|&it| it as f64).collect()))
        })
    }
}

#[derive(Clone, Default)]
pub struct SiteTargets {
    /// How often it reached each function that the program still has.
    pub reached: Vec<(Func, f64)>,
    /// With the calls of functions that have gone.
    pub total: f64,
}

/// For the indirect call at each position, over all instances of a template.
pub type CallTargets = BTreeMap<Pos, SiteTargets>;

fn pos_at(function: &mut Function, (block, index): Place) -> &mut Pos {
    let BlockData { insts, terminator, .. } = &mut function.blocks[block];
    insts.get_mut(index).map_or(&mut terminator.pos, |inst| &mut inst.pos)
}

impl Probes {
    pub(super) fn mark_to_record(&mut self, function: &mut Function, place: Place, kind: ProbeKind, first: usize) {
        pos_at(function, place).probe = self.add_to_record(kind, first as u32);
    }

    pub fn mark_recorded(&mut self, function: &mut Function, seen: &BTreeMap<Place, Seen>) {
        seen.iter().for_each(|(&place, seen)| pos_at(function, place).probe = self.add_recorded(seen.clone()));
    }

    /// Of freshly lowered code.
    pub fn call_targets(&self, module: &Module) -> CallTargets {
        let mut sums: BTreeMap<Pos, Seen> = BTreeMap::new();
        let calls =
            module.functions.values().flat_map(|it| it.blocks.values()).flat_map(|it| numbered_calls(module, it));
        for (.., pos) in calls.filter(|call| matches!(call.1, Callee::Indirect(_))) {
            let Some(seen) = self.seen(pos) else { continue };
            sums.entry(pos).or_insert(Seen::Targets(BTreeMap::new())).add(seen, 1.0);
        }
        sums.into_iter().filter_map(|(pos, seen)| Some((pos, seen.targets()?))).collect()
    }
}
