//! What passes decide with: knobs, the hotness and size queries, records of decisions, and the gate that bisects them.

mod decision;
pub mod figures;
mod gate;
mod hotness;
mod knobs;
mod source_map;

pub use decision::{Decision, Held, Log, Reason, Slot, Span, by_counts};
pub use gate::Gate;
pub use hotness::{Heat, Hotness};
pub use knobs::{ColdTailCalls, Knobs, unknown_name};
pub use source_map::{Basis, SourceMap};
