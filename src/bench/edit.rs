//! A small edit to a benchmark, to measure what an out-of-date profile is worth.
//!
//! It puts a new branch before the hottest statement of the hottest function. That splits the block that matters most,
//! and adds a test whose odds the old profile cannot know. The branch is never taken, so the output stays the same.

use std::path::Path;

use crate::driver::{Error, files};
use crate::profile::Profile;

const STATEMENT: &str = "if added_by_the_edit < 0 { added_by_the_edit += 1; } ";
const GLOBAL: &str = "\nvar added_by_the_edit = args().len();\n";

/// Copies the source, with the edit. The profile is of the source as it is.
pub fn write_edited(source: &Path, profile: &Profile, copy: &Path) -> Result<(), Error> {
    let mut text = std::fs::read_to_string(source).map_err(|error| Error::io("read", source, &error))?;
    let offset = hottest_statement(profile).and_then(|(line, column)| offset_of(&text, line, column));
    let offset = offset.ok_or_else(|| Error::Input(format!("`{}` has no statement to edit", source.display())))?;
    text.insert_str(offset, STATEMENT);
    files::write_atomically(copy, (text + GLOBAL).as_bytes(), files::PLAIN)
}

/// In the root file.
fn hottest_statement(profile: &Profile) -> Option<(u32, u32)> {
    let own = profile.functions().filter(|counts| counts.shape.file == 0 && !counts.shape.synthetic);
    let hottest = own.max_by(|a, b| a.work().total_cmp(&b.work()))?;
    let blocks = hottest.shape.blocks.iter().zip(&hottest.blocks);
    blocks.filter_map(|(block, count)| Some((count, *block.statements.last()?))).max().map(|(_, place)| place)
}

fn offset_of(text: &str, line: u32, column: u32) -> Option<usize> {
    let start: usize = text.split_inclusive('\n').take(line.checked_sub(1)? as usize).map(str::len).sum();
    Some(start + text[start..].char_indices().nth(column.checked_sub(1)? as usize)?.0)
}
