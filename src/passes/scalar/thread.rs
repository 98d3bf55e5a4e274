//! Jump threading: takes an edge past a branch whose outcome it decides (Mueller and Whalley, 1995).
//!
//! ```text
//! b1: jump b3(true, x)                  b1: jump b4(x)
//! b2: jump b3(false, 0)         =>      b2: jump b5
//! b3(ok, v): branch ok, b4(v), b5
//! ```
//!
//! An edge decides a branch by what it passes, or by the tests that lead to it. This is what removes the optionals of
//! inlined calls, and the state switch of a fused coroutine. The blocks on the way are copied for that one edge, ending
//! in jumps. Sound because the copies run the same instructions, and the dropped branches could only have gone that
//! way.
//!
//! A comparison that is passed to a block which only branches on it gets that branch too, so it need not become a value.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use super::path_facts::PathFacts;
use crate::analysis::block_size;
use crate::ir::{Block, BlockData, Flow, Function, Incoming, Loops, Op, restore_ssa};
use crate::passes::Local;
use crate::passes::utils::{duplicate_target, duplicate_target_along};

const MAX_PATH_BLOCKS: usize = 6;
/// How many edges, up to the one that is threaded, are asked what they show.
const MAX_TESTS: usize = 4;
/// Facts are searched one by one, so a block with more parameters than this ends a path.
const MAX_PARAMS: usize = 256;
/// A test and its branch, which the copies lose again: threading this much never grows the code.
const FREE_SIZE: u32 = 2;

/// The blocks to copy, each with the edge that leaves it.
type Path = SmallVec<[Incoming; 4]>;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let loops = cfg.loops();
    let mut objects = EntitySet::new();
    objects.extend(function.insts().filter(|inst| inst.op.makes_object()).map(|inst| inst.results[0]));
    // The blocks that copies lead to, which have more ways in than `cfg` knows.
    let mut rejoined = EntitySet::new();
    let mut changed = false;
    for &from in cfg.order() {
        // A copy after a suspend would be one more state of the coroutine.
        if function.blocks[from].terminator.flow.suspend().is_some() {
            continue;
        }
        for edge in (0..function.blocks[from].terminator.edges.len()).map(|edge| Incoming { from, edge }) {
            let small = local.hotness.prefers_size(function, function.edge(edge).count);
            let limit = if small { FREE_SIZE } else { local.knobs.thread_size };
            // A block that has no other way in is for `fold` and `cfg`.
            if cfg.incoming(function.edge(edge).target).len() > 1 {
                let mut facts = PathFacts::new(function, local.decls, &objects, edge);
                let only_way_in = |later: &Incoming| match cfg.incoming(later.from) {
                    &[only] if !rejoined.contains(later.from) => Some(only),
                    _ => None,
                };
                for taken in std::iter::successors(Some(edge), only_way_in).take(MAX_TESTS) {
                    facts.assume_taken(taken);
                }
                let path = decided_path(function, loops, facts, edge, limit);
                if !path.is_empty() && keeps_loops_whole(function, loops, edge, &path) {
                    rejoined.insert(function.edge(path[path.len() - 1]).target);
                    copy_path(function, edge, &path);
                    changed = true;
                }
            }
        }
    }
    for &from in cfg.order() {
        if passes_own_test(function, from) && !loops.is_header(function.blocks[from].terminator.edges[0].target) {
            duplicate_target(function, Incoming { from, edge: 0 });
            changed = true;
        }
    }
    if changed {
        restore_ssa(function);
    }
    changed
}

fn passes_own_test(function: &Function, from: Block) -> bool {
    let BlockData { insts, terminator, .. } = &function.blocks[from];
    let (Flow::Jump, [edge]) = (&terminator.flow, &terminator.edges[..]) else { return false };
    let target = &function.blocks[edge.target];
    let tested = || target.params.iter().position(|&param| param == target.terminator.args[0]);
    let is_own = |value| insts.iter().rev().take(4).any(|it| matches!(it.op, Op::Binary(_)) && it.results[0] == value);
    target.terminator.flow == Flow::Branch
        && target.insts.is_empty()
        && tested().is_some_and(|index| is_own(edge.args[index]))
}

/// Follows the edge for as long as the way is known, and returns the path up to the last branch that it decides.
fn decided_path(function: &Function, loops: &Loops, mut facts: PathFacts, start: Incoming, limit: u32) -> Path {
    let (mut path, mut decided, mut size) = (Path::new(), 0, 0);
    while path.len() < MAX_PATH_BLOCKS {
        let edge = function.edge(path.last().copied().unwrap_or(start));
        let data = &function.blocks[edge.target];
        let is_revisit = edge.target == start.from || path.iter().any(|step| step.from == edge.target);
        if is_revisit || data.params.len() > MAX_PARAMS || data.insts.len() > 2 * limit as usize {
            break;
        }
        // However many cases a switch has, its copy is one jump.
        size += block_size(data) - data.terminator.edges.len().saturating_sub(2) as u32;
        if size > limit {
            break;
        }
        // The loop passes need a header's test where it is.
        if loops.is_header(edge.target) {
            facts.forget_assumptions();
        }
        let taken = facts.follow(edge);
        match taken {
            Some(_) => decided = path.len() + 1,
            None if data.terminator.flow == Flow::Jump => {}
            None => break,
        }
        path.push(Incoming { from: edge.target, edge: taken.unwrap_or(0) });
    }
    path.truncate(decided);
    path
}

/// Threading an edge from outside a loop past its header would peel the loop, or give it a second way in.
fn keeps_loops_whole(function: &Function, loops: &Loops, start: Incoming, path: &Path) -> bool {
    let end = function.edge(path[path.len() - 1]).target;
    let enters_midway = |header: Block| loops.contains(header, end) && !loops.contains(header, start.from);
    !path.iter().any(|step| loops.is_header(step.from) && enters_midway(step.from))
}

fn copy_path(function: &mut Function, start: Incoming, path: &Path) {
    let mut last = start;
    for step in path {
        last = Incoming { from: duplicate_target_along(function, last, step.edge), edge: 0 };
    }
}
