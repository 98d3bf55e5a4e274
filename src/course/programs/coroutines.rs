//! Parts with coroutines.

use super::{DRAW, chance, driver};
use crate::random::Random;

/// A generator with many values, of which some live across its yields.
pub fn generator(random: &mut Random, part: usize, case: usize) -> String {
    let mut writer = Writer { random, scope: vec!["x".into()], made: 0 };
    let first = writer.statements(1 + case / 4, 0);
    let body = writer.nested(2 + case / 2, case.div_ceil(4), "yield t;\n");
    let last = writer.expression();
    let items = format!(
        "coro values{part}(x: int) yields int {{\nvar t = 1;\n{first}for _ in 0..3 {{\n{body}}}\nyield {last};\n}}\n\n"
    );
    items + &driver(part, 2, &format!("for value in values{part}(x) {{\nt = t * 31 + value;\n}}\n"))
}

struct Writer<'a> {
    random: &'a mut Random,
    scope: Vec<String>,
    made: usize,
}

impl Writer<'_> {
    /// Mostly of the latest variable, so that some lives are short.
    fn expression(&mut self) -> String {
        let back = if self.random.percent(70) { 0 } else { self.random.below(self.scope.len()) };
        format!("{} {} t", self.scope[self.scope.len() - 1 - back], self.random.word("+ - ^"))
    }

    fn nested(&mut self, count: usize, depth: usize, end: &str) -> String {
        let outer = self.scope.len();
        let text = self.statements(count, depth) + end;
        self.scope.truncate(outer);
        text
    }

    /// Each makes variables that live past a branch, of which one may be used again, and then has some control flow.
    fn statements(&mut self, count: usize, depth: usize) -> String {
        let statement = |_| {
            let (name, brief, test) = (format!("a{}", self.made), format!("b{}", self.made), chance(self.random, 50));
            let lets = format!(
                "let {name} = {};\nlet {brief} = {name} >> 4;\nlet c{} = {brief} - t;\n",
                self.expression(),
                self.made
            );
            let text = format!("{lets}if {test} {{\nt = t * {brief};\n}}\nt += {name} ^ c{};\n", self.made);
            self.scope.push(name);
            self.made += 1;
            text + &self.control(depth)
        };
        (0..count).map(statement).collect()
    }

    fn control(&mut self, depth: usize) -> String {
        let test = chance(self.random, 50);
        match self.random.below(if depth == 0 { 3 } else { 6 }) {
            0 => format!("yield {};\n", self.expression()),
            1 | 2 => String::new(),
            3 => format!("for _ in 0..2 {{\n{}}}\n", self.nested(1, depth - 1, "")),
            _ => format!("if {test} {{\n{}}} else {{\n{}}}\n", self.nested(1, depth - 1, ""), self.nested(1, 0, "")),
        }
    }
}

/// In these `N` is the part's number. Each leaves the handle of a new `shortN` with the function that started it.
const KEEPING: [&str; 3] = [
    "for value in shortN(x) {\nt += value;\n}",
    "t += drainN(shortN(x));",
    "let c = shortN(x);\nt += drainN(c) + int(c.done());",
];
/// Each lets one get away, and uses it once its site has run again or its caller has gone.
const ESCAPING: [(&str, &str); 3] = [
    ("fn makeN(x: int) -> coro[int, ()] {\nreturn shortN(x);\n}", "t += drainN(makeN(x));"),
    (
        "fn keepN(all: [coro[int, ()]], c: coro[int, ()]) {\nall.push(c);\n}\n\nfn batchN(x: int) -> int {\n\
         let all: [coro[int, ()]] = [];\nfor i in 0..2 {\nkeepN(all, shortN(x + i));\n}\nreturn drainN(all[0]);\n}",
        "t += batchN(x);",
    ),
    (
        "fn relayN(x: int) -> int {\nvar t = 0;\nvar last = shortN(x);\nfor i in 0..2 {\nlet next = shortN(i);\n\
         t += drainN(last);\nlast = next;\n}\nreturn t;\n}",
        "t += relayN(x);",
    ),
];

/// Tasks on the heap that await one coroutine often and a large one seldom, and handles that do and do not escape.
pub fn tasks(random: &mut Random, part: usize, case: usize) -> String {
    let names = Vec::from_iter((0..random.between(25, 40)).map(|index| format!("a{index}")));
    let lets =
        String::from_iter(names.iter().zip(3..).map(|(name, factor)| format!("let {name} = (x >> {factor}) * x;\n")));
    let (often, seldom) = (random.between(3, 6), chance(random, 4));
    let mut items = format!(
        "coro shortN(x: int) yields int {{\nyield x >> 8;\n}}\n\n\
         coro largeN(x: int) yields int {{\n{lets}yield 0;\nyield {};\n}}\n\n\
         coro taskN(seed: int) yields int {{\nvar x = seed;\nfor _ in 0..{often} {{\n{DRAW}await shortN(x);\n}}\n\
         if {seldom} {{\nawait largeN(x);\n}}\n}}\n\n\
         fn drainN(c: coro[int, ()]) -> int {{\nvar t = 0;\nfor value in c {{\nt += value;\n}}\nreturn t;\n}}\n\n",
        names.join(" ^ ")
    );
    let mut body = format!("let queue = [taskN(x ^ t)];\nt += drainN(queue[0]);\n{}\n", random.pick(&KEEPING));
    if case > 1 {
        let (functions, statement) = ESCAPING[(case + part) % ESCAPING.len()];
        items += &format!("{functions}\n\n");
        body += &format!("if {} {{\n{statement}\n}}\n", chance(random, 30));
    }
    (items + &driver(part, random.between(30, 50), &body)).replace('N', &part.to_string())
}
