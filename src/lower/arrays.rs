//! Arrays. An array is a record of `data`, `len` and `cap`, and its elements lie in the buffer at `data`.

use smallvec::smallvec;

use super::body::Body;
use super::guards::Guard;
use super::records::ArrayRecord;
use crate::check::typed::{Expr, ExprKind, Literal};
use crate::check::{Ty, Types};
use crate::ir::{Binary, Const, Fault, Field, Flow, Op, Place, Routine, Storage, Type, Value, Values};

impl<'p> Body<'_, 'p> {
    pub fn get(&mut self, record: ArrayRecord, buffer: Value, index: Value) -> Values {
        self.get_fields(&self.cx.fields(record.parts.element), buffer, index)
    }

    pub fn set(&mut self, record: ArrayRecord, buffer: Value, index: Value, element: &[Value]) {
        self.set_fields(&self.cx.fields(record.parts.element), buffer, index, element);
    }

    pub fn get_fields(&mut self, fields: &[Field], buffer: Value, index: Value) -> Values {
        let decls = &self.cx.module.decls;
        fields.iter().map(|&it| self.b.value(Op::Get(it), &[buffer, index], decls.fields[it].storage.ty())).collect()
    }

    pub fn set_fields(&mut self, fields: &[Field], buffer: Value, index: Value, scalars: &[Value]) {
        for (&field, &scalar) in fields.iter().zip(scalars) {
            self.b.act(Op::Set(field), &[buffer, index, scalar]);
        }
    }

    /// The array's buffer, after a check that it has this index.
    pub fn checked_buffer(&mut self, array: Value, record: ArrayRecord, index: Value) -> Value {
        let length = self.load_one(record.parts.len, array);
        self.check_index(index, length);
        self.load_one(record.parts.data, array)
    }

    /// As unsigned, a negative number is above any length, so one comparison tests both ends.
    pub fn check_index(&mut self, index: Value, length: Value) {
        let is_inside = self.b.binary(Binary::ULt, index, length);
        self.b.check(Fault::Index, is_inside, &[index, length]);
    }

    /// Checks the bounds of a slice, and gives its length.
    pub fn check_slice(&mut self, from: Value, to: Value, length: Value) -> Value {
        let (is_ordered, is_inside) = (self.b.binary(Binary::ULe, from, to), self.b.binary(Binary::ULe, to, length));
        let is_valid = self.b.binary(Binary::And, is_ordered, is_inside);
        self.b.check(Fault::Slice, is_valid, &[from, to, length]);
        self.b.binary(Binary::Sub, to, from)
    }

    fn check_length(&mut self, length: Value) {
        let zero = self.int(0);
        let is_valid = self.b.binary(Binary::Le, zero, length);
        self.b.check(Fault::NegativeLength, is_valid, &[length]);
    }

    /// A new array of `length` elements, which are zero until `fill` writes them to the buffer.
    fn new_array(&mut self, record: ArrayRecord, length: Value, fill: impl FnOnce(&mut Self, Value)) -> Value {
        let buffer = self.b.value(Op::NewBuffer(record.parts.element, Place::Heap), &[length], Type::Ref);
        fill(self, buffer);
        self.allocate(record.record, &[buffer, length, length])
    }

    pub fn array_literal(&mut self, elements: &'p [Expr], expr: &Expr) -> Value {
        let elements: Vec<Values> = elements.iter().map(|element| self.expr(element)).collect();
        self.at(expr.span);
        let (record, length) = (self.cx.array_record(expr.ty), self.int(elements.len() as i64));
        if elements.is_empty() {
            let no_buffer = self.constant(Const::Null);
            return self.allocate(record.record, &[no_buffer, length, length]);
        }
        self.new_array(record, length, |this, buffer| {
            for (index, element) in (0..).zip(&elements) {
                let index = this.int(index);
                this.set(record, buffer, index, element);
            }
        })
    }

    pub fn repeat(&mut self, value: &'p Expr, count: &'p Expr, expr: &Expr) -> Value {
        let (record, length) = (self.cx.array_record(expr.ty), self.expr(count)[0]);
        self.at(expr.span);
        self.check_length(length);
        self.new_array(record, length, |this, buffer| {
            if is_all_zeros(value, &this.cx.program.types) {
                return;
            }
            this.counted_loop(
                |_| length,
                |this, index, _| {
                    let element = this.expr(value);
                    this.at(expr.span);
                    this.set(record, buffer, index, &element);
                },
            );
        })
    }

    /// Lengthens an array by `count` elements, which `fill` writes given the buffer and the first new index.
    fn grow(&mut self, array: Value, record: ArrayRecord, count: Value, fill: impl FnOnce(&mut Self, Value, Value)) {
        let length = self.load_one(record.parts.len, array);
        // Memory runs out long before any other array's length could wrap.
        if self.cx.module.decls.records[record.parts.element].size == 0 {
            self.call_guard(Guard::Room, &[length, count]);
        }
        let total = self.b.binary(Binary::Add, length, count);
        self.b.act(Op::Reserve(record.record), &[array, total]);
        let buffer = self.load_one(record.parts.data, array);
        fill(self, buffer, length);
        self.b.store(record.parts.len, array, total);
    }

    pub fn reserve(&mut self, array: Value, record: ArrayRecord, count: Value) {
        // More than any memory holds, but too little to wrap when the length of an array that takes room is added.
        const TOO_MANY: i64 = 1 << 62;
        self.check_length(count);
        let (length, count) = (self.load_one(record.parts.len, array), self.b.binary_int(Binary::Min, count, TOO_MANY));
        let total = self.b.binary(Binary::Add, length, count);
        self.b.act(Op::Reserve(record.record), &[array, total]);
    }

    pub fn push(&mut self, array: Value, record: ArrayRecord, element: &[Value]) {
        let one = self.int(1);
        self.grow(array, record, one, |this, buffer, index| this.set(record, buffer, index, element));
    }

    /// The two may be one array, so the length is read before it grows and the buffer after.
    pub fn extend(&mut self, array: Value, record: ArrayRecord, source: Value) {
        let count = self.load_one(record.parts.len, source);
        self.grow(array, record, count, |this, buffer, index| {
            let (from, zero) = (this.load_one(record.parts.data, source), this.int(0));
            this.b.act(Op::CopyElements(record.parts.element), &[buffer, index, from, zero, count]);
        });
    }

    pub fn extend_with_text(&mut self, array: Value, record: ArrayRecord, text: &[Value]) {
        self.grow(array, record, text[1], |this, buffer, index| {
            this.b.act(Op::TextToBytes(record.parts.element), &[buffer, index, text[0], text[1]]);
        });
    }

    /// What leaves an array is wiped from its buffer, or the collector would keep it alive.
    pub fn pop(&mut self, array: Value, record: ArrayRecord) -> Values {
        let length = self.load_one(record.parts.len, array);
        let has_any = self.is_nonzero(length);
        self.b.check(Fault::PopEmpty, has_any, &[]);
        let (last, buffer) = (self.b.binary_int(Binary::Sub, length, 1), self.load_one(record.parts.data, array));
        let element = self.get(record, buffer, last);
        for field in self.cx.fields(record.parts.element) {
            if self.cx.module.decls.fields[field].storage == Storage::Ref {
                let null = self.constant(Const::Null);
                self.b.act(Op::Set(field), &[buffer, last, null]);
            }
        }
        self.b.store(record.parts.len, array, last);
        element
    }

    pub fn clear(&mut self, array: Value, record: ArrayRecord) {
        if self.cx.module.decls.holds_refs(record.parts.element) {
            let contents = self.load(&[record.parts.data, record.parts.len], array);
            self.b.act(Op::Wipe(record.parts.element), &contents);
        }
        let zero = self.int(0);
        self.b.store(record.parts.len, array, zero);
    }

    pub fn slice(&mut self, array: Value, record: ArrayRecord, from: Value, to: Value) -> Value {
        let length = self.load_one(record.parts.len, array);
        let count = self.check_slice(from, to, length);
        self.new_array(record, count, |this, buffer| {
            let (source, zero) = (this.load_one(record.parts.data, array), this.int(0));
            this.b.act(Op::CopyElements(record.parts.element), &[buffer, zero, source, from, count]);
        })
    }

    pub fn bytes_of_text(&mut self, record: ArrayRecord, text: &[Value]) -> Value {
        self.new_array(record, text[1], |this, buffer| {
            let zero = this.int(0);
            this.b.act(Op::TextToBytes(record.parts.element), &[buffer, zero, text[0], text[1]]);
        })
    }

    pub fn text_of_bytes(&mut self, array: Value, record: ArrayRecord) -> Values {
        let contents = self.load(&[record.parts.data, record.parts.len], array);
        smallvec![self.b.value(Op::TextFromBytes(record.parts.element), &contents, Type::Ref), contents[1]]
    }

    /// The body of the helper behind `args()`.
    pub fn collect_args(&mut self, ty: Ty) {
        let (record, count) = (self.cx.array_record(ty), self.b.runtime(Routine::ArgCount, &[])[0]);
        let array = self.new_array(record, count, |this, buffer| {
            this.counted_loop(
                |_| count,
                |this, index, _| {
                    let argument = this.b.runtime(Routine::Arg, &[index]);
                    this.set(record, buffer, index, &argument);
                },
            );
        });
        self.b.leave(Flow::Return, &[array]);
    }
}

/// Whether a fresh buffer already holds this value in each element.
fn is_all_zeros(value: &Expr, types: &Types) -> bool {
    match &value.kind {
        ExprKind::Nil => true,
        ExprKind::Literal(Literal::Float(float)) => float.to_bits() == 0,
        ExprKind::Literal(literal) => literal.as_int() == Some(0),
        ExprKind::Tuple(parts) => parts.iter().all(|part| is_all_zeros(part, types)),
        ExprKind::Struct(fields) if types.is_value_struct(value.ty) => {
            fields.iter().all(|(_, field)| is_all_zeros(field, types))
        }
        _ => false,
    }
}
