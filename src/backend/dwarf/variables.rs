//! The entries for [variables](crate::ir::Variables) and their types.

use gimli::Register;
use gimli::write::{AttributeValue, Expression, Range, RangeList, UnitEntryId};

use super::Writer;
use crate::backend::kept::VARIABLES;
use crate::backend::sections::Placed;
use crate::backend::spans::Span;
use crate::ir::{Func, Pos, ShownType, Storage};

impl Writer<'_> {
    fn name(&mut self, entry: UnitEntryId, name: &str) {
        self.set(entry, gimli::DW_AT_name, AttributeValue::String(name.into()));
    }

    /// An entry for each of the module's types.
    pub(super) fn types(&mut self) -> Vec<UnitEntryId> {
        let (types, root) = (&self.module.variables.types, self.dwarf.unit.root());
        let tag = |shown: &ShownType| match shown {
            ShownType::Scalar(Storage::Ref | Storage::Code) | ShownType::Pointer(_) => gimli::DW_TAG_pointer_type,
            ShownType::Scalar(_) | ShownType::Character => gimli::DW_TAG_base_type,
            ShownType::Enumeration { .. } => gimli::DW_TAG_enumeration_type,
            ShownType::Structure { .. } => gimli::DW_TAG_structure_type,
        };
        let entries = Vec::from_iter(types.iter().map(|shown| self.add(root, tag(shown))));
        for (shown, &entry) in types.iter().zip(&entries) {
            let size = self.describe_type(entry, shown, &entries);
            self.set(entry, gimli::DW_AT_byte_size, AttributeValue::Udata(size.into()));
        }
        entries
    }

    /// Gives its size.
    fn describe_type(&mut self, entry: UnitEntryId, shown: &ShownType, entries: &[UnitEntryId]) -> u32 {
        let mut base = |name, encoding, size| {
            self.name(entry, name);
            self.set(entry, gimli::DW_AT_encoding, AttributeValue::Encoding(encoding));
            size
        };
        match shown {
            ShownType::Scalar(Storage::Ref | Storage::Code) => 8,
            ShownType::Scalar(Storage::Float) => base("float", gimli::DW_ATE_float, 8),
            ShownType::Scalar(Storage::Bool) => base("bool", gimli::DW_ATE_boolean, 1),
            ShownType::Scalar(Storage::Byte) => base("byte", gimli::DW_ATE_unsigned_char, 1),
            ShownType::Scalar(storage) => base("int", gimli::DW_ATE_signed, storage.size()),
            ShownType::Character => base("char", gimli::DW_ATE_signed_char, 1),
            ShownType::Pointer(pointee) => {
                self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(entries[*pointee]));
                8
            }
            ShownType::Enumeration { name, storage, variants } => {
                self.name(entry, name);
                for (tag, variant) in (0..).zip(variants) {
                    let child = self.add(entry, gimli::DW_TAG_enumerator);
                    self.name(child, variant);
                    self.set(child, gimli::DW_AT_const_value, AttributeValue::Udata(tag));
                }
                storage.size()
            }
            ShownType::Structure { name, size, members } => {
                self.name(entry, name);
                for (name, offset, ty) in members {
                    let child = self.add(entry, gimli::DW_TAG_member);
                    self.name(child, name);
                    self.set(child, gimli::DW_AT_type, AttributeValue::UnitRef(entries[*ty]));
                    self.set(child, gimli::DW_AT_data_member_location, AttributeValue::Udata((*offset).into()));
                }
                *size
            }
        }
    }

    /// Each local opens a block of its own, which has the code of its scope.
    pub(super) fn variables(
        &mut self,
        function: UnitEntryId,
        (func, placed, spans): (Func, &Placed, &[Span]),
        types: &[UnitEntryId],
        frame_pointer: Register,
    ) {
        let (Some(variables), Some(&slot)) = (self.module.variables.of.get(&func), placed.code.kept.get(&VARIABLES))
        else {
            return;
        };
        let mut scopes: Vec<UnitEntryId> = Vec::new();
        for variable in variables {
            let outer = variable.inside.map_or(function, |index| scopes[index]);
            let ranges = variable.scope.map(|scope| ranges_of(placed, spans, scope));
            let scope = match ranges {
                Some(ranges) if !ranges.is_empty() => {
                    let (block, list) =
                        (self.add(outer, gimli::DW_TAG_lexical_block), self.dwarf.unit.ranges.add(RangeList(ranges)));
                    self.set(block, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
                    block
                }
                Some(_) => {
                    scopes.push(outer);
                    continue;
                }
                None => function,
            };
            scopes.push(scope);
            let entry = self
                .add(scope, if scope == function { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable });
            let mut location = Expression::new();
            location.op_breg(frame_pointer, slot.into());
            location.op_deref();
            location.op_plus_uconst(variable.offset.into());
            self.name(entry, &variable.name);
            self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(types[variable.ty]));
            self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(location));
        }
    }
}

fn ranges_of(placed: &Placed, spans: &[Span], (before, last): (Pos, Pos)) -> Vec<Range> {
    let starts = || spans.iter().map(|span| placed.start + u64::from(span.start));
    let mut ranges: Vec<(u64, u64)> = Vec::new();
    for (span, (start, end)) in spans.iter().zip(starts().zip(starts().skip(1).chain([placed.end()]))) {
        if before < span.pos && span.pos <= last {
            let start = ranges.pop_if(|range| range.1 == start).map_or(start, |range| range.0);
            ranges.push((start, end));
        }
    }
    ranges.into_iter().map(|(begin, end)| Range::OffsetPair { begin, end }).collect()
}
