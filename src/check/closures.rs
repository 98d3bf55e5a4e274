//! The bodies of functions and closures.
//!
//! An expression may be checked more than once while its expected type is worked out. A closure's type comes from its
//! signature alone, so its body waits until the outermost expression is settled, and is checked exactly once.

use std::sync::{Arc, OnceLock};

use super::instances::Use;
use super::scope::{BindingKind, Body, Frame};
use super::typed::{Closure, Code, Expr, ExprKind, LocalId, StmtKind};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::Name;
use crate::syntax::tree::{self, ExprId};

/// A closure in the typed tree, which is filled in after the expression that holds it is built.
#[derive(Clone, Default)]
pub struct ClosureCell(Arc<OnceLock<Closure>>);

impl ClosureCell {
    pub fn get(&self) -> &Closure {
        self.0.get().expect("a checked program has all its closures")
    }

    /// The locals that it copies. None while its body waits to be checked.
    pub fn captured(&self) -> impl Iterator<Item = LocalId> {
        self.0.get().into_iter().flat_map(|closure| &closure.captures).map(|&(outer, _)| outer)
    }
}

pub struct WaitingClosure<'a> {
    syntax: &'a tree::Code,
    keyword: Span,
    params: Vec<Ty>,
    result: Ty,
    cell: ClosureCell,
}

impl<'a> Checker<'a> {
    pub(super) fn function_body(
        &mut self,
        syntax: &tree::Function,
        params: &[Ty],
        yields: Option<Ty>,
        result: Ty,
    ) -> (Code, Vec<(Use, Span)>) {
        self.body = Body::default();
        let subject = (Some(syntax.name.name), syntax.name.span);
        (self.code(&syntax.code, subject, params, yields, result).code, std::mem::take(&mut self.body.uses))
    }

    /// Checks the initializer of a global or a constant.
    pub(super) fn outside_function(&mut self, value: ExprId, expected: Option<Ty>) -> (Expr, Vec<(Use, Span)>) {
        self.body = Body::default();
        (self.whole(value, expected), std::mem::take(&mut self.body.uses))
    }

    /// Checks an expression that is not part of another, with the closures in it.
    pub(super) fn whole(&mut self, id: ExprId, expected: Option<Ty>) -> Expr {
        let expr = self.check_or_infer(id, expected);
        self.finish_closures();
        expr
    }

    pub(super) fn closure(&mut self, syntax: &'a tree::Code, span: Span) -> Expr {
        let (params, result) = (self.resolve_params(&syntax.params, None), self.resolve_or_unit(syntax.result));
        let ty = self.function_type(&params, result, span);
        let (cell, keyword) = (ClosureCell::default(), Span { end: span.start + 2, ..span });
        self.body.closures.push(WaitingClosure { syntax, keyword, params, result, cell: cell.clone() });
        Expr::new(ExprKind::Closure(cell), ty, span)
    }

    pub(super) fn function_type(&mut self, params: &[Ty], result: Ty, span: Span) -> Ty {
        self.make_type(Shape::Function, &[params, &[result]].concat(), span)
    }

    pub(super) fn finish_closures(&mut self) {
        for WaitingClosure { syntax, keyword, params, result, cell } in std::mem::take(&mut self.body.closures) {
            cell.0.get_or_init(|| self.code(syntax, (None, keyword), &params, None, result));
        }
    }

    fn code(
        &mut self,
        syntax: &tree::Code,
        (name, head): (Option<Name>, Span),
        params: &[Ty],
        yields: Option<Ty>,
        result: Ty,
    ) -> Closure {
        let result_span = syntax.result.map(|ty| self.tree.types[ty].span);
        self.body.frames.push(Frame::new(result, result_span, yields));
        let (body, flow) = self.scoped(|checker| {
            for (param, &ty) in syntax.params.iter().zip(params) {
                checker.bind(param.name, ty, BindingKind::Parameter);
            }
            checker.block(&syntax.body)
        });
        let end = Span { start: syntax.body.span.end - 1, ..syntax.body.span };
        if flow.reaches_end && result != Ty::UNIT && result != Ty::ERROR {
            let subject = name.map_or("this closure".to_owned(), |name| format!("`{}`", self.name(name)));
            let error = Diagnostic::error(end, format!("{subject} can reach its end without returning a value"))
                .also(result_span.unwrap_or(head), format!("it must return `{}`", self.show(result)));
            self.report(match body.last().map(|last| &last.kind) {
                Some(StmtKind::Expr(last)) if last.ty == result => {
                    error.fix("return the last value", last.span.before(), "return ")
                }
                _ => error.help("end every path with `return` or `panic(…)`"),
            });
        }
        let Frame { locals, captures, .. } = self.body.frames.pop().expect("pushed above");
        Closure { captures, code: Code { param_count: params.len(), locals, result, body, end } }
    }
}
