//! Prepares a module for running: one array of steps, with registers, offsets and jump targets worked out.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::foreign::Foreign;
use crate::ir::{
    Binary, Block, Bulk, Callee, Const, CoroType, Edge, Extern, Fault, Field, Flow, Func, Function, Inst, Lanes,
    Module, Op, Place, Pos, Record, Routine, Terminator, Type, Unary, Value, Vector, Wide,
};

/// A word of the current activation or, with [`CONSTANT`] set, one of the module's constants.
pub type Register = u32;
pub const CONSTANT: Register = 1 << 31;

pub struct Code<'m> {
    pub steps: Box<[Step<'m>]>,
    /// By function number.
    pub bodies: Box<[Body]>,
    /// By function number: which of its registers hold references.
    pub is_pointer: Box<[Box<[bool]>]>,
    pub constants: Vec<Const>,
    /// The position of each statement marker.
    pub statements: Vec<Pos>,
    /// The most values that any call, return or edge passes.
    pub widest_transfer: usize,
}

/// An activation's registers start with one for each local site, which holds its latest object; then come the
/// parameters.
#[derive(Clone, Copy, Default)]
pub struct Body {
    pub entry: usize,
    /// The step after its last.
    pub end: usize,
    pub sites: usize,
    pub registers: usize,
}

pub struct Step<'m> {
    pub action: Action<'m>,
    pub args: Box<[Register]>,
    pub results: Box<[Register]>,
    pub pos: Pos,
}

/// An [`Op`] or a [`Flow`], with what it names looked up.
pub enum Action<'m> {
    Unary(Unary),
    Binary(Binary),
    /// Compares two references; the flag is what it gives for equal ones.
    SameObject(bool),
    Select,
    Hold,
    SelectVector,
    Vector(Vector, Lanes),
    Wide(Wide, Slot),
    Bulk(Bulk, Slot),
    Check(Fault),
    New(Shape, Site),
    NewInside(Shape, u32),
    Load(Slot),
    Store(Slot),
    Get(Slot),
    Set(Slot),
    NewBuffer(Element, Site),
    Reserve(Element),
    CopyElements(Element),
    Wipe(Element),
    TextByte,
    TextOffset,
    TextFromBytes,
    TextToBytes,
    Call(Callee),
    CallForeign(Foreign<'m>),
    Runtime(Routine),
    Start(Func, Site),
    Resume(CoroType),
    Done(CoroType),
    Result(CoroType),
    Count,
    Statement(usize),
    Jump(Jump),
    Branch(Jump, Jump),
    Switch(&'m [i64], Box<[Jump]>),
    Return,
    TailCall(Callee),
    Yield(Jump),
    Await(CoroType, Jump),
    Panic,
    Exit,
    Unreachable,
}

/// For a local object, the register that remembers it; `None` for one on the heap.
pub type Site = Option<Register>;

/// Where a field lies.
#[derive(Clone, Copy)]
pub struct Slot {
    pub offset: u32,
    pub width: u32,
    /// The size of its record.
    pub stride: u32,
}

const TEXT: Slot = Slot { offset: 0, width: 1, stride: 1 };

pub struct Shape {
    pub size: u64,
    pub scanned: bool,
    /// The fields that the instruction initializes.
    pub fields: Box<[Slot]>,
}

#[derive(Clone, Copy)]
pub struct Element {
    pub stride: u64,
    pub scanned: bool,
}

pub struct Jump {
    pub target: usize,
    pub args: Box<[Register]>,
    pub params: Box<[Register]>,
}

impl<'m> Code<'m> {
    /// Fails if an `extern` function cannot be called.
    pub fn new(module: &'m Module) -> Result<Code<'m>, String> {
        let mut translator = Translator::new(module);
        let mut bodies = vec![Body::default(); module.functions.len()];
        let mut is_pointer: Box<[Box<[bool]>]> = vec![Box::default(); bodies.len()].into();
        for (func, function) in module.defined() {
            let body = translator.function(function)?;
            let values = function.blocks.values().flat_map(|block| block.definitions());
            let of_values =
                values.flat_map(|it| std::iter::repeat_n(function.ty(it) == Type::Ref, words(function, it) as usize));
            is_pointer[func.index()] = std::iter::repeat_n(false, body.sites).chain(of_values).collect();
            bodies[func.index()] = body;
        }
        let Translator { steps, constants, statements, widest_transfer, .. } = translator;
        Ok(Code { steps: steps.into(), bodies: bodies.into(), is_pointer, constants, statements, widest_transfer })
    }
}

/// How many registers the value takes.
fn words(function: &Function, value: Value) -> u32 {
    1 + u32::from(function.ty(value).is_vector())
}

struct Translator<'m> {
    module: &'m Module,
    exports: FxHashMap<&'m str, Func>,
    scanned: SecondaryMap<Record, bool>,
    steps: Vec<Step<'m>>,
    constants: Vec<Const>,
    constant_registers: FxHashMap<Const, Register>,
    statements: Vec<Pos>,
    widest_transfer: usize,
    // The rest is about the current function.
    registers: SecondaryMap<Value, Register>,
    block_starts: SecondaryMap<Block, usize>,
    next_site: Register,
}

impl<'m> Translator<'m> {
    fn new(module: &'m Module) -> Translator<'m> {
        let exports = module.defined().filter_map(|(func, function)| Some((&*function.export.as_ref()?.symbol, func)));
        Translator {
            module,
            exports: exports.collect(),
            scanned: module.decls.records.keys().map(|record| (record, module.decls.holds_refs(record))).collect(),
            steps: Vec::new(),
            constants: Vec::new(),
            constant_registers: FxHashMap::default(),
            statements: Vec::new(),
            widest_transfer: 1,
            registers: SecondaryMap::new(),
            block_starts: SecondaryMap::new(),
            next_site: 0,
        }
    }

    fn function(&mut self, function: &'m Function) -> Result<Body, String> {
        let body = self.lay_out(function);
        for block in function.blocks.values() {
            for inst in &block.insts {
                let action = self.inst(function, inst)?;
                self.push(function, action, &inst.args, &inst.results, inst.pos);
            }
            let action = self.terminator(function, &block.terminator);
            self.push(function, action, &block.terminator.args, &[], block.terminator.pos);
        }
        Ok(body)
    }

    /// Gives each value its register and each block its first step.
    fn lay_out(&mut self, function: &Function) -> Body {
        let is_site = |inst: &&Inst| inst.op.is_local();
        let sites = function.insts().filter(is_site).count();
        let mut body = Body { entry: self.steps.len(), end: self.steps.len(), sites, registers: sites };
        for (block, data) in function.blocks.iter() {
            self.block_starts[block] = body.end;
            body.end += data.insts.len() + 1;
            for value in data.definitions() {
                self.registers[value] = body.registers as Register;
                body.registers += words(function, value) as usize;
            }
        }
        self.next_site = 0;
        body
    }

    fn push(&mut self, function: &Function, action: Action<'m>, args: &[Value], results: &[Value], pos: Pos) {
        let (args, results) = (self.registers(function, args), self.registers(function, results));
        self.steps.push(Step { action, args, results, pos });
    }

    fn registers(&mut self, function: &Function, values: &[Value]) -> Box<[Register]> {
        let mut registers = Vec::with_capacity(values.len());
        for &value in values {
            registers.extend((0..words(function, value)).map(|word| match function.as_const(value) {
                None => self.registers[value] + word,
                Some(constant) => *self.constant_registers.entry(constant).or_insert_with(|| {
                    self.constants.push(constant);
                    CONSTANT | (self.constants.len() - 1) as Register
                }),
            }));
        }
        self.widest_transfer = self.widest_transfer.max(registers.len());
        registers.into()
    }

    fn inst(&mut self, function: &Function, inst: &Inst) -> Result<Action<'m>, String> {
        Ok(match inst.op {
            Op::Copy => unreachable!("verified IR has no copies"),
            Op::Unary(unary) => Action::Unary(unary),
            Op::Binary(binary) if function.ty(inst.args[0]) == Type::Ref => Action::SameObject(binary == Binary::Eq),
            Op::Binary(binary) => Action::Binary(binary),
            Op::Hold(_) => Action::Hold,
            Op::Select if function.ty(inst.args[1]).is_vector() => Action::SelectVector,
            Op::Select => Action::Select,
            Op::Vector(vector, lanes) => Action::Vector(vector, lanes),
            Op::Wide(access) => Action::Wide(access, access.field().map_or(TEXT, |field| self.slot(field))),
            Op::Bulk(bulk) => Action::Bulk(bulk, self.slot(bulk.fields()[0])),
            Op::Check(fault) => Action::Check(fault),
            Op::New(record, place) => Action::New(self.shape(record, inst.args.len()), self.site(place)),
            Op::NewInside(record, offset) => Action::NewInside(self.shape(record, inst.args.len() - 1), offset),
            Op::Load(field) => Action::Load(self.slot(field)),
            Op::Store(field) => Action::Store(self.slot(field)),
            Op::NewBuffer(record, place) => Action::NewBuffer(self.element(record), self.site(place)),
            Op::Get(field) => Action::Get(self.slot(field)),
            Op::Set(field) => Action::Set(self.slot(field)),
            Op::Reserve(array) => {
                Action::Reserve(self.element(self.module.decls.array_parts(array).expect("it is verified").element))
            }
            Op::CopyElements(record) => Action::CopyElements(self.element(record)),
            Op::Wipe(record) => Action::Wipe(self.element(record)),
            Op::TextByte => Action::TextByte,
            Op::TextOffset => Action::TextOffset,
            Op::TextFromBytes(_) => Action::TextFromBytes,
            Op::TextToBytes(_) => Action::TextToBytes,
            Op::Call(callee) => Action::Call(callee),
            Op::CallExtern(callee) => self.extern_call(callee)?,
            Op::Runtime(routine) => Action::Runtime(routine),
            Op::Start(func, place) => Action::Start(func, self.site(place)),
            Op::Resume(coro) => Action::Resume(coro),
            Op::Done(coro) => Action::Done(coro),
            Op::Result(coro) => Action::Result(coro),
            Op::Count => Action::Count,
            Op::Statement => {
                self.statements.push(inst.pos);
                Action::Statement(self.statements.len() - 1)
            }
        })
    }

    fn terminator(&mut self, function: &Function, terminator: &'m Terminator) -> Action<'m> {
        let mut jump = |edge: usize| self.jump(function, &terminator.edges[edge]);
        match &terminator.flow {
            Flow::Jump => Action::Jump(jump(0)),
            Flow::Branch => Action::Branch(jump(0), jump(1)),
            Flow::Switch(cases) => Action::Switch(cases, (0..=cases.len()).map(jump).collect()),
            Flow::Return => Action::Return,
            Flow::TailCall(callee) => Action::TailCall(*callee),
            Flow::Yield(_) => Action::Yield(jump(0)),
            Flow::Await(coro, _) => Action::Await(*coro, jump(0)),
            Flow::Panic => Action::Panic,
            Flow::Exit => Action::Exit,
            Flow::Unreachable => Action::Unreachable,
        }
    }

    fn jump(&mut self, function: &Function, edge: &Edge) -> Jump {
        let params = self.registers(function, &function.blocks[edge.target].params);
        Jump { target: self.block_starts[edge.target], args: self.registers(function, &edge.args), params }
    }

    fn extern_call(&self, callee: Extern) -> Result<Action<'m>, String> {
        let signature = &self.module.decls.externs[callee];
        match self.exports.get(&*signature.symbol) {
            Some(&func) if self.module.functions[func].export.as_ref() == Some(signature) => {
                Ok(Action::Call(Callee::Direct(func)))
            }
            Some(_) => Err(format!("the extern function `{}` differs from the export of that name", signature.symbol)),
            None => Foreign::find(signature).map(Action::CallForeign),
        }
    }

    fn site(&mut self, place: Place) -> Site {
        (place == Place::Local).then(|| {
            self.next_site += 1;
            self.next_site - 1
        })
    }

    fn slot(&self, field: Field) -> Slot {
        let decls = &self.module.decls;
        let field = &decls.fields[field];
        Slot { offset: field.offset, width: field.storage.size(), stride: decls.records[field.record].size }
    }

    fn shape(&self, record: Record, initialized: usize) -> Shape {
        let fields = self.module.decls.all_fields(record).take(initialized).map(|field| self.slot(field)).collect();
        Shape { size: self.module.decls.records[record].size.into(), scanned: self.scanned[record], fields }
    }

    fn element(&self, record: Record) -> Element {
        Element { stride: self.module.decls.records[record].size.into(), scanned: self.scanned[record] }
    }
}
