//! Adds profiles together, even those of different versions of a program.
//!
//! Equal functions of one file are added. Each version of an edited function is kept, and is repaired when the profile is used.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::layout::{Build, Layout};
use super::names::{is_library, plain_name};
use super::probes::ProbeShape;
use super::shape::{FunctionShape, IndirectCall, Stop};
use super::{FunctionCounts, Kind, Profile};
use crate::ir::{Call, Unreached};

/// The sum with equal weights.
pub fn merge(profiles: &[Profile]) -> Profile {
    let mut sum = Sum::default();
    profiles.iter().for_each(|profile| sum.add(profile, 1.0));
    sum.finish()
}

/// The factors that give each profile as much work as the largest has before the weights apply, so that a short run is
/// not drowned by a long one.
pub fn normalized(weights: &[f64], works: &[f64]) -> Vec<f64> {
    let most = works.iter().copied().fold(1.0, f64::max);
    weights.iter().zip(works).map(|(weight, work)| weight * (most / work.max(1.0))).collect()
}

/// Takes profiles one at a time, and keeps none of them.
#[derive(Default)]
pub struct Sum {
    /// The sum while all have had one layout. Keeping that lets later runs of the same build add to the result.
    alike: Option<Profile>,
    union: Option<Union>,
    runs: u64,
    samples: Option<u64>,
}

impl Sum {
    pub fn add(&mut self, profile: &Profile, factor: f64) {
        self.runs = self.runs.saturating_add(profile.runs);
        self.samples = self.samples.into_iter().chain(profile.samples()).reduce(u64::saturating_add);
        if let Some(earlier) = self.alike.take_if(|earlier| earlier.layout != profile.layout) {
            self.union.get_or_insert_default().add(&earlier, 1.0);
        }
        if self.union.is_none() && !survives_rounding(profile, factor) {
            let union = self.union.insert(Union::default());
            if let Some(earlier) = self.alike.take() {
                union.add(&earlier, 1.0);
            }
        }
        if let Some(union) = &mut self.union {
            union.add(profile, factor);
        } else {
            let empty = || Profile { counters: vec![0; profile.counters.len()], ..profile.clone() };
            add(&mut self.alike.get_or_insert_with(empty).counters, &profile.counters, factor);
        }
    }

    pub fn finish(self) -> Profile {
        let (layout, counters) = match self.alike {
            Some(sum) => (sum.layout, sum.counters),
            None => self.union.unwrap_or_default().finish(),
        };
        let kind = self.samples.map_or(Kind::Instrumented, |samples| Kind::Sampled { samples });
        Profile { kind, layout, runs: self.runs, counters }
    }
}

/// Whether scaling the counters alone leaves it as it was which arcs ran. The other arcs are differences of counters,
/// so rounding may add to them or empty them.
fn survives_rounding(profile: &Profile, factor: f64) -> bool {
    let ran = |profile: &Profile| -> Vec<bool> {
        profile.functions().flat_map(|function| function.arcs).map(|count| count > 0).collect()
    };
    factor.fract() == 0.0 || {
        let counters = profile.counters.iter().map(|&count| scaled(count, factor)).collect();
        ran(&Profile { counters, ..profile.clone() }) == ran(profile)
    }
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

/// A function's file, plain name, hash and numbers of blocks and arcs.
type Key = (u32, String, u64, usize, usize);

#[derive(Default)]
struct Union {
    files: IndexSet<String, FxBuildHasher>,
    /// With how many functions of the same key came before it in its build.
    keys: IndexSet<(Key, u32), FxBuildHasher>,
    functions: Vec<Summed>,
    builds: IndexSet<Build, FxBuildHasher>,
    unreached: BTreeSet<Unreached>,
}

struct Summed {
    shape: FunctionShape,
    may_stop: BTreeSet<u32>,
    /// By their contexts. The first has no calls.
    versions: BTreeMap<Vec<Call<u32>>, Version>,
}

#[derive(Default)]
struct Version {
    arcs: Vec<u64>,
    blocks: Vec<u64>,
    /// For each block, the count of each statement.
    statements: Vec<Vec<u64>>,
    /// For each indirect call, by its block and ordinal, how often it reached each function.
    targets: BTreeMap<(u32, u32), BTreeMap<u32, u64>>,
    /// By their places, without their lines.
    probes: BTreeMap<ProbeShape, Vec<u64>>,
}

impl Union {
    fn add(&mut self, profile: &Profile, factor: f64) {
        let (layout, mut seen) = (&profile.layout, FxHashMap::default());
        let numbers: Vec<u32> = layout.functions.iter().map(|shape| self.function(layout, shape, &mut seen)).collect();
        for build in &layout.builds {
            let functions = build.functions.iter().map(|&index| numbers[index as usize]).collect();
            self.builds.insert(Build { functions, ..*build });
        }
        self.unreached.extend(layout.unreached.iter().cloned());
        for (counts, &number) in profile.functions().zip(&numbers) {
            let summed = &mut self.functions[number as usize];
            summed.add_shape(counts.shape);
            let renumbered = |call: &Call<u32>| call.with_caller(numbers[call.caller as usize]);
            let paths = counts.shape.contexts.iter().map(|path| path.iter().map(renumbered).collect());
            for (version, path) in std::iter::once(Vec::new()).chain(paths).enumerate() {
                let target = |set: u32, column: usize| numbers[layout.target_sets[set as usize][column] as usize];
                summed.versions.entry(path).or_default().add(&counts.of_version(version), factor, target);
            }
        }
    }

    fn function(&mut self, layout: &Layout, shape: &FunctionShape, seen: &mut FxHashMap<Key, u32>) -> u32 {
        let file = self.files.insert_full(layout.file_of(shape).to_owned()).0 as u32;
        let key = (file, plain_name(&shape.name).into_owned(), shape.hash, shape.blocks.len(), shape.counted.len());
        let earlier = *seen.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        let (number, is_new) = self.keys.insert_full((key, earlier));
        if is_new {
            let (indirect_calls, stops, probes, contexts) = Default::default();
            let shape = FunctionShape { file, indirect_calls, stops, probes, contexts, ..shape.clone() };
            let (may_stop, versions) = Default::default();
            self.functions.push(Summed { shape: shape.with_every_arc_counted(), may_stop, versions });
        }
        number as u32
    }

    fn finish(self) -> (Layout, Vec<u64>) {
        let (files, builds) = (Vec::from_iter(self.files), Vec::from_iter(self.builds));
        let mut layout = Layout { files, builds, unreached: Vec::from_iter(self.unreached), ..Layout::default() };
        let mut counters = Vec::new();
        for Summed { mut shape, may_stop, versions } in self.functions {
            for block in may_stop {
                let first_after = shape.blocks[block as usize].statements.len() as u32;
                shape.stops.push(Stop { block, counted: (0..first_after).collect(), first_after });
            }
            let mut reached: BTreeMap<(u32, u32), BTreeSet<u32>> = BTreeMap::new();
            for (&call, targets) in versions.values().flat_map(|version| &version.targets) {
                reached.entry(call).or_default().extend(targets.keys());
            }
            for ((block, ordinal), targets) in reached {
                shape.indirect_calls.push(IndirectCall { block, ordinal, target_set: layout.target_sets.len() as u32 });
                layout.target_sets.push(Vec::from_iter(targets));
            }
            versions.values().for_each(|version| version.write(&shape, &layout, &mut counters));
            shape.contexts = versions.into_keys().skip(1).collect();
            layout.functions.push(shape);
        }
        counters.resize(layout.counter_count(), 0);
        (layout, counters)
    }
}

impl Summed {
    /// An older format has fewer lines, and no probes.
    fn add_shape(&mut self, other: &FunctionShape) {
        for (own, block) in self.shape.blocks.iter_mut().zip(&other.blocks) {
            if block.statements.len() > own.statements.len() {
                own.statements.clone_from(&block.statements);
            }
        }
        if self.shape.probes.is_empty() {
            self.shape.probes.clone_from(&other.probes);
        }
        self.may_stop.extend(other.stops.iter().map(|stop| stop.block));
    }
}

impl Version {
    /// `target` gives the number in the sum of a member of a target set.
    fn add(&mut self, counts: &FunctionCounts, factor: f64, target: impl Fn(u32, usize) -> u32) {
        self.arcs.resize(counts.arcs.len(), 0);
        self.blocks.resize(counts.blocks.len(), 0);
        self.statements.resize(counts.blocks.len(), Vec::new());
        for (block, started) in counts.statements().into_iter().enumerate() {
            let sums = &mut self.statements[block];
            // Format 2 has one count for all the lines of a block.
            if started.len() > sums.len() {
                *sums = vec![self.blocks[block]; started.len()];
            }
            let started = if started.len() == sums.len() { started } else { vec![counts.blocks[block]; sums.len()] };
            add(sums, &started, factor);
        }
        add(&mut self.arcs, &counts.arcs, factor);
        add(&mut self.blocks, &counts.blocks, factor);
        for (call, row) in counts.shape.indirect_calls.iter().zip(&counts.targets) {
            let sums = self.targets.entry((call.block, call.ordinal)).or_default();
            for (column, &count) in row.iter().enumerate().filter(|it| *it.1 > 0) {
                let sum = sums.entry(target(call.target_set, column)).or_default();
                *sum = sum.saturating_add(scaled(count, factor));
            }
        }
        for (&probe, counters) in counts.shape.probes.iter().zip(&counts.probes) {
            let sums = self.probes.entry(probe.without_line()).or_insert_with(|| vec![0; counters.len()]);
            add(sums, counters, factor);
        }
    }

    fn write(&self, shape: &FunctionShape, layout: &Layout, counters: &mut Vec<u64>) {
        counters.extend(&self.arcs);
        for stop in &shape.stops {
            let (block, lines) = (stop.block as usize, stop.counted.len());
            let own = Some(self.statements[block].clone()).filter(|own| own.len() == lines);
            counters.extend(own.unwrap_or_else(|| vec![self.blocks[block]; lines]));
        }
        for call in &shape.indirect_calls {
            let count = |target| self.targets.get(&(call.block, call.ordinal))?.get(target).copied();
            counters.extend(layout.target_sets[call.target_set as usize].iter().map(|it| count(it).unwrap_or(0)));
        }
        for &probe in &shape.probes {
            let own = self.probes.get(&probe.without_line()).cloned();
            counters.extend(own.unwrap_or_else(|| vec![0; probe.kind.counters()]));
        }
    }
}

impl Profile {
    /// The user's functions of which it holds more than one version.
    pub fn functions_in_versions(&self) -> BTreeSet<&str> {
        let mut seen = FxHashSet::default();
        let own = self.layout.functions.iter().filter(|shape| !is_library(self.layout.file_of(shape)));
        own.filter(|shape| !seen.insert((shape.file, &shape.name))).map(|shape| &*shape.name).collect()
    }
}
