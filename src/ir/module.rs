//! A whole program: its functions, and the declarations that they share.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, Range};

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{
    CSignature, CoroType, Extern, Field, File, Func, Function, Name, Origins, Record, Sig, Signature, Storage,
    Suspends, Table, TableData, Text, Training, Type, Variables,
};

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Kept apart from the functions, so that many threads can read these while each rewrites one of those.
    pub decls: Declarations,
    pub functions: PrimaryMap<Func, Function>,
    /// Initializes the globals: no parameters, no results.
    pub init: Option<Func>,
    /// No parameters; returns nothing or the exit status.
    pub main: Option<Func>,
    /// How many profile counters `Op::Count` may name.
    pub counters: u32,
    pub training: Training,
    pub origins: Origins,
    /// For each resume function. Like the origins, it is not saved.
    pub suspends: BTreeMap<Func, Suspends>,
    pub variables: Variables,
    /// Empty if it was read as IR.
    pub source: SourceOutline,
}

/// What profiles record of the source itself.
#[derive(Clone, Debug, Default)]
pub struct SourceOutline {
    /// Of the tokens of the user's files, so that no change to the library or the compiler changes it. 0 if unknown.
    pub hash: u64,
    pub unreached: Vec<Unreached>,
}

/// A function of the user's that nothing calls, and that was therefore not lowered. Profiles save its fields in this
/// order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Unreached {
    /// Its [stable name](FileData::stable_name).
    pub file: String,
    pub name: String,
    pub line: u32,
    /// Those on which its statements start.
    pub lines: Vec<u32>,
}

impl Module {
    /// The functions that still have a body.
    pub fn defined(&self) -> impl Iterator<Item = (Func, &Function)> {
        self.functions.iter().filter(|(_, function)| function.is_defined())
    }

    /// The functions that are called from outside the module.
    pub fn roots(&self) -> impl Iterator<Item = Func> {
        let exports = self.defined().filter(|(_, function)| function.export.is_some()).map(|(func, _)| func);
        self.init.into_iter().chain(self.main).chain(exports)
    }
}

#[derive(Clone, Debug)]
pub struct Declarations {
    pub files: PrimaryMap<File, FileData>,
    pub records: PrimaryMap<Record, RecordData>,
    pub fields: PrimaryMap<Field, FieldData>,
    pub externs: PrimaryMap<Extern, CSignature>,
    pub coro_types: Interner<CoroType, CoroSignature>,
    pub signatures: Interner<Sig, Signature>,
    pub texts: Interner<Text, Vec<u8>>,
    pub tables: PrimaryMap<Table, TableData>,
    /// The records of the tables and of their elements. Every access to a table names one of these, and no pass may
    /// store to their fields where the program would not have, not even the value that is there.
    pub table_records: EntitySet<Record>,
    /// The fields that have taken over an array's `len` or `cap`. It is only a hint, so it is not saved.
    pub lengths: EntitySet<Field>,
    pub names: Interner<Name, String>,
    /// Its fields are the program's globals. Always the first record.
    pub globals: Record,
}

#[derive(Clone, PartialEq, Debug)]
pub struct FileData {
    /// As the user would type it: for messages and panics.
    pub path: String,
    /// Relative to the root file's folder: for profiles, which must survive a moved project.
    pub stable_name: String,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct CoroSignature {
    pub yields: Vec<Type>,
    pub results: Vec<Type>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct RecordData {
    /// Unique in the module.
    pub name: String,
    pub kind: RecordKind,
    /// Its own fields, whose names are unique in the record.
    pub fields: Vec<Field>,
    /// In bytes. For an element this is the stride, and may be 0; otherwise it is a positive multiple of 8.
    pub size: u32,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum RecordKind {
    /// A struct, a closure's captures, a boxed payload or the globals.
    Object,
    /// An array, whose fields are `data`, `len` and `cap`.
    Array { element: Record },
    /// One element of a buffer.
    Element,
    /// A view of a coroutine's frame, which starts with the fields of `header`. Fields that are never alive together
    /// may overlap, and then alias.
    Frame { header: Option<Record> },
}

#[derive(Clone, PartialEq, Debug)]
pub struct FieldData {
    pub record: Record,
    pub name: String,
    pub storage: Storage,
    pub offset: u32,
}

impl FieldData {
    pub fn bytes(&self) -> Range<u32> {
        self.offset..self.offset + self.storage.size()
    }
}

/// The parts of an array's record.
#[derive(Clone, Copy, Debug)]
pub struct ArrayParts {
    pub element: Record,
    pub data: Field,
    pub len: Field,
    pub cap: Field,
}

impl Default for Declarations {
    fn default() -> Declarations {
        let mut records = PrimaryMap::new();
        let globals =
            records.push(RecordData { name: "globals".into(), kind: RecordKind::Object, fields: vec![], size: 8 });
        Declarations {
            files: PrimaryMap::new(),
            records,
            fields: PrimaryMap::new(),
            externs: PrimaryMap::new(),
            coro_types: Interner::default(),
            signatures: Interner::default(),
            texts: Interner::default(),
            tables: PrimaryMap::new(),
            table_records: EntitySet::new(),
            lengths: EntitySet::new(),
            names: Interner::default(),
            globals,
        }
    }
}

impl Declarations {
    /// Declares a record with these fields in this order, laid out widest first so that there are no holes.
    pub fn add_record(&mut self, name: String, kind: RecordKind, fields: Vec<(String, Storage)>) -> Record {
        let record = self.records.push(RecordData { name, kind, fields: vec![], size: 0 });
        for (name, storage) in fields {
            self.add_field(record, name, storage, 0);
        }
        self.lay_out_first(record, &[]);
        record
    }

    /// Gives the record's fields new offsets: those in `first` before the others, and in each group the widest first.
    pub fn lay_out_first(&mut self, record: Record, first: &[Field]) {
        let mut by_width = self.records[record].fields.clone();
        by_width.sort_by_key(|field| (!first.contains(field), Reverse(self.fields[*field].storage.size())));
        let mut end = 0u32;
        for &field in &by_width {
            self.fields[field].offset = end.next_multiple_of(self.fields[field].storage.size());
            end = self.fields[field].bytes().end;
        }
        self.records[record].size = match self.records[record].kind {
            RecordKind::Element => {
                end.next_multiple_of(by_width.iter().map(|&it| self.fields[it].storage.size()).max().unwrap_or(1))
            }
            // Even an empty struct needs an address of its own.
            _ => end.next_multiple_of(8).max(8),
        };
    }

    /// Puts copies of another record's fields in the place of one, which is then in no record. Gives the copies.
    pub fn spread_field(&mut self, old: Field, models: &[Field]) -> Vec<Field> {
        let FieldData { record, name, .. } = self.fields[old].clone();
        let mut copies = Vec::new();
        for &model in models {
            let mut name = format!("{name}.{}", self.fields[model].name);
            while self.records[record].fields.iter().any(|&other| self.fields[other].name == name) {
                name.push('_');
            }
            copies.push(self.fields.push(FieldData { record, name, ..self.fields[model] }));
            self.lengths.extend(self.is_length(model).then(|| copies[copies.len() - 1]));
        }
        let fields = &mut self.records[record].fields;
        let position = fields.iter().position(|&field| field == old).expect("a record has its fields");
        fields.splice(position..=position, copies.iter().copied());
        self.lay_out_first(record, &[]);
        copies
    }

    /// Whether it counts elements that take up memory, and so is not negative, nor more than a buffer's bytes can be.
    pub fn is_length(&self, field: Field) -> bool {
        let counts = |parts: ArrayParts| {
            let is_count = field == parts.len || (field == parts.cap && !self.may_be_read_only(&self.fields[field]));
            is_count && self.records[parts.element].size > 0
        };
        self.lengths.contains(field) || self.array_parts(self.fields[field].record).is_some_and(counts)
    }

    /// In whole words, if the buffer is neither empty nor too large for a stack.
    pub fn buffer_bytes(&self, element: Record, count: i64) -> Option<u32> {
        let bytes = u32::try_from(count).ok()?.checked_mul(self.records[element].size)?;
        (1..=1 << 20).contains(&bytes).then(|| bytes.next_multiple_of(8))
    }

    /// Adds a field at a chosen offset, growing the record if need be.
    pub fn add_field(&mut self, record: Record, name: String, storage: Storage, offset: u32) -> Field {
        let field = self.fields.push(FieldData { record, name, storage, offset });
        let data = &mut self.records[record];
        data.fields.push(field);
        if offset + storage.size() > data.size {
            data.size = (offset + storage.size()).next_multiple_of(8);
        }
        field
    }

    /// Declares an array's record, and the record `NAME.element` for its elements.
    pub fn add_array(&mut self, name: String, element: Vec<(String, Storage)>) -> Record {
        let element = self.add_record(format!("{name}.element"), RecordKind::Element, element);
        let header = [("data", Storage::Ref), ("len", Storage::Int), ("cap", Storage::Int)];
        self.add_record(name, RecordKind::Array { element }, header.map(|(name, ty)| (name.into(), ty)).into())
    }

    pub fn add_global(&mut self, name: String, storage: Storage) -> Field {
        let offset = 8 * self.records[self.globals].fields.len() as u32;
        self.add_field(self.globals, name, storage, offset)
    }

    pub fn array_parts(&self, array: Record) -> Option<ArrayParts> {
        match (self.records[array].kind, &self.records[array].fields[..]) {
            (RecordKind::Array { element }, &[data, len, cap]) => Some(ArrayParts { element, data, len, cap }),
            _ => None,
        }
    }

    /// The fields of the record's header, if it has one, and then its own.
    pub fn all_fields(&self, record: Record) -> impl Iterator<Item = Field> + '_ {
        let inherited = match self.records[record].kind {
            RecordKind::Frame { header: Some(header) } => &self.records[header].fields[..],
            _ => &[],
        };
        inherited.iter().chain(&self.records[record].fields).copied()
    }

    pub fn is_frame(&self, record: Record) -> bool {
        matches!(self.records[record].kind, RecordKind::Frame { .. })
    }

    /// Whether the collector must scan the record. A frame may hold other frames and results, so it always does.
    pub fn holds_refs(&self, record: Record) -> bool {
        self.is_frame(record) || self.all_fields(record).any(|field| self.fields[field].storage == Storage::Ref)
    }
}

/// A table that gives equal entries the same key.
#[derive(Clone, Debug)]
pub struct Interner<K: EntityRef, V> {
    entries: IndexSet<V, FxBuildHasher>,
    key: PhantomData<K>,
}

impl<K: EntityRef, V> Default for Interner<K, V> {
    fn default() -> Self {
        Interner { entries: IndexSet::default(), key: PhantomData }
    }
}

impl<K: EntityRef, V: Eq + Hash> Interner<K, V> {
    pub fn intern(&mut self, entry: V) -> K {
        K::new(self.entries.insert_full(entry).0)
    }

    pub fn find(&self, entry: &V) -> Option<K> {
        self.entries.get_index_of(entry).map(K::new)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.entries.iter().enumerate().map(|(index, entry)| (K::new(index), entry))
    }
}

impl<K: EntityRef, V> Index<K> for Interner<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.entries[key.index()]
    }
}
