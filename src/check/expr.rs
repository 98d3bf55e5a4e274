//! Expressions, other than calls, members and operators.

use super::items::{DefinitionId, Item, Progress};
use super::scope::Meaning;
use super::typed::{Expr, ExprKind, ExternId, Literal};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId, Ident};

impl Expr {
    pub(super) fn literal(value: Literal, span: Span) -> Expr {
        let ty = match value {
            Literal::Int(_) => Ty::INT,
            Literal::Float(_) => Ty::FLOAT,
            Literal::Bool(_) => Ty::BOOL,
            Literal::Byte(_) => Ty::BYTE,
            Literal::Str(_) => Ty::STR,
        };
        Expr::new(ExprKind::Literal(value), ty, span)
    }
}

impl<'a> Checker<'a> {
    /// Checks an expression that must have the type `expected`.
    pub(super) fn check(&mut self, id: ExprId, expected: Ty) -> Expr {
        let expr = self.expr(id, Some(expected));
        self.coerce(expr, expected)
    }

    pub(super) fn infer(&mut self, id: ExprId) -> Expr {
        self.expr(id, None)
    }

    pub(super) fn check_or_infer(&mut self, id: ExprId, expected: Option<Ty>) -> Expr {
        match expected {
            Some(expected) => self.check(id, expected),
            None => self.infer(id),
        }
    }

    /// Makes a value present where an optional of it is expected. What never ends fits any type. Any other difference is an
    /// error.
    pub(super) fn coerce(&mut self, expr: Expr, expected: Ty) -> Expr {
        let span = expr.span;
        if expr.ty == expected || expr.ty == Ty::ERROR || expected == Ty::ERROR {
            expr
        } else if self.types.inside(expected, Shape::Optional) == Some(expr.ty) {
            Expr::new(ExprKind::Wrap(Box::new(expr)), expected, span)
        } else if self.diverges(&expr) {
            Expr::new(ExprKind::Never(Box::new(expr)), expected, span)
        } else {
            self.fail(self.mismatch(&expr, expected))
        }
    }

    /// Checks an expression with the help of an expected type, which the result need not have.
    pub(super) fn expr(&mut self, id: ExprId, expected: Option<Ty>) -> Expr {
        let tree::Expr { ref kind, span } = self.tree.exprs[id];
        // A literal is never an optional, so it aims for what the optional holds.
        let aim = expected.map(|ty| self.types.inside(ty, Shape::Optional).unwrap_or(ty));
        match *kind {
            tree::ExprKind::Literal(ref value) => Expr::literal(as_expected(value, aim), span),
            tree::ExprKind::Nil => self.nil(expected, span),
            tree::ExprKind::Name(name) => {
                let meaning = self.meaning(Ident { name, span });
                self.value_of(meaning, Ident { name, span }, expected)
            }
            tree::ExprKind::Group(inner) => Expr { span, ..self.expr(inner, expected) },
            tree::ExprKind::Tuple(ref parts) => self.tuple(parts, aim, span),
            tree::ExprKind::Array(ref elements) => self.array(elements, aim, span),
            tree::ExprKind::Repeat { value, count } => self.repeat(value, count, aim, span),
            tree::ExprKind::Closure(ref code) => self.closure(code, self.expected_of(code.params.len(), aim), span),
            tree::ExprKind::Call(callee, ref args) => self.call(callee, args, expected, span),
            tree::ExprKind::Index(base, index) => self.index(base, index, span),
            tree::ExprKind::Member(base, name) => self.member(base, name, expected, span),
            tree::ExprKind::TupleField(base, index, index_span) => self.tuple_field(base, index, index_span),
            tree::ExprKind::Unwrap(operand) => self.unwrap(operand, span),
            tree::ExprKind::Try(operand) => self.try_expr(operand, span),
            tree::ExprKind::Format(ref parts) => self.format(parts, span),
            tree::ExprKind::Match(value, ref arms) => self.match_expr(value, arms, expected, span),
            tree::ExprKind::Block(ref block, value) => {
                self.with_own_closures(|checker| checker.block_expr(block, value, expected))
            }
            tree::ExprKind::Unary(op, operand) => self.unary(op, operand, span),
            tree::ExprKind::Await(operand) => self.await_expr(operand, span),
            tree::ExprKind::Binary(..) => self.binary(id),
            tree::ExprKind::Coalesce(value, default) => self.coalesce(value, default, span),
            tree::ExprKind::If(ref arms, otherwise) => self.if_expr(arms, otherwise, expected, span),
        }
    }

    fn nil(&mut self, expected: Option<Ty>, span: Span) -> Expr {
        match expected {
            Some(ty) if ty == Ty::ERROR || self.types.shape(ty) == Shape::Optional => {
                Expr::new(ExprKind::Nil, ty, span)
            }
            Some(ty) => {
                let error = Diagnostic::error(span, format!("expected `{}`, found `nil`", self.show(ty)));
                let optional = self.make_type(Shape::Optional, &[ty], span);
                self.fail(error.note(format!("only an optional, such as `{}`, can be `nil`", self.show(optional))))
            }
            None => self.needs_type(
                Diagnostic::error(span, "cannot tell which optional type this `nil` has")
                    .help("give it a type annotation, as in `let name: int? = nil;`"),
            ),
        }
    }

    pub(super) fn value_of(&mut self, meaning: Meaning<'a>, name: Ident, expected: Option<Ty>) -> Expr {
        let (span, text) = (name.span, self.name(name.name));
        match meaning {
            Meaning::Local(binding) => self.local(binding, span),
            Meaning::Item(Item::Global(id)) => self.global(id, span),
            Meaning::Item(Item::Const(id)) => self.constant(id, name),
            Meaning::Item(Item::Function(id)) => self.function_value(id, expected, span),
            Meaning::Item(Item::Extern(id)) => {
                let (params, result) = self.extern_signature(id, span);
                Expr::new(ExprKind::Extern(id), self.function_type(&params, result, span), span)
            }
            Meaning::Type(template) if template.ty != Ty::ERROR => self.fail(self.type_as_value(name, template.ty)),
            Meaning::Item(_) | Meaning::Type(_) => Expr::error(span),
            Meaning::Builtin(_) => self.fail(
                Diagnostic::error(span, format!("the built-in `{text}` can only be called"))
                    .help(format!("to pass it on, write a function or closure that calls `{text}(…)`")),
            ),
        }
    }

    pub(super) fn extern_signature(&mut self, id: ExternId, used_at: Span) -> (Vec<Ty>, Ty) {
        self.body.uses.push((super::instances::Use::C, used_at));
        let Progress::Done(signature) = &self.items.externs[id].progress else {
            unreachable!("resolved before any body")
        };
        signature.clone()
    }

    fn function_value(&mut self, id: DefinitionId, expected: Option<Ty>, span: Span) -> Expr {
        let definition = &self.items.definitions[id];
        let mut answers = vec![None; definition.generics.len()];
        let pattern = self.function_type(&definition.params.clone(), definition.call_result, span);
        if pattern == Ty::ERROR || expected == Some(Ty::ERROR) {
            return Expr::error(span);
        }
        if let Some(expected) =
            expected.filter(|&it| !self.fit_expected(pattern, it, &mut answers) && !answers.is_empty())
        {
            let message = format!("expected `{}`, found `{}`", self.show(expected), self.show(pattern));
            return self.fail(Diagnostic::error(span, message));
        }
        let Some(type_args) = answers.into_iter().collect::<Option<Vec<Ty>>>() else {
            let message = format!("cannot tell which instance of the generic `{}` this is", self.definition_name(id));
            let help = format!("annotate it with a function type of the form `{}`", self.show(pattern));
            return self.needs_type(Diagnostic::error(span, message).help(help));
        };
        let ty = self.substitute(pattern, &type_args, span);
        Expr::new(ExprKind::Function(self.instance(id, type_args, span)), ty, span)
    }

    fn tuple(&mut self, parts: &[ExprId], aim: Option<Ty>, span: Span) -> Expr {
        let aim = aim.filter(|&ty| {
            ty == Ty::ERROR || (self.types.shape(ty) == Shape::Tuple && self.types.parts(ty).len() == parts.len())
        });
        let checked = parts.iter().enumerate().map(|(index, &part)| {
            let expected = aim.map(|ty| self.types.parts(ty).get(index).copied().unwrap_or(Ty::ERROR));
            self.check_or_infer(part, expected)
        });
        let parts = checked.collect();
        self.tuple_of(parts, span)
    }

    pub(super) fn tuple_of(&mut self, parts: Vec<Expr>, span: Span) -> Expr {
        let types: Vec<Ty> = parts.iter().map(|part| part.ty).collect();
        Expr::new(ExprKind::Tuple(parts), self.make_type(Shape::Tuple, &types, span), span)
    }

    fn expected_element(&self, aim: Option<Ty>) -> Option<Ty> {
        aim.and_then(|ty| if ty == Ty::ERROR { aim } else { self.types.inside(ty, Shape::Array) })
    }

    fn array(&mut self, elements: &[ExprId], aim: Option<Ty>, span: Span) -> Expr {
        let mut element = self.expected_element(aim);
        let elements = elements.iter().map(|&id| self.like_the_first(id, &mut element)).collect();
        match (element, aim) {
            (Some(element), _) => {
                Expr::new(ExprKind::Array(elements), self.make_type(Shape::Array, &[element], span), span)
            }
            (None, Some(aim)) => {
                self.fail(Diagnostic::error(span, format!("expected `{}`, found an array", self.show(aim))))
            }
            (None, None) => self.needs_type(
                Diagnostic::error(span, "cannot tell what this empty array holds")
                    .help("give it a type annotation, as in `let name: [int] = [];`"),
            ),
        }
    }

    /// Checks one of several expressions that share a type. If none is expected, the first sets it.
    fn like_the_first(&mut self, id: ExprId, shared: &mut Option<Ty>) -> Expr {
        let expr = self.check_or_infer(id, *shared);
        shared.get_or_insert(expr.ty);
        expr
    }

    fn repeat(&mut self, value: ExprId, count: ExprId, aim: Option<Ty>, span: Span) -> Expr {
        let value = Box::new(self.check_or_infer(value, self.expected_element(aim)));
        let count = Box::new(self.check(count, Ty::INT));
        let ty = self.make_type(Shape::Array, &[value.ty], span);
        Expr::new(ExprKind::Repeat { value, count }, ty, span)
    }

    fn index(&mut self, base: ExprId, index: ExprId, span: Span) -> Expr {
        if let Some(error) = self.written_type_arguments(base, span) {
            return self.fail(error);
        }
        let base = self.infer(base);
        let element = match self.types.shape(base.ty) {
            Shape::Array => self.types.parts(base.ty)[0],
            Shape::Str => Ty::BYTE,
            Shape::Error => Ty::ERROR,
            shape => {
                let error = Diagnostic::error(base.span, format!("`{}` cannot be indexed", self.show(base.ty)));
                let error = match shape {
                    Shape::Tuple => error.help("a tuple's fields are written `t.0`, `t.1` and so on"),
                    _ if self.method_among(base.ty, &["get"]).is_some() => error.help("use its methods, such as `get`"),
                    _ => self.advise_unwrapping(error, &base),
                };
                self.fail(error).ty
            }
        };
        let index = self.check(index, if element == Ty::ERROR { Ty::ERROR } else { Ty::INT });
        Expr::new(ExprKind::Index(Box::new(base), Box::new(index)), element, span)
    }

    fn unwrap(&mut self, operand: ExprId, span: Span) -> Expr {
        let bang = Span { start: span.end - 1, ..span };
        if let tree::ExprKind::Name(name) = self.tree.exprs[operand].kind
            && self.is_builtin(name)
        {
            let error = Diagnostic::error(bang, format!("`{}` is called without a `!`", self.name(name)));
            return self.fail(error.fix("remove it", bang, ""));
        }
        let operand = self.infer(operand);
        match self.types.inside(operand.ty, Shape::Optional) {
            Some(inner) => Expr::new(ExprKind::Unwrap(Box::new(operand)), inner, span),
            None if operand.ty == Ty::ERROR => operand,
            None => {
                let message = format!("`!` unwraps an optional, but this is `{}`", self.show(operand.ty));
                let error = Diagnostic::error(operand.span, message);
                self.fail(self.blame_await_or(error, &operand, |error| match self.result_parts(operand.ty) {
                    Some(_) => error.fix("a `Result` has a method for that", bang, ".unwrap()"),
                    None => error.fix("remove the `!`", bang, ""),
                }))
            }
        }
    }

    fn await_expr(&mut self, operand: ExprId, span: Span) -> Expr {
        let ours = self.own_yield_type("await", span);
        let operand = self.infer(operand);
        let (yields, result) = match (self.types.shape(operand.ty), self.types.parts(operand.ty)) {
            (Shape::Coro, &[yields, result]) => (yields, result),
            (Shape::Error, _) => return operand,
            _ => {
                let message = format!("`await` needs a coroutine, but this is `{}`", self.show(operand.ty));
                return self.fail(self.advise_unwrapping(Diagnostic::error(operand.span, message), &operand));
            }
        };
        if yields != ours && ours != Ty::ERROR {
            let (theirs, ours) = (self.show(yields), self.show(ours));
            let message = format!("this coroutine yields `{theirs}`, but the one that awaits it yields `{ours}`");
            let error = Diagnostic::error(operand.span, message).note("`await` passes each yield on unchanged");
            self.report(error.help(if yields == Ty::UNIT {
                "only a task can await a task: remove `yields` here, and send the values through a `Channel`"
            } else {
                "to use the values here, step it with `for`"
            }));
        }
        Expr::new(ExprKind::Await(Box::new(operand), span.before()), result, span)
    }

    /// The yield type of the enclosing `coro`, for the `keyword` that starts `span`.
    pub(super) fn own_yield_type(&mut self, keyword: &str, span: Span) -> Ty {
        if let Some(yields) = self.body.frames.last().and_then(|frame| frame.yields) {
            return yields;
        }
        let span = Span { end: span.start + keyword.len() as u32, ..span };
        let error = match (self.body.frames.len(), keyword) {
            (2.., _) => Diagnostic::error(span, format!("`{keyword}` cannot stand in a closure"))
                .note("only the body of a `coro` itself can suspend"),
            (_, "await") => Diagnostic::error(span, "`await` can only stand in a `coro`")
                .help("elsewhere, `run` of `std/task` runs a task and gives its result, and `for` steps a generator"),
            _ => Diagnostic::error(span, "`yield` can only stand in a `coro`")
                .help("declare the function as `coro name(…) yields Type`"),
        };
        self.fail(error).ty
    }
}

/// An integer literal from 0 to 255 is a `byte` where one is expected.
pub(super) fn as_expected(value: &Literal, expected: Option<Ty>) -> Literal {
    match *value {
        Literal::Int(small @ 0..=255) if expected == Some(Ty::BYTE) => Literal::Byte(small as u8),
        _ => value.clone(),
    }
}
