//! What the passes on loops share: giving each a block to be entered from, and copying a turn.

use rustc_hash::FxHashMap;

use crate::analysis::Loops;
use crate::ir::{Block, BlockData, Cfg, Dominators, Edge, Flow, Function, Incoming, Terminator, Values};

/// Makes every loop's immediate dominator a block that only jumps to it. Says whether it added any.
pub fn add_preheaders(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut added = false;
    for &header in cfg.order().iter().filter(|&&block| loops.is_header(block)) {
        let entries: Vec<Incoming> =
            cfg.incoming(header).iter().copied().filter(|edge| !loops.contains(header, edge.from)).collect();
        if matches!(entries[..], [only] if function.blocks[only.from].terminator.flow == Flow::Jump) {
            continue;
        }
        let params: Values =
            function.blocks[header].params.clone().iter().map(|&p| function.add_value_like(p)).collect();
        let count = entries.iter().map(|&entry| function.edge(entry).count).sum();
        let preheader = function.add_block(&[]);
        function.blocks[preheader].terminator = Terminator::jump(Edge::new(header, &params).with_count(count));
        function.blocks[preheader].params = params;
        entries.iter().for_each(|&entry| function.edge_mut(entry).target = preheader);
        added = true;
    }
    added
}

/// Adds a copy of a loop's blocks, header first, in which going round leads to `next`. Gives the copy's header.
pub fn copy_turn(function: &mut Function, body: &[(Block, BlockData)], next: Block) -> Block {
    let header = body[0].0;
    let copies: FxHashMap<Block, Block> =
        body.iter().map(|(block, data)| (*block, function.blocks.push(data.clone()))).collect();
    for &copy in copies.values() {
        for edge in &mut function.blocks[copy].terminator.edges {
            edge.target = if edge.target == header { next } else { *copies.get(&edge.target).unwrap_or(&edge.target) };
        }
    }
    copies[&header]
}
