//! Globals: their fields, their initializers, and the check for a use that comes too early.

use super::Lowering;
use super::body::Body;
use super::guards::Guard;
use super::names::Unique;
use super::places::Place;
use crate::check::Types;
use crate::check::typed::{Expr, ExprKind, Global, GlobalId};
use crate::ir::{Const, Flow, Storage};

impl Lowering<'_> {
    pub(super) fn declare_globals(&mut self) {
        let mut names = Unique::default();
        for (id, global) in &self.program.globals {
            let (name, mut scalars) = (names.claim(&self.program.names[global.name]), Vec::new());
            self.layouts.name_scalars(&name, global.value.ty, &mut scalars);
            let decls = &mut self.module.decls;
            self.globals[id] = scalars.into_iter().map(|(name, storage)| decls.add_global(name, storage)).collect();
            if global.may_be_used_early && !comes_first(global, &self.program.types) {
                self.ready_flags[id] = Some(decls.add_global(format!("{name}#ready"), Storage::Bool));
            }
        }
    }
}

/// A global that starts as a constant can be initialized before all others, and is then never used too early.
fn comes_first(global: &Global, types: &Types) -> bool {
    global.may_be_used_early && is_constant(&global.value, types)
}

fn is_constant(expr: &Expr, types: &Types) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Constant(..) | ExprKind::Nil => true,
        ExprKind::Wrap(inner) | ExprKind::Unary(_, inner) => is_constant(inner, types),
        ExprKind::Tuple(parts) | ExprKind::Array(parts) => parts.iter().all(|part| is_constant(part, types)),
        ExprKind::Struct(fields) => types.is_value_struct(expr.ty) && fields.iter().all(|it| is_constant(&it.1, types)),
        _ => false,
    }
}

impl Body<'_, '_> {
    pub fn initializers(&mut self) {
        let program = self.cx.program;
        let (first, rest): (Vec<_>, Vec<_>) =
            program.globals.iter().partition(|(_, global)| comes_first(global, &program.types));
        for (id, global) in first.into_iter().chain(rest) {
            self.closures = (program.names[global.name].to_owned(), 0);
            // The initializers of all files share a function, so a profile cannot place their lines.
            self.counted_line = u32::MAX;
            self.locals = Some(&global.locals);
            let value = self.expr(&global.value);
            self.at(global.span);
            let place = self.global(id);
            self.write(&place, &value);
            if let Some(flag) = self.cx.ready_flags[id] {
                let (globals, yes) = (self.constant(Const::Globals), self.constant(Const::Bool(true)));
                self.b.store(flag, globals, yes);
            }
        }
        self.b.leave(Flow::Return, &[]);
    }

    pub fn global(&mut self, id: GlobalId) -> Place {
        Place::Fields(self.constant(Const::Globals), self.cx.globals[id][..].into(), self.b.pos)
    }

    pub fn check_initialized(&mut self, id: GlobalId) {
        if let Some(flag) = self.cx.ready_flags[id] {
            self.call_guard(Guard::Ready(id, flag), &[]);
        }
    }
}
