//! The tokens of the language.

use logos::{Lexer, Logos};

use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[rustfmt::skip]
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
pub enum Kind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")] Name,
    #[regex(r"[0-9][0-9_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|0b_*[01][01_]*")] Int,
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)")] Float,
    #[token("'", byte)] Byte,
    /// This matches only the opening quote. `strings.rs` takes the rest, and makes the next three kinds.
    #[regex(r#"f?("|""")"#)] Str,
    /// The text of an `f"…"` up to its first `{`, from a `}` to the next `{`, and from its last `}` on.
    FormatStart, FormatMiddle, FormatEnd,
    #[token("//", line_comment)] #[token("/*", block_comment)] Comment,
    /// Text that is no token. The lexer has reported it.
    #[regex("@[A-Za-z0-9_]+", |_| false)] Invalid,

    #[token("await")] Await,
    #[token("become")] Become,
    #[token("break")] Break,
    #[token("by")] By,
    #[token("const")] Const,
    #[token("continue")] Continue,
    #[token("coro")] Coro,
    #[token("else")] Else,
    #[token("enum")] Enum,
    #[token("export")] Export,
    #[token("extern")] Extern,
    #[token("false")] False,
    #[token("fn")] Fn,
    #[token("for")] For,
    #[token("if")] If,
    #[token("impl")] Impl,
    #[token("import")] Import,
    #[token("in")] In,
    #[token("let")] Let,
    #[token("match")] Match,
    #[token("nil")] Nil,
    #[token("pub")] Pub,
    #[token("return")] Return,
    #[token("self")] SelfValue,
    #[token("struct")] Struct,
    /// The name `test`, where a string follows it.
    Test,
    #[token("true")] True,
    #[token("type")] Type,
    /// The name `value`, where `struct` follows it.
    Value,
    #[token("var")] Var,
    #[token("while")] While,
    #[token("yield")] Yield,
    #[token("yields")] Yields,

    #[token("@cold")] AtCold,
    #[token("@inline")] AtInline,
    #[token("@noinline")] AtNoinline,
    #[token("_", priority = 10)] Underscore,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token("..=")] DotDotEqual,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("?")] Question,
    #[token("??")] QuestionQuestion,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("&")] And,
    #[token("|")] Or,
    #[token("^")] Caret,
    #[token("<<")] ShiftLeft,
    #[token(">>")] ShiftRight,
    #[token(">>>")] ShiftRightZeros,
    #[token("&&")] AndAnd,
    #[token("||")] OrOr,
    #[token("==")] EqualEqual,
    #[token("!=")] BangEqual,
    #[token("<")] Less,
    #[token("<=")] LessEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterEqual,
    #[token("=")] Equal,
    #[token("+=")] PlusEqual,
    #[token("-=")] MinusEqual,
    #[token("*=")] StarEqual,
    #[token("/=")] SlashEqual,
    #[token("%=")] PercentEqual,
    #[token("&=")] AndEqual,
    #[token("|=")] OrEqual,
    #[token("^=")] CaretEqual,
    #[token("<<=")] ShiftLeftEqual,
    #[token(">>=")] ShiftRightEqual,
    #[token(">>>=")] ShiftRightZerosEqual,
}

/// Takes the rest of a `byte` literal. Fails, having taken the rest of the line, if it is not closed.
fn byte(lexer: &mut Lexer<Kind>) -> bool {
    let (rest, quote) = (lexer.remainder().as_bytes(), b'\'');
    let mut escaped = false;
    let stop = rest.iter().position(|&byte| {
        let stops = byte == b'\n' || (byte == quote && !escaped);
        escaped = byte == b'\\' && !escaped;
        stops
    });
    let closed = stop.is_some_and(|at| rest[at] == quote);
    lexer.bump(stop.unwrap_or(rest.len()) + usize::from(closed));
    closed
}

pub fn line_comment(lexer: &mut Lexer<Kind>) {
    lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len()));
}

/// Takes the rest of a block comment. Fails, having taken the rest of the file, if it is not closed.
fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |at| at + 2));
    end.is_some()
}
