//! Starting, stepping and awaiting coroutines.

use super::Generator;
use super::types::{Type, UNIT};

/// A handle, as an expression, and the parts of its type.
#[derive(Clone)]
pub struct Handle {
    pub text: String,
    pub yields: Type,
    pub result: Type,
    /// A guess at how often it yields.
    pub steps: usize,
}

impl Handle {
    pub fn new(text: String, ty: &Type, cost: usize) -> Option<Handle> {
        let Type::Coro(yields, result) = ty.clone() else { return None };
        Some(Handle { text, yields: *yields, result: *result, steps: 6 + cost / 60 })
    }
}

fn is_coro(ty: &Type) -> bool {
    matches!(ty, Type::Coro(..))
}

impl Generator {
    pub(super) fn new_coroutine(&mut self, yields: &Type, result: &Type) -> String {
        // Its arguments may need coroutines in their turn.
        if self.body.starts_left > 0 {
            self.body.starts_left -= 1;
            if let Some(start) = self.call_giving(&Type::coro(yields, result)) {
                return start;
            }
        }
        self.body.spend(50);
        let count = self.random.word("0 1 3 input");
        match self.path(&yields.array()) {
            Some(array) if *result == UNIT => format!("each({array})"),
            _ if *result == UNIT && *yields == Type::Int => format!("upto({count})"),
            _ => format!("replay({}, {count}, {})", self.expr(yields), self.expr(result)),
        }
    }

    /// A generic adapter around other coroutines.
    pub(super) fn adapted(&mut self, yields: &Type, result: &Type) -> Option<String> {
        self.body.can_afford(200).then(|| self.body.spend(60))?;
        let whole = Type::coro(yields, result);
        Some(match self.random.below(if *result == UNIT { 8 } else { 2 }) {
            0 => format!("relay({})", self.expr(&whole)),
            1 => format!("chain({}, {})", self.source_of(yields).text, self.expr(&whole)),
            2 => format!("take({}, {})", self.source_of(yields).text, self.random.word("2 4 input")),
            3 => format!("weave({}, {})", self.source_of(yields).text, self.source_of(yields).text),
            4 | 5 => {
                self.body.call_values(4)?;
                format!("filter({}, {})", self.source_of(yields).text, self.expr(&Type::function(yields, &Type::Bool)))
            }
            _ => {
                self.body.call_values(4)?;
                let from = self.yield_type();
                format!("mapped({}, {})", self.source_of(&from).text, self.expr(&Type::function(&from, yields)))
            }
        })
    }

    /// A coroutine with these yields and any result.
    fn source_of(&mut self, yields: &Type) -> Handle {
        let own = self.body.recursion.iter().map(|(own, _)| &own.result);
        let known = self.callables.iter().map(|callable| &callable.result).chain(own).chain(&self.palette);
        let mut types: Vec<Type> =
            known.filter(|ty| matches!(ty, Type::Coro(y, _) if **y == *yields)).cloned().collect();
        types.push(Type::coro(yields, &UNIT));
        let ty = self.random.pick(&types);
        self.source(&ty)
    }

    fn source(&mut self, ty: &Type) -> Handle {
        let before = self.body.spent;
        let text = match self.call_of_self(ty) {
            Some(start) => start,
            None if self.random.percent(35) => self.literal(ty),
            None => self.expr(ty),
        };
        Handle::new(text, ty, (self.body.spent - before) / self.body.iterations).expect("the type is a coroutine's")
    }

    fn any_source(&mut self) -> Option<Handle> {
        let yields = self.body.can_afford(250).then(|| self.yield_type())?;
        Some(self.source_of(&yields))
    }

    fn existing_handle(&mut self, is_wanted: impl Fn(&Type) -> bool) -> Option<Handle> {
        let path = self.find_path(|path| is_coro(&path.ty) && is_wanted(&path.ty))?;
        Handle::new(path.name, &path.ty, 0)
    }

    /// The next value of a coroutine, or its result.
    pub(super) fn resumed(&mut self, ty: &Type) -> Option<String> {
        let Handle { text, yields, .. } =
            self.existing_handle(|handle| matches!(handle, Type::Coro(y, r) if **y == *ty || **r == *ty))?;
        Some(match yields == *ty {
            true => format!("({text}.next() ?? {})", self.expr(ty)),
            false if self.dares() => format!("{text}.result()"),
            false => format!("(if {text}.done() {{ {text}.result() }} else {{ {} }})", self.expr(ty)),
        })
    }

    pub(super) fn awaited(&mut self, result: &Type) -> Option<String> {
        let yields = self.body.yields.clone().filter(|_| self.body.iterations <= 10)?;
        let ty = Type::coro(&yields, result);
        let is_declared =
            self.callables.iter().chain(self.body.recursion.iter().map(|own| &own.0)).any(|it| it.result == ty);
        (is_declared || self.random.percent(25)).then(|| format!("(await {})", self.source(&ty).text))
    }

    pub(super) fn coroutine_statement(&mut self) -> Option<()> {
        self.produce(
            &[
                (8, |g, _| g.yield_statement()),
                (6, |g, _| g.await_statement()),
                (5, |g, _| g.any_source().and_then(|source| g.consume(source))),
                (4, |g, _| g.existing_handle(|_| true).and_then(|handle| g.step(&handle))),
            ],
            &(),
        )
    }

    pub(super) fn yield_statement(&mut self) -> Option<()> {
        let yields = self.body.yields.clone().filter(|_| self.body.iterations <= 30)?;
        let value = self.expected_value(&yields);
        self.body.spend(15);
        self.line(format!("yield {value};"));
        Some(())
    }

    fn await_statement(&mut self) -> Option<()> {
        let yields = self.body.yields.clone().filter(|_| self.body.iterations <= 10)?;
        let mut source = self.source_of(&yields);
        if self.random.percent(25) {
            source = self.name_handle(source);
            self.step(&source);
        }
        let name = self.bind(&source.result);
        self.line(format!("let {name} = await {};", source.text));
        Some(())
    }

    /// Half of the names are kept from the other productions, so that the handle is sure not to escape.
    fn name_handle(&mut self, source: Handle) -> Handle {
        let ty = Type::coro(&source.yields, &source.result);
        let name = if self.random.percent(50) { self.bind(&ty) } else { self.fresh("c") };
        self.line(format!("let {name} = {};", source.text));
        Handle { text: name, ..source }
    }

    /// Runs a coroutine, perhaps not to its end.
    pub(super) fn consume(&mut self, source: Handle) -> Option<()> {
        if self.random.percent(50) && self.can_loop(source.steps) {
            return self.loop_over(&source, |name| format!("for {name} in {} {{", source.text));
        }
        let handle = self.name_handle(source);
        for _ in 0..self.random.between(1, 3) {
            self.step(&handle);
        }
        Some(())
    }

    fn step(&mut self, handle: &Handle) -> Option<()> {
        let Handle { text, yields, result, steps } = handle;
        let may_loop = self.body.statements_left > 0 && self.can_loop(*steps);
        // The body could put a new coroutine in a place that can be assigned.
        let is_fixed = text.starts_with(['x', 'c']) && text.chars().all(char::is_alphanumeric);
        let line = match self.random.below(6) {
            0 if may_loop => return self.loop_over(handle, |name| format!("for {name} in {text} {{")),
            1 if may_loop && is_fixed => {
                return self.loop_over(handle, |name| format!("while let {name} = {text}.next() {{"));
            }
            2 => {
                let digest = self.digest(result, "r");
                format!(
                    "for _ in {text} {{ acc += 1; }} if {text}.done() {{ let r = {text}.result(); acc ^= {digest}; }}"
                )
            }
            3 => format!("let {} = {text}.next();", self.bind(&yields.optional())),
            _ => format!("if let y = {text}.next() {{ acc = acc * 5 + {}; }}", self.digest(yields, "y")),
        };
        self.line(line);
        Some(())
    }

    fn loop_over(&mut self, handle: &Handle, header: impl FnOnce(String) -> String) -> Option<()> {
        let contents = |g: &mut Generator| {
            if g.body.statements_left > 0 {
                g.statements();
            }
            if let Some(exit) = g.random.percent(25).then(|| g.early_exit()).flatten() {
                g.line(exit);
            }
        };
        self.repeat(handle.steps, |g| header(g.bind(&handle.yields)), contents)
    }
}
