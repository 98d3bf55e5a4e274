//! Flow inference: from counts that are noisy, or known for only some blocks, to counts for every arc that add up.
//!
//! The method is profi's (He, Mestre, Pupyrev, Wang and Yu, 2022): each block is an arc of a network, and straying from
//! its count has a cost. Alone, that sends all the flow down one side of a branch that nothing is known about. So here
//! every arc also has a guess, which costs little to overrule.

use super::flow_graph::Arc;
use super::min_cost::{Network, Seen};
use super::shape::FunctionShape;

/// How much more any evidence weighs than a guess.
const OVER_A_GUESS: u32 = 1000;
/// Few coroutines are dropped halfway, so flow leaves at a suspend only to satisfy evidence.
const ABANDONED: Seen = Seen { count: 0, raise: OVER_A_GUESS / 20, lower: 0 };

/// What is known of one function.
pub struct Evidence {
    pub blocks: Vec<Option<Seen>>,
    /// For each of the shape's arcs.
    pub arcs: Vec<Option<Seen>>,
    /// For each arc, a count whose ratios to the others decide what the rest leaves open.
    pub estimates: Vec<f64>,
}

impl Evidence {
    pub fn none(shape: &FunctionShape) -> Evidence {
        let arcs = shape.arcs().count();
        Evidence { blocks: vec![None; shape.blocks.len()], arcs: vec![None; arcs], estimates: vec![1.0; arcs] }
    }
}

/// The count of each of the shape's arcs. A hot loop may be left with no way in; see [`connect`].
pub fn infer(shape: &FunctionShape, evidence: &Evidence) -> Vec<u64> {
    if evidence.blocks.iter().chain(&evidence.arcs).flatten().all(|seen| seen.count == 0) {
        return vec![0; evidence.arcs.len()];
    }
    let graph = Graph::new(shape);
    let (guessed_blocks, guessed_arcs) = guess(&graph, evidence);
    let weighed = |seen: Option<Seen>, guess: f64| match seen {
        Some(Seen { count, raise, lower }) => {
            Seen { count, raise: raise.saturating_mul(OVER_A_GUESS), lower: lower.saturating_mul(OVER_A_GUESS) }
        }
        None => Seen::new(guess as u64, 1),
    };
    // Flow enters a block at an even node and leaves it at the next. The outside is a single node.
    let outside = shape.blocks.len();
    let (start_of, end_of) = (|block: usize| 2 * block, |block: usize| 2 * block + usize::from(block != outside));
    let mut network = Network::new(start_of(outside) + 1);
    for (index, (arc, &(from, to))) in shape.arcs().zip(&graph.ends).enumerate() {
        let seen = if shape.is_suspend(arc) { ABANDONED } else { weighed(evidence.arcs[index], guessed_arcs[index]) };
        network.add_arc(end_of(from), start_of(to), seen);
    }
    for (block, (&seen, &guess)) in evidence.blocks.iter().zip(&guessed_blocks).enumerate() {
        network.add_arc(start_of(block), end_of(block), weighed(seen, guess));
    }
    let flows = network.solve();
    let (arcs, blocks) = flows.split_at(graph.ends.len());
    // In a profile, every run of a suspend counts as an exit, and not only those that are never resumed.
    let count = |(arc, &flow)| if let Arc::Exit { block } = arc { blocks[block] } else { flow };
    shape.arcs().zip(arcs).map(count).collect()
}

/// A function's arcs by their numbers, with a resume as an ordinary edge. The outside is the node after the last block.
struct Graph {
    ends: Vec<(usize, usize)>,
    /// For each node, without the exits of suspends.
    leaving: Vec<Vec<usize>>,
    entering: Vec<Vec<usize>>,
}

impl Graph {
    fn new(shape: &FunctionShape) -> Graph {
        let nodes = vec![Vec::new(); shape.blocks.len() + 1];
        let mut graph = Graph { ends: Vec::new(), leaving: nodes.clone(), entering: nodes };
        for (index, arc) in shape.arcs().enumerate() {
            let (from, to) = shape.ends(arc);
            let from = if let Arc::Edge { block, .. } = arc { block } else { from };
            graph.ends.push((from, to));
            if !shape.is_suspend(arc) {
                graph.leaving[from].push(index);
                graph.entering[to].push(index);
            }
        }
        graph
    }

    fn outside(&self) -> usize {
        self.leaving.len() - 1
    }

    /// The blocks, without the outside.
    fn reverse_postorder(&self) -> Vec<usize> {
        let mut is_seen = vec![false; self.leaving.len()];
        (is_seen[0], is_seen[self.outside()]) = (true, true);
        let (mut path, mut order) = (vec![(0, self.leaving[0].iter())], Vec::new());
        while let Some((block, arcs)) = path.last_mut() {
            match arcs.next().map(|&arc| self.ends[arc].1) {
                Some(next) if std::mem::replace(&mut is_seen[next], true) => {}
                Some(next) => path.push((next, self.leaving[next].iter())),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// A breadth-first tree from the outside: each block that it reaches, nearest first, with its arc and its parent.
    fn tree(&self, is_forward: bool) -> Vec<(usize, usize, usize)> {
        let mut is_seen = vec![false; self.leaving.len()];
        is_seen[self.outside()] = true;
        let (mut tree, mut next) = (vec![(self.outside(), 0, 0)], 0);
        while let Some(&(parent, ..)) = tree.get(next) {
            for &arc in if is_forward { &self.leaving[parent] } else { &self.entering[parent] } {
                let node = if is_forward { self.ends[arc].1 } else { self.ends[arc].0 };
                if !is_seen[node] {
                    is_seen[node] = true;
                    tree.push((node, arc, parent));
                }
            }
            next += 1;
        }
        tree.split_off(1)
    }
}

/// Carries the known counts forward, by the odds of the estimates, to the blocks and the arcs that have none.
fn guess(graph: &Graph, evidence: &Evidence) -> (Vec<f64>, Vec<f64>) {
    let count = |seen: Option<Seen>| seen.map(|seen| seen.count as f64);
    let of_block = |block: usize| count(*evidence.blocks.get(block)?);
    let known = |arc: usize| {
        let target = graph.ends[arc].1;
        count(evidence.arcs[arc]).or(of_block(target).filter(|_| graph.entering[target].len() == 1))
    };
    let estimate = |arc: &usize| evidence.estimates[*arc].max(f64::MIN_POSITIVE);
    let (mut blocks, mut arcs) = (vec![0.0; evidence.blocks.len()], vec![None; graph.ends.len()]);
    arcs[0] = known(0).or(Some(0.0));
    for block in graph.reverse_postorder() {
        let entering = &graph.entering[block];
        let forward = || entering.iter().filter(|&&arc| arcs[arc].is_some());
        let trip_count = entering.iter().map(estimate).sum::<f64>() / forward().map(estimate).sum::<f64>();
        let count = of_block(block).unwrap_or(trip_count * forward().filter_map(|&arc| arcs[arc]).sum::<f64>());
        let leaving = &graph.leaving[block];
        let rest = (count - leaving.iter().filter_map(|&arc| known(arc)).sum::<f64>()).max(0.0);
        let open: f64 = leaving.iter().filter(|&&arc| known(arc).is_none()).map(estimate).sum();
        leaving.iter().for_each(|arc| arcs[*arc] = known(*arc).or(Some(rest * (estimate(arc) / open))));
        blocks[block] = count;
    }
    (blocks, arcs.into_iter().map(|guess| guess.unwrap_or(0.0)).collect())
}

/// A loop may have thousands of samples and the code before it none. This adds one run from the entry to an exit through
/// each such island.
pub fn connect(shape: &FunctionShape, arcs: &mut [u64]) {
    let graph = Graph::new(shape);
    let (from_entry, to_exit) = (graph.tree(true), graph.tree(false));
    let (mut islands, mut is_reached) = (vec![0u64; graph.leaving.len()], vec![false; graph.leaving.len()]);
    for start in std::iter::once(graph.outside()).chain(from_entry.iter().map(|&(block, ..)| block)) {
        let taken =
            |node: usize| graph.leaving[node].iter().filter(|&&arc| arcs[arc] > 0).map(|&arc| graph.ends[arc].1);
        if is_reached[start] || taken(start).next().is_none() {
            continue;
        }
        islands[start] = 1;
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_reached[node], true) {
                pending.extend(taken(node));
            }
        }
    }
    let is_resume: Vec<bool> = std::iter::once(false).chain(shape.arcs().map(|arc| shape.is_suspend(arc))).collect();
    for tree in [from_entry, to_exit] {
        let mut runs = islands.clone();
        for &(block, arc, parent) in tree.iter().rev() {
            runs[parent] += runs[block];
            // A resume comes just after the exit of its suspend, which must grow with it.
            for count in &mut arcs[arc - usize::from(is_resume[arc])..=arc] {
                *count = count.saturating_add(runs[block]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::shape::BlockShape;

    /// The blocks' counts after inference, from each one's successors and what was seen of it.
    fn inferred(blocks: &[(&[u32], Option<u64>)]) -> Vec<u64> {
        let block = |&(successors, _): &(&[u32], _)| BlockShape { successors: successors.into(), ..Default::default() };
        let shape = FunctionShape { blocks: blocks.iter().map(block).collect(), ..Default::default() };
        let seen = blocks.iter().map(|(_, count)| count.map(|count| Seen::new(count, 1))).collect();
        let mut arcs = infer(&shape, &Evidence { blocks: seen, ..Evidence::none(&shape) });
        connect(&shape, &mut arcs);
        shape.block_counts(&arcs)
    }

    #[test]
    fn an_unknown_arm_takes_what_is_left() {
        assert_eq!(inferred(&[(&[1, 2], Some(100)), (&[3], Some(30)), (&[3], None), (&[], None)]), [100, 30, 70, 100]);
    }

    #[test]
    fn two_unknown_arms_share_the_flow() {
        assert_eq!(inferred(&[(&[1, 2], Some(100)), (&[3], None), (&[3], None), (&[], None)]), [100, 50, 50, 100]);
    }

    #[test]
    fn a_missed_block_on_the_only_path_is_filled_in() {
        let chain = [(&[1][..], Some(90)), (&[2], Some(0)), (&[3], Some(90)), (&[], Some(90))];
        assert_eq!(inferred(&chain), [67; 4]);
    }

    #[test]
    fn a_loop_with_no_samples_before_it_is_entered_once() {
        let blocks = [(&[1][..], Some(0)), (&[2, 3], Some(500)), (&[1], Some(500)), (&[], Some(0))];
        assert_eq!(inferred(&blocks), [1, 501, 500, 1]);
    }

    #[test]
    fn a_long_function_balances_within_the_limit_on_effort() {
        let successors: Vec<Vec<u32>> =
            (0..6000).map(|block| if block % 2 == 0 { vec![block + 1, block + 2] } else { vec![block + 1] }).collect();
        let seen = |block: usize| if block.is_multiple_of(2) { (block != 3000).then_some(1000) } else { Some(7) };
        let blocks: Vec<_> = (0..=6000).map(|at| (successors.get(at).map_or(&[][..], |it| it), seen(at))).collect();
        assert_eq!(inferred(&blocks)[2999..3002], [7, 1000, 7]);
    }
}
