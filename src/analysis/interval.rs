//! Arithmetic on intervals of signed integers. An operation that may wrap gives every integer.

use crate::ir::{Binary, Declarations, Field, Op, Unary};

/// No buffer has more bytes: `MAX_SIZE` in `runtime/heap.c`.
pub(super) const MAX_LENGTH: i64 = 1 << 56;

/// Both ends are included.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Default for Interval {
    fn default() -> Interval {
        Interval::ANY
    }
}

impl Interval {
    pub const ANY: Interval = Interval { low: i64::MIN, high: i64::MAX };

    pub fn only(value: i64) -> Interval {
        Interval { low: value, high: value }
    }

    pub fn up_to(high: i64) -> Interval {
        Interval { low: 0, high }
    }

    /// What an operation may give, whatever its operands are.
    pub fn of_result(decls: &Declarations, op: Op) -> Interval {
        match op {
            Op::Load(field) | Op::Get(field) => Interval::of_field(decls, field),
            Op::TextByte => Interval::up_to(255),
            Op::Unary(Unary::BoolToInt) => Interval::up_to(1),
            Op::Unary(Unary::Popcount | Unary::LeadingZeros | Unary::TrailingZeros) => Interval::up_to(64),
            _ => Interval::ANY,
        }
    }

    fn of_field(decls: &Declarations, field: Field) -> Interval {
        let most = decls.is_length(field).then_some(MAX_LENGTH).or(decls.fields[field].storage.mask());
        most.map_or(Interval::ANY, Interval::up_to)
    }

    /// `None` if an end does not fit, so that the operation may have wrapped.
    fn exact(low: i128, high: i128) -> Option<Interval> {
        Some(Interval { low: low.try_into().ok()?, high: high.try_into().ok()? })
    }

    pub fn union(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn sum(self, other: Interval) -> Option<Interval> {
        Interval::exact(i128::from(self.low) + i128::from(other.low), i128::from(self.high) + i128::from(other.high))
    }

    pub fn difference(self, other: Interval) -> Option<Interval> {
        Interval::exact(i128::from(self.low) - i128::from(other.high), i128::from(self.high) - i128::from(other.low))
    }

    fn product(self, other: Interval) -> Option<Interval> {
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| i128::from(a) * i128::from(b)));
        Interval::exact(*corners.as_flattened().iter().min()?, *corners.as_flattened().iter().max()?)
    }

    /// Every bit that a natural number in it may have.
    pub fn bits(self) -> i64 {
        u64::MAX.checked_shr(self.high.leading_zeros()).unwrap_or(0) as i64
    }

    pub fn abs(self) -> Interval {
        match self.low.checked_abs() {
            Some(low) => Interval { low: self.low.max(0), high: low.max(self.high) },
            None => Interval::ANY,
        }
    }

    /// What `self op other` may give.
    pub fn apply(self, op: Binary, other: Interval) -> Interval {
        use Binary::*;
        let are_natural = self.is_natural() && other.is_natural();
        let shifts = if other.is_natural() && other.high < 63 { Some(other) } else { None };
        let result = match op {
            Add => self.sum(other),
            Sub => self.difference(other),
            Mul => self.product(other),
            Div | UDiv if are_natural => Some(Interval::up_to(self.high / other.low.max(1))),
            Div if other.low > 0 => Some(Interval { low: self.low / other.low, high: self.high.max(0) / other.low }),
            Rem | URem if are_natural => Some(Interval::up_to(self.high.min(other.high.max(1) - 1))),
            Rem if self.is_natural() => Some(Interval::up_to(self.high)),
            Rem if other.is_natural() => Some(Interval { low: 1 - other.high.max(1), high: other.high.max(1) - 1 }),
            And | UMin => {
                [self, other].iter().filter(|it| it.is_natural()).map(|it| it.high).min().map(Interval::up_to)
            }
            Or | Xor if are_natural => Some(Interval::up_to(self.bits() | other.bits())),
            Shl => shifts.and_then(|by| self.product(Interval { low: 1 << by.low, high: 1 << by.high })),
            Shr | UShr if self.is_natural() => Some(Interval::up_to(self.high >> shifts.map_or(0, |by| by.low))),
            Shr => shifts.map(|by| Interval { low: self.low >> by.low, high: self.high.max(0) >> by.low }),
            UShr if other.low > 0 && other.high < 64 => Some(Interval::up_to((u64::MAX >> other.low) as i64)),
            URem if other.is_natural() => Some(Interval::up_to(other.high.max(1) - 1)),
            UDiv if other.low > 1 => Some(Interval::up_to((u64::MAX / other.low as u64) as i64)),
            Min => Some(Interval { low: self.low.min(other.low), high: self.high.min(other.high) }),
            Max => Some(Interval { low: self.low.max(other.low), high: self.high.max(other.high) }),
            _ => None,
        };
        result.unwrap_or(Interval::ANY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_lies_in_its_interval() {
        let points = [i64::MIN, -(1 << 40), -7, -1, 0, 1, 2, 5, 62, 63, 64, 1 << 32, i64::MAX - 1, i64::MAX];
        let spans: Vec<&[i64]> = (1..=points.len()).flat_map(|length| points.windows(length)).collect();
        let hull = |span: &[i64]| Interval { low: span[0], high: span[span.len() - 1] };
        for &op in Binary::ALL {
            for (left, right) in spans.iter().flat_map(|left| spans.iter().map(move |right| (left, right))) {
                let range = hull(left).apply(op, hull(right));
                let magnitudes = hull(left).abs();
                assert!(left.iter().all(|a| (magnitudes.low..=magnitudes.high).contains(&a.wrapping_abs())));
                if range == Interval::ANY {
                    continue;
                }
                for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                    let Some(result) = op.eval(a as u64, b as u64) else { continue };
                    assert!((range.low..=range.high).contains(&(result as i64)), "{a} {op:?} {b} is not in {range:?}");
                }
            }
        }
    }
}
