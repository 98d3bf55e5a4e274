//! The SSA intermediate representation: its data, builder, text and JSON forms, verifier and interpreter.
//!
//! Values are machine scalars and vectors; tuples, optionals, enums, strings and closures are spread over several. Memory keeps
//! its meaning: every access names a [`Field`], and two accesses can only alias if they name the same one, or
//! fields of a [frame](RecordKind::Frame) that share bytes. `docs/ir.md` is the reference.

mod backtrace;
mod builder;
mod cfg;
mod dominators;
mod eval;
mod fresh_names;
mod function;
mod interp;
pub mod json;
mod loops;
mod module;
mod op;
mod origins;
mod parallel;
mod replacements;
mod rewrite;
mod routine;
mod ssa;
mod tables;
#[cfg(test)]
pub mod testing;
mod text;
mod training;
mod types;
mod variables;
mod vector;
mod verify;

pub use backtrace::{ChainSlot, ShownFrame, Suspends, is_library};
pub use builder::Builder;
pub use cfg::{Cfg, Incoming};
pub use dominators::Dominators;
pub use function::*;
#[cfg(test)]
pub use interp::interpret_collecting;
pub use interp::{Host, InterpretError, Outcome, interpret, write_file};
pub use loops::Loops;
pub use module::*;
pub use op::*;
pub use origins::{Origin, Origins, SourceFrame, Written};
pub use parallel::in_parallel;
pub use replacements::Replacements;
pub use rewrite::{Rewrite, Rewriter};
pub use routine::{Routine, Sink};
pub use ssa::restore_ssa;
pub use tables::{TABLE_CAPACITY, TableData, TableImage};
pub use text::{FunctionPrinter, Numbering, parse, print, print_function, print_header};
pub use training::*;
pub use types::*;
pub use variables::{ShownType, VARIABLES, Variable, Variables};
pub use vector::{Bulk, Lanes, Vector, Wide};
pub use verify::{MAX_COUNT, VerifyError, verify, verify_flow, verify_function};
