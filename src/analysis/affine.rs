//! Affine forms: a value as a sum of terms that a loop does not change, plus a step times its number of iterations.
//!
//! In `for y in 0..h { for x in 1..w { … y * w + x … } }` the index is `1 + w·Y + X`, where `Y` and `X` count how often each
//! loop has gone round. Like the IR's arithmetic, a form is exact modulo 2^64. So it says nothing of order, and whoever
//! compares two must rule out wrapping, as `trip_count.rs` does.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Block, Value};

/// A larger form is given up.
const MAX_TERMS: usize = 8;
const MAX_FACTORS: usize = 2;

/// A product of values, and perhaps of the iterations of the loop with this header. With neither it is 1.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Term {
    pub iterations: Option<Block>,
    pub factors: SmallVec<[Value; MAX_FACTORS]>,
}

/// Its terms are in order and none has the coefficient 0, so equal forms compare equal.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Affine(SmallVec<[(Term, i64); 2]>);

/// A form with respect to one loop: `first + step × iterations`.
#[derive(Clone, PartialEq, Debug)]
pub struct Recurrence {
    pub first: Affine,
    pub step: Affine,
}

impl Affine {
    pub fn constant(constant: i64) -> Affine {
        Affine::sum_of([(Term::default(), constant)])
    }

    pub fn value(value: Value) -> Affine {
        Affine(smallvec![(Term { iterations: None, factors: smallvec![value] }, 1)])
    }

    pub fn iterations(header: Block) -> Affine {
        Affine(smallvec![(Term { iterations: Some(header), factors: smallvec![] }, 1)])
    }

    fn sum_of(terms: impl IntoIterator<Item = (Term, i64)>) -> Affine {
        let mut terms: SmallVec<[(Term, i64); 2]> = terms.into_iter().collect();
        terms.sort_unstable();
        terms.dedup_by(|later, earlier| {
            let are_alike = later.0 == earlier.0;
            if are_alike {
                earlier.1 = earlier.1.wrapping_add(later.1);
            }
            are_alike
        });
        terms.retain(|(_, coefficient)| *coefficient != 0);
        Affine(terms)
    }

    /// Each with its coefficient. The constant, if there is one, is first.
    pub fn terms(&self) -> &[(Term, i64)] {
        &self.0
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.0.iter().flat_map(|(term, _)| term.factors.iter().copied())
    }

    pub fn constant_term(&self) -> i64 {
        self.0.first().filter(|(term, _)| *term == Term::default()).map_or(0, |&(_, constant)| constant)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.iter().all(|(term, _)| *term == Term::default()).then(|| self.constant_term())
    }

    /// If it is one value, or its opposite, plus a constant: that value, and what it is when the form equals `result`.
    pub fn solve(&self, result: i64) -> Option<(Value, i64)> {
        let variable = self.plus_constant(self.constant_term().wrapping_neg());
        let [(Term { iterations: None, factors }, sign @ (1 | -1))] = variable.terms() else { return None };
        let [value] = factors[..] else { return None };
        Some((value, result.wrapping_sub(self.constant_term()).wrapping_mul(*sign)))
    }

    pub fn is_small(&self) -> bool {
        self.0.len() <= MAX_TERMS
    }

    pub fn plus(&self, other: &Affine) -> Affine {
        Affine::sum_of(self.0.iter().chain(&other.0).cloned())
    }

    pub fn plus_constant(&self, constant: i64) -> Affine {
        self.plus(&Affine::constant(constant))
    }

    pub fn minus(&self, other: &Affine) -> Affine {
        self.plus(&other.scaled(-1))
    }

    pub fn scaled(&self, factor: i64) -> Affine {
        Affine::sum_of(self.0.iter().map(|(term, coefficient)| (term.clone(), coefficient.wrapping_mul(factor))))
    }

    /// `None` if the product is not linear in the iterations, or has too many factors.
    pub fn times(&self, other: &Affine) -> Option<Affine> {
        let mut products = Vec::new();
        for (a, a_coefficient) in &self.0 {
            for (b, b_coefficient) in &other.0 {
                if a.iterations.is_some() && b.iterations.is_some() || a.factors.len() + b.factors.len() > MAX_FACTORS {
                    return None;
                }
                let mut factors: SmallVec<_> = a.factors.iter().chain(&b.factors).copied().collect();
                factors.sort_unstable();
                let term = Term { iterations: a.iterations.or(b.iterations), factors };
                products.push((term, a_coefficient.wrapping_mul(*b_coefficient)));
            }
        }
        Some(Affine::sum_of(products))
    }

    /// `None` unless this loop's iterations are all that changes in it.
    pub fn recurrence(&self, header: Block, is_invariant: impl Fn(Value) -> bool) -> Option<Recurrence> {
        if !self.values().all(is_invariant)
            || self.0.iter().any(|(term, _)| term.iterations.is_some_and(|it| it != header))
        {
            return None;
        }
        Some(self.split(header))
    }

    /// With respect to one loop. The iterations of any others stay in its first value.
    pub fn split(&self, header: Block) -> Recurrence {
        let (stepping, rest): (Vec<_>, Vec<_>) = self.0.iter().cloned().partition(|it| it.0.iterations == Some(header));
        let steps = stepping.into_iter().map(|(term, coefficient)| (Term { iterations: None, ..term }, coefficient));
        Recurrence { first: Affine::sum_of(rest), step: Affine::sum_of(steps) }
    }
}
