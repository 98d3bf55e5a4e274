//! Which instructions may end the run, by `exit` or a panic, themselves or in the code that they run.

use cranelift_entity::EntityRef;

use super::CallGraph;
use crate::ir::{Flow, Module, Op};

pub struct Endings<'a> {
    calls: &'a CallGraph,
    /// For each node of the call graph.
    may_end: Vec<bool>,
}

impl<'a> Endings<'a> {
    pub fn new(module: &Module, calls: &'a CallGraph) -> Endings<'a> {
        let mut may_end = vec![false; calls.successors.len()];
        may_end[calls.c_node()] = true;
        for (func, function) in module.defined() {
            may_end[func.index()] = function.insts().any(|inst| matches!(inst.op, Op::Check(_)))
                || function.blocks.values().any(|block| matches!(block.terminator.flow, Flow::Panic | Flow::Exit));
        }
        for members in &calls.components.members {
            let mut reached = members.iter().flat_map(|member| calls.successors[*member].iter().chain([member]));
            let any = reached.any(|&node| may_end[node]);
            members.iter().for_each(|&member| may_end[member] = any);
        }
        Endings { calls, may_end }
    }

    /// Running out of memory or stack is left out, as is a failure to write.
    pub fn may_end_run(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => self.may_end[self.calls.node(callee)],
            Op::Resume(ty) => self.may_end[self.calls.coroutine_node(ty)],
            _ => matches!(op, Op::Check(_) | Op::CallExtern(_)),
        }
    }
}
