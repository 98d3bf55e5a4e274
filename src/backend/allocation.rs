//! Lowers the allocation of objects and buffers, and the growth of arrays.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, StackSlotData, StackSlotKind, types};

use super::abi::{CellContents, Data, Destination, Helper, INLINE_LIMIT, run_offset};
use super::control::Lowering;
use super::emitter::UNALIGNED;
use crate::ir::{Const, Field, Lanes, Place, Record, Storage, Value};

/// A buffer of a known size below this many bytes is allocated and zeroed without a call.
const MAX_INLINE_BUFFER: u32 = 96;
/// `USUAL_SHIFT` in `runtime/heap.c`.
const USUAL_ROOM_SHIFT: u32 = 40;

impl Lowering<'_, '_> {
    /// Young collections do not scan an old immutable object, so it must be one that no instruction gives a pointer.
    fn contents(&self, record: Record) -> CellContents {
        let (decls, effects) = (self.decls(), &self.emit.unit.effects);
        let may_change = |field: Field| decls.fields[field].storage == Storage::Ref && effects.class(field).is_some();
        if !decls.holds_refs(record) {
            CellContents::Plain
        } else if decls.is_frame(record) || decls.all_fields(record).any(may_change) {
            CellContents::Mutable
        } else {
            CellContents::Immutable
        }
    }

    pub fn new_object(&mut self, record: Record, place: Place, fields: &[Value]) -> clif::Value {
        let (size, contents) = (self.decls().records[record].size, self.contents(record));
        let (object, is_zeroed) = if place == Place::Local {
            (self.on_the_stack(size, contents), false)
        } else if size <= INLINE_LIMIT && (self.is_detour || !self.prefers_size()) {
            (self.allocate_inline(size, contents), false)
        } else {
            let args = [self.emit.int(size.into()), self.emit.int(contents as i64)];
            (self.call_with(Destination::Helper(Helper::Allocate), &args)[0], true)
        };
        self.initialize(object, record, fields, is_zeroed);
        object
    }

    fn on_the_stack(&mut self, size: u32, contents: CellContents) -> clif::Value {
        let slot = self.emit.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3));
        if contents != CellContents::Plain {
            self.roots.add_object(slot);
        }
        self.emit.ins().stack_addr(types::I64, slot, 0)
    }

    pub fn new_inside(&mut self, record: Record, parent: Value, offset: u32, fields: &[Value]) -> clif::Value {
        let (parent, offset) = (self.value(parent), self.emit.int(offset.into()));
        let object = self.emit.ins().iadd(parent, offset);
        self.initialize(object, record, fields, false);
        object
    }

    fn allocate_inline(&mut self, size: u32, contents: CellContents) -> clif::Value {
        let (run, runs) = (run_offset(size, contents), self.emit.address(Data::Runs));
        let (next, end) = (self.emit.load(Storage::Ref, runs, run), self.emit.load(Storage::Ref, runs, run + 8));
        let (empty, ready) = (self.emit.cold_block(), self.emit.builder.create_block());
        let is_empty = self.emit.ins().icmp(IntCC::Equal, next, end);
        self.emit.ins().brif(is_empty, empty, &[], ready, &[BlockArg::Value(next)]);
        self.continue_in(empty);
        let offset = self.emit.int(run.into());
        let address = self.emit.ins().iadd(runs, offset);
        self.call_preserving(Destination::Helper(Helper::Refill), &[address]);
        let refilled = self.emit.load(Storage::Ref, runs, run);
        self.emit.ins().jump(ready, &[BlockArg::Value(refilled)]);
        let object = self.emit.builder.append_block_param(ready, types::I64);
        self.continue_in(ready);
        let size = self.emit.int(size.into());
        let after = self.emit.ins().iadd(object, size);
        self.emit.store(Storage::Ref, after, runs, run);
        object
    }

    /// Writes every byte, since the collector would take what was there before for pointers. Constants that share a
    /// word are written together.
    fn initialize(&mut self, object: clif::Value, record: Record, values: &[Value], mut is_zeroed: bool) {
        let (decls, size) = (self.decls(), self.decls().records[record].size);
        if size > INLINE_LIMIT && !is_zeroed {
            let size = self.emit.int(size.into());
            self.call_with(Destination::Helper(Helper::Wipe), &[object, size]);
            is_zeroed = true;
        }
        let mut words: BTreeMap<u32, u64> =
            (0..size).step_by(8).filter(|_| !is_zeroed).map(|offset| (offset, 0)).collect();
        let mut computed = Vec::new();
        for (field, &value) in decls.all_fields(record).map(|field| &decls.fields[field]).zip(values) {
            let bits =
                self.function.as_const(value).and_then(|it| it.word().or((it == Const::zero(it.ty())).then_some(0)));
            match bits.map(|bits| bits & field.storage.mask().unwrap_or(-1) as u64) {
                Some(0) => {}
                Some(bits) => *words.entry(field.offset & !7).or_default() |= bits << (8 * (field.offset & 7)),
                None => {
                    computed.push((field, value));
                    if field.storage.size() == 8 {
                        words.remove(&field.offset);
                    }
                }
            }
        }
        for (offset, bits) in words {
            let word = self.emit.int(bits as i64);
            self.emit.store(Storage::Int, word, object, offset as i32);
        }
        for (field, value) in computed {
            let value = self.value(value);
            self.emit.store(field.storage, value, object, field.offset as i32);
        }
    }

    /// An element's stride and whether it is scanned, as the runtime takes them.
    fn layout(&self, element: Record) -> i64 {
        i64::from(self.decls().records[element].size) << 1 | i64::from(self.decls().holds_refs(element))
    }

    pub fn new_buffer(&mut self, element: Record, count: Value, place: Place) -> clif::Value {
        let size = self.function.as_int(count).and_then(|count| self.decls().buffer_bytes(element, count));
        let contents = if self.decls().holds_refs(element) { CellContents::Mutable } else { CellContents::Plain };
        if let Some(size) =
            size.filter(|&size| place == Place::Local || (size < MAX_INLINE_BUFFER && !self.prefers_size()))
        {
            let buffer = match place {
                Place::Local => self.on_the_stack(size, contents),
                Place::Heap => self.allocate_inline(size, contents),
            };
            self.clear(buffer, size);
            return buffer;
        }
        let args = [self.value(count), self.emit.int(self.layout(element))];
        self.call_with(Destination::Helper(Helper::NewBuffer), &args)[0]
    }

    fn clear(&mut self, buffer: clif::Value, size: u32) {
        if size > INLINE_LIMIT || (size >= MAX_INLINE_BUFFER && self.prefers_size()) {
            let size = self.emit.int(size.into());
            self.call_with(Destination::Helper(Helper::Wipe), &[buffer, size]);
            return;
        }
        let zeros = self.emit.constant(Const::Zeros(Lanes::I64));
        for offset in (16..=size).step_by(16) {
            self.emit.ins().store(UNALIGNED, zeros, buffer, offset as i32 - 16);
        }
        if !size.is_multiple_of(16) {
            let zero = self.emit.int(0);
            self.emit.store(Storage::Int, zero, buffer, size as i32 - 8);
        }
    }

    pub fn reserve(&mut self, array: Record, object: Value, needed: Value, usual: i64) {
        let parts = self.decls().array_parts(array).expect("only an array is reserved");
        let (object, needed) = (self.value(object), self.value(needed));
        let capacity = self.emit.load(Storage::Int, object, self.decls().fields[parts.cap].offset as i32);
        let (full, roomy) = (self.emit.cold_block(), self.emit.builder.create_block());
        let fits = self.emit.ins().icmp(IntCC::SignedLessThanOrEqual, needed, capacity);
        self.emit.ins().brif(fits, roomy, &[], full, &[]);
        self.continue_in(full);
        let layout = self.emit.int(self.layout(parts.element) | usual << USUAL_ROOM_SHIFT);
        let (grow, args) = (Destination::Helper(Helper::Grow), [object, needed, layout]);
        _ = if self.prefers_size() { self.call_with(grow, &args) } else { self.call_preserving(grow, &args) };
        self.emit.ins().jump(roomy, &[]);
        self.continue_in(roomy);
    }
}
