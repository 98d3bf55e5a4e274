//! What the `kelvin profile` commands print.

mod check;
mod diff;
mod lcov;
mod probes;
mod show;

pub(super) use check::check_facts;
pub use check::{check_json, check_text};
pub use diff::{diff_json, diff_text};
pub use lcov::profile_lcov;
pub use show::{profile_json, profile_text};

/// The most rows in a table for people. JSON has them all.
const MAX_ROWS: usize = 10;
