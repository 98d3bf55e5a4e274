//! The edits from one text to the next, by Myers's diff with git's bounds on its search.

use std::hash::Hash;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

#[derive(PartialEq, Debug)]
pub enum Edit<T> {
    Keep(usize),
    Remove(usize),
    Add(T),
}

/// Rows with equal keys are the same row.
pub fn edits<'a, T: Clone, K: Hash + Eq>(old: &'a [T], new: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Edit<T>> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len()) };
    input.update_before(old.iter().map(&key));
    input.update_after(new.iter().map(&key));
    let (mut edits, mut done) = (Vec::new(), 0);
    for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
        if hunk.before.start as usize > done {
            edits.push(Edit::Keep(hunk.before.start as usize - done));
        }
        if !hunk.before.is_empty() {
            edits.push(Edit::Remove(hunk.before.len()));
        }
        edits.extend(hunk.after.map(|index| Edit::Add(new[index as usize].clone())));
        done = hunk.before.end as usize;
    }
    if old.len() > done {
        edits.push(Edit::Keep(old.len() - done));
    }
    edits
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
