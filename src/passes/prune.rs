//! Removes the functions that `main`, the exports and the initializers of globals do not reach.
//!
//! Sound because the program is whole: a function that no reachable code calls, starts or takes the address of cannot
//! run. Removing closures also narrows the targets of indirect calls.

use cranelift_entity::EntitySet;

use super::Context;
use crate::ir::{Const, Func, Module};

pub fn run(module: &mut Module, context: &mut Context) {
    let mut pending: Vec<Func> = module.roots().collect();
    let mut reached = EntitySet::new();
    while let Some(func) = pending.pop() {
        if !reached.insert(func) {
            continue;
        }
        let function = &module.functions[func];
        for block in function.blocks.values() {
            pending.extend(block.named_callees().chain(block.uses().filter_map(
                |used| match function.as_const(used) {
                    Some(Const::Func(target)) => Some(target),
                    _ => None,
                },
            )));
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
