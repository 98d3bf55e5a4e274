//! Local names, and the state that lasts while one function's body is checked.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::closures::{Returns, WaitingClosure};
use super::index::LocalName;
use super::inference::Memory;
use super::instances::Use;
use super::items::Item;
use super::type_syntax::Template;
use super::typed::{Expr, ExprKind, Local, LocalId};
use super::{Builtin, Checker, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::Name;
use crate::syntax::tree::Ident;

#[derive(Default)]
pub struct Body<'a> {
    /// The function, then each closure that is being checked inside it.
    pub frames: Vec<Frame>,
    /// Every name in scope, outermost first, shadowed ones included.
    pub bindings: Vec<Binding>,
    innermost: FxHashMap<Name, usize>,
    pub uses: Vec<(Use, Span)>,
    pub closures: Vec<WaitingClosure<'a>>,
    pub memory: Memory,
}

pub struct Frame {
    pub locals: PrimaryMap<LocalId, Local>,
    pub result: Ty,
    /// Where the result type is written.
    pub result_span: Option<Span>,
    pub yields: Option<Ty>,
    pub role: Role,
    /// Only while the result of a closure is sought.
    pub returns: Option<Returns>,
    /// For each enclosing loop, whether it has a `break`.
    pub loops: Vec<bool>,
    pub captures: Vec<(LocalId, LocalId)>,
    /// The local that holds each captured binding.
    captured: FxHashMap<usize, LocalId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ordinary,
    Never,
    Initializer,
}

impl Frame {
    pub fn new(result: Ty, result_span: Option<Span>, yields: Option<Ty>) -> Frame {
        Frame {
            locals: PrimaryMap::new(),
            result,
            result_span,
            yields,
            role: Role::Ordinary,
            returns: None,
            loops: Vec::new(),
            captures: Vec::new(),
            captured: FxHashMap::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub name: Ident,
    pub kind: BindingKind,
    pub ty: Ty,
    /// The constant that its value is, or is a part of.
    pub constant: Option<Name>,
    /// The coroutine that it names or steps, if that may have been meant to be awaited.
    pub unawaited: Option<Span>,
    frame: usize,
    local: LocalId,
    shadows: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BindingKind {
    /// This and `Let` hold the start of the statement.
    Var(Span),
    Let(Span),
    Parameter,
    /// Bound by a loop over items or by a pattern.
    Pattern,
    /// Of a loop over a range.
    Counter,
}

impl BindingKind {
    pub fn is_var(self) -> bool {
        matches!(self, BindingKind::Var(_))
    }
}

/// What a name in an expression refers to.
pub enum Meaning<'a> {
    Local(usize),
    Item(Item),
    Type(Template<'a>),
    Builtin(Builtin),
}

impl<'a> Checker<'a> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.body.frames.last_mut().expect("statements stand inside functions")
    }

    pub(super) fn bind(&mut self, name: Ident, ty: Ty, kind: BindingKind) -> LocalId {
        let local = self.frame().locals.push(Local { name: name.name, span: name.span, ty, mutable: kind.is_var() });
        self.index.locals.push(LocalName { name, kind, ty });
        let Body { frames, bindings, innermost, .. } = &mut self.body;
        let shadows = innermost.insert(name.name, bindings.len());
        bindings.push(Binding {
            name,
            kind,
            ty,
            constant: None,
            unawaited: None,
            frame: frames.len() - 1,
            local,
            shadows,
        });
        local
    }

    pub(super) fn binding(&self, name: Name) -> Option<usize> {
        self.body.innermost.get(&name).copied()
    }

    /// Runs `check`, then forgets the names that it bound.
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.bindings.len();
        let checked = check(self);
        for binding in self.body.bindings.drain(outer..).rev() {
            match binding.shadows {
                Some(shadowed) => self.body.innermost.insert(binding.name.name, shadowed),
                None => self.body.innermost.remove(&binding.name.name),
            };
        }
        checked
    }

    /// An unknown name is reported, and means [`Item::Error`].
    pub(super) fn meaning(&mut self, name: Ident) -> Meaning<'a> {
        self.offer_names(name, false);
        if let Some(binding) = self.binding(name.name) {
            self.index.add(name.span, self.body.bindings[binding].name.span);
            return Meaning::Local(binding);
        }
        if let Some(ty) = self.type_param(name) {
            return Meaning::Type(Template::plain(ty));
        }
        match self.find_item(name, |_| true) {
            Some(item) if item.is_type() => Meaning::Type(self.template_of(item, name.span)),
            Some(item) => Meaning::Item(item),
            None => {
                let text = self.name(name.name);
                Builtin::function(text).or_else(|| self.intrinsic(text)).map(Meaning::Builtin).unwrap_or_else(|| {
                    self.report(self.unknown_name(name));
                    Meaning::Item(Item::Error)
                })
            }
        }
    }

    /// Reads a local. One of an enclosing function is captured by each closure on the way in.
    pub(super) fn local(&mut self, index: usize, span: Span) -> Expr {
        let Binding { name, kind, ty, frame, mut local, .. } = self.body.bindings[index];
        if kind.is_var() && frame + 1 < self.body.frames.len() {
            let text = self.name(name.name);
            let error = Diagnostic::error(span, format!("a closure cannot use the `var` `{text}` from outside it"))
                .also(name.span, "declared here")
                .note("a closure copies the names that it uses, so it would not see a later change")
                .help(format!("copy it first with `let {text} = {text};`, or share it through a struct"));
            return self.fail(error);
        }
        for Frame { locals, captures, captured, .. } in &mut self.body.frames[frame + 1..] {
            local = *captured.entry(index).or_insert_with(|| {
                let inner = locals.push(Local { name: name.name, span: name.span, ty, mutable: false });
                captures.push((local, inner));
                inner
            });
        }
        Expr::new(ExprKind::Local(local), ty, span)
    }
}
