//! Guards the writes that may reach a constant table, and no others.
//!
//! A table has the type of any other array, so it can be handed to code that writes. This follows the tables through the
//! whole module, along a graph with an edge wherever a reference is copied. Edges have a direction, so a function that
//! reads both a table and another array does not make the other suspect. All the objects of a record share a node for
//! each field.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::guards::Guard;
use crate::ir::{
    Callee, Const, CoroType, Declarations, Field, Flow, Func, Function, Inst, Module, Op, Record, Sig, Type, Value,
};

/// Something that holds a reference. Each number is a position in a list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Func, Value),
    Field(Field),
    Result(Func, usize),
    /// Those of an indirect call, which may reach any function of its signature whose address is taken.
    IndirectArgument(Sig, usize),
    IndirectResult(Sig, usize),
    Yielded(CoroType, usize),
    Finished(CoroType, usize),
    /// Where every table comes from.
    Tables,
}

impl Lowering<'_> {
    /// Runs on functions in SSA form.
    pub(super) fn guard_tables(&mut self) {
        if self.module.decls.tables.is_empty() {
            return;
        }
        let suspects = Graph::new(&self.module).reached_by_tables();
        for func in self.module.functions.keys() {
            for block in self.module.functions[func].blocks.keys() {
                let insts = std::mem::take(&mut self.module.functions[func].blocks[block].insts);
                let insts = self.with_guards(insts, |array| suspects.contains(&Node::Value(func, array)));
                self.module.functions[func].blocks[block].insts = insts;
            }
        }
        self.run_jobs();
    }

    fn with_guards(&mut self, insts: Vec<Inst>, is_suspect: impl Fn(Value) -> bool) -> Vec<Inst> {
        // An array's buffer is always loaded in the block that writes to it.
        let mut owners: FxHashMap<Value, (Value, Record)> = FxHashMap::default();
        let (mut guarded, mut output) = (FxHashSet::default(), Vec::with_capacity(insts.len()));
        for inst in insts {
            let decls = &self.module.decls;
            let written = match inst.op {
                Op::Load(field) => {
                    owners.insert(inst.results[0], (inst.args[0], decls.fields[field].record));
                    None
                }
                Op::Store(field) => Some((inst.args[0], decls.fields[field].record)),
                Op::Reserve(record) => Some((inst.args[0], record)),
                Op::Set(_) | Op::CopyElements(_) | Op::Wipe(_) | Op::TextToBytes(_) => {
                    owners.get(&inst.args[0]).copied()
                }
                _ => None,
            };
            if let Some((array, record)) = written
                && let Some(parts) = decls.array_parts(record).filter(|_| decls.table_records.contains(record))
                && is_suspect(array)
                && guarded.insert(array)
            {
                output.push(self.guard_call(Guard::Writable(parts.cap), &[array], inst.pos));
            }
            output.push(inst);
        }
        output
    }
}

struct Graph<'a> {
    module: &'a Module,
    edges: FxHashMap<Node, Vec<Node>>,
    /// The fields of elements in which a table holds another.
    rows: EntitySet<Field>,
}

impl<'a> Graph<'a> {
    fn new(module: &'a Module) -> Graph<'a> {
        let mut graph = Graph { module, edges: FxHashMap::default(), rows: fields_with_rows(&module.decls) };
        let mut is_addressed: SecondaryMap<Func, bool> = SecondaryMap::new();
        for (func, function) in module.defined() {
            function.addressed_functions().for_each(|target| is_addressed[target] = true);
            graph.add_function(func, function);
        }
        for (func, function) in module.defined().filter(|&(func, _)| is_addressed[func]) {
            let Some(sig) = module.decls.signatures.find(&function.signature) else { continue };
            graph.receive(func, function.params(), |at| Node::IndirectArgument(sig, at));
            for at in 0..function.signature.results.len() {
                graph.add_edge(Node::Result(func, at), Node::IndirectResult(sig, at));
            }
        }
        graph
    }

    fn reached_by_tables(mut self) -> FxHashSet<Node> {
        let (mut reached, mut pending) = (FxHashSet::default(), vec![Node::Tables]);
        while let Some(node) = pending.pop() {
            pending.extend(self.edges.remove(&node).into_iter().flatten().filter(|&next| reached.insert(next)));
        }
        reached
    }

    fn add_edge(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn send(&mut self, func: Func, values: &[Value], to: impl Fn(usize) -> Node) {
        for (at, &value) in values.iter().enumerate() {
            if self.module.functions[func].ty(value) == Type::Ref {
                self.add_edge(Node::Value(func, value), to(at));
            }
        }
    }

    fn receive(&mut self, func: Func, values: &[Value], from: impl Fn(usize) -> Node) {
        for (at, &value) in values.iter().enumerate() {
            if self.module.functions[func].ty(value) == Type::Ref {
                self.add_edge(from(at), Node::Value(func, value));
            }
        }
    }

    fn add_function(&mut self, func: Func, function: &Function) {
        for (value, _) in function.values.iter().filter(|(_, data)| matches!(data.constant, Some(Const::Table(_)))) {
            self.add_edge(Node::Tables, Node::Value(func, value));
        }
        for block in function.blocks.values() {
            block.insts.iter().for_each(|inst| self.add_inst(func, inst));
            for edge in &block.terminator.edges {
                self.send(func, &edge.args, |at| Node::Value(func, function.blocks[edge.target].params[at]));
            }
            let args = &block.terminator.args;
            match (&block.terminator.flow, function.coroutine) {
                (Flow::Return, None) => self.send(func, args, |at| Node::Result(func, at)),
                (Flow::Return, Some(ty)) => self.send(func, args, |at| Node::Finished(ty, at)),
                (Flow::Yield(_), Some(ty)) => self.send(func, args, |at| Node::Yielded(ty, at)),
                (&Flow::Await(inner, _), Some(ty)) => {
                    for at in 0..self.module.decls.coro_types[inner].yields.len() {
                        self.add_edge(Node::Yielded(inner, at), Node::Yielded(ty, at));
                    }
                }
                (&Flow::TailCall(callee), _) => {
                    self.pass_arguments(func, callee, args);
                    for at in 0..function.signature.results.len() {
                        self.add_edge(result_of(callee, at), Node::Result(func, at));
                    }
                }
                _ => {}
            }
        }
    }

    fn pass_arguments(&mut self, func: Func, callee: Callee, args: &[Value]) {
        let functions = &self.module.functions;
        match callee {
            Callee::Direct(callee) => self.send(func, args, |at| Node::Value(callee, functions[callee].params()[at])),
            Callee::Indirect(sig) => self.send(func, &args[1..], |at| Node::IndirectArgument(sig, at)),
        }
    }

    fn add_inst(&mut self, func: Func, Inst { op, args, results, .. }: &Inst) {
        let decls = &self.module.decls;
        match *op {
            Op::Copy | Op::Select => self.send(func, args, |_| Node::Value(func, results[0])),
            Op::Load(field) | Op::Get(field) => {
                self.receive(func, results, |_| Node::Field(field));
                // A table's buffer stands for the table, and leads to its rows.
                if self.rows.contains(field) || decls.array_parts(decls.fields[field].record).is_some() {
                    self.receive(func, results, |_| Node::Value(func, args[0]));
                }
            }
            Op::Store(field) | Op::Set(field) => self.send(func, &args[args.len() - 1..], |_| Node::Field(field)),
            Op::New(record, _) => self.send(func, args, |at| Node::Field(decls.records[record].fields[at])),
            Op::CopyElements(element) => {
                for &field in &decls.records[element].fields {
                    if self.rows.contains(field) {
                        self.add_edge(Node::Value(func, args[2]), Node::Field(field));
                    }
                }
            }
            Op::Call(callee) => {
                self.pass_arguments(func, callee, args);
                self.receive(func, results, |at| result_of(callee, at));
            }
            Op::Start(coroutine, _) => self.pass_arguments(func, Callee::Direct(coroutine), args),
            Op::Resume(ty) => self.receive(func, &results[1..], |at| Node::Yielded(ty, at)),
            Op::Result(ty) => self.receive(func, results, |at| Node::Finished(ty, at)),
            // Of the rest, lowering makes none that passes an array on.
            _ => {}
        }
    }
}

fn result_of(callee: Callee, index: usize) -> Node {
    match callee {
        Callee::Direct(func) => Node::Result(func, index),
        Callee::Indirect(sig) => Node::IndirectResult(sig, index),
    }
}

fn fields_with_rows(decls: &Declarations) -> EntitySet<Field> {
    let mut fields = EntitySet::new();
    for (table, data) in &decls.tables {
        let cells = data.cells.iter().zip(decls.records[decls.table_element(table)].fields.iter().cycle());
        fields.extend(cells.filter(|(cell, _)| matches!(cell, Const::Table(_))).map(|(_, &field)| field));
    }
    fields
}
