//! Passes that remove loads, stores and objects, or choose how objects lie in memory.

pub mod capacity;
pub mod carry;
pub mod defer;
pub mod dse;
pub mod fields;
pub mod flatten;
pub mod initialize;
pub mod partition;
pub mod pre;
pub mod presize;
pub mod room;
pub mod sroa;
pub mod stack;
