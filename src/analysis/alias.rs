//! The alias query: can two accesses touch the same memory?
//!
//! They cannot if they name different fields, which after `partition` covers different points-to classes; if one's
//! object was made after the other's was named; or if their indexes differ by a constant, since two buffers are the
//! same or apart.

use cranelift_entity::SecondaryMap;

use super::Effects;
use crate::ir::{Binary, Declarations, Effect, Field, Function, Inst, Op, Pos, Storage, Value, Values};

/// A field of an object, or of an element of a buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Location {
    pub field: Field,
    pub base: Value,
    pub index: Option<Value>,
}

impl Location {
    pub fn loaded_by(inst: &Inst) -> Option<Location> {
        let (Op::Load(field) | Op::Get(field)) = inst.op else { return None };
        Some(Location { field, base: inst.args[0], index: inst.args.get(1).copied() })
    }

    /// With the value that is stored.
    pub fn stored_by(inst: &Inst) -> Option<(Location, Value)> {
        match (inst.op, &inst.args[..]) {
            (Op::Store(field), &[base, value]) => Some((Location { field, base, index: None }, value)),
            (Op::Set(field), &[base, index, value]) => Some((Location { field, base, index: Some(index) }, value)),
            _ => None,
        }
    }

    pub fn accessed_by(inst: &Inst) -> Option<Location> {
        Location::loaded_by(inst).or_else(|| Some(Location::stored_by(inst)?.0))
    }

    pub fn operands(self) -> Values {
        [self.base].into_iter().chain(self.index).collect()
    }

    pub fn load(self, result: Value, pos: Pos) -> Inst {
        let op = if self.index.is_some() { Op::Get(self.field) } else { Op::Load(self.field) };
        Inst::new(op, &self.operands(), &[result], pos)
    }

    pub fn store(self, value: Value, pos: Pos) -> Inst {
        let op = if self.index.is_some() { Op::Set(self.field) } else { Op::Store(self.field) };
        Inst::new(op, &[&self.operands()[..], &[value]].concat(), &[], pos)
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Alias {
    No,
    May,
    Must,
}

/// What is known of a value. The numbers count definitions, each after those that dominate it.
#[derive(Clone, Copy, Default)]
enum Origin {
    #[default]
    Unknown,
    Named(u32),
    New(u32),
    /// Another value plus a constant.
    Sum(Value, i64),
}

/// The answers are for values as they are at one moment. `a[i]` and `a[i + 1]` differ, though not if `i` has changed
/// between the two, so a pass that looks across iterations must ask about a location that the loop does not change.
pub struct Aliases<'a> {
    pub decls: &'a Declarations,
    pub effects: &'a Effects,
    origins: SecondaryMap<Value, Origin>,
    defined: u32,
}

impl<'a> Aliases<'a> {
    pub fn new(function: &Function, decls: &'a Declarations, effects: &'a Effects) -> Aliases<'a> {
        let mut aliases = Aliases::empty(decls, effects);
        for &block in function.cfg().order() {
            aliases.define_params(&function.blocks[block].params);
            function.blocks[block].insts.iter().for_each(|inst| aliases.define(function, inst));
        }
        aliases
    }

    /// For a pass that tells it of each definition on the way.
    pub(super) fn empty(decls: &'a Declarations, effects: &'a Effects) -> Aliases<'a> {
        Aliases { decls, effects, origins: SecondaryMap::new(), defined: 0 }
    }

    pub(super) fn define_params(&mut self, params: &[Value]) {
        self.defined += 1;
        params.iter().for_each(|&param| self.origins[param] = Origin::Named(self.defined));
    }

    pub(super) fn define(&mut self, function: &Function, inst: &Inst) {
        self.defined += 1;
        let origin = match inst.op {
            Op::New(..) | Op::NewBuffer(..) => Origin::New(self.defined),
            Op::Binary(Binary::Add) => {
                function.as_int(inst.args[1]).map_or(Origin::Unknown, |offset| Origin::Sum(inst.args[0], offset))
            }
            _ => Origin::Named(self.defined),
        };
        inst.results.iter().for_each(|&result| self.origins[result] = origin);
    }

    pub fn alias(&self, function: &Function, a: Location, b: Location) -> Alias {
        if a == b {
            return Alias::Must;
        }
        if a.field != b.field {
            return if self.share_bytes(a.field, b.field) { Alias::May } else { Alias::No };
        }
        let indexes_differ = a.index.zip(b.index).is_some_and(|(i, j)| {
            let ((i, i_offset), (j, j_offset)) = (self.as_sum(function, i), self.as_sum(function, j));
            i == j && i_offset != j_offset
        });
        if indexes_differ || self.is_newer(a.base, b.base) || self.is_newer(b.base, a.base) {
            Alias::No
        } else {
            Alias::May
        }
    }

    pub fn may_write(&self, function: &Function, inst: &Inst, location: Location) -> bool {
        match Location::stored_by(inst) {
            Some((stored, _)) => self.alias(function, stored, location) != Alias::No,
            None => {
                let writes = |class| self.effects.of(self.decls, inst.op).writes.contains(class);
                inst.op.effect() == Effect::Acts && self.effects.class(location.field).is_some_and(writes)
            }
        }
    }

    /// Whether it matters to the instruction what the location holds. That includes what can be read after a panic, and
    /// the collector, which would keep an old reference's object alive.
    pub fn may_read(&self, function: &Function, inst: &Inst, location: Location) -> bool {
        if let Some(loaded) = Location::loaded_by(inst) {
            return self.alias(function, loaded, location) != Alias::No;
        }
        let Some(class) = self.effects.class(location.field).filter(|_| inst.op.effect() != Effect::Pure) else {
            return false;
        };
        let effects = self.effects.of(self.decls, inst.op);
        effects.reads.contains(class)
            || (effects.may_stop && self.effects.read_after_stop().contains(class))
            || (effects.may_collect && self.decls.fields[location.field].storage == Storage::Ref)
    }

    fn share_bytes(&self, a: Field, b: Field) -> bool {
        let (first, second) = (&self.decls.fields[a], &self.decls.fields[b]);
        self.decls.is_frame(first.record)
            && self.effects.class(a) == self.effects.class(b)
            && first.offset < second.bytes().end
            && second.offset < first.bytes().end
    }

    fn is_newer(&self, object: Value, other: Value) -> bool {
        matches!((self.origins[object], self.origins[other]), (Origin::New(made), Origin::Named(named) | Origin::New(named)) if named < made)
    }

    fn as_sum(&self, function: &Function, index: Value) -> (Option<Value>, i64) {
        match (function.as_int(index), self.origins[index]) {
            (Some(constant), _) => (None, constant),
            (None, Origin::Sum(operand, offset)) => (Some(operand), offset),
            _ => (Some(index), 0),
        }
    }
}
