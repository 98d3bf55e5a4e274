//! Gathers a loop's bounds checks, so that the guard need not test each by itself.
//!
//! Of `a[i - 1]`, `a[i]` and `a[i + 1]`, the outer two answer for the third. And `a[i]` and `b[i]` are one test, against the
//! shorter length. Sound because no length is negative, so an index in bounds cannot wrap by a small offset.

use super::guard::Guard;
use crate::analysis::{Affine, Recurrence, TripCount};
use crate::ir::{Binary, Function};

/// Indexes that are no further apart than this are gathered.
const MAX_SPREAD: u64 = 1 << 32;

/// The indexes from `low` to `low + spread`, which move together.
#[derive(PartialEq)]
struct Window {
    low: Recurrence,
    spread: i64,
}

#[derive(Default)]
pub struct Bounds {
    /// Each with the length that it must stay below.
    windows: Vec<(Window, Affine)>,
}

impl Bounds {
    pub fn add(&mut self, index: Recurrence, length: Affine) {
        for (window, _) in self.windows.iter_mut().filter(|it| it.1 == length && it.0.low.step == index.step) {
            if let Some(offset) = index.first.minus(&window.low.first).as_constant()
                && offset.unsigned_abs() + window.spread as u64 <= MAX_SPREAD
            {
                window.spread = window.spread.max(offset) - offset.min(0);
                window.low.first = window.low.first.plus_constant(offset.min(0));
                return;
            }
        }
        self.windows.push((Window { low: index, spread: 0 }, length));
    }

    /// Makes the guard answer for the checks so far.
    pub fn settle(&mut self, function: &mut Function, guard: &mut Guard) {
        while let Some((window, length)) = self.windows.pop() {
            let mut shortest = guard.compute(function, &length);
            for (_, other) in self.windows.extract_if(.., |it| it.0 == window) {
                let other = guard.compute(function, &other);
                shortest = guard.binary(function, Binary::UMin, shortest, other);
            }
            let first = function.as_int(shortest).map_or(Affine::value(shortest), Affine::constant);
            let length = Recurrence { first, step: Affine::constant(0) };
            let high = Recurrence { first: window.low.first.plus_constant(window.spread), ..window.low.clone() };
            let is_falling = window.low.step.as_constant().is_some_and(i64::is_negative);
            let (leading, trailing) = if is_falling { (window.low, high) } else { (high, window.low) };
            if window.spread > 0 {
                guard.require(function, Binary::ULt, &trailing.first, &length.first);
            }
            guard.limit(function, &TripCount::new(Binary::ULt, &leading, &length).expect("each check had one"), 0);
        }
    }
}
