//! Binders, `if let` tests and `match`.

use super::expr::as_expected;
use super::items::Item;
use super::scope::BindingKind;
use super::stmt::Flow;
use super::typed::{Arm, ArmTest, Binder, Condition, Constant, Expr, ExprKind, Literal, StmtKind};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, count, listed};
use crate::syntax::tree::{self, BinderId, BinderKind, ExprId, Ident, Pattern, PatternKind, VariantPattern};

impl Checker<'_> {
    pub(super) fn binder(&mut self, id: BinderId, ty: Ty, kind: BindingKind) -> Binder {
        self.binder_part(id, ty, kind, self.body.bindings.len())
    }

    /// The bindings from `first` on belong to the same binder or pattern, which may not repeat a name.
    fn binder_part(&mut self, id: BinderId, ty: Ty, kind: BindingKind, first: usize) -> Binder {
        let tree::Binder { kind: ref syntax, span } = self.tree.binders[id];
        match syntax {
            BinderKind::Ignore => Binder::Ignore,
            BinderKind::Name(name) => {
                if let Some(earlier) = self.binding(name.name).filter(|&index| index >= first) {
                    self.report_repeat(*name, self.body.bindings[earlier].name.span, "bound");
                }
                Binder::Local(self.bind(*name, ty, kind))
            }
            BinderKind::Tuple(parts) if parts.len() == 1 => self.binder_part(parts[0], ty, kind, first),
            BinderKind::Tuple(parts) => {
                let fits = self.types.shape(ty) == Shape::Tuple && self.types.parts(ty).len() == parts.len();
                if !fits && ty != Ty::ERROR {
                    let message =
                        format!("this takes apart a tuple of {}, but the value is `{}`", parts.len(), self.show(ty));
                    self.report(Diagnostic::error(span, message));
                }
                let types = if fits { self.types.parts(ty).to_vec() } else { Vec::new() };
                Binder::Tuple(self.binder_parts(parts, &types, kind, first))
            }
        }
    }

    fn binder_parts(&mut self, parts: &[BinderId], types: &[Ty], kind: BindingKind, first: usize) -> Vec<Binder> {
        let types = types.iter().copied().chain(std::iter::repeat(Ty::ERROR));
        parts.iter().zip(types).map(|(&part, ty)| self.binder_part(part, ty, kind, first)).collect()
    }

    /// Checks a condition, and binds its names in the current scope.
    pub(super) fn condition(&mut self, condition: &tree::Condition) -> Condition {
        match *condition {
            tree::Condition::Bool(test) => Condition::Bool(self.whole(test, Some(Ty::BOOL))),
            tree::Condition::Present(binder, value) => {
                let value = self.whole(value, None);
                let inner = self.types.inside(value.ty, Shape::Optional).unwrap_or(Ty::ERROR);
                if inner == Ty::ERROR && value.ty != Ty::ERROR {
                    let message = format!("this `let` unwraps an optional, but the value is `{}`", self.show(value.ty));
                    self.report(Diagnostic::error(value.span, message).help("a plain `let name = …;` cannot fail"));
                }
                Condition::Present(self.bind_part_of(&value, binder, inner, BindingKind::Pattern), value)
            }
            tree::Condition::Variant(ref pattern, value) => {
                let value = self.whole(value, None);
                let (variant, payload) = self.variant_pattern(pattern, &value);
                Condition::Variant(variant.unwrap_or(0), payload, value)
            }
        }
    }

    fn variant_pattern(&mut self, pattern: &VariantPattern, value: &Expr) -> (Option<usize>, Vec<Binder>) {
        let variant = self.variant_named(pattern, value);
        let types = variant.as_ref().map_or(&[][..], |(_, types)| types);
        let payload = self.binder_parts(&pattern.payload, types, BindingKind::Pattern, self.body.bindings.len());
        (variant.map(|(index, _)| index), payload)
    }

    /// The index and payload types of the variant that a pattern names, if `value` can be it.
    fn variant_named(&mut self, pattern: &VariantPattern, value: &Expr) -> Option<(usize, Vec<Ty>)> {
        let template = self.type_named(pattern.owner);
        let owner = self.name(pattern.owner.name);
        let error = match (self.types.shape(template.ty), self.variant_index(template.ty, pattern.name)) {
            (Shape::Error, _) => return None,
            (Shape::Enum(id), None) => self.unknown_member(id, pattern.name, "variant"),
            (_, None) => Diagnostic::error(pattern.owner.span, format!("`{owner}` is not an enum")),
            _ if value.ty == Ty::ERROR => return None,
            _ if !self.fit(template.ty, value.ty, &mut vec![None; template.generics.len()]) => {
                let error = self.pattern_mismatch(template.ty, pattern.span, value);
                self.advise_unwrapping(error, value)
            }
            (_, Some((id, variant))) => {
                let types = self.member_types(value.ty, id, variant, pattern.span);
                if types.len() == pattern.payload.len() {
                    return Some((variant, types));
                }
                let full = format!("{owner}.{}", self.name(pattern.name.name));
                let (held, named) = (count(types.len(), "value"), pattern.payload.len());
                let blanks =
                    if types.is_empty() { String::new() } else { format!("({})", vec!["_"; types.len()].join(", ")) };
                Diagnostic::error(pattern.span, format!("`{full}` holds {held}, but this pattern has {named}"))
                    .help(format!("its pattern has the form `{full}{blanks}`"))
            }
        };
        self.report(error);
        None
    }

    fn pattern_mismatch(&self, ty: Ty, span: Span, value: &Expr) -> Diagnostic {
        let (pattern, actual) = (self.show(ty), self.show(value.ty));
        Diagnostic::error(span, format!("this pattern is for `{pattern}`, but the value is `{actual}`"))
            .also(value.span, format!("this is `{actual}`"))
    }

    pub(super) fn match_stmt(&mut self, value: ExprId, arms: &[tree::Arm], span: Span) -> (StmtKind, Flow) {
        let value = self.matched_value(value);
        let (mut checked, mut reaches_end, mut is_sound) = (Vec::new(), false, value.ty != Ty::ERROR);
        let mut catch_all = None;
        for arm in arms {
            let span = arm.patterns[0].span;
            if let Some(earlier) = catch_all.take().filter(|_| is_sound) {
                self.report(self.after_catch_all(span, earlier));
                is_sound = false;
            }
            let (test, (body, flow)) =
                self.scoped(|checker| (checker.arm_test(&arm.patterns, &value), checker.stmt(arm.body)));
            reaches_end |= flow.reaches_end;
            is_sound &= test.is_some();
            catch_all = matches!(test, Some(ArmTest::Any(_))).then_some(span);
            checked.extend(test.map(|test| Arm { test, body, span }));
        }
        if is_sound && catch_all.is_none() {
            self.require_exhaustive(&value, &checked, span.before().to(value.span));
        }
        (StmtKind::Match(value, checked), Flow { reaches_end })
    }

    fn matched_value(&mut self, id: ExprId) -> Expr {
        let value = self.whole(id, None);
        let error = match self.types.shape(value.ty) {
            Shape::Enum(_) | Shape::Int | Shape::Byte | Shape::Bool | Shape::Str | Shape::Error => return value,
            _ => Diagnostic::error(value.span, format!("`match` cannot take `{}`", self.show(value.ty))),
        };
        self.fail(match self.types.shape(value.ty) {
            Shape::Optional => error.help("unwrap an optional with `if let name = … { … } else { … }`"),
            _ => error.note("it takes an enum, `int`, `byte`, `bool` or `str`"),
        })
    }

    fn after_catch_all(&self, span: Span, catch_all: Span) -> Diagnostic {
        let error = Diagnostic::error(span, "this arm can never run").also(catch_all, "this matches every value");
        match self.sources.text(catch_all) {
            name if name.starts_with(char::is_alphabetic) => {
                error.note(format!("`{name}` is not a constant, so it is a new name for the value"))
            }
            _ => error,
        }
    }

    /// `None` if a pattern has an error.
    fn arm_test(&mut self, patterns: &[Pattern], value: &Expr) -> Option<ArmTest> {
        if let [only] = patterns {
            return self.pattern(only, value);
        }
        let first = self.body.bindings.len();
        let tests: Vec<Option<ArmTest>> = patterns.iter().map(|pattern| self.pattern(pattern, value)).collect();
        if let Some(name) = self.body.bindings.get(first).map(|binding| binding.name) {
            let error = Diagnostic::error(name.span, "patterns joined by `|` cannot bind names");
            self.report(error.help("write `_` here, or give each pattern an arm of its own"));
            return None;
        }
        let mut keys = Vec::new();
        for test in tests.into_iter().collect::<Option<Vec<_>>>()? {
            match test {
                ArmTest::Any(_) => return Some(test),
                ArmTest::OneOf(more) => keys.extend(more),
                ArmTest::Variant(variant, _) => keys.push(Literal::Int(variant as i64)),
            }
        }
        Some(ArmTest::OneOf(keys))
    }

    fn pattern(&mut self, pattern: &Pattern, value: &Expr) -> Option<ArmTest> {
        let key = match &pattern.kind {
            PatternKind::Any => return Some(ArmTest::Any(Binder::Ignore)),
            PatternKind::Variant(pattern) => {
                let (variant, payload) = self.variant_pattern(pattern, value);
                return Some(ArmTest::Variant(variant?, payload));
            }
            PatternKind::Literal(literal) => Expr::literal(as_expected(literal, Some(value.ty)), pattern.span),
            PatternKind::Name(name) if self.variant_index(value.ty, *name).is_some() => {
                self.fail(self.bare_variant(*name, value.ty))
            }
            PatternKind::Name(name) => match self.find_item(*name, |item| matches!(item, Item::Const(_))) {
                Some(Item::Const(id)) => self.constant(id, *name),
                Some(_) => return None,
                None => return Some(ArmTest::Any(Binder::Local(self.bind(*name, value.ty, BindingKind::Pattern)))),
            },
        };
        match key.kind {
            ExprKind::Literal(literal) if key.ty == value.ty => return Some(ArmTest::OneOf(vec![literal])),
            ExprKind::Constant(_, Constant::Variant(variant)) if key.ty == value.ty => {
                return Some(ArmTest::Variant(variant, Vec::new()));
            }
            _ if key.ty == Ty::ERROR || value.ty == Ty::ERROR => {}
            _ => self.report(self.pattern_mismatch(key.ty, pattern.span, value)),
        }
        None
    }

    fn bare_variant(&self, name: Ident, ty: Ty) -> Diagnostic {
        let (owner, text) = (self.name(self.types.nominal(ty).name), self.name(name.name));
        Diagnostic::error(
            name.span,
            format!("`{text}` is a variant of `{owner}`, but alone it would match every value"),
        )
        .fix("name its enum", name.span.before(), format!("{owner}."))
    }

    /// For a `match` with no catch-all arm.
    fn require_exhaustive(&mut self, value: &Expr, arms: &[Arm], head: Span) {
        let cases = match self.types.shape(value.ty) {
            Shape::Bool => 2,
            Shape::Enum(id) => self.types.nominals[id].members.len(),
            _ => {
                let error =
                    Diagnostic::error(head, format!("this `match` does not cover every `{}`", self.show(value.ty)));
                return self.report(error.help("add a last arm `_ => …`"));
            }
        };
        let mut covered = rustc_hash::FxHashSet::default();
        for arm in arms {
            match &arm.test {
                ArmTest::Variant(variant, _) => drop(covered.insert(*variant)),
                ArmTest::OneOf(keys) => covered.extend(keys.iter().filter_map(Literal::as_int).map(|key| key as usize)),
                ArmTest::Any(_) => {}
            }
        }
        if covered.len() == cases || self.has_given_up() {
            return;
        }
        let missing = (0..cases).filter(|case| !covered.contains(case)).map(|case| match value.ty {
            Ty::BOOL => (case == 1).to_string(),
            ty => format!(
                "{}.{}",
                self.name(self.types.nominal(ty).name),
                self.name(self.types.nominal(ty).members[case])
            ),
        });
        let error = Diagnostic::error(head, format!("this `match` does not cover {}", listed(missing, "or")));
        self.report(error.help("add an arm for each, or a last arm `_ => …`"));
    }
}
