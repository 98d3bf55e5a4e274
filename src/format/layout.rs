//! The style: what separates two tokens, and where a line may break.
//!
//! An element is a group, which stays on one line if it can. Its braces belong to that group, so the blocks of one `if`
//! all open up or none does. Parentheses and chains of operators are groups of their own, and break only if they must.

use pretty::{Arena, DocAllocator, DocBuilder};

use super::gaps::Gap;
use super::trees::{Brackets, Element, Holds, Tree, is_closer};
use super::{INDENT, WIDTH};
use crate::source::{File, Span};
use crate::syntax::{Kind, Token};

type Doc<'a> = DocBuilder<'a, Arena<'a>>;

/// What goes before a token, if no comment does.
#[derive(Clone, Copy, PartialEq)]
enum Break {
    Nothing,
    Space,
    /// A line end if the group does not fit, and otherwise nothing or a space.
    OrNothing,
    OrSpace,
    /// The same, and it may keep a blank line.
    BetweenFields,
    Line,
    /// A line end that keeps a blank line, and one that makes one.
    BetweenLines,
    BlankLine,
}

/// Each method takes the tokens in order, and is told the break that goes before its first.
struct Layout<'a> {
    docs: &'a Arena<'a>,
    file: &'a File,
    /// Where the last token ended.
    done: usize,
}

pub fn lay_out(file: &File, items: &[Element]) -> String {
    let docs = Arena::new();
    let mut layout = Layout { docs: &docs, file, done: 0 };
    let end = Token { kind: Kind::CloseBrace, span: file.span(file.text().len()..file.text().len()) };
    let doc = layout.lines(items, Break::Line) + layout.comments_before(end, true);
    let mut text = String::new();
    doc.render_fmt(WIDTH, &mut text).expect("a string takes any write");
    // Each item and comment has started a line.
    text.trim_start().to_owned() + if text.is_empty() { "" } else { "\n" }
}

impl<'a> Layout<'a> {
    fn gap(&self, next: Token) -> Gap<'a> {
        Gap::read(&self.file.text()[self.done..self.file.range(next.span).start])
    }

    /// Text that takes no room, as far as the choice of breaks goes.
    fn weightless(&self, text: &str) -> Doc<'a> {
        let text = self.docs.alloc(pretty::Doc::OwnedText(text.replace("\r\n", "\n").into()));
        DocBuilder(self.docs, pretty::Doc::RenderLen(0, text).into())
    }

    fn line_end(&self, is_blank: bool) -> Doc<'a> {
        self.weightless(if is_blank { "\n" } else { "" }) + self.docs.hardline()
    }

    /// The comments that end a line or have their own, and before a closing bracket or a comma the others too.
    fn comments_before(&self, next: Token, keeps_blank: bool) -> Doc<'a> {
        let (gap, mut doc) = (self.gap(next), self.docs.nil());
        for (index, comment) in gap.comments.iter().enumerate() {
            let is_blank = comment.line_ends > 1 && (keeps_blank || index > 0);
            doc += if comment.line_ends == 0 { self.weightless(" ") } else { self.line_end(is_blank) };
            doc += self.weightless(comment.text);
        }
        for (index, text) in gap.attached.iter().enumerate().filter(|_| hugs_left(next.kind)) {
            doc += if index == 0 && !gap.comments.is_empty() {
                self.line_end(gap.has_blank_line)
            } else {
                self.weightless(" ")
            };
            doc += self.weightless(text);
        }
        doc
    }

    /// The rest of what goes before a token.
    fn break_before(&self, next: Token, wanted: Break) -> Doc<'a> {
        let (gap, docs) = (self.gap(next), self.docs);
        let keeps_blank = matches!(wanted, Break::BetweenFields | Break::BetweenLines | Break::BlankLine);
        let doc = match wanted {
            _ if !gap.comments.is_empty() => self.line_end(gap.has_blank_line && !hugs_left(next.kind)),
            Break::Nothing => docs.nil(),
            Break::Space => docs.space(),
            Break::OrNothing => docs.line_(),
            Break::OrSpace => docs.line(),
            Break::BetweenFields => self.line_end(gap.has_blank_line).flat_alt(" "),
            Break::BlankLine => self.line_end(true),
            Break::Line | Break::BetweenLines => self.line_end(gap.has_blank_line && keeps_blank),
        };
        let attached = gap.attached.iter().filter(|_| !hugs_left(next.kind));
        doc + docs.concat(attached.map(|text| self.weightless(text) + self.weightless(" ")))
    }

    /// All that goes before a token. It is made apart from the token, to stay outside the token's group.
    fn before(&mut self, next: Token, wanted: Break) -> Doc<'a> {
        let keeps_blank = matches!(wanted, Break::BetweenFields | Break::BetweenLines | Break::BlankLine);
        // A line end takes the indentation of what follows it, so something must, inside any `nest` of this.
        let doc = self.comments_before(next, keeps_blank) + self.break_before(next, wanted) + self.weightless("");
        self.done = self.file.range(next.span).start;
        doc
    }

    fn text(&mut self, token: Token) -> Doc<'a> {
        let range = self.file.range(token.span);
        self.done = range.end;
        let text = &self.file.text()[range];
        // What holds a string of several lines does not fit on one.
        if text.contains('\n') { self.weightless(text).flat_alt(self.docs.fail()) } else { self.docs.text(text) }
    }

    fn comma(&mut self, element: &Element) -> Doc<'a> {
        element.comma.map_or(self.docs.nil(), |comma| self.before(comma, Break::Nothing) + self.text(comma))
    }

    /// Elements on lines of their own. One that spans lines by its nature has a blank line on each side, if it is an item.
    fn lines(&mut self, elements: &[Element], first: Break) -> Doc<'a> {
        let mut doc = self.docs.nil();
        for (index, element) in elements.iter().enumerate() {
            let wanted = match index {
                0 => first,
                _ if is_tall_item(element) || is_tall_item(&elements[index - 1]) => Break::BlankLine,
                _ => Break::BetweenLines,
            };
            doc += self.before(element.trees[0].first(), wanted) + self.element(element) + self.comma(element);
        }
        doc
    }

    fn element(&mut self, element: &Element) -> Doc<'a> {
        let (mut doc, mut rest) = (self.docs.nil(), &element.trees[..]);
        while let [
            Tree::Token(attribute @ Token { kind: Kind::AtCold | Kind::AtInline | Kind::AtNoinline, .. }),
            after @ ..,
        ] = rest
        {
            doc += self.text(*attribute) + self.before(after[0].first(), Break::Line);
            rest = after;
        }
        let is_cramped = rest.iter().filter_map(Tree::braces).filter(|it| it.holds == Holds::Statements).count() > 2;
        let (mut inside, mut previous) = (self.docs.nil(), None);
        while let Some(first) = rest.first() {
            // After the block of a closure may come an operator, which makes its own break.
            if let Some(previous) = previous.filter(|_| precedence(first).is_none()) {
                let is_level = first.braces().is_some() || first.kind() == Kind::Else;
                inside += self.before(first.first(), spacing(previous, first)).nest(if is_level { 0 } else { INDENT });
            }
            let (run, after) = rest.split_at(rest.iter().position(ends_run).unwrap_or(rest.len()).max(1));
            // The rest of a condition must not line up with the block that follows.
            let indent = if after.first().is_some_and(|it| it.braces().is_some()) { 2 * INDENT } else { INDENT };
            inside += match first.braces() {
                Some(braces) => self.braces(braces, is_cramped),
                None => self.chain(run, indent),
            };
            (previous, rest) = (run.last(), after);
        }
        doc + inside.group()
    }

    /// Operands and operators. A line takes as many as fit, and the next starts with an operator.
    fn chain(&mut self, trees: &[Tree], indent: isize) -> Doc<'a> {
        let Some(loosest) = trees.iter().filter_map(precedence).min() else { return self.operand(trees) };
        let mut doc = self.docs.nil();
        for part in trees.chunk_by(|_, next| precedence(next) != Some(loosest)) {
            if precedence(&part[0]) != Some(loosest) {
                doc += self.chain(part, indent);
                continue;
            }
            let operator = self.before(part[0].first(), Break::OrSpace) + self.text(part[0].first());
            let gap = self.before(part[1].first(), Break::Space);
            doc += (operator + gap + self.chain(&part[1..], INDENT)).group().nest(indent);
        }
        doc
    }

    /// Three or more calls in a row may each have a line.
    fn operand(&mut self, trees: &[Tree]) -> Doc<'a> {
        let follows_call = |pair: &[Tree]| pair[0].kind() == Kind::OpenParen && pair[1].kind() == Kind::Dot;
        let is_pipeline = trees.windows(2).filter(|pair| follows_call(pair)).count() > 1;
        let (mut doc, mut indent) = (self.tree(&trees[0]), 0);
        for pair in trees.windows(2) {
            let breaks = is_pipeline && follows_call(pair);
            indent = if breaks { INDENT } else { indent };
            doc += self
                .before(pair[1].first(), if breaks { Break::OrNothing } else { spacing(&pair[0], &pair[1]) })
                .nest(INDENT);
            doc += self.tree(&pair[1]).nest(indent);
        }
        doc.group()
    }

    fn tree(&mut self, tree: &Tree) -> Doc<'a> {
        match tree {
            Tree::Token(token) => self.text(*token),
            Tree::Brackets(brackets) if self.stays_closed(brackets) => self.hugged(brackets),
            Tree::Brackets(brackets) => self.list(brackets, Break::OrNothing).group(),
        }
    }

    /// Whether no line breaks just inside these brackets: they hold one thing, or what they end in can break.
    fn stays_closed(&self, Brackets { open, elements, close, holds }: &Brackets) -> bool {
        let Some((last, others)) = elements.split_last() else { return false };
        let has_block = |element: &Element| element.trees.iter().any(|tree| tree.braces().is_some());
        let is_long_text = matches!(&last.trees[..], [Tree::Token(only)] if self.source(only.span).contains('\n'));
        let is_lone_list = others.is_empty() && open.kind == Kind::OpenParen && ends_in_list(last);
        let ends_open =
            is_long_text || is_lone_list || (matches!(last.trees[0].kind(), Kind::Fn | Kind::Match) && has_block(last));
        let edges = [open.span.after()].into_iter().chain(elements.iter().map(|it| end_of(it).after()));
        let starts = elements.iter().map(|it| it.trees[0].first().span).chain([close.span]);
        let has_comments = edges.zip(starts).any(|(from, to)| self.source(from.to(to.before())).contains('/'));
        !has_comments && (*holds == Holds::One || (ends_open && !others.iter().any(has_block)))
    }

    fn source(&self, span: Span) -> &'a str {
        &self.file.text()[self.file.range(span)]
    }

    fn hugged(&mut self, Brackets { open, elements, close, .. }: &Brackets) -> Doc<'a> {
        let mut doc = self.text(*open);
        for (index, element) in elements.iter().enumerate() {
            doc += self.before(element.trees[0].first(), if index == 0 { Break::Nothing } else { Break::Space });
            doc += self.element(element) + self.comma(element);
        }
        doc + self.text(*close)
    }

    /// On one line, or with a line for each element. A table of short ones fills its lines.
    fn list(&mut self, brackets: &Brackets, edge: Break) -> Doc<'a> {
        let Brackets { open, elements, holds, .. } = brackets;
        let fills = open.kind != Kind::OpenParen && elements.iter().all(is_short);
        let (opening, mut inside) = (self.text(*open), self.docs.nil());
        for (index, element) in elements.iter().enumerate() {
            let gap = self.before(element.trees[0].first(), if index == 0 { edge } else { Break::BetweenFields });
            let last_comma =
                (index + 1 == elements.len() && *holds == Holds::List).then(|| self.docs.text(",").flat_alt(""));
            inside += if fills && index > 0 { gap.group() } else { gap };
            inside += self.element(element) + self.comma(element) + last_comma;
        }
        opening + self.close(inside, brackets, edge)
    }

    fn braces(&mut self, braces: &Brackets, is_cramped: bool) -> Doc<'a> {
        let edge = match (braces.holds, &braces.elements[..]) {
            (Holds::List | Holds::One, _) => return self.list(braces, Break::OrSpace),
            _ if is_cramped || is_tall(braces) => Break::Line,
            _ => Break::OrSpace,
        };
        let opening = self.text(braces.open);
        let mut inside = self.lines(&braces.elements, edge);
        if braces.holds == Holds::Lines && braces.elements.last().is_some_and(|last| !last.is_closed) {
            inside += ",";
        }
        opening + self.close(inside, braces, edge)
    }

    fn close(&mut self, inside: Doc<'a>, Brackets { elements, close, .. }: &Brackets, edge: Break) -> Doc<'a> {
        let edge = if elements.is_empty() && self.gap(*close).is_empty() { Break::Nothing } else { edge };
        let inside = inside + self.comments_before(*close, !elements.is_empty());
        inside.nest(INDENT) + self.break_before(*close, edge) + self.text(*close)
    }
}

fn end_of(element: &Element) -> Span {
    let (Tree::Token(last) | Tree::Brackets(Brackets { close: last, .. })) = &element.trees[element.trees.len() - 1];
    last.span
}

/// Only a block of one statement, which does not itself end in a block, may share a line with its braces.
fn is_tall(braces: &Brackets) -> bool {
    match (braces.holds, &braces.elements[..]) {
        (Holds::List | Holds::One, _) | (_, []) => false,
        (Holds::Statements, [only]) => only.trees[only.trees.len() - 1].kind() != Kind::Semicolon,
        _ => true,
    }
}

fn is_tall_item(element: &Element) -> bool {
    use Kind::*;
    matches!(element.trees[0].kind(), Fn | Coro | Pub | Export | Impl | Test | AtCold | AtInline | AtNoinline)
        && element.trees.last().and_then(Tree::braces).is_some_and(is_tall)
}

/// Whether it is an array, a tuple or a call of several things, or a call of just one of those.
fn ends_in_list(element: &Element) -> bool {
    let Some((Tree::Brackets(list), callee)) = element.trees.split_last() else { return false };
    let has_several = list.elements.len() > 1 || list.elements.first().is_some_and(ends_in_list);
    has_several && callee.iter().all(|tree| matches!(tree.kind(), Kind::Name | Kind::Dot))
}

/// A name, a literal, or a pair of those.
fn is_short(element: &Element) -> bool {
    let is_atom = |element: &Element| matches!(element.trees[..], [Tree::Token(_)] | [Tree::Token(_), Tree::Token(_)]);
    is_atom(element)
        || matches!(&element.trees[..], [Tree::Brackets(pair)] if pair.elements.len() == 2 && pair.elements.iter().all(is_atom))
}

fn hugs_left(kind: Kind) -> bool {
    is_closer(kind) || matches!(kind, Kind::Comma | Kind::Semicolon)
}

/// Whether it stands between chains of operators, and not in one.
fn ends_run(tree: &Tree) -> bool {
    use Kind::*;
    let is_in_operand =
        matches!(tree.kind(), Dot | Tilde | Await | Fn | Coro) || (tree.ends_operand() && tree.braces().is_none());
    !is_in_operand && precedence(tree).is_none()
}

/// Of a binary operator, the loosest first.
fn precedence(tree: &Tree) -> Option<u8> {
    use Kind::*;
    Some(match tree.kind() {
        OrOr => 0,
        AndAnd => 1,
        EqualEqual | BangEqual | Less | LessEqual | Greater | GreaterEqual => 2,
        QuestionQuestion => 3,
        Or => 4,
        Caret => 5,
        And => 6,
        ShiftLeft | ShiftRight | ShiftRightZeros => 7,
        Plus | Minus => 8,
        Star | Slash | Percent => 9,
        _ => return None,
    })
}

fn spacing(previous: &Tree, next: &Tree) -> Break {
    use Kind::{Bang, Colon, Coro, Dot, DotDot, DotDotEqual, Fn, OpenBracket, OpenParen, Question, Semicolon, Tilde};
    match (previous.kind(), next.kind()) {
        // Together they would be another token.
        (Question, Question) => Break::Space,
        (Dot | Tilde | DotDot | DotDotEqual, _)
        | (_, Dot | Question | Bang | Colon | Semicolon | DotDot | DotDotEqual) => Break::Nothing,
        (Fn | Coro, OpenParen | OpenBracket) => Break::Nothing,
        (_, OpenParen | OpenBracket) if previous.ends_operand() => Break::Nothing,
        _ => Break::Space,
    }
}
