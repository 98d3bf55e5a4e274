//! Names and imports that nothing uses, and a `var` that nothing changes.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::Checker;
use crate::check::index::LocalName;
use crate::check::items::Item;
use crate::check::modules::Module;
use crate::check::scope::BindingKind;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::tree::{self, Visibility};

impl Checker<'_> {
    /// `locals` are those of the code that has been checked with its real types.
    pub(in crate::check) fn unused_names(&self, modules: &[Module], locals: &[LocalName]) -> Vec<Diagnostic> {
        let used: FxHashSet<Span> = self.index.mentions.iter().map(|mention| mention.declared).collect();
        let is_unused = |name: &str, span| !used.contains(&span) && !name.starts_with('_');
        let holes = self.seeming_holes();
        let unused = |what: &str, name: &str, span: Span| {
            let warning = Diagnostic::warning(span, format!("the {what} `{name}` is never used"));
            match holes.get(name).and_then(|all| all.get(all.partition_point(|it| *it < span))) {
                Some(text) if self.sources.file_of(*text) == self.sources.file_of(span) => {
                    warning.fix("a string has holes only after an `f`", text.before(), "f")
                }
                _ => warning.fix("if this is meant, start its name with `_`", span.before(), "_"),
            }
        };
        let mut warnings = self.unused_imports(modules);
        for (name, entry) in self.namespace.all().filter(|(_, entry)| !entry.is_public) {
            let what = match entry.item {
                Item::Function(id) if self.items.definitions[id].is_export || self.name(name) == "main" => continue,
                Item::Function(_) | Item::Extern(_) => "function",
                Item::Const(_) => "constant",
                Item::Global(_) => "global",
                Item::Nominal(_) | Item::Alias(_) | Item::Error => "type",
            };
            warnings.extend(is_unused(self.name(name), entry.span).then(|| unused(what, self.name(name), entry.span)));
        }
        // For the start of each `var` statement, a name that it declares, unless one of them is changed or unused.
        let mut constant_vars: FxHashMap<Span, Option<&str>> = FxHashMap::default();
        for &LocalName { name, kind, .. } in locals {
            let text = self.name(name.name);
            if !matches!(kind, BindingKind::Parameter | BindingKind::Counter) && is_unused(text, name.span) {
                warnings.push(unused("variable", text, name.span));
            }
            if let BindingKind::Var(start) = kind {
                let stays = used.contains(&name.span) && !self.index.changed.contains(&name.span);
                let first = constant_vars.entry(start).or_insert(Some(text));
                *first = first.filter(|_| stays);
            }
        }
        warnings.extend(constant_vars.into_iter().filter_map(|(start, name)| {
            let keyword = Span { end: start.start + "var".len() as u32, ..start };
            let warning = Diagnostic::warning(keyword, format!("the `var` `{}` never changes", name?));
            Some(warning.fix("declare it with `let`", keyword, "let"))
        }));
        warnings
    }

    /// For each name, the plain strings that have it in braces, in order.
    fn seeming_holes(&self) -> FxHashMap<&str, Vec<Span>> {
        let mut holes: FxHashMap<&str, Vec<Span>> = FxHashMap::default();
        for expr in
            self.tree.exprs.values().filter(|it| matches!(it.kind, tree::ExprKind::Literal(tree::Literal::Str(_))))
        {
            let inside = self.sources.text(expr.span).strip_prefix('"').unwrap_or_default().split('{').skip(1);
            inside
                .filter_map(|rest| rest.split_once('}'))
                .for_each(|(name, _)| holes.entry(name).or_default().push(expr.span));
        }
        holes.values_mut().for_each(|spans| spans.sort_unstable());
        holes
    }

    /// A file of the user's may be imported for what it brings along: its initializers, its exports or its tests.
    fn unused_imports(&self, modules: &[Module]) -> Vec<Diagnostic> {
        let acts = |(item, _): &(tree::Item, Span)| {
            matches!(item, tree::Item::Global(..) | tree::Item::Test(..) | tree::Item::Function(Visibility::Export, _))
        };
        let is_wanted = |it: &&Module| self.sources[it.file].real_path().is_some() && it.items.iter().any(acts);
        let wanted: FxHashSet<FileId> = modules.iter().filter(is_wanted).map(|module| module.file).collect();
        let imports =
            modules.iter().flat_map(|module| module.imports.iter().map(|&(file, span)| (module.file, file, span)));
        imports
            .filter(|&(importer, file, _)| {
                !self.index.used_imports.contains(&(importer, file)) && !wanted.contains(&file)
            })
            .map(|(.., span)| {
                Diagnostic::warning(span, format!("the import {} is never used", self.sources.text(span)))
                    .help("remove it")
            })
            .collect()
    }
}
