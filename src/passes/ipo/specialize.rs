//! Copies a function for the calls that pass it the same function values, which the copy can then call directly (Cooper,
//! Hall and Kennedy, 1993).
//!
//! ```text
//! call sort(items, &by_name)         =>      call sort.for1(items, &by_name)
//! fn sort(items, before):                    fn sort.for1(items, before):
//!     … call_indirect before(a, b)               … call by_name(a, b)
//! ```
//!
//! This is for what is too large or recursive to inline. Sound because the copy is only called with those values.

use std::collections::BTreeMap;

use crate::analysis::{Site, function_size, scale_counts, use_counts};
use crate::decide::{Decision, Heat, Hotness, by_counts};
use crate::ir::{BlockData, Callee, Const, Func, Function, Module, Pos, Replacements, Value};
use crate::passes::Context;
use crate::passes::utils::share;

/// A callee, and the function that each of some parameters is given.
type Pattern = (Func, Vec<(usize, Func)>);

struct Call {
    caller: Func,
    site: Site,
    pos: Pos,
    count: f64,
}

pub fn run(module: &mut Module, context: &mut Context) {
    let patterns = find_patterns(module);
    if patterns.is_empty() {
        return;
    }
    let mut names = module.fresh_names();
    let mut chosen = Vec::new();
    for (pattern, calls) in &patterns {
        let Some((decision, share)) = judge(module, context, pattern, calls) else { continue };
        if context.decide(module, decision) {
            let original = &module.functions[pattern.0];
            context.specialized += function_size(original);
            let name = names.next(&original.name, "for");
            let mut copy = Function::clone(original);
            (copy.name, copy.export) = (name, None);
            scale_counts(&mut copy, share);
            bind(&mut copy, pattern, module.functions.next_key());
            chosen.push((pattern.0, module.functions.push(copy), calls, share));
        }
    }
    for (original, copy, calls, share) in chosen {
        scale_counts(&mut module.functions[original], (1.0 - share).max(1e-12));
        context.touch(copy);
        for call in calls {
            module.functions[call.caller].blocks[call.site.block].redirect_call(call.site.index, copy);
            context.touch(call.caller);
        }
    }
}

fn functions_among(function: &Function, args: &[Value]) -> Vec<(usize, Func)> {
    let constants = args.iter().enumerate().map(|(index, &arg)| (index, function.as_const(arg)));
    constants
        .filter_map(|(index, it)| if let Some(Const::Func(func)) = it { Some((index, func)) } else { None })
        .collect()
}

fn find_patterns(module: &Module) -> BTreeMap<Pattern, Vec<Call>> {
    let mut patterns: BTreeMap<Pattern, Vec<Call>> = BTreeMap::new();
    for (caller, function) in module.defined() {
        let mut counts = None;
        for (block, data) in &function.blocks {
            for (index, callee, args, pos) in data.calls() {
                let passed = functions_among(function, args);
                if let (Callee::Direct(callee), false) = (callee, passed.is_empty()) {
                    let count = counts.get_or_insert_with(|| function.block_counts())[block];
                    let call = Call { caller, site: Site { block, index }, pos, count };
                    patterns.entry((callee, passed)).or_default().push(call);
                }
            }
        }
    }
    patterns
}

/// The verdict, and the share of the callee's work that these calls cause. `None` if it ignores the values anyway.
fn judge(module: &Module, context: &Context, pattern: &Pattern, calls: &[Call]) -> Option<(Decision, f64)> {
    let (callee, knobs) = (&module.functions[pattern.0], &context.knobs);
    let size = function_size(callee);
    let uses = (size <= knobs.specialize_size).then(|| use_counts(callee));
    if uses.is_some_and(|uses| pattern.1.iter().all(|&(index, _)| uses[callee.params()[index]] == 0)) {
        return None;
    }
    let counts = callee.block_counts();
    let own_calls = |(block, data): (_, &BlockData)| {
        counts[block] * data.named_callees().filter(|&target| target == pattern.0).count() as f64
    };
    let count: f64 = calls.iter().map(|call| call.count).sum();
    let outside = callee.entry_count - callee.blocks.iter().map(own_calls).sum::<f64>();
    let share = share(count, outside.max(count));
    let peak = share * Hotness::peak_count(callee);
    let decision = Decision::new("specialize", calls[0].caller, calls[0].pos, Some(pattern.0), count)
        .with_numbers(&[("callee_size", size.into()), ("peak_count", peak)]);
    let (heat, refused) = (context.hotness.heat(callee, peak), "not specialized");
    let decision = if heat != Heat::Hot || context.hotness.prefers_size(callee, peak) {
        let why = if heat == Heat::Hot { heat.describe_small() } else { heat.describe() };
        decision.refused(refused, by_counts(format!("its work for this call {why}")))
    } else if size > knobs.specialize_size {
        decision.refused(refused, format!("it has {size} > {} instructions (specialize.size)", knobs.specialize_size))
    } else if context.specialized + size > knobs.specialize_growth {
        decision.refused(refused, "the program has grown as far as it may (specialize.growth)")
    } else {
        let target = module.functions[pattern.1[0].1].source_name();
        decision.applied("specialized", by_counts(format!("it is hot, and is given `{target}`")))
    };
    Some((decision, share))
}

/// Puts the constants in the place of their parameters, and keeps the recursion that passes them on within the copy.
fn bind(copy: &mut Function, (original, passed): &Pattern, own_name: Func) {
    let mut replacements = Replacements::default();
    for &(index, func) in passed {
        replacements.insert(copy.params()[index], copy.constant(Const::Func(func)));
    }
    replacements.apply(copy);
    for block in copy.blocks.keys() {
        let calls = copy.blocks[block].calls();
        let same = calls.filter(|call| call.1 == Callee::Direct(*original) && functions_among(copy, call.2) == *passed);
        for index in same.map(|call| call.0).collect::<Vec<_>>() {
            copy.blocks[block].redirect_call(index, own_name);
        }
    }
}
