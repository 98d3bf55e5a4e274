//! What `kelvin profile diff` prints.

use serde_json::json;

use super::MAX_ROWS;
use super::probes::{describe, place, probe_json};
use crate::profile::{Comparison, Probed};
use crate::report::Column::{Left, Right};
use crate::report::table;
use crate::source::printable;

/// Anything less is shown as 0.0%.
const LEAST_MOVE: f64 = 0.0005;

pub fn diff_text(comparison: &Comparison) -> String {
    let mut text = format!("The profiles overlap by {:.1}% of their work.\n", 100.0 * comparison.overlap);
    let functions = comparison.functions.iter().map(|&(name, shares)| (printable(name), shares));
    text += &moves("function", functions);
    let lines = comparison.lines.iter().map(|&((file, line), shares)| (format!("{}:{line}", printable(file)), shares));
    text += &moves("block at", lines);
    let row =
        |[first, second]: &[Probed; 2]| Some(vec![place(second), describe(&first.seen)?, describe(&second.seen)?]);
    let rows = Vec::from_iter(comparison.probes.iter().filter_map(row).take(MAX_ROWS));
    if !rows.is_empty() {
        text += &format!("\n{}", table(&[Left("line"), Left("first saw"), Left("second saw")], rows));
    }
    text
}

fn moves(heading: &str, shares: impl Iterator<Item = (String, [f64; 2])>) -> String {
    let row = |(name, shares): (String, [f64; 2])| {
        // Rounded first, so that the change is the difference of the figures beside it.
        let [first, second] = shares.map(|share| (1000.0 * share).round() / 10.0);
        vec![format!("{first:.1}%"), format!("{second:.1}%"), format!("{:+.1}", second - first), name]
    };
    let moved = shares.take_while(|(_, [first, second])| (second - first).abs() >= LEAST_MOVE);
    let rows: Vec<_> = moved.take(MAX_ROWS).map(row).collect();
    if rows.is_empty() {
        return String::new();
    }
    format!("\n{}", table(&[Right("first"), Right("second"), Right("change"), Left(heading)], rows))
}

pub fn diff_json(comparison: &Comparison) -> String {
    let function =
        |&(name, [first, second]): &(&str, [f64; 2])| json!({"name": name, "first": first, "second": second});
    let line = |&((file, line), [first, second]): &((&str, u32), [f64; 2])| json!({"file": file, "line": line, "first": first, "second": second});
    let functions: Vec<_> = comparison.functions.iter().map(function).collect();
    let lines: Vec<_> = comparison.lines.iter().map(line).collect();
    let probe = |[first, second]: &[Probed; 2]| json!({"first": probe_json(first), "second": probe_json(second)});
    let probes: Vec<_> = comparison.probes.iter().map(probe).collect();
    format!("{}\n", json!({"overlap": comparison.overlap, "functions": functions, "lines": lines, "probes": probes}))
}
