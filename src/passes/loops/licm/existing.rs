//! Whether a field can be loaded ahead of time: its object is never nil, or has been touched already.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Const, Dominators, Field, Function, Inst, Op, Record, Value};
use crate::passes::Local;

pub struct Existing<'a> {
    local: &'a Local<'a>,
    dominators: &'a Dominators,
    /// The blocks that treat a value as an object of some record.
    touched: FxHashMap<(Value, Record), Vec<Block>>,
}

impl<'a> Existing<'a> {
    pub fn new(function: &Function, local: &'a Local<'a>, dominators: &'a Dominators) -> Existing<'a> {
        let mut existing = Existing { local, dominators, touched: FxHashMap::default() };
        for (block, data) in &function.blocks {
            data.insts.iter().for_each(|inst| existing.note_touch(inst, block));
        }
        existing
    }

    pub fn note_touch(&mut self, inst: &Inst, block: Block) {
        let key = match inst.op {
            Op::Load(field) | Op::Store(field) => (inst.args[0], self.local.decls.fields[field].record),
            Op::New(record, _) => (inst.results[0], record),
            _ => return,
        };
        let blocks = self.touched.entry(key).or_default();
        if blocks.last() != Some(&block) {
            blocks.push(block);
        }
    }

    /// Whether the object has the field at the end of the block.
    pub fn has(&self, function: &Function, object: Value, field: Field, block: Block) -> bool {
        let record = self.local.decls.fields[field].record;
        let touches = self.touched.get(&(object, record)).map_or(&[][..], Vec::as_slice);
        // The first and the latest touch are the likely ones, and trying all would be quadratic.
        let mut likely = touches.first().into_iter().chain(touches.iter().rev().take(8));
        function.as_const(object) == Some(Const::Globals)
            || self.local.objects.get(&object) == Some(&record)
            || likely.any(|&at| self.dominators.dominates(at, block))
    }
}
