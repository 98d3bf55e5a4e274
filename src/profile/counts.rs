//! A profile, and the count of every block and edge that its counters imply.

use super::block_work;
use super::flow_graph::Arc;
use super::layout::Layout;
use super::shape::FunctionShape;
use crate::ir::Call;

/// With fewer samples than this, a block that takes 1% of the time is easily missed.
const ENOUGH_SAMPLES: u64 = 200;
/// Training did next to nothing if it ran fewer instructions than the first of these, or fewer than the second and
/// reached under a quarter of the blocks, as when a program only prints its usage.
const TRIVIAL_WORK: f64 = 1e3;
const LITTLE_WORK: f64 = 1e5;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Instrumented,
    /// The counts are estimated from this many samples in the program's own code.
    Sampled {
        samples: u64,
    },
}

#[derive(Clone, PartialEq, Debug)]
pub struct Profile {
    pub kind: Kind,
    pub layout: Layout,
    pub runs: u64,
    /// Summed over all runs.
    pub counters: Vec<u64>,
}

#[derive(Clone)]
pub struct FunctionCounts<'a> {
    pub shape: &'a FunctionShape,
    pub entry: u64,
    /// How often each block started.
    pub blocks: Vec<u64>,
    /// For each of the shape's arcs.
    pub arcs: Vec<u64>,
    /// For each counted statement of the shape's stops.
    statement_counters: Vec<u64>,
    /// For each of the shape's indirect calls, how often it reached each member of its target set.
    pub targets: Vec<Vec<u64>>,
    /// The counters of each of the shape's probes.
    pub probes: Vec<Vec<u64>>,
    layout: &'a Layout,
    /// Those of all its versions.
    counters: &'a [u64],
}

impl<'a> FunctionCounts<'a> {
    /// The sum of the [versions](FunctionShape::versions) whose numbers are wanted.
    fn new(layout: &'a Layout, shape: &'a FunctionShape, counters: &'a [u64], wanted: impl Fn(usize) -> bool) -> Self {
        let mut sums = vec![0u64; layout.counters_of(shape)];
        for (_, version) in counters.chunks(sums.len().max(1)).enumerate().filter(|it| wanted(it.0)) {
            sums.iter_mut().zip(version).for_each(|(sum, &count)| *sum = sum.saturating_add(count));
        }
        let mut rest = sums.into_iter();
        let mut take = |count: usize| Vec::from_iter(rest.by_ref().take(count));
        let arcs = solve(shape, &take(shape.counted_arcs()));
        let statement_counters = take(shape.counted_statements());
        let targets = shape.indirect_calls.iter().map(|call| take(layout.row_length(call))).collect();
        let probes = shape.probes.iter().map(|probe| take(probe.kind.counters())).collect();
        let (entry, blocks) = (arcs[0], shape.block_counts(&arcs));
        FunctionCounts { shape, entry, blocks, arcs, statement_counters, targets, probes, layout, counters }
    }

    /// The part that one version counted. The first is that of the calls which fit no context.
    pub fn of_version(&self, number: usize) -> FunctionCounts<'a> {
        FunctionCounts::new(self.layout, self.shape, self.counters, |version| version == number)
    }

    /// The part that these calls led to, whatever led to them.
    pub fn in_context(&self, path: &[Call<u32>]) -> FunctionCounts<'a> {
        let fits = |version: usize| version > 0 && self.shape.contexts[version - 1].starts_with(path);
        FunctionCounts::new(self.layout, self.shape, self.counters, fits)
    }

    pub fn work_of(&self, block: usize) -> f64 {
        block_work(self.blocks[block] as f64, self.shape.blocks[block].size)
    }

    pub fn work(&self) -> f64 {
        (0..self.blocks.len()).map(|block| self.work_of(block)).sum()
    }

    /// For each block, how often each of its statements started. That falls along a block in which runs ended.
    pub fn statements(&self) -> Vec<Vec<u64>> {
        let shape = self.shape;
        let mut statements: Vec<Vec<u64>> =
            shape.blocks.iter().zip(&self.blocks).map(|(block, &count)| vec![count; block.statements.len()]).collect();
        let mut left = vec![0u64; shape.blocks.len() + 1];
        for (arc, &count) in shape.arcs().zip(&self.arcs) {
            left[shape.ends(arc).0] = left[shape.ends(arc).0].saturating_add(count);
        }
        let mut counters = self.statement_counters.iter();
        for stop in &shape.stops {
            let block = stop.block as usize;
            let mut steps = stop.counted.iter().zip(counters.by_ref()).collect::<Vec<_>>().into_iter().peekable();
            let mut count = self.blocks[block];
            for (index, started) in (0..).zip(&mut statements[block]) {
                count = steps.next_if(|step| *step.0 == index).map_or(count, |step| *step.1);
                *started = if index < stop.first_after { count } else { left[block] };
            }
        }
        statements
    }
}

impl Profile {
    pub fn samples(&self) -> Option<u64> {
        if let Kind::Sampled { samples } = self.kind { Some(samples) } else { None }
    }

    pub fn is_sampled(&self) -> bool {
        self.samples().is_some()
    }

    /// Why it says too little to optimize by, if it does.
    pub fn shortcoming(&self) -> Option<String> {
        if let Some(samples) = self.samples() {
            return (samples < ENOUGH_SAMPLES).then(|| {
                format!("the profile has too few samples ({samples}, and it needs {ENOUGH_SAMPLES}): train for a few seconds")
            });
        }
        let summary = self.summary();
        let (work, ran) = (summary.work(), summary.cutoff(100.0).blocks);
        let blocks: usize = self.layout.functions.iter().map(|function| function.blocks.len()).sum();
        (work < TRIVIAL_WORK || (work < LITTLE_WORK && ran < blocks / 4)).then(|| {
            format!("training did next to nothing (about {work} instructions, in {ran} of {blocks} blocks): train on typical input")
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionCounts<'_>> {
        let mut rest = &self.counters[..];
        self.layout.functions.iter().map(move |shape| {
            let own = rest.split_off(..self.layout.counters_of(shape) * shape.versions());
            FunctionCounts::new(&self.layout, shape, own.expect("the layout and the counters agree"), |_| true)
        })
    }
}

/// Works out the uncounted arcs, which form a tree: a leaf's one unknown arc is whatever balances it. A run that a
/// signal killed leaves the balance slightly off, so a result below zero is taken as zero.
fn solve(shape: &FunctionShape, counters: &[u64]) -> Vec<u64> {
    let arcs: Vec<Arc> = shape.arcs().collect();
    let mut counts = vec![0; arcs.len()];
    let mut surplus = vec![0i128; shape.blocks.len() + 1];
    // How many arcs of each node are unknown, and the XOR of their numbers, which names the last one left.
    let mut unknown = vec![(0, 0); surplus.len()];
    let mut counters = counters.iter();
    for (index, &arc) in arcs.iter().enumerate() {
        let (from, to) = shape.ends(arc);
        if shape.counted[index] {
            counts[index] = *counters.next().expect("a counted arc has a counter");
            surplus[from] -= i128::from(counts[index]);
            surplus[to] += i128::from(counts[index]);
        } else {
            for end in [from, to] {
                unknown[end] = (unknown[end].0 + 1, unknown[end].1 ^ index);
            }
        }
    }
    // Neither the outside nor a block in which runs may end need balance.
    let mut balances = vec![true; surplus.len()];
    balances[shape.blocks.len()] = false;
    shape.stops.iter().for_each(|stop| balances[stop.block as usize] = false);
    let is_leaf = |unknown: &[(u32, usize)], node: usize| balances[node] && unknown[node].0 == 1;
    let mut leaves: Vec<usize> = (0..shape.blocks.len()).filter(|&node| is_leaf(&unknown, node)).collect();
    while let Some(leaf) = leaves.pop() {
        if !is_leaf(&unknown, leaf) {
            continue;
        }
        let index = unknown[leaf].1;
        let (from, to) = shape.ends(arcs[index]);
        let count = if from == leaf { surplus[leaf] } else { -surplus[leaf] };
        counts[index] = count.clamp(0, u64::MAX.into()) as u64;
        surplus[from] -= count;
        surplus[to] += count;
        for end in [from, to] {
            unknown[end] = (unknown[end].0 - 1, unknown[end].1 ^ index);
            leaves.push(end);
        }
    }
    counts
}
