//! Lays out a coroutine's frame: the header, a slot for each colour of values with the busiest first, and then the
//! frames that lie inside this one. Results overlay the slots, which are dead by then.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::protocol::Header;
use super::{ResumePoints, recompute};
use crate::analysis::{Colouring, Definitions, Wish};
use crate::ir::{Cfg, Declarations, Field, Func, Function, Op, Place, Record, RecordKind, Type, Value};

pub const SLOT_BYTES: u32 = 8;

pub struct Frame {
    /// The values that are stored at their definition.
    pub crossing: EntitySet<Value>,
    /// Those, and the parameters of the blocks where the coroutine resumes.
    pub slots: Colouring,
    /// The colours of `slots`, busiest first.
    pub order: Vec<usize>,
    /// The handles of the frames inside this one, and the size of each of their colours.
    pub regions: Colouring,
    pub region_bytes: Vec<u32>,
}

pub struct Layout {
    pub record: Record,
    pub fields: SecondaryMap<Value, Option<Field>>,
    /// The values of the ramp that the first of the record's own fields are set to.
    pub initial: Vec<Value>,
    pub children: FxHashMap<Value, u32>,
    pub header_bytes: u32,
}

/// The size that splitting would give the frame, but for its header.
pub fn estimate_frame_bytes(coroutine: &Function, child_bytes: impl Fn(Func) -> u32) -> u32 {
    let mut copy = coroutine.clone();
    let points = ResumePoints::prepare(&mut copy);
    recompute::run(&mut copy, &points);
    Frame::plan(&copy, &points, child_bytes).bytes(coroutine)
}

impl Frame {
    pub fn plan(function: &Function, points: &ResumePoints, child_bytes: impl Fn(Func) -> u32) -> Frame {
        let (cfg, definitions) = (&points.cfg, Definitions::new(function));
        let mut crossing = EntitySet::new();
        crossing.extend(points.crossing_values(function));
        let wish = |value| {
            let home = definitions.block(value)?;
            let is_carried = points.state_of(home).is_some() && definitions.inst(value).is_none();
            // Pointers keep to their own slots, so that clearing one never destroys a number.
            (crossing.contains(value) || is_carried).then_some(Wish::Shared((function.ty(value) == Type::Ref).into()))
        };
        let is_reload =
            |value, block| definitions.block(value).is_some_and(|home| points.crossing.crosses(home, block));
        let slots = Colouring::new(function, cfg, &definitions, wish, is_reload);
        let regions = colour_children(function, cfg, &definitions);
        let bytes_of = |&handle: &Value| definitions.started(handle).map_or(0, &child_bytes);
        Frame {
            crossing,
            order: busiest_first(function, &slots),
            region_bytes: regions
                .members
                .iter()
                .map(|handles| handles.iter().map(bytes_of).max().unwrap_or(0))
                .collect(),
            regions,
            slots,
        }
    }

    fn bytes(&self, function: &Function) -> u32 {
        let own = SLOT_BYTES * self.order.len() as u32 + self.region_bytes.iter().sum::<u32>();
        own.max(SLOT_BYTES * function.signature.results.len() as u32)
    }

    /// Each value gets a field of its own, at its slot's offset, so that alias analysis tells them apart.
    pub fn declare(&self, decls: &mut Declarations, function: &Function, header: &Header) -> Layout {
        let header_bytes = decls.records[header.record].size;
        let kind = RecordKind::Frame { header: Some(header.record) };
        let record = decls.add_record(format!("frame of {}", function.name), kind, Vec::new());
        decls.records[record].size = header_bytes + self.bytes(function);
        let mut offsets = vec![0; self.order.len()];
        (0..).zip(&self.order).for_each(|(position, &colour)| offsets[colour] = header_bytes + SLOT_BYTES * position);

        let ramp = &function.blocks[function.entry()];
        let start = &ramp.terminator.edges[0];
        let kept = ramp.definitions().filter(|&value| self.crossing.contains(value)).map(|value| (value, value));
        let carried = function.blocks[start.target].params.iter().copied().zip(start.args.iter().copied());
        let (first, initial): (Vec<Value>, Vec<Value>) = kept.chain(carried).unzip();
        let mut fields: SecondaryMap<Value, Option<Field>> = SecondaryMap::new();
        for &value in first.iter().chain(self.slots.members.iter().flatten()) {
            if let (None, Some(colour)) = (fields[value], self.slots.of[value]) {
                let name = format!(
                    "{}_{}",
                    name_of(decls, function, value).unwrap_or("t"),
                    decls.records[record].fields.len()
                );
                fields[value] =
                    Some(decls.add_field(record, name, function.ty(value).into(), offsets[colour as usize]));
            }
        }
        let mut children = FxHashMap::default();
        let mut offset = header_bytes + SLOT_BYTES * self.order.len() as u32;
        for (handles, bytes) in self.regions.members.iter().zip(&self.region_bytes) {
            children.extend(handles.iter().map(|&handle| (handle, offset)));
            offset += bytes;
        }
        Layout { record, fields, initial, children, header_bytes }
    }
}

pub fn name_of<'a>(decls: &'a Declarations, function: &Function, value: Value) -> Option<&'a str> {
    function.values[value].name.map(|name| decls.names[name].as_str())
}

/// Children overlay while their handles are not alive together. One that another coroutine holds has uses that are not
/// seen here, so it shares with none.
fn colour_children(function: &Function, cfg: &Cfg, definitions: &Definitions) -> Colouring {
    let mut held = EntitySet::new();
    held.extend(
        function.insts().filter(|inst| matches!(inst.op, Op::Start(..))).flat_map(|inst| inst.args.iter().copied()),
    );
    let wish = |value| match definitions.inst(value)?.op {
        Op::Start(_, Place::Local) => Some(if held.contains(value) { Wish::Alone } else { Wish::Shared(0) }),
        _ => None,
    };
    Colouring::new(function, cfg, definitions, wish, |_, _| true)
}

fn busiest_first(function: &Function, slots: &Colouring) -> Vec<usize> {
    let counts = function.block_counts();
    let mut weights = vec![0.0; slots.members.len()];
    for (block, data) in &function.blocks {
        for colour in data.uses().chain(data.definitions()).filter_map(|value| slots.of[value]) {
            weights[colour as usize] += counts[block];
        }
    }
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    order
}
