//! The verdicts on bounds checks. Many passes remove them, so these come from comparing the final code with the source.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Definitions, Site};
use crate::decide::{Decision, OriginalCheck, SourceMap};
use crate::ir::{Effect, Fault, Func, Function, Module, Op, Pos, Value};

/// A check counts as removed if it is left with less than this share of its runs.
const LEFT: f64 = 0.5;
/// How many instructions are searched for where an index comes from.
const MAX_SEARCHED: usize = 32;

/// The copies of one check in the final code.
struct Left {
    count: f64,
    hottest: (f64, Func, Site),
}

pub fn decisions(module: &Module, source_map: &SourceMap) -> Vec<Decision> {
    let mut left: FxHashMap<Pos, Left> = FxHashMap::default();
    for (func, function) in module.defined() {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            for (index, inst) in data.insts.iter().enumerate().filter(|it| it.1.op == Op::Check(Fault::Index)) {
                let copy = (counts[block], func, Site { block, index });
                let all = left.entry(inst.pos).or_insert(Left { count: 0.0, hottest: copy });
                all.count += copy.0;
                all.hottest = if copy.0 > all.hottest.0 { copy } else { all.hottest };
            }
        }
    }
    let mut definitions: FxHashMap<Func, Definitions> = FxHashMap::default();
    let mut decide = |(&pos, check): (&Pos, &OriginalCheck)| {
        let decision = Decision::new("bounds", check.site.func, pos, None, check.runs);
        match left.get(&pos) {
            None => decision.applied("removed", "the index is known to be in bounds, or another check answers for it"),
            Some(left) if left.count < LEFT * check.runs => {
                decision.applied("removed", "one test answers for many runs of it, and only a slow path still has it")
            }
            Some(Left { hottest: (_, func, site), .. }) => {
                let function = &module.functions[*func];
                let definitions = definitions.entry(*func).or_insert_with(|| Definitions::new(function));
                decision.refused("kept", why_kept(function, definitions, *site))
            }
        }
    };
    source_map.hot_checks.iter().map(&mut decide).collect()
}

fn why_kept(function: &Function, definitions: &Definitions, site: Site) -> &'static str {
    let (cfg, check) = (function.cfg(), &function.blocks[site.block].insts[site.index]);
    let Some(header) = cfg.loops().around(site.block).next() else {
        return "it is in no loop, so nothing can answer for it: test the index against `len()` first, or inline the function";
    };
    let varies = |value: Value| definitions.block(value).is_some_and(|home| cfg.loops().contains(header, home));
    let is_read = |index: Value| {
        let (mut pending, mut seen) = (vec![index], FxHashSet::default());
        while let Some(value) = pending.pop().filter(|_| seen.len() < MAX_SEARCHED) {
            match definitions.inst(value).filter(|_| varies(value) && seen.insert(value)) {
                Some(inst) if inst.op.effect() == Effect::Pure => pending.extend(&inst.args),
                Some(_) => return true,
                None => {}
            }
        }
        false
    };
    let mut blocks = cfg.order().iter().filter(|&&block| cfg.loops().contains(header, block));
    let is_call = |op: Op| matches!(op, Op::Call(_) | Op::CallExtern(_) | Op::Runtime(_) | Op::NewBuffer(..));
    if is_read(check.args[1]) {
        "its index comes from data: if the length is a constant power of two, mask the index with `&`"
    } else if varies(check.args[2]) {
        "the array or its length may change in the loop: name the array before the loop, and do not push to it there"
    } else if blocks.clone().any(|&block| block != header && cfg.loops().is_header(block)) {
        "its loop has another inside it, and no guard could answer for the whole nest: loop over `0..a.len()`, or over `a` itself"
    } else if blocks.any(|&block| function.blocks[block].insts.iter().any(|inst| is_call(inst.op))) {
        "its loop makes a call, and so has no guard: loop over `0..a.len()`, or over `a` itself"
    } else {
        "its index does not step evenly, it is under a condition, or its loop is short: loop over `0..a.len()`, or over `a` itself"
    }
}
