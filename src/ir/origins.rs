//! Where each instruction came from: its block in the freshly lowered program, and the calls that it was inlined at.
//!
//! An [`Origin`] rides inside every [`Pos`], so a pass that copies an instruction, or gives new code the position of
//! old, keeps it without knowing. Only inlining and fusion have more to say. Backtraces, debug information and
//! sampled profiles read the result.

use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

use super::{Block, Flow, Func, Function, Module, Op, Pos};

/// A key of [`Origins`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Origin(u32);

impl Origin {
    pub const UNKNOWN: Origin = Origin(u32::MAX);
}

#[derive(Clone, Debug, Default)]
pub struct Origins(Vec<Entry>);

#[derive(Clone, Copy, Debug)]
enum Entry {
    Written(Written),
    /// A copy of code that had the origin `inner`, in the place of a call, a step or an await.
    Inlined {
        inner: Origin,
        at: Pos,
    },
    /// The part of a step that runs a [chain of awaits](super::backtrace).
    Chained(Pos),
}

/// An instruction or a terminator as it was lowered.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub func: Func,
    pub block: Block,
    /// `None` for a terminator.
    pub op: Option<Op>,
    /// A backtrace leaves out the functions that the compiler made up, and one that has given way by `become`.
    pub is_shown: bool,
}

/// One of the activations that the source has at an instruction.
#[derive(Clone, Copy, Debug)]
pub struct SourceFrame {
    /// Its origin names the lowered instruction, whatever has been inlined where since.
    pub pos: Pos,
    pub written: Written,
    /// It is a step, and the coroutines of a chain may lie between it and the frame before.
    pub runs_chain: bool,
}

impl Module {
    /// Gives an origin to each instruction and terminator of freshly lowered code.
    pub fn track_origins(&mut self) {
        for (func, function) in &mut self.functions {
            let is_shown = !function.attributes.synthetic || self.init == Some(func);
            for (block, data) in &mut function.blocks {
                let stays = !matches!(data.terminator.flow, Flow::TailCall(_));
                let insts = data.insts.iter_mut().map(|inst| (&mut inst.pos, Some(inst.op), is_shown));
                for (pos, op, is_shown) in insts.chain([(&mut data.terminator.pos, None, is_shown && stays)]) {
                    pos.origin = self.origins.push(Entry::Written(Written { func, block, op, is_shown }));
                }
            }
        }
    }
}

impl Origins {
    fn push(&mut self, entry: Entry) -> Origin {
        self.0.push(entry);
        Origin(self.0.len() as u32 - 1)
    }

    /// Notes that the function's blocks from number `first` on have just been copied in, for the site `at`.
    pub fn note_inlined(&mut self, function: &mut Function, first: usize, at: Pos) {
        for block in (first..function.blocks.len()).map(Block::new) {
            let data = &mut function.blocks[block];
            let positions = data.insts.iter_mut().map(|inst| &mut inst.pos).chain([&mut data.terminator.pos]);
            for pos in positions.filter(|pos| pos.origin != Origin::UNKNOWN) {
                pos.origin = self.push(Entry::Inlined { inner: pos.origin, at });
            }
        }
    }

    /// The position of the step at `pos`, once it has claimed the root of a chain.
    pub fn chained(&mut self, pos: Pos) -> Pos {
        Pos { origin: self.push(Entry::Chained(pos)), ..pos }
    }

    /// The instruction itself, and then each site that it was inlined at, innermost first.
    pub fn frames(&self, pos: Pos) -> impl Iterator<Item = SourceFrame> + '_ {
        let mut pending: SmallVec<[Pos; 4]> = smallvec![pos];
        std::iter::from_fn(move || {
            let mut runs_chain = false;
            loop {
                let pos = pending.pop()?;
                match self.0.get(pos.origin.0 as usize) {
                    Some(&Entry::Written(written)) => return Some(SourceFrame { pos, written, runs_chain }),
                    Some(&Entry::Inlined { inner, at }) => pending.extend([at, Pos { origin: inner, ..pos }]),
                    Some(&Entry::Chained(step)) => {
                        runs_chain = true;
                        pending.push(step);
                    }
                    None => {}
                }
            }
        })
    }
}
