//! What a profile holds beyond the counts on edges. `src/profile/` fills it in, and says what it means.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};

use super::{Block, Func, Module, Pos, Probe};

/// A loop's runs of up to this many trips are counted by their length.
pub const EXACT_TRIPS: usize = 16;
/// A size is counted under the least power of two that is as large, up to 2 to this.
pub const LARGEST_POWER: usize = 11;

#[derive(Clone, Debug, Default)]
pub struct Training {
    /// The measured counts were inferred from samples.
    pub is_sampled: bool,
    pub probes: Probes,
    /// A context with no calls has what was seen in all. The first pass uses them up.
    pub contexts: BTreeMap<CallingContext, Recorded>,
}

/// The order is that of a profile's file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum ProbeKind {
    /// At a test that ends a loop: the histogram of its trip counts.
    Trips,
    /// At any other branch: how often it was watched, and how often a small predictor was then wrong.
    Misses,
    /// At a `reserve`: how often it had to grow an array, for each power of two.
    Growth,
    /// At a `new`: how often so many watched objects of its record were alive, for each power of two.
    Alive,
}

impl ProbeKind {
    pub const ALL: [ProbeKind; 4] = [ProbeKind::Trips, ProbeKind::Misses, ProbeKind::Growth, ProbeKind::Alive];

    pub fn name(self) -> &'static str {
        ["trips", "misses", "growth", "alive"][self as usize]
    }

    pub const fn counters(self) -> usize {
        match self {
            // Each exact length from 0, the longer runs, and their iterations.
            ProbeKind::Trips => EXACT_TRIPS + 3,
            ProbeKind::Misses => 2,
            ProbeKind::Growth | ProbeKind::Alive => LARGEST_POWER + 1,
        }
    }
}

/// What training saw at one place.
#[derive(Clone, PartialEq, Debug)]
pub enum Seen {
    /// How often an indirect call reached each function. `None` stands for those that have gone.
    Targets(BTreeMap<Option<Func>, f64>),
    Counters(ProbeKind, Vec<f64>),
}

impl Seen {
    /// From counters as they are saved, without the zeros at their end.
    pub(super) fn padded(kind: ProbeKind, mut counters: Vec<f64>) -> Result<Seen, String> {
        if counters.len() > kind.counters() {
            return Err(format!("`{}` has at most {} counts", kind.name(), kind.counters()));
        }
        counters.resize(kind.counters(), 0.0);
        Ok(Seen::Counters(kind, counters))
    }

    /// As it is saved: a function that a pass has removed is one that has gone.
    pub(super) fn trimmed(&self, module: &Module) -> Seen {
        match self {
            Seen::Targets(counts) => {
                let mut left = BTreeMap::new();
                for (target, count) in counts {
                    *left.entry(target.filter(|&it| module.functions[it].is_defined())).or_default() += count;
                }
                Seen::Targets(left)
            }
            Seen::Counters(kind, counts) => {
                let used = counts.iter().rposition(|&count| count != 0.0).map_or(0, |last| last + 1);
                Seen::Counters(*kind, counts[..used].into())
            }
        }
    }

    pub(super) fn counts(&self) -> Vec<f64> {
        match self {
            Seen::Targets(counts) => counts.values().copied().collect(),
            Seen::Counters(_, counts) => counts.clone(),
        }
    }
}

#[derive(Clone, Debug)]
enum Entry {
    /// The first of the counters that are to record it.
    ToRecord(ProbeKind, u32),
    Recorded(Seen),
}

/// What the number in each position stands for.
#[derive(Clone, Debug, Default)]
pub struct Probes(Vec<Entry>);

impl Probes {
    pub fn add_to_record(&mut self, kind: ProbeKind, first_counter: u32) -> Probe {
        self.add(Entry::ToRecord(kind, first_counter))
    }

    pub fn add_recorded(&mut self, seen: Seen) -> Probe {
        self.add(Entry::Recorded(seen))
    }

    fn add(&mut self, entry: Entry) -> Probe {
        self.0.push(entry);
        Probe::new(self.0.len() - 1)
    }

    pub fn has_any_to_record(&self) -> bool {
        matches!(self.0.first(), Some(Entry::ToRecord(..)))
    }

    /// In an instrumented build: the first counter of the probe here, if it is of this kind.
    pub fn first_counter(&self, pos: Pos, wanted: ProbeKind) -> Option<u32> {
        match *self.0.get(pos.probe.index())? {
            Entry::ToRecord(kind, first) if kind == wanted => Some(first),
            _ => None,
        }
    }

    /// In a guided build.
    pub fn seen(&self, pos: Pos) -> Option<&Seen> {
        if let Entry::Recorded(seen) = self.0.get(pos.probe.index())? { Some(seen) } else { None }
    }
}

/// A direct call or a start. `F` is a [`Func`], or in a profile an index into its functions, and the order of the fields is
/// that of the file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct Call<F> {
    pub caller: F,
    pub block: u32,
    /// Which of the block's direct calls it is.
    pub ordinal: u32,
}

impl<F> Call<F> {
    pub fn with_caller<G>(&self, caller: G) -> Call<G> {
        Call { caller, block: self.block, ordinal: self.ordinal }
    }
}

/// A function, and the calls that led to it, the innermost first. With none it stands for the original.
pub type CallingContext = (Func, Vec<Call<Func>>);

/// What the profiles hold of a function, in all or in one context.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Recorded {
    /// Of the code that the rest is about, so that an edit cannot leave it pointing at other code.
    pub checksum: u32,
    pub arcs: Vec<f64>,
    /// By block, and by the index of an instruction or, after the last, of the terminator.
    pub seen: BTreeMap<(Block, usize), Seen>,
}
