//! Places: things that are read and assigned. A place's operands are evaluated once, when it is made.

use std::ops::Range;

use super::body::Body;
use super::records::{ArrayRecord, Fields};
use crate::check::Ty;
use crate::check::typed::{Expr, ExprKind};
use crate::ir::{Op, Pos, Value, Values};

pub enum Place {
    /// The scalars of a `var`, or of a field of one.
    Variables(Values),
    /// A `let`, or any other value that is only read.
    Fixed(Values),
    Fields(Value, Fields, Pos),
    /// The index is checked at each access, because the array may have shrunk since the last.
    Element {
        array: Value,
        record: ArrayRecord,
        /// All of an element's, or those of one field of it.
        fields: Fields,
        index: Value,
        pos: Pos,
    },
    Tuple(Vec<(Place, Ty)>),
}

impl Place {
    /// The place of some of its scalars. So a field of a value struct is read and written without the others.
    fn narrow(mut self, to: Range<usize>) -> Place {
        match &mut self {
            Place::Variables(values) | Place::Fixed(values) => *values = values[to].into(),
            Place::Fields(_, fields, _) | Place::Element { fields, .. } => *fields = fields[to].into(),
            Place::Tuple(_) => unreachable!("a tuple of places is no struct"),
        }
        self
    }
}

impl<'p> Body<'_, 'p> {
    pub fn place(&mut self, expr: &'p Expr) -> Place {
        match &expr.kind {
            ExprKind::Local(id) if self.local(*id).mutable => Place::Variables(self.variables[*id].clone()),
            ExprKind::Local(id) => Place::Fixed(self.variables[*id].clone()),
            ExprKind::Global(id) => {
                self.at(expr.span);
                self.check_initialized(*id);
                self.global(*id)
            }
            ExprKind::Field(whole, field) if self.cx.program.types.is_value_struct(whole.ty) => {
                self.place(whole).narrow(self.cx.layouts.of(whole.ty).fields[*field].clone())
            }
            ExprKind::Field(object, field) => {
                let fields = self.cx.struct_field(object.ty, *field);
                Place::Fields(self.expr(object)[0], fields, self.cx.pos(object.span.after()))
            }
            ExprKind::Index(array, index) => {
                let (record, pos) = (self.cx.array_record(array.ty), self.cx.pos(array.span.after()));
                let fields = self.cx.fields(record.parts.element);
                Place::Element { array: self.expr(array)[0], record, fields, index: self.expr(index)[0], pos }
            }
            ExprKind::Tuple(parts) => Place::Tuple(parts.iter().map(|part| (self.place(part), part.ty)).collect()),
            _ => Place::Fixed(self.expr(expr)),
        }
    }

    /// Those of all the fields of a struct of either kind.
    pub fn struct_scalars(&mut self, ty: Ty, value: &[Value]) -> Values {
        let types = &self.cx.program.types;
        if types.is_value_struct(ty) {
            return value.into();
        }
        let fields: Fields = (0..types.members(ty).len()).flat_map(|field| self.cx.struct_field(ty, field)).collect();
        self.load(&fields, value[0])
    }

    pub fn read_place(&mut self, expr: &'p Expr) -> Values {
        let place = self.place(expr);
        self.read(&place)
    }

    pub fn read(&mut self, place: &Place) -> Values {
        match *place {
            // Through a copy, so that a later assignment cannot change the value that was read.
            Place::Variables(ref variables) => {
                variables.iter().map(|&it| self.b.value(Op::Copy, &[it], self.b.function.ty(it))).collect()
            }
            Place::Fixed(ref values) => values.clone(),
            Place::Fields(object, ref fields, pos) => {
                self.b.pos = pos;
                self.load(fields, object)
            }
            Place::Element { array, record, ref fields, index, pos } => {
                self.b.pos = pos;
                let buffer = self.checked_buffer(array, record, index);
                self.get_fields(fields, buffer, index)
            }
            Place::Tuple(_) => unreachable!("a tuple of places is only assigned"),
        }
    }

    pub fn write(&mut self, place: &Place, mut value: &[Value]) {
        match *place {
            Place::Variables(ref variables) => {
                for (&variable, &scalar) in variables.iter().zip(value) {
                    self.show_assignment(variable, scalar);
                    self.b.assign(variable, scalar);
                }
            }
            Place::Fixed(_) => unreachable!("the checker allows no assignment to it"),
            Place::Fields(object, ref fields, pos) => {
                self.b.pos = pos;
                fields.iter().zip(value).for_each(|(&field, &scalar)| self.b.store(field, object, scalar));
            }
            Place::Element { array, record, ref fields, index, pos } => {
                self.b.pos = pos;
                let buffer = self.checked_buffer(array, record, index);
                self.set_fields(fields, buffer, index, value);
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
