//! Where a string ends. The holes of an `f"…"` hold ordinary tokens, so its text is a token on each side of a hole:
//!
//! ```text
//! f"sum {a + b} of {n}."    FormatStart  Name Plus Name  FormatMiddle  Name  FormatEnd
//! ```

use logos::{Lexer, Logos};

use super::token::{Kind, Token};
use crate::source::{Diagnostic, File, Span};

pub const LONG_QUOTE: &str = "\"\"\"";

/// A string whose end has not been reached.
#[derive(Clone, Copy)]
struct Open {
    /// Its first quote, and the index of its first token.
    quote: Span,
    first_token: usize,
    is_long: bool,
    has_holes: bool,
    /// The `{` of the current hole, and how many others are open inside that.
    hole: Span,
    braces: usize,
}

pub struct Strings<'a> {
    file: &'a File,
    /// Outermost first. The lexer is in a hole of each.
    open: Vec<Open>,
    /// How far the current hole is known to lie on one line.
    checked: usize,
}

impl<'a> Strings<'a> {
    pub fn new(file: &'a File) -> Self {
        Strings { file, open: Vec::new(), checked: 0 }
    }

    /// Looks at each thing that the lexer finds, and says whether it was part of a string and has been dealt with.
    pub fn take(
        &mut self,
        next: Option<Result<Kind, ()>>,
        lexer: &mut Lexer<'a, Kind>,
        tokens: &mut Vec<Token>,
    ) -> Result<bool, Diagnostic> {
        if !self.open.is_empty() {
            let passed = &self.file.text()[self.checked..lexer.span().end];
            if next.is_none() || passed.contains('\n') {
                return Err(self.abandon_hole(lexer, tokens));
            }
            self.checked = lexer.span().end;
        }
        let quote = self.file.span(lexer.span());
        match (next, self.open.last_mut()) {
            (Some(Ok(Kind::Str)), _) => {
                let (is_long, has_holes) = (lexer.slice().ends_with(LONG_QUOTE), lexer.slice().starts_with('f'));
                let string = Open { quote, first_token: tokens.len(), is_long, has_holes, hole: quote, braces: 0 };
                return self.text(string, [Kind::Str, Kind::FormatStart], lexer, tokens).map(|()| true);
            }
            (Some(Ok(Kind::CloseBrace)), Some(&mut string @ Open { braces: 0, .. })) => {
                self.open.pop();
                return self.text(string, [Kind::FormatEnd, Kind::FormatMiddle], lexer, tokens).map(|()| true);
            }
            (Some(Ok(Kind::OpenBrace)), Some(string)) => string.braces += 1,
            (Some(Ok(Kind::CloseBrace)), Some(string)) => string.braces -= 1,
            _ => {}
        }
        Ok(false)
    }

    /// Takes text up to the string's end or its next hole, as a token of the first kind or the second.
    fn text(
        &mut self,
        string: Open,
        [at_end, at_hole]: [Kind; 2],
        lexer: &mut Lexer<'a, Kind>,
        tokens: &mut Vec<Token>,
    ) -> Result<(), Diagnostic> {
        let is_in_hole = !self.open.is_empty();
        let Some(length) = text_length(lexer.remainder(), string).filter(|_| !(is_in_hole && string.is_long)) else {
            if is_in_hole {
                return Err(self.abandon_hole(lexer, tokens));
            }
            self.skip(string, lexer.span().end, lexer, tokens);
            let error = Diagnostic::error(string.quote, "this string is not closed");
            return Err(match string.is_long {
                true => error.help("end it with `\"\"\"` on a line of its own"),
                false => {
                    error.note("it ends on the line where it starts; write `\\n`, or use `\"\"\"` for several lines")
                }
            });
        };
        lexer.bump(length);
        let (span, has_hole) = (self.file.span(lexer.span()), lexer.slice().ends_with('{'));
        tokens.push(Token { kind: if has_hole { at_hole } else { at_end }, span });
        self.open.extend(has_hole.then_some(Open { hole: Span { start: span.end - 1, ..span }, ..string }));
        self.checked = lexer.span().end;
        Ok(())
    }

    fn abandon_hole(&mut self, lexer: &mut Lexer<'a, Kind>, tokens: &mut Vec<Token>) -> Diagnostic {
        let (outermost, hole) = (self.open[0], self.open[self.open.len() - 1].hole);
        self.open.clear();
        self.skip(outermost, self.file.range(hole).end, lexer, tokens);
        Diagnostic::error(hole, "this `{` is not closed on its line").help("for a brace in the text, write `{{`")
    }

    /// Makes one invalid token of a string, up to where it was probably meant to end.
    fn skip(&self, string: Open, from: usize, lexer: &mut Lexer<'a, Kind>, tokens: &mut Vec<Token>) {
        let (text, rest) = (self.file.text(), &self.file.text()[from..]);
        let length = if string.is_long { rest.find(LONG_QUOTE).map(|at| at + 3) } else { rest.find('\n') };
        let end = length.map_or(text.len(), |length| from + length);
        tokens.truncate(string.first_token);
        tokens.push(Token { kind: Kind::Invalid, span: string.quote.to(self.file.span(end..end)) });
        *lexer = Kind::lexer(text);
        lexer.bump(end);
    }
}

/// The bytes up to and with the closing quote, or the `{` of a hole.
fn text_length(rest: &str, string: Open) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match rest.as_bytes()[at..] {
            [] => return None,
            [b'\n', ..] if !string.is_long => return None,
            [b'"', ..] if !string.is_long => return Some(at + 1),
            [b'"', b'"', b'"', ..] => return Some(at + 3),
            [b'{', b'{', ..] | [b'\\', b'\\' | b'"', ..] => 2,
            [b'{', ..] if string.has_holes => return Some(at + 1),
            _ => 1,
        };
    }
}
