//! The program as it was written, kept so that decisions about copies of its code can be told in its terms.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Heat, Hotness, Reason};
use crate::analysis::{Caller, LibraryCall, charges};
use crate::ir::{Fault, Flow, Func, Module, Op, Pos, Type};

#[derive(Default)]
pub struct SourceMap {
    pub functions: SecondaryMap<Func, Option<Original>>,
    pub sites: FxHashMap<Pos, OriginalSite>,
    pub hot_checks: BTreeMap<Pos, OriginalCheck>,
    /// For a function of the library, the user's site that leads to it most, and the function which that is in.
    pub charged_to: SecondaryMap<Func, Option<(Func, Pos)>>,
}

/// Where a function's counts come from, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Counted,
    Sampled,
    /// From a profile of the code before an edit.
    Repaired,
    /// From the shape of the code alone.
    Estimated,
}

#[derive(Clone)]
pub struct Original {
    pub is_coroutine: bool,
    pub basis: Basis,
    /// `None` without a profile.
    pub entry_count: Option<f64>,
    pub prefers_size: bool,
    pub size_reason: Reason,
}

/// A call, start, step or await, or else a branch, a store, an allocation or a bounds check.
pub struct OriginalSite {
    /// Where it is written. Of a template's instances, the one in which it ran most.
    pub func: Func,
    /// Summed over instances; `None` without a profile.
    pub count: Option<f64>,
    hottest: f64,
}

/// A bounds check, and how often it runs by the counts or the estimates.
pub struct OriginalCheck {
    pub site: OriginalSite,
    pub runs: f64,
}

impl OriginalSite {
    fn new(func: Func) -> OriginalSite {
        OriginalSite { func, count: None, hottest: 0.0 }
    }

    fn add_instance(&mut self, func: Func, count: f64, is_measured: bool) {
        if is_measured {
            *self.count.get_or_insert(0.0) += count;
        }
        if count > self.hottest {
            (self.func, self.hottest) = (func, count);
        }
    }
}

impl SourceMap {
    /// Before any pass has run.
    pub fn new(module: &Module, hotness: &Hotness, repaired: &FxHashSet<Func>) -> SourceMap {
        let (mut map, mut branches, mut minor) = (SourceMap::default(), FxHashMap::default(), FxHashMap::default());
        for (func, function) in module.defined().filter(|(_, function)| !function.attributes.synthetic) {
            let (counts, peak) = (function.block_counts(), Hotness::peak_count(function));
            map.functions[func] = Some(Original {
                is_coroutine: function.coroutine.is_some(),
                basis: if !function.measured {
                    Basis::Estimated
                } else if repaired.contains(&func) {
                    Basis::Repaired
                } else if hotness.is_sampled {
                    Basis::Sampled
                } else {
                    Basis::Counted
                },
                entry_count: function.measured.then_some(function.entry_count),
                prefers_size: hotness.prefers_size(function, peak),
                size_reason: hotness.explain_size(function, peak),
            });
            for (block, data) in &function.blocks {
                let calls =
                    data.insts.iter().filter(|inst| matches!(inst.op, Op::Call(_) | Op::Start(..) | Op::Resume(_)));
                let last =
                    matches!(data.terminator.flow, Flow::TailCall(_) | Flow::Await(..)).then_some(data.terminator.pos);
                let branch = (data.terminator.flow == Flow::Branch).then_some((data.terminator.pos, true));
                for (pos, is_branch) in calls.map(|inst| inst.pos).chain(last).map(|pos| (pos, false)).chain(branch) {
                    let sites = if is_branch { &mut branches } else { &mut map.sites };
                    sites.entry(pos).or_insert(OriginalSite::new(func)).add_instance(
                        func,
                        counts[block],
                        function.measured,
                    );
                }
                for inst in &data.insts {
                    match (inst.op, inst.args.last()) {
                        (Op::Check(Fault::Index), _) if hotness.heat(function, counts[block]) == Heat::Hot => {
                            let check = OriginalCheck { site: OriginalSite::new(func), runs: 0.0 };
                            let check = map.hot_checks.entry(inst.pos).or_insert(check);
                            check.site.add_instance(func, counts[block], function.measured);
                            check.runs += counts[block];
                        }
                        (op, last) if is_minor_site(op, last.map(|&value| function.ty(value))) => {
                            let site = minor.entry(inst.pos).or_insert(OriginalSite::new(func));
                            site.add_instance(func, counts[block], function.measured);
                        }
                        _ => {}
                    }
                }
            }
        }
        minor.extend(branches.into_iter().chain(map.sites));
        SourceMap { sites: minor, charged_to: charge_library(module), ..map }
    }

    pub fn is_coroutine(&self, func: Func) -> bool {
        self.functions[func].as_ref().is_some_and(|original| original.is_coroutine)
    }
}

fn charge_library(module: &Module) -> SecondaryMap<Func, Option<(Func, Pos)>> {
    let mut calls = Vec::new();
    for (func, function) in module.defined().filter(|(func, it)| !it.attributes.synthetic || module.init == Some(*func))
    {
        let counts = LazyCell::new(|| function.block_counts());
        for (block, data) in &function.blocks {
            calls.extend(module.library_calls(data).map(|(callee, pos)| LibraryCall {
                caller: if module.in_library(pos) { Caller::Library(func.index()) } else { Caller::User((func, pos)) },
                callee: callee.index(),
                count: counts[block],
            }));
        }
    }
    let greatest = |shares: BTreeMap<_, f64>| Some(shares.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0);
    module.functions.keys().zip(charges(module.functions.len(), &calls).into_iter().map(greatest)).collect()
}

/// An allocation, the growth of an array, or the store of a float. Any call or branch at the same place has the say.
fn is_minor_site(op: Op, last_operand: Option<Type>) -> bool {
    matches!(op, Op::New(..) | Op::NewBuffer(..) | Op::Reserve(_))
        || (matches!(op, Op::Store(_) | Op::Set(_)) && last_operand == Some(Type::Float))
}
