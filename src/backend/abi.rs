//! The names and signatures of all that code refers to. `runtime/kelvin.h` is the other side.

use cranelift_codegen::ir::{self as clif, AbiParam, LibCall, types};
use cranelift_codegen::isa::CallConv;

use super::Unit;
use crate::ir::{CSignature, Extern, Func, Lanes, Routine, Sig, Signature, Table, Text, Type};

/// `KELVIN_INLINE_LIMIT`
pub const INLINE_LIMIT: u32 = 256;
/// `KELVIN_CHUNK`
pub const CHUNK: u32 = 16;
/// `KELVIN_ROOM`
pub const ROOM: u32 = 112;
/// `KELVIN_USER_PANIC`
pub const USER_PANIC: u32 = 11;
/// `KELVIN_ALLOC_STATS`
pub const ALLOC_STATS: u64 = 1;
/// `KELVIN_CALLS_C`
pub const CALLS_C: u64 = 2;
/// `KELVIN_HAS_EXPORTS`
pub const HAS_EXPORTS: u64 = 4;
/// `KELVIN_LARGER_FRAMES`
pub const LARGER_FRAMES: u64 = 8;
/// The size of `struct kelvin_c_call`.
pub const C_CALL_SIZE: u32 = 32;

/// The words of `struct kelvin_program`.
#[derive(Clone, Copy)]
pub enum ProgramField {
    State,
    Counters,
    Flags,
    Init,
    Main,
    Globals,
    GlobalsSize,
    StackMaps,
    Sites,
    Paths,
    Traces,
    StartRecording,
    CounterCount,
    ProfileHeader,
    ProfileHeaderSize,
    ProfilePath,
    CodeTable,
    End,
}

impl ProgramField {
    pub fn offset(self) -> u32 {
        8 * self as u32
    }
}

/// `enum kelvin_contents`, but for what only the runtime allocates.
#[derive(Clone, Copy, PartialEq)]
pub enum CellContents {
    Plain = 0,
    Mutable = 1,
    Immutable = 3,
}

/// The offset in `kelvin_runs` of the run for objects of this size.
pub fn run_offset(size: u32, contents: CellContents) -> i32 {
    (16 * (contents as u32 * INLINE_LIMIT / 8 + size / 8 - 1)) as i32
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Symbol {
    Func(Func),
    Extern(Extern),
    Routine(Routine),
    Helper(Helper),
    Shim(Shim),
    /// A function of libm that Cranelift calls where the CPU has no instruction.
    Library(&'static str),
    Data(Data),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Data {
    Text(Text),
    Table(Table),
    Elements(Table),
    Globals,
    Program,
    Runs,
    StackMaps,
    Sites,
    Paths,
    Traces,
    ProfileHeader,
    ProfilePath,
    CodeTable,
}

/// The runtime's functions that the back end calls, and IR does not name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Helper {
    Main,
    Enter,
    Leave,
    CallC,
    ReturnFromC,
    Unload,
    Panic,
    Exit,
    Refill,
    Allocate,
    NewBuffer,
    Grow,
    Copy,
    Move,
    Fill,
    Wipe,
    TextFromBytes,
    TextFromBytesIn,
    TakeTextIn,
    ConcatIn,
    FlipCaseIn,
    RecordTime,
    RecordAllocations,
}

/// The small functions that the back end writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Shim {
    /// C's `main`.
    Entry,
    /// What the runtime calls to initialize the globals and to run `main`.
    Init,
    Main,
    Export(Func),
    /// Calls a C function, and lets other threads run Kelvin code meanwhile.
    CallC(Extern),
    /// What the loader calls as it removes the object from the process.
    Unload,
    /// Adds the program to the arguments of `kelvin_panic`, so that each site need not.
    Panic,
    /// Takes a buffer that starts with the address of a `ThroughMemory` shim, and calls that without disturbing any
    /// register. Saving them all takes 400 bytes of code, so there is only one of these.
    Preserving,
    /// Makes a call with the arguments in the rest of the buffer, and leaves the results there.
    ThroughMemory(Destination),
}

/// Whatever can be called.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Destination {
    Func(Func),
    Extern(Extern),
    /// The same through [`Shim::CallC`].
    ExternOutOfTurn(Extern),
    Routine(Routine),
    Helper(Helper),
    /// The first argument is the address.
    Indirect(Sig),
}

impl Destination {
    pub fn symbol(self) -> Result<Symbol, Sig> {
        match self {
            Destination::Func(func) => Ok(Symbol::Func(func)),
            Destination::Extern(callee) => Ok(Symbol::Extern(callee)),
            Destination::ExternOutOfTurn(callee) => Ok(Symbol::Shim(Shim::CallC(callee))),
            Destination::Routine(routine) => Ok(Symbol::Routine(routine)),
            Destination::Helper(helper) => Ok(Symbol::Helper(helper)),
            Destination::Indirect(sig) => Err(sig),
        }
    }
}

impl Helper {
    /// The name after `kelvin_`, and how many words it takes and returns.
    fn declaration(self) -> (&'static str, usize, usize) {
        match self {
            Helper::Main => ("main", 3, 1),
            Helper::Enter => ("enter", 2, 0),
            Helper::Leave => ("leave", 0, 0),
            Helper::CallC => ("call_c", 1, 0),
            Helper::ReturnFromC => ("return_from_c", 1, 0),
            Helper::Unload => ("unload", 1, 0),
            Helper::Panic => ("panic", 5, 0),
            Helper::Exit => ("exit", 1, 0),
            Helper::Refill => ("refill", 1, 0),
            Helper::Allocate => ("allocate", 2, 1),
            Helper::NewBuffer => ("new_buffer", 2, 1),
            Helper::Grow => ("grow", 3, 0),
            Helper::Copy => ("copy", 3, 0),
            Helper::Move => ("move", 3, 0),
            Helper::Fill => ("fill", 3, 0),
            Helper::Wipe => ("wipe", 2, 0),
            Helper::TextFromBytes => ("text_from_bytes", 2, 1),
            Helper::TextFromBytesIn => ("text_from_bytes_in", 3, 1),
            Helper::TakeTextIn => ("take_text_in", 1, 2),
            Helper::ConcatIn => ("concat_in", 5, 1),
            Helper::FlipCaseIn => ("flip_case_in", 4, 1),
            Helper::RecordTime => ("record_time", 0, 0),
            Helper::RecordAllocations => ("record_allocations", 0, 0),
        }
    }
}

pub fn library_symbol(call: LibCall) -> Option<Symbol> {
    match call {
        LibCall::FloorF64 => Some(Symbol::Library("floor")),
        LibCall::CeilF64 => Some(Symbol::Library("ceil")),
        _ => None,
    }
}

pub fn clif_type(ty: Type) -> clif::Type {
    match ty {
        Type::Int | Type::Ref | Type::Code => types::I64,
        Type::Float => types::F64,
        Type::Bool => types::I8,
        Type::Vector(Lanes::I8) => types::I8X16,
        Type::Vector(Lanes::I16) => types::I16X8,
        Type::Vector(Lanes::I32) => types::I32X4,
        Type::Vector(Lanes::I64) => types::I64X2,
        Type::Vector(Lanes::F64) => types::F64X2,
    }
}

fn signature(convention: CallConv, params: &[Type], results: &[Type]) -> clif::Signature {
    let abi = |types: &[Type]| types.iter().map(|&ty| AbiParam::new(clif_type(ty))).collect();
    clif::Signature { params: abi(params), returns: abi(results), call_conv: convention }
}

/// Kelvin functions use the `tail` convention, which allows tail calls and returns up to eight words in registers.
pub fn kelvin_signature(of: &Signature) -> clif::Signature {
    signature(CallConv::Tail, &of.params, &of.results)
}

impl Unit<'_> {
    /// A C function of this many words.
    pub(super) fn c_words(&self, params: usize, results: usize) -> clif::Signature {
        signature(self.target.isa.default_call_conv(), &vec![Type::Int; params], &vec![Type::Int; results])
    }

    pub(super) fn export_of(&self, func: Func) -> &CSignature {
        self.module.functions[func].export.as_ref().expect("the function is exported")
    }

    pub(super) fn signature_of(&self, symbol: Symbol) -> clif::Signature {
        let c = self.target.isa.default_call_conv();
        match symbol {
            Symbol::Func(func) => kelvin_signature(&self.module.functions[func].signature),
            Symbol::Extern(callee) | Symbol::Shim(Shim::CallC(callee)) => {
                self.extern_signature(&self.module.decls.externs[callee])
            }
            Symbol::Routine(routine) => signature(c, routine.types().0, routine.types().1),
            Symbol::Helper(helper) => self.c_words(helper.declaration().1, helper.declaration().2),
            Symbol::Library(_) => signature(c, &[Type::Float], &[Type::Float]),
            Symbol::Shim(Shim::Entry) => self.c_words(2, 1),
            Symbol::Shim(Shim::Init | Shim::Unload) => self.c_words(0, 0),
            Symbol::Shim(Shim::Main) => self.c_words(0, 1),
            Symbol::Shim(Shim::Export(func)) => {
                self.c_signature(&self.export_of(func).params, self.export_of(func).result)
            }
            Symbol::Shim(Shim::Panic) => self.c_words(4, 0),
            Symbol::Shim(Shim::Preserving) => signature(CallConv::PreserveAll, &[Type::Ref], &[]),
            Symbol::Shim(Shim::ThroughMemory(_)) => self.c_words(1, 0),
            Symbol::Data(data) => unreachable!("{data:?} is not a function"),
        }
    }

    /// A name of ours holds a dot, which keeps it apart from every C name.
    pub(super) fn name_of(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Func(func) => format!("kel.{}", self.module.functions[func].name),
            Symbol::Extern(callee) => self.module.decls.externs[callee].symbol.clone(),
            Symbol::Routine(routine) => format!("kelvin_{}", routine.name()),
            Symbol::Helper(helper) => format!("kelvin_{}", helper.declaration().0),
            Symbol::Library(name) => name.into(),
            Symbol::Shim(Shim::Entry) => self.program.entry_symbol.clone().unwrap_or("main".into()),
            Symbol::Shim(Shim::Export(func)) => self.export_of(func).symbol.clone(),
            Symbol::Shim(Shim::CallC(callee)) => format!("call.{}", self.name_of(Symbol::Extern(callee))),
            Symbol::Shim(Shim::ThroughMemory(destination)) => {
                format!("cold.{}", destination.symbol().map_or_else(|sig| sig.to_string(), |to| self.name_of(to)))
            }
            Symbol::Shim(shim) => format!("shim.{shim:?}").to_lowercase(),
            Symbol::Data(Data::Runs) => "kelvin_runs".into(),
            Symbol::Data(Data::Text(text)) => format!("data.{text}"),
            Symbol::Data(Data::Table(table)) => format!("data.{table}"),
            Symbol::Data(Data::Elements(table)) => format!("data.{table}.elements"),
            Symbol::Data(data) => format!("data.{data:?}").to_lowercase(),
        }
    }
}
