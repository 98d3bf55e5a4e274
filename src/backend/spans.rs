//! Maps machine code back to IR. Cranelift carries a 32-bit tag from each of its instructions to the bytes made of it.

use cranelift_codegen::ir::{self as clif, SourceLoc};
use cranelift_codegen::{Final, MachSrcLoc};
use cranelift_frontend::FunctionBuilder;

use crate::ir::{Block, Function, Pos};

/// The machine code of one instruction or terminator, or a part of it. It lasts until the next span starts.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// From the start of the function.
    pub start: u32,
    pub block: Block,
    pub pos: Pos,
}

/// What each tag of one function stands for.
#[derive(Default)]
pub struct Tags(Vec<(Block, Pos)>);

impl Tags {
    /// Tags what the builder writes from now on.
    pub fn enter(&mut self, builder: &mut FunctionBuilder, block: Block, pos: Pos) {
        builder.set_srcloc(SourceLoc::new(self.0.len() as u32));
        self.0.push((block, pos));
    }

    /// Gives each instruction its own number for a tag, so that machine code leads back to Cranelift's IR too.
    pub fn number_instructions(&mut self, function: &mut clif::Function) {
        let insts = (0..function.dfg.num_insts() as u32).map(clif::Inst::from_u32);
        let tags = insts.clone().map(|inst| function.srcloc(inst));
        self.0 = tags.map(|tag| self.0[if tag.is_default() { 0 } else { tag.bits() as usize }]).collect();
        insts.for_each(|inst| function.set_srcloc(inst, SourceLoc::new(inst.as_u32())));
    }

    /// Covers the whole function, in order. The prologue has the function's own position, and any other code without a
    /// tag, such as a spill, goes with the code before it.
    pub fn spans(self, function: &Function, tagged: &[MachSrcLoc<Final>]) -> Vec<Span> {
        let mut spans = vec![Span { start: 0, block: function.entry(), pos: function.pos }];
        for range in tagged.iter().filter(|range| !range.loc.is_default() && range.start < range.end) {
            let (block, pos) = self.0[range.loc.bits() as usize];
            spans.pop_if(|last| last.start == range.start);
            if spans.last().is_none_or(|last| (last.block, last.pos, last.pos.origin) != (block, pos, pos.origin)) {
                spans.push(Span { start: range.start, block, pos });
            }
        }
        spans
    }
}
