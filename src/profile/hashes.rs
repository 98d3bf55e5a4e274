//! The hashes by which a profile recognizes functions and blocks. Saved profiles depend on every byte of them.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::format2::Format2;
use super::names::plain_name;
use super::shape::BlockShape;
use crate::analysis::{Definitions, block_size};
use crate::ir::{BlockData, Callee, Const, Field, Flow, Func, Function, GUARD, Inst, Module, Op, Value};

/// How many instructions back from a branch its test is followed, and through how many operands of each.
const TEST_DEPTH: u32 = 3;
const TEST_OPERANDS: usize = 3;

/// How functions and fields are named in a hash.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    /// For the functions that had other names.
    pub names: &'a FxHashMap<Func, &'a str>,
    /// Format 2 has the names of captured variables, and the numbers that make names unique.
    pub format2: Option<&'a Format2>,
}

/// Guards are no part of what the user wrote, and come and go with the compiler.
pub fn is_guard(module: &Module, op: Op) -> bool {
    let Op::Call(Callee::Direct(func)) = op else { return false };
    module.functions[func].attributes.synthetic && plain_name(&module.functions[func].name) == GUARD
}

fn hashed_insts<'a>(module: &'a Module, block: &'a BlockData) -> impl Iterator<Item = &'a Inst> {
    block.insts.iter().filter(|inst| !is_guard(module, inst.op) && !module.decls.serves_debugger(inst.op))
}

pub fn block_shapes(module: &Module, function: &Function, spelling: Spelling) -> Vec<BlockShape> {
    let (mut content, definitions) = (Content { module, spelling, bytes: Vec::new() }, Definitions::new(function));
    function.blocks.values().map(|data| block_shape(&mut content, function, &definitions, data)).collect()
}

fn block_shape(content: &mut Content, function: &Function, definitions: &Definitions, data: &BlockData) -> BlockShape {
    let mut test = 0;
    if matches!(data.terminator.flow, Flow::Branch | Flow::Switch(_)) {
        content.flow(&data.terminator.flow);
        content.expression(function, definitions, data.terminator.args[0], TEST_DEPTH);
        test = content.take_hash();
    }
    for inst in hashed_insts(content.module, data) {
        content.op(inst.op);
        inst.args.iter().for_each(|&arg| content.constant(function.as_const(arg)));
    }
    content.flow(&data.terminator.flow);
    data.terminator.uses().for_each(|arg| content.constant(function.as_const(arg)));
    let statements = data.insts.iter().filter(|inst| inst.op == Op::Statement);
    BlockShape {
        hash: content.take_hash(),
        test,
        size: block_size(data),
        suspends: data.terminator.flow.suspend().is_some(),
        successors: data.successors().map(|successor| successor.as_u32()).collect(),
        statements: statements.map(|inst| (inst.pos.line, inst.pos.column)).collect(),
    }
}

/// Adds the edges and the flow of values to the blocks' own hashes, so that `a < b` differs from `b < a`.
pub fn function_hash(module: &Module, function: &Function, blocks: &[BlockShape]) -> u64 {
    let mut numbers: SecondaryMap<Value, u32> = SecondaryMap::new();
    let results = |data| hashed_insts(module, data).flat_map(|inst| &inst.results);
    for (number, &value) in (1..).zip(function.blocks.values().flat_map(|data| data.params.iter().chain(results(data))))
    {
        numbers[value] = number;
    }
    let mut bytes = Vec::new();
    for (block, data) in &function.blocks {
        let shape = &blocks[block.index()];
        bytes.extend(shape.hash.to_le_bytes());
        let uses = hashed_insts(module, data).flat_map(|inst| inst.args.iter().copied());
        let operands = uses.chain(data.terminator.uses()).map(|used| numbers[used]);
        bytes.extend(shape.successors.iter().copied().chain(operands).flat_map(u32::to_le_bytes));
    }
    xxh3_64(&bytes)
}

/// The bytes that a block's hash is made from. Entities are named and not numbered.
struct Content<'a> {
    module: &'a Module,
    spelling: Spelling<'a>,
    bytes: Vec<u8>,
}

impl Content<'_> {
    fn take_hash(&mut self) -> u64 {
        let hash = xxh3_64(&self.bytes);
        self.bytes.clear();
        hash
    }

    fn expression(&mut self, function: &Function, definitions: &Definitions, value: Value, depth: u32) {
        match (definitions.inst(value).filter(|_| depth > 0), function.values[value].name) {
            (Some(inst), _) => {
                self.op(inst.op);
                for &arg in inst.args.iter().take(TEST_OPERANDS) {
                    self.expression(function, definitions, arg, depth - 1);
                }
            }
            (None, Some(name)) if !function.is_const(value) => self.words("variable", &self.module.decls.names[name]),
            (None, _) => self.constant(function.as_const(value)),
        }
    }

    fn words(&mut self, first: &str, second: &str) {
        self.bytes.extend([first.as_bytes(), b" ", second.as_bytes(), b";"].into_iter().flatten());
    }

    fn callee(&mut self, kind: &str, callee: Callee) {
        let Callee::Direct(func) = callee else { return self.words(kind, "") };
        let name = self.spelling.names.get(&func).copied().unwrap_or(&self.module.functions[func].name);
        match self.spelling.format2 {
            Some(format2) => self.words(kind, format2.functions.get(&func).copied().unwrap_or(name)),
            None => self.words(kind, &plain_name(name)),
        }
    }

    fn field(&mut self, kind: &str, field: Field) {
        let data = &self.module.decls.fields[field];
        let record = &self.module.decls.records[data.record];
        match self.spelling.format2 {
            Some(format2) => self.words(kind, format2.fields.get(&field).unwrap_or(&data.name)),
            None if record.name.ends_with(".captures") => {
                self.words(kind, &(field.index() - record.fields[0].index()).to_string());
            }
            None => self.words(kind, &plain_name(&data.name)),
        }
    }

    fn op(&mut self, op: Op) {
        let decls = &self.module.decls;
        let (kind, detail): (&str, &str) = match op {
            Op::Statement | Op::Copy | Op::Hold(_) | Op::Count => return,
            Op::Unary(unary) => ("unary", unary.name()),
            Op::Binary(binary) => ("binary", binary.name()),
            Op::Select => ("select", ""),
            Op::Vector(..) | Op::Wide(_) | Op::Bulk(_) => ("vector", ""),
            Op::Check(fault) => ("check", fault.name()),
            Op::New(..) | Op::NewInside(..) | Op::NewBuffer(..) => ("new", ""),
            Op::Load(field) | Op::Get(field) => return self.field("read", field),
            Op::Store(field) | Op::Set(field) => return self.field("write", field),
            Op::Reserve(_) | Op::CopyElements(_) | Op::Wipe(_) => ("buffer", ""),
            Op::TextByte | Op::TextOffset | Op::TextFromBytes(_) | Op::TextToBytes(_) => ("text", ""),
            Op::Call(callee) => return self.callee("call", callee),
            Op::CallExtern(callee) => ("extern", &decls.externs[callee].symbol),
            Op::Runtime(routine) => ("runtime", routine.name()),
            Op::Start(coroutine, _) => return self.callee("start", Callee::Direct(coroutine)),
            Op::Resume(_) => ("resume", ""),
            Op::Done(_) => ("done", ""),
            Op::Result(_) => ("result", ""),
        };
        self.words(kind, detail);
    }

    fn flow(&mut self, flow: &Flow) {
        match flow {
            Flow::Jump => self.words("jump", ""),
            Flow::Branch => self.words("branch", ""),
            Flow::Switch(cases) => self.bytes.extend(cases.iter().flat_map(|case| case.to_le_bytes())),
            Flow::Return => self.words("return", ""),
            Flow::TailCall(callee) => self.callee("become", *callee),
            Flow::Yield(_) => self.words("yield", ""),
            Flow::Await(..) => self.words("await", ""),
            Flow::Panic | Flow::Exit | Flow::Unreachable => self.words("stop", ""),
        }
    }

    fn constant(&mut self, constant: Option<Const>) {
        match constant {
            Some(Const::Int(int)) => self.bytes.extend(int.to_le_bytes()),
            Some(Const::Float(bits)) => self.bytes.extend(bits.to_le_bytes()),
            Some(Const::Bool(bool)) => self.bytes.push(bool.into()),
            Some(Const::Text(text)) => self.bytes.extend(&self.module.decls.texts[text]),
            // What a table holds may be edited without a change to the code that reads it.
            Some(Const::Table(_) | Const::Elements(_)) => self.words("table", ""),
            Some(Const::Func(func)) => self.callee("address", Callee::Direct(func)),
            Some(Const::Null | Const::NoCode | Const::Globals | Const::Zeros(_)) => self.bytes.push(b'0'),
            None => self.bytes.push(b'_'),
        }
    }
}
