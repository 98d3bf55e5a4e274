//! Orders blocks by merging chains to raise the ext-TSP score (Newell and Pupyrev, 2020).
//!
//! An edge scores its count if it falls through, and up to a tenth of that if its jump is short. A chain is only ever
//! put inside or after one whose first block is earlier in reverse postorder, and after its own first block's
//! dominator. So sorting the chains by their first blocks leaves every block after its dominators.

use cranelift_entity::SecondaryMap;

use crate::analysis::block_size;
use crate::ir::{Block, Cfg, Dominators, Flow, Function};

const JUMP_WEIGHT: f64 = 0.1;
/// Falling through is worth a little more where it saves a whole jump instruction.
const UNCONDITIONAL_WEIGHT: f64 = 1.05;
const FORWARD_REACH: f64 = 1024.0;
const BACKWARD_REACH: f64 = 640.0;
const BYTES_PER_INSTRUCTION: u32 = 4;
/// Longer chains are only joined end to start, which needs no scoring.
const MAX_SCORED_BLOCKS: usize = 96;
/// So is a chain that holds a switch with more arms than this.
const MAX_SCORED_ARMS: usize = 32;

struct Chains<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    bytes: SecondaryMap<Block, u32>,
    /// Each chain is filed under its first block.
    chains: SecondaryMap<Block, Vec<Block>>,
    /// For each block, one that was in its chain when that was merged; followed to its end, the first block.
    leader: SecondaryMap<Block, Option<Block>>,
    address: SecondaryMap<Block, Option<u32>>,
}

/// `blocks` are in reverse postorder, and include the dominators of each.
pub fn arrange(function: &Function, cfg: &Cfg, dominators: &Dominators, blocks: &[Block]) -> Vec<Block> {
    let (bytes, chains, leader, address) = Default::default();
    let mut chains = Chains { function, cfg, dominators, bytes, chains, leader, address };
    for &block in blocks {
        chains.chains[block] = vec![block];
        chains.bytes[block] = BYTES_PER_INSTRUCTION * (1 + block_size(&function.blocks[block]));
    }
    let mut edges: Vec<(Block, Block, f64)> = Vec::new();
    for &from in blocks {
        let placed = function.blocks[from].terminator.edges.iter().filter(|edge| chains.bytes[edge.target] > 0);
        edges.extend(placed.map(|edge| (from, edge.target, edge.count)));
    }
    edges.sort_by(|a, b| b.2.total_cmp(&a.2));
    // Fall-throughs first, so that the small gain from a short jump never takes the place of one.
    for anywhere in [false, true] {
        edges.iter().for_each(|&(from, to, _)| chains.merge_along(from, to, anywhere));
    }
    blocks.iter().flat_map(|&first| std::mem::take(&mut chains.chains[first])).collect()
}

impl Chains<'_> {
    fn first_of(&mut self, mut block: Block) -> Block {
        while let Some(leader) = self.leader[block] {
            self.leader[block] = self.leader[leader].or(Some(leader));
            block = leader;
        }
        block
    }

    fn merge_along(&mut self, from: Block, to: Block, anywhere: bool) {
        let (a, b) = (self.first_of(from), self.first_of(to));
        if a == b {
            return;
        }
        let (host, guest) = if self.cfg.rank(a) < self.cfg.rank(b) { (a, b) } else { (b, a) };
        let position = if to == guest && self.chains[host].last() == Some(&from) {
            Some(self.chains[host].len())
        } else {
            self.best_position(host, guest, |before, after| anywhere || before == from || after == Some(to))
        };
        if let Some(position) = position {
            let moved = std::mem::take(&mut self.chains[guest]);
            self.chains[host].splice(position..position, moved);
            self.leader[guest] = Some(host);
        }
    }

    /// Where in `host` the other chain raises the score most, of the places between blocks that `allowed` accepts.
    fn best_position(
        &mut self,
        host: Block,
        guest: Block,
        allowed: impl Fn(Block, Option<Block>) -> bool,
    ) -> Option<usize> {
        if self.chains[host].len() + self.chains[guest].len() > MAX_SCORED_BLOCKS {
            return None;
        }
        // Every arm of a wide switch would be scored against it, at every position.
        if self.chains[host].iter().any(|&block| self.function.blocks[block].terminator.edges.len() > MAX_SCORED_ARMS) {
            return None;
        }
        let (outer, inner) = (self.chains[host].clone(), self.chains[guest].clone());
        let dominator = self.dominators.parent(guest)?;
        let earliest = match outer.iter().position(|&block| block == dominator) {
            Some(index) => index + 1,
            None if self.dominators.dominates(dominator, host) => 1,
            None => return None,
        };
        let mut best = (self.score(&[&outer]) + self.score(&[&inner]), None);
        for position in (earliest..=outer.len()).filter(|&at| allowed(outer[at - 1], outer.get(at).copied())) {
            let score = self.score(&[&outer[..position], &inner, &outer[position..]]);
            if score > best.0 {
                best = (score, Some(position));
            }
        }
        best.1
    }

    fn score(&mut self, parts: &[&[Block]]) -> f64 {
        let blocks = || parts.iter().copied().flatten().copied();
        let mut end = 0;
        for block in blocks() {
            self.address[block] = Some(end);
            end += self.bytes[block];
        }
        let mut score = 0.0;
        for block in blocks() {
            let terminator = &self.function.blocks[block].terminator;
            let source = self.address[block].unwrap_or(0) + self.bytes[block];
            for edge in terminator.edges.iter().take(MAX_SCORED_BLOCKS) {
                let Some(target) = self.address[edge.target] else { continue };
                let reach = if target > source { FORWARD_REACH } else { BACKWARD_REACH };
                score += edge.count
                    * match terminator.flow {
                        Flow::Jump if target == source => UNCONDITIONAL_WEIGHT,
                        _ if target == source => 1.0,
                        _ => JUMP_WEIGHT * (1.0 - f64::from(target.abs_diff(source)) / reach).max(0.0),
                    };
            }
        }
        blocks().for_each(|block| self.address[block] = None);
        score
    }
}
