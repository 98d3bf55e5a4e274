//! The collector's roots: the registers that hold references which some later step may read.
//!
//! This shares no code with the back end's stack maps, so that each is a check on the other.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::calls::Frame;
use super::code::{Action, CONSTANT, Code, Jump, Register, Step};
use super::heap::Kind;
use super::machine::Machine;
use crate::ir::Func;

/// For each function that has been asked about, and each of its steps, the references that are live before it.
#[derive(Default)]
pub struct LivePointers(FxHashMap<Func, Vec<Vec<Register>>>);

impl LivePointers {
    fn before(&mut self, code: &Code, func: Func, step: usize) -> &[Register] {
        &self.0.entry(func).or_insert_with(|| find_live(code, func))[step - code.bodies[func.index()].entry]
    }
}

/// `None` if the step goes on to the next.
fn jumps<'a>(step: &'a Step) -> Option<Vec<&'a Jump>> {
    match &step.action {
        Action::Jump(jump) | Action::Yield(jump) | Action::Await(_, jump) => Some(vec![jump]),
        Action::Branch(if_true, if_false) => Some(vec![if_true, if_false]),
        Action::Switch(_, jumps) => Some(jumps.iter().collect()),
        Action::Return | Action::TailCall(_) | Action::Panic | Action::Exit | Action::Unreachable => Some(Vec::new()),
        _ => None,
    }
}

/// Walks back from each use of a reference to where it is set.
fn find_live(code: &Code, func: Func) -> Vec<Vec<Register>> {
    let (body, is_pointer) = (code.bodies[func.index()], &code.is_pointer[func.index()]);
    let steps = &code.steps[body.entry..body.end];
    // The steps that lead to each, with the registers that they set on the way.
    let mut sources: Vec<Vec<(usize, &[Register])>> = vec![Vec::new(); steps.len()];
    let mut uses: Vec<(Register, usize)> = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        uses.extend(step.args.iter().map(|&arg| (arg, index)));
        let Some(jumps) = jumps(step) else {
            sources[index + 1].push((index, &step.results));
            continue;
        };
        for jump in jumps {
            uses.extend(jump.args.iter().map(|&arg| (arg, index)));
            sources[jump.target - body.entry].push((index, &jump.params));
        }
    }
    uses.retain(|&(register, _)| register & CONSTANT == 0 && is_pointer[register as usize]);
    uses.sort_unstable();
    let mut live = vec![Vec::new(); steps.len()];
    while let Some((register, index)) = uses.pop() {
        if live[index].last() != Some(&register) {
            live[index].push(register);
            uses.extend(sources[index].iter().filter(|(_, set)| !set.contains(&register)).map(|it| (register, it.0)));
        }
    }
    live
}

impl Machine<'_, '_> {
    pub fn collect(&mut self) {
        let permanent = self.callers.first().unwrap_or(&self.frame).base;
        let mut roots = self.stack[..permanent].to_vec();
        // A caller has handed its operands over and has no results yet. The step that allocates still needs its own.
        let callers = self.callers.iter().map(|it| (it, it.next, &*self.code.steps[it.next - 1].results));
        for (frame, step, unset) in callers.chain([(&self.frame, self.frame.next - 1, &[][..])]) {
            let live = self.live.before(self.code, frame.func, step).iter().filter(|it| !unset.contains(it));
            roots.extend(live.map(|&register| self.stack[frame.base + register as usize]));
            roots.extend([frame.coroutine, frame.root].into_iter().filter(|&word| word != 0));
        }
        self.heap.mark_from(&roots);
        self.note_lost_tasks();
        self.heap.sweep(roots.len());
        // A local object that nothing refers to is gone too, and its number may be given to another.
        for &Frame { func, base, .. } in self.callers.iter().chain([&self.frame]) {
            let sites = &mut self.stack[base..][..self.code.bodies[func.index()].sites];
            sites.iter_mut().filter(|site| self.heap.kind(**site) == Kind::Free).for_each(|site| *site = 0);
        }
    }

    /// For a coroutine that is about to be saved in its object, all of which the collector scans.
    pub fn clear_dead_pointers(&mut self) {
        let Frame { func, next, base, .. } = self.frame;
        let mut live = self.live.before(self.code, func, next).iter().rev().peekable();
        for (register, _) in (0..).zip(&self.code.is_pointer[func.index()]).filter(|(_, is_pointer)| **is_pointer) {
            if live.next_if_eq(&&register).is_none() {
                self.stack[base + register as usize] = 0;
            }
        }
    }
}
