//! Which build each is judged against, and the means of those ratios.

use std::collections::BTreeSet;

use super::statistics::{geometric_mean, interval_of_mean};
use super::{Kind, Measured, Results};

/// The build that another is judged against. For ours with a profile, that is the faster of the peer's two.
pub fn baseline(results: &Results, kind: Kind) -> Option<&Measured> {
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

pub fn ratio(results: &Results, kind: Kind) -> Option<f64> {
    Some(results.of(kind)?.timing.median / baseline(results, kind)?.timing.median)
}

/// Whether the intervals overlap, or the build differs by no more than one binary did from itself.
pub fn is_noise(results: &Results, build: &Measured, base: &Measured) -> bool {
    let noise = ratio(results, Kind::GuidedAgain).map_or(0.0, |ratio| ratio.ln().abs());
    build.timing.overlaps(base.timing) || (build.timing.median / base.timing.median).ln().abs() <= noise
}

pub struct Mean<'a> {
    pub build: String,
    pub group: &'a str,
    pub baseline: &'static str,
    pub ratio: f64,
    pub interval: [f64; 2],
    pub is_same_code: bool,
}

/// A geometric mean for each build and baseline, over each group and then over all. The peer's builds count as one.
pub fn means(all: &[Results]) -> Vec<Mean<'_>> {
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
            let pairs =
                Vec::from_iter(chosen.filter_map(|results| Some([results.of(kind)?, baseline(results, kind)?])));
            let mean = geometric_mean(pairs.iter().map(|[ours, base]| ours.timing.median / base.timing.median));
            means.extend(mean.map(|ratio| Mean {
                build: kind.name(),
                group: group.unwrap_or("all"),
                baseline: base,
                ratio,
                interval: interval_of_mean(&Vec::from_iter(pairs.iter().map(|pair| pair.map(|it| &it.runs[..])))),
                is_same_code: pairs.iter().all(|[ours, _]| ours.is_same_code),
            }));
        }
    }
    means
}

/// The share of a new profile's saving in time, over the whole suite, that the old one still makes after an edit.
pub fn gain_kept(all: &[Results]) -> Option<f64> {
    let saving = |kind| Some(1.0 - geometric_mean(all.iter().filter_map(|results| ratio(results, kind)))?);
    Some(saving(Kind::Stale)? / saving(Kind::EditedGuided)?)
}
