//! Sorts the program's references into webs, and notes what is done with each.
//!
//! A web is the values that pass a reference to each other: along edges, into calls and out of them. It starts where an
//! object is made or loaded, and ends where one is stored.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::analysis::UnionFind;
use crate::ir::{
    Callee, Const, Declarations, Field, Flow, Func, Function, Inst, Module, Op, Place, Pos, Record, RecordKind,
    Terminator, Type, Value,
};

#[derive(Clone, Copy)]
enum Event {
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

/// The lists may have repeats.
#[derive(Clone, Default)]
pub struct Web {
    pub record: Option<Record>,
    /// Why the reference itself is needed.
    pub lost: Option<&'static str>,
    /// The hottest place that makes one of its objects, after its count.
    pub made_at: Option<(f64, Func, Pos)>,
    pub read: Vec<Field>,
    pub loaded_from: Vec<Field>,
    pub stored_in: Vec<Field>,
    pub signatures: Vec<Func>,
    pub is_changed: bool,
    pub is_handed_on: bool,
    pub is_selected: bool,
    pub may_be_null: bool,
    /// How often an object is made, a field of one is read, and a reference is stored or passed.
    pub made: f64,
    pub reads: f64,
    pub moves: f64,
}

const MIXED: &str = "objects of several types share its place";

impl Web {
    fn is_of(&mut self, record: Record) {
        self.lost = self.lost.or((*self.record.get_or_insert(record) != record).then_some(MIXED));
    }

    fn note(&mut self, decls: &Declarations, event: Event, count: f64) {
        match event {
            Event::Made(record, func, pos) => {
                self.is_of(record);
                self.made += count;
                self.made_at = self.made_at.filter(|it| it.0 >= count).or(Some((count, func, pos)));
            }
            Event::Read(field) => {
                self.is_of(decls.fields[field].record);
                self.read.push(field);
                self.reads += count;
            }
            Event::Changed(record) | Event::Grown(record) => {
                self.is_of(record);
                self.is_changed = true;
                self.read.extend(decls.all_fields(record).filter(|_| matches!(event, Event::Grown(_))));
            }
            Event::LoadedFrom(holder) => self.loaded_from.push(holder),
            Event::StoredIn(holder) => {
                self.stored_in.push(holder);
                self.moves += count;
            }
            Event::InSignature(func) => self.signatures.push(func),
            Event::Passed => self.moves += count,
            Event::HandedOn => self.is_handed_on = true,
            Event::Selected => self.is_selected = true,
            Event::Null => self.may_be_null = true,
            Event::Lost(why) => self.lost = self.lost.or(Some(why)),
        }
    }

    /// Takes in what is known of another.
    pub fn join(&mut self, other: &Web) {
        self.lost = self.lost.or(other.lost);
        other.record.into_iter().for_each(|record| self.is_of(record));
        self.made_at = [self.made_at, other.made_at].into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0));
        self.read.extend(&other.read);
        self.loaded_from.extend(&other.loaded_from);
        self.stored_in.extend(&other.stored_in);
        self.signatures.extend(&other.signatures);
        self.is_changed |= other.is_changed;
        self.is_handed_on |= other.is_handed_on;
        self.is_selected |= other.is_selected;
        self.may_be_null |= other.may_be_null;
        (self.made, self.reads, self.moves) =
            (self.made + other.made, self.reads + other.reads, self.moves + other.moves);
    }

    pub fn holders(&self) -> impl Iterator<Item = Field> {
        self.loaded_from.iter().chain(&self.stored_in).copied()
    }

    /// In their record's order.
    pub fn fields_read(&self) -> Vec<Field> {
        sorted(self.read.clone())
    }
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

pub struct Flows {
    /// Only those that are loaded from a field or stored in one.
    pub webs: Vec<Web>,
    /// The web of each function's values, and then of its results.
    numbers: Vec<Option<u32>>,
    starts: SecondaryMap<Func, (usize, usize)>,
}

impl Flows {
    pub fn new(module: &Module) -> Flows {
        let (mut starts, mut count) = (SecondaryMap::new(), 0);
        for (func, function) in module.defined() {
            starts[func] = (count, count + function.values.len());
            count += function.values.len() + function.signature.results.len();
        }
        let mut scan =
            Scan { module, starts, sets: UnionFind::new(count), events: Vec::new(), func: Func::new(0), count: 0.0 };
        module.roots().for_each(|root| scan.lose_signature(root));
        module.defined().for_each(|(func, function)| scan.function(func, function));
        let Scan { starts, mut sets, events, .. } = scan;
        let (mut numbers, mut webs) = (vec![None; count], Vec::new());
        for &(node, event, _) in &events {
            if matches!(event, Event::LoadedFrom(_) | Event::StoredIn(_)) && numbers[sets.find(node)].is_none() {
                numbers[sets.find(node)] = Some(webs.len() as u32);
                webs.push(Web::default());
            }
        }
        (0..count).for_each(|node| numbers[node] = numbers[sets.find(node)]);
        for (node, event, count) in events {
            numbers[node].into_iter().for_each(|web| webs[web as usize].note(&module.decls, event, count));
        }
        Flows { webs, numbers, starts }
    }

    /// `None` too for a value that is newer than this.
    pub fn of(&self, func: Func, value: Value) -> Option<usize> {
        let (first, end) = self.starts[func];
        self.numbers[first..end].get(value.index())?.map(|web| web as usize)
    }

    pub fn of_result(&self, func: Func, index: usize) -> Option<usize> {
        self.numbers[self.starts[func].1 + index].map(|web| web as usize)
    }
}

/// Whether the record's layout is ours to change. An array's is the runtime's, and a table's is in the object file.
pub fn can_hold(decls: &Declarations, record: Record) -> bool {
    matches!(decls.records[record].kind, RecordKind::Object | RecordKind::Element)
        && !decls.table_records.contains(record)
}

struct Scan<'a> {
    module: &'a Module,
    starts: SecondaryMap<Func, (usize, usize)>,
    sets: UnionFind,
    events: Vec<(usize, Event, f64)>,
    /// Of the current block.
    func: Func,
    count: f64,
}

const THROUGH_VALUE: &str = "it goes through a function value, or to or from C";
const THROUGH_COROUTINE: &str = "a coroutine yields or returns it";

impl Scan<'_> {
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
