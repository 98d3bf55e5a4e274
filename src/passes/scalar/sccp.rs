//! Sparse conditional constant propagation (Wegman and Zadeck, 1991), with known bits.
//!
//! ```text
//!     jump b1(0, 0)                           jump b1(0)
//! b1(mode, at):                           b1(at):
//!     c = eq mode, 0                          next = add at, 4
//!     branch c, b2(mode), b2(1)       =>      jump b1(next)
//! b2(m):
//!     sum = add at, 4
//!     next = and sum, -4
//!     jump b1(m, next)
//! ```
//!
//! `fold` only finds the block parameters that always equal another value. This pass hopes for the best: an edge brings
//! nothing until it is seen to be taken, and what is known of a value only shrinks as more arrives. Sound because once
//! nothing changes, every edge that can be taken agrees with what is known. `fold`'s rules then use it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::fold::{Simplifier, simplify};
use crate::analysis::{Known, use_counts};
use crate::ir::{Block, Cfg, Declarations, Function, Inst, Replacements, Value};
use crate::passes::Local;

/// A counter would lose its known bits one by one. So after this many changes a loop's parameter loses them in bulk.
const EXACT_CHANGES: u8 = 2;
/// And after this many it loses all.
const MAX_CHANGES: u8 = 10;

/// What to look at again when less is known of a value.
#[derive(Clone, Copy)]
enum Use<'a> {
    Operand(&'a Inst),
    /// The branch or switch that ends the block.
    Test(Block),
    /// An edge that is taken passes it to this parameter, and may close a cycle.
    Argument {
        param: Value,
        retreats: bool,
    },
}

struct Solver<'a> {
    function: &'a Function,
    decls: &'a Declarations,
    cfg: &'a Cfg,
    /// `None` until a definition is reached.
    known: SecondaryMap<Value, Option<Known>>,
    changes: SecondaryMap<Value, u8>,
    uses: SecondaryMap<Value, SmallVec<[Use<'a>; 1]>>,
    reached: EntitySet<Block>,
    /// The blocks that may take any of their edges.
    undecided: EntitySet<Block>,
    /// By rank, so that a join waits for the blocks before it.
    new_blocks: BinaryHeap<Reverse<usize>>,
    changed_values: VecDeque<Value>,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let params: Vec<Value> = function.blocks.values().skip(1).flat_map(|block| block.params.iter().copied()).collect();
    if params.is_empty() {
        return false;
    }
    let known = solve(function, local.decls);
    let learned: Vec<(Value, Known)> =
        params.into_iter().filter_map(|it| Some((it, known[it].filter(|&known| known != Known::Nothing)?))).collect();
    if learned.is_empty() {
        return false;
    }
    let (mut simplifier, mut replacements) =
        (Simplifier::new(local.decls, &local.effects.calls), Replacements::default());
    let uses = use_counts(function);
    for (param, known) in learned {
        match known {
            Known::Const(constant) if uses[param] > 0 => replacements.insert(param, function.constant(constant)),
            _ => simplifier.assume(param, known),
        }
    }
    simplify(function, simplifier, replacements)
}

fn solve(function: &Function, decls: &Declarations) -> SecondaryMap<Value, Option<Known>> {
    let cfg = function.cfg();
    let mut solver = Solver {
        function,
        decls,
        cfg: &cfg,
        known: SecondaryMap::with_capacity(function.values.len()),
        changes: SecondaryMap::new(),
        uses: SecondaryMap::new(),
        reached: EntitySet::new(),
        undecided: EntitySet::new(),
        new_blocks: BinaryHeap::from([Reverse(0)]),
        changed_values: VecDeque::new(),
    };
    loop {
        if let Some(Reverse(rank)) = solver.new_blocks.pop() {
            solver.visit_block(cfg.order()[rank]);
        } else if let Some(value) = solver.changed_values.pop_front() {
            solver.revisit_uses(value);
        } else {
            return solver.known;
        }
    }
}

impl<'a> Solver<'a> {
    /// A definition is reached before its uses, so only the function's own parameters have no entry.
    fn known(&self, value: Value) -> Known {
        Known::of(self.function, value, |value| self.known[value].unwrap_or_default())
    }

    fn watch(&mut self, value: Value, used: Use<'a>) {
        if self.known[value].is_some_and(|known| known != Known::Nothing) {
            self.uses[value].push(used);
        }
    }

    fn visit_block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        for inst in &data.insts {
            self.evaluate(inst);
            if Known::follows_operands(inst.op) {
                inst.args.iter().for_each(|&arg| self.watch(arg, Use::Operand(inst)));
            }
        }
        match Known::edge_taken(self.function, &data.terminator, |value| self.known(value)) {
            Some(edge) => {
                self.watch(data.terminator.args[0], Use::Test(block));
                self.take_edge(block, edge);
            }
            None => self.take_every_edge(block),
        }
    }

    fn revisit_uses(&mut self, value: Value) {
        for index in 0..self.uses[value].len() {
            match self.uses[value][index] {
                Use::Operand(inst) => self.evaluate(inst),
                // The value was a constant, and so cannot have become another.
                Use::Test(block) => self.take_every_edge(block),
                Use::Argument { param, retreats } => self.merge(param, self.known(value), retreats),
            }
        }
    }

    fn evaluate(&mut self, inst: &Inst) {
        if let [result] = inst.results[..] {
            self.merge(result, Known::result(self.function, self.decls, inst, |value| self.known(value)), false);
        }
    }

    fn take_every_edge(&mut self, block: Block) {
        if self.undecided.insert(block) {
            (0..self.function.blocks[block].terminator.edges.len()).for_each(|edge| self.take_edge(block, edge));
        }
    }

    fn take_edge(&mut self, from: Block, index: usize) {
        let edge = &self.function.blocks[from].terminator.edges[index];
        let retreats = self.cfg.retreats(from, edge.target);
        for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
            self.watch(arg, Use::Argument { param, retreats });
            self.merge(param, self.known(arg), retreats);
        }
        if self.reached.insert(edge.target) {
            self.new_blocks.push(Reverse(self.cfg.rank(edge.target)));
        }
    }

    fn merge(&mut self, value: Value, arrived: Known, may_widen: bool) {
        let Some(old) = self.known[value] else {
            self.known[value] = Some(arrived);
            return;
        };
        let mut new = old.join(arrived);
        if new == old {
            return;
        }
        if may_widen {
            self.changes[value] += 1;
            if self.changes[value] > MAX_CHANGES {
                new = Known::Nothing;
            } else if self.changes[value] > EXACT_CHANGES {
                new = new.bits().widen().into();
            }
        }
        self.known[value] = Some(new);
        self.changed_values.push_back(value);
    }
}
