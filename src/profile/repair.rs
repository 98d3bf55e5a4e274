//! Carries the counts of a function over to an edited version of it.
//!
//! Paired blocks and edges keep their counts, and flow inference fills in the rest. A count also depends on the tests
//! that lead to it, so the odds of an edited test are then pulled halfway to the estimate: they may even be reversed.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow_graph::Arc;
use super::infer::{Evidence, infer};
use super::min_cost::Seen;
use super::pairing::Pairing;
use super::shape::FunctionShape;
use super::{FunctionCounts, arcs};
use crate::analysis::rebalance;
use crate::ir::{Block, Function};

/// The weights of the count of a block that is unchanged, and of one that only lies where the old one did.
const UNCHANGED: u32 = 4;
const EDITED: u32 = 1;
/// A function of another shape that keeps less than this share of its blocks has been rewritten.
const MIN_KEPT: f64 = 0.25;

pub struct Repair<'a> {
    old: &'a FunctionCounts<'a>,
    new: &'a FunctionShape,
    pub pairing: Pairing,
    old_tests: FxHashSet<u64>,
}

impl<'a> Repair<'a> {
    pub fn new(old: &'a FunctionCounts, new: &'a FunctionShape) -> Repair<'a> {
        let old_tests = old.shape.blocks.iter().map(|block| block.test).collect();
        Repair { old, new, pairing: Pairing::new(old.shape, new), old_tests }
    }

    fn has_new_test(&self, old: usize, new: usize) -> bool {
        let (old, new) = (&self.old.shape.blocks[old], &self.new.blocks[new]);
        // The old block may have had no branch.
        new.test != 0 && if old.test == 0 { old.hash != new.hash } else { !self.old_tests.contains(&new.test) }
    }

    /// An edit that splits a block leaves its test in one that has no pair, but with the odds that it had.
    fn is_guessed(&self, new: usize) -> bool {
        let is_new = || !self.old_tests.contains(&self.new.blocks[new].test);
        self.pairing.old_of[new].map_or_else(is_new, |old| self.has_new_test(old, new))
    }

    fn is_unchanged(&self, old: usize, new: usize) -> bool {
        self.old.shape.blocks[old].hash == self.new.blocks[new].hash && !self.has_new_test(old, new)
    }

    /// The old blocks that are still there as they were.
    pub fn unchanged(&self) -> impl Iterator<Item = usize> + '_ {
        self.pairing.pairs().filter(|&(old, new)| self.is_unchanged(old, new)).map(|(old, _)| old)
    }

    pub fn is_possible(&self) -> bool {
        let (old, new) = (&self.old.shape.blocks, &self.new.blocks);
        old.iter().map(|block| &block.successors).eq(new.iter().map(|block| &block.successors))
            || self.unchanged().count() as f64 >= MIN_KEPT * old.len() as f64
    }

    /// The count of each arc of the new version. The function's own counts are used as scratch, and its new and
    /// changed branches are marked as guessed.
    pub fn counts(&self, function: &mut Function) -> Vec<f64> {
        let estimates = arcs::estimates(function);
        let evidence = self.evidence(estimates);
        let inferred = infer(self.new, &evidence);
        let entry = inferred[0].max(self.old.entry.min(1)) as f64;
        arcs::write_inferred(function, &inferred, &evidence.estimates, entry);
        self.revise_odds(function, &evidence.estimates);
        for (new, block) in function.blocks.values_mut().enumerate() {
            block.terminator.guessed |= self.is_guessed(new);
        }
        rebalance(function);
        arcs::read(function)
    }

    fn evidence(&self, estimates: Vec<f64>) -> Evidence {
        let mut evidence = Evidence { estimates, ..Evidence::none(self.new) };
        evidence.arcs[0] = Some(Seen::new(self.old.entry, UNCHANGED));
        for (old, new) in self.pairing.pairs() {
            let weight = if self.is_unchanged(old, new) { UNCHANGED } else { EDITED };
            evidence.blocks[new] = Some(Seen::new(self.old.blocks[old], weight));
        }
        let old_edges: FxHashMap<(usize, usize), u64> =
            edges(self.old.shape, &self.old.arcs).map(|(block, index, &count)| ((block, index), count)).collect();
        for (block, index, seen) in edges(self.new, &mut evidence.arcs) {
            let Some(old) = self.pairing.old_of[block] else { continue };
            if self.leads_to(old, index) == Some(self.new.blocks[block].successors[index] as usize) {
                *seen = Some(Seen::new(old_edges[&(old, index)], EDITED));
            }
        }
        evidence
    }

    /// What became of the target of an old edge.
    fn leads_to(&self, old: usize, edge: usize) -> Option<usize> {
        self.pairing.new_of[*self.old.shape.blocks[old].successors.get(edge)? as usize]
    }

    fn revise_odds(&self, function: &mut Function, estimates: &[f64]) {
        let cfg = function.cfg();
        let loops = cfg.loops();
        let mut estimated = vec![Vec::new(); self.new.blocks.len()];
        edges(self.new, estimates).for_each(|(block, _, &estimate)| estimated[block].push(estimate));
        for (old, new) in self.pairing.pairs() {
            let (block, successors) = (Block::new(new), &self.new.blocks[new].successors);
            let terminator = &mut function.blocks[block].terminator;
            // With a new arm it is a new test, whose odds were estimated in the first place. And an edit to a loop's
            // bound seldom changes that the loop is hot.
            if successors.iter().any(|&target| self.pairing.old_of[target as usize].is_none())
                || terminator.edges.iter().any(|edge| loops.exits(block, edge.target))
            {
                continue;
            }
            let is_crossed = |edge: usize| self.leads_to(old, edge) == Some(successors[1 - edge] as usize);
            if self.has_new_test(old, new) {
                let scale = terminator.outflow() / estimated[new].iter().sum::<f64>().max(f64::MIN_POSITIVE);
                for (edge, estimate) in terminator.edges.iter_mut().zip(&estimated[new]) {
                    edge.count = edge.count.midpoint(scale * estimate);
                }
            } else if let [first, second] = &mut terminator.edges[..]
                && is_crossed(0)
                && is_crossed(1)
            {
                // The same test with its arms exchanged, so the counts that came with the arms go back.
                std::mem::swap(&mut first.count, &mut second.count);
            }
        }
    }
}

/// Of a list with an item for each arc, the items of the edges, each with its block and its index there.
fn edges<T>(shape: &FunctionShape, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = (usize, usize, T)> {
    shape.arcs().zip(items).filter_map(|(arc, item)| match arc {
        Arc::Edge { block, index } => Some((block, index, item)),
        _ => None,
    })
}
