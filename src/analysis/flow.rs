//! Makes a function's counts add up, keeping its entry count and the odds of each branch.
//!
//! The odds define a Markov chain, and each block's count is the expected number of visits. That is a sparse linear
//! system, solved here by eliminating blocks in postorder. A block's row then only holds the loop headers around it,
//! so the work is edges × loop depth, and unlike the usual loop-by-loop method it is exact on irreducible graphs.

use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::{Block, Cfg, Dominators, Function, MAX_COUNT, Terminator};

/// A loop that the counts give no way out of is taken to go round at least this often.
const ENDLESS_ITERATIONS: f64 = 4096.0;

/// No run takes a loop round this often, so a way out that is rarer is one that training never took.
const MOST_ITERATIONS: f64 = 1e15;
/// The most for an endless loop: so far below `MOST_ITERATIONS` that next to nothing leaves by such a way.
const MOST_ENDLESS_ITERATIONS: f64 = 1e11;

pub fn scale_counts(function: &mut Function, factor: f64) {
    function.entry_count = (function.entry_count * factor).min(MAX_COUNT);
    function.blocks.values_mut().for_each(|block| block.terminator.scale_counts(factor));
}

/// For each block, the highest count among the blocks that it dominates.
pub fn peak_counts_below(function: &Function, cfg: &Cfg, dominators: &Dominators) -> SecondaryMap<Block, f64> {
    let mut peaks = function.block_counts();
    for &block in cfg.order().iter().rev() {
        if let Some(parent) = dominators.parent(block) {
            peaks[parent] = peaks[parent].max(peaks[block]);
        }
    }
    peaks
}

/// Whether what enters each block with edges also leaves it.
pub fn is_balanced(function: &Function) -> bool {
    let counts = function.block_counts();
    function.blocks.iter().all(|(block, data)| {
        let (inflow, outflow) = (counts[block], data.terminator.outflow());
        data.terminator.edges.is_empty() || (inflow - outflow).abs() <= 1e-9 * inflow.max(outflow)
    })
}

/// Leaves counts that already add up exactly as they are.
pub fn rebalance(function: &mut Function) {
    if is_balanced(function) {
        return;
    }
    let old_counts = function.block_counts();
    let cfg = function.cfg();
    function.blocks.values_mut().for_each(|block| to_odds(&mut block.terminator));
    let rows = eliminate(function, &cfg);
    let mut inflow = vec![0.0; rows.len()];
    inflow[0] = function.entry_count;
    for (rank, row) in rows.iter().enumerate() {
        let block = cfg.order()[rank];
        let count = match row.iterations {
            _ if inflow[rank] == 0.0 => 0.0,
            Some(iterations) => inflow[rank] * iterations,
            None => old_counts[block].clamp(inflow[rank] * ENDLESS_ITERATIONS, inflow[rank] * MOST_ENDLESS_ITERATIONS),
        };
        for &(later, odds) in &row.forward {
            inflow[later] += count.min(MAX_COUNT) * odds;
        }
        function.blocks[block].terminator.scale_counts(count.min(MAX_COUNT));
    }
}

/// Scales the counts to sum to 1. If the block never ran, all edges are as likely.
fn to_odds(terminator: &mut Terminator) {
    if terminator.outflow() <= f64::MIN_POSITIVE {
        terminator.edges.iter_mut().for_each(|edge| edge.count = 1.0);
    }
    if !terminator.edges.is_empty() {
        terminator.scale_counts(1.0 / terminator.outflow());
    }
}

/// What becomes of one visit to a block. Blocks are named by their rank in reverse postorder.
#[derive(Clone, Default)]
struct Row {
    /// The odds of entering each later block, other than from a still later one.
    forward: SmallVec<[(usize, f64); 2]>,
    /// The odds that each earlier block is the next earlier one reached.
    earlier: SmallVec<[(usize, f64); 2]>,
    /// The odds of never reaching an earlier block.
    leaves: f64,
    /// The visits that one entry leads to; `None` if they never end.
    iterations: Option<f64>,
}

/// Where one block's visit has got to, as its row is worked out.
#[derive(Default)]
struct Reached {
    odds: Vec<Option<f64>>,
    /// The ranks that have odds. The later blocks are replaced by their rows, last first.
    later: BinaryHeap<usize>,
    earlier: Vec<usize>,
}

impl Reached {
    fn add(&mut self, from: usize, target: usize, odds: f64) {
        match &mut self.odds[target] {
            Some(sum) => *sum += odds,
            None if target == from => {}
            first => {
                *first = Some(odds);
                if target > from { self.later.push(target) } else { self.earlier.push(target) }
            }
        }
    }
}

fn eliminate(function: &Function, cfg: &Cfg) -> Vec<Row> {
    let mut rows = vec![Row::default(); cfg.order().len()];
    let mut reached = Reached { odds: vec![None; rows.len()], ..Reached::default() };
    for (rank, &block) in cfg.order().iter().enumerate().rev() {
        let terminator = &function.blocks[block].terminator;
        let abandoned = terminator.flow.suspend().map_or(0.0, |suspend| suspend.abandoned);
        let mut row = Row { leaves: if terminator.edges.is_empty() { 1.0 } else { abandoned }, ..Row::default() };
        for edge in terminator.edges.iter().filter(|edge| edge.count > 0.0) {
            reached.add(rank, cfg.rank(edge.target), edge.count);
        }
        while let Some(target) = reached.later.pop() {
            let odds = reached.odds[target].take().unwrap_or(0.0);
            row.forward.push((target, odds));
            row.leaves += odds * rows[target].leaves;
            rows[target].earlier.iter().for_each(|&(earlier, onward)| reached.add(rank, earlier, odds * onward));
        }
        row.earlier.extend(reached.earlier.drain(..).filter_map(|target| Some((target, reached.odds[target].take()?))));
        // Summing the ways out, and not subtracting the way round from 1, keeps long loops precise.
        let ways_out = row.leaves + row.earlier.iter().map(|(_, odds)| odds).sum::<f64>();
        if ways_out > 1.0 / MOST_ITERATIONS {
            row.iterations = Some(1.0 / ways_out);
            row.leaves /= ways_out;
            row.earlier.iter_mut().for_each(|(_, odds)| *odds /= ways_out);
        } else {
            (row.leaves, row.earlier) = (1.0, SmallVec::new());
        }
        rows[rank] = row;
    }
    rows
}
