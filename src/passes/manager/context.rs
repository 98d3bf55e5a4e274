//! What a pass is given besides the IR.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Effects;
use crate::decide::{Decision, Gate, Hotness, Knobs, Log, Machine};
use crate::ir::{Declarations, Func, Module, Pos, Probes, Record, Sig, Value};
use crate::passes::ipo::growth::Budget;

/// For a pass over the whole module, and what such passes keep from one run to the next.
pub struct Context {
    pub knobs: Knobs,
    pub machine: Machine,
    pub hotness: Hotness,
    pub gate: Gate,
    pub log: Log,
    /// What each function that was copied for a context is a copy of.
    pub originals: SecondaryMap<Func, Option<Func>>,
    pub(in crate::passes) budget: Budget,
    /// Why fusion passed over a site, for the verdict on its frame.
    pub(in crate::passes) not_fused: FxHashMap<(Func, Pos), String>,
    /// The values of each function that `propagate` last found always to be objects.
    pub(in crate::passes) objects: SecondaryMap<Func, FxHashMap<Value, Record>>,
    /// The records whose objects `flatten` has put in their owners. Any that are still made only carry their fields there.
    pub(in crate::passes) flattened: EntitySet<Record>,
    /// The instructions that `specialize` has copied.
    pub(in crate::passes) specialized: u32,
    /// The signatures of the functions that `split` has made.
    pub(in crate::passes) resume_signatures: FxHashSet<Sig>,
    /// The functions that the running pass has changed.
    pub(in crate::passes) touched: Vec<Func>,
}

impl Context {
    pub fn new(module: &Module, knobs: Knobs, hotness: Hotness, gate: Gate) -> Context {
        Context {
            budget: Budget::new(module, &knobs),
            knobs,
            machine: Machine::default(),
            hotness,
            gate,
            log: Log::default(),
            originals: SecondaryMap::new(),
            not_fused: FxHashMap::default(),
            objects: SecondaryMap::new(),
            flattened: EntitySet::new(),
            specialized: 0,
            resume_signatures: FxHashSet::default(),
            touched: Vec::new(),
        }
    }

    /// Notes a change to the function's code. The runner then makes its counts add up.
    pub(in crate::passes) fn touch(&mut self, func: Func) {
        self.touched.push(func);
    }

    /// Records a decision, and says whether to carry it out: whether it is to apply and the gate lets it through.
    pub(in crate::passes) fn decide(&mut self, module: &Module, mut decision: Decision) -> bool {
        let describe = || {
            let Decision { pass, outcome, pos, func, callee, .. } = &decision;
            let callee = callee.map_or(String::new(), |callee| format!(" `{}`", module.functions[callee].name));
            let place = format!("line {}, column {}", pos.line, pos.column);
            format!("{pass}:{callee} {outcome} at {place}, in `{}`", module.functions[*func].name)
        };
        if decision.applied && !self.gate.allows(describe) {
            decision = decision.refused("not done", "it is past the limit of --bisect");
        }
        let applied = decision.applied;
        self.log.record(decision);
        applied
    }
}

/// For a pass over one function, which runs beside others and so can change nothing that they share.
pub struct Local<'a> {
    pub func: Func,
    pub decls: &'a Declarations,
    pub effects: &'a Effects,
    pub knobs: &'a Knobs,
    pub machine: &'a Machine,
    pub hotness: &'a Hotness,
    pub probes: &'a Probes,
    /// Values that are never null, and the record of each.
    pub objects: &'a FxHashMap<Value, Record>,
    pub decisions: Vec<Decision>,
}
