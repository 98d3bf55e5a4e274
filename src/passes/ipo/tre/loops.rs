//! Rewrites tail calls as jumps to the function's start.

use super::position::Tail;
use crate::ir::{Binary, Builder, Const, Edge, Flow, Function, Inst, Op, Pos, Type, restore_ssa};

pub fn make_loop(function: &mut Function, tails: Vec<Tail>, recompute_entry: bool) {
    let counts = function.block_counts();
    let looped: f64 = tails.iter().map(|tail| counts[tail.site.block]).sum();
    if recompute_entry {
        // Estimates can claim more calls than there are entries.
        function.entry_count = (function.entry_count - looped).max(1e-9 * function.entry_count);
    }
    let (entry, header) = (function.entry(), function.detach_entry());
    let accumulator =
        tails.iter().find_map(Tail::operation).map(|op| (op, function.add_value(function.signature.results[0])));
    for tail in tails {
        let block = if tail.site.block == entry { header } else { tail.site.block };
        let insts = &mut function.blocks[block].insts;
        insts.truncate(tail.site.index);
        insts.extend(tail.independent);
        if let (Some((op, operand)), Some((_, total))) = (tail.accumulates, accumulator) {
            insts.push(Inst::new(Op::Binary(op), &[total, operand], &[total], Pos::NONE));
        }
        Builder::new(function, block, Pos::NONE)
            .jump(Edge::new(header, &tail.args).with_count(counts[tail.site.block]));
    }
    if let Some((op, total)) = accumulator {
        let identity = function.constant(identity(op, function.ty(total)));
        function.blocks[entry].insts.push(Inst::copy(total, identity));
        for block in function.blocks.keys() {
            let terminator = &function.blocks[block].terminator;
            if terminator.flow == Flow::Return {
                let (result, pos) = (terminator.args[0], terminator.pos);
                let combined = Builder::new(function, block, pos).binary(op, total, result);
                function.blocks[block].terminator.args[0] = combined;
            }
        }
    }
    restore_ssa(function);
}

fn identity(op: Binary, ty: Type) -> Const {
    match (op, ty) {
        (Binary::And, Type::Bool) => Const::Bool(true),
        (Binary::And, _) => Const::Int(-1),
        (Binary::Mul, _) => Const::Int(1),
        _ => Const::zero(ty),
    }
}
