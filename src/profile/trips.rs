//! The histogram of a loop's trip counts.
//!
//! A mean cannot tell "always 3" from "1 to 5", nor many short runs from a few long ones. So there is a counter for each trip
//! count up to [`Trips::EXACT`], one for all longer runs, and one for the iterations of those.

use crate::ir::EXACT_TRIPS;

#[derive(Clone, Copy)]
pub struct Trips<'a> {
    /// The runs of each length, from 0.
    exact: &'a [f64],
    long_runs: f64,
    long_length: f64,
}

impl<'a> Trips<'a> {
    pub const EXACT: usize = EXACT_TRIPS;
    pub const LONG_RUNS: usize = Trips::EXACT + 1;
    pub const LONG_ITERATIONS: usize = Trips::EXACT + 2;

    /// `None` if no run with an iteration was seen.
    pub fn new(counters: &'a [f64]) -> Option<Trips<'a>> {
        let long_runs = counters[Trips::LONG_RUNS];
        let long_length = (counters[Trips::LONG_ITERATIONS] / long_runs.max(1.0)).max(Trips::LONG_RUNS as f64);
        Some(Trips { exact: &counters[..=Trips::EXACT], long_runs, long_length }).filter(|it| it.iterations() > 0.0)
    }

    /// Each length, with how many runs had it. The long runs are last, with their mean.
    pub fn lengths(&self) -> impl Iterator<Item = (f64, f64)> {
        let exact = self.exact.iter().enumerate().map(|(length, &runs)| (length as f64, runs));
        exact.chain([(self.long_length, self.long_runs)])
    }

    fn sum(&self, of_length: impl Fn(f64) -> f64) -> f64 {
        self.lengths().map(|(length, runs)| runs * of_length(length)).sum()
    }

    pub fn runs(&self) -> f64 {
        self.sum(|_| 1.0)
    }

    fn iterations(&self) -> f64 {
        self.sum(|length| length)
    }

    /// Whether it may be that of a loop with this mean, by the counts. It is of all the copies of a loop that were watched, and one
    /// with a constant bound was not.
    pub fn fits(&self, mean: f64) -> bool {
        (0.5..=2.0).contains(&(self.iterations() / self.runs() / mean))
    }

    /// The commonest of the short lengths but 0, and its share of all runs.
    pub fn usual(&self) -> (u32, f64) {
        let (length, runs) = (1..).zip(&self.exact[1..]).max_by(|a, b| a.1.total_cmp(b.1)).expect("there are some");
        (length, runs / self.runs())
    }

    /// The mean, over all iterations, of the length of the run that each is in. That is where the time goes.
    pub fn typical(&self) -> f64 {
        self.sum(|length| length * length) / self.iterations()
    }

    /// The share of the runs that are longer than this, and their mean length.
    pub fn longer_than(&self, limit: f64) -> (f64, f64) {
        let runs = self.sum(|length| f64::from(length > limit));
        (runs / self.runs(), self.sum(|length| if length > limit { length } else { 0.0 }) / runs.max(1e-9))
    }

    /// The share of the iterations that are left over if they are taken so many at a time.
    pub fn left_over(&self, factor: u32) -> f64 {
        let (factor, exact) = (f64::from(factor), Trips::EXACT as f64);
        self.sum(|length| if length > exact { length.min((factor - 1.0) / 2.0) } else { length % factor })
            / self.iterations()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_short_runs_are_told_from_a_few_long_ones() {
        let mut counters = [0.0; crate::ir::ProbeKind::Trips.counters()];
        assert!(Trips::new(&counters).is_none());
        (counters[1], counters[Trips::LONG_RUNS], counters[Trips::LONG_ITERATIONS]) = (99.0, 1.0, 101.0);
        let trips = Trips::new(&counters).unwrap();
        assert_eq!((trips.usual(), trips.typical(), trips.longer_than(6.0)), ((1, 0.99), 51.5, (0.01, 101.0)));
        assert_eq!(trips.left_over(4), 100.5 / 200.0);
    }
}
