//! What `kelvin profile diff` prints.

use std::fmt::Write;

use serde_json::json;

use super::MAX_ROWS;
use crate::profile::Comparison;
use crate::report::{BOLD, printable};

/// Anything less is shown as 0.0%.
const LEAST_MOVE: f64 = 0.0005;

pub fn diff_text(comparison: &Comparison) -> String {
    let mut text = format!("The profiles overlap by {:.1}% of their work.\n", 100.0 * comparison.overlap);
    let functions = comparison.functions.iter().map(|&(name, shares)| (printable(name), shares));
    table(&mut text, "function", functions);
    let lines = comparison.lines.iter().map(|&((file, line), shares)| (format!("{}:{line}", printable(file)), shares));
    table(&mut text, "block at", lines);
    text
}

fn table(text: &mut String, heading: &str, rows: impl Iterator<Item = (String, [f64; 2])>) {
    let moved = rows.take_while(|(_, [first, second])| (second - first).abs() >= LEAST_MOVE);
    for (index, (name, shares)) in moved.take(MAX_ROWS).enumerate() {
        if index == 0 {
            _ = writeln!(text, "\n{BOLD}{:>8} {:>8} {:>8}  {heading}{BOLD:#}", "first", "second", "change");
        }
        // Rounded first, so that the change is the difference of the figures beside it.
        let [first, second] = shares.map(|share| (1000.0 * share).round() / 10.0);
        _ = writeln!(text, "{first:>7.1}% {second:>7.1}% {:>+8.1}  {name}", second - first);
    }
}

pub fn diff_json(comparison: &Comparison) -> String {
    let function =
        |&(name, [first, second]): &(&str, [f64; 2])| json!({"name": name, "first": first, "second": second});
    let line = |&((file, line), [first, second]): &((&str, u32), [f64; 2])| json!({"file": file, "line": line, "first": first, "second": second});
    let functions: Vec<_> = comparison.functions.iter().map(function).collect();
    let lines: Vec<_> = comparison.lines.iter().map(line).collect();
    format!("{}\n", json!({"overlap": comparison.overlap, "functions": functions, "lines": lines}))
}
