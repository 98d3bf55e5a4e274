//! Loops, each with a bound on its iterations that its body cannot lift.

use super::Generator;
use super::types::Type;

/// Ranges, and the most iterations that each takes. Some are empty for one of the inputs, and some end at an edge.
const RANGES: &[(&str, usize)] = &[
    ("0..3", 3),
    ("0..input", 10),
    ("0..input", 10),
    ("5..input", 5),
    ("input..10", 5),
    ("1..=4", 4),
    ("0..24", 24),
    ("0..input * 8", 80),
    ("input..=0 by -2", 6),
    ("-3..input by 3", 5),
    ("0..12 by input - 7", 4),
    ("9..0 by input - 7", 5),
    ("9223372036854775805..=9223372036854775807", 3),
    ("9223372036854775800..9223372036854775807 by input", 2),
    ("-9223372036854775806..=-9223372036854775808 by -1", 3),
];

/// What a loop should be able to spend on each iteration.
const ITERATION_COST: usize = 25;

impl Generator {
    pub(super) fn any_loop(&mut self) -> Option<()> {
        self.produce(
            &[
                (6, |g, _| g.range_loop(Generator::statements)),
                (2, |g, _| g.while_loop()),
                (3, |g, _| g.element_loop()),
                (2, |g, _| g.index_loop()),
            ],
            &(),
        )
    }

    pub(super) fn can_loop(&self, iterations: usize) -> bool {
        self.body.can_afford(iterations * ITERATION_COST)
    }

    /// Writes a loop from its header, which may bind names, and its contents.
    pub(super) fn repeat(
        &mut self,
        iterations: usize,
        header: impl FnOnce(&mut Generator) -> String,
        contents: impl FnOnce(&mut Generator),
    ) -> Option<()> {
        let outer = (self.body.iterations, self.body.may_break);
        (self.body.iterations, self.body.may_break) = (outer.0 * iterations, true);
        self.scoped(|g| {
            let header = header(g);
            g.line(header);
            contents(g);
        });
        (self.body.iterations, self.body.may_break) = outer;
        self.close()
    }

    pub(super) fn range_loop(&mut self, contents: impl FnOnce(&mut Generator)) -> Option<()> {
        let affordable: Vec<_> = RANGES.iter().filter(|range| self.can_loop(range.1)).collect();
        let &(range, iterations) = self.random.pick_any(&affordable)?;
        let range = if self.dares() { "0..3 by input - 5" } else { range };
        self.repeat(iterations, |g| format!("for {} in {range} {{", g.bind(&Type::Int)), contents)
    }

    fn while_loop(&mut self) -> Option<()> {
        let left = self.can_loop(8).then(|| self.fresh("left"))?;
        let start = self.int();
        self.line(format!("var {left} = {start} & 7;"));
        let header = |g: &mut Generator| {
            let header = match g.random.below(3) {
                0 => format!("while true {{\nif {left} == 0 {{ break; }}"),
                1 => format!("while {left} >= 0 && !{} {{", g.rare_condition()),
                _ => format!("while {left} > 0 {{"),
            };
            format!("{header}\n{left} -= 1; let {} = {left};", g.bind(&Type::Int))
        };
        self.repeat(8, header, Generator::statements)
    }

    fn element_loop(&mut self) -> Option<()> {
        let source =
            self.find_path(|path| matches!(path.ty, Type::Array(_) | Type::Str)).filter(|_| self.can_loop(8))?;
        let element = if let Type::Array(element) = &source.ty { element } else { &Type::Byte };
        self.repeat(8, |g| format!("for {} in {} {{", g.bind(element), source.name), Generator::statements)
    }

    /// The body may shorten the array, so the check on the index must stay unless the test is right before it.
    fn index_loop(&mut self) -> Option<()> {
        let (array, element) = self.find_array().filter(|_| self.can_loop(8))?;
        let header = |g: &mut Generator| {
            let index = g.bind(&Type::Int);
            let guard = if g.is_risky { String::new() } else { format!("if {index} >= {array}.len() {{ break; }}") };
            format!("for {index} in 0..{array}.len() {{\n{guard}\nlet {} = {array}[{index}];", g.bind(&element))
        };
        self.repeat(8, header, Generator::statements)
    }
}
