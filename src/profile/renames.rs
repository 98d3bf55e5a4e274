//! Finds what became of the functions whose names are no longer in the source.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::FunctionShape;

/// A block that more functions than this share says nothing about which is which. It also keeps the search linear.
const MAX_SHARERS: usize = 16;
/// The share of its blocks that a function must keep, if it is edited as well as renamed.
const MIN_SIMILARITY: f64 = 0.6;

/// Pairs functions that have gone with ones that have appeared, by their indices in the two lists.
pub fn find_renames(gone: &[&FunctionShape], appeared: &[&FunctionShape]) -> Vec<(usize, usize)> {
    let hashes = |function: &FunctionShape| function.blocks.iter().map(|block| block.hash).collect::<FxHashSet<u64>>();
    let mut sharers: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    let new_hashes: Vec<FxHashSet<u64>> = appeared.iter().map(|function| hashes(function)).collect();
    for (new, function) in appeared.iter().enumerate() {
        new_hashes[new].iter().chain([&function.hash]).for_each(|&hash| sharers.entry(hash).or_default().push(new));
    }
    let mut candidates = Vec::new();
    for (old, function) in gone.iter().enumerate() {
        let own = hashes(function);
        let mut shared: FxHashMap<usize, usize> = FxHashMap::default();
        let telling = own.iter().chain([&function.hash]).filter_map(|hash| sharers.get(hash));
        telling.filter(|it| it.len() <= MAX_SHARERS).flatten().for_each(|&new| *shared.entry(new).or_default() += 1);
        for (new, shared) in shared {
            let is_same = appeared[new].hash == function.hash;
            let is_similar = shared as f64 >= MIN_SIMILARITY * own.len().max(new_hashes[new].len()) as f64;
            if (is_same || is_similar) && appeared[new].synthetic == function.synthetic {
                candidates.push((Reverse((is_same, shared)), old, new));
            }
        }
    }
    candidates.sort_unstable();
    let (mut old_is_taken, mut new_is_taken) = (vec![false; gone.len()], vec![false; appeared.len()]);
    let mut renames = Vec::new();
    for (_, old, new) in candidates {
        if !old_is_taken[old] && !new_is_taken[new] {
            (old_is_taken[old], new_is_taken[new]) = (true, true);
            renames.push((old, new));
        }
    }
    renames
}
