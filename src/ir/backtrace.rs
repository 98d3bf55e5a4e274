//! What the interpreter and the back end need to tell the source's call stack from that of optimized code.
//!
//! Inlined calls and fused coroutines are in each position's [origin](super::origins). The coroutines that await the running one
//! are on no stack: their frames link to each other, and each one's state says at which `await` it stands. So a step first
//! [keeps](super::Routine::KeepChain) the root of that chain in its own activation, where a backtrace finds it.

use super::{BlockData, Callee, Func, Module, Op, Origin, Pos};

/// Code that is inlined deeper than this loses its outer frames.
const MAX_INLINED_FRAMES: usize = 200;

/// Where a coroutine that has been split can stand still.
#[derive(Clone, Debug)]
pub struct Suspends {
    /// For each state, a suspend that leads to it. No two awaits share a state.
    pub places: Vec<Pos>,
    /// Its frame has a link, and its resume function takes the root of the chain.
    pub is_chained: bool,
}

/// Where an activation keeps a root: the step, and how many others it has been inlined into.
pub type ChainSlot = (Origin, usize);

#[derive(Clone, Copy)]
pub struct ShownFrame {
    pub func: Func,
    pub pos: Pos,
    /// The coroutines that await the frame before this one come in between.
    pub chain: Option<ChainSlot>,
}

impl Module {
    /// The activations that a backtrace shows for this position, innermost first.
    pub fn shown_frames(&self, pos: Pos) -> impl DoubleEndedIterator<Item = ShownFrame> + use<> {
        let (all, mut steps) = (Vec::from_iter(self.origins.frames(pos).take(MAX_INLINED_FRAMES)), 0..);
        let shown = all.into_iter().rev().filter(|it| it.written.is_shown && it.pos.is_known()).map(|it| {
            let chain = it.runs_chain.then(|| (it.pos.origin, steps.next().unwrap_or_default()));
            ShownFrame { func: it.written.func, pos: it.pos, chain }
        });
        Vec::from_iter(shown).into_iter().rev()
    }

    /// For a `keep_chain` of this function. The pieces of a huge one keep none, since a step may go on in another piece.
    pub fn chain_slot(&self, func: Func, pos: Pos) -> Option<ChainSlot> {
        self.shown_frames(pos).next()?.chain.filter(|_| !self.functions[func].attributes.synthetic)
    }

    /// Whether the position is in the standard library.
    pub fn in_library(&self, pos: Pos) -> bool {
        self.decls.files.get(pos.file).is_some_and(|file| is_library(&file.stable_name))
    }

    /// The calls and starts in a block of functions of the library, with their positions.
    pub fn library_calls<'a>(&'a self, block: &'a BlockData) -> impl Iterator<Item = (Func, Pos)> + 'a {
        let calls = block
            .calls()
            .filter_map(|(_, callee, _, pos)| if let Callee::Direct(it) = callee { Some((it, pos)) } else { None });
        let starts = block
            .insts
            .iter()
            .filter_map(|inst| if let Op::Start(it, _) = inst.op { Some((it, inst.pos)) } else { None });
        calls.chain(starts).filter(|(callee, _)| self.in_library(self.functions[*callee].pos))
    }
}

/// Whether a file is a module of the standard library, by its stable name.
pub fn is_library(file: &str) -> bool {
    file.starts_with("std/") && !file.ends_with(".kel")
}
