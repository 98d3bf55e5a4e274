//! Functions: blocks of instructions over SSA values, with a count on every edge.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::cfg::CfgCache;
use super::{
    Block, CSignature, Callee, Cfg, Const, CoroType, Flow, Func, Incoming, MAX_COUNT, Name, Op, Pos, Signature, Type,
    Value,
};

/// What one estimated run counts for beside measured ones. Code that training missed keeps such a trace of its estimates,
/// and so has loops and odds like any other.
pub const TRACE: f64 = 1e-24;
/// A measured count below this is no more than a trace.
pub const NEVER_RAN: f64 = 1e-15;

pub type Values = SmallVec<[Value; 4]>;

/// The name of the synthetic functions that hold a check which lowering adds.
pub const GUARD: &str = "guard.check";

/// Between passes every block is reachable, and no edge leads to the entry block.
#[derive(Clone, Debug)]
pub struct Function {
    /// As the source would say it (`Queue[int].push`), and unique in the module.
    pub name: String,
    pub pos: Pos,
    /// The entry block's parameters, and what `return` takes.
    pub signature: Signature,
    /// Set for a coroutine that has not been split yet.
    pub coroutine: Option<CoroType>,
    pub export: Option<CSignature>,
    pub attributes: Attributes,
    /// How often the function was called, or the coroutine started running.
    pub entry_count: f64,
    /// Whether the counts come from a profile. If not they are estimates, and 0 does not mean "never ran".
    pub measured: bool,
    /// In the order of the final code; the first is the entry. Empty once the function has been removed.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, ValueData>,
    constants: FxHashMap<Const, Value>,
    cfg: CfgCache,
}

#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct Attributes {
    pub cold: bool,
    pub inline: bool,
    pub noinline: bool,
    /// The compiler made it up, so it is not worth a remark.
    pub synthetic: bool,
    /// Optimize for size.
    pub small: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub constant: Option<Const>,
    /// The source variable that holds it.
    pub name: Option<Name>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// Emit it out of line and as small as may be.
    pub cold: bool,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub pos: Pos,
}

#[derive(Clone, Debug)]
pub struct Terminator {
    pub flow: Flow,
    pub args: Values,
    pub edges: SmallVec<[Edge; 2]>,
    pub pos: Pos,
    /// It is newer than its function's profile, so its odds were not measured. Only a branch's mark is read or saved.
    pub guessed: bool,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: Block,
    /// For the target's parameters.
    pub args: Values,
    /// How often control took this edge.
    pub count: f64,
}

impl Edge {
    pub fn new(target: Block, args: &[Value]) -> Edge {
        Edge { target, args: args.into(), count: 0.0 }
    }

    pub fn with_count(self, count: f64) -> Edge {
        Edge { count, ..self }
    }
}

impl Inst {
    pub fn new(op: Op, args: &[Value], results: &[Value], pos: Pos) -> Inst {
        Inst { op, args: args.into(), results: results.into(), pos }
    }

    /// `to = from`, for [`restore_ssa`](super::restore_ssa) to resolve.
    pub fn copy(to: Value, from: Value) -> Inst {
        Inst::new(Op::Copy, &[from], &[to], Pos::NONE)
    }
}

impl Default for Terminator {
    fn default() -> Terminator {
        Terminator::leave(Flow::Unreachable, &[], Pos::NONE)
    }
}

impl Terminator {
    pub fn jump(edge: Edge) -> Terminator {
        Terminator { edges: smallvec![edge], ..Terminator::leave(Flow::Jump, &[], Pos::NONE) }
    }

    pub fn branch(condition: Value, if_true: Edge, if_false: Edge, pos: Pos) -> Terminator {
        Terminator { edges: smallvec![if_true, if_false], ..Terminator::leave(Flow::Branch, &[condition], pos) }
    }

    /// A switch on distinct cases, given in any order.
    pub fn switch(value: Value, mut cases: Vec<(i64, Edge)>, default: Edge, pos: Pos) -> Terminator {
        cases.sort_by_key(|(case, _)| *case);
        let flow = Flow::Switch(cases.iter().map(|(case, _)| *case).collect());
        let edges = cases.into_iter().map(|(_, edge)| edge).chain([default]).collect();
        Terminator { edges, ..Terminator::leave(flow, &[value], pos) }
    }

    /// One with no edges.
    pub fn leave(flow: Flow, args: &[Value], pos: Pos) -> Terminator {
        Terminator { flow, args: args.into(), edges: smallvec![], pos, guessed: false }
    }

    /// Its own operands, then the arguments of its edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.args.iter().chain(self.edges.iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.args.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    /// The sum of the counts that leave, abandoned suspends included.
    pub fn outflow(&self) -> f64 {
        self.edges.iter().map(|edge| edge.count).sum::<f64>() + self.flow.suspend().map_or(0.0, |s| s.abandoned)
    }

    /// The edge that a branch or switch takes when its operand is this constant.
    pub fn edge_taken(&self, operand: Const) -> Option<usize> {
        match (&self.flow, operand) {
            (Flow::Branch, Const::Bool(condition)) => Some(usize::from(!condition)),
            (Flow::Switch(cases), Const::Int(value)) => Some(cases.binary_search(&value).unwrap_or(cases.len())),
            _ => None,
        }
    }

    /// Becomes a jump along one of its edges, which takes the counts of all.
    pub fn always_take(&mut self, edge: usize) {
        let count = self.outflow();
        *self = Terminator { pos: self.pos, ..Terminator::jump(self.edges.swap_remove(edge).with_count(count)) };
    }

    pub fn scale_counts(&mut self, factor: f64) {
        for edge in &mut self.edges {
            edge.count = (edge.count * factor).min(MAX_COUNT);
        }
        if let Some(suspend) = self.flow.suspend_mut() {
            suspend.abandoned = (suspend.abandoned * factor).min(MAX_COUNT);
        }
    }
}

impl BlockData {
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.insts.iter().flat_map(|inst| inst.args.iter().copied()).chain(self.terminator.uses())
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).chain(self.terminator.uses_mut())
    }

    /// Its parameters, then the results of its instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Value> + '_ {
        self.params.iter().chain(self.insts.iter().flat_map(|inst| &inst.results)).copied()
    }

    /// The functions that it calls directly and the coroutines that it starts.
    pub fn named_callees(&self) -> impl Iterator<Item = Func> + '_ {
        let by_insts = self.insts.iter().filter_map(|inst| match inst.op {
            Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) => Some(callee),
            _ => None,
        });
        by_insts.chain(match self.terminator.flow {
            Flow::TailCall(Callee::Direct(callee)) => Some(callee),
            _ => None,
        })
    }

    /// Its calls, the tail call included: each one's index, callee, operands and position.
    pub fn calls(&self) -> impl Iterator<Item = (usize, Callee, &[Value], Pos)> {
        let by_insts = self.insts.iter().enumerate().filter_map(|(index, inst)| match inst.op {
            Op::Call(callee) => Some((index, callee, &inst.args[..], inst.pos)),
            _ => None,
        });
        let Terminator { flow, args, pos, .. } = &self.terminator;
        by_insts.chain(match *flow {
            Flow::TailCall(callee) => Some((self.insts.len(), callee, &args[..], *pos)),
            _ => None,
        })
    }

    /// That of the instruction with this index, or after the last, of the terminator.
    pub fn pos(&self, index: usize) -> Pos {
        self.insts.get(index).map_or(self.terminator.pos, |inst| inst.pos)
    }

    /// Gives another callee to the call, the start or the tail call with this index.
    pub fn redirect_call(&mut self, index: usize, callee: Func) {
        match self.insts.get_mut(index).map(|inst| &mut inst.op) {
            Some(Op::Start(coroutine, _)) => *coroutine = callee,
            Some(call) => *call = Op::Call(Callee::Direct(callee)),
            None => self.terminator.flow = Flow::TailCall(Callee::Direct(callee)),
        }
    }

    /// Puts the arguments of an edge to this block in the place of its parameters, among some values.
    pub fn substitute<'a>(&self, edge: &Edge, values: impl IntoIterator<Item = &'a mut Value>) {
        let args: FxHashMap<Value, Value> = self.params.iter().copied().zip(edge.args.iter().copied()).collect();
        values.into_iter().for_each(|value| *value = *args.get(value).unwrap_or(value));
    }

    pub fn successors(&self) -> impl Iterator<Item = Block> + '_ {
        self.terminator.edges.iter().map(|edge| edge.target)
    }
}

impl Function {
    /// A function whose entry block has its parameters and nothing else.
    pub fn new(name: String, signature: Signature, pos: Pos) -> Function {
        let mut function = Function {
            name,
            pos,
            signature: signature.clone(),
            coroutine: None,
            export: None,
            attributes: Attributes::default(),
            entry_count: 0.0,
            measured: false,
            blocks: PrimaryMap::new(),
            values: PrimaryMap::new(),
            constants: FxHashMap::default(),
            cfg: CfgCache::default(),
        };
        function.add_block(&signature.params);
        function
    }

    pub fn source_name(&self) -> &str {
        source_name(&self.name, self.attributes.synthetic)
    }

    /// The control-flow graph as it is now.
    pub fn cfg(&self) -> Arc<Cfg> {
        self.cfg.get(self)
    }

    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry()].params
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Drops the body. The function keeps its number, so no other needs rewriting.
    pub fn remove_body(&mut self) {
        (self.blocks, self.values, self.constants, self.cfg) = Default::default();
    }

    pub fn add_block(&mut self, params: &[Type]) -> Block {
        let params = params.iter().map(|&ty| self.add_value(ty)).collect();
        self.blocks.push(BlockData { params, ..BlockData::default() })
    }

    /// An empty block with parameters like another's.
    pub fn add_block_like(&mut self, model: Block) -> Block {
        let params = self.blocks[model].params.clone().into_iter().map(|param| self.add_value_like(param)).collect();
        self.blocks.push(BlockData { params, ..BlockData::default() })
    }

    /// Moves the instructions from `index` on, and the terminator, to a new block. The old one is left to be ended.
    pub fn split_block(&mut self, block: Block, index: usize) -> Block {
        let data = &mut self.blocks[block];
        let rest = BlockData {
            params: Values::new(),
            insts: data.insts.split_off(index),
            terminator: std::mem::take(&mut data.terminator),
            cold: data.cold,
        };
        self.blocks.push(rest)
    }

    /// Takes out a call, and moves what follows it to a new block whose parameters are its results.
    pub fn split_at_call(&mut self, block: Block, index: usize) -> (Inst, Block) {
        let after = self.split_block(block, index + 1);
        let call = self.blocks[block].insts.pop().expect("the block has the call");
        self.blocks[after].params = call.results.clone();
        (call, after)
    }

    /// Puts a new, empty block on an edge.
    pub fn split_edge(&mut self, from: Block, edge: usize) -> Block {
        let between = self.add_block(&[]);
        let edge = &mut self.blocks[from].terminator.edges[edge];
        let onward = std::mem::replace(edge, Edge::new(between, &[]).with_count(edge.count));
        self.blocks[between].terminator = Terminator::jump(onward);
        between
    }

    /// Moves the entry block's contents to a new block, which edges may lead to, and jumps there from the entry.
    pub fn detach_entry(&mut self) -> Block {
        let entry = self.entry();
        let body = self.split_block(entry, 0);
        let old_params = std::mem::take(&mut self.blocks[entry].params);
        let params: Values = old_params.iter().map(|&param| self.add_value_like(param)).collect();
        self.blocks[body].params = old_params;
        self.blocks[entry].terminator = Terminator::jump(Edge::new(body, &params).with_count(self.entry_count));
        self.blocks[entry].params = params;
        body
    }

    pub fn add_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, constant: None, name: None })
    }

    /// A new value with the type and source name of another.
    pub fn add_value_like(&mut self, model: Value) -> Value {
        self.values.push(ValueData { constant: None, ..self.values[model] })
    }

    /// The one value of this function that stands for the constant.
    pub fn constant(&mut self, constant: Const) -> Value {
        let data = ValueData { ty: constant.ty(), constant: Some(constant), name: None };
        *self.constants.entry(constant).or_insert_with(|| self.values.push(data))
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(Const::Int(value))
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Const::Bool(value))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(Const::zero(ty))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn as_const(&self, value: Value) -> Option<Const> {
        self.values[value].constant
    }

    pub fn is_const(&self, value: Value) -> bool {
        self.as_const(value).is_some()
    }

    pub fn as_int(&self, value: Value) -> Option<i64> {
        match self.as_const(value) {
            Some(Const::Int(int)) => Some(int),
            _ => None,
        }
    }

    pub fn edge(&self, incoming: Incoming) -> &Edge {
        &self.blocks[incoming.from].terminator.edges[incoming.edge]
    }

    pub fn edge_mut(&mut self, incoming: Incoming) -> &mut Edge {
        &mut self.blocks[incoming.from].terminator.edges[incoming.edge]
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// The functions whose addresses it uses, with a repeat for each further use.
    pub fn addressed_functions(&self) -> impl Iterator<Item = Func> {
        let may_have_any = self.constants.keys().any(|constant| matches!(constant, Const::Func(_)));
        let uses = self.blocks.values().take_while(move |_| may_have_any).flat_map(BlockData::uses);
        uses.filter_map(|used| if let Some(Const::Func(func)) = self.as_const(used) { Some(func) } else { None })
    }

    pub fn has_local_objects(&self) -> bool {
        self.insts().any(|inst| inst.op.is_local())
    }

    /// Its code must then stay in a plain function, and in one piece.
    pub fn has_vectors(&self) -> bool {
        self.values.values().any(|value| value.ty.is_vector())
    }

    /// How often each block ran: the sum of the counts that enter it.
    pub fn block_counts(&self) -> SecondaryMap<Block, f64> {
        let mut counts = SecondaryMap::with_capacity(self.blocks.len());
        counts[self.entry()] = self.entry_count;
        for edge in self.blocks.values().flat_map(|block| &block.terminator.edges) {
            counts[edge.target] += edge.count;
        }
        counts
    }

    /// Renumbers the blocks to this order, which starts with the entry, and drops those that it leaves out.
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        let mut old = std::mem::replace(&mut self.blocks, PrimaryMap::with_capacity(order.len()));
        let mut renumbered = vec![None; old.len()];
        for &block in order {
            renumbered[block.index()] = Some(self.blocks.push(std::mem::take(&mut old[block])));
        }
        for edge in self.blocks.values_mut().flat_map(|block| &mut block.terminator.edges) {
            edge.target = renumbered[edge.target.index()].expect("an edge leads to a dropped block");
        }
    }

    /// Drops the blocks that the entry does not reach, and says whether there were any. Renumbers the rest.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let mut reached = vec![false; self.blocks.len()];
        let mut pending = vec![self.entry()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block.index()], true) {
                pending.extend(self.blocks[block].successors());
            }
        }
        let any = reached.contains(&false);
        if any {
            let kept: Vec<Block> = self.blocks.keys().filter(|block| reached[block.index()]).collect();
            self.reorder_blocks(&kept);
        }
        any
    }
}

/// What the user calls a function. One that is used as a value is reached through a made-up `NAME.value`.
pub fn source_name(name: &str, is_synthetic: bool) -> &str {
    name.strip_suffix(".value").filter(|_| is_synthetic).unwrap_or(name)
}
