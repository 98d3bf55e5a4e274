//! Object inlining: stores an object's fields in the field or element that referred to it (Dolby and Chien, 2000).
//!
//! ```text
//! p = new Point(x, y)                     set "[Point]".0.x data, i, x
//! set "[Point]".0 data, i, p        =>    set "[Point]".0.y data, i, y
//! …                                       …
//! q = get "[Point]".0 data, j             qx = get "[Point]".0.x data, j
//! qx = load Point.x, q
//! ```
//!
//! An object's identity shows only by a comparison, or by a change through one reference that another sees. So this is sound
//! for objects that are never compared, and that either never change (`copied.rs`) or have one owner (`owned.rs`).
//! Each run takes the innermost level of a nest of objects.

mod copied;
mod lifetimes;
mod owned;
mod rewrite;
mod scan;
mod webs;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::decide::{Decision, Reason};
use crate::ir::{Field, Func, Function, Module, Record};
use crate::passes::Context;
use webs::{Flows, Web};

/// With more words than this in a signature, many would go through the stack.
const MAX_SIGNATURE_WORDS: usize = 16;

/// Objects of one record that are to lie in their holders.
struct Plan {
    record: Record,
    /// The fields that refer to them.
    holders: Vec<Field>,
    /// Those of their own fields that are read.
    fields: Vec<Field>,
    /// A reference becomes a copy of those fields. If not, it becomes the place of its one holder.
    is_copied: bool,
    /// The webs whose references change, and what is known of them all.
    webs: Vec<usize>,
    summary: Web,
}

pub fn run(module: &mut Module, context: &mut Context) {
    let mut flows = Flows::new(module);
    let originals = owned::reload_after_handing_over(module, &flows, context);
    if !originals.is_empty() {
        flows = Flows::new(module);
    }
    module.functions.keys().for_each(|func| context.log.reconsider(func, "flatten"));
    let (mut plans, mut refusals) = copied::plan(module, &flows, context.knobs.unbox_fields as usize);
    plans.extend(owned::plan(module, &flows, &plans, context.knobs.flatten_fields as usize, &mut refusals));
    let chosen = choose(module, context, plans);
    for (holder, (web, reason)) in refusals {
        if let Some(decision) = decision(&web).filter(|_| !chosen.iter().any(|it| it.holders.contains(&holder))) {
            let text = format!("`{}` refers to it: {}", name_of(module, holder), reason.text);
            context.log.record(decision.refused("kept apart", Reason { text, ..reason }));
        }
    }
    if chosen.is_empty() {
        return restore(module, originals);
    }
    context.flattened.extend(chosen.iter().map(|plan| plan.record));
    originals.iter().for_each(|it| context.touch(it.0));
    rewrite::apply(module, &flows, &chosen).into_iter().for_each(|func| context.touch(func));
}

fn restore(module: &mut Module, originals: Vec<(Func, Function)>) {
    originals.into_iter().for_each(|(func, function)| module.functions[func] = function);
}

/// At the hottest place that makes one of the objects.
fn decision(web: &Web) -> Option<Decision> {
    web.made_at.filter(|it| it.2.is_known()).map(|(count, func, pos)| Decision::new("flatten", func, pos, None, count))
}

/// As the source would say it, without the numbers that `partition` adds.
fn name_of(module: &Module, holder: Field) -> String {
    let (field, record) = (&module.decls.fields[holder], &module.decls.records[module.decls.fields[holder].record]);
    let owner = record.name.split('#').next().unwrap_or_default();
    owner.strip_suffix(".element").map_or_else(|| format!("{owner}.{}", field.name), String::from)
}

/// An object waits until those that it holds are in it, which rules out a type that holds itself.
fn choose(module: &Module, context: &mut Context, mut plans: Vec<Plan>) -> Vec<Plan> {
    let mut owners = EntitySet::new();
    owners.extend(plans.iter().flat_map(|plan| &plan.holders).map(|&holder| module.decls.fields[holder].record));
    let mut words: FxHashMap<Func, usize> = FxHashMap::default();
    plans.retain(|plan| {
        let added = if plan.is_copied { plan.fields.len().saturating_sub(1) } else { 1 };
        let has_room = |&func: &Func| {
            let signature = &module.functions[func].signature;
            let words = words.entry(func).or_insert(signature.params.len() + signature.results.len());
            *words += added;
            added == 0 || *words <= MAX_SIGNATURE_WORDS
        };
        if owners.contains(plan.record) || !plan.summary.signatures.iter().all(has_room) {
            return false;
        }
        let because = if plan.is_copied { "it never changes" } else { "it has no other owner" };
        let reason = format!("{because}, so its fields lie in `{}`", name_of(module, plan.holders[0]));
        match decision(&plan.summary) {
            Some(decision) => context.decide(module, decision.applied("stored in its owner", reason)),
            None => context.gate.allows(|| format!("flatten: {reason}")),
        }
    });
    plans
}
