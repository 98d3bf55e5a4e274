//! Compares the run times of two builds on a noisy machine.

use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 21;
/// No further round starts after this long.
const PATIENCE: Duration = Duration::from_secs(5);
/// Below this, a run is mostly the start of a process.
const TOO_SHORT: f64 = 0.02;

/// The seconds that each run of each build took, sorted.
pub struct Comparison {
    before: Vec<f64>,
    after: Vec<f64>,
}

impl Comparison {
    /// `run(false)` and `run(true)` run the two builds. They take turns to go first, so that drift favours neither.
    pub fn measure<E>(mut run: impl FnMut(bool) -> Result<Duration, E>) -> Result<Comparison, E> {
        let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
        for round in (0..MAX_ROUNDS).take_while(|&round| round < MIN_ROUNDS || start.elapsed() < PATIENCE) {
            for build in [round % 2, 1 - round % 2] {
                times[build].push(run(build == 1)?.as_secs_f64());
            }
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [before, after] = times;
        Ok(Comparison { before, after })
    }

    pub fn describe(&self) -> String {
        let quantile = |times: &[f64], quarters: usize| times[((times.len() - 1) * quarters + quarters / 3 * 3) / 4];
        let (before, after) = (quantile(&self.before, 2), quantile(&self.after, 2));
        let overlap = quantile(&self.before, 1) <= quantile(&self.after, 3)
            && quantile(&self.after, 1) <= quantile(&self.before, 3);
        let caveat = match () {
            () if before.max(after) < TOO_SHORT => "; too short to time, so give it more to do after `--`",
            () if overlap => "; within the noise",
            () => "",
        };
        format!(
            "without the profile {:>9.1} ms\nwith the profile    {:>9.1} ms\nspeed-up: {:.2}× (medians of {} alternating runs{caveat})\n",
            1e3 * before,
            1e3 * after,
            before / after,
            self.before.len()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(before: [f64; 3], after: [f64; 3]) -> String {
        Comparison { before: before.into(), after: after.into() }.describe().lines().last().unwrap().into()
    }

    #[test]
    fn says_when_a_difference_means_nothing() {
        assert_eq!(verdict([1.9, 2.0, 2.1], [0.9, 1.0, 1.1]), "speed-up: 2.00× (medians of 3 alternating runs)");
        assert!(verdict([1.0, 1.1, 1.2], [0.9, 1.0, 1.15]).ends_with("within the noise)"));
        assert!(verdict([0.002; 3], [0.001; 3]).contains("too short to time"));
    }
}
