//! Gives a loop over `a..=b` a single exit test, as it is rotated.
//!
//! Lest its counter wrap, such a loop ends each iteration by testing that the counter is not yet `b`. Its top test can then
//! only fail on the way in, so the loop itself can do without it.

use crate::analysis::{Definitions, Induction, Loop};
use crate::ir::{Binary, Block, Builder, Flow, Function, Loops, Op, Value};

/// A loop that starts an iteration if `counter ≤ last`, and goes round with `counter + 1` if `counter ≠ last`; or the mirror.
pub struct Inclusive {
    latch: Block,
    next: Value,
    last: Value,
    step: i64,
}

impl Inclusive {
    pub fn find(function: &Function, definitions: &Definitions, loops: &Loops, of: &Loop) -> Option<Inclusive> {
        let staying_test = |block: Block, op: Binary| {
            let terminator = Some(&function.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
            let test = definitions.inst(terminator.args[0]).filter(|inst| inst.op == Op::Binary(op))?;
            (!loops.contains(of.header, terminator.edges[1].target)).then(|| [test.args[0], test.args[1]])
        };
        let back = of.back_edge()?;
        let (top, [counter, last]) = (staying_test(of.header, Binary::Le)?, staying_test(back.from, Binary::Ne)?);
        let index = function.blocks[of.header].params.iter().position(|&param| param == counter)?;
        let is_invariant = |value| definitions.block(value).is_none_or(|home| !loops.contains(of.header, home));
        let step =
            Induction::new(function, definitions, of).recurrence(counter, of, is_invariant)?.step.as_constant()?;
        let approaches = [(1, [counter, last]), (-1, [last, counter])].contains(&(step, top));
        (approaches && is_invariant(last)).then(|| Inclusive {
            latch: back.from,
            next: function.edge(back).args[index],
            last,
            step,
        })
    }

    /// Comparing the next value, and not the last one, spares the loop a register.
    pub fn test_at_end_only(&self, function: &mut Function, header: Block) {
        function.blocks[header].terminator.always_take(0);
        let pos = function.blocks[self.latch].terminator.pos;
        let mut builder = Builder::new(function, self.latch, pos);
        let end = builder.binary_int(Binary::Add, self.last, self.step);
        let has_more = builder.binary(Binary::Ne, self.next, end);
        function.blocks[self.latch].terminator.args[0] = has_more;
    }
}
