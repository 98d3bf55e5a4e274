//! Kelvin: a small, safe language with coroutines, and its profile-guided optimizing compiler.
//!
//! The library is the `kelvin` command. `docs/architecture.md` is the map of its source.

mod analysis;
mod backend;
mod bench;
mod check;
mod cli;
mod decide;
#[cfg(test)]
mod differential;
mod driver;
#[cfg(fuzzing)]
pub mod fuzzing;
mod ir;
mod lower;
mod passes;
mod profile;
mod report;
mod source;
mod syntax;

pub use cli::main;
