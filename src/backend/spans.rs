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

/// Set in the tags of cold code.
const COLD: u32 = 1 << 30;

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
            let (block, pos) = places[(range.loc.bits() & !COLD) as usize];
            spans.pop_if(|last| last.start == range.start);
            spans.push(Span { start: range.start, block, pos });
        }
        spans
    }
}

/// Tags the last instruction of each cold block, so that [`first_cold_offset`] can find it.
pub fn mark_cold_code(function: &mut clif::Function) {
    let cold = function.layout.blocks().filter(|&block| function.layout.is_cold(block));
    for inst in Vec::from_iter(cold.filter_map(|block| function.layout.last_inst(block))) {
        let tag = Some(function.srcloc(inst)).filter(|tag| !tag.is_default()).map_or(0, SourceLoc::bits);
        function.set_srcloc(inst, SourceLoc::new(tag | COLD));
    }
}

/// Cold blocks come last. This is an offset in the first of them.
pub fn first_cold_offset(tagged: &[MachSrcLoc<Final>]) -> u32 {
    let is_cold = |range: &&MachSrcLoc<Final>| !range.loc.is_default() && range.loc.bits() & COLD != 0;
    tagged.iter().find(is_cold).map_or(u32::MAX, |range| range.start)
}
