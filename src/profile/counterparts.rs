//! Finds what each function of a profile has become.
//!
//! A function is known by its file, its name and its code. The numbers in `helper#2` and `main.closure3` only follow
//! the order of imports and of closures, so they count for little. Each round pairs the functions that agree on a key,
//! from the surest key to the least sure.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{is_library, plain_name};
use super::renames::find_renames;
use super::shape::FunctionShape;

/// A function, with the path of its file.
pub type Placed<'a> = (&'a str, &'a FunctionShape);

pub struct Counterparts {
    /// For each old function, the index of the new one.
    pub new_of: Vec<Option<usize>>,
    /// For each old function, whether it is a closure whose code several new ones have, any of which it could be.
    pub is_ambiguous: Vec<bool>,
}

struct Candidate<'a> {
    shape: &'a FunctionShape,
    /// Empty if the other side has no such file, so that a renamed file is still the same one.
    file: &'a str,
    is_library: bool,
    name: String,
    /// For a closure, the name and the hash of the outermost function around it.
    family: Option<(String, Option<u64>)>,
}

struct Rounds<'a> {
    sides: [Vec<Candidate<'a>>; 2],
    is_settled: [Vec<bool>; 2],
    new_of: Vec<Option<usize>>,
}

pub fn counterparts(old: &[Placed], new: &[Placed]) -> Counterparts {
    let mut rounds = Rounds {
        sides: [candidates(old, new), candidates(new, old)],
        is_settled: [vec![false; old.len()], vec![false; new.len()]],
        new_of: vec![None; old.len()],
    };
    rounds.pair_named_functions();
    let is_ambiguous = rounds.pair_closures();
    rounds.pair_versions();
    rounds.pair_renamed(false);
    rounds.pair_renamed(true);
    rounds.pair(|it| Some((it.file, it.family.as_ref()?.0.clone())), |old, new| old == new);
    rounds.pair(|it| it.family.as_ref().map(|_| (it.is_library, it.name.clone())), |old, new| old == 1 && new == 1);
    rounds.follow_wrapped_functions();
    Counterparts { new_of: rounds.new_of, is_ambiguous }
}

fn candidates<'a>(own: &[Placed<'a>], other: &[Placed]) -> Vec<Candidate<'a>> {
    let other_files: FxHashSet<&str> = other.iter().map(|&(file, _)| file).collect();
    let hashes: FxHashMap<&str, u64> = own.iter().map(|(_, shape)| (&*shape.name, shape.hash)).collect();
    let candidate = |&(file, shape): &Placed<'a>| Candidate {
        shape,
        file: if other_files.contains(file) { file } else { "" },
        is_library: is_library(file),
        name: plain_name(&shape.name).into(),
        family: outermost(&shape.name).map(|parent| (plain_name(parent).into(), hashes.get(parent).copied())),
    };
    own.iter().map(candidate).collect()
}

/// Of `main.closure2.closure`, that is `main`.
fn outermost(name: &str) -> Option<&str> {
    let is_closure = |rest: &str| !rest.trim_start_matches(|it: char| it.is_ascii_digit()).starts_with(is_in_word);
    name.match_indices(".closure").find(|(at, word)| is_closure(&name[at + word.len()..])).map(|(at, _)| &name[..at])
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl<'a> Rounds<'a> {
    fn pair_named_functions(&mut self) {
        let named = |it: &Candidate| it.family.is_none().then(|| (it.is_library, it.name.clone()));
        let always = |_, _| true;
        self.pair(|it| named(it).map(|_| (it.file, &it.shape.name, it.shape.hash)), always);
        self.pair(|it| Some((named(it)?, it.file, it.shape.hash)), always);
        self.pair(|it| Some((named(it)?, it.shape.hash)), always);
        self.pair(|it| named(it).map(|_| (it.file, &it.shape.name)), always);
        self.pair(|it| Some((named(it)?, it.file)), always);
        self.pair(named, always);
    }

    /// By their code. Says which old ones are ambiguous: those get no counterpart, since a wrong one is worse.
    fn pair_closures(&mut self) -> Vec<bool> {
        let code = |it: &Candidate<'a>| Some((it.file, it.family.as_ref()?.0.clone(), it.shape.hash));
        let columns = |it: &Candidate| -> Vec<u32> {
            it.shape.blocks.iter().flat_map(|block| &block.statements).map(|&(_, column)| column).collect()
        };
        self.pair(|it| Some((code(it)?, it.name.clone(), it.family.as_ref()?.1?)), |_, _| true);
        self.pair(|it| Some((code(it)?, columns(it))), |old, new| old == 1 && new == 1);
        self.pair(code, |old, new| old == new);
        let mut is_ambiguous = vec![false; self.new_of.len()];
        for [old, new] in self.groups(code) {
            for old in old {
                is_ambiguous[old] = true;
                self.is_settled[0][old] = true;
            }
            for new in new {
                self.is_settled[1][new] = true;
            }
        }
        is_ambiguous
    }

    /// A merged profile of format 2 has several versions of a function under one name.
    fn pair_versions(&mut self) {
        let key = |old: usize| (self.sides[0][old].file, &self.sides[0][old].shape.name);
        let paired: FxHashMap<_, usize> =
            self.new_of.iter().enumerate().filter_map(|(old, &new)| Some((key(old), new?))).collect();
        let versions: Vec<_> = self.unsettled(0).filter_map(|old| Some((old, *paired.get(&key(old))?))).collect();
        for (old, new) in versions {
            self.settle(old, new);
        }
    }

    fn pair_renamed(&mut self, is_library: bool) {
        let left = [0, 1].map(|side| {
            self.unsettled(side).filter(|&index| self.sides[side][index].is_library == is_library).collect::<Vec<_>>()
        });
        let [gone, appeared] =
            [0, 1].map(|side| left[side].iter().map(|&index| self.sides[side][index].shape).collect::<Vec<_>>());
        for (old, new) in find_renames(&gone, &appeared) {
            self.settle(left[0][old], left[1][new]);
        }
    }

    /// The wrapper `f.value` has no file, and goes where `f` went.
    fn follow_wrapped_functions(&mut self) {
        let [old, new] = &self.sides;
        let [old_indices, new_indices] = [old, new].map(|side| {
            side.iter().enumerate().map(|(index, it)| (&*it.shape.name, index)).collect::<FxHashMap<&str, usize>>()
        });
        for (index, wrapper) in old.iter().enumerate().filter(|(_, it)| it.shape.synthetic) {
            let wrapped = wrapper.shape.name.strip_suffix(".value").and_then(|name| old_indices.get(name));
            if let Some(&wrapped) = wrapped {
                let name = self.new_of[wrapped].map(|wrapped| format!("{}.value", new[wrapped].shape.name));
                self.new_of[index] = name.and_then(|name| new_indices.get(&*name).copied());
            }
        }
    }

    /// Pairs the functions of each key in order, if `accepts` the numbers of old and new ones.
    fn pair<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&Candidate<'a>) -> Option<K>,
        accepts: impl Fn(usize, usize) -> bool,
    ) {
        for [old, new] in self.groups(key).into_iter().filter(|[old, new]| accepts(old.len(), new.len())) {
            old.into_iter().zip(new).for_each(|(old, new)| self.settle(old, new));
        }
    }

    /// The old and the new functions that are left, for each key that both sides have.
    fn groups<K: Hash + Eq>(&self, key: impl Fn(&Candidate<'a>) -> Option<K>) -> Vec<[Vec<usize>; 2]> {
        let mut groups: FxHashMap<K, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, index) in (0..2).flat_map(|side| self.unsettled(side).map(move |index| (side, index))) {
            if let Some(key) = key(&self.sides[side][index]) {
                groups.entry(key).or_default()[side].push(index);
            }
        }
        groups.into_values().filter(|sides| !sides.iter().any(Vec::is_empty)).collect()
    }

    fn unsettled(&self, side: usize) -> impl Iterator<Item = usize> {
        (0..self.sides[side].len()).filter(move |&index| !self.is_settled[side][index])
    }

    fn settle(&mut self, old: usize, new: usize) {
        (self.new_of[old], self.is_settled[0][old], self.is_settled[1][new]) = (Some(new), true, true);
    }
}
