//! Sampled profiles: from the time spent in optimized code to the counts of the blocks as they were lowered.
//!
//! A sample lands in a block of the optimized program. Its samples over its cost estimate how often it ran, and flow
//! inference makes those estimates agree. A lowered block then ran as often as all the copies of one of its
//! instructions did together. Passes remove some copies and hoist others, so the instruction with the highest sum is
//! believed, and flow inference runs again for the blocks that have no instruction left.
//!
//! A sample also knows the call that its function will return to, and each instruction the calls that it was inlined at.
//! Together they are the top of the source's call stack, which gives calling contexts and the targets of indirect calls.

mod counters;
mod witnesses;

pub use counters::SampleCounters;
pub use witnesses::Unoptimized;

use serde::{Deserialize, Serialize};

use super::infer::{Evidence, connect, infer};
use super::layout::Layout;
use super::min_cost::Seen;
use super::shape::FunctionShape;
use super::{Kind, Profile};

/// Where a `-g` build keeps its table of addresses, and then the header that a sampled profile of it would have.
pub const SAMPLE_SECTION: &str = ".debug_kelvin";
/// `SAMPLE_NANOSECONDS` in `runtime/sample.c`.
pub const SAMPLE_NANOSECONDS: f64 = 1e6;
/// Roughly what a processor does. Only ratios of counts matter, so it need not be this one's.
pub const INSTRUCTIONS_PER_NANOSECOND: f64 = 6.0;

/// What a sampled profile remembers of the optimized program. It has a counter for each block of `code`, after counter
/// 0 for the samples that fall anywhere else.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct CodeMap {
    /// A block's size is its cost. A function is there again for each call that is [told apart](SampleCounters).
    pub code: Vec<FunctionShape>,
    pub witnesses: Vec<Witness>,
    pub arrivals: Vec<Arrival>,
}

/// What became of one instruction of a lowered block.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Witness {
    /// An index into the layout's functions.
    pub function: u32,
    pub block: u32,
    /// No pass would move it to code that runs more or less often.
    pub is_pinned: bool,
    /// The counter of the block that holds each copy.
    pub copies: Vec<u32>,
    /// The [version](FunctionShape::versions) that each copy belongs to. The file has them apart.
    #[serde(skip)]
    pub versions: Vec<u32>,
}

/// The copies of an instruction that opens a function, which ran because one indirect call reached it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Arrival {
    /// The caller, its version, which of its indirect calls it is, and which member of that call's target set.
    pub function: u32,
    pub version: u32,
    pub call: u32,
    pub column: u32,
    pub copies: Vec<u32>,
}

impl CodeMap {
    pub fn counter_count(&self) -> usize {
        1 + self.code.iter().map(|function| function.blocks.len()).sum::<usize>()
    }

    /// The profile that the samples on each counter imply, if each stands for this much time.
    pub fn estimate(&self, layout: Layout, runs: u64, samples: &[u64], nanoseconds: f64) -> Profile {
        let mut counts = vec![0];
        for function in &self.code {
            let seen = function.blocks.iter().zip(&samples[counts.len()..]).map(|(block, &samples)| {
                let (instructions, cost) =
                    (samples as f64 * nanoseconds * INSTRUCTIONS_PER_NANOSECOND, block.size.max(1));
                // A long block would have caught more samples, so its count is the better known.
                Some(Seen::new((instructions / f64::from(cost)) as u64, cost))
            });
            let arcs = infer(function, &Evidence { blocks: seen.collect(), ..Evidence::none(function) });
            counts.extend(function.block_counts(&arcs));
        }
        let mut witnesses = vec![Vec::new(); layout.functions.len()];
        self.witnesses.iter().for_each(|witness| witnesses[witness.function as usize].push(witness));
        let mut versions: Vec<Vec<Vec<u64>>> =
            layout.functions.iter().zip(&witnesses).map(|(shape, own)| arcs_of_versions(shape, own, &counts)).collect();
        for (shape, versions) in layout.functions.iter().zip(&mut versions) {
            versions.iter_mut().for_each(|counters| counters.resize(layout.counters_of(shape), 0));
        }
        for Arrival { function, version, call, column, copies } in &self.arrivals {
            let shape = &layout.functions[*function as usize];
            let rows: usize = shape.indirect_calls[..*call as usize].iter().map(|it| layout.row_length(it)).sum();
            let best =
                &mut versions[*function as usize][*version as usize][shape.counted.len() + rows + *column as usize];
            *best = sum(copies.iter(), &counts).max(*best);
        }
        let mut counters = versions.concat().concat();
        counters.resize(layout.counter_count(), 0);
        let samples = samples[1..].iter().copied().fold(0, u64::saturating_add);
        Profile { kind: Kind::Sampled { samples }, counters, layout, runs }
    }
}

fn sum<'a>(copies: impl Iterator<Item = &'a u32>, counts: &[u64]) -> u64 {
    copies.map(|&copy| counts[copy as usize]).fold(0, u64::saturating_add)
}

/// All the samples together say most about the whole, so each context only takes its part out of that.
fn arcs_of_versions(shape: &FunctionShape, witnesses: &[&Witness], counts: &[u64]) -> Vec<Vec<u64>> {
    let mut versions = vec![infer_arcs(shape, witnesses, |witness| sum(witness.copies.iter(), counts))];
    for version in 1..shape.versions() as u32 {
        let own =
            |it: &Witness| sum(it.copies.iter().zip(&it.versions).filter(|it| *it.1 == version).map(|it| it.0), counts);
        let present: Vec<&Witness> = witnesses.iter().copied().filter(|it| it.versions.contains(&version)).collect();
        let mut arcs = infer_arcs(shape, &present, own);
        for (part, rest) in arcs.iter_mut().zip(&mut versions[0]) {
            *part = (*part).min(*rest);
            *rest -= *part;
        }
        versions.push(arcs);
    }
    versions
}

fn infer_arcs(shape: &FunctionShape, witnesses: &[&Witness], count_of: impl Fn(&Witness) -> u64) -> Vec<u64> {
    let mut evidence = Evidence::none(shape);
    for witness in witnesses {
        let count = count_of(witness);
        // Copies may have been removed, so a count is more likely to be too low than too high.
        let seen =
            if witness.is_pinned { Seen { count, raise: 2, lower: 8 } } else { Seen { count, raise: 1, lower: 2 } };
        let best = &mut evidence.blocks[witness.block as usize];
        *best = best.filter(|best| (best.count, best.lower) >= (count, seen.lower)).or(Some(seen));
    }
    let mut arcs = infer(shape, &evidence);
    connect(shape, &mut arcs);
    arcs
}
