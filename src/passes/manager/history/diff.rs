//! A patience diff, which takes n log n steps however much has changed.
//!
//! The k-th copy of a row is paired with the k-th copy in the other text, and the longest run of pairs that is in order
//! on both sides is kept. That is a shortest diff when rows are distinct, as nearly all rows of SSA are.

use std::hash::Hash;

use rustc_hash::FxHashMap;

#[derive(PartialEq, Debug)]
pub enum Edit<T> {
    Keep(usize),
    Remove(usize),
    Add(T),
}

/// Rows with equal keys are the same row.
pub fn edits<'a, T: Clone, K: Hash + Eq>(old: &'a [T], new: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Edit<T>> {
    let mut copies: FxHashMap<K, Vec<usize>> = FxHashMap::default();
    old.iter().enumerate().rev().for_each(|(index, row)| copies.entry(key(row)).or_default().push(index));
    let pair = |(index, row)| Some((copies.get_mut(&key(row))?.pop()?, index));
    let pairs: Vec<(usize, usize)> = new.iter().enumerate().filter_map(pair).collect();

    let mut edits = Vec::new();
    let mut next = (0, 0);
    for (from, to) in longest_rising(&pairs).into_iter().chain([(old.len(), new.len())]) {
        edits.extend((from > next.0).then(|| Edit::Remove(from - next.0)));
        edits.extend(new[next.1..to].iter().cloned().map(Edit::Add));
        match edits.last_mut() {
            _ if from == old.len() => {}
            Some(Edit::Keep(kept)) => *kept += 1,
            _ => edits.push(Edit::Keep(1)),
        }
        next = (from + 1, to + 1);
    }
    edits
}

/// The longest subsequence whose first members rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // `ends[n]` is the lowest end of a run of n + 1 pairs.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].0 < pair.0);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut run: Vec<_> = backwards.map(|index| pairs[index]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Edit::{Add, Keep, Remove};
    use super::*;

    #[test]
    fn a_moved_row_does_not_disturb_the_rest() {
        let found = edits(b"abcde", b"eabxd", |&row| row);
        assert_eq!(found, [Add(b'e'), Keep(2), Remove(1), Add(b'x'), Keep(1), Remove(1)]);
    }

    proptest! {
        #[test]
        fn the_edits_turn_the_old_text_into_the_new(old in "[a-f]{0,30}", new in "[a-f]{0,30}") {
            let (mut rest, mut made) = (old.as_bytes(), Vec::new());
            for edit in edits(old.as_bytes(), new.as_bytes(), |&row| row) {
                match edit {
                    Keep(count) => made.extend(rest.split_off(..count).unwrap()),
                    Remove(count) => rest = &rest[count..],
                    Add(row) => made.push(row),
                }
            }
            prop_assert_eq!((rest.len(), &made[..]), (0, new.as_bytes()));
        }
    }
}
