//! What each value of the whole program may hold: always one constant, always an object of one record, or anything.
//!
//! Values, fields and results are the nodes of one graph, with an edge wherever one is copied to another. Each node
//! changes at most twice, so the work is linear.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::CallGraph;
use crate::ir::{
    Callee, Const, Declarations, Field, Flow, Func, Function, Inst, Module, Op, Record, RecordKind, Value, Wide,
};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Content {
    /// Nothing ever reaches it.
    Unset,
    Const(Const),
    /// Never null.
    Object(Record),
    Any,
}

pub struct Contents {
    /// The fields come first; then, for each function, its values and its results.
    nodes: Vec<Content>,
    starts: SecondaryMap<Func, usize>,
}

impl Contents {
    pub fn new(module: &Module) -> Contents {
        let (mut starts, mut count) = (SecondaryMap::new(), module.decls.fields.len());
        for (func, function) in module.defined() {
            starts[func] = count;
            count += function.values.len() + function.signature.results.len();
        }
        let contents = Contents { nodes: vec![Content::Unset; count], starts };
        let mut graph = Graph { module, contents, copies: Vec::new() };
        graph.add_fields();
        module.roots().for_each(|root| graph.called_from_anywhere(root));
        module.defined().for_each(|(func, function)| graph.add_function(func, function));
        graph.solve()
    }

    pub fn of(&self, func: Func, value: Value) -> Content {
        self.nodes[self.starts[func] + value.index()]
    }

    pub fn of_result(&self, module: &Module, func: Func, index: usize) -> Content {
        self.nodes[self.starts[func] + module.functions[func].values.len() + index]
    }

    /// Says whether the node changed.
    fn include(&mut self, node: usize, content: Content) -> bool {
        let old = self.nodes[node];
        self.nodes[node] = match (old, content) {
            (Content::Unset, only) | (only, Content::Unset) => only,
            _ if old == content => old,
            _ => Content::Any,
        };
        self.nodes[node] != old
    }
}

struct Graph<'a> {
    module: &'a Module,
    contents: Contents,
    /// From and to.
    copies: Vec<(u32, u32)>,
}

impl Graph<'_> {
    fn value(&self, func: Func, value: Value) -> usize {
        self.contents.starts[func] + value.index()
    }

    fn result(&self, func: Func, index: usize) -> usize {
        self.contents.starts[func] + self.module.functions[func].values.len() + index
    }

    fn copy(&mut self, from: usize, to: usize) {
        self.copies.push((from as u32, to as u32));
    }

    fn called_from_anywhere(&mut self, func: Func) {
        for &param in self.module.functions[func].params() {
            self.contents.include(self.value(func, param), Content::Any);
        }
    }

    /// Only the whole-word fields of structs and arrays are followed. So a length that nothing changes is a constant.
    fn add_fields(&mut self) {
        let (decls, initialized) = (&self.module.decls, initialized_globals(self.module));
        for (field, data) in &decls.fields {
            let is_followed = matches!(decls.records[data.record].kind, RecordKind::Object | RecordKind::Array { .. });
            if !is_followed || data.storage.mask().is_some() {
                self.contents.include(field.index(), Content::Any);
            } else if data.record == decls.globals && !initialized.contains(field) {
                self.contents.include(field.index(), zero(decls, field));
            }
        }
        for (field, value) in decls.tables.keys().flat_map(|table| decls.table_header(table)) {
            self.contents.include(field.index(), Content::Const(value));
        }
    }

    fn add_function(&mut self, func: Func, function: &Function) {
        for block in function.blocks.values() {
            for used in block.uses() {
                let Some(constant) = function.as_const(used) else { continue };
                if let (true, Const::Func(target)) =
                    (self.contents.include(self.value(func, used), Content::Const(constant)), constant)
                {
                    self.called_from_anywhere(target);
                }
            }
            block.insts.iter().for_each(|inst| self.add_inst(func, inst));
            for edge in &block.terminator.edges {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                    self.copy(self.value(func, arg), self.value(func, param));
                }
            }
            let (flow, args) = (&block.terminator.flow, &block.terminator.args);
            if let Flow::TailCall(Callee::Direct(callee)) = *flow {
                self.pass_arguments(func, args, callee);
            }
            for (index, result) in (self.result(func, 0)..).take(function.signature.results.len()).enumerate() {
                match *flow {
                    Flow::Return => self.copy(self.value(func, args[index]), result),
                    Flow::TailCall(Callee::Direct(callee)) => self.copy(self.result(callee, index), result),
                    Flow::TailCall(_) => _ = self.contents.include(result, Content::Any),
                    _ => break,
                }
            }
        }
    }

    fn pass_arguments(&mut self, caller: Func, args: &[Value], callee: Func) {
        for (&arg, &param) in args.iter().zip(self.module.functions[callee].params()) {
            self.copy(self.value(caller, arg), self.value(callee, param));
        }
    }

    fn add_inst(&mut self, func: Func, inst: &Inst) {
        let (decls, mut made) = (&self.module.decls, Content::Any);
        match (inst.op, &inst.args[..]) {
            (Op::Load(field), _) => return self.copy(field.index(), self.value(func, inst.results[0])),
            (Op::Store(field), &[_, value]) => self.copy(self.value(func, value), field.index()),
            (Op::New(record, _), values) | (Op::NewInside(record, _), [_, values @ ..]) => {
                for (index, field) in decls.all_fields(record).enumerate() {
                    match values.get(index) {
                        Some(&value) => self.copy(self.value(func, value), field.index()),
                        None => _ = self.contents.include(field.index(), zero(decls, field)),
                    }
                }
                made = Content::Object(record);
            }
            (Op::Wide(Wide::Store(field)), _) => {
                for field in [field].into_iter().chain(decls.second_lane(field)) {
                    self.contents.include(field.index(), Content::Any);
                }
            }
            (Op::Reserve(array), _) => {
                let parts = decls.array_parts(array).expect("only an array is reserved");
                self.contents.include(parts.data.index(), Content::Any);
                self.contents.include(parts.cap.index(), Content::Any);
            }
            (Op::Start(callee, _), args) => self.pass_arguments(func, args, callee),
            (Op::Call(Callee::Direct(callee)), args) => {
                self.pass_arguments(func, args, callee);
                for (index, &result) in inst.results.iter().enumerate() {
                    self.copy(self.result(callee, index), self.value(func, result));
                }
                return;
            }
            _ => {}
        }
        for &result in &inst.results {
            self.contents.include(self.value(func, result), made);
        }
    }

    fn solve(self) -> Contents {
        let Graph { mut contents, mut copies, .. } = self;
        copies.sort_unstable();
        let mut pending: Vec<usize> =
            (0..copies.len()).filter(|&at| at == 0 || copies[at - 1].0 != copies[at].0).collect();
        while let Some(first) = pending.pop() {
            let source = copies[first].0;
            for &(_, target) in copies[first..].iter().take_while(|copy| copy.0 == source) {
                if contents.include(target as usize, contents.nodes[source as usize]) {
                    let next = copies.partition_point(|copy| copy.0 < target);
                    pending.extend(copies.get(next).filter(|copy| copy.0 == target).map(|_| next));
                }
            }
        }
        contents
    }
}

fn zero(decls: &Declarations, field: Field) -> Content {
    Content::Const(Const::zero(decls.fields[field].storage.ty()))
}

/// The globals whose first zero cannot be seen: `init` always stores them, and nothing that it runs loads them.
fn initialized_globals(module: &Module) -> EntitySet<Field> {
    let mut globals = EntitySet::new();
    let Some(init) = module.init else { return globals };
    let function = &module.functions[init];
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let mut ends = function.blocks.iter().filter(|it| matches!(it.1.terminator.flow, Flow::Return | Flow::TailCall(_)));
    let (Some((end, _)), None) = (ends.next(), ends.next()) else { return globals };
    for block in std::iter::successors(Some(end), |&block| dominators.parent(block)) {
        let ops = function.blocks[block].insts.iter().map(|inst| inst.op);
        globals.extend(ops.filter_map(|op| if let Op::Store(field) = op { Some(field) } else { None }));
    }
    let calls = CallGraph::new(module);
    let (mut pending, mut seen) = (vec![init.index()], vec![false; calls.successors.len()]);
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            pending.extend(&calls.successors[node]);
            for inst in module.functions.get(Func::new(node)).into_iter().flat_map(Function::insts) {
                if let Op::Load(field) | Op::Wide(Wide::Load(field)) = inst.op {
                    globals.remove(field);
                }
                if let Op::Wide(Wide::Load(field)) = inst.op {
                    module.decls.second_lane(field).into_iter().for_each(|second| _ = globals.remove(second));
                }
            }
        }
    }
    globals
}
