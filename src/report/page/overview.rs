//! The facts about the whole program: the profile's health, how its work is spread, and who calls whom.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Page, number};
use crate::analysis::block_size;
use crate::ir::{Callee, Flow, Func, Module, Op, Pos};
use crate::profile;
use crate::report::profile::check_facts;

/// Null if none was given, and the program did not come as IR with counts.
pub fn profile(page: &Page) -> Value {
    let (profiles, hotness) = (page.profiles, &page.history.hotness);
    if profiles.is_empty() && !page.history.lowered.defined().any(|(_, function)| function.measured) {
        return Value::Null;
    }
    json!({
        "training": (!profiles.is_empty()).then(|| training(page)),
        "hot": number(hotness.hot),
        "cold": number(hotness.cold),
        "hotPercentile": page.options.knobs.hot_cutoff.0,
        "coldPercentile": page.options.knobs.cold_cutoff.0,
        "workingSet": hotness.working_set,
        "histogram": histogram(&page.history.lowered),
    })
}

/// What only the profiles' files can tell.
fn training(page: &Page) -> Value {
    let annotation = profile::annotate(&mut page.lowered.module.clone(), page.profiles);
    let together = profile::merge(page.profiles);
    json!({
        "runs": together.runs,
        "samples": together.samples(),
        "shortcoming": together.shortcoming(),
        "check": check_facts(&annotation),
    })
}

/// For each count, the measured blocks that have it and their total size.
fn histogram(module: &Module) -> Value {
    let mut groups: BTreeMap<u64, (u32, u32)> = BTreeMap::new();
    for (_, function) in module.defined().filter(|(_, function)| function.measured) {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            let (blocks, size) = groups.entry(counts[block].round() as u64).or_default();
            *blocks += 1;
            *size += block_size(data).max(1);
        }
    }
    groups.into_iter().map(|(count, (blocks, size))| json!({"count": count, "blocks": blocks, "size": size})).collect()
}

/// Every call and start that is written in the source, with the targets that the profile saw for the indirect ones.
pub fn calls(page: &Page) -> Value {
    let module = &page.history.lowered;
    let mut calls: BTreeMap<(Pos, Func, Func), f64> = BTreeMap::new();
    for (caller, function) in module.defined() {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            let mut add = |pos, callee| *calls.entry((pos, caller, callee)).or_default() += counts[block];
            for inst in &data.insts {
                if let Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) = inst.op {
                    add(inst.pos, callee);
                }
            }
            if let Flow::TailCall(Callee::Direct(callee)) = data.terminator.flow {
                add(data.terminator.pos, callee);
            }
        }
    }
    // A function that is used as a value is reached through a wrapper, which is no news.
    let named: FxHashMap<&str, Func> = module.defined().map(|(func, function)| (&*function.name, func)).collect();
    let unwrapped = |func: Func| named.get(module.functions[func].source_name()).copied().unwrap_or(func);
    for (pos, targets) in &page.history.call_targets {
        let Some(site) = page.optimized.source_map.sites.get(pos) else { continue };
        calls.extend(targets.reached.iter().map(|&(callee, count)| ((*pos, site.func, unwrapped(callee)), count)));
    }
    let call = |((pos, from, to), count): ((Pos, Func, Func), f64)| {
        let (from, to, file) = (from.index(), to.index(), pos.file.index());
        json!({"from": from, "to": to, "count": number(count), "file": file, "line": pos.line, "column": pos.column})
    };
    calls.into_iter().filter(|&((_, from, _), _)| unwrapped(from) == from).map(call).collect()
}
