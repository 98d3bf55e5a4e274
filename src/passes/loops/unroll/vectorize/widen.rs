//! Writes the body of a vector loop. A value is there as vectors, as a scalar for each iteration, or as both.
//!
//! The last iteration's scalars keep the original names, since those are what the rest of the function uses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::build::{Body, Strip};
use super::super::version::Versioning;
use super::Flat;
use super::accumulate::Accumulator;
use super::carried::Split;
use super::convert::Held;
use super::widths::Widths;
use crate::decide::{Machine, Reason};
use crate::ir::{
    Binary, BlockData, Edge, Effect, Function, Inst, Lanes, Op, Pos, Terminator, Type, Unary, Value, Values, Vector,
};
use crate::passes::utils::Region;

pub struct Widener<'a> {
    pub function: &'a mut Function,
    pub flat: &'a Flat<'a>,
    pub widths: &'a Widths,
    pub plan: &'a mut Versioning,
    machine: &'a Machine,
    /// How many iterations run at once.
    pub factor: usize,
    pub held: FxHashMap<Value, Held>,
    pub converted: FxHashMap<(Value, Lanes), Values>,
    pub scalars: FxHashMap<Value, Values>,
    pub insts: Vec<Inst>,
    pub pos: Pos,
    /// The counters and indexes, which cost next to nothing once the loop is unrolled.
    free: FxHashSet<Value>,
}

impl<'a> Widener<'a> {
    pub fn new(
        function: &'a mut Function,
        machine: &'a Machine,
        flat: &'a Flat,
        widths: &'a Widths,
        plan: &'a mut Versioning,
    ) -> Widener<'a> {
        let (held, converted, scalars, insts, free) = Default::default();
        let factor = widths.narrowest.count() as usize;
        Widener { function, flat, widths, plan, machine, factor, held, converted, scalars, insts, pos: Pos::NONE, free }
    }

    /// Also gives what one round of it costs.
    pub fn write(mut self, split: &Split) -> Result<(Body, u32), Reason> {
        let (code, header) = (&self.flat.code, self.flat.of.form.header);
        if code.leaves.is_some_and(|leaves| !self.widths.is_vector(leaves)) {
            return Err("the test that ends it cannot be made in vectors".into());
        }
        let firsts: Values = code.params.iter().map(|&param| self.start(param)).collect();
        let is_gathered = |term: Value| self.widths.is_vector(term);
        let (gathered, others): (Vec<_>, Vec<_>) = split.reductions.iter().partition(|it| is_gathered(it.term));
        let accumulators: Vec<Accumulator> = gathered.into_iter().map(|&it| Accumulator::new(&mut self, it)).collect();
        let serial: Vec<Inst> =
            split.serial.iter().cloned().chain(others.iter().map(|it| it.with_term(it.term))).collect();

        let mut test = None;
        for inst in &split.parallel {
            self.side_by_side(inst);
            if let Some(leaves) = code.leaves.filter(|leaves| inst.results.contains(leaves)) {
                let lanes = self.lanes_that_leave(leaves);
                let stays = self.with_int(Binary::Eq, lanes, 0);
                test = Some((self.insts.len(), lanes, stays));
            }
        }
        accumulators.iter().for_each(|it| it.gather(&mut self));
        self.one_by_one(&serial, &firsts, &accumulators);
        let is_gathered = |param: Value| accumulators.iter().any(|it| it.reduction.param == param);
        let passed =
            code.params.iter().zip(&code.nexts).map(|(&param, &next)| if is_gathered(param) { param } else { next });
        let passed: Values = passed.collect();
        passed.iter().for_each(|&next| self.name_last(next));

        let is_there = |value: &Value| {
            !self.flat.varying.contains(value)
                || passed.contains(value)
                || accumulators.iter().any(|it| it.reduction.next == *value)
                || self.scalars.get(value).is_some_and(|lanes| lanes.last() == Some(value))
        };
        let spares_last = !self.flat.of.used_after.iter().all(is_there);
        let mut roots: FxHashSet<Value> = passed.iter().chain(&firsts).copied().collect();
        roots.extend(accumulators.iter().map(|it| it.vector).chain(test.map(|test| test.2)));
        roots.extend(self.flat.of.used_after.iter().filter(|_| !spares_last));
        let mut after_test = self.insts.split_off(test.map_or(0, |test| test.0));
        let mut before_test = std::mem::take(&mut self.insts);
        let cost = self.prune(&mut after_test, &mut roots) + self.prune(&mut before_test, &mut roots);

        let strip = Strip {
            before: accumulators.iter().map(|it| it.start(&mut self)).collect(),
            after: accumulators.iter().flat_map(|it| it.finish(&mut self, it.reduction.param)).collect(),
            most_rounds: accumulators.iter().filter_map(|it| it.most_rounds).min(),
        };
        let back = Terminator::jump(Edge::new(header, &passed).with_count(1.0));
        let mut blocks = vec![(header, BlockData { insts: after_test, terminator: back, ..BlockData::default() })];
        let mut way_out = None;
        if let Some((_, lanes, stays)) = test {
            let (rest, out) = (self.function.add_block(&[]), self.function.add_block(&[]));
            let can_skip = !split.parallel.iter().chain(&split.serial).any(|it| it.op.effect() == Effect::Acts)
                && self.flat.counts_evenly()
                && code.params.iter().all(|param| self.flat.recurrences.contains_key(param));
            self.function.blocks[out] = self.hand_over(&firsts, &accumulators, can_skip.then_some(lanes));
            let odds = self.flat.of.odds_of_leaving(self.function, self.plan, self.factor as u32);
            let edges =
                [(rest, 1.0 - odds), (out, odds)].map(|(target, count)| Edge::new(target, &[]).with_count(count));
            let terminator = Terminator::branch(stays, edges[0].clone(), edges[1].clone(), self.pos);
            blocks[0].0 = rest;
            blocks.insert(0, (header, BlockData { insts: before_test, terminator, ..BlockData::default() }));
            way_out = Some(out);
        }
        blocks[0].1.params = code.params.clone();
        let body =
            Body { region: Region { blocks }, lanes: self.factor as u32, copies: 1, strip, spares_last, way_out };
        Ok((body, cost + u32::from(test.is_some())))
    }

    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.function.add_value(ty);
        self.insts.push(Inst::new(op, args, &[result], self.pos));
        result
    }

    pub fn vector(&mut self, op: Vector, lanes: Lanes, args: &[Value]) -> Value {
        self.emit(Op::Vector(op, lanes), args, op.types(lanes).expect("every target has it").1)
    }

    pub fn with_int(&mut self, op: Binary, value: Value, int: i64) -> Value {
        let int = self.function.int(int);
        self.emit(Op::Binary(op), &[value, int], op.result_type(Type::Int).expect("it takes integers"))
    }

    /// Gives a parameter's name in the first iteration. An induction variable gets the others too.
    fn start(&mut self, param: Value) -> Value {
        let first = self.emit(Op::Copy, &[param], self.function.ty(param));
        if let Some(recurrence) = self.flat.recurrences.get(&param) {
            let mut lanes = Values::from_slice(&[first]);
            for lane in 1..self.factor {
                let gained = self.plan.guard.compute(self.function, &recurrence.step.scaled(lane as i64));
                lanes.push(if lane + 1 < self.factor { self.function.add_value_like(param) } else { param });
                self.insts.push(Inst::new(Op::Binary(Binary::Add), &[first, gained], &lanes[lane..], Pos::NONE));
            }
            self.free.extend(&lanes);
            self.scalars.insert(param, lanes);
        }
        first
    }

    fn side_by_side(&mut self, inst: &Inst) {
        self.pos = inst.pos;
        let is_vector = |value: Value| self.widths.is_vector(value);
        match (self.flat.as_wide(inst), inst.results.first()) {
            (Some((access, lanes)), Some(_)) => {
                self.load(inst, access, lanes);
                // Whoever needs the elements one at a time does better to load them so.
                self.repeat(inst);
            }
            (Some((access, lanes)), None) if is_vector(inst.args[2]) || !self.flat.varying.contains(&inst.args[2]) => {
                self.store(inst, access, lanes)
            }
            (None, Some(&result)) if is_vector(result) => self.operate(inst),
            _ => self.repeat(inst),
        }
    }

    fn repeat(&mut self, inst: &Inst) {
        let mut lanes = Values::new();
        for lane in 0..self.factor {
            let args = inst.args.iter().map(|&arg| self.scalar(arg, lane)).collect();
            let results = self.results_for(inst, lane);
            lanes.extend_from_slice(&results);
            self.insts.push(Inst { args, results, ..*inst });
        }
        if let Some(&result) = inst.results.first() {
            self.free.extend(lanes.iter().filter(|_| self.flat.recurrences.contains_key(&result)));
            self.scalars.insert(result, lanes);
        }
    }

    fn results_for(&mut self, inst: &Inst, lane: usize) -> Values {
        let is_last = lane + 1 == self.factor;
        inst.results.iter().map(|&it| if is_last { it } else { self.function.add_value_like(it) }).collect()
    }

    /// Gives a value that is only there in vectors its original name.
    fn name_last(&mut self, value: Value) {
        if self.widths.is_vector(value) {
            let last = self.scalar(value, self.factor - 1);
            self.insts.extend((last != value).then(|| Inst::copy(value, last)));
        }
    }

    fn one_by_one(&mut self, serial: &[Inst], firsts: &[Value], accumulators: &[Accumulator]) {
        let code = &self.flat.code;
        let is_carried = |&at: &usize| {
            let param = code.params[at];
            !self.flat.recurrences.contains_key(&param) && !accumulators.iter().any(|it| it.reduction.param == param)
        };
        let carried: Vec<usize> = (0..firsts.len()).filter(is_carried).collect();
        let mut values: Values = carried.iter().map(|&at| firsts[at]).collect();
        for lane in 0..self.factor {
            for (&at, &value) in carried.iter().zip(&values) {
                let is_last = lane + 1 == self.factor;
                self.insts.extend(is_last.then(|| Inst::copy(code.params[at], value)));
                self.scalars.entry(code.params[at]).or_default().push(if is_last { code.params[at] } else { value });
            }
            for inst in serial {
                let args = inst.args.iter().map(|&arg| self.scalar(arg, lane)).collect();
                let results = self.results_for(inst, lane);
                inst.results.iter().for_each(|&result| self.scalars.entry(result).or_default().push(results[0]));
                self.insts.push(Inst { args, results, ..*inst });
            }
            if lane + 1 < self.factor {
                values = carried.iter().map(|&at| self.scalar(code.nexts[at], lane)).collect();
            }
        }
    }

    /// An integer with a bit for each iteration, the first lowest.
    fn lanes_that_leave(&mut self, leaves: Value) -> Value {
        let mask = self.vectors(leaves, self.widths.narrowest)[0];
        self.vector(Vector::Signs, self.widths.narrowest, &[mask])
    }

    /// Goes to the original loop, for the first iteration of this round, or given `lanes`, for the first that leaves.
    fn hand_over(&mut self, firsts: &[Value], accumulators: &[Accumulator], lanes: Option<Value>) -> BlockData {
        let mut args = Values::from_slice(firsts);
        let skipped = lanes.map(|lanes| self.emit(Op::Unary(Unary::TrailingZeros), &[lanes], Type::Int));
        for (arg, param) in args.iter_mut().zip(&self.flat.code.params) {
            if let Some(accumulator) = accumulators.iter().find(|it| it.reduction.param == *param) {
                let finish = accumulator.finish(self, *arg);
                self.insts.extend(finish);
                *arg = accumulator.reduction.next;
            } else if let Some(skipped) = skipped {
                let step = self.plan.guard.compute(self.function, &self.flat.recurrences[param].step);
                let gained = self.emit(Op::Binary(Binary::Mul), &[skipped, step], Type::Int);
                *arg = self.emit(Op::Binary(Binary::Add), &[*arg, gained], Type::Int);
            }
        }
        for accumulator in accumulators.iter().filter(|it| it.reduction.counter.is_some()) {
            let finish = accumulator.finish(self, accumulator.reduction.param);
            self.insts.extend(finish);
        }
        for (&[counter, each], skipped) in self.flat.code.counts.iter().filter_map(|count| Some((count, skipped?))) {
            let amount = self.emit(Op::Binary(Binary::Mul), &[skipped, each], Type::Int);
            self.insts.push(Inst::new(Op::Count, &[counter, amount], &[], Pos::NONE));
        }
        let terminator = Terminator::jump(Edge::new(self.flat.of.form.header, &args));
        BlockData { insts: std::mem::take(&mut self.insts), terminator, ..BlockData::default() }
    }

    /// Removes what nothing needs, and gives the cost of the rest. `needed` goes from after the code to before it.
    fn prune(&self, insts: &mut Vec<Inst>, needed: &mut FxHashSet<Value>) -> u32 {
        insts.reverse();
        insts.retain(|inst| {
            let stays = inst.op.effect() == Effect::Acts || inst.results.iter().any(|result| needed.remove(result));
            needed.extend(inst.args.iter().filter(|_| stays));
            stays
        });
        insts.reverse();
        let paid = insts.iter().filter(|inst| !inst.results.iter().any(|result| self.free.contains(result)));
        paid.map(|inst| self.machine.cost_of(self.function, inst)).sum()
    }
}
