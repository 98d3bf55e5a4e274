//! Which values are only ever used to index a buffer or a string.

use cranelift_entity::EntitySet;

use crate::ir::{Function, Inst, Op, Value};

pub fn index_of(inst: &Inst) -> Option<Value> {
    let op = if let Op::Wide(access) = inst.op { access.scalar() } else { inst.op };
    matches!(op, Op::Get(_) | Op::Set(_) | Op::TextByte).then(|| inst.args[1])
}

/// A constant added to one of these costs nothing: it goes into the address of the access.
pub fn only_indexes(function: &Function) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    found.extend(function.insts().filter_map(index_of));
    for block in function.blocks.values() {
        for inst in &block.insts {
            let others = inst.args.iter().enumerate().filter(|&(at, _)| at != 1 || index_of(inst).is_none());
            others.for_each(|(_, &arg)| _ = found.remove(arg));
        }
        block.terminator.uses().for_each(|used| _ = found.remove(used));
    }
    found
}
