//! Finding type arguments, and trying an expression out.
//!
//! Whether an expression has a type of its own is found by checking it and, if it has none, undoing the check. Each
//! failure is remembered, so an expression is tried in vain at most once and nested trials cannot multiply.

use rustc_hash::{FxHashMap, FxHashSet};

use super::operators::OperandRule;
use super::typed::Expr;
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId, Ident};

/// What earlier trials found out, within one instance of a function.
#[derive(Default)]
pub struct Memory {
    untyped: FxHashSet<ExprId>,
    /// How many of the errors so far only ask for an expected type.
    requests_for_type: usize,
    /// By the place of the operator.
    pub plans: FxHashMap<Span, OperandRule>,
    /// The results of the closures that write none, by their place and the types of their parameters.
    pub results: FxHashMap<(Span, Vec<Ty>), Ty>,
    /// The arguments of `extend` that turned out not to be a `str`.
    pub not_text: FxHashSet<ExprId>,
}

/// The length of everything that checking an expression adds to.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    errors: usize,
    warnings: usize,
    requests_for_type: usize,
    uses: usize,
    closures: usize,
    instances: usize,
}

/// Something to call, whose types hold a [`Shape::Param`] for each of `unknowns`.
pub struct Signature {
    pub unknowns: Vec<Ident>,
    pub params: Vec<Ty>,
    pub result: Ty,
    /// Whether an array may stand for a coroutine that yields its elements.
    pub takes_arrays: bool,
}

type Answers = Vec<Option<Ty>>;

impl Checker<'_> {
    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            errors: self.errors.len(),
            warnings: self.warnings.len(),
            requests_for_type: self.body.memory.requests_for_type,
            uses: self.body.uses.len(),
            closures: self.body.closures.len(),
            instances: self.instances.count(),
        }
    }

    pub(super) fn roll_back(&mut self, to: Checkpoint) {
        self.errors.truncate(to.errors);
        self.warnings.truncate(to.warnings);
        self.body.memory.requests_for_type = to.requests_for_type;
        self.body.uses.truncate(to.uses);
        self.body.closures.truncate(to.closures);
        self.instances.truncate(to.instances);
    }

    pub(super) fn errors_since(&self, start: Checkpoint) -> usize {
        self.errors.len() - start.errors
    }

    /// Reports that an expression has no type without an expected one.
    pub(super) fn needs_type(&mut self, error: Diagnostic) -> Expr {
        self.body.memory.requests_for_type += 1;
        self.fail(error)
    }

    /// The expression with its own type, or `None`, having changed nothing, if it needs an expected type.
    pub(super) fn with_own_type(&mut self, id: ExprId) -> Option<Expr> {
        if self.body.memory.untyped.contains(&id) {
            return None;
        }
        let start = self.checkpoint();
        let expr = self.infer(id);
        if self.body.memory.requests_for_type == start.requests_for_type {
            return Some(expr);
        }
        self.roll_back(start);
        self.body.memory.untyped.insert(id);
        None
    }

    /// Checks one argument for each parameter, and returns them with the type that each unknown stands for.
    pub(super) fn apply(
        &mut self,
        signature: &Signature,
        args: &[ExprId],
        expected: Option<Ty>,
        span: Span,
    ) -> (Vec<Expr>, Vec<Ty>) {
        let Signature { unknowns, params, result, takes_arrays } = signature;
        if unknowns.is_empty() {
            return (args.iter().zip(params).map(|(&arg, &param)| self.check(arg, param)).collect(), Vec::new());
        }
        let mut answers = vec![None; unknowns.len()];
        let is_bare = matches!(self.types.shape(*result), Shape::Param(..));
        if let Some(expected) = expected.filter(|&it| !is_bare && it != Ty::ERROR) {
            self.fit_expected(*result, expected, &mut answers);
        }
        let early: Vec<_> =
            args.iter().zip(params).map(|(&arg, &it)| self.typed_arg(arg, it, *takes_arrays, &mut answers)).collect();
        if let Some(expected) = expected.filter(|&it| is_bare || it == Ty::ERROR) {
            self.fit(*result, expected, &mut answers);
        }
        let checked = early.into_iter().zip(args.iter().zip(params)).map(|(early, (&arg, &param))| {
            early.unwrap_or_else(|| match self.known(param, &answers, span) {
                Some(param) => self.check(arg, param),
                None if let Some(closure) = self.closure_arg(arg, param, &answers) => {
                    self.fitted(closure, param, &mut answers)
                }
                None => {
                    self.fit(param, Ty::ERROR, &mut answers);
                    self.infer(arg)
                }
            })
        });
        let checked = checked.collect();
        // A type with an error may have been the one to name an unknown.
        let is_broken = *result == Ty::ERROR || params.contains(&Ty::ERROR) || answers.contains(&Some(Ty::ERROR));
        if let Some(open) = answers.iter().position(Option::is_none).filter(|_| !is_broken) {
            let error =
                Diagnostic::error(span, format!("cannot tell what `{}` is here", self.name(unknowns[open].name)))
                    .label(format!("this has the type `{}`", self.show_partial(*result, &answers, span)))
                    .help("give the value a type annotation, as in `let name: Type = …;`");
            self.needs_type(error);
        }
        (checked, answers.into_iter().map(|answer| answer.unwrap_or(Ty::ERROR)).collect())
    }

    /// Checks an argument now, unless both it and its parameter lack a type.
    fn typed_arg(&mut self, id: ExprId, param: Ty, takes_arrays: bool, answers: &mut Answers) -> Option<Expr> {
        if let Some(param) = self.known(param, answers, self.tree.exprs[id].span) {
            return Some(self.check(id, param));
        }
        let arg = match &self.tree.ungrouped(id).kind {
            tree::ExprKind::Closure(code) if code.params.iter().all(|it| it.ty.is_some()) => {
                self.closure_arg(id, param, answers)?
            }
            _ => self.with_own_type(id)?,
        };
        let arg = if takes_arrays && self.types.shape(param) == Shape::Coro { self.each_of(arg) } else { arg };
        Some(self.fitted(arg, param, answers))
    }

    /// A closure, with as much of its parameter's type as is known.
    fn closure_arg(&mut self, id: ExprId, param: Ty, answers: &Answers) -> Option<Expr> {
        let tree::Expr { kind: tree::ExprKind::Closure(code), span } = self.tree.ungrouped(id) else { return None };
        let param = self.fill_in(self.types.inside(param, Shape::Optional).unwrap_or(param), answers, *span);
        Some(self.closure(code, self.expected_of(code.params.len(), Some(param)), *span))
    }

    /// Learns what an argument's type says of the unknowns in its parameter's.
    fn fitted(&mut self, arg: Expr, param: Ty, answers: &mut Answers) -> Expr {
        let (inner, span) = (self.types.inside(param, Shape::Optional), arg.span);
        if self.fit(param, arg.ty, answers) || inner.is_some_and(|inner| self.fit(inner, arg.ty, answers)) {
            let param = self.known(param, answers, span).unwrap_or(Ty::ERROR);
            return self.coerce(arg, param);
        }
        let message = format!("expected `{}`, found `{}`", self.show_partial(param, answers, span), self.show(arg.ty));
        self.fit(param, Ty::ERROR, answers);
        let error = Diagnostic::error(span, message);
        self.fail(match (self.types.shape(param), self.types.shape(arg.ty)) {
            (Shape::Coro, Shape::Str) => error.fix("for its bytes, make them an array", span.after(), ".bytes()"),
            (Shape::Coro, _) => error,
            (Shape::Array, Shape::Coro) => {
                self.blame_await_or(error, &arg, |it| it.help("`collect` of `std/iter` makes an array of its items"))
            }
            _ => self.blame_await(error, &arg),
        })
    }

    /// Fits a result to the expected type, or else to what that is an optional of.
    pub(super) fn fit_expected(&self, result: Ty, expected: Ty, answers: &mut Answers) -> bool {
        let inner = self.types.inside(expected, Shape::Optional);
        self.fit(result, expected, answers) || inner.is_some_and(|inner| self.fit(result, inner, answers))
    }

    /// Adds the answers that make `pattern` into `ty`. If there are none, changes nothing.
    pub(super) fn fit(&self, pattern: Ty, ty: Ty, answers: &mut Answers) -> bool {
        let mut added = Vec::new();
        let fits = self.fit_parts(pattern, ty, answers, &mut added);
        if !fits {
            for index in added {
                answers[index] = None;
            }
        }
        fits
    }

    fn fit_parts(&self, pattern: Ty, ty: Ty, answers: &mut Answers, added: &mut Vec<usize>) -> bool {
        let (patterns, parts) = (self.types.parts(pattern), self.types.parts(ty));
        match self.types.shape(pattern) {
            Shape::Param(index, _) => {
                if answers[index].is_none() {
                    added.push(index);
                }
                let answer = *answers[index].get_or_insert(ty);
                answer == ty || answer == Ty::ERROR || ty == Ty::ERROR
            }
            _ if !self.types.facts(pattern).has_params => pattern == ty || ty == Ty::ERROR,
            _ if ty == Ty::ERROR => patterns.iter().all(|&part| self.fit_parts(part, ty, answers, added)),
            shape => {
                let mut pairs = patterns.iter().zip(parts);
                let is_alike = shape == self.types.shape(ty) && patterns.len() == parts.len();
                is_alike && pairs.all(|(&pattern, &part)| self.fit_parts(pattern, part, answers, added))
            }
        }
    }

    /// The type that `pattern` is, if each unknown in it has an answer.
    fn known(&mut self, pattern: Ty, answers: &Answers, span: Span) -> Option<Ty> {
        Some(self.fill_in(pattern, answers, span)).filter(|&ty| !self.types.facts(ty).has_params)
    }

    fn show_partial(&mut self, pattern: Ty, answers: &Answers, span: Span) -> String {
        let ty = self.fill_in(pattern, answers, span);
        self.show(ty)
    }

    fn fill_in(&mut self, pattern: Ty, answers: &Answers, span: Span) -> Ty {
        self.replace_params(pattern, &|index| answers[index], span)
    }
}
