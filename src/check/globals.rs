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
            let (value, locals, uses) = self.outside_function(syntax.value, annotation);
            self.items.globals[id].progress = Progress::Done(annotation.unwrap_or(value.ty));
            self.instances.initializer_uses.push(uses);
            globals.push(Global {
                name: syntax.name.name,
                span: syntax.name.span,
                value,
                locals,
                may_be_used_early: false,
            });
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
                    Use::Global(_) | Use::C => {}
                    Use::Function(callee) => waiting.push(callee),
                }
            }
        }
        None
    }

    /// C may call any export, or none, so what an initializer reaches through C is only known as it runs.
    pub(super) fn find_early_uses(&self, globals: &mut PrimaryMap<GlobalId, Global>) {
        let mut visited = EntitySet::new();
        let first_to_call_c = self.instances.initializer_uses.iter().find(|(_, uses)| {
            self.reached(uses.iter().map(|it| it.0), &mut visited).iter().any(|used| matches!(used, Use::C))
        });
        let Some((first, _)) = first_to_call_c else { return };
        for used in self.reached(self.instances.exports().map(Use::Function), &mut EntitySet::new()) {
            if let Use::Global(global) = used {
                globals[global].may_be_used_early = global >= first;
            }
        }
    }

    /// These uses, and those in all the functions that they lead to and that are not yet visited.
    fn reached(&self, uses: impl Iterator<Item = Use>, visited: &mut EntitySet<FunctionId>) -> Vec<Use> {
        let (mut reached, mut next): (Vec<Use>, usize) = (uses.collect(), 0);
        while let Some(&used) = reached.get(next) {
            next += 1;
            if let Use::Function(function) = used
                && visited.insert(function)
            {
                reached.extend(self.instances.uses(function).iter().map(|it| it.0));
            }
        }
        reached
    }

    fn used_too_early(&self, initializing: GlobalId, late: GlobalId, span: Span) -> Diagnostic {
        let [first, second] = [initializing, late].map(|id| self.name(self.items.globals[id].syntax.name.name));
        if initializing == late {
            return Diagnostic::error(span, format!("the initializer of `{first}` reaches `{first}` itself"));
        }
        let error =
            Diagnostic::error(span, format!("the initializer of `{first}` reaches the later global `{second}`"))
                .note("globals are initialized imports first, then in source order");
        if self.items.globals[initializing].file == self.items.globals[late].file {
            error.help(format!("declare `{second}` before `{first}`"))
        } else {
            error.note_at(self.items.globals[late].syntax.name.span, "it is declared here")
        }
    }
}
