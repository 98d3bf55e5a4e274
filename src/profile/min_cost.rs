//! Minimum-cost circulation: the flow that is nearest to what was seen on each arc, among those that balance.
//!
//! Each arc starts with the flow that was seen on it, which costs nothing but leaves some nodes with a surplus and
//! others short. Successive shortest paths (Ahuja, Magnanti and Orlin, chapters 9 and 14) then move each surplus to
//! the nearest shortage. A potential on each node keeps costs from being negative, so Dijkstra's search finds the paths.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What is believed about a count, and how firmly.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    pub count: u64,
    /// The weights of the cost of going above it, and below.
    pub raise: u32,
    pub lower: u32,
}

impl Seen {
    pub fn new(count: u64, weight: u32) -> Seen {
        Seen { count, raise: weight, lower: weight }
    }
}

/// The cost of a flow is convex, and straight between these points: where each piece starts, in twelfths of the count
/// seen, and its slope. They follow the log-likelihood of a Poisson count, so that many arcs that must be equal settle
/// near their mean, and what was seen is much harder to deny than to exceed.
const PIECES: [(i128, i128); 8] = [(0, -700), (3, -170), (6, -60), (9, -14), (12, 14), (16, 40), (24, 65), (48, 100)];

/// The searches may look at this many arcs, and this many more for each arc of the network. That keeps the time linear.
const BASE_EFFORT: usize = 5_000_000;
const EFFORT_PER_ARC: usize = 100;

struct Arc {
    from: usize,
    to: usize,
    seen: Seen,
    flow: i128,
}

/// Along an arc, or against it, which takes flow off it.
#[derive(Clone, Copy)]
struct ResidualEdge {
    arc: usize,
    is_along: bool,
}

impl Arc {
    /// The cost of each unit of change in this direction, and how many units have that cost.
    fn offer(&self, is_along: bool) -> Option<(i128, i128)> {
        let start = |piece: usize| i128::from(self.seen.count) * PIECES[piece].0 / 12;
        let piece = (0..PIECES.len()).rfind(|&piece| start(piece) < self.flow + i128::from(is_along))?;
        let slope = PIECES[piece].1;
        let cost = slope * i128::from(if slope > 0 { self.seen.raise } else { self.seen.lower });
        Some(if !is_along {
            (-cost, self.flow - start(piece))
        } else if piece + 1 == PIECES.len() {
            (cost, i128::MAX)
        } else {
            (cost, start(piece + 1) - self.flow)
        })
    }

    /// The node that a step leaves, and the one that it reaches.
    fn ends(&self, is_along: bool) -> (usize, usize) {
        if is_along { (self.from, self.to) } else { (self.to, self.from) }
    }
}

#[derive(Clone, Default)]
struct Node {
    steps: Vec<ResidualEdge>,
    surplus: i128,
    potential: i128,
    /// In the current search: the best distance so far, and the last step of that path.
    reached: Option<(i128, Option<ResidualEdge>)>,
}

pub struct Network {
    nodes: Vec<Node>,
    arcs: Vec<Arc>,
    effort_left: usize,
}

impl Network {
    pub fn new(nodes: usize) -> Network {
        Network { nodes: vec![Node::default(); nodes], arcs: Vec::new(), effort_left: BASE_EFFORT }
    }

    pub fn add_arc(&mut self, from: usize, to: usize, seen: Seen) {
        let (arc, flow) = (self.arcs.len(), i128::from(seen.count));
        self.arcs.push(Arc { from, to, seen, flow });
        for (node, is_along, gain) in [(from, true, -flow), (to, false, flow)] {
            self.nodes[node].steps.push(ResidualEdge { arc, is_along });
            self.nodes[node].surplus += gain;
        }
        self.effort_left += EFFORT_PER_ARC;
    }

    /// The flow on each arc, in the order that they were added. If the effort runs out, some nodes do not balance.
    pub fn solve(mut self) -> Vec<u64> {
        for source in 0..self.nodes.len() {
            while self.nodes[source].surplus > 0 && self.effort_left > 0 {
                let path = self.path_to_shortage(source);
                self.send(source, &path);
            }
        }
        self.arcs.iter().map(|arc| arc.flow.try_into().unwrap_or(u64::MAX)).collect()
    }

    /// The steps of the cheapest path, last first. There is one, since the surplus can go back the way that it came.
    fn path_to_shortage(&mut self, source: usize) -> Vec<ResidualEdge> {
        let (mut frontier, mut touched) = (BinaryHeap::from([Reverse((0, source))]), vec![source]);
        self.nodes[source].reached = Some((0, None));
        let (length, sink) = loop {
            let Reverse((distance, node)) = frontier.pop().expect("some node is short");
            if self.nodes[node].surplus < 0 {
                break (distance, node);
            }
            if self.nodes[node].reached.is_some_and(|(best, _)| best < distance) {
                continue;
            }
            self.effort_left = self.effort_left.saturating_sub(self.nodes[node].steps.len());
            for index in 0..self.nodes[node].steps.len() {
                let step = self.nodes[node].steps[index];
                let Some((cost, _)) = self.arcs[step.arc].offer(step.is_along) else { continue };
                let next = self.arcs[step.arc].ends(step.is_along).1;
                let further = distance + cost + self.nodes[node].potential - self.nodes[next].potential;
                if self.nodes[next].reached.is_none_or(|(best, _)| further < best) {
                    self.nodes[next].reached = Some((further, Some(step)));
                    touched.push(next);
                    frontier.push(Reverse((further, next)));
                }
            }
        };
        let step_into = |node: usize| self.nodes[node].reached?.1;
        let path = std::iter::successors(step_into(sink), |step| step_into(self.arcs[step.arc].ends(step.is_along).0));
        let path = path.collect();
        // Only the nodes nearer than the sink change, so a short path costs little however large the network.
        for node in touched {
            if let Some((distance, _)) = self.nodes[node].reached.take() {
                self.nodes[node].potential -= (length - distance).max(0);
            }
        }
        path
    }

    fn send(&mut self, source: usize, path: &[ResidualEdge]) {
        let sink = self.arcs[path[0].arc].ends(path[0].is_along).1;
        let room = path.iter().filter_map(|step| self.arcs[step.arc].offer(step.is_along)).map(|(_, room)| room);
        let amount = room.fold(self.nodes[source].surplus.min(-self.nodes[sink].surplus), i128::min);
        for step in path {
            self.arcs[step.arc].flow += if step.is_along { amount } else { -amount };
        }
        self.nodes[source].surplus -= amount;
        self.nodes[sink].surplus += amount;
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const NODES: usize = 7;

    proptest! {
        /// A circulation is the cheapest exactly if no cycle of changes has a negative cost.
        #[test]
        fn the_flow_balances_and_no_cycle_improves_it(
            arcs in vec((0..NODES, 0..NODES, prop_oneof![0..4u64, 0..1_000_000u64], 1..50u32, 1..50u32), 0..20)
        ) {
            let mut network = Network::new(NODES);
            arcs.iter().for_each(|&(from, to, count, raise, lower)| network.add_arc(from, to, Seen { count, raise, lower }));
            let mut surplus = [0i128; NODES];
            let mut cheapest = [[i128::from(i64::MAX); NODES]; NODES];
            for (&(from, to, count, raise, lower), flow) in arcs.iter().zip(network.solve()) {
                let arc = Arc { from, to, seen: Seen { count, raise, lower }, flow: flow.into() };
                surplus[from] -= arc.flow;
                surplus[to] += arc.flow;
                for is_along in [true, false] {
                    let (from, to) = arc.ends(is_along);
                    cheapest[from][to] = cheapest[from][to].min(arc.offer(is_along).map_or(i128::MAX, |it| it.0));
                }
            }
            prop_assert_eq!(surplus, [0; NODES]);
            for (via, pair) in (0..NODES).flat_map(|via| (0..NODES * NODES).map(move |pair| (via, pair))) {
                let (from, to) = (pair / NODES, pair % NODES);
                cheapest[from][to] = cheapest[from][to].min(cheapest[from][via] + cheapest[via][to]);
            }
            prop_assert!((0..NODES).all(|node| cheapest[node][node] >= 0));
        }
    }

    #[test]
    fn arcs_in_a_ring_settle_on_the_firmest() {
        let mut network = Network::new(3);
        network.add_arc(0, 1, Seen::new(100, 50));
        network.add_arc(1, 2, Seen::new(0, 1));
        network.add_arc(2, 0, Seen::new(130, 1));
        assert_eq!(network.solve(), [100; 3]);
    }
}
