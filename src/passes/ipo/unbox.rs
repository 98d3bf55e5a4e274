//! Passes small objects that never change as their fields: round loops, into functions and out of them (Peyton Jones and
//! Launchbury, 1991).
//!
//! ```text
//!     jump b1(p)                          x = load Point.x, p
//! b1(q):                                  jump b1(x)
//!     x = load Point.x, q         =>  b1(qx):
//!                                         q = new Point(qx)
//!                                         x = load Point.x, q
//! ```
//!
//! `sroa` then removes the objects on both sides. Sound because nothing can tell the new object from the old: its
//! fields are never stored to, and it is only loaded from, or passed on to where the same holds.

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Content, Contents};
use crate::ir::{
    Block, Builder, Callee, Declarations, Flow, Func, Function, Inst, Module, Op, Place, Pos, Record, RecordKind,
    Signature, Value, Values,
};
use crate::passes::Context;

/// More words than this in a signature would go through the stack.
const MAX_SIGNATURE_WORDS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Node {
    Value(Func, Value),
    Result(Func, usize),
}

/// The parameters, results and results of calls that are to be passed as fields.
type Chosen = BTreeMap<Node, Record>;

pub fn run(module: &mut Module, context: &mut Context) {
    let records = small_and_fixed(module, context);
    if records.is_empty() {
        return;
    }
    let chosen = Graph::new(module, &records).choose();
    if chosen.is_empty() || !context.gate.allows(|| "unbox".into()) {
        return;
    }
    let params: FxHashMap<Func, Values> = module.defined().map(|(func, it)| (func, it.params().into())).collect();
    for (func, function) in module.functions.iter_mut().filter(|(_, function)| function.is_defined()) {
        if (Rewriter { decls: &module.decls, chosen: &chosen, params: &params, func }).rewrite(function) {
            context.touch(func);
        }
    }
}

/// The records that some code makes and none stores to.
fn small_and_fixed(module: &Module, context: &Context) -> EntitySet<Record> {
    let (mut made, mut stored) = (EntitySet::new(), EntitySet::new());
    for inst in module.functions.values().flat_map(Function::insts) {
        match inst.op {
            Op::New(record, Place::Heap) => _ = made.insert(record),
            Op::Store(field) => _ = stored.insert(module.decls.fields[field].record),
            _ => {}
        }
    }
    let mut records = EntitySet::new();
    records.extend(made.iter().filter(|&record| {
        let (data, knobs) = (&module.decls.records[record], &context.knobs);
        let max_fields = if context.flattened.contains(record) {
            knobs.flatten_fields.max(knobs.unbox_fields)
        } else {
            knobs.unbox_fields
        } as usize;
        data.kind == RecordKind::Object && (1..=max_fields).contains(&data.fields.len()) && !stored.contains(record)
    }));
    records
}

/// How the objects of those records move.
#[derive(Default)]
struct Graph {
    /// The places that always hold one, and are given it by a move.
    places: Chosen,
    onward: FxHashMap<Node, Vec<Node>>,
    backward: FxHashMap<Node, Vec<Node>>,
    /// Where the object itself is needed.
    pinned: Vec<Node>,
    fresh: Vec<Node>,
}

impl Graph {
    fn new(module: &Module, records: &EntitySet<Record>) -> Graph {
        let (contents, mut graph) = (Contents::new(module), Graph::default());
        let wanted = |content| match content {
            Content::Object(record) if records.contains(record) => Some(record),
            _ => None,
        };
        for (func, function) in module.defined() {
            let held = |value: Value| wanted(contents.of(func, value));
            for index in 0..function.signature.results.len() {
                let record = wanted(contents.of_result(module, func, index));
                graph.places.extend(record.map(|record| (Node::Result(func, index), record)));
            }
            function.blocks.keys().for_each(|block| graph.add_block(module, func, block, &held));
            function.addressed_functions().for_each(|target| graph.pin_results(module, target));
            let objects = function.params().iter().filter_map(|&param| held(param));
            let added: usize = objects.map(|record| module.decls.records[record].fields.len()).sum();
            if function.coroutine.is_some() || function.params().len() + added > MAX_SIGNATURE_WORDS {
                graph.pinned.extend(function.params().iter().map(|&param| Node::Value(func, param)));
            }
            if function.coroutine.is_some() || function.signature.results.len() > 2 {
                graph.pin_results(module, func);
            }
        }
        graph
    }

    fn pin_results(&mut self, module: &Module, func: Func) {
        self.pinned.extend((0..module.functions[func].signature.results.len()).map(|index| Node::Result(func, index)));
    }

    fn add_move(&mut self, from: Node, to: Node) {
        self.onward.entry(from).or_default().push(to);
        self.backward.entry(to).or_default().push(from);
    }

    fn add_block(&mut self, module: &Module, func: Func, block: Block, held: &impl Fn(Value) -> Option<Record>) {
        let (function, node) = (&module.functions[func], |value: Value| Node::Value(func, value));
        let data = &function.blocks[block];
        self.places.extend(data.params.iter().filter_map(|&param| Some((node(param), held(param)?))));
        let pass = |graph: &mut Graph, args: &[Value], to: &dyn Fn(usize) -> Option<Node>| {
            for (index, &arg) in args.iter().enumerate().filter(|(_, arg)| held(**arg).is_some()) {
                match to(index) {
                    Some(to) => graph.add_move(node(arg), to),
                    None => graph.pinned.push(node(arg)),
                }
            }
        };
        let param_of = |callee: Func, index: usize| Some(Node::Value(callee, module.functions[callee].params()[index]));
        for inst in &data.insts {
            match inst.op {
                Op::Load(_) => {}
                Op::Call(Callee::Direct(callee)) => {
                    pass(self, &inst.args, &|index| param_of(callee, index));
                    for (index, &result) in inst.results.iter().enumerate() {
                        let Some(record) = held(result) else { continue };
                        self.places.insert(node(result), record);
                        self.add_move(Node::Result(callee, index), node(result));
                    }
                }
                _ => pass(self, &inst.args, &|_| None),
            }
            if matches!(inst.op, Op::New(..)) && held(inst.results[0]).is_some() {
                self.fresh.push(node(inst.results[0]));
            }
        }
        let terminator = &data.terminator;
        match terminator.flow {
            Flow::Return => pass(self, &terminator.args, &|index| Some(Node::Result(func, index))),
            Flow::TailCall(Callee::Direct(callee)) => {
                pass(self, &terminator.args, &|index| param_of(callee, index));
                [func, callee].into_iter().for_each(|either| self.pin_results(module, either));
            }
            _ => pass(self, &terminator.args, &|_| None),
        }
        for edge in &terminator.edges {
            pass(self, &edge.args, &|index| Some(node(function.blocks[edge.target].params[index])));
        }
    }

    /// The places that lead to no pinned one, and that a new object reaches without being pinned itself.
    fn choose(mut self) -> Chosen {
        self.pinned.extend(self.backward.keys().filter(|node| !self.places.contains_key(node)));
        let pinned = reach(self.pinned, &self.backward);
        self.fresh.retain(|node| !pinned.contains(node));
        let gaining = reach(self.fresh, &self.onward);
        self.places.retain(|node, _| gaining.contains(node));
        self.places
    }
}

fn reach(mut pending: Vec<Node>, edges: &FxHashMap<Node, Vec<Node>>) -> FxHashSet<Node> {
    let mut reached = FxHashSet::default();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(edges.get(&node).into_iter().flatten());
        }
    }
    reached
}

struct Rewriter<'a> {
    decls: &'a Declarations,
    chosen: &'a Chosen,
    /// Each function's parameters as they were.
    params: &'a FxHashMap<Func, Values>,
    func: Func,
}

impl Rewriter<'_> {
    /// Says whether anything changed.
    fn rewrite(&self, function: &mut Function) -> bool {
        let values = function.values.len();
        let params: Vec<Values> = function.blocks.values().map(|block| block.params.clone()).collect();
        for block in function.blocks.keys() {
            let data = std::mem::take(&mut function.blocks[block]);
            let mut builder = Builder::new(function, block, Pos::NONE);
            let (fields, boxes) =
                self.take_apart(builder.function, &data.params, |_, param| Node::Value(self.func, param));
            builder.function.blocks[block].params = fields;
            boxes.into_iter().for_each(|inst| builder.push(inst));
            data.insts.into_iter().for_each(|inst| self.rewrite_inst(&mut builder, inst));
            let mut terminator = data.terminator;
            match terminator.flow {
                Flow::Return => self.spread(&mut builder, &mut terminator.args, |index| Node::Result(self.func, index)),
                Flow::TailCall(Callee::Direct(callee)) => self.pass(&mut builder, &mut terminator.args, callee),
                _ => {}
            }
            for edge in &mut terminator.edges {
                let params = &params[edge.target.as_u32() as usize];
                self.spread(&mut builder, &mut edge.args, |index| Node::Value(self.func, params[index]));
            }
            function.blocks[block].terminator = terminator;
        }
        let types =
            |record: &Record| self.decls.all_fields(*record).map(|it| self.decls.fields[it].storage.ty()).collect();
        let results = function.signature.results.iter().enumerate();
        let results =
            results.flat_map(|(index, &ty)| self.chosen.get(&Node::Result(self.func, index)).map_or(vec![ty], types));
        let (results, params) =
            (results.collect(), function.params().iter().map(|&param| function.ty(param)).collect());
        let signature = Signature { params, results };
        (std::mem::replace(&mut function.signature, signature) != function.signature)
            | (function.values.len() != values)
    }

    fn rewrite_inst(&self, builder: &mut Builder, mut inst: Inst) {
        let Op::Call(Callee::Direct(callee)) = inst.op else { return builder.push(inst) };
        self.pass(builder, &mut inst.args, callee);
        let (results, boxes) = self.take_apart(builder.function, &inst.results, |index, _| Node::Result(callee, index));
        builder.push(Inst { results, ..inst });
        boxes.into_iter().for_each(|inst| builder.push(inst));
    }

    fn pass(&self, builder: &mut Builder, args: &mut Values, callee: Func) {
        self.spread(builder, args, |index| Node::Value(callee, self.params[&callee][index]));
    }

    /// Loads the fields of each argument that goes to a chosen place.
    fn spread(&self, builder: &mut Builder, args: &mut Values, place: impl Fn(usize) -> Node) {
        for (index, arg) in std::mem::take(args).into_iter().enumerate() {
            match self.chosen.get(&place(index)) {
                Some(&record) => args.extend(self.decls.all_fields(record).map(|it| builder.load(self.decls, it, arg))),
                None => args.push(arg),
            }
        }
    }

    /// What is received in the place of these values, and the instructions that make the chosen ones from that.
    fn take_apart(
        &self,
        function: &mut Function,
        values: &[Value],
        place: impl Fn(usize, Value) -> Node,
    ) -> (Values, Vec<Inst>) {
        let (mut received, mut boxes) = (Values::new(), Vec::new());
        for (index, &value) in values.iter().enumerate() {
            let Some(&record) = self.chosen.get(&place(index, value)) else {
                received.push(value);
                continue;
            };
            let types = self.decls.all_fields(record).map(|field| self.decls.fields[field].storage.ty());
            let fields: Values = types.map(|ty| function.add_value(ty)).collect();
            boxes.push(Inst::new(Op::New(record, Place::Heap), &fields, &[value], Pos::NONE));
            received.extend(fields);
        }
        (received, boxes)
    }
}
