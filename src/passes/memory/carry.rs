//! Scalar promotion (Lu and Cooper, 1997): a field or element that a loop changes is carried in a register.
//!
//! ```text
//!     jump b1                             first = load Parser.at, p
//! b1: at = load Parser.at, p              jump b1(first)
//!     next = add at, 1            =>  b1(at):
//!     store Parser.at, p, next            next = add at, 1
//!     branch c, b1, b2                    branch c, b1(next), b3
//!                                     b3: store Parser.at, p, next
//!                                         jump b2
//! ```
//!
//! Sound because the location is loaded again after anything else that may write it. Its stores stay, or else memory is
//! brought up to date before anything else that may touch it, and on each way out. So a rare call costs only its own path.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::analysis::{Aliases, GuardWalk, Location, Loop, Speculation};
use crate::decide::Class;
use crate::ir::{Binary, Block, Cfg, Edge, Function, Inst, Op, Pos, Value, restore_ssa};
use crate::passes::Local;

/// The locations of one loop that are weighed, each in a sweep of its own.
const MAX_CANDIDATES: usize = 16;

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let cfg = function.cfg();
    let mut promoter = Promoter {
        local,
        cfg: &cfg,
        counts: function.block_counts(),
        aliases: Aliases::new(function, local.decls, local.effects),
        speculation: Speculation::new(function, local.decls, cfg.dominators(), local.objects),
        exit_blocks: SecondaryMap::new(),
    };
    let changed = loops.iter().fold(false, |changed, it| promoter.promote_in(function, it) | changed);
    if changed {
        restore_ssa(function);
    }
    changed
}

struct Promoter<'a> {
    local: &'a Local<'a>,
    cfg: &'a Cfg,
    counts: SecondaryMap<Block, f64>,
    aliases: Aliases<'a>,
    speculation: Speculation<'a>,
    /// The blocks that have been put on the edges of each block, latest first, with where each led.
    exit_blocks: SecondaryMap<Block, Vec<(Block, Block)>>,
}

/// What an instruction does to the location that is promoted.
#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Loads,
    Stores(Value),
    MayWrite,
    MayRead,
    Nothing,
}

impl Promoter<'_> {
    fn promote_in(&mut self, function: &mut Function, of: &Loop) -> bool {
        if self.local.hotness.prefers_size(function, self.counts[of.header]) {
            return false;
        }
        let mut blocks = Vec::new();
        for &block in &of.blocks {
            let inside = self.exit_blocks[block].iter().filter(|exit| self.cfg.loops().contains(of.header, exit.1));
            blocks.extend([block].into_iter().chain(inside.map(|exit| exit.0)));
        }
        let candidates = self.candidates(function, of, &blocks);
        let (mut left, mut changed) = ([self.local.knobs.carry_locations; Class::ALL.len()], false);
        for location in candidates {
            let left = &mut left[Class::of(self.local.decls.fields[location.field].storage.ty()) as usize];
            if *left > 0
                && let Some(delays_stores) = self.weigh(function, of, &blocks, location)
            {
                self.promote(function, of, &blocks, location, delays_stores);
                (*left, changed) = (*left - 1, true);
            }
        }
        changed
    }

    /// The locations that are the same in every iteration, and can be loaded before the first. The most used come first.
    fn candidates(&self, function: &Function, of: &Loop, blocks: &[Block]) -> Vec<Location> {
        let varying: FxHashSet<Value> = blocks.iter().flat_map(|&block| function.blocks[block].definitions()).collect();
        let (mut walk, mut accesses) = (GuardWalk::default(), BTreeMap::<Location, (f64, bool)>::new());
        for &block in blocks {
            walk.enter(block);
            for inst in &function.blocks[block].insts {
                if let Some(location) = Location::accessed_by(inst)
                    && !location.operands().iter().any(|operand| varying.contains(operand))
                {
                    let is_safe = || self.speculation.can_load_early(function, location, walk.guards(), of.preheader);
                    accesses.entry(location).or_insert_with(|| (0.0, is_safe())).0 += self.counts[block];
                }
                walk.pass(inst.op, self.local.decls, self.local.effects);
            }
            walk.leave(function, block);
        }
        accesses.retain(|location, (_, is_safe)| *is_safe && self.local.effects.class(location.field).is_some());
        let mut locations: Vec<Location> = accesses.keys().copied().collect();
        locations.sort_by(|a, b| accesses[b].0.total_cmp(&accesses[a].0));
        locations.truncate(MAX_CANDIDATES);
        locations
    }

    fn touch(&self, function: &Function, inst: &Inst, location: Location) -> Touch {
        match Location::stored_by(inst) {
            Some((stored, value)) if stored == location => Touch::Stores(value),
            _ if Location::loaded_by(inst) == Some(location) => Touch::Loads,
            _ if self.aliases.may_write(function, inst, location) => Touch::MayWrite,
            _ if self.aliases.may_read(function, inst, location) => Touch::MayRead,
            _ => Touch::Nothing,
        }
    }

    /// Counts the accesses that promotion would save and add. If it pays, says whether it pays to put the stores off
    /// too.
    fn weigh(&self, function: &Function, of: &Loop, blocks: &[Block], location: Location) -> Option<bool> {
        let (mut loads, mut stores, mut reloads, mut updates, mut saves) = (0.0, 0.0, 0.0, 0.0, 0.0);
        let (field, mut is_written) = (&self.local.decls.fields[location.field], false);
        let is_narrow = field.storage.mask().is_some();
        for &block in blocks {
            let count = self.counts[block];
            for inst in &function.blocks[block].insts {
                let touch = self.touch(function, inst, location);
                is_written |= matches!(touch, Touch::Stores(_) | Touch::MayWrite);
                match touch {
                    Touch::Loads => loads += count,
                    // A narrow store cuts its value at no cost, and a register needs a mask.
                    Touch::Stores(value) if is_narrow && !function.is_const(value) => {
                        (stores, loads) = (stores + count, loads - count)
                    }
                    Touch::Stores(_) => stores += count,
                    Touch::MayWrite => (reloads, updates) = (reloads + count, updates + count),
                    Touch::MayRead => updates += count,
                    Touch::Nothing => {}
                }
                // A call keeps few registers.
                if touch != Touch::MayWrite && self.local.machine.is_call(inst.op) {
                    saves += count;
                }
            }
        }
        let entries = self.counts[of.preheader];
        // A frame's bytes may have another use by the time of a later store.
        let is_frame = self.local.decls.is_frame(field.record);
        // A store that is put off runs even if none of the loop's did, which a table would not survive.
        let must_stay = is_frame || self.local.decls.may_be_read_only(field);
        let stores_saved = if must_stay { 0.0 } else { stores - 2.0 * (updates + entries) };
        let gain = loads + stores_saved.max(0.0) - 2.0 * (reloads + saves) - entries;
        // What the loop never writes is for `licm`.
        (is_written && gain > 0.0).then_some(stores_saved > 0.0)
    }

    fn promote(
        &mut self,
        function: &mut Function,
        of: &Loop,
        blocks: &[Block],
        location: Location,
        delays_stores: bool,
    ) {
        let storage = self.local.decls.fields[location.field].storage;
        let variable = function.add_value(storage.ty());
        let (load, store) = (location.load(variable, Pos::NONE), location.store(variable, Pos::NONE));
        for &block in blocks {
            let mut insts = Vec::new();
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let touch = self.touch(function, &inst, location);
                if delays_stores && matches!(touch, Touch::MayRead | Touch::MayWrite) {
                    insts.push(store.clone());
                }
                match touch {
                    Touch::Loads => insts.push(Inst::copy(inst.results[0], variable)),
                    Touch::Stores(value) => {
                        insts.push(match storage.mask() {
                            Some(mask) => {
                                Inst::new(Op::Binary(Binary::And), &[value, function.int(mask)], &[variable], inst.pos)
                            }
                            None => Inst::copy(variable, value),
                        });
                        if !delays_stores {
                            insts.push(inst);
                        }
                    }
                    Touch::MayWrite => insts.extend([inst, load.clone()]),
                    Touch::MayRead | Touch::Nothing => insts.push(inst),
                }
            }
            function.blocks[block].insts = insts;
        }
        self.speculation.note_access(&load, of.preheader);
        function.blocks[of.preheader].insts.push(load);
        if delays_stores {
            self.store_on_exits(function, of, blocks, &store);
        }
    }

    fn store_on_exits(&mut self, function: &mut Function, of: &Loop, blocks: &[Block], store: &Inst) {
        let inside: FxHashSet<&Block> = blocks.iter().collect();
        for &from in &of.blocks {
            for edge in 0..function.blocks[from].terminator.edges.len() {
                let Edge { target, count, .. } = function.blocks[from].terminator.edges[edge];
                if !inside.contains(&target) {
                    let earlier = self.exit_blocks[from].iter().find(|exit| exit.0 == target);
                    let destination = earlier.map_or(target, |exit| exit.1);
                    let between = function.split_edge(from, edge);
                    function.blocks[between].insts.push(store.clone());
                    self.counts[between] = count;
                    self.exit_blocks[from].insert(0, (between, destination));
                }
            }
        }
    }
}
