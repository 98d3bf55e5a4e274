//! The items of a program, from its globals to `main`.

use super::body::{Body, Callable, Form, Variable};
use super::coroutines::Handle;
use super::types::{Type, listed};
use super::{Generator, INPUT};

const FUNCTION_BUDGET: usize = 2500;
const MAIN_BUDGET: usize = 25_000;
/// A recursive function starts at a depth of at most 3, and calls itself from at most two places.
const MOST_ACTIVATIONS: usize = 8;

impl Generator {
    pub(super) fn program(&mut self) {
        self.items.push(format!("var input = if args().len() > 0 {{ parse_int(args()[0])! }} else {{ {INPUT} }};"));
        self.items.push("var trace = 0;".into());
        self.globals.push(Variable { name: "input".into(), ty: Type::Int, is_mutable: false });
        for _ in 0..self.random.between(1, 4) {
            self.add_type();
        }
        if self.random.percent(30) {
            self.constant();
        }
        for _ in 0..self.random.below(3) {
            self.global();
        }
        let scenario_share = self.random.pick(&[0, 40, 40, 70]);
        for _ in 0..self.random.between(3, 4) {
            if self.random.percent(scenario_share) { self.scenario() } else { self.function() }
        }
        self.main();
    }

    fn global(&mut self) {
        let (name, ty) = (self.fresh("g"), self.any_type());
        self.body = Body::leaf();
        let value = self.expected_value(&ty);
        self.items.push(format!("var {name}: {ty} = {value};"));
        self.globals.push(Variable { name, ty, is_mutable: true });
    }

    pub(super) fn attribute(&mut self) -> &'static str {
        self.random.pick(&["", "", "", "", "", "", "", "@inline ", "@noinline ", "@noinline ", "@cold "])
    }

    fn function(&mut self) {
        let count = if self.random.percent(5) { 10 } else { self.random.between(1, 3) };
        let params: Vec<Type> = (0..count).map(|_| self.any_type()).collect();
        let (yields, result) = self.outputs();
        let form = match params[0] {
            Type::Struct(_) | Type::Value(..) | Type::Enum(_) if self.random.percent(50) => Form::Method,
            _ if self.random.percent(25) => Form::Recursive,
            _ => Form::Plain,
        };
        let mut callable = Callable {
            name: self.fresh(if yields.is_some() { "co" } else { "fun" }),
            params,
            result: yields.as_ref().map_or(result.clone(), |yields| Type::coro(yields, &result)),
            form,
            cost: 0,
            calls_values: false,
            is_called: false,
        };
        let activations = if form == Form::Recursive { MOST_ACTIVATIONS } else { 1 };
        let mut body = Body::new(FUNCTION_BUDGET / activations.min(4), self.random.between(1, 6));
        (body.yields, body.result) = (yields, Some(result.clone()));
        let body = self.within(body, |g| {
            g.header(&callable, &result);
            g.contents(&callable, &result);
        });
        (callable.cost, callable.calls_values) = ((body.spent + 10) * activations, body.calls_values);
        let text = body.lines.join("\n");
        self.items.push(if form == Form::Method {
            format!("impl {} {{\n{text}\n}}", callable.params[0])
        } else {
            text
        });
        self.callables.push(callable);
    }

    /// What a function yields, if it is a coroutine, and its result.
    fn outputs(&mut self) -> (Option<Type>, Type) {
        if self.random.percent(50) {
            return (None, self.result_type());
        }
        match self.palette.iter().find(|ty| matches!(ty, Type::Coro(..))).cloned() {
            Some(Type::Coro(yields, result)) if self.random.percent(60) => (Some(*yields), *result),
            _ => (Some(self.yield_type()), self.result_type()),
        }
    }

    fn header(&mut self, Callable { name, params, form, .. }: &Callable, result: &Type) {
        let mut declared: Vec<String> = params.iter().map(|ty| format!("{}: {ty}", self.bind(ty))).collect();
        match form {
            Form::Plain => {}
            Form::Method => (declared[0], self.body.scope[0].name) = ("self".into(), "self".into()),
            Form::Recursive => {
                declared.insert(0, "depth: int".into());
                self.body.declare("depth", &Type::Int, false);
            }
        }
        let fits_c = |ty: &Type| matches!(ty, Type::Int | Type::Float | Type::Bool | Type::Byte);
        let is_exported = params.iter().chain([result]).all(fits_c) && self.random.percent(15);
        let (attribute, declared) = (self.attribute(), listed(declared));
        self.line(match &self.body.yields {
            Some(yields) => format!("{attribute}coro {name}({declared}) yields {yields} -> {result} {{"),
            None if is_exported => format!("{attribute}export fn {name}({declared}) -> {result} {{"),
            None => format!("{attribute}fn {name}({declared}) -> {result} {{"),
        });
    }

    fn contents(&mut self, callable: &Callable, result: &Type) {
        if callable.form == Form::Recursive {
            let base = self.expected_value(result);
            self.line(format!("if depth <= 0 {{ return {base}; }}"));
            self.body.recursion = Some((callable.clone(), 2));
        }
        self.start_accumulator();
        while self.body.statements_left > 0 {
            self.statement();
            if self.random.percent(40) {
                self.yield_statement();
            }
        }
        if !self.body.lines.iter().any(|line| line.contains("yield ")) && self.body.yields.is_some() {
            self.range_loop(|g| _ = g.yield_statement());
        }
        if let Some(call) = self.random.percent(70).then(|| self.call_of_self(&callable.result)).flatten() {
            let (name, verb) = (self.bind(result), if self.body.yields.is_some() { "await " } else { "" });
            self.line(format!("let {name} = {verb}{call};"));
        }
        self.observe_from(0);
        let last = self.leave(result);
        self.line(last);
        self.close();
    }

    fn start_accumulator(&mut self) {
        let start = self.path(&Type::Int).expect("the input is in scope");
        self.line(format!("var acc = {start};"));
        self.body.declare("acc", &Type::Int, true);
    }

    fn main(&mut self) {
        self.body = Body::new(MAIN_BUDGET, 0);
        self.line("fn main() -> int {");
        self.start_accumulator();
        for _ in 0..self.random.between(1, 2) {
            self.declaration();
        }
        self.body.statements_left = self.random.between(1, 4);
        while self.body.statements_left > 0 {
            self.statement();
        }
        for index in (0..self.callables.len()).rev() {
            if !self.callables[index].is_called || self.random.percent(25) {
                self.line("println(acc, \" \", trace);");
                self.exercise(index);
            }
        }
        self.body.scope.extend(self.globals.iter().filter(|global| global.is_mutable).cloned());
        self.observe_from(0);
        self.line("println(acc, \" \", trace);\nreturn acc & 63;\n}");
        self.items.push(self.body.lines.join("\n"));
    }

    /// Calls it from `main`, most often in a loop, so that it is hot and sees many arguments.
    fn exercise(&mut self, index: usize) {
        let Callable { cost, result, .. } = self.callables[index].clone();
        self.body.budget = self.body.spent + MAIN_BUDGET;
        self.body.statements_left = self.random.below(3);
        let call = |g: &mut Generator| {
            g.body.operators_left = 2;
            if matches!(result, Type::Coro(..)) {
                Handle::new(g.call(index), &result, cost).and_then(|handle| g.consume(handle));
            } else {
                let line = g.keep_result_of(index);
                g.line(line);
            }
        };
        let iterations = (MAIN_BUDGET / 2 / cost).min(self.random.pick(&[1, 6, 20, 40]));
        if iterations <= 1 {
            return call(self);
        }
        let end = self.random.pick(&[
            format!("{iterations}"),
            format!("{iterations} * input / 8"),
            format!("{iterations} * 4 / input"),
        ]);
        self.repeat(iterations, |g| format!("for {} in 0..{end} {{", g.bind(&Type::Int)), call);
    }
}
