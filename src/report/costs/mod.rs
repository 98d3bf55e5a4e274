//! Where the time or the allocations of one run went, as call stacks in the source's terms.
//!
//! `tables.rs` sums them by function and line, `pprof.rs` writes them for Go's tools, and `flame.rs` for the report.

mod flame;
mod pprof;
mod tables;

use std::collections::BTreeMap;

use super::Focus;
use crate::backend::{Recording, Subject};
use crate::ir::Module;
use crate::profile::RecordedStack;

/// The functions of `std/task` that resume the tasks, that each task is, and that move the clock.
const SCHEDULER: &str = "take_turns";
const TASK: &str = "complete";
const CLOCK: &str = "advance_time";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Frame<'a> {
    function: &'a str,
    /// Empty, with line 0, for a part of the runtime or of C.
    file: &'a str,
    line: u32,
    in_library: bool,
}

impl<'a> Frame<'a> {
    fn foreign(function: &'a str) -> Frame<'a> {
        Frame { function, file: "", line: 0, in_library: false }
    }

    fn new(module: &'a Module, subject: &'a Subject) -> Frame<'a> {
        match *subject {
            Subject::Foreign(ref name) => Frame::foreign(name),
            Subject::Source(func, pos) => Frame {
                function: module.functions[func].source_name(),
                file: &module.decls.files[pos.file].path,
                line: pos.line,
                in_library: module.in_library(pos),
            },
        }
    }

    fn is_the_librarys(&self, function: &str) -> bool {
        self.in_library && self.function.split(['#', '[']).next() == Some(function)
    }

    fn is_source(&self) -> bool {
        self.line != 0
    }
}

pub struct Costs<'a> {
    recording: Recording,
    /// Innermost first, with samples or objects, and bytes.
    stacks: BTreeMap<Vec<Frame<'a>>, [u64; 2]>,
    /// With the stacks that are out of focus.
    total: [u64; 2],
}

impl<'a> Costs<'a> {
    pub fn new(
        recording: Recording,
        module: &'a Module,
        subjects: &'a [Subject],
        recorded: &[RecordedStack],
        focus: &Focus,
    ) -> Costs<'a> {
        let add = |sum: &mut [u64; 2], amounts: [u64; 2]| *sum = [0, 1].map(|it| sum[it].saturating_add(amounts[it]));
        let holds = |it: &Frame| focus.holds(it.function, it.file, it.line, it.in_library);
        let mut costs = Costs { recording, stacks: BTreeMap::new(), total: [0; 2] };
        for stack in recorded {
            add(&mut costs.total, stack.amounts);
            let mut frames = whole_stack(stack, |index| Frame::new(module, &subjects[index]));
            if !frames.iter().any(holds) {
                continue;
            }
            // To name a part of the library is to ask for it.
            let is_named = |it: &Frame| focus.is_narrow() && holds(it);
            if !focus.library && frames.iter().any(|it| it.is_source() && !it.in_library) {
                frames.retain(|it| !it.in_library || is_named(it));
            }
            // What allocates is always the runtime.
            if recording == Recording::Allocations && frames.iter().any(Frame::is_source) {
                frames.retain(Frame::is_source);
            }
            add(costs.stacks.entry(frames).or_default(), stack.amounts);
        }
        costs
    }

    pub fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    /// Samples or objects.
    pub fn count(&self) -> u64 {
        self.total[0]
    }

    /// Which of the two amounts ranks things.
    fn measure(&self) -> usize {
        usize::from(self.recording == Recording::Allocations)
    }
}

fn whole_stack<'a>(stack: &RecordedStack, frame: impl Fn(usize) -> Frame<'a>) -> Vec<Frame<'a>> {
    let mut frames = Vec::from_iter(stack.frames.iter().map(|&index| frame(index)));
    if let Some(at) = frames.iter().position(|it| it.is_the_librarys(SCHEDULER)) {
        let has = |function| frames[..at].iter().any(|it| it.is_the_librarys(function));
        let is_turn = has(TASK) || frames[..at].iter().any(|it| it.is_source() && !it.in_library);
        // What lies between two turns is for no one task, and must still be seen when the library is left out.
        let between = Frame::foreign(if has(CLOCK) { "task.timers" } else { "task.scheduler" });
        let owner = if is_turn { stack.spawn.map(&frame) } else { Some(between) };
        frames.splice(at + 1..at + 1, owner);
    }
    if stack.is_collecting {
        frames.insert(0, Frame::foreign("runtime.collector"));
    }
    frames.extend(stack.is_cut.then(|| Frame::foreign("(deeper calls)")));
    if frames.is_empty() { vec![Frame::foreign("runtime.other")] } else { frames }
}
