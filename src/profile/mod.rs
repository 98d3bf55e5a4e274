//! Profiles: what is counted, the file that holds the counts, their summary, and matching them to code.
//!
//! `docs/profiles.md` describes the workflow and the file.

mod annotate;
mod counts;
mod file;
mod instrument;
mod shape;
mod summary;
#[cfg(test)]
mod tests;

pub use annotate::{Annotation, CallTargets, annotate};
pub use counts::{FunctionCounts, Profile};
pub use file::{MAGIC, encode_header, encode_slot};
pub use instrument::instrument;
pub use summary::Summary;
