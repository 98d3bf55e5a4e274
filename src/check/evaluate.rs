//! Works out the value of a constant from its typed expression.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;

use super::builtins::Builtin;
use super::limits::{MAX_CONSTANT_TEXT, MAX_TABLE_PARTS, MAX_TABLES};
use super::typed::{BinaryOp, Callee, Constant, Expr, ExprKind, Literal, Operator, Table, TableId, UnaryOp};
use super::{Ty, Types};
use crate::source::{Diagnostic, Span};
use crate::syntax::Name;

/// What the constants so far have left of the limits.
pub struct Allowance {
    text: usize,
    table_parts: usize,
}

impl Default for Allowance {
    fn default() -> Allowance {
        Allowance { text: MAX_CONSTANT_TEXT, table_parts: MAX_TABLE_PARTS }
    }
}

pub struct Evaluator<'a> {
    pub types: &'a Types,
    /// That of the constant.
    pub name: Name,
    pub tables: &'a mut PrimaryMap<TableId, Table>,
    pub allowance: &'a mut Allowance,
}

/// A failure has no message if the expression had an error already.
type Evaluated<T = Constant> = Result<T, Option<Diagnostic>>;

pub fn not_constant(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this cannot be part of a constant")
        .note("a constant is made of literals, operators, `int()`, `float()`, `byte()`, `len()` and other constants")
        .note("it may hold arrays, tuples, value structs and variants with no payload")
        .help("a global `var` may hold any value")
}

impl Evaluator<'_> {
    pub fn evaluate(&mut self, expr: &Expr) -> Evaluated {
        Ok(match &expr.kind {
            _ if expr.ty == Ty::ERROR => return Err(None),
            ExprKind::Literal(value) => Constant::Scalar(value.clone()),
            ExprKind::Constant(_, value) => value.clone(),
            ExprKind::Nil => Constant::Nil,
            ExprKind::Wrap(inner) => Constant::Present(Arc::new(self.evaluate(inner)?)),
            ExprKind::Variant(variant, _) => Constant::Variant(*variant),
            ExprKind::Tuple(parts) => Constant::Fields(self.all(parts)?.into()),
            ExprKind::Struct(given) => {
                let mut fields = vec![Constant::Nil; given.len()];
                for (index, value) in given {
                    *fields.get_mut(*index).ok_or(None)? = self.evaluate(value)?;
                }
                Constant::Fields(fields.into())
            }
            ExprKind::Array(elements) => {
                self.take_room(expr.ty, elements.len(), expr.span)?;
                let elements = self.all(elements)?;
                self.add_table(expr.ty, elements, expr.span)?
            }
            ExprKind::Repeat { value, count } => self.repeat(value, count, expr)?,
            ExprKind::Field(whole, index) | ExprKind::TupleField(whole, index) => match self.evaluate(whole)? {
                Constant::Fields(fields) => fields[*index].clone(),
                _ => return Err(None),
            },
            ExprKind::Index(whole, index) => self.element(whole, index)?,
            ExprKind::Unary(op, operand) => Constant::Scalar(match (op, self.scalar(operand)?) {
                (UnaryOp::Neg, Literal::Int(value)) => Literal::Int(value.wrapping_neg()),
                (UnaryOp::Neg, Literal::Float(value)) => Literal::Float(-value),
                (UnaryOp::BitNot, Literal::Int(value)) => Literal::Int(!value),
                (UnaryOp::Not, Literal::Bool(value)) => Literal::Bool(!value),
                _ => return Err(None),
            }),
            ExprKind::Chain(first, steps) => self.chain(first, steps)?,
            ExprKind::All(terms) => self.short_circuit(terms, false)?,
            ExprKind::Any(terms) => self.short_circuit(terms, true)?,
            ExprKind::Call(call) if let (Callee::Builtin(builtin), [arg]) = (&call.callee, &call.args[..]) => {
                Constant::Scalar(match (builtin, self.evaluate(arg)?) {
                    (Builtin::Len, whole) => Literal::Int(self.length(&whole)? as i64),
                    (_, Constant::Variant(variant)) => Literal::Int(variant as i64),
                    (_, Constant::Scalar(value)) => convert(*builtin, value),
                    _ => return Err(None),
                })
            }
            _ => return Err(None),
        })
    }

    fn all(&mut self, exprs: &[Expr]) -> Evaluated<Vec<Constant>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn scalar(&mut self, expr: &Expr) -> Evaluated<Literal> {
        if let Constant::Scalar(value) = self.evaluate(expr)? { Ok(value) } else { Err(None) }
    }

    fn int(&mut self, expr: &Expr) -> Evaluated<i64> {
        self.scalar(expr)?.as_int().ok_or(None)
    }

    fn length(&self, whole: &Constant) -> Evaluated<usize> {
        match whole {
            Constant::Table(table) => Ok(self.tables[*table].elements.len()),
            Constant::Scalar(Literal::Str(text)) => Ok(text.len()),
            _ => Err(None),
        }
    }

    fn element(&mut self, whole: &Expr, index: &Expr) -> Evaluated {
        let (whole, at) = (self.evaluate(whole)?, self.int(index)?);
        let length = self.length(&whole)?;
        match (whole, usize::try_from(at).ok().filter(|&at| at < length)) {
            (Constant::Table(table), Some(at)) => Ok(self.tables[table].elements[at].clone()),
            (Constant::Scalar(Literal::Str(text)), Some(at)) => Ok(Constant::Scalar(Literal::Byte(text[at]))),
            _ => Err(Some(Diagnostic::error(index.span, format!("the index is {at} but the length is {length}")))),
        }
    }

    fn repeat(&mut self, value: &Expr, count: &Expr, whole: &Expr) -> Evaluated {
        let length = self.int(count)?;
        let negative = |_| Diagnostic::error(count.span, format!("the length of this table is {length}"));
        let length = usize::try_from(length).map_err(negative)?;
        self.take_room(whole.ty, length, whole.span)?;
        let (first_new, mut elements) = (self.tables.next_key(), Vec::with_capacity(length));
        if length > 0 {
            elements.push(self.evaluate(value)?);
        }
        let has_rows = self.tables.next_key() != first_new;
        while elements.len() < length {
            elements.push(if has_rows { self.copy(&elements[0], first_new, whole.span)? } else { elements[0].clone() });
        }
        self.add_table(whole.ty, elements, whole.span)
    }

    /// What evaluating an expression again would give: each table that it made, from `first_new` on, is made anew.
    fn copy(&mut self, value: &Constant, first_new: TableId, span: Span) -> Evaluated {
        let all = |this: &mut Self, parts: &[Constant]| -> Evaluated<Vec<Constant>> {
            parts.iter().map(|part| this.copy(part, first_new, span)).collect()
        };
        Ok(match value {
            Constant::Present(inner) => Constant::Present(Arc::new(self.copy(inner, first_new, span)?)),
            Constant::Fields(fields) => Constant::Fields(all(self, fields)?.into()),
            &Constant::Table(table) if table >= first_new => {
                let (ty, elements) = (self.tables[table].ty, self.tables[table].elements.clone());
                self.take_room(ty, elements.len(), span)?;
                let elements = all(self, &elements)?;
                self.add_table(ty, elements, span)?
            }
            shared => shared.clone(),
        })
    }

    /// Pays for the elements of a table of the type `ty`, before they are made.
    fn take_room(&mut self, ty: Ty, length: usize, span: Span) -> Evaluated<()> {
        let parts = length.saturating_mul(self.types.facts(self.types.parts(ty)[0]).width as usize);
        let left = self.allowance.table_parts.checked_sub(parts);
        self.allowance.table_parts =
            left.ok_or_else(|| too_much(format!("tables of more than {MAX_TABLE_PARTS} parts"), span))?;
        Ok(())
    }

    fn add_table(&mut self, ty: Ty, elements: Vec<Constant>, span: Span) -> Evaluated {
        if self.tables.len() == MAX_TABLES {
            return Err(Some(too_much(format!("more than {MAX_TABLES} tables"), span)));
        }
        Ok(Constant::Table(self.tables.push(Table { name: self.name, ty, elements })))
    }

    fn short_circuit(&mut self, terms: &[Expr], decisive: bool) -> Evaluated {
        for term in terms {
            if self.scalar(term)? == Literal::Bool(decisive) {
                return Ok(Constant::Scalar(Literal::Bool(decisive)));
            }
        }
        Ok(Constant::Scalar(Literal::Bool(!decisive)))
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
        steps.try_fold(value, |left, (operator, right)| {
            Ok(Constant::Scalar(match (operator.op, left, self.evaluate(right)?) {
                (BinaryOp::Eq, left, right) => Literal::Bool(left == right),
                (BinaryOp::Ne, left, right) => Literal::Bool(left != right),
                (op, left @ Constant::Fields(_), right) => match first_difference(&left, &right) {
                    Some((left, right)) => apply(*operator, left.clone(), right.clone())?,
                    None => Literal::Bool(matches!(op, BinaryOp::Le | BinaryOp::Ge)),
                },
                (_, Constant::Scalar(left), Constant::Scalar(right)) => apply(*operator, left, right)?,
                _ => return Err(None),
            }))
        })
    }

    fn join(&mut self, pieces: impl Iterator<Item = Constant>, span: Span) -> Evaluated {
        let mut joined = Vec::new();
        for piece in pieces {
            let Constant::Scalar(Literal::Str(text)) = piece else { return Err(None) };
            let message = || format!("the constants hold more than {} MiB of joined text", MAX_CONSTANT_TEXT >> 20);
            self.allowance.text =
                self.allowance.text.checked_sub(text.len()).ok_or_else(|| Diagnostic::error(span, message()))?;
            joined.extend_from_slice(&text);
        }
        Ok(Constant::Scalar(Literal::Str(joined.into())))
    }
}

/// The parts that decide the order of two tuples.
fn first_difference<'c>(left: &'c Constant, right: &'c Constant) -> Option<(&'c Literal, &'c Literal)> {
    match (left, right) {
        (Constant::Fields(left), Constant::Fields(right)) => {
            left.iter().zip(right.iter()).find_map(|(a, b)| first_difference(a, b))
        }
        (Constant::Scalar(left), Constant::Scalar(right)) if left != right => Some((left, right)),
        _ => None,
    }
}

fn too_much(what: String, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("the constants hold {what}")).help("a global `var` may hold an array of any size")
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

fn apply(operator: Operator, left: Literal, right: Literal) -> Evaluated<Literal> {
    use BinaryOp::*;
    Ok(match (operator.op, &left, &right) {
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
