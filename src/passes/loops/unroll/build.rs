//! Writes the guard and the fast loop. Blocks are copied as they are, for `restore_ssa` to rename.

use super::Loop;
use super::plan::{Guard, Plan, SHORT, Step};
use crate::analysis::{Site, block_size};
use crate::ir::{Binary, Block, BlockData, Builder, Edge, Function, Inst, Op, Pos, Terminator, Type, Value, Values};
use crate::passes::utils::copy_turn;
use crate::passes::utils::share;

/// The guessed odds that one test of the guard fails.
const GUARD_FAILS: f64 = 0.002;
/// The guessed length of the runs that take the fast version, in a loop that is mostly too short for it.
const LONG_TURNS: f64 = 32.0;

/// What the fast loop repeats.
pub struct Body {
    /// Each under the name that edges have for it. The header is first.
    pub blocks: Vec<(Block, BlockData)>,
    /// The turns of the original that one copy takes.
    pub turns: u32,
    pub copies: u32,
}

impl Body {
    /// The loop's own blocks, without what the guard settles.
    pub(super) fn plain(function: &Function, shape: &Loop, plan: &Plan) -> Body {
        let lighten = |&block: &Block| {
            let mut data = function.blocks[block].clone();
            let mut index = 0..;
            data.insts.retain(|_| index.next().is_some_and(|index| !plan.dropped.contains(&Site { block, index })));
            if let Some(&edge) = plan.settled.get(&block) {
                data.terminator.always_take(edge);
            }
            (block, data)
        };
        Body { blocks: shape.blocks.iter().map(lighten).collect(), turns: 1, copies: 1 }
    }

    pub fn size(&self) -> u32 {
        self.blocks.iter().map(|(_, data)| block_size(data)).sum()
    }
}

pub(super) fn add_fast_loop(function: &mut Function, shape: &Loop, mut plan: Plan, body: &Body) {
    let (header, factor) = (shape.blocks[0], body.copies * body.turns);
    let (entry, back) = (function.edge(shape.entry).clone(), function.edge(shape.back).clone());
    let is_mostly_short = function.measured && plan.turns.is_some() && shape.turns <= SHORT as f64 + 1.0;
    let counter = plan.turns.map(|turns| Counter::new(function, shape, &mut plan, turns, factor));
    let (turned, nexts) = (function.add_block(&[]), function.blocks[header].params.clone());
    let nexts: Values = nexts.into_iter().map(|param| function.add_value_like(param)).collect();
    let start = (0..body.copies).fold(turned, |next, _| copy_turn(function, &body.blocks, next));
    let again = Edge::new(start, &nexts);
    function.blocks[turned].params = nexts;
    match counter {
        None => function.blocks[turned].terminator = Terminator::jump(again),
        Some(counter) => {
            // The fast loop's last turn may be the last of all, so its settled test is made after all.
            let rest = function.add_block(&[]);
            let turns =
                if is_mostly_short { LONG_TURNS } else { turns_until_counted_exit(function, shape, &plan) - 1.0 };
            if !is_mostly_short {
                shorten_original(function, shape, &plan);
            }
            function.blocks[rest].terminator = match plan.settled.contains_key(&shape.back.from) {
                true => function.blocks[shape.back.from].terminator.clone(),
                false => Terminator::jump(back),
            };
            let rounds = (turns / f64::from(factor) - 1.0).max(0.5);
            let pos = function.blocks[shape.back.from].terminator.pos;
            let mut builder = Builder::new(function, turned, pos);
            let has_more = counter.advance(&mut builder, &again, factor);
            builder.branch(has_more, again.with_count(rounds), Edge::new(rest, &[]).with_count(1.0));
        }
    }
    // A mean does not say how many runs are long. They are guessed to take a fifth of the iterations.
    let first_fails = if is_mostly_short { 5.0 * LONG_TURNS / shape.turns.max(1.0) } else { GUARD_FAILS };
    write_guard(Builder::new(function, shape.entry.from, Pos::NONE), plan.guards, (entry, first_fails), start);
}

fn write_guard(mut builder: Builder, guards: Vec<Guard>, (to_original, mut fails): (Edge, f64), start: Block) {
    for guard in guards {
        match guard {
            Guard::Run(inst) => builder.push(inst),
            Guard::Require(condition, holds) => {
                let next = builder.function.add_block(&[]);
                let (passed, failed) = (
                    Edge::new(next, &[]).with_count(1.0),
                    to_original.clone().with_count(std::mem::replace(&mut fails, GUARD_FAILS)),
                );
                let (if_true, if_false) = if holds { (passed, failed) } else { (failed, passed) };
                builder.branch(condition, if_true, if_false);
                builder.block = next;
            }
        }
    }
    builder.jump(Edge { target: start, ..to_original });
}

/// The turns for each time that the loop ends by a test which the guard takes over. A search mostly ends otherwise, and
/// its fast version keeps those ways out.
fn turns_until_counted_exit(function: &Function, shape: &Loop, plan: &Plan) -> f64 {
    let untaken = plan.settled.iter().map(|(&block, &taken)| &function.blocks[block].terminator.edges[1 - taken]);
    let exits: f64 = untaken.filter(|edge| !shape.blocks.contains(&edge.target)).map(|edge| edge.count).sum();
    let share = share(exits, function.edge(shape.entry).count).clamp(GUARD_FAILS, 1.0);
    shape.turns / if function.measured { share } else { 1.0 }
}

/// The original loop is left with only the last few turns.
fn shorten_original(function: &mut Function, shape: &Loop, plan: &Plan) {
    for (&block, &taken) in &plan.settled {
        let edges = &mut function.blocks[block].terminator.edges;
        if !shape.blocks.contains(&edges[1 - taken].target) && edges[1 - taken].count > 0.0 {
            edges[1 - taken].count = edges[1 - taken].count.max(edges[taken].count);
        }
    }
}

/// How the fast loop knows when to stop.
enum Counter {
    /// The header's parameter with this index steps by one, up or down, until it has this value.
    Param(usize, Value),
    /// A variable that holds the turns left.
    Own(Value),
}

impl Counter {
    fn new(function: &mut Function, shape: &Loop, plan: &mut Plan, turns: Value, factor: u32) -> Counter {
        let (whole, zero) = (plan.binary_int(function, Binary::And, turns, -i64::from(factor)), function.int(0));
        plan.require(function, Binary::Ne, whole, zero);
        let unit = function.blocks[shape.blocks[0]].params.iter().enumerate().find_map(|(index, param)| {
            match *plan.stepping.get(param)? {
                (first, Step::Fixed(1)) => Some((index, Binary::Add, first)),
                (first, Step::Fixed(-1)) => Some((index, Binary::Sub, first)),
                _ => None,
            }
        });
        match unit {
            Some((index, op, first)) => Counter::Param(index, plan.binary(function, op, first, whole)),
            None => Counter::Own(plan.run(function, Op::Copy, &[whole], Type::Int)),
        }
    }

    /// Gives whether there is another round.
    fn advance(&self, builder: &mut Builder, again: &Edge, factor: u32) -> Value {
        match *self {
            Counter::Param(index, end) => builder.binary(Binary::Ne, again.args[index], end),
            Counter::Own(left) => {
                let args = [left, builder.function.int(-i64::from(factor))];
                builder.push(Inst::new(Op::Binary(Binary::Add), &args, &[left], Pos::NONE));
                builder.binary_int(Binary::Ne, left, 0)
            }
        }
    }
}
