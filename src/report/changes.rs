//! What a profile changed: the verdicts that differ from those of the same build without it.

use std::collections::BTreeMap;

use super::Verdict;
use super::verdicts::is_about_function;
use crate::decide::{Basis, Decision};
use crate::ir::Pos;

/// Two verdicts of one pass on one site.
pub struct Change {
    pub with: Verdict,
    pub without: Verdict,
}

/// In the order of the verdicts with the profile.
pub fn changes(with: Vec<Verdict>, without: Vec<Verdict>) -> Vec<Change> {
    let mut others: BTreeMap<Site, Verdict> = without.into_iter().map(|it| (site(&it), it)).collect();
    let mut changes = Vec::new();
    for with in with {
        let without = others.remove(&site(&with)).or_else(|| lacking(&with));
        changes.extend(without.map(|without| Change { with, without }));
    }
    changes.extend(others.into_values().filter_map(|without| Some(Change { with: lacking(&without)?, without })));
    changes.retain(Change::differs);
    changes
}

impl Change {
    /// A call may be promoted in both builds, but to different functions.
    fn differs(&self) -> bool {
        let [with, without] = [&self.with, &self.without].map(|it| &it.decision);
        with.outcome != without.outcome || (with.applied && self.with.callee != self.without.callee)
    }
}

/// The instances of a template share a position, and are told apart by name.
type Site = (Pos, &'static str, Option<String>);

fn site(Verdict { decision, function, .. }: &Verdict) -> Site {
    (decision.pos, decision.pass, is_about_function(decision.pass).then(|| function.clone()))
}

/// What stands for a verdict in the build that has none there, if that is a change. A refusal is not, since neither build
/// did anything. Nor is a bounds check, which has a verdict only where it is hot.
fn lacking(verdict: &Verdict) -> Option<Verdict> {
    let Decision { pass, func, pos, callee, applied, .. } = verdict.decision;
    let decision =
        Decision::new(pass, func, pos, callee, 0.0).refused("not considered", "the pass makes no decision here");
    (applied && pass != "bounds").then(|| Verdict { decision, count: None, basis: Basis::Estimated, ..verdict.clone() })
}
