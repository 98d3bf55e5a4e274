//! What `kelvin profile show` and `diff` say of probes and calling contexts.

use serde_json::{Value, json};

use super::MAX_ROWS;
use crate::ir::{Call, ProbeKind, Seen};
use crate::profile::{FunctionCounts, Layout, Probed, Profile, Trips};
use crate::report::Column::{Left, Right};
use crate::report::{grouped, table, work_share};
use crate::source::printable;

/// In a few words.
pub fn describe(seen: &Seen) -> Option<String> {
    if let Some(trips) = seen.trips() {
        let ((usual, share), (long_share, long)) = (trips.usual(), trips.longer_than(Trips::EXACT as f64));
        Some(match share > long_share {
            true => format!("a trip count of {usual} in {:.0}% of its runs", 100.0 * share),
            false => format!("a trip count of {long:.0} on average in {:.0}% of its runs", 100.0 * long_share),
        })
    } else if let Some(missed) = seen.miss_rate() {
        Some(format!("mispredicted {:.1}% of the time", 100.0 * missed))
    } else if let Some(alive) = seen.alive() {
        Some(format!("up to {} such objects were alive", grouped(alive as u64)))
    } else {
        let growth = seen.growth(0.5)?;
        Some(format!(
            "{:.0}% of {} arrays grew to room for {}",
            100.0 * growth.share,
            grouped(growth.arrays as u64),
            growth.room
        ))
    }
}

pub fn place(probed: &Probed) -> String {
    format!("{}:{}", printable(probed.file), probed.shape.line)
}

/// Those that ran most. One in code that the compiler made up has no line.
pub fn probes_text(profile: &Profile) -> Option<String> {
    let row = |it: &Probed| Some(vec![grouped(it.count), place(it), describe(&it.seen)?]);
    let rows = Vec::from_iter(profile.probed().iter().filter(|it| it.shape.line > 0).filter_map(row).take(MAX_ROWS));
    (!rows.is_empty()).then(|| table(&[Right("count"), Left("line"), Left("what was seen")], rows))
}

pub fn probe_json(probed: &Probed) -> Value {
    let mut object = json!({"file": probed.file, "line": probed.shape.line, "function": probed.function.name, "count": probed.count});
    let Seen::Counters(kind, counters) = &probed.seen else { return object };
    let counters = Vec::from_iter(counters.iter().map(|&count| count as u64));
    let own = match kind {
        ProbeKind::Trips => json!({
            "kind": "trips",
            "runs": counters[..=Trips::EXACT],
            "long_runs": counters[Trips::LONG_RUNS],
            "long_iterations": counters[Trips::LONG_ITERATIONS],
        }),
        ProbeKind::Misses => json!({"kind": "misses", "watched": counters[0], "missed": counters[1]}),
        ProbeKind::Growth => json!({"kind": "growth", "grown": counters}),
        ProbeKind::Alive => json!({"kind": "alive", "looks": counters}),
    };
    own.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object
}

/// The innermost call first.
pub fn callers_json(layout: &Layout, path: &[Call<u32>]) -> Value {
    let caller = |call: &Call<u32>| {
        let shape = &layout.functions[call.caller as usize];
        json!({"name": shape.name, "block": call.block, "call": call.ordinal})
    };
    path.iter().map(caller).collect()
}

/// The contexts that did most work.
pub fn contexts_text(profile: &Profile, functions: &[FunctionCounts]) -> Option<String> {
    let in_contexts =
        functions.iter().flat_map(|it| it.shape.contexts.iter().map(move |path| (path, it.in_context(path))));
    let mut contexts = Vec::from_iter(in_contexts.filter(|(_, counts)| counts.entry > 0));
    contexts.sort_by(|a, b| b.1.work().total_cmp(&a.1.work()));
    let work = profile.summary().work().max(1.0);
    let row = |(path, counts): &(&Vec<Call<u32>>, FunctionCounts)| {
        let callers = path.iter().map(|call| &*profile.layout.functions[call.caller as usize].name);
        let names = Vec::from_iter([&*counts.shape.name].into_iter().chain(callers).map(printable));
        vec![work_share(counts.work() / work), grouped(counts.entry), names.join(" ← ")]
    };
    let rows = Vec::from_iter(contexts.iter().take(MAX_ROWS).map(row));
    (!rows.is_empty()).then(|| table(&[Right("of work"), Right("entries"), Left("function, for one call")], rows))
}
