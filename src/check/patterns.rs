//! Patterns, and the conditions that test one.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::expr::as_expected;
use super::items::Item;
use super::scope::BindingKind;
use super::typed::{Condition, Constant, Expr, ExprKind, LocalId, Pattern};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, count};
use crate::syntax::Name;
use crate::syntax::tree::{self, Ident, PatternId, PatternKind};

/// Where a pattern stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    /// It cannot fail, as after `let`.
    Binder,
    /// In a pattern that is tested, but outside any payload. Only there may a name mean a constant.
    Outer,
    Payload,
}

/// One whole pattern, while its parts are checked.
struct Whole<'e> {
    /// What it is matched with, for messages.
    value: &'e Expr,
    kind: BindingKind,
    /// The first place of each name. Alternatives share their locals.
    locals: FxHashMap<Name, (Span, LocalId, Ty)>,
    /// The names so far, leaving out those of other alternatives.
    bound: IndexMap<Name, Span, FxBuildHasher>,
    is_sound: bool,
}

impl Checker<'_> {
    /// Binds the names of a pattern for `value`, or for parts of it of the type `ty`. Also says whether it has no error.
    pub(super) fn pattern(
        &mut self,
        id: PatternId,
        (value, ty): (&Expr, Ty),
        position: Position,
        kind: BindingKind,
    ) -> (Pattern, bool) {
        let (locals, bound) = Default::default();
        let (mut whole, first) = (Whole { value, kind, locals, bound, is_sound: true }, self.body.bindings.len());
        // Before the pattern can shadow a name in the value.
        let constant = self.constant_behind(value).filter(|_| !kind.is_var() && position == Position::Binder);
        let unawaited = self.unawaited(value).filter(|_| ty == value.ty || ty == Ty::UNIT);
        let pattern = self.part(id, ty, position, &mut whole);
        for binding in &mut self.body.bindings[first..] {
            (binding.constant, binding.unawaited) = (constant, unawaited);
        }
        (pattern, whole.is_sound)
    }

    pub(super) fn binder(&mut self, id: PatternId, value: &Expr, ty: Ty, kind: BindingKind) -> Pattern {
        if self.is_binder(id) {
            return self.pattern(id, (value, ty), Position::Binder, kind).0;
        }
        let error = Diagnostic::error(self.tree.patterns[id].span, "this pattern may not fit");
        self.report(error.help("test it with `if let`, `let … else` or `match`"));
        self.pattern(id, (value, ty), Position::Payload, kind).0
    }

    /// Whether it has only names, `_` and tuples.
    fn is_binder(&self, id: PatternId) -> bool {
        match &self.tree.patterns[id].kind {
            PatternKind::Any | PatternKind::Name(_) => true,
            PatternKind::Tuple(parts) => parts.iter().all(|&part| self.is_binder(part)),
            _ => false,
        }
    }

    /// Checks a condition, and binds its names in the current scope.
    pub(super) fn condition(&mut self, condition: &tree::Condition) -> Condition {
        let (id, value) = match *condition {
            tree::Condition::Bool(test) => return Condition::Bool(self.whole(test, Some(Ty::BOOL))),
            tree::Condition::Let(id, value) => (id, self.whole(value, None)),
        };
        if !self.is_binder(id) {
            return Condition::Let(
                self.pattern(id, (&value, value.ty), Position::Outer, BindingKind::Pattern).0,
                value,
            );
        }
        let inner = self.types.inside(value.ty, Shape::Optional).unwrap_or(Ty::ERROR);
        if inner == Ty::ERROR && value.ty != Ty::ERROR {
            let message = format!("this `let` unwraps an optional, but the value is `{}`", self.show(value.ty));
            let error = Diagnostic::error(value.span, message);
            self.report(self.blame_await_or(error, &value, |error| match self.result_parts(value.ty) {
                Some(_) => error.help("name the variant, as in `Result.Ok(name)`"),
                None => error.help("a plain `let name = …;` cannot fail"),
            }));
        }
        Condition::Let(Pattern::Present(Box::new(self.binder(id, &value, inner, BindingKind::Pattern))), value)
    }

    fn part(&mut self, id: PatternId, ty: Ty, position: Position, whole: &mut Whole) -> Pattern {
        let tree::Pattern { ref kind, span } = self.tree.patterns[id];
        let (inner, earlier_errors) = (self.types.inside(ty, Shape::Optional), self.errors.len());
        let constant = match *kind {
            PatternKind::Name(name) if position == Position::Outer => self.constant_named(name, inner.unwrap_or(ty)),
            _ => None,
        };
        let pattern = match *kind {
            PatternKind::Any => Pattern::Ignore,
            PatternKind::Name(name) => match constant {
                None => self.name_pattern(name, ty, position, whole),
                Some(key) if let Some(inner) = inner => Pattern::Present(Box::new(self.key(key, inner, whole))),
                Some(key) => self.key(key, ty, whole),
            },
            PatternKind::Tuple(ref parts) if parts.len() == 1 => self.part(parts[0], ty, position, whole),
            PatternKind::Or(ref all) => self.alternatives(all, ty, position, whole),
            PatternKind::Nil | PatternKind::Present(_) => {
                if inner.is_none() && ty != Ty::ERROR {
                    self.report(self.pattern_mismatch("an optional", span, ty, whole));
                }
                let PatternKind::Present(part) = *kind else {
                    return self.judged(Pattern::Nil, ty, earlier_errors, whole);
                };
                Pattern::Present(Box::new(self.part(part, inner.unwrap_or(Ty::ERROR), position, whole)))
            }
            // Every other pattern is for a present value, as a value becomes an optional where one is expected.
            _ if let Some(inner) = inner.filter(|_| position != Position::Binder) => {
                Pattern::Present(Box::new(self.part(id, inner, position, whole)))
            }
            PatternKind::Literal(ref literal) => {
                self.key(Expr::literal(as_expected(literal, Some(ty)), span), ty, whole)
            }
            PatternKind::Tuple(ref parts) => {
                let types = self.tuple_parts(parts.len(), ty, span, whole);
                Pattern::Tuple(self.parts(parts, types, position, whole))
            }
            PatternKind::Variant { owner, name, ref payload } => {
                let variant = self.variant_named([owner, name], payload.len(), ty, span, whole);
                whole.is_sound &= variant.is_some();
                let (variant, types) = variant.unwrap_or_default();
                Pattern::Variant(variant, self.parts(payload, types, Position::Payload, whole))
            }
        };
        self.judged(pattern, ty, earlier_errors, whole)
    }

    fn judged(&self, pattern: Pattern, ty: Ty, earlier_errors: usize, whole: &mut Whole) -> Pattern {
        whole.is_sound &= ty != Ty::ERROR && self.errors.len() == earlier_errors && !self.has_given_up();
        pattern
    }

    fn parts(&mut self, parts: &[PatternId], types: Vec<Ty>, position: Position, whole: &mut Whole) -> Vec<Pattern> {
        let types = types.into_iter().chain(std::iter::repeat(Ty::ERROR));
        parts.iter().zip(types).map(|(&part, ty)| self.part(part, ty, position, whole)).collect()
    }

    fn name_pattern(&mut self, name: Ident, ty: Ty, position: Position, whole: &mut Whole) -> Pattern {
        let text = self.name(name.name);
        if let Some(earlier) = whole.bound.insert(name.name, name.span) {
            self.report_repeat(name, earlier, "bound");
        } else if let Some(&(first, _, first_ty)) = whole.locals.get(&name.name) {
            self.index.add_twin(name.span, first);
            if ty != first_ty && ty != Ty::ERROR && first_ty != Ty::ERROR {
                let message = format!(
                    "`{text}` is `{}` here, but `{}` in another alternative",
                    self.show(ty),
                    self.show(first_ty)
                );
                self.report(Diagnostic::error(name.span, message).also(first, "the other"));
            }
        } else if position == Position::Payload {
            self.warn_if_meant_as_value(name, ty);
        }
        let new = || (name.span, self.bind(name, ty, whole.kind), ty);
        Pattern::Local(whole.locals.entry(name.name).or_insert_with(new).1)
    }

    fn warn_if_meant_as_value(&mut self, name: Ident, ty: Ty) {
        let text = self.name(name.name);
        let warning = Diagnostic::warning(name.span, format!("`{text}` is a new name here, which fits every value"));
        if self.variant_index(ty, name).is_some() {
            let owner = self.name(self.types.nominal(ty).name);
            self.warnings.push(warning.fix("for the variant, name its enum", name.span.before(), format!("{owner}.")));
        } else if self.namespace.candidates(self.file, name.name).any(|entry| matches!(entry.item, Item::Const(_))) {
            self.warnings
                .push(warning.help(format!("to compare with the constant, bind another name and test `== {text}`")));
        }
    }

    /// What a name stands for, unless it binds.
    fn constant_named(&mut self, name: Ident, ty: Ty) -> Option<Expr> {
        if self.variant_index(ty, name).is_some() {
            let (owner, text) = (self.name(self.types.nominal(ty).name), self.name(name.name));
            let message = format!("`{text}` is a variant of `{owner}`, but alone it would match every value");
            let error =
                Diagnostic::error(name.span, message).fix("name its enum", name.span.before(), format!("{owner}."));
            return Some(self.fail(error));
        }
        Some(match self.find_item(name, |item| matches!(item, Item::Const(_)))? {
            Item::Const(id) => self.constant(id, name),
            _ => Expr::error(name.span),
        })
    }

    /// The pattern for one value: a literal or a constant.
    fn key(&mut self, key: Expr, ty: Ty, whole: &mut Whole) -> Pattern {
        match key.kind {
            _ if key.ty == Ty::ERROR || ty == Ty::ERROR => {}
            _ if key.ty != ty => {
                self.report(self.pattern_mismatch(&format!("`{}`", self.show(key.ty)), key.span, ty, whole))
            }
            ExprKind::Literal(literal) if ty != Ty::FLOAT => return Pattern::Literal(literal),
            ExprKind::Constant(_, Constant::Variant(variant)) => return Pattern::Variant(variant, Vec::new()),
            _ => {
                let error = Diagnostic::error(key.span, format!("a constant `{}` cannot be a pattern", self.show(ty)));
                self.report(error.help("bind a name, and compare in a guard: `x if x == …`"));
            }
        }
        whole.is_sound = false;
        Pattern::Ignore
    }

    fn tuple_parts(&mut self, written: usize, ty: Ty, span: Span, whole: &Whole) -> Vec<Ty> {
        if self.types.shape(ty) == Shape::Tuple && self.types.parts(ty).len() == written {
            return self.types.parts(ty).to_vec();
        }
        if ty != Ty::ERROR {
            let message = format!("this takes apart a tuple of {written}, but the value is `{}`", self.show(ty));
            self.report(self.blame_await(Diagnostic::error(span, message), whole.value));
        }
        Vec::new()
    }

    fn alternatives(&mut self, all: &[PatternId], ty: Ty, position: Position, whole: &mut Whole) -> Pattern {
        let (outer, mut checked, mut first_names) = (whole.bound.len(), Vec::new(), None);
        for &id in all {
            checked.push(self.part(id, ty, position, whole));
            let names = whole.bound.split_off(outer.min(whole.bound.len()));
            let first = first_names.get_or_insert_with(|| names.clone());
            let lacking = |of: &IndexMap<_, _, _>, other: &IndexMap<Name, Span, FxBuildHasher>| {
                of.iter().find(|(name, _)| !other.contains_key(*name)).map(|(&name, &span)| (name, span))
            };
            let missing = lacking(first, &names).map(|it| (it, id)).or(lacking(&names, first).map(|it| (it, all[0])));
            if let Some(((name, bound_at), lacks)) = missing.filter(|_| whole.is_sound) {
                let message = format!("this alternative does not bind `{}`", self.name(name));
                let error = Diagnostic::error(self.tree.patterns[lacks].span, message).also(bound_at, "bound here");
                self.report(error.note("patterns joined by `|` bind the same names"));
                whole.is_sound = false;
            }
        }
        whole.bound.extend(first_names.into_iter().flatten());
        if checked.iter().any(|it| matches!(it, Pattern::Ignore)) { Pattern::Ignore } else { Pattern::Or(checked) }
    }

    /// The index and payload types of the variant that a pattern names, if a value of the type `ty` can be it.
    fn variant_named(
        &mut self,
        [owner, name]: [Ident; 2],
        written: usize,
        ty: Ty,
        span: Span,
        whole: &Whole,
    ) -> Option<(usize, Vec<Ty>)> {
        let template = self.type_named(owner);
        self.mention_member(template.ty, name, false);
        let full = format!("{}.{}", self.name(owner.name), self.name(name.name));
        let error = match (self.types.shape(template.ty), self.variant_index(template.ty, name)) {
            (Shape::Error, _) => return None,
            (Shape::Enum(id), None) => self.unknown_member(id, name, "variant"),
            (_, None) => Diagnostic::error(owner.span, format!("`{}` is not an enum", self.name(owner.name))),
            _ if ty == Ty::ERROR => return None,
            _ if !self.fit(template.ty, ty, &mut vec![None; template.generics.len()]) => {
                self.pattern_mismatch(&format!("`{}`", self.show(template.ty)), span, ty, whole)
            }
            (_, Some((id, variant))) => {
                let types = self.member_types(ty, id, variant, span);
                if types.len() == written {
                    return Some((variant, types));
                }
                let held = count(types.len(), "value");
                let blanks =
                    if types.is_empty() { String::new() } else { format!("({})", vec!["_"; types.len()].join(", ")) };
                Diagnostic::error(span, format!("`{full}` holds {held}, but this pattern has {written}"))
                    .help(format!("its pattern has the form `{full}{blanks}`"))
            }
        };
        self.report(error);
        None
    }

    fn pattern_mismatch(&self, wanted: &str, span: Span, ty: Ty, whole: &Whole) -> Diagnostic {
        let error =
            Diagnostic::error(span, format!("this pattern is for {wanted}, but the value is `{}`", self.show(ty)));
        let error = error.also(whole.value.span, format!("this is `{}`", self.show(whole.value.ty)));
        self.blame_await(error, whole.value)
    }
}
