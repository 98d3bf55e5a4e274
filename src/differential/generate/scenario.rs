//! Shapes that the passes look for, or must not be fooled by, written out with holes. They are in `scenarios/`.
//!
//! A scenario opens with `== ITERATIONS title`, where `ITERATIONS` is about how often its busiest line runs for each call. Its
//! `pub` functions must end whatever their arguments are, and are offered to the rest of the program.
//!
//! | Mark | Becomes |
//! | --- | --- |
//! | `<[a\|b]>` | one of the alternatives, which may nest |
//! | `#name` | a name that no other copy of the scenario has |
//! | `$T`, `$t`, `$sum(path)` | the type drawn for this copy, an expression of it, and a digest of one |
//! | `$int`, `$bool`, `$rare` | an expression over the globals, parameters, range variables and annotated `let`s |
//! | `$edge`, `$divisor`, `$op`, `$compare`, `$attribute` | a constant, an operator or perhaps an attribute |
//! | `$dare` | `true` if the program may panic, and otherwise `false` |
//! | `$stmt` | a statement, where `acc` is declared |

use super::Generator;
use super::body::{Body, Callable, Form};
use super::scalars::{ACCUMULATING, COMPARING};
use super::types::{Type, UNIT};

const FILES: [&str; 14] = [
    include_str!("scenarios/bits.txt"),
    include_str!("scenarios/calls.txt"),
    include_str!("scenarios/coroutines.txt"),
    include_str!("scenarios/forms.txt"),
    include_str!("scenarios/garbage.txt"),
    include_str!("scenarios/loops.txt"),
    include_str!("scenarios/machine.txt"),
    include_str!("scenarios/memory.txt"),
    include_str!("scenarios/nests.txt"),
    include_str!("scenarios/owners.txt"),
    include_str!("scenarios/profiles.txt"),
    include_str!("scenarios/vectors.txt"),
    include_str!("scenarios/values.txt"),
    include_str!("scenarios/text.txt"),
];

/// What an iteration costs before its holes are filled, and what they may add.
const ITERATION_COST: usize = 30;
const HOLE_BUDGET: usize = 120;

/// One copy of a scenario.
struct Instance {
    suffix: String,
    ty: Type,
    /// For each variable in scope, the least indentation of the lines that see it.
    indents: Vec<usize>,
}

impl Instance {
    fn parse_type(&self, text: &str) -> Option<Type> {
        match text {
            "int" => Some(Type::Int),
            "$T" => Some(self.ty.clone()),
            _ => None,
        }
    }

    /// The parameters on a function's first line, of the types that holes can use.
    fn params<'a>(&self, header: &'a str) -> Vec<(&'a str, Type)> {
        let list = header.split(['(', ')']).nth(1).unwrap_or("");
        let params = list.split(", ").filter_map(|param| param.split_once(": "));
        params.filter_map(|(name, ty)| Some((name, self.parse_type(ty)?))).collect()
    }

    fn type_after(&self, header: &str, mark: &str) -> Option<Type> {
        self.parse_type(header.split(" {").next()?.split_once(mark)?.1.split(' ').next()?)
    }

    fn callable(&self, header: &str) -> Option<Callable> {
        let name = header.strip_prefix("pub ")?.split(['#', '(']).nth(1)?;
        let result = self.type_after(header, " -> ").unwrap_or(UNIT);
        Some(Callable {
            name: format!("{name}{}", self.suffix),
            params: self.params(header).into_iter().map(|(_, ty)| ty).collect(),
            result: self.type_after(header, " yields ").map_or(result.clone(), |yields| Type::coro(&yields, &result)),
            form: Form::Plain,
            cost: 0,
            calls_values: false,
            is_called: false,
        })
    }

    /// The variable that a line of a body declares, and how much further in than that line it is seen.
    fn declared<'a>(&self, line: &'a str) -> Option<(&'a str, Type, usize)> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["let", name, ty, "=", ..] => Some((name.strip_suffix(':')?, self.parse_type(ty)?, 0)),
            ["for", name, "in", range, .., "{"] if range.contains("..") && name != "_" => Some((name, Type::Int, 1)),
            _ => None,
        }
    }
}

impl Generator {
    pub(super) fn scenario(&mut self) {
        let scenarios: Vec<&str> = FILES.iter().flat_map(|file| file.split("\n== ").skip(1)).collect();
        let (title, text) = self.random.pick(&scenarios).split_once('\n').expect("a scenario has a title");
        let iterations: usize =
            title.split(' ').next().and_then(|iterations| iterations.parse().ok()).expect("a title has iterations");
        let mut instance = Instance { suffix: self.fresh("_"), ty: self.any_type(), indents: Vec::new() };
        let body = self.within(Body { budget: HOLE_BUDGET, ..Body::leaf() }, |g| {
            for line in text.lines() {
                g.scenario_line(line, &mut instance);
            }
        });
        self.items.push(body.lines.join("\n"));
        let cost = iterations * (ITERATION_COST + body.spent / 2);
        self.callables
            .extend(text.lines().filter_map(|line| instance.callable(line)).map(|it| Callable { cost, ..it }));
    }

    fn scenario_line(&mut self, line: &str, instance: &mut Instance) {
        let line = self.choose_alternatives(line);
        let indent = line.len() - line.trim_start().len();
        instance.indents.retain(|&least| least <= indent);
        self.body.scope.truncate(instance.indents.len());
        if indent == 0 && ["fn #", "coro #"].iter().any(|keyword| line.contains(keyword)) {
            for (name, ty) in instance.params(&line) {
                self.body.declare(name, &ty, false);
                instance.indents.push(1);
            }
        }
        if line.trim() == "$stmt" {
            self.body.statements_left = 2;
            return self.scoped(Generator::statement);
        }
        let filled = self.fill_holes(line.strip_prefix("pub ").unwrap_or(&line), instance);
        self.body.lines.push(filled);
        if let Some((name, ty, further)) = instance.declared(&line) {
            self.body.declare(name, &ty, false);
            instance.indents.push(indent + further);
        }
    }

    fn choose_alternatives(&mut self, line: &str) -> String {
        let Some((rest, after)) = line.split_once("]>") else { return line.into() };
        let (before, choices) = rest.rsplit_once("<[").expect("alternatives start on their line");
        let chosen = self.random.pick(&choices.split('|').collect::<Vec<_>>());
        self.choose_alternatives(&format!("{before}{chosen}{after}"))
    }

    fn fill_holes(&mut self, mut rest: &str, instance: &Instance) -> String {
        let mut filled = String::new();
        while let Some(at) = rest.find(['$', '#']) {
            let (before, marked) = rest.split_at(at);
            let end = marked[1..].find(|c: char| !c.is_alphanumeric()).map_or(marked.len(), |length| length + 1);
            let hole;
            (hole, rest) = marked.split_at(end);
            filled += before;
            filled += &match hole {
                "$sum" => {
                    let path;
                    (path, rest) = rest[1..].split_once(')').expect("a path ends at a parenthesis");
                    self.digest(&instance.ty, path)
                }
                _ => self.fill(hole, instance),
            };
        }
        filled + rest
    }

    fn fill(&mut self, hole: &str, instance: &Instance) -> String {
        self.body.operators_left = self.random.below(3);
        match hole {
            "$T" => instance.ty.to_string(),
            "$t" => self.expr(&instance.ty),
            "$int" => self.int(),
            "$bool" => self.condition(),
            "$rare" => self.rare_condition(),
            "$edge" => self.edge_int(),
            "$divisor" => self.divisor(),
            "$op" => self.random.word(ACCUMULATING).into(),
            "$compare" => self.random.word(COMPARING).into(),
            "$attribute" => self.attribute().trim().into(),
            "$dare" => self.is_risky.to_string(),
            _ => format!("{}{}", hole.strip_prefix('#').expect("a scenario has an unknown hole"), instance.suffix),
        }
    }
}
