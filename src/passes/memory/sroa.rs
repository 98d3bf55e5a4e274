//! Scalar replacement of objects (Muchnick, 1997).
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

use crate::ir::{Binary, Builder, Declarations, Field, Function, Op, Record, RecordKind, Rewrite, Value, restore_ssa};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let decls = local.decls;
    let replaceable = find_replaceable(function, decls);
    if replaceable.values().all(Option::is_none) {
        return false;
    }
    let mut variables = Variables { decls, of: FxHashMap::default() };
    function.rewrite(|code, inst| {
        match (inst.op, &inst.args[..]) {
            (Op::New(record, _), values) if replaceable[inst.results[0]].is_some() => {
                for (index, field) in decls.all_fields(record).enumerate() {
                    let zero = code.function.zero(decls.fields[field].storage.ty());
                    variables.assign(code, inst.results[0], field, *values.get(index).unwrap_or(&zero));
                }
            }
            (Op::Store(field), &[object, value]) if replaceable[object].is_some() => {
                variables.assign(code, object, field, value);
            }
            (Op::Load(field), &[object]) if replaceable[object].is_some() => {
                let variable = variables.get(code.function, object, field);
                code.assign(inst.results[0], variable);
            }
            _ => return Rewrite::Keep,
        }
        Rewrite::Remove
    });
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

    fn assign(&mut self, code: &mut Builder, object: Value, field: Field, mut value: Value) {
        let variable = self.get(code.function, object, field);
        if let Some(mask) = self.decls.fields[field].storage.mask() {
            value = code.binary_int(Binary::And, value, mask);
        }
        code.assign(variable, value);
    }
}
