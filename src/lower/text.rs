//! Strings, and writing the text of a value.

use smallvec::smallvec;

use super::Helper;
use super::body::Body;
use crate::check::typed::{Call, Expr};
use crate::check::{Shape, Ty};
use crate::ir::{Callee, Const, Edge, Flow, Op, Routine, Signature, Sink, Terminator, Type, Value, Values};

impl<'p> Body<'_, 'p> {
    pub fn text(&mut self, bytes: &[u8]) -> Values {
        let text = self.cx.module.decls.texts.intern(bytes.to_vec());
        smallvec![self.constant(Const::Text(text)), self.int(bytes.len() as i64)]
    }

    pub fn text_byte(&mut self, text: &'p Expr, index: &'p Expr) -> Values {
        let (value, index) = (self.expr(text), self.expr(index)[0]);
        self.at(text.span.after());
        self.check_index(index, value[1]);
        self.b.emit(Op::TextByte, &[value[0], index], &[Type::Int])
    }

    pub fn text_slice(&mut self, text: &[Value], from: Value, to: Value) -> Values {
        let length = self.check_slice(from, to, text[1]);
        smallvec![self.b.value(Op::TextOffset, &[text[0], from], Type::Ref), length]
    }

    /// Evaluates all the arguments of a call, then writes them and the `ending`.
    pub fn write_args(&mut self, call: &'p Call, sink: Sink, ending: &str) {
        let (values, sink) = (self.exprs(&call.args), self.int(sink as i64));
        let mut rest = &values[..];
        for arg in &call.args {
            // A helper may be called here, and the start of the argument may be the position of another call.
            self.at(arg.span.after());
            let value = self.take(&mut rest, arg.ty);
            self.write_value(sink, arg.ty, value);
        }
        self.at(call.site);
        self.write_literal(sink, ending);
    }

    pub fn panic_unless(&mut self, condition: Value, message: &str) {
        let (failed, passed, sink) = (self.new_block(), self.new_block(), self.int(Sink::Scratch as i64));
        self.branch(condition, passed, failed);
        self.enter(failed);
        self.write_literal(sink, message);
        self.b.leave(Flow::Panic, &[]);
        self.enter(passed);
    }

    fn write_value(&mut self, sink: Value, ty: Ty, value: &[Value]) {
        let op = match ty {
            Ty::INT => Op::Runtime(Routine::WriteInt),
            Ty::FLOAT => Op::Runtime(Routine::WriteFloat),
            Ty::BYTE => Op::Runtime(Routine::WriteByte),
            Ty::STR => Op::Runtime(Routine::WriteText),
            _ => Op::Call(Callee::Direct(self.cx.helper(Helper::Write(ty), |cx| {
                let signature = Signature { params: cx.scalars(&[Ty::INT, ty]), results: Vec::new() };
                (format!("text.write[{}]", cx.names.of_type(ty)), signature)
            }))),
        };
        self.b.act(op, &[&[sink], value].concat());
    }

    fn write_literal(&mut self, sink: Value, literal: &str) {
        let (ty, value) = match *literal.as_bytes() {
            [] => return,
            [byte] => (Ty::BYTE, smallvec![self.int(byte.into())]),
            ref bytes => (Ty::STR, self.text(bytes)),
        };
        self.write_value(sink, ty, &value);
    }

    /// The body of the helper that writes a value of this type.
    pub fn writer(&mut self, sink: Value, ty: Ty, value: &[Value]) {
        match self.cx.program.types.shape(ty) {
            Shape::Tuple => self.write_tuple(sink, ty, value),
            Shape::Array => self.write_array(sink, ty, value[0]),
            Shape::Optional => self.write_optional(sink, ty, value),
            Shape::Enum(_) => self.write_variant(sink, ty, value[0]),
            _ => {
                let words = self.text(b"true").into_iter().zip(self.text(b"false"));
                let word: Values = words.map(|(yes, no)| self.b.select(value[0], yes, no)).collect();
                self.write_value(sink, Ty::STR, &word);
            }
        }
        self.b.leave(Flow::Return, &[]);
    }

    fn write_tuple(&mut self, sink: Value, ty: Ty, mut value: &[Value]) {
        self.write_literal(sink, "(");
        for (index, &part) in self.cx.program.types.parts(ty).iter().enumerate() {
            self.write_literal(sink, if index > 0 { ", " } else { "" });
            let field = self.take(&mut value, part);
            self.write_value(sink, part, field);
        }
        self.write_literal(sink, ")");
    }

    fn write_array(&mut self, sink: Value, ty: Ty, array: Value) {
        let record = self.cx.array_record(ty);
        let (length, buffer) = (self.load_one(record.parts.len, array), self.load_one(record.parts.data, array));
        self.write_literal(sink, "[");
        self.counted_loop(
            |_| length,
            |this, index, _| {
                let (mut comma, is_later, nothing) = (this.text(b", "), this.is_nonzero(index), this.int(0));
                comma[1] = this.b.select(is_later, comma[1], nothing);
                this.write_value(sink, Ty::STR, &comma);
                let element = this.get(record, buffer, index);
                this.write_value(sink, this.cx.program.types.parts(ty)[0], &element);
            },
        );
        self.write_literal(sink, "]");
    }

    fn write_optional(&mut self, sink: Value, ty: Ty, value: &[Value]) {
        let (present, inner, absent) = (self.is_present(ty, value), self.unwrapped(ty, value), self.new_block());
        self.guard(present, Edge::new(absent, &[]));
        self.write_value(sink, self.cx.program.types.parts(ty)[0], inner);
        self.b.leave(Flow::Return, &[]);
        self.enter(absent);
        self.write_literal(sink, "nil");
    }

    fn write_variant(&mut self, sink: Value, ty: Ty, tag: Value) {
        let (program, join) = (self.cx.program, self.join_for(Ty::STR));
        let names = program.types.nominal(ty).members.iter().map(|&name| program.names[name].as_bytes());
        let mut cases: Vec<_> = (0..).zip(names.map(|name| Edge::new(join, &self.text(name)))).collect();
        let (_, last) = cases.pop().expect("an enum has a variant");
        let choice =
            if cases.is_empty() { Terminator::jump(last) } else { Terminator::switch(tag, cases, last, self.b.pos) };
        self.b.terminate(choice);
        let name = self.enter(join);
        self.write_value(sink, Ty::STR, &name);
    }
}
