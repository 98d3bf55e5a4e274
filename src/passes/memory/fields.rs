//! Structure splitting and field reordering (Chilimbi, Davidson and Larus, 1999): keeps a struct's hot fields together.
//!
//! ```text
//! a = new Account(name, balance, phone)           c = new Account.cold(name, phone)
//!                                                 a = new Account(balance, c)
//! x = load Account.balance, a             =>      x = load Account.balance, a
//! y = load Account.phone, a                       d = load Account.cold, a
//!                                                 y = load Account.cold.phone, d
//! ```
//!
//! A loop over many such objects then reads far fewer lines of the cache. Splitting costs a second allocation, so it is for
//! objects of which many are alive and each is used often. The others, and the elements of an array, only have their fields
//! reordered. Sound because a layout shows nowhere: every access names its field, and the cold part belongs to one object for good.

use std::iter::repeat;

use cranelift_entity::SecondaryMap;

use crate::analysis::Location;
use crate::decide::{Decision, Heat, by_counts, figures};
use crate::ir::{
    Declarations, Field, Func, Module, Op, Pos, Probes, Record, RecordKind, Rewrite, Seen, Storage, Type, Values,
};
use crate::passes::Context;
use crate::passes::utils::share;

const CACHE_LINE: u32 = 64;
const REORDERED: &str = "has its hot fields first";

/// How the objects of a record are made.
#[derive(Clone, Copy, Default)]
struct Made {
    count: f64,
    /// The place that makes most, or most often makes room for elements, and how often.
    hottest: Option<(f64, Func, Pos)>,
    /// How many are alive at once, if a probe has seen that.
    alive: Option<f64>,
    /// Some lie in a frame or on the stack, or code without a profile uses them.
    is_fixed: bool,
}

/// A record whose cold fields have moved to another.
#[derive(Clone)]
struct Split {
    /// All its fields as they were.
    fields: Vec<Field>,
    cold: Record,
    link: Field,
}

/// Whether the order of its fields matters.
pub fn is_wide(decls: &Declarations, record: Record) -> bool {
    let data = &decls.records[record];
    matches!(data.kind, RecordKind::Object | RecordKind::Element) && data.size > CACHE_LINE && record != decls.globals
}

pub fn run(module: &mut Module, context: &mut Context) {
    let wide = Vec::from_iter(module.decls.records.keys().filter(|&record| is_wide(&module.decls, record)));
    // Vectors rely on the layout.
    if wide.is_empty() || !module.defined().any(|it| it.1.measured) || module.defined().any(|it| it.1.has_vectors()) {
        return;
    }
    let (made, uses) = survey(module, &module.training.probes);
    let mut splits: SecondaryMap<Record, Option<Split>> = SecondaryMap::new();
    for record in wide.into_iter().filter(|&record| !made[record].is_fixed) {
        let Some((decision, hot, should_split)) = judge(module, context, record, made[record], &uses) else { continue };
        let func = decision.func;
        if context.decide(module, decision) {
            module.decls.lay_out_first(record, &hot);
            splits[record] = should_split.then(|| split(&mut module.decls, record, &hot));
            context.touch(func);
        }
    }
    if splits.values().any(Option::is_some) {
        rewrite(module, context, &splits);
    }
}

fn survey(module: &Module, probes: &Probes) -> (SecondaryMap<Record, Made>, SecondaryMap<Field, f64>) {
    let (mut made, mut uses) = (SecondaryMap::<Record, Made>::new(), SecondaryMap::new());
    for (func, function) in module.defined() {
        let counts = function.block_counts();
        for (count, inst) in function.blocks.iter().flat_map(|(block, data)| repeat(counts[block]).zip(&data.insts)) {
            if let Some(Location { field, .. }) = Location::accessed_by(inst) {
                uses[field] += count;
                made[module.decls.fields[field].record].is_fixed |= !function.measured;
            } else if let Some(record) = made_by(&module.decls, inst.op) {
                let (it, alive) = (&mut made[record], probes.seen(inst.pos).and_then(Seen::alive));
                it.count += count;
                it.alive = it.alive.into_iter().chain(alive).reduce(f64::max);
                it.hottest = it.hottest.filter(|hottest| hottest.0 >= count).or(Some((count, func, inst.pos)));
                it.is_fixed |= inst.op.is_local() || matches!(inst.op, Op::NewInside(..)) || !function.measured;
            }
        }
    }
    (made, uses)
}

fn made_by(decls: &Declarations, op: Op) -> Option<Record> {
    match op {
        Op::New(record, _) | Op::NewInside(record, _) | Op::NewBuffer(record, _) => Some(record),
        Op::Reserve(array) => Some(decls.array_parts(array)?.element),
        _ => None,
    }
}

/// The verdict, the hot fields, and whether the others are to be split off. `None` if the record is not hot, or all of it is.
fn judge(
    module: &Module,
    context: &Context,
    record: Record,
    made: Made,
    uses: &SecondaryMap<Field, f64>,
) -> Option<(Decision, Vec<Field>, bool)> {
    let (data, knobs, (count, func, pos)) = (&module.decls.records[record], &context.knobs, made.hottest?);
    let peak = data.fields.iter().map(|&field| uses[field]).fold(0.0, f64::max);
    let hot = Vec::from_iter(data.fields.iter().copied().filter(|&field| uses[field] >= knobs.fields_share * peak));
    if context.hotness.heat(&module.functions[func], peak) != Heat::Hot || hot.len() == data.fields.len() {
        return None;
    }
    let hot_bytes: u32 = hot.iter().map(|&field| module.decls.fields[field].storage.size()).sum();
    let sizes = [("bytes", data.size.into()), ("hot_bytes", hot_bytes.into())];
    let are_hot = format!("{hot_bytes} of its {} bytes are hot", data.size);
    if data.kind == RecordKind::Element {
        let decision = Decision::new("fields", func, pos, None, count).with_numbers(&sizes);
        return Some((
            decision.applied(REORDERED, by_counts(format!("{are_hot}, and it lies in an array"))),
            hot,
            false,
        ));
    }
    let (each, alive) = (share(peak, made.count), made.alive.map_or(made.count, |alive| alive.min(made.count)));
    let (are_many, are_lasting) = (alive >= knobs.fields_objects, each >= knobs.fields_uses);
    let decision = Decision::new("fields", func, pos, None, made.count)
        .with_numbers(&sizes)
        .with_numbers(&[("objects", made.count), ("uses", each)])
        .with_numbers(made.alive.map(|_| ("alive", alive)).as_slice());
    let objects = figures::compare(alive, 0, knobs.fields_objects, are_many);
    let used = figures::compare(each, 0, knobs.fields_uses, are_lasting);
    let state = if made.alive.is_some() { "alive" } else { "made" };
    let reason =
        format!("{are_hot}; {objects} objects are {state} (fields.objects), each used {used} times (fields.uses)");
    let should_split = are_many && are_lasting && 2 * hot_bytes <= data.size;
    let outcome = if should_split { "split into a hot and a cold part" } else { REORDERED };
    Some((decision.applied(outcome, by_counts(reason)), hot, should_split))
}

fn split(decls: &mut Declarations, record: Record, hot: &[Field]) -> Split {
    let fields = decls.records[record].fields.clone();
    let cold = decls.add_record(format!("{}.cold#", decls.records[record].name), RecordKind::Object, Vec::new());
    for &field in fields.iter().filter(|field| !hot.contains(field)) {
        decls.fields[field].record = cold;
        decls.records[cold].fields.push(field);
    }
    decls.records[record].fields = hot.to_vec();
    let link = decls.add_field(record, "cold#".into(), Storage::Ref, 0);
    [record, cold].into_iter().for_each(|part| decls.lay_out_first(part, &[]));
    Split { fields, cold, link }
}

fn rewrite(module: &mut Module, context: &mut Context, splits: &SecondaryMap<Record, Option<Split>>) {
    let (decls, mut links) = (&module.decls, SecondaryMap::<Record, Option<Field>>::new());
    splits.values().flatten().for_each(|split| links[split.cold] = Some(split.link));
    for (func, function) in module.functions.iter_mut().filter(|it| it.1.is_defined()) {
        let changed = function.rewrite(|code, inst| {
            match inst.op {
                Op::Load(field) | Op::Store(field) if let Some(link) = links[decls.fields[field].record] => {
                    inst.args[0] = code.load(decls, link, inst.args[0]);
                }
                Op::New(record, place) if let Some(Split { fields, cold, .. }) = &splits[record] => {
                    let mut values: [Values; 2] = Default::default();
                    for (index, field) in fields.iter().map(|&field| &decls.fields[field]).enumerate() {
                        let value = inst.args.get(index).copied();
                        values[usize::from(field.record == *cold)]
                            .push(value.unwrap_or_else(|| code.function.zero(field.storage.ty())));
                    }
                    let [mut hot, rest] = values;
                    hot.push(code.value(Op::New(*cold, place), &rest, Type::Ref));
                    inst.args = hot;
                }
                _ => return Rewrite::Keep,
            }
            Rewrite::Changed
        });
        if changed {
            context.touch(func);
        }
    }
}
