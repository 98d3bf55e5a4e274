//! Range analysis: works out the [`Facts`] that hold at each instruction.
//!
//! A sweep walks the dominator tree, learning from definitions, branches and checks. A loop's parameters need a guess:
//! an interval, a limit such as a length, and that they never rise above or fall below their first values. Each sweep
//! tests the guesses against what the edges bring, and weakens those that fail. Once none does, they hold by induction.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::interval::MAX_LENGTH;
use super::{Definitions, Facts, Interval, KnownBits};
use crate::ir::{Binary, Block, Cfg, Declarations, Dominators, Fault, Flow, Function, Inst, Op, Type, Unary, Value};

/// A failed guess is widened to the next of these, or to the function's largest remainder.
const STOPS: [i64; 6] = [i64::MIN, i64::MIN + 1, 0, 2 * MAX_LENGTH, i64::MAX - 1, i64::MAX];
/// After this many, nothing is guessed.
const MAX_SWEEPS: usize = 12;
/// How far below a limit a parameter is ever taken to be.
const LEAST_SLACK: i128 = -3;
/// How deep `and` and `or` are looked into.
const MAX_CONDITION_DEPTH: u32 = 3;

#[derive(Clone, Copy, Default)]
struct Guess {
    range: Option<Interval>,
    may_rise: bool,
    may_fall: bool,
}

/// A value from before a block, which one of its parameters never exceeds.
#[derive(Clone, Copy, Default)]
enum Limit {
    #[default]
    NotSought,
    /// `parameter ≤ value + slack`
    Holds(Value, i128),
    None,
}

struct Sweeper<'a> {
    function: &'a Function,
    decls: &'a Declarations,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    definitions: Definitions<'a>,
    facts: Facts<'a>,
    guesses: SecondaryMap<Value, Guess>,
    /// A loop's are guesses, and last from sweep to sweep. Those of other joins are sought again.
    limits: SecondaryMap<Value, Limit>,
    /// What this sweep's edges have brought to each parameter.
    arrived: SecondaryMap<Value, Option<Interval>>,
    /// The edge from each loop header's dominator, if that is its only way in.
    first_values: SecondaryMap<Block, Option<&'a [Value]>>,
    /// The blocks that a back edge leads to.
    headers: EntitySet<Block>,
    /// What is reduced by a constant modulus stays below it, and the product of two such numbers may fit.
    largest_remainder: i64,
    has_failed: bool,
}

/// Shows `visit` each instruction, with what is known just before it.
pub fn visit_with_facts(function: &Function, decls: &Declarations, mut visit: impl FnMut(&Facts, &Inst)) {
    let cfg = function.cfg();
    let mut sweeper = Sweeper {
        function,
        decls,
        cfg: &cfg,
        dominators: cfg.dominators(),
        definitions: Definitions::new(function),
        facts: Facts::new(function),
        guesses: SecondaryMap::new(),
        limits: SecondaryMap::new(),
        arrived: SecondaryMap::new(),
        first_values: SecondaryMap::new(),
        headers: EntitySet::new(),
        largest_remainder: function.insts().filter_map(|inst| largest_remainder(function, inst)).max().unwrap_or(0),
        has_failed: false,
    };
    let guessed = sweeper.find_loop_params();
    let is_settled = guessed.is_empty()
        || (0..MAX_SWEEPS).any(|_| {
            sweeper.sweep(&mut |_, _| {});
            !sweeper.has_failed
        });
    for param in guessed {
        if is_settled {
            // What arrived under true guesses is true too, and takes back some of the widening.
            sweeper.guesses[param].range = sweeper.arrived[param];
        } else {
            sweeper.guesses[param] = Guess { range: Some(Interval::ANY), may_rise: true, may_fall: true };
            sweeper.limits[param] = Limit::None;
        }
    }
    sweeper.sweep(&mut visit);
}

fn largest_remainder(function: &Function, inst: &Inst) -> Option<i64> {
    let Op::Binary(Binary::Rem) = inst.op else { return None };
    function.as_int(inst.args[1])?.checked_sub(1)
}

impl<'a> Sweeper<'a> {
    fn find_loop_params(&mut self) -> Vec<Value> {
        let (function, cfg, mut params) = (self.function, self.cfg, Vec::new());
        for &block in cfg.order() {
            if cfg.predecessors(block).any(|from| cfg.retreats(from, block)) {
                self.headers.insert(block);
                params.extend(function.blocks[block].params.iter().filter(|&&param| function.ty(param) == Type::Int));
                let mut entries = cfg.incoming(block).iter().filter(|edge| !cfg.retreats(edge.from, block));
                if let (Some(&entry), None) = (entries.next(), entries.next())
                    && self.dominators.parent(block) == Some(entry.from)
                {
                    self.first_values[block] = Some(&function.edge(entry).args);
                }
            }
        }
        params
    }

    fn sweep(&mut self, visit: &mut dyn FnMut(&Facts, &Inst)) {
        self.facts.forget_since(0);
        self.arrived.clear();
        self.has_failed = false;
        let (function, dominators) = (self.function, self.dominators);
        let mut open: Vec<(Block, usize)> = Vec::new();
        for &block in dominators.preorder() {
            while let Some((_, mark)) = open.pop_if(|(outer, _)| !dominators.dominates(*outer, block)) {
                self.facts.forget_since(mark);
            }
            open.push((block, self.facts.mark()));
            self.enter(block);
            for inst in &function.blocks[block].insts {
                visit(&self.facts, inst);
                self.step(inst);
            }
            (0..function.blocks[block].terminator.edges.len()).for_each(|edge| self.leave(block, edge));
        }
    }

    fn enter(&mut self, block: Block) {
        if let &[only] = self.cfg.incoming(block) {
            self.take_edge(only.from, only.edge);
        }
        for (index, &param) in self.function.blocks[block].params.iter().enumerate() {
            // Only a function's own parameters have had nothing arrive.
            let Some(arrived) = self.arrived[param] else {
                self.facts.define(param, Interval::ANY);
                continue;
            };
            let guess = self.guesses[param];
            self.facts.define(param, guess.range.map_or(arrived, |range| range.union(arrived)));
            if let Limit::Holds(limit, slack) = self.limits[param] {
                self.facts.bound(param, limit, slack);
            }
            let Some(first) = self.first_values[block].map(|args| args[index]) else { continue };
            if !guess.may_rise {
                self.facts.bound(param, first, 0);
            }
            if !guess.may_fall {
                self.facts.bound(first, param, 0);
            }
        }
    }

    fn leave(&mut self, block: Block, index: usize) {
        let edge = &self.function.blocks[block].terminator.edges[index];
        if edge.args.is_empty() {
            return;
        }
        let mark = self.facts.mark();
        self.take_edge(block, index);
        for (position, (&param, &arg)) in self.function.blocks[edge.target].params.iter().zip(&edge.args).enumerate() {
            if self.function.ty(param) != Type::Int {
                continue;
            }
            self.test_limit(param, arg, edge.target, self.cfg.retreats(block, edge.target));
            let range = self.facts.range(arg);
            let before = self.arrived[param].unwrap_or(range);
            self.arrived[param] = Some(before.union(range));
            if self.cfg.retreats(block, edge.target) {
                self.test_guess(param, arg, before, self.first_values[edge.target].map(|args| args[position]));
            }
        }
        self.facts.forget_since(mark);
    }

    /// A limit is taken from the first edge into a join, or from a loop's first back edge, and every edge must keep it.
    fn test_limit(&mut self, param: Value, arg: Value, target: Block, retreats: bool) {
        let is_first = match self.limits[param] {
            Limit::NotSought if retreats => true,
            _ => !self.headers.contains(target) && self.arrived[param].is_none(),
        };
        if is_first {
            let is_earlier = |home: Block| home != target && self.dominators.dominates(home, target);
            let found = (self.facts.limits(arg))
                .find(|&(limit, slack)| slack <= 0 && self.definitions.block(limit).is_some_and(is_earlier));
            self.limits[param] =
                found.map_or(Limit::None, |(limit, slack)| Limit::Holds(limit, slack.max(LEAST_SLACK)));
            self.has_failed |= retreats && found.is_some();
        } else if let Limit::Holds(limit, slack) = self.limits[param]
            && !self.facts.at_most(arg, limit, slack)
        {
            let weaker = (slack + 1..=0).find(|&slack| self.facts.at_most(arg, limit, slack));
            self.limits[param] = weaker.map_or(Limit::None, |slack| Limit::Holds(limit, slack));
            self.has_failed |= retreats;
        }
    }

    fn test_guess(&mut self, param: Value, arg: Value, arrived: Interval, first: Option<Value>) {
        let (guess, brought) = (&mut self.guesses[param], self.facts.range(arg));
        let mut range = guess.range.map_or(arrived, |range| range.union(arrived));
        if brought.low < range.low {
            range.low = STOPS.into_iter().rfind(|&stop| stop <= brought.low).unwrap_or(i64::MIN);
            (guess.range, self.has_failed) = (Some(range), true);
        }
        if brought.high > range.high {
            let stops = STOPS.into_iter().chain([self.largest_remainder]);
            range.high = stops.filter(|&stop| stop >= brought.high).min().unwrap_or(i64::MAX);
            (guess.range, self.has_failed) = (Some(range), true);
        }
        let Some(first) = first else { return };
        if !guess.may_rise && !self.facts.at_most(arg, first, 0) {
            (guess.may_rise, self.has_failed) = (true, true);
        }
        if !guess.may_fall && !self.facts.at_most(first, arg, 0) {
            (guess.may_fall, self.has_failed) = (true, true);
        }
    }

    fn take_edge(&mut self, from: Block, edge: usize) {
        let terminator = &self.function.blocks[from].terminator;
        match &terminator.flow {
            Flow::Branch => self.learn(terminator.args[0], edge == 0, MAX_CONDITION_DEPTH),
            Flow::Switch(cases) if edge < cases.len() => {
                self.facts.narrow(terminator.args[0], cases[edge].into(), cases[edge].into())
            }
            _ => {}
        }
    }

    fn learn(&mut self, condition: Value, holds: bool, depth: u32) {
        let Some(Inst { op: Op::Binary(op), args, .. }) = self.definitions.inst(condition) else { return };
        if matches!((op, holds), (Binary::Eq, true) | (Binary::Ne, false)) {
            self.learn_bits(args[0], args[1]);
        }
        match (op, holds) {
            (Binary::And, true) | (Binary::Or, false) if depth > 0 => {
                args.iter().rev().for_each(|&part| self.learn(part, holds, depth - 1))
            }
            _ if self.function.ty(args[0]) == Type::Int => {
                self.facts.assume(*op, args[0], args[1], holds);
                args.iter().for_each(|&arg| self.learn_from_difference(arg));
            }
            _ => {}
        }
    }

    /// If `len - i` is at least 2, then `i + 1` is below `len`.
    fn learn_from_difference(&mut self, value: Value) {
        if let Some(Inst { op: Op::Binary(Binary::Sub), args, .. }) = self.definitions.inst(value)
            && self.facts.range(value).is_natural()
            && self.facts.range(args[0]).difference(self.facts.range(args[1])).is_some()
        {
            self.facts.bound(args[1], args[0], -i128::from(self.facts.range(value).low));
        }
    }

    /// The value of a remainder or a mask says something of its operand's bits.
    fn learn_bits(&mut self, value: Value, constant: Value) {
        if let Some(Inst { op: Op::Binary(op), args, .. }) = self.definitions.inst(value)
            && let (Some(right), Some(result)) = (self.function.as_int(args[1]), self.function.as_int(constant))
        {
            self.facts.learn_bits(args[0], KnownBits::of_left_operand(*op, right as u64, result as u64));
        }
    }

    fn step(&mut self, inst: &Inst) {
        if let Op::Check(fault) = inst.op {
            if let (Fault::Index | Fault::Slice, Some(&length)) = (fault, inst.args.last()) {
                self.facts.narrow(length, 0, i64::MAX.into());
            }
            return self.learn(inst.args[0], true, MAX_CONDITION_DEPTH);
        }
        if let Op::Get(_) | Op::Set(_) | Op::TextByte = inst.op {
            // The index is in bounds, even if its check has gone.
            self.facts.narrow(inst.args[1], 0, (MAX_LENGTH - 1).into());
        }
        for &result in inst.results.iter().filter(|&&result| self.function.ty(result) == Type::Int) {
            let range = match inst.op {
                Op::Binary(op) => return self.binary(result, op, inst.args[0], inst.args[1]),
                Op::Select => return self.select(result, inst.args[0], [inst.args[1], inst.args[2]]),
                Op::Unary(Unary::Abs) => self.facts.range(inst.args[0]).abs(),
                op => Interval::of_result(self.decls, op),
            };
            self.facts.define(result, range);
        }
    }

    fn binary(&mut self, result: Value, op: Binary, a: Value, b: Value) {
        use Binary::*;
        let (left, right) = (self.facts.range(a), self.facts.range(b));
        if let (Add, Some(offset), Some(_)) = (op, self.function.as_int(b), left.sum(right)) {
            return self.facts.define_as_sum(result, a, offset);
        }
        self.facts.define(result, left.apply(op, right));
        match op {
            Add if left.sum(right).is_some() => {
                self.facts.bound(result, a, right.high.into());
                self.facts.bound(a, result, -i128::from(right.low));
            }
            Sub if left.difference(right).is_some() => {
                if let Some(least) = [1, 0].into_iter().find(|&least| self.facts.at_most(b, a, -least)) {
                    self.facts.narrow(result, least, i64::MAX.into());
                }
                self.facts.bound(result, a, -i128::from(right.low));
            }
            Rem | URem if right.is_natural() && (op == Rem || left.is_natural()) => self.facts.bound(result, b, -1),
            And if right.is_natural() => self.facts.bound(result, b, 0),
            Div | UDiv | Shr | UShr if left.is_natural() && right.is_natural() => self.facts.bound(result, a, 0),
            Min | UMin => {
                for (operand, range) in [(a, left), (b, right)] {
                    if op == Min || range.is_natural() {
                        self.facts.bound(result, operand, 0);
                    }
                }
            }
            Max => {
                self.facts.bound(a, result, 0);
                self.facts.bound(b, result, 0);
            }
            _ => {}
        }
    }

    /// Looks at each arm under its own condition.
    fn select(&mut self, result: Value, condition: Value, arms: [Value; 2]) {
        let [(first, below_second), (second, below_first)] = [0, 1].map(|arm| {
            let mark = self.facts.mark();
            self.learn(condition, arm == 0, MAX_CONDITION_DEPTH);
            let found = (self.facts.range(arms[arm]), self.facts.at_most(arms[arm], arms[1 - arm], 0));
            self.facts.forget_since(mark);
            found
        });
        self.facts.define(result, first.union(second));
        for (arm, is_bound) in arms.into_iter().zip([below_first, below_second]) {
            if is_bound {
                self.facts.bound(result, arm, 0);
            }
        }
    }
}
