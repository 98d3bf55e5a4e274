//! How much time a sample of each of perf's events stands for, and which events of a recording to believe.

use linux_perf_data::linux_perf_event_reader::{HardwareEventId, PerfEventType, SamplingPolicy, SoftwareCounterType};

use crate::profile::sampling::INSTRUCTIONS_PER_NANOSECOND;

/// Roughly what a processor does.
const CYCLES_PER_NANOSECOND: f64 = 3.0;
/// Linux samples a clock no more often than this, whatever the recording says.
const SHORTEST_NANOSECONDS: f64 = 10_000.0;
/// perf aims at 4,000 samples a second, unless it is told otherwise.
const USUAL_NANOSECONDS: f64 = 250_000.0;

#[derive(Clone, Copy)]
pub struct Event {
    pub kind: PerfEventType,
    pub policy: SamplingPolicy,
}

#[derive(PartialEq)]
enum Unit {
    Nanoseconds,
    Cycles,
    Instructions,
}

impl Event {
    /// `None` for one that says little about time, such as page faults.
    fn unit(self) -> Option<Unit> {
        use HardwareEventId::{CpuCycles, Instructions, RefCpuCycles};
        use SoftwareCounterType::{CpuClock, TaskClock};
        match self.kind {
            PerfEventType::Software(CpuClock | TaskClock) => Some(Unit::Nanoseconds),
            PerfEventType::Hardware(CpuCycles | RefCpuCycles, _) => Some(Unit::Cycles),
            PerfEventType::Hardware(Instructions, _) => Some(Unit::Instructions),
            _ => None,
        }
    }

    /// A sample has a period of its own only if the event's may vary.
    pub fn nanoseconds(self, period: Option<u64>) -> f64 {
        let fixed = if let SamplingPolicy::Period(period) = self.policy { Some(period.get()) } else { None };
        match (self.unit(), period.or(fixed).map(|period| period as f64), self.policy) {
            (Some(Unit::Nanoseconds), Some(period), _) => period.max(SHORTEST_NANOSECONDS),
            (Some(Unit::Cycles), Some(period), _) => period / CYCLES_PER_NANOSECOND,
            (Some(Unit::Instructions), Some(period), _) => period / INSTRUCTIONS_PER_NANOSECOND,
            (_, _, SamplingPolicy::Frequency(frequency)) => 1e9 / frequency.max(1) as f64,
            _ => USUAL_NANOSECONDS,
        }
    }

    /// A hybrid processor has each hardware event once for each kind of core, and each sees a part of the run.
    fn is_same_on_other_cores(self, other: Event) -> bool {
        match (self.kind, other.kind) {
            (PerfEventType::Hardware(ours, our_cores), PerfEventType::Hardware(theirs, their_cores)) => {
                ours as u32 == theirs as u32 && our_cores.0 != their_cores.0
            }
            _ => false,
        }
    }
}

/// Of the events that have samples: the first that measures time, or else the first of all, on every kind of core.
pub fn choose(events: &[Event]) -> Vec<usize> {
    let best = events.iter().position(|event| event.unit().is_some()).unwrap_or(0);
    (0..events.len()).filter(|&index| index == best || events[index].is_same_on_other_cores(events[best])).collect()
}

#[cfg(test)]
mod tests {
    use linux_perf_data::linux_perf_event_reader::PmuTypeId;

    use super::*;

    #[test]
    fn the_cycles_of_both_kinds_of_core_are_used_and_are_scaled_by_their_period() {
        let policy = SamplingPolicy::Period(30_000.try_into().unwrap());
        let on = |id, cores| Event { kind: PerfEventType::Hardware(id, PmuTypeId(cores)), policy };
        let [misses, cycles, instructions] =
            [HardwareEventId::CacheMisses, HardwareEventId::CpuCycles, HardwareEventId::Instructions];
        let events = [on(misses, 8), on(cycles, 8), on(instructions, 4), on(cycles, 4), on(cycles, 8)];
        assert_eq!(choose(&events), [1, 3]);
        assert_eq!([events[1].nanoseconds(None), events[2].nanoseconds(Some(600))], [10_000.0, 100.0]);
    }
}
