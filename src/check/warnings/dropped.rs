//! Values that are dropped although they matter: a new coroutine, a `Result`, and the result of `write_file`.
//!
//! A value is dropped if it is a whole statement, or goes to a name that nothing reads. A function that only returns
//! such a value passes the duty on to its callers.

use cranelift_entity::SecondaryMap;

use super::{Body, Subject};
use crate::check::awaits::MISSING_AWAIT;
use crate::check::typed::{Call, Callee, Expr, ExprKind, FunctionId, LocalId, Pattern, StmtKind, UnaryOp};
use crate::check::walk::Node;
use crate::check::{Builtin, Shape, Ty};
use crate::source::Diagnostic;

#[derive(Clone, Copy)]
enum MustUse {
    /// With its yield type.
    Coroutine(Ty),
    WriteResult,
    Result,
}

struct Finder<'p> {
    subject: &'p Subject<'p>,
    /// What a call of each function gives.
    results: SecondaryMap<FunctionId, Option<MustUse>>,
}

pub fn find(subject: &Subject) -> Vec<Diagnostic> {
    let mut finder = Finder { subject, results: SecondaryMap::new() };
    finder.classify_functions();
    let mut warnings = Vec::new();
    for &body in &subject.bodies {
        for (value, name) in dropped_values(body) {
            for (expr, call) in calls_that_give(value) {
                if let Some(kind) = finder.must_use(call, expr.ty) {
                    warnings.push(finder.warning(body, expr, kind, name));
                }
            }
        }
    }
    warnings
}

impl Finder<'_> {
    fn must_use(&self, call: &Call, result: Ty) -> Option<MustUse> {
        let types = &self.subject.program.types;
        match call.callee {
            Callee::Function(_) | Callee::Value(_) if self.subject.is_result(result) => Some(MustUse::Result),
            Callee::Function(function) => self.results[function],
            Callee::Builtin(Builtin::WriteFile) => Some(MustUse::WriteResult),
            // The callee is unknown, but the name of a `coro` has this type.
            Callee::Value(_) if types.shape(result) == Shape::Coro => Some(MustUse::Coroutine(types.parts(result)[0])),
            _ => None,
        }
    }

    /// Spreads the duty from each function to those that return its result.
    fn classify_functions(&mut self) {
        let mut returned_by: SecondaryMap<FunctionId, Vec<FunctionId>> = SecondaryMap::new();
        let mut pending = Vec::new();
        for &body in &self.subject.bodies {
            let Some(function) = body.function else { continue };
            if let Some(yields) = self.subject.program.functions[function].yields {
                pending.push((function, MustUse::Coroutine(yields)));
                continue;
            }
            for (call, result) in returned_calls(body) {
                if let Callee::Function(callee) = call.callee {
                    returned_by[callee].push(function);
                } else if let Some(kind @ (MustUse::Coroutine(_) | MustUse::WriteResult)) = self.must_use(call, result)
                {
                    pending.push((function, kind));
                }
            }
        }
        while let Some((function, kind)) = pending.pop() {
            if self.results[function].is_none() {
                self.results[function] = Some(kind);
                pending.extend(returned_by[function].iter().map(|&caller| (caller, kind)));
            }
        }
    }

    fn warning(&self, body: Body, call: &Expr, kind: MustUse, name: Option<LocalId>) -> Diagnostic {
        let program = self.subject.program;
        let own_yields = body.function.and_then(|function| program.functions[function].yields);
        let warning = match kind {
            MustUse::WriteResult => Diagnostic::warning(call.span, "the result of `write_file` is ignored")
                .note("it is `false` if the file could not be written")
                .help("test it, as in `if !write_file(path, text) { panic(\"cannot write \", path); }`"),
            MustUse::Result => Diagnostic::warning(call.span, "this `Result` is ignored, and it may be an error")
                .help("pass the error on with `?`, or use `match` or `.unwrap()`"),
            MustUse::Coroutine(yields) => {
                let mut warning = Diagnostic::warning(call.span, "this coroutine is dropped, so none of it runs")
                    .note("calling a `coro` only makes a coroutine");
                if own_yields == Some(yields) && program.types.shape(call.ty) == Shape::Coro {
                    warning.message += MISSING_AWAIT;
                    warning.fix("to run it here, await it", call.span.before(), "await ")
                } else if yields == Ty::UNIT {
                    warning.help("to run it, pass it to `run` or `spawn` of `std/task`, or `await` it in a task")
                } else {
                    warning.help("to run it, loop over it with `for`")
                }
            }
        };
        let unused = name.map(|local| &body.code.locals[local]).into_iter();
        let warning = unused
            .fold(warning, |it, local| it.also(local.span, format!("`{}` is never used", &program.names[local.name])));
        warning.help("if this is meant, write `let _ = …;`")
    }
}

/// Each with the name that it goes to, if any.
fn dropped_values(body: Body<'_>) -> Vec<(&Expr, Option<LocalId>)> {
    let reads = count_reads(body);
    let unread = assignments(body).into_iter().filter(|&(local, _)| reads[local] == 0);
    let statements = body.nodes().filter_map(|node| match node {
        Node::Stmt(stmt) if let StmtKind::Expr(value) = &stmt.kind => Some((value, None)),
        _ => None,
    });
    unread.map(|(local, value)| (value, Some(local))).chain(statements).collect()
}

/// The calls whose results go nowhere but to the caller, each with the type of its result.
fn returned_calls(body: Body<'_>) -> Vec<(&Call, Ty)> {
    let (mut calls, mut values) = (Vec::new(), Vec::new());
    let mut other_reads = count_reads(body);
    for node in body.nodes() {
        let Node::Stmt(stmt) = node else { continue };
        match &stmt.kind {
            StmtKind::Become(call) => calls.push((call, body.code.result)),
            StmtKind::Return(value) => values.extend(origins(value)),
            _ => {}
        }
    }
    let mut is_returned: SecondaryMap<LocalId, bool> = SecondaryMap::new();
    for value in &values {
        if let ExprKind::Local(local) = value.kind {
            other_reads[local] -= 1;
            is_returned[local] = true;
        }
    }
    let named = assignments(body).into_iter().filter(|&(local, _)| is_returned[local] && other_reads[local] == 0);
    values.extend(named.map(|(_, value)| value));
    calls.extend(values.into_iter().flat_map(calls_that_give).map(|(expr, call)| (call, expr.ty)));
    calls
}

fn calls_that_give(value: &Expr) -> impl Iterator<Item = (&Expr, &Call)> {
    origins(value).into_iter().filter_map(|expr| match &expr.kind {
        ExprKind::Call(call) => Some((expr, &**call)),
        _ => None,
    })
}

/// The expressions that `value` is chosen or put together from. They are lost if it is.
fn origins(value: &Expr) -> Vec<&Expr> {
    let (mut pending, mut found) = (vec![value], Vec::new());
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Wrap(part) | ExprKind::Unwrap(part) | ExprKind::Unary(UnaryOp::Not, part) => pending.push(part),
            ExprKind::Repeat { value, .. } => pending.push(value),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) | ExprKind::Variant(_, parts) => pending.extend(parts),
            ExprKind::Struct(fields) => pending.extend(fields.iter().map(|(_, value)| value)),
            // The earlier operands are tested.
            ExprKind::All(operands) | ExprKind::Any(operands) => pending.extend(operands.last()),
            ExprKind::Coalesce(first, second) => pending.extend([&**first, second]),
            ExprKind::If(arms, otherwise) => pending.extend(arms.iter().map(|(_, value)| value).chain([&**otherwise])),
            ExprKind::Block(_, value) => pending.extend(value.as_deref()),
            ExprKind::Match(_, arms) => pending.extend(arms.iter().map(|arm| &arm.body)),
            _ => found.push(expr),
        }
    }
    found
}

/// Each value that a `let`, a `var` or an assignment gives to a local.
fn assignments(body: Body<'_>) -> Vec<(LocalId, &Expr)> {
    let (mut bound, mut found) = (Vec::new(), Vec::new());
    for node in body.nodes() {
        let Node::Stmt(stmt) = node else { continue };
        match &stmt.kind {
            StmtKind::Let(binder, value) => bound.push((binder, value)),
            StmtKind::Assign(Expr { kind: ExprKind::Local(local), .. }, value) => found.push((*local, value)),
            _ => {}
        }
    }
    while let Some((binder, value)) = bound.pop() {
        match (binder, &value.kind) {
            (Pattern::Local(local), _) => found.push((*local, value)),
            (Pattern::Tuple(binders), ExprKind::Tuple(parts)) => bound.extend(binders.iter().zip(parts)),
            _ => {}
        }
    }
    found
}

fn count_reads(body: Body) -> SecondaryMap<LocalId, i64> {
    let mut reads = SecondaryMap::new();
    for node in body.nodes() {
        for local in node.locals_named() {
            reads[local] += 1;
        }
        // The place of an assignment is named, but not read.
        if let Node::Stmt(stmt) = node
            && let StmtKind::Assign(Expr { kind: ExprKind::Local(local), .. }, _) = stmt.kind
        {
            reads[local] -= 1;
        }
    }
    reads
}
