//! The bounds that keep checking finite. `docs/limits.md` lists them.

/// How many template instances may lead one to another.
pub const MAX_TEMPLATE_DEPTH: u32 = 100;

/// The most instances of generic functions, and the most of generic structs and enums.
pub const MAX_INSTANCES: usize = 50_000;

/// The most parts in one type, written out in full: `(int, [str])` has four.
pub const MAX_TYPE_SIZE: u32 = 10_000;

/// The most bytes that `+` may produce in all the constants of a program.
pub const MAX_CONSTANT_TEXT: usize = 64 << 20;
