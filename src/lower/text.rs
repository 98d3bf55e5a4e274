//! Strings, and writing the text of a value.

use smallvec::smallvec;

use super::Helper;
use super::body::Body;
use crate::check::typed::{Call, Expr};
use crate::check::{Shape, Ty};
use crate::ir::{Callee, Const, Edge, Flow, Op, Routine, Signature, Sink, Terminator, Type, Value, Values};
use crate::syntax::Name;

/// Where text goes, and how.
#[derive(Clone, Copy)]
pub struct Out {
    pub sink: Value,
    /// Two values that differ must then look different: a `str` is quoted, and a `byte` is a number.
    pub is_exact: bool,
}

impl Out {
    fn plain(self) -> Out {
        Out { is_exact: false, ..self }
    }
}

impl<'p> Body<'_, 'p> {
    pub fn out(&mut self, sink: Sink) -> Out {
        Out { sink: self.int(sink as i64), is_exact: false }
    }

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
        let (values, out) = (self.exprs(&call.args), self.out(sink));
        self.write_evaluated(out, &call.args, &values);
        self.at(call.site);
        self.write_literal(out, ending);
    }

    pub fn write_evaluated(&mut self, out: Out, args: &[Expr], mut values: &[Value]) {
        for arg in args {
            // A helper may be called here, and the start of the argument may be the position of another call.
            self.at(arg.span.after());
            let value = self.take(&mut values, arg.ty);
            self.write_value(out, arg.ty, value);
        }
    }

    pub fn panic_unless(&mut self, condition: Value, message: &str) {
        let (failed, passed, out) = (self.new_block(), self.new_block(), self.out(Sink::Scratch));
        self.branch(condition, passed, failed);
        self.enter(failed);
        self.write_literal(out, message);
        self.b.leave(Flow::Panic, &[]);
        self.enter(passed);
    }

    pub fn write_value(&mut self, out: Out, ty: Ty, value: &[Value]) {
        let op = match ty {
            Ty::INT => Op::Runtime(Routine::WriteInt),
            Ty::FLOAT => Op::Runtime(Routine::WriteFloat),
            Ty::BYTE => Op::Runtime(if out.is_exact { Routine::WriteInt } else { Routine::WriteByte }),
            Ty::STR if !out.is_exact => Op::Runtime(Routine::WriteText),
            _ => Op::Call(Callee::Direct(self.cx.helper(Helper::Write(ty, out.is_exact), |cx| {
                let signature = Signature { params: cx.scalars(&[Ty::INT, ty]), results: Vec::new() };
                (format!("text.{}[{}]", if out.is_exact { "show" } else { "write" }, cx.names.of_type(ty)), signature)
            }))),
        };
        self.b.act(op, &[&[out.sink], value].concat());
    }

    pub fn write_literal(&mut self, out: Out, literal: &str) {
        let (ty, value) = match *literal.as_bytes() {
            [] => return,
            [byte] => (Ty::BYTE, smallvec![self.int(byte.into())]),
            ref bytes => (Ty::STR, self.text(bytes)),
        };
        self.write_value(out.plain(), ty, &value);
    }

    /// The body of the helper that writes a value of this type.
    pub fn writer(&mut self, out: Out, ty: Ty, value: &[Value]) {
        match self.cx.program.types.shape(ty) {
            Shape::Tuple => self.write_parts(out, "", self.cx.program.types.parts(ty), &[], value),
            Shape::Struct(_) => self.write_struct(out, ty, value),
            Shape::Str => self.write_quoted(out, value),
            Shape::Array => self.write_array(out, ty, value[0]),
            Shape::Optional => self.write_optional(out, ty, value),
            Shape::Enum(_) => self.write_enum(out, ty, value),
            _ => {
                let words = self.text(b"true").into_iter().zip(self.text(b"false"));
                let word: Values = words.map(|(yes, no)| self.b.select(value[0], yes, no)).collect();
                self.write_value(out.plain(), Ty::STR, &word);
            }
        }
        self.b.leave(Flow::Return, &[]);
    }

    fn write_quoted(&mut self, out: Out, text: &[Value]) {
        const ESCAPES: [(u8, &str); 5] =
            [(b'\n', "\\n"), (b'\r', "\\r"), (b'\t', "\\t"), (b'"', "\\\""), (b'\\', "\\\\")];
        self.write_literal(out, "\"");
        self.counted_loop(
            |_| text[1],
            |this, index, _| {
                let byte = this.b.value(Op::TextByte, &[text[0], index], Type::Int);
                let (join, start, one) =
                    (this.join_for(Ty::STR), this.b.value(Op::TextOffset, &[text[0], index], Type::Ref), this.int(1));
                let cases = ESCAPES.map(|(byte, escape)| (byte.into(), Edge::new(join, &this.text(escape.as_bytes()))));
                this.b.terminate(Terminator::switch(byte, cases.into(), Edge::new(join, &[start, one]), this.b.pos));
                let shown = this.enter(join);
                this.write_value(out.plain(), Ty::STR, &shown);
            },
        );
        self.write_literal(out, "\"");
    }

    /// `name(a, b)`, or with labels `name(x: a, y: b)`.
    fn write_parts(&mut self, out: Out, name: &str, types: &[Ty], labels: &[Name], mut value: &[Value]) {
        let mut text = format!("{name}(");
        for (index, &ty) in types.iter().enumerate() {
            text += if index > 0 { ", " } else { "" };
            text.extend(labels.get(index).map(|&label| format!("{}: ", &self.cx.program.names[label])));
            self.write_literal(out, &std::mem::take(&mut text));
            let part = self.take(&mut value, ty);
            self.write_value(out, ty, part);
        }
        self.write_literal(out, &text);
        self.write_literal(out, ")");
    }

    /// One that is met again inside its own text is `Name(...)` there.
    fn write_struct(&mut self, out: Out, ty: Ty, value: &[Value]) {
        let (program, mark) = (self.cx.program, self.cx.writing_mark(ty));
        let nominal = program.types.nominal(ty);
        let name = &program.names[nominal.name];
        if let Some(mark) = mark {
            let (is_open, first_time) = (self.load_one(mark, value[0]), self.new_block());
            self.guard(is_open, Edge::new(first_time, &[]));
            self.write_literal(out, &format!("{name}(...)"));
            self.b.leave(Flow::Return, &[]);
            self.enter(first_time);
        }
        let set_mark = |this: &mut Self, to| {
            let to = this.constant(Const::Bool(to));
            mark.into_iter().for_each(|mark| this.b.store(mark, value[0], to));
        };
        set_mark(self, true);
        let fields = self.struct_scalars(ty, value);
        self.write_parts(out, name, &program.types.fields(ty), &nominal.members, &fields);
        set_mark(self, false);
    }

    fn write_enum(&mut self, out: Out, ty: Ty, value: &[Value]) {
        let program = self.cx.program;
        if !program.types.is_plain_enum(ty) {
            self.for_each_payload(ty, value[0], |this, variant| {
                let (name, payload) = (program.types.nominal(ty).members[variant], this.payload(ty, variant, value));
                this.write_parts(out, &program.names[name], &program.types.members(ty)[variant], &[], &payload);
                this.b.leave(Flow::Return, &[]);
            });
        }
        self.write_variant(out, ty, value[0]);
    }

    fn write_array(&mut self, out: Out, ty: Ty, array: Value) {
        let record = self.cx.array_record(ty);
        let (length, buffer) = (self.load_one(record.parts.len, array), self.load_one(record.parts.data, array));
        self.write_literal(out, "[");
        self.counted_loop(
            |_| length,
            |this, index, _| {
                let (mut comma, is_later, nothing) = (this.text(b", "), this.is_nonzero(index), this.int(0));
                comma[1] = this.b.select(is_later, comma[1], nothing);
                this.write_value(out.plain(), Ty::STR, &comma);
                let element = this.get(record, buffer, index);
                this.write_value(out, this.cx.program.types.parts(ty)[0], &element);
            },
        );
        self.write_literal(out, "]");
    }

    fn write_optional(&mut self, out: Out, ty: Ty, value: &[Value]) {
        let (present, inner, absent) = (self.is_present(ty, value), self.unwrapped(ty, value), self.new_block());
        self.guard(present, Edge::new(absent, &[]));
        let held = self.cx.program.types.parts(ty)[0];
        self.write_value(out, held, inner);
        // As its pattern is written, or a present `nil` would look like `nil`.
        self.write_literal(
            out,
            if out.is_exact && self.cx.program.types.shape(held) == Shape::Optional { "?" } else { "" },
        );
        self.b.leave(Flow::Return, &[]);
        self.enter(absent);
        self.write_literal(out, "nil");
    }

    fn write_variant(&mut self, out: Out, ty: Ty, tag: Value) {
        let (program, join) = (self.cx.program, self.join_for(Ty::STR));
        let names = program.types.nominal(ty).members.iter().map(|&name| program.names[name].as_bytes());
        let mut cases: Vec<_> = (0..).zip(names.map(|name| Edge::new(join, &self.text(name)))).collect();
        let (_, last) = cases.pop().expect("an enum has a variant");
        let choice =
            if cases.is_empty() { Terminator::jump(last) } else { Terminator::switch(tag, cases, last, self.b.pos) };
        self.b.terminate(choice);
        let name = self.enter(join);
        self.write_value(out.plain(), Ty::STR, &name);
    }
}
