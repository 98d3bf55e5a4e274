//! Expressions of any type. Each has a type of its own, and is in parentheses unless it can stand as an operand.

use super::Generator;
use super::body::{Body, Callable, Form, VALUE_COST};
use super::types::{Type, listed, variant};

impl Generator {
    /// A whole expression, of a few operators.
    pub(super) fn value(&mut self, ty: &Type) -> String {
        self.body.operators_left = self.random.between(1, 3);
        self.expr(ty)
    }

    /// As [`value`](Generator::value), where the type is expected and so conversions apply.
    pub(super) fn expected_value(&mut self, ty: &Type) -> String {
        self.body.operators_left = self.random.between(1, 3);
        self.expected(ty)
    }

    pub(super) fn int(&mut self) -> String {
        self.expr(&Type::Int)
    }

    pub(super) fn expr(&mut self, ty: &Type) -> String {
        self.body.spend(1);
        let mut made = None;
        if self.body.operators_left > 0 && self.random.percent(85) {
            self.body.operators_left -= 1;
            made = if self.random.percent(60) { self.operation(ty) } else { None }.or_else(|| self.compound(ty));
        }
        made.or_else(|| if self.random.percent(80) { self.path(ty) } else { None }).unwrap_or_else(|| self.literal(ty))
    }

    pub(super) fn expected(&mut self, ty: &Type) -> String {
        match ty {
            Type::Optional(_) if self.random.percent(20) => "nil".into(),
            Type::Optional(inner) if !matches!(**inner, Type::Optional(_)) && self.random.percent(50) => {
                // A type that holds itself must not be built for ever.
                self.path(inner).unwrap_or_else(|| if inner.has_text() { self.expr(inner) } else { "nil".into() })
            }
            Type::Byte if self.random.percent(20) => self.random.word("0 1 127 128 255").into(),
            Type::Function(param, result) if self.random.percent(40) => self.function_value(param, result, true),
            _ => self.expr(ty),
        }
    }

    /// The forms that every type has.
    fn compound(&mut self, ty: &Type) -> Option<String> {
        self.produce(
            &[
                (12, Generator::call_giving),
                (8, Generator::call_of_self),
                (5, Generator::call_of_value),
                (4, Generator::resumed),
                (4, Generator::awaited),
                (2, |g, ty| Some(format!("(if {} {{ {} }} else {{ {} }})", g.condition(), g.expr(ty), g.expr(ty)))),
                (1, |g, ty| Some(format!("either({}, {}, {})", g.condition(), g.expr(ty), g.expr(ty)))),
                (3, |g, ty| Some(format!("({} ?? {})", g.path(&ty.optional())?, g.expr(ty)))),
                (4, Generator::choice),
                (6, |g, ty| {
                    g.body.result.as_ref().filter(|result| matches!(result, Type::Optional(_)))?;
                    Some(format!("({}?)", g.path(&ty.optional()).unwrap_or_else(|| g.literal(&ty.optional()))))
                }),
                (2, |g, ty| Some(format!("shorten({})", g.path(&ty.array())?))),
            ],
            ty,
        )
    }

    /// A new value.
    pub(super) fn literal(&mut self, ty: &Type) -> String {
        match ty {
            Type::Int | Type::Float | Type::Bool | Type::Byte | Type::Str => self.scalar_literal(ty),
            Type::Tuple(parts) => format!("({})", listed(parts.iter().map(|part| self.expr(part)))),
            Type::Optional(inner) => format!("maybe({}, {})", self.condition(), self.expr(inner)),
            Type::Array(element) if self.random.percent(30) => {
                self.body.spend(30);
                let length = if self.dares() { "input - 6" } else { self.random.word("1 3 input") };
                format!("[{}; {length}]", self.expr(element))
            }
            Type::Array(element) => format!("[{}]", listed((0..self.random.between(1, 3)).map(|_| self.expr(element)))),
            Type::Table(_) if let Some(name) = self.table_named(ty).filter(|_| self.random.percent(70)) => name,
            Type::Table(element) => self.literal(&element.array()),
            Type::Struct(index) | Type::Value(index, _) => {
                let fields = self.structs[*index].fields.clone().into_iter().enumerate();
                let mut given: Vec<_> =
                    fields.map(|(at, field)| format!("f{at}: {}", self.part(ty, &field, None))).collect();
                let first = self.random.below(given.len());
                given.rotate_left(first);
                format!("{ty}({})", listed(given))
            }
            Type::Enum(index) => {
                let payloads = self.enums[*index].payloads.clone();
                let chosen = self.random.below(payloads.len());
                let is_recursive = payloads[chosen].contains(ty);
                let existing = if is_recursive { self.path(ty) } else { None };
                let chosen = if is_recursive && existing.is_none() { 0 } else { chosen };
                let parts = payloads[chosen].iter().map(|part| self.part(ty, part, existing.as_deref()));
                variant(ty, chosen, &parts.collect::<Vec<_>>())
            }
            Type::Function(param, result) => self.function_value(param, result, false),
            Type::Coro(yields, result) => self.new_coroutine(yields, result),
        }
    }

    /// A field or payload. One of the type of its `whole` is an existing value, so that building ends.
    /// The search for one is random and may fail, so a part that cannot be `nil` needs an `existing` one.
    fn part(&mut self, whole: &Type, part: &Type, existing: Option<&str>) -> String {
        if part == whole || *part == whole.optional() {
            return self.path(whole).unwrap_or(existing.unwrap_or("nil").into());
        }
        self.expected(part)
    }

    fn function_value(&mut self, param: &Type, result: &Type, is_expected: bool) -> String {
        let fits = |callable: &&Callable| {
            let is_leaf = callable.form == Form::Plain && !callable.calls_values && callable.cost <= 2 * VALUE_COST;
            is_leaf && callable.params == std::slice::from_ref(param) && callable.result == *result
        };
        let named: Vec<String> = self.callables.iter().filter(fits).map(|callable| callable.name.clone()).collect();
        if !named.is_empty() && self.random.percent(60) {
            return self.random.pick(&named);
        }
        let scope = self.body.scope.iter().filter(|variable| !variable.is_mutable).cloned().collect();
        let mut name = String::new();
        let closure = self.within(Body { scope, ..Body::leaf() }, |g| {
            name = g.bind(param);
            if g.random.percent(20) {
                let digest = g.digest(param, &name);
                g.line(format!("trace = trace * 3 + {digest};"));
            }
            g.body.operators_left = usize::from(result.has_text());
            let returned = g.expected(result);
            g.line(format!("return {returned};"));
        });
        let signature = if is_expected { format!("({name})") } else { format!("({name}: {param}) -> {result}") };
        format!("(fn{signature} {{ {} }})", closure.lines.join(" "))
    }

    /// One of the callables that the body can afford, those that nothing calls yet first.
    pub(super) fn find_callable(&mut self, is_wanted: impl Fn(&Type) -> bool) -> Option<usize> {
        let weight = |callable: &Callable| match is_wanted(&callable.result) && self.body.can_call(callable) {
            true if callable.is_called => 1,
            true => 4,
            false => 0,
        };
        let weights: Vec<usize> = self.callables.iter().map(weight).collect();
        self.random.weighted(&weights)
    }

    pub(super) fn call_giving(&mut self, ty: &Type) -> Option<String> {
        let index = self.find_callable(|result| result == ty)?;
        Some(self.call(index))
    }

    pub(super) fn call(&mut self, index: usize) -> String {
        self.callables[index].is_called = true;
        let Callable { name, params, form, cost, calls_values, .. } = self.callables[index].clone();
        self.body.spend(cost);
        self.body.calls_values |= calls_values;
        match form {
            Form::Plain => format!("{name}({})", self.arguments(None, &params)),
            Form::Method => format!("{}.{name}({})", self.expr(&params[0]), self.arguments(None, &params[1..])),
            Form::Recursive => {
                let depth = self.random.pick(&["2", "3", "input % 4", "input / 3"]);
                format!("{name}({})", self.arguments(Some(depth), &params))
            }
        }
    }

    pub(super) fn call_of_self(&mut self, ty: &Type) -> Option<String> {
        let (own, calls_left) = self.body.recursion.as_mut()?;
        if own.result != *ty || *calls_left == 0 || self.body.iterations > 1 {
            return None;
        }
        *calls_left -= 1;
        let Callable { name, params, .. } = own.clone();
        Some(format!("{name}({})", self.arguments(Some("depth - 1"), &params)))
    }

    fn arguments(&mut self, depth: Option<&str>, params: &[Type]) -> String {
        listed(depth.map(String::from).into_iter().chain(params.iter().map(|param| self.expected(param))))
    }

    pub(super) fn call_of_value(&mut self, ty: &Type) -> Option<String> {
        let callee = self.find_path(|path| matches!(&path.ty, Type::Function(_, result) if **result == *ty))?;
        let Type::Function(param, _) = &callee.ty else { return None };
        self.body.call_values(1)?;
        Some(format!("{}({})", callee.name, self.expected(param)))
    }
}
