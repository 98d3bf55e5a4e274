//! What the passes on loops share: giving each a block to be entered from, copying a turn, and naming its place.

use rustc_hash::FxHashMap;

use crate::ir::{Block, BlockData, Edge, Flow, Function, Incoming, Loops, Pos, Terminator, Values};

/// Makes every loop's immediate dominator a block that only jumps to it. Says whether it added any.
pub fn add_preheaders(function: &mut Function) -> bool {
    let cfg = function.cfg();
    let loops = cfg.loops();
    let mut added = false;
    for &header in cfg.order().iter().filter(|&&block| loops.is_header(block)) {
        let entries: Vec<Incoming> =
            cfg.incoming(header).iter().copied().filter(|edge| !loops.contains(header, edge.from)).collect();
        if matches!(entries[..], [only] if function.blocks[only.from].terminator.flow == Flow::Jump) {
            continue;
        }
        let preheader = function.add_block(&[]);
        let args: Values = match entries[..] {
            // Parameters would hide the first values from the pass that asked for this.
            [only] => std::mem::take(&mut function.edge_mut(only).args),
            _ => {
                let params = function.blocks[header].params.clone();
                function.blocks[preheader].params = params.iter().map(|&it| function.add_value_like(it)).collect();
                function.blocks[preheader].params.clone()
            }
        };
        let count = entries.iter().map(|&entry| function.edge(entry).count).sum();
        function.blocks[preheader].terminator = Terminator::jump(Edge::new(header, &args).with_count(count));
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

/// A loop's position is that of the last test that can end it.
pub fn position(function: &Function, loops: &Loops, blocks: &[Block]) -> Pos {
    let leaves = |&&block: &&Block| function.blocks[block].successors().any(|next| loops.exits(block, next));
    let positions = blocks.iter().rev().filter(leaves).map(|&block| function.blocks[block].terminator.pos);
    positions.into_iter().find(|pos| pos.is_known()).unwrap_or(function.pos)
}
