//! Compares a build's backtrace with the reference's. Only the frames of a call that `tre` has made a jump may be
//! missing, and those of awaits once `chunk` has cut a function.

use rustc_hash::FxHashSet;

use super::subject::Behaviour;
use crate::driver::Optimized;
use crate::ir::Pos;

impl Behaviour {
    /// The same without its backtrace, and that one's lines.
    pub fn split_backtrace(&self) -> (Behaviour, Vec<String>) {
        let is_frame = |line: &&[u8]| line.starts_with(b"  in ") || line.starts_with(b"  ... ");
        let lines = self.stderr.split_inclusive(|&byte| byte == b'\n');
        let mut frames = Vec::from_iter(lines.rev().take_while(is_frame));
        let stderr = self.stderr[..self.stderr.len() - frames.concat().len()].to_vec();
        frames.reverse();
        let frames = frames.into_iter().map(|line| String::from_utf8_lossy(line).trim().to_owned());
        (Behaviour { stderr, ..self.clone() }, frames.collect())
    }
}

pub fn difference(actual: &[String], expected: &[String], optimized: &Optimized) -> Option<String> {
    let module = &optimized.module;
    let applied = |pass| optimized.decisions.iter().filter(move |it| it.pass == pass && it.applied).map(|it| it.pos);
    // A coroutine that hands over to another of its kind becomes a loop too, but no frame goes missing for that.
    let is_hand_over =
        |pos: &Pos| module.origins.frames(*pos).next().is_some_and(|it| it.written.op.is_none() && it.written.is_shown);
    // The pieces of a huge function keep no chains.
    let awaits = module.suspends.values().flat_map(|it| &it.places).filter(|_| applied("chunk").next().is_some());
    let lost = applied("tre").filter(|pos| !is_hand_over(pos)).chain(awaits.copied());
    let may_be_missing = FxHashSet::from_iter(lost.flat_map(|pos| module.shown_frames(pos)).map(|it| {
        format!("in {} at {}:{}", module.functions[it.func].name, module.decls.files[it.pos.file].path, it.pos.line)
    }));
    // Where a long one is cut depends on how many frames came before, so only those that must be there are compared.
    let is_abridged = expected.iter().any(|line| line.starts_with("..."));
    let required = |lines: &[String]| -> Vec<String> {
        let mut seen = FxHashSet::default();
        let kept = lines.iter().filter(|line| line.starts_with("in ") && !may_be_missing.contains(*line));
        kept.filter(|line| seen.insert(*line) || !is_abridged).cloned().collect()
    };
    let mut rest = expected.iter();
    let is_part = is_abridged || actual.iter().all(|line| rest.any(|other| other == line));
    (!is_part || required(actual) != required(expected))
        .then(|| format!("the backtrace is {actual:?}, not {expected:?}"))
}
