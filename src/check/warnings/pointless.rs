//! Code that cannot do what it seems to: a statement that only computes, and `==` with something new.

use super::Subject;
use crate::check::Ty;
use crate::check::typed::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::check::walk::Node;
use crate::source::Diagnostic;

pub fn find(subject: &Subject) -> Vec<Diagnostic> {
    let nodes = subject.bodies.iter().flat_map(|body| body.nodes());
    let warnings = nodes.filter_map(|node| match node {
        Node::Stmt(Stmt { kind: StmtKind::Expr(value), .. }) => unused_value(value),
        Node::Expr(Expr { kind: ExprKind::Chain(first, steps), .. }) => {
            let (operator, second) = steps.first().filter(|(it, _)| matches!(it.op, BinaryOp::Eq | BinaryOp::Ne))?;
            let new = [&**first, second].into_iter().find(|side| is_new(subject, side))?;
            let warning = Diagnostic::warning(
                new.span,
                format!("this is new, so `{}` never finds it equal", subject.sources.text(operator.span)),
            );
            let warning = warning.note("arrays and plain structs are compared by identity");
            Some(warning.help("compare the parts, or for arrays use `equal` of `std/iter`"))
        }
        _ => None,
    });
    warnings.collect()
}

fn unused_value(value: &Expr) -> Option<Diagnostic> {
    let only_computes =
        matches!(value.kind, ExprKind::Literal(_) | ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Chain(..));
    let warning =
        || Diagnostic::warning(value.span, "this value is not used").help("a function gives its result with `return`");
    (only_computes && value.ty != Ty::UNIT).then(warning)
}

fn is_new(subject: &Subject, value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Array(_) | ExprKind::Repeat { .. } => true,
        ExprKind::Struct(_) => !subject.program.types.is_value_struct(value.ty),
        ExprKind::Wrap(inner) => is_new(subject, inner),
        ExprKind::Tuple(parts) | ExprKind::Variant(_, parts) => parts.iter().any(|part| is_new(subject, part)),
        _ => false,
    }
}
