//! A walk over the typed tree of one function.

use super::typed::{Call, Callee, Condition, Expr, ExprKind, LocalId, Stmt, StmtKind};

#[derive(Clone, Copy)]
pub enum Node<'p> {
    Stmt(&'p Stmt),
    Expr(&'p Expr),
}

impl Node<'_> {
    /// The local that it names, or those that it captures.
    pub fn locals_named(self) -> Vec<LocalId> {
        match self {
            Node::Expr(Expr { kind: ExprKind::Local(local), .. }) => vec![*local],
            Node::Expr(Expr { kind: ExprKind::Closure(cell), .. }) => cell.captured().collect(),
            _ => Vec::new(),
        }
    }
}

/// The roots and all that is in them, each node before its parts. A closure's body is code of its own, and is left out.
pub fn walk<'p>(roots: impl IntoIterator<Item = Node<'p>>) -> impl Iterator<Item = Node<'p>> {
    let mut pending = Pending(roots.into_iter().collect());
    std::iter::from_fn(move || {
        let node = pending.0.pop()?;
        match node {
            Node::Stmt(stmt) => pending.add_parts_of_stmt(stmt),
            Node::Expr(expr) => pending.add_parts_of_expr(expr),
        }
        Some(node)
    })
}

struct Pending<'p>(Vec<Node<'p>>);

impl<'p> Pending<'p> {
    fn add_parts_of_stmt(&mut self, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Break | StmtKind::Continue => {}
            StmtKind::Block(block) => self.stmts(block),
            StmtKind::Let(_, value) | StmtKind::Return(value) | StmtKind::Yield(value) | StmtKind::Expr(value) => {
                self.exprs([value]);
            }
            StmtKind::LetElse(test, block) | StmtKind::While(test, block) => self.guarded(test, block),
            StmtKind::Assign(place, value) | StmtKind::Update(place, _, value) => self.exprs([place, value]),
            StmtKind::If(arms, otherwise) => {
                arms.iter().for_each(|(test, block)| self.guarded(test, block));
                self.stmts(otherwise);
            }
            StmtKind::ForEach(_, source, block) => {
                self.exprs([source]);
                self.stmts(block);
            }
            StmtKind::ForRange(_, range, block) => {
                self.exprs([&range.from, &range.to].into_iter().chain(&range.step));
                self.stmts(block);
            }
            StmtKind::Match(value, arms) => {
                self.exprs(arms.iter().flat_map(|arm| &arm.guard).chain([value]));
                self.stmts(arms.iter().map(|arm| &arm.body));
            }
            StmtKind::Become(call) => self.call(call),
        }
    }

    fn add_parts_of_expr(&mut self, expr: &'p Expr) {
        use ExprKind::*;
        match &expr.kind {
            Literal(_) | Constant(..) | Nil | Local(_) | Global(_) | Function(_) | Extern(_) | Closure(_) => {}
            Wrap(part) | Unwrap(part) | Field(part, _) | TupleField(part, _) | Unary(_, part) | Await(part, _) => {
                self.exprs([&**part]);
            }
            Try(part, _) | Never(part) => self.exprs([&**part]),
            Block(block, value) => {
                self.stmts(block);
                self.exprs(value.as_deref());
            }
            Match(value, arms) => {
                self.exprs(arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])).chain([&**value]))
            }
            Tuple(parts) | Array(parts) | Variant(_, parts) | All(parts) | Any(parts) => self.exprs(parts),
            Repeat { value: a, count: b } | Index(a, b) | Coalesce(a, b) => self.exprs([&**a, &**b]),
            Struct(fields) => self.exprs(fields.iter().map(|(_, value)| value)),
            Chain(first, steps) => self.exprs(steps.iter().map(|(_, operand)| operand).chain([&**first])),
            If(arms, otherwise) => {
                self.exprs(arms.iter().flat_map(|(test, value)| [test.value(), value]).chain([&**otherwise]))
            }
            Call(call) => self.call(call),
        }
    }

    fn call(&mut self, call: &'p Call) {
        if let Callee::Value(callee) = &call.callee {
            self.exprs([callee]);
        }
        self.exprs(&call.args);
    }

    fn guarded(&mut self, test: &'p Condition, block: &'p [Stmt]) {
        self.exprs([test.value()]);
        self.stmts(block);
    }

    fn stmts(&mut self, stmts: impl IntoIterator<Item = &'p Stmt>) {
        self.0.extend(stmts.into_iter().map(Node::Stmt));
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) {
        self.0.extend(exprs.into_iter().map(Node::Expr));
    }
}
