//! Lowers access to fields and elements.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::control::Lowering;
use crate::analysis::{index_of, only_indexes};
use crate::ir::{Binary, Block, Declarations, Effect, Field, Function, Inst, Op, Storage, Value};

/// What makes the addresses of elements cheaper.
pub struct Addresses {
    /// The indexes that are a value plus a small constant, and have no other use.
    sums: FxHashMap<Value, (Value, i16)>,
    known: Known,
    /// As each block ends.
    at_ends: SecondaryMap<Block, Known>,
}

/// What has been worked out, the latest last.
#[derive(Clone, Default)]
struct Known {
    multiples: Vec<((Value, u32), clif::Value)>,
    /// With one address for both, a load and a store can be one instruction.
    elements: Vec<((clif::Value, Value, u32), clif::Value)>,
}

/// The most of each kind that are remembered.
const MAX_KNOWN: usize = 16;
/// And from one block to the next. Each may tie up a register.
const MAX_INHERITED: usize = 4;

fn recall<Key: PartialEq>(known: &[(Key, clif::Value)], key: Key) -> Option<clif::Value> {
    known.iter().rev().take(MAX_KNOWN).find(|it| it.0 == key).map(|it| it.1)
}

impl Addresses {
    pub fn new(function: &Function) -> Addresses {
        let free = only_indexes(function);
        let sums = function.insts().filter(|inst| inst.op == Op::Binary(Binary::Add) && free.contains(inst.results[0]));
        let sums = sums
            .filter_map(|sum| Some((sum.results[0], (sum.args[0], function.as_int(sum.args[1])?.try_into().ok()?))));
        Addresses { sums: sums.collect(), known: Known::default(), at_ends: SecondaryMap::new() }
    }

    /// Starts a block, with what one that dominates it has worked out.
    pub fn enter(&mut self, dominator: Option<Block>) {
        self.known = dominator.map(|it| self.at_ends[it].clone()).unwrap_or_default();
    }

    pub fn leave(&mut self, block: Block) {
        let mut multiples = std::mem::take(&mut self.known.multiples);
        multiples.drain(..multiples.len().saturating_sub(MAX_INHERITED));
        self.at_ends[block].multiples = multiples;
    }

    /// Comes after each instruction. Across one that may call, an address would tie up a register.
    pub fn pass(&mut self, inst: &Inst) {
        let op = inst.op;
        if op.effect() != Effect::Pure
            && index_of(inst).is_none()
            && !matches!(op, Op::Check(_) | Op::Load(_) | Op::Store(_) | Op::Count)
        {
            self.known = Known::default();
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
        if factor == 1 {
            return self.value(index);
        }
        recall(&self.addresses.known.multiples, (index, factor)).unwrap_or_else(|| {
            let word = self.value(index);
            let multiple = self.times(word, factor.into());
            self.addresses.known.multiples.push(((index, factor), multiple));
            multiple
        })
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
                let address = recall(&self.addresses.known.elements, (buffer, index, stride)).unwrap_or_else(|| {
                    let offset = self.scale(index, stride);
                    let address = self.emit.ins().iadd(buffer, offset);
                    self.addresses.known.elements.push(((buffer, index, stride), address));
                    address
                });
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
