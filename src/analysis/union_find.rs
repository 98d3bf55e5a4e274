//! Disjoint sets of numbers, by Tarjan's union-find.

#[derive(Default)]
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    /// Each number below `count` is in a set of its own.
    pub fn new(count: usize) -> UnionFind {
        UnionFind { parents: (0..count as u32).collect() }
    }

    /// Adds the next number, in a set of its own.
    pub fn add(&mut self) -> usize {
        self.parents.push(self.parents.len() as u32);
        self.parents.len() - 1
    }

    /// The member that stands for the whole set. Halves the path to it for next time.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    /// The first one's representative stands for both sets.
    pub fn union(&mut self, kept: usize, absorbed: usize) {
        let (kept, absorbed) = (self.find(kept), self.find(absorbed));
        self.parents[absorbed] = kept as u32;
    }
}
