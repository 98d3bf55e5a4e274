//! How two profiles differ. Each block is taken as its share of its profile's work, so the length of a run is no
//! difference.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::names::plain_name;
use super::pairing::Pairing;
use super::{FunctionCounts, Probed, Profile};

/// Probes are only samples, so a smaller distance between two may be chance.
const LEAST_CHANGE: f64 = 0.1;

pub struct Comparison<'a> {
    /// The sum over all blocks of the lesser of their two shares, from 0 to 1.
    pub overlap: f64,
    /// The two shares of each function and of each line, those that moved the most first.
    pub functions: Vec<(&'a str, [f64; 2])>,
    pub lines: Vec<((&'a str, u32), [f64; 2])>,
    /// The probes of unchanged functions that saw something else in the second, those that ran most there first.
    pub probes: Vec<[Probed<'a>; 2]>,
}

pub fn compare(profiles: [&Profile; 2]) -> Comparison<'_> {
    let totals = profiles.map(|profile| profile.summary().work().max(1.0));
    // A file that only one side has may have been renamed.
    let files = profiles.map(|profile| profile.layout.files.iter().map(String::as_str).collect::<FxHashSet<_>>());
    let mut versions: BTreeMap<_, [Vec<FunctionCounts>; 2]> = BTreeMap::new();
    for (side, profile) in profiles.iter().enumerate() {
        for counts in profile.functions() {
            let file = files[1 - side].get(profile.layout.file_of(counts.shape));
            versions.entry((plain_name(&counts.shape.name), file)).or_default()[side].push(counts);
        }
    }
    let (mut overlap, mut functions, mut lines) = (0.0, Vec::new(), BTreeMap::new());
    for sides in versions.values() {
        // Shares are kept by the blocks of one version, so that a line is the same line after an edit.
        let side = usize::from(!sides[1].is_empty());
        let model = sides[side][0].shape;
        let (mut blocks, mut whole) = (vec![[0.0; 2]; model.blocks.len()], [0.0; 2]);
        for (side, counts) in (0..2).flat_map(|side| sides[side].iter().map(move |counts| (side, counts))) {
            let pairs: Vec<(usize, usize)> = if counts.shape.is_same(model) {
                (0..blocks.len()).map(|block| (block, block)).collect()
            } else {
                Pairing::new(counts.shape, model).pairs().collect()
            };
            for (own, block) in pairs {
                blocks[block][side] += counts.work_of(own) / totals[side];
            }
            whole[side] += counts.work() / totals[side];
        }
        functions.push((&*model.name, whole));
        for (block, shares) in model.blocks.iter().zip(blocks) {
            overlap += shares[0].min(shares[1]);
            let Some(&(line, _)) = block.statements.first() else { continue };
            let sums: &mut [f64; 2] = lines.entry((profiles[side].layout.file_of(model), line)).or_default();
            *sums = [sums[0] + shares[0], sums[1] + shares[1]];
        }
    }
    Comparison {
        overlap: overlap.min(1.0),
        functions: by_movement(functions),
        lines: by_movement(lines),
        probes: changed_probes(profiles),
    }
}

fn changed_probes(profiles: [&Profile; 2]) -> Vec<[Probed<'_>; 2]> {
    let [first, second] = profiles.map(Profile::probed);
    let mut first: BTreeMap<_, Probed> = first.into_iter().map(|it| (it.key(), it)).collect();
    let pairs = second.into_iter().filter_map(|it| Some([first.remove(&it.key())?, it]));
    pairs.filter(|[first, second]| first.seen.distance(&second.seen) >= LEAST_CHANGE).collect()
}

fn by_movement<K>(shares: impl IntoIterator<Item = (K, [f64; 2])>) -> Vec<(K, [f64; 2])> {
    let mut shares: Vec<_> = shares.into_iter().filter(|(_, shares)| *shares != [0.0; 2]).collect();
    shares.sort_by(|(_, a), (_, b)| (b[1] - b[0]).abs().total_cmp(&(a[1] - a[0]).abs()));
    shares
}
