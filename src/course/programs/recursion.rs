//! Parts whose functions call themselves.

use super::driver;
use crate::random::Random;

/// In these bodies `F` is the function, and `K` a number.
const TAIL_CALLS: [&str; 3] = [
    "return F(n - 1, a + n * K, b);",
    "return F(n - 1, b, a + b * K);",
    "if (a & 1) == 0 {\nreturn F(n - 1, (a >> 1) + n, b + K);\n}\nreturn F(n - 1, b, 3 * a + 1);",
];
const ACCUMULATING: [&str; 7] = [
    "return F(n - 1, a + K, b) + a * n;",
    "return (a | 1) * F(n - 1, a + K, b);",
    "return F(n - 1, b, a + K) ^ (a >> 3);",
    "return (a | 65280) & F(n - 1, a + K, b);",
    "return F(n - 1, a + K, b) | (a & 1023);",
    "if (a & 3) == 0 {\nreturn F(n - 1, a + 1, b);\n}\nreturn a + F(n - 1, a + K, b);",
    "if n > 6 {\nreturn F(n - 1, a + K, b);\n}\nreturn F(n - 5, a, b) + F(n - 1, b, a + K);",
];
/// None of these can become a loop by the handout's rules.
const LOOKALIKES: [&str; 5] = [
    "return a - F(n - 1, a + K, b);",
    "let rest = F(n - 1, a + K, b);\nif n == 2 {\nprintln(a);\n}\nreturn rest;",
    "let rest = F(n - 1, a + K, b);\nreturn rest + rest;",
    "return F(n - 1, a + K, b) * 3 + a;",
    "let rest = F(n - 1, a + K, b);\nprintln(a & 255);\nreturn rest;",
];

/// The first case has only a plain tail call. Later ones need accumulators, and have calls that must be left alone.
pub fn recursion(random: &mut Random, part: usize, case: usize) -> String {
    let mut bodies = vec![(TAIL_CALLS[(case + part + 1) % TAIL_CALLS.len()], 10)];
    bodies.extend((case > 1).then(|| (ACCUMULATING[(2 * case + part + 2) % ACCUMULATING.len()], 30)));
    bodies.extend((case > 2).then(|| (LOOKALIKES[(case + 2 * part) % LOOKALIKES.len()], 2)));
    let (mut functions, mut calls) = (String::new(), String::new());
    for (index, (body, depth)) in bodies.into_iter().enumerate() {
        let name = format!("down{index}_{part}");
        let body = body.replace('F', &name).replace('K', &(2 * random.between(1, 40) + 1).to_string());
        functions +=
            &format!("fn {name}(n: int, a: int, b: int) -> int {{\nif n <= 0 {{\nreturn a + b;\n}}\n{body}\n}}\n\n");
        calls += &format!("t = t * 31 + {name}({}, x >> 8, t);\n", random.between(depth, 2 * depth));
    }
    functions + &driver(part, random.between(3, 6), &calls)
}
