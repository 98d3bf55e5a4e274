//! What profiles need to know of the source, beyond the code that was lowered.

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::Lowering;
use crate::check::typed::{Code, ExprKind, StmtKind};
use crate::check::{Node, walk};
use crate::ir::{SourceOutline, Unreached};
use crate::syntax;

impl Lowering<'_> {
    pub(super) fn outline(&self) -> SourceOutline {
        SourceOutline { hash: self.source_hash(), unreached: self.unreached() }
    }

    fn source_hash(&self) -> u64 {
        let mut bytes = Vec::new();
        for (_, file) in self.sources.files().filter(|(_, file)| file.real_path().is_some()) {
            for token in syntax::tokens(file) {
                // A string of several lines means the same with either line end.
                let lines = file.text()[file.range(token.span)].lines();
                bytes.extend(lines.flat_map(|line| line.bytes().chain([b' '])));
            }
            bytes.push(0);
        }
        xxh3_64(&bytes)
    }

    fn unreached(&self) -> Vec<Unreached> {
        let (reached, left): (Vec<_>, Vec<_>) =
            self.program.functions.iter().partition(|&(id, _)| self.functions[id].is_some());
        // One instance stands for a template.
        let mut shown: FxHashSet<_> = reached.iter().map(|(_, function)| function.span).collect();
        shown.extend(self.program.tests.iter().map(|test| self.program.functions[test.function].span));
        let mut unreached = Vec::new();
        for (id, function) in left {
            let file = &self.sources[self.sources.file_of(function.span)];
            if file.real_path().is_some() && shown.insert(function.span) {
                unreached.push(Unreached {
                    file: file.stable_name().to_owned(),
                    name: self.names.of_function(id).to_owned(),
                    line: self.pos(function.span).line,
                    lines: self.statement_lines(&function.code),
                });
            }
        }
        unreached
    }

    /// Those of its closures too.
    fn statement_lines(&self, code: &Code) -> Vec<u32> {
        let (mut waiting, mut lines) = (vec![code], Vec::new());
        while let Some(code) = waiting.pop() {
            for node in walk(code.body.iter().map(Node::Stmt)) {
                match node {
                    Node::Stmt(stmt) if matches!(stmt.kind, StmtKind::Block(_)) => {}
                    Node::Stmt(stmt) => lines.push(self.pos(stmt.span).line),
                    Node::Expr(expr) => {
                        if let ExprKind::Closure(closure) = &expr.kind {
                            waiting.push(&closure.get().code);
                        }
                    }
                }
            }
        }
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}
