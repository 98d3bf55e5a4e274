//! Declaring every item, then resolving the types in their signatures.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::modules::Module;
use super::typed::{CFunction, Constant, ExternId, GlobalId};
use super::types::{InPlace, Nominal, NominalId};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, FileId, count};
use crate::syntax::Name;
use crate::syntax::tree::{self, Ident, Visibility};

#[derive(Clone, Copy)]
pub enum Item {
    Function(DefinitionId),
    Extern(ExternId),
    Nominal(NominalId),
    Alias(AliasId),
    Const(ConstId),
    Global(GlobalId),
    /// A name whose lookup failed and was reported.
    Error,
}

impl Item {
    pub fn is_type(self) -> bool {
        matches!(self, Item::Nominal(_) | Item::Alias(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DefinitionId(u32);
entity_impl!(DefinitionId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AliasId(u32);
entity_impl!(AliasId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ConstId(u32);
entity_impl!(ConstId);

#[derive(Default)]
pub struct Items<'a> {
    pub definitions: PrimaryMap<DefinitionId, Definition<'a>>,
    pub nominals: PrimaryMap<NominalId, Declaration<'a>>,
    pub externs: PrimaryMap<ExternId, Declared<'a, tree::Extern, (Vec<Ty>, Ty)>>,
    pub aliases: PrimaryMap<AliasId, Declared<'a, tree::Alias, Ty>>,
    /// The value is `None` for a constant with an error.
    pub constants: PrimaryMap<ConstId, Declared<'a, tree::NamedValue, Option<(Constant, Ty)>>>,
    pub globals: PrimaryMap<GlobalId, Declared<'a, tree::NamedValue, Ty>>,
    /// By file and title.
    pub tests: IndexMap<(FileId, &'a Arc<[u8]>), DefinitionId, FxBuildHasher>,
}

/// An item, and what has been worked out about it.
pub struct Declared<'a, Syntax, Value> {
    pub syntax: &'a Syntax,
    pub file: FileId,
    pub progress: Progress<Value>,
}

pub enum Progress<T> {
    Waiting,
    /// To meet an item in this state is to find that it depends on itself.
    Started,
    Done(T),
}

/// A function as written. Its types hold [`Shape::Param`]s if it is generic.
pub struct Definition<'a> {
    pub syntax: &'a tree::Function,
    pub file: FileId,
    pub owner: Option<NominalId>,
    pub is_export: bool,
    /// Set once the export has been checked.
    pub export: Option<CFunction>,
    /// Those of the `impl`, then its own.
    pub generics: Vec<Ident>,
    pub params: Vec<Ty>,
    pub yields: Option<Ty>,
    pub result: Ty,
    pub is_never: bool,
    /// What a call gives: the result, or for a `coro` the coroutine.
    pub call_result: Ty,
}

impl Definition<'_> {
    pub fn takes_self(&self) -> bool {
        self.syntax.code.params.first().is_some_and(|param| param.ty.is_none())
    }
}

/// A struct or enum as written. Its types hold [`Shape::Param`]s if it is generic.
pub struct Declaration<'a> {
    pub syntax: &'a tree::Nominal,
    pub file: FileId,
    /// The type of each field, or the payload of each variant.
    pub members: Vec<Vec<Ty>>,
    pub member_index: FxHashMap<Name, usize>,
    pub methods: FxHashMap<Name, DefinitionId>,
}

impl<'a> Checker<'a> {
    pub(super) fn declare_items(&mut self, modules: &'a [Module]) {
        for module in modules {
            self.file = module.file;
            self.namespace.add_imports(module);
            for (item, _) in &module.items {
                self.declare(item);
            }
        }
        for module in modules {
            self.file = module.file;
            for (item, _) in &module.items {
                if let tree::Item::Impl(block) = item {
                    self.declare_impl(block);
                }
            }
        }
    }

    fn declare(&mut self, item: &'a tree::Item) {
        fn waiting<S, V>(syntax: &S, file: FileId) -> Declared<'_, S, V> {
            Declared { syntax, file, progress: Progress::Waiting }
        }
        let (items, file) = (&mut self.items, self.file);
        let (visibility, name, item) = match item {
            tree::Item::Import(..) | tree::Item::Impl(_) => return,
            tree::Item::Test(function, title) => return self.declare_test(function, title),
            tree::Item::Function(seen, it) => {
                (seen, it.name, Item::Function(self.declare_function(it, None, *seen == Visibility::Export)))
            }
            tree::Item::Nominal(seen, it) => (seen, it.name, Item::Nominal(self.declare_nominal(it))),
            tree::Item::Extern(seen, it) => (seen, it.name, Item::Extern(items.externs.push(waiting(it, file)))),
            tree::Item::Alias(seen, it) => (seen, it.name, Item::Alias(items.aliases.push(waiting(it, file)))),
            tree::Item::Const(seen, it) => (seen, it.name, Item::Const(items.constants.push(waiting(it, file)))),
            tree::Item::Global(seen, it) => (seen, it.name, Item::Global(items.globals.push(waiting(it, file)))),
        };
        self.define(name, *visibility, item);
    }

    fn declare_test(&mut self, function: &'a tree::Function, title: &'a Arc<[u8]>) {
        let id = self.declare_function(function, None, false);
        if let Some(first) = self.items.tests.insert((self.file, title), id) {
            self.report_repeat(function.name, self.items.definitions[first].syntax.name.span, "defined");
        }
    }

    fn declare_function(
        &mut self,
        syntax: &'a tree::Function,
        owner: Option<(NominalId, &[Ident])>,
        is_export: bool,
    ) -> DefinitionId {
        self.items.definitions.push(Definition {
            syntax,
            file: self.file,
            owner: owner.map(|(id, _)| id),
            is_export,
            export: None,
            generics: [owner.map_or(&[][..], |(_, generics)| generics), &syntax.generics].concat(),
            params: Vec::new(),
            yields: None,
            result: Ty::ERROR,
            is_never: false,
            call_result: Ty::ERROR,
        })
    }

    fn declare_nominal(&mut self, syntax: &'a tree::Nominal) -> NominalId {
        let names = || syntax.members.iter().map(|member| member.name);
        self.require_distinct(names());
        self.types.nominals.push(Nominal {
            name: syntax.name.name,
            span: syntax.name.span,
            members: names().map(|name| name.name).collect(),
            has_payload: syntax.is_enum && syntax.members.iter().any(|member| !member.types.is_empty()),
            in_place: syntax.is_value.then(|| InPlace::empty(syntax.generics.len())),
        });
        let member_index = names().enumerate().rev().map(|(index, name)| (name.name, index)).collect();
        let (file, members, methods) = (self.file, Vec::new(), FxHashMap::default());
        self.items.nominals.push(Declaration { syntax, file, members, member_index, methods })
    }

    fn declare_impl(&mut self, block: &'a tree::Impl) {
        let Some(owner) = self.impl_owner(block) else { return };
        let declared = self.items.nominals[owner].syntax;
        // With the wrong number of parameters, go on with the type's own, so that its methods can still be found.
        let generics =
            if block.generics.len() == declared.generics.len() { &block.generics } else { &declared.generics };
        for function in &block.functions {
            let id = self.declare_function(function, Some((owner, generics)), false);
            let (name, nominal) = (function.name, &mut self.items.nominals[owner]);
            if let Some(&index) = nominal.member_index.get(&name.name) {
                let kind = if declared.is_enum { "variant" } else { "field" };
                let message = format!("a {kind} and a method cannot both be called `{}`", self.name(name.name));
                let member = declared.members[index].name.span;
                self.report(Diagnostic::error(name.span, message).also(member, format!("the {kind}")));
            } else if let Some(first) = nominal.methods.insert(name.name, id) {
                self.report_repeat(name, self.items.definitions[first].syntax.name.span, "defined");
            }
        }
    }

    fn impl_owner(&mut self, block: &tree::Impl) -> Option<NominalId> {
        let text = self.name(block.name.name);
        let Some(Item::Nominal(owner)) = self.namespace.own(self.file, block.name.name).map(|entry| entry.item) else {
            let error = Diagnostic::error(block.name.span, format!("`{text}` is not a struct or enum of this file"));
            let own = self.items.nominals.values().filter(|it| it.file == self.file).map(|it| it.syntax.name.name);
            let error = error.note("an `impl` stands in the file that declares its type");
            self.report(self.suggest(error, block.name, own.map(|name| self.name(name))));
            return None;
        };
        let declared = self.items.nominals[owner].syntax;
        self.index.add_twin(block.name.span, declared.name.span);
        if block.generics.len() != declared.generics.len() {
            let (wanted, given) = (count(declared.generics.len(), "type parameter"), block.generics.len());
            let span = block.name.span.to(block.generics.last().unwrap_or(&block.name).span);
            let error = Diagnostic::error(span, format!("`{text}` has {wanted}, but this `impl` names {given}"));
            let names: Vec<&str> = declared.generics.iter().map(|it| self.name(it.name)).collect();
            self.report(match names[..] {
                [] => error.help(format!("write `impl {text}`")),
                _ => error.help(format!("write `impl {text}[{}]`", names.join(", "))),
            });
        }
        Some(owner)
    }

    pub(super) fn resolve_signatures(&mut self) {
        for id in self.items.aliases.keys() {
            self.alias_target(id, self.items.aliases[id].syntax.name.span);
        }
        for id in self.items.nominals.keys() {
            let Declaration { syntax, file, .. } = self.items.nominals[id];
            self.enter_template(file, &syntax.generics);
            let members = syntax.members.iter().map(|member| self.resolve_all(&member.types)).collect();
            self.items.nominals[id].members = members;
        }
        self.measure_value_structs();
        for id in self.items.definitions.keys() {
            self.resolve_definition(id);
        }
    }

    fn resolve_definition(&mut self, id: DefinitionId) {
        let Definition { syntax, file, owner, is_export, .. } = self.items.definitions[id];
        let generics = self.enter_template(file, &self.items.definitions[id].generics.clone());
        let span = syntax.name.span;
        let receiver = owner.map(|id| self.nominal_type(id, &generics[..generics.len() - syntax.generics.len()], span));
        let resolve = if is_export { Self::resolve_for_c } else { Self::resolve };
        let params = self.resolve_params_by(resolve, &syntax.code.params, receiver);
        let yields = syntax.is_coro.then(|| self.resolve_or_unit(syntax.yields));
        let is_never = !syntax.is_coro && self.is_never(syntax.code.result);
        let result = syntax.code.result.filter(|_| !is_never).map_or(Ty::UNIT, |ty| resolve(self, ty));
        let call_result = yields.map_or(result, |yields| self.make_type(Shape::Coro, &[yields, result], span));
        let definition = &mut self.items.definitions[id];
        (definition.params, definition.yields, definition.is_never) = (params, yields, is_never);
        (definition.result, definition.call_result) = (result, call_result);
    }

    pub(super) fn resolve_params_by(
        &mut self,
        resolve: fn(&mut Self, tree::TypeId) -> Ty,
        params: &[tree::Param],
        receiver: Option<Ty>,
    ) -> Vec<Ty> {
        self.require_distinct(params.iter().filter(|param| param.ty.is_some()).map(|param| param.name));
        let types = params.iter().enumerate().map(|(index, param)| match (param.ty, receiver) {
            (Some(ty), _) => resolve(self, ty),
            (None, Some(receiver)) if index == 0 => receiver,
            (None, _) => self.misplaced_self(param.name),
        });
        types.collect()
    }

    pub(super) fn misplaced_self(&mut self, name: Ident) -> Ty {
        self.fail(Diagnostic::error(name.span, "`self` can only be the first parameter of a function in an `impl`")).ty
    }

    /// Moves to a file, with each type parameter standing for itself. Returns the parameters as types.
    pub(super) fn enter_template(&mut self, file: FileId, generics: &[Ident]) -> Vec<Ty> {
        self.require_distinct(generics.iter().copied());
        let params = self.params_from(0, generics);
        self.enter(file, generics, &params);
        params
    }

    pub(super) fn enter(&mut self, file: FileId, generics: &[Ident], args: &[Ty]) {
        self.file = file;
        self.type_params = generics.iter().zip(args).map(|(it, &ty)| (it.name, (ty, it.span))).collect();
    }

    pub(super) fn params_from(&mut self, first: usize, generics: &[Ident]) -> Vec<Ty> {
        (first..).zip(generics).map(|(index, it)| self.types.intern(Shape::Param(index, it.name), &[]).0).collect()
    }

    pub(super) fn require_distinct(&mut self, names: impl Iterator<Item = Ident>) {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(name.name, name.span) {
                self.report_repeat(name, first, "declared");
            }
        }
    }
}
