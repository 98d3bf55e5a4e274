//! The build with the profile beside the build without it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{object, shown, verdict};
use crate::analysis::function_size;
use crate::driver::Optimized;
use crate::profile::function_work;
use crate::report::{Change, Verdict, changes, verdicts, work_share};

/// `with` are the verdicts of `optimized`.
pub fn describe(optimized: &Optimized, with: Vec<Verdict>, baseline: &Optimized) -> Value {
    let pair = |change: &Change| object([("with", verdict(&change.with)), ("without", verdict(&change.without))]);
    // Passes add functions, so only the names are the same in both.
    let mut functions: BTreeMap<&str, [Value; 2]> = BTreeMap::new();
    for (side, build) in [optimized, baseline].into_iter().enumerate() {
        let works = BTreeMap::from_iter(shown(&build.module).map(|(func, function)| (func, function_work(function))));
        let total = works.values().sum::<f64>().max(f64::MIN_POSITIVE);
        for (func, function) in build.module.defined() {
            let share = works.get(&func).map(|work| work_share(work / total));
            functions.entry(&function.name).or_default()[side] =
                json!({"size": function_size(function), "share": share, "isEstimate": !function.measured});
        }
    }
    let sides = |(name, [with, without]): (&str, [Value; 2])| json!({"name": name, "with": with, "without": without});
    object([
        ("verdicts", changes(with, verdicts(baseline)).iter().map(pair).collect()),
        ("functions", functions.into_iter().map(sides).collect()),
    ])
}
