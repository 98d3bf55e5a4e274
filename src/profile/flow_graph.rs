//! A function's shape as a graph in which flow is conserved: what enters a node leaves it.

use super::shape::FunctionShape;

/// An edge of the flow graph, which has one more node that stands for everything outside the function.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Arc {
    Entry,
    /// Return, panic, tail call or suspend.
    Exit {
        block: usize,
    },
    /// The edge after a suspend comes from outside, since the coroutine may never be resumed.
    Edge {
        block: usize,
        index: usize,
    },
}

impl FunctionShape {
    /// Whether the arc is the exit of a suspend.
    pub fn is_suspend(&self, arc: Arc) -> bool {
        matches!(arc, Arc::Exit { block } if !self.blocks[block].successors.is_empty())
    }

    /// How often each block started, given the count of each arc.
    pub fn block_counts(&self, arcs: &[u64]) -> Vec<u64> {
        let mut blocks = vec![0u64; self.blocks.len()];
        for (arc, &count) in self.arcs().zip(arcs) {
            if let Some(block) = blocks.get_mut(self.ends(arc).1) {
                *block = block.saturating_add(count);
            }
        }
        blocks
    }

    pub fn arcs(&self) -> impl Iterator<Item = Arc> + '_ {
        let of_blocks = self.blocks.iter().enumerate().flat_map(|(block, shape)| {
            let exit = (shape.suspends || shape.successors.is_empty()).then_some(Arc::Exit { block });
            exit.into_iter().chain((0..shape.successors.len()).map(move |index| Arc::Edge { block, index }))
        });
        std::iter::once(Arc::Entry).chain(of_blocks)
    }

    /// The nodes that an arc leaves and enters. The outside is the node after the last block.
    pub fn ends(&self, arc: Arc) -> (usize, usize) {
        let outside = self.blocks.len();
        match arc {
            Arc::Entry => (outside, 0),
            Arc::Exit { block } => (block, outside),
            Arc::Edge { block, index } => {
                let shape = &self.blocks[block];
                (if shape.suspends { outside } else { block }, shape.successors[index] as usize)
            }
        }
    }
}
