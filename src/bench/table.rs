//! Results as text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::ratios::{Mean, baseline, gain_kept, is_noise, means, ratio};
use super::{Measured, Results};
use crate::report::Column::{Left, Right};
use crate::report::{grouped, table};
use crate::source::printable;

pub const HEADINGS: [&str; 7] = ["ms", "interval", "CPU ms", "instructions", "peak MB", "text", "build ms"];

/// Those under the headings, and then a remark.
pub fn cells(results: &Results, build: &Measured) -> Vec<String> {
    let Measured { kind, timing, cpu, instructions, peak_bytes, text_bytes, build_seconds, .. } = build;
    let comparison = baseline(results, *kind).map(|base| match build.is_same_code {
        true => format!("same code as {}", base.kind.name()),
        false => {
            let remark = if is_noise(results, build, base) { ", within the noise" } else { "" };
            format!("{:.2} of {}{remark}", timing.median / base.timing.median, base.kind.name())
        }
    });
    let figures = [
        format!("{:.1}", 1e3 * timing.median),
        format!("{:.1} to {:.1}", 1e3 * timing.low, 1e3 * timing.high),
        format!("{:.1}", 1e3 * cpu.median),
        instructions.map_or(String::new(), |(count, _)| grouped(count)),
        format!("{:.1}", *peak_bytes as f64 / 1e6),
    ];
    let figures = figures.map(|figure| if build.is_same_code { String::new() } else { figure });
    let remark = Vec::from_iter(comparison.into_iter().chain(build.change.map(|change| change.to_string()))).join("; ");
    figures.into_iter().chain([grouped(*text_bytes), format!("{:.0}", 1e3 * build_seconds), remark]).collect()
}

pub fn mean_text(mean: &Mean) -> String {
    let Mean { ratio, interval: [low, high], .. } = mean;
    if mean.is_same_code { "same code".into() } else { format!("{ratio:.2} ({low:.2} to {high:.2})") }
}

pub fn results_text(all: &[Results]) -> String {
    let mut text = String::new();
    for results in all {
        let title = printable(&format!("{} ({})", results.name, results.group));
        let columns = [&[Left(&title)][..], &HEADINGS.map(Right), &[Left("")]].concat();
        let row = |build: &Measured| [vec![format!("  {}", build.kind.name())], cells(results, build)].concat();
        text += &table(&columns, results.builds.iter().map(row));
        text.push('\n');
    }
    for (index, row) in means(all).chunk_by(|a, b| (&a.build, a.baseline) == (&b.build, b.baseline)).enumerate() {
        let cells = Vec::from_iter(row.iter().map(|mean| format!("{} {}", printable(mean.group), mean_text(mean))));
        let heading = if index == 0 { "Geometric means, with 90% intervals\n" } else { "" };
        _ = writeln!(
            text,
            "{heading}  {:<24} {}",
            format!("{} of {}", row[0].build, row[0].baseline),
            cells.join(", ")
        );
    }
    if let Some(kept) = gain_kept(all) {
        _ = writeln!(text, "After the edit, the old profile keeps {:.0}% of the gain of a new one.", 100.0 * kept);
    }
    text
}

pub fn build_json(results: &Results, build: &Measured) -> Value {
    let base = baseline(results, build.kind);
    json!({
        "build": build.kind.name(),
        "seconds": build.timing.median,
        "interval": [build.timing.low, build.timing.high],
        "cpu_seconds": build.cpu.median,
        "instructions": build.instructions.map(|it| it.0),
        "counter": build.instructions.map(|it| it.1),
        "peak_bytes": build.peak_bytes,
        "text_bytes": build.text_bytes,
        "build_seconds": build.build_seconds,
        "baseline": base.map(|base| base.kind.name()),
        "ratio": ratio(results, build.kind),
        "within_noise": base.map(|base| is_noise(results, build, base)),
        "same_code": build.is_same_code,
        "ratio_to_saved": build.change.map(|change| change.ratio),
        "is_loss": build.change.map(|change| change.is_loss()),
    })
}

pub fn results_json(all: &[Results]) -> String {
    let benchmark = |results: &Results| {
        let builds = Value::from_iter(results.builds.iter().map(|build| build_json(results, build)));
        json!({"name": results.name, "group": results.group, "builds": builds})
    };
    let mean = |Mean { build, group, baseline, ratio, interval, is_same_code }| json!({"build": build, "group": group, "baseline": baseline, "ratio": ratio, "interval": interval, "same_code": is_same_code});
    let (benchmarks, means) =
        (Value::from_iter(all.iter().map(benchmark)), Value::from_iter(means(all).into_iter().map(mean)));
    format!("{}\n", json!({"benchmarks": benchmarks, "means": means, "gain_kept": gain_kept(all)}))
}
