//! From the syntax tree to a typed tree in which every function and type is concrete.
//!
//! The stages run in the order of [`Checker::run`]. An expression with an error has the type [`Ty::ERROR`], which fits
//! everywhere and is never mentioned, so one mistake gives one message.

mod abilities;
mod advice;
mod awaits;
mod builtins;
mod c_interface;
mod calls;
mod chains;
mod choices;
mod closures;
mod constants;
mod coverage;
pub mod editor;
mod evaluate;
mod expr;
mod globals;
mod index;
mod inference;
mod instances;
mod intrinsics;
mod items;
mod leaving;
mod limits;
mod members;
mod modules;
mod operators;
mod patterns;
mod places;
mod scope;
mod stmt;
#[cfg(test)]
pub mod tests;
mod text;
mod type_syntax;
pub mod typed;
mod types;
mod value_structs;
mod walk;
mod warnings;

use rustc_hash::{FxHashMap, FxHashSet};

pub use builtins::Builtin;
pub use chains::called_name;
pub use intrinsics::Intrinsic;
pub use typed::Program;
pub use types::{Shape, Ty, Types};
pub use walk::{Node, walk};

use crate::source::{Diagnostic, FileId, MAX_ERRORS, Sources, Span};
use crate::syntax::tree::Tree;
use crate::syntax::{Name, Names};
use typed::{Expr, ExprKind};

const RESULT_MODULE: &str = "std/result";

/// Reads, parses and checks `root` and all that it imports. The errors come in source order.
pub fn check(sources: &mut Sources, root: FileId, needs_main: bool) -> Result<Program, Vec<Diagnostic>> {
    let (mut tree, mut errors) = (Tree::default(), Vec::new());
    let modules = modules::load(sources, root, &mut tree, &mut errors);
    if errors.is_empty() {
        let mut checker = Checker::new(sources, &tree);
        let found = checker.run(&modules, root, needs_main);
        match checker.finish(found) {
            Ok(program) => return Ok(with_warnings(program, tree.names, sources)),
            Err(found) => errors = found,
        }
    }
    errors.sort_by_key(|error| error.span.map(|span| span.start));
    Err(errors)
}

fn with_warnings(program: Program, names: Names, sources: &Sources) -> Program {
    let program = Program { names, ..program };
    Program { warnings: warnings::find(&program, sources), ..program }
}

struct Checker<'a> {
    sources: &'a Sources,
    tree: &'a Tree,
    types: Types,
    namespace: modules::Namespace,
    items: items::Items<'a>,
    instances: instances::Instances,
    /// The file whose names are visible.
    file: FileId,
    /// What each type parameter stands for here, and where it is declared.
    type_params: FxHashMap<Name, (Ty, Span)>,
    /// How deep `resolve` has recursed, aliases included.
    type_nesting: u32,
    body: scope::Body<'a>,
    abilities: abilities::Abilities,
    index: index::Index,
    /// Only for an editor.
    editor: Option<editor::Editor>,
    warnings: Vec<Diagnostic>,
    errors: Vec<Diagnostic>,
    /// The places that have an error, so that each instance of a template does not repeat it.
    reported: FxHashSet<Option<Span>>,
    /// How many more searches for a near name may run. Each one reads every name in scope.
    searches_left: std::cell::Cell<usize>,
}

impl<'a> Checker<'a> {
    fn new(sources: &'a Sources, tree: &'a Tree) -> Self {
        Checker {
            sources,
            tree,
            types: Types::new(),
            namespace: Default::default(),
            items: Default::default(),
            instances: Default::default(),
            file: FileId::from_u32(0),
            type_params: Default::default(),
            type_nesting: 0,
            body: Default::default(),
            abilities: Default::default(),
            index: Default::default(),
            editor: None,
            warnings: Vec::new(),
            errors: Vec::new(),
            reported: Default::default(),
            searches_left: (10 * MAX_ERRORS).into(),
        }
    }

    /// Gives the program without the parts that the checker still holds.
    fn run(&mut self, modules: &'a [modules::Module], root: FileId, needs_main: bool) -> Program {
        self.declare_items(modules);
        self.resolve_signatures();
        let externs = self.check_c_interface();
        let tables = self.evaluate_constants();
        self.request_plain_functions();
        let main = self.find_main(root, needs_main);
        let mut globals = self.check_globals();
        self.check_instances();
        self.check_initialization_order();
        self.find_early_uses(&mut globals);
        self.expand_nominal_types();
        let (tests, written_types, locals) = (self.tests(), self.written_types(), self.index.locals.len());
        self.index_templates(self.editor.is_some());
        self.warnings.extend(self.unused_names(modules, &self.index.locals[..locals]));
        let (names, types, functions, warnings) = (Names::default(), Types::new(), Default::default(), Vec::new());
        Program { names, types, functions, globals, tables, externs, main, tests, written_types, warnings }
    }

    fn finish(self, program: Program) -> Result<Program, Vec<Diagnostic>> {
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        Ok(Program {
            types: self.types,
            functions: self.instances.into_functions(),
            warnings: self.warnings,
            ..program
        })
    }

    fn report(&mut self, error: Diagnostic) {
        if !self.has_given_up() {
            self.errors.push(error);
        }
    }

    /// Whether there are more errors than will be shown.
    fn has_given_up(&self) -> bool {
        self.errors.len() > MAX_ERRORS
    }

    /// Reports an error, and gives the expression that stands for the faulty one.
    fn fail(&mut self, error: Diagnostic) -> Expr {
        let span = error.span.unwrap_or_default();
        self.report(error);
        Expr::error(span)
    }

    fn name(&self, name: Name) -> &'a str {
        &self.tree.names[name]
    }

    fn show(&self, ty: Ty) -> String {
        self.types.display(ty, &self.tree.names)
    }
}

impl Expr {
    fn new(kind: ExprKind, ty: Ty, span: Span) -> Expr {
        Expr { kind, ty, span }
    }

    /// A placeholder. A program that holds one is never handed on.
    fn error(span: Span) -> Expr {
        Expr::new(ExprKind::Nil, Ty::ERROR, span)
    }
}
