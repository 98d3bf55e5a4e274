//! DWARF for `-g`: the line of each instruction, and a tree of the functions and of the calls inlined into them.

mod variables;

use std::path::Path;

use cranelift_entity::{EntityRef, SecondaryMap};
use gimli::write::{
    AttributeValue, DwarfUnit, FileId, LineProgram, LineString, Range, RangeList, Sections, UnitEntryId,
};
use gimli::{DwAt, DwTag, Encoding, Format};
use rustc_hash::FxHashMap;

use super::Unit;
use super::abi::Symbol;
use super::object::Outcome;
use super::sections::{Placed, Section, in_text};
use super::spans::Span;
use crate::ir::{Func, Module, Origin, Pos, SourceFrame, is_library};

/// Version 4 is the one that every debugger and profiler reads.
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };
/// gimli writes the tree by recursion. Code that is inlined deeper than this is shown as part of the frame around it.
const MAX_INLINED_FRAMES: usize = 200;

struct Writer<'a> {
    module: &'a Module,
    dwarf: DwarfUnit,
    /// For each of the module's files.
    files: Vec<FileId>,
    /// The entry that all inlined copies of a function take their name from.
    abstracts: SecondaryMap<Func, Option<UnitEntryId>>,
}

/// One inlined copy of a function.
struct Inlined {
    entry: UnitEntryId,
    ranges: Vec<(u64, u64)>,
}

/// The paths of source files are relative to `folder`.
pub fn describe(unit: &Unit, folder: &Path, functions: &[Placed]) -> Outcome<Sections<Section>> {
    let library = unit.program.library_folder.as_deref();
    let mut writer = Writer::new(unit.module, (folder, library), functions.last().map_or(0, Placed::end));
    let (types, frame_pointer) =
        (writer.types(), if unit.target.is_x86() { gimli::X86_64::RBP } else { gimli::AArch64::X29 });
    for placed in functions {
        let Symbol::Func(func) = placed.code.symbol else { continue };
        // Code that the compiler made up goes with the code before it.
        let spans: Vec<Span> = placed.code.spans.iter().copied().filter(|span| span.pos.is_known()).collect();
        writer.lines(placed, &spans);
        let entry = writer.function(func);
        writer.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(in_text(placed.start)));
        writer.set(entry, gimli::DW_AT_high_pc, AttributeValue::Udata(placed.end() - placed.start));
        writer.inlined_calls(entry, placed, &spans);
        writer.variables(entry, (func, placed, &spans), &types, frame_pointer);
    }
    let mut sections = Sections::new(Section::new());
    writer.dwarf.write(&mut sections)?;
    Ok(sections)
}

impl<'a> Writer<'a> {
    fn new(module: &'a Module, (folder, library): (&Path, Option<&Path>), text_size: u64) -> Writer<'a> {
        let paths = || module.decls.files.values().map(|file| file.path.as_bytes().to_vec());
        let (folder, root_file) = (folder.as_os_str().as_encoded_bytes().to_vec(), paths().next().unwrap_or_default());
        let (line_folder, line_file) = (LineString::String(folder.clone()), LineString::String(root_file.clone()));
        let mut lines = LineProgram::new(ENCODING, Default::default(), line_folder, None, line_file, None);
        let own = lines.default_directory();
        let library = library
            .map_or(own, |it| lines.add_directory(LineString::String(it.as_os_str().as_encoded_bytes().to_vec())));
        let folders = module.decls.files.values().map(|file| if is_library(&file.stable_name) { library } else { own });
        let files = paths().zip(folders).map(|(path, folder)| lines.add_file(LineString::String(path), folder, None));
        let (files, mut dwarf) = (files.collect(), DwarfUnit::new(ENCODING));
        dwarf.unit.line_program = lines;
        let root = dwarf.unit.root();
        let mut writer = Writer { module, dwarf, files, abstracts: SecondaryMap::new() };
        for (name, value) in [
            (gimli::DW_AT_producer, AttributeValue::String(concat!("kelvin ", env!("CARGO_PKG_VERSION")).into())),
            // Kelvin has no number of its own, and C's makes a debugger take names as they are.
            (gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C11)),
            (gimli::DW_AT_name, AttributeValue::String(root_file)),
            (gimli::DW_AT_comp_dir, AttributeValue::String(folder)),
            (gimli::DW_AT_low_pc, AttributeValue::Address(in_text(0))),
            (gimli::DW_AT_high_pc, AttributeValue::Udata(text_size)),
        ] {
            writer.set(root, name, value);
        }
        writer
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag) -> UnitEntryId {
        self.dwarf.unit.add(parent, tag)
    }

    fn set_place(&mut self, entry: UnitEntryId, [file, line, column]: [DwAt; 3], pos: Pos) {
        if pos.is_known() {
            self.set(entry, file, AttributeValue::FileIndex(Some(self.files[pos.file.index()])));
            self.set(entry, line, AttributeValue::Udata(pos.line.into()));
            self.set(entry, column, AttributeValue::Udata(pos.column.into()));
        }
    }

    fn lines(&mut self, placed: &Placed, spans: &[Span]) {
        let lines = &mut self.dwarf.unit.line_program;
        lines.begin_sequence(Some(in_text(placed.start)));
        for (index, same) in spans.chunk_by(|a, b| a.pos == b.pos).enumerate() {
            let (Span { start, pos, .. }, row) = (same[0], lines.row());
            (row.address_offset, row.file) = (start.into(), self.files[pos.file.index()]);
            (row.line, row.column) = (pos.line.into(), pos.column.into());
            row.prologue_end = index == usize::from(spans[0].start == 0);
            lines.generate_row();
        }
        lines.end_sequence(placed.end() - placed.start);
    }

    fn function(&mut self, func: Func) -> UnitEntryId {
        let (function, root) = (&self.module.functions[func], self.dwarf.unit.root());
        let entry = self.add(root, gimli::DW_TAG_subprogram);
        self.set(entry, gimli::DW_AT_name, AttributeValue::String(function.name.clone().into()));
        let place = [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line, gimli::DW_AT_decl_column];
        self.set_place(entry, place, function.pos);
        entry
    }

    fn abstract_function(&mut self, func: Func) -> UnitEntryId {
        self.abstracts[func].unwrap_or_else(|| {
            let entry = self.function(func);
            self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            *self.abstracts[func].insert(entry)
        })
    }

    fn inlined_calls(&mut self, function: UnitEntryId, placed: &Placed, spans: &[Span]) {
        let mut copies: Vec<Inlined> = Vec::new();
        let mut numbers: FxHashMap<(UnitEntryId, Origin, Func), usize> = FxHashMap::default();
        let starts = || spans.iter().map(|span| placed.start + u64::from(span.start));
        for (span, (start, end)) in spans.iter().zip(starts().zip(starts().skip(1).chain([placed.end()]))) {
            let frames: Vec<SourceFrame> = self.module.origins.frames(span.pos).collect();
            let mut parent = function;
            for &[callee, site] in frames.array_windows().rev().take(MAX_INLINED_FRAMES) {
                let number = *numbers.entry((parent, site.pos.origin, callee.written.func)).or_insert_with(|| {
                    let entry = self.inlined_call(parent, callee.written.func, site.pos);
                    copies.push(Inlined { entry, ranges: Vec::new() });
                    copies.len() - 1
                });
                let Inlined { entry, ranges } = &mut copies[number];
                let start = ranges.pop_if(|last| last.1 == start).map_or(start, |last| last.0);
                ranges.push((start, end));
                parent = *entry;
            }
        }
        for Inlined { entry, ranges } in copies {
            let ranges = ranges.into_iter().map(|(begin, end)| Range::OffsetPair { begin, end });
            let list = self.dwarf.unit.ranges.add(RangeList(ranges.collect()));
            self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn inlined_call(&mut self, parent: UnitEntryId, callee: Func, site: Pos) -> UnitEntryId {
        let (origin, entry) = (self.abstract_function(callee), self.add(parent, gimli::DW_TAG_inlined_subroutine));
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        self.set_place(entry, [gimli::DW_AT_call_file, gimli::DW_AT_call_line, gimli::DW_AT_call_column], site);
        entry
    }
}
