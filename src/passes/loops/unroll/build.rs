//! Writes the guard and the fast loop. Blocks are copied as they are, for `restore_ssa` to rename.

use super::Candidate;
use super::guard::{Guard, GuardStep};
use super::version::{SHORT, Versioning};
use crate::analysis::{Affine, Site, block_size};
use crate::ir::{Binary, Block, Builder, Edge, Function, Inst, Op, Pos, Terminator, Type, Value};
use crate::passes::utils::{Region, share};

/// The guessed odds that one test of the guard fails.
pub const GUARD_FAILS: f64 = 0.002;
/// The guessed length of the runs that take the fast version, in a loop that is mostly too short for it.
const LONG_RUN: f64 = 32.0;

/// No strip need be longer than this many rounds.
const MAX_STRIP: u64 = 1 << 20;

/// What the fast loop repeats.
pub struct Body {
    pub region: Region,
    /// The iterations of the original that one copy takes.
    pub lanes: u32,
    pub copies: u32,
    pub strip: Strip,
    /// It lacks some value that the code after the loop uses, so the original loop must take the last iteration.
    pub spares_last: bool,
    /// The block by which a search goes back to the original loop.
    pub way_out: Option<Block>,
}

/// A run of the fast loop. There is only one, unless its accumulators have to be emptied now and then.
#[derive(Default)]
pub struct Strip {
    pub before: Vec<Inst>,
    pub after: Vec<Inst>,
    /// How many copies of the body may run in one.
    pub most_rounds: Option<u64>,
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
        let region = Region { blocks: of.form.blocks.iter().map(lighten).collect() };
        Body { region, lanes: 1, copies: 1, strip: Strip::default(), spares_last: false, way_out: None }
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
    // A mean does not say how many runs are long. Without a histogram they are guessed to take a fifth of the iterations.
    let seen = of.trips.map(|trips| trips.longer_than(SHORT as f64)).filter(|&(share, _)| share > 0.0);
    let (long_share, long_run) = seen.unwrap_or((of.iterations.max(1.0) / (5.0 * LONG_RUN), LONG_RUN));
    let left = plan.guard.iterations.map(|iterations| whole_rounds(function, &mut plan.guard, iterations, body));
    let latch = function.add_block_like(header);
    let mut start = body.region.paste_iterations(function, body.copies, latch);
    let again = Edge::new(start, &function.blocks[latch].params);
    match left {
        None => function.blocks[latch].terminator = Terminator::jump(again),
        Some(left) => {
            let iterations =
                if is_mostly_short { long_run } else { iterations_until_counted_exit(function, of, &plan) - 1.0 };
            // Among several ways out, the last test keeps its old odds, or its share would be counted twice.
            let mut last_test = function.blocks[of.back.from].terminator.clone();
            if !is_mostly_short && shorten_original(function, of, &plan, body) == 1 {
                last_test = function.blocks[of.back.from].terminator.clone();
            }
            let (strip, end, rest) =
                (function.add_block_like(header), function.add_block(&[]), function.add_block(&[]));
            // The fast loop's last iteration may be the last of all, so its settled test is made after all.
            function.blocks[rest].terminator = match plan.settled.contains_key(&of.back.from) && !body.spares_last {
                true => last_test,
                false => Terminator::jump(back.clone()),
            };
            let most = body.strip.most_rounds.map(|rounds| (rounds / u64::from(body.copies)).min(MAX_STRIP) as i64);
            // An estimate of a few iterations says only that it is a loop.
            let rounds = (iterations / f64::from(if function.measured { factor } else { factor.min(4) })).max(1.5);
            let strips = most.map_or(1.0, |most| rounds / most as f64 + 1.0);

            let mut builder = Builder::new(function, strip, Pos::NONE);
            body.strip.before.iter().for_each(|inst| builder.push(inst.clone()));
            let length = most.map_or(left, |most| builder.binary_int(Binary::UMin, left, most * i64::from(factor)));
            let counter = Counter::new(&mut builder, of, &plan, length);
            builder.jump(Edge::new(start, &builder.function.blocks[strip].params));

            (builder.block, builder.pos) = (latch, builder.function.blocks[of.back.from].terminator.pos);
            let has_more = counter.advance(&mut builder, &again, factor);
            builder.branch(
                has_more,
                again.with_count((rounds - strips).max(0.5)),
                Edge::new(end, &[]).with_count(strips),
            );

            builder.block = end;
            body.strip.after.iter().for_each(|inst| builder.push(inst.clone()));
            if most.is_some() {
                builder.push(Inst::new(Op::Binary(Binary::Sub), &[left, length], &[left], Pos::NONE));
                let (has_more, more) = (builder.binary_int(Binary::Ne, left, 0), Edge::new(strip, &back.args));
                builder.branch(has_more, more.with_count(strips - 1.0), Edge::new(rest, &[]).with_count(1.0));
            } else {
                builder.jump(Edge::new(rest, &[]));
            }
            start = strip;
        }
    }
    let first_fails = if is_mostly_short { 1.0 / long_share } else { GUARD_FAILS };
    write_guard(function, of, plan.guard, first_fails, Edge { target: start, ..entry });
}

/// A variable that holds as many iterations as make whole rounds of the fast loop. The guard requires some.
fn whole_rounds(function: &mut Function, guard: &mut Guard, mut iterations: Value, body: &Body) -> Value {
    if body.spares_last {
        guard.require(function, Binary::Ne, &Affine::value(iterations), &Affine::constant(0));
        iterations = guard.binary_int(function, Binary::Add, iterations, -1);
    }
    let whole = guard.binary_int(function, Binary::And, iterations, -i64::from(body.factor()));
    guard.require(function, Binary::Ne, &Affine::value(whole), &Affine::constant(0));
    guard.run(function, Op::Copy, &[whole], Type::Int)
}

/// Writes it at the end of the preheader. `fails` is the odds that its first test does.
pub(super) fn write_guard(function: &mut Function, of: &Candidate, guard: Guard, mut fails: f64, passed: Edge) {
    let to_original = of.form.entry_edge(function).clone();
    let mut builder = Builder::new(function, of.form.preheader, Pos::NONE);
    for guard in guard.steps {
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
    builder.jump(passed);
}

/// The iterations for each time that the loop ends by a test which the guard takes over. A search mostly ends otherwise, and
/// its fast version keeps those ways out.
fn iterations_until_counted_exit(function: &Function, of: &Candidate, plan: &Versioning) -> f64 {
    let untaken = plan.settled.iter().map(|(&block, &taken)| &function.blocks[block].terminator.edges[1 - taken]);
    let exits: f64 = untaken.filter(|edge| !of.form.blocks.contains(&edge.target)).map(|edge| edge.count).sum();
    let share = share(exits, function.edge(of.form.entry()).count).clamp(GUARD_FAILS, 1.0);
    of.iterations / if function.measured { share } else { 1.0 }
}

/// The original loop is left with only the last few iterations, and after a search in vectors, with those of one round. Its
/// ways out keep their shares, since some may lead back to the guard. Gives how many they are.
fn shorten_original(function: &mut Function, of: &Candidate, plan: &Versioning, body: &Body) -> usize {
    let most = if body.way_out.is_some() { body.lanes } else { body.factor() };
    let rounds = if function.measured { (f64::from(most) / 2.0).max(1.0) } else { 1.0 };
    let exit_of = |&block: &Block| {
        let edges = &function.blocks[block].terminator.edges;
        let exit = edges.iter().position(|edge| !of.form.blocks.contains(&edge.target) && edge.count > 0.0)?;
        let is_shortened = plan.settled.contains_key(&block) || body.way_out.is_some();
        (edges.len() == 2 && is_shortened).then(|| (block, exit, edges[exit].count))
    };
    let exits: Vec<(Block, usize, f64)> = of.form.blocks.iter().filter_map(exit_of).collect();
    let total: f64 = exits.iter().map(|&(.., count)| count).sum();
    for &(block, exit, count) in &exits {
        let edges = &mut function.blocks[block].terminator.edges;
        edges[exit].count = count.max(edges[1 - exit].count / rounds * share(count, total));
    }
    exits.len()
}

/// How the fast loop knows when to stop.
enum Counter {
    /// The header's parameter with this index steps by one, up or down, until it has this value.
    Param(usize, Value),
    /// A variable that holds the iterations left.
    Own(Value),
}

impl Counter {
    /// For this many iterations from the start of the builder's block, whose parameters are like the header's.
    fn new(builder: &mut Builder, of: &Candidate, plan: &Versioning, iterations: Value) -> Counter {
        let function = &*builder.function;
        let unit = function.blocks[of.form.header].params.iter().enumerate().find_map(|(index, &param)| {
            match plan.recurrence(function, of, param)?.step.as_constant()? {
                1 => Some((index, Binary::Add)),
                -1 => Some((index, Binary::Sub)),
                _ => None,
            }
        });
        match unit {
            Some((index, op)) => {
                let first = function.blocks[builder.block].params[index];
                Counter::Param(index, builder.binary(op, first, iterations))
            }
            None => Counter::Own(builder.value(Op::Copy, &[iterations], Type::Int)),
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
