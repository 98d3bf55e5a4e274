//! Medians with intervals, geometric means, and the order of a round.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const CONFIDENCE: f64 = 0.9;
const RESAMPLES: u64 = 1000;

/// In seconds.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub median: f64,
    /// The true median lies between these with 90% confidence. Under five runs, they are just the extremes.
    pub low: f64,
    pub high: f64,
}

impl Timing {
    /// Each run is as likely above the true median as below, so how many fall below it is binomial. That gives an
    /// interval that assumes nothing about the noise. There must be a run.
    pub fn of(mut runs: Vec<f64>) -> Timing {
        runs.sort_by(f64::total_cmp);
        let count = runs.len();
        let (mut dropped, mut exactly) = (0, 0.5f64.powi(count as i32));
        let mut at_most = exactly;
        while 2 * (dropped + 1) < count {
            exactly *= (count - dropped) as f64 / (dropped + 1) as f64;
            at_most += exactly;
            if 2.0 * at_most > 1.0 - CONFIDENCE {
                break;
            }
            dropped += 1;
        }
        Timing {
            median: runs[count / 2].midpoint(runs[(count - 1) / 2]),
            low: runs[dropped],
            high: runs[count - 1 - dropped],
        }
    }

    pub fn overlaps(self, other: Timing) -> bool {
        self.low <= other.high && other.low <= self.high
    }
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

/// An interval for the geometric mean of the ratios of these pairs of medians, by the bootstrap (Efron, 1979): each list of runs
/// is drawn from again and again. It shows the noise of the runs, and not how other programs would do.
pub fn interval_of_mean(pairs: &[[&[f64]; 2]]) -> [f64; 2] {
    let mut draws = (0u64..).map(|draw| xxh3_64_with_seed(&draw.to_le_bytes(), 0) as usize);
    let mut median =
        |runs: &[f64]| Timing::of(draws.by_ref().take(runs.len()).map(|it| runs[it % runs.len()]).collect()).median;
    // A build with the code of its baseline shares that one's runs.
    let mut ratio = |&[ours, base]: &[&[f64]; 2]| if ours == base { 1.0 } else { median(ours) / median(base) };
    let mut means = Vec::from_iter((0..RESAMPLES).map(|_| geometric_mean(pairs.iter().map(&mut ratio)).unwrap_or(1.0)));
    means.sort_by(f64::total_cmp);
    let beyond = ((1.0 - CONFIDENCE) / 2.0 * RESAMPLES as f64).round() as usize;
    [means[beyond], means[means.len() - 1 - beyond]]
}

/// The numbers below `count`, in an order that depends only on the round.
pub fn shuffled(count: usize, round: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&index| xxh3_64_with_seed(&(index as u64).to_le_bytes(), round as u64));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_narrows_as_the_binomial_allows() {
        let of = |count: u32| Timing::of((1..=count).rev().map(f64::from).collect());
        assert_eq!(of(1), Timing { median: 1.0, low: 1.0, high: 1.0 });
        assert_eq!(of(7), Timing { median: 4.0, low: 1.0, high: 7.0 });
        assert_eq!(of(8), Timing { median: 4.5, low: 2.0, high: 7.0 });
        assert_eq!(of(21), Timing { median: 11.0, low: 7.0, high: 15.0 });
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert_eq!((geometric_mean([0.5, 2.0]), geometric_mean([])), (Some(1.0), None));
    }

    #[test]
    fn the_interval_of_a_mean_narrows_with_more_programs() {
        let pair: [&[f64]; 2] = [&[0.8, 0.9, 1.0, 1.1, 1.2], &[2.0; 5]];
        let ([low, high], [narrow_low, narrow_high]) = (interval_of_mean(&[pair]), interval_of_mean(&[pair; 16]));
        assert!(
            0.4 <= low
                && low < narrow_low
                && narrow_low < 0.5
                && 0.5 < narrow_high
                && narrow_high < high
                && high <= 0.6
        );
        assert_eq!(interval_of_mean(&[[pair[0]; 2]]), [1.0; 2]);
    }

    #[test]
    fn each_round_runs_every_build_in_another_order() {
        let (mut first, second) = (shuffled(8, 0), shuffled(8, 1));
        assert_ne!(first, second);
        first.sort();
        assert_eq!(first, [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}
