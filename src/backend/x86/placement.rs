//! Orders the machine's blocks by their counts (Pettis and Hansen, 1990).
//!
//! `layout` has ordered the blocks of the IR. Since then the allocator has put moves on edges, and empty blocks have gone.
//! So the hottest edges are made to fall through again, and the chains that this gives keep the order that they had.

use super::code::{Code, Exit};
use crate::analysis::UnionFind;

/// Falling through is worth more where it saves a whole instruction.
const JUMP_WEIGHT: f64 = 1.25;
/// An edge that falls through already wins a tie.
const INCUMBENT_WEIGHT: f64 = 1.01;
/// Cold code does not come between hot blocks for an edge with lower odds than this.
const RARE: f64 = 0.05;

/// Without `by_counts`, what falls through goes on doing so.
pub fn arrange(code: &mut Code, by_counts: bool) {
    let mut edges = Vec::new();
    for (from, block) in code.blocks.iter().enumerate().filter(|it| !matches!(it.1.exit, Exit::Table(_))) {
        for (to, odds) in block.edges() {
            let weight = match (to == from + 1, by_counts) {
                (true, true) => INCUMBENT_WEIGHT,
                (true, false) => f64::INFINITY,
                (false, _) => 1.0,
            };
            let weight = if matches!(block.exit, Exit::Jump(_)) { JUMP_WEIGHT * weight } else { weight };
            let stays_apart = match (block.is_cold, code.blocks[to].is_cold) {
                (false, true) => odds < RARE,
                (true, false) => block.count * odds < RARE * code.blocks[to].count,
                _ => false,
            };
            if !stays_apart {
                edges.push((weight * (block.count * odds).max(f64::MIN_POSITIVE), from, to));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    let count = code.blocks.len();
    let (mut chains, mut next, mut is_first) = (UnionFind::new(count), vec![None; count], vec![true; count]);
    for (_, from, to) in edges {
        if next[from].is_none() && is_first[to] && chains.find(from) != chains.find(to) {
            (next[from], is_first[to]) = (Some(to), false);
            chains.union(from, to);
        }
    }
    let chain = |first| Vec::from_iter(std::iter::successors(Some(first), |&block| next[block]));
    let mut chains: Vec<Vec<usize>> = (0..count).filter(|&block| is_first[block]).map(chain).collect();
    let key = |&block: &usize| (code.blocks[block].is_cold, block);
    chains.sort_by_cached_key(|chain| chain.iter().map(key).min());
    code.reorder(&chains.concat());
}
