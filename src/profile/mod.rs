//! Profiles: what is counted or sampled, the file that holds the counts, their summary, and matching them to code.
//!
//! `docs/profiles.md` describes the workflow, and `docs/profile-format.md` the file.

mod annotate;
pub mod arcs;
mod charged;
mod compare;
mod contexts;
mod counterparts;
mod counts;
mod fate;
mod file;
mod flow_graph;
mod format2;
mod hashes;
mod infer;
mod instrument;
mod layout;
mod lines;
mod loop_counts;
mod matching;
mod merge;
mod min_cost;
mod names;
mod pairing;
#[cfg(unix)]
mod perf;
mod probes;
mod reconcile;
mod renames;
mod repair;
mod sampling;
mod shape;
mod stacks;
mod stops;
mod summary;
#[cfg(test)]
mod tests;
mod trips;

pub use annotate::{Annotation, Change, Fit, annotate};
pub use charged::Work;
pub use compare::{Comparison, compare};
pub use contexts::{copy_functions, direct_calls, drop_stale_contexts};
pub use counts::{FunctionCounts, Kind, Profile};
pub use file::{MAGIC, encode_header, encode_sample_header, encode_slot, is_only_training};
pub use instrument::instrument;
pub use layout::Layout;
pub use lines::{Lines, statements};
pub use loop_counts::keep_loop_counts;
pub use merge::{Sum, merge, normalized};
pub use names::is_library;
#[cfg(unix)]
pub use perf::{Executable, ImportError, Imported, import_perf};
pub use probes::{CallTargets, Growth, Probed, WATCH_BITS, distance};
pub use sampling::{SAMPLE_NANOSECONDS, SAMPLE_SECTION, SampleCounters, Unoptimized};
pub use stacks::{RecordedStack, read_stacks};
pub use summary::{Summary, block_work, function_work};
pub use trips::Trips;
