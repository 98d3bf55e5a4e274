//! The typed tree: the checked program, with names resolved, conversions spelled out and templates instantiated.
//!
//! It nests only as deep as the source does. Chains of operators and of `else if` are lists.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{Builtin, Ty, Types};
use crate::source::{Diagnostic, Span};
pub use crate::syntax::tree::{Attribute, BinaryOp, Literal, Operator, UnaryOp};
use crate::syntax::{Name, Names};

pub struct Program {
    pub names: Names,
    pub types: Types,
    pub functions: PrimaryMap<FunctionId, Function>,
    /// In the order of initialization.
    pub globals: PrimaryMap<GlobalId, Global>,
    pub tables: PrimaryMap<TableId, Table>,
    pub externs: PrimaryMap<ExternId, CFunction>,
    pub main: Option<FunctionId>,
    /// Each file's after those of its imports.
    pub tests: Vec<Test>,
    /// The types whose text is written, and all their parts.
    pub written_types: Vec<Ty>,
    /// In source order.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExternId(u32);
entity_impl!(ExternId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LocalId(u32);
entity_impl!(LocalId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableId(u32);
entity_impl!(TableId);

/// A value that is known before the program runs. Two of one type are equal exactly when `==` says so.
#[derive(Clone, PartialEq)]
pub enum Constant {
    Scalar(Literal),
    Nil,
    Present(Arc<Constant>),
    /// A tuple or a value struct.
    Fields(Arc<[Constant]>),
    /// One with no payload.
    Variant(usize),
    Table(TableId),
}

/// An array in a constant.
pub struct Table {
    /// That of the constant which it is written in.
    pub name: Name,
    pub ty: Ty,
    pub elements: Vec<Constant>,
}

pub struct Global {
    pub name: Name,
    pub span: Span,
    pub value: Expr,
    /// What the patterns in the initializer bind.
    pub locals: PrimaryMap<LocalId, Local>,
    /// Whether an export may use it before its initializer has run, by way of C code that an initializer calls.
    pub may_be_used_early: bool,
}

pub struct Test {
    pub title: Arc<[u8]>,
    pub function: FunctionId,
}

/// An `extern fn`, or the outside of an `export fn`.
#[derive(Clone, PartialEq)]
pub struct CFunction {
    pub name: Name,
    pub params: Vec<CType>,
    pub result: CType,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CType {
    Same(Ty),
    /// `c_int`
    Int,
}

impl CType {
    /// The type on Kelvin's side.
    pub fn ty(self) -> Ty {
        match self {
            CType::Same(ty) => ty,
            CType::Int => Ty::INT,
        }
    }
}

/// A function, a method, a coroutine or one instance of a generic one.
pub struct Function {
    pub name: Name,
    /// The span of the name.
    pub span: Span,
    /// The type whose `impl` holds it.
    pub owner: Option<Ty>,
    /// The type arguments, apart from the owner's.
    pub type_args: Vec<Ty>,
    pub attributes: Vec<Attribute>,
    pub export: Option<CFunction>,
    /// The yield type, if it is a coroutine.
    pub yields: Option<Ty>,
    /// Whether it is `-> never`. Its result is then `()`.
    pub is_never: bool,
    pub code: Code,
}

pub struct Code {
    /// The first locals are the parameters.
    pub param_count: usize,
    pub locals: PrimaryMap<LocalId, Local>,
    pub result: Ty,
    pub body: Block,
    /// The closing brace.
    pub end: Span,
}

pub struct Closure {
    /// Each local of the enclosing code that is copied, and the closure's own local for it.
    pub captures: Vec<(LocalId, LocalId)>,
    pub code: Code,
}

pub struct Local {
    pub name: Name,
    /// Where it is declared.
    pub span: Span,
    pub ty: Ty,
    pub mutable: bool,
}

pub type Block = Vec<Stmt>;

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Block(Block),
    Let(Pattern, Expr),
    LetElse(Condition, Block),
    /// The left side is a `Local`, `Global`, `Field` or `Index`, or a `Tuple` of such places.
    Assign(Expr, Expr),
    Update(Expr, Operator, Expr),
    If(Vec<(Condition, Block)>, Block),
    While(Condition, Block),
    /// Over an array, a `str` or a coroutine.
    ForEach(Pattern, Expr, Block),
    ForRange(Pattern, Box<Range>, Block),
    Match(Expr, Vec<Arm<Stmt>>),
    Break,
    Continue,
    Return(Expr),
    Become(Call),
    Yield(Expr),
    Expr(Expr),
}

/// That of a `let`, a `var` or a `for` has only the first three kinds, and always fits.
pub enum Pattern {
    Ignore,
    Local(LocalId),
    Tuple(Vec<Pattern>),
    Literal(Literal),
    Nil,
    Present(Box<Pattern>),
    /// The variant's index, and a pattern for each part of its payload.
    Variant(usize, Vec<Pattern>),
    /// Each binds the same locals.
    Or(Vec<Pattern>),
}

impl Pattern {
    pub fn parts(&self) -> &[Pattern] {
        match self {
            Pattern::Ignore | Pattern::Local(_) | Pattern::Literal(_) | Pattern::Nil => &[],
            Pattern::Present(inner) => std::slice::from_ref(inner),
            Pattern::Tuple(parts) | Pattern::Variant(_, parts) | Pattern::Or(parts) => parts,
        }
    }

    /// Whether it fits every value without a test.
    pub fn is_irrefutable(&self) -> bool {
        matches!(self, Pattern::Ignore | Pattern::Local(_) | Pattern::Tuple(_))
            && self.parts().iter().all(Self::is_irrefutable)
    }

    pub fn binds(&self) -> bool {
        matches!(self, Pattern::Local(_)) || self.parts().iter().any(Self::binds)
    }
}

pub enum Condition {
    Bool(Expr),
    Let(Pattern, Expr),
}

impl Condition {
    /// What is tested.
    pub fn value(&self) -> &Expr {
        let (Condition::Bool(value) | Condition::Let(_, value)) = self;
        value
    }
}

pub struct Range {
    pub from: Expr,
    pub to: Expr,
    pub inclusive: bool,
    pub step: Option<Expr>,
}

pub struct Arm<Body> {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Body,
    /// That of the pattern.
    pub span: Span,
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
}

impl Expr {
    /// Whether it is `nil` or a variant with no payload. To compare with one is only to test for that case.
    pub fn is_bare_case(&self) -> bool {
        matches!(&self.kind, ExprKind::Nil) || matches!(&self.kind, ExprKind::Variant(_, payload) if payload.is_empty())
    }
}

pub enum ExprKind {
    Literal(Literal),
    /// The name of a constant that no literal can stand for.
    Constant(Name, Constant),
    Nil,
    /// A value made into a present optional.
    Wrap(Box<Expr>),
    Unwrap(Box<Expr>),
    /// `?` on an optional or a `Result`, in code whose result has this type.
    Try(Box<Expr>, Ty),
    /// An expression that does not end, where a value of another type is expected.
    Never(Box<Expr>),
    /// Statements, and the value after them. Without one they do not reach their end.
    Block(Block, Option<Box<Expr>>),
    Local(LocalId),
    Global(GlobalId),
    Function(FunctionId),
    Extern(ExternId),
    Closure(super::closures::ClosureCell),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    Repeat {
        value: Box<Expr>,
        count: Box<Expr>,
    },
    /// Each field's index and value, in the order written.
    Struct(Vec<(usize, Expr)>),
    Variant(usize, Vec<Expr>),
    Field(Box<Expr>, usize),
    TupleField(Box<Expr>, usize),
    /// Of an array or a `str`.
    Index(Box<Expr>, Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// Each operator applies to the value so far and to its own right side, which have one type. None short-circuits.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    /// `a && b && …`
    All(Vec<Expr>),
    /// `a || b || …`
    Any(Vec<Expr>),
    Coalesce(Box<Expr>, Box<Expr>),
    If(Vec<(Condition, Expr)>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm<Expr>>),
    Call(Box<Call>),
    /// With the place of the keyword.
    Await(Box<Expr>, Span),
}

pub struct Call {
    pub callee: Callee,
    /// A receiver comes first.
    pub args: Vec<Expr>,
    /// The name that is called, or else the `(`. No two calls share one.
    pub site: Span,
}

pub enum Callee {
    Function(FunctionId),
    Extern(ExternId),
    Builtin(Builtin),
    Value(Expr),
}
