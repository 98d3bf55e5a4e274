//! Evaluating `const` items, each after those that it names.

use super::builtins::Builtin;
use super::items::{ConstId, Declared, Item, Progress};
use super::limits::MAX_CONSTANT_TEXT;
use super::typed::{BinaryOp, Callee, Expr, ExprKind, Literal, Operator, UnaryOp};
use super::{Checker, Ty};
use crate::source::{Diagnostic, Span};
use crate::syntax::tree::{self, ExprId, Ident};

impl Checker<'_> {
    /// A depth-first walk with a stack of its own, since a chain of constants may be any length.
    pub(super) fn evaluate_constants(&mut self) {
        let mut evaluator = Evaluator { text_left: MAX_CONSTANT_TEXT };
        for first in self.items.constants.keys() {
            let mut stack = Vec::new();
            self.start_constant(first, &mut stack);
            while let Some((id, needs)) = stack.last_mut() {
                let id = *id;
                match needs.pop() {
                    Some((needed, span)) if matches!(self.items.constants[needed].progress, Progress::Started) => {
                        let name = self.name(self.items.constants[needed].syntax.name.name);
                        self.report(Diagnostic::error(span, format!("the constant `{name}` depends on itself")));
                        needs.clear();
                    }
                    Some((needed, _)) => self.start_constant(needed, &mut stack),
                    None => {
                        self.items.constants[id].progress = Progress::Done(self.constant_value(id, &mut evaluator));
                        stack.pop();
                    }
                }
            }
        }
    }

    fn start_constant(&mut self, id: ConstId, stack: &mut Vec<(ConstId, Vec<(ConstId, Span)>)>) {
        let Declared { syntax, file, progress: Progress::Waiting } = self.items.constants[id] else { return };
        self.enter(file, &[], &[]);
        self.items.constants[id].progress = match self.constants_named_in(syntax.value) {
            Ok(needs) => {
                stack.push((id, needs));
                Progress::Started
            }
            Err(span) => {
                let error = Diagnostic::error(span, "this cannot be part of a constant")
                    .note("a constant is made of literals, operators, `int()`, `float()`, `byte()` and other constants")
                    .help("a global `var` may hold any value");
                self.report(error);
                Progress::Done(None)
            }
        };
    }

    /// The constants that an expression names, or a part of it that no constant may have.
    fn constants_named_in(&self, value: ExprId) -> Result<Vec<(ConstId, Span)>, Span> {
        let item = |name| self.namespace.candidates(self.file, name).next().map(|entry| entry.item);
        let is_conversion = |callee: ExprId| match self.tree.exprs[callee].kind {
            tree::ExprKind::Name(name) => ["int", "float", "byte"].contains(&self.name(name)) && item(name).is_none(),
            _ => false,
        };
        let (mut needs, mut parts) = (Vec::new(), vec![value]);
        while let Some(part) = parts.pop() {
            let tree::Expr { kind, span } = &self.tree.exprs[part];
            match *kind {
                tree::ExprKind::Literal(_) => {}
                tree::ExprKind::Group(inner) | tree::ExprKind::Unary(_, inner) => parts.push(inner),
                tree::ExprKind::Binary(left, _, right) => parts.extend([right, left]),
                tree::ExprKind::Call(callee, ref args) if is_conversion(callee) => {
                    parts.extend(args.iter().map(|arg| arg.value));
                }
                tree::ExprKind::Name(name) => match item(name) {
                    Some(Item::Const(id)) => needs.push((id, *span)),
                    Some(_) => return Err(*span),
                    None => {}
                },
                _ => return Err(*span),
            }
        }
        Ok(needs)
    }

    fn constant_value(&mut self, id: ConstId, evaluator: &mut Evaluator) -> Option<Literal> {
        let Declared { syntax, file, .. } = self.items.constants[id];
        self.enter(file, &[], &[]);
        let annotation = syntax.ty.map(|ty| self.resolve(ty));
        let (value, _) = self.outside_function(syntax.value, annotation);
        if ![Ty::INT, Ty::FLOAT, Ty::BOOL, Ty::BYTE, Ty::STR, Ty::ERROR].contains(&value.ty) {
            let message = format!("a constant cannot have the type `{}`", self.show(value.ty));
            let error = Diagnostic::error(syntax.ty.map_or(value.span, |ty| self.tree.types[ty].span), message);
            self.report(error.note("a constant is an `int`, `float`, `bool`, `byte` or `str`"));
            return None;
        }
        evaluator.evaluate(&value).map_err(|error| self.errors.extend(error)).ok()
    }

    /// The value of a constant, as an expression.
    pub(super) fn constant(&self, id: ConstId, name: Ident) -> Expr {
        match &self.items.constants[id].progress {
            Progress::Done(Some(value)) => Expr::literal(value.clone(), name.span),
            _ => Expr::error(name.span),
        }
    }
}

struct Evaluator {
    text_left: usize,
}

/// A failure has no message if the expression had an error already.
type Evaluated = Result<Literal, Option<Diagnostic>>;

impl Evaluator {
    fn evaluate(&mut self, expr: &Expr) -> Evaluated {
        match &expr.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Unary(op, operand) => match (op, self.evaluate(operand)?) {
                (UnaryOp::Neg, Literal::Int(value)) => Ok(Literal::Int(value.wrapping_neg())),
                (UnaryOp::Neg, Literal::Float(value)) => Ok(Literal::Float(-value)),
                (UnaryOp::BitNot, Literal::Int(value)) => Ok(Literal::Int(!value)),
                (UnaryOp::Not, Literal::Bool(value)) => Ok(Literal::Bool(!value)),
                _ => Err(None),
            },
            ExprKind::Chain(first, steps) => self.chain(first, steps),
            ExprKind::All(terms) => self.short_circuit(terms, false),
            ExprKind::Any(terms) => self.short_circuit(terms, true),
            ExprKind::Call(call) => match (&call.callee, &call.args[..]) {
                (Callee::Builtin(builtin), [arg]) => Ok(convert(*builtin, self.evaluate(arg)?)),
                _ => Err(None),
            },
            _ => Err(None),
        }
    }

    fn short_circuit(&mut self, terms: &[Expr], decisive: bool) -> Evaluated {
        for term in terms {
            if self.evaluate(term)? == Literal::Bool(decisive) {
                return Ok(Literal::Bool(decisive));
            }
        }
        Ok(Literal::Bool(!decisive))
    }

    fn chain(&mut self, first: &Expr, steps: &[(Operator, Expr)]) -> Evaluated {
        let mut value = self.evaluate(first)?;
        let mut steps = steps.iter().peekable();
        // Joining two strings at a time would take quadratic time.
        let mut pieces = Vec::new();
        while let Some((operator, right)) = steps.next_if(|step| first.ty == Ty::STR && step.0.op == BinaryOp::Add) {
            pieces.push((operator.span, self.evaluate(right)?));
        }
        if let Some(&(span, _)) = pieces.first() {
            value = self.join(std::iter::once(value).chain(pieces.into_iter().map(|piece| piece.1)), span)?;
        }
        steps.try_fold(value, |left, (operator, right)| apply(*operator, left, self.evaluate(right)?))
    }

    fn join(&mut self, pieces: impl Iterator<Item = Literal>, span: Span) -> Evaluated {
        let mut joined = Vec::new();
        for piece in pieces {
            let Literal::Str(text) = piece else { return Err(None) };
            let message = || format!("the constants hold more than {} MiB of joined text", MAX_CONSTANT_TEXT >> 20);
            self.text_left =
                self.text_left.checked_sub(text.len()).ok_or_else(|| Diagnostic::error(span, message()))?;
            joined.extend_from_slice(&text);
        }
        Ok(Literal::Str(joined.into()))
    }
}

fn convert(conversion: Builtin, value: Literal) -> Literal {
    match (conversion, value) {
        (Builtin::Int, Literal::Float(value)) => Literal::Int(value as i64),
        (Builtin::Int, Literal::Byte(value)) => Literal::Int(value.into()),
        (Builtin::Int, Literal::Bool(value)) => Literal::Int(value.into()),
        (Builtin::Float, Literal::Int(value)) => Literal::Float(value as f64),
        (Builtin::Float, Literal::Byte(value)) => Literal::Float(value.into()),
        (Builtin::Byte, Literal::Int(value)) => Literal::Byte(value as u8),
        (_, same) => same,
    }
}

fn apply(operator: Operator, left: Literal, right: Literal) -> Evaluated {
    use BinaryOp::*;
    Ok(match (operator.op, &left, &right) {
        (Eq, ..) => Literal::Bool(left == right),
        (Ne, ..) => Literal::Bool(left != right),
        (Lt, ..) => Literal::Bool(left < right),
        (Le, ..) => Literal::Bool(left <= right),
        (Gt, ..) => Literal::Bool(left > right),
        (Ge, ..) => Literal::Bool(left >= right),
        (Div | Rem, _, Literal::Int(0)) => {
            return Err(Some(Diagnostic::error(operator.span, "this constant divides by zero")));
        }
        (op, &Literal::Int(a), &Literal::Int(b)) => Literal::Int(integer(op, a, b).ok_or(None)?),
        (op, &Literal::Byte(a), &Literal::Byte(b)) => Literal::Byte(integer(op, a.into(), b.into()).ok_or(None)? as u8),
        (Add, Literal::Float(a), Literal::Float(b)) => Literal::Float(a + b),
        (Sub, Literal::Float(a), Literal::Float(b)) => Literal::Float(a - b),
        (Mul, Literal::Float(a), Literal::Float(b)) => Literal::Float(a * b),
        (Div, Literal::Float(a), Literal::Float(b)) => Literal::Float(a / b),
        _ => return Err(None),
    })
}

fn integer(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.wrapping_div(b),
        BinaryOp::Rem => a.wrapping_rem(b),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Shl => a.wrapping_shl(b as u32),
        BinaryOp::Shr => a.wrapping_shr(b as u32),
        BinaryOp::ShrZeros => a.cast_unsigned().wrapping_shr(b as u32).cast_signed(),
        _ => return None,
    })
}
