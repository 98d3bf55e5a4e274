//! The files of a program, and which items each of them can see.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::items::Item;
use crate::source::{Diagnostic, FileId, MAX_ERRORS, Sources, Span};
use crate::syntax::tree::{self, Ident, Tree, Visibility};
use crate::syntax::{Items, Name, parse};

pub struct Module {
    pub file: FileId,
    pub items: Items,
    /// Each with the span of its path.
    pub imports: Vec<(FileId, Span)>,
}

/// Parses `root` and all that it imports. Each file comes after its imports, which is the order of initialization.
pub fn load(sources: &mut Sources, root: FileId, tree: &mut Tree, errors: &mut Vec<Diagnostic>) -> Vec<Module> {
    let mut seen = FxHashSet::from_iter([root]);
    let mut finished = Vec::new();
    let mut stack = vec![(open(sources, root, tree, errors), 0)];
    while let Some((module, visited)) = stack.last_mut() {
        let next = module.imports.get(*visited).copied();
        *visited += 1;
        match next {
            Some((file, _)) if seen.insert(file) => stack.push((open(sources, file, tree, errors), 0)),
            Some(_) => {}
            None => finished.extend(stack.pop().map(|(module, _)| module)),
        }
    }
    finished
}

fn open(sources: &mut Sources, file: FileId, tree: &mut Tree, errors: &mut Vec<Diagnostic>) -> Module {
    let items = parse(&sources[file], tree, errors);
    let mut imports = Vec::new();
    for (item, _) in &items {
        if let (tree::Item::Import(path, span), ..=MAX_ERRORS) = (item, errors.len()) {
            match sources.import(file, &String::from_utf8_lossy(path), *span) {
                Ok(imported) => imports.push((imported, *span)),
                Err(error) => errors.push(error),
            }
        }
    }
    Module { file, items, imports }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub item: Item,
    pub file: FileId,
    pub span: Span,
    pub is_public: bool,
    pub is_in_library: bool,
}

#[derive(Default)]
pub struct Namespace {
    own: FxHashMap<(FileId, Name), Entry>,
    /// The `pub` items of all files. Nothing is copied into an importer, so many imports of a large file are cheap.
    public: FxHashMap<Name, Vec<Entry>>,
    imports: FxHashSet<(FileId, FileId)>,
}

impl Namespace {
    pub fn add_imports(&mut self, module: &Module) {
        self.imports.extend(module.imports.iter().map(|&(imported, _)| (module.file, imported)));
    }

    pub fn own(&self, file: FileId, name: Name) -> Option<Entry> {
        self.own.get(&(file, name)).copied()
    }

    /// What `name` could mean in `file`: its own item, or else each one that its imports offer. The standard library
    /// comes last, so that a name which it gains cannot break a program.
    pub fn candidates(&self, file: FileId, name: Name) -> impl Iterator<Item = Entry> {
        let own = self.own(file, name);
        let public = own.is_none().then(|| self.public.get(&name)).flatten().into_iter().flatten();
        let offered = public.copied().filter(move |entry| self.imports(file, entry.file));
        let hides_library = offered.clone().any(|entry| !entry.is_in_library);
        own.into_iter().chain(offered.filter(move |entry| !(hides_library && entry.is_in_library)))
    }

    pub fn imports(&self, file: FileId, imported: FileId) -> bool {
        self.imports.contains(&(file, imported))
    }

    /// Every item of every file. For messages and the editor only.
    pub fn all(&self) -> impl Iterator<Item = (Name, Entry)> {
        self.own.iter().map(|(&(_, name), &entry)| (name, entry))
    }

    pub fn is_visible(&self, file: FileId, entry: Entry) -> bool {
        entry.file == file || (entry.is_public && self.imports(file, entry.file))
    }
}

impl Checker<'_> {
    pub(super) fn define(&mut self, name: Ident, visibility: Visibility, item: Item) {
        if let Some(first) = self.namespace.own(self.file, name.name) {
            return self.report_repeat(name, first.span, "defined");
        }
        let (is_public, is_in_library) =
            (visibility == Visibility::Public, self.sources[self.file].real_path().is_none());
        let entry = Entry { item, file: self.file, span: name.span, is_public, is_in_library };
        self.namespace.own.insert((self.file, name.name), entry);
        if entry.is_public {
            self.namespace.public.entry(name.name).or_default().push(entry);
        }
    }

    pub(super) fn report_repeat(&mut self, name: Ident, first: Span, verb: &str) {
        let error = Diagnostic::error(name.span, format!("`{}` is {verb} twice", self.name(name.name)));
        self.report(error.also(first, format!("first {verb} here")));
    }

    /// The item that a name means here, if it is of a `wanted` kind. An ambiguous name is reported.
    pub(super) fn find_item(&mut self, name: Ident, wanted: fn(Item) -> bool) -> Option<Item> {
        if !self.namespace.candidates(self.file, name.name).any(|entry| wanted(entry.item)) {
            return None;
        }
        let mut candidates = self.namespace.candidates(self.file, name.name);
        let (first, second) = (candidates.next()?, candidates.next());
        drop(candidates);
        self.index.add(name.span, first.span);
        self.index.used_imports.insert((self.file, first.file));
        let Some(second) = second else { return Some(first.item) };
        let error = Diagnostic::error(name.span, format!("two imports offer `{}`", self.name(name.name)))
            .help("rename one of them, or import only one of the files")
            .note_at(first.span, "one is here")
            .note_at(second.span, "the other is here");
        self.report(error);
        Some(Item::Error)
    }
}
