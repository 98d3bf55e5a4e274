//! Pairs the blocks of a function with those of an edited version of it.
//!
//! A block whose hash is unique in both versions is an anchor. Pairs then spread along edges, in both directions, to
//! neighbours with equal hashes. Only when that stalls is an edited block paired, by its place among the successors.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::shape::FunctionShape;

pub struct Pairing {
    /// For each block of the new version.
    pub old_of: Vec<Option<usize>>,
    /// For each block of the old version.
    pub new_of: Vec<Option<usize>>,
}

impl Pairing {
    pub fn new(old: &FunctionShape, new: &FunctionShape) -> Pairing {
        let mut pairing = Pairing { old_of: vec![None; new.blocks.len()], new_of: vec![None; old.blocks.len()] };
        let (old_unique, new_unique) = (unique_hashes(old), unique_hashes(new));
        let anchors = old.blocks.iter().filter_map(|it| Some((old_unique[&it.hash]?, (*new_unique.get(&it.hash)?)?)));
        let (mut equal, mut edited): (VecDeque<_>, VecDeque<_>) = (anchors.collect(), VecDeque::new());
        let (old_sources, new_sources) = (predecessors(old), predecessors(new));
        let is_equal = |&(from, to): &(usize, usize)| old.blocks[from].hash == new.blocks[to].hash;
        if is_equal(&(0, 0)) { &mut equal } else { &mut edited }.push_back((0, 0));
        while let Some((from, to)) = equal.pop_front().or_else(|| edited.pop_front()) {
            if pairing.new_of[from].is_some() || pairing.old_of[to].is_some() {
                continue;
            }
            (pairing.new_of[from], pairing.old_of[to]) = (Some(to), Some(from));
            let (before, after) = (&old.blocks[from].successors, &new.blocks[to].successors);
            for pair in before.iter().zip(after).map(|(&from, &to)| (from as usize, to as usize)) {
                if is_equal(&pair) {
                    equal.push_back(pair);
                } else if before.len() == after.len() {
                    edited.push_back(pair);
                }
            }
            equal.extend(old_sources[from].iter().copied().zip(new_sources[to].iter().copied()).filter(is_equal));
        }
        pairing
    }

    /// Each pair, old block first.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.new_of.iter().enumerate().filter_map(|(old, &new)| Some((old, new?)))
    }
}

/// For each hash, the block that has it, if only one does.
fn unique_hashes(function: &FunctionShape) -> FxHashMap<u64, Option<usize>> {
    let mut blocks = FxHashMap::default();
    for (index, block) in function.blocks.iter().enumerate() {
        blocks.entry(block.hash).and_modify(|only| *only = None).or_insert(Some(index));
    }
    blocks
}

fn predecessors(function: &FunctionShape) -> Vec<Vec<usize>> {
    let mut sources = vec![Vec::new(); function.blocks.len()];
    for (index, block) in function.blocks.iter().enumerate() {
        block.successors.iter().for_each(|&target| sources[target as usize].push(index));
    }
    sources
}
