//! What passes decide with: knobs, the hotness and size queries, records of decisions, and the gate that bisects them.

mod decision;
mod gate;
mod hotness;
mod knobs;
mod source_map;

pub use decision::{Decision, Log, Slot};
pub use gate::Gate;
pub use hotness::{Heat, Hotness};
pub use knobs::{ColdTailCalls, Knobs, unknown_name};
pub use source_map::SourceMap;
