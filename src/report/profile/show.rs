//! What `kelvin profile show` prints.

use std::cmp::Reverse;
use std::fmt::Write;

use serde_json::{Value, json};

use super::MAX_ROWS;
use super::probes::{callers_json, contexts_text, probe_json, probes_text};
use crate::decide::{Hotness, Knobs};
use crate::ir::source_name;
use crate::profile::{FunctionCounts, Profile};
use crate::report::Column::{Left, Right};
use crate::report::{grouped, table, work_share};
use crate::source::printable;

const PERCENTILES: [f64; 8] = [50.0, 80.0, 90.0, 95.0, 99.0, 99.9, 99.99, 99.9999];

/// The user's functions, the most work first.
fn functions(profile: &Profile) -> Vec<FunctionCounts<'_>> {
    let mut functions: Vec<_> = profile.functions().filter(|function| !function.shape.synthetic).collect();
    functions.sort_by_cached_key(|function| Reverse(function.work() as u128));
    functions
}

pub fn profile_text(profile: &Profile) -> String {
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
    let busiest = functions.iter().filter(|function| function.work() > 0.0).take(MAX_ROWS).map(|function| {
        let share = work_share(function.work() / summary.work().max(1.0));
        vec![share, grouped(function.entry), printable(&function.shape.name)]
    });
    let lines = profile.lines().ranked().into_iter().take(MAX_ROWS);
    let lines = lines.map(|((file, line), count)| vec![grouped(count), format!("{}:{line}", printable(file))]);
    [
        text,
        table(&[Right("of work"), Right("lowest count"), Right("blocks")], cutoffs),
        table(&[Right("of work"), Right("entries"), Left("function")], busiest),
        table(&[Right("highest count"), Left("line")], lines),
    ]
    .into_iter()
    .chain(contexts_text(profile, &functions))
    .chain(probes_text(profile))
    .collect::<Vec<_>>()
    .join("\n")
}

pub fn profile_json(profile: &Profile) -> String {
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
    let lines = profile.lines().0.into_iter().map(|((file, line), counts)| json!({"file": file, "line": line, "count": counts.first, "max_count": counts.hottest}));
    let object = json!({
        "kind": if profile.is_sampled() { "sampled" } else { "instrumented" },
        "runs": profile.runs,
        "samples": profile.samples(),
        "hot_count": hotness.hot as u64,
        "cold_count": hotness.cold as u64,
        "working_set": hotness.working_set,
        "cutoffs": PERCENTILES.map(cutoff),
        "functions": functions(profile).iter().map(function).collect::<Vec<_>>(),
        "lines": lines.collect::<Vec<_>>(),
        "probes": profile.probed().iter().map(probe_json).collect::<Vec<_>>(),
    });
    format!("{object}\n")
}
