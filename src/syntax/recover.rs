//! What to say when the parser stops, and how to change the tokens so that it can go on.
//!
//! A known slip (see [`slips`](super::slips)) has its own message and often its own repair. Any other error is worded
//! from what the parser expected, and the statement or item that holds it is dropped.

use std::ops::Range;

use super::token::{Kind, Token};
use crate::source::{Diagnostic, File, Span};

/// The place where the parser stopped.
pub struct Failure<'a> {
    file: &'a File,
    tokens: &'a [Token],
    item_start: usize,
    /// The token that does not fit. One past the last at the end of the file.
    pub at: usize,
    /// The grammar's names for the tokens that would have fitted.
    expected: Vec<&'a str>,
    /// The brackets that are open at `at`, outermost first.
    open: Vec<usize>,
    /// Where the current statement starts: in the file, then in each open `{`.
    starts: Vec<usize>,
}

/// A change to the tokens: each range, in order, gives way to tokens of the given kinds.
pub struct Mend(pub Vec<(Range<usize>, &'static [Kind])>);

impl Mend {
    pub fn replace(range: Range<usize>, kinds: &'static [Kind]) -> Mend {
        Mend(vec![(range, kinds)])
    }

    /// Makes the change, and returns the index of the token after the first replacement.
    pub fn apply(self, tokens: &mut Vec<Token>) -> usize {
        let mut after = 0;
        for (range, kinds) in self.0.into_iter().rev() {
            let span = if range.is_empty() { tokens[range.start - 1].span.after() } else { tokens[range.start].span };
            after = range.start + kinds.len();
            tokens.splice(range, kinds.iter().map(|&kind| Token { kind, span }));
        }
        after
    }
}

impl<'a> Failure<'a> {
    pub fn new(file: &'a File, tokens: &'a [Token], item_start: usize, at: usize, expected: &'a [String]) -> Self {
        let expected = expected.iter().map(|name| name.trim_matches('"')).collect();
        let mut failure =
            Failure { file, tokens, item_start, at, expected, open: Vec::new(), starts: vec![item_start] };
        for index in item_start..at {
            failure.pass(index);
        }
        failure
    }

    /// Follows the brackets and statements past one token that the parser accepted.
    fn pass(&mut self, index: usize) {
        let kind = self.kind(index);
        match kind {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => self.open.push(index),
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => drop(self.open.pop()),
            _ => {}
        }
        match kind {
            Kind::OpenBrace => self.starts.push(index + 1),
            Kind::CloseBrace => drop(self.starts.pop()),
            _ => {}
        }
        let in_brackets = self.open.last().is_some_and(|&open| self.kind(open) != Kind::OpenBrace);
        let ends = kind == Kind::Semicolon || (kind == Kind::CloseBrace && self.ends_statement(index));
        if ends
            && !in_brackets
            && let Some(start) = self.starts.last_mut()
        {
            *start = index + 1;
        }
    }

    /// Whether the `}` at `index` looks like the last token of a statement or item.
    fn ends_statement(&self, index: usize) -> bool {
        let in_expression = index + 1 == self.at && (self.expects(";") || self.expected == ["else"]);
        let next = self.kind(index + 1);
        !in_expression && !matches!(next, Kind::Else | Kind::Semicolon | Kind::CloseParen | Kind::CloseBracket)
    }

    /// If braces are still open where the item must end, the error, unless it is reported already, and the repair.
    /// The item is kept, since an editor needs its names most while it is being written.
    pub fn close_braces(&self, follows_repair: bool) -> Option<(Option<Diagnostic>, Mend)> {
        let next_item = self.item_after_unclosed_brace()?;
        let hides_brace = self.tokens[self.item_start..self.at].iter().any(|token| token.kind == Kind::Invalid);
        let error = (!self.is_reported(follows_repair) && !hides_brace).then(|| self.unclosed_brace());
        let closers = vec![(next_item..next_item, &[Kind::CloseBrace][..]); self.starts.len() - 1];
        Some((error, Mend(closers)))
    }

    fn is_reported(&self, follows_repair: bool) -> bool {
        let at_end = self.at == self.tokens.len();
        let starts_anew =
            !at_end && self.starts_line(self.at) && !matches!(self.kind(self.at), Kind::CloseBrace | Kind::Else);
        (follows_repair && !starts_anew) || (!at_end && self.kind(self.at) == Kind::Invalid)
    }

    /// The error, unless it is reported already or the last repair caused it, and the repair.
    pub fn diagnose(&self, follows_repair: bool) -> (Option<Diagnostic>, Mend) {
        if self.is_reported(follows_repair) {
            return (None, self.drop_statement());
        }
        let (error, mend) = self.known_slip().unwrap_or_else(|| (self.unexpected(), None));
        (Some(error), mend.unwrap_or_else(|| self.drop_statement()))
    }

    /// "expected …, found …".
    pub fn unexpected(&self) -> Diagnostic {
        let (span, found) = match self.kind(self.at) {
            _ if self.at == self.tokens.len() => (self.span(self.at - 1).after(), "the end of the file".to_owned()),
            Kind::Str | Kind::FormatStart => (self.span(self.at), "a string".to_owned()),
            Kind::FormatMiddle | Kind::FormatEnd => (self.span(self.at), "`}`".to_owned()),
            _ => (self.span(self.at), format!("`{}`", self.text(self.at))),
        };
        let error = Diagnostic::error(span, format!("expected {}, found {found}", self.expectation()));
        match self.open.last() {
            Some(&open) if (self.expects(")") || self.expects("]")) && self.line(open) != self.line(self.at) => {
                error.also(self.span(open), "this is still open")
            }
            _ => error,
        }
    }

    /// What would have fitted, in the user's words.
    fn expectation(&self) -> String {
        // Each phrase stands for all the tokens that can start it, and is known by one of them.
        let phrases = [
            ("struct", "an item such as `fn`, `struct` or `const`"),
            ("while", "a statement"),
            ("~", "an expression"),
            ("true", "a pattern"),
        ];
        if let Some((_, phrase)) = phrases.iter().find(|(token, _)| self.expects(token)) {
            return (*phrase).to_owned();
        }
        if self.expects("coro") && self.expects("[") {
            return "a type".to_owned();
        }
        // After an operand or a type, any operator could follow. Listing them would bury what is missing.
        let after_operand = self.expects("!") || self.expects("?") || self.expects("&&");
        let ends = [",", ";", ":", ")", "]", "{", "}", "->", "=>", "FORMAT_END"];
        let is_useful = |name: &str| !after_operand || ends.contains(&name) || (name == "=" && !self.expects("+="));
        let word = |name: &str| match name {
            "NAME" => Some("a name".to_owned()),
            "INT" => Some("a number".to_owned()),
            "STRING" => Some("a string".to_owned()),
            "FORMAT_END" => Some("`}`".to_owned()),
            "FORMAT_START" | "FORMAT_MIDDLE" => None,
            "type" | "by" if self.expects("NAME") => None,
            ":" if after_operand => None,
            "else" if self.expects(";") => None,
            "@cold" | "@inline" | "@noinline" => None,
            _ => Some(format!("`{name}`")),
        };
        let words: Vec<String> =
            self.expected.iter().filter(|name| is_useful(name)).filter_map(|it| word(it)).collect();
        match words.split_last() {
            Some((last, others @ [_, ..])) => format!("{} or {last}", others.join(", ")),
            Some((only, _)) => only.clone(),
            None => "an operator".to_owned(),
        }
    }

    /// If a `{` is still open where the file ends or an unindented item starts, the index of that place.
    fn item_after_unclosed_brace(&self) -> Option<usize> {
        // `fn` may start a closure, so the parser stops only at the name after it.
        let index = self.at - usize::from(self.kind(self.at) == Kind::Name && self.before(1) == Kind::Fn);
        let at_end = index == self.tokens.len();
        let is_unclosed = at_end || (self.starts_item(index) && self.column(index) == 1 && self.never_closes());
        (self.starts.len() > 1 && is_unclosed).then_some(index)
    }

    fn never_closes(&self) -> bool {
        let count = |kind| self.tokens[self.item_start..].iter().filter(|token| token.kind == kind).count();
        count(Kind::OpenBrace) > count(Kind::CloseBrace)
    }

    /// Blames the first `{` that was closed further left than its line starts: that `}` belongs to an outer one.
    fn unclosed_brace(&self) -> Diagnostic {
        let mut open = Vec::new();
        let mut indent = 0;
        let mut suspect = None;
        for index in self.item_start..self.at {
            // A line that only continues a statement says nothing about the statement's indentation.
            let follows_end = || matches!(self.kind(index - 1), Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace);
            if index == self.item_start || (self.starts_line(index) && follows_end()) {
                indent = self.column(index);
            }
            match self.kind(index) {
                Kind::OpenBrace => open.push((index, indent)),
                Kind::CloseBrace => suspect = suspect.or(open.pop().filter(|opened| indent < opened.1)),
                _ => {}
            }
        }
        let brace = suspect.or(open.pop()).map_or(self.item_start, |(index, _)| index);
        Diagnostic::error(self.span(brace), "this `{` is never closed").help("add a `}` where its block ends")
    }

    /// Drops the innermost statement that is not empty, or at the top level everything up to the next item.
    fn drop_statement(&self) -> Mend {
        let mut from = self.at;
        for &start in self.starts[1..].iter().rev() {
            let end = self.statement_end(from);
            if start < end {
                return Mend::replace(start..end, &[]);
            }
            from = (end + 1).min(self.tokens.len());
        }
        let is_next_item =
            |&index: &usize| index > self.starts[0] && self.starts_item(index) && self.column(index) == 1;
        Mend::replace(self.starts[0]..(from..self.tokens.len()).find(is_next_item).unwrap_or(self.tokens.len()), &[])
    }

    fn statement_end(&self, from: usize) -> usize {
        let mut braces = 0;
        for index in from..self.tokens.len() {
            // A `;` inside `[v; n]` or a C-style `for` has more of its statement after it on the line.
            let ends_line = || self.starts_line(index + 1) || self.kind(index + 1) == Kind::CloseBrace;
            match self.kind(index) {
                Kind::Semicolon if braces == 0 && ends_line() => return index + 1,
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace if braces == 0 => return index,
                Kind::CloseBrace if braces == 1 && self.ends_statement(index) && ends_line() => return index + 1,
                Kind::CloseBrace => braces -= 1,
                _ => {}
            }
        }
        self.tokens.len()
    }

    pub fn starts_item(&self, index: usize) -> bool {
        use Kind::*;
        match self.kind(index) {
            Fn | Coro | Type => self.kind(index + 1) == Name,
            Var => self.starts.len() == 1,
            Import | Pub | Export | Value | Struct | Enum | Const | Extern | Impl | Test => true,
            AtCold | AtInline | AtNoinline => true,
            _ => false,
        }
    }

    /// The parser may already have closed an expression when it stops, so what it expects does not tell this.
    pub fn follows_operand(&self) -> bool {
        use Kind::*;
        let is_literal = matches!(self.before(1), Int | Float | Byte | Str | FormatEnd | True | False | Nil);
        is_literal
            || (matches!(self.before(1), Name | SelfValue | CloseParen | CloseBracket | Bang | Question)
                && !self.expects_expression())
    }

    pub fn expects(&self, name: &str) -> bool {
        self.expected.contains(&name)
    }

    pub fn expects_expression(&self) -> bool {
        self.expects("~")
    }

    /// The first token of the statement or item that holds the error.
    pub fn statement_start(&self) -> usize {
        self.starts.last().copied().unwrap_or(self.item_start)
    }

    /// The same for the statement around that one.
    pub fn outer_statement_start(&self) -> usize {
        self.starts[self.starts.len().saturating_sub(2)]
    }

    pub fn is_top_level(&self) -> bool {
        self.starts.len() == 1
    }

    /// The `}` that closes the `{` at `open`.
    pub fn closing_brace(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.tokens.len()).find(|&index| {
            depth += i32::from(self.kind(index) == Kind::OpenBrace) - i32::from(self.kind(index) == Kind::CloseBrace);
            depth == 0
        })
    }

    /// The kind of a token, or `Invalid` outside the file.
    pub fn kind(&self, index: usize) -> Kind {
        self.tokens.get(index).map_or(Kind::Invalid, |token| token.kind)
    }

    /// The kind of the token `distance` before the one that does not fit.
    pub fn before(&self, distance: usize) -> Kind {
        self.kind(self.at.wrapping_sub(distance))
    }

    pub fn span(&self, index: usize) -> Span {
        let end = self.file.text().len();
        self.tokens.get(index).map_or(self.file.span(end..end), |token| token.span)
    }

    pub fn text(&self, index: usize) -> &'a str {
        &self.file.text()[self.file.range(self.span(index))]
    }

    /// Whether no space stands between a token and the one before it.
    pub fn touches_previous(&self, index: usize) -> bool {
        index > 0 && self.span(index - 1).end == self.span(index).start
    }

    pub fn starts_line(&self, index: usize) -> bool {
        index == 0 || index >= self.tokens.len() || self.line(index - 1) != self.line(index)
    }

    fn line(&self, index: usize) -> u32 {
        self.file.line_and_column(self.span(index)).0
    }

    fn column(&self, index: usize) -> u32 {
        self.file.line_and_column(self.span(index)).1
    }
}
