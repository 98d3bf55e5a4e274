//! Removes the functions that `main`, the exports and the initializers of globals do not reach (Srivastava, 1992).
//!
//! ```text
//! fn main(): call f()      =>      fn main(): call f()
//! fn f(): …                        fn f(): …
//! fn g(): call f()
//! ```
//!
//! Sound because the program is whole: a function that no reachable code calls, starts or takes the address of cannot
//! run. Removing closures also narrows the targets of indirect calls.

use cranelift_entity::{EntityRef, EntitySet};
use rayon::prelude::*;

use crate::ir::{BlockData, Func, Function, Module, in_parallel};
use crate::passes::Context;

pub fn run(module: &mut Module, context: &mut Context) {
    let mut named: Vec<Vec<Func>> = vec![Vec::new(); module.functions.len()];
    let scan = |(func, function): (Func, &Function)| {
        let callees = function.blocks.values().flat_map(BlockData::named_callees);
        (func, callees.chain(function.addressed_functions()).collect())
    };
    for (func, others) in in_parallel(&module.functions).map(scan).collect::<Vec<_>>() {
        named[func.index()] = others;
    }
    let mut pending: Vec<Func> = module.roots().collect();
    let mut reached = EntitySet::new();
    while let Some(func) = pending.pop() {
        if reached.insert(func) {
            pending.append(&mut named[func.index()]);
        }
    }
    for (func, function) in &mut module.functions {
        if function.is_defined() && !reached.contains(func) {
            function.remove_body();
            context.log.forget(func);
            context.touch(func);
        }
    }
}
