//! May this instruction run early, where the original might not have run at all?
//!
//! Arithmetic always may. A load, a division or a check is only valid after the tests that guard it, so it may go before
//! a loop if no such test lies between the loop's start and itself. A load also may if its location is known to exist.
//! Whether it would load the same value is another question, for `LoopWrites`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Effects, Location};
use crate::ir::{Block, Const, Declarations, Dominators, Effect, Fault, Function, Inst, Op, Record, Value};

/// Of the accesses to one object, the first and this many of the latest are tried. Trying all would be quadratic.
const LATEST_ACCESSES: usize = 8;

/// Whether the instruction has no effect and cannot fail, wherever its operands exist.
pub fn is_always_safe(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Binary(op) if op.is_division() => function.as_int(inst.args[1]).is_some_and(|divisor| divisor > 0),
        op => op.effect() == Effect::Pure,
    }
}

/// What lies between the start of a loop and some instruction in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Guards {
    /// Nothing that could show that the instruction ran sooner.
    None,
    /// Bounds checks, output and calls, none of which can be what makes an object exist. A test of a divisor can:
    /// `1 / int(p != nil)` proves that `p` is not nil.
    OnNumbers,
    Any,
}

/// Follows the guards through a loop's blocks, in reverse postorder.
pub struct GuardWalk {
    /// Where the blocks so far lead. A way out of the loop, or back to a header, is never crossed off.
    ahead: FxHashSet<Block>,
    passed: Guards,
}

impl Default for GuardWalk {
    fn default() -> GuardWalk {
        GuardWalk { ahead: FxHashSet::default(), passed: Guards::None }
    }
}

impl GuardWalk {
    pub fn enter(&mut self, block: Block) {
        self.ahead.remove(&block);
    }

    pub fn leave(&mut self, function: &Function, block: Block) {
        self.ahead.extend(function.blocks[block].successors());
    }

    /// Goes past an instruction that stays in the loop.
    pub fn pass(&mut self, op: Op, decls: &Declarations, effects: &Effects) {
        let guards = match op {
            Op::Check(Fault::Index | Fault::Slice) => Guards::OnNumbers,
            Op::Check(_) => Guards::Any,
            // A panic does not show whether a store came before it, unless C can look afterwards.
            Op::Store(_) | Op::Set(_) if !effects.of(decls, op).writes.meets(effects.read_after_stop()) => Guards::None,
            _ if op.effect() == Effect::Acts => Guards::OnNumbers,
            _ => Guards::None,
        };
        self.passed = self.passed.max(guards);
    }

    pub fn guards(&self) -> Guards {
        if self.ahead.is_empty() { self.passed } else { Guards::Any }
    }
}

pub struct Speculation<'a> {
    decls: &'a Declarations,
    dominators: &'a Dominators,
    /// Values that are never null, and the record of each.
    objects: &'a FxHashMap<Value, Record>,
    /// The blocks that treat a value, or one element of it, as an object of some record.
    accesses: FxHashMap<(Value, Option<Value>, Record), Vec<Block>>,
}

impl<'a> Speculation<'a> {
    pub fn new(
        function: &Function,
        decls: &'a Declarations,
        dominators: &'a Dominators,
        objects: &'a FxHashMap<Value, Record>,
    ) -> Speculation<'a> {
        let mut speculation = Speculation { decls, dominators, objects, accesses: FxHashMap::default() };
        for (block, data) in &function.blocks {
            data.insts.iter().for_each(|inst| speculation.note_access(inst, block));
        }
        speculation
    }

    /// For an instruction that has been added to a block.
    pub fn note_access(&mut self, inst: &Inst, block: Block) {
        let key = match (Location::accessed_by(inst), inst.op) {
            (Some(Location { field, base, index }), _) => (base, index, self.decls.fields[field].record),
            (None, Op::New(record, _)) => (inst.results[0], None, record),
            _ => return,
        };
        let blocks = self.accesses.entry(key).or_default();
        if blocks.last() != Some(&block) {
            blocks.push(block);
        }
    }

    /// Whether the instruction may move to the end of a block, past these guards.
    pub fn can_run_early(&self, function: &Function, inst: &Inst, guards: Guards, block: Block) -> bool {
        match Location::loaded_by(inst) {
            Some(location) => self.can_load_early(function, location, guards, block),
            None if matches!(inst.op, Op::Check(_)) => guards == Guards::None,
            None => is_always_safe(function, inst) || (inst.op.effect() == Effect::Guarded && guards == Guards::None),
        }
    }

    /// The same for a load of a location that is accessed behind these guards.
    pub fn can_load_early(&self, function: &Function, location: Location, guards: Guards, block: Block) -> bool {
        let Location { field, base, index } = location;
        let record = self.decls.fields[field].record;
        let accesses = self.accesses.get(&(base, index, record)).map_or(&[][..], Vec::as_slice);
        let mut likely = accesses.first().into_iter().chain(accesses.iter().rev().take(LATEST_ACCESSES));
        let is_object = || function.as_const(base) == Some(Const::Globals) || self.objects.get(&base) == Some(&record);
        guards == Guards::None
            || (index.is_none() && (guards == Guards::OnNumbers || is_object()))
            || likely.any(|&at| self.dominators.dominates(at, block))
    }
}
