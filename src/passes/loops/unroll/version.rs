//! Loop versioning: plans which of a loop's tests and loads its guard can take over, by following its first iteration.
//!
//! A test that the loop does not change is made once. One that compares induction variables holds for a trip count.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Candidate;
use super::bounds::Bounds;
use super::guard::{Guard, GuardStep};
use crate::analysis::{
    Aliases, Guards, Location, LoopWrites, Recurrence, Site, Speculation, TripCount, is_always_safe,
};
use crate::decide::Knobs;
use crate::ir::{Binary, Block, Fault, Flow, Function, Inst, Op, Type, Value, inverse};

/// A loop with no more iterations than this ahead of it skips the rest of its guard.
pub const SHORT: i64 = 6;

#[derive(Clone, Default)]
pub struct Versioning {
    pub guard: Guard,
    /// What the fast loop leaves out, and how many of those are checks.
    pub dropped: FxHashSet<Site>,
    pub checks: usize,
    /// The edge that each settled branch takes.
    pub settled: FxHashMap<Block, usize>,
    /// The blocks that every iteration of the fast loop passes.
    pub trace: Vec<Block>,
    /// A check or branch of the trace so far stays in the loop, so the loads that may depend on it must too.
    pub keeps_a_test: bool,
    /// What the loop defines and the guard does not.
    varying: FxHashSet<Value>,
}

impl Versioning {
    pub(super) fn plan(function: &mut Function, of: &Candidate, facts: &Facts) -> Versioning {
        let mut attempt = |early_reads: Option<Vec<[Value; 2]>>| {
            let mut planner = Planner::new(function, of, facts, early_reads);
            planner.follow_first_iteration();
            planner.keep_buffers_apart().then_some(planner.plan)
        };
        attempt(Some(Vec::new())).or_else(|| attempt(None)).expect("a plan that hopes for nothing holds")
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.varying.contains(&value)
    }

    pub(super) fn recurrence(&self, function: &Function, of: &Candidate, value: Value) -> Option<Recurrence> {
        of.induction.recurrence(value, of.form, |it| self.is_invariant(it)).filter(|_| function.ty(value) == Type::Int)
    }
}

/// What is known of the whole function.
pub(super) struct Facts<'a> {
    pub aliases: Aliases<'a>,
    pub speculation: Speculation<'a>,
    pub knobs: &'a Knobs,
}

struct Planner<'a> {
    function: &'a mut Function,
    of: &'a Candidate<'a>,
    facts: &'a Facts<'a>,
    plan: Versioning,
    writes: LoopWrites,
    comparisons: FxHashMap<Value, (Binary, Value, Value)>,
    bounds: Bounds,
    /// Each buffer that the guard reads, with one that the loop sets and that must be another. `None` if no such read is
    /// allowed.
    early_reads: Option<Vec<[Value; 2]>>,
}

impl<'a> Planner<'a> {
    fn new(
        function: &'a mut Function,
        of: &'a Candidate,
        facts: &'a Facts,
        early_reads: Option<Vec<[Value; 2]>>,
    ) -> Planner<'a> {
        let (mut plan, mut comparisons) = (Versioning::default(), FxHashMap::default());
        for data in of.form.blocks.iter().map(|&block| &function.blocks[block]) {
            plan.varying.extend(data.definitions());
            for inst in &data.insts {
                if let Op::Binary(op) = inst.op {
                    comparisons.insert(inst.results[0], (op, inst.args[0], inst.args[1]));
                }
            }
        }
        let writes = LoopWrites::new(function, &of.form.blocks, &facts.aliases);
        Planner { function, of, facts, plan, writes, comparisons, bounds: Bounds::default(), early_reads }
    }

    fn follow_first_iteration(&mut self) {
        self.skip_if_short();
        let mut block = self.of.form.header;
        loop {
            self.plan.trace.push(block);
            for index in 0..self.function.blocks[block].insts.len() {
                let inst = self.function.blocks[block].insts[index].clone();
                if self.settles(&inst) {
                    self.plan.dropped.insert(Site { block, index });
                }
            }
            let next = self.follow_terminator(block);
            if block == self.of.back.from {
                return self.bounds.settle(self.function, &mut self.plan.guard);
            }
            block = next;
        }
    }

    /// Only a guess, so it need not be exact.
    fn skip_if_short(&mut self) {
        let (latch, back) = (&self.function.blocks[self.of.back.from].terminator, self.of.back);
        if latch.flow == Flow::Branch
            && let Some(passes) = self.trip_count(latch.args[0], back.edge == 0)
        {
            let short = passes.speed.scaled(SHORT);
            self.plan.guard.require(self.function, Binary::Lt, &short, &passes.gap.plus_constant(2));
        }
    }

    /// Says whether the fast loop can do without the instruction.
    fn settles(&mut self, inst: &Inst) -> bool {
        if let Op::Check(fault) = inst.op {
            let is_settled = (fault == Fault::Index && self.gathers(inst)) || self.test(inst.args[0], true, false);
            self.plan.keeps_a_test |= !is_settled;
            self.plan.checks += usize::from(is_settled);
            return is_settled;
        }
        let guards = if self.plan.keeps_a_test { Guards::Any } else { Guards::None };
        let moves = inst.args.iter().all(|&arg| self.plan.is_invariant(arg))
            && self.facts.speculation.can_run_early(self.function, inst, guards, self.of.form.preheader)
            && Location::loaded_by(inst).is_none_or(|location| self.keeps_its_value(location));
        if moves {
            if !is_always_safe(self.function, inst) {
                self.bounds.settle(self.function, &mut self.plan.guard);
            }
            inst.results.iter().for_each(|result| _ = self.plan.varying.remove(result));
            self.plan.guard.steps.push(GuardStep::Run(inst.clone()));
        }
        moves
    }

    /// Files a bounds check of an induction variable with the others.
    fn gathers(&mut self, check: &Inst) -> bool {
        let (condition, index, length) = (check.args[0], check.args[1], check.args[2]);
        if self.comparisons.get(&condition) == Some(&(Binary::ULt, index, length))
            && self.plan.is_invariant(length)
            && let Some(passes) = self.trip_count(condition, true)
            && let Some(index) = self.plan.recurrence(self.function, self.of, index)
        {
            self.bounds.add(index, passes.first[1].clone());
            return true;
        }
        false
    }

    /// An element that the loop may set still keeps its value, if the guard finds that it is in another buffer.
    fn keeps_its_value(&mut self, location: Location) -> bool {
        let Some(stores) = self.writes.stores_to(self.function, location, &self.facts.aliases) else { return false };
        if let (Some(reads), Some(_)) = (&mut self.early_reads, location.index) {
            reads.extend(stores.iter().map(|store| [location.base, store.base]));
            return true;
        }
        stores.is_empty()
    }

    /// Two buffers are one and the same, or do not overlap at all.
    fn keep_buffers_apart(&mut self) -> bool {
        for [read, written] in self.early_reads.take().unwrap_or_default() {
            if written == read || !self.plan.is_invariant(written) {
                return false;
            }
            let differ = self.plan.guard.binary(self.function, Binary::Ne, read, written);
            self.plan.guard.steps.push(GuardStep::Require(differ, true));
        }
        true
    }

    /// Gives the next block that every iteration passes.
    fn follow_terminator(&mut self, block: Block) -> Block {
        let (terminator, blocks) = (self.function.blocks[block].terminator.clone(), &self.of.form.blocks);
        let stays = |edge: &usize| blocks.contains(&terminator.edges[*edge].target);
        let staying: Vec<usize> = (0..terminator.edges.len()).filter(stays).collect();
        let usual = self.facts.knobs.unroll_usual_share * terminator.outflow();
        let taken = match (&terminator.flow, &staying[..]) {
            (Flow::Jump, _) => return terminator.edges[0].target,
            (Flow::Branch, &[only]) => Some(only),
            (Flow::Branch, _) if self.plan.is_invariant(terminator.args[0]) => {
                staying.iter().copied().find(|&edge| terminator.edges[edge].count >= usual)
            }
            _ => None,
        };
        if let Some(edge) = taken
            && self.test(terminator.args[0], edge == 0, block == self.of.back.from)
        {
            self.plan.settled.insert(block, edge);
            return terminator.edges[edge].target;
        }
        self.plan.keeps_a_test = true;
        if let [only] = staying[..] {
            return terminator.edges[only].target;
        }
        let position = |block| blocks.iter().position(|&member| member == block);
        self.of.spine.iter().copied().find(|&later| position(later) > position(block)).unwrap_or(block)
    }

    /// Makes the guard answer for a test, if it can. The iteration in which the last test fails is whole, and so counts.
    fn test(&mut self, condition: Value, holds: bool, is_last: bool) -> bool {
        if self.plan.is_invariant(condition) {
            self.plan.guard.steps.push(GuardStep::Require(condition, holds));
            return true;
        }
        let Some(passes) = self.trip_count(condition, holds) else { return false };
        self.plan.guard.limit(self.function, &passes, is_last.into());
        true
    }

    fn trip_count(&self, condition: Value, holds: bool) -> Option<TripCount> {
        let &(op, a, b) = self.comparisons.get(&condition)?;
        let (op, a, b) = if holds { (op, a, b) } else { inverse(op, a, b)? };
        let recurrence = |value| self.plan.recurrence(self.function, self.of, value);
        TripCount::new(op, &recurrence(a)?, &recurrence(b)?)
    }
}
