//! What passes decide with: knobs, the description of the target, the hotness and size queries, records of decisions, and
//! the gate that bisects them.

mod decision;
pub mod figures;
mod gate;
mod hotness;
mod knobs;
mod machine;
mod source_map;

pub use decision::{Decision, Held, Log, Reason, Slot, Span, by_counts};
pub use gate::Gate;
pub use hotness::{Heat, Hotness};
pub use knobs::{ColdTailCalls, Knobs};
pub use machine::{Class, Machine, Registers, VectorUnit};
pub use source_map::{Basis, OriginalCheck, SourceMap};
