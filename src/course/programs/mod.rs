//! Generates the source of the cases, a part at a time.
//!
//! Part N has a function `partN(seed: int) -> int`, and every other name in it ends in N too. Programs draw their chances
//! from a variable `x`, so their branches have odds that only a profile can tell. No line is indented.

mod branches;
mod calls;
mod coroutines;
mod recursion;

pub use branches::{branches, layers};
pub use calls::calls;
pub use coroutines::{generator, tasks};
pub use recursion::recursion;

use crate::random::Random;

const DRAW: &str = "x = x * 1103515245 + 12345;\n";

/// A test of `x` that holds about this often.
fn chance(random: &mut Random, percent: usize) -> String {
    format!("((x >> {}) & 127) < {}", random.between(16, 50), (percent * 128).div_ceil(100))
}

/// So many statements that each change `t`.
fn work(random: &mut Random, statements: usize) -> String {
    let mut statement = || match random.below(3) {
        0 => format!("t = t * {} + x;\n", 2 * random.between(1, 20) + 1),
        1 => format!("t = t ^ (t >> {});\n", random.between(3, 20)),
        _ => format!("t = (t - x) ^ {};\n", random.between(1, 999)),
    };
    (0..statements).map(|_| statement()).collect()
}

/// A part's own function, which runs the body so many times.
fn driver(part: usize, rounds: usize, body: &str) -> String {
    let start = format!("var x = seed * {};\nvar t = 0;\n", 7919 * (2 * part + 1));
    format!("fn part{part}(seed: int) -> int {{\n{start}for _ in 0..{rounds} {{\n{DRAW}{body}}}\nreturn t;\n}}\n\n")
}

/// A function from `x` to `t`.
fn helper(name: &str, body: &str) -> String {
    format!("fn {name}(x: int) -> int {{\nvar t = x;\n{body}return t;\n}}\n\n")
}
