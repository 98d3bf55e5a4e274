//! The tokens of a correct file, nested by their brackets and divided into elements.

use rustc_hash::FxHashSet;

use crate::source::Span;
use crate::syntax::{Kind, Token};

pub enum Tree {
    /// An `f"…"` is one, since nothing in it may move.
    Token(Token),
    Brackets(Brackets),
}

pub struct Brackets {
    pub open: Token,
    pub elements: Vec<Element>,
    pub close: Token,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// Things with commas between them.
    List,
    /// The one value of a branch of an `if`, an index, or a thing in parentheses.
    One,
    Statements,
    /// The arms of a `match`, or the functions of an `impl`.
    Lines,
}

/// An item, a statement, an arm, or one thing of a list.
#[derive(Default)]
pub struct Element {
    pub trees: Vec<Tree>,
    pub comma: Option<Token>,
    /// Whether it ends as a statement does, and so needs no comma.
    pub is_closed: bool,
}

impl Tree {
    /// That of the token, or of the opening bracket.
    pub fn first(&self) -> Token {
        let (Tree::Token(token) | Tree::Brackets(Brackets { open: token, .. })) = self;
        *token
    }

    pub fn kind(&self) -> Kind {
        self.first().kind
    }

    pub fn braces(&self) -> Option<&Brackets> {
        if let Tree::Brackets(it @ Brackets { open: Token { kind: Kind::OpenBrace, .. }, .. }) = self {
            Some(it)
        } else {
            None
        }
    }

    /// Whether an operand or a type can end with it.
    pub fn ends_operand(&self) -> bool {
        use Kind::*;
        matches!(self, Tree::Brackets(_))
            || matches!(
                self.kind(),
                Name | Type | Underscore | Int | Float | Byte | Str | True | False | Nil | SelfValue | Question | Bang
            )
    }
}

/// `ends` are the offsets at which a statement, an item, a method or the block of an arm ends.
pub fn nest(tokens: &[Token], ends: &FxHashSet<u32>) -> Vec<Element> {
    Nester { rest: tokens, ends }.elements()
}

struct Nester<'a> {
    rest: &'a [Token],
    ends: &'a FxHashSet<u32>,
}

impl Nester<'_> {
    /// Up to a closing bracket. The parser has bounded the depth.
    fn elements(&mut self) -> Vec<Element> {
        let (mut elements, mut current): (Vec<Element>, _) = (Vec::new(), Element::default());
        while let Some(&token) = self.rest.first().filter(|it| !is_closer(it.kind)) {
            self.rest = &self.rest[1..];
            let (tree, end) = match token.kind {
                // After a block, the comma of an arm is optional. It is kept, so that the tokens stay the same.
                Kind::Comma if current.trees.is_empty() => {
                    elements.last_mut().expect("a comma follows something").comma = Some(token);
                    continue;
                }
                Kind::Comma => {
                    elements.push(Element { comma: Some(token), ..std::mem::take(&mut current) });
                    continue;
                }
                Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => {
                    let brackets = self.brackets(token, &current.trees);
                    let end = brackets.close.span.end;
                    (Tree::Brackets(brackets), end)
                }
                Kind::FormatStart => {
                    let whole = Token { kind: Kind::Str, span: self.format_string(token) };
                    (Tree::Token(whole), whole.span.end)
                }
                _ => (Tree::Token(self.in_its_role(token, &current.trees)), token.span.end),
            };
            current.trees.push(tree);
            if self.ends.contains(&end) {
                elements.push(Element { is_closed: true, ..std::mem::take(&mut current) });
            }
        }
        elements.extend((!current.trees.is_empty()).then_some(current));
        elements
    }

    fn brackets(&mut self, open: Token, before: &[Tree]) -> Brackets {
        let (elements, close) = (self.elements(), *self.rest.split_off_first().expect("the brackets match"));
        let is_call =
            open.kind == Kind::OpenParen && before.last().is_some_and(|it| it.ends_operand() || it.kind() == Kind::Fn);
        let is_arm = |element: &Element| element.trees.iter().any(|tree| tree.kind() == Kind::FatArrow);
        let keyword =
            before.iter().take(3).map(Tree::kind).find(|it| matches!(it, Kind::Impl | Kind::Struct | Kind::Enum));
        let holds = match (open.kind, &elements[..]) {
            (Kind::OpenBrace, _) if keyword == Some(Kind::Impl) || elements.first().is_some_and(is_arm) => Holds::Lines,
            (Kind::OpenBrace, _) if keyword.is_some() => Holds::List,
            (Kind::OpenBrace, [Element { is_closed: false, .. }]) => Holds::One,
            (Kind::OpenBrace, _) => Holds::Statements,
            (_, [_]) if !is_call => Holds::One,
            _ => Holds::List,
        };
        Brackets { open, elements, close, holds }
    }

    fn format_string(&mut self, start: Token) -> Span {
        let mut depth = 1;
        let mut tokens = std::iter::from_fn(|| self.rest.split_off_first());
        let end = tokens.find(|token| {
            depth += i32::from(token.kind == Kind::FormatStart) - i32::from(token.kind == Kind::FormatEnd);
            depth == 0
        });
        start.span.to(end.expect("the string is closed").span)
    }

    /// Tells apart the uses of a token: every prefix becomes `Tilde`, and the `??` of a type `Question`.
    fn in_its_role(&self, token: Token, before: &[Tree]) -> Token {
        use Kind::*;
        let follows_operand = before.last().is_some_and(Tree::ends_operand);
        let next = self.rest.first().map_or(Semicolon, |next| next.kind);
        let starts_operand =
            matches!(next, Name | Type | By | Int | Float | Byte | Str | FormatStart | True | False | Nil | SelfValue)
                || matches!(next, OpenParen | OpenBracket | Minus | Bang | Tilde | Await | Fn);
        let kind = match token.kind {
            Minus | Bang if !follows_operand => Tilde,
            QuestionQuestion if !starts_operand => Question,
            By if !follows_operand => Name,
            kind => kind,
        };
        Token { kind, ..token }
    }
}

pub fn is_closer(kind: Kind) -> bool {
    matches!(kind, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
}
