//! Sets of fields, for what code may read and write.

use std::ops::BitOrAssign;

/// A set of classes of fields. It has a fixed size, so that the analyses are linear: in a program that writes more
/// fields than there are classes, some share one and are taken to alias.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct FieldSet([u64; FieldSet::CLASSES / 64]);

impl FieldSet {
    pub const CLASSES: usize = 256;

    pub const ALL: FieldSet = FieldSet([u64::MAX; FieldSet::CLASSES / 64]);

    pub fn insert(&mut self, class: usize) {
        self.0[class / 64] |= 1 << (class % 64);
    }

    pub fn contains(self, class: usize) -> bool {
        self.0[class / 64] >> (class % 64) & 1 != 0
    }

    pub fn meets(self, other: FieldSet) -> bool {
        self.0.iter().zip(other.0).any(|(word, other)| word & other != 0)
    }

    pub fn classes(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let non_zero = |word: u64| (word != 0).then_some(word);
            std::iter::successors(non_zero(word), move |word| non_zero(word & (word - 1)))
                .map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}

impl BitOrAssign for FieldSet {
    fn bitor_assign(&mut self, other: FieldSet) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

impl FromIterator<usize> for FieldSet {
    fn from_iter<Classes: IntoIterator<Item = usize>>(classes: Classes) -> FieldSet {
        let mut set = FieldSet::default();
        classes.into_iter().for_each(|class| set.insert(class));
        set
    }
}
