//! Which counter a sample goes to: that of its block, in the row of the call that it will return to.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::analysis::CallGraph;
use crate::ir::{Block, Callee, Func, Module, Op, Pos};

/// The most counters in the rows of calls. The calls that are guessed or known to run most get them.
const MAX_CALL_COUNTERS: usize = 8192;

/// A function's blocks, while it runs for one call of the optimized program.
pub struct CallRow {
    pub caller: Func,
    pub block: Block,
    pub pos: Pos,
    pub callee: Func,
    /// The counter of the first block.
    pub first: u32,
}

pub struct SampleCounters {
    /// The counter of each function's first block, when no row of a call has the sample.
    pub first: SecondaryMap<Func, u32>,
    pub calls: Vec<CallRow>,
    pub count: u32,
}

impl SampleCounters {
    pub fn new(module: &Module) -> SampleCounters {
        let mut counters = SampleCounters { first: SecondaryMap::new(), calls: Vec::new(), count: 1 };
        for (func, function) in module.defined() {
            counters.first[func] = counters.count;
            counters.count += function.blocks.len() as u32;
        }
        let (graph, mut sites) = (CallGraph::new(module), Vec::new());
        for (caller, function) in module.defined() {
            let counts = function.block_counts();
            for (block, data) in function.blocks.iter().filter(|&(block, _)| counts[block] > 0.0) {
                // A tail call is never returned to, and a resume is no call of the source.
                let is_written = |pos| {
                    module.origins.frames(pos).next().is_some_and(|it| matches!(it.written.op, Some(Op::Call(_))))
                };
                let calls = data.calls().filter(|&(index, .., pos)| index < data.insts.len() && is_written(pos));
                sites.extend(calls.map(|(_, callee, _, pos)| (counts[block], caller, block, pos, callee)));
            }
        }
        sites.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut room, mut seen) = (MAX_CALL_COUNTERS, FxHashSet::default());
        for (_, caller, block, pos, callee) in sites {
            let mut callees: Vec<Func> = match callee {
                Callee::Direct(callee) => Vec::from_iter((!graph.is_recursive(callee)).then_some(callee)),
                Callee::Indirect(sig) => graph.targets(sig).take(room + 1).collect(),
            };
            callees.retain(|&callee| seen.insert((caller, block, pos.origin, callee)));
            // With rows for only some of its targets, a call would seem to reach no others.
            let Some(left) = room.checked_sub(callees.iter().map(|&it| module.functions[it].blocks.len()).sum()) else {
                break;
            };
            room = left;
            for callee in callees {
                counters.calls.push(CallRow { caller, block, pos, callee, first: counters.count });
                counters.count += module.functions[callee].blocks.len() as u32;
            }
        }
        counters
    }
}
