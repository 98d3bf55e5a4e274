//! Parts whose interest is in their branches.

use super::{chance, driver, helper, work};
use crate::random::Random;

/// Nests of branches and loops, in a function with several returns.
pub fn branches(random: &mut Random, part: usize, case: usize) -> String {
    let name = format!("step{part}");
    // At least one branch has its usual way second, so that the order of the source is not the best.
    let first = format!("if {} {{\n{}}} else {{\n{}}}\n", chance(random, 8), work(random, 1), work(random, 1));
    let second = format!("if {} {{\n{}}} else {{\n{}}}\n", chance(random, 92), work(random, 1), work(random, 1));
    let body = first + &statements(random, case.div_ceil(3), case.div_ceil(4)) + &second;
    helper(&name, &body) + &driver(part, random.between(60, 120), &format!("t += {name}(x);\n"))
}

fn statements(random: &mut Random, count: usize, depth: usize) -> String {
    (0..count).map(|_| statement(random, depth)).collect()
}

fn statement(random: &mut Random, depth: usize) -> String {
    let inner = |random: &mut Random| {
        let nested = usize::from(depth > 0 && random.percent(60));
        work(random, 1) + &statements(random, nested, depth.saturating_sub(1))
    };
    let (percent, rare) = (random.pick(&[3, 10, 25, 75, 90, 97]), random.pick(&[3, 10]));
    match random.weighted(&[5, 3, 1, 1, 1]).expect("there are weights") {
        0 => format!("if {} {{\n{}}} else {{\n{}}}\n", chance(random, percent), inner(random), inner(random)),
        1 => format!("if {} {{\n{}}}\n", chance(random, percent), inner(random)),
        2 => format!("if {} {{\n{}return t;\n}}\n", chance(random, rare), work(random, 1)),
        3 => format!("for _ in 0..((x >> {}) & 3) {{\n{}}}\n", random.between(16, 50), inner(random)),
        _ => {
            let arms = String::from_iter(["0", "1", "_"].map(|case| format!("{case} => {{\n{}}}\n", inner(random))));
            format!("match (x >> {}) & 15 {{\n{arms}}}\n", random.between(16, 50))
        }
    }
}

/// Functions of many sizes and heats. The rarer ones tend to be larger, so a count alone misjudges them.
pub fn layers(random: &mut Random, part: usize, _: usize) -> String {
    let (mut helpers, mut body) = (String::new(), String::new());
    for (index, percent) in [100, 45, 20, 9, 4, 1].into_iter().enumerate() {
        let (name, length) = (format!("level{index}_{part}"), random.between(1, 2 + 3 * index));
        let (usual, rarely, rare_length) = (work(random, length), random.pick(&[1, 4, 12]), random.between(1, 8));
        helpers +=
            &helper(&name, &format!("{usual}if {} {{\n{}}}\n", chance(random, rarely), work(random, rare_length)));
        body += &format!("if {} {{\nt += {name}(x);\n}}\n", chance(random, percent));
    }
    helpers + &driver(part, random.between(80, 300), &body)
}
