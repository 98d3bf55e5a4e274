//! Lowers a function's blocks and terminators.
//!
//! The blocks are written in the order that the register allocator is to see. Cranelift moves those marked cold to the
//! end as it emits them, so each is written just after the branch that leads to it: written late, a jump back from it
//! would look like a loop.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, StackSlot};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::Switch;
use smallvec::SmallVec;

use super::abi::{Data, Destination, Helper, ProgramField, clif_type};
use super::emitter::{Emitter, Words};
use super::spans::Tags;
use crate::analysis::Loops;
use crate::ir::{Block, Cfg, Dominators, Edge, Flow, Func, Function, Op, Storage, Terminator, Value};

/// A case that takes this share of what is left of a switch is tested before the table.
const HOT_CASE_SHARE: f64 = 0.4;
/// A switch with no more cases than this is a chain of tests, hottest first.
const FEW_CASES: usize = 3;

pub struct Lowering<'a, 'b> {
    pub emit: &'b mut Emitter<'a>,
    pub func: Func,
    pub function: &'a Function,
    pub values: SecondaryMap<Value, Option<clif::Value>>,
    /// The base of the profile counters, in a function that has any.
    pub counters: Option<clif::Value>,
    /// Where cold calls pass their arguments and results.
    pub scratch: Option<StackSlot>,
    /// The current block is cold.
    pub is_cold: bool,
    /// The current block is cold, and lies in a loop that is not.
    pub is_detour: bool,
    cfg: &'b Cfg,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
}

pub fn lower<'a>(emit: &mut Emitter<'a>, func: Func, tags: &mut Tags) {
    let function = &emit.unit.module.functions[func];
    let cfg = Cfg::new(function);
    let has_cold_blocks = function.blocks.values().any(|block| block.cold);
    let loops = has_cold_blocks.then(|| Loops::new(&cfg, &Dominators::new(&cfg)));
    let (values, blocks) = Default::default();
    let mut lowering = Lowering {
        emit,
        func,
        function,
        values,
        counters: None,
        scratch: None,
        is_cold: false,
        is_detour: false,
        cfg: &cfg,
        blocks,
    };
    for (block, data) in &function.blocks {
        let lowered = lowering.emit.builder.create_block();
        lowering.blocks[block] = Some(lowered);
        for &param in &data.params {
            lowering.values[param] =
                Some(lowering.emit.builder.append_block_param(lowered, clif_type(function.ty(param))));
        }
    }
    for block in writing_order(function, &cfg) {
        let data = &function.blocks[block];
        let is_in_warm_loop =
            |loops: &Loops| loops.around(block).next().is_some_and(|header| !function.blocks[header].cold);
        lowering.is_cold = data.cold && block != function.entry();
        lowering.is_detour = data.cold && loops.as_ref().is_some_and(is_in_warm_loop);
        lowering.continue_in(lowering.block(block));
        if block == function.entry() && function.insts().any(|inst| inst.op == Op::Count) {
            let program = lowering.emit.address(Data::Program);
            lowering.counters = Some(lowering.emit.load(Storage::Ref, program, ProgramField::Counters.offset() as i32));
        }
        for inst in &data.insts {
            tags.enter(&mut lowering.emit.builder, block, inst.pos);
            lowering.inst(inst);
        }
        tags.enter(&mut lowering.emit.builder, block, data.terminator.pos);
        lowering.terminator(block, &data.terminator);
    }
}

/// The function's own order, but with each cold block after the last block that leads forward to it. If the order puts
/// a block before its dominator, as no layout does but lowering may, reverse postorder is used instead.
fn writing_order(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let mut position: SecondaryMap<Block, (u32, usize)> = SecondaryMap::new();
    for &block in cfg.order() {
        let sources = cfg.predecessors(block).filter(|&from| !cfg.retreats(from, block));
        position[block] = match sources.map(|from| position[from].0).max() {
            Some(last) if function.blocks[block].cold => (last, cfg.rank(block)),
            _ => (block.as_u32(), 0),
        };
    }
    let dominators = Dominators::new(cfg);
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

    /// Goes on in a block that is as cold as the current one.
    pub fn continue_in(&mut self, block: clif::Block) {
        if self.is_cold {
            self.emit.builder.set_cold_block(block);
        }
        self.emit.builder.switch_to_block(block);
        // Now, since the order of the blocks is that in which they enter the layout.
        self.emit.builder.ensure_inserted_block();
    }

    pub fn prefers_size(&self) -> bool {
        self.function.attributes.small || self.is_cold
    }

    pub fn value(&mut self, value: Value) -> clif::Value {
        match self.function.as_const(value) {
            Some(constant) => self.emit.constant(constant),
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
            Flow::Branch => {
                let landings = self.landings(&terminator.edges);
                self.emit.ins().brif(args[0], landings[0], &[], landings[1], &[]);
                self.fill_landings(block, terminator, &landings);
            }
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
            if self.function.blocks[edge.target].cold || (!falls_through(edge) && edge.count < hottest) {
                self.emit.builder.set_cold_block(landing);
            }
            self.continue_in(landing);
            self.jump(edge);
        }
    }

    fn switch(&mut self, value: clif::Value, cases: &[i64], terminator: &Terminator, landings: &[clif::Block]) {
        let mut by_heat: Vec<usize> = (0..cases.len()).collect();
        by_heat.sort_by(|&a, &b| terminator.edges[b].count.total_cmp(&terminator.edges[a].count));
        let mut left = terminator.outflow();
        let mut table = Switch::new();
        for case in by_heat {
            let count = terminator.edges[case].count;
            let is_hot = count > HOT_CASE_SHARE * left && !self.prefers_size();
            if table.entries().is_empty() && (is_hot || cases.len() <= FEW_CASES) {
                let (constant, next) = (self.emit.int(cases[case]), self.emit.builder.create_block());
                let matches = self.emit.ins().icmp(IntCC::Equal, value, constant);
                self.emit.ins().brif(matches, landings[case], &[], next, &[]);
                self.continue_in(next);
                left -= count;
            } else {
                table.set_entry((cases[case] as u64).into(), landings[case]);
            }
        }
        table.emit(&mut self.emit.builder, value, landings[cases.len()]);
    }
}
