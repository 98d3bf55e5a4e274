//! The heaviest spanning tree of a graph, by Kruskal's method.

use super::UnionFind;

/// For each arc, given by its ends and its weight, whether it is in the tree. Of equal arcs the earlier is preferred.
pub fn spanning_tree(nodes: usize, arcs: &[(usize, usize, f64)]) -> Vec<bool> {
    let mut heaviest_first = Vec::from_iter(0..arcs.len());
    heaviest_first.sort_by(|&a, &b| arcs[b].2.total_cmp(&arcs[a].2));
    let (mut joined, mut is_in_tree) = (UnionFind::new(nodes), vec![false; arcs.len()]);
    for index in heaviest_first {
        let (from, to, _) = arcs[index];
        is_in_tree[index] = joined.find(from) != joined.find(to);
        joined.union(from, to);
    }
    is_in_tree
}
