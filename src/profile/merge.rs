//! Adds profiles together, even those of different versions of a program.
//!
//! Equal functions of one file are added. Each version of an edited function is kept, and is repaired when the profile is used.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::layout::{Build, Layout};
use super::names::{is_library, plain_name};
use super::shape::{FunctionShape, IndirectCall, Stop};
use super::{FunctionCounts, Kind, Profile};
use crate::ir::Unreached;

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
    arcs: Vec<u64>,
    blocks: Vec<u64>,
    /// For each block, the count of each statement.
    statements: Vec<Vec<u64>>,
    may_stop: BTreeSet<u32>,
    /// For each indirect call, by its block and ordinal, how often it reached each function.
    targets: BTreeMap<(u32, u32), BTreeMap<u32, u64>>,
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
            summed.add(&counts, factor);
            for (call, row) in counts.shape.indirect_calls.iter().zip(&counts.targets) {
                let sums = summed.targets.entry((call.block, call.ordinal)).or_default();
                let reached = layout.target_sets[call.target_set as usize].iter().zip(*row).filter(|it| *it.1 > 0);
                for (&target, &count) in reached {
                    let sum = sums.entry(numbers[target as usize]).or_default();
                    *sum = sum.saturating_add(scaled(count, factor));
                }
            }
        }
    }

    fn function(&mut self, layout: &Layout, shape: &FunctionShape, seen: &mut FxHashMap<Key, u32>) -> u32 {
        let file = self.files.insert_full(layout.file_of(shape).to_owned()).0 as u32;
        let key = (file, plain_name(&shape.name).into_owned(), shape.hash, shape.blocks.len(), shape.counted.len());
        let earlier = *seen.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        let (number, is_new) = self.keys.insert_full((key, earlier));
        if is_new {
            let bare = FunctionShape { file, indirect_calls: Vec::new(), stops: Vec::new(), ..shape.clone() };
            self.functions.push(Summed {
                shape: bare.with_every_arc_counted(),
                arcs: vec![0; shape.counted.len()],
                blocks: vec![0; shape.blocks.len()],
                statements: shape.blocks.iter().map(|block| vec![0; block.statements.len()]).collect(),
                may_stop: BTreeSet::new(),
                targets: BTreeMap::new(),
            });
        }
        number as u32
    }

    fn finish(self) -> (Layout, Vec<u64>) {
        let (files, builds) = (Vec::from_iter(self.files), Vec::from_iter(self.builds));
        let mut layout = Layout { files, builds, unreached: Vec::from_iter(self.unreached), ..Layout::default() };
        let mut counters = Vec::new();
        for Summed { mut shape, arcs, statements, may_stop, targets, .. } in self.functions {
            counters.extend(arcs);
            for block in may_stop {
                let counts = &statements[block as usize];
                let first_after = counts.len() as u32;
                shape.stops.push(Stop { block, counted: (0..first_after).collect(), first_after });
                counters.extend(counts);
            }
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

impl Summed {
    fn add(&mut self, counts: &FunctionCounts, factor: f64) {
        for (block, started) in counts.statements().into_iter().enumerate() {
            let sums = &mut self.statements[block];
            // Format 2 has fewer lines, and one count for all those of a block.
            if started.len() > sums.len() {
                self.shape.blocks[block].statements.clone_from(&counts.shape.blocks[block].statements);
                *sums = vec![self.blocks[block]; started.len()];
            }
            let started = if started.len() == sums.len() { started } else { vec![counts.blocks[block]; sums.len()] };
            add(sums, &started, factor);
        }
        add(&mut self.arcs, &counts.arcs, factor);
        add(&mut self.blocks, &counts.blocks, factor);
        self.may_stop.extend(counts.shape.stops.iter().map(|stop| stop.block));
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
