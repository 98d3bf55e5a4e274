//! The syntax tree. Nodes live in arenas shared by all files, so a tree of any depth is dropped without recursion.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{Name, Names};
use crate::source::Span;

#[derive(Default)]
pub struct Tree {
    pub names: Names,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub types: PrimaryMap<TypeId, Type>,
    pub patterns: PrimaryMap<PatternId, Pattern>,
}

impl Tree {
    /// The expression inside any parentheses.
    pub fn ungrouped(&self, mut id: ExprId) -> &Expr {
        while let ExprKind::Group(inner) = self.exprs[id].kind {
            id = inner;
        }
        &self.exprs[id]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExprId(u32);
entity_impl!(ExprId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StmtId(u32);
entity_impl!(StmtId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeId(u32);
entity_impl!(TypeId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PatternId(u32);
entity_impl!(PatternId);

/// A name where it was written.
#[derive(Clone, Copy)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

pub enum Item {
    Import(Arc<[u8]>, Span),
    Function(Visibility, Function),
    Extern(Visibility, Extern),
    Nominal(Visibility, Nominal),
    Alias(Visibility, Alias),
    Const(Visibility, NamedValue),
    Global(Visibility, NamedValue),
    Impl(Impl),
    /// With its title. The function is named `test "title"`, as no other can be.
    Test(Function, Arc<[u8]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Private,
    Public,
    Export,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Cold,
    Inline,
    NoInline,
}

pub struct Function {
    pub name: Ident,
    pub attributes: Vec<Attribute>,
    pub generics: Vec<Ident>,
    pub is_coro: bool,
    pub yields: Option<TypeId>,
    pub code: Code,
}

/// What a function and a closure have in common.
pub struct Code {
    pub params: Vec<Param>,
    pub result: Option<TypeId>,
    pub body: Block,
}

pub struct Param {
    pub name: Ident,
    /// `None` for `self`, and where a closure leaves it out.
    pub ty: Option<TypeId>,
}

pub struct Extern {
    pub name: Ident,
    pub params: Vec<Param>,
    pub result: Option<TypeId>,
}

/// A struct or an enum.
pub struct Nominal {
    pub name: Ident,
    pub generics: Vec<Ident>,
    pub is_enum: bool,
    /// Whether it is a `value struct`.
    pub is_value: bool,
    pub members: Vec<Member>,
}

/// A field with its one type, or a variant with its payload.
pub struct Member {
    pub name: Ident,
    pub types: Vec<TypeId>,
}

pub struct Alias {
    pub name: Ident,
    pub generics: Vec<Ident>,
    pub ty: TypeId,
}

/// A constant or a global.
pub struct NamedValue {
    pub name: Ident,
    pub ty: Option<TypeId>,
    pub value: ExprId,
}

pub struct Impl {
    pub name: Ident,
    pub generics: Vec<Ident>,
    pub functions: Vec<Function>,
}

pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

pub enum TypeKind {
    Named(Ident, Vec<TypeId>),
    Array(TypeId),
    /// With one part, only a group.
    Tuple(Vec<TypeId>),
    Optional(TypeId),
    Function(Vec<TypeId>, Option<TypeId>),
    Coro(TypeId, Option<TypeId>),
}

pub struct Block {
    pub stmts: Vec<StmtId>,
    pub span: Span,
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Block(Block),
    Let {
        mutable: bool,
        pattern: PatternId,
        ty: Option<TypeId>,
        value: ExprId,
    },
    LetElse(Condition, Block),
    Assign(ExprId, ExprId),
    /// `place op= value`.
    Update(ExprId, Operator, ExprId),
    /// The `if` and each `else if`, then the `else`.
    If(Vec<(Condition, Block)>, Option<Block>),
    While(Condition, Block),
    ForEach(PatternId, ExprId, Block),
    ForRange(PatternId, Range, Block),
    Match(ExprId, Vec<Arm<StmtId>>),
    Break,
    Continue,
    Return(Option<ExprId>),
    Become(ExprId),
    Yield(Option<ExprId>),
    Expr(ExprId),
}

pub enum Condition {
    Bool(ExprId),
    Let(PatternId, ExprId),
}

pub struct Range {
    pub from: ExprId,
    pub to: ExprId,
    pub inclusive: bool,
    pub step: Option<ExprId>,
}

pub struct Arm<Body> {
    pub pattern: PatternId,
    pub guard: Option<ExprId>,
    pub body: Body,
}

pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

pub enum PatternKind {
    Any,
    Name(Ident),
    Literal(Literal),
    Nil,
    /// `pattern?`
    Present(PatternId),
    /// With one part, only a group.
    Tuple(Vec<PatternId>),
    Variant {
        owner: Ident,
        name: Ident,
        payload: Vec<PatternId>,
    },
    Or(Vec<PatternId>),
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    Literal(Literal),
    Nil,
    /// A name, or `self`.
    Name(Name),
    Group(ExprId),
    Tuple(Vec<ExprId>),
    Array(Vec<ExprId>),
    Repeat {
        value: ExprId,
        count: ExprId,
    },
    Closure(Box<Code>),
    Call(ExprId, Vec<Arg>),
    Index(ExprId, ExprId),
    Member(ExprId, Ident),
    TupleField(ExprId, usize, Span),
    Unwrap(ExprId),
    /// `operand?`
    Try(ExprId),
    /// `f"…"`: the literals and the holes, in order.
    Format(Vec<ExprId>),
    Unary(UnaryOp, ExprId),
    Await(ExprId),
    /// The left side may be another `Binary`, to any depth: walk it with a loop.
    Binary(ExprId, Operator, ExprId),
    Coalesce(ExprId, ExprId),
    /// The condition and value of the `if` and of each `else if`, then the value of the `else`.
    If(Vec<(Condition, ExprId)>, ExprId),
    Match(ExprId, Vec<Arm<ExprId>>),
    /// A branch of one of those, with the value that it ends in. Without one it must leave.
    Block(Block, Option<ExprId>),
}

pub struct Arg {
    pub label: Option<Ident>,
    pub value: ExprId,
}

/// The value of a literal, or of a constant. It is ordered as the language orders two values of one type.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Literal {
    Int(i64),
    Float(f64),
    Bool(bool),
    Byte(u8),
    Str(Arc<[u8]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
    BitNot,
}

/// A binary operator where it was written.
#[derive(Clone, Copy)]
pub struct Operator {
    pub op: BinaryOp,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    ShrZeros,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

impl Literal {
    /// The number that an `int`, `byte` or `bool` is.
    pub fn as_int(&self) -> Option<i64> {
        match *self {
            Literal::Int(value) => Some(value),
            Literal::Byte(value) => Some(value.into()),
            Literal::Bool(value) => Some(value.into()),
            Literal::Float(_) | Literal::Str(_) => None,
        }
    }
}
