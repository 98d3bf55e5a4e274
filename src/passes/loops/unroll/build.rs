//! Writes the guard and the fast loop. Blocks are copied as they are, for `restore_ssa` to rename.

use super::Candidate;
use super::guard::GuardStep;
use super::version::{SHORT, Versioning};
use crate::analysis::{Affine, Site, block_size};
use crate::ir::{Binary, Block, Builder, Edge, Function, Inst, Op, Pos, Terminator, Type, Value, Values};
use crate::passes::utils::{Region, share};

/// The guessed odds that one test of the guard fails.
const GUARD_FAILS: f64 = 0.002;
/// The guessed length of the runs that take the fast version, in a loop that is mostly too short for it.
const LONG_RUN: f64 = 32.0;

/// What the fast loop repeats.
pub struct Body {
    pub region: Region,
    /// The iterations of the original that one copy takes.
    pub lanes: u32,
    pub copies: u32,
}

impl Body {
    /// The loop's own blocks, without what the guard settles.
    pub(super) fn plain(function: &Function, of: &Candidate, plan: &Versioning) -> Body {
        let lighten = |&block: &Block| {
            let mut data = function.blocks[block].clone();
            let mut index = 0..;
            data.insts.retain(|_| index.next().is_some_and(|index| !plan.dropped.contains(&Site { block, index })));
            if let Some(&edge) = plan.settled.get(&block) {
                data.terminator.always_take(edge);
            }
            (block, data)
        };
        Body { region: Region { blocks: of.form.blocks.iter().map(lighten).collect() }, lanes: 1, copies: 1 }
    }

    /// The iterations of the original in one of the fast loop.
    pub fn factor(&self) -> u32 {
        self.copies * self.lanes
    }

    pub fn size(&self) -> u32 {
        self.region.blocks.iter().map(|(_, data)| block_size(data)).sum()
    }
}

pub(super) fn add_fast_loop(function: &mut Function, of: &Candidate, mut plan: Versioning, body: &Body) {
    let (header, factor) = (of.form.header, body.factor());
    let (entry, back) = (function.edge(of.form.entry()).clone(), function.edge(of.back).clone());
    let is_mostly_short = function.measured && plan.guard.iterations.is_some() && of.iterations <= SHORT as f64 + 1.0;
    let counter = plan.guard.iterations.map(|iterations| Counter::new(function, of, &mut plan, iterations, factor));
    let (latch, nexts) = (function.add_block(&[]), function.blocks[header].params.clone());
    let nexts: Values = nexts.into_iter().map(|param| function.add_value_like(param)).collect();
    let start = body.region.paste_iterations(function, body.copies, latch);
    let again = Edge::new(start, &nexts);
    function.blocks[latch].params = nexts;
    match counter {
        None => function.blocks[latch].terminator = Terminator::jump(again),
        Some(counter) => {
            // The fast loop's last iteration may be the last of all, so its settled test is made after all.
            let rest = function.add_block(&[]);
            let iterations =
                if is_mostly_short { LONG_RUN } else { iterations_until_counted_exit(function, of, &plan) - 1.0 };
            if !is_mostly_short {
                shorten_original(function, of, &plan);
            }
            function.blocks[rest].terminator = match plan.settled.contains_key(&of.back.from) {
                true => function.blocks[of.back.from].terminator.clone(),
                false => Terminator::jump(back),
            };
            let rounds = (iterations / f64::from(factor) - 1.0).max(0.5);
            let pos = function.blocks[of.back.from].terminator.pos;
            let mut builder = Builder::new(function, latch, pos);
            let has_more = counter.advance(&mut builder, &again, factor);
            builder.branch(has_more, again.with_count(rounds), Edge::new(rest, &[]).with_count(1.0));
        }
    }
    // A mean does not say how many runs are long. They are guessed to take a fifth of the iterations.
    let first_fails = if is_mostly_short { 5.0 * LONG_RUN / of.iterations.max(1.0) } else { GUARD_FAILS };
    write_guard(Builder::new(function, of.form.preheader, Pos::NONE), plan.guard.steps, (entry, first_fails), start);
}

fn write_guard(mut builder: Builder, guards: Vec<GuardStep>, (to_original, mut fails): (Edge, f64), start: Block) {
    for guard in guards {
        match guard {
            GuardStep::Run(inst) => builder.push(inst),
            GuardStep::Require(condition, holds) => {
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

/// The iterations for each time that the loop ends by a test which the guard takes over. A search mostly ends otherwise, and
/// its fast version keeps those ways out.
fn iterations_until_counted_exit(function: &Function, of: &Candidate, plan: &Versioning) -> f64 {
    let untaken = plan.settled.iter().map(|(&block, &taken)| &function.blocks[block].terminator.edges[1 - taken]);
    let exits: f64 = untaken.filter(|edge| !of.form.blocks.contains(&edge.target)).map(|edge| edge.count).sum();
    let share = share(exits, function.edge(of.form.entry()).count).clamp(GUARD_FAILS, 1.0);
    of.iterations / if function.measured { share } else { 1.0 }
}

/// The original loop is left with only the last few iterations.
fn shorten_original(function: &mut Function, of: &Candidate, plan: &Versioning) {
    for (&block, &taken) in &plan.settled {
        let edges = &mut function.blocks[block].terminator.edges;
        if !of.form.blocks.contains(&edges[1 - taken].target) && edges[1 - taken].count > 0.0 {
            edges[1 - taken].count = edges[1 - taken].count.max(edges[taken].count);
        }
    }
}

/// How the fast loop knows when to stop.
enum Counter {
    /// The header's parameter with this index steps by one, up or down, until it has this value.
    Param(usize, Value),
    /// A variable that holds the iterations left.
    Own(Value),
}

impl Counter {
    fn new(function: &mut Function, of: &Candidate, plan: &mut Versioning, iterations: Value, factor: u32) -> Counter {
        let whole = plan.guard.binary_int(function, Binary::And, iterations, -i64::from(factor));
        plan.guard.require(function, Binary::Ne, &Affine::value(whole), &Affine::constant(0));
        let unit = function.blocks[of.form.header].params.iter().enumerate().find_map(|(index, &param)| {
            match plan.recurrence(function, of, param)?.step.as_constant()? {
                1 => Some((index, Binary::Add)),
                -1 => Some((index, Binary::Sub)),
                _ => None,
            }
        });
        match unit {
            Some((index, op)) => {
                let first = of.form.entry_edge(function).args[index];
                Counter::Param(index, plan.guard.binary(function, op, first, whole))
            }
            None => Counter::Own(plan.guard.run(function, Op::Copy, &[whole], Type::Int)),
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
