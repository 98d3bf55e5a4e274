//! Loop-invariant code motion (Click, 1995).
//!
//! ```text
//!     jump b1(0)                              data = load "[int]".data, a
//! b1(i):                                      jump b1(0)
//!     data = load "[int]".data, a     =>  b1(i):
//!     x = get data, i                         x = get data, i
//! ```
//!
//! An instruction moves to the preheader if its operands are defined outside the loop and it runs more often than the
//! preheader does. Sound because it is safe to run early, and the loop does not write what it loads.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::budget::Budget;
use crate::analysis::{Aliases, GuardWalk, Location, Loop, LoopWrites, Site, Speculation};
use crate::ir::{Block, Function, Inst, Value};
use crate::passes::Local;

pub fn hoist(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let cfg = function.cfg();
    let mut hoister = Hoister {
        local,
        counts: function.block_counts(),
        aliases: Aliases::new(function, local.decls, local.effects),
        speculation: Speculation::new(function, local.decls, cfg.dominators(), local.objects),
    };
    loops.iter().fold(false, |changed, it| hoister.hoist_from(function, it) | changed)
}

struct Hoister<'a> {
    local: &'a Local<'a>,
    counts: SecondaryMap<Block, f64>,
    aliases: Aliases<'a>,
    speculation: Speculation<'a>,
}

impl Hoister<'_> {
    fn hoist_from(&mut self, function: &mut Function, from: &Loop) -> bool {
        let movable = self.find_movable(function, from);
        if movable.is_empty() {
            return false;
        }
        let registers = self.local.machine.loop_registers(from.blocks.len(), self.local.knobs);
        let chosen = Budget { function, blocks: &from.blocks, counts: &self.counts, registers }.choose(&movable);
        for sites in chosen.chunk_by(|a, b| a.block == b.block) {
            let (mut indexes, mut next) = (sites.iter().map(|site| site.index).peekable(), 0..);
            let is_chosen = |_: &mut Inst| next.next().is_some_and(|index| indexes.next_if_eq(&index).is_some());
            let hoisted: Vec<Inst> = function.blocks[sites[0].block].insts.extract_if(.., is_chosen).collect();
            hoisted.iter().for_each(|inst| self.speculation.note_access(inst, from.preheader));
            function.blocks[from.preheader].insts.extend(hoisted);
        }
        !chosen.is_empty()
    }

    /// In the order of the code.
    fn find_movable(&self, function: &Function, from: &Loop) -> Vec<Site> {
        let mut varying: FxHashSet<Value> =
            from.blocks.iter().flat_map(|&block| function.blocks[block].definitions()).collect();
        let writes = LoopWrites::new(function, &from.blocks, &self.aliases);
        let (mut movable, mut walk) = (Vec::new(), GuardWalk::default());
        for &block in &from.blocks {
            walk.enter(block);
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                if self.counts[block] > self.counts[from.preheader]
                    && !inst.args.iter().any(|arg| varying.contains(arg))
                    && self.speculation.can_run_early(function, inst, walk.guards(), from.preheader)
                    && Location::loaded_by(inst).is_none_or(|location| writes.spares(function, location, &self.aliases))
                {
                    inst.results.iter().for_each(|result| _ = varying.remove(result));
                    movable.push(Site { block, index });
                } else {
                    walk.pass(inst.op, self.local.decls, self.local.effects);
                }
            }
            walk.leave(function, block);
        }
        movable
    }
}
