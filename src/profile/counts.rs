//! A profile, and the count of every block and edge that its counters imply.

use std::collections::BTreeMap;

use super::shape::{Arc, FunctionShape, Layout};

#[derive(Clone, PartialEq, Debug)]
pub struct Profile {
    pub layout: Layout,
    pub runs: u64,
    /// Summed over all runs.
    pub counters: Vec<u64>,
}

pub struct FunctionCounts<'a> {
    pub shape: &'a FunctionShape,
    pub entry: u64,
    /// How often each block started.
    pub blocks: Vec<u64>,
    /// For each of the shape's arcs.
    pub arcs: Vec<u64>,
    /// For each of the shape's indirect calls, how often it reached each member of its target set.
    pub targets: Vec<&'a [u64]>,
}

impl FunctionCounts<'_> {
    /// Each block's count times its size: roughly the instructions that it executed.
    pub fn work(&self) -> f64 {
        self.blocks
            .iter()
            .zip(&self.shape.blocks)
            .map(|(&count, block)| count as f64 * f64::from(block.size.max(1)))
            .sum()
    }
}

impl Profile {
    pub fn functions(&self) -> impl Iterator<Item = FunctionCounts<'_>> {
        let mut rest = &self.counters[..];
        let mut take = move |count: usize| rest.split_off(..count).expect("the layout and the counters agree");
        self.layout.functions.iter().map(move |shape| {
            let arcs = solve(shape, take(shape.counted.iter().filter(|&&counted| counted).count()));
            let mut blocks = vec![0u64; shape.blocks.len()];
            for (arc, &count) in shape.arcs().zip(&arcs) {
                if let Some(block) = blocks.get_mut(shape.ends(arc).1) {
                    *block = block.saturating_add(count);
                }
            }
            let targets = shape.indirect_calls.iter().map(|call| take(self.layout.row_length(call))).collect();
            FunctionCounts { shape, entry: arcs[0], blocks, arcs, targets }
        })
    }

    /// How often the first statement of each line started, summed over template instances.
    pub fn line_counts(&self) -> BTreeMap<(&str, u32), u64> {
        let mut first_statements: BTreeMap<(&str, u32), (u32, u64)> = BTreeMap::new();
        for function in self.functions() {
            for (block, &count) in function.shape.blocks.iter().zip(&function.blocks) {
                for &(line, column) in &block.statements {
                    let file = self.layout.files.get(function.shape.file as usize).map_or("", String::as_str);
                    let first = first_statements.entry((file, line)).or_insert((column, 0));
                    if column < first.0 {
                        *first = (column, count);
                    } else if column == first.0 {
                        first.1 = first.1.saturating_add(count);
                    }
                }
            }
        }
        first_statements.into_iter().map(|(line, (_, count))| (line, count)).collect()
    }
}

/// Works out the uncounted arcs, which form a tree: a leaf's one unknown arc is whatever balances it. A run that died
/// leaves the balance slightly off, so a result below zero is taken as zero.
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
            [from, to].into_iter().for_each(|end| unknown[end] = (unknown[end].0 + 1, unknown[end].1 ^ index));
        }
    }
    // The outside is never balanced: a run that died did not come back to it.
    let is_leaf = |unknown: &[(u32, usize)], node: usize| node < shape.blocks.len() && unknown[node].0 == 1;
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
