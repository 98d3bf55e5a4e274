//! What `kelvin profile check` prints.

use serde_json::{Value, json};

use crate::profile::{Annotation, Change, Fit};
use crate::report::Column::{Left, Right};
use crate::report::{matched_share, table, work_share};
use crate::source::printable;

fn word(change: Change) -> &'static str {
    match change {
        Change::Unchanged => "unchanged",
        Change::Renamed => "renamed",
        Change::Edited => "edited",
        Change::Rewritten => "rewritten",
        Change::Removed => "removed",
        Change::Added => "added",
    }
}

/// The user's functions, each with its share of the profile's work.
fn shares(annotation: &Annotation) -> impl Iterator<Item = (&Fit, f64)> {
    let total = annotation.fits.iter().map(|fit| fit.work.0).sum::<f64>().max(1.0);
    let is_shown = |fit: &&Fit| !fit.is_synthetic || (fit.change == Change::Edited && fit.work.0 > 0.0);
    annotation.fits.iter().filter(is_shown).map(move |fit| (fit, fit.work.0 / total))
}

pub fn check_text(annotation: &Annotation) -> String {
    let (same, changed): (Vec<_>, Vec<_>) = shares(annotation).partition(|(fit, _)| fit.change == Change::Unchanged);
    let (percent, all) = (matched_share(annotation.matched()), same.len() + changed.len());
    let text = format!("{percent} of the profile matches the source. Functions unchanged: {} of {all}.\n", same.len());
    if changed.is_empty() {
        return text;
    }
    let rows = changed.into_iter().map(|(fit, share)| {
        let blocks = if fit.blocks.0 > 0 { format!("{} of {}", fit.blocks.1, fit.blocks.0) } else { String::new() };
        let now = fit.new_name.as_ref().map_or(String::new(), |name| format!(", now {name}"));
        vec![work_share(share), blocks, word(fit.change).into(), printable(&format!("{}{now}", fit.name))]
    });
    text + "\n" + &table(&[Right("of work"), Right("blocks kept"), Left("change"), Left("function")], rows)
}

pub fn check_json(annotation: &Annotation) -> String {
    format!("{}\n", check_object(annotation, Value::from, Value::from))
}

/// For the page: the same object, with its shares as the text has them.
pub fn check_facts(annotation: &Annotation) -> Value {
    check_object(annotation, |share| matched_share(share).into(), |share| work_share(share).into())
}

fn check_object(annotation: &Annotation, show_matched: fn(f64) -> Value, show_share: fn(f64) -> Value) -> Value {
    let function = |(fit, share): (&Fit, f64)| {
        json!({
            "name": fit.name,
            "change": word(fit.change),
            "new_name": fit.new_name,
            "share": show_share(share),
            "blocks": fit.blocks.0,
            "blocks_kept": fit.blocks.1,
        })
    };
    let functions: Vec<_> = shares(annotation).map(function).collect();
    json!({"matched": show_matched(annotation.matched()), "functions": functions})
}
