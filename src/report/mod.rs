//! Decisions and profiles, for people and for scripts.

mod explain;
mod page;
mod profile;
mod verdicts;

pub use explain::{explain_json, explain_text, highlights};
pub use page::Page;
pub use profile::*;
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

/// A name or path with its control characters spelled out, so that it cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
