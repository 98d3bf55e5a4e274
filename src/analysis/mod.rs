//! Facts about IR. Each is a value computed from a function or module, and goes stale when that changes.

mod call_graph;
mod colouring;
mod contents;
mod cost;
mod crossing;
mod definitions;
mod demanded_bits;
mod effects;
mod endings;
mod escape;
mod estimate;
mod facts;
mod flow;
mod graph;
mod indexes;
mod interval;
mod known;
mod known_bits;
mod liveness;
mod ranges;
mod stale;
#[cfg(test)]
mod tests;
mod textbook;

pub use call_graph::CallGraph;
pub use colouring::{Colouring, Wish};
pub use contents::{Content, Contents};
pub use cost::{block_size, function_size, inst_size};
pub use crossing::{Crossing, CrossingMethod};
pub use definitions::{Definitions, Site, use_counts};
pub use demanded_bits::demanded_bits;
pub use effects::{Effects, FieldSet};
pub use endings::Endings;
pub use escape::Escapes;
pub use estimate::{add_trace_of_estimates, estimate_branches, estimate_counts};
pub use facts::Facts;
pub use flow::{is_balanced, peak_counts_below, rebalance, scale_counts};
pub use graph::Components;
pub use indexes::only_indexes;
pub use interval::Interval;
pub use known::Known;
pub use known_bits::KnownBits;
pub use liveness::{Liveness, peak_live_values};
pub use ranges::visit_with_facts;
pub use stale::{Access, Clears, Phase, find_clears, pointer_accesses};
