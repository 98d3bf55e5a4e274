//! Dead code elimination (Cytron et al., 1991).
//!
//! ```text
//! b1(i, sum):                      b1(i):
//!     s = add sum, i        =>         j = add i, 1
//!     j = add i, 1                     jump b1(j)
//!     jump b1(j, s)
//! ```
//!
//! Marks what actions and terminators need and sweeps the rest, so dead cycles go too. Sound because nothing that
//! writes, may panic or decides control is removed: even an endless loop stays.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::Definitions;
use crate::ir::{Block, Effect, Function, Value};
use crate::passes::Local;

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    let needed = mark(function);
    let mut changed = false;
    let mut kept_params: SecondaryMap<Block, Vec<bool>> = SecondaryMap::new();
    for (block, data) in &mut function.blocks {
        let before = data.insts.len();
        data.insts.retain(|inst| inst.op.effect() == Effect::Acts || inst.results.iter().any(|&v| needed.contains(v)));
        changed |= data.insts.len() < before;
        if data.params.iter().any(|&param| !needed.contains(param)) {
            kept_params[block] = data.params.iter().map(|&param| needed.contains(param)).collect();
            data.params.retain(|param| needed.contains(*param));
            changed = true;
        }
    }
    for edge in function.blocks.values_mut().flat_map(|block| &mut block.terminator.edges) {
        let mut kept = kept_params[edge.target].iter();
        edge.args.retain(|_| *kept.next().unwrap_or(&true));
    }
    changed
}

fn mark(function: &Function) -> EntitySet<Value> {
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let mut pending: Vec<Value> = function.params().to_vec();
    let mut param_index: SecondaryMap<Value, u32> = SecondaryMap::new();
    for block in function.blocks.values() {
        pending.extend(block.insts.iter().filter(|inst| inst.op.effect() == Effect::Acts).flat_map(|inst| &inst.args));
        pending.extend(&block.terminator.args);
        (0..).zip(&block.params).for_each(|(index, &param)| param_index[param] = index);
    }
    let mut needed = EntitySet::with_capacity(function.values.len());
    while let Some(value) = pending.pop() {
        if !needed.insert(value) {
            continue;
        }
        if let Some(inst) = definitions.inst(value) {
            pending.extend(&inst.args);
        } else if let Some(block) = definitions.block(value) {
            pending
                .extend(cfg.incoming(block).iter().map(|&edge| function.edge(edge).args[param_index[value] as usize]));
        }
    }
    needed
}
