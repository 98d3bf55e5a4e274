//! Code size, in rough machine instructions.

use crate::ir::{BlockData, Flow, Function, Inst, Op, Routine};

pub fn inst_size(inst: &Inst) -> u32 {
    let operands = inst.args.len() as u32;
    match inst.op {
        Op::Copy | Op::Hold(_) | Op::Statement => 0,
        // Free, so that an instrumented build inlines as a plain one does.
        Op::Count => 0,
        Op::Binary(binary) if binary.is_division() => 3,
        Op::Runtime(Routine::KeepChain | Routine::TaskEnter) => 0,
        Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Check(_) | Op::TextByte | Op::TextOffset => 1,
        Op::Load(_) | Op::Store(_) | Op::Get(_) | Op::Set(_) | Op::Done(_) | Op::Result(_) => 1,
        Op::Vector(..) | Op::Wide(_) => 1,
        Op::New(..) | Op::NewInside(..) | Op::Reserve(_) => 3 + operands,
        Op::Start(..) | Op::Resume(_) => 6 + operands,
        Op::NewBuffer(..)
        | Op::CopyElements(_)
        | Op::Wipe(_)
        | Op::Bulk(_)
        | Op::TextFromBytes(_)
        | Op::TextToBytes(_)
        | Op::Call(_)
        | Op::CallExtern(_)
        | Op::Runtime(_) => 2 + operands,
    }
}

pub fn block_size(block: &BlockData) -> u32 {
    let terminator = &block.terminator;
    let ending = match terminator.flow {
        Flow::Jump | Flow::Return | Flow::Unreachable => 0,
        Flow::Branch => 1,
        Flow::Switch(_) => terminator.edges.len() as u32,
        Flow::TailCall(_) | Flow::Panic | Flow::Exit | Flow::Yield(_) => 2 + terminator.args.len() as u32,
        Flow::Await(..) => 8,
    };
    block.insts.iter().map(inst_size).sum::<u32>() + ending
}

pub fn function_size(function: &Function) -> u32 {
    function.blocks.values().map(block_size).sum()
}
