//! Gives machine code its counts.
//!
//! A tag tells how often most blocks run. Cranelift adds blocks that have none, and drops empty ones, so the rest follows
//! from the conservation of flow: what enters a block leaves it.

use super::code::Code;

/// Each settles a chain of edges in one direction. What is then still open is guessed.
const SWEEPS: usize = 4;

/// `blocks` has the counts that are known.
pub fn infer(code: &mut Code, mut blocks: Vec<Option<f64>>) {
    let mut sides: Vec<[smallvec::SmallVec<[usize; 2]>; 2]> = vec![Default::default(); blocks.len()];
    let mut edges: Vec<Option<f64>> = Vec::new();
    for (index, block) in code.blocks.iter().enumerate() {
        for &next in block.successors() {
            sides[next][0].push(edges.len());
            sides[index][1].push(edges.len());
            edges.push(None);
        }
    }
    // A sole edge first, since a difference of counts may be mostly rounding.
    for most_edges in [1].into_iter().chain([usize::MAX; SWEEPS]) {
        for (count, sides) in blocks.iter_mut().zip(&sides) {
            for side in sides.iter().filter(|side| (1..=most_edges).contains(&side.len())) {
                let known: f64 = side.iter().filter_map(|&edge| edges[edge]).sum();
                let mut open = side.iter().filter(|&&edge| edges[edge].is_none());
                match (*count, open.next(), open.next()) {
                    (None, None, _) => *count = Some(known),
                    (Some(count), Some(&last), None) => edges[last] = Some((count - known).max(0.0)),
                    _ => {}
                }
            }
        }
    }
    for ((block, count), [inward, outward]) in code.blocks.iter_mut().zip(blocks).zip(sides) {
        block.count = count.unwrap_or_else(|| inward.iter().filter_map(|&edge| edges[edge]).sum());
        let known: f64 = outward.iter().filter_map(|&edge| edges[edge]).sum();
        let guess =
            (block.count - known).max(0.0) / outward.iter().filter(|&&edge| edges[edge].is_none()).count() as f64;
        let counts: Vec<f64> = outward.iter().map(|&edge| *edges[edge].get_or_insert(guess)).collect();
        let total: f64 = counts.iter().sum();
        block.odds = counts.iter().map(|it| if total > 0.0 { it / total } else { 1.0 / counts.len() as f64 }).collect();
    }
}
