//! The header of a frame, and what stepping, awaiting and finishing do with it.
//!
//! | Field | Holds |
//! | --- | --- |
//! | `code` | the resume function: `(frame, root) -> (yielded, values…)` |
//! | `state` | where to resume |
//! | `status` | done, ready or busy |
//! | `link` | in the root of a chain of awaits, the innermost frame; in an awaited frame, the one that awaits it |
//!
//! A step calls the innermost frame directly, and frames hand over to each other by tail calls, so it takes constant
//! time and stack however deep the chain is. Coroutines with a yield type that is never awaited have no `link` and no
//! `root`.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clear::Pointers;
use crate::analysis::{CallGraph, Definitions};
use crate::ir::{
    Binary, Block, Builder, Callee, Const, CoroType, Declarations, Edge, Fault, Field, Flow, Func, Function, Inst,
    Module, Op, Origins, Record, RecordKind, Routine, Sig, Signature, Storage, Type, Unary, Value, Values,
};

/// Done and ready are what a step's `yielded` flag reads as.
const DONE: i64 = 0;
const READY: i64 = 1;
const BUSY: i64 = 2;

/// The last is only in the header of a coroutine that may be awaited. Backtraces rely on the layout: see `runtime/backtrace.c`.
const HEADER_FIELDS: [(&str, Storage); 4] =
    [("code", Storage::Code), ("state", Storage::U32), ("status", Storage::Byte), ("link", Storage::Ref)];
/// The size of a header with all of those.
pub const MAX_HEADER_BYTES: u32 = 24;

#[derive(Clone)]
pub struct Header {
    pub record: Record,
    pub state: Field,
    pub signature: Sig,
    code: Field,
    status: Field,
    link: Option<Field>,
    results: Vec<Field>,
    /// Whether any `await` names this very coroutine type.
    is_awaited: bool,
}

pub struct Protocol {
    headers: FxHashMap<CoroType, Header>,
    types: SecondaryMap<Func, Option<CoroType>>,
    /// The coroutines that may be the root of a chain.
    awaiters: FxHashSet<Func>,
}

impl Protocol {
    pub fn new(module: &mut Module) -> Protocol {
        let mut protocol =
            Protocol { headers: FxHashMap::default(), types: SecondaryMap::new(), awaiters: FxHashSet::default() };
        let (mut used, mut awaited) = (Vec::new(), FxHashSet::default());
        for (func, function) in module.defined() {
            protocol.types[func] = function.coroutine;
            used.extend(
                function.coroutine.into_iter().chain(function.insts().filter_map(|inst| stepped_type(inst.op))),
            );
            for block in function.blocks.values() {
                if let Flow::Await(ty, _) = block.terminator.flow {
                    used.push(ty);
                    awaited.insert(ty);
                    protocol.awaiters.insert(func);
                }
            }
        }
        used.sort_unstable();
        used.dedup();
        let decls = &mut module.decls;
        let chained: FxHashSet<Vec<Type>> = awaited.iter().map(|&ty| decls.coro_types[ty].yields.clone()).collect();
        let mut by_yields: FxHashMap<Vec<Type>, Header> = FxHashMap::default();
        for ty in used {
            let yields = decls.coro_types[ty].yields.clone();
            let shared = by_yields
                .entry(yields)
                .or_insert_with_key(|yields| Header::declare(decls, yields, chained.contains(yields)));
            let results = declare_results(decls, shared.record, ty);
            protocol.headers.insert(ty, Header { results, is_awaited: awaited.contains(&ty), ..shared.clone() });
        }
        protocol
    }

    pub fn header(&self, ty: CoroType) -> &Header {
        &self.headers[&ty]
    }

    pub fn header_of(&self, coroutine: Func) -> &Header {
        self.header(self.types[coroutine].expect("only a coroutine has a frame"))
    }

    /// Adds what the header and the results may point to, to the offsets of a coroutine's slots for pointers.
    pub fn pointers_of(&self, coroutine: Func, decls: &Declarations, mut all: Vec<u32>) -> Pointers {
        let header = self.header_of(coroutine);
        let results = header.results.iter().map(|&field| &decls.fields[field]);
        let results: Vec<u32> = results.filter(|it| it.storage == Storage::Ref).map(|it| it.offset).collect();
        let link = header.link.filter(|_| self.awaiters.contains(&coroutine));
        all.extend(results.iter().copied().chain(link.map(|link| decls.fields[link].offset)));
        all.sort_unstable();
        all.dedup();
        Pointers { results, all }
    }

    /// Rewrites every `Resume`, `Done` and `Result`, and returns the functions that had any.
    pub fn expand_steps(&self, module: &mut Module, calls: &CallGraph) -> Vec<Func> {
        let mut changed = Vec::new();
        for (func, function) in &mut module.functions {
            if has_steps(function) {
                self.expand_in(function, &module.decls, &mut module.origins, calls);
                changed.push(func);
            }
        }
        changed
    }

    fn expand_in(&self, function: &mut Function, decls: &Declarations, origins: &mut Origins, calls: &CallGraph) {
        let (counts, definitions) = (function.block_counts(), Definitions::new(function));
        // By type too, since code that cannot run may step null as a coroutine of any.
        let known: FxHashMap<(Value, CoroType), Func> = (function.insts())
            .filter_map(|inst| Some((inst.args.first()?, stepped_type(inst.op)?)))
            .filter_map(|(&handle, ty)| Some(((handle, ty), calls.known_coroutine(&definitions, ty, handle)?)))
            .filter(|(_, coroutine)| !self.awaiters.contains(coroutine))
            .collect();
        for block in function.blocks.keys() {
            let data = &mut function.blocks[block];
            let (insts, terminator) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
            let mut builder = Builder::new(function, block, terminator.pos);
            for inst in insts {
                builder.pos = inst.pos;
                match inst.op {
                    Op::Resume(ty) => {
                        let known = known.get(&(inst.args[0], ty));
                        self.header(ty).step(&mut builder, (decls, origins), &inst, known, counts[block])
                    }
                    Op::Done(ty) => {
                        let status = builder.load(decls, self.header(ty).status, inst.args[0]);
                        let args = [status, builder.function.int(DONE)];
                        builder.push(Inst::new(Op::Binary(Binary::Eq), &args, &inst.results, inst.pos));
                    }
                    Op::Result(ty) => {
                        for (&field, &result) in self.header(ty).results.iter().zip(&inst.results) {
                            builder.push(Inst::new(Op::Load(field), &inst.args, &[result], inst.pos));
                        }
                    }
                    _ => builder.push(inst),
                }
            }
            builder.pos = terminator.pos;
            builder.terminate(terminator);
        }
    }
}

pub fn has_steps(function: &Function) -> bool {
    function.insts().any(|inst| stepped_type(inst.op).is_some())
}

fn stepped_type(op: Op) -> Option<CoroType> {
    match op {
        Op::Resume(ty) | Op::Done(ty) | Op::Result(ty) => Some(ty),
        _ => None,
    }
}

fn spell(types: &[Type]) -> String {
    types.iter().map(|ty| format!("{ty:?}").to_lowercase()).collect::<Vec<_>>().join(", ")
}

fn declare_results(decls: &mut Declarations, header: Record, ty: CoroType) -> Vec<Field> {
    let signature = decls.coro_types[ty].clone();
    if signature.results.is_empty() {
        return Vec::new();
    }
    let name = format!("results of ({}) -> ({})", spell(&signature.yields), spell(&signature.results));
    let record = decls.add_record(name, RecordKind::Frame { header: Some(header) }, Vec::new());
    let offsets = (decls.records[header].size..).step_by(8);
    let fields = signature.results.into_iter().zip(offsets).enumerate();
    fields.map(|(index, (ty, offset))| decls.add_field(record, format!("r{index}"), ty.into(), offset)).collect()
}

impl Header {
    fn declare(decls: &mut Declarations, yields: &[Type], is_chained: bool) -> Header {
        let fields = HEADER_FIELDS[..3 + usize::from(is_chained)].iter();
        let fields = fields.map(|&(name, storage)| (name.into(), storage)).collect();
        let record =
            decls.add_record(format!("header of ({})", spell(yields)), RecordKind::Frame { header: None }, fields);
        debug_assert_eq!(is_chained, decls.records[record].size == MAX_HEADER_BYTES);
        let params = vec![Type::Ref; 1 + usize::from(is_chained)];
        let signature = decls.signatures.intern(Signature { params, results: [&[Type::Bool], yields].concat() });
        let fields = &decls.records[record].fields;
        let (code, state, status, link) = (fields[0], fields[1], fields[2], fields.get(3).copied());
        Header { record, state, signature, code, status, link, results: Vec::new(), is_awaited: false }
    }

    pub fn is_chained(&self) -> bool {
        self.link.is_some()
    }

    /// The header's fields in a new frame.
    pub fn initial_values(&self, function: &mut Function, coroutine: Func) -> Values {
        let fields = [Const::Func(coroutine), Const::Int(0), Const::Int(READY)];
        fields.into_iter().chain(self.link.map(|_| Const::Null)).map(|constant| function.constant(constant)).collect()
    }

    /// A frame that awaits nothing is its own innermost frame.
    pub fn link_to_itself(&self, builder: &mut Builder, frame: Value) {
        self.link.into_iter().for_each(|link| builder.store(link, frame, frame));
    }

    fn set_status(&self, builder: &mut Builder, frame: Value, status: i64) {
        let status = builder.function.int(status);
        builder.store(self.status, frame, status);
    }

    /// Marks a ready frame busy and goes on; takes `if_done` for a finished one; panics for a busy one.
    fn claim(&self, builder: &mut Builder, decls: &Declarations, frame: Value, if_done: Edge, count: f64) {
        let (ready, other) = (builder.function.add_block(&[]), builder.function.add_block(&[]));
        let status = builder.load(decls, self.status, frame);
        let is_ready = builder.binary_int(Binary::Eq, status, READY);
        builder.branch(is_ready, Edge::new(ready, &[]).with_count(count), Edge::new(other, &[]));
        builder.block = other;
        let is_done = builder.binary_int(Binary::Eq, status, DONE);
        builder.check(Fault::Busy, is_done, &[]);
        builder.jump(if_done);
        builder.block = ready;
        self.set_status(builder, frame, BUSY);
    }

    /// `known` is the coroutine, if the frame is sure to be its own innermost frame.
    fn step(
        &self,
        builder: &mut Builder,
        (decls, origins): (&Declarations, &mut Origins),
        resume: &Inst,
        known: Option<&Func>,
        count: f64,
    ) {
        let (root, types) = (resume.args[0], &decls.signatures[self.signature].results);
        let after = builder.function.add_block(&[]);
        builder.function.blocks[after].params = resume.results.clone();
        let nothing = self.nothing_yielded(builder.function, decls);
        self.claim(builder, decls, root, Edge::new(after, &nothing), count);
        let innermost = self.link.filter(|_| known.is_none()).map_or(root, |link| builder.load(decls, link, root));
        let mut args: Values = [innermost].into_iter().chain(self.link.map(|_| root)).collect();
        let callee = known.map_or(Callee::Indirect(self.signature), |&coroutine| Callee::Direct(coroutine));
        if known.is_none() {
            args.insert(0, builder.load(decls, self.code, innermost));
        }
        if self.is_chained() && known.is_none() {
            builder.pos = origins.chained(resume.pos);
            builder.runtime(Routine::KeepChain, &[root]);
        }
        let results = builder.emit(Op::Call(callee), &args, types);
        builder.pos = resume.pos;
        let status = builder.unary(Unary::BoolToInt, results[0]);
        builder.store(self.status, root, status);
        builder.jump(Edge::new(after, &results).with_count(count));
        builder.block = after;
    }

    fn nothing_yielded(&self, function: &mut Function, decls: &Declarations) -> Values {
        decls.signatures[self.signature].results.iter().map(|&ty| function.zero(ty)).collect()
    }

    /// Ends a resume function by making `next` the innermost frame and running it.
    fn hand_over(&self, builder: &mut Builder, decls: &Declarations, link: Field, next: Value) {
        let root = builder.function.params()[1];
        let code = builder.load(decls, self.code, next);
        builder.store(link, root, next);
        builder.leave(Flow::TailCall(Callee::Indirect(self.signature)), &[code, next, root]);
    }

    /// Ends a resume function with an `await` of `child`, whose header this is.
    pub fn await_child(&self, builder: &mut Builder, decls: &Declarations, child: Value, if_done: Block, count: f64) {
        let link = self.link.expect("an awaited coroutine has a link");
        self.claim(builder, decls, child, Edge::new(if_done, &[]), count);
        let (frame, innermost) = (builder.function.params()[0], builder.load(decls, link, child));
        builder.store(link, child, frame);
        self.hand_over(builder, decls, link, innermost);
    }

    /// Ends a resume function with the end of its coroutine.
    pub fn finish(&self, builder: &mut Builder, decls: &Declarations, results: &[Value], count: f64) {
        let frame = builder.function.params()[0];
        self.results.iter().zip(results).for_each(|(&field, &result)| builder.store(field, frame, result));
        if let Some(link) = self.link.filter(|_| self.is_awaited) {
            let (awaited, stepped) = (builder.function.add_block(&[]), builder.function.add_block(&[]));
            let is_awaited = builder.binary(Binary::Ne, frame, builder.function.params()[1]);
            // The profile does not say which, and a type that is awaited at all usually is.
            let edges =
                [(awaited, 0.9), (stepped, 0.1)].map(|(block, odds)| Edge::new(block, &[]).with_count(odds * count));
            let [if_awaited, if_stepped] = edges;
            builder.branch(is_awaited, if_awaited, if_stepped);
            builder.block = awaited;
            self.set_status(builder, frame, DONE);
            let (parent, null) = (builder.load(decls, link, frame), builder.function.constant(Const::Null));
            builder.store(link, frame, null);
            self.hand_over(builder, decls, link, parent);
            builder.block = stepped;
        }
        let nothing = self.nothing_yielded(builder.function, decls);
        builder.leave(Flow::Return, &nothing);
    }
}
