//! Loop rotation: a loop that tests at its top then takes one branch an iteration, not two (Muchnick, 1997).
//!
//! ```text
//!     jump b1(0)                          c = lt 0, n
//! b1(i):                                  branch c, b2(0), b3
//!     c = lt i, n               =>    b2(i):
//!     branch c, b2, b3                    …
//! b2: …                                   c = lt next, n
//!     jump b1(next)                       branch c, b2(next), b3
//! ```
//!
//! The preheader gets a copy of the header, and the original is left as the loop's last block. Sound because a
//! copy does what its original does. The new header is sure to run once the loop is entered, which `licm` relies on.

use super::inclusive::Inclusive;
use crate::analysis::{Definitions, Loop, block_size};
use crate::ir::{Block, Flow, Function, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::{Region, share};

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    let (cfg, definitions, mut chosen) = (function.cfg(), Definitions::new(function), Vec::new());
    for it in loops {
        let exit_of =
            |block| function.blocks[block].successors().position(|next| !cfg.loops().contains(it.header, next));
        let header = &function.blocks[it.header];
        if header.terminator.flow == Flow::Branch
            && let Some(leaving) = exit_of(it.header)
            && block_size(header) <= local.knobs.rotate_size
            && !local.hotness.prefers_size(function, it.count(function))
        {
            let inclusive = Inclusive::find(function, &definitions, cfg.loops(), it);
            if inclusive.is_some() || it.back_edges.iter().all(|back| exit_of(back.from).is_none()) {
                chosen.push((it, leaving, inclusive));
            }
        }
    }
    for (it, leaving, inclusive) in &chosen {
        let copy = Region::of(function, &[it.header]).paste(function, 1.0, Some).block(it.header);
        function.edge_mut(it.entry()).target = copy;
        divide_counts(function, it.header, copy, *leaving, it.entry_edge(function).count);
        if let Some(inclusive) = inclusive {
            inclusive.test_at_end_only(function, it.header);
        }
    }
    if !chosen.is_empty() {
        restore_ssa(function);
    }
    !chosen.is_empty()
}

/// The counts do not say how often the loop was left at once. If `fold` finds that it never is, what was guessed here
/// would go round the loop and swell it, so the guess is low.
fn divide_counts(function: &mut Function, header: Block, copy: Block, leaving: usize, entered: f64) {
    const AT_ONCE: f64 = 1.0 / 16.0;
    let edges = &mut function.blocks[header].terminator.edges;
    let (left, stayed) = (edges[leaving].count, edges[1 - leaving].count);
    let at_once = (AT_ONCE * entered * share(left, left + stayed)).max(entered - stayed).min(left).min(entered);
    (edges[leaving].count, edges[1 - leaving].count) = (left - at_once, (stayed - (entered - at_once)).max(0.0));
    let edges = &mut function.blocks[copy].terminator.edges;
    (edges[leaving].count, edges[1 - leaving].count) = (at_once, entered - at_once);
}
