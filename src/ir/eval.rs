//! The arithmetic of the IR, on 64-bit words: a float is its bits and a bool is 0 or 1.
//!
//! The interpreter and constant folding share it. Native code at `-O0` uses neither, and so checks both.

use super::{Binary, Const, Op, Type, Unary};

impl Unary {
    pub fn eval(self, word: u64) -> u64 {
        let float = f64::from_bits(word);
        match self {
            Unary::Not => word ^ 1,
            Unary::Abs => (word as i64).unsigned_abs(),
            Unary::Popcount => word.count_ones().into(),
            Unary::LeadingZeros => word.leading_zeros().into(),
            Unary::TrailingZeros => word.trailing_zeros().into(),
            Unary::FNeg => (-float).to_bits(),
            Unary::FAbs => float.abs().to_bits(),
            Unary::Sqrt => float.sqrt().to_bits(),
            Unary::Floor => float.floor().to_bits(),
            Unary::Ceil => float.ceil().to_bits(),
            Unary::IntToFloat => (word as i64 as f64).to_bits(),
            Unary::FloatToInt => float as i64 as u64,
            Unary::BoolToInt | Unary::FloatToBits | Unary::BitsToFloat => word,
        }
    }
}

impl Binary {
    /// `None` for a division by zero.
    pub fn eval(self, left: u64, right: u64) -> Option<u64> {
        if self.is_division() && right == 0 {
            return None;
        }
        let (a, b) = (left as i64, right as i64);
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        Some(match self {
            Binary::Add => left.wrapping_add(right),
            Binary::Sub => left.wrapping_sub(right),
            Binary::Mul => left.wrapping_mul(right),
            Binary::Div => a.wrapping_div(b) as u64,
            Binary::Rem => a.wrapping_rem(b) as u64,
            Binary::UDiv => left / right,
            Binary::URem => left % right,
            Binary::MulHigh => ((i128::from(a) * i128::from(b)) >> 64) as u64,
            Binary::UMulHigh => ((u128::from(left) * u128::from(right)) >> 64) as u64,
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::Xor => left ^ right,
            Binary::Shl => left << (right & 63),
            Binary::Shr => (a >> (right & 63)) as u64,
            Binary::UShr => left >> (right & 63),
            Binary::RotateLeft => left.rotate_left((right & 63) as u32),
            Binary::Min => a.min(b) as u64,
            Binary::Max => a.max(b) as u64,
            Binary::UMin => left.min(right),
            Binary::FAdd => (x + y).to_bits(),
            Binary::FSub => (x - y).to_bits(),
            Binary::FMul => (x * y).to_bits(),
            Binary::FDiv => (x / y).to_bits(),
            Binary::Eq => (left == right).into(),
            Binary::Ne => (left != right).into(),
            Binary::Lt => (a < b).into(),
            Binary::Le => (a <= b).into(),
            Binary::ULt => (left < right).into(),
            Binary::ULe => (left <= right).into(),
            Binary::FEq => (x == y).into(),
            Binary::FNe => (x != y).into(),
            Binary::FLt => (x < y).into(),
            Binary::FLe => (x <= y).into(),
        })
    }
}

impl Op {
    /// The result of arithmetic on constants. `None` for any other operation, and for a division by zero.
    pub fn eval(self, args: &[Const]) -> Option<Const> {
        let (word, ty) = match (self, args) {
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
}
