//! Results as text and as JSON.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::json;

use super::statistics::geometric_mean;
use super::{Kind, Measured, Results};
use crate::report::Column::{Left, Right};
use crate::report::{grouped, table};
use crate::source::printable;

/// The build that another is judged against. For ours with a profile, that is the faster of the peer's two.
fn baseline(results: &Results, kind: Kind) -> Option<&Measured> {
    match kind {
        Kind::Plain | Kind::PeerGuided => results.of(Kind::Peer),
        Kind::Guided => {
            let peers = Kind::PEERS.iter().filter_map(|&peer| results.of(peer));
            peers.min_by(|a, b| a.timing.median.total_cmp(&b.timing.median)).or(results.of(Kind::Plain))
        }
        Kind::Unoptimized
        | Kind::Instrumented
        | Kind::Undertrained
        | Kind::Untrained
        | Kind::Sampling
        | Kind::EditedPlain => results.of(Kind::Plain),
        Kind::GuidedAgain | Kind::Without(_) | Kind::Sampled => results.of(Kind::Guided),
        Kind::EditedGuided | Kind::Stale => results.of(Kind::EditedPlain),
        Kind::Peer => None,
    }
}

pub(super) fn ratio(results: &Results, kind: Kind) -> Option<f64> {
    Some(results.of(kind)?.timing.median / baseline(results, kind)?.timing.median)
}

/// Whether the intervals overlap, or the build differs by no more than one binary did from itself.
fn is_noise(results: &Results, build: &Measured, base: &Measured) -> bool {
    let noise = ratio(results, Kind::GuidedAgain).map_or(0.0, |ratio| ratio.ln().abs());
    build.timing.overlaps(base.timing) || (build.timing.median / base.timing.median).ln().abs() <= noise
}

/// A geometric mean for each build and baseline, over each group and then over all. The peer's builds count as one.
fn means(all: &[Results]) -> Vec<(String, &str, &'static str, f64)> {
    let groups: BTreeSet<&str> = all.iter().map(|results| results.group.as_str()).collect();
    let mut kinds: Vec<Kind> = Vec::new();
    for build in all.iter().flat_map(|results| &results.builds) {
        if !kinds.contains(&build.kind) {
            kinds.push(build.kind);
        }
    }
    let against = |results: &Results, kind| match baseline(results, kind)?.kind {
        Kind::Plain => Some("O2"),
        Kind::Guided => Some("pgo"),
        Kind::EditedPlain => Some("O2-edited"),
        _ => Some("peer"),
    };
    let mut means = Vec::new();
    for (kind, base) in kinds.into_iter().flat_map(|kind| ["peer", "O2", "pgo", "O2-edited"].map(|base| (kind, base))) {
        for group in groups.iter().copied().map(Some).chain([None]) {
            let chosen =
                all.iter().filter(|it| group.is_none_or(|group| it.group == group) && against(it, kind) == Some(base));
            let mean = geometric_mean(chosen.filter_map(|results| ratio(results, kind)));
            means.extend(mean.map(|mean| (kind.name(), group.unwrap_or("all"), base, mean)));
        }
    }
    means
}

/// The share of a new profile's saving in time, over the whole suite, that the old one still makes after an edit.
fn gain_kept(all: &[Results]) -> Option<f64> {
    let saving = |kind| Some(1.0 - geometric_mean(all.iter().filter_map(|results| ratio(results, kind)))?);
    Some(saving(Kind::Stale)? / saving(Kind::EditedGuided)?)
}

fn row(results: &Results, build: &Measured) -> Vec<String> {
    let Measured { kind, timing, peak_bytes, text_bytes, build_seconds } = build;
    let comparison = baseline(results, *kind).map_or(String::new(), |base| {
        let remark = if is_noise(results, build, base) { ", within the noise" } else { "" };
        format!("{:.2} of {}{remark}", timing.median / base.timing.median, base.kind.name())
    });
    vec![
        format!("  {}", kind.name()),
        format!("{:.1}", 1e3 * timing.median),
        format!("{:.1} to {:.1}", 1e3 * timing.low, 1e3 * timing.high),
        format!("{:.1}", *peak_bytes as f64 / 1e6),
        grouped(*text_bytes),
        format!("{:.0}", 1e3 * build_seconds),
        comparison,
    ]
}

pub fn results_text(all: &[Results]) -> String {
    let mut text = String::new();
    for results in all {
        let title = printable(&format!("{} ({})", results.name, results.group));
        let columns = [
            Left(&title),
            Right("ms"),
            Right("interval"),
            Right("peak MB"),
            Right("text"),
            Right("build ms"),
            Left(""),
        ];
        text += &table(&columns, results.builds.iter().map(|build| row(results, build)));
        text.push('\n');
    }
    for (index, row) in means(all).chunk_by(|a, b| (&a.0, a.2) == (&b.0, b.2)).enumerate() {
        let cells: Vec<String> =
            row.iter().map(|(_, group, _, mean)| format!("{} {mean:.2}", printable(group))).collect();
        let heading = if index == 0 { "Geometric means\n" } else { "" };
        _ = writeln!(text, "{heading}  {:<24} {}", format!("{} of {}", row[0].0, row[0].2), cells.join(", "));
    }
    if let Some(kept) = gain_kept(all) {
        _ = writeln!(text, "After the edit, the old profile keeps {:.0}% of the gain of a new one.", 100.0 * kept);
    }
    text
}

pub fn results_json(all: &[Results]) -> String {
    let benchmark = |results: &Results| {
        let build = |build: &Measured| {
            let base = baseline(results, build.kind);
            json!({
                "build": build.kind.name(),
                "seconds": build.timing.median,
                "interval": [build.timing.low, build.timing.high],
                "peak_bytes": build.peak_bytes,
                "text_bytes": build.text_bytes,
                "build_seconds": build.build_seconds,
                "baseline": base.map(|base| base.kind.name()),
                "ratio": ratio(results, build.kind),
                "within_noise": base.map(|base| is_noise(results, build, base)),
            })
        };
        json!({"name": results.name, "group": results.group, "builds": results.builds.iter().map(build).collect::<Vec<_>>()})
    };
    let mean =
        |(build, group, baseline, ratio)| json!({"build": build, "group": group, "baseline": baseline, "ratio": ratio});
    let (benchmarks, means): (Vec<_>, Vec<_>) =
        (all.iter().map(benchmark).collect(), means(all).into_iter().map(mean).collect());
    format!("{}\n", json!({"benchmarks": benchmarks, "means": means, "gain_kept": gain_kept(all)}))
}
