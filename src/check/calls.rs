//! Calls of functions and of function values, and the making of structs.

use super::inference::Signature;
use super::items::{DefinitionId, Item};
use super::scope::Meaning;
use super::type_syntax::Template;
use super::typed::{Call, Callee, Expr, ExprKind};
use super::types::{NominalId, Parts};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, count, listed};
use crate::syntax::tree::{self, Arg, ExprId, Ident};

/// A call as written.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub args: &'a [Arg],
    pub expected: Option<Ty>,
    /// The name that is called, or else the place where the arguments start.
    pub name: Span,
    pub span: Span,
}

impl Site<'_> {
    pub fn finish(self, callee: Callee, args: Vec<Expr>, result: Ty) -> Expr {
        Expr::new(ExprKind::Call(Box::new(Call { callee, args, site: self.name })), result, self.span)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, callee: ExprId, args: &'a [Arg], expected: Option<Ty>, span: Span) -> Expr {
        let tree::Expr { ref kind, span: callee_span } = self.tree.exprs[callee];
        let site = Site { args, expected, name: callee_span, span };
        match *kind {
            tree::ExprKind::Name(name) => self.call_name(Ident { name, span: callee_span }, site),
            tree::ExprKind::Member(base, name) => self.call_member(base, name, Site { name: name.span, ..site }),
            _ => {
                let callee = self.infer(callee);
                self.call_value(callee, Site { name: callee_span.after(), ..site })
            }
        }
    }

    fn call_name(&mut self, name: Ident, site: Site<'a>) -> Expr {
        match self.meaning(name) {
            Meaning::Item(Item::Function(id)) => self.call_definition(id, Template::plain(Ty::UNIT), None, site),
            Meaning::Item(Item::Extern(id)) => {
                let (params, result) = self.extern_signature(id, site.span);
                let args = self.plain_args(&params, site);
                site.finish(Callee::Extern(id), args, result)
            }
            Meaning::Builtin(builtin) => self.call_builtin(builtin, site),
            Meaning::Type(template) => match self.types.shape(template.ty) {
                Shape::Struct(id) => self.make_struct(template, id, site),
                Shape::Error => self.abandon(site),
                _ => self.refuse(self.type_as_value(name, template.ty), site),
            },
            value => {
                let callee = self.value_of(value, name, None);
                self.call_value(callee, site)
            }
        }
    }

    pub(super) fn call_value(&mut self, callee: Expr, site: Site<'a>) -> Expr {
        match self.types.shape(callee.ty) {
            Shape::Function => {
                let (params, result) = self.types.signature(callee.ty);
                let args = self.plain_args(&Parts::from(params), site);
                site.finish(Callee::Value(callee), args, result)
            }
            Shape::Error => self.abandon(site),
            _ => {
                let error = Diagnostic::error(callee.span, format!("`{}` cannot be called", self.show(callee.ty)));
                let error = match self.tree.names.find(self.sources.text(callee.span)).and_then(|it| self.binding(it)) {
                    Some(binding) => error.also(self.body.bindings[binding].name.span, "the name means this variable"),
                    None => error,
                };
                self.refuse(self.advise_unwrapping(error, &callee), site)
            }
        }
    }

    /// Calls a function. The parts of `owner` are the type arguments of its `impl`, and may still hold unknowns.
    pub(super) fn call_definition(
        &mut self,
        id: DefinitionId,
        owner: Template,
        receiver: Option<Expr>,
        site: Site<'a>,
    ) -> Expr {
        let definition = &self.items.definitions[id];
        let (syntax, result) = (definition.syntax, definition.call_result);
        let params = definition.params[usize::from(receiver.is_some())..].to_vec();
        let Some(args) = self.positional(params.len(), site, Some(syntax.name.span)) else {
            return Expr::error(site.span);
        };
        let own = self.params_from(owner.generics.len(), &syntax.generics);
        let patterns = [self.types.parts(owner.ty), &own].concat();
        let signature = Signature {
            unknowns: [owner.generics, &syntax.generics].concat(),
            params: self.substitute_all(&params, &patterns, site.span),
            result: self.substitute(result, &patterns, site.span),
            takes_arrays: self.is_adapter(id),
        };
        let (args, answers) = self.apply(&signature, &args, site.expected, site.span);
        let type_args = self.substitute_all(&patterns, &answers, site.span);
        if type_args.contains(&Ty::ERROR) {
            return Expr::error(site.span);
        }
        let result = self.substitute(signature.result, &answers, site.span);
        let function = self.instance(id, type_args, site.name);
        let mut call = site.finish(Callee::Function(function), receiver.into_iter().chain(args).collect(), result);
        self.simplify_chains_in_call(&mut call);
        call
    }

    fn make_struct(&mut self, template: Template, id: NominalId, site: Site<'a>) -> Expr {
        site.args.iter().filter_map(|arg| arg.label).for_each(|label| self.mention_member(template.ty, label, true));
        let fields = match self.named_fields(id, site) {
            Ok(fields) => fields,
            Err(error) => return self.refuse(error, site),
        };
        let params = fields.iter().map(|&field| self.member_types(template.ty, id, field, site.span)[0]).collect();
        let args: Vec<ExprId> = site.args.iter().map(|arg| arg.value).collect();
        let (values, ty) = self.construct(template, params, &args, site);
        Expr::new(ExprKind::Struct(fields.into_iter().zip(values).collect()), ty, site.span)
    }

    /// Checks the parts of a struct or variant, and finds its type.
    pub(super) fn construct(
        &mut self,
        template: Template,
        params: Vec<Ty>,
        args: &[ExprId],
        site: Site,
    ) -> (Vec<Expr>, Ty) {
        let signature =
            Signature { unknowns: template.generics.to_vec(), params, result: template.ty, takes_arrays: false };
        let (values, answers) = self.apply(&signature, args, site.expected, site.span);
        (values, self.substitute(template.ty, &answers, site.span))
    }

    /// The index of the field that each argument names.
    fn named_fields(&self, id: NominalId, site: Site) -> Result<Vec<usize>, Diagnostic> {
        let nominal = &self.items.nominals[id];
        let (members, owner) = (&nominal.syntax.members, self.name(nominal.syntax.name.name));
        let mut given: Vec<Option<Span>> = vec![None; members.len()];
        let mut fields = Vec::new();
        for arg in site.args {
            let Some(label) = arg.label else { return Err(self.unnamed_fields(id, site, arg)) };
            let Some(&field) = nominal.member_index.get(&label.name) else {
                return Err(self.unknown_member(id, label, "field"));
            };
            if let Some(first) = given[field].replace(label.span) {
                let error =
                    Diagnostic::error(label.span, format!("the field `{}` is given twice", self.name(label.name)));
                return Err(error.also(first, "first given here"));
            }
            fields.push(field);
        }
        if fields.len() == nominal.member_index.len() {
            return Ok(fields);
        }
        let missing = members.iter().zip(given).filter(|(_, given)| given.is_none());
        let missing = listed(missing.map(|(member, _)| self.name(member.name.name)), "and");
        Err(Diagnostic::error(site.name, format!("this `{owner}` lacks a value for {missing}"))
            .note("every field is given, even an optional one"))
    }

    fn unnamed_fields(&self, id: NominalId, site: Site, first: &Arg) -> Diagnostic {
        let members = &self.items.nominals[id].syntax.members;
        let error = Diagnostic::error(self.tree.exprs[first.value].span, "each field of a struct is given by name");
        if members.len() != site.args.len() || site.args.iter().any(|arg| arg.label.is_some()) {
            return error.help("write `name: value`");
        }
        let labels: Vec<String> = members.iter().map(|member| format!("{}: ", self.name(member.name.name))).collect();
        let places = site.args.iter().map(|arg| self.tree.exprs[arg.value].span.before());
        error.fix_all("name the fields", &places.zip(labels.iter().map(String::as_str)).collect::<Vec<_>>())
    }

    /// Checks arguments against parameters of known types.
    pub(super) fn plain_args(&mut self, params: &[Ty], site: Site<'a>) -> Vec<Expr> {
        let args = self.positional(params.len(), site, None).unwrap_or_default();
        args.into_iter().zip(params).map(|(arg, &param)| self.check(arg, param)).collect()
    }

    /// The arguments, if there are `wanted` of them.
    pub(super) fn positional(&mut self, wanted: usize, site: Site<'a>, declared: Option<Span>) -> Option<Vec<ExprId>> {
        if site.args.len() != wanted {
            let (callee, given) = (self.sources.text(site.name), site.args.len());
            let callee = if callee.is_empty() { "this function".to_owned() } else { format!("`{callee}`") };
            let message = format!("{callee} takes {}, but is given {given}", count(wanted, "argument"));
            let error = Diagnostic::error(site.name.to(site.span), message);
            self.refuse(declared.into_iter().fold(error, |error, span| error.also(span, "declared here")), site);
            return None;
        }
        if let Some(first) = site.args.iter().find_map(|arg| arg.label) {
            let label = |arg: &Arg| Some((arg.label?.span.to(self.tree.exprs[arg.value].span.before()), ""));
            let error = Diagnostic::error(first.span, "only the fields of a struct are given by name");
            self.report(
                error.fix_all("pass the values alone", &site.args.iter().filter_map(label).collect::<Vec<_>>()),
            );
        }
        Some(site.args.iter().map(|arg| arg.value).collect())
    }

    pub(super) fn refuse(&mut self, error: Diagnostic, site: Site) -> Expr {
        self.report(error);
        self.abandon(site)
    }

    /// Gives up on a call, but still looks for errors inside its arguments.
    pub(super) fn abandon(&mut self, site: Site) -> Expr {
        for arg in site.args {
            self.check(arg.value, Ty::ERROR);
        }
        Expr::error(site.span)
    }
}
