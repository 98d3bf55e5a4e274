//! Where to clear the slots of a frame, so that the collector finds no dead pointer in them.
//!
//! A slot is stale where it may hold a pointer that nothing will load. It is cleared as late as may be, since most are
//! overwritten first: at the next barrier, which is a place where the collector may look at the frame. The way into a
//! loop is a barrier too, so that the loop does not clear on every iteration what was stale before it.
//!
//! Two bit-vector problems find them: backwards, which slots are live; then forwards, which may not be null. Slots go
//! through in batches of one word of bits, and a batch visits only the blocks where one of its bits is set.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Site;
use crate::ir::{Block, Cfg, Flow, Function, Op, Type, Value};

type Bits = u128;

/// The visits and clears together may total slots × blocks, so no batch starts once there have been this many for each
/// block and access. That takes thousands of pointers that are alive at once.
const WORK_PER_ITEM: usize = 128;

/// What happens at one instruction, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Before the first instruction of a block, its parameters are stored.
    Bind,
    /// An operand is loaded, and the slot may then be cleared.
    Load,
    Barrier,
    /// The instruction needs the slot for as long as it runs.
    Hold,
    Store,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub slot: u32,
    pub site: Site,
    pub phase: Phase,
}

/// For each block, the slots to clear in order, each with the index of the instruction whose operands have been loaded
/// by then, and which has yet to run.
pub type Clears = SecondaryMap<Block, Vec<(usize, u32)>>;

/// The accesses to the slots of pointers, where a value is stored at its definition and loaded at some of its uses.
pub fn pointer_accesses(
    function: &Function,
    slots: &SecondaryMap<Value, Option<u32>>,
    is_reload: impl Fn(Value, Block) -> bool,
) -> Vec<Access> {
    let mut accesses = Vec::new();
    for (block, data) in &function.blocks {
        let mut note = |value: Value, index: usize, phase: Phase| {
            let slot = slots[value].filter(|_| function.ty(value) == Type::Ref);
            if let Some(slot) = slot.filter(|_| phase != Phase::Load || is_reload(value, block)) {
                accesses.push(Access { slot, site: Site { block, index }, phase });
            }
        };
        data.params.iter().for_each(|&param| note(param, 0, Phase::Bind));
        for (index, inst) in data.insts.iter().enumerate() {
            inst.args.iter().for_each(|&arg| note(arg, index, Phase::Load));
            inst.results.iter().for_each(|&result| note(result, index, Phase::Store));
        }
        data.terminator.uses().for_each(|used| note(used, data.insts.len(), Phase::Load));
    }
    accesses
}

/// The barriers are the instructions that `is_barrier` accepts, the ways into loops, and where a coroutine stops.
pub fn find_clears(
    function: &Function,
    cfg: &Cfg,
    mut accesses: Vec<Access>,
    is_barrier: impl Fn(Op) -> bool,
) -> Clears {
    let mut clears = Clears::new();
    if accesses.is_empty() {
        return clears;
    }
    let barriers = find_barriers(function, cfg, is_barrier);
    let mut work = WORK_PER_ITEM * (function.blocks.len() + accesses.len());
    let batch_of = |access: &Access| access.slot / Bits::BITS;
    accesses.sort_by_key(|access| (batch_of(access), access.site, access.phase));
    for accesses in accesses.chunk_by(|a, b| batch_of(a) == batch_of(b)) {
        let by_block = accesses.chunk_by(|a, b| a.site.block == b.site.block).map(|group| (group[0].site.block, group));
        let mut batch = Batch {
            function,
            cfg,
            barriers: &barriers,
            accesses: by_block.collect(),
            live_out: FxHashMap::default(),
            work: 0,
        };
        batch.solve_liveness();
        for (block, set) in batch.solve_contents() {
            batch.run_block(block, set, |index, stale| {
                let first = Bits::BITS * batch_of(&accesses[0]);
                let slots = (0..Bits::BITS).filter(|bit| stale >> bit & 1 != 0).map(|bit| (index, first + bit));
                clears[block].extend(slots);
                work = work.saturating_sub(stale.count_ones() as usize);
            });
        }
        work = work.saturating_sub(batch.work);
        if work == 0 {
            break;
        }
    }
    clears.values_mut().for_each(|clears| clears.sort_unstable());
    clears
}

fn find_barriers(function: &Function, cfg: &Cfg, is_barrier: impl Fn(Op) -> bool) -> SecondaryMap<Block, Vec<usize>> {
    let mut barriers: SecondaryMap<Block, Vec<usize>> = SecondaryMap::new();
    let mut is_header: SecondaryMap<Block, bool> = SecondaryMap::new();
    for &block in cfg.order() {
        is_header[block] = cfg.predecessors(block).any(|from| cfg.retreats(from, block));
    }
    for (block, data) in &function.blocks {
        barriers[block].extend((0..data.insts.len()).filter(|&index| is_barrier(data.insts[index].op)));
        let flow = &data.terminator.flow;
        let stops = function.coroutine.is_some() && (flow.suspend().is_some() || *flow == Flow::Return);
        if stops || data.successors().any(|next| is_header[next] && !cfg.retreats(block, next)) {
            barriers[block].push(data.insts.len());
        }
    }
    barriers
}

struct Batch<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    barriers: &'a SecondaryMap<Block, Vec<usize>>,
    /// Each block's, in order.
    accesses: FxHashMap<Block, &'a [Access]>,
    live_out: FxHashMap<Block, Bits>,
    work: usize,
}

impl Access {
    fn bit(&self) -> Bits {
        1 << (self.slot % Bits::BITS)
    }

    fn writes(&self) -> bool {
        matches!(self.phase, Phase::Bind | Phase::Store)
    }

    fn live_before(&self, live_after: Bits) -> Bits {
        if self.writes() { live_after & !self.bit() } else { live_after | self.bit() }
    }
}

impl Batch<'_> {
    fn accesses(&self, block: Block) -> &[Access] {
        self.accesses.get(&block).copied().unwrap_or_default()
    }

    fn live_out(&self, block: Block) -> Bits {
        self.live_out.get(&block).copied().unwrap_or(0)
    }

    fn accessing_ranks(&self) -> BTreeSet<usize> {
        self.accesses.keys().map(|&block| self.cfg.rank(block)).collect()
    }

    fn solve_liveness(&mut self) {
        let (cfg, mut pending) = (self.cfg, self.accessing_ranks());
        while let Some(block) = pending.pop_last().map(|rank| cfg.order()[rank]) {
            let live_in = self.accesses(block).iter().rfold(self.live_out(block), |live, it| it.live_before(live));
            for from in cfg.predecessors(block).filter(|_| live_in != 0) {
                self.work += 1;
                if include(&mut self.live_out, from, live_in) {
                    pending.insert(cfg.rank(from));
                }
            }
        }
    }

    /// The blocks in which any slot may not be null, with the slots that may not be as each starts.
    fn solve_contents(&mut self) -> FxHashMap<Block, Bits> {
        let mut set_in: FxHashMap<Block, Bits> = self.accesses.keys().map(|&block| (block, 0)).collect();
        let (cfg, mut pending) = (self.cfg, self.accessing_ranks());
        while let Some(block) = pending.pop_first().map(|rank| cfg.order()[rank]) {
            let set_out = self.run_block(block, set_in[&block], |_, _| {});
            for next in self.function.blocks[block].successors().filter(|_| set_out != 0) {
                self.work += 1;
                if include(&mut set_in, next, set_out) {
                    pending.insert(cfg.rank(next));
                }
            }
        }
        set_in
    }

    /// Gives the slots that may not be null at the block's end. Between two accesses no slot dies, so only the first
    /// barrier there has any to clear.
    fn run_block(&self, block: Block, mut set: Bits, mut clear: impl FnMut(usize, Bits)) -> Bits {
        let (accesses, mut barriers) = (self.accesses(block), &self.barriers[block][..]);
        let mut live = vec![self.live_out(block); accesses.len() + 1];
        for (position, access) in accesses.iter().enumerate().rev() {
            live[position] = access.live_before(live[position + 1]);
        }
        for (next, live) in accesses.iter().map(Some).chain([None]).zip(live) {
            let comes_first =
                |&index: &usize| next.is_none_or(|it| (index, Phase::Barrier) < (it.site.index, it.phase));
            let passed;
            (passed, barriers) = barriers.split_at(barriers.partition_point(comes_first));
            if !passed.is_empty() && set & !live != 0 {
                clear(passed[0], set & !live);
                set &= live;
            }
            set |= next.filter(|access| access.writes()).map_or(0, Access::bit);
        }
        set
    }
}

/// Says whether any of the bits was new.
fn include(sets: &mut FxHashMap<Block, Bits>, block: Block, bits: Bits) -> bool {
    let set = sets.entry(block).or_default();
    let is_new = bits & !*set != 0;
    *set |= bits;
    is_new
}
