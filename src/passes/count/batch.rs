//! Keeps the counters of a loop without calls in registers, one for each block, and adds them to memory in batches.
//!
//! ```text
//!     jump b1                             jump b1(0)
//! b1: count 7, 1                      b1(n):
//!     count 9, 2              =>          m = add n, 1
//!     branch c, b1, b2                    branch c, b1(m), b3
//!                                     b3: count 7, m
//!                                         count 9, 2 * m
//! ```
//!
//! This is scalar promotion (Lu and Cooper, 1997). Sound because no program reads its counters, and they are brought up
//! to date on every way out, a failed check included. That is also done every few thousand iterations; an inner loop
//! over an array cannot last long, so there it waits until the loop next starts. The loop does nothing that shows, so a
//! run that is killed in it has the counts of a moment before.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::{Definitions, Induction, Location, Loop};
use crate::ir::{
    Binary, Block, Builder, Cfg, Edge, Effect, Flow, Function, Inst, Op, Pos, Terminator, Type, Value, restore_ssa,
};
use crate::passes::Local;

/// The most iterations of one loop that wait in a register.
const BATCH: i64 = 4096;
/// The most registers of a nest, and the most additions that all its ways out may come to.
const MAX_REGISTERS: usize = 8;
const MAX_ADDITIONS: usize = 1500;
/// A block is worth a register if it is guessed to run in this share of its loop's iterations.
const LEAST_SHARE: f64 = 0.2;
/// The most details that a check has.
const DETAILS: usize = 3;

/// A variable that stands for some `count`s of one block.
struct Register {
    variable: Value,
    block: Block,
    /// Their indexes in the block. Either all have constant amounts, and the variable counts the block's runs, or it sums the
    /// amounts of just one.
    members: Vec<usize>,
    counts_runs: bool,
    /// Each counter, with the multiple of the variable that it is owed.
    owed: BTreeMap<Value, i64>,
}

pub fn run(function: &mut Function, loops: &[Loop], local: &mut Local) -> bool {
    if !function.insts().any(|inst| inst.op == Op::Count) {
        return false;
    }
    let (cfg, counts, mut taken, mut chosen) = (function.cfg(), function.block_counts(), EntitySet::new(), Vec::new());
    for nest in loops.iter().rev() {
        if taken.contains(nest.header)
            || !is_quiet(function, nest)
            || local.hotness.prefers_size(function, counts[nest.header])
        {
            continue;
        }
        let registers = choose(function, &cfg, &counts, nest);
        let exits = nest
            .blocks
            .iter()
            .flat_map(|&it| function.blocks[it].successors())
            .filter(|&it| !cfg.loops().contains(nest.header, it));
        let starts_cycle = |&block: &Block| cfg.predecessors(block).any(|from| cfg.retreats(from, block));
        let headers = Vec::from_iter(nest.blocks.iter().copied().filter(starts_cycle));
        let additions = (exits.count() + headers.len()) * registers.iter().map(|it| it.owed.len()).sum::<usize>();
        if (1..=MAX_ADDITIONS).contains(&additions) {
            taken.extend(nest.blocks.iter().copied());
            chosen.push((nest, headers, registers));
        }
    }
    let definitions = Definitions::new(function);
    let brief = loops.iter().filter(|it| taken.contains(it.preheader) && walks_array(function, &definitions, it));
    let preheaders = BTreeMap::from_iter(brief.map(|it| (it.header, it.preheader)));
    for (nest, headers, registers) in &mut chosen {
        let place = |header| preheaders.get(&header).copied().filter(|_| header != nest.header).unwrap_or(header);
        let paces = Vec::from_iter(headers.iter().map(|&it| (place(it), pace(function, &cfg, it, registers))));
        let zero = function.int(0);
        function.blocks[nest.preheader].insts.extend(registers.iter().map(|it| Inst::copy(it.variable, zero)));
        settle_on_exits(function, &cfg, nest, registers);
        promote(function, nest, registers, &counts);
        paces.into_iter().for_each(|(block, pace)| settle_in_time(function, block, pace, registers));
    }
    if !chosen.is_empty() {
        restore_ssa(function);
    }
    !chosen.is_empty()
}

/// Whether nothing in it can wait or show.
fn is_quiet(function: &Function, nest: &Loop) -> bool {
    let shows = |op: Op| matches!(op, Op::Call(_) | Op::CallExtern(_) | Op::Runtime(_)) && op.effect() == Effect::Acts;
    !nest.blocks.iter().flat_map(|&block| &function.blocks[block].insts).any(|inst| shows(inst.op))
}

/// Whether each iteration takes another element.
fn walks_array(function: &Function, definitions: &Definitions, of: &Loop) -> bool {
    let (cfg, Some(back), true) = (function.cfg(), of.back_edge(), of.is_innermost) else { return false };
    let is_invariant = |value| definitions.block(value).is_none_or(|home| !cfg.loops().contains(of.header, home));
    let induction = Induction::new(function, definitions, of);
    let always_run = of.blocks.iter().filter(|&&block| cfg.dominators().dominates(block, back.from));
    let indexes =
        always_run.flat_map(|&it| &function.blocks[it].insts).filter_map(|it| Location::accessed_by(it)?.index);
    let mut steps = indexes.filter_map(|index| induction.recurrence(index, of, is_invariant)?.step.as_constant());
    steps.any(|step| step != 0)
}

fn choose(function: &mut Function, cfg: &Cfg, counts: &SecondaryMap<Block, f64>, nest: &Loop) -> Vec<Register> {
    let mut found: BTreeMap<(Block, Option<usize>), Register> = BTreeMap::new();
    for &block in &nest.blocks {
        let header = cfg.loops().around(block).next().expect("it is in the nest");
        if counts[block] < LEAST_SHARE * counts[header] || counts[block] < 2.0 * counts[nest.preheader] {
            continue;
        }
        for index in 0..function.blocks[block].insts.len() {
            let inst = &function.blocks[block].insts[index];
            let (Op::Count, &[counter, amount]) = (inst.op, &inst.args[..]) else { continue };
            if function.is_const(counter) {
                let constant = function.as_int(amount);
                let register = found.entry((block, constant.is_none().then_some(index)));
                let register = register.or_insert_with(|| Register::new(function, block, constant.is_some()));
                register.members.push(index);
                register
                    .owed
                    .entry(counter)
                    .and_modify(|sum| *sum = sum.wrapping_add(constant.unwrap_or(1)))
                    .or_insert(constant.unwrap_or(1));
            }
        }
    }
    let mut registers = Vec::from_iter(found.into_values());
    let saving = |it: &Register| counts[it.block] * it.members.len() as f64;
    registers.sort_by(|a, b| saving(b).total_cmp(&saving(a)));
    registers.truncate(MAX_REGISTERS);
    registers
}

impl Register {
    fn new(function: &mut Function, block: Block, counts_runs: bool) -> Register {
        Register {
            variable: function.add_value(Type::Int),
            block,
            members: Vec::new(),
            counts_runs,
            owed: BTreeMap::new(),
        }
    }

    fn add(&self, amount: Value) -> Inst {
        Inst::new(Op::Binary(Binary::Add), &[self.variable, amount], &[self.variable], Pos::NONE)
    }
}

/// A variable that rises on every way from the header back to it. The header gets one of its own if need be.
fn pace(function: &mut Function, cfg: &Cfg, header: Block, registers: &mut Vec<Register>) -> Value {
    let dominates = |a, b| cfg.dominators().dominates(a, b);
    let is_always_run = |block| {
        let mut latches = cfg.predecessors(header).filter(|&from| cfg.retreats(from, header));
        block == header || (dominates(header, block) && latches.all(|latch| dominates(block, latch)))
    };
    if let Some(register) = registers.iter().find(|it| it.counts_runs && is_always_run(it.block)) {
        return register.variable;
    }
    registers.push(Register::new(function, header, true));
    registers[registers.len() - 1].variable
}

fn settle(code: &mut Builder, registers: &[Register]) {
    for register in registers {
        for (&counter, &factor) in &register.owed {
            let amount =
                if factor == 1 { register.variable } else { code.binary_int(Binary::Mul, register.variable, factor) };
            code.count(counter, amount);
        }
    }
}

fn settle_on_exits(function: &mut Function, cfg: &Cfg, nest: &Loop, registers: &[Register]) {
    for &block in &nest.blocks {
        for (edge, target) in Vec::from_iter(function.blocks[block].successors()).into_iter().enumerate() {
            if !cfg.loops().contains(nest.header, target) {
                let between = function.split_edge(block, edge);
                settle(&mut Builder::new(function, between, Pos::NONE), registers);
            }
        }
    }
}

fn settle_in_time(function: &mut Function, block: Block, pace: Value, registers: &[Register]) {
    let (rest, due, zero) = (function.split_block(block, 0), function.add_block(&[]), function.int(0));
    let mut code = Builder::new(function, block, Pos::NONE);
    let has_room = code.binary_int(Binary::Lt, pace, BATCH);
    code.branch(has_room, Edge::new(rest, &[]).with_count(BATCH as f64), Edge::new(due, &[]).with_count(1.0));
    code.block = due;
    settle(&mut code, registers);
    registers.iter().for_each(|it| code.assign(it.variable, zero));
    code.jump(Edge::new(rest, &[]));
}

/// Takes the `count`s out. A check becomes a branch, and where it fails its block's `count`s so far are made after all.
fn promote(function: &mut Function, nest: &Loop, registers: &[Register], counts: &SecondaryMap<Block, f64>) {
    let (mut failures, one) = (Failures::new(function), function.int(1));
    for &block in &nest.blocks {
        let own = || registers.iter().filter(|it| it.block == block);
        let data = &mut function.blocks[block];
        let (insts, terminator) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
        let (mut code, mut passed) = (Builder::new(function, block, Pos::NONE), BTreeMap::<Value, i64>::new());
        for (index, inst) in insts.into_iter().enumerate() {
            match own().find(|it| it.members.contains(&index)) {
                Some(register) if !register.counts_runs => code.push(register.add(inst.args[1])),
                Some(_) => {
                    let sum = passed.entry(inst.args[0]).or_default();
                    *sum = sum.wrapping_add(code.function.as_int(inst.args[1]).expect("it is a constant"));
                }
                None if matches!(inst.op, Op::Check(_)) => failures.branch(&mut code, inst, &passed, counts[block]),
                None => code.push(inst),
            }
        }
        own().filter(|it| it.counts_runs).for_each(|it| code.push(it.add(one)));
        code.function.blocks[code.block].terminator = terminator;
    }
    failures.finish(function, registers);
}

/// The checks of a nest. Each that fails goes, with its number and its details, by way of one block that settles the registers.
struct Failures {
    block: Block,
    checks: Vec<Inst>,
}

impl Failures {
    fn new(function: &mut Function) -> Failures {
        Failures { block: function.add_block(&[Type::Int; 1 + DETAILS]), checks: Vec::new() }
    }

    /// Leaves the builder where the check has passed.
    fn branch(&mut self, code: &mut Builder, check: Inst, owed: &BTreeMap<Value, i64>, count: f64) {
        let [next, fails] = [(); 2].map(|()| code.function.add_block(&[]));
        code.branch(check.args[0], Edge::new(next, &[]).with_count(count.max(1.0)), Edge::new(fails, &[]));
        code.block = fails;
        for (&counter, &amount) in owed {
            let amount = code.function.int(amount);
            code.count(counter, amount);
        }
        let mut args = [&[code.function.int(self.checks.len() as i64)], &check.args[1..]].concat();
        args.resize(1 + DETAILS, code.function.int(0));
        code.jump(Edge::new(self.block, &args));
        self.checks.push(check);
        code.block = next;
    }

    fn finish(self, function: &mut Function, registers: &[Register]) {
        let (params, mut cases) = (function.blocks[self.block].params.clone(), Vec::new());
        for (number, check) in (0..).zip(self.checks) {
            let (block, fails) = (function.add_block(&[]), function.bool(false));
            let mut code = Builder::new(function, block, check.pos);
            code.act(check.op, &[&[fails], &params[1..check.args.len()]].concat());
            code.leave(Flow::Unreachable, &[]);
            cases.push((number, Edge::new(block, &[])));
        }
        let Some((_, last)) = cases.pop() else { return };
        let mut code = Builder::new(function, self.block, Pos::NONE);
        settle(&mut code, registers);
        code.terminate(match cases.is_empty() {
            true => Terminator::jump(last),
            false => Terminator::switch(params[0], cases, last, Pos::NONE),
        });
    }
}
