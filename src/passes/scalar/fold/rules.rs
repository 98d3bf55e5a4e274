//! The rules that simplify one instruction or terminator, given what defines its operands.

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use crate::analysis::CallGraph;
use crate::ir::{
    Binary, Callee, Const, Declarations, Flow, Function, Inst, Op, Replacements, Terminator, Type, Unary, Value, Values,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Simplified {
    Unchanged,
    Rewritten,
    /// Its result, if it has one, has been given a replacement.
    Removed,
}

/// What a rule makes of an instruction.
enum Rewrite {
    Value(Value),
    Const(Const),
    Inst(Op, Values),
    Nothing,
}

/// Must see a value's definition before its uses.
pub struct Simplifier<'a> {
    decls: &'a Declarations,
    calls: &'a CallGraph,
    /// The operation of each value's definition, and its first two operands.
    definitions: SecondaryMap<Value, Option<(Op, Value, Value)>>,
}

/// The result of an operation on constants.
pub fn evaluate(op: Op, args: &[Const]) -> Option<Const> {
    let (word, ty) = match (op, args) {
        (Op::Unary(unary), &[operand]) => (unary.eval(operand.word()?), unary.types().1),
        (Op::Select, &[Const::Bool(condition), a, b]) => return Some(if condition { a } else { b }),
        // Two literals may or may not share an address.
        (Op::Binary(_), [Const::Text(_), Const::Text(_)]) => return None,
        (Op::Binary(Binary::Eq), [a, b]) => return Some(Const::Bool(a == b)),
        (Op::Binary(Binary::Ne), [a, b]) => return Some(Const::Bool(a != b)),
        (Op::Binary(binary), &[a, b]) => (binary.eval(a.word()?, b.word()?)?, binary.result_type(a.ty())?),
        _ => return None,
    };
    Some(match ty {
        Type::Float => Const::Float(word),
        Type::Bool => Const::Bool(word != 0),
        _ => Const::Int(word as i64),
    })
}

/// The comparison that is true just when this one is false. Orderings of floats have none, because of NaN.
pub fn inverse(op: Binary, a: Value, b: Value) -> Option<(Binary, Value, Value)> {
    use Binary::*;
    Some(match op {
        Eq => (Ne, a, b),
        Ne => (Eq, a, b),
        FEq => (FNe, a, b),
        FNe => (FEq, a, b),
        Lt => (Le, b, a),
        Le => (Lt, b, a),
        ULt => (ULe, b, a),
        ULe => (ULt, b, a),
        _ => return None,
    })
}

fn binary(op: Binary, a: Value, b: Value) -> Option<Rewrite> {
    Some(Rewrite::Inst(Op::Binary(op), smallvec![a, b]))
}

fn not(operand: Value) -> Option<Rewrite> {
    Some(Rewrite::Inst(Op::Unary(Unary::Not), smallvec![operand]))
}

impl<'a> Simplifier<'a> {
    pub fn new(decls: &'a Declarations, calls: &'a CallGraph) -> Simplifier<'a> {
        Simplifier { decls, calls, definitions: SecondaryMap::new() }
    }

    pub fn inst(&mut self, function: &mut Function, inst: &mut Inst, replacements: &mut Replacements) -> Simplified {
        let mut outcome = Simplified::Unchanged;
        while let Some(rewrite) = self.rule(function, inst.op, &inst.args) {
            match rewrite {
                Rewrite::Inst(op, args) => {
                    (inst.op, inst.args, outcome) = (op, args, Simplified::Rewritten);
                    continue;
                }
                Rewrite::Value(value) => replacements.insert(inst.results[0], value),
                Rewrite::Const(constant) => replacements.insert(inst.results[0], function.constant(constant)),
                Rewrite::Nothing => {}
            }
            return Simplified::Removed;
        }
        if let [result] = inst.results[..] {
            let operand = |index: usize| inst.args.get(index).copied().unwrap_or(result);
            self.definitions[result] = Some((inst.op, operand(0), operand(1)));
        }
        outcome
    }

    pub fn terminator(&self, function: &Function, terminator: &mut Terminator) -> bool {
        let Some(&operand) = terminator.args.first() else { return false };
        if let Some(edge) = function.as_const(operand).and_then(|constant| terminator.edge_taken(constant)) {
            terminator.always_take(edge);
        } else if let (Flow::Branch, Some((Op::Unary(Unary::Not), negated, _))) =
            (&terminator.flow, self.definitions[operand])
        {
            terminator.args[0] = negated;
            terminator.edges.swap(0, 1);
        } else if let Flow::TailCall(callee) = terminator.flow
            && let Some(direct) = self.known_callee(function, callee, &terminator.args)
        {
            terminator.flow = Flow::TailCall(direct);
            terminator.args.remove(0);
        } else {
            return false;
        }
        true
    }

    /// The operands of the value's definition, if that is a binary operation.
    pub fn as_binary(&self, value: Value) -> Option<(Binary, Value, Value)> {
        match self.definitions[value]? {
            (Op::Binary(op), a, b) => Some((op, a, b)),
            _ => None,
        }
    }

    /// Whether the integer has no bits outside the mask.
    pub fn fits(&self, function: &Function, value: Value, mask: i64) -> bool {
        let possible = match self.definitions[value] {
            Some((Op::Load(field) | Op::Get(field), ..)) => self.decls.fields[field].storage.mask(),
            Some((Op::TextByte, ..)) => Some(255),
            Some((Op::Unary(Unary::BoolToInt), ..)) => Some(1),
            Some((Op::Binary(Binary::And), _, kept)) => function.as_int(kept),
            _ => function.as_int(value),
        };
        possible.is_some_and(|bits| bits & !mask == 0)
    }

    fn known_callee(&self, function: &Function, callee: Callee, args: &[Value]) -> Option<Callee> {
        match (callee, function.as_const(*args.first()?)) {
            // In code that cannot run, the constant may be a function of another signature.
            (Callee::Indirect(sig), Some(Const::Func(func))) if self.calls.is_target(sig, func) => {
                Some(Callee::Direct(func))
            }
            _ => None,
        }
    }

    fn rule(&self, function: &mut Function, op: Op, args: &[Value]) -> Option<Rewrite> {
        if args.len() <= 2 && args.iter().all(|&arg| function.is_const(arg)) {
            let constants: smallvec::SmallVec<[Const; 2]> = args.iter().filter_map(|&a| function.as_const(a)).collect();
            if let Some(result) = evaluate(op, &constants) {
                return Some(Rewrite::Const(result));
            }
        }
        match (op, args) {
            (Op::Unary(unary), &[operand]) => self.unary(function, unary, operand),
            (Op::Binary(op), &[a, b]) => self.binary(function, op, a, b),
            (Op::Select, &[condition, a, b]) => self.select(function, condition, a, b),
            (Op::Check(_), _) if function.as_const(args[0]) == Some(Const::Bool(true)) => Some(Rewrite::Nothing),
            (Op::TextOffset, &[text, offset]) if function.as_int(offset) == Some(0) => Some(Rewrite::Value(text)),
            (Op::TextByte, &[text, index]) => {
                let Const::Text(text) = function.as_const(text)? else { return None };
                let byte = self.decls.texts[text].get(usize::try_from(function.as_int(index)?).ok()?)?;
                Some(Rewrite::Const(Const::Int((*byte).into())))
            }
            (Op::Call(callee), _) => {
                Some(Rewrite::Inst(Op::Call(self.known_callee(function, callee, args)?), args[1..].into()))
            }
            _ => None,
        }
    }

    fn unary(&self, function: &Function, op: Unary, operand: Value) -> Option<Rewrite> {
        use Unary::*;
        match (op, self.definitions[operand]?) {
            (Not, (Op::Unary(Not), inner, _))
            | (FNeg, (Op::Unary(FNeg), inner, _))
            | (FloatToBits, (Op::Unary(BitsToFloat), inner, _))
            | (BitsToFloat, (Op::Unary(FloatToBits), inner, _)) => Some(Rewrite::Value(inner)),
            // Comparing two pointers again here would keep their objects alive until then.
            (Not, (Op::Binary(_), a, _)) if function.ty(a) == Type::Ref => None,
            (Not, (Op::Binary(comparison), a, b)) => inverse(comparison, a, b).and_then(|(op, a, b)| binary(op, a, b)),
            _ => None,
        }
    }

    fn select(&self, function: &Function, condition: Value, a: Value, b: Value) -> Option<Rewrite> {
        match (function.as_const(condition), function.as_const(a), function.as_const(b)) {
            _ if a == b => Some(Rewrite::Value(a)),
            (Some(Const::Bool(condition)), ..) => Some(Rewrite::Value(if condition { a } else { b })),
            (_, Some(Const::Bool(true)), Some(Const::Bool(false))) => Some(Rewrite::Value(condition)),
            (_, Some(Const::Bool(false)), Some(Const::Bool(true))) => not(condition),
            (_, Some(Const::Int(1)), Some(Const::Int(0))) => {
                Some(Rewrite::Inst(Op::Unary(Unary::BoolToInt), smallvec![condition]))
            }
            _ => None,
        }
    }

    fn binary(&self, function: &mut Function, op: Binary, a: Value, b: Value) -> Option<Rewrite> {
        use Binary::*;
        match (op, function.as_const(b)) {
            (And | Or, _) if a == b => Some(Rewrite::Value(a)),
            (Sub | Xor, _) if a == b => Some(Rewrite::Const(Const::zero(function.ty(a)))),
            (Eq | Le | ULe, _) if a == b => Some(Rewrite::Const(Const::Bool(true))),
            (Ne | Lt | ULt, _) if a == b => Some(Rewrite::Const(Const::Bool(false))),
            (_, None) if op.is_commutative() && function.is_const(a) => binary(op, b, a),
            (_, Some(Const::Int(int))) => self.with_int(function, op, a, int),
            (And, Some(Const::Bool(true))) | (Or | Xor | Ne, Some(Const::Bool(false))) => Some(Rewrite::Value(a)),
            (And | Or, Some(Const::Bool(_))) => Some(Rewrite::Value(b)),
            (Eq, Some(Const::Bool(true))) => Some(Rewrite::Value(a)),
            (Eq | Ne | Xor, Some(Const::Bool(_))) => not(a),
            (Eq | Ne, Some(Const::Null)) if self.definitions[a].is_some_and(|(op, ..)| op.makes_object()) => {
                Some(Rewrite::Const(Const::Bool(op == Ne)))
            }
            // The reciprocal of a power of two is exact, so the product rounds as the quotient does.
            (FDiv, Some(Const::Float(bits))) if bits << 12 == 0 && f64::from_bits(bits).recip().is_normal() => {
                binary(FMul, a, function.constant(Const::float(f64::from_bits(bits).recip())))
            }
            _ => None,
        }
    }

    fn with_int(&self, function: &mut Function, op: Binary, a: Value, int: i64) -> Option<Rewrite> {
        use Binary::*;
        let inner = self.as_binary(a).and_then(|(op, x, y)| Some((op, x, function.as_int(y)?)));
        match (op, int, inner) {
            (Add | Or | Xor | Shl | Shr | UShr, 0, _) | (Mul | Div | UDiv, 1, _) => Some(Rewrite::Value(a)),
            (Mul | And, 0, _) | (Rem | URem, 1, _) | (Rem, -1, _) => Some(Rewrite::Const(Const::Int(0))),
            (Mul | Div, -1, _) => binary(Sub, function.int(0), a),
            (Sub, ..) => binary(Add, a, function.int(int.wrapping_neg())),
            (ULt, 0, _) => Some(Rewrite::Const(Const::Bool(false))),
            (And, ..) if int == -1 || self.fits(function, a, int) => Some(Rewrite::Value(a)),
            (Add | Mul | And | Or | Xor, _, Some((same, x, first))) if same == op => {
                binary(op, x, function.int(op.eval(first as u64, int as u64)? as i64))
            }
            (Eq | Ne, 0 | 1, _) => match self.definitions[a]? {
                (Op::Unary(Unary::BoolToInt), flag, _) => binary(op, flag, function.bool(int == 1)),
                _ => None,
            },
            _ => None,
        }
    }
}
