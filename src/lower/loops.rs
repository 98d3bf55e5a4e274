//! Loops. Each is tested at the top, and a counter is a parameter of the header.

use super::body::Body;
use crate::check::typed::{self, Condition, Expr, Pattern, Range};
use crate::check::{Shape, Ty};
use crate::ir::{Binary, Block, Edge, Fault, Op, Type, Value};
use crate::source::Span;

/// Where `break` and `continue` go.
pub struct Loop {
    exit: Block,
    /// `None` until a `continue` needs the end of the body to be a block of its own.
    next_iteration: Option<Block>,
}

impl<'p> Body<'_, 'p> {
    pub fn break_loop(&mut self) {
        self.jump(self.loops.last().expect("`break` stands in a loop").exit, &[]);
        self.enter_dead_code();
    }

    pub fn continue_loop(&mut self) {
        let innermost = self.loops.last_mut().expect("`continue` stands in a loop");
        let target = *innermost.next_iteration.get_or_insert_with(|| self.b.function.add_block(&[]));
        self.jump(target, &[]);
        self.enter_dead_code();
    }

    /// Lowers a loop's body, and goes on where each iteration ends.
    fn iteration(&mut self, body: &'p typed::Block, exit: Block) {
        let pos = self.b.pos;
        self.loops.push(Loop { exit, next_iteration: None });
        self.block(body);
        self.b.pos = pos;
        if let Some(latch) = self.loops.pop().and_then(|finished| finished.next_iteration) {
            self.jump(latch, &[]);
            self.enter(latch);
        }
    }

    /// A loop with no counter. `start` begins each iteration, and leaves for the exit when there are no more.
    fn plain_loop(&mut self, body: &'p typed::Block, start: impl FnOnce(&mut Self, Block)) {
        let (header, exit) = (self.new_block(), self.new_block());
        self.jump(header, &[]);
        self.enter(header);
        start(self, exit);
        self.iteration(body, exit);
        self.jump(header, &[]);
        self.enter(exit);
    }

    /// Counts from 0 up to a limit that is read before each iteration. `each` is given the counter and the exit.
    pub fn counted_loop(&mut self, limit: impl FnOnce(&mut Self) -> Value, each: impl FnOnce(&mut Self, Value, Block)) {
        let (header, exit, zero) = (self.b.function.add_block(&[Type::Int]), self.new_block(), self.int(0));
        self.jump(header, &[zero]);
        let (index, limit) = (self.enter(header)[0], limit(self));
        let has_more = self.b.binary(Binary::Lt, index, limit);
        self.guard(has_more, Edge::new(exit, &[]));
        each(self, index, exit);
        let next = self.b.binary_int(Binary::Add, index, 1);
        self.jump(header, &[next]);
        self.enter(exit);
    }

    pub fn while_loop(&mut self, test: &'p Condition, body: &'p typed::Block) {
        self.plain_loop(body, |this, exit| this.condition(test, exit));
    }

    pub fn for_each(&mut self, binder: &'p Pattern, source: &'p Expr, body: &'p typed::Block, span: Span) {
        let value = self.expr(source);
        self.at(span);
        let types = &self.cx.program.types;
        match types.shape(source.ty) {
            Shape::Coro => self.plain_loop(body, |this, exit| {
                let step = this.resume(source.ty, value[0]);
                this.guard(step[0], Edge::new(exit, &[]));
                this.bind(binder, types.parts(source.ty)[0], &step[1..]);
            }),
            Shape::Array => {
                let record = self.cx.array_record(source.ty);
                let length = |this: &mut Self| this.load_one(record.parts.len, value[0]);
                self.counted_loop(length, |this, index, exit| {
                    let buffer = this.load_one(record.parts.data, value[0]);
                    let element = this.get(record, buffer, index);
                    this.bind(binder, types.parts(source.ty)[0], &element);
                    this.iteration(body, exit);
                });
            }
            _ => {
                let length = |_: &mut Self| value[1];
                self.counted_loop(length, |this, index, exit| {
                    let byte = this.b.value(Op::TextByte, &[value[0], index], Type::Int);
                    this.bind(binder, Ty::BYTE, &[byte]);
                    this.iteration(body, exit);
                });
            }
        }
    }

    pub fn for_range(&mut self, binder: &'p Pattern, range: &'p Range, body: &'p typed::Block, span: Span) {
        let (from, to) = (self.expr(&range.from)[0], self.expr(&range.to)[0]);
        let step = self.step(range.step.as_ref());
        self.at(span);
        let (header, exit) = (self.b.function.add_block(&[Type::Int]), self.new_block());
        self.jump(header, &[from]);
        let counter = self.enter(header)[0];
        let before = if range.inclusive { Binary::Le } else { Binary::Lt };
        let in_range = match step {
            Stride::Fixed(1..) => self.b.binary(before, counter, to),
            Stride::Fixed(_) => self.b.binary(before, to, counter),
            Stride::Computed { is_upward, .. } => {
                let (below, above) = (self.b.binary(before, counter, to), self.b.binary(before, to, counter));
                self.b.select(is_upward, below, above)
            }
        };
        self.guard(in_range, Edge::new(exit, &[]));
        self.bind(binder, Ty::INT, &[counter]);
        self.iteration(body, exit);
        match self.advance(counter, step, to, range.inclusive) {
            (next, Some(fits)) => self.b.branch(fits, Edge::new(header, &[next]), Edge::new(exit, &[])),
            (next, None) => self.jump(header, &[next]),
        }
        self.enter(exit);
    }

    fn step(&mut self, step: Option<&'p Expr>) -> Stride {
        let Some(step) = step else { return Stride::Fixed(1) };
        let amount = self.expr(step)[0];
        if let Some(fixed) = self.b.function.as_int(amount).filter(|&fixed| fixed != 0) {
            return Stride::Fixed(fixed);
        }
        self.at(step.span);
        let (is_nonzero, zero) = (self.is_nonzero(amount), self.int(0));
        self.b.check(Fault::ZeroStep, is_nonzero, &[]);
        Stride::Computed { amount, is_upward: self.b.binary(Binary::Lt, zero, amount) }
    }

    /// The counter's next value and, unless it cannot wrap, whether it did not.
    fn advance(&mut self, counter: Value, step: Stride, to: Value, inclusive: bool) -> (Value, Option<Value>) {
        let amount = match step {
            Stride::Fixed(amount) => amount,
            Stride::Computed { amount, is_upward } => {
                let next = self.b.binary(Binary::Add, counter, amount);
                let has_risen = self.b.binary(Binary::Lt, counter, next);
                return (next, Some(self.b.binary(Binary::Eq, has_risen, is_upward)));
            }
        };
        let next = self.b.binary_int(Binary::Add, counter, amount);
        let is_unit = matches!(amount, 1 | -1);
        let is_far_from_edge = self.b.function.as_int(to).is_some_and(|to| to.checked_add(amount).is_some());
        let fits = if is_far_from_edge || (is_unit && !inclusive) {
            return (next, None);
        } else if is_unit {
            self.b.binary(Binary::Ne, counter, to)
        } else if amount > 0 {
            self.b.binary_int(Binary::Le, counter, i64::MAX - amount)
        } else {
            let lowest = self.int(i64::MIN - amount);
            self.b.binary(Binary::Le, lowest, counter)
        };
        (next, Some(fits))
    }
}

#[derive(Clone, Copy)]
enum Stride {
    /// Not zero.
    Fixed(i64),
    Computed {
        amount: Value,
        is_upward: Value,
    },
}
