//! Traces the instructions of the optimized program back to the lowered ones that they are copies of.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Arrival, CodeMap, SampleCounters, Witness};
use crate::analysis::{CallGraph, estimate_counts, inst_size};
use crate::ir::{
    Binary, Block, BlockData, Call, Effect, Flow, Func, Function, Inst, Module, Op, Origin, Pos, SourceFrame, Unary,
    Written,
};
use crate::profile::contexts::{self, direct_calls};
use crate::profile::layout::Layout;
use crate::profile::shape::{BlockShape, FunctionShape, numbered_calls};

/// In instructions: a division or a square root, and making or leaving a stack frame.
const SLOW_OPERATION: u32 = 12;
const FRAME: u32 = 5;

/// The program as it was lowered, kept until the passes are done.
pub struct Unoptimized {
    pub layout: Layout,
    indices: SecondaryMap<Func, u32>,
    calls: CallGraph,
    direct_calls: FxHashMap<Origin, Call<u32>>,
    /// Which of its function's indirect calls each is.
    indirect_calls: FxHashMap<Origin, u32>,
}

/// Each under the origin of the instruction that testifies, and what it testifies to.
#[derive(Default)]
struct Found {
    witnesses: BTreeMap<(Origin, Origin), Witness>,
    arrivals: BTreeMap<(Origin, Origin, u32), Arrival>,
}

impl Unoptimized {
    pub fn remember(module: &mut Module) -> Unoptimized {
        estimate_counts(module);
        let calls = CallGraph::new(module);
        let mut layout = Layout::new(module, &calls, &contexts::choose(module, &calls));
        layout.functions = layout.functions.into_iter().map(FunctionShape::with_every_arc_counted).collect();
        let (indices, direct, indirect) = Default::default();
        let mut it = Unoptimized { layout, indices, calls, direct_calls: direct, indirect_calls: indirect };
        for (caller, (func, function)) in (0..).zip(module.defined()) {
            it.indices[func] = caller;
            for (block, data) in &function.blocks {
                for (ordinal, (index, _)) in (0..).zip(direct_calls(module, data)) {
                    it.direct_calls.insert(data.pos(index).origin, Call { caller, block: block.as_u32(), ordinal });
                }
            }
            for (number, call) in (0..).zip(&it.layout.functions[caller as usize].indirect_calls) {
                let site = numbered_calls(module, &function.blocks[Block::new(call.block as usize)])
                    .nth(call.ordinal as usize);
                it.indirect_calls.extend(site.map(|(.., pos)| (pos.origin, number)));
            }
        }
        it
    }

    pub fn code_map(&self, optimized: &Module) -> CodeMap {
        let (counters, mut found, mut code) = (SampleCounters::new(optimized), Found::default(), Vec::new());
        let functions = optimized.defined().map(|(func, _)| (func, counters.first[func], Pos::NONE));
        for (func, first, call) in functions.chain(counters.calls.iter().map(|row| (row.callee, row.first, row.pos))) {
            let function = &optimized.functions[func];
            for (counter, data) in (first..).zip(function.blocks.values()) {
                let speculated = self.speculated_arms(optimized, data);
                let is_speculated = |inst: &Inst| {
                    let own = optimized.origins.frames(inst.pos).next();
                    own.is_some_and(|own| speculated.contains(&(own.written.func, own.written.block.as_u32())))
                };
                let insts = data.insts.iter().filter(|inst| !is_speculated(inst)).map(|inst| (inst.pos, Some(inst.op)));
                let tail_call =
                    if let Flow::TailCall(callee) = data.terminator.flow { Some(Op::Call(callee)) } else { None };
                for (pos, op) in insts.chain([(data.terminator.pos, tail_call)]) {
                    let mut stack: Vec<SourceFrame> = optimized.origins.frames(pos).collect();
                    let inlined = stack.len();
                    if stack.first().is_some_and(|own| self.is_copy(own, op)) {
                        stack.extend(optimized.origins.frames(call));
                        self.testify(&stack, inlined, op, counter, &mut found);
                    }
                }
            }
            code.push(shape_of_code(function));
        }
        CodeMap {
            code,
            witnesses: distinct(found.witnesses.into_values()),
            arrivals: distinct(found.arrivals.into_values()),
        }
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

    /// Notes one instruction of the optimized program, which is first on the stack. If it opens a function, it also speaks for
    /// the call, if that is among the `inlined` first frames, and for the target, if the call is indirect.
    fn testify(&self, stack: &[SourceFrame], inlined: usize, op: Option<Op>, counter: u32, found: &mut Found) {
        let (own, mut is_pinned) =
            (stack[0].pos.origin, op.is_none_or(|op| matches!(op.effect(), Effect::Acts | Effect::Allocates)));
        for (depth, SourceFrame { pos, written, .. }) in stack[..inlined].iter().enumerate() {
            let (function, block) = (self.indices[written.func], written.block.as_u32());
            let witness = Witness { function, block, is_pinned, copies: Vec::new(), versions: Vec::new() };
            let witness = found.witnesses.entry((pos.origin, own)).or_insert(witness);
            witness.copies.push(counter);
            witness.versions.push(self.version(&stack[depth..]));
            // Recursion may have become a loop, in which the first block runs more often than the call.
            let opens = written.block.index() == 0 && !self.calls.is_recursive(written.func);
            let Some(site) = stack.get(depth + 1).filter(|site| opens && matches!(site.written.op, Some(Op::Call(_))))
            else {
                break;
            };
            if let Some(arrival) = self.arrival(function, &stack[depth + 1..]) {
                found.arrivals.entry((own, site.pos.origin, arrival.version)).or_insert(arrival).copies.push(counter);
            }
            is_pinned = false;
        }
    }

    /// That of the first function on the stack.
    fn version(&self, stack: &[SourceFrame]) -> u32 {
        let contexts = &self.layout.functions[self.indices[stack[0].written.func] as usize].contexts;
        let fits = |path: &[Call<u32>]| {
            path.len() < stack.len()
                && path
                    .iter()
                    .zip(&stack[1..])
                    .all(|(call, frame)| self.direct_calls.get(&frame.pos.origin) == Some(call))
        };
        (1..).zip(contexts).filter(|(_, path)| fits(path)).max_by_key(|(_, path)| path.len()).map_or(0, |it| it.0)
    }

    /// With no copies yet. `None` unless the stack starts with an indirect call that can reach the target.
    fn arrival(&self, target: u32, stack: &[SourceFrame]) -> Option<Arrival> {
        let (function, call) = (self.indices[stack[0].written.func], *self.indirect_calls.get(&stack[0].pos.origin)?);
        let set = self.layout.functions[function as usize].indirect_calls[call as usize].target_set;
        let column = self.layout.target_sets[set as usize].binary_search(&target).ok()? as u32;
        Some(Arrival { function, version: self.version(stack), call, column, copies: Vec::new() })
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

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}

fn shape_of_code(function: &Function) -> FunctionShape {
    let blocks = function.blocks.iter().map(|(block, data)| BlockShape {
        size: cost(data) + if block == function.entry() { FRAME } else { 0 },
        successors: data.successors().map(|successor| successor.as_u32()).collect(),
        ..BlockShape::default()
    });
    FunctionShape { blocks: blocks.collect(), ..FunctionShape::default() }.with_every_arc_counted()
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
