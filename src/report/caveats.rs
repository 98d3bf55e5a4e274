//! What a reason must add to be true of the source: that it is about a part of the code, or rests on a guess.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::verdicts::is_about_function;
use crate::decide::{Basis, Decision, SourceMap};
use crate::driver::Optimized;
use crate::ir::{Func, Module, Pos};

pub struct Caveats<'a> {
    module: &'a Module,
    source_map: &'a SourceMap,
    /// For each function, the steps that gave its code and counts to other functions, wholly or in part.
    taken: SecondaryMap<Func, Vec<&'static str>>,
    /// The sites whose count `promote` divided among coroutines, which no counter tells apart.
    divided: FxHashSet<Pos>,
}

impl Caveats<'_> {
    pub fn new(optimized: &Optimized) -> Caveats<'_> {
        let Optimized { module, source_map, decisions, .. } = optimized;
        let mut caveats = Caveats { module, source_map, taken: SecondaryMap::new(), divided: FxHashSet::default() };
        for decision in decisions.iter().filter(|decision| decision.applied) {
            let Some(callee) = decision.callee else { continue };
            let step = match (decision.pass, decision.outcome) {
                ("inline", _) => "inlining",
                ("elide", "fused") => "fusion",
                ("specialize" | "contexts", _) => "specializing",
                ("promote", "promoted") if source_map.is_coroutine(callee) => {
                    caveats.divided.insert(decision.pos);
                    continue;
                }
                _ => continue,
            };
            if !caveats.taken[callee].contains(&step) {
                caveats.taken[callee].push(step);
            }
        }
        caveats
    }

    /// What became of a function that no longer exists on its own.
    pub fn fate(&self, func: Func) -> &'static str {
        match self.taken[func][..] {
            [] => "no call of it is left, so it was removed",
            ["specializing"] => "only specialized copies of it are left",
            _ => "its code is now part of its callers",
        }
    }

    /// The least sure among the functions whose counts went into a decision about code that is written in `func`.
    pub fn basis(&self, decision: &Decision, func: Func) -> Basis {
        let of = |func: Func| match (&self.source_map.functions[func], &self.module.functions[func]) {
            (Some(original), _) => original.basis,
            (None, made_up) if made_up.is_defined() && !made_up.measured => Basis::Estimated,
            (None, _) => Basis::Counted,
        };
        let is_weighed = matches!(decision.pass, "inline" | "specialize") && decision.count > 0.0;
        [decision.func].into_iter().chain(decision.callee.filter(|_| is_weighed)).map(of).fold(of(func), Basis::max)
    }

    /// The whole reason for the hottest of `copies`, of code that is written in `func` and ran `count` times in all.
    pub fn reason(&self, decision: &Decision, copies: &[&Decision], func: Func, count: Option<f64>) -> String {
        let home = &self.module.functions[decision.func];
        let is_part = decision.is_by_counts && count.is_some_and(|count| decision.count + 0.5 < count);
        let is_remainder = !self.taken[func].is_empty()
            && match decision.pass {
                // A frame is the same for any number of starts.
                "split" => false,
                // The first pass sees the code as it was written.
                "contexts" => false,
                pass if is_about_function(pass) => home.is_defined(),
                _ => is_part && decision.func == func,
            };
        let mut notes = Vec::new();
        if copies.iter().any(|copy| copy.func != decision.func && copy.applied != decision.applied) {
            let applied = copies.iter().filter(|copy| copy.applied).count();
            notes.push(format!("in `{}`; applied to {applied} of the site's {} copies", home.name, copies.len()));
        } else if is_part && !is_remainder && (copies.len() > 1 || decision.func != func) {
            notes.push(format!("for its hottest copy, in `{}`", home.name));
        }
        notes.extend(self.guess(decision, func).map(String::from));
        let mut reason = decision.reason.clone();
        if is_remainder {
            reason = format!("in what is left of `{}` after {}: {reason}", home.name, self.taken[func].join(" and "));
        }
        if notes.is_empty() { reason } else { format!("{reason} ({})", notes.join("; ")) }
    }

    fn guess(&self, decision: &Decision, func: Func) -> Option<&'static str> {
        match self.basis(decision, func) {
            _ if !decision.is_by_counts => None,
            Basis::Sampled => Some("estimated from samples"),
            Basis::Repaired => Some("estimated from counts before an edit"),
            Basis::Estimated => Some("estimated, not measured"),
            Basis::Counted => (decision.pass == "inline" && self.divided.contains(&decision.pos))
                .then_some("its share of the steps is estimated from the whole program"),
        }
    }
}
