//! What may be changed: the left side of an assignment, and the array of a method such as `push`.

use super::items::Item;
use super::scope::{Binding, BindingKind};
use super::typed::{Expr, ExprKind, LocalId};
use super::{Checker, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::Name;
use crate::syntax::tree::{self, ExprId};

impl Checker<'_> {
    pub(super) fn place(&mut self, id: ExprId) -> Expr {
        let syntax = self.tree.ungrouped(id);
        if let tree::ExprKind::Tuple(parts) = &syntax.kind {
            let parts = parts.iter().map(|&part| self.place(part)).collect();
            return self.tuple_of(parts, syntax.span);
        }
        let place = self.infer(id);
        if let ExprKind::Local(local) = self.holder(&place).kind {
            self.index.changed.extend(self.binding_of(local).map(|binding| binding.name.span));
        }
        let refuse = |message: &str| Diagnostic::error(place.span, message);
        let error = match (&place.kind, &syntax.kind) {
            _ if place.ty == Ty::ERROR => return place,
            (ExprKind::Global(_), _) => return place,
            (ExprKind::Index(base, _), _) if base.ty == Ty::STR => {
                refuse("a `str` cannot be changed").help("change the array from `s.bytes()`, then use `from_bytes`")
            }
            (ExprKind::Field(base, _) | ExprKind::Index(base, _), _) => {
                match self.change_of_constant(base, place.span).or_else(|| self.change_of_copy(&place)) {
                    Some(error) => error,
                    None => return place,
                }
            }
            (ExprKind::TupleField(..), _) => {
                refuse("a field of a tuple cannot be assigned").help("assign the whole tuple, or use a struct")
            }
            (_, &tree::ExprKind::Name(name)) => match self.binding(name).map(|index| self.body.bindings[index]) {
                Some(binding) if binding.kind.is_var() => return place,
                Some(binding) => {
                    let error = refuse(&format!("`{}` cannot be assigned, because it is not a `var`", self.name(name)));
                    self.advise_var(error, binding)
                }
                None => match self.namespace.candidates(self.file, name).next().map(|entry| entry.item) {
                    Some(Item::Const(_)) => refuse("a constant cannot be assigned").help("declare it with `var`"),
                    _ => refuse("a function cannot be assigned"),
                },
            },
            _ => {
                refuse("this cannot be assigned").note("a `var`, a global, a struct's field or an array's element can")
            }
        };
        self.fail(error)
    }

    /// What holds a place's value in place: the place itself, or the outermost value struct that it is a field of.
    fn holder<'e>(&self, mut place: &'e Expr) -> &'e Expr {
        while let ExprKind::Field(base, _) = &place.kind
            && self.types.is_value_struct(base.ty)
        {
            place = base;
        }
        place
    }

    /// A field of a value struct lies inside the struct, so it is a place only if that is one.
    fn change_of_copy(&self, place: &Expr) -> Option<Diagnostic> {
        let whole = self.holder(place);
        let note = format!("`{}` is a value struct, so its fields change only where it is stored", self.show(whole.ty));
        let refuse = |message: &str| Diagnostic::error(place.span, message).note(note);
        Some(match whole.kind {
            ExprKind::Global(_) | ExprKind::Field(..) | ExprKind::Index(..) => return None,
            ExprKind::Local(local) => {
                let binding = self.binding_of(local).filter(|binding| !binding.kind.is_var())?;
                let name = self.name(binding.name.name);
                let error = refuse(&format!("a field of `{name}` cannot be assigned, because `{name}` is not a `var`"));
                let error = self.advise_var(error, binding);
                match binding.kind {
                    BindingKind::Pattern => error.help("to change an array's own element, assign through its index"),
                    _ => error,
                }
            }
            ExprKind::TupleField(..) => {
                refuse("a value struct in a tuple cannot be changed").help("assign the whole tuple, or use a struct")
            }
            _ => refuse("this would change only a temporary copy")
                .help("put the value in a `var`, change that, and store it back"),
        })
    }

    fn advise_var(&self, error: Diagnostic, Binding { name, kind, ty, .. }: Binding) -> Diagnostic {
        let text = self.name(name.name);
        match kind {
            BindingKind::Let(start) => {
                error.fix("declare it with `var`", Span { end: start.start + "let".len() as u32, ..start }, "var")
            }
            _ if text == "self" && self.types.is_value_struct(ty) => {
                error.help("a method is given a copy: write `var copy = self;`, change that, and return it")
            }
            _ if text == "self" => error.help("assign its fields instead"),
            _ => {
                let origin = if kind == BindingKind::Parameter { "it is a parameter" } else { "it is bound here" };
                error.also(name.span, origin).help(format!("make a copy that can change: `var {text} = {text};`"))
            }
        }
    }

    /// The error for a change to `whole`, if that is plainly a constant or a part of one. Any other way to a table is
    /// checked as the program runs.
    pub(super) fn change_of_constant(&self, whole: &Expr, span: Span) -> Option<Diagnostic> {
        let name = self.name(self.constant_behind(whole)?);
        let error = Diagnostic::error(span, format!("the constant `{name}` cannot be changed"));
        Some(match self.types.is_value_struct(whole.ty) {
            true => error.help("declare it with `var`, or change a copy in a `var`"),
            false => error.help("declare it with `var`, or change a copy from `slice`"),
        })
    }

    /// A constant holds nothing that can change, so all that is reached from it is constant too.
    pub(super) fn constant_behind(&self, mut expr: &Expr) -> Option<Name> {
        loop {
            expr = match &expr.kind {
                ExprKind::Constant(name, _) => return Some(*name),
                ExprKind::Local(local) => return self.binding_of(*local)?.constant,
                ExprKind::Field(whole, _)
                | ExprKind::TupleField(whole, _)
                | ExprKind::Index(whole, _)
                | ExprKind::Unwrap(whole) => whole,
                _ => return None,
            };
        }
    }

    /// For a local in the expression that is being checked, whose name therefore still means it.
    pub(super) fn binding_of(&self, local: LocalId) -> Option<Binding> {
        Some(self.body.bindings[self.binding(self.body.frames.last()?.locals[local].name)?])
    }
}
