//! IR to an object file. This is the only folder that knows Cranelift's code generator. The passes know the target by the
//! [`Machine`](crate::decide::Machine) that it gives them.
//!
//! Cranelift only selects instructions and allocates registers: its own optimizer is off, since it moves code without
//! knowing what is hot. The IR must have no coroutines left.

mod abi;
mod allocation;
mod arithmetic;
mod bytes;
mod c_calls;
mod calls;
mod compile;
mod control;
mod data;
mod disassemble;
mod dwarf;
mod emitter;
mod instructions;
mod kept;
mod loading;
mod memory;
mod needs;
mod object;
mod roots;
mod samples;
mod sections;
mod shims;
mod spans;
mod stack_maps;
mod switch;
mod target;
mod temporaries;
mod traces;
mod vectors;
mod x86;

pub use disassemble::{Disassembly, disassemble};
pub use sections::PROGRAM_COMMENT;
pub use target::Target;
pub use traces::Subject;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::analysis::Effects;
use crate::decide::Knobs;
use crate::ir::{Func, Module};
use crate::progress;
use abi::Symbol;
use compile::Compiled;
use data::Sites;
use needs::Needs;
use temporaries::Temporaries;

/// What the object needs besides the IR.
#[derive(Clone, Default)]
pub struct Program {
    /// The functions that have bodies, in the order that they are to lie in.
    pub order: Vec<Func>,
    /// The C name of the entry point, if not `main`.
    pub entry_symbol: Option<String>,
    pub alloc_stats: bool,
    /// It is linked with nothing but the runtime and the C library, so the name of an `extern fn` says what it does.
    pub links_only_c_library: bool,
    /// How a profile of this build starts, if it is instrumented or sampling.
    pub profile_header: Option<Vec<u8>>,
    pub profile_path: Option<Vec<u8>>,
    /// The program samples itself as it runs.
    pub is_sampling: bool,
    /// How a sampled profile of this build starts, to be kept with the debug information.
    pub sample_header: Option<Vec<u8>>,
    /// Write DWARF, with source paths that are relative to this folder.
    pub debug_folder: Option<PathBuf>,
    /// Where it finds the standard library's files.
    pub library_folder: Option<PathBuf>,
    pub recording: Option<Recording>,
    pub knobs: Knobs,
    /// It was built at `-O1` or above.
    pub is_optimized: bool,
    /// The pass `layout` has run, so blocks may be ordered by their counts.
    pub is_laid_out: bool,
    /// Run Cranelift's verifier too.
    pub verify: bool,
}

/// When a program records its call stack, for `kelvin profile time` or `alloc`.
#[derive(Clone, Copy, PartialEq)]
pub enum Recording {
    Time,
    Allocations,
}

pub struct Traced {
    pub object: Vec<u8>,
    pub frames: Vec<Subject>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    /// Cranelift's IR, as it is handed over.
    Clif,
    /// Machine instructions, as they are in the object.
    Assembly,
}

/// A bug in the compiler, or a limit of Cranelift.
#[derive(Debug)]
pub struct Error {
    pub function: Option<String>,
    pub message: String,
}

/// What the code of every function is made from.
struct Unit<'a> {
    module: &'a Module,
    target: &'a Target,
    program: &'a Program,
    effects: Effects,
    needs: Needs,
    sites: Sites,
    temporaries: Temporaries,
    listing: Option<Listing>,
}

pub fn emit_traced(module: &Module, target: &Target, program: &Program) -> Result<Traced, Error> {
    let unit = Unit::new(module, target, program, None);
    object::write(&unit, &unit.compile_all()?).map_err(|message| Error { function: None, message })
}

pub fn emit_listing(module: &Module, target: &Target, program: &Program, listing: Listing) -> Result<String, Error> {
    let unit = Unit::new(module, target, program, Some(listing));
    let section = |code: &Compiled| {
        let text = if listing == Listing::Clif { code.clif.clone() } else { disassemble::text(&unit, code) };
        format!("; {}\n{text}\n", unit.name_of(code.symbol))
    };
    Ok(unit.compile_all()?.iter().map(section).collect())
}

impl<'a> Unit<'a> {
    fn new(module: &'a Module, target: &'a Target, program: &'a Program, listing: Option<Listing>) -> Unit<'a> {
        let (effects, needs) = (Effects::new(module), Needs::new(module, program));
        let temporaries =
            if program.is_optimized { Temporaries::new(module, &effects.calls) } else { Temporaries::default() };
        Unit { module, target, program, effects, needs, sites: Sites::new(module), temporaries, listing }
    }

    /// The program's functions, and then the shims that C or those functions call.
    fn compile_all(&self) -> Result<Vec<Compiled>, Error> {
        let mut code = self.compile(self.program.order.iter().map(|&func| Symbol::Func(func)).collect())?;
        let called = code.iter().flat_map(|code| &code.relocations).map(|relocation| relocation.target);
        let shims: BTreeSet<Symbol> = called.flat_map(shims::behind).collect();
        code.extend(self.compile(shims::entry_points(self).map(Symbol::Shim).chain(shims).collect())?);
        Ok(code)
    }

    fn compile(&self, symbols: Vec<Symbol>) -> Result<Vec<Compiled>, Error> {
        let (started, total) = (AtomicUsize::new(0), symbols.len());
        let compile = |scratch: &mut compile::Scratch, symbol| {
            progress::show_step("back end", started.fetch_add(1, Ordering::Relaxed), total);
            compile::compile(self, symbol, scratch)
        };
        let compiled: Vec<_> = symbols.into_par_iter().with_min_len(2).map_init(Default::default, compile).collect();
        // In order, so that the error does not depend on the threads.
        compiled.into_iter().collect()
    }
}
