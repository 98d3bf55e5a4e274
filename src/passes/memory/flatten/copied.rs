//! Finds the small objects that never change, and so can be copied wherever a reference to one would be.
//!
//! The webs that share a holder go together. `nil` becomes a copy of zeros, which is sound as nothing tests for it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Plan;
use super::webs::{Flows, Web, sorted};
use crate::analysis::UnionFind;
use crate::decide::{Reason, by_counts, figures};
use crate::ir::{Field, Module};

/// The instructions that an allocation takes, with its share of collecting.
const ALLOCATION: f64 = 12.0;
/// Each further field that is moved takes a load and a store.
const MOVE: f64 = 2.0;

/// Why the objects of each holder stay apart.
pub type Refusals = BTreeMap<Field, (Web, Reason)>;

pub fn plan(module: &Module, flows: &Flows, max_fields: usize) -> (Vec<Plan>, Refusals) {
    let (mut sets, mut first_webs) = (UnionFind::new(flows.webs.len()), FxHashMap::default());
    for (index, web) in flows.webs.iter().enumerate() {
        web.holders().for_each(|holder| sets.union(*first_webs.entry(holder).or_insert(index), index));
    }
    let mut groups: BTreeMap<usize, (Vec<usize>, Web)> = BTreeMap::new();
    for (index, web) in flows.webs.iter().enumerate() {
        let (webs, summary) = groups.entry(sets.find(index)).or_default();
        webs.push(index);
        summary.join(web);
    }
    let (mut plans, mut refusals) = (Vec::new(), Refusals::new());
    for (webs, summary) in groups.into_values() {
        let (Some(record), Some(_)) = (summary.record, summary.made_at) else { continue };
        let (holders, fields) = (sorted(summary.holders().collect()), summary.fields_read());
        let holds_itself = holders.iter().any(|&holder| module.decls.fields[holder].record == record);
        let (gain, cost) =
            (ALLOCATION * summary.made + summary.reads, MOVE * (fields.len() as f64 - 1.0) * summary.moves);
        let reason: Reason = match summary.lost {
            Some(why) => why.into(),
            None if holds_itself => "its type holds itself".into(),
            None if summary.is_changed => "it changes".into(),
            None if fields.len() > max_fields => {
                format!("it has {} > {max_fields} fields (unbox.fields)", fields.len()).into()
            }
            None if gain < cost => by_counts(format!(
                "it would save {} instructions for copying it",
                figures::compare(gain, 0, cost, false)
            )),
            None => {
                plans.push(Plan { record, holders, fields, is_copied: true, webs, summary });
                continue;
            }
        };
        let place = Web { made_at: summary.made_at, ..Web::default() };
        refusals.extend(holders.into_iter().map(|holder| (holder, (place.clone(), reason.clone()))));
    }
    (plans, refusals)
}
