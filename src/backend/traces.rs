//! The table that takes an address to the source's frames there: `struct kelvin_traces` in `runtime/kelvin.h`.
//!
//! A backtrace only needs the calls. A program that records its stacks may be interrupted anywhere, so it has all of its code
//! in the table, and a frame for each function of the runtime or of C that it calls.

use gimli::write::Writer;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::Unit;
use super::abi::{Helper, Shim, Symbol};
use super::compile::Compiled;
use super::object::Outcome;
use super::sections::{Placed, Section, in_text};
use crate::ir::{Func, Module, Pos, Routine, ShownFrame};

/// `KELVIN_NO_FRAME` and `KELVIN_OUTERMOST`
const NO_FRAME: u32 = u32::MAX - 1;
const OUTERMOST: u32 = u32::MAX;
/// The size of `struct kelvin_frame`.
const FRAME_BYTES: i64 = 24;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// With the line that it has reached.
    Source(Func, Pos),
    /// Such as `runtime.parse_float`.
    Foreign(String),
}

#[derive(PartialEq, Eq, Hash)]
struct Frame {
    subject: Subject,
    /// The index of the frame that it was inlined into.
    caller: Option<u32>,
    chain: Option<i32>,
}

/// It lasts until the next one starts.
struct Place {
    start: u64,
    frame: u32,
}

#[derive(Default)]
pub struct Traces {
    frames: IndexSet<Frame, FxBuildHasher>,
    places: Vec<Place>,
    /// For each state of each coroutine: where its resume function starts, the frame, and whether it is chained.
    suspends: Vec<(u64, u32, bool)>,
    code_size: u64,
}

impl Traces {
    pub(super) fn new(unit: &Unit, functions: &[Placed]) -> Traces {
        let mut traces = Traces { code_size: functions.last().map_or(0, Placed::end), ..Traces::default() };
        for placed in functions {
            let first = traces.places.len();
            if unit.program.recording.is_some() {
                traces.add_spans(unit.module, placed);
            }
            traces.add_calls(unit, placed);
            traces.places[first..].sort_by_key(|place| place.start);
            let Symbol::Func(func) = placed.code.symbol else { continue };
            for (suspends, &pos) in
                unit.module.suspends.get(&func).iter().flat_map(|it| std::iter::repeat(it).zip(&it.places))
            {
                let frame = traces.frame_at(unit.module, placed.code, pos).unwrap_or(NO_FRAME);
                traces.suspends.push((placed.start, frame, suspends.is_chained));
            }
        }
        traces
    }

    fn intern(&mut self, subject: Subject, caller: Option<u32>) -> u32 {
        self.frames.insert_full(Frame { subject, caller, chain: None }).0 as u32
    }

    fn frame_at(&mut self, module: &Module, code: &Compiled, pos: Pos) -> Option<u32> {
        module.shown_frames(pos).rev().fold(None, |caller, ShownFrame { func, pos, chain }| {
            let subject = Subject::Source(func, Pos::new(pos.file, pos.line, 0));
            let chain = chain.and_then(|slot| code.kept.get(&slot).copied());
            Some(self.frames.insert_full(Frame { subject, caller, chain }).0 as u32)
        })
    }

    /// Code that the compiler made up goes with the code before it, and the prologue with the function's first line.
    fn add_spans(&mut self, module: &Module, placed: &Placed) {
        let outermost = placed.code.spans.iter().find_map(|span| module.shown_frames(span.pos).next_back());
        let subject = match (outermost, placed.code.symbol) {
            (Some(ShownFrame { func, pos, .. }), _) => {
                Some(Subject::Source(func, Pos::new(pos.file, module.functions[func].pos.line.max(1), 0)))
            }
            (None, Symbol::Shim(_)) => Some(Subject::Foreign("runtime.shim".into())),
            (None, _) => None,
        };
        let frame = subject.map_or(NO_FRAME, |subject| self.intern(subject, None));
        self.places.push(Place { start: placed.start, frame });
        for span in &placed.code.spans {
            if let Some(frame) = self.frame_at(module, placed.code, span.pos) {
                self.places.push(Place { start: placed.start + u64::from(span.start), frame });
            }
        }
    }

    /// Each has a place for its last byte, which only a return address leads to.
    fn add_calls(&mut self, unit: &Unit, placed: &Placed) {
        let (code, is_recording) = (placed.code, unit.program.recording.is_some());
        let is_outermost = matches!(code.symbol, Symbol::Shim(Shim::Entry | Shim::Init | Shim::Main | Shim::Export(_)));
        let spans = self.places.partition_point(|place| place.start < placed.start)..self.places.len();
        for &end in &code.calls {
            let start = placed.start + u64::from(end) - 1;
            let span = code.spans[..code.spans.partition_point(|span| span.start < end)].last();
            let mut frame = span.and_then(|span| self.frame_at(unit.module, code, span.pos));
            if is_recording {
                let earlier = &self.places[spans.clone()];
                let around = earlier[earlier.partition_point(|place| place.start <= start) - 1].frame;
                // Unless a span starts there anyway.
                let goes_on = earlier.binary_search_by_key(&(start + 1), |place| place.start).is_err();
                self.places.extend(goes_on.then_some(Place { start: start + 1, frame: around }));
                let target = code.relocations.binary_search_by_key(&end.wrapping_sub(4), |it| it.offset);
                let target = target.ok().map(|index| code.relocations[index].target);
                // What a pass adds, such as the growth of an array before a loop, has no line of its own.
                let is_made_up = span.is_some_and(|it| !it.pos.is_known()) && around != NO_FRAME;
                frame = frame.or(is_made_up.then_some(around));
                if let Some(name) = target.and_then(|target| foreign_name(unit, target)) {
                    frame = Some(self.intern(Subject::Foreign(name), frame));
                }
            }
            self.places.push(Place { start, frame: if is_outermost { OUTERMOST } else { frame.unwrap_or(NO_FRAME) } });
        }
    }

    /// By the index of their frames.
    pub(super) fn into_subjects(self) -> Vec<Subject> {
        self.frames.into_iter().map(|frame| frame.subject).collect()
    }

    pub(super) fn table(&self, module: &Module) -> Outcome<Section> {
        let mut words = vec![self.code_size.try_into()?, self.places.len() as u32, self.suspends.len() as u32];
        words.push(self.frames.len() as u32);
        for place in &self.places {
            words.extend([place.start as u32, place.frame]);
        }
        for &(code, frame, is_chained) in &self.suspends {
            words.extend([code as u32, frame, is_chained.into()]);
        }
        // The names and paths follow the frames.
        let (mut texts, mut end) =
            (IndexMap::<&str, i64, FxBuildHasher>::default(), FRAME_BYTES * self.frames.len() as i64);
        for (start, Frame { subject, caller, chain }) in (0..).step_by(FRAME_BYTES as usize).zip(&self.frames) {
            let (name, file, line, in_library) = match *subject {
                Subject::Source(func, pos) => (
                    &*module.functions[func].name,
                    &*module.decls.files[pos.file].path,
                    pos.line,
                    module.in_library(pos),
                ),
                Subject::Foreign(_) => ("", "", 0, true),
            };
            let [name, file] = [name, file].map(|text| {
                let at = *texts.entry(text).or_insert(end);
                end = end.max(at + text.len() as i64 + 1);
                at - start
            });
            let caller = caller.map_or(0, |caller| FRAME_BYTES * i64::from(caller) - start);
            for offset in [name, file, caller] {
                words.push(i32::try_from(offset)? as u32);
            }
            words.extend([chain.unwrap_or(0) as u32, line, in_library.into()]);
        }
        let mut section = Section::new();
        section.write_address(in_text(0), 8)?;
        words.into_iter().try_for_each(|word| section.write_u32(word))?;
        texts.keys().try_for_each(|text| section.write(text.as_bytes()).and_then(|()| section.write_u8(0)))?;
        Ok(section)
    }
}

fn foreign_name(unit: &Unit, symbol: Symbol) -> Option<String> {
    let name = unit.name_of(symbol);
    let name = name.strip_prefix("kelvin_").unwrap_or(&name);
    Some(match symbol {
        Symbol::Extern(callee) => format!("C.{}", unit.module.decls.externs[callee].symbol),
        Symbol::Library(_)
        | Symbol::Routine(Routine::Sin | Routine::Cos | Routine::Exp | Routine::Log | Routine::Pow) => {
            format!("libm.{name}")
        }
        Symbol::Helper(Helper::Refill | Helper::NewBuffer) => "runtime.allocate".into(),
        Symbol::Helper(_) | Symbol::Routine(_) => format!("runtime.{}", name.strip_suffix("_in").unwrap_or(name)),
        Symbol::Func(_) | Symbol::Shim(_) | Symbol::Data(_) => return None,
    })
}
