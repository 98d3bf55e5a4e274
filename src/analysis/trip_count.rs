//! Trip counts: for how many iterations does a comparison of two induction variables hold?

use super::{Affine, Definitions, Induction, Loop, Recurrence};
use crate::ir::{Binary, Block, Flow, Function, Op, Type, inverse};

/// If `first[0] op first[1]` holds and `speed` is positive, the comparison holds for `gap / speed + 1` iterations, and
/// perhaps more. All of that is unsigned, and the sum may wrap to 0.
///
/// The two sides close the gap without passing each other, so each stays between the first values, and neither wraps.
#[derive(Clone, Debug)]
pub struct TripCount {
    pub op: Binary,
    pub first: [Affine; 2],
    pub gap: Affine,
    pub speed: Affine,
}

impl TripCount {
    /// `None` if the two do not plainly approach the point where the comparison fails.
    pub fn new(op: Binary, a: &Recurrence, b: &Recurrence) -> Option<TripCount> {
        use Binary::{Le, Lt, Ne, ULe, ULt};
        let is_strict = matches!(op, Lt | ULt | Ne);
        let between = |low: &Affine, high: &Affine| high.minus(low).plus_constant(-i64::from(is_strict));
        let (upward, downward) = (between(&a.first, &b.first), between(&b.first, &a.first));
        let (gap, speed) = match (op, a.step.as_constant(), b.step.as_constant()) {
            (Lt | Le | ULt | ULe, Some(up @ 0..), Some(down @ ..=0)) => {
                (upward, Affine::constant(up.checked_sub(down)?))
            }
            (Lt | Le | ULt | ULe, None, Some(0)) => (upward, a.step.clone()),
            (Lt | Le | ULt | ULe, Some(0), None) => (upward, b.step.scaled(-1)),
            (Ne, Some(1), Some(0)) | (Ne, Some(0), Some(-1)) => (upward, Affine::constant(1)),
            (Ne, Some(-1), Some(0)) | (Ne, Some(0), Some(1)) => (downward, Affine::constant(1)),
            // A falling index is in bounds until it passes 0.
            (ULt | ULe, Some(down @ ..0), Some(0)) => (a.first.clone(), Affine::constant(down.checked_neg()?)),
            _ => return None,
        };
        (speed.as_constant() != Some(0)).then(|| TripCount {
            op,
            first: [a.first.clone(), b.first.clone()],
            gap,
            speed,
        })
    }

    /// The number of iterations, if it is known but for whether the first one passes.
    pub fn as_constant(&self) -> Option<u64> {
        let [a, b] = self.first.each_ref().map(Affine::as_constant);
        if a.zip(b).is_some_and(|(a, b)| self.op.eval(a as u64, b as u64) == Some(0)) {
            return Some(0);
        }
        (self.gap.as_constant()? as u64 / self.speed.as_constant()? as u64).checked_add(1)
    }
}

/// The blocks that every iteration passes and whose tests end the loop at a known point, each with how often it is passed.
pub fn counted_exits(function: &Function, definitions: &Definitions, of: &Loop) -> Vec<(Block, TripCount)> {
    let cfg = function.cfg();
    let (loops, induction) = (cfg.loops(), Induction::new(function, definitions, of));
    let is_invariant = |value| definitions.block(value).is_none_or(|home| !loops.contains(of.header, home));
    let by_test = |&block: &Block| {
        let terminator = Some(&function.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
        let test = definitions.inst(terminator.args[0])?;
        let (Op::Binary(op), &[a, b]) = (test.op, &test.args[..]) else { return None };
        let leaving = terminator.edges.iter().position(|edge| !loops.contains(of.header, edge.target))?;
        let (op, a, b) = if leaving == 1 { (op, a, b) } else { inverse(op, a, b)? };
        let recurrence = |it| induction.recurrence(it, of, is_invariant).filter(|_| function.ty(it) == Type::Int);
        Some((block, TripCount::new(op, &recurrence(a)?, &recurrence(b)?)?))
    };
    let is_always_passed =
        |block: &&Block| of.back_edges.iter().all(|back| cfg.dominators().dominates(**block, back.from));
    of.blocks.iter().filter(is_always_passed).filter_map(by_test).collect()
}
