//! What a loop may write, for asking whether a location keeps its value throughout.

use std::collections::BTreeSet;

use super::{Alias, Aliases, FieldSet, Location};
use crate::ir::{Block, Effect, Function};

/// Beyond this many locations, a store counts as a write of its whole class.
const MAX_LOCATIONS: usize = 32;

pub struct LoopWrites {
    pub stores: BTreeSet<Location>,
    /// What it writes besides.
    pub classes: FieldSet,
}

impl LoopWrites {
    pub fn new(function: &Function, blocks: &[Block], aliases: &Aliases) -> LoopWrites {
        let mut writes = LoopWrites { stores: BTreeSet::new(), classes: FieldSet::default() };
        let insts = blocks.iter().flat_map(|&block| &function.blocks[block].insts);
        for inst in insts.filter(|inst| inst.op.effect() == Effect::Acts) {
            match Location::stored_by(inst) {
                Some((location, _)) if writes.stores.len() < MAX_LOCATIONS => _ = writes.stores.insert(location),
                _ => writes.classes |= aliases.effects.of(aliases.decls, inst.op).writes,
            }
        }
        writes
    }

    /// The stores that may be to a location whose operands the loop does not change. `None` if something else may
    /// write it.
    pub fn stores_to(&self, function: &Function, location: Location, aliases: &Aliases) -> Option<Vec<Location>> {
        if aliases.effects.class(location.field).is_some_and(|class| self.classes.contains(class)) {
            return None;
        }
        Some(self.stores.iter().copied().filter(|&it| aliases.alias(function, it, location) != Alias::No).collect())
    }

    pub fn spares(&self, function: &Function, location: Location, aliases: &Aliases) -> bool {
        self.stores_to(function, location, aliases).is_some_and(|stores| stores.is_empty())
    }
}
