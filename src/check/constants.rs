//! Checking `const` items, each after those that it names.

use cranelift_entity::PrimaryMap;

use super::evaluate::{Allowance, Evaluator, not_constant};
use super::items::{ConstId, Declared, Item, Progress};
use super::typed::{Callee, Constant, Expr, ExprKind, Table, TableId};
use super::{Checker, Node, Shape, Ty, walk};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId, Ident};

impl Checker<'_> {
    /// A depth-first walk with a stack of its own, since a chain of constants may be any length.
    pub(super) fn evaluate_constants(&mut self) -> PrimaryMap<TableId, Table> {
        let (mut tables, mut allowance) = (PrimaryMap::new(), Allowance::default());
        for first in self.items.constants.keys() {
            let mut stack = Vec::new();
            self.start_constant(first, &mut stack);
            while let Some((id, needs)) = stack.last_mut() {
                let id = *id;
                match needs.pop() {
                    Some((needed, span)) if matches!(self.items.constants[needed].progress, Progress::Started) => {
                        let name = self.name(self.items.constants[needed].syntax.name.name);
                        self.report(Diagnostic::error(span, format!("the constant `{name}` depends on itself")));
                        needs.clear();
                    }
                    Some((needed, _)) => self.start_constant(needed, &mut stack),
                    None => {
                        let value = self.constant_value(id, &mut tables, &mut allowance);
                        self.items.constants[id].progress = Progress::Done(value);
                        stack.pop();
                    }
                }
            }
        }
        tables
    }

    fn start_constant(&mut self, id: ConstId, stack: &mut Vec<(ConstId, Vec<(ConstId, Span)>)>) {
        let Declared { syntax, file, progress: Progress::Waiting } = self.items.constants[id] else { return };
        self.enter(file, &[], &[]);
        self.items.constants[id].progress = match self.constants_named_in(syntax.value) {
            Ok(needs) => {
                stack.push((id, needs));
                Progress::Started
            }
            Err(span) => {
                self.report(not_constant(span));
                Progress::Done(None)
            }
        };
    }

    /// The constants that an expression names, or a part of it that no constant may have.
    fn constants_named_in(&self, value: ExprId) -> Result<Vec<(ConstId, Span)>, Span> {
        let item = |name| self.namespace.candidates(self.file, name).next().map(|entry| entry.item);
        let is_type = |id: ExprId| match self.tree.exprs[id].kind {
            tree::ExprKind::Name(name) => {
                item(name).map_or(["int", "float", "byte"].contains(&self.name(name)), Item::is_type)
            }
            _ => false,
        };
        let (mut needs, mut parts) = (Vec::new(), vec![value]);
        while let Some(part) = parts.pop() {
            let tree::Expr { kind, span } = &self.tree.exprs[part];
            match *kind {
                tree::ExprKind::Literal(_) | tree::ExprKind::Nil => {}
                tree::ExprKind::Member(owner, _) if is_type(owner) => {}
                tree::ExprKind::Group(inner)
                | tree::ExprKind::Unary(_, inner)
                | tree::ExprKind::Member(inner, _)
                | tree::ExprKind::TupleField(inner, ..) => parts.push(inner),
                tree::ExprKind::Binary(left, _, right)
                | tree::ExprKind::Index(left, right)
                | tree::ExprKind::Repeat { value: left, count: right } => parts.extend([right, left]),
                tree::ExprKind::Tuple(ref all) | tree::ExprKind::Array(ref all) => parts.extend(all.iter().rev()),
                tree::ExprKind::Call(callee, ref args) if is_type(callee) => {
                    parts.extend(args.iter().rev().map(|arg| arg.value));
                }
                tree::ExprKind::Call(callee, ref args)
                    if let tree::ExprKind::Member(receiver, method) = self.tree.exprs[callee].kind
                        && self.name(method.name) == "len"
                        && args.is_empty() =>
                {
                    parts.push(receiver);
                }
                tree::ExprKind::Name(name) => match item(name) {
                    Some(Item::Const(id)) => needs.push((id, *span)),
                    Some(_) => return Err(*span),
                    None => {}
                },
                _ => return Err(*span),
            }
        }
        Ok(needs)
    }

    fn constant_value(
        &mut self,
        id: ConstId,
        tables: &mut PrimaryMap<TableId, Table>,
        allowance: &mut Allowance,
    ) -> Option<(Constant, Ty)> {
        let Declared { syntax, file, .. } = self.items.constants[id];
        self.enter(file, &[], &[]);
        let annotation = syntax.ty.map(|ty| self.resolve(ty));
        let (value, ..) = self.outside_function(syntax.value, annotation);
        if self.types.shape(value.ty) == Shape::Optional {
            let message = format!("a constant cannot have the type `{}`", self.show(value.ty));
            let error = Diagnostic::error(syntax.ty.map_or(value.span, |ty| self.tree.types[ty].span), message);
            self.report(error.note("only a field or an element of a constant may be optional"));
            return None;
        }
        if let Some(error) = self.part_made_at_run_time(&value) {
            self.report(error);
            return None;
        }
        let evaluated = Evaluator { types: &self.types, name: syntax.name.name, tables, allowance }.evaluate(&value);
        let constant = evaluated.map_err(|error| self.errors.extend(error)).ok()?;
        (value.ty != Ty::ERROR).then_some((constant, value.ty))
    }

    /// What only its type shows not to be constant.
    fn part_made_at_run_time(&self, value: &Expr) -> Option<Diagnostic> {
        walk([Node::Expr(value)]).find_map(|node| match node {
            Node::Expr(&Expr { kind: ExprKind::Struct(_), ty, span })
                if ty != Ty::ERROR && !self.types.is_value_struct(ty) =>
            {
                let name = self.name(self.types.nominal(ty).name);
                let error =
                    Diagnostic::error(span, format!("a `{name}` can change, so it cannot be part of a constant"));
                Some(error.help(format!("declare it as `value struct {name}`, or use a global `var`")))
            }
            Node::Expr(Expr { kind: ExprKind::Call(call), span, .. }) if !matches!(call.callee, Callee::Builtin(_)) => {
                Some(not_constant(*span))
            }
            _ => None,
        })
    }

    /// The value of a constant, as an expression.
    pub(super) fn constant(&self, id: ConstId, Ident { name, span }: Ident) -> Expr {
        match &self.items.constants[id].progress {
            Progress::Done(Some((Constant::Scalar(value), _))) => Expr::literal(value.clone(), span),
            Progress::Done(Some((value, ty))) => Expr::new(ExprKind::Constant(name, value.clone()), *ty, span),
            _ => Expr::error(span),
        }
    }
}
