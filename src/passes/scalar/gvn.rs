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
//! Walks the dominator tree with a table of what has been computed. Each class of fields has a version, which a write
//! to it changes, and a load is keyed by that version. Sound because an entry is only used where its block dominates,
//! and a join changes the version of all that any path from its immediate dominator may write.
//!
//! A `set` at a constant index spares what was read at other constant indexes, since two buffers are the same or apart.
//!
//! Nothing is reused across a suspend: the value would need room in the frame.

use std::collections::hash_map::Entry;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::fold::{Simplifier, inverse};
use crate::analysis::FieldSet;
use crate::ir::{
    Binary, Block, Cfg, Dominators, Effect, Field, Flow, Function, Inst, Op, Replacements, Rewrite, Value, Values,
};
use crate::passes::Local;

/// Versioned like a class of fields, and part of every key.
const SUSPENDS: usize = FieldSet::CLASSES;

/// The table is emptied at this size, so that in a huge function it stays in the processor's cache.
const MAX_ENTRIES: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Default)]
struct Changes {
    writes: FieldSet,
    suspends: bool,
}

impl Changes {
    fn include(&mut self, other: Changes) {
        self.writes |= other.writes;
        self.suspends |= other.suspends;
    }
}

/// The last writes to a class of fields. Versions only rise along a path.
#[derive(Clone, Copy, Default)]
struct Version {
    any: u32,
    /// Leaves out those at constant indexes.
    broad: u32,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    args: Values,
    versions: (u32, u32),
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
    versions: [Version; SUSPENDS + 1],
    /// By class and constant index. One left over from another branch only makes a load look new.
    element_versions: FxHashMap<(usize, i64), u32>,
    /// Each change of version, with the one before it, to undo on the way back up the tree.
    trail: Vec<(usize, Version)>,
    last_version: u32,
    changed: bool,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let before = changes_since_dominator(function, &cfg, dominators, local);
    let mut numbering = Numbering {
        local,
        dominators,
        simplifier: Simplifier::new(local.decls, &local.effects.calls),
        replacements: Replacements::default(),
        block: function.entry(),
        computed: FxHashMap::with_capacity_and_hasher(function.values.len().min(MAX_ENTRIES), Default::default()),
        constant: SecondaryMap::new(),
        versions: [Version::default(); SUSPENDS + 1],
        element_versions: FxHashMap::default(),
        trail: Vec::new(),
        last_version: 0,
        changed: false,
    };
    let mut open: Vec<(Block, usize)> = Vec::new();
    for &block in dominators.preorder() {
        while let Some((_, length)) = open.pop_if(|(outer, _)| !dominators.dominates(*outer, block)) {
            numbering.trail.drain(length..).rev().for_each(|(class, version)| numbering.versions[class] = version);
        }
        open.push((block, numbering.trail.len()));
        numbering.block = block;
        numbering.apply(before[block]);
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

/// For each block, what may change between the end of its immediate dominator and its own start.
fn changes_since_dominator(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    local: &Local,
) -> SecondaryMap<Block, Changes> {
    let mut within: SecondaryMap<Block, Changes> = SecondaryMap::with_capacity(function.blocks.len());
    for (block, data) in &function.blocks {
        within[block].suspends = data.terminator.flow.suspend().is_some();
        for inst in data.insts.iter().filter(|inst| inst.op.effect() == Effect::Acts) {
            within[block].writes |= local.effects.writes(local.decls, inst.op);
        }
    }
    if within.values().all(|changes| *changes == Changes::default()) {
        return within;
    }
    // The blocks on the way to a join are those that have it in their dominance frontier, and those on the way to them.
    let frontiers = dominators.frontiers(cfg);
    let mut before: SecondaryMap<Block, Changes> = SecondaryMap::new();
    let mut pending: Vec<Block> = cfg.order().iter().rev().copied().collect();
    while let Some(block) = pending.pop() {
        let mut changes = before[block];
        changes.include(within[block]);
        for &join in &frontiers[block] {
            let old = before[join];
            before[join].include(changes);
            if before[join] != old {
                pending.push(join);
            }
        }
    }
    before
}

impl Numbering<'_> {
    fn apply(&mut self, changes: Changes) {
        self.last_version += 1;
        let version = Version { any: self.last_version, broad: self.last_version };
        for class in changes.writes.classes().chain(changes.suspends.then_some(SUSPENDS)) {
            self.trail.push((class, std::mem::replace(&mut self.versions[class], version)));
        }
    }

    fn apply_writes(&mut self, function: &Function, inst: &Inst) {
        let writes = self.local.effects.writes(self.local.decls, inst.op);
        let index = if let Op::Set(_) = inst.op { function.as_int(inst.args[1]) } else { None };
        let Some(index) = index else { return self.apply(Changes { writes, suspends: false }) };
        self.last_version += 1;
        for class in writes.classes() {
            self.trail.push((class, self.versions[class]));
            self.versions[class].any = self.last_version;
            self.element_versions.insert((class, index), self.last_version);
        }
    }

    fn key(&self, function: &Function, op: Op, args: &[Value]) -> Key {
        let mut args = Values::from(args);
        let class = match op {
            Op::Load(field) | Op::Get(field) => self.local.effects.class(field),
            Op::Binary(binary) if binary.is_commutative() => {
                args.sort_unstable();
                None
            }
            _ => None,
        };
        let version = class.map_or(0, |class| match args.get(1).and_then(|&index| function.as_int(index)) {
            Some(index) => self.versions[class].broad.max(*self.element_versions.get(&(class, index)).unwrap_or(&0)),
            None => self.versions[class].any,
        });
        Key { op, args, versions: (version, self.versions[SUSPENDS].any) }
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
        self.apply(Changes { suspends: data.terminator.flow.suspend().is_some(), ..Changes::default() });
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
        if effect == Effect::Acts {
            self.apply_writes(function, inst);
        }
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
