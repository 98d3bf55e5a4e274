//! Coroutines that have not been split: objects that hold an activation's registers while it is suspended.
//!
//! The root of a chain of awaits knows its innermost coroutine, and each awaited one knows who waits for it, so every
//! operation here takes the same time however long the chain is.

use cranelift_entity::EntityRef;

use super::calls::Frame;
use super::code::{Jump, Register, Site, Step};
use super::heap::Kind;
use super::machine::Machine;
use super::{Run, panic, trap};
use crate::ir::{CoroType, Fault, Func, Pos};

// The words of a coroutine. Once it is done, its results take the place of its registers.
const FUNC: usize = 0;
const NEXT_STEP: usize = 1;
const STATE: usize = 2;
const AWAITER: usize = 3;
const INNERMOST: usize = 4;
/// The step of its last suspend, plus 1.
const SUSPENDED: usize = 5;
const REGISTERS: usize = 6;

const IDLE: u64 = 0;
const BUSY: u64 = 1;
const DONE: u64 = 2;

pub struct Links {
    pub awaiter: u64,
    pub innermost: u64,
    pub suspend: Option<Pos>,
}

impl Machine<'_, '_> {
    pub fn start(&mut self, func: Func, site: Site, args: &[Register]) -> Run<u64> {
        let body = self.body(func);
        let length = REGISTERS + body.registers.max(self.module.functions[func].signature.results.len());
        let coroutine = self.allocate(8 * length as u64, Kind::Coroutine, site)?;
        self.gather(args);
        let words = self.heap.coroutine(coroutine)?;
        words[FUNC] = func.index() as u64;
        words[NEXT_STEP] = body.entry as u64;
        words[INNERMOST] = coroutine;
        words[REGISTERS + body.sites..][..args.len()].copy_from_slice(&self.transfer[..args.len()]);
        Ok(coroutine)
    }

    pub fn is_done(&mut self, coroutine: u64, coro: CoroType) -> Run<bool> {
        Ok(self.state(coroutine, coro)? == DONE)
    }

    pub fn fetch_results(&mut self, coro: CoroType, step: &Step) -> Run {
        let (coroutine, count) = (self.get(step.args[0]), step.results.len());
        if !self.is_done(coroutine, coro)? {
            return trap("the result of a coroutine is read before it is done");
        }
        self.transfer[..count].copy_from_slice(&self.heap.coroutine(coroutine)?[REGISTERS..][..count]);
        self.deliver(&step.results);
        Ok(())
    }

    pub fn resume(&mut self, coro: CoroType, step: &Step) -> Run {
        let root = self.get(step.args[0]);
        let Some(innermost) = self.claim(root, coro, step)? else {
            self.set_to_zero(&step.results);
            return Ok(());
        };
        self.push_caller()?;
        self.restore(innermost, root, self.frame.end)
    }

    pub fn suspend(&mut self, resumed: &Jump, yielded: &[Register]) -> Run {
        // The jump may overwrite what is yielded, so the resumer gets its values first.
        let own = self.frame;
        self.gather(yielded);
        let results = self.pop_caller();
        self.set(results[0], 1);
        self.deliver(&results[1..]);
        let resumer = std::mem::replace(&mut self.frame, own);

        self.jump(resumed);
        self.save(own.next)?;
        let root = self.heap.coroutine(own.root)?;
        root[INNERMOST] = own.coroutine;
        root[STATE] = IDLE;
        self.frame = resumer;
        Ok(())
    }

    pub fn await_child(&mut self, coro: CoroType, finished: &Jump, step: &Step) -> Run {
        let child = self.get(step.args[0]);
        let (innermost, after) = (self.claim(child, coro, step)?, self.frame.next);
        self.jump(finished);
        let Some(innermost) = innermost else { return Ok(()) };
        self.save(after)?;
        self.heap.coroutine(child)?[AWAITER] = self.frame.coroutine;
        self.restore(innermost, self.frame.root, self.frame.base)
    }

    pub fn finish(&mut self, results: &[Register]) -> Run {
        self.leave(results);
        let words = self.heap.coroutine(self.frame.coroutine)?;
        let awaiter = words[AWAITER];
        words[STATE] = DONE;
        words[AWAITER..].fill(0);
        words[REGISTERS..][..results.len()].copy_from_slice(&self.transfer[..results.len()]);
        if awaiter != 0 {
            return self.restore(awaiter, self.frame.root, self.frame.base);
        }
        let results = self.pop_caller();
        self.set_to_zero(results);
        Ok(())
    }

    /// `None` unless it is a coroutine that has not been split.
    pub fn links_of(&self, coroutine: u64) -> Option<Links> {
        let words = self.heap.coroutine_words(coroutine)?;
        let suspend = (words[SUSPENDED] as usize).checked_sub(1).map(|step| self.code.steps[step].pos);
        Some(Links { awaiter: words[AWAITER], innermost: words[INNERMOST], suspend })
    }

    /// Ends a local object, if this is one and not 0. A coroutine takes its own local objects with it.
    pub fn end_local(&mut self, reference: u64) {
        let mut pending = Vec::new();
        let mut next = Some(reference);
        while let Some(reference) = next {
            if reference != 0 {
                let object = self.heap.end(reference);
                if object.kind == Kind::Coroutine && object.words[STATE] != DONE {
                    let sites = self.code.bodies[object.words[FUNC] as usize].sites;
                    pending.extend_from_slice(&object.words[REGISTERS..][..sites]);
                }
            }
            next = pending.pop();
        }
    }

    fn state(&mut self, coroutine: u64, coro: CoroType) -> Run<u64> {
        let words = self.heap.coroutine(coroutine)?;
        let function = &self.module.functions[Func::new(words[FUNC] as usize)];
        if function.coroutine != Some(coro) {
            return trap(format!("`{}` is used as a coroutine of another type", function.name));
        }
        Ok(words[STATE])
    }

    /// Makes a coroutine busy and gives the innermost one of its chain, unless it is done.
    fn claim(&mut self, coroutine: u64, coro: CoroType, step: &Step) -> Run<Option<u64>> {
        match self.state(coroutine, coro)? {
            DONE => Ok(None),
            BUSY => panic(self.fault_message(Fault::Busy, &[]), step.pos),
            _ => {
                let words = self.heap.coroutine(coroutine)?;
                words[STATE] = BUSY;
                Ok(Some(std::mem::take(&mut words[INNERMOST])))
            }
        }
    }

    fn save(&mut self, after_suspend: usize) -> Run {
        self.clear_dead_pointers();
        let Frame { next, base, end, coroutine, .. } = self.frame;
        let words = self.heap.coroutine(coroutine)?;
        (words[NEXT_STEP], words[SUSPENDED]) = (next as u64, after_suspend as u64);
        words[REGISTERS..REGISTERS + end - base].copy_from_slice(&self.stack[base..end]);
        Ok(())
    }

    fn restore(&mut self, coroutine: u64, root: u64, base: usize) -> Run {
        let words = self.heap.coroutine(coroutine)?;
        let (func, next) = (Func::new(words[FUNC] as usize), words[NEXT_STEP] as usize);
        let end = base + self.body(func).registers;
        self.frame = Frame { func, next, base, end, coroutine, root };
        self.make_room()?;
        self.stack[base..end].copy_from_slice(&self.heap.coroutine(coroutine)?[REGISTERS..REGISTERS + end - base]);
        Ok(())
    }

    fn set_to_zero(&mut self, registers: &[Register]) {
        for &register in registers {
            self.set(register, 0);
        }
    }
}
