//! Global code motion (Click, 1995): each instruction runs in the block with the lowest count, of those where it may.
//!
//! Those blocks lie on a path down the dominator tree, from where its operands are ready to where its uses part. Above
//! its own block only the preheader of a loop can run less often, which is what `hoist.rs` tries, within the registers
//! that `budget.rs` finds. `sink.rs` tries the blocks below.

mod budget;
mod hoist;
mod sink;

pub use hoist::hoist;
pub use sink::sink;
