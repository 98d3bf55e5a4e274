//! Decisions and profiles, for people and for scripts.

mod bounds;
mod caveats;
mod changes;
mod costs;
mod explain;
mod focus;
mod page;
mod profile;
mod slots;
#[cfg(unix)]
pub mod spreadsheet;
mod table;
mod verdicts;

pub use changes::{Change, changes};
pub use costs::Costs;
pub use explain::{changes_json, changes_text, explain_json, explain_text, headline, highlights};
pub use focus::Focus;
pub use page::Page;
pub use profile::*;
pub use table::{Column, table};
pub use verdicts::{Verdict, verdicts};

use anstyle::{AnsiColor, Style};

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const DONE: Style = AnsiColor::Green.on_default().bold();
const REFUSED: Style = AnsiColor::Yellow.on_default().bold();

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A share of the work, from 0 to 1. The page gets its figure from here too.
fn work_share(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// How much of a profile matches the source. It is rounded down, so that only all is 100%.
pub fn matched_share(share: f64) -> String {
    format!("{}%", crate::decide::figures::percent(share).floor())
}
