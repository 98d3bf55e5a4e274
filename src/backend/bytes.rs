//! Lowers what works on a run of bytes: copying, clearing and comparing.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, types};
use smallvec::smallvec;

use super::abi::{CHUNK, Destination, Helper};
use super::control::Lowering;
use super::emitter::{UNALIGNED, Words};
use crate::ir::{Bulk, Const, Record, Routine, Value};

/// A known number of bytes up to this is copied, or compared, without a call.
const MAX_INLINE_BYTES: i64 = 32;

/// The widest integer that fits in this many bytes, and offsets at which it covers them. The last may overlap another.
fn pieces(bytes: i64) -> (clif::Type, impl Iterator<Item = i32>) {
    let width = 1 << bytes.min(8).ilog2();
    let ty = clif::Type::int_with_byte_size(width as u16).expect("it is 1, 2, 4 or 8");
    (ty, (0..bytes as i32).step_by(width as usize).map(move |offset| offset.min(bytes as i32 - width)))
}

impl Lowering<'_, '_> {
    /// The size of `count` elements, if it is known and small.
    fn inline_size(&self, count: Value, stride: u32) -> Option<i64> {
        let bytes = self.function.as_int(count)?.checked_mul(stride.into())?;
        let most = if self.prefers_size() { 8 } else { MAX_INLINE_BYTES };
        (1..=most).contains(&bytes).then_some(bytes)
    }

    fn address_of(&mut self, buffer: Value, index: Option<Value>, stride: u32) -> clif::Value {
        let buffer = self.value(buffer);
        let Some(index) = index.filter(|&index| self.function.as_int(index) != Some(0)) else { return buffer };
        let offset = self.scale(index, stride);
        self.emit.ins().iadd(buffer, offset)
    }

    pub fn copy(&mut self, element: Record, to: (Value, Value), from: (Value, Option<Value>), count: Value) {
        let stride = self.decls().records[element].size;
        let (target, source) = (self.address_of(to.0, Some(to.1), stride), self.address_of(from.0, from.1, stride));
        let Some(bytes) = self.inline_size(count, stride) else {
            let args = [target, source, self.scale(count, stride)];
            self.call_with(Destination::Helper(Helper::Copy), &args);
            return;
        };
        let (ty, offsets) = pieces(bytes);
        for offset in offsets {
            let known = self.literal_piece(from.0, ty, offset).filter(|_| from.1.is_none());
            let piece = known.unwrap_or_else(|| self.emit.ins().load(ty, UNALIGNED, source, offset));
            self.emit.ins().store(UNALIGNED, piece, target, offset);
        }
    }

    pub fn wipe(&mut self, element: Record, buffer: Value, count: Value) {
        let args = [self.value(buffer), self.scale(count, self.decls().records[element].size)];
        self.call_with(Destination::Helper(Helper::Wipe), &args);
    }

    pub fn bulk(&mut self, bulk: Bulk, args: &[Value]) -> Words {
        let stride = self.decls().fields[bulk.fields()[0]].storage.size();
        let first = self.address_of(args[0], Some(args[1]), stride);
        let (second, count) = match bulk {
            Bulk::Fill(_) => (self.value(args[3]), args[2]),
            Bulk::Move(..) | Bulk::Equal(..) => (self.address_of(args[2], Some(args[3]), stride), args[4]),
        };
        let args = [first, second, self.scale(count, stride)];
        match bulk {
            Bulk::Fill(_) => self.call_with(Destination::Helper(Helper::Fill), &args),
            Bulk::Move(..) => self.call_with(Destination::Helper(Helper::Move), &args),
            Bulk::Equal(..) => {
                let is_equal = self.call_with(Destination::Routine(Routine::TextEqual), &args)[0];
                smallvec![self.emit.ins().ireduce(types::I8, is_equal)]
            }
        }
    }

    /// Takes the operands of [`Routine::TextEqual`].
    pub fn text_equal(&mut self, args: &[Value]) -> clif::Value {
        let Some(bytes) = self.inline_size(args[2], 1) else {
            if self.function.is_const(args[2]) || self.prefers_size() || !self.emit.unit.program.is_optimized {
                return self.call(Destination::Routine(Routine::TextEqual), args)[0];
            }
            return self.chunk_equal(args);
        };
        let (ty, offsets) = pieces(bytes);
        let mut pairs = Vec::new();
        for offset in offsets {
            pairs.push([args[0], args[1]].map(|text| {
                self.literal_piece(text, ty, offset).unwrap_or_else(|| {
                    let address = self.value(text);
                    self.emit.ins().load(ty, UNALIGNED, address, offset)
                })
            }));
        }
        let [mut left, mut right] = pairs[0];
        if pairs.len() > 1 {
            left = self.emit.ins().bxor(left, right);
            for &[a, b] in &pairs[1..] {
                let difference = self.emit.ins().bxor(a, b);
                left = self.emit.ins().bor(left, difference);
            }
            right = self.emit.ins().iconst(ty, 0);
        }
        let is_equal = self.emit.ins().icmp(IntCC::Equal, left, right);
        self.emit.ins().uextend(types::I64, is_equal)
    }

    /// Compares a chunk of each string, which can always be read. Only longer strings need a call, and the code around
    /// keeps its registers even then.
    fn chunk_equal(&mut self, args: &[Value]) -> clif::Value {
        let words = self.words(args);
        let [left, right] = [words[0], words[1]].map(|text| self.emit.ins().load(types::I8X16, UNALIGNED, text, 0));
        let alike = self.emit.ins().icmp(IntCC::Equal, left, right);
        let (alike, one) = (self.emit.ins().vhigh_bits(types::I64, alike), self.emit.int(1));
        // Adding 1 clears the low ones, so this has a bit for each byte before the first difference, and one more.
        let carried = self.emit.ins().iadd(alike, one);
        let prefix = self.emit.ins().bxor(alike, carried);
        let (short, long, done) =
            (self.emit.builder.create_block(), self.emit.cold_block(), self.emit.builder.create_block());
        let chunk = self.emit.int(CHUNK.into());
        let is_long = self.emit.ins().icmp(IntCC::UnsignedGreaterThan, words[2], chunk);
        self.emit.ins().brif(is_long, long, &[], short, &[]);
        self.continue_in(long);
        let is_equal = self.call_preserving(Destination::Routine(Routine::TextEqual), &words)[0];
        self.emit.ins().jump(done, &[BlockArg::Value(is_equal)]);
        self.continue_in(short);
        let (rest, one) = (self.emit.ins().ushr(prefix, words[2]), self.emit.int(1));
        let is_equal = self.emit.ins().band(rest, one);
        self.emit.ins().jump(done, &[BlockArg::Value(is_equal)]);
        self.continue_in(done);
        self.emit.builder.append_block_param(done, types::I64)
    }

    /// Some bytes of a string literal, as a constant.
    fn literal_piece(&mut self, text: Value, ty: clif::Type, offset: i32) -> Option<clif::Value> {
        let Some(Const::Text(text)) = self.function.as_const(text) else { return None };
        let bytes = self.decls().texts[text].get(offset as usize..offset as usize + ty.bytes() as usize)?;
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        Some(self.emit.ins().iconst(ty, i64::from_le_bytes(word)))
    }
}
