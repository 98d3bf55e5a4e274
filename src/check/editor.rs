//! What an editor needs to know of a program, which may have errors of any kind.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::builtins::FUNCTIONS;
pub use super::index::Mention;
use super::modules::{self, Module};
use super::scope::BindingKind;
use super::type_syntax::BUILTIN_TYPES;
use super::{Builtin, Checker, Shape, Ty, items};
use crate::source::{Diagnostic, FileId, Sources, Span};
use crate::syntax::Name;
use crate::syntax::tree::{self, Ident, Item, Tree};

/// To ask what could be written at a place, put this name there.
pub const CURSOR: &str = "__cursor__";

pub struct Analysis {
    /// As `kelvin check` gives them.
    pub diagnostics: Vec<Diagnostic>,
    pub has_errors: bool,
    /// By the span of the name.
    pub symbols: BTreeMap<Span, Symbol>,
    /// In order. A name in a template may mean something else in each instance.
    pub mentions: Vec<Mention>,
    /// The path of each import, and the start of its file.
    pub imports: Vec<(Span, Span)>,
    /// The names that were looked up, whatever was found. Any other is in code that could not be read or has no type.
    pub looked_up: FxHashSet<Span>,
    /// `None` if no [`CURSOR`] was met.
    pub offers: Option<Vec<Offer>>,
}

/// Something that is declared.
pub struct Symbol {
    pub kind: SymbolKind,
    /// The declaration without any body.
    pub signature: String,
    pub extent: Span,
    /// The name of the type that it is a part of.
    pub owner: Option<Span>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SymbolKind {
    Function,
    Method,
    Test,
    Struct,
    Enum,
    Alias,
    TypeParameter,
    Field,
    Variant,
    Constant,
    Global,
    Local,
}

impl Symbol {
    /// Whether only its own function or type can name it.
    pub fn is_local(&self) -> bool {
        matches!(self.kind, SymbolKind::Local | SymbolKind::TypeParameter)
    }
}

/// A name that could stand at the cursor.
pub enum Offer {
    Declared(Span),
    Builtin(&'static str, SymbolKind),
}

#[derive(Default)]
pub struct Editor {
    cursor: Option<Name>,
    looked_up: FxHashSet<Span>,
    offers: Option<Vec<Offer>>,
}

pub fn analyze(sources: &mut Sources, root: FileId) -> Analysis {
    let (mut tree, mut syntax_errors) = (Tree::default(), Vec::new());
    let modules = modules::load(sources, root, &mut tree, &mut syntax_errors);
    let mut checker = Checker::new(sources, &tree);
    checker.editor = Some(Editor { cursor: tree.names.find(CURSOR), ..Editor::default() });
    let program = checker.run(&modules, root, false);
    let (symbols, Editor { looked_up, offers, .. }) =
        (checker.symbols(&modules), checker.editor.take().unwrap_or_default());
    let mut mentions = [&checker.index.mentions[..], &checker.index.twins].concat();
    mentions.sort_unstable();
    mentions.dedup();
    let imports = modules
        .iter()
        .flat_map(|module| &module.imports)
        .map(|&(file, path)| (path, sources[file].span(0..0)))
        .collect();
    // What could not be read is missing, so any other error might only follow from that.
    let (diagnostics, has_errors) = match checker.finish(program) {
        _ if !syntax_errors.is_empty() => (syntax_errors, true),
        Ok(program) => (super::with_warnings(program, tree.names, sources).warnings, false),
        Err(errors) => (errors, true),
    };
    Analysis { diagnostics, has_errors, symbols, mentions, imports, looked_up, offers }
}

impl Checker<'_> {
    fn offer(&mut self, name: Ident, offers: impl FnOnce(&Self) -> Vec<Offer>) {
        let Some(mut editor) = self.editor.take() else { return };
        editor.looked_up.insert(name.span);
        if editor.cursor == Some(name.name) {
            editor.offers.get_or_insert_default().extend(offers(self));
        }
        self.editor = Some(editor);
    }

    pub(super) fn offer_names(&mut self, name: Ident, only_types: bool) {
        self.offer(name, |checker| {
            let is_offered = |(name, entry): &(Name, modules::Entry)| {
                (!only_types || items::Item::is_type(entry.item))
                    && checker.namespace.candidates(checker.file, *name).any(|visible| visible.span == entry.span)
            };
            let locals = checker.body.bindings.iter().rev().filter(|_| !only_types).map(|binding| binding.name.span);
            let type_params = checker.type_params.values().map(|&(_, span)| span);
            let items = checker.namespace.all().filter(is_offered).map(|(_, entry)| entry.span);
            let builtins: Vec<Offer> = match only_types {
                true => BUILTIN_TYPES.iter().map(|entry| Offer::Builtin(entry.0, SymbolKind::Alias)).collect(),
                false => FUNCTIONS.iter().map(|entry| Offer::Builtin(entry.0, SymbolKind::Function)).collect(),
            };
            locals.chain(type_params).chain(items).map(Offer::Declared).chain(builtins).collect()
        });
    }

    pub(super) fn offer_members(&mut self, ty: Ty, name: Ident, of_value: bool) {
        self.offer(name, |checker| {
            let shape = checker.types.shape(ty);
            let Some(nominal) = checker.types.nominal_id(ty).map(|id| &checker.items.nominals[id]) else {
                let methods = Builtin::methods_of(shape).iter().filter(|_| of_value);
                return methods.map(|entry| Offer::Builtin(entry.0, SymbolKind::Method)).collect();
            };
            let members = nominal.syntax.members.iter().filter(|_| of_value == matches!(shape, Shape::Struct(_)));
            let functions = nominal.methods.values().map(|&id| &checker.items.definitions[id]);
            let functions = functions.filter(|it| it.takes_self() == of_value).map(|it| it.syntax.name);
            members.map(|member| member.name).chain(functions).map(|name| Offer::Declared(name.span)).collect()
        });
    }

    fn symbols(&self, modules: &[Module]) -> BTreeMap<Span, Symbol> {
        let mut symbols = Symbols { checker: self, all: BTreeMap::new() };
        for (item, extent) in modules.iter().flat_map(|module| &module.items) {
            symbols.add_item(item, *extent);
        }
        for declared in self.items.globals.values() {
            if let (items::Progress::Done(ty), Some(symbol)) =
                (&declared.progress, symbols.all.get_mut(&declared.syntax.name.span))
            {
                symbol.signature = format!("var {}: {}", self.name(declared.syntax.name.name), self.show(*ty));
            }
        }
        // A template's own view of a local comes last, and so stands unless it has no type.
        for local in &self.index.locals {
            let keyword = match local.kind {
                BindingKind::Var(_) => "var ",
                BindingKind::Let(_) => "let ",
                _ => "",
            };
            if local.ty != Ty::ERROR || !symbols.all.contains_key(&local.name.span) {
                let signature = format!("{keyword}{}: {}", self.name(local.name.name), self.show(local.ty));
                symbols.add(local.name, SymbolKind::Local, signature, local.name.span, None);
            }
        }
        symbols.all
    }
}

struct Symbols<'c> {
    checker: &'c Checker<'c>,
    all: BTreeMap<Span, Symbol>,
}

impl Symbols<'_> {
    fn add(&mut self, name: Ident, kind: SymbolKind, signature: String, extent: Span, owner: Option<Span>) {
        self.all.insert(name.span, Symbol { kind, signature, extent, owner });
    }

    /// Adds one whose signature is its text, or the start of that.
    fn add_quoted(&mut self, name: Ident, kind: SymbolKind, extent: Span, owner: Option<Span>) {
        const MOST_LINES: usize = 30;
        let mut lines = self.checker.sources.text(extent).lines();
        let shown: Vec<&str> = lines.by_ref().take(MOST_LINES).collect();
        self.add(name, kind, shown.join("\n") + lines.next().map_or("", |_| "\n…"), extent, owner);
    }

    fn add_item(&mut self, item: &Item, extent: Span) {
        match item {
            Item::Import(..) => {}
            Item::Function(_, function) => self.add_function(function, SymbolKind::Function, extent, None),
            Item::Test(function, _) => self.add_function(function, SymbolKind::Test, extent, None),
            Item::Extern(_, function) => self.add_quoted(function.name, SymbolKind::Function, extent, None),
            Item::Const(_, value) => self.add_quoted(value.name, SymbolKind::Constant, extent, None),
            Item::Global(_, value) => self.add_quoted(value.name, SymbolKind::Global, extent, None),
            Item::Alias(_, alias) => {
                self.add_quoted(alias.name, SymbolKind::Alias, extent, None);
                self.add_generics(&alias.generics);
            }
            Item::Nominal(_, nominal) => self.add_nominal(nominal, extent),
            Item::Impl(block) => {
                let file = self.checker.sources.file_of(extent);
                let owner = self.checker.namespace.own(file, block.name.name).map(|entry| entry.span);
                for function in &block.functions {
                    self.add_function(
                        function,
                        SymbolKind::Method,
                        function.name.span.to(function.code.body.span),
                        owner,
                    );
                }
                self.add_generics(&block.generics);
            }
        }
    }

    fn add_function(&mut self, function: &tree::Function, kind: SymbolKind, extent: Span, owner: Option<Span>) {
        let keyword = if kind == SymbolKind::Test {
            "test"
        } else if function.is_coro {
            "coro"
        } else {
            "fn"
        };
        let head = self.checker.sources.text(function.name.span.to(function.code.body.span.before()));
        self.add(function.name, kind, format!("{keyword} {}", head.trim_end()), extent, owner);
        self.add_generics(&function.generics);
    }

    fn add_nominal(&mut self, nominal: &tree::Nominal, extent: Span) {
        let (whole, part) = match nominal.is_enum {
            true => (SymbolKind::Enum, SymbolKind::Variant),
            false => (SymbolKind::Struct, SymbolKind::Field),
        };
        self.add_quoted(nominal.name, whole, extent, None);
        self.add_generics(&nominal.generics);
        for tree::Member { name, types } in &nominal.members {
            let spans = types.iter().map(|&ty| self.checker.tree.types[ty].span);
            let written = spans.clone().map(|span| self.checker.sources.text(span)).collect::<Vec<_>>().join(", ");
            let (owner, own) = (self.checker.name(nominal.name.name), self.checker.name(name.name));
            let signature = match (nominal.is_enum, types.is_empty()) {
                (false, _) => format!("{owner}.{own}: {written}"),
                (_, true) => format!("{owner}.{own}"),
                _ => format!("{owner}.{own}({written})"),
            };
            self.add(*name, part, signature, spans.fold(name.span, Span::to), Some(nominal.name.span));
        }
    }

    fn add_generics(&mut self, generics: &[Ident]) {
        generics.iter().for_each(|&name| self.add_quoted(name, SymbolKind::TypeParameter, name.span, None));
    }
}
