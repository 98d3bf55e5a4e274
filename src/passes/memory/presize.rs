//! Gives an array that a counted loop fills its room once.
//!
//! ```text
//!                                         len = load "[int]".len, a
//!     jump b1(0)                          reserve "[int]" a, len + n
//! b1(i): reserve "[int]" a, …     =>      jump b1(0)
//!     branch i + 1 < n, b1(i + 1), b2 b1(i): …
//! ```
//!
//! Sound because no program can see an array's capacity. The loop has no other way out and shortens no array, so only one that
//! is about to stop gets room that it does not use. An array that may be a constant table is left alone: its check is
//! still to come.

use std::collections::BTreeMap;

use crate::analysis::{
    Aliases, Definitions, Guards, Location, Loop, LoopWrites, Speculation, TripCount, counted_exits,
};
use crate::ir::{Binary, Builder, Flow, Function, Op, Pos, Record, Value};
use crate::passes::Local;
use crate::passes::utils::write_iterations;

/// A loop that is to panic early may have any trip count, so no more bytes than this are reserved for it.
const MAX_BYTES: i64 = 1 << 25;

struct Plan<'a> {
    of: &'a Loop,
    passes: TripCount,
    /// Whether the iteration that fails the test has made its pushes.
    tests_last: bool,
    /// How many elements each array gains in an iteration, at least.
    pushes: BTreeMap<(Value, Record), i64>,
}

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    if !function.insts().any(|inst| matches!(inst.op, Op::Reserve(_))) {
        return false;
    }
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let aliases = Aliases::new(function, local.decls, local.effects);
    let speculation = Speculation::new(function, local.decls, cfg.dominators(), local.objects);
    let is_busy = |it: &&Loop| {
        let count = it.count(function);
        (!local.hotness.prefers_size(function, count) || local.hotness.is_hot_by_estimate(function, count))
            && count > local.knobs.carry_push_iterations * it.entry_edge(function).count
    };
    let plans = loops.iter().filter(is_busy).filter_map(|it| plan(function, &definitions, &aliases, &speculation, it));
    let plans: Vec<Plan> = plans.collect();
    plans.iter().for_each(|plan| reserve_before(function, local, plan));
    !plans.is_empty()
}

fn plan<'a>(
    function: &Function,
    definitions: &Definitions,
    aliases: &Aliases,
    speculation: &Speculation,
    of: &'a Loop,
) -> Option<Plan<'a>> {
    let (cfg, latch) = (function.cfg(), of.back_edge()?.from);
    let insts = || of.blocks.iter().flat_map(|&block| function.blocks[block].insts.iter().map(move |it| (block, it)));
    let is_outside = |value| definitions.block(value).is_none_or(|home| !cfg.loops().contains(of.header, home));
    let adds = |sum| {
        definitions
            .inst(sum)
            .is_some_and(|it| it.op == Op::Binary(Binary::Add) && function.as_int(it.args[1]) > Some(0))
    };
    let mut pushes = BTreeMap::new();
    for (block, inst) in insts() {
        if let (Op::Reserve(record), &[array, needed]) = (inst.op, &inst.args[..])
            && is_outside(array)
            && adds(needed)
            && cfg.dominators().dominates(block, latch)
        {
            *pushes.entry((array, record)).or_default() += 1;
        }
    }
    let writes = (!pushes.is_empty()).then(|| LoopWrites::new(function, &of.blocks, aliases))?;
    pushes.retain(|&(base, record), _| {
        let field = aliases.decls.array_parts(record).expect("only an array is reserved").len;
        let length = Location { field, base, index: None };
        !aliases.decls.table_records.contains(record)
            && speculation.can_load_early(function, length, Guards::Any, of.preheader)
            && writes.stores_to(function, length, aliases).is_some()
            && insts().all(|(_, inst)| inst.op != Op::Store(field) || adds(inst.args[1]))
    });
    let goes_on =
        |&block: &_| !matches!(function.blocks[block].terminator.flow, Flow::Panic | Flow::Exit | Flow::Unreachable);
    let targets =
        of.blocks.iter().flat_map(|&block| function.blocks[block].successors().map(move |next| (block, next)));
    let mut exits = targets.filter(|(_, next)| !cfg.loops().contains(of.header, *next) && goes_on(next));
    let (Some((exit, _)), None) = (exits.next(), exits.next()) else { return None };
    let (_, passes) = counted_exits(function, definitions, of).into_iter().find(|&(block, _)| block == exit)?;
    let is_useful = !pushes.is_empty() && passes.speed.as_constant().is_some();
    is_useful.then_some(Plan { of, passes, tests_last: exit == latch, pushes })
}

fn reserve_before(function: &mut Function, local: &Local, Plan { of, passes, tests_last, pushes }: &Plan) {
    let mut builder = Builder::new(function, of.preheader, Pos::NONE);
    for (&(array, record), &each) in pushes {
        let parts = local.decls.array_parts(record).expect("only an array is reserved");
        let most = MAX_BYTES / i64::from(local.decls.records[parts.element].size.max(1)) / each;
        let iterations = write_iterations(&mut builder, passes, *tests_last, most);
        let gained = builder.binary_int(Binary::Mul, iterations, each);
        let length = builder.load(local.decls, parts.len, array);
        let needed = builder.binary(Binary::Add, length, gained);
        builder.act(Op::Reserve(record), &[array, needed]);
    }
}
