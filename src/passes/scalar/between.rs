//! Joins the tests of a range's two ends into one unsigned comparison.
//!
//! ```text
//!     branch 48 <= c, b1, b3              d = add c, -48
//! b1: branch c <= 57, b2, b3      =>      branch ule d, 9, b2, b3
//! ```
//!
//! Sound because what lies below the range wraps round to above it. So `0 <= x && x < n` is one comparison too, if `n`
//! is known not to be negative.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::analysis::{Interval, use_counts, visit_with_facts};
use crate::ir::{Binary, Block, Builder, Flow, Function, Inst, Op, Value};
use crate::passes::Local;

/// Two branches in a row that fail to the same place.
struct Tests {
    first: Block,
    /// The edge of the first that leads to the second.
    edge: usize,
    second: Block,
    /// The edge that the second takes if it does not fail.
    inside: usize,
    value: Value,
    range: Range,
}

enum Range {
    Fixed(Interval),
    /// From 0, and in this unsigned relation to a limit.
    UpTo(Binary, Value),
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let edges = function.blocks.keys().flat_map(|block| [(block, 0), (block, 1)]);
    let mut found: Vec<Tests> = edges.filter_map(|(block, edge)| find(function, block, edge)).collect();
    if found.is_empty() {
        return false;
    }
    keep_natural_limits(function, local, &mut found);
    let (cfg, uses, mut joined) = (function.cfg(), use_counts(function), EntitySet::new());
    for tests in found {
        if !joined.contains(tests.first)
            && !joined.contains(tests.second)
            && cfg.is_reachable(tests.first)
            && cfg.incoming(tests.second).len() == 1
            && uses[function.blocks[tests.second].terminator.args[0]] == 1
        {
            joined.extend([tests.first, tests.second]);
            join(function, tests);
        }
    }
    !joined.is_empty()
}

/// A limit is judged before the first test, since what that test proves holds for only some values.
fn keep_natural_limits(function: &Function, local: &Local, found: &mut Vec<Tests>) {
    let limit = |tests: &Tests| match tests.range {
        Range::UpTo(_, limit) => Some((function.blocks[tests.first].terminator.args[0], limit)),
        Range::Fixed(_) => None,
    };
    let limits: FxHashMap<Value, Value> = found.iter().filter_map(limit).collect();
    let mut natural = EntitySet::new();
    if !limits.is_empty() {
        visit_with_facts(function, local.decls, |facts, inst| {
            let is_natural = |test: &&Value| limits.get(test).is_some_and(|&limit| facts.range(limit).is_natural());
            natural.extend(inst.results.first().filter(is_natural).copied());
        });
    }
    found.retain(|tests| limit(tests).is_none_or(|(test, _)| natural.contains(test)));
}

fn join(function: &mut Function, Tests { first, edge, second, inside, value, range }: Tests) {
    let onward = function.blocks[second].terminator.edges[inside].clone();
    let terminator = &function.blocks[first].terminator;
    let outside = terminator.edges[1 - edge].clone().with_count((terminator.outflow() - onward.count).max(0.0));
    let pos = terminator.pos;
    let mut builder = Builder::new(function, first, pos);
    let is_inside = match range {
        Range::Fixed(Interval { low: i64::MIN, high }) => builder.binary_int(Binary::Le, value, high),
        Range::Fixed(Interval { low, high: i64::MAX }) => {
            let low = builder.function.int(low);
            builder.binary(Binary::Le, low, value)
        }
        Range::Fixed(range) => {
            let distance = builder.binary_int(Binary::Add, value, range.low.wrapping_neg());
            builder.binary_int(Binary::ULe, distance, range.high.wrapping_sub(range.low))
        }
        Range::UpTo(relation, limit) => builder.binary(relation, value, limit),
    };
    builder.branch(is_inside, onward, outside);
    function.blocks[second] = Default::default();
}

/// The block at the end of the edge must only test the same value again.
fn find(function: &Function, first: Block, edge: usize) -> Option<Tests> {
    let ((value, known), edges) = (taken_by(function, first, edge)?, &function.blocks[first].terminator.edges);
    let (second, outside) = (edges[edge].target, &edges[1 - edge]);
    let data = Some(&function.blocks[second]).filter(|data| data.insts.len() == 1 && data.params.is_empty())?;
    let failing = data.terminator.edges.iter().position(|it| it.target == outside.target && it.args == outside.args)?;
    let inside = usize::from(failing == 0);
    let range = match (taken_by(function, second, inside), ordering(function, second, inside)?) {
        (Some((again, other)), _) => {
            let range = Interval { low: known.low.max(other.low), high: known.high.min(other.high) };
            (again == value && range.low <= range.high).then_some(Range::Fixed(range))?
        }
        (None, (below, is_strict, limit)) => (below == value && known == Interval { low: 0, high: i64::MAX })
            .then_some(Range::UpTo(if is_strict { Binary::ULt } else { Binary::ULe }, limit))?,
    };
    Some(Tests { first, edge, second, inside, value, range })
}

/// What holds on this edge of a block that ends in a comparison: `below ≤ above`, and whether strictly.
fn ordering(function: &Function, block: Block, edge: usize) -> Option<(Value, bool, Value)> {
    let data = &function.blocks[block];
    let is_test = |inst: &&Inst| data.terminator.flow == Flow::Branch && inst.results == data.terminator.args;
    let test = data.insts.last().filter(is_test)?;
    let Op::Binary(op @ (Binary::Lt | Binary::Le)) = test.op else { return None };
    Some((test.args[edge], (op == Binary::Lt) == (edge == 0), test.args[1 - edge]))
}

/// The value that a block ends by comparing with a constant, and the range in which it takes this edge.
fn taken_by(function: &Function, block: Block, edge: usize) -> Option<(Value, Interval)> {
    let (below, is_strict, above) = ordering(function, block, edge)?;
    match (function.as_int(below), function.as_int(above)) {
        (Some(low), None) => Some((above, Interval { low: low.checked_add(is_strict.into())?, high: i64::MAX })),
        (None, Some(high)) => Some((below, Interval { low: i64::MIN, high: high.checked_sub(is_strict.into())? })),
        _ => None,
    }
}
