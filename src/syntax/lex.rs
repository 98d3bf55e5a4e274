//! From text to tokens, with an explanation for each character that belongs to none.

use logos::{Lexer, Logos};

use super::strings::Strings;
use super::token::{Kind, Token, line_comment};
use crate::source::{Diagnostic, File, MAX_ERRORS, Span, did_you_mean};

pub fn lex(file: &File, errors: &mut Vec<Diagnostic>) -> Vec<Token> {
    let mut lexer = Kind::lexer(file.text());
    if file.text().starts_with("#!") {
        line_comment(&mut lexer);
    }
    let (mut tokens, mut strings): (Vec<Token>, _) = (Vec::new(), Strings::new(file));
    loop {
        let next = lexer.next();
        match strings.take(next, &mut lexer, &mut tokens) {
            Ok(true) => continue,
            Ok(false) => {}
            Err(_) if errors.len() > MAX_ERRORS => return Vec::new(),
            Err(error) => {
                errors.push(error);
                continue;
            }
        }
        let Some(next) = next else { break };
        let span = file.span(lexer.span());
        match next {
            Ok(Kind::Comment) => {}
            Ok(Kind::Float) if tokens.last().is_some_and(|last| last.kind == Kind::Dot) => {
                push_tuple_fields(lexer.slice(), span, &mut tokens);
            }
            Ok(kind) => tokens.push(Token { kind, span }),
            Err(()) if errors.len() > MAX_ERRORS => return Vec::new(),
            Err(()) => {
                let (error, is_blank) = explain(&mut lexer, file);
                errors.push(error);
                if !is_blank {
                    tokens.push(Token { kind: Kind::Invalid, span: file.span(lexer.span()) });
                }
            }
        }
    }
    mark_contextual_keywords(file, &mut tokens);
    tokens
}

/// `value` and `test` are keywords only before a token that can follow no name.
fn mark_contextual_keywords(file: &File, tokens: &mut [Token]) {
    for index in 1..tokens.len() {
        let word = || &file.text()[file.range(tokens[index - 1].span)];
        match tokens[index].kind {
            Kind::Struct if word() == "value" => tokens[index - 1].kind = Kind::Value,
            Kind::Str if word() == "test" => tokens[index - 1].kind = Kind::Test,
            _ => {}
        }
    }
}

/// In `t.0.1`, the `0.1` is two field numbers.
fn push_tuple_fields(text: &str, span: Span, tokens: &mut Vec<Token>) {
    let Some(dot) = text.find('.').filter(|_| !text.contains(['e', 'E'])) else {
        return tokens.push(Token { kind: Kind::Float, span });
    };
    let dot = span.start + dot as u32;
    let parts = [(Kind::Int, span.start, dot), (Kind::Dot, dot, dot + 1), (Kind::Int, dot + 1, span.end)];
    tokens.extend(parts.map(|(kind, start, end)| Token { kind, span: Span { start, end } }));
}

/// Words the error at the lexer's position, and moves past all the text that it covers. Also says whether that text
/// was meant as blank space, so that the parser need not see it.
fn explain(lexer: &mut Lexer<Kind>, file: &File) -> (Diagnostic, bool) {
    let start = lexer.span().start;
    let rest = &file.text()[start..];
    let first = rest.chars().next().unwrap_or_default();
    let mut take = |length: usize| {
        lexer.bump((start + length).saturating_sub(lexer.span().end));
        file.span(start..start + length)
    };
    let span = take(first.len_utf8());
    let code = format!("U+{:04X}", u32::from(first));
    let error = match first {
        '\'' => Diagnostic::error(span, "this `'` is not closed"),
        '/' => Diagnostic::error(take(2), "this comment is not closed").help("end it with `*/`"),
        '@' => {
            let length = rest[1..].find(|letter: char| !letter.is_alphanumeric()).map_or(rest.len(), |at| at + 1);
            return (unknown_attribute(&rest[..length], take(length)), true);
        }
        '#' => {
            line_comment(lexer);
            return (Diagnostic::error(span, "unexpected `#`").fix("a comment starts with `//`", span, "//"), true);
        }
        '“' | '”' | '„' | '‘' | '’' => {
            let (plain, closers) =
                if "‘’".contains(first) { ("'", ['’', '‘', '\'']) } else { ("\"", ['”', '“', '"']) };
            let mut edits = vec![(span, plain)];
            let stop = rest.char_indices().skip(1).find(|(_, letter)| *letter == '\n' || closers.contains(letter));
            if let Some((at, closer)) = stop.filter(|stop| stop.1 != '\n') {
                edits.push((Span { start: span.start + at as u32, ..take(at + closer.len_utf8()) }, plain));
            }
            Diagnostic::error(span, format!("`{first}` is a curly quote"))
                .note("word processors and web pages put these in place of straight quotes")
                .fix_all("use straight quotes", &edits)
        }
        _ if is_blank(first) => {
            let run = take(rest.find(|letter| !is_blank(letter) && letter != ' ').unwrap_or(rest.len()));
            let name = match first {
                '\u{a0}' | '\u{202f}' => "a no-break space",
                '\u{feff}' => "a byte-order mark inside the file",
                _ if first.is_whitespace() => "an unusual space",
                _ => "an invisible character",
            };
            let error = Diagnostic::error(run, format!("this is {name} ({code})"));
            return (error.help("it often comes with pasted text; delete it, or type an ordinary space"), true);
        }
        '−' | '–' | '—' => {
            Diagnostic::error(span, format!("`{first}` ({code}) is not a minus sign")).fix("use `-`", span, "-")
        }
        '\0' => Diagnostic::error(span, format!("unexpected control character {code}"))
            .help("the file may be in UTF-16; save it as UTF-8"),
        _ if first.is_control() => Diagnostic::error(span, format!("unexpected control character {code}")),
        '`' => Diagnostic::error(span, "unexpected backtick").help("a `str` has double quotes"),
        _ if first.is_ascii() => Diagnostic::error(span, format!("unexpected character `{first}`")),
        _ => Diagnostic::error(span, format!("unexpected character `{first}` ({code})")),
    };
    (error, false)
}

/// Whether a character that the language does not take as white space looks like some.
fn is_blank(letter: char) -> bool {
    let zero_width = matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}');
    (letter.is_whitespace() && !" \t\r\n".contains(letter)) || zero_width || letter == '\u{feff}'
}

fn unknown_attribute(text: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error(span, format!("unknown attribute `{text}`"));
    match did_you_mean(text, ["@cold", "@inline", "@noinline"]) {
        Some(near) => error.fix(format!("did you mean `{near}`?"), span, near),
        None => error.note("the attributes are `@cold`, `@inline` and `@noinline`"),
    }
}
