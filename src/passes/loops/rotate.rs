//! Loop rotation: a loop that tests at its top then takes one branch a turn, not two.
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
//! The edges from outside get a copy of the header, and the original is left as the loop's last block. Sound because a
//! copy does what its original does. The new header is sure to run once the loop is entered, which `licm` relies on.
//!
//! A loop over `a..=b` ends each turn by testing that its counter is not yet `b`. Its top test can then only fail on the
//! way in, so the original loses it.

use crate::analysis::{Definitions, block_size};
use crate::ir::{Binary, Block, Builder, Flow, Function, Incoming, Loops, Op, Value, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let loops = cfg.loops();
    let counts = function.block_counts();
    let (mut chosen, mut definitions) = (Vec::new(), None);
    for &header in cfg.order().iter().filter(|&&block| loops.is_header(block)) {
        let data = &function.blocks[header];
        let can_leave = |block| function.blocks[block].successors().any(|next| !loops.contains(header, next));
        let (latches, entries): (Vec<Incoming>, Vec<Incoming>) =
            cfg.incoming(header).iter().partition(|edge| loops.contains(header, edge.from));
        let inclusive = match latches[..] {
            [latch] => Inclusive::find(
                function,
                definitions.get_or_insert_with(|| Definitions::new(function)),
                loops,
                header,
                latch,
            ),
            _ => None,
        };
        if data.terminator.flow == Flow::Branch
            && can_leave(header)
            && (inclusive.is_some() || !latches.iter().any(|latch| can_leave(latch.from)))
            && block_size(data) <= local.knobs.rotate_size
            && !local.hotness.prefers_size(function, counts[header])
        {
            let leaving = data.successors().position(|next| !loops.contains(header, next));
            chosen.push((header, entries, leaving.expect("it can leave"), inclusive));
        }
    }
    // Last first, so that a header is copied with its edges already leading to the copies of later ones.
    for (header, entries, leaving, inclusive) in chosen.iter().rev() {
        let copy = function.blocks.push(function.blocks[*header].clone());
        entries.iter().for_each(|&entry| function.edge_mut(entry).target = copy);
        let entered = entries.iter().map(|&entry| function.edge(entry).count).sum();
        divide_counts(function, *header, copy, *leaving, entered);
        inclusive.iter().for_each(|inclusive| inclusive.test_at_end_only(function, *header));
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

/// A loop that starts a turn if `counter ≤ last`, and goes round with `counter + 1` if `counter ≠ last`; or the mirror.
struct Inclusive {
    latch: Block,
    next: Value,
    last: Value,
    step: i64,
}

impl Inclusive {
    fn find(
        function: &Function,
        definitions: &Definitions,
        loops: &Loops,
        header: Block,
        back: Incoming,
    ) -> Option<Inclusive> {
        let operands = |value: Value, op: Binary| {
            definitions.inst(value).filter(|inst| inst.op == Op::Binary(op)).map(|inst| [inst.args[0], inst.args[1]])
        };
        let test = |block: Block, op| {
            let terminator = Some(&function.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
            operands(terminator.args[0], op).filter(|_| !loops.contains(header, terminator.edges[1].target))
        };
        let (top, [counter, last]) = (test(header, Binary::Le)?, test(back.from, Binary::Ne)?);
        let index = function.blocks[header].params.iter().position(|&param| param == counter)?;
        let next = function.edge(back).args[index];
        let step =
            operands(next, Binary::Add).filter(|sum| sum[0] == counter).and_then(|sum| function.as_int(sum[1]))?;
        let is_fixed = definitions.block(last).is_none_or(|home| !loops.contains(header, home));
        (is_fixed && [(1, [counter, last]), (-1, [last, counter])].contains(&(step, top))).then_some(Inclusive {
            latch: back.from,
            next,
            last,
            step,
        })
    }

    /// Comparing the next value, and not the last one, spares the loop a register.
    fn test_at_end_only(&self, function: &mut Function, header: Block) {
        function.blocks[header].terminator.always_take(0);
        let pos = function.blocks[self.latch].terminator.pos;
        let mut builder = Builder::new(function, self.latch, pos);
        let end = builder.binary_int(Binary::Add, self.last, self.step);
        let has_more = builder.binary(Binary::Ne, self.next, end);
        function.blocks[self.latch].terminator.args[0] = has_more;
    }
}
