//! The source's call stack, as `runtime/backtrace.c` finds and prints it.

use std::fmt::Write;
use std::iter::{once, successors};

use super::calls::function_of;
use super::machine::Machine;
use crate::ir::{Func, Pos, ShownFrame};

/// So many frames are shown as they come. After that, or after a stack overflow, only those that have not been.
const UNABRIDGED: usize = 50;
const MOST_SHOWN: usize = 100;

// The offsets in the header of a frame.
const CODE: i128 = 0;
const LINK: i128 = 8;
const STATE: i128 = 8;
const CHAINED_STATE: i128 = 16;

/// A function's name, and a file and a line in it.
pub type Line<'a> = (&'a str, &'a str, u32);

impl<'a> Machine<'a, '_> {
    pub fn backtrace(&self, is_overflow: bool) -> String {
        let (mut text, mut shown, mut skipped) = (String::new(), Vec::new(), 0);
        let account = |text: &mut String, skipped: usize| {
            if skipped > 0 {
                _ = writeln!(text, "  ... {skipped} more");
            }
        };
        for line in self.source_frames().map(|frame| self.line(frame.func, frame.pos)) {
            let may_repeat = !is_overflow && shown.len() < UNABRIDGED;
            if shown.len() == MOST_SHOWN || (!may_repeat && shown.contains(&line)) {
                skipped += 1;
                continue;
            }
            account(&mut text, std::mem::take(&mut skipped));
            _ = writeln!(text, "  in {} at {}:{}", line.0, line.1, line.2);
            shown.push(line);
        }
        account(&mut text, skipped);
        text
    }

    pub fn line(&self, func: Func, pos: Pos) -> Line<'a> {
        (&self.module.functions[func].name, &self.module.decls.files[pos.file].path, pos.line)
    }

    /// Innermost first.
    pub fn source_frames(&self) -> impl Iterator<Item = ShownFrame> {
        let activations = (0..=self.callers.len()).rev().zip(once(&self.frame).chain(self.callers.iter().rev()));
        // The stack may overflow before an activation has taken a step.
        activations.filter(|(_, frame)| frame.next > self.body(frame.func).entry).flat_map(move |(depth, frame)| {
            let own = self.module.shown_frames(self.code.steps[frame.next - 1].pos).flat_map(move |shown| {
                let is_kept = !self.module.functions[frame.func].attributes.synthetic;
                let root = shown.chain.and_then(|slot| self.chains.get(&(depth, slot))).filter(|_| is_kept);
                self.frames_at(root.into_iter().flat_map(|&root| self.chain(root).skip(1))).chain([shown])
            });
            own.chain(self.frames_at(self.unsplit_chain(frame.coroutine).skip(1)))
        })
    }

    /// Of a coroutine that is not running, and of those that it awaits.
    pub fn suspended_frames(&self, root: u64) -> impl Iterator<Item = ShownFrame> {
        let unsplit = self.links_of(root).into_iter().flat_map(|links| self.unsplit_chain(links.innermost));
        self.frames_at(unsplit.chain(self.chain(root)))
    }

    fn frames_at(&self, suspends: impl Iterator<Item = Option<Pos>>) -> impl Iterator<Item = ShownFrame> {
        suspends.flatten().flat_map(|pos| self.module.shown_frames(pos))
    }

    pub fn keep_chain(&mut self, root: u64) {
        let slot = self.module.chain_slot(self.frame.func, self.code.steps[self.frame.next - 1].pos);
        self.chains.extend(slot.map(|slot| ((self.callers.len(), slot), root)));
    }

    /// Where this coroutine last stood, and then each that awaits it.
    fn unsplit_chain(&self, innermost: u64) -> impl Iterator<Item = Option<Pos>> {
        successors(self.links_of(innermost), |links| self.links_of(links.awaiter)).map(|links| links.suspend)
    }

    /// The same for split coroutines, from the innermost to this root.
    fn chain(&self, root: u64) -> impl Iterator<Item = Option<Pos>> {
        let word = move |frame, offset, width| self.heap.load(frame, offset, width).ok();
        let suspends = move |frame| self.module.suspends.get(&function_of(word(frame, CODE, 8)?)?);
        let innermost = suspends(root).and_then(|it| if it.is_chained { word(root, LINK, 8) } else { Some(root) });
        successors(innermost, move |&frame| word(frame, LINK, 8).filter(|_| frame != root)).map(move |frame| {
            let suspends = suspends(frame)?;
            let state = word(frame, if suspends.is_chained { CHAINED_STATE } else { STATE }, 4)?;
            suspends.places.get(state as usize).copied()
        })
    }
}
