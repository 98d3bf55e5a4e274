//! Sampled profiles: from the time spent in optimized code to the counts of the blocks as they were lowered.
//!
//! A sample lands in a block of the optimized program. Its samples over its cost estimate how often it ran, and flow
//! inference makes those estimates agree. A lowered block then ran as often as all the copies of one of its
//! instructions did together. Passes remove some copies and hoist others, so the instruction with the highest sum is
//! believed, and flow inference runs again for the blocks that have no instruction left.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::infer::{Evidence, connect, infer};
use super::layout::Layout;
use super::min_cost::Seen;
use super::shape::{BlockShape, FunctionShape};
use super::{Kind, Profile};
use crate::analysis::{CallGraph, inst_size};
use crate::ir::{Binary, BlockData, Effect, Flow, Func, Inst, Module, Op, Origin, Pos, SourceFrame, Unary, Written};

/// `SAMPLE_NANOSECONDS` in `runtime/sample.c`.
pub const SAMPLE_NANOSECONDS: f64 = 1e6;
/// Roughly what a processor does. Only ratios of counts matter, so it need not be this one's.
pub const INSTRUCTIONS_PER_NANOSECOND: f64 = 6.0;
/// In instructions: a division or a square root, and making or leaving a stack frame.
const SLOW_OPERATION: u32 = 12;
const FRAME: u32 = 5;

/// What a sampled profile remembers of the optimized program. It has a counter for each block of `code`, after counter
/// 0 for the samples that fall anywhere else.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct CodeMap {
    /// A block's size is its cost.
    pub code: Vec<FunctionShape>,
    pub witnesses: Vec<Witness>,
}

/// What became of one instruction of a lowered block.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Witness {
    /// An index into the layout's functions.
    pub function: u32,
    pub block: u32,
    /// No pass would move it to code that runs more or less often.
    pub is_pinned: bool,
    /// The counter of the block that holds each copy.
    pub copies: Vec<u32>,
}

/// The counter of each optimized function's first block, and how many counters there are.
pub fn sample_counters(module: &Module) -> (SecondaryMap<Func, u32>, u32) {
    let (mut first, mut next) = (SecondaryMap::new(), 1);
    for (func, function) in module.defined() {
        first[func] = next;
        next += function.blocks.len() as u32;
    }
    (first, next)
}

/// The program as it was lowered, kept until the passes are done.
pub struct Unoptimized {
    pub layout: Layout,
    indices: SecondaryMap<Func, u32>,
    calls: CallGraph,
}

impl Unoptimized {
    /// Starts to track origins.
    pub fn remember(module: &mut Module) -> Unoptimized {
        module.track_origins();
        let (mut layout, mut indices) = (Layout::of(module), SecondaryMap::new());
        for (func, function) in module.defined() {
            indices[func] = layout.functions.len() as u32;
            layout.functions.push(FunctionShape::new(module, function).with_every_arc_counted());
        }
        Unoptimized { layout, indices, calls: CallGraph::new(module) }
    }

    pub fn code_map(&self, optimized: &Module) -> CodeMap {
        let mut found: BTreeMap<(Origin, Origin), Witness> = BTreeMap::new();
        let blocks = optimized.defined().flat_map(|(_, function)| function.blocks.values());
        for (counter, data) in (1..).zip(blocks) {
            let speculated = self.speculated_arms(optimized, data);
            let is_speculated = |inst: &Inst| {
                let own = optimized.origins.frames(inst.pos).next();
                own.is_some_and(|own| speculated.contains(&(own.written.func, own.written.block.as_u32())))
            };
            let insts = data.insts.iter().filter(|inst| !is_speculated(inst)).map(|inst| (inst.pos, Some(inst.op)));
            let tail_call =
                if let Flow::TailCall(callee) = data.terminator.flow { Some(Op::Call(callee)) } else { None };
            for (pos, op) in insts.chain([(data.terminator.pos, tail_call)]) {
                self.testify(optimized, pos, op, counter, &mut found);
            }
        }
        let mut witnesses: Vec<Witness> = found.into_values().collect();
        witnesses.sort_unstable();
        witnesses.dedup();
        let code = optimized.defined().map(|(_, function)| {
            let blocks = function.blocks.iter().map(|(block, data)| BlockShape {
                size: cost(data) + if block == function.entry() { FRAME } else { 0 },
                successors: data.successors().map(|successor| successor.as_u32()).collect(),
                ..BlockShape::default()
            });
            FunctionShape { blocks: blocks.collect(), ..FunctionShape::default() }.with_every_arc_counted()
        });
        CodeMap { code: code.collect(), witnesses }
    }

    /// The lowered arms of the branches that became selects in this block. Both now run every time, so neither's code
    /// says how often it was chosen.
    fn speculated_arms(&self, optimized: &Module, block: &BlockData) -> FxHashSet<(Func, u32)> {
        // Or what `fold` has made of a select.
        let selects = block.insts.iter().filter(|inst| match inst.op {
            Op::Binary(op) => matches!(op, Binary::Min | Binary::Max | Binary::And | Binary::Or),
            op => matches!(op, Op::Select | Op::Unary(Unary::Abs | Unary::BoolToInt)),
        });
        let branches =
            selects.filter_map(|inst| optimized.origins.frames(inst.pos).next()).filter(|it| it.written.op.is_none());
        let mut arms = FxHashSet::default();
        for Written { func, block, .. } in branches.map(|branch| branch.written) {
            let targets = self.successors(func, block.as_u32());
            // An `if` with no `else` has the block after it as one of its targets.
            let is_arm = |target: &&u32| !targets.iter().any(|&other| self.successors(func, other).contains(target));
            arms.extend(targets.iter().take(2).filter(is_arm).map(|&arm| (func, arm)));
        }
        arms
    }

    /// Of a lowered block.
    fn successors(&self, func: Func, block: u32) -> &[u32] {
        &self.layout.functions[self.indices[func] as usize].blocks[block as usize].successors
    }

    /// Notes one instruction of the optimized program. If it opens an inlined function, it also speaks for the call.
    fn testify(
        &self,
        optimized: &Module,
        pos: Pos,
        op: Option<Op>,
        counter: u32,
        found: &mut BTreeMap<(Origin, Origin), Witness>,
    ) {
        let mut frames = optimized.origins.frames(pos);
        let Some(own) = frames.next().filter(|own| self.is_copy(own, op)) else { return };
        let mut is_pinned = op.is_none_or(|op| matches!(op.effect(), Effect::Acts | Effect::Allocates));
        let mut next = Some(own);
        while let Some(SourceFrame { pos, written }) = next {
            let (function, block) = (self.indices[written.func], written.block.as_u32());
            let witness = Witness { function, block, is_pinned, copies: Vec::new() };
            found.entry((pos.origin, own.pos.origin)).or_insert(witness).copies.push(counter);
            // Recursion may have become a loop, in which the first block runs more often than the call.
            let opens = written.block.index() == 0 && !self.calls.is_recursive(written.func);
            next = frames.next().filter(|site| opens && matches!(site.written.op, Some(Op::Call(_))));
            is_pinned = false;
        }
    }

    /// Whether it runs once for each run of the lowered instruction. One that a pass expanded has many parts that do not.
    fn is_copy(&self, frame: &SourceFrame, op: Option<Op>) -> bool {
        match (frame.written.op, op) {
            (Some(Op::Call(_) | Op::Resume(_)), Some(Op::Call(_))) => true,
            // Jumps come and go, and a suspend becomes many terminators.
            (None, None | Some(Op::Call(_))) => {
                self.successors(frame.written.func, frame.written.block.as_u32()).len() != 1
            }
            (written, op) => written == op,
        }
    }
}

/// Roughly the time that one run of the block takes, in instructions, without what it calls.
fn cost(block: &BlockData) -> u32 {
    let of_inst = |inst: &Inst| match inst.op {
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => SLOW_OPERATION,
        Op::Binary(binary) if binary.is_division() => SLOW_OPERATION,
        _ => inst_size(inst),
    };
    let ending = match block.terminator.flow {
        Flow::Return | Flow::TailCall(_) => FRAME,
        Flow::Switch(_) => 6,
        _ => 1,
    };
    block.insts.iter().map(of_inst).sum::<u32>() + ending
}

impl CodeMap {
    pub fn counter_count(&self) -> usize {
        1 + self.code.iter().map(|function| function.blocks.len()).sum::<usize>()
    }

    /// The profile that the samples on each counter imply, if each stands for this much time.
    pub fn estimate(&self, layout: Layout, runs: u64, samples: &[u64], nanoseconds: f64) -> Profile {
        let mut counts = vec![0];
        for function in &self.code {
            let seen = function.blocks.iter().zip(&samples[counts.len()..]).map(|(block, &samples)| {
                let (instructions, cost) =
                    (samples as f64 * nanoseconds * INSTRUCTIONS_PER_NANOSECOND, block.size.max(1));
                // A long block would have caught more samples, so its count is the better known.
                Some(Seen::new((instructions / f64::from(cost)) as u64, cost))
            });
            let arcs = infer(function, &Evidence { blocks: seen.collect(), ..Evidence::none(function) });
            counts.extend(function.block_counts(&arcs));
        }
        let mut evidence: Vec<Evidence> = layout.functions.iter().map(Evidence::none).collect();
        for witness in &self.witnesses {
            let count = witness.copies.iter().map(|&copy| counts[copy as usize]).fold(0, u64::saturating_add);
            // Copies may have been removed, so a count is more likely to be too low than too high.
            let seen =
                if witness.is_pinned { Seen { count, raise: 2, lower: 8 } } else { Seen { count, raise: 1, lower: 2 } };
            let best = &mut evidence[witness.function as usize].blocks[witness.block as usize];
            *best = best.filter(|best| (best.count, best.lower) >= (count, seen.lower)).or(Some(seen));
        }
        let counters = layout.functions.iter().zip(&evidence).flat_map(|(function, evidence)| {
            let mut arcs = infer(function, evidence);
            connect(function, &mut arcs);
            arcs
        });
        let samples = samples[1..].iter().copied().fold(0, u64::saturating_add);
        Profile { kind: Kind::Sampled { samples }, counters: counters.collect(), layout, runs }
    }
}
