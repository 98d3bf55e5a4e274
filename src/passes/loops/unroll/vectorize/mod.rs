//! Loop vectorization (Allen and Kennedy, 1987): runs 2 to 16 iterations side by side, in 128-bit vectors.
//!
//! ```text
//! b1(i, n):                                   fast(i, counts):
//!     c = text_byte s, i                          c = wide text_byte s, i
//!     branch c == 10, b2, b3(n)       =>          m = i8x16 eq c, tens
//! b2: jump b3(n + 1)                              next = i8x16 sub counts, m
//! ```
//!
//! `flatten.rs` makes straight code of an iteration, `carried.rs` sets apart what depends on the iteration before,
//! `widths.rs` finds how narrow each integer may be, and `widen.rs` writes the vectors.
//!
//! Each instruction is done for all the iterations before the next is. That is sound because the guard sees to it that no
//! iteration touches an element which a later one has already set, and because only sums of integers and the like are
//! reordered. Floats round just as they did.

mod accumulate;
mod carried;
mod choices;
mod convert;
mod flatten;
mod operate;
mod overlap;
mod widen;
mod widths;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Candidate;
use super::build::Body;
use super::version::Versioning;
use crate::analysis::{Affine, Recurrence};
use crate::decide::{Reason, by_counts, figures};
use crate::ir::{Declarations, Function, Inst, Lanes, Op, Value, Wide};
use crate::passes::Local;
pub(super) use flatten::Straight;
use widen::Widener;
use widths::Widths;

/// A search that the profile finds shorter than this is over before its vectors are set up.
const SHORTEST_SEARCH: f64 = 6.0;

/// A loop whose iteration is straight code, and what is known of its values.
pub(super) struct Flat<'a> {
    pub of: &'a Candidate<'a>,
    pub decls: &'a Declarations,
    pub code: Straight,
    /// All that the iteration defines.
    pub varying: FxHashSet<Value>,
    /// For those of them that gain the same in every iteration.
    pub recurrences: FxHashMap<Value, Recurrence>,
}

impl<'a> Flat<'a> {
    /// The guard may get more to test.
    pub fn new(
        function: &mut Function,
        decls: &'a Declarations,
        of: &'a Candidate,
        plan: &mut Versioning,
    ) -> Result<Flat<'a>, Reason> {
        if plan.guard.iterations.is_none() {
            return Err("nothing says beforehand how long it may run: give it a counter with a fixed limit".into());
        }
        let code = flatten::flatten(function, of, plan)?;
        let results = code.insts.iter().flat_map(|inst| &inst.results);
        let varying: FxHashSet<Value> = code.params.iter().chain(results).copied().collect();
        let recurrence =
            |&it: &Value| Some((it, plan.recurrence(function, of, it).filter(|_| !plan.is_invariant(it))?));
        Ok(Flat { recurrences: varying.iter().filter_map(recurrence).collect(), of, decls, code, varying })
    }

    /// Whether every iteration adds the same to the profile counters, so that a trip count gives the sums.
    pub fn counts_evenly(&self) -> bool {
        self.code.counts.iter().all(|[_, amount]| !self.varying.contains(amount))
    }

    /// The first value of an index that gains this much in each iteration.
    pub fn start_of(&self, index: Value, step: i64) -> Option<&Affine> {
        self.recurrences.get(&index).filter(|it| it.step.as_constant() == Some(step)).map(|it| &it.first)
    }

    /// The access for several iterations at once, if their elements are adjacent.
    fn as_wide(&self, inst: &Inst) -> Option<(Wide, Lanes)> {
        let access = Wide::of(inst.op).filter(|it| it.field().is_none_or(|field| self.decls.is_dense(field)))?;
        self.start_of(inst.args[1], 1).filter(|_| !self.varying.contains(&inst.args[0]))?;
        Some((access, access.lanes(self.decls)?))
    }
}

pub(super) fn vectorize(
    function: &mut Function,
    local: &Local,
    mut flat: Flat,
    plan: &mut Versioning,
) -> Result<Body, Reason> {
    let mut split = carried::separate(function, &mut flat)?;
    choices::restore(function, &flat, &mut split.parallel, &mut plan.guard);
    let widths = Widths::new(function, local.machine, &flat, &split);
    if !widths.has_vectors() {
        return Err(
            match split.parallel.iter().any(|inst| matches!(inst.op, Op::Get(_) | Op::Set(_) | Op::TextByte)) {
                true => "its elements are not adjacent numbers: index arrays of numbers by a counter that rises by 1",
                false => "it has no array or string to take vectors from",
            }
            .into(),
        );
    }
    let lanes = widths.narrowest.count();
    let least = if flat.code.leaves.is_some() { SHORTEST_SEARCH } else { lanes.into() };
    if function.measured && flat.of.typical < least {
        let test = figures::compare(flat.of.typical, 1, least, false);
        return Err(by_counts(format!("it takes {test} iterations at a time")));
    }
    overlap::rule_out(function, &flat, &split.parallel, lanes, &mut plan.guard)?;
    widths.test_assumptions(function, &mut plan.guard);
    flatten::try_first_iteration(function, &flat, &split.parallel, &mut plan.guard);
    let scalar = flat.code.cost(function, local.machine, &flat.recurrences) * f64::from(lanes);
    let (body, cost) = Widener::new(function, local.machine, &flat, &widths, plan).write(&split)?;
    if f64::from(cost) >= scalar {
        let cause = match split.serial.is_empty() {
            true => "the target is slow at some of its operations; narrower elements or `--cpu native` may help",
            false => "each iteration needs a result of the one before, and only sums of integers may be reordered",
        };
        return Err(format!("{lanes} iterations would cost {cost} ≥ {} instructions: {cause}", scalar.floor()).into());
    }
    Ok(body)
}
