//! Tells what a frame holds: for each slot its values, and for each of those the suspends that it crosses.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::ResumePoints;
use super::frame::{Frame, Layout, SLOT_BYTES, name_of};
use crate::analysis::{Definitions, Liveness};
use crate::decide::{Decision, Held, Slot, Span};
use crate::ir::{Flow, Func, Function, Module, Value};
use crate::source::count;

/// `None` for a value whose liveness was too much work to find.
type Spans = SecondaryMap<Value, Option<Span>>;

pub fn describe(module: &Module, func: Func, (frame, layout): (&Frame, &Layout), points: &ResumePoints) -> Decision {
    let function = &module.functions[func];
    let bytes = module.decls.records[layout.record].size;
    let values: usize = frame.slots.members.iter().map(Vec::len).sum();
    let inside: u32 = frame.region_bytes.iter().sum();
    let mut reason =
        format!("its frame is {bytes} bytes, with {} for {}", count(frame.order.len(), "slot"), count(values, "value"));
    if inside > 0 {
        reason += &format!(" and {inside} bytes for other frames");
    }
    let (sweeps, analysis_bytes) = points.crossing.cost();
    let decision = Decision::new("split", func, function.pos, None, function.entry_count).with_numbers(&[
        ("frame_bytes", bytes.into()),
        ("values", values as f64),
        ("embedded_bytes", inside.into()),
        ("blocks", function.blocks.len() as f64),
        ("analysis_sweeps", sweeps.into()),
        ("analysis_bytes", analysis_bytes as f64),
    ]);
    Decision { slots: slots(module, function, (frame, layout), points), ..decision.applied("split", reason) }
}

/// Every byte of the frame, in order.
fn slots(module: &Module, function: &Function, (frame, layout): (&Frame, &Layout), points: &ResumePoints) -> Vec<Slot> {
    let (mut slots, definitions) = (Vec::new(), Definitions::new(function));
    let end = |slots: &[Slot]| slots.last().map_or(0, |last| last.offset + last.bytes);
    let add = |slots: &mut Vec<Slot>, bytes, holds, children| {
        slots.push(Slot { offset: end(slots), bytes, holds, children });
    };
    let fixed = |name: &str| vec![Held { name: name.into(), span: None }];
    add(&mut slots, layout.header_bytes, fixed("the header"), vec![]);

    let spans = find_spans(function, &frame.slots.liveness);
    let name = |value| name_of(&module.decls, function, value).map_or("a temporary".into(), |name| format!("`{name}`"));
    for values in frame.order.iter().map(|&colour| &frame.slots.members[colour]) {
        add(&mut slots, SLOT_BYTES, by_name(values.iter().map(|&value| (name(value), &spans[value]))), vec![]);
    }
    if !frame.region_bytes.is_empty() {
        let spans = find_child_spans(function, points, &definitions);
        for (handles, &bytes) in frame.regions.members.iter().zip(&frame.region_bytes) {
            let children = || handles.iter().filter_map(|&handle| Some((definitions.started(handle)?, &spans[handle])));
            let named =
                children().map(|(child, span)| (format!("the frame of `{}`", module.functions[child].name), span));
            add(&mut slots, bytes, by_name(named), children().map(|(child, _)| child).collect());
        }
    }
    let rest = module.decls.records[layout.record].size - end(&slots);
    if rest > 0 {
        add(&mut slots, rest, fixed("room for its results"), vec![]);
    }
    slots
}

/// A variable is many values. They are told as one, in the order of their first suspends.
fn by_name<'a>(values: impl Iterator<Item = (String, &'a Option<Span>)>) -> Vec<Held> {
    let mut spans: BTreeMap<String, Option<Span>> = BTreeMap::new();
    for (name, span) in values {
        join(spans.entry(name).or_insert(Some(Span::default())), span);
    }
    let mut holds: Vec<Held> = spans.into_iter().map(|(name, span)| Held { name, span }).collect();
    holds.sort_by_key(|held| held.span.as_ref().map(|span| (!span.from_start, span.across.first().copied())));
    holds
}

fn join(span: &mut Option<Span>, other: &Option<Span>) {
    match (span.as_mut(), other) {
        (Some(span), Some(other)) => {
            span.from_start |= other.from_start;
            span.across.extend(&other.across);
        }
        _ => *span = None,
    }
}

/// A value crosses a suspend if it is needed where the coroutine resumes. An awaited handle is needed until then.
fn find_spans(function: &Function, liveness: &Liveness) -> Spans {
    let mut spans = Spans::with_default(Some(Span::default()));
    for block in function.blocks.keys().filter(|&block| ResumePoints::suspends(function, block)) {
        let terminator = &function.blocks[block].terminator;
        let (resumed, pos) = (terminator.edges[0].target, terminator.pos);
        let awaited = terminator.args.first().filter(|_| matches!(terminator.flow, Flow::Await(..)));
        for &value in liveness.live_in[resumed].iter().chain(&function.blocks[resumed].params).chain(awaited) {
            let span = spans[value].get_or_insert_default();
            span.from_start |= block == function.entry();
            span.across.extend((block != function.entry() && pos.is_known()).then_some((pos.file, pos.line)));
        }
    }
    liveness.unknown.iter().for_each(|&value| spans[value] = None);
    spans
}

/// A frame that was handed to another coroutine lives for as long as that one does.
fn find_child_spans(function: &Function, points: &ResumePoints, definitions: &Definitions) -> Spans {
    let is_handle = |value| definitions.started(value).is_some();
    let mut spans =
        find_spans(function, &Liveness::new(function, &points.cfg, definitions, |value, _| is_handle(value)));
    // Backwards, so that a holder's span is whole before it is passed on.
    for inst in points.cfg.order().iter().rev().flat_map(|&block| function.blocks[block].insts.iter().rev()) {
        if let Some(&holder) = inst.results.first().filter(|&&result| is_handle(result)) {
            let span = spans[holder].clone();
            inst.args.iter().filter(|&&arg| is_handle(arg)).for_each(|&held| join(&mut spans[held], &span));
        }
    }
    spans
}
