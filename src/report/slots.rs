//! The slots of a frame, as text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{FAINT, Verdict};
use crate::decide::{Held, Slot, Span};
use crate::source::printable;

/// The text cuts short a frame with more slots than this, a slot with more values, and a value with more suspends.
const MAX_SLOTS_SHOWN: usize = 24;
const MAX_VALUES_SHOWN: usize = 8;
const MAX_SUSPENDS_SHOWN: usize = 8;

pub fn slots_text(verdict: &Verdict) -> String {
    let (mut text, slots) = (String::new(), &verdict.decision.slots);
    if !slots.is_empty() {
        text += "    offset  bytes  holds\n";
    }
    // The parts of one tuple make one row.
    let rows: Vec<&[Slot]> = slots.chunk_by(|a, b| a.holds == b.holds).collect();
    for row in rows.iter().take(MAX_SLOTS_SHOWN) {
        let mut margin = format!("{:>6}  {:>5}  ", row[0].offset, row.iter().map(|slot| slot.bytes).sum::<u32>());
        for held in row[0].holds.iter().take(MAX_VALUES_SHOWN) {
            let (name, span) = (printable(&held.name), printable(&span_text(verdict, held)));
            _ = writeln!(text, "    {margin}{name}{FAINT}{span}{FAINT:#}");
            margin = format!("{:>18}", "or ");
        }
        if row[0].holds.len() > MAX_VALUES_SHOWN {
            _ = writeln!(text, "    {margin}{} more, which --json lists", row[0].holds.len() - MAX_VALUES_SHOWN);
        }
    }
    if rows.len() > MAX_SLOTS_SHOWN {
        _ = writeln!(text, "    and {} more, which --json lists", rows.len() - MAX_SLOTS_SHOWN);
    }
    text
}

/// What follows the name, such as `, across line 7 and std/task.kel:40`.
pub fn span_text(verdict: &Verdict, held: &Held) -> String {
    let Some(Span { from_start, across }) = &held.span else { return String::new() };
    let suspend = |&(file, line): &(_, u32)| {
        if file == verdict.decision.pos.file {
            format!("line {line}")
        } else {
            format!("{}:{line}", verdict.paths[&file])
        }
    };
    let mut suspends: Vec<String> = across.iter().take(MAX_SUSPENDS_SHOWN).map(suspend).collect();
    if across.len() > MAX_SUSPENDS_SHOWN {
        suspends.push(format!("{} more", across.len() - MAX_SUSPENDS_SHOWN));
    }
    let start = if *from_start { "until it first runs, and " } else { "" };
    match &suspends[..] {
        [] if *from_start => ", until it first runs".into(),
        [] => ", between suspends".into(),
        [only] => format!(", {start}across {only}"),
        [others @ .., last] => format!(", {start}across {} and {last}", others.join(", ")),
    }
}

pub fn slots_json(verdict: &Verdict) -> Value {
    let name = |held: &Held| held.name.replace('`', "");
    let kept = |held: &Held| {
        let Span { from_start, across } = held.span.as_ref()?;
        let across: Value =
            across.iter().map(|(file, line)| json!({"file": verdict.paths[file], "line": line})).collect();
        Some(json!({"name": name(held), "from_start": from_start, "across": across}))
    };
    let slot = |slot: &Slot| {
        let own_lines = slot.suspends().filter(|&(file, _)| file == verdict.decision.pos.file).map(|(_, line)| line);
        json!({
            "offset": slot.offset,
            "bytes": slot.bytes,
            "holds": slot.holds.iter().map(name).collect::<Value>(),
            "kept": slot.holds.iter().filter_map(kept).collect::<Value>(),
            "kept_across_line": own_lines.min(),
        })
    };
    verdict.decision.slots.iter().map(slot).collect()
}
