//! Warnings: code that is allowed, but is nearly always a mistake.
//!
//! They are given only for a program that has no errors. Those that its typed tree shows are each a file with a function
//! in [`KINDS`]. The checker notes the others as it goes.

mod dropped;
mod pointless;
mod unused;
mod waits;

use rustc_hash::FxHashSet;

use super::typed::{Code, ExprKind, FunctionId};
use super::walk::{Node, walk};
use super::{Program, RESULT_MODULE, Ty};
use crate::source::{Diagnostic, Sources, Span};

const KINDS: &[fn(&Subject) -> Vec<Diagnostic>] = &[dropped::find, pointless::find, waits::find];

/// What a kind of warning looks at.
struct Subject<'p> {
    program: &'p Program,
    sources: &'p Sources,
    bodies: Vec<Body<'p>>,
}

impl Subject<'_> {
    fn is_result(&self, ty: Ty) -> bool {
        let declared = self.program.types.nominal_id(ty).map(|id| self.program.types.nominals[id].span);
        declared.is_some_and(|span| self.sources.library_file(RESULT_MODULE) == Some(self.sources.file_of(span)))
    }
}

/// The code of a function or closure.
#[derive(Clone, Copy)]
struct Body<'p> {
    /// `None` for a closure.
    function: Option<FunctionId>,
    code: &'p Code,
}

impl<'p> Body<'p> {
    fn nodes(self) -> impl Iterator<Item = Node<'p>> {
        walk(self.code.body.iter().map(Node::Stmt))
    }
}

/// The warnings in source order, one for each place however many instances a template has.
pub fn find(program: &Program, sources: &Sources) -> Vec<Diagnostic> {
    let subject = Subject { program, sources, bodies: bodies(program) };
    let mut warnings: Vec<Diagnostic> = KINDS.iter().flat_map(|find| find(&subject)).collect();
    // "Never used" says nothing new beside a warning about the dropped value, which names the variable.
    let named: FxHashSet<Span> = warnings.iter().flat_map(Diagnostic::related).map(|(span, _)| span).collect();
    warnings.extend(program.warnings.iter().filter(|it| it.span.is_none_or(|span| !named.contains(&span))).cloned());
    // The user cannot change the standard library.
    warnings.retain(|it| it.span.is_none_or(|span| sources[sources.file_of(span)].real_path().is_some()));
    warnings.sort_by_key(|warning| warning.span);
    warnings.dedup_by_key(|warning| warning.span);
    warnings
}

fn bodies(program: &Program) -> Vec<Body<'_>> {
    let functions = program.functions.iter().map(|(id, it)| Body { function: Some(id), code: &it.code });
    let initializers = walk(program.globals.values().map(|global| Node::Expr(&global.value)));
    let mut bodies: Vec<Body> = functions.chain(initializers.filter_map(as_closure)).collect();
    let mut searched = 0;
    while let Some(&body) = bodies.get(searched) {
        bodies.extend(body.nodes().filter_map(as_closure));
        searched += 1;
    }
    bodies
}

fn as_closure(node: Node<'_>) -> Option<Body<'_>> {
    match node {
        Node::Expr(expr) if let ExprKind::Closure(cell) = &expr.kind => {
            Some(Body { function: None, code: &cell.get().code })
        }
        _ => None,
    }
}
