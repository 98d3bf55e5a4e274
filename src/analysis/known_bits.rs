//! Arithmetic on integers of which only some bits are known. A `bool` is the integer 0 or 1.

use super::Interval;
use crate::ir::Binary;

const SIGN: u64 = 1 << 63;

/// Each bit is known to be 1, or unknown, or else known to be 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct KnownBits {
    ones: u64,
    unknown: u64,
}

impl Default for KnownBits {
    fn default() -> KnownBits {
        KnownBits::ANY
    }
}

/// The numbers of an interval share the bits above the highest in which its ends differ.
impl From<Interval> for KnownBits {
    fn from(range: Interval) -> KnownBits {
        KnownBits::new(range.low as u64, up_to_highest((range.low ^ range.high) as u64))
    }
}

/// The word with every bit below its highest 1 set too.
pub(super) fn up_to_highest(word: u64) -> u64 {
    u64::MAX.unbounded_shr(word.leading_zeros())
}

fn lowest(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl KnownBits {
    pub const ANY: KnownBits = KnownBits { ones: 0, unknown: u64::MAX };

    /// The bits of the word, but for the unknown ones.
    pub fn new(word: u64, unknown: u64) -> KnownBits {
        KnownBits { ones: word & !unknown, unknown }
    }

    pub fn only(word: u64) -> KnownBits {
        KnownBits::new(word, 0)
    }

    pub fn as_word(self) -> Option<u64> {
        (self.unknown == 0).then_some(self.ones)
    }

    /// The bits that may be 1.
    pub fn possible(self) -> u64 {
        self.ones | self.unknown
    }

    /// Whether the mask would change nothing.
    pub fn fits(self, mask: i64) -> bool {
        self.possible() & !mask as u64 == 0
    }

    /// What is known of a value that is one or the other.
    pub fn join(self, other: KnownBits) -> KnownBits {
        KnownBits::new(self.ones, self.unknown | other.unknown | (self.ones ^ other.ones))
    }

    /// What is known of a value of which both are true.
    pub fn refine(self, other: KnownBits) -> KnownBits {
        KnownBits::new(self.ones | other.ones, self.unknown & other.unknown)
    }

    /// Forgets the bits from the lowest unknown one to the end of the byte, half, word or sign of the highest.
    pub fn widen(self) -> KnownBits {
        let width = 64 - self.unknown.leading_zeros();
        let rounded = [8, 16, 32, 63].into_iter().find(|&stop| width <= stop).unwrap_or(64);
        KnownBits::new(self.ones, lowest(rounded) & !lowest(self.unknown.trailing_zeros()))
    }

    fn range(self) -> Interval {
        let sign = self.unknown & SIGN;
        Interval { low: (self.ones | sign) as i64, high: (self.possible() & !sign) as i64 }
    }

    /// What `left op right = result` says of `left`.
    pub fn of_left_operand(op: Binary, right: u64, result: u64) -> KnownBits {
        match op {
            Binary::And => KnownBits::new(result, !right),
            // The two differ by a multiple of the divisor.
            Binary::Rem | Binary::URem if right != 0 => KnownBits::new(result, !lowest(right.trailing_zeros())),
            _ => KnownBits::ANY,
        }
    }

    pub fn abs(self) -> KnownBits {
        self.range().abs().into()
    }

    /// What `self op other` may give.
    pub fn apply(self, op: Binary, other: KnownBits) -> KnownBits {
        use Binary::*;
        let (a, b) = (self, other);
        let either_unknown = a.unknown | b.unknown;
        let by_range = || KnownBits::from(a.range().apply(op, b.range()));
        match op {
            And => KnownBits::new(a.ones & b.ones, a.possible() & b.possible() & either_unknown),
            Or => KnownBits::new(a.ones | b.ones, either_unknown & !(a.ones | b.ones)),
            Xor => KnownBits::new(a.ones ^ b.ones, either_unknown),
            // A carry is known where the least and the greatest sum agree on it.
            Add => {
                let (least, greatest) = (a.ones.wrapping_add(b.ones), a.possible().wrapping_add(b.possible()));
                KnownBits::new(least, (least ^ greatest) | either_unknown)
            }
            Sub => {
                let (least, greatest) = (a.ones.wrapping_sub(b.possible()), a.possible().wrapping_sub(b.ones));
                KnownBits::new(least, (least ^ greatest) | either_unknown)
            }
            Mul => {
                let zeros = a.possible().trailing_zeros() + b.possible().trailing_zeros();
                by_range().refine(KnownBits::new(0, !lowest(zeros)))
            }
            // A shift moves what is known as it moves the bits.
            Shl | Shr | UShr | RotateLeft if b.unknown & 63 == 0 => {
                let shifted = |word| op.eval(word, b.ones).expect("it does not divide");
                KnownBits::new(shifted(a.ones), shifted(a.unknown))
            }
            Shl | Shr | UShr | Div | Rem | UDiv | URem | Min | Max | UMin => by_range(),
            Eq | Ne | Lt | Le | ULt | ULe => {
                a.compare(op, b).map_or(KnownBits::new(0, 1), |holds| KnownBits::only(holds.into()))
            }
            MulHigh | UMulHigh | RotateLeft | FAdd | FSub | FMul | FDiv | FEq | FNe | FLt | FLe => KnownBits::ANY,
        }
    }

    fn compare(self, op: Binary, other: KnownBits) -> Option<bool> {
        let ends = |bits: KnownBits| match op {
            Binary::Lt | Binary::Le => (bits.range().low as u64, bits.range().high as u64),
            _ => (bits.ones, bits.possible()),
        };
        if let Binary::Eq | Binary::Ne = op {
            let differ = (self.ones ^ other.ones) & !(self.unknown | other.unknown) != 0;
            return differ.then_some(op == Binary::Ne);
        }
        // An order is settled if it comes out the same at both extremes.
        let ((low, high), (other_low, other_high)) = (ends(self), ends(other));
        let at_best = op.eval(low, other_high)?;
        (at_best == op.eval(high, other_low)?).then_some(at_best == 1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::Unary;
    use crate::ir::testing::any_word;

    fn allows(bits: KnownBits, word: u64) -> bool {
        bits.join(KnownBits::only(word)) == bits
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(10_000))]

        #[test]
        fn every_result_has_its_known_bits([a, b, a_unknown, b_unknown] in [(); 4].map(|()| any_word())) {
            let (left, right) = (KnownBits::new(a, a_unknown), KnownBits::new(b, b_unknown));
            for &op in Binary::ALL {
                let Some(result) = op.eval(a, b) else { continue };
                for right in [right, KnownBits::only(b)] {
                    prop_assert!(allows(left.apply(op, right), result), "{op:?} gives {:?}", left.apply(op, right));
                }
                prop_assert!(allows(KnownBits::of_left_operand(op, b, result), a), "backward through {op:?}");
            }
            prop_assert!(allows(left.abs(), Unary::Abs.eval(a)));
            prop_assert!(allows(left.widen(), a));
            prop_assert!(allows(left.refine(KnownBits::new(a, b_unknown)), a));
            prop_assert!(!left.fits(b as i64) || a & b == a);
        }
    }

    #[test]
    fn a_sum_of_two_bytes_has_nine_bits_and_a_product_keeps_the_zeros_of_both() {
        let (byte, even_byte) = (KnownBits::new(0, 0xff), KnownBits::new(0, 0xfe));
        assert_eq!(byte.apply(Binary::Add, byte), KnownBits::new(0, 0x1ff));
        assert_eq!(even_byte.apply(Binary::Mul, even_byte), KnownBits::new(0, 0xfffc));
        assert_eq!(byte.apply(Binary::ULt, KnownBits::only(256)), KnownBits::only(1));
    }
}
