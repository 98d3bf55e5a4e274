//! Partial escape analysis: an object that escapes only on a rare path is made there (Stadler, Würthinger and Mössenböck,
//! 2014).
//!
//! ```text
//!     p = new Point(x, y)                     p = new Point(x, y)
//!     store Point.x, p, z                     store Point.x, p, z
//!     branch bad, b1, b2          =>          branch bad, b1, b2
//! b1: call report(p)                      b1: q = new Point(load Point.x p, load Point.y p)
//!                                             call report(q)
//! ```
//!
//! `sroa` then removes the first. Sound because the object has no other name until it escapes, and all that can follow an
//! escape uses the copy.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Definitions, Liveness};
use crate::decide::{Decision, by_counts, figures};
use crate::ir::{Block, Builder, Function, Incoming, Inst, Op, Place, Pos, Record, Value, Values, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::share;

/// The most fields that are copied for one object, in all.
const MAX_COPIED: usize = 64;

struct Object {
    record: Record,
    home: Block,
    pos: Pos,
    /// The blocks that do more with it than load and store its fields.
    escapes: Vec<Block>,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let counts = function.block_counts();
    let mut objects = find_objects(function, local);
    let is_rare = |count: f64, object: &Object| count < local.knobs.defer_share * counts[object.home];
    objects.retain(|_, it| {
        !it.escapes.is_empty() && it.escapes.iter().all(|&block| block != it.home && is_rare(counts[block], it))
    });
    if objects.is_empty() {
        return false;
    }
    let cfg = function.cfg();
    let liveness = Liveness::new(function, &cfg, &Definitions::new(function), |value, _| objects.contains_key(&value));
    let mut copies: Vec<(Incoming, Value)> = Vec::new();
    let mut values = Vec::from_iter(objects.keys().copied().filter(|value| !liveness.unknown.contains(value)));
    values.sort_unstable();
    for value in values {
        let object = &objects[&value];
        let (mut escaped, mut pending) = (FxHashSet::default(), object.escapes.clone());
        while let Some(block) = pending.pop() {
            if liveness.live_in[block].binary_search(&value).is_ok() && escaped.insert(block) {
                pending.extend(function.blocks[block].successors());
            }
        }
        let mut entries = Vec::from_iter(
            escaped.iter().flat_map(|&it| cfg.incoming(it)).filter(|it| !escaped.contains(&it.from)).copied(),
        );
        entries.sort_by_key(|it| (it.from, it.edge));
        let count: f64 = entries.iter().map(|&edge| function.edge(edge).count).sum();
        if is_rare(count, object)
            && entries.len() * local.decls.records[object.record].fields.len().max(1) <= MAX_COPIED
        {
            let test = figures::compare_shares(share(count, counts[object.home]), 0, local.knobs.defer_share, false);
            let decision = Decision::new("defer", local.func, object.pos, None, counts[object.home]);
            local.decisions.push(
                decision.applied(
                    "made only where it escapes",
                    by_counts(format!("{test} of these objects do (defer.share)")),
                ),
            );
            copies.extend(entries.into_iter().map(|edge| (edge, value)));
        }
    }
    let (mut landings, mut changed) = (FxHashMap::default(), false);
    for (edge, value) in copies {
        let landing =
            *landings.entry((edge.from, edge.edge)).or_insert_with(|| function.split_edge(edge.from, edge.edge));
        let (Object { record, pos, .. }, decls) = (&objects[&value], local.decls);
        let mut code = Builder::new(function, landing, *pos);
        let fields: Values = decls.all_fields(*record).map(|field| code.load(decls, field, value)).collect();
        code.push(Inst::new(Op::New(*record, Place::Heap), &fields, &[value], *pos));
        changed = true;
    }
    if changed {
        restore_ssa(function);
    }
    changed
}

fn find_objects(function: &Function, local: &Local) -> FxHashMap<Value, Object> {
    let mut objects = FxHashMap::default();
    for (home, data) in &function.blocks {
        for inst in &data.insts {
            if let Op::New(record, Place::Heap) = inst.op
                && !local.decls.is_frame(record)
            {
                objects.insert(inst.results[0], Object { record, home, pos: inst.pos, escapes: Vec::new() });
            }
        }
    }
    for (block, data) in function.blocks.iter().filter(|_| !objects.is_empty()).collect::<Vec<_>>() {
        let passed = |inst: &Inst| inst.args[usize::from(matches!(inst.op, Op::Load(_) | Op::Store(_)))..].to_vec();
        for used in data.insts.iter().flat_map(passed).chain(data.terminator.uses()) {
            objects.entry(used).and_modify(|object| object.escapes.push(block));
        }
    }
    objects
}
