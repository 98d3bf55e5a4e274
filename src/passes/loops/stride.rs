//! Strength reduction of induction variables (Cocke and Kennedy, 1977): an index gets a counter of its own.
//!
//! ```text
//! b1(x):                                  b1(x, at):
//!     p = add row, x                          a = get data, at
//!     i = mul p, 3                =>          j = add at, 6
//!     q = add p, 2                            b = get data, j
//!     j = mul q, 3  …                         next = add at, 3
//! ```
//!
//! Indexes that differ by a constant share one counter, and the constant goes into the address. Sound because each index
//! equals its affine form, wrapping and all.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::{Definitions, Induction, Loop, Recurrence, index_of, use_counts};
use crate::ir::{Binary, Block, Builder, Function, Incoming, Inst, Op, Pos, Rewrite, Type, Value};
use crate::passes::Local;
use crate::passes::utils::affine_code;

/// Each takes a register, and one that is spilled costs more than the arithmetic did.
const MAX_COUNTERS: usize = 5;

struct Counter {
    recurrence: Recurrence,
    /// The parameter that it is, if the loop has it already.
    param: Option<Value>,
    /// The indexes that it stands for, each with what is added to it.
    indexes: Vec<(Value, i64)>,
}

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let (definitions, uses, counts) = (Definitions::new(function), use_counts(function), function.block_counts());
    let mut chosen = Vec::new();
    for it in loops.iter().filter(|it| it.is_innermost && !local.hotness.prefers_size(function, counts[it.header])) {
        let Some(back) = it.back_edge() else { continue };
        let counters = find_counters(function, &definitions, it);
        let added = counters.iter().filter(|counter| counter.param.is_none()).count();
        if added <= MAX_COUNTERS
            && work_saved(function, it, &counters, &uses, &counts) > added as f64 * counts[it.header]
        {
            chosen.push((it, back, counters));
        }
    }
    let mut sums: FxHashMap<Value, (Value, i64)> = FxHashMap::default();
    for (it, back, counters) in chosen {
        for Counter { recurrence, param, indexes } in counters {
            let param = param.unwrap_or_else(|| add_counter(function, it, back, &recurrence));
            sums.extend(indexes.into_iter().map(|(index, offset)| (index, (param, offset))));
        }
    }
    !sums.is_empty()
        && function.rewrite(|code, inst| match inst.results.first().and_then(|result| sums.get(result)) {
            Some(&(param, offset)) => Rewrite::Replace(code.binary_int(Binary::Add, param, offset)),
            None => Rewrite::Keep,
        })
}

fn find_counters(function: &Function, definitions: &Definitions, of: &Loop) -> Vec<Counter> {
    let insts = || of.blocks.iter().flat_map(|&block| &function.blocks[block].insts);
    let cfg = function.cfg();
    let is_invariant = |value| definitions.block(value).is_none_or(|home| !cfg.loops().contains(of.header, home));
    let mut indexes: Vec<Value> = insts().filter_map(index_of).collect();
    indexes.retain(|&index| !is_invariant(index) && definitions.inst(index).is_some());
    if indexes.is_empty() {
        return Vec::new();
    }
    indexes.sort_unstable();
    indexes.dedup();
    let induction = Induction::new(function, definitions, of);
    let recurrence =
        |value| induction.recurrence(value, of, is_invariant).filter(|it| it.step.as_constant() != Some(0));
    let params = function.blocks[of.header].params.iter().filter(|&&param| function.ty(param) == Type::Int);
    let existing =
        |&param: &Value| Some(Counter { recurrence: recurrence(param)?, param: Some(param), indexes: Vec::new() });
    let mut counters: Vec<Counter> = params.filter_map(existing).take(MAX_COUNTERS).collect();
    for (index, own) in indexes.into_iter().filter_map(|index| Some((index, recurrence(index)?))) {
        let offset =
            |other: &Recurrence| own.first.minus(&other.first).as_constant().filter(|_| own.step == other.step);
        if let Some((offset, counter)) = counters.iter_mut().find_map(|it| Some((offset(&it.recurrence)?, it))) {
            counter.indexes.push((index, offset));
        } else if counters.len() <= 2 * MAX_COUNTERS {
            counters.push(Counter { recurrence: own, param: None, indexes: vec![(index, 0)] });
        }
    }
    counters
}

/// How often the arithmetic runs that only the indexes need. Adding a constant is free, before and after.
fn work_saved(
    function: &Function,
    of: &Loop,
    counters: &[Counter],
    uses: &SecondaryMap<Value, u32>,
    counts: &SecondaryMap<Block, f64>,
) -> f64 {
    let indexes = counters.iter().flat_map(|counter| &counter.indexes);
    let mut uses_gone: FxHashMap<Value, u32> = indexes.map(|&(index, _)| (index, uses[index])).collect();
    let mut saved = 0.0;
    for &block in of.blocks.iter().rev() {
        for Inst { op, args, results, .. } in function.blocks[block].insts.iter().rev() {
            let is_arithmetic = matches!(op, Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl));
            if is_arithmetic && uses_gone.get(&results[0]).is_some_and(|&gone| gone >= uses[results[0]]) {
                args.iter().for_each(|&arg| *uses_gone.entry(arg).or_default() += 1);
                if *op != Op::Binary(Binary::Add) || !function.is_const(args[1]) {
                    saved += counts[block];
                }
            }
        }
    }
    saved
}

fn add_counter(function: &mut Function, to: &Loop, back: Incoming, recurrence: &Recurrence) -> Value {
    let [first, step] = [&recurrence.first, &recurrence.step].map(|form| {
        let (insts, value) = affine_code(function, form);
        function.blocks[to.preheader].insts.extend(insts);
        value
    });
    let param = function.add_value(Type::Int);
    function.blocks[to.header].params.push(param);
    function.edge_mut(to.entry()).args.push(first);
    let next = Builder::new(function, back.from, Pos::NONE).binary(Binary::Add, param, step);
    function.edge_mut(back).args.push(next);
    param
}
