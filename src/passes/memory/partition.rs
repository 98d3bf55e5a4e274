//! Gives each points-to class its own copy of a record, so that arrays and structs of one type stop aliasing.
//!
//! ```text
//! set [int].element.0 out, i, x            set [int].element#1.0 out, i, x
//! y = get [int].element.0 in, 0     =>     y = get [int].element#2.0 in, 0
//! ```
//!
//! Every analysis already knows that different fields never alias, so they all gain at once, and the answer cannot go
//! stale as passes copy code. Sound because the copies have the same layout, and all the references to one object are
//! in one class (Steensgaard, 1996), so every access to it names the same copy.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{PointsTo, PointsToClass};
use crate::ir::{Declarations, Field, Function, Inst, Module, Op, Record, RecordData, RecordKind, Value};
use crate::passes::Context;

/// Copies of a record may have this many fields for each instruction that names it, which keeps the work linear.
const FIELDS_PER_USE: usize = 16;

/// The objects of one record and one class.
type Part = (Record, PointsToClass);

#[derive(Default)]
struct Parts {
    /// The part of each instruction that names a record, in the order of the code.
    of_uses: Vec<Part>,
    /// The classes of each record, in the order of their first use.
    classes: BTreeMap<Record, Vec<PointsToClass>>,
    /// For the parts that have been seen: the buffers, if they are arrays.
    buffers: FxHashMap<Part, Option<Part>>,
    /// The parts that hold constant tables. They keep their records, which the tables are declared with.
    of_tables: FxHashSet<Part>,
}

pub fn run(module: &mut Module, context: &mut Context) {
    // Such code has been divided already, and its instructions name several fields.
    if module.functions.values().flat_map(Function::insts).any(|inst| matches!(inst.op, Op::Wide(_) | Op::Bulk(_))) {
        return;
    }
    let parts = Parts::find(module);
    let divided = parts.records_to_divide(&module.decls);
    if divided.is_empty() || !context.gate.allows(|| "partition".into()) {
        return;
    }
    let copies = parts.declare_copies(&mut module.decls, &divided);
    let (decls, mut uses) = (&module.decls, parts.of_uses.iter());
    let mut positions: SecondaryMap<Field, usize> = SecondaryMap::new();
    for data in decls.records.values() {
        data.fields.iter().enumerate().for_each(|(position, &field)| positions[field] = position);
    }
    for (func, function) in &mut module.functions {
        for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            if object_of(decls, inst).is_some()
                && let Some(&copy) = uses.next().and_then(|part| copies.get(part))
            {
                inst.op = with_record(inst.op, copy, |field| decls.records[copy].fields[positions[field]]);
                context.touch(func);
            }
        }
    }
}

impl Parts {
    fn find(module: &Module) -> Parts {
        let (mut parts, mut points_to) = (Parts::default(), PointsTo::new(module));
        for (func, inst) in module.defined().flat_map(|(func, function)| function.insts().map(move |inst| (func, inst)))
        {
            let Some((record, object)) = object_of(&module.decls, inst) else { continue };
            let class = points_to.of(func, object);
            let buffers = module.decls.array_parts(record).map(|it| (it.element, points_to.held_by(class, it.data)));
            parts.of_uses.push((record, class));
            parts.add((record, class), buffers);
            if let Some(buffers) = buffers {
                parts.add(buffers, None);
            }
        }
        for (table, data) in &module.decls.tables {
            let (arrays, buffers) = points_to.of_tables(data.record);
            parts.of_tables.extend([(data.record, arrays), (module.decls.table_element(table), buffers)]);
        }
        parts
    }

    fn add(&mut self, (record, class): Part, buffers: Option<Part>) {
        if self.buffers.insert((record, class), buffers).is_none() {
            self.classes.entry(record).or_default().push(class);
        }
    }

    fn records_to_divide(&self, decls: &Declarations) -> EntitySet<Record> {
        let mut uses: SecondaryMap<Record, usize> = SecondaryMap::new();
        self.of_uses.iter().for_each(|&(record, _)| uses[record] += 1);
        let mut divided = EntitySet::new();
        for (&record, classes) in &self.classes {
            let fields = classes.len() * decls.records[record].fields.len();
            let is_shared = decls.is_frame(record) || record == decls.globals;
            let are_many = classes.len() > 1 || decls.table_records.contains(record);
            if are_many && fields <= FIELDS_PER_USE * uses[record] && !is_shared {
                divided.insert(record);
            }
        }
        // An array's record names that of its elements.
        for &record in self.classes.keys() {
            if decls.array_parts(record).is_some_and(|parts| divided.contains(parts.element)) {
                divided.insert(record);
            }
        }
        divided
    }

    fn declare_copies(&self, decls: &mut Declarations, divided: &EntitySet<Record>) -> FxHashMap<Part, Record> {
        let mut names: FxHashSet<String> = decls.records.values().map(|it| it.name.clone()).collect();
        let mut copies: FxHashMap<Part, Record> = FxHashMap::default();
        let (arrays, others): (Vec<Record>, Vec<Record>) =
            divided.iter().partition(|&record| decls.array_parts(record).is_some());
        for record in others.into_iter().chain(arrays) {
            let original = decls.records[record].clone();
            let mut fresh = (1..).map(|number| format!("{}#{number}", original.name));
            for &class in self.classes[&record].iter().filter(|&&class| !self.of_tables.contains(&(record, class))) {
                let name = fresh.find(|name| names.insert(name.clone())).expect("the numbers never end");
                let element = self.buffers[&(record, class)].and_then(|buffers| copies.get(&buffers));
                let kind = element.map_or(original.kind, |&element| RecordKind::Array { element });
                let copy = decls.records.push(RecordData { name, kind, fields: Vec::new(), size: original.size });
                for &field in &original.fields {
                    let field = decls.fields[field].clone();
                    decls.add_field(copy, field.name, field.storage, field.offset);
                }
                copies.insert((record, class), copy);
            }
        }
        copies
    }
}

/// The record that an instruction names, and the object that it makes or touches as one.
fn object_of(decls: &Declarations, inst: &Inst) -> Option<(Record, Value)> {
    match inst.op {
        Op::New(record, _) | Op::NewInside(record, _) | Op::NewBuffer(record, _) => Some((record, inst.results[0])),
        Op::Load(field) | Op::Store(field) | Op::Get(field) | Op::Set(field) => {
            Some((decls.fields[field].record, inst.args[0]))
        }
        Op::Reserve(record)
        | Op::CopyElements(record)
        | Op::Wipe(record)
        | Op::TextFromBytes(record)
        | Op::TextToBytes(record) => Some((record, inst.args[0])),
        _ => None,
    }
}

fn with_record(op: Op, record: Record, own: impl Fn(Field) -> Field) -> Op {
    match op {
        Op::New(_, place) => Op::New(record, place),
        Op::NewInside(_, offset) => Op::NewInside(record, offset),
        Op::NewBuffer(_, place) => Op::NewBuffer(record, place),
        Op::Load(field) => Op::Load(own(field)),
        Op::Store(field) => Op::Store(own(field)),
        Op::Get(field) => Op::Get(own(field)),
        Op::Set(field) => Op::Set(own(field)),
        Op::Reserve(_) => Op::Reserve(record),
        Op::CopyElements(_) => Op::CopyElements(record),
        Op::Wipe(_) => Op::Wipe(record),
        Op::TextFromBytes(_) => Op::TextFromBytes(record),
        Op::TextToBytes(_) => Op::TextToBytes(record),
        _ => unreachable!("{op:?} names no record"),
    }
}
