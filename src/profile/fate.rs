//! Finds the calls and probes of a profile in the program as it is now.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;

use super::FunctionCounts;
use super::contexts::direct_calls;
use super::layout::Layout;
use super::probes::Place;
use super::shape::numbered_calls;
use crate::ir::{Block, Call, Callee, Func, Module, Seen};

/// What has become of each function of a profile, and of each of its blocks.
pub struct Fate<'a> {
    pub layout: &'a Layout,
    pub funcs: Vec<Option<Func>>,
    pub blocks: Vec<Vec<Option<usize>>>,
}

impl Fate<'_> {
    fn of_block(&self, function: u32, block: u32) -> Option<(Func, Block)> {
        let block = self.blocks[function as usize].get(block as usize).copied()??;
        Some((self.funcs[function as usize]?, Block::new(block)))
    }

    /// `None` if one of the calls has gone, or now leads elsewhere.
    pub fn of_path(&self, module: &Module, mut callee: Func, path: &[Call<u32>]) -> Option<Vec<Call<Func>>> {
        let follow = |call: &Call<u32>| {
            let (caller, block) = self.of_block(call.caller, call.block)?;
            let (_, called) =
                direct_calls(module, &module.functions[caller].blocks[block]).nth(call.ordinal as usize)?;
            let found = Call { caller, block: block.as_u32(), ordinal: call.ordinal };
            (called == std::mem::replace(&mut callee, caller)).then_some(found)
        };
        path.iter().map(follow).collect()
    }

    /// What was seen at each of a function's indirect calls and probes that it still has.
    pub fn of_probes(
        &self,
        module: &Module,
        index: u32,
        counts: &FunctionCounts,
        is_sampled: bool,
    ) -> BTreeMap<Place, Seen> {
        let mut seen = BTreeMap::new();
        for (call, row) in counts.shape.indirect_calls.iter().zip(&counts.targets) {
            let Some((func, block)) = self.of_block(index, call.block) else { continue };
            let site = numbered_calls(module, &module.functions[func].blocks[block]).nth(call.ordinal as usize);
            let Some((at, Callee::Indirect(_), _)) = site else { continue };
            let mut reached = BTreeMap::new();
            for (&target, &count) in
                self.layout.target_sets[call.target_set as usize].iter().zip(row).filter(|it| *it.1 > 0)
            {
                *reached.entry(self.funcs[target as usize]).or_default() += count as f64;
            }
            // That no sample fell in its targets says nothing of a call.
            if !is_sampled || !reached.is_empty() {
                seen.insert((block, at), Seen::Targets(reached));
            }
        }
        for (probe, own) in counts.seen() {
            let place = self.of_block(index, probe.block).and_then(|it| probe.place_in(&module.functions[it.0], it.1));
            seen.extend(place.map(|place| (place, own)));
        }
        seen
    }
}
