//! Dead store elimination (Muchnick, 1997).
//!
//! ```text
//! store Rng.state, rng, a
//! b = add a, step                 =>      b = add a, step
//! store Rng.state, rng, b                 store Rng.state, rng, b
//! ```
//!
//! A backward dataflow finds the locations that every path overwrites before anything may read them. Sound because
//! nothing can then see the first store, not even the collector or a host after a panic. A store to a field that the
//! whole program never reads is dead too.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Aliases, Location};
use crate::ir::{Block, Cfg, Function, Inst, Storage};
use crate::passes::Local;

/// The most locations that are followed at once.
const MAX_LOCATIONS: usize = 16;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    if function.coroutine.is_some() || !function.insts().any(|inst| Location::stored_by(inst).is_some()) {
        return false;
    }
    let (cfg, aliases) = (function.cfg(), Aliases::new(function, local.decls, local.effects));
    let mut at_start: SecondaryMap<Block, Vec<Location>> = SecondaryMap::new();
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        let mut overwritten = at_end(function, &cfg, block, &at_start);
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let before = insts.len();
        insts.reverse();
        insts.retain(|inst| !is_dead(function, inst, &mut overwritten, &aliases));
        insts.reverse();
        changed |= insts.len() < before;
        let data = &mut function.blocks[block];
        overwritten.retain(|location| !location.operands().iter().any(|operand| data.params.contains(operand)));
        (data.insts, at_start[block]) = (insts, overwritten);
    }
    changed
}

/// What all of the block's successors overwrite. Nothing is followed round a loop, where values change their meaning.
fn at_end(
    function: &Function,
    cfg: &Cfg,
    block: Block,
    at_start: &SecondaryMap<Block, Vec<Location>>,
) -> Vec<Location> {
    let successors = || function.blocks[block].successors();
    let mut overwritten = successors().next().map_or(Vec::new(), |first| at_start[first].clone());
    overwritten.retain(|it| successors().all(|next| !cfg.retreats(block, next) && at_start[next].contains(it)));
    overwritten
}

/// Takes `overwritten` from just after the instruction to just before it.
fn is_dead(function: &Function, inst: &Inst, overwritten: &mut Vec<Location>, aliases: &Aliases) -> bool {
    let Some((location, _)) = Location::stored_by(inst) else {
        let is_made_here = |location: &Location| location.operands().iter().any(|it| inst.results.contains(it));
        overwritten.retain(|location| !is_made_here(location) && !aliases.may_read(function, inst, *location));
        return false;
    };
    let field = &aliases.decls.fields[location.field];
    // A frame's bytes are also read under the names of the frames inside it and around it.
    if aliases.decls.is_frame(field.record) {
        return false;
    }
    if overwritten.contains(&location)
        || (field.storage != Storage::Ref && !aliases.effects.is_ever_read(location.field))
    {
        return true;
    }
    if overwritten.len() == MAX_LOCATIONS {
        overwritten.remove(0);
    }
    overwritten.push(location);
    false
}
