//! Constant tables: arrays that lie in the object's read-only data.
//!
//! A table has the record of any other array of its type, so one function can read both. A `check read_only` comes before
//! each write that might reach one.

use super::{Const, Declarations, Field, FieldData, Op, Record, Table};

/// The `cap` of a table, by which a running program tells it from other arrays.
pub const TABLE_CAPACITY: i64 = -1;

#[derive(Clone, PartialEq, Debug)]
pub struct TableData {
    /// Unique among the tables.
    pub name: String,
    /// The array's own.
    pub record: Record,
    pub len: u32,
    /// Each field of the first element, then each of the second, and so on.
    pub cells: Vec<Const>,
}

/// A table's array or its buffer, as it lies in memory. All numbers are of bytes.
pub struct TableImage {
    pub size: usize,
    /// Each constant, after its offset and its width.
    pub cells: Vec<(usize, u32, Const)>,
}

impl Declarations {
    /// Declares a table whose cells are still to be filled in.
    pub fn add_table(&mut self, name: String, record: Record, len: u32) -> Table {
        let table = self.tables.push(TableData { name, record, len, cells: Vec::new() });
        self.table_records.extend([record, self.table_element(table)]);
        table
    }

    pub fn table_element(&self, table: Table) -> Record {
        self.array_parts(self.tables[table].record).expect("a table is an array").element
    }

    /// The fields of a table's array, and what they hold.
    pub fn table_header(&self, table: Table) -> impl Iterator<Item = (Field, Const)> {
        let TableData { record, len, .. } = self.tables[table];
        let values = [Const::Elements(table), Const::Int(len.into()), Const::Int(TABLE_CAPACITY)];
        self.records[record].fields.iter().copied().zip(values)
    }

    /// What a [`Const::Table`] or [`Const::Elements`] points to.
    pub fn table_image(&self, object: Const) -> TableImage {
        let cell = |start: usize, field: Field, value| {
            (start + self.fields[field].offset as usize, self.fields[field].storage.size(), value)
        };
        match object {
            Const::Table(table) => {
                let cells = self.table_header(table).map(|(field, value)| cell(0, field, value));
                TableImage { size: self.records[self.tables[table].record].size as usize, cells: cells.collect() }
            }
            Const::Elements(table) => {
                let (data, element) = (&self.tables[table], &self.records[self.table_element(table)]);
                let (stride, width) = (element.size as usize, element.fields.len());
                let cells = data.cells.iter().enumerate();
                let cells = cells.map(|(at, &value)| cell(at / width * stride, element.fields[at % width], value));
                TableImage { size: data.len as usize * stride, cells: cells.collect() }
            }
            _ => unreachable!("{object:?} is no part of a table"),
        }
    }

    /// What a load from a table gives. Code that cannot run may ask for any field at any index, and gets `None`.
    pub fn read_table(&self, op: Op, args: &[Const]) -> Option<Const> {
        match (op, args) {
            (Op::Load(field), &[Const::Table(table)]) => {
                self.table_header(table).find(|&(own, _)| own == field).map(|(_, value)| value)
            }
            (Op::Get(field), &[Const::Elements(table), Const::Int(index)]) => {
                let fields = &self.records[self.table_element(table)].fields;
                let row = usize::try_from(index).ok()?.checked_mul(fields.len())?;
                self.tables[table].cells.get(row..)?.get(fields.iter().position(|&own| own == field)?).copied()
            }
            _ => None,
        }
    }

    /// Whether the field may be a table's.
    pub fn may_be_read_only(&self, field: &FieldData) -> bool {
        self.table_records.contains(field.record)
    }
}
