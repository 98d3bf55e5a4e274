//! Paths from a variable, through fields and elements, to a value. Evaluating one changes nothing.

use super::Generator;
use super::body::Variable;
use super::types::Type;

const MAX_STEPS: usize = 2;

impl Generator {
    /// A path to a value of a type that is wanted, as a variable whose name is the path.
    pub(super) fn find_path(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let mut level: Vec<Variable> = self.globals.iter().chain(&self.body.scope).cloned().collect();
        // The latest names are the likeliest to vary, and the least likely to have been used.
        let recent = self.body.scope.iter().rev().take(3).cloned();
        level.extend(recent.clone().chain(recent));
        let mut found = Vec::new();
        for _ in 0..=MAX_STEPS {
            found.extend(level.iter().filter(|path| is_wanted(path)).cloned());
            level = level.iter().flat_map(|path| self.steps_from(path)).collect();
        }
        self.random.pick_any(&found)
    }

    pub(super) fn path(&mut self, ty: &Type) -> Option<String> {
        self.body.spend(3);
        Some(self.find_path(|path| path.ty == *ty)?.name)
    }

    fn steps_from(&mut self, Variable { name, ty, is_mutable }: &Variable) -> Vec<Variable> {
        let step = |name, ty: &Type, is_mutable| Variable { name, ty: ty.clone(), is_mutable };
        match ty {
            Type::Tuple(parts) => {
                parts.iter().enumerate().map(|(index, part)| step(format!("{name}.{index}"), part, false)).collect()
            }
            Type::Struct(index) | Type::Value(index, _) => {
                let is_place = *is_mutable || matches!(ty, Type::Struct(_));
                let fields = self.structs[*index].fields.iter().enumerate();
                fields.map(|(index, field)| step(format!("{name}.f{index}"), field, is_place)).collect()
            }
            Type::Array(element) => vec![step(format!("{name}[{}]", self.index_into(name)), element, true)],
            Type::Table(element) => vec![step(format!("{name}[{}]", self.index_into(name)), element, false)],
            Type::Optional(inner) if self.dares() => vec![step(format!("{name}!"), inner, false)],
            _ => Vec::new(),
        }
    }

    fn index_into(&mut self, array: &str) -> String {
        let ints: Vec<&Variable> = self.body.scope.iter().filter(|variable| variable.ty == Type::Int).collect();
        let int = self.random.pick_any(&ints).map_or("input".to_owned(), |variable| variable.name.clone());
        match self.random.below(4) {
            _ if self.dares() => format!("{int} % 5"),
            0 => "0".into(),
            1 => format!("{array}.len() - 1"),
            _ => format!("({int} & 63) % {array}.len()"),
        }
    }
}
