//! A cursor over one line of tokens, and the small phrases that many kinds of line share.

use std::ops::Range;
use std::str::FromStr;

use super::lex::{Kind, Token};
use super::spelling::storage_named;
use super::{ParseError, Parsed};
use crate::ir::{CSignature, Lanes, Storage, Type};

/// The most bytes in a record. Adding a field to one of this size cannot overflow.
pub const MAX_SIZE: u32 = 1 << 30;

#[derive(Clone)]
pub struct Line<'t> {
    rest: &'t [Token<'t>],
    /// Of the token last taken.
    pub previous: Range<usize>,
}

impl<'t> Line<'t> {
    pub fn new(tokens: &'t [Token<'t>]) -> Line<'t> {
        Line { rest: tokens, previous: tokens.first().map_or(0..0, |token| token.range.clone()) }
    }

    pub fn peek(&self) -> Option<&'t Kind<'t>> {
        self.rest.first().map(|token| &token.kind)
    }

    pub fn advance(&mut self) {
        self.previous = self.rest[0].range.clone();
        self.rest = &self.rest[1..];
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn contains(&self, symbol: &'static str) -> bool {
        self.rest.iter().any(|token| token.kind == Kind::Symbol(symbol))
    }

    pub fn ends_with(&self, symbol: &'static str) -> bool {
        self.rest.last().is_some_and(|token| token.kind == Kind::Symbol(symbol))
    }

    /// Whether this word or symbol is next.
    pub fn at(&self, text: &str) -> bool {
        matches!(self.peek(), Some(Kind::Word(next) | Kind::Symbol(next)) if *next == text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn finish(&self) -> Parsed {
        if self.is_empty() { Ok(()) } else { self.expected("the end of the line") }
    }

    /// An error at the next token.
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(match self.rest.first() {
            Some(token) => ParseError::new(token.range.clone(), format!("expected {what}")),
            None => ParseError::new(self.previous.clone(), format!("expected {what} after this")),
        })
    }

    /// An error at the token last taken.
    pub fn reject<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(ParseError::new(self.previous.clone(), message))
    }

    /// Takes the next word if `read` makes something of it.
    pub fn try_word<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let Some(Kind::Word(word)) = self.peek() else { return None };
        read(word).inspect(|_| self.advance())
    }

    pub fn word<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        self.try_word(read).map_or_else(|| self.expected(what), Ok)
    }

    pub fn number<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        self.word(what, |word| word.parse().ok())
    }

    /// The number after `keyword`, if that is next.
    pub fn labelled<T: FromStr>(&mut self, keyword: &str) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| self.number("a number")).transpose()
    }

    /// A size or an offset after `keyword`, if that is next.
    pub fn bytes(&mut self, keyword: &str) -> Parsed<Option<u32>> {
        match self.labelled(keyword)? {
            Some(bytes) if bytes > MAX_SIZE => self.reject(format!("a record has at most {MAX_SIZE} bytes")),
            bytes => Ok(bytes),
        }
    }

    pub fn name(&mut self) -> Parsed<String> {
        let Some(Kind::Quoted(bytes)) = self.peek() else { return self.word("a name", |word| Some(word.into())) };
        self.advance();
        String::from_utf8(bytes.clone()).or_else(|_| self.reject("a name must be UTF-8"))
    }

    /// Whether a quoted name is next, with a dot straight after it.
    pub fn at_quoted_prefix(&self) -> bool {
        matches!(self.rest, [Token { kind: Kind::Quoted(_), range }, Token { kind: Kind::Word(word), range: next }, ..]
            if word.starts_with('.') && range.end == next.start)
    }

    /// A name, and the part after its last dot if it has one. Either part may be quoted.
    pub fn dotted(&mut self) -> Parsed<(String, Option<String>)> {
        let (is_quoted, is_prefix) = (matches!(self.peek(), Some(Kind::Quoted(_))), self.at_quoted_prefix());
        let name = self.name()?;
        let start = self.previous.start;
        let (first, mut second) = match name.rsplit_once('.') {
            _ if is_prefix => (name, self.name()?[1..].to_string()),
            Some((first, second)) if !is_quoted => (first.into(), second.into()),
            _ => return Ok((name, None)),
        };
        if second.is_empty() {
            second = self.name()?;
        }
        self.previous.start = start;
        Ok((first, Some(second)))
    }

    /// One or more, with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number, in parentheses.
    pub fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.at(")") { Vec::new() } else { self.separated(item)? };
        self.expect(")").map(|()| items)
    }

    pub fn storage(&mut self) -> Parsed<Storage> {
        self.word("`int`, `u32`, `c_int`, `byte`, `float`, `bool`, `ref` or `code`", storage_named)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        let read = |word| storage_named(word).filter(|&storage| storage == storage.ty().into()).map(Storage::ty);
        self.word("`int`, `float`, `bool`, `ref` or `code`", read)
    }

    /// That of a value, which may be a vector.
    pub fn value_type(&mut self) -> Parsed<Type> {
        let lanes = self.try_word(|word| Lanes::ALL.iter().copied().find(|lanes| lanes.name() == word));
        lanes.map_or_else(|| self.ty(), |lanes| Ok(Type::Vector(lanes)))
    }

    /// One type, or a list of them in parentheses.
    pub fn types(&mut self) -> Parsed<Vec<Type>> {
        if self.at("(") { self.parenthesized(Line::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub fn results(&mut self) -> Parsed<Vec<Type>> {
        if self.eat("->") { self.types() } else { Ok(Vec::new()) }
    }

    pub fn c_signature(&mut self) -> Parsed<CSignature> {
        let (symbol, params) = (self.name()?, self.parenthesized(Line::storage)?);
        Ok(CSignature { symbol, params, result: self.eat("->").then(|| self.storage()).transpose()? })
    }
}
