//! Fits a callee's counts to one site that branches on its result.
//!
//! A callee's odds are means over all its callers. `accept(',')` may succeed nine times in ten and `accept('-')` hardly
//! ever, and once the copy's returns are threaded past the caller's branch, only the copy's odds are left. So the copy is
//! first conditioned on how often this site saw each result: every edge is weighted by the results that it leads to, which
//! is Doob's h-transform of the Markov chain.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Site, rebalance};
use crate::ir::{Block, Const, Edge, Flow, Function, NEVER_RAN};
use crate::passes::utils::share;

/// A weight starts at its mean, so a few sweeps are enough even round a loop.
const SWEEPS: usize = 4;

/// `None` if the site says nothing, or the callee does not return constants.
pub fn fitted(caller: &Function, site: Site, callee: &Function) -> Option<Function> {
    let data = &caller.blocks[site.block];
    let (result, branch) = (data.insts.get(site.index)?.results.first()?, &data.terminator);
    let is_told = branch.flow == Flow::Branch && branch.args[0] == *result && branch.outflow() > NEVER_RAN;
    if !is_told || !caller.measured || !callee.measured {
        return None;
    }
    // How often the callee gave true and false, in the order of a branch's edges.
    let mut seen = [0.0; 2];
    for edge in callee.blocks.values().flat_map(|block| &block.terminator.edges) {
        if matches!(callee.blocks[edge.target].terminator.flow, Flow::Return | Flow::TailCall(_)) {
            seen[outcome(callee, edge)?] += edge.count;
        }
    }
    if seen.iter().any(|&count| count < NEVER_RAN) {
        return None;
    }
    let of_outcome = [0, 1].map(|it| share(branch.edges[it].count, branch.outflow()) * (seen[0] + seen[1]) / seen[it]);
    let mut weights: SecondaryMap<Block, f64> = SecondaryMap::with_default(1.0);
    let weight = |weights: &SecondaryMap<Block, f64>, edge: &Edge| {
        edge.count * outcome(callee, edge).map_or(weights[edge.target], |outcome| of_outcome[outcome])
    };
    let cfg = callee.cfg();
    for &block in (0..SWEEPS).flat_map(|_| cfg.order().iter().rev()) {
        let terminator = &callee.blocks[block].terminator;
        if terminator.outflow() > 0.0 {
            weights[block] = terminator.edges.iter().map(|it| weight(&weights, it)).sum::<f64>() / terminator.outflow();
        }
    }
    let mut copy = callee.clone();
    for edge in copy.blocks.values_mut().flat_map(|block| &mut block.terminator.edges) {
        edge.count = weight(&weights, edge);
    }
    rebalance(&mut copy);
    Some(copy)
}

/// For an edge to a block that returns a known `bool` first: 0 for true, and 1 for false.
fn outcome(callee: &Function, edge: &Edge) -> Option<usize> {
    let target = &callee.blocks[edge.target];
    let mut returned = *target.terminator.args.first().filter(|_| target.terminator.flow == Flow::Return)?;
    target.substitute(edge, [&mut returned]);
    let Const::Bool(result) = callee.as_const(returned)? else { return None };
    Some(usize::from(!result))
}
