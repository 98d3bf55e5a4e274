//! The function being written: its lines, what is in scope, and how much more work it may do.

use super::Generator;
use super::types::{Type, UNIT};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
}

/// A function, method or coroutine that ends whatever its arguments are.
#[derive(Clone)]
pub struct Callable {
    pub name: String,
    pub params: Vec<Type>,
    /// For a coroutine, the type of its handle.
    pub result: Type,
    pub form: Form,
    /// Roughly, the instructions of one call. A coroutine's whole run is paid for at its start.
    pub cost: usize,
    pub calls_values: bool,
    pub is_called: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// The first parameter is `self`.
    Method,
    /// A `depth` comes before the parameters.
    Recursive,
}

/// The most that a call of a function value may cost.
pub const VALUE_COST: usize = 80;
const STARTS_IN_LINE: usize = 3;

pub struct Body {
    pub lines: Vec<String>,
    pub scope: Vec<Variable>,
    /// What `return` takes, where one may stand.
    pub result: Option<Type>,
    pub yields: Option<Type>,
    /// The function itself, and how many more calls of it may be written.
    pub recursion: Option<(Callable, usize)>,
    /// False in whatever a function value can reach, or it could reach itself through a global.
    pub may_call_values: bool,
    pub calls_values: bool,
    pub may_break: bool,
    pub nesting: usize,
    /// How many more statements to write, and operators and starts of coroutines in this line.
    pub statements_left: usize,
    pub operators_left: usize,
    pub starts_left: usize,
    /// How often the current line may run for each call.
    pub iterations: usize,
    pub spent: usize,
    pub budget: usize,
}

impl Body {
    pub fn new(budget: usize, statements_left: usize) -> Body {
        Body {
            lines: Vec::new(),
            scope: Vec::new(),
            result: None,
            yields: None,
            recursion: None,
            may_call_values: true,
            calls_values: false,
            may_break: false,
            nesting: 0,
            statements_left,
            operators_left: 0,
            starts_left: STARTS_IN_LINE,
            iterations: 1,
            spent: 0,
            budget,
        }
    }

    /// One that is fit to be a function value.
    pub fn leaf() -> Body {
        Body { may_call_values: false, ..Body::new(VALUE_COST, 1) }
    }

    pub fn spend(&mut self, cost: usize) {
        self.spent += self.iterations * cost;
    }

    pub fn can_afford(&self, cost: usize) -> bool {
        self.spent + self.iterations * cost <= self.budget
    }

    pub fn can_call(&self, callable: &Callable) -> bool {
        self.can_afford(callable.cost) && (self.may_call_values || !callable.calls_values)
    }

    /// Pays for calls of a function value, or declines.
    pub fn call_values(&mut self, calls: usize) -> Option<()> {
        (self.may_call_values && self.can_afford(calls * VALUE_COST / 2)).then(|| {
            self.spend(calls * VALUE_COST / 2);
            self.calls_values = true;
        })
    }

    pub fn declare(&mut self, name: &str, ty: &Type, is_mutable: bool) {
        self.scope.push(Variable { name: name.into(), ty: ty.clone(), is_mutable });
    }
}

impl Generator {
    pub(super) fn line(&mut self, line: impl Into<String>) {
        self.body.spend(2);
        self.body.starts_left = STARTS_IN_LINE;
        self.body.lines.push(line.into());
    }

    /// A new name in scope that cannot be assigned.
    pub(super) fn bind(&mut self, ty: &Type) -> String {
        let name = self.fresh("x");
        self.body.declare(&name, ty, false);
        name
    }

    /// Writes another function in the middle of this one.
    pub(super) fn within(&mut self, body: Body, write: impl FnOnce(&mut Generator)) -> Body {
        let outer = std::mem::replace(&mut self.body, body);
        write(self);
        std::mem::replace(&mut self.body, outer)
    }

    /// Forgets the names that `write` declares, once their values have been observed.
    pub(super) fn scoped(&mut self, write: impl FnOnce(&mut Generator)) {
        let outer = self.body.scope.len();
        self.body.nesting += 1;
        write(self);
        self.observe_from(outer);
        self.body.nesting -= 1;
        self.body.scope.truncate(outer);
    }

    /// Mixes variables into `acc`, which every function has and passes on, so that a wrong value reaches the output.
    /// This also keeps them alive across whatever came between.
    pub(super) fn observe_from(&mut self, first: usize) {
        let mut digests = Vec::new();
        for Variable { name, ty, .. } in Vec::from(&self.body.scope[first..]) {
            match &ty {
                _ if name == "acc" || ty == UNIT || self.random.percent(10) => {}
                Type::Function(param, result) if self.body.call_values(1).is_some() => {
                    let (argument, answer) = (self.value(param), self.fresh("r"));
                    self.line(format!("let {answer} = {name}({argument});"));
                    digests.push(self.digest(result, &answer));
                }
                _ => digests.push(self.digest(&ty, &name)),
            }
        }
        if !digests.is_empty() {
            self.line(format!("acc = acc * 31 + {};", digests.join(" - ")));
        }
    }
}
