//! Literals and constants as IR constants, and the tables that they point to.

use super::Lowering;
use crate::check::Ty;
use crate::check::typed::{Constant, Literal, TableId};
use crate::ir::{Const, Table};

/// The tables that have been declared, and whose cells are still to be filled in.
type Unfilled = Vec<(TableId, Table)>;

impl Lowering<'_> {
    /// Adds the scalars of a literal.
    pub(super) fn spread_literal(&mut self, literal: &Literal, scalars: &mut Vec<Const>) {
        match *literal {
            Literal::Int(value) => scalars.push(Const::Int(value)),
            Literal::Float(value) => scalars.push(Const::float(value)),
            Literal::Bool(value) => scalars.push(Const::Bool(value)),
            Literal::Byte(value) => scalars.push(Const::Int(value.into())),
            Literal::Str(ref text) => {
                scalars.extend([
                    Const::Text(self.module.decls.texts.intern(text.to_vec())),
                    Const::Int(text.len() as i64),
                ]);
            }
        }
    }

    pub(super) fn scalars_of_constant(&mut self, constant: &Constant, ty: Ty) -> Vec<Const> {
        let (mut scalars, mut unfilled) = (Vec::new(), Vec::new());
        self.spread(constant, ty, &mut scalars, &mut unfilled);
        while let Some((id, table)) = unfilled.pop() {
            let (source, mut cells) = (&self.program.tables[id], Vec::new());
            for element in &source.elements {
                self.spread(element, self.program.types.parts(source.ty)[0], &mut cells, &mut unfilled);
            }
            self.module.decls.tables[table].cells = cells;
        }
        scalars
    }

    /// Adds the scalars of a value, as [`layout`](super::layout) has them.
    fn spread(&mut self, constant: &Constant, ty: Ty, scalars: &mut Vec<Const>, unfilled: &mut Unfilled) {
        let types = &self.program.types;
        match constant {
            Constant::Scalar(literal) => self.spread_literal(literal, scalars),
            Constant::Nil => scalars.extend(self.scalars(&[ty]).into_iter().map(Const::zero)),
            Constant::Present(value) => {
                let inner = types.parts(ty)[0];
                scalars.extend(self.layouts.of(inner).niche.is_none().then_some(Const::Bool(true)));
                self.spread(value, inner, scalars, unfilled);
            }
            Constant::Fields(fields) => {
                fields.iter().zip(types.fields(ty)).for_each(|(field, ty)| self.spread(field, ty, scalars, unfilled));
            }
            Constant::Variant(variant) => {
                scalars.push(Const::Int(*variant as i64));
                scalars.extend(self.scalars(&[ty]).into_iter().skip(1).map(Const::zero));
            }
            Constant::Table(id) => scalars.push(Const::Table(self.table(*id, unfilled))),
        }
    }

    fn table(&mut self, id: TableId, unfilled: &mut Unfilled) -> Table {
        if let Some(table) = self.tables[id] {
            return table;
        }
        let source = &self.program.tables[id];
        let (name, array) = (self.names.tables.claim(&self.program.names[source.name]), self.array_record(source.ty));
        let table = self.module.decls.add_table(name, array.record, source.elements.len() as u32);
        unfilled.push((id, table));
        *self.tables[id].insert(table)
    }
}
