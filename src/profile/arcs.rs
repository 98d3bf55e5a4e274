//! A function's counts as a list, in the order of [`FunctionShape::arcs`](super::shape::FunctionShape::arcs).

use crate::analysis::{estimate_branches, rebalance};
use crate::ir::Function;

/// The least odds that [`estimates`] gives an edge.
const UNLIKELY: f64 = 0.001;
/// How many runs of the estimates [`write_inferred`] mixes in. Too few to make anything warm.
const TRACE: f64 = 0.01;

pub fn read(function: &Function) -> Vec<f64> {
    let (counts, mut arcs) = (function.block_counts(), vec![function.entry_count]);
    for (block, data) in &function.blocks {
        let terminator = &data.terminator;
        if terminator.flow.suspend().is_some() || terminator.edges.is_empty() {
            arcs.push(counts[block]);
        }
        arcs.extend(terminator.edges.iter().map(|edge| edge.count));
    }
    arcs
}

pub fn write(function: &mut Function, arcs: impl IntoIterator<Item = f64>) {
    let mut arcs = arcs.into_iter();
    let mut next = || arcs.next().expect("there is a count for each arc");
    function.entry_count = next();
    for terminator in function.blocks.values_mut().map(|block| &mut block.terminator) {
        let left = if terminator.flow.suspend().is_some() || terminator.edges.is_empty() { next() } else { 0.0 };
        terminator.edges.iter_mut().for_each(|edge| edge.count = next());
        if let Some(suspend) = terminator.flow.suspend_mut() {
            suspend.abandoned = (left - terminator.edges[0].count).max(0.0);
        }
    }
}

/// Guessed counts for one call, of which none is zero. The function's own counts are lost.
pub fn estimates(function: &mut Function) -> Vec<f64> {
    write(function, std::iter::repeat(0.0));
    estimate_branches(function, |_| false);
    for terminator in function.blocks.values_mut().map(|block| &mut block.terminator) {
        let least = UNLIKELY * terminator.outflow();
        terminator.edges.iter_mut().for_each(|edge| edge.count = edge.count.max(least));
    }
    rebalance(function);
    read(function)
}

/// Inference cannot prove that code never runs, so a trace of the estimates goes with it. That also gives every loop a
/// way in, and every branch its odds. The estimates make up whatever the entry lacks of `entry`.
pub fn write_inferred(function: &mut Function, inferred: &[u64], estimates: &[f64], entry: f64) {
    let calls = (entry - inferred[0] as f64).max(TRACE * entry.min(1.0));
    write(function, inferred.iter().zip(estimates).map(|(&count, estimate)| count as f64 + calls * estimate));
    rebalance(function);
}
