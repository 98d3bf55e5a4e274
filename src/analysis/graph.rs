//! The strongly connected components of a graph, by Tarjan's method with an explicit stack.

pub struct Components {
    /// The nodes of each component. A component comes after all that it points to.
    pub members: Vec<Vec<usize>>,
    component: Vec<usize>,
    cyclic: Vec<bool>,
}

const UNSEEN: usize = usize::MAX;

impl Components {
    pub fn new(successors: &[Vec<usize>]) -> Components {
        let mut found = Components { members: vec![], component: vec![UNSEEN; successors.len()], cyclic: vec![] };
        // A node's position in `open`, lowered to the earliest open node that it reaches.
        let mut low = vec![UNSEEN; successors.len()];
        let mut open = Vec::new();
        let mut path: Vec<(usize, usize, usize)> = Vec::new();
        for root in 0..successors.len() {
            let mut entering = (low[root] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    low[node] = open.len();
                    path.push((node, open.len(), 0));
                    open.push(node);
                }
                let Some(&mut (node, position, ref mut next)) = path.last_mut() else { break };
                match successors[node].get(*next) {
                    Some(&successor) if low[successor] == UNSEEN => entering = Some(successor),
                    Some(&successor) => {
                        *next += 1;
                        if found.component[successor] == UNSEEN {
                            low[node] = low[node].min(low[successor]);
                        }
                    }
                    None => {
                        path.pop();
                        if low[node] == position {
                            found.close(open.split_off(position), successors[node].contains(&node));
                        }
                    }
                }
            }
        }
        found
    }

    fn close(&mut self, members: Vec<usize>, has_self_edge: bool) {
        for &member in &members {
            self.component[member] = self.members.len();
        }
        self.cyclic.push(members.len() > 1 || has_self_edge);
        self.members.push(members);
    }

    pub fn is_in_cycle(&self, node: usize) -> bool {
        self.cyclic[self.component[node]]
    }

    /// Whether each reaches the other.
    pub fn share_cycle(&self, a: usize, b: usize) -> bool {
        self.component[a] == self.component[b] && self.is_in_cycle(a)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_come_after_what_they_point_to() {
        let found = Components::new(&[vec![1], vec![2], vec![1, 3], vec![], vec![4, 0]]);
        assert_eq!(found.members, [vec![3], vec![1, 2], vec![0], vec![4]]);
        assert_eq!((0..5).map(|node| found.is_in_cycle(node)).collect::<Vec<_>>(), [false, true, true, false, true]);
    }
}
