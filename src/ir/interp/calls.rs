//! Activations: calls, returns, and the end of local objects.

use cranelift_entity::EntityRef;

use super::code::{Body, Register};
use super::heap::zeroed_words;
use super::machine::Machine;
use super::{Run, STACK_OVERFLOW, panic, trap};
use crate::ir::{Callee, Func, Pos};

/// The stack overflows once it is both deeper and larger than these. Registers take more room than a native frame,
/// so size alone would stop programs that run natively.
const MIN_DEPTH: usize = 1 << 20;
const MIN_WORDS: usize = 1 << 24;
/// It overflows at either of these regardless.
const MAX_DEPTH: usize = 1 << 22;
const MAX_WORDS: usize = 1 << 29;

const CODE_TAG: u64 = 0xb << 60;

#[derive(Clone, Copy)]
pub struct Frame {
    pub func: Func,
    /// The index of the step to take next.
    pub next: usize,
    /// Its registers are `stack[base..end]`.
    pub base: usize,
    pub end: usize,
    /// The coroutine that runs here, or 0.
    pub coroutine: u64,
    /// The coroutine that was resumed, which is another if this one is being awaited.
    pub root: u64,
}

impl Frame {
    pub fn outermost(base: usize) -> Frame {
        Frame { func: Func::new(0), next: 0, base, end: base, coroutine: 0, root: 0 }
    }
}

pub fn code_word(func: Func) -> u64 {
    CODE_TAG | func.index() as u64
}

/// The function that a word stands for, if there are that many.
pub fn function_of(word: u64) -> Option<Func> {
    u32::try_from(word ^ CODE_TAG).ok().filter(|&index| index != u32::MAX).map(Func::from_u32)
}

fn stack_overflow<T>() -> Run<T> {
    panic(STACK_OVERFLOW, Pos::NONE)
}

impl<'a> Machine<'a, '_> {
    pub fn body(&self, func: Func) -> Body {
        self.code.bodies[func.index()]
    }

    pub fn call(&mut self, callee: Callee, args: &[Register]) -> Run {
        let (func, args) = self.resolve(callee, args)?;
        self.gather(args);
        self.push_caller()?;
        self.enter(func, self.frame.end, args.len())
    }

    pub fn tail_call(&mut self, callee: Callee, args: &[Register]) -> Run {
        let (func, args) = self.resolve(callee, args)?;
        self.leave(args);
        self.enter(func, self.frame.base, args.len())
    }

    pub fn return_to_caller(&mut self, results: &[Register]) -> Run {
        self.leave(results);
        let results = self.pop_caller();
        self.deliver(results);
        Ok(())
    }

    /// Ends the activation's local objects, and leaves these registers in `transfer`.
    pub fn leave(&mut self, passed: &[Register]) {
        self.gather(passed);
        let mut site = self.body(self.frame.func).sites;
        while site > 0 {
            site -= 1;
            self.end_local(self.get(site as Register));
        }
    }

    /// Makes the current frame a fresh activation, with its arguments from `transfer`.
    pub fn enter(&mut self, func: Func, base: usize, arguments: usize) -> Run {
        let body = self.body(func);
        self.frame = Frame { func, next: body.entry, base, end: base + body.registers, coroutine: 0, root: 0 };
        self.make_room()?;
        let mut index = 0;
        while index < body.sites + arguments {
            self.stack[base + index] = if index < body.sites { 0 } else { self.transfer[index - body.sites] };
            index += 1;
        }
        Ok(())
    }

    /// Grows the stack to hold the current frame.
    pub fn make_room(&mut self) -> Run {
        if self.frame.end <= self.stack.len() {
            return Ok(());
        }
        if self.frame.end > MAX_WORDS {
            return stack_overflow();
        }
        let Ok(mut larger) = zeroed_words(2 * self.frame.end.min(MAX_WORDS / 2)) else { return stack_overflow() };
        larger[..self.stack.len()].copy_from_slice(&self.stack);
        self.stack = larger;
        Ok(())
    }

    pub fn push_caller(&mut self) -> Run {
        let depth = self.callers.len();
        let is_too_deep = depth >= MAX_DEPTH || (depth >= MIN_DEPTH && self.frame.end >= MIN_WORDS);
        if is_too_deep || (depth == self.callers.capacity() && self.callers.try_reserve(1).is_err()) {
            return stack_overflow();
        }
        self.callers.push(self.frame);
        Ok(())
    }

    /// The function to call, and the arguments that it gets.
    fn resolve<'r>(&self, callee: Callee, args: &'r [Register]) -> Run<(Func, &'r [Register])> {
        let sig = match callee {
            Callee::Direct(func) => return Ok((func, args)),
            Callee::Indirect(sig) => sig,
        };
        let index = (self.get(args[0]) ^ CODE_TAG) as usize;
        if index >= self.code.bodies.len() {
            return trap("a call of null, or of a word that is no function's address");
        }
        let function = &self.module.functions[Func::new(index)];
        let is_plain = function.is_defined() && function.coroutine.is_none();
        if !is_plain || function.signature != self.module.decls.signatures[sig] {
            return trap(format!("`{}` is called with another signature than its own", function.name));
        }
        Ok((Func::new(index), &args[1..]))
    }

    /// Goes back to the caller or resumer, and gives the registers that wait for results.
    pub fn pop_caller(&mut self) -> &'a [Register] {
        self.frame = self.callers.pop().expect("`run` handles the outermost return");
        &self.code.steps[self.frame.next - 1].results
    }
}
