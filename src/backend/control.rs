//! Lowers a function's blocks and terminators.
//!
//! The blocks are written in the order that the register allocator is to see. Cranelift moves those marked cold to the
//! end as it emits them, so each is written just after the branch that leads to it: written late, a jump back from it
//! would look like a loop.

use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, StackSlot};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::abi::{Data, Destination, Helper, ProgramField, clif_type};
use super::emitter::{Emitter, Words};
use super::kept;
use super::memory::Addresses;
use super::roots::Roots;
use super::spans::Tags;
use crate::analysis::{Definitions, Site};
use crate::ir::{
    Block, Cfg, Dominators, Edge, Flow, Func, Function, Loops, Op, Place, Storage, Terminator, Type, Value,
};

/// That an allocation has to refill its run, an array to grow, or the like.
const SLOW_PATH_ODDS: f64 = 1e-3;

pub struct Lowering<'a, 'b> {
    pub emit: &'b mut Emitter<'a>,
    pub func: Func,
    pub function: &'a Function,
    pub values: SecondaryMap<Value, Option<clif::Value>>,
    /// The values that are loaded at each use.
    pub on_stack: FxHashMap<Value, StackSlot>,
    pub addresses: Addresses,
    pub roots: Roots,
    pub to_keep: kept::Stores,
    /// The values that are used outside the block that defines them.
    pub shared: EntitySet<Value>,
    /// The values that a back edge passes, each with the parameter that it is for.
    pub carried: FxHashMap<Value, Value>,
    /// Some block runs `isolate.operand-ratio` times as often as the current one.
    pub has_hotter_code: bool,
    /// The base of the profile counters, in a function that has any.
    pub counters: Option<clif::Value>,
    /// Where cold calls pass their arguments and results.
    pub scratch: Option<StackSlot>,
    /// For temporary strings, by the first that is made in each.
    pub rooms: FxHashMap<Value, StackSlot>,
    /// How often the code that is being written runs.
    pub count: f64,
    /// The current block is cold.
    pub is_cold: bool,
    /// The current block is cold, and lies in a loop that is not.
    pub is_detour: bool,
    cfg: &'b Cfg,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
}

pub fn lower<'a>(emit: &mut Emitter<'a>, func: Func, tags: &mut Tags) {
    let function = &emit.unit.module.functions[func];
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let has_cold_blocks = function.blocks.values().any(|block| block.cold);
    let loops = has_cold_blocks.then(|| cfg.loops());
    let (values, blocks) = Default::default();
    let mut lowering = Lowering {
        func,
        function,
        values,
        on_stack: FxHashMap::default(),
        addresses: Addresses::new(function),
        roots: Roots::plan(function, &cfg, dominators, &emit.unit.effects),
        to_keep: kept::plan(emit.unit.module, func),
        shared: shared_values(function),
        carried: carried_values(function, &cfg),
        has_hotter_code: false,
        counters: None,
        scratch: None,
        rooms: FxHashMap::default(),
        count: 0.0,
        is_cold: false,
        is_detour: false,
        cfg: &cfg,
        blocks,
        emit,
    };
    let counts = function.block_counts();
    let peak = counts.values().copied().fold(0.0, f64::max);
    for (block, data) in &function.blocks {
        let lowered = lowering.emit.builder.create_block();
        lowering.blocks[block] = Some(lowered);
        for &param in &data.params {
            lowering.values[param] =
                Some(lowering.emit.builder.append_block_param(lowered, clif_type(function.ty(param))));
        }
    }
    for block in writing_order(function, &cfg, dominators) {
        let data = &function.blocks[block];
        let is_in_warm_loop =
            |loops: &Loops| loops.around(block).next().is_some_and(|header| !function.blocks[header].cold);
        lowering.is_cold = data.cold && block != function.entry();
        lowering.is_detour = data.cold && loops.is_some_and(is_in_warm_loop);
        lowering.has_hotter_code = lowering.emit.unit.program.knobs.isolate_operand_ratio * counts[block] <= peak
            && !function.attributes.small;
        lowering.count = counts[block];
        lowering.continue_in(lowering.block(block));
        // A loop and a cold block work their addresses out afresh, rather than keep those of other code in registers.
        let is_near = !data.cold && cfg.predecessors(block).all(|from| !cfg.retreats(from, block));
        lowering.addresses.enter(dominators.parent(block).filter(|_| is_near));
        if block == function.entry() && function.insts().any(|inst| inst.op == Op::Count) {
            let program = lowering.emit.address(Data::Program);
            lowering.counters = Some(lowering.emit.load(Storage::Ref, program, ProgramField::Counters.offset() as i32));
        }
        if block == function.entry() {
            lowering.untie_first_parameter();
        }
        for (index, inst) in data.insts.iter().enumerate() {
            tags.enter(&mut lowering.emit.builder, block, inst.pos);
            lowering.reach(Site { block, index });
            lowering.inst(inst);
            lowering.addresses.pass(inst);
        }
        tags.enter(&mut lowering.emit.builder, block, data.terminator.pos);
        lowering.reach(Site { block, index: data.insts.len() });
        lowering.terminator(block, &data.terminator);
        lowering.addresses.leave(block);
    }
    lowering.map_local_objects();
}

fn carried_values(function: &Function, cfg: &Cfg) -> FxHashMap<Value, Value> {
    let mut carried = FxHashMap::default();
    for (block, data) in &function.blocks {
        for edge in data.terminator.edges.iter().filter(|edge| cfg.retreats(block, edge.target)) {
            carried.extend(edge.args.iter().copied().zip(function.blocks[edge.target].params.iter().copied()));
        }
    }
    carried
}

fn shared_values(function: &Function) -> EntitySet<Value> {
    let (definitions, mut shared) = (Definitions::new(function), EntitySet::new());
    for (block, data) in &function.blocks {
        shared.extend(data.uses().filter(|&used| definitions.block(used).is_some_and(|home| home != block)));
    }
    shared
}

/// The function's own order, but with each cold block after the last block that leads forward to it. If the order puts
/// a block before its dominator, as no layout does but lowering may, reverse postorder is used instead.
fn writing_order(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Vec<Block> {
    let mut position: SecondaryMap<Block, (u32, usize)> = SecondaryMap::new();
    for &block in cfg.order() {
        let sources = cfg.predecessors(block).filter(|&from| !cfg.retreats(from, block));
        position[block] = match sources.map(|from| position[from].0).max() {
            Some(last) if function.blocks[block].cold => (last, cfg.rank(block)),
            _ => (block.as_u32(), 0),
        };
    }
    let mut order = cfg.order().to_vec();
    if order.iter().all(|&block| dominators.parent(block).is_none_or(|parent| position[parent] < position[block])) {
        order.sort_by_key(|&block| position[block]);
    }
    order
}

impl Lowering<'_, '_> {
    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("every block has been made")
    }

    /// Goes on in a block that is as cold as the current one. One that is cold in its own right is a slow path.
    pub fn continue_in(&mut self, block: clif::Block) {
        let is_slow_path = self.emit.builder.func.layout.is_cold(block);
        self.emit.counts[block] = if is_slow_path { SLOW_PATH_ODDS * self.count } else { self.count };
        if self.is_cold {
            self.emit.builder.set_cold_block(block);
        }
        self.emit.builder.switch_to_block(block);
        // Now, since the order of the blocks is that in which they enter the layout.
        self.emit.builder.ensure_inserted_block();
    }

    /// The first parameter arrives in the register that a cold call's shim takes. The allocator would move it out of the
    /// way just where that call is, and back again in each iteration of the loop around it. A copy starts elsewhere.
    fn untie_first_parameter(&mut self) {
        let (function, cfg) = (self.function, self.cfg);
        let calls_shim = |block: Block| {
            function.blocks[block].insts.iter().any(|inst| matches!(inst.op, Op::Reserve(_) | Op::New(_, Place::Heap)))
        };
        if let Some(&first) = function.params().iter().find(|&&param| function.ty(param) != Type::Float)
            && self.emit.unit.program.is_optimized
            && !function.attributes.small
            && self.shared.contains(first)
            && cfg.order().iter().any(|&block| calls_shim(block) && cfg.loops().around(block).next().is_some())
        {
            self.values[first] = Some(self.copy_of(first));
        }
    }

    pub fn prefers_size(&self) -> bool {
        self.function.attributes.small || self.is_cold
    }

    pub fn value(&mut self, value: Value) -> clif::Value {
        match self.function.as_const(value) {
            Some(constant) => self.emit.constant(constant),
            None if self.values[value].is_none() && self.on_stack.contains_key(&value) => {
                let address = self.emit.ins().stack_addr(clif::types::I64, self.on_stack[&value], 0);
                self.emit.load(self.function.ty(value).into(), address, 0)
            }
            None => self.values[value].expect("a definition is lowered before its uses"),
        }
    }

    pub fn words(&mut self, values: &[Value]) -> Words {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn terminator(&mut self, block: Block, terminator: &Terminator) {
        let args = self.words(&terminator.args);
        match terminator.flow {
            Flow::Jump => self.jump(&terminator.edges[0]),
            Flow::Branch => self.branch(block, args[0], terminator),
            Flow::Switch(ref cases) => {
                let landings = self.landings(&terminator.edges);
                self.switch(args[0], cases, terminator, &landings);
                self.fill_landings(block, terminator, &landings);
            }
            Flow::Return => _ = self.emit.ins().return_(&args),
            Flow::TailCall(callee) => self.tail_call(callee, &args),
            Flow::Panic => self.panic(None, terminator.pos, &[]),
            Flow::Exit => {
                self.emit.call(Destination::Helper(Helper::Exit), &args);
                self.emit.unreachable();
            }
            Flow::Unreachable => self.emit.unreachable(),
            Flow::Yield(_) | Flow::Await(..) => unreachable!("coroutines have been split"),
        }
    }

    fn branch(&mut self, block: Block, condition: clif::Value, terminator: &Terminator) {
        let (edges, mut landings) = (&terminator.edges, self.landings(&terminator.edges));
        let usual = usize::from(edges[1].count > edges[0].count);
        let is_jumped_to =
            |edge: &Edge| edge.target.as_u32() != block.as_u32() + 1 || self.function.blocks[edge.target].cold;
        if !self.cfg.retreats(block, edges[usual].target) || !edges.iter().all(is_jumped_to) || self.is_cold {
            self.emit.ins().brif(condition, landings[0], &[], landings[1], &[]);
            return self.fill_landings(block, terminator, &landings);
        }
        // A loop whose exit lies elsewhere. With the exit's jump first, going round takes one branch and not two.
        landings[1 - usual] = self.emit.builder.create_block();
        self.emit.ins().brif(condition, landings[0], &[], landings[1], &[]);
        for edge in [1 - usual, usual] {
            self.count = edges[edge].count;
            self.continue_in(landings[edge]);
            self.jump(&edges[edge]);
        }
    }

    fn jump(&mut self, edge: &Edge) {
        let args: SmallVec<[BlockArg; 4]> = self.words(&edge.args).into_iter().map(BlockArg::Value).collect();
        let target = self.block(edge.target);
        self.emit.ins().jump(target, &args);
    }

    /// Where each edge of a branch goes first: to a block of its own if it may need moves. Cranelift would make that
    /// block itself, but always right after the branch, where it takes the place of the fall-through.
    fn landings(&mut self, edges: &[Edge]) -> SmallVec<[clif::Block; 2]> {
        let landing = |edge: &Edge| match edge.args.is_empty() && self.cfg.incoming(edge.target).len() == 1 {
            true => self.block(edge.target),
            false => self.emit.builder.create_block(),
        };
        edges.iter().map(landing).collect()
    }

    fn fill_landings(&mut self, block: Block, terminator: &Terminator, landings: &[clif::Block]) {
        let falls_through = |edge: &Edge| edge.target.as_u32() == block.as_u32() + 1;
        let hottest = terminator.edges.iter().map(|edge| edge.count).fold(0.0, f64::max);
        let mut pending: Vec<_> =
            terminator.edges.iter().zip(landings).filter(|(e, l)| **l != self.block(e.target)).collect();
        pending.sort_by_key(|(edge, _)| falls_through(edge));
        for (edge, &landing) in pending {
            self.count = edge.count;
            self.continue_in(landing);
            if self.function.blocks[edge.target].cold || (!falls_through(edge) && edge.count < hottest) {
                self.emit.builder.set_cold_block(landing);
            }
            self.jump(edge);
        }
    }
}
