//! Joins the tests of a range's two ends into one unsigned comparison.
//!
//! ```text
//!     branch 48 <= c, b1, b3              d = add c, -48
//! b1: branch c <= 57, b2, b3      =>      branch ule d, 9, b2, b3
//! ```
//!
//! Sound because what lies below the range wraps round to above it.

use super::context::Local;
use crate::analysis::{Interval, use_counts};
use crate::ir::{Binary, Block, Builder, Cfg, Flow, Function, Op, Value};

pub fn run(function: &mut Function, _: &mut Local) -> bool {
    let mut tables = None;
    let mut changed = false;
    for (block, edge) in function.blocks.keys().flat_map(|block| [(block, 0), (block, 1)]) {
        let Some((second, inside, value, range)) = find(function, block, edge) else { continue };
        let (cfg, uses) = tables.get_or_insert_with(|| (Cfg::new(function), use_counts(function)));
        let test = &function.blocks[second].terminator;
        if !cfg.is_reachable(block) || cfg.incoming(second).len() != 1 || uses[test.args[0]] != 1 {
            continue;
        }
        let (onward, first) = (test.edges[inside].clone(), &function.blocks[block].terminator);
        let outside = first.edges[1 - edge].clone().with_count((first.outflow() - onward.count).max(0.0));
        let pos = first.pos;
        let mut builder = Builder::new(function, block, pos);
        let distance = builder.binary_int(Binary::Add, value, range.low.wrapping_neg());
        let is_inside = builder.binary_int(Binary::ULe, distance, range.high.wrapping_sub(range.low));
        builder.branch(is_inside, onward, outside);
        function.blocks[second] = Default::default();
        changed = true;
    }
    changed
}

/// The block at the end of the edge, if it only tests the same value again, and fails to the same place; then its other
/// edge, the value, and the range that takes both.
fn find(function: &Function, block: Block, edge: usize) -> Option<(Block, usize, Value, Interval)> {
    let ((value, first), edges) = (taken_by(function, block, edge)?, &function.blocks[block].terminator.edges);
    let (second, outside) = (edges[edge].target, &edges[1 - edge]);
    let data = Some(&function.blocks[second]).filter(|data| data.insts.len() == 1 && data.params.is_empty())?;
    let failing = data.terminator.edges.iter().position(|it| it.target == outside.target && it.args == outside.args)?;
    let (again, other) = taken_by(function, second, usize::from(failing == 0))?;
    let range = Interval { low: first.low.max(other.low), high: first.high.min(other.high) };
    (again == value && range.low <= range.high).then_some((second, 1 - failing, value, range))
}

/// The value that a block ends by comparing with a constant, and the range in which it takes this edge.
fn taken_by(function: &Function, block: Block, edge: usize) -> Option<(Value, Interval)> {
    let data = &function.blocks[block];
    let test =
        data.insts.last().filter(|it| data.terminator.flow == Flow::Branch && it.results == data.terminator.args)?;
    let Op::Binary(op @ (Binary::Lt | Binary::Le)) = test.op else { return None };
    let (below, above) = (test.args[edge], test.args[1 - edge]);
    let gap = i64::from((op == Binary::Lt) == (edge == 0));
    match (function.as_int(below), function.as_int(above)) {
        (Some(low), None) => Some((above, Interval { low: low.checked_add(gap)?, high: i64::MAX })),
        (None, Some(high)) => Some((below, Interval { low: i64::MIN, high: high.checked_sub(gap)? })),
        _ => None,
    }
}
