//! What follows a dot: fields, methods, variants, and the functions of a type.

use super::calls::Site;
use super::scope::Meaning;
use super::type_syntax::Template;
use super::typed::{Expr, ExprKind};
use super::types::NominalId;
use super::{Builtin, Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, did_you_mean, library_with};
use crate::syntax::tree::{self, ExprId, Ident};

/// What stands before a dot.
enum Base<'a> {
    Type(Template<'a>),
    Value(Expr),
}

impl<'a> Checker<'a> {
    fn base(&mut self, id: ExprId, member: Ident) -> Base<'a> {
        let base = self.type_or_value(id);
        match &base {
            Base::Type(template) => self.mention_member(template.ty, member, false),
            Base::Value(value) => self.mention_member(value.ty, member, true),
        }
        base
    }

    fn type_or_value(&mut self, id: ExprId) -> Base<'a> {
        let tree::Expr { kind: tree::ExprKind::Name(name), span } = self.tree.exprs[id] else {
            return Base::Value(self.infer(id));
        };
        match self.meaning(Ident { name, span }) {
            Meaning::Type(template) => Base::Type(template),
            Meaning::Builtin(Builtin::Int | Builtin::Float | Builtin::Byte | Builtin::Str) => {
                Base::Type(self.type_named(Ident { name, span }))
            }
            meaning => Base::Value(self.value_of(meaning, Ident { name, span }, None)),
        }
    }

    /// `base.name`, where it is not called.
    pub(super) fn member(&mut self, base: ExprId, name: Ident, expected: Option<Ty>, span: Span) -> Expr {
        let (ty, kind) = match self.base(base, name) {
            Base::Value(value) => match self.field_index(value.ty, name) {
                Some((id, field)) => return self.field(value, id, field, span),
                None if value.ty == Ty::ERROR => return value,
                None if self.has_method(value.ty, name) => (value.ty, "method"),
                None => return self.fail(self.no_such_member(&value, name, "field")),
            },
            Base::Type(template) => match self.variant_index(template.ty, name) {
                Some((id, variant)) if self.items.nominals[id].members[variant].is_empty() => {
                    return self.variant(template, id, variant, Site { args: &[], expected, name: name.span, span });
                }
                Some(_) => (template.ty, "variant"),
                None if template.ty == Ty::ERROR => return Expr::error(span),
                None if self.has_method(template.ty, name) => (template.ty, "function"),
                None => return self.fail(self.no_such_type_member(template.ty, name)),
            },
        };
        let text = self.name(name.name);
        let error =
            Diagnostic::error(name.span, format!("the {kind} `{text}` of `{}` can only be called", self.show(ty)));
        let written = self.sources.text(span);
        self.fail(match kind {
            _ if expected.is_none_or(|ty| self.types.shape(ty) != Shape::Function) && kind == "method" => {
                error.fix("call it, here or inside a closure", name.span.after(), "()")
            }
            _ => error.help(format!(
                "call it, as `{written}(…)`. To pass it on, write a closure: `fn(x) {{ return {written}(x); }}`"
            )),
        })
    }

    /// `base.name(…)`.
    pub(super) fn call_member(&mut self, base: ExprId, name: Ident, site: Site<'a>) -> Expr {
        let receiver = match self.base(base, name) {
            Base::Type(template) => return self.call_type_member(template, name, site),
            Base::Value(receiver) => receiver,
        };
        let (ty, text) = (receiver.ty, self.name(name.name));
        if let Some((id, field)) = self.field_index(ty, name) {
            let span = receiver.span.to(name.span);
            let callee = self.field(receiver, id, field, span);
            return self.call_value(callee, site);
        }
        if let Some(builtin) = Builtin::method(self.types.shape(ty), text) {
            return self.call_builtin_method(builtin, receiver, site);
        }
        match self.types.nominal_id(ty).and_then(|id| self.items.nominals[id].methods.get(&name.name)) {
            Some(&method) if self.items.definitions[method].takes_self() => {
                self.call_definition(method, Template::plain(ty), Some(receiver), site)
            }
            Some(&function) => {
                let full = self.definition_name(function);
                let error =
                    Diagnostic::error(name.span, format!("`{full}` has no `self`, so it is called on its type"));
                self.refuse(error.fix(format!("write `{full}`"), receiver.span.to(name.span), full), site)
            }
            None if ty == Ty::ERROR => self.abandon(site),
            None => self.refuse(self.no_such_member(&receiver, name, "method"), site),
        }
    }

    fn call_type_member(&mut self, template: Template<'a>, name: Ident, site: Site<'a>) -> Expr {
        let text = self.name(name.name);
        if let Some((id, variant)) = self.variant_index(template.ty, name) {
            if !self.items.nominals[id].members[variant].is_empty() {
                return self.variant(template, id, variant, site);
            }
            let error = Diagnostic::error(name.span, format!("the variant `{text}` has no payload"));
            return self.refuse(error.fix("write it without parentheses", name.span.after().to(site.span), ""), site);
        }
        match self.types.nominal_id(template.ty).and_then(|id| self.items.nominals[id].methods.get(&name.name)) {
            Some(&method) if self.items.definitions[method].takes_self() => {
                let message = format!("`{}` takes `self`, so it is called on a value", self.definition_name(method));
                self.refuse(Diagnostic::error(name.span, message).help(format!("write `value.{text}(…)`")), site)
            }
            Some(&function) => self.call_definition(function, template, None, site),
            None if template.ty == Ty::ERROR => self.abandon(site),
            None => self.refuse(self.no_such_type_member(template.ty, name), site),
        }
    }

    fn variant(&mut self, template: Template, id: NominalId, variant: usize, site: Site<'a>) -> Expr {
        let params = self.member_types(template.ty, id, variant, site.span);
        let declared = self.items.nominals[id].syntax.members[variant].name.span;
        let Some(args) = self.positional(params.len(), site, Some(declared)) else { return Expr::error(site.span) };
        let (payload, ty) = self.construct(template, params, &args, site);
        Expr::new(ExprKind::Variant(variant, payload), ty, site.span)
    }

    fn field(&mut self, base: Expr, id: NominalId, field: usize, span: Span) -> Expr {
        let ty = self.member_types(base.ty, id, field, span)[0];
        Expr::new(ExprKind::Field(Box::new(base), field), ty, span)
    }

    pub(super) fn tuple_field(&mut self, base: ExprId, index: usize, index_span: Span) -> Expr {
        let base = self.infer(base);
        let (shape, span) = (self.types.shape(base.ty), base.span.to(index_span));
        if let Some(&ty) = self.types.parts(base.ty).get(index).filter(|_| shape == Shape::Tuple) {
            return Expr::new(ExprKind::TupleField(Box::new(base), index), ty, span);
        }
        let message = format!("`{}` has no field `{}`", self.show(base.ty), self.sources.text(index_span));
        let error = Diagnostic::error(index_span, message);
        match shape {
            Shape::Error => base,
            Shape::Tuple => self.fail(error.note("the fields of a tuple count from 0")),
            Shape::Array => self.fail(error.help(format!("an element of an array is written `a[{index}]`"))),
            _ => self.fail(self.advise_unwrapping(error, &base)),
        }
    }

    fn field_index(&self, ty: Ty, name: Ident) -> Option<(NominalId, usize)> {
        let Shape::Struct(id) = self.types.shape(ty) else { return None };
        Some((id, *self.items.nominals[id].member_index.get(&name.name)?))
    }

    pub(super) fn variant_index(&self, ty: Ty, name: Ident) -> Option<(NominalId, usize)> {
        let Shape::Enum(id) = self.types.shape(ty) else { return None };
        Some((id, *self.items.nominals[id].member_index.get(&name.name)?))
    }

    fn has_method(&self, ty: Ty, name: Ident) -> bool {
        Builtin::method(self.types.shape(ty), self.name(name.name)).is_some()
            || self.types.nominal_id(ty).is_some_and(|id| self.items.nominals[id].methods.contains_key(&name.name))
    }

    fn no_such_type_member(&self, ty: Ty, name: Ident) -> Diagnostic {
        match self.types.shape(ty) {
            Shape::Enum(id) => self.unknown_member(id, name, "variant"),
            Shape::Struct(id) => self.unknown_member(id, name, "function"),
            _ => {
                Diagnostic::error(name.span, format!("the type `{}` has no `{}`", self.show(ty), self.name(name.name)))
            }
        }
    }

    fn no_such_member(&self, value: &Expr, name: Ident, kind: &str) -> Diagnostic {
        let (shape, text) = (self.types.shape(value.ty), self.name(name.name));
        let error = Diagnostic::error(name.span, format!("`{}` has no {kind} `{text}`", self.show(value.ty)));
        let methods = || Builtin::methods_of(shape).iter().map(|(name, _)| *name);
        let usual = match text {
            "length" | "size" | "count" => "len",
            "append" | "add" | "push_back" => "push",
            "substring" | "substr" => "slice",
            "resume" => "next",
            _ => "",
        };
        match (shape, text) {
            _ if self.unawaited(value).is_some() && did_you_mean(text, methods()).is_none() => {
                self.blame_await(error, value)
            }
            _ if self
                .result_parts(value.ty)
                .is_some_and(|(inner, _)| self.field_index(inner, name).is_some() || self.has_method(inner, name)) =>
            {
                self.advise_unwrapping(error, value)
            }
            _ if let Some(ours) = self.method_among(value.ty, library_words(text)).filter(|_| kind == "method") => {
                error.fix(format!("did you mean `{ours}`?"), name.span, ours)
            }
            (Shape::Struct(id) | Shape::Enum(id), _) => self.unknown_member(id, name, kind),
            (Shape::Optional, "unwrap") => error.help("unwrap an optional with `x!`"),
            (Shape::Optional, "is_some" | "is_none") => error.help("test an optional with `x == nil` or `x != nil`"),
            (Shape::Optional, _) => self.advise_unwrapping(error, value),
            (_, "to_string" | "toString") => error.help("`str(x)` gives the text of a value"),
            _ if methods().any(|method| method == usual) => {
                let call = if kind == "field" { format!("{usual}()") } else { usual.to_owned() };
                error.fix(format!("did you mean `{call}`?"), name.span, call)
            }
            _ if Builtin::function(text).is_some() => error.help(format!("`{text}` is a function: write `{text}(x)`")),
            _ if let Some(path) = library_with(text).filter(|path| is_library_for(shape, path, text)) => {
                let is_imported = self.namespace.candidates(self.file, name.name).next().is_some();
                let import = if is_imported { String::new() } else { format!("add `import \"{path}\";` and ") };
                error.help(format!("`{text}` is a function: {import}write `{text}(x, …)`"))
            }
            _ => self.suggest_or_list(error, name, "methods", methods().collect()),
        }
    }

    /// The error for a field, variant, method or function that a struct or enum lacks.
    pub(super) fn unknown_member(&self, id: NominalId, name: Ident, kind: &str) -> Diagnostic {
        let nominal = &self.items.nominals[id];
        let (owner, text) = (self.name(nominal.syntax.name.name), self.name(name.name));
        let error = Diagnostic::error(name.span, format!("`{owner}` has no {kind} `{text}`"));
        if kind == "function" && text == "new" {
            return error.help(format!("a struct is made with `{owner}(field: value, …)`"));
        }
        if kind == "field" && nominal.syntax.is_enum {
            return error.help("take an enum apart with `match` or `if let`");
        }
        let mut names: Vec<&str> = match kind {
            _ if self.has_given_up() => Vec::new(),
            "field" | "variant" => self.types.nominals[id].members.iter().map(|&member| self.name(member)).collect(),
            _ => nominal.methods.keys().map(|&method| self.name(method)).collect(),
        };
        if matches!(kind, "method" | "function") {
            names.sort_unstable();
        }
        self.suggest_or_list(error, name, &format!("{kind}s"), names)
    }
}

/// What the standard library's collections may call a method that has this name in other languages.
fn library_words(method: &str) -> &'static [&'static str] {
    match method {
        "insert" | "put" => &["set", "add"],
        "has" | "contains_key" => &["contains"],
        "delete" | "erase" => &["remove"],
        "size" | "length" => &["len"],
        "recv" => &["receive"],
        _ => &[],
    }
}

/// Whether this function of the standard library takes a value of this shape first.
fn is_library_for(shape: Shape, path: &str, function: &str) -> bool {
    match shape {
        Shape::Array => matches!(path, "std/sort" | "std/iter") || function == "join",
        Shape::Coro => path == "std/iter",
        Shape::Str => path == "std/text" && function != "join",
        _ => false,
    }
}
