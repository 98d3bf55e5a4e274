//! The frame that a function's pieces share: a slot for each colour of values, and room for its local objects.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::cuts::Cuts;
use crate::analysis::{Colouring, Crossing, Definitions, Wish};
use crate::ir::{Block, Declarations, Field, Function, Record, RecordKind, Storage, Type, Value};

pub struct Frame<'a> {
    pub record: Record,
    pub decls: &'a mut Declarations,
    /// Where the doors are the places to resume at.
    pub crossing: Crossing,
    /// The block that defines each value that is stored at its definition.
    pub homes: SecondaryMap<Value, Option<Block>>,
    /// Of those values, and of the parameters of the doors.
    colours: SecondaryMap<Value, Option<u32>>,
    fields: FxHashMap<(u32, Type), Field>,
    end: u32,
}

impl<'a> Frame<'a> {
    pub fn plan(function: &Function, cuts: &Cuts, decls: &'a mut Declarations) -> Frame<'a> {
        let definitions = Definitions::new(function);
        let crossing = Crossing::new(function, &cuts.cfg, |block| cuts.doors[block].is_some());
        let is_reload = |value, block| definitions.block(value).is_some_and(|home| crossing.crosses(home, block));
        let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
        for (block, data) in &function.blocks {
            data.uses().filter(|&used| is_reload(used, block)).for_each(|used| homes[used] = definitions.block(used));
        }
        let wish = |value| {
            let is_passed = cuts.doors[definitions.block(value)?].is_some() && definitions.inst(value).is_none();
            // A slot keeps one type, so that no fields overlap.
            (homes[value].is_some() || is_passed).then(|| Wish::Shared(function.ty(value) as u8))
        };
        let colours = Colouring::new(function, &cuts.cfg, &definitions, wish, is_reload).of;
        let kind = RecordKind::Frame { header: None };
        let record = decls.add_record(format!("stack of {}", function.name), kind, Vec::new());
        Frame { record, decls, crossing, homes, colours, fields: FxHashMap::default(), end: 0 }
    }

    pub fn field_of(&mut self, function: &Function, value: Value) -> Field {
        self.slot(self.colours[value].expect("a value that crosses has a colour"), function.ty(value))
    }

    /// The operands of a tail call take the first slots, since no other value is alive by then.
    pub fn slot(&mut self, number: u32, ty: Type) -> Field {
        if let Some(&field) = self.fields.get(&(number, ty)) {
            return field;
        }
        let (name, storage) = (self.fields.len().to_string(), Storage::from(ty));
        let offset = self.reserve(storage.size(), storage.size());
        let field = self.decls.add_field(self.record, name, storage, offset);
        self.fields.insert((number, ty), field);
        field
    }

    /// The offset of new room for an object.
    pub fn room_for(&mut self, object: Record) -> u32 {
        self.reserve(self.decls.records[object].size, 8)
    }

    fn reserve(&mut self, bytes: u32, alignment: u32) -> u32 {
        let offset = self.end.next_multiple_of(alignment);
        self.end = offset + bytes;
        self.decls.records[self.record].size = self.end.next_multiple_of(8);
        offset
    }
}
