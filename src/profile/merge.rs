//! Adds profiles together, even those of different versions of a program.
//!
//! Equal functions are added. Each version of an edited function is kept, and is repaired when the profile is used.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::shape::{FunctionShape, IndirectCall, Layout};
use super::{Kind, Profile};

/// There is a weight for each profile, and at least one profile. To normalize is to give each as much work as the
/// largest has before the weights apply, so that a short run is not drowned by a long one.
pub fn merge(profiles: &[Profile], weights: &[f64], normalize: bool) -> Profile {
    let mut factors = weights.to_vec();
    if normalize {
        let works: Vec<f64> = profiles.iter().map(|profile| profile.summary().work().max(1.0)).collect();
        let most = works.iter().copied().fold(0.0, f64::max);
        factors.iter_mut().zip(works).for_each(|(factor, work)| *factor *= most / work);
    }
    // Keeping the layout lets later runs of the same build add to the result.
    let (layout, counters) = if profiles.iter().all(|profile| profile.layout == profiles[0].layout) {
        let mut sums = vec![0; profiles[0].counters.len()];
        profiles.iter().zip(factors).for_each(|(profile, factor)| add(&mut sums, &profile.counters, factor));
        (profiles[0].layout.clone(), sums)
    } else {
        let mut union = Union::default();
        profiles.iter().zip(factors).for_each(|(profile, factor)| union.add(profile, factor));
        union.finish()
    };
    let samples = profiles.iter().filter_map(Profile::samples).reduce(u64::saturating_add);
    let kind = samples.map_or(Kind::Instrumented, |samples| Kind::Sampled { samples });
    Profile { kind, layout, runs: profiles.iter().map(|profile| profile.runs).fold(0, u64::saturating_add), counters }
}

/// A whole factor is exact, and no other makes code that ran look as if it had not.
fn scaled(count: u64, factor: f64) -> u64 {
    if factor.fract() == 0.0 || count == 0 {
        count.saturating_mul(factor as u64)
    } else {
        ((count as f64 * factor).round() as u64).max(1)
    }
}

fn add(sums: &mut [u64], counts: &[u64], factor: f64) {
    sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum = sum.saturating_add(scaled(count, factor)));
}

/// Gives each distinct key the next number.
fn number<K: Hash + Eq>(numbers: &mut FxHashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

#[derive(Default)]
struct Union<'a> {
    files: FxHashMap<&'a str, u32>,
    /// By name, hash and number of arcs.
    numbers: FxHashMap<(&'a str, u64, usize), u32>,
    functions: Vec<Summed>,
}

struct Summed {
    shape: FunctionShape,
    arcs: Vec<u64>,
    /// For each indirect call, by its block and ordinal, how often it reached each function.
    targets: BTreeMap<(u32, u32), BTreeMap<u32, u64>>,
}

impl<'a> Union<'a> {
    fn add(&mut self, profile: &'a Profile, factor: f64) {
        let layout = &profile.layout;
        let numbers: Vec<u32> = layout.functions.iter().map(|shape| self.function(layout, shape)).collect();
        for (counts, &number) in profile.functions().zip(&numbers) {
            let summed = &mut self.functions[number as usize];
            add(&mut summed.arcs, &counts.arcs, factor);
            let calls = counts.shape.indirect_calls.iter().zip(&counts.targets);
            for (call, row) in calls.filter(|(call, _)| (call.block as usize) < summed.shape.blocks.len()) {
                let sums = summed.targets.entry((call.block, call.ordinal)).or_default();
                let reached = layout.target_sets[call.target_set as usize].iter().zip(*row).filter(|it| *it.1 > 0);
                for (&target, &count) in reached {
                    let sum = sums.entry(numbers[target as usize]).or_default();
                    *sum = sum.saturating_add(scaled(count, factor));
                }
            }
        }
    }

    fn function(&mut self, layout: &'a Layout, shape: &'a FunctionShape) -> u32 {
        let found = number(&mut self.numbers, (&shape.name, shape.hash, shape.counted.len()));
        if found as usize == self.functions.len() {
            let file = number(&mut self.files, layout.file_of(shape));
            let shape = FunctionShape { file, indirect_calls: Vec::new(), ..shape.clone() }.with_every_arc_counted();
            self.functions.push(Summed { arcs: vec![0; shape.counted.len()], shape, targets: BTreeMap::new() });
        }
        found
    }

    fn finish(self) -> (Layout, Vec<u64>) {
        let mut layout = Layout { files: vec![String::new(); self.files.len()], ..Layout::default() };
        self.files.into_iter().for_each(|(file, number)| layout.files[number as usize] = file.into());
        let mut counters = Vec::new();
        for Summed { mut shape, arcs, targets } in self.functions {
            counters.extend(arcs);
            for ((block, ordinal), reached) in targets {
                shape.indirect_calls.push(IndirectCall { block, ordinal, target_set: layout.target_sets.len() as u32 });
                layout.target_sets.push(reached.keys().copied().collect());
                counters.extend(reached.values());
            }
            layout.functions.push(shape);
        }
        counters.resize(layout.counter_count(), 0);
        (layout, counters)
    }
}

impl Profile {
    /// The functions of which it holds more than one version.
    pub fn functions_in_versions(&self) -> BTreeSet<&str> {
        let mut seen = BTreeSet::new();
        self.layout.functions.iter().map(|shape| &*shape.name).filter(|name| !seen.insert(*name)).collect()
    }
}
