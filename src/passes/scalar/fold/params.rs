//! Finds block parameters that always equal another value.
//!
//! A parameter is redundant if all its edges pass one value, or if they pass it the same as an earlier parameter. The
//! search is optimistic (Simpson's numbering in reverse postorder): a parameter is taken to be redundant until an edge
//! shows otherwise, which sees through any web of loops.

use std::cell::LazyCell;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::use_counts;
use crate::ir::{Cfg, Function, Replacements, Value};

/// The search settles in about the loop depth plus two sweeps. It is given up after this many.
const MAX_SWEEPS: usize = 32;

/// The parameters stay, unused, for `dce` to remove.
pub fn find_redundant(function: &Function, cfg: &Cfg, replacements: &mut Replacements) {
    let mut is_param = EntitySet::new();
    let params = || function.blocks.values().skip(1).flat_map(|block| block.params.iter().copied());
    is_param.extend(params());
    if is_param.is_empty() {
        return;
    }
    // What each parameter is taken to equal; `None` until the first sweep reaches it.
    let mut equals: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    for _ in 0..MAX_SWEEPS {
        if !sweep(function, cfg, &is_param, &mut equals) {
            let uses = LazyCell::new(|| use_counts(function));
            for param in params().filter(|&param| equals[param] != Some(param) && uses[param] > 0) {
                replacements.insert(param, equals[param].unwrap_or(param));
            }
            return;
        }
    }
}

fn sweep(
    function: &Function,
    cfg: &Cfg,
    is_param: &EntitySet<Value>,
    equals: &mut SecondaryMap<Value, Option<Value>>,
) -> bool {
    let mut changed = false;
    for &block in &cfg.order()[1..] {
        let mut first_with: FxHashMap<SmallVec<[Option<Value>; 4]>, Value> = FxHashMap::default();
        let params = &function.blocks[block].params;
        if params.is_empty() {
            continue;
        }
        // All parameters are bound at once, so none may see another's new answer.
        let answers: SmallVec<[Value; 8]> = (params.iter().enumerate())
            .map(|(index, &param)| {
                let args = cfg.incoming(block).iter().map(|&edge| function.edge(edge).args[index]);
                let args: SmallVec<[Option<Value>; 4]> =
                    args.map(|arg| if is_param.contains(arg) { equals[arg] } else { Some(arg) }).collect();
                let mut others = args.iter().flatten().copied().filter(|&arg| arg != param);
                match others.next() {
                    Some(first) if others.all(|arg| arg == first) => first,
                    _ if params.len() == 1 => param,
                    _ => *first_with.entry(args).or_insert(param),
                }
            })
            .collect();
        for (&param, answer) in params.iter().zip(answers) {
            changed |= equals[param].replace(answer) != Some(answer);
        }
    }
    changed
}
