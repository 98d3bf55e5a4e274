//! Compares the run times of two builds on a noisy machine.

use std::time::{Duration, Instant};

use crate::bench::Timing;

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 21;
/// No further round starts after this long.
const PATIENCE: Duration = Duration::from_secs(5);
/// Below this, a run is mostly the start of a process.
const TOO_SHORT: f64 = 0.02;

pub struct Comparison {
    before: Timing,
    after: Timing,
    rounds: usize,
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
        Ok(Comparison::of(times))
    }

    /// From the seconds that each run of each build took.
    fn of([before, after]: [Vec<f64>; 2]) -> Comparison {
        Comparison { rounds: before.len(), before: Timing::of(before), after: Timing::of(after) }
    }

    pub fn describe(&self) -> String {
        let (before, after) = (self.before.median, self.after.median);
        let caveat = if before.max(after) < TOO_SHORT {
            "; too short to time, so give it more to do after `--`"
        } else if self.before.overlaps(self.after) {
            "; within the noise"
        } else {
            ""
        };
        format!(
            "without the profile {:>9.1} ms\nwith the profile    {:>9.1} ms\nspeed-up: {:.2}× (medians of {} alternating runs{caveat})\n",
            1e3 * before,
            1e3 * after,
            before / after,
            self.rounds
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(before: [f64; 3], after: [f64; 3]) -> String {
        Comparison::of([before.into(), after.into()]).describe().lines().last().unwrap().into()
    }

    #[test]
    fn says_when_a_difference_means_nothing() {
        assert_eq!(verdict([1.9, 2.0, 2.1], [0.9, 1.0, 1.1]), "speed-up: 2.00× (medians of 3 alternating runs)");
        assert!(verdict([1.0, 1.1, 1.2], [0.9, 1.0, 1.15]).ends_with("within the noise)"));
        assert!(verdict([0.002; 3], [0.001; 3]).contains("too short to time"));
    }
}
