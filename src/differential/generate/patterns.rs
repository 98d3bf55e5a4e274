//! Patterns that nest, and the statements and expressions that test them.

use super::Generator;
use super::types::{Type, UNIT, listed, variant};

const MAX_DEPTH: usize = 3;

impl Generator {
    /// A value to match, which may be a tuple of two paths.
    fn subject(&mut self) -> Option<(String, Type)> {
        let has_cases = |ty: &Type| matches!(ty, Type::Enum(_) | Type::Optional(_) | Type::Tuple(_)) && *ty != UNIT;
        let first = self.find_path(|path| has_cases(&path.ty)).or_else(|| self.find_path(|_| true))?;
        if has_cases(&first.ty) && self.random.percent(50) {
            return Some((first.name, first.ty));
        }
        let second = self.path(&Type::Int)?;
        Some((format!("({}, {second} & 3)", first.name), Type::Tuple(vec![first.ty, Type::Int])))
    }

    /// One that may not fit. If it `binds`, its names come into scope.
    fn refutable(&mut self, ty: &Type, depth: usize, binds: bool) -> Option<String> {
        self.body.spend(2);
        Some(match ty {
            _ if depth == MAX_DEPTH => return None,
            _ if self.random.percent(15) => {
                format!("({} | {})", self.refutable(ty, depth + 1, false)?, self.refutable(ty, depth + 1, false)?)
            }
            Type::Int => self.random.word("0 1 2 3 5 -1 4294967296").into(),
            Type::Bool => self.random.word("true false").into(),
            Type::Byte => self.random.word("'a' 0 255").into(),
            Type::Str => self.random.word(r#""" "a" "12""#).into(),
            Type::Optional(_) if self.random.percent(30) => "nil".into(),
            Type::Optional(inner) => format!("({})?", self.pattern(inner, depth + 1, binds)),
            Type::Tuple(parts) => {
                let last = self.refutable(parts.last()?, depth + 1, binds)?;
                let others = parts[..parts.len() - 1].iter().map(|part| self.pattern(part, depth + 1, binds));
                format!("({}, {last})", listed(others.collect::<Vec<_>>()))
            }
            Type::Enum(index) => {
                let payloads = self.enums[*index].payloads.clone();
                let chosen = self.random.below(payloads.len());
                let parts: Vec<String> =
                    payloads[chosen].iter().map(|part| self.pattern(part, depth + 1, binds)).collect();
                variant(ty, chosen, &parts)
            }
            _ => return None,
        })
    }

    fn pattern(&mut self, ty: &Type, depth: usize, binds: bool) -> String {
        let tested = if self.random.percent(50) { self.refutable(ty, depth, binds) } else { None };
        tested.unwrap_or_else(|| if binds && self.random.percent(70) { self.bind(ty) } else { "_".into() })
    }

    /// Two alternatives that find one name in different variants, or in different parts of one.
    fn binding_alternatives(&mut self, ty: &Type) -> Option<String> {
        let &Type::Enum(index) = ty else { return None };
        let payloads = self.enums[index].payloads.clone();
        let places: Vec<(usize, usize)> = payloads
            .iter()
            .enumerate()
            .flat_map(|(variant, parts)| (0..parts.len()).map(move |part| (variant, part)))
            .collect();
        let first = self.random.pick_any(&places)?;
        let alike: Vec<_> =
            places.into_iter().filter(|it| payloads[it.0][it.1] == payloads[first.0][first.1]).collect();
        let (second, name) = (self.random.pick(&alike), self.bind(&payloads[first.0][first.1]));
        let alternatives = [first, second].map(|(chosen, named)| {
            let parts = payloads[chosen].iter().enumerate();
            let parts = parts.map(|(at, part)| if at == named { name.clone() } else { self.pattern(part, 1, false) });
            variant(ty, chosen, &parts.collect::<Vec<_>>())
        });
        Some(alternatives.join(" | "))
    }

    /// What comes before the `=>` of an arm that is not the last.
    fn arm_head(&mut self, ty: &Type) -> String {
        let shared = if self.random.percent(30) { self.binding_alternatives(ty) } else { None };
        match shared.or_else(|| self.refutable(ty, 0, true)) {
            Some(pattern) if self.random.percent(70) => pattern,
            pattern => format!("{} if {}", pattern.unwrap_or("_".into()), self.condition()),
        }
    }

    pub(super) fn match_nested(&mut self) -> Option<()> {
        let (subject, ty) = self.subject()?;
        self.line(format!("match {subject} {{"));
        for _ in 0..self.random.between(2, 4) {
            self.open(|g| format!("{} =>", g.arm_head(&ty)));
            self.close();
        }
        self.line("_ => acc += 1;");
        self.close()
    }

    /// A value, or a block that first changes a variable which the rest of the expression may have read.
    fn branch(&mut self, result: &Type) -> String {
        let changed =
            self.random.percent(30).then(|| self.find_path(|path| path.is_mutable && path.ty == Type::Int)).flatten();
        let Some(place) = changed else { return self.expr(result) };
        let (step, name) = (self.int(), self.bind(&Type::Int));
        format!("{{ let {name} = {step}; {} += {name}; {} }}", place.name, self.expr(result))
    }

    /// A `match` or an `if let` that gives a value.
    pub(super) fn choice(&mut self, result: &Type) -> Option<String> {
        let ((subject, ty), outer) = (self.subject()?, self.body.scope.len());
        if self.random.percent(30) {
            let taken = self.refutable(&ty, 0, true).map(|pattern| (pattern, self.expr(result)));
            self.body.scope.truncate(outer);
            let (pattern, value) = taken?;
            return Some(format!("(if let {pattern} = {subject} {{ {value} }} else {{ {} }})", self.expr(result)));
        }
        let mut arms = Vec::new();
        for _ in 0..self.random.between(1, 3) {
            arms.push(format!("{} => {}", self.arm_head(&ty), self.branch(result)));
            self.body.scope.truncate(outer);
        }
        Some(format!("(match {subject} {{ {}, _ => {} }})", listed(arms), self.expr(result)))
    }
}
