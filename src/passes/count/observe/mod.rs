//! Writes the code of the [probes](crate::ir::Probes): trip counts, mispredictions, the growth of arrays
//! and the number of live objects.
//!
//! ```text
//!                                         if in a burst: count first + min(n, 17), 1
//! for i in 0..n: …                =>      for i in 0..n: …
//! ```
//!
//! This comes late, so the probes hinder no other pass, and see the loops and branches that a guided build will have to decide
//! about. Most run only in bursts (Arnold and Ryder, 2001). Sound because they write nothing but counters and their own globals.
//!
//! `bursts.rs` decides when a probe runs, and `records.rs` what it counts.

mod bursts;
mod records;

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{Definitions, Loop, Site, counted_exits};
use crate::decide::Knobs;
use crate::ir::{
    Block, Builder, Cfg, Declarations, Edge, Field, Flow, Function, Module, Op, Place, Pos, ProbeKind, Probes, Storage,
    Value, restore_ssa,
};
use crate::passes::Context;
use crate::passes::memory::fields::is_wide;
use crate::passes::memory::room::test_for_room;
use crate::passes::scalar::select::could_convert;
use crate::passes::utils::in_loop_form;

pub fn run(module: &mut Module, context: &mut Context) {
    if !module.training.probes.has_any_to_record() {
        return;
    }
    for (func, function) in module.functions.iter_mut().filter(|it| it.1.is_defined() && it.1.coroutine.is_none()) {
        if !context.gate.allows(|| format!("observe on `{}`", function.name)) {
            continue;
        }
        let mut observer =
            Observer { decls: &mut module.decls, probes: &module.training.probes, knobs: &context.knobs };
        let of_trips = in_loop_form(function, |function, loops| observer.trips(function, loops));
        let of_loops = in_loop_form(function, |function, loops| observer.branches_in_loops(function, loops));
        if of_trips | of_loops | observer.other_branches(function) | observer.allocations(function) {
            context.touch(func);
        }
    }
}

struct Observer<'a> {
    decls: &'a mut Declarations,
    probes: &'a Probes,
    knobs: &'a Knobs,
}

impl Observer<'_> {
    /// A bound that is the same throughout a nest is only looked at before the nest.
    fn trips(&mut self, function: &mut Function, loops: &[Loop]) -> bool {
        let (cfg, definitions, mut places) =
            (function.cfg(), Definitions::new(function), BTreeMap::<Block, Vec<_>>::new());
        for it in loops {
            for (test, passes) in counted_exits(function, &definitions, it) {
                let first = self.probes.first_counter(function.blocks[test].terminator.pos, ProbeKind::Trips);
                let (Some(first), Some(_), None) = (first, passes.speed.as_constant(), passes.as_constant()) else {
                    continue;
                };
                let values = passes.first.iter().flat_map(|form| form.values());
                let outermost = it.around_without(loops, &cfg, &definitions, values).pop().unwrap_or(it);
                places.entry(outermost.preheader).or_default().push((first, passes, it.is_latch(test)));
            }
        }
        for (&block, probes) in &places {
            bursts::at_end_of(function, self.decls, block, |code, _| {
                probes.iter().for_each(|(first, passes, tests_last)| records::trips(code, *first, passes, *tests_last));
            });
        }
        !places.is_empty()
    }

    /// The first counter and the condition of a select, or of a branch that could be one.
    fn choice(&self, pos: Pos, condition: Value) -> Option<(u32, Value)> {
        Some((self.probes.first_counter(pos, ProbeKind::Misses)?, condition))
    }

    /// The branch is then no longer marked, so it is not watched twice.
    fn take_branch(&self, function: &mut Function, cfg: &Cfg, block: Block) -> Option<(u32, Value)> {
        let branch = Some(&function.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
        let choice =
            self.choice(branch.pos, branch.args[0]).filter(|_| could_convert(function, cfg, block, self.knobs))?;
        function.blocks[block].terminator.pos = branch.pos.without_probe();
        Some(choice)
    }

    fn branches_in_loops(&mut self, function: &mut Function, loops: &[Loop]) -> bool {
        let (cfg, mut chosen) = (function.cfg(), Vec::new());
        for it in loops.iter().filter(|it| it.is_innermost) {
            if it.size(function) > self.knobs.unroll_size || it.has_local_objects(function) {
                continue;
            }
            let of_block = |&block: &Block| {
                let selects = function.blocks[block].insts.iter().filter(|inst| inst.op == Op::Select);
                let mut choices = BTreeSet::from_iter(selects.filter_map(|inst| self.choice(inst.pos, inst.args[0])));
                choices.extend(self.take_branch(function, &cfg, block));
                choices
            };
            let choices = Vec::from_iter(it.blocks.iter().map(of_block));
            chosen.extend(choices.iter().any(|it| !it.is_empty()).then_some((it, choices)));
        }
        for (it, choices) in &chosen {
            for (block, choices) in bursts::in_copy_of(function, self.decls, it).into_iter().zip(choices) {
                let mut code = Builder::new(function, block, Pos::NONE);
                choices.iter().for_each(|&(first, condition)| records::misses(&mut code, self.decls, first, condition));
            }
        }
        if !chosen.is_empty() {
            restore_ssa(function);
        }
        !chosen.is_empty()
    }

    /// Outside small loops, a countdown would cost more than a small select can, so only the branches are watched.
    fn other_branches(&mut self, function: &mut Function) -> bool {
        let cfg = function.cfg();
        let places = function.blocks.keys().filter_map(|block| Some((block, self.take_branch(function, &cfg, block)?)));
        let places = Vec::from_iter(places);
        for &(block, (first, condition)) in &places {
            bursts::at_end_of(function, self.decls, block, |code, decls| {
                records::misses(code, decls, first, condition)
            });
        }
        !places.is_empty()
    }

    /// These are rare or slow already, so they need no bursts.
    fn allocations(&mut self, function: &mut Function) -> bool {
        let (counts, mut changed) = (function.block_counts(), false);
        for block in function.blocks.keys() {
            for index in (0..function.blocks[block].insts.len()).rev() {
                let inst = &function.blocks[block].insts[index];
                let first_counter = |kind| self.probes.first_counter(inst.pos, kind);
                match inst.op {
                    Op::Reserve(_) if let Some(first) = first_counter(ProbeKind::Growth) => {
                        let needed = inst.args[1];
                        let grow = test_for_room(function, self.decls, Site { block, index }, counts[block]);
                        records::size(&mut Builder::new(function, grow, Pos::NONE), first, needed);
                    }
                    Op::New(record, Place::Heap)
                        if let Some(first) = first_counter(ProbeKind::Alive)
                            && is_wide(self.decls, record) =>
                    {
                        let (object, rest) = (inst.results[0], Edge::new(function.split_block(block, index + 1), &[]));
                        let mut code = Builder::new(function, block, Pos::NONE);
                        records::alive(&mut code, self.decls, first, (object, record), rest);
                    }
                    _ => continue,
                }
                changed = true;
            }
        }
        changed
    }
}

fn new_global(decls: &mut Declarations, purpose: &str) -> Field {
    decls.add_global(format!("profile.{purpose}{}", decls.fields.len()), Storage::Int)
}
