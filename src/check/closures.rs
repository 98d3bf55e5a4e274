//! The bodies of functions and closures.
//!
//! An expression may be checked more than once while its expected type is worked out. So a closure's body waits until
//! the outermost expression is settled, or until the names that it may use go out of scope.

use std::sync::{Arc, OnceLock};

use cranelift_entity::PrimaryMap;

use super::instances::Use;
use super::scope::{BindingKind, Body, Frame, Role};
use super::stmt::Flow;
use super::typed::{Block, Closure, Code, Expr, ExprKind, Local, LocalId, StmtKind};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, count};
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

/// What the body of a closure says of its result.
#[derive(Clone, Copy, Default)]
pub struct Returns {
    /// The type of the first `return` whose value has a type of its own.
    pub ty: Option<Ty>,
    pub has_nil: bool,
    pub passes_error: bool,
}

/// The types that are expected of a closure, as far as they are known.
#[derive(Default)]
pub struct Expected {
    pub params: Vec<Option<Ty>>,
    pub result: Option<Ty>,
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
    pub(super) fn outside_function(
        &mut self,
        value: ExprId,
        expected: Option<Ty>,
    ) -> (Expr, PrimaryMap<LocalId, Local>, Vec<(Use, Span)>) {
        self.body = Body::default();
        self.body.frames.push(Frame::new(Ty::ERROR, None, None));
        self.frame().role = Role::Initializer;
        (self.whole(value, expected), std::mem::take(&mut self.frame().locals), std::mem::take(&mut self.body.uses))
    }

    /// Checks an expression that is not part of another, with the closures in it.
    pub(super) fn whole(&mut self, id: ExprId, expected: Option<Ty>) -> Expr {
        let expr = self.check_or_infer(id, expected);
        self.finish_closures();
        expr
    }

    /// Checks a part of an expression that has a scope of its own, with the closures in that part.
    pub(super) fn with_own_closures<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.body.closures);
        let checked = self.scoped(|checker| {
            let checked = check(checker);
            checker.finish_closures();
            checked
        });
        self.body.closures = outer;
        checked
    }

    /// What a closure with so many parameters takes from the type that is expected of it, which may have unknowns.
    pub(super) fn expected_of(&self, params: usize, ty: Option<Ty>) -> Expected {
        let known = |&ty: &Ty| Some(ty).filter(|&ty| !self.types.facts(ty).has_params);
        match ty.map(|ty| (ty, self.types.shape(ty))) {
            Some((_, Shape::Error)) => Expected { params: vec![ty; params], result: ty },
            Some((ty, Shape::Function)) => {
                let (params, result) = self.types.signature(ty);
                Expected { params: params.iter().map(known).collect(), result: known(&result) }
            }
            _ => Expected::default(),
        }
    }

    pub(super) fn closure(&mut self, syntax: &'a tree::Code, expected: Expected, span: Span) -> Expr {
        let (cell, keyword) = (ClosureCell::default(), Span { end: span.start + 2, ..span });
        let params = self.closure_params(&syntax.params, &expected);
        let result = match (syntax.result, expected.result) {
            (Some(_), _) if self.is_never(syntax.result) => Ty::UNIT,
            (Some(written), _) => self.resolve(written),
            (None, Some(expected)) => expected,
            (None, None) if params.contains(&Ty::ERROR) => Ty::ERROR,
            (None, None) => match self.infer_result(syntax, keyword, &params) {
                Ty::ERROR => return Expr::error(span),
                result => result,
            },
        };
        let ty = self.function_type(&params, result, span);
        self.body.closures.push(WaitingClosure { syntax, keyword, params, result, cell: cell.clone() });
        Expr::new(ExprKind::Closure(cell), ty, span)
    }

    fn closure_params(&mut self, params: &[tree::Param], expected: &Expected) -> Vec<Ty> {
        let names = &self.tree.names;
        self.require_distinct(params.iter().map(|param| param.name).filter(|it| &names[it.name] != "_"));
        let mut has_failed = false;
        let types = params.iter().enumerate().map(|(index, param)| match (param.ty, expected.params.get(index)) {
            (Some(written), _) => self.resolve(written),
            _ if self.name(param.name.name) == "self" => self.misplaced_self(param.name),
            (None, Some(&Some(expected))) => expected,
            _ if std::mem::replace(&mut has_failed, true) => Ty::ERROR,
            (None, None) if expected.result.is_some() || !expected.params.is_empty() => {
                let message = format!("this closure should have {}", count(expected.params.len(), "parameter"));
                self.fail(Diagnostic::error(param.name.span, message)).ty
            }
            _ => {
                let name = self.name(param.name.name);
                let error = Diagnostic::error(param.name.span, format!("cannot tell the type of `{name}`"));
                let error = error.note("a closure may leave out only the types that are expected of it");
                self.needs_type(error.help(format!("write it, as in `{name}: int`"))).ty
            }
        });
        types.collect()
    }

    /// Checks the body on trial. The answer is remembered, so closures inside each other cannot multiply the work.
    fn infer_result(&mut self, syntax: &tree::Code, keyword: Span, params: &[Ty]) -> Ty {
        if let Some(&result) = self.body.memory.results.get(&(keyword, params.to_vec())) {
            return result;
        }
        let start = self.checkpoint();
        let mut frame = Frame::new(Ty::ERROR, None, None);
        frame.returns = Some(Returns::default());
        let (_, _, frame) = self.with_own_closures(|checker| checker.statements(syntax, params, frame));
        let result = match frame.returns.unwrap_or_default() {
            // Its errors stand, since a second look would have no result to go by.
            Returns { ty: Some(Ty::ERROR), .. } => return Ty::ERROR,
            Returns { ty: Some(ty), has_nil: true, .. } if self.types.shape(ty) != Shape::Optional => {
                self.types.intern(Shape::Optional, &[ty]).0
            }
            Returns { ty: None, passes_error: true, .. } => {
                self.roll_back(start);
                let error = Diagnostic::error(keyword, "cannot tell the result of this closure");
                return self.needs_type(error.help("write it, as in `fn(…) -> Result[int, str] { … }`")).ty;
            }
            returns => returns.ty.unwrap_or(Ty::UNIT),
        };
        self.roll_back(start);
        *self.body.memory.results.entry((keyword, params.to_vec())).or_insert(result)
    }

    fn statements(&mut self, syntax: &tree::Code, params: &[Ty], frame: Frame) -> (Block, Flow, Frame) {
        self.body.frames.push(frame);
        let (body, flow) = self.scoped(|checker| {
            for (param, &ty) in syntax.params.iter().zip(params) {
                checker.bind(param.name, ty, BindingKind::Parameter);
            }
            checker.block(&syntax.body)
        });
        (body, flow, self.body.frames.pop().expect("pushed above"))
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
        let mut frame = Frame::new(result, result_span, yields);
        if yields.is_none() && result == Ty::UNIT && self.is_never(syntax.result) {
            frame.role = Role::Never;
        }
        let (body, flow, Frame { locals, captures, role, .. }) = self.statements(syntax, params, frame);
        let end = Span { start: syntax.body.span.end - 1, ..syntax.body.span };
        let subject = || name.map_or("this closure".to_owned(), |name| format!("`{}`", self.name(name)));
        if flow.reaches_end && role == Role::Never {
            let error = Diagnostic::error(end, format!("{} can reach its end", subject()))
                .also(result_span.unwrap_or(head), "it must never return");
            self.report(error.help("end every path with `exit(…)`, `panic(…)` or another call that never returns"));
        } else if flow.reaches_end && result != Ty::UNIT && result != Ty::ERROR {
            let error = Diagnostic::error(end, format!("{} can reach its end without returning a value", subject()))
                .also(result_span.unwrap_or(head), format!("it must return `{}`", self.show(result)));
            self.report(match body.last().map(|last| &last.kind) {
                Some(StmtKind::Expr(last)) if last.ty == result => {
                    error.fix("return the last value", last.span.before(), "return ")
                }
                _ => error.help("end every path with `return` or `panic(…)`"),
            });
        }
        Closure { captures, code: Code { param_count: params.len(), locals, result, body, end } }
    }
}
