//! Which values are only ever used to index a buffer or a string.

use cranelift_entity::EntitySet;

use crate::ir::{Function, Op, Paired, Value};

/// A constant added to one of these costs nothing: it goes into the address of the access.
pub fn only_indexes(function: &Function) -> EntitySet<Value> {
    let indexes =
        |op: Op| matches!(op, Op::Get(_) | Op::Set(_) | Op::TextByte | Op::Pair(Paired::Get(_) | Paired::Set(_)));
    let mut found = EntitySet::new();
    found.extend(function.insts().filter(|inst| indexes(inst.op)).map(|inst| inst.args[1]));
    for block in function.blocks.values() {
        for inst in &block.insts {
            let others = inst.args.iter().enumerate().filter(|&(at, _)| at != 1 || !indexes(inst.op));
            others.for_each(|(_, &arg)| _ = found.remove(arg));
        }
        block.terminator.uses().for_each(|used| _ = found.remove(used));
    }
    found
}
