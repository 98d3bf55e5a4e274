//! Kelvin: a small, safe language with coroutines, and its profile-guided optimizing compiler.
//!
//! [`compile`] takes a program as a string, and [`main`] is the whole `kelvin` command.
//!
//! ```
//! let program = kelvin::compile(
//!     r#"
//!     import "std/text";
//!     fn main() { println("hello, ", to_upper(args()[0])); }
//!     "#,
//! )?;
//! assert_eq!(program.interpret(&["world"], b"")?.stdout, b"hello, WORLD\n");
//! # Ok::<(), kelvin::Error>(())
//! ```
//!
//! `docs/architecture.md` is the map of the source.

#![warn(missing_docs)]

mod analysis;
mod backend;
mod bench;
mod check;
mod cli;
mod decide;
#[cfg(test)]
mod differential;
mod driver;
mod embed;
mod format;
#[cfg(fuzzing)]
pub mod fuzzing;
mod ir;
mod lower;
mod lsp;
mod panics;
mod passes;
mod profile;
mod progress;
mod report;
mod source;
mod syntax;

pub use cli::main;
pub use embed::{Error, Output, Program, Warning, compile};
