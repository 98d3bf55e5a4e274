//! One generated program, ready to be handed to an answer.

use std::path::Path;

use super::Assignment;
use super::assignments::{Answer, Bill, run_passes};
use super::measure::{Run, measure};
use crate::driver::{self, Error};
use crate::ir::json::{self, form};
use crate::ir::{InterpretError, Module};
use crate::random::Random;
use crate::source::Sources;

/// How many parts each case has. A part is a function that `main` calls, with all that it needs.
pub const CASES: [usize; 8] = [1, 1, 2, 2, 3, 3, 4, 5];
/// Far above what any case needs.
const STEP_LIMIT: u64 = 20_000_000;
/// An answer's program may run this many times the instructions of the one that it was given.
const SLOWDOWN: u64 = 10;

pub struct Case {
    pub assignment: &'static Assignment,
    /// From 1. If there is a second number, the case is that part alone.
    pub number: (usize, Option<usize>),
    pub source: String,
    /// The program's standard input, which decides what it prints. An answer is not told it.
    pub input: String,
    pub given: form::Module,
    expected: Run,
    /// What the program costs as it is given, and after Kelvin's own pass.
    pub nothing: Bill,
    pub kelvin: Bill,
}

impl Case {
    pub fn new(assignment: &'static Assignment, seed: u64, number: (usize, Option<usize>)) -> Result<Case, Error> {
        let mut random = Random::new(Random::new(seed).bits() ^ number.0 as u64);
        let input = format!("{:02}", random.below(100));
        let parts = (1..=CASES[number.0 - 1]).map(|part| (part, (assignment.part)(&mut random, part, number.0)));
        let source = program(parts.filter(|(part, _)| number.1.is_none_or(|wanted| wanted == *part)));
        let bug = |problem: String| Error::internal("the grader", format!("{problem}, in\n{source}"));
        let run = |module: &Module| measure(module, &input, STEP_LIMIT).map_err(|error| bug(error.to_string()));

        let lowered =
            driver::front_end(&mut Sources::in_memory(&[("case.kel", &source)]), Path::new("case.kel"), true)?;
        let mut clean = lowered.module;
        crate::analysis::estimate_counts(&mut clean);
        let mut given = json::to_form(&run(&run_passes(clean, "fold cfg gvn dce prune", None)?.module)?.module);
        (assignment.prepare)(&mut given, &mut random);
        let expected = run(&json::from_form(&given).map_err(bug)?)?;
        let given = json::to_form(&expected.module);
        let solved = (assignment.solve)(&given)?;
        let (nothing, kelvin) = Default::default();
        let case =
            Case { assignment, number, source: source.clone(), input: input.clone(), given, expected, nothing, kelvin };
        Ok(Case { nothing: case.bill(&case.given).map_err(bug)?, kelvin: case.bill(&solved).map_err(bug)?, ..case })
    }

    /// `5`, or `5.2`.
    pub fn name(&self) -> String {
        format!("{}{}", self.number.0, self.number.1.map_or(String::new(), |part| format!(".{part}")))
    }

    /// What an answer costs, or what is wrong with it.
    pub fn bill(&self, written: &form::Module) -> Result<Bill, String> {
        self.assignment.check_changes(&self.given, written)?;
        let module = json::from_form(written).map_err(|problem| format!("the IR is not valid: {problem}"))?;
        let run = |module: &Module| self.run(module);
        let measured = run(&module).map_err(|problem| problem + &self.blame(written).unwrap_or_default())?;
        (self.assignment.bill)(&Answer { given: &self.given, written, measured: &measured, run: &run })
    }

    /// Names a function whose change alone is enough to spoil the program.
    fn blame(&self, written: &form::Module) -> Option<String> {
        let spoils = |new: &&form::Function| {
            let mut module = self.given.clone();
            let Some(old) = module.functions.iter_mut().find(|old| old.name == new.name && old != new) else {
                return false;
            };
            *old = form::Function::clone(new);
            json::from_form(&module).is_ok_and(|module| self.run(&module).is_err())
        };
        written
            .functions
            .iter()
            .find(spoils)
            .map(|function| format!(". Your change to `{}` is enough to spoil it", function.name))
    }

    fn run(&self, module: &Module) -> Result<Module, String> {
        let run = measure(module, &self.input, SLOWDOWN * self.expected.instructions).map_err(|error| match error {
            InterpretError::StepLimit => {
                format!("the program now runs over {SLOWDOWN} times as long, and perhaps for ever")
            }
            error => format!("the program now goes wrong: {error}"),
        })?;
        let lines = |text| str::lines(text).map(Some).chain([None]);
        let shown = |line: Option<&str>| {
            line.map_or("nothing".into(), |it| format!("`{:.200}`", it.escape_debug().to_string()))
        };
        match lines(&run.output).zip(lines(&self.expected.output)).zip(1..).find(|((now, before), _)| now != before) {
            Some(((now, before), line)) => {
                Err(format!("the program now prints {} on line {line}, where it printed {}", shown(now), shown(before)))
            }
            None => Ok(run.module),
        }
    }
}

fn program(parts: impl Iterator<Item = (usize, String)>) -> String {
    let (calls, items): (String, String) =
        parts.map(|(part, items)| (format!("println(part{part}(seed));\n"), items)).unzip();
    let main = format!("fn main() {{\nlet seed = 256 * getchar() + getchar();\n{calls}}}\n");
    indented(&format!("extern fn getchar() -> c_int;\n\n{items}{main}"))
}

fn indented(source: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let text = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        text
    };
    source.lines().map(indent).collect()
}
