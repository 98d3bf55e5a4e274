//! Propagates constants through calls, results, fields and globals (Callahan, Cooper, Kennedy and Torczon, 1986).
//!
//! ```text
//! fn f(step): … add x, step …      =>      fn f(step): … add x, 2 …
//! fn main(): call f(2) … call f(2)
//! ```
//!
//! Sound because the program is whole, so `analysis/contents.rs` sees everything that a parameter or field is given.
//! It also notes which values are always objects, for the passes that load from them ahead of time.

use crate::analysis::{Content, Contents, use_counts};
use crate::ir::{BlockData, Module, Replacements};
use crate::passes::Context;

pub fn run(module: &mut Module, context: &mut Context) {
    let contents = Contents::new(module);
    context.objects.clear();
    for (func, function) in module.functions.iter_mut().filter(|(_, function)| function.is_defined()) {
        let mut constants = Vec::new();
        for value in function.blocks.values().flat_map(BlockData::definitions) {
            match contents.of(func, value) {
                Content::Const(constant) => constants.push((value, constant)),
                Content::Object(record) => _ = context.objects[func].insert(value, record),
                Content::Unset | Content::Any => {}
            }
        }
        if !constants.is_empty() {
            let uses = use_counts(function);
            constants.retain(|&(value, _)| uses[value] > 0);
        }
        if !constants.is_empty() && context.gate.allows(|| format!("propagate on `{}`", function.name)) {
            let mut replacements = Replacements::default();
            constants.into_iter().for_each(|(value, constant)| replacements.insert(value, function.constant(constant)));
            replacements.apply(function);
            context.touch(func);
        }
    }
}
