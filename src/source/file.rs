//! One source file, and the step from an offset to a line and column.

use std::ops::Range;
use std::path::{Path, PathBuf};

/// A file's index in [`Sources`](super::Sources).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);
cranelift_entity::entity_impl!(FileId);

/// A range of bytes, in the offsets that all files share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    /// The empty span where this one starts.
    pub fn before(self) -> Span {
        Span { start: self.start, end: self.start }
    }

    /// The empty span where this one ends.
    pub fn after(self) -> Span {
        Span { start: self.end, end: self.end }
    }
}

/// A place as people name it. Lines and columns count from 1, and columns count code points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

/// How often the running count of code points is stored. It bounds the work to find a column, however long the line.
const STRIDE: usize = 64;

pub struct File {
    display_path: String,
    stable_name: String,
    real_path: Option<PathBuf>,
    text: String,
    base: u32,
    line_starts: Vec<u32>,
    /// The number of code points before each multiple of `STRIDE`. Empty for ASCII, where it is the offset.
    code_points: Vec<u32>,
}

impl File {
    pub(super) fn new(display: String, stable: String, real_path: Option<PathBuf>, text: String, base: u32) -> File {
        let line_ends = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(line_ends).collect();
        let mut code_points = Vec::new();
        if !text.is_ascii() {
            let mut total = 0;
            code_points.push(total);
            for chunk in text.as_bytes().chunks(STRIDE) {
                total += count_code_points(chunk);
                code_points.push(total);
            }
        }
        File { display_path: display, stable_name: stable, real_path, text, base, line_starts, code_points }
    }

    /// The path as the user would type it, for messages and panics.
    pub fn display_path(&self) -> &str {
        &self.display_path
    }

    /// The path from the root file's folder, which stays the same when the project moves. Profiles use it.
    pub fn stable_name(&self) -> &str {
        &self.stable_name
    }

    /// Where the file was read from, with links resolved. `None` for text that the compiler carries.
    pub fn real_path(&self) -> Option<&Path> {
        self.real_path.as_deref()
    }

    /// The contents, without a byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of a range of [`text`](Self::text).
    pub fn span(&self, range: Range<usize>) -> Span {
        Span { start: self.base + range.start as u32, end: self.base + range.end as u32 }
    }

    /// The range of [`text`](Self::text) that a span covers, cut back to whole characters of this file.
    pub fn range(&self, span: Span) -> Range<usize> {
        let offset = |at: u32| self.text.floor_char_boundary(at.saturating_sub(self.base) as usize);
        offset(span.start)..offset(span.end.max(span.start))
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// The range of a line, without its line end.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let start = self.line_starts[line as usize - 1] as usize;
        let next = self.line_starts.get(line as usize).map_or(self.text.len(), |&next| next as usize - 1);
        start..next - usize::from(self.text[start..next].ends_with('\r'))
    }

    /// The line and column where a span starts.
    pub fn line_and_column(&self, span: Span) -> (u32, u32) {
        let offset = self.range(span).start;
        let line = self.line_starts.partition_point(|&start| start as usize <= offset);
        let line_start = self.line_starts[line - 1] as usize;
        (line as u32, self.code_points_before(offset) - self.code_points_before(line_start) + 1)
    }

    fn code_points_before(&self, offset: usize) -> u32 {
        match self.code_points.get(offset / STRIDE) {
            Some(stored) => stored + count_code_points(&self.text.as_bytes()[offset / STRIDE * STRIDE..offset]),
            None => offset as u32,
        }
    }
}

/// Counts the bytes that do not continue a UTF-8 sequence.
fn count_code_points(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u32
}
