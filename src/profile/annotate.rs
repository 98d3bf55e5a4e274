//! Puts the counts of profiles on freshly lowered IR.
//!
//! A function takes counts from the function of the same name and hash. The hash ignores positions, so comments, layout
//! and moves change nothing; any other edit leaves the function unmeasured, never wrongly measured.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::counts::FunctionCounts;
use super::shape::{Arc, FunctionShape};
use super::{Profile, Summary};
use crate::analysis::rebalance;
use crate::ir::{Block, Func, Function, Module, Pos};

/// How often the indirect call at each position reached each function.
pub type CallTargets = FxHashMap<Pos, Vec<(Func, f64)>>;

#[derive(Default)]
pub struct Annotation {
    /// Of the functions that matched. `None` if none of those ran, so that the profile says nothing.
    pub summary: Option<Summary>,
    pub call_targets: CallTargets,
    /// The functions that ran in training and have since changed or gone, the most work first.
    pub stale: Vec<String>,
    /// The share of the profiles' work that matched, from 0 to 1.
    pub matched: f64,
}

pub fn annotate(module: &mut Module, profiles: &[Profile]) -> Annotation {
    let shapes: FxHashMap<String, (Func, FunctionShape)> = module
        .defined()
        .map(|(func, function)| (function.name.clone(), (func, FunctionShape::new(module, function))))
        .collect();
    let mut call_targets = CallTargets::default();
    let mut stale: FxHashMap<&str, f64> = FxHashMap::default();
    let mut matched_work = 0.0;
    for profile in profiles {
        for counts in profile.functions() {
            let work = counts.work();
            match shapes.get(&counts.shape.name).filter(|(_, shape)| is_same(shape, counts.shape)) {
                Some(&(func, _)) => {
                    matched_work += work;
                    add_counts(&mut module.functions[func], &counts);
                    let find = |name: &String| shapes.get(name).map(|&(func, _)| func);
                    add_targets(&mut call_targets, &module.functions[func], profile, &counts, find);
                }
                None if work > 0.0 => *stale.entry(&counts.shape.name).or_default() += work,
                None => {}
            }
        }
    }
    for function in module.functions.values_mut().filter(|function| function.measured) {
        function.measured = matched_work > 0.0;
        rebalance(function);
    }
    let mut stale: Vec<(&str, f64)> = stale.into_iter().collect();
    stale.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    let total_work = matched_work + stale.iter().map(|(_, work)| work).sum::<f64>();
    Annotation {
        summary: Summary::of_module(module),
        call_targets,
        stale: stale.into_iter().map(|(name, _)| name.to_owned()).collect(),
        matched: if total_work > 0.0 { matched_work / total_work } else { 1.0 },
    }
}

/// Compares the edges as well as the hashes, since the counts are about to be indexed by them.
fn is_same(ours: &FunctionShape, theirs: &FunctionShape) -> bool {
    ours.hash == theirs.hash && ours.arcs().eq(theirs.arcs())
}

fn add_counts(function: &mut Function, counts: &FunctionCounts) {
    function.measured = true;
    let mut left = 0;
    for (arc, &count) in counts.shape.arcs().zip(&counts.arcs) {
        match arc {
            Arc::Entry => function.entry_count += count as f64,
            Arc::Exit { .. } => left = count,
            Arc::Edge { block, index } => {
                let terminator = &mut function.blocks[Block::new(block)].terminator;
                terminator.edges[index].count += count as f64;
                if let Some(suspend) = terminator.flow.suspend_mut() {
                    suspend.abandoned += left.saturating_sub(count) as f64;
                }
            }
        }
    }
}

fn add_targets(
    call_targets: &mut CallTargets,
    function: &Function,
    profile: &Profile,
    counts: &FunctionCounts,
    find: impl Fn(&String) -> Option<Func>,
) {
    for (call, row) in counts.shape.indirect_calls.iter().zip(&counts.targets) {
        let block = &function.blocks[Block::new(call.block as usize)];
        let Some((.., pos)) = block.calls().nth(call.ordinal as usize) else { continue };
        let targets = call_targets.entry(pos).or_default();
        for (&target, &count) in profile.layout.target_sets[call.target_set as usize].iter().zip(*row) {
            let Some(func) = find(&profile.layout.functions[target as usize].name).filter(|_| count > 0) else {
                continue;
            };
            match targets.iter_mut().find(|(known, _)| *known == func) {
                Some((_, sum)) => *sum += count as f64,
                None => targets.push((func, count as f64)),
            }
        }
    }
}
