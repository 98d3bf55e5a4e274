//! The blocks in which a run may end, by `exit` or a panic, here or in a callee.
//!
//! Less may leave such a block than entered it. So it has one more way out, which cannot have a counter and is
//! therefore put in the spanning tree first, like the fake edges of gcov. Its count is the block's surplus.

use std::collections::VecDeque;

use super::flow_graph::Arc;
use super::shape::{FunctionShape, Stop};
use crate::analysis::Effects;
use crate::ir::{Block, Function, Op};

/// `runs_once` says that a counter in this block costs nothing.
pub fn find(function: &Function, effects: &Effects, runs_once: impl Fn(Block) -> bool) -> Vec<Stop> {
    let mut stops = Vec::new();
    for (block, data) in &function.blocks {
        let Some(last) = data.insts.iter().rposition(|inst| effects.may_stop(inst.op)) else { continue };
        let (mut stop, mut needs_counter) = (Stop { block: block.as_u32(), ..Stop::default() }, false);
        for inst in &data.insts[..last] {
            if inst.op == Op::Statement {
                if needs_counter {
                    stop.counted.push(stop.first_after);
                    needs_counter = false;
                }
                stop.first_after += 1;
            } else if effects.may_stop(inst.op) {
                // A counter after each check would cost more than the checks do.
                needs_counter |= !matches!(inst.op, Op::Check(_)) || runs_once(block);
            }
        }
        stops.push(stop);
    }
    stops
}

/// The counts of the arcs, as if each run that ended in the middle of a block had gone on to the function's end, where
/// possible by edges that ran. The IR's counts must add up, and this keeps the trip count of each loop as it was.
pub fn as_if_finished(shape: &FunctionShape, counts: &[u64]) -> Vec<f64> {
    let mut finished: Vec<f64> = counts.iter().map(|&count| count as f64).collect();
    let outside = shape.blocks.len();
    let (mut surplus, mut incoming) = (vec![0i128; outside + 1], vec![Vec::new(); outside + 1]);
    let arcs: Vec<Arc> = shape.arcs().collect();
    for (index, &arc) in arcs.iter().enumerate() {
        let (from, to) = shape.ends(arc);
        surplus[from] -= i128::from(counts[index]);
        surplus[to] += i128::from(counts[index]);
        incoming[to].push((from, index));
    }
    if !shape.stops.iter().any(|stop| surplus[stop.block as usize] > 0) {
        return finished;
    }
    // A breadth-first search back from the outside, in which an arc that ran has no length.
    let (mut is_reached, mut ways_out) = (vec![false; outside + 1], Vec::new());
    let mut waiting = VecDeque::from([(outside, 0)]);
    while let Some((node, arc)) = waiting.pop_front() {
        if std::mem::replace(&mut is_reached[node], true) {
            continue;
        }
        ways_out.push((node, arc));
        for &source in &incoming[node] {
            if counts[source.1] > 0 { waiting.push_front(source) } else { waiting.push_back(source) }
        }
    }
    let mut ended = vec![0.0; outside + 1];
    shape.stops.iter().for_each(|stop| ended[stop.block as usize] = surplus[stop.block as usize].max(0) as f64);
    for &(block, arc) in ways_out[1..].iter().rev() {
        finished[arc] += ended[block];
        ended[shape.ends(arcs[arc]).1] += ended[block];
    }
    finished
}
