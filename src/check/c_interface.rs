//! The rules for what the outside world sees: `main`, `extern fn` and `export fn`.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::items::{Declared, Definition, DefinitionId, Item, Progress};
use super::typed::{Extern, ExternId, FunctionId};
use super::{Checker, Ty};
use crate::source::{Diagnostic, FileId};
use crate::syntax::Name;
use crate::syntax::tree::{Ident, Param, TypeId};

/// For each C symbol, its first declaration and its types, the result last.
type Symbols = FxHashMap<Name, (Ident, Vec<Ty>)>;

impl Checker<'_> {
    pub(super) fn find_main(&mut self, root: FileId, is_needed: bool) -> Option<FunctionId> {
        let Some(entry) = self.tree.names.find("main").and_then(|name| self.namespace.own(root, name)) else {
            if is_needed {
                let path = self.sources[root].display_path();
                let error = Diagnostic::at(None, format!("`{path}` has no `main` function"));
                self.report(error.help("a program starts at `fn main() { … }`"));
            }
            return None;
        };
        if let Item::Function(id) = entry.item {
            let Definition { generics, params, yields, result, .. } = &self.items.definitions[id];
            let is_plain = generics.is_empty() && params.is_empty() && yields.is_none();
            if is_plain && [Ty::UNIT, Ty::INT, Ty::ERROR].contains(result) {
                return Some(self.instance(id, Vec::new(), entry.span));
            }
        } else if !is_needed {
            return None;
        }
        let error = Diagnostic::error(entry.span, "`main` must be `fn main()` or `fn main() -> int`");
        self.report(error.note("`args()` gives the program's arguments, and an `int` result is its exit status"));
        None
    }

    pub(super) fn check_c_interface(&mut self) -> PrimaryMap<ExternId, Extern> {
        let mut symbols = Symbols::default();
        for id in self.items.definitions.keys() {
            if self.items.definitions[id].is_export {
                self.check_export(id, &mut symbols);
            }
        }
        self.items.externs.keys().map(|id| self.check_extern(id, &mut symbols)).collect()
    }

    fn check_export(&mut self, id: DefinitionId, symbols: &mut Symbols) {
        let Definition { syntax, ref params, result, .. } = self.items.definitions[id];
        let (name, types) = (syntax.name, [&params[..], &[result]].concat());
        let refusal = match symbols.get(&name.name) {
            Some((first, _)) if self.sources.file_of(first.span) == self.sources.file_of(name.span) => return,
            Some((first, _)) => return self.report_repeat(name, first.span, "exported"),
            None if syntax.is_coro => "a `coro` cannot be exported",
            None if !syntax.generics.is_empty() => "a generic function cannot be exported",
            None if self.name(name.name) == "main" => "`main` cannot be exported: a C program has its own",
            None => return self.declare_symbol(name, &syntax.code.params, syntax.code.result, types, symbols),
        };
        self.report(Diagnostic::error(name.span, refusal));
    }

    fn check_extern(&mut self, id: ExternId, symbols: &mut Symbols) -> Extern {
        let Declared { syntax, file, .. } = self.items.externs[id];
        self.enter(file, &[], &[]);
        let (params, result) = (self.resolve_params(&syntax.params, None), self.resolve_or_unit(syntax.result));
        self.declare_symbol(syntax.name, &syntax.params, syntax.result, [&params[..], &[result]].concat(), symbols);
        self.items.externs[id].progress = Progress::Done((params.clone(), result));
        Extern { name: syntax.name.name, params, result }
    }

    fn declare_symbol(
        &mut self,
        name: Ident,
        params: &[Param],
        result: Option<TypeId>,
        types: Vec<Ty>,
        all: &mut Symbols,
    ) {
        let result = result.filter(|_| types.last() != Some(&Ty::UNIT));
        for (written, &ty) in params.iter().map(|param| param.ty).chain([result]).zip(&types) {
            let crosses = [Ty::INT, Ty::FLOAT, Ty::BOOL, Ty::BYTE, Ty::ERROR].contains(&ty);
            if let Some(written) = written.filter(|_| !crosses) {
                let message = format!("`{}` cannot pass between Kelvin and C", self.show(ty));
                let error = Diagnostic::error(self.tree.types[written].span, message);
                self.report(error.note("only `int`, `float`, `bool` and `byte` can"));
            }
        }
        if is_runtime_symbol(self.name(name.name)) {
            let message = format!("`{}` is a name of Kelvin's own runtime", self.name(name.name));
            self.report(Diagnostic::error(name.span, message).help("choose another name"));
        }
        let (first, first_types) = all.entry(name.name).or_insert((name, types.clone()));
        if *first_types != types && !types.contains(&Ty::ERROR) && !first_types.contains(&Ty::ERROR) {
            let message =
                format!("the C function `{}` is declared with two different signatures", self.name(name.name));
            self.report(Diagnostic::error(name.span, message).also(first.span, "the other declaration"));
        }
    }
}

fn is_runtime_symbol(name: &str) -> bool {
    let mut words = include_str!("../../runtime/kelvin.h").split(|it: char| !it.is_alphanumeric() && it != '_');
    name.starts_with("kelvin_") && words.any(|word| word == name)
}
