//! The machine's state, and the loop that takes one step after another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::calls::Frame;
use super::code::{Action, CONSTANT, Code, Jump, Register, Step};
use super::heap::Heap;
use super::roots::LivePointers;
use super::tasks::Tasks;
use super::{Host, Outcome, Run, Stop, panic, trap};
use crate::clock::Instant;
use crate::ir::{ChainSlot, Fault, Func, Module};

pub struct Machine<'a, 'h> {
    pub module: &'a Module,
    pub code: &'a Code<'a>,
    pub host: Host<'h>,
    pub heap: Heap,
    pub live: LivePointers,
    /// The constants, then the program's arguments, then the registers of each activation.
    pub stack: Box<[u64]>,
    pub frame: Frame,
    pub callers: Vec<Frame>,
    /// Values on their way to a callee, a caller or a block, which may overwrite where they came from.
    pub transfer: Box<[u64]>,
    pub scratch: Vec<u8>,
    pub started: Instant,
    /// How many objects of each record a probe has had watched.
    pub watched: BTreeMap<u64, u64>,
    pub tasks: Tasks,
    pub file_error: i32,
    /// The roots that the activations keep, by their depth.
    pub chains: FxHashMap<(usize, ChainSlot), u64>,
    pub allocations: u64,
    pub bytes_allocated: u64,
    instructions: u64,
    counters: Vec<u64>,
    statement_runs: Box<[u64]>,
}

impl<'a, 'h> Machine<'a, 'h> {
    pub fn new(module: &'a Module, code: &'a Code<'a>, host: Host<'h>, heap: Heap) -> Machine<'a, 'h> {
        let permanent = code.constants.len() + host.args.len();
        Machine {
            module,
            code,
            heap,
            live: LivePointers::default(),
            host,
            stack: vec![0; permanent].into(),
            frame: Frame::outermost(permanent),
            callers: Vec::new(),
            transfer: vec![0; code.widest_transfer].into(),
            scratch: Vec::new(),
            started: Instant::now(),
            watched: BTreeMap::new(),
            tasks: Tasks::default(),
            file_error: 0,
            chains: FxHashMap::default(),
            allocations: 0,
            bytes_allocated: 0,
            instructions: 0,
            counters: vec![0; module.counters as usize],
            statement_runs: vec![0; code.statements.len()].into(),
        }
    }

    /// Gives the exit status.
    pub fn run_program(&mut self, main: Func) -> Run<u8> {
        self.load_permanent_words()?;
        if let Some(init) = self.module.init {
            self.run(init)?;
        }
        self.run(main)?;
        Ok(if self.module.functions[main].signature.results.is_empty() { 0 } else { self.transfer[0] as u8 })
    }

    pub fn into_outcome(self, status: u8) -> Outcome {
        let mut statements = BTreeMap::new();
        for (&pos, runs) in self.code.statements.iter().zip(self.statement_runs) {
            *statements.entry(pos).or_default() += runs;
        }
        let Machine { instructions, allocations, bytes_allocated, counters, heap, .. } = self;
        Outcome {
            status,
            instructions,
            allocations,
            bytes_allocated,
            collections: heap.collections,
            peak_bytes: heap.peak_bytes(),
            counters,
            statements,
        }
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> u64 {
        let index =
            if register & CONSTANT == 0 { self.frame.base + register as usize } else { (register ^ CONSTANT) as usize };
        self.stack[index]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, word: u64) {
        self.stack[self.frame.base + register as usize] = word;
    }

    /// Reads registers into `transfer`. This and `deliver` use no iterator, which would triple the time that an
    /// unoptimized build takes.
    pub fn gather(&mut self, registers: &[Register]) {
        let mut index = 0;
        while index < registers.len() {
            self.transfer[index] = self.get(registers[index]);
            index += 1;
        }
    }

    pub fn deliver(&mut self, registers: &[Register]) {
        let mut index = 0;
        while index < registers.len() {
            self.set(registers[index], self.transfer[index]);
            index += 1;
        }
    }

    #[inline(always)]
    pub fn jump(&mut self, jump: &Jump) {
        self.gather(&jump.args);
        self.deliver(&jump.params);
        self.frame.next = jump.target;
    }

    /// Runs a function without parameters to its end, leaving its results in `transfer`.
    fn run(&mut self, root: Func) -> Run {
        let limit = self.host.step_limit.unwrap_or(u64::MAX);
        let code = self.code;
        self.enter(root, self.frame.base, 0)?;
        loop {
            let step = &code.steps[self.frame.next];
            self.frame.next += 1;
            if let Action::Statement(index) = step.action {
                self.statement_runs[index] += 1;
                continue;
            }
            if self.instructions == limit {
                return Err(Stop::StepLimit.into());
            }
            self.instructions += 1;
            let args = &*step.args;
            let result = match &step.action {
                Action::Unary(unary) => unary.eval(self.get(args[0])),
                Action::Binary(binary) => match binary.eval(self.get(args[0]), self.get(args[1])) {
                    Some(result) => result,
                    None => return trap("a division by zero with no check before it"),
                },
                Action::Select => self.get(if self.get(args[0]) != 0 { args[1] } else { args[2] }),
                Action::Hold => self.get(args[0]),
                Action::Load(slot) => self.heap.load(self.get(args[0]), slot.offset as i128, slot.width)?,
                Action::Check(_) if self.get(args[0]) != 0 => continue,
                Action::Jump(jump) => {
                    self.jump(jump);
                    continue;
                }
                Action::Branch(if_true, if_false) => {
                    self.jump(if self.get(args[0]) != 0 { if_true } else { if_false });
                    continue;
                }
                Action::Return if self.frame.coroutine == 0 && self.callers.is_empty() => {
                    self.leave(args);
                    return Ok(());
                }
                _ => {
                    self.execute(step)?;
                    continue;
                }
            };
            self.set(step.results[0], result);
        }
    }

    /// The steps that `run` does not take itself.
    fn execute(&mut self, step: &Step) -> Run {
        let args = &*step.args;
        let result = match &step.action {
            Action::SameObject(if_same) => (self.same_object(self.get(args[0]), self.get(args[1]))? == *if_same) as u64,
            Action::New(shape, site) => self.new_object(shape, *site, args)?,
            Action::NewInside(shape, offset) => self.new_inside(shape, *offset, args)?,
            Action::NewBuffer(element, site) => self.new_buffer(*element, self.index(args[0]), *site)?,
            Action::Get(slot) => self.heap.load(self.get(args[0]), self.element_offset(*slot, args[1]), slot.width)?,
            Action::TextByte => self.heap.load(self.get(args[0]), self.index(args[1]), 1)?,
            Action::TextOffset => self.heap.advance(self.get(args[0]), self.index(args[1]))?,
            Action::TextFromBytes => self.join_texts(args)?,
            Action::Start(func, site) => self.start(*func, *site, args)?,
            Action::Done(coro) => self.is_done(self.get(args[0]), *coro)? as u64,
            _ => return self.act(step),
        };
        self.set(step.results[0], result);
        Ok(())
    }

    /// The steps that do not have exactly one result.
    fn act(&mut self, step: &Step) -> Run {
        let args = &*step.args;
        match &step.action {
            Action::Check(fault) => panic(self.fault_message(*fault, &args[1..]), step.pos),
            Action::Store(slot) => {
                self.heap.store(self.get(args[0]), slot.offset as i128, slot.width, self.get(args[1]))
            }
            Action::Set(slot) => {
                self.heap.store(self.get(args[0]), self.element_offset(*slot, args[1]), slot.width, self.get(args[2]))
            }
            Action::SelectVector => {
                self.gather(if self.get(args[0]) != 0 { &args[1..3] } else { &args[3..] });
                self.deliver(&step.results);
                Ok(())
            }
            Action::Vector(vector, lanes) => {
                self.run_vector(*vector, *lanes, step);
                Ok(())
            }
            Action::Wide(access, slot) => self.access_wide(*access, *slot, step),
            Action::Bulk(bulk, slot) => self.run_bulk(*bulk, *slot, step),
            Action::Reserve(element) => {
                let usual = args.get(2).map_or(0, |&usual| self.index(usual));
                self.reserve(*element, self.get(args[0]), self.index(args[1]), usual)
            }
            Action::CopyElements(element) => self.copy_elements(*element, args),
            Action::Wipe(element) => self.wipe(*element, args),
            Action::TextToBytes => {
                let to = (self.get(args[0]), self.index(args[1]));
                self.heap.copy(to, (self.get(args[2]), 0), self.index(args[3]), false)
            }
            Action::Call(callee) => self.call(*callee, args),
            Action::CallForeign(foreign) => self.call_foreign(foreign, step),
            Action::Runtime(routine) => self.call_routine(*routine, step),
            Action::Resume(coro) => self.resume(*coro, step),
            Action::Result(coro) => self.fetch_results(*coro, step),
            Action::Count => self.count(self.get(args[0]), self.get(args[1])),
            Action::Switch(cases, jumps) => {
                self.jump(&jumps[cases.binary_search(&(self.get(args[0]) as i64)).unwrap_or(cases.len())]);
                Ok(())
            }
            Action::Return if self.frame.coroutine != 0 => self.finish(args),
            Action::Return => self.return_to_caller(args),
            Action::TailCall(callee) => self.tail_call(*callee, args),
            Action::Yield(jump) => self.suspend(jump, args),
            Action::Await(coro, jump) => self.await_child(*coro, jump, step),
            Action::Panic => panic(std::mem::take(&mut self.scratch), step.pos),
            Action::Exit => Err(Stop::Exit(self.get(args[0]) as u8).into()),
            Action::Unreachable => trap("`unreachable` was reached"),
            _ => unreachable!("`run` or `execute` takes this step"),
        }
    }

    fn count(&mut self, index: u64, amount: u64) -> Run {
        let Some(counter) = self.counters.get_mut(index as usize) else {
            return trap(format!("there is no counter {}", index as i64));
        };
        *counter = counter.wrapping_add(amount);
        Ok(())
    }

    pub fn fault_message(&self, fault: Fault, details: &[Register]) -> String {
        let detail = |index: usize| self.index(details[index]);
        match fault {
            Fault::Index => format!("index out of bounds: the index is {} but the length is {}", detail(0), detail(1)),
            Fault::Slice => format!("slice out of bounds: {}..{} of length {}", detail(0), detail(1), detail(2)),
            Fault::NegativeLength => format!("negative array length: {}", detail(0)),
            Fault::PopEmpty => "pop from empty array".into(),
            Fault::DivisionByZero => "division by zero".into(),
            Fault::UnwrappedNil => "unwrapped nil".into(),
            Fault::Busy => "coroutine is busy".into(),
            Fault::NotDone => "coroutine is not done".into(),
            Fault::ZeroStep => "zero step".into(),
            Fault::Assertion => "assertion failed".into(),
            Fault::ReadOnly => "a constant table cannot be changed".into(),
        }
    }
}
