//! Puts the counts of profiles on freshly lowered IR.
//!
//! A function takes the counts of its [counterpart](super::counterparts). Hashes ignore positions, so comments, layout
//! and moves change nothing. After any other change the counts are repaired. That is reported if the user made the
//! change, and not if it came with another library or another compiler.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::fate::Fate;
use super::format2::Format2;
use super::layout::Build;
use super::matching::{Hashed, Match, file_of};
use super::names::{is_library, plain_name};
use super::reconcile::{reconcile_edits, reconcile_samples};
use super::repair::Repair;
use super::shape::FunctionShape;
use super::{FunctionCounts, Profile, arcs, contexts, stops};
use crate::analysis::rebalance;
use crate::ir::{CallingContext, Func, Module, Recorded};

#[derive(Default)]
pub struct Annotation {
    /// The functions whose counts were inferred after an edit, of them or of their callers.
    pub repaired: FxHashSet<Func>,
    /// For each function of each profile, the most work first, and then for each function that is in none.
    pub fits: Vec<Fit>,
}

/// How well the profile of one function fits the source.
#[derive(Clone, Debug)]
pub struct Fit {
    pub name: String,
    pub is_synthetic: bool,
    pub change: Change,
    pub new_name: Option<String>,
    /// How many blocks the profile has, and how many of them are unchanged. Likewise for its work.
    pub blocks: (usize, usize),
    pub work: (f64, f64),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Change {
    Unchanged,
    /// And not edited.
    Renamed,
    /// Its counts were repaired.
    Edited,
    /// Too little is left of it for its counts to be used.
    Rewritten,
    Removed,
    Added,
}

impl Annotation {
    /// The functions that ran in training and have since changed or gone, the most work first.
    pub fn stale(&self) -> Vec<&Fit> {
        let mut names = FxHashSet::default();
        let mut stale: Vec<&Fit> =
            self.fits.iter().filter(|it| it.change != Change::Unchanged && it.work.0 > 0.0).collect();
        stale.retain(|fit| names.insert(&fit.name));
        // What the compiler made up changes with the code that it serves, so it is only named if nothing else is.
        if stale.iter().any(|fit| !fit.is_synthetic) {
            stale.retain(|fit| !fit.is_synthetic);
        }
        stale
    }

    /// The share of the profiles' work that is in unchanged blocks, from 0 to 1.
    pub fn matched(&self) -> f64 {
        let (all, unchanged) = self.fits.iter().fold((0.0, 0.0), |sum, fit| (sum.0 + fit.work.0, sum.1 + fit.work.1));
        if all > 0.0 { unchanged / all } else { 1.0 }
    }
}

struct Annotator<'a> {
    module: &'a mut Module,
    is_edited: SecondaryMap<Func, bool>,
    /// Some profile has a version of it.
    is_known: SecondaryMap<Func, bool>,
    /// Some function has changed, whether or not the user changed it.
    has_changed: bool,
    contexts: BTreeMap<CallingContext, Recorded>,
    annotation: Annotation,
}

pub fn annotate(module: &mut Module, profiles: &[Profile]) -> Annotation {
    let (current, older) = (Hashed::new(module, None), OnceCell::new());
    let mut annotator = Annotator {
        module,
        is_edited: SecondaryMap::new(),
        is_known: SecondaryMap::new(),
        has_changed: false,
        contexts: BTreeMap::new(),
        annotation: Annotation::default(),
    };
    for profile in profiles {
        let module = &*annotator.module;
        let line_up = |build: &Build| {
            let hashed = match build.source {
                Some(_) => &current,
                None => older.get_or_init(|| Hashed::new(module, Some(Format2::new(module)))),
            };
            Match::new(module, hashed, &profile.layout, build)
        };
        let matches: Vec<Match> = profile.layout.builds.iter().map(line_up).collect();
        annotator.add(profile, &matches);
    }
    let Annotator { module, is_edited, is_known, mut has_changed, contexts, mut annotation } = annotator;
    let shapes = current.shapes;

    let has_run = contexts.values().flat_map(|it| &it.arcs).any(|&count| count > 0.0);
    for ((func, _), total) in contexts.iter().filter(|((_, path), _)| has_run && path.is_empty()) {
        let function = &mut module.functions[*func];
        function.measured = true;
        arcs::write(function, total.arcs.iter().copied());
        rebalance(function);
        module.training.probes.mark_recorded(function, &total.seen);
    }
    for (func, function) in module.defined().filter(|&(func, _)| !is_known[func]) {
        has_changed = true;
        if !is_library(file_of(module, function)) {
            annotation.fits.push(Fit { blocks: (0, 0), ..Fit::new(&shapes[func], Change::Added, 0.0) });
        }
    }
    annotation.fits.sort_by(|a, b| b.work.0.total_cmp(&a.work.0));
    let is_sampled = profiles.iter().any(Profile::is_sampled);
    if has_changed {
        annotation.repaired.extend(reconcile_edits(module, &is_edited));
    }
    if is_sampled {
        reconcile_samples(module, &shapes, profiles.iter().map(|profile| profile.runs).fold(0, u64::saturating_add));
    }
    module.training.is_sampled = is_sampled && has_run;
    contexts::attach(module, if has_run { contexts } else { BTreeMap::new() });
    annotation
}

impl Fit {
    /// With nothing unchanged.
    fn new(shape: &FunctionShape, change: Change, work: f64) -> Fit {
        let (name, is_synthetic) = (shape.name.clone(), shape.synthetic);
        Fit { name, is_synthetic, change, new_name: None, blocks: (shape.blocks.len(), 0), work: (work, 0.0) }
    }

    /// As it is reported if the change is not the user's.
    fn excused(self) -> Option<Fit> {
        let (blocks, work) = ((self.blocks.0, self.blocks.0), (self.work.0, self.work.0));
        (self.change != Change::Removed).then_some(Fit {
            change: Change::Unchanged,
            new_name: None,
            blocks,
            work,
            ..self
        })
    }
}

impl Annotator<'_> {
    /// There is a match for each build of the profile.
    fn add(&mut self, profile: &Profile, matches: &[Match]) {
        let layout = &profile.layout;
        // A function that several builds share is judged with the one that knows it best.
        let mut best: Vec<Option<(bool, bool, usize)>> = vec![None; layout.functions.len()];
        for (number, build) in layout.builds.iter().enumerate() {
            let is_same_source = build.source.is_some_and(|hash| hash != 0 && hash == self.module.source.hash);
            for index in &build.functions {
                let rank = Some((is_same_source, matches[number].funcs.contains_key(index), number));
                best[*index as usize] = best[*index as usize].max(rank);
            }
        }
        let targets: Vec<Option<Func>> =
            (0..).zip(&best).map(|(index, &best)| matches[best?.2].funcs.get(&index).copied()).collect();
        let (mut fits, mut library_has_changed) = (Vec::new(), false);
        let mut fate = Fate { layout, funcs: targets, blocks: vec![Vec::new(); layout.functions.len()] };
        let mut parts = Vec::new();
        for ((index, counts), best) in (0..).zip(profile.functions()).zip(best) {
            let Some((is_same_source, _, number)) = best else { continue };
            let (found, func) = (&matches[number], fate.funcs[index as usize]);
            let change = if found.ambiguous.contains(&index) { Change::Rewritten } else { Change::Removed };
            let mut fit = Fit::new(counts.shape, change, counts.work());
            if let Some(func) = func {
                let name = &self.module.functions[func].name;
                fit.new_name = (plain_name(name) != plain_name(&fit.name)).then(|| name.clone());
                let in_contexts = counts.shape.contexts.iter().map(|path| (&path[..], counts.in_context(path)));
                let may_have_run = |it: &(_, FunctionCounts)| it.1.entry > 0 || profile.is_sampled();
                let all = [(&[][..], counts.clone())].into_iter().chain(in_contexts.filter(may_have_run));
                for (path, counts) in all {
                    let Some((arcs, blocks)) =
                        self.carry_over(func, &counts, found, path.is_empty().then_some(&mut fit))
                    else {
                        break;
                    };
                    fate.blocks[index as usize] = blocks;
                    let seen = fate.of_probes(self.module, index, &counts, profile.is_sampled());
                    parts.push((func, path, Recorded { arcs, seen, checksum: 0 }));
                }
            }
            let in_library = is_library(layout.file_of(counts.shape));
            self.has_changed |= fit.change != Change::Unchanged;
            library_has_changed |= in_library && fit.change != Change::Unchanged;
            // The other synthetic functions serve types and functions, which may be the library's.
            let is_helper = fit.is_synthetic && (func.is_none() || func != self.module.init);
            fits.push((fit, is_same_source || in_library, is_helper));
        }
        for (func, path, recorded) in parts {
            if let Some(path) = fate.of_path(self.module, func, path) {
                self.contexts.entry((func, path)).or_default().add(&recorded, 1.0);
            }
        }
        for (fit, is_excused, is_helper) in fits {
            let is_excused = is_excused || (is_helper && library_has_changed);
            self.annotation.fits.extend(if is_excused { fit.excused() } else { Some(fit) });
        }
    }

    /// The count of each arc as the function is now, and what became of each block. `None` if it has been rewritten.
    /// Completes the fit, if there is one.
    fn carry_over(
        &mut self,
        func: Func,
        old: &FunctionCounts,
        found: &Match,
        fit: Option<&mut Fit>,
    ) -> Option<(Vec<f64>, Vec<Option<usize>>)> {
        self.is_known[func] = true;
        // A call of a renamed function is no edit.
        let function = &self.module.functions[func];
        let callees = function.blocks.values().flat_map(|block| block.named_callees());
        let has_renamed = callees.chain(function.addressed_functions()).any(|it| found.old_names.contains_key(&it));
        let as_before = has_renamed.then(|| found.hashed.shape(self.module, func, &found.old_names));
        let new = as_before.as_ref().unwrap_or(&found.hashed.shapes[func]);
        if new.is_same(old.shape) {
            if let Some(fit) = fit {
                fit.change = if fit.new_name.is_some() { Change::Renamed } else { Change::Unchanged };
                (fit.blocks.1, fit.work.1) = (fit.blocks.0, fit.work.0);
            }
            return Some((stops::as_if_finished(old.shape, &old.arcs), (0..new.blocks.len()).map(Some).collect()));
        }
        let repair = Repair::new(old, new);
        if !repair.is_possible() {
            fit?.change = Change::Rewritten;
            return None;
        }
        if let Some(fit) = fit {
            (fit.change, self.is_edited[func]) = (Change::Edited, true);
            fit.blocks.1 = repair.unchanged().count();
            fit.work.1 = repair.unchanged().fold(0.0, |sum, block| sum + old.work_of(block));
        }
        Some((repair.counts(&mut self.module.functions[func]), repair.pairing.new_of))
    }
}
