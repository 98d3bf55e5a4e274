//! Prints values, instructions and terminators. It copes with broken IR, since that is when one most wants to look.

use cranelift_entity::SecondaryMap;

use super::print::print_constant;
use super::spelling;
use crate::ir::verify::{ResultType, result_type};
use crate::ir::{
    BlockData, Bulk, Callee, CoroType, Edge, Field, File, Flow, Func, Function, Inst, Module, Op, Place, Pos, Record,
    Terminator, Value,
};

pub struct FunctionPrinter<'a> {
    module: &'a Module,
    function: &'a Function,
    /// Values are numbered as their definitions are printed, so the text does not show what passes have deleted.
    numbers: SecondaryMap<Value, Option<u32>>,
}

/// The numbers that a function's values have been printed with so far.
#[derive(Default)]
pub struct Numbering {
    numbers: SecondaryMap<Value, Option<u32>>,
    used: u32,
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> FunctionPrinter<'a> {
        FunctionPrinter::continuing(module, function, &mut Numbering::default())
    }

    /// Values that were numbered before keep their numbers.
    pub fn continuing(module: &'a Module, function: &'a Function, numbering: &mut Numbering) -> FunctionPrinter<'a> {
        let Numbering { numbers, used } = numbering;
        let blocks = || function.blocks.values();
        for value in blocks().flat_map(BlockData::definitions).chain(blocks().flat_map(BlockData::uses)) {
            if function.values.is_valid(value) && !function.is_const(value) && numbers[value].is_none() {
                numbers[value] = Some(*used);
                *used += 1;
            }
        }
        FunctionPrinter { module, function, numbers: numbers.clone() }
    }

    pub fn value(&self, value: Value) -> String {
        let Some(data) = self.function.values.get(value) else { return "<invalid>".into() };
        let number = self.numbers[value].unwrap_or_default();
        match (data.constant, data.name) {
            (Some(constant), _) => print_constant(self.module, constant),
            (None, Some(name)) => spelling::dotted(&self.module.decls.names[name], &number.to_string()),
            (None, None) => format!("v{number}"),
        }
    }

    /// `(n.0: int, v1: ref)`
    pub fn params(&self, params: &[Value]) -> String {
        format!("({})", spelling::list(params.iter().map(|&param| self.typed_value(param))))
    }

    /// `@3:5`, or `@main.kel:3:5` if the file is not the one implied.
    pub fn pos(&self, pos: Pos, implied: Option<File>) -> Option<String> {
        let path = |file| self.module.decls.files.get(file).map(|data| &data.path);
        pos.is_known().then(|| match path(pos.file).filter(|&own| Some(own) != implied.and_then(path)) {
            Some(path) => format!("@{}:{}:{}", spelling::name(path), pos.line, pos.column),
            None => format!("@{}:{}", pos.line, pos.column),
        })
    }

    pub fn inst(&self, inst: &Inst) -> String {
        let operation = self.operation(inst.op, &inst.args);
        if inst.results.is_empty() {
            return operation;
        }
        let results = inst.results.iter().enumerate().map(|(index, &result)| {
            if self.is_inferred(inst, index) { self.value(result) } else { self.typed_value(result) }
        });
        format!("{} = {operation}", spelling::list(results))
    }

    pub fn terminator(&self, terminator: &Terminator) -> String {
        let args = &terminator.args;
        let head = match terminator.flow {
            Flow::Jump => self.plain("jump", args),
            Flow::Branch => self.plain("branch", args),
            Flow::Switch(_) => self.plain("switch", args),
            Flow::Return => self.plain("return", args),
            Flow::TailCall(callee) => self.call("tail_call", callee, args),
            Flow::Yield(_) => format!("yield ({})", self.values(args)),
            Flow::Await(coro, _) => self.on_coroutine("await", coro, args),
            Flow::Panic => self.plain("panic", args),
            Flow::Exit => self.plain("exit", args),
            Flow::Unreachable => self.plain("unreachable", args),
        };
        let edges = terminator.edges.iter().enumerate().map(|(index, edge)| match &terminator.flow {
            Flow::Switch(cases) => {
                format!("{}: {}", cases.get(index).map_or("default".into(), i64::to_string), self.edge(edge))
            }
            _ => self.edge(edge),
        });
        let separator = match terminator.flow {
            _ if terminator.edges.is_empty() => "",
            Flow::Jump => " ",
            _ => ", ",
        };
        let abandoned = spelling::count(
            "abandoned",
            terminator.flow.suspend().unwrap_or_default().abandoned,
            self.function.measured,
        );
        let guessed = if terminator.guessed && terminator.flow == Flow::Branch { " guessed" } else { "" };
        format!("{head}{separator}{}{abandoned}{guessed}", spelling::list(edges))
    }

    fn operation(&self, op: Op, args: &[Value]) -> String {
        let with = |word: &str, subject: &str| self.plain(&format!("{word} {subject}"), args);
        let applied = |word: &str, subject: &str| format!("{word} {subject}({})", self.values(args));
        let placed = |place| if place == Place::Local { " local" } else { "" };
        match op {
            Op::Copy => self.plain("copy", args),
            Op::Hold(home) => with("hold", home.name()),
            Op::Unary(unary) => self.plain(unary.name(), args),
            Op::Binary(binary) => self.plain(binary.name(), args),
            Op::Select => self.plain("select", args),
            Op::Vector(vector, lanes) => with(lanes.name(), vector.name()),
            Op::Wide(access) => format!("wide {}", self.operation(access.scalar(), args)),
            Op::Bulk(Bulk::Fill(field)) => with("fill", &self.field(field)),
            Op::Bulk(Bulk::Move(to, from)) => with("move", &format!("{} {}", self.field(to), self.field(from))),
            Op::Bulk(Bulk::Equal(a, b)) => with("equal", &format!("{} {}", self.field(a), self.field(b))),
            Op::Check(fault) => with("check", fault.name()),
            Op::New(record, place) => applied("new", &self.record(record)) + placed(place),
            Op::NewInside(record, offset) => {
                let (parent, fields) = self.first_and_rest(args);
                format!("new {}({fields}) inside {parent} at {offset}", self.record(record))
            }
            Op::Load(field) => with("load", &self.field(field)),
            Op::Store(field) => with("store", &self.field(field)),
            Op::NewBuffer(record, place) => with("new_buffer", &(self.record(record) + placed(place))),
            Op::Get(field) => with("get", &self.field(field)),
            Op::Set(field) => with("set", &self.field(field)),
            Op::Reserve(record) => with("reserve", &self.record(record)),
            Op::CopyElements(record) => with("copy_elements", &self.record(record)),
            Op::Wipe(record) => with("wipe", &self.record(record)),
            Op::TextByte => self.plain("text_byte", args),
            Op::TextOffset => self.plain("text_offset", args),
            Op::TextFromBytes(record) => with("text_from_bytes", &self.record(record)),
            Op::TextToBytes(record) => with("text_to_bytes", &self.record(record)),
            Op::Call(callee) => self.call("call", callee, args),
            Op::CallExtern(callee) => {
                applied("call_extern", &spelling::name(&self.module.decls.externs[callee].symbol))
            }
            Op::Runtime(routine) => applied("runtime", routine.name()),
            Op::Start(func, place) => applied("start", &self.func(func)) + placed(place),
            Op::Resume(coro) => self.on_coroutine("resume", coro, args),
            Op::Done(coro) => self.on_coroutine("done", coro, args),
            Op::Result(coro) => self.on_coroutine("result", coro, args),
            Op::Count => self.plain("count", args),
            Op::Statement => self.plain("statement", args),
        }
    }

    fn plain(&self, word: &str, args: &[Value]) -> String {
        if args.is_empty() { word.into() } else { format!("{word} {}", self.values(args)) }
    }

    fn call(&self, word: &str, callee: Callee, args: &[Value]) -> String {
        match callee {
            Callee::Direct(func) => format!("{word} {}({})", self.func(func), self.values(args)),
            Callee::Indirect(sig) => {
                let (code, args) = self.first_and_rest(args);
                let signature = &self.module.decls.signatures[sig];
                let (params, results) = (spelling::type_list(&signature.params), spelling::results(&signature.results));
                format!("{word}_indirect {code}({args}): fn{params}{results}")
            }
        }
    }

    fn on_coroutine(&self, word: &str, coro: CoroType, args: &[Value]) -> String {
        let coro = &self.module.decls.coro_types[coro];
        let (yields, results) = (spelling::type_list(&coro.yields), spelling::results(&coro.results));
        format!("{word} {}: coro{yields}{results}", self.values(args))
    }

    fn edge(&self, edge: &Edge) -> String {
        let args = if edge.args.is_empty() { String::new() } else { format!("({})", self.values(&edge.args)) };
        format!("{}{args}{}", edge.target, spelling::count("count", edge.count, self.function.measured))
    }

    fn is_inferred(&self, inst: &Inst, result: usize) -> bool {
        let type_of = |value: &Value| self.function.values.get(*value).map(|data| data.ty);
        let inferred = match result_type(self.module, inst.op, result) {
            Some(ResultType::Is(ty)) => Some(ty),
            Some(ResultType::Like(operand)) => inst.args.get(operand).and_then(type_of),
            None => None,
        };
        inferred == type_of(&inst.results[result])
    }

    fn typed_value(&self, value: Value) -> String {
        let ty = self.function.values.get(value).map_or("?", |data| spelling::ty(data.ty));
        format!("{}: {ty}", self.value(value))
    }

    fn values(&self, values: &[Value]) -> String {
        spelling::list(values.iter().map(|&value| self.value(value)))
    }

    fn first_and_rest(&self, values: &[Value]) -> (String, String) {
        let (first, rest) = values.split_at(values.len().min(1));
        (self.values(first), self.values(rest))
    }

    fn func(&self, func: Func) -> String {
        spelling::name(&self.module.functions[func].name)
    }

    fn record(&self, record: Record) -> String {
        spelling::name(&self.module.decls.records[record].name)
    }

    fn field(&self, field: Field) -> String {
        let field = &self.module.decls.fields[field];
        spelling::dotted(&self.module.decls.records[field.record].name, &field.name)
    }
}
