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
mod token;
pub mod tree;

use lalrpop_util::ParseError;

pub use build::MAX_NESTING;
pub use names::{Name, Names};

use crate::source::{Diagnostic, File, FileId, MAX_ERRORS, Sources, Span};
use build::Builder;
use recover::Failure;
use tree::{Item, Tree};

lalrpop_util::lalrpop_mod!(
    #[allow(unused_imports, clippy::all, clippy::pedantic)]
    grammar
);

/// Where the tokens are, in a file that has been parsed without errors.
pub fn token_spans(file: &File) -> impl Iterator<Item = Span> {
    lex::lex(file, &mut Vec::new()).into_iter().map(|token| token.span)
}

/// Parses one file into `tree` and returns its items. They are incomplete if anything was added to `errors`.
pub fn parse(sources: &Sources, file: FileId, tree: &mut Tree, errors: &mut Vec<Diagnostic>) -> Vec<Item> {
    let file = &sources[file];
    let mut tokens = lex::lex(file, errors);
    let mut items = Vec::new();
    let mut item_start = 0;
    let mut mended_until = None;
    // Each iteration reads one item again, so their number is bounded to keep the time linear.
    for _ in 0..2 * MAX_ERRORS {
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
        let (error, mend) = failure.diagnose(mended_until.is_some_and(|end| at <= end));
        errors.extend(error);
        mended_until = Some(mend.apply(&mut tokens));
    }
    items
}
