//! The bounds that keep checking finite. `docs/limits.md` lists them.

/// How many template instances may lead one to another.
pub const MAX_TEMPLATE_DEPTH: u32 = 100;

/// The most instances of generic functions, and the most of generic structs and enums.
pub const MAX_INSTANCES: usize = 50_000;

/// The most parts in one type, written out in full: `(int, [str])` has four. Also the most that one value holds in place.
pub const MAX_TYPE_SIZE: u32 = 10_000;

/// The most bytes that `+` may produce in all the constants of a program.
pub const MAX_CONSTANT_TEXT: usize = 64 << 20;

/// The most tables in all the constants of a program, each row of a nested one included.
pub const MAX_TABLES: usize = 100_000;

/// The most parts in all the elements of those tables.
pub const MAX_TABLE_PARTS: usize = 1 << 22;

/// How many patterns the search for a missing case may copy, in one `match`.
pub const MAX_COVERAGE_STEPS: usize = 20_000_000;
