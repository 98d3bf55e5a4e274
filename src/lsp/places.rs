//! Places as the protocol has them: a URI, a line from 0, and a column in UTF-16 code units.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use lsp_types::{Position, Range, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::source::{File, Span};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The one path of a file. A text that is in no file gets a name that no import can lead to.
pub fn path_of(uri: &Uri) -> PathBuf {
    if !uri.as_str().starts_with("file:") {
        return uri.as_str().into();
    }
    let path = PathBuf::from(OsString::from_vec(percent_decode_str(uri.path().as_str()).collect()));
    path.canonicalize().unwrap_or(path)
}

pub fn uri_of(path: &Path) -> Uri {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)).parse().expect("it is escaped")
}

pub fn position(file: &File, offset: usize) -> Position {
    let line = file.line_and_column(file.span(offset..offset)).0;
    Position::new(line - 1, width(&file.text()[file.line_range(line).start..offset]))
}

pub fn width(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

pub fn range(file: &File, span: Span) -> Range {
    let range = file.range(span);
    Range::new(position(file, range.start), position(file, range.end))
}

/// A position past the end of its line or file means that end.
pub fn offset(file: &File, Position { line, character }: Position) -> usize {
    if line >= file.line_count() {
        return file.text().len();
    }
    let (line, mut units) = (file.line_range(line + 1), 0);
    let reaches = |letter: char| {
        units += letter.len_utf16() as u32;
        units > character
    };
    file.text()[line.clone()].find(reaches).map_or(line.end, |at| line.start + at)
}

pub fn changed_lines(old: &str, new: &str) -> Vec<Hunk> {
    Diff::compute(Algorithm::Myers, &InternedInput::new(old, new)).hunks().collect()
}
