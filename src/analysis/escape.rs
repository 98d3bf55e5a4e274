//! Which coroutine handles, objects and buffers stay with the activation that made them.
//!
//! A reference may be stepped, accessed, compared, or passed to a parameter that does not escape. It may be given to a new
//! coroutine that does not, or to a new object, if neither that nor what is loaded from its field escapes. Anything else is an
//! escape, passing it along an edge included. So what does not escape is only ever named by its own SSA value and by values
//! defined after it, and is dead before its site runs again.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::ir::{Bulk, Callee, Field, Flow, Func, Function, Inst, Module, Op, Pos, Routine, Type, Value};

/// How and where a reference gets away.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    pub how: &'static str,
    /// Unknown for an edge that has no place in the source.
    pub pos: Pos,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Func, Value),
    /// All that is loaded from it.
    Field(Field),
}

pub struct Escapes {
    escapes: FxHashMap<Node, Escape>,
}

impl Escapes {
    pub fn of_handles(module: &Module) -> Escapes {
        Escapes::new(module, false)
    }

    /// Of objects and buffers.
    pub fn of_objects(module: &Module) -> Escapes {
        Escapes::new(module, true)
    }

    fn new(module: &Module, of_objects: bool) -> Escapes {
        let mut graph = Graph { module, of_objects, found: Vec::new(), followers: FxHashMap::default() };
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

    /// For a value that this function makes.
    pub fn of(&self, func: Func, handle: Value) -> Option<Escape> {
        self.escapes.get(&Node::Value(func, handle)).copied()
    }
}

struct Graph<'a> {
    module: &'a Module,
    of_objects: bool,
    found: Vec<(Node, Escape)>,
    /// The values that escape if the key does.
    followers: FxHashMap<Node, Vec<Node>>,
}

impl Graph<'_> {
    fn add_function(&mut self, func: Func, function: &Function) {
        let (mut tracked, mut made) = (EntitySet::new(), EntitySet::new());
        tracked.extend(function.params().iter().copied().filter(|&param| function.ty(param) == Type::Ref));
        for inst in function.insts().filter(|inst| inst.results.first().is_some_and(|&it| function.ty(it) == Type::Ref))
        {
            match inst.op {
                Op::Start(..) if !self.of_objects => {}
                Op::New(..) | Op::NewBuffer(..) if self.of_objects => _ = made.insert(inst.results[0]),
                Op::Load(field) if self.of_objects => {
                    self.follow(Node::Field(field), Node::Value(func, inst.results[0]))
                }
                _ => continue,
            }
            tracked.insert(inst.results[0]);
        }
        for block in function.blocks.values() {
            for inst in &block.insts {
                for (index, &arg) in inst.args.iter().enumerate().filter(|(_, arg)| tracked.contains(**arg)) {
                    self.add_use(func, inst, index, made.contains(arg));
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
                    self.found.push((Node::Value(func, arg), Escape { how, pos: terminator.pos }));
                }
            }
        }
    }

    fn follow(&mut self, follower: Node, leader: Node) {
        self.followers.entry(leader).or_default().push(follower);
    }

    fn add_use(&mut self, func: Func, inst: &Inst, index: usize, is_made_here: bool) {
        let (decls, node) = (&self.module.decls, Node::Value(func, inst.args[index]));
        let how = match inst.op {
            Op::Resume(_)
            | Op::Done(_)
            | Op::Result(_)
            | Op::Binary(_)
            | Op::Runtime(Routine::Watch | Routine::KeepChain) => return,
            Op::CopyElements(_) | Op::Bulk(Bulk::Move(..) | Bulk::Equal(..)) => return,
            Op::Load(_) | Op::Store(_) | Op::Get(_) | Op::Set(_) | Op::Wide(_) | Op::Bulk(_)
                if index == 0 && self.of_objects =>
            {
                return;
            }
            Op::Reserve(_) | Op::Wipe(_) | Op::TextFromBytes(_) | Op::TextToBytes(_) if index == 0 => return,
            Op::New(record, _) if is_made_here && !decls.is_frame(record) => {
                self.follow(node, Node::Field(decls.records[record].fields[index]));
                return self.follow(node, Node::Value(func, inst.results[0]));
            }
            Op::Start(..) if self.of_objects => "it is passed to a coroutine",
            Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) => {
                self.follow(node, Node::Value(callee, self.module.functions[callee].params()[index]));
                if matches!(inst.op, Op::Start(..)) {
                    self.follow(node, Node::Value(func, inst.results[0]));
                }
                return;
            }
            Op::Call(Callee::Indirect(_)) => "it is passed to a function value",
            Op::Store(field) if decls.fields[field].record == decls.globals => "it is stored in a global",
            Op::Store(_) | Op::New(..) | Op::NewInside(..) => "it is stored in an object",
            Op::Set(_) => "it is stored in an array",
            _ => "it shares a variable with other values",
        };
        self.found.push((node, Escape { how, pos: inst.pos }));
    }
}
