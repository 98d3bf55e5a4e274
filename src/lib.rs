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
// The playground has no command line, and so leaves much unused.
#![cfg_attr(target_family = "wasm", allow(unused))]

mod analysis;
mod backend;
#[cfg(unix)]
mod bench;
mod check;
#[cfg(unix)]
mod cli;
mod clock;
#[cfg(unix)]
mod course;
mod decide;
#[cfg(test)]
mod differential;
mod driver;
#[cfg(unix)]
mod embed;
#[cfg(unix)]
mod format;
#[cfg(fuzzing)]
pub mod fuzzing;
mod ir;
mod lower;
#[cfg(unix)]
mod lsp;
mod panics;
mod passes;
#[cfg(any(test, target_family = "wasm"))]
mod playground;
mod profile;
mod progress;
mod random;
mod report;
mod source;
mod syntax;

#[cfg(unix)]
pub use cli::main;
#[cfg(unix)]
pub use embed::{Error, Output, Program, Warning, compile};
