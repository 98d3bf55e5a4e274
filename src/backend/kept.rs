//! Keeps the root of a chain of awaits in the stack frame that steps it, where a backtrace finds it. The object that holds a
//! function's variables is kept for a debugger in the same way.
//!
//! That takes one store. If a slot only ever has one value, it is stored where that is defined, should that be colder.

use std::collections::BTreeMap;

use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind, types};
use rustc_hash::FxHashMap;

use super::control::Lowering;
use super::emitter::TRUSTED;
use crate::analysis::{Definitions, Site};
use crate::ir::{ChainSlot, Func, Module, Op, Origin, Routine, Value};

pub const VARIABLES: ChainSlot = (Origin::UNKNOWN, 0);

/// What to store before each instruction.
pub type Stores = FxHashMap<Site, Vec<(ChainSlot, Value)>>;

pub fn plan(module: &Module, func: Func) -> Stores {
    let (function, mut steps) = (&module.functions[func], BTreeMap::<ChainSlot, Vec<(Site, Value)>>::new());
    for (block, data) in &function.blocks {
        for (index, inst) in data.insts.iter().enumerate() {
            let slot = match inst.op {
                Op::Runtime(Routine::KeepChain) if let Some(slot) = module.chain_slot(func, inst.pos) => slot,
                Op::Runtime(Routine::KeepVariables) => VARIABLES,
                _ => continue,
            };
            steps.entry(slot).or_default().push((Site { block, index }, inst.args[0]));
        }
    }
    let mut stores = Stores::default();
    if steps.is_empty() {
        return stores;
    }
    let (definitions, counts) = (Definitions::new(function), function.block_counts());
    for (slot, steps) in steps {
        let (root, count) = (steps[0].1, steps.iter().map(|(site, _)| counts[site.block]).sum());
        let once =
            definitions.site_after(root).filter(|it| counts[it.block] < count && steps.iter().all(|it| it.1 == root));
        for (site, root) in once.map_or(steps, |site| vec![(site, root)]) {
            stores.entry(site).or_default().push((slot, root));
        }
    }
    stores
}

impl Lowering<'_, '_> {
    /// Comes before each instruction and terminator is lowered.
    pub fn keep_words(&mut self, site: Site) {
        for (slot, root) in self.to_keep.remove(&site).unwrap_or_default() {
            let (word, data) = (self.value(root), StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
            let slot = *self.emit.kept.entry(slot).or_insert_with(|| self.emit.builder.create_sized_stack_slot(data));
            let address = self.emit.ins().stack_addr(types::I64, slot, 0);
            self.emit.ins().store(TRUSTED, word, address, 0);
        }
    }
}
