//! The frame that a function's pieces share: a slot for each colour of values.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::cuts::Cuts;
use crate::analysis::{Clears, Colouring, Crossing, Definitions, Effects, Wish, find_clears, pointer_accesses};
use crate::ir::{Block, Declarations, Field, Function, Record, RecordKind, Storage, Type, Value};

pub struct Frame<'a> {
    pub record: Record,
    pub decls: &'a mut Declarations,
    /// Where the doors are the places to resume at.
    pub crossing: Crossing,
    /// The block that defines each value that is stored at its definition.
    pub homes: SecondaryMap<Value, Option<Block>>,
    /// The slots of pointers, where they are to be cleared.
    pub clears: Clears,
    /// Of the values with a home, and of the parameters of the doors.
    colours: SecondaryMap<Value, Option<u32>>,
    fields: FxHashMap<(u32, Type), Field>,
    end: u32,
}

impl<'a> Frame<'a> {
    pub fn plan(function: &Function, cuts: &Cuts, effects: &Effects, decls: &'a mut Declarations) -> Frame<'a> {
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
            (homes[value].is_some() || is_passed).then(|| Wish::Shared(Storage::from(function.ty(value)) as u8))
        };
        let colours = Colouring::new(function, &cuts.cfg, &definitions, wish, is_reload).of;
        let accesses = pointer_accesses(function, &colours, is_reload);
        let clears = find_clears(function, &cuts.cfg, accesses, |op| effects.may_collect(op));
        let kind = RecordKind::Frame { header: None };
        let record = decls.add_record(format!("stack of {}", function.name), kind, Vec::new());
        Frame { record, decls, crossing, homes, clears, colours, fields: FxHashMap::default(), end: 0 }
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
        let offset = self.end.next_multiple_of(storage.size());
        self.end = offset + storage.size();
        let field = self.decls.add_field(self.record, name, storage, offset);
        self.fields.insert((number, ty), field);
        field
    }
}
