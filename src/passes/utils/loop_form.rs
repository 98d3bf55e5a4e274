//! Puts a function in [loop form](crate::analysis::Loop) for the time of one pass.

use crate::analysis::Loop;
use crate::ir::{Block, Edge, Flow, Function, Incoming, Terminator, Values};

/// Runs a pass on the function's loops, and says whether it changed anything. If it did not, the new preheaders are taken
/// out again, so making them is never a change.
pub fn in_loop_form(function: &mut Function, pass: impl FnOnce(&mut Function, &[Loop]) -> bool) -> bool {
    let cfg = function.cfg();
    if !cfg.order().iter().any(|&block| cfg.predecessors(block).any(|from| cfg.retreats(from, block))) {
        return false;
    }
    let (loops, blocks_before) = (cfg.loops(), function.blocks.len());
    let mut redirected: Vec<(Incoming, Edge)> = Vec::new();
    for &header in cfg.order().iter().filter(|&&block| loops.is_header(block)) {
        let entries: Vec<Incoming> =
            cfg.incoming(header).iter().copied().filter(|edge| !loops.contains(header, edge.from)).collect();
        if !matches!(entries[..], [only] if function.blocks[only.from].terminator.flow == Flow::Jump) {
            redirected.extend(entries.iter().map(|&entry| (entry, function.edge(entry).clone())));
            add_preheader(function, header, &entries);
        }
    }
    let changed = pass(function, &Loop::all(function));
    // Besides the preheaders, the pass may have drafted blocks that it did not use.
    if !changed && function.blocks.len() > blocks_before {
        redirected.into_iter().for_each(|(entry, edge)| *function.edge_mut(entry) = edge);
        function.remove_unreachable_blocks();
    }
    changed
}

fn add_preheader(function: &mut Function, header: Block, entries: &[Incoming]) {
    let preheader = function.add_block(&[]);
    let args: Values = match *entries {
        // Parameters would hide the first values from the pass.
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
}
