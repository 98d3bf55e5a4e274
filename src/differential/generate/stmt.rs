//! Statements, other than loops and those on coroutines.

use super::Generator;
use super::scalars::ACCUMULATING;
use super::types::{Type, UNIT, listed, variant};

const MAX_NESTING: usize = 3;

impl Generator {
    pub(super) fn statement(&mut self) {
        self.body.statements_left = self.body.statements_left.saturating_sub(1);
        self.body.operators_left = self.random.between(1, 3);
        let may_nest = self.body.nesting < MAX_NESTING && self.body.statements_left > 0;
        let made = match self.random.below(10) {
            0..2 if may_nest => self.any_loop(),
            2..4 if may_nest => self.branching(),
            4..6 => self.coroutine_statement(),
            _ => None,
        };
        made.or_else(|| self.simple_statement()).unwrap_or_else(|| self.declaration());
    }

    /// A statement or two, in the scope that the caller has opened.
    pub(super) fn statements(&mut self) {
        self.statement();
        while self.body.statements_left > 0 && self.random.percent(40) {
            self.statement();
        }
    }

    fn simple_statement(&mut self) -> Option<()> {
        if self.random.percent(25) {
            return None;
        }
        let line = self.produce(
            &[
                (6, |g, _| g.assignment()),
                (4, |g, _| g.update()),
                (1, |g, _| g.swap()),
                (4, |g, _| g.array_change()),
                (2, |g, _| Some(format!("println({});", g.find_path(|path| path.ty.has_text())?.name))),
                (3, |g, _| g.find_callable(|_| true).map(|index| g.keep_result_of(index))),
                (2, |g, _| g.destructuring()),
                (3, |g, _| g.early_exit()),
                (1, |g, _| g.failure()),
            ],
            &(),
        )?;
        self.line(line);
        Some(())
    }

    pub(super) fn declaration(&mut self) {
        let ty = self.any_type();
        let (value, name) = (self.expected_value(&ty), self.fresh("v"));
        let keyword = self.random.word("let var");
        self.line(format!("{keyword} {name}: {ty} = {value};"));
        self.body.declare(&name, &ty, keyword == "var");
    }

    pub(super) fn keep_result_of(&mut self, callable: usize) -> String {
        let (call, ty) = (self.call(callable), self.callables[callable].result.clone());
        if ty == UNIT { format!("{call};") } else { format!("let {} = {call};", self.bind(&ty)) }
    }

    fn assignment(&mut self) -> Option<String> {
        let prefers_int = self.random.percent(30);
        let place =
            self.find_path(|path| path.is_mutable && path.name != "acc" && (prefers_int || path.ty != Type::Int))?;
        Some(format!("{} = {};", place.name, self.expected_value(&place.ty)))
    }

    fn update(&mut self) -> Option<String> {
        let place =
            self.find_path(|path| path.is_mutable && matches!(path.ty, Type::Int | Type::Float | Type::Byte))?;
        let operator = match place.ty {
            // The other operators would lose what it has gathered.
            Type::Int if place.name == "acc" => self.random.word("+ - ^"),
            Type::Int => self.random.word(ACCUMULATING),
            Type::Float => self.random.word("+ - * /"),
            _ => self.random.word("+ - ^"),
        };
        Some(format!("{} {operator}= {};", place.name, self.value(&place.ty)))
    }

    fn swap(&mut self) -> Option<String> {
        let first = self.find_path(|path| path.is_mutable)?;
        let second = self.find_path(|path| path.is_mutable && path.ty == first.ty && path.name != first.name)?;
        Some(format!("({0}, {1}) = ({1}, {0});", first.name, second.name))
    }

    /// A path to an array, and the type of its elements.
    pub(super) fn find_array(&mut self) -> Option<(String, Type)> {
        let path = self.find_path(|path| matches!(path.ty, Type::Array(_)))?;
        let Type::Array(element) = path.ty else { return None };
        Some((path.name, *element))
    }

    fn array_change(&mut self) -> Option<String> {
        let (array, element) = self.find_array()?;
        self.body.spend(12);
        Some(match self.random.below(7) {
            _ if self.dares() => format!("{array}.pop();"),
            0 => format!("if {array}.len() > 1 {{ {array}.pop(); }}"),
            1 => {
                let other = self.path(&element.array())?;
                format!("if {array}.len() + {other}.len() <= 12 {{ {array}.extend({other}); }}")
            }
            2 => format!("{{ let (a, x) = ({array}, {}); a.clear(); a.push(x); }}", self.expr(&element)),
            3 if self.dares() => format!("{array}.reserve(input - 6);"),
            3 => format!("{array}.reserve({});", self.random.word("0 1 3 input 20")),
            _ => format!("if {array}.len() < 12 {{ {array}.push({}); }}", self.expected_value(&element)),
        })
    }

    fn destructuring(&mut self) -> Option<String> {
        let whole = self.find_path(|path| matches!(path.ty, Type::Tuple(_) | Type::Optional(_)) && path.ty != UNIT)?;
        let value = self.value(&whole.ty);
        match &whole.ty {
            Type::Tuple(parts) => {
                Some(format!("let ({}) = {value};", listed(parts.iter().map(|part| self.bind(part)))))
            }
            Type::Optional(inner) => {
                let exit = self.exit()?;
                Some(format!("let {} = {value} else {{ {exit} }};", self.bind(inner)))
            }
            _ => None,
        }
    }

    pub(super) fn early_exit(&mut self) -> Option<String> {
        let exit = self.exit()?;
        Some(format!("if {} {{ {exit} }}", self.rare_condition()))
    }

    fn exit(&mut self) -> Option<String> {
        if self.body.may_break && self.random.percent(70) {
            return Some(self.random.word("break; continue;").into());
        }
        let result = self.body.result.clone()?;
        Some(self.leave(&result))
    }

    /// Ends the function, passing on what `acc` has gathered.
    pub(super) fn leave(&mut self, result: &Type) -> String {
        self.body.operators_left = 2;
        let tail = if self.random.percent(30) { self.tail_call(result) } else { None };
        match tail {
            None if *result == Type::Int => format!("return acc {} {};", self.random.word("+ ^"), self.int()),
            None => format!("trace ^= acc; return {};", self.expected(result)),
            Some(tail) => format!("trace += acc; {tail};"),
        }
    }

    fn tail_call(&mut self, result: &Type) -> Option<String> {
        if self.body.yields.is_some() {
            return Some(format!("return {}", self.awaited(result)?));
        }
        let call = self.call_of_self(result).or_else(|| self.call_of_value(result));
        let call = call.or_else(|| self.call_giving(result))?;
        Some(format!("{} {call}", self.random.word("return become")))
    }

    fn failure(&mut self) -> Option<String> {
        let condition = self.is_risky.then(|| self.rare_condition())?;
        Some(match self.random.below(6) {
            0 => format!("assert(!{condition});"),
            1 => format!("if {condition} {{ exit(acc & 63); }}"),
            2 => format!("assert(!{condition}, f\"at {{acc}}\");"),
            3 => format!("assert_eq(({condition}, [str(acc, '\\n')]), (false, [f\"{{acc}}\\n\"]));"),
            4 => format!("acc += if {condition} {{ stop(acc) }} else {{ 1 }};"),
            _ => format!("if {condition} {{ panic(\"at \", acc); }}"),
        })
    }

    fn branching(&mut self) -> Option<()> {
        self.produce(
            &[
                (5, |g, _| g.if_else()),
                (3, |g, _| g.if_let()),
                (2, |g, _| g.match_scalar()),
                (4, |g, _| g.match_enum()),
                (4, |g, _| g.match_nested()),
            ],
            &(),
        )
    }

    /// Writes `header {`, where the header may bind names, and statements. The caller closes the block.
    pub(super) fn open(&mut self, header: impl FnOnce(&mut Generator) -> String) {
        self.scoped(|g| {
            let header = header(g);
            g.line(format!("{header} {{"));
            g.statements();
        });
    }

    pub(super) fn close(&mut self) -> Option<()> {
        self.line("}");
        Some(())
    }

    fn if_else(&mut self) -> Option<()> {
        self.open(|g| format!("if {}", g.condition()));
        if self.random.percent(15) {
            self.open(|g| format!("}} else if {}", g.condition()));
        }
        if self.random.percent(40) {
            self.open(|_| "} else".into());
        }
        self.close()
    }

    fn if_let(&mut self) -> Option<()> {
        let optional = self.find_path(|path| matches!(path.ty, Type::Optional(_)))?;
        let Type::Optional(inner) = &optional.ty else { return None };
        self.open(|g| format!("if let {} = {}", g.bind(inner), optional.name));
        self.close()
    }

    fn match_scalar(&mut self) -> Option<()> {
        let subject = self.find_path(|path| matches!(path.ty, Type::Int | Type::Byte | Type::Bool | Type::Str))?;
        let (suffix, arms): (&str, &[&str]) = match subject.ty {
            Type::Int if self.random.percent(50) => (" & 7", &["0 | 2 | 3", "1 | 4 | 6", "_"]),
            Type::Int => (" % 5", &["-1 | 1 | 4294967296", "0", "_"]),
            Type::Byte => ("", &["'a' | 0 | 255", "_"]),
            Type::Bool => ("", &["true", "false"]),
            _ => ("", &["\"a\" | \"\" | \"12\"", "_"]),
        };
        self.line(format!("match {}{suffix} {{", subject.name));
        for arm in arms {
            self.open(|_| format!("{arm} =>"));
            self.close();
        }
        self.close()
    }

    fn match_enum(&mut self) -> Option<()> {
        let subject = self.find_path(|path| matches!(path.ty, Type::Enum(_)))?;
        let Type::Enum(index) = subject.ty else { return None };
        let (payloads, value) = (self.enums[index].payloads.clone(), self.value(&subject.ty));
        let pattern = |g: &mut Generator, chosen: usize| {
            variant(&subject.ty, chosen, &payloads[chosen].iter().map(|part| g.bind(part)).collect::<Vec<_>>())
        };
        let chosen = self.random.below(payloads.len());
        if self.random.percent(40) {
            self.open(|g| format!("if let {} = {value}", pattern(g, chosen)));
            return self.close();
        }
        self.line(format!("match {value} {{"));
        for arm in chosen..payloads.len() {
            self.open(|g| format!("{} =>", pattern(g, arm)));
            self.close();
        }
        if chosen > 0 {
            self.line("_ => acc += 1;");
        }
        self.close()
    }
}
