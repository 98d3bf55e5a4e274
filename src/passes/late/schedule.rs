//! Arranges a loop so that a variable's old value is dead once its new one exists. The two can then share a register,
//! and the back edge needs no move (Goodman and Hsu, 1988).
//!
//! ```text
//! b1(i, n, sum):                        b1(i, n, sum):
//!     j = add i, 1                          x = get from, i
//!     x = get from, i                       m = add n, 1
//!     m = add n, 1                          reserve out, m
//!     reserve out, m            =>          k = add m, -1
//!     set to, n, x                          set to, k, x
//!     t = xor x, sum                        t = xor sum, x
//!     branch c, b1(j, m, t), b2             j = add i, 1
//! ```
//!
//! An increment moves down to its first use. What still needs the old value after that gets it from the new one, if it is
//! an index, where a constant costs nothing, or if it seldom runs. And since x86-64 overwrites the first operand, a
//! commutative operation takes the variable first, or else a value that it is the last to use.
//!
//! Sound because an addition is pure, and wraps both ways alike.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::{Definitions, Site, index_of, only_indexes, use_counts};
use crate::ir::{Binary, Block, Builder, Cfg, Function, Inst, Op, Value, Vector};
use crate::passes::Local;

/// How many instructions are searched for the way from a variable's old value to its new one.
const MAX_SEARCHED: usize = 48;

/// A loop's variable: a parameter of its header, and what a back edge passes to it.
#[derive(Clone, Copy)]
struct Variable {
    old: Value,
    new: Value,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let cfg = function.cfg();
    let mut variables = Vec::new();
    for (block, data) in &function.blocks {
        for edge in data.terminator.edges.iter().filter(|edge| cfg.retreats(block, edge.target)) {
            let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            variables.extend(pairs.filter(|(old, new)| old != new).map(|(&old, &new)| Variable { old, new }));
        }
    }
    let mut changed = put_dying_operands_first(function);
    if variables.is_empty() {
        return changed;
    }
    changed |= put_variables_first(function, &variables);
    let steps = constant_steps(function, &variables);
    for block in function.blocks.keys() {
        changed |= sink_increments(function, block, &steps);
    }
    if rebase(function, &cfg, &variables, &steps, local.knobs.schedule_share) {
        crate::passes::scalar::dce::run(function, local);
        changed = true;
    }
    changed
}

/// An operand that is needed again would have to be copied before it is overwritten.
fn put_dying_operands_first(function: &mut Function) -> bool {
    let mut remaining = use_counts(function);
    let (mut home, mut changed) = (SecondaryMap::<Value, Option<Block>>::new(), false);
    // The uses in other blocks are never taken off, so such a value never counts as dying.
    for (block, data) in &mut function.blocks {
        data.definitions().for_each(|value| home[value] = Some(block));
        for inst in &mut data.insts {
            inst.args.iter().filter(|&&arg| home[arg] == Some(block)).for_each(|&arg| remaining[arg] -= 1);
            let dies = |value: Value| home[value] == Some(block) && remaining[value] == 0;
            if overwrites_either(inst.op) && !dies(inst.args[0]) && dies(inst.args[1]) {
                inst.args.swap(0, 1);
                changed = true;
            }
        }
    }
    changed
}

/// Whether it is commutative, and its result takes the register of its first operand.
fn overwrites_either(op: Op) -> bool {
    use Vector::*;
    match op {
        Op::Binary(Binary::Add | Binary::Eq | Binary::Ne | Binary::FEq | Binary::FNe) => false,
        Op::Binary(op) => op.is_commutative(),
        Op::Vector(op, _) => {
            matches!(op, Add | Mul | And | Or | Xor | Min | Max | UMin | UMax | Eq | FEq | FAdd | FMul)
        }
        _ => false,
    }
}

fn put_variables_first(function: &mut Function, variables: &[Variable]) -> bool {
    let (definitions, mut swapped) = (Definitions::new(function), Vec::new());
    for &Variable { old, new } in variables {
        // Each value that has been reached, with the entry that uses it and as which operand.
        let mut reached: Vec<(Value, usize, usize)> = vec![(new, 0, 0)];
        let mut pending = vec![0];
        while let Some(mut entry) = pending.pop().filter(|_| reached.len() < MAX_SEARCHED) {
            if reached[entry].0 == old {
                while entry != 0 {
                    let (operand, user, position) = reached[entry];
                    if position == 1 {
                        swapped.push((definitions.site_after(reached[user].0).expect("it has operands"), operand));
                    }
                    entry = user;
                }
                break;
            }
            let Some(inst) = definitions.inst(reached[entry].0) else { continue };
            let Op::Binary(op) = inst.op else { continue };
            // The first operand is searched first, so that an order which will do is kept.
            for position in (0..1 + usize::from(op.is_commutative())).rev() {
                pending.push(reached.len());
                reached.push((inst.args[position], entry, position));
            }
        }
    }
    let mut changed = false;
    for (Site { block, index }, operand) in swapped {
        let args = &mut function.blocks[block].insts[index - 1].args;
        if args[0] != operand {
            args.swap(0, 1);
            changed = true;
        }
    }
    changed
}

/// By its new value, the constant that is added to each induction variable.
fn constant_steps(function: &Function, variables: &[Variable]) -> SecondaryMap<Value, Option<i64>> {
    let (definitions, mut steps) = (Definitions::new(function), SecondaryMap::new());
    for &Variable { old, new } in variables {
        if let Some(sum) = definitions.inst(new).filter(|it| it.op == Op::Binary(Binary::Add) && it.args[0] == old) {
            steps[new] = function.as_int(sum.args[1]);
        }
    }
    steps
}

fn sink_increments(function: &mut Function, block: Block, steps: &SecondaryMap<Value, Option<i64>>) -> bool {
    let insts = &mut function.blocks[block].insts;
    let is_increment = |inst: &Inst| inst.results.first().is_some_and(|&result| steps[result].is_some());
    if !insts.iter().any(is_increment) {
        return false;
    }
    let mut first_uses: FxHashMap<Value, usize> = FxHashMap::default();
    for (index, inst) in insts.iter().enumerate().rev() {
        first_uses.extend(inst.args.iter().filter(|&&arg| steps[arg].is_some()).map(|&arg| (arg, index)));
    }
    // The index of the instruction that each is to be, or else to come before.
    let place = |(index, inst): (usize, &Inst)| {
        if is_increment(inst) {
            (first_uses.get(&inst.results[0]).copied().unwrap_or(insts.len()), false)
        } else {
            (index, true)
        }
    };
    let places: Vec<(usize, bool)> = insts.iter().enumerate().map(place).collect();
    if places.is_sorted() {
        return false;
    }
    let mut placed: Vec<_> = places.into_iter().zip(std::mem::take(insts)).collect();
    placed.sort_by_key(|(place, _)| *place);
    insts.extend(placed.into_iter().map(|(_, inst)| inst));
    true
}

/// Where an induction variable's new value exists, its old one can be had from that.
struct Steps<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    definitions: Definitions<'a>,
    /// By the old value, the new one and the constant between them.
    of: SecondaryMap<Value, Option<(Value, i64)>>,
}

impl Steps<'_> {
    /// The new value, the block that defines it and what is to be added to it, if its definition dominates the site.
    fn at(&self, old: Value, site: Site) -> Option<(Value, Block, i64)> {
        let (new, step) = self.of[old]?;
        let defined = self.definitions.site_after(new)?;
        let is_later = if defined.block == site.block {
            defined.index <= site.index
        } else {
            self.cfg.dominators().dominates(defined.block, site.block)
        };
        is_later.then_some((new, defined.block, step.wrapping_neg()))
    }

    /// An index that is `old` or `old + constant`, as the new value and a constant that fits in an address.
    fn index(&self, index: Value, site: Site, free_sums: &EntitySet<Value>) -> Option<(Value, i64)> {
        let (old, offset) = match self.definitions.inst(index) {
            Some(sum) if sum.op == Op::Binary(Binary::Add) && free_sums.contains(index) => {
                (sum.args[0], self.function.as_int(sum.args[1])?)
            }
            _ => (index, 0),
        };
        let (new, _, back) = self.at(old, site)?;
        Some((new, i8::try_from(offset.checked_add(back)?).ok()?.into()))
    }
}

/// Writes an old value in terms of the new one: in indexes, and anywhere in a block that seldom runs.
fn rebase(
    function: &mut Function,
    cfg: &Cfg,
    variables: &[Variable],
    steps: &SecondaryMap<Value, Option<i64>>,
    rare_share: f64,
) -> bool {
    let mut known = Steps { function, cfg, definitions: Definitions::new(function), of: SecondaryMap::new() };
    for &Variable { old, new } in variables {
        if known.definitions.inst(new).is_some_and(|sum| sum.args.first() == Some(&old)) {
            known.of[old] = steps[new].map(|step| (new, step));
        }
    }
    let (free_sums, counts) = (only_indexes(function), function.block_counts());
    // By a site and the position of an operand there, the sum that is to stand for it.
    let mut sums: FxHashMap<(Site, usize), (Value, i64)> = FxHashMap::default();
    for (block, data) in &function.blocks {
        let in_rare_block = |site: Site, (position, used): (usize, Value)| {
            let (new, home, back) = known.at(used, site)?;
            (counts[block] < rare_share * counts[home]).then_some(((site, position), (new, back)))
        };
        for (index, inst) in data.insts.iter().enumerate() {
            let site = Site { block, index };
            sums.extend(inst.args.iter().copied().enumerate().filter_map(|operand| in_rare_block(site, operand)));
            if let Some(sum) = index_of(inst).and_then(|index| known.index(index, site, &free_sums)) {
                sums.insert((site, 1), sum);
            }
        }
        let end = Site { block, index: data.insts.len() };
        sums.extend(data.terminator.uses().enumerate().filter_map(|operand| in_rare_block(end, operand)));
    }
    let changed: BTreeSet<Block> = sums.keys().map(|(site, _)| site.block).collect();
    for &block in &changed {
        let (insts, mut terminator) =
            (std::mem::take(&mut function.blocks[block].insts), std::mem::take(&mut function.blocks[block].terminator));
        let (end, mut builder) = (insts.len(), Builder::new(function, block, terminator.pos));
        let rewrite = |builder: &mut Builder, index: usize, (position, used): (usize, &mut Value)| {
            if let Some(&(new, offset)) = sums.get(&(Site { block, index }, position)) {
                *used = builder.binary_int(Binary::Add, new, offset);
            }
        };
        for (index, mut inst) in insts.into_iter().enumerate() {
            builder.pos = inst.pos;
            inst.args.iter_mut().enumerate().for_each(|operand| rewrite(&mut builder, index, operand));
            builder.push(inst);
        }
        builder.pos = terminator.pos;
        terminator.uses_mut().enumerate().for_each(|operand| rewrite(&mut builder, end, operand));
        function.blocks[block].terminator = terminator;
    }
    !changed.is_empty()
}
