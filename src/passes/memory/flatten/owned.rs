//! Finds the objects that have one owner, and so can lie in it though they change.
//!
//! A holder owns its objects if each is new when it is stored there, and is never stored anywhere else. A reference that is
//! loaded from the holder is then a *view*: it stands for the holder's own place. A new object stays as it is until it is
//! stored, which copies its fields.

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;

use super::Plan;
use super::copied::Refusals;
use super::lifetimes;
use super::webs::{Flows, Web, can_hold, sorted};
use crate::analysis::{Location, use_counts};
use crate::decide::Reason;
use crate::ir::{Declarations, Field, Func, Function, Inst, Module, Op, Rewrite, Value, restore_ssa};
use crate::passes::Context;

/// The places that an instruction stores values in.
fn stores(decls: &Declarations, inst: &Inst) -> Vec<(Location, Value)> {
    match inst.op {
        Op::New(record, _) if can_hold(decls, record) => {
            let place = |field| Location { field, base: inst.results[0], index: None };
            decls.all_fields(record).map(place).zip(inst.args.iter().copied()).collect()
        }
        _ => Location::stored_by(inst).into_iter().collect(),
    }
}

fn webs_by_holder(flows: &Flows) -> BTreeMap<Field, Vec<usize>> {
    let mut found: BTreeMap<Field, Vec<usize>> = BTreeMap::new();
    for (index, web) in flows.webs.iter().enumerate() {
        sorted(web.holders().collect()).into_iter().for_each(|holder| found.entry(holder).or_default().push(index));
    }
    found
}

/// Makes the code after a store of a new object use a view, as in `list = []; self.items = list; list.push(1)`. Gives
/// the functions as they were.
pub fn reload_after_handing_over(module: &mut Module, flows: &Flows, context: &Context) -> Vec<(Func, Function)> {
    let mut hopeful = EntitySet::new();
    for (holder, webs) in webs_by_holder(flows).into_iter().filter(|_| context.knobs.flatten_fields > 0) {
        let is_own =
            |&web: &usize| flows.webs[web].lost.is_none() && flows.webs[web].loaded_from.iter().all(|&it| it == holder);
        hopeful.extend(webs.iter().all(is_own).then_some(holder));
    }
    let (decls, mut originals) = (&module.decls, Vec::new());
    for (func, function) in module.functions.iter_mut().filter(|it| it.1.is_defined() && !hopeful.is_empty()) {
        let uses = use_counts(function);
        let is_reloaded = |&(place, value): &(Location, Value)| {
            hopeful.contains(place.field)
                && uses[value] > 1
                && flows.of(func, value).is_some_and(|it| flows.webs[it].made_at.is_some())
        };
        if function.insts().any(|inst| stores(decls, inst).iter().any(is_reloaded)) {
            originals.push((func, function.clone()));
            function.rewrite(|code, inst| {
                code.push(inst.clone());
                stores(decls, inst)
                    .iter()
                    .filter(|it| is_reloaded(it))
                    .for_each(|&(place, value)| code.push(place.load(value, inst.pos)));
                Rewrite::Remove
            });
            restore_ssa(function);
        }
    }
    originals
}

pub fn plan(module: &Module, flows: &Flows, copied: &[Plan], max_fields: usize, refusals: &mut Refusals) -> Vec<Plan> {
    let (mut taken, mut copied_elements) = (EntitySet::new(), EntitySet::new());
    taken.extend(copied.iter().flat_map(|plan| plan.holders.iter().copied()));
    let ops = module.functions.values().flat_map(Function::insts).map(|inst| inst.op);
    copied_elements.extend(ops.filter_map(|op| if let Op::CopyElements(element) = op { Some(element) } else { None }));
    let mut plans = Vec::new();
    for (holder, webs) in webs_by_holder(flows).into_iter().filter(|it| !taken.contains(it.0)) {
        let (views, new): (Vec<usize>, Vec<usize>) =
            webs.iter().partition(|&&web| !flows.webs[web].loaded_from.is_empty());
        let mut summary = Web::default();
        views.iter().for_each(|&web| summary.join(&flows.webs[web]));
        let is_view = summary.made_at.is_none()
            && summary.stored_in.is_empty()
            && summary.loaded_from.iter().all(|&it| it == holder);
        let (fields, is_handed_on) = (summary.fields_read(), summary.is_handed_on);
        // Many holders may be given objects from one web, so only what is needed of it is taken.
        for Web { record, lost, made_at, is_handed_on, is_selected, may_be_null, .. } in
            new.iter().map(|&web| &flows.webs[web])
        {
            let is_unclear = *is_handed_on || *is_selected || *may_be_null;
            let lost = lost.or(is_unclear.then_some("it may not be new when it is stored"));
            summary.join(&Web { record: *record, lost, made_at: *made_at, ..Web::default() });
        }
        let (Some(record), Some(_)) = (summary.record, summary.made_at) else { continue };
        let owner = module.decls.fields[holder].record;
        let reason: Reason = match summary.lost {
            Some(why) => why.into(),
            None if owner == record => "its type holds itself".into(),
            None if !is_view => "it shares a variable with other objects, or is stored in several places".into(),
            None if copied_elements.contains(owner) => "it is stored in several places".into(),
            None if is_handed_on => "it is passed to a coroutine or a tail call".into(),
            None if fields.len() > max_fields || max_fields == 0 => {
                format!("it has {} > {max_fields} fields (flatten.fields)", fields.len()).into()
            }
            None => {
                plans.push((
                    Plan { record, holders: vec![holder], fields, is_copied: false, webs: views, summary },
                    new,
                ));
                continue;
            }
        };
        refusals.insert(holder, (Web { made_at: summary.made_at, ..Web::default() }, reason));
    }
    let objections = lifetimes::objections(module, flows, &plans);
    let mut accepted = Vec::new();
    for ((plan, _), objection) in plans.into_iter().zip(objections) {
        match objection {
            Some(why) => _ = refusals.insert(plan.holders[0], (plan.summary, why.into())),
            None => accepted.push(plan),
        }
    }
    accepted
}
