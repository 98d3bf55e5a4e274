//! Lists what the program does with each of its references, for `webs.rs` to sum up.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::webs::can_hold;
use crate::analysis::UnionFind;
use crate::ir::{
    Callee, Const, Field, Flow, Func, Function, Inst, Module, Op, Place, Pos, Record, Terminator, Type, Value,
};

#[derive(Clone, Copy)]
pub enum Event {
    Made(Record, Func, Pos),
    Read(Field),
    Changed(Record),
    Grown(Record),
    LoadedFrom(Field),
    StoredIn(Field),
    /// It is a parameter or a result of this function.
    InSignature(Func),
    /// It is an argument, or is returned.
    Passed,
    /// It goes where nothing shows how long it lives.
    HandedOn,
    Selected,
    Null,
    Lost(&'static str),
}

pub struct Scan<'a> {
    module: &'a Module,
    /// The first node of each function's values, and that of its results.
    pub starts: SecondaryMap<Func, (usize, usize)>,
    pub nodes: usize,
    /// Those that pass a reference to each other.
    pub sets: UnionFind,
    /// Each with its node and its count.
    pub events: Vec<(usize, Event, f64)>,
    /// Of the current block.
    func: Func,
    count: f64,
}

const THROUGH_VALUE: &str = "it goes through a function value, or to or from C";
const THROUGH_COROUTINE: &str = "a coroutine yields or returns it";

impl<'a> Scan<'a> {
    pub fn new(module: &'a Module) -> Scan<'a> {
        let (mut starts, mut count) = (SecondaryMap::new(), 0);
        for (func, function) in module.defined() {
            starts[func] = (count, count + function.values.len());
            count += function.values.len() + function.signature.results.len();
        }
        let mut scan = Scan {
            module,
            starts,
            sets: UnionFind::new(count),
            events: Vec::new(),
            nodes: count,
            func: Func::new(0),
            count: 0.0,
        };
        module.roots().for_each(|root| scan.lose_signature(root));
        module.defined().for_each(|(func, function)| scan.function(func, function));
        scan
    }

    /// `None` unless it is a reference.
    fn node(&mut self, value: Value) -> Option<usize> {
        let function = &self.module.functions[self.func];
        (function.ty(value) == Type::Ref && !function.is_const(value)).then(|| self.starts[self.func].0 + value.index())
    }

    fn note(&mut self, value: Value, event: Event) {
        if let Some(node) = self.node(value) {
            self.events.push((node, event, self.count));
        }
    }

    fn lose(&mut self, values: &[Value], why: &'static str) {
        values.iter().for_each(|&value| self.note(value, Event::Lost(why)));
    }

    fn pass(&mut self, value: Value, to: usize) {
        match (self.node(value), self.module.functions[self.func].as_const(value)) {
            (Some(node), _) => self.sets.union(to, node),
            (_, Some(Const::Null)) => self.events.push((to, Event::Null, 0.0)),
            (_, Some(other)) if other.ty() == Type::Ref => {
                self.events.push((to, Event::Lost("it may be a constant"), 0.0))
            }
            _ => {}
        }
    }

    fn lose_signature(&mut self, func: Func) {
        let (function, (first, results)) = (&self.module.functions[func], self.starts[func]);
        let params = function.params().iter().map(|param| first + param.index());
        let nodes = params.chain(results..results + function.signature.results.len());
        self.events.extend(nodes.map(|node| (node, Event::Lost(THROUGH_VALUE), 0.0)));
    }

    fn function(&mut self, func: Func, function: &Function) {
        (self.func, self.count) = (func, 0.0);
        function.addressed_functions().for_each(|target| self.lose_signature(target));
        function.params().iter().for_each(|&param| self.note(param, Event::InSignature(func)));
        for node in (self.starts[func].1..).take(function.signature.results.len()) {
            let event =
                if function.coroutine.is_some() { Event::Lost(THROUGH_COROUTINE) } else { Event::InSignature(func) };
            self.events.push((node, event, 0.0));
        }
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            self.count = counts[block];
            data.insts.iter().for_each(|inst| self.inst(inst));
            self.terminator(function, &data.terminator);
        }
    }

    fn store(&mut self, holder: Field, value: Value) {
        let (decls, function) = (&self.module.decls, &self.module.functions[self.func]);
        let event = match can_hold(decls, decls.fields[holder].record) {
            true => Event::StoredIn(holder),
            false => Event::Lost("it is in a constant table or a frame"),
        };
        self.note(value, event);
        // A constant joins no web. In one of its own, it takes the holder out of the running.
        if function.as_const(value).is_some_and(|it| it.ty() == Type::Ref && it != Const::Null) {
            let node = self.starts[self.func].0 + value.index();
            self.events.extend([(node, event, 0.0), (node, Event::Lost("it may be a constant"), 0.0)]);
        }
    }

    fn call(&mut self, callee: Func, args: &[Value], is_handed_on: bool) {
        for (&arg, &param) in args.iter().zip(self.module.functions[callee].params()) {
            self.pass(arg, self.starts[callee].0 + param.index());
            self.note(arg, Event::Passed);
            self.events.extend(is_handed_on.then_some((self.starts[callee].0 + param.index(), Event::HandedOn, 0.0)));
        }
    }

    fn inst(&mut self, Inst { op, args, results, pos }: &Inst) {
        let decls = &self.module.decls;
        let is_plain = |record| !decls.is_frame(record) && record != decls.globals;
        match *op {
            Op::New(record, _) | Op::NewInside(record, _) => {
                let is_inside = matches!(op, Op::NewInside(..));
                self.lose(&args[..is_inside.into()], "it holds another object");
                decls
                    .all_fields(record)
                    .zip(&args[is_inside.into()..])
                    .for_each(|(field, &value)| self.store(field, value));
                let is_made = matches!(op, Op::New(_, Place::Heap)) && is_plain(record);
                self.note(
                    results[0],
                    if is_made { Event::Made(record, self.func, *pos) } else { Event::Lost("it is not on the heap") },
                );
            }
            Op::Load(field) | Op::Get(field) | Op::Store(field) | Op::Set(field) => {
                let record = decls.fields[field].record;
                self.note(
                    args[0],
                    match op {
                        Op::Load(_) if is_plain(record) => Event::Read(field),
                        Op::Store(_) if is_plain(record) => Event::Changed(record),
                        _ => Event::Lost("it is a buffer or a frame"),
                    },
                );
                match results.first() {
                    Some(&result) if can_hold(decls, record) => self.note(result, Event::LoadedFrom(field)),
                    Some(_) => self.lose(results, "it is in a constant table or a frame"),
                    None => self.store(field, args[args.len() - 1]),
                }
            }
            Op::Reserve(array) => self.note(args[0], Event::Grown(array)),
            Op::Select => {
                self.note(results[0], Event::Selected);
                self.node(results[0])
                    .into_iter()
                    .for_each(|node| args[1..].iter().for_each(|&arm| self.pass(arm, node)));
            }
            Op::Call(Callee::Direct(callee)) => {
                self.call(callee, args, false);
                (self.starts[callee].1..).zip(results).for_each(|(node, &result)| self.pass(result, node));
            }
            Op::Start(callee, _) => {
                self.call(callee, args, true);
                self.lose(results, "it is a coroutine");
            }
            _ => {
                let why = match op {
                    Op::Binary(_) => "it is compared, or may be `nil`",
                    Op::Call(_) | Op::CallExtern(_) => THROUGH_VALUE,
                    Op::Resume(_) | Op::Result(_) => THROUGH_COROUTINE,
                    _ => "it is no struct or array",
                };
                self.lose(args, why);
                self.lose(results, why);
            }
        }
    }

    fn terminator(&mut self, function: &Function, Terminator { flow, args, edges, .. }: &Terminator) {
        let results = (self.starts[self.func].1..).take(function.signature.results.len());
        match *flow {
            Flow::Return => results.zip(args).for_each(|(node, &value)| {
                self.pass(value, node);
                self.note(value, Event::Passed);
            }),
            Flow::TailCall(Callee::Direct(callee)) => {
                self.call(callee, args, true);
                results.zip(self.starts[callee].1..).for_each(|(own, theirs)| self.sets.union(own, theirs));
            }
            Flow::TailCall(_) => {
                self.lose(args, THROUGH_VALUE);
                self.events.extend(results.map(|node| (node, Event::Lost(THROUGH_VALUE), 0.0)));
            }
            _ => self.lose(args, THROUGH_COROUTINE),
        }
        for edge in edges {
            for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                self.pass(arg, self.starts[self.func].0 + param.index());
            }
        }
    }
}
