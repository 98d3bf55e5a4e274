//! The queues of functions and types to instantiate.
//!
//! A use only asks for an instance; its body is checked later, first come first served. So the checker never recurses
//! from one function into another, and each instance is reached by a shortest chain of uses.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::items::{Definition, DefinitionId};
use super::limits::{MAX_INSTANCES, MAX_TEMPLATE_DEPTH};
use super::typed::{Function, FunctionId, GlobalId, Test};
use super::{Checker, Ty};
use crate::source::{Diagnostic, Span};

/// A function or global that some code names.
#[derive(Clone, Copy)]
pub enum Use {
    Function(FunctionId),
    Global(GlobalId),
    /// Any `extern fn`.
    C,
}

struct Instance {
    definition: DefinitionId,
    type_args: Vec<Ty>,
    /// The first use, and the function that it is in.
    origin: (Span, Option<FunctionId>),
    /// The number of template instances on the way here, this one included.
    depth: u32,
    uses: Vec<(Use, Span)>,
}

#[derive(Default)]
pub struct Instances {
    requested: Vec<Instance>,
    ids: FxHashMap<(DefinitionId, Vec<Ty>), FunctionId>,
    checked: PrimaryMap<FunctionId, Function>,
    current: Option<FunctionId>,
    pub initializer_uses: PrimaryMap<GlobalId, Vec<(Use, Span)>>,
    /// Struct and enum types whose members are not yet known, each with its first use and its depth.
    types: VecDeque<(Ty, Span, u32)>,
    type_depth: u32,
}

impl Instances {
    pub fn request_type(&mut self, ty: Ty, span: Span) {
        self.types.push_back((ty, span, self.type_depth + 1));
    }

    pub fn uses(&self, function: FunctionId) -> &[(Use, Span)] {
        &self.requested[function.index()].uses
    }

    pub fn exports(&self) -> impl Iterator<Item = FunctionId> {
        self.checked.iter().filter(|(_, function)| function.export.is_some()).map(|(id, _)| id)
    }

    pub fn definition(&self, function: FunctionId) -> DefinitionId {
        self.requested[function.index()].definition
    }

    pub fn checked_definitions(&self) -> impl Iterator<Item = DefinitionId> {
        self.checked.keys().map(|function| self.definition(function))
    }

    pub fn type_args(&self, function: FunctionId) -> &[Ty] {
        &self.requested[function.index()].type_args
    }

    pub fn count(&self) -> usize {
        self.requested.len()
    }

    /// Withdraws all but the first `count` requests.
    pub fn truncate(&mut self, count: usize) {
        self.current.take_if(|function| function.index() >= count);
        for instance in self.requested.drain(count..) {
            self.ids.remove(&(instance.definition, instance.type_args));
        }
    }

    pub fn into_functions(self) -> PrimaryMap<FunctionId, Function> {
        self.checked
    }
}

impl Checker<'_> {
    /// Functions with no type parameters are checked whether or not they are used.
    pub(super) fn request_plain_functions(&mut self) {
        for id in self.items.definitions.keys() {
            let definition = &self.items.definitions[id];
            if definition.generics.is_empty() {
                self.instance(id, Vec::new(), definition.syntax.name.span);
            }
        }
    }

    pub(super) fn tests(&mut self) -> Vec<Test> {
        let all: Vec<_> = self.items.tests.iter().map(|(&(_, title), &id)| (title.clone(), id)).collect();
        all.into_iter()
            .map(|(title, id)| Test { title, function: self.instance(id, Vec::new(), Span::default()) })
            .collect()
    }

    /// The function that a definition is with these type arguments, which the code at `span` names.
    pub(super) fn instance(&mut self, definition: DefinitionId, type_args: Vec<Ty>, span: Span) -> FunctionId {
        let Instances { requested, ids, current, .. } = &mut self.instances;
        let id = *ids.entry((definition, type_args)).or_insert_with_key(|(_, type_args)| {
            let outer = current.map_or(0, |function| requested[function.index()].depth);
            let depth = if type_args.is_empty() { 0 } else { outer + 1 };
            let (type_args, origin) = (type_args.clone(), (span, *current));
            requested.push(Instance { definition, type_args, origin, depth, uses: Vec::new() });
            FunctionId::new(requested.len() - 1)
        });
        self.body.uses.push((Use::Function(id), span));
        id
    }

    pub(super) fn check_instances(&mut self) {
        let mut generic = 0;
        while self.instances.checked.len() < self.instances.count() && !self.has_given_up() {
            let id = self.instances.checked.next_key();
            let Instance { depth, origin: (span, user), .. } = self.instances.requested[id.index()];
            generic += usize::from(depth > 0);
            if let Some(error) = over_limit(depth, generic, span, &self.instance_name(id, depth > MAX_TEMPLATE_DEPTH)) {
                let error = self.add_uses_that_led_here(error, user);
                return self.report(error);
            }
            let earlier_errors = self.errors.len();
            let function = self.check_instance(id);
            self.instances.checked.push(function);
            for error in self.errors.split_off(earlier_errors) {
                if self.reported.insert(error.span) {
                    self.report(self.add_uses_that_led_here(error, Some(id)));
                }
            }
        }
    }

    pub(super) fn check_instance(&mut self, id: FunctionId) -> Function {
        let Instance { definition, ref type_args, .. } = self.instances.requested[id.index()];
        let mut args = type_args.clone();
        let Definition { syntax, file, owner, yields, result, is_never, .. } = self.items.definitions[definition];
        let span = syntax.name.span;
        self.instances.current = Some(id);
        self.enter(file, &self.items.definitions[definition].generics.clone(), &args);
        let params = self.substitute_all(&self.items.definitions[definition].params.clone(), &args, span);
        let yields = yields.map(|yields| self.substitute(yields, &args, span));
        let result = self.substitute(result, &args, span);
        let (code, uses) = self.function_body(syntax, &params, yields, result);
        self.instances.requested[id.index()].uses = uses;
        let type_args = args.split_off(args.len() - syntax.generics.len());
        let owner = owner.map(|owner| self.nominal_type(owner, &args, span));
        let attributes = syntax.attributes.clone();
        let export = self.items.definitions[definition].export.clone();
        Function { name: syntax.name.name, span, owner, type_args, attributes, export, yields, is_never, code }
    }

    /// Names the use that made the instance, and the use outside any template that started the chain.
    fn add_uses_that_led_here(&self, mut error: Diagnostic, function: Option<FunctionId>) -> Diagnostic {
        let instance = |id: FunctionId| &self.instances.requested[id.index()];
        let chain = std::iter::successors(function, |&id| instance(id).origin.1);
        let chain: Vec<FunctionId> = chain.take_while(|&id| instance(id).depth > 0).collect();
        for (index, &id) in chain.iter().enumerate() {
            let name = self.instance_name(id, true);
            let text = match index {
                0 if error.span != Some(instance(id).origin.0) => format!("this is in {name}, which is used here"),
                _ if index + 1 < chain.len() => continue,
                0 | 1 => format!("from {name}, which is used here"),
                _ => format!("that chain of {} instances starts with {name}, which is used here", chain.len()),
            };
            error = error.note_at(instance(id).origin.0, text);
        }
        error
    }

    /// "`pair` with `A = int`, `B = str`". Empty unless it is `needed`.
    fn instance_name(&self, id: FunctionId, needed: bool) -> String {
        if !needed {
            return String::new();
        }
        let instance = &self.instances.requested[id.index()];
        let definition = &self.items.definitions[instance.definition];
        let pairs = definition.generics.iter().zip(&instance.type_args);
        let args: Vec<String> =
            pairs.map(|(it, &ty)| format!("`{} = {}`", self.name(it.name), self.show(ty))).collect();
        format!("`{}` with {}", self.definition_name(instance.definition), args.join(", "))
    }

    pub(super) fn definition_name(&self, id: DefinitionId) -> String {
        let Definition { syntax, owner, .. } = self.items.definitions[id];
        let owner = owner.map(|owner| format!("{}.", self.name(self.types.nominals[owner].name)));
        owner.unwrap_or_default() + self.name(syntax.name.name)
    }

    /// Works out the members of every struct and enum type in the program, which may name further ones.
    pub(super) fn expand_nominal_types(&mut self) {
        let mut generic = 0;
        let earlier_errors = self.errors.len();
        while let Some((ty, span, depth)) = self.instances.types.pop_front() {
            generic += usize::from(!self.types.parts(ty).is_empty());
            let name = if depth > MAX_TEMPLATE_DEPTH { format!("`{}`", self.show(ty)) } else { String::new() };
            self.errors.extend(over_limit(depth, generic, span, &name));
            let Some(id) = self.types.nominal_id(ty).filter(|_| self.errors.len() == earlier_errors) else { return };
            self.instances.type_depth = depth;
            let members = 0..self.items.nominals[id].members.len();
            let members = members.map(|member| self.member_types(ty, id, member, span)).collect();
            self.types.members.insert(ty, members);
            self.errors.truncate(earlier_errors + 1);
        }
    }
}

fn over_limit(depth: u32, instances: usize, span: Span, name: &str) -> Option<Diagnostic> {
    let error = if depth > MAX_TEMPLATE_DEPTH {
        Diagnostic::error(span, format!("template instances are nested more than {MAX_TEMPLATE_DEPTH} deep"))
            .note(format!("the next would be {name}"))
    } else if instances > MAX_INSTANCES {
        Diagnostic::error(span, format!("the program has more than {MAX_INSTANCES} template instances"))
    } else {
        return None;
    };
    Some(error.help("look for a template that uses itself with ever larger type arguments"))
}
