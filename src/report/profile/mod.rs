//! What the `kelvin profile` commands print.

mod check;
mod coverage;
mod diff;
mod probes;
mod show;

pub(super) use check::check_facts;
pub use check::{check_json, check_text};
pub use coverage::{coverage_text, profile_lcov};
pub use diff::{diff_json, diff_text};
pub use show::{profile_json, profile_text};

/// The most rows in a table for people. JSON has them all.
const MAX_ROWS: usize = 10;
