//! Makes a well-typed, terminating, deterministic program from a seed, in the manner of Csmith.
//!
//! Most of a program is grown from tables of productions, each of which may decline. Shapes that chance would rarely
//! hit come from [`scenario`]s, whose holes the same productions fill.
//!
//! A program ends because its loops are bounded, a function calls only earlier ones or itself at a lower depth, and a
//! function value never calls another. It ends soon because each [`Body`] has a budget. It seldom panics by accident
//! because an array is never left empty, and stays small because arrays and strings are cut to a few elements.

mod body;
mod constants;
mod coroutines;
mod expr;
mod items;
mod loops;
mod patterns;
mod places;
mod scalars;
mod scenario;
mod stmt;
mod types;

use crate::random::Random;
use body::{Body, Callable, Variable};
use types::{EnumType, StructType, Type};

/// The argument that a program is judged with, and one that sends it down other paths.
pub const INPUT: &str = "5";
pub const OTHER_INPUT: &str = "10";

/// Helpers that a program gets a copy of if it names them. Blank lines part them.
const LIBRARY: &str = include_str!("library.kel");

pub fn generate(seed: u64) -> String {
    let mut random = Random::new(seed);
    let mut generator = Generator {
        swarm: random.bits(),
        is_risky: random.percent(20),
        random,
        names: 0,
        palette: vec![Type::Int],
        structs: Vec::new(),
        enums: Vec::new(),
        globals: Vec::new(),
        callables: Vec::new(),
        items: Vec::new(),
        body: Body::leaf(),
    };
    generator.program();
    indent(&imports_first(&with_library(generator.items.join("\n"))))
}

struct Generator {
    random: Random,
    /// Decides which productions this program does without, and which it favours.
    swarm: u64,
    /// Whether it may do things that panic.
    is_risky: bool,
    names: usize,
    /// The few types that the program uses, so that a value is likely to meet a use.
    palette: Vec<Type>,
    structs: Vec<StructType>,
    enums: Vec<EnumType>,
    /// Constants too.
    globals: Vec<Variable>,
    callables: Vec<Callable>,
    items: Vec<String>,
    body: Body,
}

/// A weight, and a way to make something from an argument.
type Production<A, T> = (usize, fn(&mut Generator, &A) -> Option<T>);

impl Generator {
    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Tries productions at random until one accepts. Each program skews the weights in its own way, since a feature
    /// can hide a bug as well as show one (Groce and others, "Swarm Testing").
    fn produce<A, T>(&mut self, table: &[Production<A, T>], argument: &A) -> Option<T> {
        let mut skew = Random::new(table.iter().fold(self.swarm, |salt, entry| salt.rotate_left(5) ^ entry.0 as u64));
        let mut weights: Vec<usize> = table.iter().map(|entry| entry.0 * skew.pick(&[0, 1, 1, 3])).collect();
        loop {
            let index = self.random.weighted(&weights)?;
            weights[index] = 0;
            if let Some(made) = table[index].1(self, argument) {
                return Some(made);
            }
        }
    }

    /// Whether to leave out a guard against a panic.
    fn dares(&mut self) -> bool {
        self.is_risky && self.random.percent(6)
    }
}

fn with_library(mut program: String) -> String {
    // A helper uses only those above it.
    for helper in LIBRARY.rsplit("\n\n").filter(|helper| !helper.starts_with("//")) {
        let mut words = helper.split(|c: char| !c.is_alphanumeric());
        let name = words.find(|word| !["extern", "fn", "coro"].contains(word)).expect("a helper has a name");
        if program.contains(&format!("{name}(")) {
            program = format!("{helper}\n{program}");
        }
    }
    program
}

/// Scenarios import what they need, wherever they are and however many.
fn imports_first(program: &str) -> String {
    let (mut imports, rest): (Vec<&str>, Vec<&str>) = program.lines().partition(|line| line.starts_with("import "));
    imports.sort_unstable();
    imports.dedup();
    [imports, rest].concat().join("\n")
}

/// Indents by braces, and drops blank lines.
pub fn indent(program: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0usize);
    for line in program.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth = depth.saturating_sub(line.starts_with('}').into());
        text += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    text
}
