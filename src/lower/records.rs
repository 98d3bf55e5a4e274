//! The IR records of structs, arrays, boxed payloads and captures.
//!
//! Each source type gets a record of its own, even if another has the same layout. That is the alias analysis: a store
//! to a field of one record cannot change a field of another.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use crate::check::Ty;
use crate::ir::{ArrayParts, Field, Record, RecordKind};

pub type Fields = SmallVec<[Field; 4]>;

#[derive(Default)]
pub struct Records {
    /// With the IR fields that each source field takes.
    structs: FxHashMap<Ty, (Record, Vec<Range<usize>>)>,
    arrays: FxHashMap<Ty, Record>,
    boxes: FxHashMap<(Ty, usize), Record>,
}

#[derive(Clone, Copy)]
pub struct ArrayRecord {
    pub record: Record,
    pub parts: ArrayParts,
}

impl Lowering<'_> {
    /// Declares a record that holds these named values.
    pub(super) fn object(&mut self, name: &str, values: impl Iterator<Item = (impl AsRef<str>, Ty)>) -> Record {
        let mut fields = Vec::new();
        for (name, ty) in values {
            self.layouts.name_scalars(name.as_ref(), ty, &mut fields);
        }
        self.module.decls.add_record(self.names.records.claim(name), RecordKind::Object, fields)
    }

    pub(super) fn struct_record(&mut self, ty: Ty) -> Record {
        if let Some(&(record, _)) = self.records.structs.get(&ty) {
            return record;
        }
        let (program, name) = (self.program, self.names.of_type(ty));
        let types = program.types.members(ty).concat();
        let names = program.types.nominal(ty).members.iter().map(|&field| &program.names[field]);
        let mark = self.cyclic.contains(ty).then_some(("text.is_open", Ty::BOOL));
        let record = self.object(&name, names.zip(types.iter().copied()).chain(mark));
        self.records.structs.insert(ty, (record, self.layouts.in_a_row(&types).fields));
        record
    }

    pub(super) fn struct_field(&mut self, ty: Ty, field: usize) -> Fields {
        let record = self.struct_record(ty);
        self.module.decls.records[record].fields[self.records.structs[&ty].1[field].clone()].into()
    }

    /// For a struct that may reach itself, an extra field which says that its text is being written.
    pub(super) fn writing_mark(&mut self, ty: Ty) -> Option<Field> {
        let record = self.cyclic.contains(ty).then(|| self.struct_record(ty))?;
        self.module.decls.records[record].fields.last().copied()
    }

    pub(super) fn box_record(&mut self, ty: Ty, variant: usize) -> Record {
        if let Some(&record) = self.records.boxes.get(&(ty, variant)) {
            return record;
        }
        let (types, names) = (&self.program.types, &self.program.names);
        let name = format!("{}.{}", self.names.of_type(ty), &names[types.nominal(ty).members[variant]]);
        let parts = types.members(ty)[variant].iter().enumerate().map(|(index, &part)| (format!("part{index}"), part));
        let record = self.object(&name, parts);
        self.records.boxes.insert((ty, variant), record);
        record
    }

    pub(super) fn array_record(&mut self, ty: Ty) -> ArrayRecord {
        let record = self.records.arrays.get(&ty).copied().unwrap_or_else(|| {
            let (name, mut element) = (self.names.of_type(ty), Vec::new());
            self.layouts.name_scalars("item", self.program.types.parts(ty)[0], &mut element);
            let record = self.module.decls.add_array(self.names.records.claim(&name), element);
            self.records.arrays.insert(ty, record);
            record
        });
        ArrayRecord { record, parts: self.module.decls.array_parts(record).expect("declared as an array") }
    }

    pub(super) fn fields(&self, record: Record) -> Fields {
        self.module.decls.records[record].fields[..].into()
    }
}
