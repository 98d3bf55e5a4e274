//! Maps machine code back to IR. Cranelift carries a 32-bit tag from each of its instructions to the bytes made of it.

use cranelift_codegen::ir::SourceLoc;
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

    /// Covers the whole function, in order. The prologue has the function's own position, and any other code without a
    /// tag, such as a spill, goes with the code before it.
    pub fn spans(self, function: &Function, tagged: &[MachSrcLoc<Final>]) -> Vec<Span> {
        let Some(places) = self.0 else { return Vec::new() };
        let mut spans = vec![Span { start: 0, block: function.entry(), pos: function.pos }];
        for range in tagged.iter().filter(|range| !range.loc.is_default() && range.start < range.end) {
            let (block, pos) = places[range.loc.bits() as usize];
            spans.pop_if(|last| last.start == range.start);
            spans.push(Span { start: range.start, block, pos });
        }
        spans
    }
}
