//! The values of literals. Each function takes the text of a token of its kind, and that token's span.

use super::strings::LONG_QUOTE;
use crate::source::{Diagnostic, Span};

pub fn int(text: &str, span: Span) -> Result<i64, Diagnostic> {
    let digits = text.replace('_', "");
    let radix = match digits.get(..2) {
        Some("0x") => 16,
        Some("0b") => 2,
        _ => {
            return digits.parse().map_err(|_| {
                Diagnostic::error(span, "this number is too large for an `int`")
                    .note(format!("the largest `int` is {}", i64::MAX))
            });
        }
    };
    let bits = u64::from_str_radix(&digits[2..], radix);
    bits.map(u64::cast_signed).map_err(|_| Diagnostic::error(span, "this number has more than 64 bits"))
}

/// Whether these are the decimal digits of the smallest `int`, which fit only after a minus sign.
pub fn is_smallest_magnitude(text: &str) -> bool {
    text.len() >= 19 && text.replace('_', "").parse() == Ok(i64::MIN.unsigned_abs())
}

pub fn float(text: &str, span: Span) -> Result<f64, Diagnostic> {
    text.replace('_', "").parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
        Diagnostic::error(span, "this number is too large for a `float`").note("the largest `float` is about 1.8e308")
    })
}

pub fn byte(text: &str, span: Span) -> Result<u8, Diagnostic> {
    let inside = &text[1..text.len() - 1];
    let message = match unescape(inside, span.start + 1, false)?[..] {
        [byte] => return Ok(byte),
        [_, ..] if inside.chars().count() == 1 => format!("`{inside}` is not ASCII, so it does not fit in one `byte`"),
        _ => "single quotes hold exactly one character".to_owned(),
    };
    let (open, close) = (Span { end: span.start + 1, ..span }, Span { start: span.end - 1, ..span });
    Err(Diagnostic::error(span, message).fix_all("a `str` has double quotes", &[(open, "\""), (close, "\"")]))
}

pub fn string(text: &str, span: Span) -> Result<Vec<u8>, Diagnostic> {
    Ok(pieces(&[(text, span)])?.remove(0))
}

/// The bytes of each token of one string. There are several if it has holes.
pub fn pieces(tokens: &[(&str, Span)]) -> Result<Vec<Vec<u8>>, Diagnostic> {
    let (has_holes, last) = (tokens[0].0.starts_with('f'), tokens.len() - 1);
    let quote = if tokens[0].0[usize::from(has_holes)..].starts_with(LONG_QUOTE) { 3 } else { 1 };
    let insides = tokens.iter().enumerate().map(|(index, &(text, span))| {
        let before = if index == 0 { quote + usize::from(has_holes) } else { 1 };
        let after = if index == last { quote } else { 1 };
        (text.get(before..text.len().saturating_sub(after)).unwrap_or_default(), span.start + before as u32)
    });
    let insides: Vec<(&str, u32)> = insides.collect();
    if quote == 1 {
        return insides.into_iter().map(|(text, start)| unescape(text, start, has_holes)).collect();
    }
    let ends = [Span { end: insides[0].1, ..tokens[0].1 }, Span { start: tokens[last].1.end - 3, ..tokens[last].1 }];
    lines(&insides, ends, has_holes)
}

/// The same for the lines between two `"""`. Each loses the indentation of the closing one.
fn lines(insides: &[(&str, u32)], [open, close]: [Span; 2], has_holes: bool) -> Result<Vec<Vec<u8>>, Diagnostic> {
    let is_blank = |line: &str| line.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
    if !insides[0].0.split_once('\n').is_some_and(|(first, _)| is_blank(first)) {
        return Err(Diagnostic::error(open, "the text starts on the line after `\"\"\"`"));
    }
    let Some((_, indent)) = insides[insides.len() - 1].0.rsplit_once('\n').filter(|(_, last)| is_blank(last)) else {
        return Err(Diagnostic::error(close, "the closing `\"\"\"` starts a line of its own"));
    };
    let mut all = Vec::new();
    for (index, &(text, mut start)) in insides.iter().enumerate() {
        let mut bytes = Vec::new();
        for (number, whole) in text.split_inclusive('\n').chain(text.ends_with('\n').then_some("")).enumerate() {
            let line = whole.strip_suffix("\r\n").or(whole.strip_suffix('\n')).unwrap_or(whole);
            let (is_ended, at) = (line.len() < whole.len(), start);
            start += whole.len() as u32;
            if (index, number) == (0, 0) || (index + 1 == insides.len() && !is_ended) {
                continue;
            }
            bytes.extend((number > usize::from(index == 0)).then_some(b'\n'));
            match line.strip_prefix(if number == 0 { "" } else { indent }) {
                Some(kept) => bytes.extend(unescape(kept, at + (line.len() - kept.len()) as u32, has_holes)?),
                None if is_ended && is_blank(line) => {}
                None => {
                    let message = "this line must start with the same indentation as the closing `\"\"\"`";
                    return Err(Diagnostic::error(Span { start: at, end: at }, message).also(close, "it closes here"));
                }
            }
        }
        all.push(bytes);
    }
    Ok(all)
}

/// `start` is where the text starts. Among holes, a brace is written twice.
fn unescape(text: &str, start: u32, has_holes: bool) -> Result<Vec<u8>, Diagnostic> {
    let (mut rest, mut bytes) = (text, Vec::with_capacity(text.len()));
    while let Some(at) = rest.bytes().position(|byte| byte == b'\\' || (has_holes && matches!(byte, b'{' | b'}'))) {
        bytes.extend_from_slice(&rest.as_bytes()[..at]);
        let (mark, after, place) =
            (rest.as_bytes()[at], &rest[at + 1..], start + (text.len() - rest.len() + at) as u32);
        let (byte, length) = match mark {
            b'\\' => escape(after).ok_or_else(|| bad_escape(after, place))?,
            _ if after.as_bytes().first() == Some(&mark) => (mark, 1),
            _ => {
                let span = Span { start: place, end: place + 1 };
                return Err(Diagnostic::error(span, "this `}` closes no hole").fix(
                    "for a brace, write two",
                    span,
                    "}}",
                ));
            }
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(bytes)
}

/// The byte that the text after a backslash stands for, and how much of the text that took.
fn escape(text: &str) -> Option<(u8, usize)> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    Some(match *text.as_bytes() {
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'0', ..] => (0, 1),
        [same @ (b'\\' | b'"' | b'\''), ..] => (same, 1),
        [b'x', high, low, ..] => (digit(high)? << 4 | digit(low)?, 3),
        _ => return None,
    })
}

fn bad_escape(text: &str, backslash: u32) -> Diagnostic {
    let Some(letter) = text.chars().next() else {
        let span = Span { start: backslash, end: backslash + 1 };
        return Diagnostic::error(span, "this `\\` escapes nothing")
            .help("write `\\\\` for a backslash, and `{{` for a brace");
    };
    let span = Span { start: backslash, end: backslash + 1 + letter.len_utf8() as u32 };
    if letter == 'x' {
        return Diagnostic::error(span, "`\\x` needs two hexadecimal digits, as in `\\x41`");
    }
    let error = Diagnostic::error(span, format!("unknown escape `\\{letter}`"))
        .note(r#"the escapes are \n \r \t \0 \\ \" \' and \xHH"#);
    match letter {
        'u' => error.help("write the character itself, or its bytes in UTF-8, as in `\\xc3\\xa9`"),
        _ => error.fix("for a backslash, write two", span.before(), "\\"),
    }
}
