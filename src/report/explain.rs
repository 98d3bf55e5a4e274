//! Verdicts as text and as JSON.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::slots::{slots_json, slots_text};
use super::verdicts::{Charge, is_about_function, unnamed_subject};
use super::{BOLD, Change, DONE, FAINT, REFUSED, Verdict, grouped};
use crate::decide::{Basis, Decision};
use crate::source::printable;

/// Unless it `lists_library`, the library's verdicts are summed up at the lines that they are charged to.
pub fn explain_text(verdicts: &[Verdict], lists_library: bool) -> String {
    let mut charged: FxHashMap<&Charge, Vec<&Verdict>> = FxHashMap::default();
    for verdict in verdicts.iter().filter(|_| !lists_library) {
        verdict.charged_to.iter().for_each(|charge| charged.entry(charge).or_default().push(verdict));
    }
    let text = |verdict: &Verdict| match verdict.charged_to.as_ref().filter(|_| !lists_library) {
        Some(charge) => charged.remove(charge).map_or(String::new(), |all| summary(charge, &all)),
        None => entry(verdict) + &slots_text(verdict),
    };
    verdicts.iter().map(text).collect()
}

/// Each verdict, and under it the one that it replaced.
pub fn changes_text(changes: &[Change]) -> String {
    let text = |Change { with, without: Verdict { decision, callee, .. } }: &Change| {
        let other = callee.as_ref().filter(|_| *callee != with.callee).map_or(String::new(), |it| format!("`{it}` "));
        let (outcome, reason) = (printable(&(other + decision.outcome)), printable(&decision.reason));
        format!("{}    without the profile: {outcome}\n    {FAINT}{reason}{FAINT:#}\n", entry(with))
    };
    changes.iter().map(text).collect()
}

/// The hottest is first.
fn summary(Charge { function, file, line }: &Charge, verdicts: &[&Verdict]) -> String {
    let (place, applied) =
        (printable(&format!("{file}:{line}")), verdicts.iter().filter(|it| it.decision.applied).count());
    let count = verdicts[0].count.map_or(String::new(), |count| format!(", highest count {}", grouped(count)));
    format!(
        "{BOLD}{place}{BOLD:#}: library: {} in what `{}` calls here{count}\n    {FAINT}{applied} applied; `--line {place}` lists them{FAINT:#}\n",
        crate::source::count(verdicts.len(), "verdict"),
        printable(function),
    )
}

/// The few verdicts that a user would want to hear first: the hottest of each kind, among the sites that ran. A frame
/// that stays on the heap is always news, and any other refusal only at a busy site.
pub fn highlights(verdicts: &[Verdict]) -> String {
    let busy = verdicts.iter().filter_map(|verdict| verdict.count).max().unwrap_or(0) / 1000;
    let mut text = String::new();
    for (pass, done, refused) in [("elide", 3, 2), ("promote", 3, 1), ("inline", 3, 2), ("tre", 3, 1), ("layout", 1, 0)]
    {
        for (applied, limit) in [(true, done), (false, refused)] {
            let least = if applied || pass == "elide" { 0 } else { busy };
            let is_wanted =
                |it: &&Verdict| it.decision.pass == pass && it.decision.applied == applied && it.count > Some(least);
            let (own, librarys): (Vec<_>, Vec<_>) = verdicts.iter().filter(is_wanted).partition(|it| !it.in_library);
            text.extend(own.into_iter().chain(librarys).take(limit).map(entry));
        }
    }
    text
}

fn entry(verdict: &Verdict) -> String {
    let Verdict { decision: Decision { pos, reason, .. }, file, .. } = verdict;
    let (place, reason) = (format!("{}:{}:{}", printable(file), pos.line, pos.column), printable(reason));
    format!("{BOLD}{place}{BOLD:#}: {}\n    {FAINT}{reason}{FAINT:#}\n", headline(verdict))
}

/// What was decided about what, in colour.
pub fn headline(verdict: &Verdict) -> String {
    let Verdict { decision, function, callee, count, basis, .. } = verdict;
    let style = if decision.applied { DONE } else { REFUSED };
    let (subject, place) = match callee {
        Some(callee) => (format!("`{callee}`"), format!(" in `{function}`")),
        None if is_about_function(decision.pass) => (format!("`{function}`"), String::new()),
        None => (unnamed_subject(decision).into(), format!(" in `{function}`")),
    };
    let label = if *basis == Basis::Counted { "count" } else { "estimated count" };
    let count = count.map_or(String::new(), |count| format!(", {label} {}", grouped(count)));
    let charged =
        verdict.charged_to.as_ref().map_or(String::new(), |it| format!(", for {}:{}", printable(&it.file), it.line));
    let (subject, place) = (printable(&subject), printable(&place));
    format!("{}: {subject} {style}{}{style:#}{place}{count}{charged}", decision.pass, decision.outcome)
}

/// One object a line.
pub fn explain_json(verdicts: &[Verdict]) -> String {
    verdicts.iter().map(|verdict| format!("{}\n", object(verdict))).collect()
}

pub fn changes_json(changes: &[Change]) -> String {
    let line = |change: &Change| {
        let mut with = object(&change.with);
        with["without_profile"] = object(&change.without);
        format!("{with}\n")
    };
    changes.iter().map(line).collect()
}

fn object(verdict: &Verdict) -> Value {
    let decision = &verdict.decision;
    let mut object = json!({
        "pass": decision.pass,
        "file": verdict.file,
        "line": decision.pos.line,
        "column": decision.pos.column,
        "function": verdict.function,
        "callee": verdict.callee,
        "applied": decision.applied,
        "count": verdict.count,
        "basis": match verdict.basis {
            Basis::Counted => "counted",
            Basis::Sampled => "sampled",
            Basis::Repaired => "repaired",
            Basis::Estimated => "estimated",
        },
        "outcome": decision.outcome,
        "reason": decision.reason,
    });
    numbers(decision).for_each(|(key, number)| object[key] = number);
    if let Some(Charge { function, file, line }) = &verdict.charged_to {
        object["charged_to"] = json!({"function": function, "file": file, "line": line});
    }
    if !decision.slots.is_empty() {
        object["slots"] = slots_json(verdict);
    }
    object
}

/// The figures that went into a decision, whole where they nearly are.
pub(super) fn numbers(decision: &Decision) -> impl Iterator<Item = (&'static str, Value)> {
    decision.numbers.iter().map(|&(key, number)| {
        let is_whole = (number - number.round()).abs() < 1e-6 && number < 9e15;
        (key, if is_whole { json!(number.round() as i64) } else { json!(number) })
    })
}
