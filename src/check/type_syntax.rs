//! From a type as written to a [`Ty`], and the making of new types within the limits.

use super::items::{AliasId, Declared, Item, Progress};
use super::limits::MAX_TYPE_SIZE;
use super::types::{NominalId, Parts};
use super::value_structs::too_wide;
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, count};
use crate::syntax::MAX_NESTING;
use crate::syntax::tree::{Ident, TypeId, TypeKind};

pub const BUILTIN_TYPES: [(&str, Ty); 5] =
    [("int", Ty::INT), ("float", Ty::FLOAT), ("bool", Ty::BOOL), ("byte", Ty::BYTE), ("str", Ty::STR)];

/// What a type's name stands for, before any type arguments are known.
#[derive(Clone, Copy)]
pub struct Template<'a> {
    /// Holds a [`Shape::Param`] for each of `generics`.
    pub ty: Ty,
    pub generics: &'a [Ident],
}

impl Template<'_> {
    pub fn plain(ty: Ty) -> Self {
        Template { ty, generics: &[] }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn resolve(&mut self, id: TypeId) -> Ty {
        let span = self.tree.types[id].span;
        if self.type_nesting >= MAX_NESTING {
            let message = format!("with its aliases written out, this type is nested more than {MAX_NESTING} deep");
            return self.fail(Diagnostic::error(span, message)).ty;
        }
        self.type_nesting += 1;
        let ty = self.resolve_kind(&self.tree.types[id].kind, span);
        self.type_nesting -= 1;
        ty
    }

    fn resolve_kind(&mut self, kind: &TypeKind, span: Span) -> Ty {
        let (shape, parts) = match kind {
            TypeKind::Named(name, args) => return self.resolve_named(*name, args, span),
            TypeKind::Tuple(parts) if parts.len() == 1 => return self.resolve(parts[0]),
            TypeKind::Tuple(parts) => (Shape::Tuple, self.resolve_all(parts)),
            TypeKind::Array(element) => (Shape::Array, vec![self.resolve(*element)]),
            TypeKind::Optional(inner) => (Shape::Optional, vec![self.resolve(*inner)]),
            TypeKind::Coro(yields, result) => (Shape::Coro, vec![self.resolve(*yields), self.resolve_or_unit(*result)]),
            TypeKind::Function(params, result) => {
                (Shape::Function, [self.resolve_all(params), vec![self.resolve_or_unit(*result)]].concat())
            }
        };
        self.make_type(shape, &parts, span)
    }

    pub(super) fn resolve_all(&mut self, ids: &[TypeId]) -> Vec<Ty> {
        ids.iter().map(|&id| self.resolve(id)).collect()
    }

    pub(super) fn resolve_or_unit(&mut self, id: Option<TypeId>) -> Ty {
        id.map_or(Ty::UNIT, |id| self.resolve(id))
    }

    fn resolve_named(&mut self, name: Ident, args: &[TypeId], span: Span) -> Ty {
        let args = self.resolve_all(args);
        let template = self.type_named(name);
        if template.ty != Ty::ERROR && args.len() != template.generics.len() {
            let (text, wanted) = (self.name(name.name), count(template.generics.len(), "type argument"));
            let error = Diagnostic::error(span, format!("`{text}` takes {wanted}, but has {} here", args.len()));
            let names: Vec<&str> = template.generics.iter().map(|it| self.name(it.name)).collect();
            return match names[..] {
                [] => self.fail(error).ty,
                _ => self.fail(error.note(format!("it is declared as `{text}[{}]`", names.join(", ")))).ty,
            };
        }
        if args.is_empty() { template.ty } else { self.substitute(template.ty, &args, span) }
    }

    /// Looks a name up among the types only. An unknown one is reported.
    pub(super) fn type_named(&mut self, name: Ident) -> Template<'a> {
        self.offer_names(name, true);
        if let Some(ty) = self.type_param(name) {
            return Template::plain(ty);
        }
        if let Some(item) = self.find_item(name, Item::is_type) {
            return self.template_of(item, name.span);
        }
        match BUILTIN_TYPES.iter().find(|(text, _)| *text == self.name(name.name)) {
            Some(&(_, ty)) => Template::plain(ty),
            None => Template::plain(self.fail(self.unknown_type(name)).ty),
        }
    }

    pub(super) fn type_param(&mut self, name: Ident) -> Option<Ty> {
        let &(ty, declared) = self.type_params.get(&name.name)?;
        self.index.add(name.span, declared);
        Some(ty)
    }

    pub(super) fn template_of(&mut self, item: Item, span: Span) -> Template<'a> {
        match item {
            Item::Alias(id) => {
                Template { ty: self.alias_target(id, span), generics: &self.items.aliases[id].syntax.generics }
            }
            Item::Nominal(id) => {
                let generics = &self.items.nominals[id].syntax.generics;
                let params = self.params_from(0, generics);
                Template { ty: self.nominal_type(id, &params, span), generics }
            }
            _ => Template::plain(Ty::ERROR),
        }
    }

    pub(super) fn alias_target(&mut self, id: AliasId, used_at: Span) -> Ty {
        let Declared { syntax, file, ref progress } = self.items.aliases[id];
        match *progress {
            Progress::Done(ty) => ty,
            Progress::Started => {
                let message = format!("the alias `{}` is defined in terms of itself", self.name(syntax.name.name));
                self.fail(Diagnostic::error(used_at, message).help("only a struct or an enum may be recursive")).ty
            }
            Progress::Waiting => {
                self.items.aliases[id].progress = Progress::Started;
                let outer = (self.file, std::mem::take(&mut self.type_params));
                self.enter_template(file, &syntax.generics);
                let ty = self.resolve(syntax.ty);
                (self.file, self.type_params) = outer;
                self.items.aliases[id].progress = Progress::Done(ty);
                ty
            }
        }
    }

    pub(super) fn nominal_type(&mut self, id: NominalId, args: &[Ty], span: Span) -> Ty {
        let shape = if self.items.nominals[id].syntax.is_enum { Shape::Enum(id) } else { Shape::Struct(id) };
        self.make_type(shape, args, span)
    }

    /// Every type with parts is made here, so none is ever larger than the limits. `span` is blamed if one would be.
    pub(super) fn make_type(&mut self, shape: Shape, parts: &[Ty], span: Span) -> Ty {
        if parts.contains(&Ty::ERROR) {
            return Ty::ERROR;
        }
        let (ty, is_new) = self.types.intern(shape, parts);
        let facts = self.types.facts(ty);
        let excess = if facts.size > MAX_TYPE_SIZE {
            format!("has more than {MAX_TYPE_SIZE} parts")
        } else if facts.depth > MAX_NESTING {
            format!("is nested more than {MAX_NESTING} deep")
        } else if facts.widest > MAX_TYPE_SIZE {
            return self.fail(too_wide(&format!("`{}`", self.show(ty)), span)).ty;
        } else {
            if is_new && !facts.has_params && self.types.nominal_id(ty).is_some() {
                self.instances.request_type(ty, span);
            }
            return ty;
        };
        let error = Diagnostic::error(span, format!("this type {excess}")).note(format!("it is `{}`", self.show(ty)));
        self.fail(error.help("a struct counts as one part, whatever its fields are")).ty
    }

    /// Replaces each type parameter in `pattern` with the argument at its index.
    pub(super) fn substitute(&mut self, pattern: Ty, args: &[Ty], span: Span) -> Ty {
        self.replace_params(pattern, &|index| Some(args[index]), span)
    }

    pub(super) fn replace_params(&mut self, pattern: Ty, arg: &dyn Fn(usize) -> Option<Ty>, span: Span) -> Ty {
        match self.types.shape(pattern) {
            _ if !self.types.facts(pattern).has_params => pattern,
            Shape::Param(index, _) => arg(index).unwrap_or(pattern),
            shape => {
                let mut parts = Parts::from_slice(self.types.parts(pattern));
                for part in &mut parts {
                    *part = self.replace_params(*part, arg, span);
                    if *part == Ty::ERROR {
                        return Ty::ERROR;
                    }
                }
                self.make_type(shape, &parts, span)
            }
        }
    }

    pub(super) fn substitute_all(&mut self, patterns: &[Ty], args: &[Ty], span: Span) -> Vec<Ty> {
        patterns.iter().map(|&pattern| self.substitute(pattern, args, span)).collect()
    }

    /// The type of one field, or the payload of one variant, of a struct or enum type.
    pub(super) fn member_types(&mut self, ty: Ty, id: NominalId, member: usize, span: Span) -> Vec<Ty> {
        let (patterns, args) = (self.items.nominals[id].members[member].clone(), Parts::from(self.types.parts(ty)));
        self.substitute_all(&patterns, &args, span)
    }
}
