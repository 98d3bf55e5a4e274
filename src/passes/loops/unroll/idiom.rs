//! Loop idiom recognition: a loop that only fills, copies or compares elements becomes a call of the C library.
//!
//! ```text
//! b1(i):                                      branch to != from, fast, b1(0)
//!     x = get from, i             =>      fast:
//!     set to, i, x                            move to, 0, from, 0, n - 1
//!     branch i + 1 < n, b1(i + 1), b2         jump b1(n - 1)
//! ```
//!
//! The original loop takes the last iteration, and so leaves every variable as it should be. Sound because the guard has
//! settled every check, and a copy within one array is only taken if it never reads what it has set.

use super::build::{GUARD_FAILS, write_guard};
use super::guard::{Guard, GuardStep};
use super::vectorize::Flat;
use crate::analysis::Affine;
use crate::ir::{Binary, Builder, Bulk, Edge, Function, Inst, Op, Pos, Terminator, Type, Unary, Value, Values};

/// A run of fewer bytes than this, by the profile, is done sooner than the call is made.
const LEAST_BYTES: f64 = 96.0;

pub struct Idiom {
    pub bulk: Bulk,
    /// The accesses, in the order of the operation's operands.
    accesses: Vec<Inst>,
    /// The first index of each.
    starts: Vec<Affine>,
    /// 1 or -1.
    step: i64,
    /// For a comparison, where the loop goes if an element differs.
    mismatch: Option<Edge>,
    /// What each of the loop's variables gains in an iteration.
    steps: Vec<Affine>,
    /// And each profile counter.
    counts: Vec<[Value; 2]>,
}

pub fn recognize(function: &Function, flat: &Flat) -> Option<Idiom> {
    let (code, decls) = (&flat.code, flat.decls);
    let steps = code.params.iter().map(|it| Some(flat.recurrences.get(it)?.step.clone())).collect::<Option<_>>()?;
    let mut needed: Vec<Value> = code.leaves.into_iter().collect();
    let mut work: Vec<&Inst> = Vec::new();
    for inst in code.insts.iter().rev().filter(|inst| !inst.results.iter().any(|it| flat.recurrences.contains_key(it)))
    {
        if inst.results.iter().all(|result| needed.contains(result)) {
            needed.extend(&inst.args);
            work.insert(0, inst);
        }
    }
    let ops: Vec<Op> = work.iter().map(|inst| inst.op).collect();
    let (bulk, accesses) = match ops[..] {
        [Op::Set(field)] if is_one_byte(function, flat, work[0]) => (Bulk::Fill(field), vec![work[0]]),
        [Op::Get(from), Op::Set(to)] if work[1].args[2] == work[0].results[0] => {
            (Bulk::Move(to, from), vec![work[1], work[0]])
        }
        [Op::Get(a), Op::Get(b), Op::Binary(Binary::Ne)]
        | [Op::Get(a), Op::Get(b), Op::Binary(Binary::Eq), Op::Unary(Unary::Not)]
            if work[..2].iter().all(|get| work[2].args.contains(&get.results[0])) =>
        {
            (Bulk::Equal(a, b), work[..2].to_vec())
        }
        _ => return None,
    };
    let storages = bulk.fields().map(|field| decls.is_dense(field).then_some(decls.fields[field].storage));
    let size = storages[0].filter(|_| storages[0] == storages[1])?.size();
    let starts_for =
        |step| accesses.iter().map(|it| flat.start_of(it.args[1], step).cloned()).collect::<Option<Vec<_>>>();
    let (step, starts) = [1, -1].into_iter().find_map(|step| Some((step, starts_for(step)?)))?;
    let mismatch = match bulk {
        Bulk::Equal(..) => Some(blind_exit(function, flat)?),
        _ if code.leaves.is_some() => return None,
        _ => None,
    };
    let is_long = !function.measured || flat.of.typical * f64::from(size) >= LEAST_BYTES;
    let feeds_itself = || {
        let ahead = starts[0].minus(&starts[1]).scaled(step).as_constant();
        accesses[0].args[0] == accesses[1].args[0] && ahead.is_some_and(i64::is_positive)
    };
    let is_possible = accesses.iter().all(|inst| !flat.varying.contains(&inst.args[0]))
        && !(matches!(bulk, Bulk::Move(..)) && feeds_itself())
        // A comparison does not say how far it got.
        && if mismatch.is_some() { code.counts.is_empty() } else { flat.counts_evenly() };
    let accesses = accesses.into_iter().cloned().collect();
    (is_long && is_possible).then_some(Idiom {
        bulk,
        accesses,
        starts,
        step,
        mismatch,
        steps,
        counts: code.counts.clone(),
    })
}

/// Whether every byte that the `set` writes is the same, in every iteration.
fn is_one_byte(function: &Function, flat: &Flat, set: &Inst) -> bool {
    let (Op::Set(field), value) = (set.op, set.args[2]) else { return false };
    let word = function.as_const(value).and_then(|constant| constant.word());
    let is_repeated = word.is_some_and(|word| word == u64::from_le_bytes([word as u8; 8]));
    !flat.varying.contains(&value) && (flat.decls.fields[field].storage.size() == 1 || is_repeated)
}

/// The way out of a comparison, if nothing after it can tell at which element it ended.
fn blind_exit(function: &Function, flat: &Flat) -> Option<Edge> {
    let mut branches = flat.of.form.blocks.iter().map(|&block| &function.blocks[block].terminator);
    let is_of_elements = |value: Value| {
        let test = flat.code.insts.iter().find(|inst| inst.results.contains(&value));
        test.is_some_and(|test| {
            test.args.iter().all(|it| flat.varying.contains(it) && !flat.recurrences.contains_key(it))
        })
    };
    let branch = branches.find(|branch| branch.args.first().is_some_and(|&it| is_of_elements(it)))?;
    let exit = branch.edges.iter().find(|edge| !flat.of.form.blocks.contains(&edge.target))?;
    let is_blind = !exit.args.iter().chain(&flat.of.used_outside).any(|value| flat.varying.contains(value));
    is_blind.then(|| exit.clone())
}

impl Idiom {
    pub fn name(&self) -> &'static str {
        match self.bulk {
            Bulk::Fill(_) => "memset",
            Bulk::Move(..) => "memmove",
            Bulk::Equal(..) => "memcmp",
        }
    }

    pub fn apply(self, function: &mut Function, of: &super::Candidate, mut guard: Guard) {
        let iterations = Affine::value(guard.iterations.expect("the loop is counted"));
        guard.require(function, Binary::ULt, &Affine::constant(1), &iterations);
        let count = guard.compute(function, &iterations.plus_constant(-1));
        if let Bulk::Move(..) = self.bulk {
            let ahead = guard.compute(function, &self.starts[0].minus(&self.starts[1]).scaled(self.step));
            let is_far = guard.binary(function, Binary::ULe, count, ahead);
            let are_apart = guard.binary(function, Binary::Ne, self.accesses[0].args[0], self.accesses[1].args[0]);
            let is_safe = guard.binary(function, Binary::Or, are_apart, is_far);
            guard.steps.push(GuardStep::Require(is_safe, true));
        }
        let mut args = Values::new();
        for (access, start) in self.accesses.iter().zip(&self.starts) {
            let lowest =
                if self.step == 1 { start.clone() } else { start.minus(&Affine::value(count)).plus_constant(1) };
            args.extend([access.args[0], guard.compute(function, &lowest)]);
        }
        args.push(count);
        let mut onward = of.form.entry_edge(function).clone();
        for (arg, step) in onward.args.iter_mut().zip(&self.steps) {
            let step = guard.compute(function, step);
            let gained = guard.binary(function, Binary::Mul, count, step);
            *arg = guard.binary(function, Binary::Add, *arg, gained);
        }
        let start = function.add_block(&[]);
        let mut builder = Builder::new(function, start, self.accesses[0].pos);
        if let Bulk::Fill(_) = self.bulk {
            let value = self.accesses[0].args[2];
            args.push(match builder.function.ty(value) {
                Type::Bool => builder.unary(Unary::BoolToInt, value),
                Type::Float => builder.unary(Unary::FloatToBits, value),
                _ => value,
            });
        }
        match self.mismatch {
            Some(exit) => {
                let is_equal = builder.value(Op::Bulk(self.bulk), &args, Type::Bool);
                let completed = (onward.count - exit.count).max(0.0);
                builder.branch(is_equal, onward.with_count(completed), exit);
            }
            None => {
                builder.act(Op::Bulk(self.bulk), &args);
                for [counter, each] in self.counts {
                    let amount = builder.binary(Binary::Mul, count, each);
                    builder.act(Op::Count, &[counter, amount]);
                }
                builder.terminate(Terminator { pos: Pos::NONE, ..Terminator::jump(onward) });
            }
        }
        write_guard(function, of, guard, GUARD_FAILS, Edge::new(start, &[]));
        // The original loop is left with one iteration, unless the guard has failed.
        for &block in &of.form.blocks {
            if let [a, b] = &mut function.blocks[block].terminator.edges[..] {
                let (inside, exit) = if of.form.blocks.contains(&a.target) { (a, b) } else { (b, a) };
                inside.count = inside.count.min(exit.count.max(inside.count * f64::from(block != of.back.from)));
            }
        }
    }
}
