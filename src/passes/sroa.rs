//! Scalar replacement of objects.
//!
//! ```text
//! p = new Point(1, 2)
//! store Point.x, p, n       =>      sum = add n, 2
//! x = load Point.x, p
//! y = load Point.y, p
//! sum = add x, y
//! ```
//!
//! Each field becomes a variable. Sound because the object is only ever the place of a load or store: no other name
//! for it exists, and as it is never passed along an edge, each use means the one that its site made last.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::context::Local;
use crate::ir::{Binary, Declarations, Field, Function, Inst, Op, Pos, Record, RecordKind, Value, restore_ssa};

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let decls = local.decls;
    let replaceable = find_replaceable(function, decls);
    if replaceable.values().all(Option::is_none) {
        return false;
    }
    let mut variables = Variables { decls, of: FxHashMap::default() };
    for block in function.blocks.keys() {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            match (inst.op, &inst.args[..]) {
                (Op::New(record, _), values) if replaceable[inst.results[0]].is_some() => {
                    for (index, field) in decls.all_fields(record).enumerate() {
                        let zero = function.zero(decls.fields[field].storage.ty());
                        insts.push(variables.assign(
                            function,
                            inst.results[0],
                            field,
                            *values.get(index).unwrap_or(&zero),
                        ));
                    }
                }
                (Op::Store(field), &[object, value]) if replaceable[object].is_some() => {
                    insts.push(variables.assign(function, object, field, value));
                }
                (Op::Load(field), &[object]) if replaceable[object].is_some() => {
                    insts.push(Inst::copy(inst.results[0], variables.get(function, object, field)));
                }
                _ => insts.push(inst),
            }
        }
        function.blocks[block].insts = insts;
    }
    restore_ssa(function);
    true
}

/// The record of each object that can be replaced.
fn find_replaceable(function: &Function, decls: &Declarations) -> SecondaryMap<Value, Option<Record>> {
    let mut records = SecondaryMap::new();
    for inst in function.insts() {
        // The fields of a frame overlap, so they are not separate variables.
        if let Op::New(record, _) = inst.op
            && !matches!(decls.records[record].kind, RecordKind::Frame { .. })
        {
            records[inst.results[0]] = Some(record);
        }
    }
    if records.is_empty() {
        return records;
    }
    for block in function.blocks.values() {
        for inst in &block.insts {
            let is_access =
                matches!(inst.op, Op::Load(f) | Op::Store(f) if records[inst.args[0]] == Some(decls.fields[f].record));
            inst.args.iter().skip(is_access.into()).for_each(|&arg| records[arg] = None);
        }
        block.terminator.uses().for_each(|used| records[used] = None);
    }
    records
}

struct Variables<'a> {
    decls: &'a Declarations,
    of: FxHashMap<(Value, Field), Value>,
}

impl Variables<'_> {
    fn get(&mut self, function: &mut Function, object: Value, field: Field) -> Value {
        *self.of.entry((object, field)).or_insert_with(|| {
            let variable = function.add_value(self.decls.fields[field].storage.ty());
            function.values[variable].name = function.values[object].name;
            variable
        })
    }

    fn assign(&mut self, function: &mut Function, object: Value, field: Field, value: Value) -> Inst {
        let variable = self.get(function, object, field);
        match self.decls.fields[field].storage.mask() {
            Some(mask) => Inst::new(Op::Binary(Binary::And), &[value, function.int(mask)], &[variable], Pos::NONE),
            None => Inst::copy(variable, value),
        }
    }
}
