//! From text to a syntax tree.
//!
//! The grammar in `lalrpop/grammar.lalrpop` describes only correct programs. After an error, [`recover`] words it and
//! mends the tokens, and the parser runs again from the start of the item that it was in.

mod build;
mod lex;
mod literal;
mod names;
mod recover;
mod slips;
mod strings;
mod token;
pub mod tree;

use lalrpop_util::ParseError;
use logos::Logos;

pub use build::MAX_NESTING;
pub use names::{Name, Names};
pub use token::{Kind, Token};

use crate::source::{Diagnostic, File, MAX_ERRORS, Span};
use build::Builder;
use recover::Failure;
use tree::{Item, Tree};

lalrpop_util::lalrpop_mod!(
    #[allow(unused_imports, clippy::all, clippy::pedantic)]
    grammar
);

/// The tokens of a file, without the commas that end a list or follow a `;`. So no layout changes them.
pub fn tokens(file: &File) -> Vec<Token> {
    let all = lex::lex(file, &mut Vec::new());
    let kind = |index: usize| all.get(index).map(|token| token.kind);
    let is_optional = |index: usize| {
        let ends_list = matches!(kind(index + 1), Some(Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace));
        kind(index) == Some(Kind::Comma) && (ends_list || kind(index.wrapping_sub(1)) == Some(Kind::Semicolon))
    };
    (0..all.len()).filter(|&index| !is_optional(index)).map(|index| all[index]).collect()
}

/// Whether a program could declare this.
pub fn is_name(text: &str) -> bool {
    let mut lexer = Kind::lexer(text);
    matches!(lexer.next(), Some(Ok(Kind::Name | Kind::Type | Kind::By))) && lexer.slice() == text
}

/// The items of a file, each with its whole extent.
pub type Items = Vec<(Item, Span)>;

/// Parses one file into `tree`. If anything was added to `errors`, the items lack the parts that could not be read.
pub fn parse(file: &File, tree: &mut Tree, errors: &mut Vec<Diagnostic>) -> Items {
    let mut tokens = lex::lex(file, errors);
    let mut items = Vec::new();
    let mut item_start = 0;
    let (mut mended_until, mut closed_item) = (None, None);
    // Each iteration reads one item again, so their number is bounded to keep the time linear.
    for _ in 0..4 * MAX_ERRORS {
        let mut builder = Builder::new(file, &tokens, item_start, tree, &mut items, errors);
        let input = (item_start..tokens.len()).map(|index| (index, tokens[index], index + 1));
        let outcome = grammar::FileParser::new().parse(&mut builder, input);
        item_start = builder.next_item;
        let (at, expected) = match outcome {
            Ok(()) => break,
            Err(ParseError::UnrecognizedToken { token: (at, ..), expected }) => (at, expected),
            Err(ParseError::UnrecognizedEof { expected, .. }) => (tokens.len(), expected),
            Err(other) => unreachable!("the grammar has no lexer and no action that fails: {other:?}"),
        };
        let failure = Failure::new(file, &tokens, item_start, at, &expected);
        let follows_repair = mended_until.is_some_and(|end| at <= end);
        let (error, mend) = match failure.close_braces(follows_repair) {
            Some(repair) => {
                closed_item = Some(item_start);
                repair
            }
            None if follows_repair && closed_item == Some(item_start) => (None, failure.diagnose(true).1),
            None => failure.diagnose(follows_repair),
        };
        errors.extend(error);
        mended_until = Some(mend.apply(&mut tokens));
    }
    items
}
