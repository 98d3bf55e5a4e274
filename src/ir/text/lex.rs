//! Splits IR text into lines of tokens.

use std::ops::Range;

use super::spelling::is_word_char;
use super::{ParseError, Parsed};

#[derive(Clone, PartialEq, Debug)]
pub enum Kind<'t> {
    /// A name, a keyword or a number.
    Word(&'t str),
    Quoted(Vec<u8>),
    Symbol(&'static str),
}

pub struct Token<'t> {
    pub kind: Kind<'t>,
    pub range: Range<usize>,
}

const SYMBOLS: [&str; 12] = ["->", "(", ")", "{", "}", ",", ":", "=", "@", "&", "$", "*"];

/// No line is empty. A `{` ends its line and a `}` has its own, so a short item may be written on one.
pub fn lex(text: &str) -> Parsed<Vec<Vec<Token<'_>>>> {
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut end_line = |line: &mut Vec<_>| {
        if !line.is_empty() {
            lines.push(std::mem::take(line));
        }
    };
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if first == ';' {
            start += rest.find('\n').unwrap_or(rest.len());
        } else if first.is_whitespace() || first == '\u{feff}' {
            start += first.len_utf8();
            if first == '\n' {
                end_line(&mut line);
            }
        } else {
            let (kind, length) = token(rest, first)
                .map_err(|(range, message)| ParseError::new(start + range.start..start + range.end, message))?;
            if first == '}' {
                end_line(&mut line);
            }
            line.push(Token { kind, range: start..start + length });
            start += length;
            if matches!(first, '{' | '}') {
                end_line(&mut line);
            }
        }
    }
    end_line(&mut line);
    Ok(lines)
}

/// A token and its length, or a mistake and where in the rest of the text it is.
type Lexed<'t> = Result<(Kind<'t>, usize), (Range<usize>, &'static str)>;

fn token(rest: &str, first: char) -> Lexed<'_> {
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        Ok((Kind::Symbol(symbol), symbol.len()))
    } else if first == '"' {
        quoted(rest)
    } else if first == '-' || is_word_char(first) {
        // Signs and hyphens belong to words such as `-1`, `1e+9` and `kelvin-ir`.
        let continues =
            |&(index, c): &(usize, char)| is_word_char(c) || c == '+' || (c == '-' && !rest[index..].starts_with("->"));
        let length = rest.char_indices().find(|next| !continues(next)).map_or(rest.len(), |(index, _)| index);
        Ok((Kind::Word(&rest[..length]), length))
    } else {
        Err((0..first.len_utf8(), "unexpected character"))
    }
}

fn quoted(rest: &str) -> Lexed<'_> {
    let source = rest.as_bytes();
    let hex = |digit: u8| char::from(digit).to_digit(16).expect("it is a hex digit") as u8;
    let mut bytes = Vec::new();
    let mut next = 1;
    loop {
        let (byte, length) = match source[next..] {
            [] | [b'\n', ..] => return Err((0..next, "this string has no closing quote")),
            [b'"', ..] => return Ok((Kind::Quoted(bytes), next + 1)),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (hex(high) << 4 | hex(low), 4)
            }
            [b'\\', ..] => return Err((next..next + 1, r#"the escapes are \n, \t, \", \\ and \xHH"#)),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        next += length;
    }
}
