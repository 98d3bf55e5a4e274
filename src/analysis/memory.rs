//! Memory versions: which write does a load see?
//!
//! Each class of fields has a version, which a write to it changes. So does a join, if any path from its immediate
//! dominator may write the class. Two loads of one location that see the same version give the same value. This is
//! memory SSA (Novillo, 2007) in one table, which is kept up to date on a walk down the dominator tree.

use cranelift_entity::SecondaryMap;

use super::{Alias, Aliases, Effects, FieldSet, Location};
use crate::ir::{Block, BlockData, Declarations, Dominators, Effect, Function, Inst};

/// How many stores to other locations a load looks past.
const MAX_SKIPPED: usize = 8;

/// What may happen on some stretch of code.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Changes {
    pub writes: FieldSet,
    /// Any other code may then run, and write anything.
    pub suspends: bool,
    /// The collector may run, or the bytes of a local object get a new use.
    pub allocates: bool,
}

impl Changes {
    pub fn of_insts(insts: &[Inst], decls: &Declarations, effects: &Effects) -> Changes {
        let mut changes = Changes::default();
        for inst in insts {
            changes.allocates |= effects.may_collect(inst.op) || inst.op.makes_object();
            if inst.op.effect() == Effect::Acts {
                changes.writes |= effects.of(decls, inst.op).writes;
            }
        }
        changes
    }

    pub fn of_block(data: &BlockData, decls: &Declarations, effects: &Effects) -> Changes {
        Changes { suspends: data.terminator.flow.suspend().is_some(), ..Changes::of_insts(&data.insts, decls, effects) }
    }

    pub fn include(&mut self, other: Changes) {
        self.writes |= other.writes;
        self.suspends |= other.suspends;
        self.allocates |= other.allocates;
    }
}

pub struct BlockChanges {
    pub within: SecondaryMap<Block, Changes>,
    /// Between the end of each block's immediate dominator and its own start.
    pub before: SecondaryMap<Block, Changes>,
}

impl BlockChanges {
    pub fn new(function: &Function, decls: &Declarations, effects: &Effects) -> BlockChanges {
        let mut within = SecondaryMap::with_capacity(function.blocks.len());
        let mut before: SecondaryMap<Block, Changes> = SecondaryMap::new();
        function.blocks.iter().for_each(|(block, data)| within[block] = Changes::of_block(data, decls, effects));
        if within.values().all(|changes| *changes == Changes::default()) {
            return BlockChanges { within, before };
        }
        // The blocks on the way to a join are those that have it in their dominance frontier, and those on the way to them.
        let cfg = function.cfg();
        let frontiers = cfg.dominators().frontiers(&cfg);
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
        BlockChanges { within, before }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct Version(u32);

/// Versioned like a class of fields.
const SUSPENDS: usize = FieldSet::CLASSES;

/// Must be shown the blocks in the preorder of the dominator tree, and the instructions of each.
pub struct MemoryVersions<'a> {
    pub aliases: Aliases<'a>,
    changes: BlockChanges,
    current: [Version; SUSPENDS + 1],
    /// For each version that one store made, its location and the version before it.
    stores: Vec<Option<(Location, Version)>>,
    /// Each change of a class's version, with the one before it, to undo on the way back up the tree.
    trail: Vec<(usize, Version)>,
    /// The current block and its dominators, each with the length of the trail at its start.
    open: Vec<(Block, usize)>,
}

impl<'a> MemoryVersions<'a> {
    pub fn new(function: &Function, decls: &'a Declarations, effects: &'a Effects) -> MemoryVersions<'a> {
        MemoryVersions {
            aliases: Aliases::empty(decls, effects),
            changes: BlockChanges::new(function, decls, effects),
            current: [Version::default(); SUSPENDS + 1],
            stores: vec![None],
            trail: Vec::new(),
            open: Vec::new(),
        }
    }

    pub fn enter(&mut self, function: &Function, dominators: &Dominators, block: Block) {
        while let Some((_, length)) = self.open.pop_if(|(outer, _)| !dominators.dominates(*outer, block)) {
            self.trail.drain(length..).rev().for_each(|(class, version)| self.current[class] = version);
        }
        self.open.push((block, self.trail.len()));
        let before = self.changes.before[block];
        let suspends = before.suspends || dominators.parent(block).is_some_and(|it| self.changes.within[it].suspends);
        self.renew(before.writes, None);
        if suspends {
            self.trail.push((SUSPENDS, self.current[SUSPENDS]));
            self.current[SUSPENDS] = self.new_version(None);
        }
        self.aliases.define_params(&function.blocks[block].params);
    }

    pub fn pass(&mut self, function: &Function, inst: &Inst) {
        self.aliases.define(function, inst);
        if inst.op.effect() == Effect::Acts {
            let store = Location::stored_by(inst).map(|(location, _)| (location, self.of_class(location)));
            self.renew(self.aliases.effects.of(self.aliases.decls, inst.op).writes, store);
        }
    }

    /// The last write that may have been to the location, leaving out suspends.
    pub fn seen_by(&self, function: &Function, location: Location) -> Version {
        let mut version = self.of_class(location);
        for _ in 0..MAX_SKIPPED {
            match self.stores[version.0 as usize] {
                Some((stored, before)) if self.aliases.alias(function, stored, location) == Alias::No => {
                    version = before
                }
                _ => break,
            }
        }
        version
    }

    pub fn last_suspend(&self) -> Version {
        self.current[SUSPENDS]
    }

    fn of_class(&self, location: Location) -> Version {
        self.aliases.effects.class(location.field).map_or(Version::default(), |class| self.current[class])
    }

    fn new_version(&mut self, store: Option<(Location, Version)>) -> Version {
        self.stores.push(store);
        Version(self.stores.len() as u32 - 1)
    }

    fn renew(&mut self, written: FieldSet, store: Option<(Location, Version)>) {
        let version = self.new_version(store);
        for class in written.classes() {
            self.trail.push((class, std::mem::replace(&mut self.current[class], version)));
        }
    }
}
