//! From a module to its JSON form.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::VERSION;
use super::form::{self, Constant, Exact, Operand};
use crate::ir::text::{print_constant, spelling};
use crate::ir::{
    Attributes, BlockData, Bulk, CSignature, Callee, CallingContext, Const, CoroType, Field, Flow, Func, Function,
    Inst, Module, Op, Place, Pos, ProbeKind, Record, RecordKind, Recorded, Seen, Terminator, Type, Value,
};

/// A double holds every integer below this, and many languages read all numbers as doubles.
const SAFE_INTEGERS: u64 = 1 << 53;

/// With `origins`, each instruction is given the index there of its whole position.
pub fn module(module: &Module, origins: Option<&mut Vec<Pos>>) -> form::Module {
    let (decls, mut writer) = (&module.decls, Writer { module, origins, names: SecondaryMap::new() });
    let table = |data: &crate::ir::TableData| form::Table {
        name: data.name.clone(),
        record: writer.record_name(data.record),
        len: data.len,
        cells: data.cells.iter().map(|&cell| writer.constant(cell)).collect(),
    };
    form::Module {
        version: VERSION,
        files: decls
            .files
            .values()
            .map(|it| form::File { path: it.path.clone(), stable: it.stable_name.clone() })
            .collect(),
        main: module.main.map(|main| writer.name(main)),
        init: module.init.map(|init| writer.name(init)),
        counters: module.counters,
        sampled: module.training.is_sampled,
        externs: decls.externs.values().map(c_signature).collect(),
        records: decls.records.keys().map(|record| writer.record(record)).collect(),
        tables: decls.tables.values().map(table).collect(),
        contexts: module.training.contexts.iter().map(|(it, recorded)| writer.context(it, recorded)).collect(),
        functions: module.defined().map(|(_, function)| writer.function(function)).collect(),
    }
}

/// Numbered as the text numbers them.
pub fn value_names(module: &Module, function: &Function) -> impl Iterator<Item = (Value, String)> {
    function.blocks.values().flat_map(BlockData::definitions).enumerate().map(|(number, value)| {
        let variable = function.values[value].name.map(|name| &module.decls.names[name]);
        (value, variable.map_or_else(|| format!("v{number}"), |variable| format!("{variable}.{number}")))
    })
}

fn types(types: &[Type]) -> Vec<String> {
    types.iter().map(|&ty| spelling::ty(ty).into()).collect()
}

fn c_signature(CSignature { symbol, params, result }: &CSignature) -> form::CSignature {
    let name = |&storage| spelling::storage(storage).into();
    form::CSignature {
        symbol: symbol.clone(),
        params: params.iter().map(name).collect(),
        result: result.as_ref().map(name),
    }
}

fn integer(int: i64) -> Exact<i64> {
    if int.unsigned_abs() < SAFE_INTEGERS { Exact::Number(int) } else { Exact::Spelled(int.to_string()) }
}

fn plain(op: &str) -> form::Inst {
    form::Inst { op: op.into(), ..form::Inst::default() }
}

struct Writer<'a> {
    module: &'a Module,
    origins: Option<&'a mut Vec<Pos>>,
    /// Of the current function.
    names: SecondaryMap<Value, String>,
}

impl Writer<'_> {
    fn name(&self, func: Func) -> String {
        self.module.functions[func].name.clone()
    }

    fn record_name(&self, record: Record) -> String {
        self.module.decls.records[record].name.clone()
    }

    fn field_name(&self, field: Field) -> Option<form::FieldName> {
        let field = &self.module.decls.fields[field];
        Some(form::FieldName { record: self.record_name(field.record), name: field.name.clone() })
    }

    fn record(&self, record: Record) -> form::Record {
        let data = &self.module.decls.records[record];
        let kind = match data.kind {
            RecordKind::Object => form::RecordKind::Object,
            RecordKind::Element => form::RecordKind::Element,
            RecordKind::Array { element } => form::RecordKind::Array { element: self.record_name(element) },
            RecordKind::Frame { header } => form::RecordKind::Frame { header: header.map(|it| self.record_name(it)) },
        };
        let fields = data.fields.iter().map(|&field| &self.module.decls.fields[field]).map(|field| form::Field {
            name: field.name.clone(),
            storage: spelling::storage(field.storage).into(),
            offset: field.offset,
        });
        form::Record { name: data.name.clone(), kind, size: data.size, fields: fields.collect() }
    }

    fn constant(&self, constant: Const) -> Constant {
        let decls = &self.module.decls;
        match constant {
            Const::Int(int) => Constant::Int(integer(int)),
            Const::Float(bits) if f64::from_bits(bits).is_finite() && bits != (-0.0f64).to_bits() => {
                Constant::Float(Exact::Number(f64::from_bits(bits)))
            }
            Const::Float(_) => Constant::Float(Exact::Spelled(print_constant(self.module, constant))),
            Const::Bool(bool) => Constant::Bool(bool),
            Const::Text(text) => String::from_utf8(decls.texts[text].clone())
                .map_or_else(|error| Constant::Bytes(error.into_bytes()), Constant::Text),
            Const::Func(func) => Constant::Function(self.name(func)),
            Const::Table(table) => Constant::Table(decls.tables[table].name.clone()),
            Const::Elements(table) => Constant::Elements(decls.tables[table].name.clone()),
            Const::Null | Const::NoCode | Const::Globals | Const::Zeros(_) => {
                Constant::Named(print_constant(self.module, constant))
            }
        }
    }

    fn seen(&self, seen: &Seen) -> form::Seen {
        let target =
            |(target, count): (Option<Func>, f64)| form::Target { function: target.map(|it| self.name(it)), count };
        match seen.trimmed(self.module) {
            Seen::Targets(counts) => form::Seen::Targets(counts.into_iter().map(target).collect()),
            Seen::Counters(ProbeKind::Trips, counts) => form::Seen::Trips(counts),
            Seen::Counters(ProbeKind::Misses, counts) => form::Seen::Misses(counts),
            Seen::Counters(ProbeKind::Growth, counts) => form::Seen::Growth(counts),
            Seen::Counters(ProbeKind::Alive, counts) => form::Seen::Alive(counts),
        }
    }

    fn context(&self, (func, path): &CallingContext, recorded: &Recorded) -> form::Context {
        let calls =
            path.iter().map(|it| form::Call { caller: self.name(it.caller), block: it.block, call: it.ordinal });
        let seen = (recorded.seen.iter()).map(|(&(block, at), seen)| form::SeenAt {
            block: block.index() as u32,
            at: at as u32,
            seen: self.seen(seen),
        });
        let (function, checksum, arcs) = (self.name(*func), recorded.checksum, recorded.arcs.clone());
        form::Context { function, calls: calls.collect(), checksum, arcs, seen: seen.collect() }
    }

    fn pos(&self, Pos { file, line, column, .. }: Pos) -> Option<form::Pos> {
        (line != 0).then(|| form::Pos { file: self.module.decls.files[file].path.clone(), line, column })
    }

    fn function(&mut self, function: &Function) -> form::Function {
        self.names = value_names(self.module, function).collect();
        let Attributes { cold, inline, noinline, synthetic, small } = function.attributes;
        let blocks = function.blocks.iter().map(|(block, data)| form::Block {
            name: block.to_string(),
            params: if block == function.entry() { Vec::new() } else { self.definitions(function, &data.params) },
            cold: data.cold,
            insts: data.insts.iter().map(|inst| self.inst(function, inst)).collect(),
            terminator: self.terminator(function, &data.terminator),
        });
        form::Function {
            blocks: blocks.collect(),
            name: function.name.clone(),
            params: self.definitions(function, function.params()),
            results: types(&function.signature.results),
            yields: function.coroutine.map(|coro| types(&self.module.decls.coro_types[coro].yields)),
            export: function.export.as_ref().map(c_signature),
            cold,
            inline,
            noinline,
            synthetic,
            small,
            measured: function.measured,
            count: spelling::without_trace(function.entry_count, function.measured),
            pos: self.pos(function.pos),
        }
    }

    fn definitions(&self, function: &Function, values: &[Value]) -> Vec<form::Value> {
        let typed = |&value: &Value| form::Value {
            name: self.names[value].clone(),
            ty: spelling::ty(function.ty(value)).into(),
        };
        values.iter().map(typed).collect()
    }

    fn operands(&self, function: &Function, values: &[Value]) -> Vec<Operand> {
        let operand = |&value: &Value| match function.as_const(value) {
            Some(constant) => Operand::Constant(self.constant(constant)),
            None => Operand::Value(self.names[value].clone()),
        };
        values.iter().map(operand).collect()
    }

    fn placed(&mut self, inst: form::Inst, pos: Pos) -> form::Inst {
        let origin = self.origins.as_mut().map(|origins| {
            origins.push(pos);
            origins.len() as u32 - 1
        });
        let seen = self.module.training.probes.seen(pos).map(|seen| self.seen(seen));
        form::Inst { pos: self.pos(pos), origin, seen, ..inst }
    }

    fn inst(&mut self, function: &Function, Inst { op, args, results, pos }: &Inst) -> form::Inst {
        let (args, results) = (self.operands(function, args), Some(self.definitions(function, results)));
        self.placed(form::Inst { args, results, ..self.operation(*op) }, *pos)
    }

    fn terminator(&mut self, function: &Function, terminator: &Terminator) -> form::Inst {
        let (flow, count) = (&terminator.flow, |count| spelling::without_trace(count, function.measured));
        let head = match *flow {
            Flow::Jump => plain("jump"),
            Flow::Branch => form::Inst { guessed: terminator.guessed, ..plain("branch") },
            Flow::Switch(_) => plain("switch"),
            Flow::Return => plain("return"),
            Flow::TailCall(callee) => self.call("tail_call", callee),
            Flow::Yield(_) => plain("yield"),
            Flow::Await(coro, _) => self.on_coroutine("await", coro),
            Flow::Panic => plain("panic"),
            Flow::Exit => plain("exit"),
            Flow::Unreachable => plain("unreachable"),
        };
        let edges = terminator.edges.iter().enumerate().map(|(index, edge)| form::Edge {
            to: edge.target.to_string(),
            args: self.operands(function, &edge.args),
            count: count(edge.count),
            case: if let Flow::Switch(cases) = flow { cases.get(index).copied().map(integer) } else { None },
        });
        let (args, abandoned) =
            (self.operands(function, &terminator.args), flow.suspend().unwrap_or_default().abandoned);
        let inst = form::Inst { args, edges: Some(edges.collect()), abandoned: count(abandoned), ..head };
        self.placed(inst, terminator.pos)
    }

    fn operation(&self, op: Op) -> form::Inst {
        let which = |op, which: &str| form::Inst { which: Some(which.into()), ..plain(op) };
        let on_record = |op, record| form::Inst { record: Some(self.record_name(record)), ..plain(op) };
        let on_field = |op, field| form::Inst { field: self.field_name(field), ..plain(op) };
        let placed = |inst, place| form::Inst { local: place == Place::Local, ..inst };
        match op {
            Op::Copy => plain("copy"),
            Op::Hold(home) => which("hold", home.name()),
            Op::Unary(unary) => plain(unary.name()),
            Op::Binary(binary) => plain(binary.name()),
            Op::Select => plain("select"),
            Op::Vector(vector, lanes) => {
                form::Inst { lanes: Some(lanes.name().into()), ..which("vector", vector.name()) }
            }
            Op::Wide(access) => form::Inst { wide: true, ..self.operation(access.scalar()) },
            Op::Bulk(Bulk::Fill(field)) => on_field("fill", field),
            Op::Bulk(Bulk::Move(to, from)) => form::Inst { other: self.field_name(from), ..on_field("move", to) },
            Op::Bulk(Bulk::Equal(a, b)) => form::Inst { other: self.field_name(b), ..on_field("equal", a) },
            Op::Check(fault) => which("check", fault.name()),
            Op::New(record, place) => placed(on_record("new", record), place),
            Op::NewInside(record, offset) => form::Inst { inside: Some(offset), ..on_record("new", record) },
            Op::Load(field) => on_field("load", field),
            Op::Store(field) => on_field("store", field),
            Op::NewBuffer(record, place) => placed(on_record("new_buffer", record), place),
            Op::Get(field) => on_field("get", field),
            Op::Set(field) => on_field("set", field),
            Op::Reserve(record) => on_record("reserve", record),
            Op::CopyElements(record) => on_record("copy_elements", record),
            Op::Wipe(record) => on_record("wipe", record),
            Op::TextByte => plain("text_byte"),
            Op::TextOffset => plain("text_offset"),
            Op::TextFromBytes(record) => on_record("text_from_bytes", record),
            Op::TextToBytes(record) => on_record("text_to_bytes", record),
            Op::Call(callee) => self.call("call", callee),
            Op::CallExtern(callee) => {
                form::Inst { callee: Some(self.module.decls.externs[callee].symbol.clone()), ..plain("call_extern") }
            }
            Op::Runtime(routine) => which("runtime", routine.name()),
            Op::Start(func, place) => placed(self.call("start", Callee::Direct(func)), place),
            Op::Resume(coro) => self.on_coroutine("resume", coro),
            Op::Done(coro) => self.on_coroutine("done", coro),
            Op::Result(coro) => self.on_coroutine("result", coro),
            Op::Count => plain("count"),
            Op::Statement => plain("statement"),
        }
    }

    fn call(&self, op: &str, callee: Callee) -> form::Inst {
        match callee {
            Callee::Direct(func) => form::Inst { callee: Some(self.name(func)), ..plain(op) },
            Callee::Indirect(sig) => {
                let signature = &self.module.decls.signatures[sig];
                let signature =
                    form::Signature { params: types(&signature.params), results: types(&signature.results) };
                form::Inst { signature: Some(signature), ..plain(&format!("{op}_indirect")) }
            }
        }
    }

    fn on_coroutine(&self, op: &str, coro: CoroType) -> form::Inst {
        let coro = &self.module.decls.coro_types[coro];
        form::Inst {
            coroutine: Some(form::Coroutine { yields: types(&coro.yields), results: types(&coro.results) }),
            ..plain(op)
        }
    }
}
