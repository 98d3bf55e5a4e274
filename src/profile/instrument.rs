//! Adds counters to freshly lowered IR.
//!
//! ```text
//! b0: branch c, b1, b2          b0: count 0, 1
//! b1: return 1           =>         branch c, b1, b2
//! b2: return 2                  b1: return 1              ; counter 0 minus counter 1
//!                               b2: count 1, 1
//!                                   return 2
//! ```
//!
//! What enters a block leaves it, so the arcs of a spanning tree need no counters (Knuth and Stevenson). The tree takes
//! the arcs guessed to be hottest. The entry is always counted, so a function that ran never looks as if it had not,
//! even if a signal killed the program inside it. [`stops`] deals with `exit` and panics.
//!
//! An indirect call leaves the number of its row of counters in a global, and each function that it may reach adds to
//! its own column. That is exact, and folds to a plain counter where the call is inlined.
//!
//! A function is first copied for its [calling contexts](contexts). [Probes](super::probes) are only marked here.

use cranelift_entity::EntityRef;

use super::flow_graph::Arc;
use super::layout::Layout;
use super::probes::ProbeShape;
use super::shape::FunctionShape;
use super::{contexts, stops};
use crate::analysis::{Effects, estimate_branches, estimate_counts, spanning_tree};
use crate::ir::{
    Binary, Block, BlockData, Callee, Const, Field, Flow, Func, Function, Inst, Module, Op, Pos, Probes, Storage,
    Training, Type,
};

pub fn instrument(module: &mut Module) -> Layout {
    let (funcs, effects): (Vec<Func>, _) = (module.defined().map(|(func, _)| func).collect(), Effects::new(module));
    estimate_counts(module);
    let contexts = contexts::choose(module, &effects.calls);
    let mut layout = Layout::new(module, &effects.calls, &contexts);
    funcs.iter().zip(&mut layout.functions).for_each(|(&func, shape)| plan(module, &effects, func, shape));
    let (copies, _) = contexts::copy_functions(module, &contexts);

    module.counters = layout.counter_count() as u32;
    let row = module.decls.add_global("profile.row".into(), Storage::Int);
    let (spare_row, mut probes, mut first) = (layout.spare_row(), Probes::default(), 0);
    for (&func, shape) in funcs.iter().zip(&layout.functions) {
        let in_contexts = contexts.iter().filter(|context| context.0 == func).map(|context| copies[context]);
        for version in std::iter::once(func).chain(in_contexts) {
            let (function, end) = (&mut module.functions[version], first + layout.counters_of(shape));
            mark_probes(function, shape, &mut probes, end - shape.probe_counters());
            let first_statement = count_arcs(function, shape, first);
            let first_row = count_statements(function, shape, first_statement);
            name_rows(function, shape, &layout, row, first_row, spare_row);
            first = end;
        }
    }
    for targets in &layout.target_sets {
        for (column, &target) in targets.iter().enumerate() {
            count_column(&mut module.functions[funcs[target as usize]], row, column);
        }
    }
    module.training = Training { probes, ..Training::default() };
    layout
}

fn plan(module: &mut Module, effects: &Effects, func: Func, shape: &mut FunctionShape) {
    estimate_branches(&mut module.functions[func], |_| false);
    let function = &module.functions[func];
    let is_start = [module.main, module.init].contains(&Some(func)) && !effects.calls.is_in_cycle(func);
    let cfg = function.cfg();
    let runs_once = |block| is_start && cfg.loops().around(block).next().is_none();
    shape.stops = stops::find(function, effects, runs_once);
    shape.counted = outside_spanning_tree(function, shape);
    shape.probes = ProbeShape::all(function);
}

fn mark_probes(function: &mut Function, shape: &FunctionShape, probes: &mut Probes, mut counter: usize) {
    for probe in &shape.probes {
        let place = probe.place_in(function, Block::new(probe.block as usize)).expect("the code is as it was");
        probes.mark_to_record(function, place, probe.kind, counter);
        counter += probe.kind.counters();
    }
}

/// For each arc, whether it needs a counter.
fn outside_spanning_tree(function: &Function, shape: &FunctionShape) -> Vec<bool> {
    let (counts, outside) = (function.block_counts(), shape.blocks.len());
    let weighed = shape.arcs().map(|arc| {
        let (from, to) = shape.ends(arc);
        match arc {
            // No tree has a loop, so the entry is always counted.
            Arc::Entry => (outside, outside, 0.0),
            Arc::Exit { block } => (from, to, counts[Block::new(block)]),
            Arc::Edge { block, index } => (from, to, function.blocks[Block::new(block)].terminator.edges[index].count),
        }
    });
    let stops = shape.stops.iter().map(|stop| (stop.block as usize, outside, f64::INFINITY));
    let tree = spanning_tree(outside + 1, &Vec::from_iter(stops.chain(weighed)));
    tree[shape.stops.len()..].iter().map(|is_in_tree| !is_in_tree).collect()
}

/// Returns the next free counter.
fn count_arcs(function: &mut Function, shape: &FunctionShape, mut counter: usize) -> usize {
    let cfg = function.cfg();
    for (arc, _) in shape.arcs().zip(&shape.counted).filter(|(_, counted)| **counted) {
        let count = increment(function, counter);
        counter += 1;
        let (block, at_start) = match arc {
            Arc::Entry => (function.entry(), true),
            Arc::Exit { block } => (Block::new(block), false),
            Arc::Edge { block, index } => {
                let (from, target) = (Block::new(block), Block::new(shape.blocks[block].successors[index] as usize));
                if function.blocks[from].terminator.flow == Flow::Jump {
                    (from, false)
                } else if cfg.incoming(target).len() == 1 {
                    (target, true)
                } else {
                    (function.split_edge(from, index), true)
                }
            }
        };
        let insts = &mut function.blocks[block].insts;
        insts.insert(if at_start { 0 } else { insts.len() }, count);
    }
    counter
}

/// Returns the next free counter.
fn count_statements(function: &mut Function, shape: &FunctionShape, mut counter: usize) -> usize {
    for stop in shape.stops.iter().filter(|stop| !stop.counted.is_empty()) {
        let block = Block::new(stop.block as usize);
        let (mut insts, mut statement) = (Vec::new(), 0);
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if inst.op == Op::Statement {
                if stop.counted.binary_search(&statement).is_ok() {
                    insts.push(increment(function, counter));
                    counter += 1;
                }
                statement += 1;
            }
            insts.push(inst);
        }
        function.blocks[block].insts = insts;
    }
    counter
}

fn increment(function: &mut Function, counter: usize) -> Inst {
    Inst::new(Op::Count, &[function.int(counter as i64), function.int(1)], &[], Pos::NONE)
}

fn name_rows(function: &mut Function, shape: &FunctionShape, layout: &Layout, row: Field, first: usize, spare: usize) {
    let mut starts = shape.indirect_calls.iter().scan(first, |next, call| {
        *next += layout.row_length(call);
        Some(*next - layout.row_length(call))
    });
    for block in function.blocks.keys() {
        let data = std::mem::take(&mut function.blocks[block]);
        // The calls that have rows are the function's first ones.
        let mut name_row = |insts: &mut Vec<Inst>| {
            let args = [function.constant(Const::Globals), function.int(starts.next().unwrap_or(spare) as i64)];
            insts.push(Inst::new(Op::Store(row), &args, &[], Pos::NONE));
        };
        let mut insts = Vec::with_capacity(data.insts.len());
        for inst in data.insts {
            if matches!(inst.op, Op::Call(Callee::Indirect(_))) {
                name_row(&mut insts);
            }
            insts.push(inst);
        }
        if matches!(data.terminator.flow, Flow::TailCall(Callee::Indirect(_))) {
            name_row(&mut insts);
        }
        function.blocks[block] = BlockData { insts, ..data };
    }
}

fn count_column(function: &mut Function, row: Field, column: usize) {
    let (start, counter) = (function.add_value(Type::Int), function.add_value(Type::Int));
    let prologue = [
        Inst::new(Op::Load(row), &[function.constant(Const::Globals)], &[start], Pos::NONE),
        Inst::new(Op::Binary(Binary::Add), &[start, function.int(column as i64)], &[counter], Pos::NONE),
        Inst::new(Op::Count, &[counter, function.int(1)], &[], Pos::NONE),
    ];
    let entry = function.entry();
    function.blocks[entry].insts.splice(0..0, prologue);
}
