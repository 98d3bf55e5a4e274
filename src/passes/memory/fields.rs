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
//! objects that are many and are used often; the others only have their fields reordered. Sound because a layout shows nowhere:
//! every access names its field, and the cold part belongs to one object for good.

use std::iter::repeat;

use cranelift_entity::SecondaryMap;

use crate::analysis::Location;
use crate::decide::{Decision, Heat, by_counts, figures};
use crate::ir::{
    Declarations, Field, Func, Module, Op, Place, Pos, Record, RecordKind, Rewrite, Storage, Type, Values,
};
use crate::passes::Context;
use crate::passes::utils::share;

const CACHE_LINE: u32 = 64;

/// How the objects of a record are made.
#[derive(Clone, Copy, Default)]
struct Made {
    count: f64,
    /// The place that makes most, and how many.
    hottest: Option<(f64, Func, Pos)>,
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

pub fn run(module: &mut Module, context: &mut Context) {
    let is_large = |record: Record| {
        let data = &module.decls.records[record];
        data.kind == RecordKind::Object && data.size > CACHE_LINE && record != module.decls.globals
    };
    let large = Vec::from_iter(module.decls.records.keys().filter(|&record| is_large(record)));
    // Vectors rely on the layout.
    if large.is_empty() || !module.defined().any(|it| it.1.measured) || module.defined().any(|it| it.1.has_vectors()) {
        return;
    }
    let (made, uses) = survey(module);
    let mut splits: SecondaryMap<Record, Option<Split>> = SecondaryMap::new();
    for record in large.into_iter().filter(|&record| !made[record].is_fixed) {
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

fn survey(module: &Module) -> (SecondaryMap<Record, Made>, SecondaryMap<Field, f64>) {
    let (mut made, mut uses) = (SecondaryMap::<Record, Made>::new(), SecondaryMap::new());
    for (func, function) in module.defined() {
        let counts = function.block_counts();
        for (count, inst) in function.blocks.iter().flat_map(|(block, data)| repeat(counts[block]).zip(&data.insts)) {
            if let Some(Location { field, .. }) = Location::accessed_by(inst) {
                uses[field] += count;
                made[module.decls.fields[field].record].is_fixed |= !function.measured;
            } else if let Op::New(record, _) | Op::NewInside(record, _) = inst.op {
                let it = &mut made[record];
                it.count += count;
                it.hottest = it.hottest.filter(|hottest| hottest.0 >= count).or(Some((count, func, inst.pos)));
                it.is_fixed |= inst.op != Op::New(record, Place::Heap) || !function.measured;
            }
        }
    }
    (made, uses)
}

/// The verdict, the hot fields, and whether the others are to be split off. `None` if the record is not hot, or all of it is.
fn judge(
    module: &Module,
    context: &Context,
    record: Record,
    made: Made,
    uses: &SecondaryMap<Field, f64>,
) -> Option<(Decision, Vec<Field>, bool)> {
    let (data, knobs, (_, func, pos)) = (&module.decls.records[record], &context.knobs, made.hottest?);
    let peak = data.fields.iter().map(|&field| uses[field]).fold(0.0, f64::max);
    let hot = Vec::from_iter(data.fields.iter().copied().filter(|&field| uses[field] >= knobs.fields_share * peak));
    if context.hotness.heat(&module.functions[func], peak) != Heat::Hot || hot.len() == data.fields.len() {
        return None;
    }
    let hot_bytes: u32 = hot.iter().map(|&field| module.decls.fields[field].storage.size()).sum();
    let each = share(peak, made.count);
    let (are_many, are_lasting) = (made.count >= knobs.fields_objects, each >= knobs.fields_uses);
    let decision = Decision::new("fields", func, pos, None, made.count).with_numbers(&[
        ("bytes", data.size.into()),
        ("hot_bytes", hot_bytes.into()),
        ("objects", made.count),
        ("uses", each),
    ]);
    let objects = figures::compare(made.count, 0, knobs.fields_objects, are_many);
    let used = figures::compare(each, 0, knobs.fields_uses, are_lasting);
    let should_split = are_many && are_lasting && 2 * hot_bytes <= data.size;
    let reason = by_counts(format!(
        "{hot_bytes} of its {} bytes are hot; there are {objects} objects (fields.objects), each used {used} times (fields.uses)",
        data.size
    ));
    let outcome = if should_split { "split into a hot and a cold part" } else { "has its hot fields first" };
    Some((decision.applied(outcome, reason), hot, should_split))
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
