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
pub struct Tags(Option<Vec<(Block, Pos)>>);

impl Tags {
    /// If they are not wanted, nothing is tagged and there are no spans.
    pub fn new(are_wanted: bool) -> Tags {
        Tags(are_wanted.then(Vec::new))
    }

    /// Tags what the builder writes from now on.
    pub fn enter(&mut self, builder: &mut FunctionBuilder, block: Block, pos: Pos) {
        if let Some(places) = &mut self.0 {
            builder.set_srcloc(SourceLoc::new(places.len() as u32));
            places.push((block, pos));
        }
    }

    /// Gives each instruction its own number for a tag, so that machine code leads back to Cranelift's IR too.
    pub fn number_instructions(&mut self, function: &mut clif::Function) {
        let insts = (0..function.dfg.num_insts() as u32).map(clif::Inst::from_u32);
        if let Some(places) = &mut self.0 {
            let tags = insts.clone().map(|inst| function.srcloc(inst));
            *places = tags.map(|tag| places[if tag.is_default() { 0 } else { tag.bits() as usize }]).collect();
        }
        insts.for_each(|inst| function.set_srcloc(inst, SourceLoc::new(inst.as_u32())));
    }

    /// Covers the whole function, in order. The prologue has the function's own position, and any other code without a
    /// tag, such as a spill, goes with the code before it.
    pub fn spans(self, function: &Function, tagged: &[MachSrcLoc<Final>]) -> Vec<Span> {
        let Some(places) = self.0 else { return Vec::new() };
        let mut spans = vec![Span { start: 0, block: function.entry(), pos: function.pos }];
        for range in tagged.iter().filter(|range| !range.loc.is_default() && range.start < range.end) {
            let (block, pos) = places[range.loc.bits() as usize];
            spans.pop_if(|last| last.start == range.start);
            if spans.last().is_none_or(|last| (last.block, last.pos, last.pos.origin) != (block, pos, pos.origin)) {
                spans.push(Span { start: range.start, block, pos });
            }
        }
        spans
    }
}
