//! Loop-invariant code motion.
//!
//! ```text
//!     jump b1(0)                              data = load "[int]".data, a
//! b1(i):                                      jump b1(0)
//!     data = load "[int]".data, a     =>  b1(i):
//!     x = get data, i                         x = get data, i
//! ```
//!
//! An instruction moves to the block before the loop if its operands are defined outside and it runs more often than
//! that block does. Sound for a pure one anywhere. A load also needs a field that the loop does not write, and an
//! object that is known to exist: see `existing.rs`. It also exists if every path from the header touches it, before
//! any inner loop, way out or check that could be guarding it.

mod budget;
mod carry;
mod existing;

pub use carry::carry;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::analysis::{FieldSet, Site};
use crate::ir::{Block, Dominators, Effect, Fault, Function, Inst, Op};
use crate::passes::Local;
use crate::passes::utils::add_preheaders;
use existing::Existing;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    // Values that are hoisted over a suspend would need room in the frame.
    if function.coroutine.is_some() {
        return false;
    }
    let added = add_preheaders(function);
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let loops = cfg.loops().members(&cfg);
    if loops.is_empty() {
        return false;
    }
    let existing = Existing::new(function, local, dominators);
    let mut hoister = Hoister { local, dominators, counts: function.block_counts(), existing };
    loops.iter().fold(added, |changed, blocks| hoister.hoist_from(function, blocks) | changed)
}

struct Hoister<'a> {
    local: &'a Local<'a>,
    dominators: &'a Dominators,
    counts: SecondaryMap<Block, f64>,
    existing: Existing<'a>,
}

impl Hoister<'_> {
    fn hoist_from(&mut self, function: &mut Function, blocks: &[Block]) -> bool {
        let header = blocks[0];
        let preheader = self.dominators.parent(header).expect("a header is not the entry");
        let mut varying = FxHashSet::default();
        let mut written = FieldSet::default();
        for data in blocks.iter().map(|&block| &function.blocks[block]) {
            varying.extend(data.definitions());
            data.insts.iter().for_each(|inst| written |= self.local.effects.writes(self.local.decls, inst.op));
        }
        let mut movable = Vec::new();
        // Where the blocks so far lead. A way out of the loop, or back to a header, is never crossed off.
        let (mut ahead, mut passed) = (FxHashSet::default(), Guards::None);
        for &block in blocks {
            ahead.remove(&block);
            let (is_on_every_path, saves) = (ahead.is_empty(), self.counts[block] > self.counts[preheader]);
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                let is_invariant = !inst.args.iter().any(|arg| varying.contains(arg));
                let guards = if is_on_every_path { passed } else { Guards::Any };
                if saves && is_invariant && self.can_move(function, inst, written, guards, preheader) {
                    inst.results.iter().for_each(|result| _ = varying.remove(result));
                    movable.push((Site { block, index }, self.counts[block]));
                } else {
                    passed = passed.max(Guards::after(inst.op));
                }
            }
            ahead.extend(function.blocks[block].successors());
            passed = passed.max(Guards::OnNumbers);
        }
        if movable.is_empty() {
            return false;
        }
        let registers = self.local.machine.loop_registers(blocks.len(), self.local.knobs);
        let chosen = budget::within_budget(function, blocks, movable, registers);
        for sites in chosen.chunk_by(|a, b| a.block == b.block) {
            let (mut indexes, mut next) = (sites.iter().map(|site| site.index).peekable(), 0..);
            let is_chosen = |_: &mut Inst| next.next().is_some_and(|index| indexes.next_if_eq(&index).is_some());
            let hoisted: Vec<Inst> = function.blocks[sites[0].block].insts.extract_if(.., is_chosen).collect();
            hoisted.iter().for_each(|inst| self.existing.note_touch(inst, preheader));
            function.blocks[preheader].insts.extend(hoisted);
        }
        !chosen.is_empty()
    }

    fn can_move(&self, function: &Function, inst: &Inst, written: FieldSet, guards: Guards, preheader: Block) -> bool {
        let is_stable = |field| self.local.effects.class(field).is_none_or(|class| !written.contains(class));
        match inst.op {
            Op::Load(field) => {
                is_stable(field)
                    && (guards < Guards::Any || self.existing.has(function, inst.args[0], field, preheader))
            }
            Op::Get(field) => is_stable(field) && guards == Guards::None,
            Op::Check(_) => guards == Guards::None,
            op => op.effect() == Effect::Pure || (op.effect() == Effect::Guarded && guards == Guards::None),
        }
    }
}

/// What stays in the loop between its start and some instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guards {
    /// Nothing that acts, so the instruction runs first either way.
    None,
    /// Actions, bounds checks and branches that join again, none of which can be what makes an object exist. A test of
    /// a divisor can: `1 / int(p != nil)` proves that `p` is not nil.
    OnNumbers,
    Any,
}

impl Guards {
    fn after(op: Op) -> Guards {
        match op {
            Op::Check(Fault::Index | Fault::Slice) => Guards::OnNumbers,
            Op::Check(_) => Guards::Any,
            _ if op.effect() == Effect::Acts => Guards::OnNumbers,
            _ => Guards::None,
        }
    }
}
