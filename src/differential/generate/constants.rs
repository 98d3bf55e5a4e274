//! Constants: numbers, and tables of any type that a table can hold.

use super::Generator;
use super::body::Variable;
use super::types::{Type, listed};

impl Generator {
    pub(super) fn constant(&mut self) {
        let (name, left, right) = (self.fresh("K"), self.edge_int(), self.divisor());
        self.items.push(format!("const {name} = {left} {} {right};", self.random.word("+ - * / % << >> >>> ^")));
        self.globals.push(Variable { name, ty: Type::Int, is_mutable: false });
    }

    /// Declares a table or two, and gives their type.
    pub(super) fn declare_tables(&mut self, element: Type) -> Type {
        let ty = Type::Table(element.into());
        for _ in 0..self.random.between(1, 2) {
            let (name, value) = (self.fresh("T"), self.constant_of(&ty));
            self.items.push(format!("const {name}: {ty} = {value};"));
            self.globals.push(Variable { name, ty: ty.clone(), is_mutable: false });
        }
        ty
    }

    /// The name of a constant table of this type, if there is one.
    pub(super) fn table_named(&mut self, ty: &Type) -> Option<String> {
        let tables: Vec<&Variable> = self.globals.iter().filter(|it| it.ty == *ty && !it.is_mutable).collect();
        Some(self.random.pick_any(&tables)?.name.clone())
    }

    fn constant_of(&mut self, ty: &Type) -> String {
        match ty {
            Type::Tuple(parts) => format!("({})", listed(parts.iter().map(|part| self.constant_of(part)))),
            Type::Value(_, fields) => {
                let given = fields.iter().enumerate().map(|(at, field)| format!("f{at}: {}", self.constant_of(field)));
                format!("{ty}({})", listed(given))
            }
            Type::Optional(_) if self.random.percent(30) => "nil".into(),
            Type::Optional(inner) => self.constant_of(inner),
            Type::Table(_) if let Some(name) = self.table_named(ty).filter(|_| self.random.percent(30)) => name,
            Type::Table(element) if self.random.percent(20) => {
                format!("[{}; {}]", self.constant_of(element), self.random.between(1, 5))
            }
            Type::Table(element) => {
                format!("[{}]", listed((0..self.random.between(1, 4)).map(|_| self.constant_of(element))))
            }
            _ => self.scalar_literal(ty),
        }
    }
}
