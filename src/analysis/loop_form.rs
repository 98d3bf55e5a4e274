//! The form that the passes on loops rely on: each loop is entered by one jump, from its preheader.

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Definitions, block_size};
use crate::ir::{Block, Cfg, Edge, Flow, Function, Incoming, Loops, Pos, Value};

/// Only this many levels of a nest are optimized, counted from the inside, so no block is looked at more often.
const MAX_HEIGHT: u32 = 6;

pub struct Loop {
    pub header: Block,
    pub preheader: Block,
    /// The edges from its latches to its header.
    pub back_edges: Vec<Incoming>,
    /// In reverse postorder, so the header is first.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
}

impl Loop {
    /// Each before the one around it. The function must be in loop form, which `passes/utils/loop_form.rs` makes.
    pub fn all(function: &Function) -> Vec<Loop> {
        let cfg = function.cfg();
        let loops = cfg.loops();
        let headers: Vec<Block> = cfg.order().iter().rev().copied().filter(|&block| loops.is_header(block)).collect();
        let mut heights: SecondaryMap<Block, u32> = SecondaryMap::new();
        let mut low = EntitySet::new();
        for &header in &headers {
            if let Some(outer) = loops.around(header).nth(1) {
                heights[outer] = heights[outer].max(heights[header] + 1);
            }
            if heights[header] < MAX_HEIGHT {
                low.insert(header);
            }
        }
        let mut members: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &block in cfg.order() {
            loops.around(block).take_while(|&header| low.contains(header)).for_each(|it| members[it].push(block));
        }
        let describe = |header: Block| {
            let (back_edges, entries): (Vec<Incoming>, Vec<Incoming>) =
                cfg.incoming(header).iter().partition(|edge| loops.contains(header, edge.from));
            let preheader = entries[0].from;
            assert!(entries.len() == 1 && function.blocks[preheader].terminator.flow == Flow::Jump, "not in loop form");
            let blocks = std::mem::take(&mut members[header]);
            Loop { header, preheader, back_edges, blocks, is_innermost: heights[header] == 0 }
        };
        headers.into_iter().filter(|&header| low.contains(header)).map(describe).collect()
    }

    pub fn entry(&self) -> Incoming {
        Incoming { from: self.preheader, edge: 0 }
    }

    pub fn entry_edge<'a>(&self, function: &'a Function) -> &'a Edge {
        function.edge(self.entry())
    }

    /// The back edge, if there is just one.
    pub fn back_edge(&self) -> Option<Incoming> {
        if let [only] = self.back_edges[..] { Some(only) } else { None }
    }

    pub fn is_latch(&self, block: Block) -> bool {
        self.back_edges.iter().any(|back| back.from == block)
    }

    pub fn size(&self, function: &Function) -> u32 {
        self.blocks.iter().map(|&block| block_size(&function.blocks[block])).sum()
    }

    pub fn makes_calls(&self, function: &Function) -> bool {
        self.blocks.iter().any(|&block| function.blocks[block].calls().next().is_some())
    }

    /// Each such site has one piece of memory, so the loop must not be copied.
    pub fn has_local_objects(&self, function: &Function) -> bool {
        self.blocks.iter().flat_map(|&block| &function.blocks[block].insts).any(|inst| inst.op.is_local())
    }

    /// This loop and those around it, from the inside, as far as they define none of the values. `all` is as [`Loop::all`] has it.
    pub fn around_without<'a>(
        &self,
        all: &'a [Loop],
        cfg: &Cfg,
        definitions: &Definitions,
        values: impl Iterator<Item = Value>,
    ) -> Vec<&'a Loop> {
        let homes = Vec::from_iter(values.filter_map(|value| definitions.block(value)));
        let headers =
            cfg.loops().around(self.header).take_while(|&it| !homes.iter().any(|&home| cfg.loops().contains(it, home)));
        let find =
            |header| all.binary_search_by_key(&Reverse(cfg.rank(header)), |it| Reverse(cfg.rank(it.header))).ok();
        headers.map_while(find).map(|index| &all[index]).collect()
    }

    /// How often the header runs.
    pub fn count(&self, function: &Function) -> f64 {
        self.entry_edge(function).count + self.back_edges.iter().map(|&back| function.edge(back).count).sum::<f64>()
    }

    /// That of the last test that can end it.
    pub fn position(&self, function: &Function, loops: &Loops) -> Pos {
        let leaves =
            |block: &&Block| function.blocks[**block].successors().any(|next| !loops.contains(self.header, next));
        let positions = self.blocks.iter().rev().filter(leaves).map(|&block| function.blocks[block].terminator.pos);
        positions.into_iter().find(|pos| pos.is_known()).unwrap_or(function.pos)
    }
}
