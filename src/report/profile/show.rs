//! What `kelvin profile show` prints.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::{Value, json};

use super::MAX_ROWS;
use super::probes::{callers_json, contexts_text, probe_json, probes_text};
use crate::decide::{Hotness, Knobs};
use crate::ir::source_name;
use crate::profile::{FunctionCounts, Profile, Work, is_library};
use crate::report::Column::{Left, Right};
use crate::report::{Focus, grouped, table, work_share};
use crate::source::printable;

const PERCENTILES: [f64; 8] = [50.0, 80.0, 90.0, 95.0, 99.0, 99.9, 99.99, 99.9999];

/// The user's functions, the most work first.
fn functions(profile: &Profile) -> Vec<FunctionCounts<'_>> {
    let mut functions: Vec<_> = profile.functions().filter(|function| !function.shape.synthetic).collect();
    functions.sort_by_cached_key(|function| Reverse(function.work() as u128));
    functions
}

/// The lines in focus that did any work, the most first, by the index of their function.
fn busy_lines(profile: &Profile, all: &[FunctionCounts], focus: &Focus) -> Vec<((usize, u32), Work)> {
    let mut lines = Vec::from_iter(profile.work_by_line(all, !focus.library));
    lines.retain(|&((index, line), work)| {
        let shape = all[index].shape;
        let file = profile.layout.file_of(shape);
        work.total() > 0.0 && !shape.synthetic && focus.holds(&shape.name, file, line, is_library(file))
    });
    lines.sort_by(|a, b| b.1.total().total_cmp(&a.1.total()));
    lines
}

/// The instances of a template share their lines.
fn summed<K: Ord + Copy>(parts: impl Iterator<Item = (K, Work)>) -> impl Iterator<Item = (K, Work)> {
    let mut sums = BTreeMap::<K, Work>::new();
    for (key, Work { own, library }) in parts {
        let sum = sums.entry(key).or_default();
        *sum = Work { own: sum.own + own, library: sum.library + library };
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total().total_cmp(&a.1.total()));
    sums.into_iter()
}

fn work_text(profile: &Profile, focus: &Focus) -> [String; 2] {
    let (all, whole, counts) =
        (Vec::from_iter(profile.functions()), profile.summary().work().max(1.0), profile.lines());
    let busy = busy_lines(profile, &all, focus);
    let shares = |work: Work| {
        vec![
            work_share(work.total() / whole),
            if work.library > 0.0 { work_share(work.library / whole) } else { String::new() },
        ]
    };
    let functions = summed(busy.iter().map(|&((index, _), work)| (index, work))).take(MAX_ROWS);
    let functions = functions
        .map(|(it, work)| [shares(work), vec![grouped(all[it].entry), printable(&all[it].shape.name)]].concat());
    let lines =
        summed(busy.iter().map(|&((index, line), work)| ((profile.layout.file_of(all[index].shape), line), work)));
    let lines = lines.take(MAX_ROWS).map(|((file, line), work)| {
        let count = counts.0.get(&(file, line)).map_or(String::new(), |count| grouped(count.hottest));
        [shares(work), vec![count, format!("{}:{line}", printable(file))]].concat()
    });
    [
        table(&[Right("of work"), Right("in library"), Right("entries"), Left("function")], functions),
        table(&[Right("of work"), Right("in library"), Right("highest count"), Left("line")], lines),
    ]
}

pub fn profile_text(profile: &Profile, focus: &Focus) -> String {
    if focus.is_narrow() {
        return work_text(profile, focus).join("\n");
    }
    let summary = profile.summary();
    let hotness = Hotness::new(Some(&summary), &Knobs::default());
    let (functions, runs) = (functions(profile), crate::source::count(profile.runs as usize, "run"));
    let ran = functions.iter().filter(|function| function.work() > 0.0).count();
    let mut text = match profile.samples().map(grouped) {
        None => format!("An instrumented profile of {runs}, in which {ran} of {} functions ran.\n", functions.len()),
        Some(samples) => format!(
            "A sampled profile of {runs}, with {samples} samples in {ran} of {} functions. Its counts are estimates.\n\
             A build fits them to the calls in the source, and `explain` and the report show the result.\n",
            functions.len()
        ),
    };
    let (hot, cold) = (grouped(hotness.hot as u64), grouped(hotness.cold as u64));
    _ = writeln!(
        text,
        "A count of {hot} or more is hot ({} blocks), and one of {cold} or less is cold.",
        hotness.working_set
    );

    let cutoffs = PERCENTILES.map(|percentile| {
        let cutoff = summary.cutoff(percentile);
        vec![format!("{percentile}%"), grouped(cutoff.min_count), cutoff.blocks.to_string()]
    });
    [text, table(&[Right("of work"), Right("lowest count"), Right("blocks")], cutoffs)]
        .into_iter()
        .chain(work_text(profile, focus))
        .chain(contexts_text(profile, &functions))
        .chain(probes_text(profile))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn profile_json(profile: &Profile, focus: &Focus) -> String {
    let (summary, layout) = (profile.summary(), &profile.layout);
    let hotness = Hotness::new(Some(&summary), &Knobs::default());
    let cutoff = |percentile: f64| {
        let cutoff = summary.cutoff(percentile);
        json!({"percentile": percentile, "min_count": cutoff.min_count, "blocks": cutoff.blocks})
    };
    let target_name = |target: u32| {
        let target = &layout.functions[target as usize];
        source_name(&target.name, target.synthetic)
    };
    let counts = |function: &FunctionCounts| {
        let calls = function.shape.indirect_calls.iter().zip(&function.targets).map(|(call, row)| {
            let targets = layout.target_sets[call.target_set as usize].iter().zip(row).filter(|(_, count)| **count > 0);
            targets.map(|(&target, count)| json!({"name": target_name(target), "count": count})).collect()
        });
        json!({
            "entry": function.entry,
            "max_count": function.blocks.iter().max(),
            "indirect_calls": calls.collect::<Vec<Value>>(),
        })
    };
    let function = |function: &FunctionCounts| {
        let (shape, mut object) = (function.shape, counts(function));
        let context = |path: &Vec<_>| {
            let mut object = counts(&function.in_context(path));
            object["callers"] = callers_json(layout, path);
            object
        };
        object["name"] = json!(shape.name);
        object["file"] = json!(layout.files.get(shape.file as usize));
        object["line"] = json!(shape.line);
        object["contexts"] = shape.contexts.iter().map(context).collect();
        object
    };
    let all = Vec::from_iter(profile.functions());
    let busy = busy_lines(profile, &all, focus);
    let works = BTreeMap::from_iter(summed(
        busy.iter().map(|&((index, line), work)| ((layout.file_of(all[index].shape), line), work)),
    ));
    let lines = profile.lines().0.into_iter().filter(|(line, _)| !focus.is_narrow() || works.contains_key(line));
    let lines = lines.map(|((file, line), counts)| {
        let share = works.get(&(file, line)).map_or(0.0, |work| work.total() / summary.work().max(1.0));
        json!({"file": file, "line": line, "count": counts.first, "max_count": counts.hottest, "share": share})
    });
    let names = BTreeSet::from_iter(busy.iter().map(|&((index, _), _)| &all[index].shape.name));
    let is_shown = |it: &&FunctionCounts| !focus.is_narrow() || names.contains(&it.shape.name);
    let object = json!({
        "kind": if profile.is_sampled() { "sampled" } else { "instrumented" },
        "runs": profile.runs,
        "samples": profile.samples(),
        "hot_count": hotness.hot as u64,
        "cold_count": hotness.cold as u64,
        "working_set": hotness.working_set,
        "cutoffs": PERCENTILES.map(cutoff),
        "functions": functions(profile).iter().filter(is_shown).map(function).collect::<Vec<_>>(),
        "lines": lines.collect::<Vec<_>>(),
        "probes": profile.probed().iter().map(probe_json).collect::<Vec<_>>(),
    });
    format!("{object}\n")
}
