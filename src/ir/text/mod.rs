//! The IR as text, which `docs/ir.md` describes. What is printed reads back as the same module.

mod lex;
mod line;
mod parse;
mod parse_body;
mod parse_op;
mod print;
mod print_body;
pub(super) mod spelling;
#[cfg(test)]
mod tests;
mod training;

use std::fmt;
use std::ops::Range;

pub(super) use line::MAX_SIZE;
pub(super) use parse::MAX_COUNTERS;
pub use parse::parse;
pub(super) use parse_body::literal;
pub(super) use print::print_constant;
pub use print::{header as print_header, print, print_function};
pub use print_body::{FunctionPrinter, Numbering};
pub(super) use spelling::type_list;

/// The number on the first line. It goes up when old text would no longer mean the same.
const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Debug)]
pub struct ParseError {
    /// In bytes, on character boundaries within the text.
    pub range: Range<usize>,
    pub message: String,
}

impl ParseError {
    fn new(range: Range<usize>, message: impl Into<String>) -> ParseError {
        ParseError { range, message: message.into() }
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ParseError {}

type Parsed<T = ()> = Result<T, ParseError>;
