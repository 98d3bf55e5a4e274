//! Lowers access to fields and elements.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use rustc_hash::FxHashMap;

use super::control::Lowering;
use crate::analysis::{index_of, only_indexes};
use crate::ir::{Binary, Declarations, Effect, Field, Function, Inst, Op, Storage, Value};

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
        let free = only_indexes(function);
        let sums = function.insts().filter(|inst| inst.op == Op::Binary(Binary::Add) && free.contains(inst.results[0]));
        let sums = sums
            .filter_map(|sum| Some((sum.results[0], (sum.args[0], function.as_int(sum.args[1])?.try_into().ok()?))));
        Addresses { sums: sums.collect(), multiples: FxHashMap::default(), elements: FxHashMap::default() }
    }

    /// Comes after each instruction. Across one that may call, an address would tie up a register.
    pub fn pass(&mut self, inst: &Inst) {
        let op = inst.op;
        if op.effect() != Effect::Pure
            && index_of(inst).is_none()
            && !matches!(op, Op::Check(_) | Op::Load(_) | Op::Store(_) | Op::Count)
        {
            self.forget();
        }
    }

    pub fn forget(&mut self) {
        if !self.multiples.is_empty() || !self.elements.is_empty() {
            (self.multiples, self.elements) = Default::default();
        }
    }
}

impl<'a> Lowering<'a, '_> {
    pub fn decls(&self) -> &'a Declarations {
        &self.emit.unit.module.decls
    }

    pub fn scale(&mut self, count: Value, stride: u32) -> clif::Value {
        if let Some(count) = self.function.as_int(count) {
            return self.emit.int(count.wrapping_mul(stride.into()));
        }
        // Only a shift of up to 3 folds into an addressing mode.
        let shift = stride.trailing_zeros().min(3);
        let multiple = self.multiple(count, stride >> shift);
        self.shifted(multiple, shift)
    }

    fn multiple(&mut self, index: Value, factor: u32) -> clif::Value {
        let (word, known) = (self.value(index), self.addresses.multiples.get(&(index, factor)).copied());
        let multiple = known.unwrap_or_else(|| self.times(word, factor.into()));
        self.addresses.multiples.insert((index, factor), multiple);
        multiple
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
}
