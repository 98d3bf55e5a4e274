//! A wait of `std/task` that is stepped, so that its `yield` does not reach the scheduler.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::{Body, Subject};
use crate::check::typed::{Callee, Expr, ExprKind, LocalId, Pattern, Stmt, StmtKind};
use crate::check::walk::{Node, walk};
use crate::check::{Builtin, Ty};
use crate::source::Diagnostic;

const MODULE: &str = "std/task";

pub fn find(subject: &Subject) -> Vec<Diagnostic> {
    if subject.sources.library_file(MODULE).is_none() {
        return Vec::new();
    }
    let warning = |wait: &Expr| {
        Diagnostic::warning(wait.span, "this wait is stepped, so the task does not wait")
            .help("`await` it in a task, which is a `coro` with no `yields`")
            .note("a generator cannot wait, but a task can send its values through a `Channel`")
    };
    subject.bodies.iter().flat_map(|&body| stepped_waits(subject, body)).map(warning).collect()
}

fn stepped_waits<'p>(subject: &Subject, body: Body<'p>) -> Vec<&'p Expr> {
    let mut named: EntitySet<LocalId> = EntitySet::new();
    let (mut stepped, mut relayed) = (Vec::new(), FxHashSet::default());
    for node in body.nodes() {
        match node {
            Node::Stmt(stmt) => match &stmt.kind {
                StmtKind::Let(Pattern::Local(local), value) if makes_wait(subject, value) => _ = named.insert(*local),
                StmtKind::ForEach(_, source, block) if !passes_yield_on(block) => stepped.push(source),
                StmtKind::While(test, block) if passes_yield_on(block) => {
                    relayed.extend(walk([Node::Expr(test.value())]).filter_map(receiver_of_next).map(|it| it.span));
                }
                _ => {}
            },
            Node::Expr(_) => stepped.extend(receiver_of_next(node)),
        }
    }
    stepped.retain(|expr| {
        let is_named = matches!(expr.kind, ExprKind::Local(local) if named.contains(local));
        (is_named || makes_wait(subject, expr)) && !relayed.contains(&expr.span)
    });
    stepped
}

/// Every `coro` that `std/task` offers is a wait.
fn makes_wait(Subject { program, sources, .. }: &Subject, expr: &Expr) -> bool {
    let ExprKind::Call(call) = &expr.kind else { return false };
    let Callee::Function(callee) = call.callee else { return false };
    let function = &program.functions[callee];
    function.yields.is_some() && sources.library_file(MODULE) == Some(sources.file_of(function.span))
}

fn receiver_of_next(node: Node<'_>) -> Option<&Expr> {
    let Node::Expr(Expr { kind: ExprKind::Call(call), .. }) = node else { return None };
    call.args.first().filter(|_| matches!(call.callee, Callee::Builtin(Builtin::Next)))
}

/// A loop that yields after each step does what `await` does.
fn passes_yield_on(block: &[Stmt]) -> bool {
    walk(block.iter().map(Node::Stmt))
        .any(|node| matches!(node, Node::Stmt(Stmt { kind: StmtKind::Yield(value), .. }) if value.ty == Ty::UNIT))
}
