//! Globals: their types, and the rule that none is used before it is initialized.

use cranelift_entity::{EntitySet, PrimaryMap};

use super::Checker;
use super::instances::Use;
use super::items::{Declared, Progress};
use super::typed::{Expr, ExprKind, FunctionId, Global, GlobalId};
use crate::source::{Diagnostic, Span};

impl Checker<'_> {
    /// Runs before any function's body is checked, since a global's type may come from its initializer.
    pub(super) fn check_globals(&mut self) -> PrimaryMap<GlobalId, Global> {
        let mut globals = PrimaryMap::new();
        for id in self.items.globals.keys() {
            let Declared { syntax, file, .. } = self.items.globals[id];
            self.enter(file, &[], &[]);
            let annotation = syntax.ty.map(|ty| self.resolve(ty));
            let (value, uses) = self.outside_function(syntax.value, annotation);
            self.items.globals[id].progress = Progress::Done(annotation.unwrap_or(value.ty));
            self.instances.initializer_uses.push(uses);
            globals.push(Global { name: syntax.name.name, span: syntax.name.span, value });
        }
        globals
    }

    pub(super) fn global(&mut self, id: GlobalId, span: Span) -> Expr {
        let Progress::Done(ty) = self.items.globals[id].progress else {
            // Only an initializer is checked before every global has a type.
            let error = self.used_too_early(self.instances.initializer_uses.next_key(), id, span);
            return self.fail(error);
        };
        self.body.uses.push((Use::Global(id), span));
        Expr::new(ExprKind::Global(id), ty, span)
    }

    /// A function that an earlier initializer reached names only earlier globals, so each is visited once in all.
    pub(super) fn check_initialization_order(&mut self) {
        let mut visited = EntitySet::new();
        for global in self.instances.initializer_uses.keys() {
            let error = self.instances.initializer_uses[global].iter().find_map(|&(used, span)| {
                let Use::Function(function) = used else { return None };
                let (late, late_span) = self.first_late_use(function, global, &mut visited)?;
                let error = self.used_too_early(global, late, span).label("reached through this");
                Some(error.also(late_span, "used here"))
            });
            self.errors.extend(error);
        }
    }

    fn first_late_use(
        &self,
        start: FunctionId,
        initializing: GlobalId,
        visited: &mut EntitySet<FunctionId>,
    ) -> Option<(GlobalId, Span)> {
        let mut waiting = vec![start];
        while let Some(function) = waiting.pop() {
            let uses = if visited.insert(function) { self.instances.uses(function) } else { &[] };
            for &(used, span) in uses {
                match used {
                    Use::Global(global) if global >= initializing => return Some((global, span)),
                    Use::Global(_) => {}
                    Use::Function(callee) => waiting.push(callee),
                }
            }
        }
        None
    }

    fn used_too_early(&self, initializing: GlobalId, late: GlobalId, span: Span) -> Diagnostic {
        let [first, second] = [initializing, late].map(|id| self.name(self.items.globals[id].syntax.name.name));
        if initializing == late {
            return Diagnostic::error(span, format!("the initializer of `{first}` reaches `{first}` itself"));
        }
        let error =
            Diagnostic::error(span, format!("the initializer of `{first}` reaches the later global `{second}`"))
                .note("globals are initialized imports first, then in source order");
        match self.items.globals[initializing].file == self.items.globals[late].file {
            true => error.help(format!("declare `{second}` before `{first}`")),
            false => error.note_at(self.items.globals[late].syntax.name.span, "it is declared here"),
        }
    }
}
