//! Tail duplication: copies short, hot paths, so that each way into them has its own.
//!
//! ```text
//! add:  …                             add:  …
//!       jmp  next                           movzx eax, byte [rbx]
//! sub:  …                     =>            cmp  eax, 5
//! next: movzx eax, byte [rbx]               jl   low
//!       cmp  eax, 5                         jmp  high
//!       jl   low                      sub:  …
//! ```
//!
//! Before allocation this would give a loop many headers, and the allocator many more joins. Sound because a copy is the same
//! instructions with the same successors.

use super::code::{Block, Code, Exit, is_call};
use super::frame::needs_frame;
use super::jumps::drop_unreachable;

/// A jump must run this often for each call of its function, and be this share of its hottest block.
const LEAST_PER_CALL: f64 = 0.1;
const LEAST_SHARE: f64 = 1.0 / 32.0;
/// The most blocks of one copied path.
const MAX_BLOCKS: usize = 6;
/// A path is followed past a branch that goes one way with these odds.
const LIKELY: f64 = 0.9;
/// The share of its calls that a function must finish without a frame, for those paths to be copied.
const LEAST_FRAMELESS: f64 = 0.2;

fn size(block: &Block) -> usize {
    block.insts.len() + usize::from(matches!(block.exit, Exit::Branch(..)))
}

/// Adds a copy of a block, which takes so much of its count.
fn copy(code: &mut Code, block: usize, count: f64) -> usize {
    let original = &mut code.blocks[block];
    let copy = Block { count: count.min(original.count), ..original.clone() };
    original.count -= copy.count;
    code.blocks.push(copy);
    code.blocks.len() - 1
}

/// Puts in the place of each hot jump the code that it leads to, up to a branch that may go either way. The blocks are in
/// their order. No path is longer than `max_size`, and the function at most doubles.
pub fn replace_jumps(code: &mut Code, max_size: usize) {
    let peak = code.blocks.iter().map(|block| block.count).fold(0.0, f64::max);
    let least = (LEAST_SHARE * peak).max(LEAST_PER_CALL * code.blocks[0].count);
    let is_jump = |&index: &usize| matches!(code.blocks[index].exit, Exit::Jump(next) if next != index + 1);
    let mut jumps: Vec<usize> = (0..code.blocks.len()).filter(is_jump).collect();
    jumps.retain(|&index| code.blocks[index].count > least && !code.blocks[index].is_cold);
    jumps.sort_by(|&a, &b| code.blocks[b].count.total_cmp(&code.blocks[a].count));
    let mut room: usize = code.blocks.iter().map(size).sum();
    for from in jumps {
        let Some(path) = path_after(code, from, max_size.min(room)) else { continue };
        let mut last = from;
        for block in path {
            room -= size(&code.blocks[block]);
            let copied = copy(code, block, code.blocks[last].count_to(block));
            code.blocks[last].redirect(block, copied);
            last = copied;
        }
    }
}

/// The blocks that control usually passes after a jump, until it would have to jump anyway.
fn path_after(code: &Code, from: usize, mut room: usize) -> Option<Vec<usize>> {
    let (mut path, mut next) = (Vec::new(), code.blocks[from].successors()[0]);
    while path.len() < MAX_BLOCKS && next != from && !path.contains(&next) {
        let block = &code.blocks[next];
        room = room.checked_sub(size(block)).filter(|_| !block.insts.iter().any(|inst| is_call(&inst.x86)))?;
        path.push(next);
        let falls_to = |edge: &(usize, f64)| edge.0 == next + 1 && edge.1 >= LIKELY;
        match block.edges().find(falls_to) {
            Some((following, _)) if !matches!(block.exit, Exit::Table(_)) => next = following,
            _ => return Some(path),
        }
    }
    None
}

/// Gives the paths that return without needing a frame their own copies of the blocks that they share with the others, as
/// where recursion has become a loop. Shrink-wrapping can then leave them without one.
pub fn separate_frameless_paths(code: &mut Code, max_size: usize) {
    // How often each block runs before any that needs the frame. A loop on the way is taken to run once.
    let (order, mut early) = (code.reverse_postorder(), vec![0.0; code.blocks.len()]);
    let (mut is_frameless, entry_count) = (vec![false; code.blocks.len()], code.blocks[0].count);
    early[0] = entry_count;
    for &index in order.iter().filter(|&&index| !needs_frame(&code.blocks[index])) {
        let count = early[index];
        is_frameless[index] = count > LEAST_SHARE * entry_count;
        for (next, odds) in code.blocks[index].edges().filter(|_| count > LEAST_SHARE * entry_count) {
            early[next] += count * odds;
        }
    }
    let returns = |&index: &usize| is_frameless[index] && matches!(code.blocks[index].exit, Exit::Return);
    let (mut pending, mut region) = (Vec::from_iter(order.iter().copied().filter(returns)), Vec::new());
    let (share, predecessors) = (pending.iter().map(|&index| early[index]).sum::<f64>(), code.predecessors());
    while let Some(index) = pending.pop() {
        if std::mem::take(&mut is_frameless[index]) {
            region.push(index);
            pending.extend(&predecessors[index]);
        }
    }
    region.sort_unstable();
    let is_shared = region.iter().flat_map(|&it| &predecessors[it]).any(|from| region.binary_search(from).is_err());
    let total: usize = region.iter().map(|&index| size(&code.blocks[index])).sum();
    let needs_one_later = code.blocks.iter().any(|block| !block.is_cold && needs_frame(block));
    if share <= LEAST_FRAMELESS * entry_count || !needs_one_later || total > max_size {
        return;
    }
    let mut copies = region.clone();
    for (copied, &index) in copies.iter_mut().zip(&region).skip(1).filter(|_| is_shared) {
        *copied = copy(code, index, early[index]);
    }
    for &copied in &copies {
        for next in code.blocks[copied].distinct_successors() {
            match region.binary_search(&next) {
                Ok(position) => code.blocks[copied].redirect(next, copies[position]),
                // The frame is made on the way out, which takes a block if there are other ways to the same place.
                Err(_) if is_shared || predecessors[next].len() > 1 => code.split_edge(copied, next, Vec::new()),
                Err(_) => {}
            }
        }
    }
    drop_unreachable(code);
}
