//! A small edit to a benchmark, to measure what an out-of-date profile is worth.
//!
//! It puts a new branch before the hottest statement of the hottest function. That splits the block that matters most,
//! and adds a test whose odds the old profile cannot know. The branch is never taken, so the output stays the same.

use std::path::{Path, PathBuf};

use crate::driver::{self, Error};
use crate::profile::Profile;
use crate::source::Sources;

const STATEMENT: &str = "if added_by_the_edit < 0 { added_by_the_edit += 1; } ";
const GLOBAL: &str = "\nvar added_by_the_edit = args().len();\n";

/// One of a program's files, and its text with the edit. It stays in memory, so its imports are found as before.
pub struct Edit {
    path: PathBuf,
    text: String,
}

impl Edit {
    /// The profile is of the program as it is.
    pub fn new(root: &Path, profile: &Profile) -> Result<Edit, Error> {
        let mut sources = Sources::on_disk();
        driver::front_end(&mut sources, root, true)?;
        let files: Vec<_> = sources.files().map(|(_, file)| file).collect();
        let edit = || {
            let (index, (line, column)) = hottest_statement(profile, |index| files[index].real_path().is_some())?;
            let (before, after) = files[index].text().split_at(offset_of(files[index].text(), line, column)?);
            Some(Edit { path: files[index].real_path()?.into(), text: [before, STATEMENT, after, GLOBAL].concat() })
        };
        edit().ok_or_else(|| Error::Input(format!("`{}` has no statement to edit", root.display())))
    }

    pub fn sources(&self) -> Sources {
        Sources::on_disk_with([(self.path.clone(), self.text.as_str().into())])
    }
}

/// Its file, line and column, outside the standard library.
fn hottest_statement(profile: &Profile, is_own: impl Fn(usize) -> bool) -> Option<(usize, (u32, u32))> {
    let own = profile.functions().filter(|counts| !counts.shape.synthetic && is_own(counts.shape.file as usize));
    let hottest = own.max_by(|a, b| a.work().total_cmp(&b.work()))?;
    let blocks = hottest.shape.blocks.iter().zip(&hottest.blocks);
    let (_, place) =
        blocks.filter_map(|(block, count)| Some((count, *block.statements.iter().rfind(|it| it.1 > 0)?))).max()?;
    Some((hottest.shape.file as usize, place))
}

fn offset_of(text: &str, line: u32, column: u32) -> Option<usize> {
    let start: usize = text.split_inclusive('\n').take(line.checked_sub(1)? as usize).map(str::len).sum();
    Some(start + text[start..].char_indices().nth(column.checked_sub(1)? as usize)?.0)
}
