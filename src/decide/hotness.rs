//! The one place that answers "how hot?" and "small or fast?".

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Knobs, Reason, by_counts, figures};
use crate::analysis::block_size;
use crate::ir::{Block, Function, Module, NEVER_RAN, Pos, TRACE, in_parallel};
use crate::profile::Summary;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Heat {
    /// Measured, and it did not run. Code without a profile is never this.
    NeverRan,
    Cold,
    Warm,
    Hot,
}

impl Heat {
    pub fn is_cold(self) -> bool {
        self <= Heat::Cold
    }

    /// Completes "it …".
    pub fn describe(self) -> &'static str {
        match self {
            Heat::NeverRan => "never ran",
            Heat::Cold => "is cold",
            Heat::Warm => "is not hot",
            Heat::Hot => "is hot",
        }
    }

    /// Completes "it …" for code that should be small, which under `-Os` may be of any heat.
    pub fn describe_small(self) -> &'static str {
        if self.is_cold() { self.describe() } else { "is optimized for size" }
    }
}

/// Passes scale counts, so a count is compared with a threshold as if rounded.
const ROUNDING: f64 = 0.5;
/// Estimates within this factor are taken as equal, since rotating a loop moves one iteration of its count.
const TIE: f64 = 1.25;

#[derive(Clone, Debug)]
pub struct Hotness {
    /// The lowest hot count.
    pub hot: f64,
    /// The highest cold count, which is always below `hot`.
    pub cold: f64,
    /// How many blocks are hot.
    pub working_set: usize,
    /// The measured counts are estimates from samples.
    pub is_sampled: bool,
    hot_estimated: f64,
    /// An estimated count must be above this for its code to grow.
    crowded: f64,
    size: SizeRule,
    /// Where in the source the branches are that were measured to be hot.
    hot_branches: FxHashSet<Pos>,
}

/// Which code is optimized for size.
#[derive(Clone, Copy, PartialEq, Debug)]
enum SizeRule {
    Nothing,
    Everything,
    OnlyCold,
    /// Measured code with a count below this, which comes from the named knob.
    Below(f64, &'static str),
}

impl Hotness {
    pub fn new(summary: Option<&Summary>, knobs: &Knobs) -> Hotness {
        let (hot_estimated, crowded) = (knobs.hot_estimated, 0.0);
        let Some(summary) = summary else {
            return Hotness {
                hot: hot_estimated,
                cold: 0.0,
                working_set: 0,
                is_sampled: false,
                hot_estimated,
                crowded,
                size: SizeRule::OnlyCold,
                hot_branches: FxHashSet::default(),
            };
        };
        let hot = summary.cutoff(knobs.hot_cutoff.0);
        let lowest = summary.cutoff(knobs.cold_cutoff.0).min_count;
        // Even one sample stands for a great many runs, so with samples the code at the cutoff is not itself cold.
        let cold = if summary.is_sampled { summary.count_below(lowest) } else { lowest }.min(hot.min_count - 1);
        // While the hot code fits the caches, shrinking the warm code buys nothing.
        let size = if hot.blocks <= knobs.size_large_working_set as usize {
            SizeRule::OnlyCold
        } else if summary.is_sampled || knobs.size_as_sampled {
            // Missing samples prove little, so the cutoff is higher and less code is made small.
            SizeRule::Below(summary.cutoff(knobs.size_sampled_cutoff.0).min_count as f64, "size.sampled-cutoff")
        } else {
            let cutoff = summary.cutoff(knobs.size_instrumented_cutoff.0);
            SizeRule::Below(cutoff.min_count as f64, "size.instrumented-cutoff")
        };
        Hotness {
            hot: hot.min_count as f64,
            cold: cold as f64,
            working_set: hot.blocks,
            is_sampled: summary.is_sampled,
            hot_estimated,
            crowded,
            size,
            hot_branches: FxHashSet::default(),
        }
    }

    /// Every loop is guessed to be hot, so a large program has far more such code than can matter. Only the hottest
    /// `hot.estimated-size` instructions of it are then worth growing.
    pub fn with_estimates_of(self, module: &Module, knobs: &Knobs) -> Hotness {
        let hot_blocks = |(_, function): (_, &Function)| {
            let counts = function.block_counts();
            let hot = function.blocks.iter().filter(|&(block, _)| counts[block] >= self.hot_estimated);
            hot.map(|(block, data)| (counts[block], block_size(data))).collect::<Vec<_>>()
        };
        let guessed = module.functions.iter().filter(|(_, function)| !function.measured);
        let mut blocks: Vec<(f64, u32)> = in_parallel(guessed).flat_map_iter(hot_blocks).collect();
        blocks.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut total = 0u64;
        let first_beyond = blocks.into_iter().find(|&(_, size)| {
            total += u64::from(size);
            total > knobs.hot_estimated_size.into()
        });
        Hotness { crowded: first_beyond.map_or(0.0, |(count, _)| count * TIE), ..self }
    }

    /// Before any pass has run.
    pub fn with_hot_branches_of(self, module: &Module) -> Hotness {
        let blocks = module.defined().filter(|it| it.1.measured).flat_map(|it| it.1.blocks.values());
        let hot = blocks.map(|block| &block.terminator).filter(|it| it.edges.len() > 1 && it.outflow() >= self.hot);
        Hotness { hot_branches: hot.map(|branch| branch.pos).filter(|pos| pos.is_known()).collect(), ..self }
    }

    /// For `-Os`.
    pub fn with_everything_small(self) -> Hotness {
        Hotness { size: SizeRule::Everything, ..self }
    }

    /// For `--disable size`.
    pub fn with_nothing_small(self) -> Hotness {
        Hotness { size: SizeRule::Nothing, ..self }
    }

    /// The lowest hot count among the counts of this function.
    pub fn hot_threshold(&self, function: &Function) -> f64 {
        if function.measured { self.hot } else { self.hot_estimated }
    }

    /// The heat of a block, edge or call site that has this count in this function.
    pub fn heat(&self, function: &Function, count: f64) -> Heat {
        let (hot, cold) = if function.measured {
            (self.hot - ROUNDING, self.cold + ROUNDING)
        } else {
            (self.hot_estimated, f64::MIN_POSITIVE)
        };
        match count {
            _ if function.measured && count < NEVER_RAN => Heat::NeverRan,
            _ if function.attributes.cold || count < cold => Heat::Cold,
            _ if count >= hot => Heat::Hot,
            _ => Heat::Warm,
        }
    }

    /// Whether code is worth making larger to make it faster. Copying hot code divides its count among the copies, so
    /// the passes that come after inlining ask this, and not for the heat.
    pub fn is_worth_growing(&self, function: &Function, count: f64, knobs: &Knobs) -> bool {
        let copies = if function.measured { knobs.hot_copies } else { 1.0 };
        self.heat(function, count * copies) == Heat::Hot
            && (function.measured || count > self.crowded)
            && !self.heat(function, count).is_cold()
            && !self.prefers_size(function, count)
    }

    /// The same for a loop, whose header has this count. Each inlined copy is given the mean length of the loop's runs, so
    /// any copy of a hot loop may be the one that takes the long ones.
    pub fn is_loop_worth_growing(&self, function: &Function, blocks: &[Block], count: f64, knobs: &Knobs) -> bool {
        let was_hot = || blocks.iter().any(|&block| self.hot_branches.contains(&function.blocks[block].terminator.pos));
        self.is_worth_growing(function, count, knobs)
            || (!self.heat(function, count).is_cold() && !self.prefers_size(function, count) && was_hot())
    }

    /// Whether code that never ran would be taken for hot without the profile. It is still kept small, but not at the cost
    /// of an allocation or a call where very little code would save one.
    pub fn is_hot_by_estimate(&self, function: &Function, count: f64) -> bool {
        self.heat(function, count) == Heat::NeverRan
            && count >= self.hot_estimated * TRACE
            && self.size != SizeRule::Everything
            && !function.attributes.cold
    }

    /// The heat of a call or start, which a `@cold` callee makes cold whatever its count.
    pub fn call_heat(&self, caller: &Function, callee: &Function, count: f64) -> Heat {
        self.heat(caller, count).min(if callee.attributes.cold { Heat::Cold } else { Heat::Hot })
    }

    /// The count of the hottest block. A function is as hot in the call graph as that is: one that is entered once
    /// may hold the hottest loop.
    pub fn peak_count(function: &Function) -> f64 {
        function.block_counts().values().copied().fold(0.0, f64::max)
    }

    /// Whether code with this count should be small rather than fast.
    pub fn prefers_size(&self, function: &Function, count: f64) -> bool {
        match self.size {
            SizeRule::Nothing => false,
            SizeRule::Everything => true,
            SizeRule::Below(threshold, _) if function.measured && count < threshold - ROUNDING => true,
            SizeRule::Below(..) | SizeRule::OnlyCold => self.heat(function, count).is_cold(),
        }
    }

    /// Why [`prefers_size`](Hotness::prefers_size) answers as it does.
    pub fn explain_size(&self, function: &Function, count: f64) -> Reason {
        let (heat, ran) = (self.heat(function, count), count.round());
        match self.size {
            SizeRule::Nothing => "`size` is disabled".into(),
            SizeRule::Everything => "-Os asks for it".into(),
            _ if function.attributes.cold => "it is marked @cold".into(),
            _ if !function.measured && heat.is_cold() => by_counts("only cold code calls it"),
            _ if !function.measured => "no profile says that it is cold".into(),
            _ if heat == Heat::NeverRan => by_counts("it never ran"),
            SizeRule::Below(threshold, knob) => {
                let (test, blocks) = (figures::compare(ran, 0, threshold, ran >= threshold), self.working_set);
                by_counts(format!("its hottest block ran {test} times ({knob}; {blocks} blocks are hot)"))
            }
            SizeRule::OnlyCold => {
                let sign = if ran <= self.cold { "≤" } else { ">" };
                by_counts(format!("its hottest block ran {ran} {sign} {} times (cold.cutoff)", self.cold))
            }
        }
    }
}
