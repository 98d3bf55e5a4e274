//! One final verdict for each site of the source, from the decisions about all of its copies.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntitySet;

use super::Focus;
use super::caveats::Caveats;
use crate::decide::{Basis, Decision, Slot, SourceMap};
use crate::driver::Optimized;
use crate::ir::{File, Func, Module, Pos};

#[derive(Clone)]
pub struct Verdict {
    /// About the copy that ran most.
    pub decision: Decision,
    pub file: String,
    /// Of the files that its slots name.
    pub paths: BTreeMap<File, String>,
    /// The function that the site is written in.
    pub function: String,
    pub callee: Option<String>,
    /// How often the site ran in training, or the function was entered.
    pub count: Option<u64>,
    /// Where that count, and those in the reason, come from.
    pub basis: Basis,
    pub in_library: bool,
    /// If so: the user's line that leads there most.
    pub charged_to: Option<Charge>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Charge {
    pub function: String,
    pub file: String,
    pub line: u32,
}

impl Verdict {
    pub fn is_in(&self, focus: &Focus) -> bool {
        focus.holds(&self.function, &self.file, self.decision.pos.line, self.in_library)
            || self.charged_to.as_ref().is_some_and(|it| focus.holds(&it.function, &it.file, it.line, false))
    }
}

/// The passes that decide about a whole function, and not about a site in it.
pub fn is_about_function(pass: &str) -> bool {
    matches!(pass, "split" | "chunk" | "size" | "outline" | "layout")
}

/// What a decision about a site is about, if that is no callee.
pub fn unnamed_subject(decision: &Decision) -> &'static str {
    match decision.pass {
        "vectorize" if decision.outcome == "paired" => "two stores",
        "unroll" | "vectorize" | "version" => "a loop",
        "capacity" => "an array",
        "bounds" => "a bounds check",
        "flatten" | "defer" | "stack" | "fields" => "an object",
        "select" => "a branch",
        _ => "a call of a function value",
    }
}

/// Hottest first.
pub fn verdicts(optimized: &Optimized) -> Vec<Verdict> {
    let Optimized { module, source_map, decisions, .. } = optimized;
    let caveats = Caveats::new(optimized);
    let mut inferred = dissolved_functions(module, source_map, &caveats, decisions);
    inferred.extend(super::bounds::decisions(module, source_map).into_iter().filter(|_| optimized.level >= 2));
    let mut copies: BTreeMap<(Pos, &str, Option<Func>), Vec<&Decision>> = BTreeMap::new();
    for decision in decisions.iter().chain(&inferred) {
        let is_made_up = decision.callee.is_some_and(|callee| module.functions[callee].attributes.synthetic);
        if !is_made_up || matches!(decision.pass, "promote" | "version") {
            let func = is_about_function(decision.pass).then_some(decision.func);
            copies.entry((decision.pos, decision.pass, func)).or_default().push(decision);
        }
    }
    let mut verdicts: Vec<Verdict> =
        copies.into_values().filter_map(|copies| verdict(module, source_map, &caveats, &copies)).collect();
    verdicts.sort_by(|a, b| b.count.cmp(&a.count).then(b.decision.count.total_cmp(&a.decision.count)));
    verdicts
}

fn verdict(module: &Module, source_map: &SourceMap, caveats: &Caveats, copies: &[&Decision]) -> Option<Verdict> {
    // A call whose early exit was inlined still stands refused as a whole, with the same count.
    let hottest = copies.iter().max_by(|a, b| a.count.total_cmp(&b.count).then(a.applied.cmp(&b.applied)))?;
    let mut decision = (*hottest).clone();
    let (func, count) = if is_about_function(decision.pass) {
        (decision.func, source_map.functions[decision.func].as_ref()?.entry_count)
    } else if decision.pass == "bounds" {
        source_map.hot_checks.get(&decision.pos).map(|check| (check.site.func, check.site.count))?
    } else {
        source_map.sites.get(&decision.pos).map(|site| (site.func, site.count))?
    };
    let applied = copies.iter().filter(|copy| copy.applied).count();
    if copies.len() > 1 {
        decision.numbers.extend([("copies", copies.len() as f64), ("copies_applied", applied as f64)]);
    }
    decision.reason = caveats.reason(&decision, copies, func, count);
    let callee_name = |callee: Func| {
        let function = &module.functions[callee];
        if decision.pass == "inline" && source_map.is_coroutine(callee) {
            return format!("{}.resume", function.name);
        }
        function.source_name().to_owned()
    };
    let path = |file| module.decls.files.get(file).map_or(String::new(), |file| file.path.clone());
    let files: BTreeSet<File> = decision.slots.iter().flat_map(Slot::suspends).map(|(file, _)| file).collect();
    // If this copy was inlined into the user's code, that is where it ran.
    let inlined_at =
        module.shown_frames(decision.pos).find(|it| !module.in_library(it.pos)).map(|it| (it.func, it.pos));
    let charged_to = inlined_at.or(source_map.charged_to[decision.func]).or(source_map.charged_to[func]);
    let charge = |(func, pos): (Func, Pos)| Charge {
        function: module.functions[func].name.clone(),
        file: path(pos.file),
        line: pos.line,
    };
    Some(Verdict {
        in_library: module.in_library(decision.pos),
        charged_to: charged_to.filter(|_| module.in_library(decision.pos)).map(charge),
        file: path(decision.pos.file),
        paths: files.into_iter().map(|file| (file, path(file))).collect(),
        function: module.functions[func].name.clone(),
        callee: decision.callee.map(callee_name),
        count: count.map(|count| count.round() as u64),
        basis: caveats.basis(&decision, func),
        decision,
    })
}

/// The verdicts on functions that no longer exist on their own, which `split` and `size` never saw.
fn dissolved_functions(
    module: &Module,
    source_map: &SourceMap,
    caveats: &Caveats,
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
            reason.text += &format!("; {}", caveats.fate(func));
            made.push(if original.prefers_size {
                about("size").applied("optimized for size", reason)
            } else {
                about("size").refused("optimized for speed", reason)
            });
        }
    }
    made
}
