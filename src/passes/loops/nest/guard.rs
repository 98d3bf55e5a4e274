//! The code that runs before a nest, and decides whether its checks can all be left out.

use crate::analysis::{Affine, Location};
use crate::ir::{Binary, Block, Builder, Declarations, Edge, Field, Function, Inst, Op, Pos, Type, Value};
use crate::passes::utils::affine_code;

/// What looking at the rows of an array is taken to cost.
const ROWS_COST: f64 = 40.0;

enum Step {
    Run(Inst),
    Require(Value, bool),
    Shortest(Rows),
}

/// The least length among some elements of an array of arrays.
pub struct Rows {
    pub result: Value,
    pub buffer: Value,
    /// Both are included.
    pub indexes: [Value; 2],
    /// The element's field that is the length, or else that refers to the array which has the second for its length.
    pub path: (Field, Option<Field>),
}

#[derive(Default)]
pub struct Guard {
    steps: Vec<Step>,
}

impl Guard {
    /// In instructions.
    pub fn cost(&self) -> f64 {
        self.steps.iter().map(|step| if matches!(step, Step::Shortest(_)) { ROWS_COST } else { 0.5 }).sum()
    }

    pub fn run(&mut self, inst: Inst) {
        self.steps.push(Step::Run(inst));
    }

    pub fn find_shortest(&mut self, rows: Rows) {
        self.steps.push(Step::Shortest(rows));
    }

    pub fn value(&mut self, function: &mut Function, op: Op, args: &[Value], ty: Type) -> Value {
        let result = function.add_value(ty);
        self.run(Inst::new(op, args, &[result], Pos::NONE));
        result
    }

    pub fn binary(&mut self, function: &mut Function, op: Binary, a: Value, b: Value) -> Value {
        let ty = op.result_type(Type::Int).expect("it is an operation on integers");
        self.value(function, Op::Binary(op), &[a, b], ty)
    }

    pub fn binary_int(&mut self, function: &mut Function, op: Binary, a: Value, b: i64) -> Value {
        let b = function.int(b);
        self.binary(function, op, a, b)
    }

    /// The form has no iterations in it.
    pub fn compute(&mut self, function: &mut Function, form: &Affine) -> Value {
        let (insts, value) = affine_code(function, form);
        insts.into_iter().for_each(|inst| self.run(inst));
        value
    }

    pub fn require(&mut self, function: &mut Function, op: Binary, a: Value, b: Value) {
        let holds = self.binary(function, op, a, b);
        self.require_that(holds, true);
    }

    pub fn require_that(&mut self, condition: Value, holds: bool) {
        self.steps.push(Step::Require(condition, holds));
    }

    pub fn looks_at_rows(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Shortest(_)))
    }

    /// Gives the form's value, which must be at least `low` and less than `end`.
    pub fn within(&mut self, function: &mut Function, form: &Affine, low: i64, end: i64) -> Value {
        if !form.as_constant().is_some_and(|constant| (low..end).contains(&constant)) {
            let (above, size) = (self.compute(function, &form.plus_constant(-low)), function.int(end - low));
            self.require(function, Binary::ULt, above, size);
        }
        self.compute(function, form)
    }

    /// Puts it on the way from a preheader. If it fails, it goes to `slow` with what the header would have been given.
    pub fn write(self, function: &mut Function, decls: &Declarations, preheader: Block, slow: Block, odds: f64) {
        let entry = function.blocks[preheader].terminator.edges[0].clone();
        let failures =
            entry.count * odds / self.steps.iter().filter(|it| matches!(it, Step::Require(..))).count() as f64;
        let (failed, mut count) = (function.add_block(&[]), entry.count);
        let mut code = Builder::new(function, failed, Pos::NONE);
        code.jump(Edge { target: slow, count: count * odds, ..entry.clone() });
        code.block = preheader;
        for step in self.steps {
            match step {
                Step::Run(inst) => code.push(inst),
                Step::Require(condition, holds) => {
                    let next = code.function.add_block(&[]);
                    count -= failures;
                    let (passed, left) =
                        (Edge::new(next, &[]).with_count(count), Edge::new(failed, &[]).with_count(failures));
                    if holds {
                        code.branch(condition, passed, left)
                    } else {
                        code.branch(condition, left, passed)
                    }
                    code.block = next;
                }
                Step::Shortest(rows) => rows.write(&mut code, decls, count),
            }
        }
        code.jump(entry.with_count(count));
    }
}

impl Rows {
    fn write(self, code: &mut Builder, decls: &Declarations, count: f64) {
        const ITERATIONS: f64 = 4.0;
        let (header, after) = (code.function.add_block(&[Type::Int, Type::Int]), code.function.add_block(&[]));
        let longest = code.function.int(i64::MAX);
        code.jump(Edge::new(header, &[self.indexes[0], longest]).with_count(count));
        code.block = header;
        let [index, so_far] = code.function.blocks[header].params[..] else { unreachable!("it has two") };
        let element = code.function.add_value(decls.fields[self.path.0].storage.ty());
        code.push(Location { field: self.path.0, base: self.buffer, index: Some(index) }.load(element, Pos::NONE));
        let length = self.path.1.map_or(element, |field| code.load(decls, field, element));
        code.push(Inst::new(Op::Binary(Binary::UMin), &[so_far, length], &[self.result], Pos::NONE));
        let next = code.binary_int(Binary::Add, index, 1);
        let has_more = code.binary(Binary::Le, next, self.indexes[1]);
        let again = Edge::new(header, &[next, self.result]).with_count(count * (ITERATIONS - 1.0));
        code.branch(has_more, again, Edge::new(after, &[]).with_count(count));
        code.block = after;
    }
}
