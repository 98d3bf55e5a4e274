//! Puts the counts of profiles on freshly lowered IR.
//!
//! A function takes counts from the function of the same name and hash. The hash ignores positions, so comments, layout
//! and moves change nothing. After any other edit the counts are repaired, and the function is reported.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::reconcile::{reconcile_edits, reconcile_samples};
use super::renames::find_renames;
use super::repair::Repair;
use super::shape::FunctionShape;
use super::{FunctionCounts, Profile, Summary, arcs};
use crate::analysis::rebalance;
use crate::ir::{Block, Func, Module, Pos};

/// How often the indirect call at each position reached each function.
pub type CallTargets = FxHashMap<Pos, Vec<(Func, f64)>>;

#[derive(Default)]
pub struct Annotation {
    /// Of the functions that matched. `None` if none of those ran, so that the profile says nothing.
    pub summary: Option<Summary>,
    pub call_targets: CallTargets,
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
    shapes: SecondaryMap<Func, FunctionShape>,
    /// For each function that has counts, their sum on each arc.
    totals: SecondaryMap<Func, Vec<f64>>,
    is_edited: SecondaryMap<Func, bool>,
    /// Some profile has a version of it.
    is_known: SecondaryMap<Func, bool>,
    annotation: Annotation,
}

pub fn annotate(module: &mut Module, profiles: &[Profile]) -> Annotation {
    let mut shapes = SecondaryMap::new();
    module.defined().for_each(|(func, function)| shapes[func] = FunctionShape::new(module, function));
    let (totals, is_edited, is_known, annotation) = Default::default();
    let mut annotator = Annotator { module, shapes, totals, is_edited, is_known, annotation };
    profiles.iter().for_each(|profile| annotator.add(profile));
    let Annotator { module, shapes, totals, is_edited, is_known, mut annotation } = annotator;

    let has_run = totals.values().flatten().any(|&count| count > 0.0);
    for (func, total) in totals.iter().filter(|(_, total)| has_run && !total.is_empty()) {
        let function = &mut module.functions[func];
        function.measured = true;
        arcs::write(function, total.iter().copied());
        rebalance(function);
    }
    for (func, _) in module.defined().filter(|&(func, _)| !is_known[func]) {
        annotation.fits.push(Fit { blocks: (0, 0), ..Fit::new(&shapes[func], Change::Added, 0.0) });
    }
    annotation.fits.sort_by(|a, b| b.work.0.total_cmp(&a.work.0));
    let is_sampled = profiles.iter().any(Profile::is_sampled);
    if annotation.fits.iter().any(|fit| fit.change != Change::Unchanged) {
        annotation.repaired.extend(reconcile_edits(module, &is_edited));
    }
    if is_sampled {
        reconcile_samples(module, &shapes, profiles.iter().map(|profile| profile.runs).fold(0, u64::saturating_add));
    }
    annotation.summary = Summary::of_module(module).map(|summary| summary.with_kind(is_sampled));
    annotation
}

impl Fit {
    /// With nothing unchanged.
    fn new(shape: &FunctionShape, change: Change, work: f64) -> Fit {
        let (name, is_synthetic) = (shape.name.clone(), shape.synthetic);
        Fit { name, is_synthetic, change, new_name: None, blocks: (shape.blocks.len(), 0), work: (work, 0.0) }
    }
}

impl Annotator<'_> {
    fn add(&mut self, profile: &Profile) {
        let funcs = self.counterparts(&profile.layout.functions);
        let pairs = funcs.iter().zip(&profile.layout.functions).filter_map(|(&func, old)| Some((func?, &*old.name)));
        let old_names: FxHashMap<Func, &str> = pairs.filter(|&(func, name)| self.shapes[func].name != name).collect();
        for (counts, &func) in profile.functions().zip(&funcs) {
            let mut fit = Fit::new(counts.shape, Change::Removed, counts.work());
            if let Some(func) = func {
                fit.new_name = old_names.contains_key(&func).then(|| self.shapes[func].name.clone());
                let blocks = self.add_counts(func, &counts, &old_names, &mut fit);
                self.add_targets(func, profile, &counts, &blocks, &funcs);
            }
            self.annotation.fits.push(fit);
        }
    }

    /// What each function of a profile has become.
    fn counterparts(&self, old: &[FunctionShape]) -> Vec<Option<Func>> {
        let by_name: FxHashMap<&str, Func> = self.module.defined().map(|(func, it)| (&*it.name, func)).collect();
        let namesake = |shape: &FunctionShape| by_name.get(&*shape.name).copied();
        // Closures are numbered, so a new one takes the name of another. Their names count only when all else fails.
        let is_sure =
            |shape: &FunctionShape, func: Func| !shape.name.contains(".closure") || self.shapes[func].is_same(shape);
        let mut funcs: Vec<_> = old.iter().map(|shape| namesake(shape).filter(|&func| is_sure(shape, func))).collect();
        let mut taken: FxHashSet<Func> = funcs.iter().flatten().copied().collect();
        let gone: Vec<usize> = (0..old.len()).filter(|&index| funcs[index].is_none()).collect();
        let appeared: Vec<Func> = self.module.defined().map(|it| it.0).filter(|func| !taken.contains(func)).collect();
        let old_shapes: Vec<&FunctionShape> = gone.iter().map(|&index| &old[index]).collect();
        let new_shapes: Vec<&FunctionShape> = appeared.iter().map(|&func| &self.shapes[func]).collect();
        for (from, to) in find_renames(&old_shapes, &new_shapes) {
            funcs[gone[from]] = Some(appeared[to]);
            taken.insert(appeared[to]);
        }
        for index in gone {
            funcs[index] = funcs[index].or(namesake(&old[index]).filter(|func| !taken.contains(func)));
        }
        funcs
    }

    /// Completes the fit, and says what became of each block.
    fn add_counts(
        &mut self,
        func: Func,
        old: &FunctionCounts,
        old_names: &FxHashMap<Func, &str>,
        fit: &mut Fit,
    ) -> Vec<Option<usize>> {
        self.is_known[func] = true;
        // A call of a renamed function is no edit.
        let as_before = (!old_names.is_empty() && !self.shapes[func].is_same(old.shape))
            .then(|| FunctionShape::with_names(self.module, &self.module.functions[func], old_names));
        let new = as_before.as_ref().unwrap_or(&self.shapes[func]);
        let (counts, blocks) = if new.is_same(old.shape) {
            fit.change = if fit.new_name.is_some() { Change::Renamed } else { Change::Unchanged };
            (fit.blocks.1, fit.work.1) = (fit.blocks.0, fit.work.0);
            (old.arcs.iter().map(|&count| count as f64).collect(), (0..new.blocks.len()).map(Some).collect())
        } else {
            let repair = Repair::new(old, new);
            if !repair.is_possible() {
                fit.change = Change::Rewritten;
                return vec![None; old.blocks.len()];
            }
            (fit.change, self.is_edited[func]) = (Change::Edited, true);
            fit.blocks.1 = repair.unchanged().count();
            fit.work.1 = repair.unchanged().fold(0.0, |sum, block| sum + old.work_of(block));
            (repair.counts(&mut self.module.functions[func]), repair.pairing.new_of)
        };
        let total = &mut self.totals[func];
        total.resize(counts.len(), 0.0);
        total.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        blocks
    }

    /// `blocks` and `funcs` say what became of the old function's blocks and of the profile's functions.
    fn add_targets(
        &mut self,
        func: Func,
        profile: &Profile,
        counts: &FunctionCounts,
        blocks: &[Option<usize>],
        funcs: &[Option<Func>],
    ) {
        for (call, row) in counts.shape.indirect_calls.iter().zip(&counts.targets) {
            let block = blocks[call.block as usize].map(|block| &self.module.functions[func].blocks[Block::new(block)]);
            let Some((.., pos)) = block.and_then(|block| block.calls().nth(call.ordinal as usize)) else { continue };
            let targets = self.annotation.call_targets.entry(pos).or_default();
            for (&target, &count) in profile.layout.target_sets[call.target_set as usize].iter().zip(*row) {
                let Some(func) = funcs[target as usize].filter(|_| count > 0) else { continue };
                match targets.iter_mut().find(|(known, _)| *known == func) {
                    Some((_, sum)) => *sum += count as f64,
                    None => targets.push((func, count as f64)),
                }
            }
        }
    }
}
