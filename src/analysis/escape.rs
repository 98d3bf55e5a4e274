//! Which coroutine handles stay with the activation that started them.
//!
//! A handle may be stepped, compared, passed to a parameter that does not escape, or held by another coroutine that
//! does not. Anything else is an escape, passing it along an edge included. So a handle that does not escape is only
//! ever named by its own SSA value and by values defined after it, and is dead before its site runs again.

use rustc_hash::FxHashMap;

use crate::ir::{Callee, Flow, Func, Function, Inst, Module, Op, Pos, Type, Value};

/// How and where a handle gets away.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    pub how: &'static str,
    /// Unknown for an edge that has no place in the source.
    pub pos: Pos,
}

type Node = (Func, Value);

pub struct Escapes {
    escapes: FxHashMap<Node, Escape>,
}

impl Escapes {
    pub fn new(module: &Module) -> Escapes {
        let mut graph = Graph { module, found: Vec::new(), followers: FxHashMap::default() };
        for (func, function) in module.defined() {
            graph.add_function(func, function);
        }
        // Breadth first, so that a handle is blamed on the nearest cause.
        let mut escapes = FxHashMap::default();
        let mut next = 0;
        while let Some(&(node, escape)) = graph.found.get(next) {
            next += 1;
            escapes.entry(node).or_insert(escape);
            graph.found.extend(graph.followers.remove(&node).into_iter().flatten().map(|follower| (follower, escape)));
        }
        Escapes { escapes }
    }

    /// For the result of a `Start` in this function.
    pub fn of(&self, func: Func, handle: Value) -> Option<Escape> {
        self.escapes.get(&(func, handle)).copied()
    }
}

struct Graph<'a> {
    module: &'a Module,
    found: Vec<(Node, Escape)>,
    /// The values that escape if the key does.
    followers: FxHashMap<Node, Vec<Node>>,
}

impl Graph<'_> {
    fn add_function(&mut self, func: Func, function: &Function) {
        let mut tracked = cranelift_entity::EntitySet::new();
        let handles = function.insts().filter(|inst| matches!(inst.op, Op::Start(..))).map(|inst| &inst.results[0]);
        tracked.extend(function.params().iter().chain(handles).copied().filter(|&v| function.ty(v) == Type::Ref));
        for block in function.blocks.values() {
            for inst in &block.insts {
                for (index, &arg) in inst.args.iter().enumerate().filter(|(_, arg)| tracked.contains(**arg)) {
                    self.add_use((func, arg), inst, index);
                }
            }
            let terminator = &block.terminator;
            let how = match terminator.flow {
                Flow::Await(..) => None,
                Flow::Yield(_) => Some("it is yielded"),
                Flow::TailCall(_) => Some("it is passed to a tail call"),
                _ => Some("it is returned"),
            };
            let own = terminator.args.iter().filter_map(|arg| Some((arg, how?)));
            let passed = terminator.edges.iter().flat_map(|edge| &edge.args);
            for (&arg, how) in own.chain(passed.map(|arg| (arg, "it shares a variable with other values"))) {
                if tracked.contains(arg) {
                    self.found.push(((func, arg), Escape { how, pos: terminator.pos }));
                }
            }
        }
    }

    fn add_use(&mut self, node: Node, inst: &Inst, index: usize) {
        let how = match inst.op {
            Op::Resume(_) | Op::Done(_) | Op::Result(_) | Op::Binary(_) => return,
            Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) => {
                let param = self.module.functions[callee].params()[index];
                self.followers.entry((callee, param)).or_default().push(node);
                if matches!(inst.op, Op::Start(..)) {
                    self.followers.entry((node.0, inst.results[0])).or_default().push(node);
                }
                return;
            }
            Op::Call(Callee::Indirect(_)) => "it is passed to a function value",
            Op::Store(field) if self.module.decls.fields[field].record == self.module.decls.globals => {
                "it is stored in a global"
            }
            Op::Store(_) | Op::New(..) | Op::NewInside(..) => "it is stored in an object",
            Op::Set(_) => "it is stored in an array",
            _ => "it shares a variable with other values",
        };
        self.found.push((node, Escape { how, pos: inst.pos }));
    }
}
