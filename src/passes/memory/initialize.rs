//! Makes a store to a new object part of its allocation.
//!
//! ```text
//! p = new Point(1, 0)                     y = mul a, b
//! y = mul a, b                    =>      p = new Point(1, y)
//! store Point.y, p, y
//! ```
//!
//! The first value was a dead store, and `sink` can move an allocation that is whole. Sound because nothing has used the
//! object before the store.

use rustc_hash::FxHashMap;

use crate::ir::{Function, Inst, Op, Place, Value};
use crate::passes::Local;

/// Finding a field among those of its record is a search.
const MAX_FIELDS: usize = 64;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let (decls, mut changed) = (local.decls, false);
    let is_movable = |inst: &Inst| matches!(inst.op, Op::New(record, Place::Heap) if !decls.is_frame(record) && decls.records[record].fields.len() <= MAX_FIELDS);
    for block in function.blocks.keys() {
        if !function.blocks[block].insts.iter().any(is_movable) {
            continue;
        }
        let mut insts: Vec<Option<Inst>> =
            std::mem::take(&mut function.blocks[block].insts).into_iter().map(Some).collect();
        // The objects that nothing has used yet, each with the index of its allocation.
        let mut unused: FxHashMap<Value, usize> = FxHashMap::default();
        for index in 0..insts.len() {
            let mut inst = insts[index].take().expect("only earlier ones have moved");
            if let (Op::Store(field), &[object, value]) = (inst.op, &inst.args[..])
                && value != object
                && let Some(&made_at) = unused.get(&object)
                && let Some(new) =
                    insts[made_at].take_if(|it| it.op == Op::New(decls.fields[field].record, Place::Heap))
            {
                inst = new;
                let fields = &decls.records[decls.fields[field].record].fields;
                let position = fields.iter().position(|&it| it == field).expect("a record has its fields");
                for &skipped in fields.iter().take(position + 1).skip(inst.args.len()) {
                    inst.args.push(function.zero(decls.fields[skipped].storage.ty()));
                }
                (inst.args[position], changed) = (value, true);
            }
            inst.args.iter().for_each(|arg| _ = unused.remove(arg));
            // Until the allocation runs, its operands stay alive in its place.
            if local.effects.may_collect(inst.op) && !is_movable(&inst) {
                unused.clear();
            }
            if is_movable(&inst) {
                unused.insert(inst.results[0], index);
            }
            insts[index] = Some(inst);
        }
        function.blocks[block].insts = insts.into_iter().flatten().collect();
    }
    changed
}
