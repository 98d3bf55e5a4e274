//! Who may run whom. The program is compiled whole, so even an indirect call has a known set of targets.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Components, Definitions};
use crate::ir::{Callee, Const, CoroType, Flow, Func, Module, Op, Sig, Value};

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

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let first_signature = module.functions.len();
        let first_coro_type = first_signature + module.decls.signatures.iter().count();
        let c_code = first_coro_type + module.decls.coro_types.iter().count();
        let mut successors = vec![Vec::new(); c_code + 1];
        let mut direct = vec![Vec::new(); first_signature];
        let mut references: SecondaryMap<Func, u32> = SecondaryMap::new();
        for (func, function) in module.defined() {
            let node = func.index();
            let started: FxHashMap<Value, Func> = function
                .insts()
                .filter_map(
                    |inst| if let Op::Start(callee, _) = inst.op { Some((inst.results[0], callee)) } else { None },
                )
                .collect();
            let stepped =
                |ty: CoroType, handle| started.get(&handle).map_or(first_coro_type + ty.index(), |f| f.index());
            let called = |callee| match callee {
                Callee::Direct(callee) => callee.index(),
                Callee::Indirect(sig) => first_signature + sig.index(),
            };
            for block in function.blocks.values() {
                let by_insts = block.insts.iter().filter_map(|inst| match inst.op {
                    Op::Call(callee) => Some(called(callee)),
                    Op::Resume(ty) => Some(stepped(ty, inst.args[0])),
                    Op::CallExtern(_) => Some(c_code),
                    _ => None,
                });
                successors[node].extend(by_insts.chain(match block.terminator.flow {
                    Flow::TailCall(callee) => Some(called(callee)),
                    Flow::Await(ty, _) => Some(stepped(ty, block.terminator.args[0])),
                    _ => None,
                }));
                for callee in block.named_callees() {
                    direct[node].push(callee.index());
                    references[callee] += 1;
                }
                for used in block.uses() {
                    let Some(Const::Func(target)) = function.as_const(used) else { continue };
                    references[target] += 1;
                    if let Some(sig) = module.decls.signatures.find(&module.functions[target].signature) {
                        successors[first_signature + sig.index()].push(target.index());
                    }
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
