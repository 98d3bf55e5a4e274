//! Places: things that are read and assigned. A place's operands are evaluated once, when it is made.

use super::body::Body;
use super::records::{ArrayRecord, Fields};
use crate::check::Ty;
use crate::check::typed::{Expr, ExprKind, LocalId};
use crate::ir::{Pos, Value, Values};

pub enum Place {
    Local(LocalId),
    Fields(Value, Fields, Pos),
    /// The index is checked at each access, because the array may have shrunk since the last.
    Element {
        array: Value,
        record: ArrayRecord,
        index: Value,
        pos: Pos,
    },
    Tuple(Vec<(Place, Ty)>),
}

impl<'p> Body<'_, 'p> {
    pub fn place(&mut self, expr: &'p Expr) -> Place {
        match &expr.kind {
            ExprKind::Local(id) => Place::Local(*id),
            ExprKind::Global(id) => {
                self.at(expr.span);
                self.check_initialized(*id);
                self.global(*id)
            }
            ExprKind::Field(object, field) => {
                let fields = self.cx.struct_field(object.ty, *field);
                Place::Fields(self.expr(object)[0], fields, self.cx.pos(object.span.after()))
            }
            ExprKind::Index(array, index) => {
                let (record, pos) = (self.cx.array_record(array.ty), self.cx.pos(array.span.after()));
                Place::Element { array: self.expr(array)[0], record, index: self.expr(index)[0], pos }
            }
            ExprKind::Tuple(parts) => Place::Tuple(parts.iter().map(|part| (self.place(part), part.ty)).collect()),
            _ => unreachable!("the checker allows no other place"),
        }
    }

    pub fn read_place(&mut self, expr: &'p Expr) -> Values {
        let place = self.place(expr);
        self.read(&place)
    }

    pub fn read(&mut self, place: &Place) -> Values {
        match *place {
            Place::Local(id) => self.read_local(id),
            Place::Fields(object, ref fields, pos) => {
                self.b.pos = pos;
                self.load(fields, object)
            }
            Place::Element { array, record, index, pos } => {
                self.b.pos = pos;
                let buffer = self.checked_buffer(array, record, index);
                self.get(record, buffer, index)
            }
            Place::Tuple(_) => unreachable!("a tuple of places is only assigned"),
        }
    }

    pub fn write(&mut self, place: &Place, mut value: &[Value]) {
        match *place {
            Place::Local(id) => self.assign(id, value),
            Place::Fields(object, ref fields, pos) => {
                self.b.pos = pos;
                fields.iter().zip(value).for_each(|(&field, &scalar)| self.b.store(field, object, scalar));
            }
            Place::Element { array, record, index, pos } => {
                self.b.pos = pos;
                let buffer = self.checked_buffer(array, record, index);
                self.set(record, buffer, index, value);
            }
            Place::Tuple(ref parts) => {
                for (part, ty) in parts {
                    let scalars = self.take(&mut value, *ty);
                    self.write(part, scalars);
                }
            }
        }
    }
}
