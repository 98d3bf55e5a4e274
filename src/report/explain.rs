//! Verdicts as text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{BOLD, DONE, FAINT, REFUSED, Verdict, grouped, printable};
use crate::decide::Slot;

/// A frame with more slots than this is cut short in the text.
const MAX_SLOTS_SHOWN: usize = 24;
const MAX_HIGHLIGHTS_PER_OUTCOME: usize = 3;

pub fn explain_text(verdicts: &[Verdict]) -> String {
    verdicts.iter().map(|verdict| entry(verdict) + &frame(&verdict.decision.slots)).collect()
}

/// The few verdicts that a user would want to hear first: the hottest of each kind, among the sites that ran.
pub fn highlights(verdicts: &[Verdict]) -> String {
    let mut text = String::new();
    for pass in ["elide", "inline", "promote", "tre", "layout"] {
        for applied in [true, false] {
            let is_wanted = |verdict: &&Verdict| {
                let decision = &verdict.decision;
                decision.pass == pass
                    && decision.applied == applied
                    && verdict.count > Some(0)
                    && (applied || pass != "layout")
            };
            let limit = if pass == "layout" { 1 } else { MAX_HIGHLIGHTS_PER_OUTCOME - usize::from(!applied) };
            text.extend(verdicts.iter().filter(is_wanted).take(limit).map(entry));
        }
    }
    text
}

fn entry(verdict: &Verdict) -> String {
    let Verdict { decision, file, function, callee, count } = verdict;
    let (pos, style) = (decision.pos, if decision.applied { DONE } else { REFUSED });
    let subject = callee.as_ref().unwrap_or(function);
    let place = if callee.is_some() { format!(" in `{function}`") } else { String::new() };
    let count = count.map_or(String::new(), |count| format!(", count {}", grouped(count)));
    format!(
        "{BOLD}{}:{}:{}{BOLD:#}: {}: `{}` {style}{}{style:#}{}{count}\n    {FAINT}{}{FAINT:#}\n",
        printable(file),
        pos.line,
        pos.column,
        decision.pass,
        printable(subject),
        decision.outcome,
        printable(&place),
        printable(&decision.reason),
    )
}

fn frame(slots: &[Slot]) -> String {
    let mut text = String::new();
    if !slots.is_empty() {
        text += "    offset  bytes  holds\n";
    }
    for Slot { offset, bytes, holds, kept_by } in slots.iter().take(MAX_SLOTS_SHOWN) {
        let kept = match *offset {
            0 => String::new(),
            _ if kept_by.is_known() => format!(", across line {}", kept_by.line),
            _ => ", until it first runs".into(),
        };
        _ = writeln!(text, "    {offset:>6}  {bytes:>5}  {}{FAINT}{kept}{FAINT:#}", printable(&holds.join(" or ")));
    }
    if slots.len() > MAX_SLOTS_SHOWN {
        _ = writeln!(text, "    and {} more, which --json lists", slots.len() - MAX_SLOTS_SHOWN);
    }
    text
}

/// One object a line.
pub fn explain_json(verdicts: &[Verdict]) -> String {
    verdicts.iter().map(|verdict| format!("{}\n", object(verdict))).collect()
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
        "outcome": decision.outcome,
        "reason": decision.reason,
    });
    for &(key, number) in &decision.numbers {
        let is_whole = (number - number.round()).abs() < 1e-6 && number < 9e15;
        object[key] = if is_whole { json!(number.round() as i64) } else { json!(number) };
    }
    if !decision.slots.is_empty() {
        let slot = |slot: &Slot| {
            let holds: Vec<String> = slot.holds.iter().map(|name| name.replace('`', "")).collect();
            let line = slot.kept_by.is_known().then_some(slot.kept_by.line);
            json!({"offset": slot.offset, "bytes": slot.bytes, "holds": holds, "kept_across_line": line})
        };
        object["slots"] = decision.slots.iter().map(slot).collect();
    }
    object
}
