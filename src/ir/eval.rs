//! The arithmetic of the IR, on 64-bit words: a float is its bits and a bool is 0 or 1.
//!
//! The interpreter and constant folding share it. Native code at `-O0` uses neither, and so checks both.

use super::{Binary, Unary};

impl Unary {
    pub fn eval(self, word: u64) -> u64 {
        let float = f64::from_bits(word);
        match self {
            Unary::Not => word ^ 1,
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
