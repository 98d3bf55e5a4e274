//! The build with the profile beside the build without it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{object, verdict};
use crate::analysis::function_size;
use crate::driver::Optimized;
use crate::report::{Change, Verdict, changes, verdicts};

/// `with` are the verdicts of `optimized`.
pub fn describe(optimized: &Optimized, with: Vec<Verdict>, baseline: &Optimized) -> Value {
    let pair = |change: &Change| object([("with", verdict(&change.with)), ("without", verdict(&change.without))]);
    // Passes add functions, so only the names are the same in both.
    let mut sizes: BTreeMap<&str, [u32; 2]> = BTreeMap::new();
    for (side, build) in [optimized, baseline].into_iter().enumerate() {
        for (_, function) in build.module.defined() {
            sizes.entry(&function.name).or_default()[side] += function_size(function);
        }
    }
    let size = |(name, [with, without]): (&str, [u32; 2])| json!({"name": name, "with": with, "without": without});
    object([
        ("verdicts", changes(with, verdicts(baseline)).iter().map(pair).collect()),
        ("sizes", sizes.into_iter().map(size).collect()),
    ])
}
