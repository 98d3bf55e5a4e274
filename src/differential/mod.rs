//! Differential testing: a random program must behave the same however it is compiled. See `docs/testing.md`.
//!
//! [`generate`] makes a program and [`subject`] finds out what it should do. [`config`] lists the ways to build it,
//! [`compare`] tries them, with [`native`] to run machine code, and [`explain`] cuts a failure down with [`shrink`].
//! [`campaign`] does all that for a range of seeds.

mod backtraces;
mod campaign;
mod compare;
mod config;
mod counts;
mod explain;
mod forms;
mod generate;
mod native;
mod patterns;
mod shrink;
mod subject;
mod tests;

/// The command's own allocator, since a campaign spends most of its time in the compiler.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
