//! What the compiler does for `std/iter`: it lets an array stand for a source, and chooses between two forms of `chain`.
//!
//! The general form awaits, so that a chain of any number of chains takes constant time for each item. That keeps it
//! from being fused. The plain form yields the same items, and is used where a chain cannot be one link of many: its
//! sources are not chains, or it is only stepped, by a loop or by another function of the module.

use cranelift_entity::SecondaryMap;

use super::items::{DefinitionId, Item};
use super::typed::{Call, Callee, Expr, ExprKind, LocalId, Pattern, Stmt, StmtKind};
use super::walk::{Node, walk};
use super::{Builtin, Checker, Shape, Ty};

const MODULE: &str = "std/iter";
const GENERAL: &str = "chain";
const PLAIN: &str = "chain_of_two";

/// The name under which the user called a function of this file, which is also its name in profiles and messages.
pub fn called_name<'a>(file: &str, name: &'a str) -> &'a str {
    if (file, name) == (MODULE, PLAIN) { GENERAL } else { name }
}

impl Checker<'_> {
    pub(super) fn is_adapter(&self, id: DefinitionId) -> bool {
        self.sources.library_file(MODULE) == Some(self.items.definitions[id].file)
    }

    /// `each(source)` for an array. Anything else is left alone.
    pub(super) fn each_of(&mut self, source: Expr) -> Expr {
        let Some((element, each)) = self.types.inside(source.ty, Shape::Array).zip(self.iter_function("each")) else {
            return source;
        };
        // The start of the argument may be the place of another call.
        let (span, site) = (source.span, source.span.after());
        let callee = Callee::Function(self.instance(each, vec![element], site));
        let ty = self.make_type(Shape::Coro, &[element, Ty::UNIT], span);
        Expr::new(ExprKind::Call(Box::new(Call { callee, args: vec![source], site })), ty, span)
    }

    /// Looks at a call that has just been checked.
    pub(super) fn simplify_chains_in_call(&mut self, expr: &mut Expr) {
        let is_chain = self.is_general_chain(expr);
        let ExprKind::Call(call) = &mut expr.kind else { return };
        if self.steps_its_arguments(call) {
            call.args.iter_mut().for_each(|arg| self.use_plain_chain(arg));
        } else if is_chain && call.args.iter().all(|arg| self.makes_other_coroutine(arg)) {
            self.use_plain_chain(expr);
        }
    }

    /// Looks at each `let name = chain(…);` of a block that has just been checked.
    pub(super) fn simplify_chains_in_block(&mut self, block: &mut [Stmt]) {
        if !block.iter().any(|stmt| matches!(&stmt.kind, StmtKind::Let(_, value) if self.is_general_chain(value))) {
            return;
        }
        let other_uses = self.count_uses_but_steps(block);
        for stmt in block {
            if let StmtKind::Let(Pattern::Local(local), value) = &mut stmt.kind
                && other_uses[*local] == 0
            {
                self.use_plain_chain(value);
            }
        }
    }

    /// Changes a call of the general form, and those among its arguments. Anything else is left alone.
    pub(super) fn use_plain_chain(&mut self, expr: &mut Expr) {
        if self.is_general_chain(expr)
            && let Some(plain) = self.iter_function(PLAIN)
            && let ExprKind::Call(call) = &mut expr.kind
            && let Callee::Function(function) = &mut call.callee
        {
            *function = self.instance(plain, self.instances.type_args(*function).to_vec(), call.site);
            call.args.iter_mut().for_each(|arg| self.use_plain_chain(arg));
        }
    }

    fn count_uses_but_steps(&self, block: &[Stmt]) -> SecondaryMap<LocalId, i64> {
        let mut uses = SecondaryMap::new();
        for node in walk(block.iter().map(Node::Stmt)) {
            for local in node.locals_named() {
                uses[local] += 1;
            }
            let stepped = match node {
                Node::Stmt(Stmt { kind: StmtKind::ForEach(_, source, _), .. }) => std::slice::from_ref(source),
                Node::Expr(Expr { kind: ExprKind::Call(call), .. }) if self.steps_its_arguments(call) => &call.args,
                _ => &[],
            };
            for source in stepped {
                if let ExprKind::Local(local) = source.kind {
                    uses[local] -= 1;
                }
            }
        }
        uses
    }

    fn steps_its_arguments(&self, call: &Call) -> bool {
        match self.called_definition(call) {
            Some(callee) => self.is_adapter(callee) && Some(callee) != self.iter_function(GENERAL),
            None => matches!(call.callee, Callee::Builtin(Builtin::Next)),
        }
    }

    fn is_general_chain(&self, expr: &Expr) -> bool {
        let ExprKind::Call(call) = &expr.kind else { return false };
        self.called_definition(call).is_some_and(|callee| Some(callee) == self.iter_function(GENERAL))
    }

    fn makes_other_coroutine(&self, expr: &Expr) -> bool {
        let ExprKind::Call(call) = &expr.kind else { return false };
        let is_coro = |callee| self.items.definitions[callee].yields.is_some();
        self.called_definition(call).is_some_and(is_coro) && !self.is_general_chain(expr)
    }

    fn called_definition(&self, call: &Call) -> Option<DefinitionId> {
        let Callee::Function(function) = call.callee else { return None };
        Some(self.instances.definition(function))
    }

    fn iter_function(&self, name: &str) -> Option<DefinitionId> {
        let (file, name) = (self.sources.library_file(MODULE)?, self.tree.names.find(name)?);
        let Item::Function(id) = self.namespace.candidates(file, name).next()?.item else { return None };
        Some(id)
    }
}
