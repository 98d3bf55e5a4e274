//! What the grammar's actions call: it makes nodes, reads literals and measures nesting.

use std::sync::Arc;

use super::token::{Kind, Token};
use super::tree::*;
use super::{Items, literal};
use crate::source::{Diagnostic, File, Span};

/// How deep expressions, statements, types and patterns may nest. Later stages recurse to this depth.
pub const MAX_NESTING: u32 = 1000;

pub struct Builder<'a> {
    file: &'a File,
    tokens: &'a [Token],
    tree: &'a mut Tree,
    items: &'a mut Items,
    errors: &'a mut Vec<Diagnostic>,
    /// The first token after the last complete item.
    pub next_item: usize,
    /// Held back until the item is complete, because an item with a syntax error is parsed again.
    item_errors: Vec<Diagnostic>,
    /// The start and height of each node that has no parent yet.
    orphans: Vec<(u32, u32)>,
    too_deep: Option<Span>,
}

impl<'a> Builder<'a> {
    pub fn new(
        file: &'a File,
        tokens: &'a [Token],
        next_item: usize,
        tree: &'a mut Tree,
        items: &'a mut Items,
        errors: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let (item_errors, orphans) = (Vec::new(), Vec::new());
        Builder { file, tokens, tree, items, errors, next_item, item_errors, orphans, too_deep: None }
    }

    pub fn item(&mut self, item: Item, end: usize) {
        if self.too_deep.is_none() {
            self.items.push((item, self.span(self.next_item, end)));
        }
        self.errors.append(&mut self.item_errors);
        self.errors.extend(self.too_deep.take().map(|span| {
            Diagnostic::error(span, format!("this is nested more than {MAX_NESTING} levels deep"))
                .help("move the inner parts into variables or functions of their own")
        }));
        self.orphans.clear();
        self.next_item = end;
    }

    /// The span of the tokens `first..end`.
    pub fn span(&self, first: usize, end: usize) -> Span {
        self.tokens[first].span.to(self.tokens[end - 1].span)
    }

    pub fn expr(&mut self, first: usize, end: usize, kind: ExprKind) -> ExprId {
        let span = self.nest(self.span(first, end), false);
        self.tree.exprs.push(Expr { kind, span })
    }

    pub fn binary(&mut self, left: ExprId, operator: Operator, right: ExprId) -> ExprId {
        let span = self.nest(self.tree.exprs[left].span.to(self.tree.exprs[right].span), true);
        self.tree.exprs.push(Expr { kind: ExprKind::Binary(left, operator, right), span })
    }

    pub fn stmt(&mut self, first: usize, end: usize, kind: StmtKind) -> StmtId {
        let span = self.nest(self.span(first, end), false);
        self.tree.stmts.push(Stmt { kind, span })
    }

    pub fn ty(&mut self, first: usize, end: usize, kind: TypeKind) -> TypeId {
        let span = self.nest(self.span(first, end), false);
        self.tree.types.push(Type { kind, span })
    }

    pub fn pattern(&mut self, first: usize, end: usize, kind: PatternKind) -> PatternId {
        let span = self.nest(self.span(first, end), false);
        self.tree.patterns.push(Pattern { kind, span })
    }

    pub fn block_expr(&mut self, first: usize, end: usize, stmts: Vec<StmtId>, value: Option<ExprId>) -> ExprId {
        self.expr(first, end, ExprKind::Block(Block { stmts, span: self.span(first, end) }, value))
    }

    /// [`Self::closure`] names the parameter.
    pub fn tuple_param(
        &mut self,
        first: usize,
        end: usize,
        parts: Vec<PatternId>,
        ty: Option<TypeId>,
    ) -> (Param, Option<PatternId>) {
        let (pattern, span) = (self.pattern(first, end, PatternKind::Tuple(parts)), self.span(first, end));
        (Param { name: Ident { name: self.tree.names.intern("_"), span: span.before() }, ty }, Some(pattern))
    }

    /// `fn((a, b)) { … }` is `fn(p) { let (a, b) = p; … }`, where no source can spell `p`.
    pub fn closure(
        &mut self,
        mut params: Vec<(Param, Option<PatternId>)>,
        result: Option<TypeId>,
        mut body: Block,
    ) -> ExprKind {
        for (number, (param, _)) in (1..).zip(&mut params).filter(|(_, (_, pattern))| pattern.is_some()) {
            param.name.name = self.tree.names.intern(&format!("parameter {number}"));
        }
        let taken_apart = params.iter().filter_map(|&(Param { name: Ident { name, span }, .. }, pattern)| {
            let (pattern, value) = (pattern?, self.tree.exprs.push(Expr { kind: ExprKind::Name(name), span }));
            Some(self.tree.stmts.push(Stmt { kind: StmtKind::Let { mutable: false, pattern, ty: None, value }, span }))
        });
        body.stmts.splice(0..0, taken_apart.collect::<Vec<_>>());
        ExprKind::Closure(Box::new(Code { params: params.into_iter().map(|(param, _)| param).collect(), result, body }))
    }

    pub fn test(&mut self, title: Token, body: Block) -> Item {
        let text = self.string(title);
        let name = self.tree.names.intern(&format!("test {:?}", String::from_utf8_lossy(&text)));
        let (name, code) = (Ident { name, span: title.span }, Code { params: Vec::new(), result: None, body });
        Item::Test(Function { name, attributes: vec![], generics: vec![], is_coro: false, yields: None, code }, text)
    }

    /// Each hole comes with the text before it.
    pub fn format(&mut self, first: (Token, ExprId), later: Vec<(Token, ExprId)>, end: Token) -> ExprKind {
        let (tokens, holes): (Vec<Token>, Vec<ExprId>) = std::iter::once(first).chain(later).unzip();
        let tokens: Vec<(&str, Span)> = tokens.iter().chain([&end]).map(|it| (self.text(it.span), it.span)).collect();
        let texts = literal::pieces(&tokens).map_err(|error| self.item_errors.push(error)).unwrap_or_default();
        let mut parts = Vec::new();
        for (index, (text, (_, span))) in texts.into_iter().zip(tokens).enumerate() {
            if !text.is_empty() {
                parts.push(self.tree.exprs.push(Expr { kind: ExprKind::Literal(Literal::Str(text.into())), span }));
            }
            parts.extend(holes.get(index));
        }
        ExprKind::Format(parts)
    }

    /// Measures the height of a new node. Nodes are made bottom up, so its children are the orphans inside its span.
    /// The left side of a chain adds nothing, because later stages walk it with a loop.
    fn nest(&mut self, span: Span, is_chain: bool) -> Span {
        let mut height = 1;
        while let Some((start, child)) = self.orphans.pop_if(|orphan| orphan.0 >= span.start) {
            height = height.max(child + u32::from(!is_chain || start > span.start));
        }
        if height > MAX_NESTING {
            self.too_deep.get_or_insert(span);
        }
        self.orphans.push((span.start, height));
        span
    }

    pub fn expr_stmt(&mut self, first: usize, value: ExprId) -> StmtKind {
        if self.tokens[first].kind == Kind::Fn {
            let error = Diagnostic::error(self.tokens[first].span, "a statement cannot start with `fn`");
            self.item_errors.push(error.help("to call a closure at once, put it in parentheses: `(fn() { … })();`"));
        }
        StmtKind::Expr(value)
    }

    pub fn ident(&mut self, token: Token) -> Ident {
        Ident { name: self.tree.names.intern(self.text(token.span)), span: token.span }
    }

    pub fn int(&mut self, token: Token) -> Literal {
        Literal::Int(self.read(token, literal::int))
    }

    pub fn negative_int(&mut self, token: Token) -> Literal {
        let smallest = literal::is_smallest_magnitude(self.text(token.span));
        Literal::Int(if smallest { i64::MIN } else { self.read(token, literal::int).wrapping_neg() })
    }

    pub fn negation(&mut self, operand: ExprId) -> ExprKind {
        let Expr { kind, span } = &self.tree.exprs[operand];
        if matches!(kind, ExprKind::Literal(Literal::Int(_))) && literal::is_smallest_magnitude(self.text(*span)) {
            // Alone, these digits were too large.
            self.item_errors.pop();
            return ExprKind::Literal(Literal::Int(i64::MIN));
        }
        ExprKind::Unary(UnaryOp::Neg, operand)
    }

    /// `await c?` tests what the coroutine gives, since a coroutine itself cannot fail.
    pub fn awaited(&mut self, keyword: Token, operand: ExprId) -> ExprKind {
        let ExprKind::Try(coroutine) = self.tree.exprs[operand].kind else { return ExprKind::Await(operand) };
        let span = keyword.span.to(self.tree.exprs[coroutine].span);
        self.tree.exprs[operand] = Expr { kind: ExprKind::Await(coroutine), span };
        ExprKind::Try(operand)
    }

    pub fn field_number(&mut self, token: Token) -> usize {
        usize::try_from(self.read(token, literal::int)).unwrap_or(usize::MAX)
    }

    pub fn float(&mut self, token: Token) -> Literal {
        Literal::Float(self.read(token, literal::float))
    }

    pub fn byte(&mut self, token: Token) -> Literal {
        Literal::Byte(self.read(token, literal::byte))
    }

    pub fn string(&mut self, token: Token) -> Arc<[u8]> {
        self.read(token, literal::string).into()
    }

    fn read<T: Default>(&mut self, token: Token, read: fn(&str, Span) -> Result<T, Diagnostic>) -> T {
        read(self.text(token.span), token.span).unwrap_or_else(|error| {
            self.item_errors.push(error);
            T::default()
        })
    }

    fn text(&self, span: Span) -> &'a str {
        &self.file.text()[self.file.range(span)]
    }
}
