//! What is known of a value before the program runs, and the one evaluator of instructions over such knowledge.
//!
//! `fold`, `sccp`, `thread` and the inliner's estimate each walk the code in their own way, and all ask [`Known::result`].

use smallvec::SmallVec;

use super::{Interval, KnownBits};
use crate::ir::{Binary, Const, Declarations, Function, Inst, Op, Terminator, Type, Unary, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Known {
    #[default]
    Nothing,
    Const(Const),
    /// An integer of which some bits are known, but not all.
    Bits(KnownBits),
    /// A pointer that is not null.
    Object,
}

impl From<KnownBits> for Known {
    fn from(bits: KnownBits) -> Known {
        match bits.as_word() {
            Some(word) => Known::Const(Const::Int(word as i64)),
            None if bits == KnownBits::ANY => Known::Nothing,
            None => Known::Bits(bits),
        }
    }
}

impl Known {
    pub fn as_const(self) -> Option<Const> {
        if let Known::Const(constant) = self { Some(constant) } else { None }
    }

    pub fn bits(self) -> KnownBits {
        match self {
            Known::Bits(bits) => bits,
            Known::Const(Const::Int(int)) => KnownBits::only(int as u64),
            _ => KnownBits::ANY,
        }
    }

    /// What is known of a value that is one or the other.
    pub fn join(self, other: Known) -> Known {
        if self == other { self } else { self.bits().join(other.bits()).into() }
    }

    /// The value itself if it is a constant, and otherwise what the table has.
    pub fn of(function: &Function, value: Value, table: impl FnOnce(Value) -> Known) -> Known {
        function.as_const(value).map_or_else(|| table(value), Known::Const)
    }

    /// Whether what [`result`](Known::result) says of an operation depends on its operands.
    pub fn follows_operands(op: Op) -> bool {
        matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Select | Op::TextByte | Op::Load(_) | Op::Get(_))
    }

    /// What is known of each of an instruction's results, given a table of the values that are not constants.
    pub fn result(function: &Function, decls: &Declarations, inst: &Inst, table: impl Fn(Value) -> Known) -> Known {
        let &[result] = &inst.results[..] else { return Known::Nothing };
        let arg = |index: usize| Known::of(function, inst.args[index], &table);
        let ty = function.ty(result);
        if Known::follows_operands(inst.op) && arg(0).as_const().is_some() {
            let constants: SmallVec<[Const; 3]> = (0..inst.args.len()).map_while(|at| arg(at).as_const()).collect();
            let read = || byte_of_literal(decls, inst.op, &constants).or_else(|| decls.read_table(inst.op, &constants));
            if let Some(constant) = inst.op.eval(&constants).or_else(read) {
                return Known::Const(constant);
            }
        }
        match inst.op {
            Op::Select => match arg(0) {
                Known::Const(Const::Bool(condition)) => arg(if condition { 1 } else { 2 }),
                _ => arg(1).join(arg(2)),
            },
            Op::Binary(op) if ty == Type::Bool => {
                decide(op, arg(0), arg(1)).map_or(Known::Nothing, |holds| Known::Const(Const::Bool(holds)))
            }
            op if op.makes_object() => Known::Object,
            _ if ty != Type::Int => Known::Nothing,
            Op::Binary(op) => arg(0).bits().apply(op, arg(1).bits()).into(),
            Op::Unary(Unary::Abs) => arg(0).bits().abs().into(),
            op => KnownBits::from(Interval::of_result(decls, op)).into(),
        }
    }

    /// The edge that a branch or a switch is known to take.
    pub fn edge_taken(function: &Function, terminator: &Terminator, table: impl Fn(Value) -> Known) -> Option<usize> {
        terminator.edge_taken(Known::of(function, *terminator.args.first()?, table).as_const()?)
    }
}

fn byte_of_literal(decls: &Declarations, op: Op, args: &[Const]) -> Option<Const> {
    let (Op::TextByte, &[Const::Text(text), Const::Int(index)]) = (op, args) else { return None };
    decls.texts[text].get(usize::try_from(index).ok()?).map(|&byte| Const::Int(byte.into()))
}

/// The outcome of an operation that gives a `bool`, on operands that are not both constants.
fn decide(op: Binary, a: Known, b: Known) -> Option<bool> {
    let has = |known: Known| a == known || b == known;
    match op {
        Binary::And => has(Known::Const(Const::Bool(false))).then_some(false),
        Binary::Or => has(Known::Const(Const::Bool(true))).then_some(true),
        Binary::Eq | Binary::Ne if has(Known::Object) && has(Known::Const(Const::Null)) => Some(op == Binary::Ne),
        _ => a.bits().apply(op, b.bits()).as_word().map(|word| word == 1),
    }
}
