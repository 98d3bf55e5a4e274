//! The rules for what the outside world sees: `main`, `extern fn` and `export fn`.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::items::{Declared, Definition, DefinitionId, Item, Progress};
use super::typed::{CFunction, CType, ExternId, FunctionId};
use super::{Checker, Ty};
use crate::source::{Diagnostic, FileId};
use crate::syntax::Name;
use crate::syntax::tree::{Ident, Param, TypeId, TypeKind};

/// For each C symbol, its first declaration.
type Symbols = FxHashMap<Name, (Ident, CFunction)>;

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

    pub(super) fn check_c_interface(&mut self) -> PrimaryMap<ExternId, CFunction> {
        let mut symbols = Symbols::default();
        for id in self.items.definitions.keys() {
            if self.items.definitions[id].is_export {
                self.check_export(id, &mut symbols);
            }
        }
        self.items.externs.keys().map(|id| self.check_extern(id, &mut symbols)).collect()
    }

    fn check_export(&mut self, id: DefinitionId, symbols: &mut Symbols) {
        let Definition { syntax, file, ref params, result, .. } = self.items.definitions[id];
        let (name, types) = (syntax.name, [&params[..], &[result]].concat());
        let refusal = match symbols.get(&name.name) {
            Some((first, _)) if self.sources.file_of(first.span) == self.sources.file_of(name.span) => return,
            Some((first, _)) => return self.report_repeat(name, first.span, "exported"),
            None if syntax.is_coro => "a `coro` cannot be exported",
            None if !syntax.generics.is_empty() => "a generic function cannot be exported",
            None if self.name(name.name) == "main" => "`main` cannot be exported: a C program has its own",
            None if is_used_by_c_library(self.name(name.name)) => {
                let message = format!("`{}` cannot be exported: it is a name of the C library", self.name(name.name));
                let note = "the runtime or the library itself would use this function in place of that one";
                return self.report(Diagnostic::error(name.span, message).note(note).help("choose another name"));
            }
            None => {
                self.enter(file, &[], &[]);
                let export = self.declare_symbol(name, &syntax.code.params, syntax.code.result, &types, symbols);
                self.items.definitions[id].export = Some(export);
                return;
            }
        };
        self.report(Diagnostic::error(name.span, refusal));
    }

    fn check_extern(&mut self, id: ExternId, symbols: &mut Symbols) -> CFunction {
        let Declared { syntax, file, .. } = self.items.externs[id];
        self.enter(file, &[], &[]);
        let params = self.resolve_params_by(Self::resolve_for_c, &syntax.params, None);
        let result = syntax.result.map_or(Ty::UNIT, |ty| self.resolve_for_c(ty));
        let types = [&params[..], &[result]].concat();
        self.items.externs[id].progress = Progress::Done((params, result));
        self.declare_symbol(syntax.name, &syntax.params, syntax.result, &types, symbols)
    }

    /// The type of a parameter or result that C sees, on Kelvin's side.
    pub(super) fn resolve_for_c(&mut self, written: TypeId) -> Ty {
        if self.is_c_int(written) { Ty::INT } else { self.resolve(written) }
    }

    /// A program's own type of that name hides C's.
    fn is_c_int(&self, written: TypeId) -> bool {
        match &self.tree.types[written].kind {
            TypeKind::Tuple(group) if group.len() == 1 => self.is_c_int(group[0]),
            TypeKind::Named(name, args) if args.is_empty() && self.name(name.name) == "c_int" => {
                !self.namespace.candidates(self.file, name.name).any(|entry| entry.item.is_type())
            }
            _ => false,
        }
    }

    /// `types` has the result last.
    fn declare_symbol(
        &mut self,
        name: Ident,
        params: &[Param],
        result: Option<TypeId>,
        types: &[Ty],
        all: &mut Symbols,
    ) -> CFunction {
        let result = result.filter(|_| types.last() != Some(&Ty::UNIT));
        let written = params.iter().map(|param| param.ty).chain([result]);
        let mut params: Vec<CType> = written.zip(types).map(|(written, &ty)| self.c_type(written, ty)).collect();
        let result = params.pop().expect("there is a result");
        let function = CFunction { name: name.name, params, result };
        if is_runtime_symbol(self.name(name.name)) {
            let message = format!("`{}` is a name of Kelvin's own runtime", self.name(name.name));
            self.report(Diagnostic::error(name.span, message).help("choose another name"));
        }
        let has_error = |it: &CFunction| it.params.iter().chain([&it.result]).any(|ty| ty.ty() == Ty::ERROR);
        let (first, first_function) = all.entry(name.name).or_insert((name, function.clone()));
        if *first_function != function && !has_error(&function) && !has_error(first_function) {
            let message =
                format!("the C function `{}` is declared with two different signatures", self.name(name.name));
            self.report(Diagnostic::error(name.span, message).also(first.span, "the other declaration"));
        }
        function
    }

    fn c_type(&mut self, written: Option<TypeId>, ty: Ty) -> CType {
        let Some(written) = written else { return CType::Same(ty) };
        if ![Ty::INT, Ty::FLOAT, Ty::BOOL, Ty::BYTE, Ty::ERROR].contains(&ty) {
            let message = format!("`{}` cannot pass between Kelvin and C", self.show(ty));
            let error = Diagnostic::error(self.tree.types[written].span, message);
            self.report(error.note("only `int`, `c_int`, `float`, `bool` and `byte` can"));
        }
        if self.is_c_int(written) { CType::Int } else { CType::Same(ty) }
    }
}

fn is_runtime_symbol(name: &str) -> bool {
    let headers = [
        include_str!("../../runtime/kelvin.h"),
        include_str!("../../runtime/backtrace.h"),
        include_str!("../../runtime/internal.h"),
        include_str!("../../runtime/heap.h"),
        include_str!("../../runtime/profile.h"),
        include_str!("../../runtime/text.h"),
    ];
    let mut words = headers.iter().flat_map(|header| header.split(|it: char| !it.is_alphanumeric() && it != '_'));
    name.starts_with("kelvin_") && words.any(|word| word == name)
}

/// Whether the runtime, or the C library itself, would call an export of this name in place of the library's own.
fn is_used_by_c_library(name: &str) -> bool {
    let is_reserved = name.strip_prefix('_').is_some_and(|rest| {
        rest.starts_with(|it: char| it == '_' || it.is_ascii_uppercase())
            || ["dl_", "nl_", "nss_", "thread_db_"].iter().any(|it| rest.starts_with(it))
    });
    let lines = include_str!("c_library.txt").lines().filter(|line| !line.starts_with('#'));
    is_reserved || lines.flat_map(str::split_whitespace).any(|word| word == name)
}
