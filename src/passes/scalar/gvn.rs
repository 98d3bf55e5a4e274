//! Global value numbering, with load elimination and what branches and checks have proved.
//!
//! ```text
//! n = load Rng.state, rng              n = load Rng.state, rng
//! store Tree.key, tree, n              store Tree.key, tree, n
//! m = load Rng.state, rng      =>      ok = ne n, 0
//! ok = ne m, 0                         check division_by_zero ok
//! check division_by_zero ok
//! check division_by_zero ok
//! ```
//!
//! Walks the dominator tree with a table of what has been computed (Briggs, Cooper and Simpson, 1997). A load is keyed by
//! the version of memory that it sees. Sound because an entry is only used where its block dominates.
//!
//! Nothing is reused across a suspend: the value would need room in the frame.

use std::collections::hash_map::Entry;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::fold::Simplifier;
use crate::analysis::{Location, MemoryVersions, Version};
use crate::ir::{
    Binary, Block, Cfg, Dominators, Effect, Field, Flow, Function, Inst, Op, Replacements, Rewrite, Value, Values,
    inverse,
};
use crate::passes::Local;

/// The table is emptied at this size, so that in a huge function it stays in the processor's cache.
const MAX_ENTRIES: usize = 1 << 13;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    args: Values,
    versions: (Version, Version),
}

struct Numbering<'a> {
    local: &'a Local<'a>,
    dominators: &'a Dominators,
    simplifier: Simplifier<'a>,
    replacements: Replacements,
    block: Block,
    /// Both tables say in which block an entry was made. Blocks come in preorder, so a stale entry never revives.
    computed: FxHashMap<Key, (Block, Value)>,
    constant: SecondaryMap<Value, Option<(Block, Value)>>,
    memory: MemoryVersions<'a>,
    changed: bool,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let mut numbering = Numbering {
        local,
        dominators,
        simplifier: Simplifier::new(local.decls, &local.effects.calls),
        replacements: Replacements::default(),
        block: function.entry(),
        computed: FxHashMap::with_capacity_and_hasher(function.values.len().min(MAX_ENTRIES), Default::default()),
        constant: SecondaryMap::new(),
        memory: MemoryVersions::new(function, local.decls, local.effects),
        changed: false,
    };
    for &block in dominators.preorder() {
        numbering.block = block;
        numbering.memory.enter(function, dominators, block);
        numbering.learn_from_edge(function, &cfg);
        numbering.visit_block(function);
    }
    // Only now, since `cfg` names edges by their index.
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        numbering.changed |= numbering.simplifier.terminator(function, &mut terminator);
        function.blocks[block].terminator = terminator;
    }
    numbering.replacements.apply(function) | numbering.changed
}

impl Numbering<'_> {
    fn key(&self, function: &Function, op: Op, args: &[Value]) -> Key {
        let mut args = Values::from(args);
        if matches!(op, Op::Binary(binary) if binary.is_commutative()) {
            args.sort_unstable();
        }
        let seen = match op {
            Op::Load(field) | Op::Get(field) => {
                self.memory.seen_by(function, Location { field, base: args[0], index: args.get(1).copied() })
            }
            _ => Version::default(),
        };
        Key { op, args, versions: (seen, self.memory.last_suspend()) }
    }

    fn if_in_scope(&self, entry: Option<(Block, Value)>) -> Option<Value> {
        entry.filter(|&(home, _)| self.dominators.dominates(home, self.block)).map(|(_, value)| value)
    }

    /// The value that an equal key has here; if there is none, it is `value` from now on.
    fn number(&mut self, key: Key, value: Value) -> Option<Value> {
        if self.computed.len() == MAX_ENTRIES {
            self.computed.clear();
        }
        match self.computed.entry(key) {
            Entry::Occupied(found) if self.dominators.dominates(found.get().0, self.block) => Some(found.get().1),
            entry => {
                entry.insert_entry((self.block, value));
                None
            }
        }
    }

    fn resolve(&mut self, value: &mut Value) {
        let replaced = self.replacements.resolve(*value);
        let best = self.if_in_scope(self.constant[replaced]).unwrap_or(replaced);
        self.changed |= best != replaced;
        *value = best;
    }

    fn learn_from_edge(&mut self, function: &mut Function, cfg: &Cfg) {
        let &[incoming] = cfg.incoming(self.block) else { return };
        let terminator = &function.blocks[incoming.from].terminator;
        match (&terminator.flow, terminator.args.first()) {
            (Flow::Branch, Some(&condition)) => self.learn(function, condition, incoming.edge == 0),
            (Flow::Switch(cases), Some(&value)) if incoming.edge < cases.len() => {
                let case = function.int(cases[incoming.edge]);
                self.learn_constant(function, value, case);
            }
            _ => {}
        }
    }

    fn learn_constant(&mut self, function: &Function, value: Value, constant: Value) {
        if !function.is_const(value) && function.is_const(constant) && self.if_in_scope(self.constant[value]).is_none()
        {
            self.constant[value] = Some((self.block, constant));
        }
    }

    fn learn(&mut self, function: &mut Function, condition: Value, holds: bool) {
        let (truth, opposite) = (function.bool(holds), function.bool(!holds));
        self.learn_constant(function, condition, truth);
        let Some((op, a, b)) = self.simplifier.as_binary(condition) else { return };
        if let Some((op, a, b)) = inverse(op, a, b)
            && let Some(inverted) = self.number(self.key(function, Op::Binary(op), &[a, b]), opposite)
        {
            self.learn_constant(function, inverted, opposite);
        }
        if matches!((op, holds), (Binary::Eq, true) | (Binary::Ne, false)) {
            self.learn_constant(function, a, b);
        }
    }

    fn visit_block(&mut self, function: &mut Function) {
        let mut data = std::mem::take(&mut function.blocks[self.block]);
        data.insts.retain_mut(|inst| self.keeps(function, inst));
        data.terminator.args.iter_mut().for_each(|arg| self.resolve(arg));
        // Passing a constant in place of a value would hide that a parameter always is that value.
        for arg in data.terminator.edges.iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = self.replacements.resolve(*arg);
        }
        function.blocks[self.block] = data;
    }

    fn keeps(&mut self, function: &mut Function, inst: &mut Inst) -> bool {
        inst.args.iter_mut().for_each(|arg| self.resolve(arg));
        let outcome = self.simplifier.inst(function, inst);
        self.changed |= outcome != Rewrite::Keep;
        if let Rewrite::Replace(value) = outcome {
            self.replacements.insert(inst.results[0], value);
        }
        if matches!(outcome, Rewrite::Replace(_) | Rewrite::Remove) {
            return false;
        }
        let effect = inst.op.effect();
        self.memory.pass(function, inst);
        match (inst.op, &inst.args[..]) {
            (Op::Check(_), args) => self.learn(function, args[0], true),
            (Op::Store(field), &[object, value]) => self.holds(function, Op::Load(field), field, &[object], value),
            (Op::Set(field), &[buffer, index, value]) => {
                self.holds(function, Op::Get(field), field, &[buffer, index], value)
            }
            (Op::New(record, _), values) | (Op::NewInside(record, _), [_, values @ ..]) => {
                for (field, &value) in self.local.decls.all_fields(record).zip(values) {
                    self.holds(function, Op::Load(field), field, &inst.results, value);
                }
            }
            (op, args) => {
                let repeats =
                    matches!(effect, Effect::Pure | Effect::Guarded) || matches!(op, Op::Load(_) | Op::Get(_));
                if let (true, &[result]) = (repeats, &inst.results[..])
                    && let Some(earlier) = self.number(self.key(function, op, args), result)
                {
                    self.replacements.insert(result, earlier);
                    return false;
                }
            }
        }
        true
    }

    /// Notes what a load would give just after a store.
    fn holds(&mut self, function: &Function, load: Op, field: Field, place: &[Value], value: Value) {
        let bits = self.simplifier.known(function, value).bits();
        if self.local.decls.fields[field].storage.mask().is_none_or(|mask| bits.fits(mask)) {
            self.number(self.key(function, load, place), value);
        }
    }
}
