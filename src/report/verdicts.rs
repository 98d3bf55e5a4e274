//! One final verdict for each site of the source, from the decisions about all of its copies.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::decide::{Basis, Decision, SourceMap};
use crate::driver::Optimized;
use crate::ir::{Func, Module, Pos};

pub struct Verdict {
    /// About the copy that ran most.
    pub decision: Decision,
    pub file: String,
    /// The function that the site is written in.
    pub function: String,
    pub callee: Option<String>,
    /// How often the site ran in training, or the function was entered.
    pub count: Option<u64>,
    /// Where that count, and those in the reason, come from.
    pub basis: Basis,
}

/// The passes that decide about a whole function, and not about a site in it.
pub fn is_about_function(pass: &str) -> bool {
    matches!(pass, "split" | "chunk" | "size" | "outline" | "layout")
}

/// What a decision about a site is about, if that is no callee.
pub fn unnamed_subject(pass: &str) -> &'static str {
    match pass {
        "unroll" => "a loop",
        "select" => "a branch",
        _ => "a call of a function value",
    }
}

/// Hottest first.
pub fn verdicts(optimized: &Optimized) -> Vec<Verdict> {
    let Optimized { module, source_map, decisions, .. } = optimized;
    let taken = taken_functions(decisions);
    let dissolved = dissolved_functions(module, source_map, &taken, decisions);
    let mut copies: BTreeMap<(Pos, &str, Option<Func>), Vec<&Decision>> = BTreeMap::new();
    for decision in decisions.iter().chain(&dissolved) {
        let is_made_up = decision.callee.is_some_and(|callee| module.functions[callee].attributes.synthetic);
        if !is_made_up || decision.pass == "promote" {
            let func = is_about_function(decision.pass).then_some(decision.func);
            copies.entry((decision.pos, decision.pass, func)).or_default().push(decision);
        }
    }
    let mut verdicts: Vec<Verdict> =
        copies.into_values().filter_map(|copies| verdict(module, source_map, &taken, &copies)).collect();
    verdicts.sort_by(|a, b| b.count.cmp(&a.count).then(b.decision.count.total_cmp(&a.decision.count)));
    verdicts
}

/// For each function whose code and counts have gone to other functions, wholly or in part, the steps that took them.
type Taken = SecondaryMap<Func, Vec<&'static str>>;

fn taken_functions(decisions: &[Decision]) -> Taken {
    let mut taken = Taken::new();
    for decision in decisions.iter().filter(|decision| decision.applied) {
        let (callee, step) = match (decision.callee, decision.pass, decision.outcome) {
            (Some(callee), "inline", _) => (callee, "inlining"),
            (Some(callee), "elide", "fused") => (callee, "fusion"),
            (Some(callee), "specialize", _) => (callee, "specializing"),
            _ => continue,
        };
        if !taken[callee].contains(&step) {
            taken[callee].push(step);
        }
    }
    taken
}

fn verdict(module: &Module, source_map: &SourceMap, taken: &Taken, copies: &[&Decision]) -> Option<Verdict> {
    // A call whose early exit was inlined still stands refused as a whole, with the same count.
    let hottest = copies.iter().max_by(|a, b| a.count.total_cmp(&b.count).then(a.applied.cmp(&b.applied)))?;
    let mut decision = (*hottest).clone();
    let (func, count) = if is_about_function(decision.pass) {
        (decision.func, source_map.functions[decision.func].as_ref()?.entry_count)
    } else {
        source_map.sites.get(&decision.pos).map(|site| (site.func, site.count))?
    };
    let applied = copies.iter().filter(|copy| copy.applied).count();
    if copies.len() > 1 {
        decision.numbers.extend([("copies", copies.len() as f64), ("copies_applied", applied as f64)]);
    }
    let home = &module.functions[decision.func];
    // The verdict is shown with the count of the whole, so it must say when it is about a part.
    let is_part = decision.is_by_counts && count.is_some_and(|count| decision.count + 0.5 < count);
    let is_remainder = match decision.pass {
        // A frame is the same for any number of starts.
        "split" => false,
        pass if is_about_function(pass) => home.is_defined(),
        _ => is_part && decision.func == func,
    };
    let is_remainder = is_remainder && !taken[func].is_empty();
    if is_remainder {
        let steps = taken[func].join(" and ");
        decision.reason = format!("in what is left of `{}` after {steps}: {}", home.name, decision.reason);
    }
    let mut notes = Vec::new();
    if copies.iter().any(|copy| copy.func != decision.func && copy.applied != decision.applied) {
        notes.push(format!("in `{}`; applied to {applied} of the site's {} copies", home.name, copies.len()));
    } else if is_part && !is_remainder && (copies.len() > 1 || decision.func != func) {
        notes.push(format!("for its hottest copy, in `{}`", home.name));
    }
    let basis = basis(module, source_map, &decision, func);
    notes.extend(caveat(basis).filter(|_| decision.is_by_counts).map(String::from));
    if !notes.is_empty() {
        decision.reason += &format!(" ({})", notes.join("; "));
    }
    let callee_name = |callee: Func| {
        let function = &module.functions[callee];
        if decision.pass == "inline" && source_map.functions[callee].as_ref().is_some_and(|it| it.is_coroutine) {
            return format!("{}.resume", function.name);
        }
        function.source_name().to_owned()
    };
    Some(Verdict {
        file: module.decls.files.get(decision.pos.file).map_or(String::new(), |file| file.path.clone()),
        function: module.functions[func].name.clone(),
        callee: decision.callee.map(callee_name),
        count: count.map(|count| count.round() as u64),
        basis,
        decision,
    })
}

/// The least sure among the functions whose counts went into a decision about a site that is written in `func`.
fn basis(module: &Module, source_map: &SourceMap, decision: &Decision, func: Func) -> Basis {
    let of = |func: Func| match (&source_map.functions[func], &module.functions[func]) {
        (Some(original), _) => original.basis,
        (None, made_up) if made_up.is_defined() && !made_up.measured => Basis::Estimated,
        (None, _) => Basis::Counted,
    };
    let weighed = decision.callee.filter(|_| matches!(decision.pass, "inline" | "specialize") && decision.count > 0.0);
    [decision.func].into_iter().chain(weighed).map(of).fold(of(func), Basis::max)
}

fn caveat(basis: Basis) -> Option<&'static str> {
    match basis {
        Basis::Counted => None,
        Basis::Sampled => Some("estimated from samples"),
        Basis::Repaired => Some("estimated from counts before an edit"),
        Basis::Estimated => Some("estimated, not measured"),
    }
}

/// The verdicts on functions that no longer exist on their own, which `split` and `size` never saw.
fn dissolved_functions(
    module: &Module,
    source_map: &SourceMap,
    taken: &Taken,
    decisions: &[Decision],
) -> Vec<Decision> {
    let mut split = EntitySet::new();
    split.extend(decisions.iter().filter(|decision| decision.pass == "split").map(|decision| decision.func));
    let has_size = decisions.iter().any(|decision| decision.pass == "size");
    let mut made = Vec::new();
    for (func, function) in module.functions.iter().filter(|(_, function)| !function.is_defined()) {
        let Some(original) = &source_map.functions[func] else { continue };
        let about = |pass| Decision::new(pass, func, function.pos, None, original.entry_count.unwrap_or(0.0));
        if original.is_coroutine && !split.contains(func) {
            let reason = "every start of it was fused into its caller or removed";
            made.push(about("split").with_numbers(&[("frame_bytes", 0.0)]).refused("needs no frame", reason));
        }
        if has_size {
            let mut reason = original.size_reason.clone();
            reason.text += match taken[func][..] {
                [] => "; no call of it is left, so it was removed",
                ["specializing"] => "; only specialized copies of it are left",
                _ => "; its code is now part of its callers",
            };
            made.push(match original.prefers_size {
                true => about("size").applied("optimized for size", reason),
                false => about("size").refused("optimized for speed", reason),
            });
        }
    }
    made
}
