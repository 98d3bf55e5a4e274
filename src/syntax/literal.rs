//! The values of literals. Each function takes the text of a token of its kind, and that token's span.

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
    let message = match string(text, span)?[..] {
        [byte] => return Ok(byte),
        [_, ..] if inside.chars().count() == 1 => format!("`{inside}` is not ASCII, so it does not fit in one `byte`"),
        _ => "single quotes hold exactly one character".to_owned(),
    };
    let (open, close) = (Span { end: span.start + 1, ..span }, Span { start: span.end - 1, ..span });
    Err(Diagnostic::error(span, message).fix_all("a `str` has double quotes", &[(open, "\""), (close, "\"")]))
}

pub fn string(text: &str, span: Span) -> Result<Vec<u8>, Diagnostic> {
    let mut rest = &text[1..text.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let Some((byte, length)) = escape(escaped) else {
            return Err(bad_escape(escaped, span.end - escaped.len() as u32 - 2));
        };
        bytes.push(byte);
        rest = &escaped[length..];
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
    let letter = text.chars().next().unwrap_or('\\');
    let span = Span { start: backslash, end: backslash + 1 + letter.len_utf8() as u32 };
    if letter == 'x' {
        return Diagnostic::error(span, "`\\x` needs two hexadecimal digits, as in `\\x41`");
    }
    let error = Diagnostic::error(span, format!("unknown escape `\\{letter}`"))
        .note(r#"the escapes are \n \r \t \0 \\ \" \' and \xHH"#);
    match letter {
        'u' => error.help("write the character itself; source files are UTF-8"),
        _ => error.fix("for a backslash, write two", span.before(), "\\"),
    }
}
