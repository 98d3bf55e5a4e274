//! If-conversion: a branch that could go either way, round very little work, becomes a `select` (Allen, Kennedy,
//! Porterfield and Warren, 1983).
//!
//! ```text
//!     branch c, b1, b2                    j = add i, 1
//! b1: j = add i, 1                        z = select c, x, y
//!     set data, n, x              =>      set data, n, z
//!     jump b3(j)                          k = select c, j, i
//! b2: set data, n, y                      jump b3(k)
//!     jump b3(i)
//! ```
//!
//! A mispredicted branch costs as much as dozens of instructions, and a well predicted one next to nothing, so the
//! choice goes by the mispredictions that training counted, or else by the branch's bias. Sound because what only one
//! arm does is pure, and both make the same checks, loads and stores in the same order. A counter in one arm adds 0
//! when it would not have run.

mod arms;

use smallvec::SmallVec;

use crate::decide::{Decision, Heat, Knobs, Machine, Reason, figures};
use crate::ir::{Block, Builder, Cfg, Edge, Flow, Function, Inst, Op, Unary, Value};
use crate::passes::Local;
use crate::passes::utils::share;
use arms::{Merged, Piece, has_measured_odds, needs_bits};

/// Less extra work than this needs a smaller share of mispredictions to pay for it.
const FULL_COST: u32 = 4;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        let terminator = &function.blocks[block].terminator;
        if terminator.flow != Flow::Branch || local.hotness.heat(function, terminator.outflow()).is_cold() {
            continue;
        }
        let is_measured = has_measured_odds(function, block);
        let missed = local.probes.seen(terminator.pos).and_then(|seen| seen.miss_rate()).filter(|_| is_measured);
        let limit = if missed.is_some() { local.knobs.select_missed_size } else { local.knobs.select_size };
        if let Some(merged) = Merged::new(function, &cfg, block, limit, is_measured)
            && let Some(cost) = merged.cost(function, local.machine, block, missed.is_some()).filter(|&cost| cost <= limit)
            // A select of floats takes several instructions, which only a hot branch pays for.
            && (local.hotness.heat(function, terminator.outflow()) == Heat::Hot
                || !merged.choices().any(|(a, b)| needs_bits(function, local.machine, block, a, b)))
            && is_worth(function, block, cost, missed, local)
        {
            convert(function, local.machine, block, merged);
            changed = true;
        }
    }
    changed
}

/// Whether some profile would make a select of the block's branch.
pub fn could_convert(function: &Function, cfg: &Cfg, block: Block, knobs: &Knobs) -> bool {
    Merged::new(function, cfg, block, knobs.select_missed_size, true).is_some()
}

/// `missed` is the share of its outcomes that a predictor got wrong in training.
fn is_worth(function: &Function, block: Block, cost: u32, missed: Option<f64>, local: &mut Local) -> bool {
    let (terminator, knobs) = (&function.blocks[block].terminator, local.knobs);
    let count = terminator.outflow();
    let rarer = share(terminator.edges[0].count.min(terminator.edges[1].count), count);
    // This copy of the branch may be more one-sided than all were together.
    let missed = missed.map(|missed| missed.min(rarer));
    let needed = match missed {
        Some(_) => (100.0 * f64::from(cost.max(FULL_COST - 1)) / knobs.select_penalty).round() / 100.0,
        None => knobs.select_share / if cost < FULL_COST { 2.0 } else { 1.0 },
    };
    let is_worth = missed.unwrap_or(rarer) >= needed;
    if terminator.pos.is_known() && local.hotness.heat(function, count) == Heat::Hot {
        let decision = Decision::new("select", local.func, terminator.pos, None, count)
            .with_numbers(&[("rarer_share", rarer), ("size", cost.into())])
            .with_numbers(missed.map(|missed| ("missed_share", missed)).as_slice());
        let is_by_counts = has_measured_odds(function, block);
        let verb = if is_by_counts { "is" } else { "is guessed to be" };
        let test = figures::compare_shares(missed.unwrap_or(rarer), 1, needed, is_worth);
        let text = match missed {
            Some(_) => format!(
                "it is mispredicted {test} of the time, and a select takes {}",
                crate::source::count(cost as usize, "instruction")
            ),
            None => format!("its rarer way {verb} taken {test} of the time"),
        };
        local.decisions.push(match is_worth {
            true => decision.applied("became a select", Reason { text, is_by_counts }),
            false => decision.refused("stays", Reason { text, is_by_counts }),
        });
    }
    is_worth
}

fn convert(function: &mut Function, machine: &Machine, block: Block, merged: Merged) {
    let by_bits: Vec<_> = merged.choices().filter(|&(a, b)| needs_bits(function, machine, block, a, b)).collect();
    let Merged { pieces, edges } = merged;
    let terminator = &function.blocks[block].terminator;
    let (condition, count, pos) = (terminator.args[0], terminator.outflow(), terminator.pos);
    let mut builder = Builder::new(function, block, pos);
    let choose = |builder: &mut Builder, first: &[Value], second: &[Value]| -> SmallVec<[Value; 4]> {
        let one = |(&a, &b): (&Value, &Value)| match a == b {
            true => a,
            false if by_bits.contains(&(a, b)) => select_bits(builder, condition, [a, b]),
            false => builder.select(condition, a, b),
        };
        first.iter().zip(second).map(one).collect()
    };
    for piece in pieces {
        match piece {
            Piece::One(arm, mut inst) => {
                if inst.op == Op::Count {
                    let is_taken = if arm == 0 { condition } else { builder.unary(Unary::Not, condition) };
                    let nothing = builder.function.int(0);
                    inst.args[1] = builder.select(is_taken, inst.args[1], nothing);
                }
                builder.push(inst);
            }
            Piece::Both(checks @ [Inst { op: Op::Check(_), .. }, _]) => {
                check_once(&mut builder, condition, checks, count)
            }
            Piece::Both([first, second]) => {
                let args = choose(&mut builder, &first.args, &second.args);
                builder.push(Inst::new(first.op, &args, &first.results, first.pos));
            }
        }
    }
    let args = choose(&mut builder, &edges[0].args, &edges[1].args);
    builder.jump(Edge::new(edges[0].target, &args).with_count(count));
}

fn select_bits(builder: &mut Builder, condition: Value, floats: [Value; 2]) -> Value {
    let [a, b] = floats.map(|float| builder.unary(Unary::FloatToBits, float));
    let chosen = builder.select(condition, a, b);
    builder.unary(Unary::BitsToFloat, chosen)
}

/// A panic names its place in the source, so a test that fails goes on to ask which arm it was in.
fn check_once(builder: &mut Builder, condition: Value, checks: [Inst; 2], count: f64) {
    let [passed, failed] = [(); 2].map(|()| builder.function.add_block(&[]));
    builder.branch(checks[0].args[0], Edge::new(passed, &[]).with_count(count), Edge::new(failed, &[]).with_count(0.0));
    let [first, second] = checks.map(|check| {
        builder.block = builder.function.add_block(&[]);
        builder.push(check);
        builder.leave(Flow::Unreachable, &[]);
        Edge::new(builder.block, &[]).with_count(0.0)
    });
    builder.block = failed;
    builder.branch(condition, first, second);
    builder.block = passed;
}
