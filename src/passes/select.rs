//! If-conversion: a branch that could go either way, round very little work, becomes a `select`.
//!
//! ```text
//!     branch c, b1, b2(i)                 j = add i, 1
//! b1: j = add i, 1                =>      k = select c, j, i
//!     jump b2(j)                          jump b2(k)
//! ```
//!
//! A mispredicted branch costs as much as dozens of instructions, and a well predicted one next to nothing, so the
//! branch's bias decides. Sound because both arms are pure, and a counter in one adds 0 when it would not have run.

use smallvec::SmallVec;

use super::context::Local;
use super::splice::share;
use crate::analysis::inst_size;
use crate::decide::{Decision, Heat};
use crate::ir::{Binary, Block, Builder, Cfg, Edge, Effect, Flow, Function, Inst, Op, Type, Unary};

/// One way from the branch to where the two meet.
struct Arm {
    insts: Vec<Inst>,
    edge: Edge,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = Cfg::new(function);
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        let terminator = &function.blocks[block].terminator;
        if terminator.flow != Flow::Branch || local.hotness.heat(function, terminator.outflow()).is_cold() {
            continue;
        }
        let arms = [0, 1].map(|edge| arm(function, &cfg, &terminator.edges[edge], local.knobs.select_size));
        if let Some(cost) = cost(function, &arms).filter(|&cost| cost <= local.knobs.select_size)
            && is_worth(function, block, cost, local)
        {
            convert(function, block, arms);
            changed = true;
        }
    }
    changed
}

fn arm(function: &Function, cfg: &Cfg, edge: &Edge, max_size: u32) -> Arm {
    let data = &function.blocks[edge.target];
    let is_cheap = |inst: &Inst| match inst.op {
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => false,
        // This cannot fail, and `strength` makes it a multiplication.
        Op::Binary(op) if op.is_division() => function.as_int(inst.args[1]).is_some_and(|divisor| divisor > 0),
        op => op == Op::Count || op.effect() == Effect::Pure,
    };
    let is_arm = cfg.incoming(edge.target).len() == 1
        && data.params.is_empty()
        && data.terminator.flow == Flow::Jump
        && data.insts.len() <= 2 * max_size as usize
        && data.insts.iter().all(is_cheap);
    match is_arm {
        true => Arm { insts: data.insts.clone(), edge: data.terminator.edges[0].clone() },
        false => Arm { insts: Vec::new(), edge: edge.clone() },
    }
}

/// The instructions that would run every time. `None` if the arms do not meet, or choose a float, which x86-64 can only
/// do by branching.
fn cost(function: &Function, [first, second]: &[Arm; 2]) -> Option<u32> {
    let differing = || first.edge.args.iter().zip(&second.edge.args).filter(|(a, b)| a != b);
    let work: u32 = first.insts.iter().chain(&second.insts).map(inst_size).sum();
    let is_possible =
        first.edge.target == second.edge.target && differing().all(|(&a, _)| function.ty(a) != Type::Float);
    // A branch that only chooses a counter is most often the first step of a coroutine, and so well predicted.
    (is_possible && differing().next().is_some()).then(|| work + differing().count() as u32)
}

fn is_worth(function: &Function, block: Block, cost: u32, local: &mut Local) -> bool {
    let terminator = &function.blocks[block].terminator;
    let count = terminator.outflow();
    let (rarer, needed) =
        (share(terminator.edges[0].count.min(terminator.edges[1].count), count), local.knobs.select_share);
    let is_worth = rarer >= needed;
    if terminator.pos.is_known() && local.hotness.heat(function, count) == Heat::Hot {
        let decision = Decision::new("select", local.func, terminator.pos, None, count)
            .with_numbers(&[("rarer_share", rarer), ("size", cost.into())]);
        let (sign, verb) =
            (if is_worth { "≥" } else { "<" }, if function.measured { "is" } else { "is guessed to be" });
        let reason = format!("its rarer way {verb} taken {:.1}% {sign} {}% of the time", 100.0 * rarer, 100.0 * needed);
        local.decisions.push(match is_worth {
            true => decision.applied("became a select", reason),
            false => decision.refused("stays", reason),
        });
    }
    is_worth
}

fn convert(function: &mut Function, block: Block, arms: [Arm; 2]) {
    let terminator = &function.blocks[block].terminator;
    let (condition, count, pos) = (terminator.args[0], terminator.outflow(), terminator.pos);
    let mut builder = Builder::new(function, block, pos);
    for (index, arm) in arms.iter().enumerate() {
        for mut inst in arm.insts.iter().cloned() {
            if inst.op == Op::Count {
                let is_taken = if index == 0 { condition } else { builder.unary(Unary::Not, condition) };
                let nothing = builder.function.int(0);
                inst.args[1] = builder.select(is_taken, inst.args[1], nothing);
            }
            builder.push(inst);
        }
    }
    let pairs = arms[0].edge.args.iter().zip(&arms[1].edge.args);
    let args: SmallVec<[_; 4]> =
        pairs.map(|(&a, &b)| if a == b { a } else { builder.select(condition, a, b) }).collect();
    builder.jump(Edge::new(arms[0].edge.target, &args).with_count(count));
}
