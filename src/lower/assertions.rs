//! `assert`, `assert_eq`, and the start of a program of tests.

use super::body::Body;
use super::equality::Depth;
use super::text::Out;
use crate::check::typed::{Call, Expr, FunctionId};
use crate::ir::{Callee, Edge, Flow, Op, Routine, Sink, Terminator};

impl<'p> Body<'_, 'p> {
    /// One with a message. Without, it is a check like any other.
    pub fn assert(&mut self, call: &'p Call) {
        let (failed, passed) = (self.new_block(), self.new_block());
        self.require(&call.args[0], failed);
        self.jump(passed, &[]);
        self.enter(failed);
        self.fail_assertion(call, &call.args[1..], |_, _| {});
        self.enter(passed);
    }

    pub fn assert_eq(&mut self, call: &'p Call) {
        let (left, right, ty) = (self.expr(&call.args[0]), self.expr(&call.args[1]), call.args[0].ty);
        self.at(call.site);
        let (equal, failed, passed) =
            (self.equal(ty, Depth::Contents, &left, &right), self.new_block(), self.new_block());
        self.branch(equal, passed, failed);
        self.enter(failed);
        self.fail_assertion(call, &call.args[2..], |this, out| {
            this.write_literal(out, ": ");
            this.write_value(Out { is_exact: true, ..out }, ty, &left);
            this.write_literal(out, " != ");
            // Each call of a helper needs a position of its own.
            this.at(call.args[1].span.after());
            this.write_value(Out { is_exact: true, ..out }, ty, &right);
        });
        self.enter(passed);
    }

    /// The message is evaluated only now.
    fn fail_assertion(&mut self, call: &Call, message: &'p [Expr], write_operands: impl FnOnce(&mut Self, Out)) {
        let (values, out) = (self.exprs(message), self.out(Sink::Scratch));
        self.at(call.args[0].span.after());
        self.write_literal(out, "assertion failed");
        write_operands(self, out);
        self.write_literal(out, if message.is_empty() { "" } else { ": " });
        self.write_evaluated(out, message, &values);
        self.at(call.site);
        self.b.leave(Flow::Panic, &[]);
    }

    pub fn run_one_test(&mut self, tests: &[FunctionId]) {
        let name = self.text(super::TEST_VARIABLE.as_bytes());
        let (text, none) = (self.b.runtime(Routine::Env, &name), self.new_block());
        let is_set = self.is_nonzero(text[0]);
        self.guard(is_set, Edge::new(none, &[]));
        let number = self.b.runtime(Routine::ParseInt, &text)[1];
        let blocks: Vec<_> = tests.iter().map(|_| self.new_block()).collect();
        let cases = (0..).zip(blocks.iter().map(|&block| Edge::new(block, &[]))).collect();
        self.b.terminate(Terminator::switch(number, cases, Edge::new(none, &[]), self.b.pos));
        for (&test, block) in tests.iter().zip(blocks) {
            self.enter(block);
            self.b.act(Op::Call(Callee::Direct(self.cx.function(test))), &[]);
            let passed = self.int(super::TEST_PASSED.into());
            self.b.leave(Flow::Return, &[passed]);
        }
        self.enter(none);
        let out = self.out(Sink::Scratch);
        self.write_literal(out, "there is no such test");
        self.b.leave(Flow::Panic, &[]);
    }
}
