//! Sorts the program's references into webs, and notes what is done with each.
//!
//! A web is the values that pass a reference to each other: along edges, into calls and out of them. It starts where an
//! object is made or loaded, and ends where one is stored.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::scan::{Event, Scan};
use crate::ir::{Declarations, Field, Func, Module, Pos, Record, RecordKind, Value};

/// The lists may have repeats.
#[derive(Clone, Default)]
pub struct Web {
    pub record: Option<Record>,
    /// Why the reference itself is needed.
    pub lost: Option<&'static str>,
    /// The hottest place that makes one of its objects, after its count.
    pub made_at: Option<(f64, Func, Pos)>,
    pub read: Vec<Field>,
    pub loaded_from: Vec<Field>,
    pub stored_in: Vec<Field>,
    pub signatures: Vec<Func>,
    pub is_changed: bool,
    pub is_handed_on: bool,
    pub is_selected: bool,
    pub may_be_null: bool,
    /// How often an object is made, a field of one is read, and a reference is stored or passed.
    pub made: f64,
    pub reads: f64,
    pub moves: f64,
}

const MIXED: &str = "objects of several types share its place";

impl Web {
    fn is_of(&mut self, record: Record) {
        self.lost = self.lost.or((*self.record.get_or_insert(record) != record).then_some(MIXED));
    }

    fn note(&mut self, decls: &Declarations, event: Event, count: f64) {
        match event {
            Event::Made(record, func, pos) => {
                self.is_of(record);
                self.made += count;
                self.made_at = self.made_at.filter(|it| it.0 >= count).or(Some((count, func, pos)));
            }
            Event::Read(field) => {
                self.is_of(decls.fields[field].record);
                self.read.push(field);
                self.reads += count;
            }
            Event::Changed(record) | Event::Grown(record) => {
                self.is_of(record);
                self.is_changed = true;
                self.read.extend(decls.all_fields(record).filter(|_| matches!(event, Event::Grown(_))));
            }
            Event::LoadedFrom(holder) => self.loaded_from.push(holder),
            Event::StoredIn(holder) => {
                self.stored_in.push(holder);
                self.moves += count;
            }
            Event::InSignature(func) => self.signatures.push(func),
            Event::Passed => self.moves += count,
            Event::HandedOn => self.is_handed_on = true,
            Event::Selected => self.is_selected = true,
            Event::Null => self.may_be_null = true,
            Event::Lost(why) => self.lost = self.lost.or(Some(why)),
        }
    }

    /// Takes in what is known of another.
    pub fn join(&mut self, other: &Web) {
        self.lost = self.lost.or(other.lost);
        other.record.into_iter().for_each(|record| self.is_of(record));
        self.made_at = [self.made_at, other.made_at].into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0));
        self.read.extend(&other.read);
        self.loaded_from.extend(&other.loaded_from);
        self.stored_in.extend(&other.stored_in);
        self.signatures.extend(&other.signatures);
        self.is_changed |= other.is_changed;
        self.is_handed_on |= other.is_handed_on;
        self.is_selected |= other.is_selected;
        self.may_be_null |= other.may_be_null;
        (self.made, self.reads, self.moves) =
            (self.made + other.made, self.reads + other.reads, self.moves + other.moves);
    }

    pub fn holders(&self) -> impl Iterator<Item = Field> {
        self.loaded_from.iter().chain(&self.stored_in).copied()
    }

    /// In their record's order.
    pub fn fields_read(&self) -> Vec<Field> {
        sorted(self.read.clone())
    }
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

pub struct Flows {
    /// Only those that are loaded from a field or stored in one.
    pub webs: Vec<Web>,
    /// The web of each function's values, and then of its results.
    numbers: Vec<Option<u32>>,
    starts: SecondaryMap<Func, (usize, usize)>,
}

impl Flows {
    pub fn new(module: &Module) -> Flows {
        let Scan { starts, mut sets, events, nodes: count, .. } = Scan::new(module);
        let (mut numbers, mut webs) = (vec![None; count], Vec::new());
        for &(node, event, _) in &events {
            if matches!(event, Event::LoadedFrom(_) | Event::StoredIn(_)) && numbers[sets.find(node)].is_none() {
                numbers[sets.find(node)] = Some(webs.len() as u32);
                webs.push(Web::default());
            }
        }
        (0..count).for_each(|node| numbers[node] = numbers[sets.find(node)]);
        for (node, event, count) in events {
            numbers[node].into_iter().for_each(|web| webs[web as usize].note(&module.decls, event, count));
        }
        Flows { webs, numbers, starts }
    }

    /// `None` too for a value that is newer than this.
    pub fn of(&self, func: Func, value: Value) -> Option<usize> {
        let (first, end) = self.starts[func];
        self.numbers[first..end].get(value.index())?.map(|web| web as usize)
    }

    pub fn of_result(&self, func: Func, index: usize) -> Option<usize> {
        self.numbers[self.starts[func].1 + index].map(|web| web as usize)
    }
}

/// Whether the record's layout is ours to change. An array's is the runtime's, and a table's is in the object file.
pub fn can_hold(decls: &Declarations, record: Record) -> bool {
    matches!(decls.records[record].kind, RecordKind::Object | RecordKind::Element)
        && !decls.table_records.contains(record)
}
