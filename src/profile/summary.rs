//! How a profile's work is spread over its counts, from which "hot" and "cold" are defined.
//!
//! A block's work is its count times its size. LLVM sums raw counters instead, which ignores size and depends on
//! where the spanning tree fell, and keeps only 16 cutoffs. Here the whole histogram is kept.

use super::{FunctionCounts, Profile};
use crate::analysis::block_size;
use crate::ir::{Function, Module};

/// Roughly the instructions that a block executed. Even an empty one costs a jump.
pub fn block_work(count: f64, size: u32) -> f64 {
    count * f64::from(size.max(1))
}

/// Each block's count times its size: roughly the instructions that the function executed.
pub fn function_work(function: &Function) -> f64 {
    if !function.is_defined() {
        return 0.0;
    }
    let counts = function.block_counts();
    function.blocks.iter().map(|(block, data)| block_work(counts[block], block_size(data))).sum()
}

pub struct Summary {
    /// One for each distinct count above zero, highest first.
    groups: Vec<Group>,
    pub is_sampled: bool,
}

#[derive(Clone, Copy)]
struct Group {
    count: u64,
    /// These two include all earlier groups.
    work: f64,
    blocks: usize,
}

/// The hottest blocks that together do some share of the work.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Cutoff {
    /// The lowest count among them.
    pub min_count: u64,
    pub blocks: usize,
}

impl Summary {
    /// From the count and size of each block.
    pub fn new(blocks: impl IntoIterator<Item = (u64, u32)>) -> Summary {
        let mut blocks: Vec<(u64, u32)> = blocks.into_iter().filter(|&(count, _)| count > 0).collect();
        blocks.sort_unstable_by(|a, b| b.cmp(a));
        let mut total = Group { count: 0, work: 0.0, blocks: 0 };
        let groups = blocks.chunk_by(|a, b| a.0 == b.0).map(|equal| {
            total.count = equal[0].0;
            total.work += equal.iter().map(|&(count, size)| block_work(count as f64, size)).sum::<f64>();
            total.blocks += equal.len();
            total
        });
        Summary { groups: groups.collect(), is_sampled: false }
    }

    pub fn with_kind(self, is_sampled: bool) -> Summary {
        Summary { is_sampled, ..self }
    }

    /// Of the functions that are measured, if any is.
    pub fn of_module(module: &Module) -> Option<Summary> {
        let mut blocks = Vec::new();
        for (_, function) in module.defined().filter(|(_, function)| function.measured) {
            let counts = function.block_counts();
            blocks.extend(function.blocks.iter().map(|(block, data)| (counts[block].round() as u64, block_size(data))));
        }
        (!blocks.is_empty()).then(|| Summary::new(blocks).with_kind(module.training.is_sampled))
    }

    /// Roughly the instructions that the training runs executed.
    pub fn work(&self) -> f64 {
        self.groups.last().map_or(0.0, |group| group.work)
    }

    /// The highest count that is below this one, or 0.
    pub fn count_below(&self, count: u64) -> u64 {
        self.groups.get(self.groups.partition_point(|group| group.count >= count)).map_or(0, |group| group.count)
    }

    /// If nothing ran, no count reaches the cutoff.
    pub fn cutoff(&self, percentile: f64) -> Cutoff {
        let wanted = self.work() * percentile / 100.0;
        let reached = self.groups.get(self.groups.partition_point(|group| group.work < wanted)).or(self.groups.last());
        reached
            .map_or(Cutoff { min_count: 1, blocks: 0 }, |group| Cutoff { min_count: group.count, blocks: group.blocks })
    }
}

impl Profile {
    pub fn summary(&self) -> Summary {
        let sized = |function: FunctionCounts| -> Vec<(u64, u32)> {
            function.blocks.iter().zip(&function.shape.blocks).map(|(&count, block)| (count, block.size)).collect()
        };
        Summary::new(self.functions().flat_map(sized)).with_kind(self.is_sampled())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutoffs_weigh_counts_by_size_and_keep_equal_counts_together() {
        // The work is 900, 45 + 45, 9 and 1.
        let summary = Summary::new([(1, 1), (900, 1), (15, 3), (0, 50), (3, 3), (15, 3)]);
        let at = |percentile| (summary.cutoff(percentile).min_count, summary.cutoff(percentile).blocks);
        assert_eq!(summary.work(), 1000.0);
        assert_eq!([at(0.0), at(90.0), at(90.1), at(99.0)], [(900, 1), (900, 1), (15, 3), (15, 3)]);
        assert_eq!([at(99.5), at(100.0)], [(3, 4), (1, 5)]);
    }
}
