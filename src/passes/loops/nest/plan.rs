//! Works out which of a nest's checks its guard can answer for, and what that guard must test.

use rustc_hash::{FxHashMap, FxHashSet};

use super::guard::{Guard, Rows};
use crate::analysis::{
    Affine, Aliases, Definitions, Induction, Location, Loop, LoopWrites, Site, TripCount, is_always_safe,
};
use crate::ir::{Binary, Block, Cfg, Effect, Fault, Flow, Function, Inst, Op, Type, Value, inverse};

/// Steps and trip counts must be below this, and first values below the other. The sum for six loops cannot wrap.
const SMALL: i64 = 1 << 30;
const LARGE: i64 = 1 << 60;
const MAX_CHECKS: usize = 32;

#[derive(Default)]
pub struct Plan {
    pub guard: Guard,
    pub checks: Vec<Site>,
    /// A check in an innermost loop stays, which the guard of a smaller nest may take.
    pub has_missed_an_inner_check: bool,
}

/// A loop's last iteration.
#[derive(Clone, Copy)]
struct Last {
    number: Value,
    is_at_top: bool,
}

struct Planner<'a> {
    /// It gains the guard's values. `original` is the same without them.
    function: &'a mut Function,
    original: &'a Function,
    definitions: &'a Definitions<'a>,
    aliases: &'a Aliases<'a>,
    cfg: &'a Cfg,
    nest: &'a Loop,
    members: &'a [&'a Loop],
    induction: &'a Induction,
    writes: &'a LoopWrites,
    plan: Plan,
    /// The values of the nest that the guard works out too.
    hoisted: FxHashSet<Value>,
    /// By header.
    last: FxHashMap<Block, Option<Last>>,
    /// The least and the greatest of each form that has been asked for.
    extremes: FxHashMap<Affine, [Value; 2]>,
    /// Something so far may end the nest or skip the rest of an iteration, so no later load is known to be valid.
    has_kept_a_test: bool,
    may_look_at_rows: bool,
}

impl Plan {
    pub fn new(
        function: &mut Function,
        original: &Function,
        definitions: &Definitions,
        aliases: &Aliases,
        nest: &Loop,
        members: &[&Loop],
    ) -> Plan {
        let (cfg, induction) = (&*original.cfg(), &Induction::new(original, definitions, nest));
        let writes = &LoopWrites::new(original, &nest.blocks, aliases);
        let mut attempt = |may_look_at_rows| {
            let (plan, hoisted, last, extremes) = Default::default();
            let mut planner = Planner {
                function,
                original,
                definitions,
                aliases,
                cfg,
                nest,
                members,
                induction,
                writes,
                plan,
                hoisted,
                last,
                extremes,
                has_kept_a_test: false,
                may_look_at_rows,
            };
            let mut always: FxHashSet<Block> = FxHashSet::default();
            for &block in &nest.blocks {
                let is_always = planner.is_always_reached(block, &always);
                always.extend(is_always.then_some(block));
                planner.visit(block, is_always);
            }
            (planner.plan, planner.has_kept_a_test)
        };
        match attempt(true) {
            // A test in one iteration may be what shows that the next row exists.
            (plan, true) if plan.guard.looks_at_rows() => attempt(false).0,
            (plan, _) => plan,
        }
    }
}

impl<'a> Planner<'a> {
    fn is_invariant(&self, value: Value) -> bool {
        let is_outside = |home| !self.cfg.loops().contains(self.nest.header, home);
        self.definitions.block(value).is_none_or(is_outside) || self.hoisted.contains(&value)
    }

    fn loop_of(&self, block: Block) -> &'a Loop {
        let header = self.cfg.loops().around(block).next();
        self.members.iter().find(|it| Some(it.header) == header).expect("the block is in the nest")
    }

    /// Whether every iteration of every loop around it runs it. The test that skips an empty loop is left to the guard.
    fn is_always_reached(&mut self, block: Block, always: &FxHashSet<Block>) -> bool {
        let own = self.loop_of(block);
        if block == own.header {
            let is_reached = block == self.nest.header || always.contains(&own.preheader);
            // If an inner loop might not end, a load after it might never have been made.
            self.has_kept_a_test |= block != self.nest.header && (!is_reached || self.last_iteration(block).is_none());
            return is_reached;
        }
        let Some(parent) = self.cfg.dominators().parent(block).filter(|parent| always.contains(parent)) else {
            return false;
        };
        if own.back_edges.iter().all(|back| self.cfg.dominators().dominates(block, back.from)) {
            return true;
        }
        let terminator = &self.original.blocks[parent].terminator;
        let is_copy_of_latch = |it: &&Loop| {
            it.preheader == block
                && it.back_edge().is_some_and(|back| self.original.blocks[back.from].terminator.pos == terminator.pos)
        };
        let is_entered = self.members.iter().any(is_copy_of_latch)
            && self.cfg.incoming(block).len() == 1
            && terminator.flow == Flow::Branch
            && self.is_invariant(terminator.args[0]);
        if is_entered {
            self.plan.guard.require_that(terminator.args[0], terminator.edges[0].target == block);
        }
        is_entered
    }

    fn visit(&mut self, block: Block, is_always: bool) {
        let (data, own) = (&self.original.blocks[block], self.loop_of(block));
        for (index, inst) in data.insts.iter().enumerate() {
            if inst.op == Op::Check(Fault::Index) && is_always {
                if self.plan.checks.len() < MAX_CHECKS && self.answers_for(block, inst).is_some() {
                    self.plan.checks.push(Site { block, index });
                    continue;
                }
                self.plan.has_missed_an_inner_check |= own.is_innermost;
            }
            let is_valid = is_always_safe(self.original, inst) || (is_always && self.can_read(inst));
            if is_valid && inst.args.iter().all(|&arg| self.is_invariant(arg)) {
                self.plan.guard.run(inst.clone());
                self.hoisted.extend(&inst.results);
            }
            self.has_kept_a_test |= self.aliases.effects.may_stop(inst.op) || matches!(inst.op, Op::Call(_));
        }
        let leaves = data.successors().any(|next| !self.cfg.loops().contains(own.header, next));
        self.has_kept_a_test |= leaves && own.back_edge().is_none_or(|back| back.from != block);
    }

    /// Whether it is a load that the nest is sure to make, of a field that the nest does not write.
    fn can_read(&self, inst: &Inst) -> bool {
        let is_unwritten = |place: Location| {
            let class = self.aliases.effects.class(place.field);
            class.is_none_or(|class| !self.writes.classes.contains(class))
                && self.writes.stores.iter().all(|store| self.aliases.effects.class(store.field) != class)
        };
        !self.has_kept_a_test
            && inst.op.effect() == Effect::Reads
            && Location::loaded_by(inst).is_some_and(is_unwritten)
    }

    fn answers_for(&mut self, block: Block, check: &Inst) -> Option<()> {
        let [condition, index, length] = check.args[..] else { return None };
        self.definitions
            .inst(condition)
            .filter(|it| it.op == Op::Binary(Binary::ULt) && it.args[..] == [index, length])?;
        let form = self.induction.form(index);
        self.is_bounded(&form, block).then_some(())?;
        let length = if self.is_invariant(length) { length } else { self.shortest_row(block, length)? };
        for extreme in self.extremes_of(&form) {
            self.plan.guard.require(self.function, Binary::ULt, extreme, length);
        }
        // With a negative length, the two ends could lie either side of 0.
        let zero = self.function.int(0);
        self.plan.guard.require(self.function, Binary::Le, zero, length);
        Some(())
    }

    /// For the length of `rows[i]`, where `i` steps by one.
    fn shortest_row(&mut self, block: Block, length: Value) -> Option<Value> {
        let place = |value| self.definitions.inst(value).filter(|it| self.can_read(it)).and_then(Location::loaded_by);
        let outer = place(length).filter(|_| self.may_look_at_rows)?;
        let (element, inner) =
            if outer.index.is_some() { (outer, None) } else { (place(outer.base)?, Some(outer.field)) };
        let form = self.induction.form(element.index?);
        let mut stepping = form.terms().iter().filter(|(term, _)| term.iterations.is_some());
        let steps_by_one = stepping.next().is_some_and(|(term, by)| term.factors.is_empty() && by.unsigned_abs() == 1);
        (steps_by_one && stepping.next().is_none() && self.is_invariant(element.base) && self.is_bounded(&form, block))
            .then_some(())?;
        let (indexes, result) = (self.extremes_of(&form), self.function.add_value(Type::Int));
        self.plan.guard.find_shortest(Rows { result, buffer: element.base, indexes, path: (element.field, inner) });
        Some(result)
    }

    /// Whether all that changes in it is the iterations of counted loops round this block.
    fn is_bounded(&mut self, form: &Affine, block: Block) -> bool {
        let mut headers = form.terms().iter().filter_map(|it| it.0.iterations);
        form.values().all(|value| self.is_invariant(value))
            && headers.all(|header| {
                self.cfg.loops().contains(header, block)
                    && self.last_iteration(header).is_some_and(|last| !last.is_at_top || block != header)
            })
    }

    /// Of a form that is bounded. The guard requires that nothing wraps, so they are true integers.
    fn extremes_of(&mut self, form: &Affine) -> [Value; 2] {
        if let Some(&known) = self.extremes.get(form) {
            return known;
        }
        let (mut rest, mut extents) = (form.clone(), Vec::new());
        while let Some(header) = rest.terms().iter().find_map(|it| it.0.iterations) {
            let split = rest.split(header);
            let step = self.plan.guard.within(self.function, &split.step, -SMALL, SMALL);
            let last = self.last[&header].expect("the form is bounded").number;
            extents.push((self.plan.guard.binary(self.function, Binary::Mul, step, last), split.step.as_constant()));
            rest = split.first;
        }
        let (guard, function) = (&mut self.plan.guard, &mut *self.function);
        let first = guard.within(function, &rest, -LARGE, LARGE);
        let ends = [(Binary::Min, -1), (Binary::Max, 1)].map(|(op, sign)| {
            let toward = extents.iter().filter(|it| it.1.is_none_or(|step| step.signum() == sign));
            toward.fold(first, |sum, &(extent, step)| {
                let extent = if step.is_some() { extent } else { guard.binary_int(function, op, extent, 0) };
                guard.binary(function, Binary::Add, sum, extent)
            })
        });
        *self.extremes.entry(form.clone()).or_insert(ends)
    }

    /// Counting from 0, for a loop that ends after the same number of iterations each time. If its test is at the top, the
    /// header runs once more than that.
    fn last_iteration(&mut self, header: Block) -> Option<Last> {
        if !self.last.contains_key(&header) {
            self.last.insert(header, None);
            let (of, mut found) = (self.loop_of(header), None);
            for (test, is_at_top) in of.back_edge().into_iter().flat_map(|back| [(back.from, false), (header, true)]) {
                found = found.or_else(|| Some(Last { number: self.count_iterations(of, test, is_at_top)?, is_at_top }));
            }
            self.last.insert(header, found);
        }
        self.last[&header]
    }

    fn count_iterations(&mut self, of: &Loop, block: Block, is_at_top: bool) -> Option<Value> {
        let branch = Some(&self.original.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
        let leaving = branch.edges.iter().position(|edge| !self.cfg.loops().contains(of.header, edge.target))?;
        let test = self.definitions.inst(branch.args[0])?;
        let (Op::Binary(op), &[a, b]) = (test.op, &test.args[..]) else { return None };
        let (op, a, b) = if leaving == 1 { (op, a, b) } else { inverse(op, a, b)? };
        let sides = [a, b].map(|side| self.induction.form(side).split(of.header));
        let TripCount { first, gap, speed, .. } = TripCount::new(op, &sides[0], &sides[1])?;
        let is_fixed = |form: &Affine| form.terms().iter().all(|it| it.0.iterations.is_none());
        let is_signed = matches!(op, Binary::Lt | Binary::Le | Binary::Ne) && self.original.ty(a) == Type::Int;
        let is_usable = is_signed && is_fixed(&gap) && is_fixed(&speed);
        (is_usable && [&first[0], &first[1], &speed].into_iter().all(|form| self.is_bounded(form, of.header)))
            .then_some(())?;
        // With one side small and the gap too, neither wraps, so the test fails just when the gap has closed.
        self.extremes_of(&first[0]);
        let (guard, function) = (&mut self.plan.guard, &mut *self.function);
        let gap = guard.within(function, &gap, if op == Binary::Ne { -1 } else { -SMALL }, SMALL);
        let speed = guard.within(function, &speed, 1, SMALL);
        let covered = if is_at_top { gap } else { guard.binary(function, Binary::Add, gap, speed) };
        let covered = guard.binary_int(function, Binary::Max, covered, 0);
        Some(guard.binary(function, Binary::UDiv, covered, speed))
    }
}
