//! Who may run whom. The program is compiled whole, so even an indirect call has a known set of targets.

use cranelift_entity::{EntityRef, SecondaryMap};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Components, Definitions};
use crate::ir::{Callee, CoroType, Flow, Func, Function, Inst, Module, Op, Sig, Value, in_parallel};

/// Besides a node for each function there is one for each signature, one for each coroutine type and one for C. Each
/// of those points to everything that it may stand for, which keeps the graph linear in size.
pub struct CallGraph {
    pub(super) successors: Vec<Vec<usize>>,
    pub(super) components: Components,
    /// Of the graph with only direct calls and starts, which is what inlining follows.
    direct: Components,
    first_signature: usize,
    first_coro_type: usize,
    /// How many instructions name each function.
    references: SecondaryMap<Func, u32>,
}

/// The nodes that one function's code names, with repeats.
#[derive(Default)]
struct Mentions {
    /// What it calls, steps or awaits.
    run: Vec<usize>,
    /// What it calls directly or starts.
    named: Vec<usize>,
    addressed: Vec<Func>,
}

impl Mentions {
    fn of(function: &Function, first_signature: usize, first_coro_type: usize, c_code: usize) -> Mentions {
        let mut mentions = Mentions { addressed: function.addressed_functions().collect(), ..Mentions::default() };
        let (mut started, mut stepped) = (FxHashMap::<Value, usize>::default(), Vec::new());
        for block in function.blocks.values() {
            let ending = match block.terminator.flow {
                Flow::TailCall(callee) => Some(Op::Call(callee)),
                Flow::Await(ty, _) => Some(Op::Resume(ty)),
                _ => None,
            };
            let ending = ending.map(|op| Inst::new(op, &block.terminator.args, &[], block.terminator.pos));
            for Inst { op, args, results, .. } in block.insts.iter().chain(&ending) {
                match *op {
                    Op::Call(Callee::Direct(callee)) => {
                        mentions.run.push(callee.index());
                        mentions.named.push(callee.index());
                    }
                    Op::Call(Callee::Indirect(sig)) => mentions.run.push(first_signature + sig.index()),
                    Op::CallExtern(_) => mentions.run.push(c_code),
                    Op::Resume(ty) => stepped.push((args[0], first_coro_type + ty.index())),
                    Op::Start(callee, _) => {
                        started.insert(results[0], callee.index());
                        mentions.named.push(callee.index());
                    }
                    _ => {}
                }
            }
        }
        mentions.run.extend(stepped.iter().map(|(handle, any_of_type)| started.get(handle).unwrap_or(any_of_type)));
        mentions
    }
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let first_signature = module.functions.len();
        let first_coro_type = first_signature + module.decls.signatures.iter().count();
        let c_code = first_coro_type + module.decls.coro_types.iter().count();
        let mut successors = vec![Vec::new(); c_code + 1];
        let mut direct = vec![Vec::new(); first_signature];
        let mut references: SecondaryMap<Func, u32> = SecondaryMap::new();
        let scan =
            |(func, function)| (func, function, Mentions::of(function, first_signature, first_coro_type, c_code));
        for (func, function, mentions) in in_parallel(&module.functions).map(scan).collect::<Vec<_>>() {
            let node = func.index();
            mentions.named.iter().for_each(|&callee| references[Func::new(callee)] += 1);
            (successors[node], direct[node]) = (mentions.run, mentions.named);
            for target in mentions.addressed {
                references[target] += 1;
                if let Some(sig) = module.decls.signatures.find(&module.functions[target].signature) {
                    successors[first_signature + sig.index()].push(target.index());
                }
            }
            if let Some(ty) = function.coroutine {
                successors[first_coro_type + ty.index()].push(node);
            }
            if function.export.is_some() {
                successors[c_code].push(node);
            }
        }
        module.roots().for_each(|root| references[root] += 1);
        for targets in &mut successors {
            targets.sort_unstable();
            targets.dedup();
        }
        let (components, direct) = (Components::new(&successors), Components::new(&direct));
        CallGraph { successors, components, direct, first_signature, first_coro_type, references }
    }

    pub(super) fn node(&self, callee: Callee) -> usize {
        match callee {
            Callee::Direct(func) => func.index(),
            Callee::Indirect(sig) => self.first_signature + sig.index(),
        }
    }

    pub(super) fn coroutine_node(&self, ty: CoroType) -> usize {
        self.first_coro_type + ty.index()
    }

    pub(super) fn c_node(&self) -> usize {
        self.successors.len() - 1
    }

    /// Each function after all that it may run, but for those in a cycle with it.
    pub fn callees_first(&self) -> impl Iterator<Item = Func> + '_ {
        let nodes = self.components.members.iter().flatten();
        nodes.filter(|&&node| node < self.first_signature).map(|&node| Func::new(node))
    }

    /// The functions that an indirect call of this signature may reach.
    pub fn targets(&self, sig: Sig) -> impl ExactSizeIterator<Item = Func> + '_ {
        self.successors[self.node(Callee::Indirect(sig))].iter().map(|&node| Func::new(node))
    }

    pub fn is_target(&self, sig: Sig, func: Func) -> bool {
        self.successors[self.node(Callee::Indirect(sig))].binary_search(&func.index()).is_ok()
    }

    /// The coroutine that a handle must be: the one it was started as, or the only one of its type.
    pub fn known_coroutine(&self, definitions: &Definitions, ty: CoroType, handle: Value) -> Option<Func> {
        definitions.started(handle).or(match self.successors[self.coroutine_node(ty)][..] {
            [only] => Some(Func::new(only)),
            _ => None,
        })
    }

    /// Whether the function may be on the stack more than once.
    pub fn is_in_cycle(&self, func: Func) -> bool {
        self.components.is_in_cycle(func.index())
    }

    /// Whether this call may lead back to its caller.
    pub fn closes_cycle(&self, caller: Func, callee: Callee) -> bool {
        self.components.share_cycle(caller.index(), self.node(callee))
    }

    /// Whether a call to C may lead back to its caller.
    pub fn c_closes_cycle(&self, caller: Func) -> bool {
        self.components.share_cycle(caller.index(), self.c_node())
    }

    /// Whether inlining its callees, and theirs, would bring back a call or start of the function itself.
    pub fn is_recursive(&self, func: Func) -> bool {
        self.direct.is_in_cycle(func.index())
    }

    /// Whether there is just one call or start of the function, and no other use.
    pub fn has_one_reference(&self, func: Func) -> bool {
        self.references[func] == 1
    }
}
