//! Passes that only an instrumented build needs.

pub mod batch;
pub mod observe;
pub mod tally;
