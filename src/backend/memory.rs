//! Lowers allocation, and access to fields and elements.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, StackSlotData, StackSlotKind, types};
use rustc_hash::FxHashMap;

use super::abi::{Data, Destination, Helper, INLINE_LIMIT, run_offset};
use super::control::Lowering;
use crate::analysis::only_indexes;
use crate::ir::{Binary, Const, Declarations, Field, Function, Op, Place, Record, Storage, Value};

/// A buffer of a known size below this many bytes is allocated and zeroed without a call.
const MAX_INLINE_BUFFER: i64 = 96;

/// What makes the addresses of elements cheaper.
pub struct Addresses {
    /// The indexes that are a value plus a small constant, and have no other use.
    sums: FxHashMap<Value, (Value, i16)>,
    /// The multiples of indexes that the current block has worked out.
    multiples: FxHashMap<(Value, u32), clif::Value>,
    /// And its addresses. With one for both, a load and a store can be one instruction.
    elements: FxHashMap<(clif::Value, Value, u32), clif::Value>,
}

impl Addresses {
    pub fn new(function: &Function) -> Addresses {
        let indexes = only_indexes(function);
        let sums =
            function.insts().filter(|inst| inst.op == Op::Binary(Binary::Add) && indexes.contains(inst.results[0]));
        let sums = sums
            .filter_map(|sum| Some((sum.results[0], (sum.args[0], function.as_int(sum.args[1])?.try_into().ok()?))));
        Addresses { sums: sums.collect(), multiples: FxHashMap::default(), elements: FxHashMap::default() }
    }

    /// At the start of a block, and after a call, across which an address would tie up a register.
    pub fn forget(&mut self) {
        if !self.multiples.is_empty() || !self.elements.is_empty() {
            (self.multiples, self.elements) = Default::default();
        }
    }
}

impl<'a> Lowering<'a, '_> {
    fn decls(&self) -> &'a Declarations {
        &self.emit.unit.module.decls
    }

    fn scale(&mut self, count: Value, stride: u32) -> clif::Value {
        if let Some(count) = self.function.as_int(count) {
            return self.emit.int(count.wrapping_mul(stride.into()));
        }
        // Only a shift of up to 3 folds into an addressing mode.
        let shift = stride.trailing_zeros().min(3);
        let multiple = self.multiple(count, stride >> shift);
        self.shifted(multiple, shift)
    }

    fn shifted(&mut self, word: clif::Value, shift: u32) -> clif::Value {
        let amount = self.emit.int(shift.into());
        if shift == 0 { word } else { self.emit.ins().ishl(word, amount) }
    }

    fn multiple(&mut self, index: Value, factor: u32) -> clif::Value {
        let (word, known) = (self.value(index), self.addresses.multiples.get(&(index, factor)).copied());
        let multiple = known.unwrap_or_else(|| self.times(word, factor.into()));
        self.addresses.multiples.insert((index, factor), multiple);
        multiple
    }

    /// A shift and an addition take less time than a multiplication does.
    pub fn times(&mut self, word: clif::Value, factor: i64) -> clif::Value {
        let log = |number: i64| (number > 0 && number.count_ones() == 1).then(|| number.trailing_zeros());
        match (log(factor), log(factor.wrapping_sub(1)), log(factor.wrapping_add(1))) {
            (_, Some(shift @ 0..=5), _) => {
                let rest = self.shifted(word, shift);
                self.emit.ins().iadd(word, rest)
            }
            (Some(shift), ..) => self.shifted(word, shift),
            (.., Some(shift @ 3..=5)) => {
                let more = self.shifted(word, shift);
                self.emit.ins().isub(more, word)
            }
            _ => {
                let factor = self.emit.int(factor);
                self.emit.ins().imul(word, factor)
            }
        }
    }

    /// The address of an element, as a base and a small offset.
    pub fn element(&mut self, buffer: Value, index: Value, stride: u32) -> (clif::Value, i32) {
        let buffer = self.value(buffer);
        self.element_of(buffer, index, stride)
    }

    fn element_of(&mut self, buffer: clif::Value, index: Value, stride: u32) -> (clif::Value, i32) {
        match self.function.as_int(index).and_then(|index| index.checked_mul(stride.into())) {
            Some(offset @ 0..0x1000_0000) => (buffer, offset as i32),
            _ => {
                let sum = self.addresses.sums.get(&index).filter(|_| stride <= 4096);
                let (index, extra) = sum.copied().unwrap_or((index, 0));
                let address = self.addresses.elements.get(&(buffer, index, stride)).copied().unwrap_or_else(|| {
                    let offset = self.scale(index, stride);
                    self.emit.ins().iadd(buffer, offset)
                });
                self.addresses.elements.insert((buffer, index, stride), address);
                (address, i32::from(extra) * stride as i32)
            }
        }
    }

    /// The address of a field of an object, or with an index, of an element.
    pub fn place(&mut self, field: Field, base: Value, index: Option<Value>) -> (clif::Value, i32) {
        let field = &self.decls().fields[field];
        let (address, offset) = match index {
            Some(index) => self.element(base, index, self.decls().records[field.record].size),
            None => (self.value(base), 0),
        };
        (address, offset + field.offset as i32)
    }

    pub fn write(&mut self, field: Field, base: Value, index: Option<Value>, value: Value) {
        let ((address, offset), storage) = (self.place(field, base, index), self.decls().fields[field].storage);
        // Only a constant of the store's own width becomes an immediate.
        if let (Some(constant), Some(mask)) = (self.function.as_int(value), storage.mask()) {
            let narrow =
                self.emit.ins().iconst(if storage == Storage::Byte { types::I8 } else { types::I32 }, constant & mask);
            return self.emit.store(Storage::Int, narrow, address, offset);
        }
        let value = self.value(value);
        self.emit.store(storage, value, address, offset);
    }

    pub fn count(&mut self, index: Value, amount: Value) {
        let (address, offset) = self.element_of(self.counters.expect("the entry loads the counters"), index, 8);
        let (amount, old) = (self.value(amount), self.emit.load(Storage::Int, address, offset));
        let new = self.emit.ins().iadd(old, amount);
        self.emit.store(Storage::Int, new, address, offset);
    }

    pub fn new_object(&mut self, record: Record, place: Place, fields: &[Value]) -> clif::Value {
        let (size, is_scanned) = (self.decls().records[record].size, self.decls().holds_refs(record));
        let (object, is_zeroed) = if place == Place::Local {
            let slot =
                self.emit.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3));
            self.roots.add_object(slot);
            (self.emit.ins().stack_addr(types::I64, slot, 0), false)
        } else if size <= INLINE_LIMIT && (self.is_detour || !self.prefers_size()) {
            (self.allocate_inline(size, is_scanned), false)
        } else {
            let args = [self.emit.int(size.into()), self.emit.int(is_scanned.into())];
            (self.call_with(Destination::Helper(Helper::Allocate), &args)[0], true)
        };
        self.initialize(object, record, fields, is_zeroed);
        object
    }

    pub fn new_inside(&mut self, record: Record, parent: Value, offset: u32, fields: &[Value]) -> clif::Value {
        let (parent, offset) = (self.value(parent), self.emit.int(offset.into()));
        let object = self.emit.ins().iadd(parent, offset);
        self.initialize(object, record, fields, false);
        object
    }

    fn allocate_inline(&mut self, size: u32, is_scanned: bool) -> clif::Value {
        let (run, runs) = (run_offset(size, is_scanned), self.emit.address(Data::Runs));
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
    fn layout(&mut self, element: Record) -> clif::Value {
        self.emit.int(i64::from(self.decls().records[element].size) << 1 | i64::from(self.decls().holds_refs(element)))
    }

    pub fn new_buffer(&mut self, element: Record, count: Value) -> clif::Value {
        let bytes =
            self.function.as_int(count).and_then(|count| count.checked_mul(self.decls().records[element].size.into()));
        if let Some(bytes @ 1..MAX_INLINE_BUFFER) = bytes.filter(|_| !self.prefers_size()) {
            let size = (bytes as u32).next_multiple_of(8);
            let buffer = self.allocate_inline(size, self.decls().holds_refs(element));
            for offset in (0..size).step_by(8) {
                let zero = self.emit.int(0);
                self.emit.store(Storage::Int, zero, buffer, offset as i32);
            }
            return buffer;
        }
        let args = [self.value(count), self.layout(element)];
        self.call_with(Destination::Helper(Helper::NewBuffer), &args)[0]
    }

    pub fn reserve(&mut self, array: Record, object: Value, needed: Value) {
        let parts = self.decls().array_parts(array).expect("only an array is reserved");
        let (object, needed) = (self.value(object), self.value(needed));
        let capacity = self.emit.load(Storage::Int, object, self.decls().fields[parts.cap].offset as i32);
        let (full, roomy) = (self.emit.cold_block(), self.emit.builder.create_block());
        let fits = self.emit.ins().icmp(IntCC::SignedLessThanOrEqual, needed, capacity);
        self.emit.ins().brif(fits, roomy, &[], full, &[]);
        self.continue_in(full);
        let (grow, args) = (Destination::Helper(Helper::Grow), [object, needed, self.layout(parts.element)]);
        _ = if self.prefers_size() { self.call_with(grow, &args) } else { self.call_preserving(grow, &args) };
        self.emit.ins().jump(roomy, &[]);
        self.continue_in(roomy);
    }

    fn address_of(&mut self, buffer: Value, index: Option<Value>, stride: u32) -> clif::Value {
        let buffer = self.value(buffer);
        index.map_or(buffer, |index| {
            let offset = self.scale(index, stride);
            self.emit.ins().iadd(buffer, offset)
        })
    }

    pub fn copy(&mut self, element: Record, to: (Value, Value), from: (Value, Option<Value>), count: Value) {
        let stride = self.decls().records[element].size;
        let args = [
            self.address_of(to.0, Some(to.1), stride),
            self.address_of(from.0, from.1, stride),
            self.scale(count, stride),
        ];
        self.call_with(Destination::Helper(Helper::Copy), &args);
    }

    pub fn wipe(&mut self, element: Record, buffer: Value, count: Value) {
        let args = [self.value(buffer), self.scale(count, self.decls().records[element].size)];
        self.call_with(Destination::Helper(Helper::Wipe), &args);
    }
}
