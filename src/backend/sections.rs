//! Adds sections that describe the code to a finished object: the unwind tables for ELF, and DWARF on request.

use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::UnwindInfo;
use cranelift_object::object::write::{self, Object, SectionId, StandardSection, StandardSegment, SymbolId};
use cranelift_object::object::{
    BinaryFormat, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind, SymbolKind, SymbolScope,
};
use gimli::write::{
    Address, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable, RelocateWriter, Relocation, RelocationTarget,
    Sections,
};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, LittleEndian};
use rustc_hash::FxHashMap;

use super::compile::{Compiled, Unwinding};
use super::object::Outcome;

/// A function, and where it lies in the text section.
pub struct Placed<'a> {
    pub code: &'a Compiled,
    pub start: u64,
}

impl Placed<'_> {
    pub fn end(&self) -> u64 {
        self.start + self.code.bytes.len() as u64
    }
}

/// The address of this offset in the text section, which is the only symbol that these sections name.
pub fn in_text(offset: u64) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}

/// The bytes of a section, and the places among them that the linker must fill in.
#[derive(Clone)]
pub struct Section {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Section {
    pub fn new() -> Section {
        Section { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// Makes these the contents of an empty section. `others` has the DWARF sections that it points into.
    pub fn add_to(&self, object: &mut Object, id: SectionId, others: &DwarfSections) -> Outcome<()> {
        let mut bytes = self.bytes.slice().to_vec();
        let mut relocations = Vec::new();
        for &Relocation { offset, size, target, addend, eh_pe } in &self.relocations {
            let section = match target {
                RelocationTarget::Symbol(_) => object.section_id(StandardSection::Text),
                // Apple's linker leaves DWARF in the object, so offsets into it are final.
                RelocationTarget::Section(_) if object.format() == BinaryFormat::MachO => {
                    bytes[offset..][..size.into()].copy_from_slice(&addend.to_le_bytes()[..size.into()]);
                    continue;
                }
                RelocationTarget::Section(other) => others[&other],
            };
            let kind = if eh_pe.is_some() { RelocationKind::Relative } else { RelocationKind::Absolute };
            let flags = RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size: 8 * size };
            let symbol = object.section_symbol(section);
            relocations.push(write::Relocation { offset: offset as u64, symbol, addend, flags });
        }
        // A reader takes padding between the DWARF of two objects for more DWARF.
        object.set_section_data(id, bytes, if others.is_empty() { 8 } else { 1 });
        Ok(relocations.into_iter().try_for_each(|relocation| object.add_relocation(id, relocation))?)
    }

    /// Makes these the contents of a symbol that the program's descriptor points to.
    pub fn define(&self, object: &mut Object, id: SymbolId) -> Outcome<()> {
        let (segment, name) = match object.format() {
            BinaryFormat::MachO => ("__DATA", "__kelvin"),
            _ => ("", ".data.rel.ro.kelvin"),
        };
        let section = object.add_section(segment.into(), name.into(), SectionKind::ReadOnlyDataWithRel);
        self.add_to(object, section, &DwarfSections::default())?;
        let symbol = object.symbol_mut(id);
        (symbol.kind, symbol.scope) = (SymbolKind::Data, SymbolScope::Compilation);
        object.set_symbol_data(id, section, 0, self.bytes.slice().len() as u64);
        Ok(())
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

pub type DwarfSections = FxHashMap<gimli::SectionId, SectionId>;

/// Mach-O gets none: Apple's tools walk the frame pointers, which that target always keeps.
pub fn add_unwind_tables(object: &mut Object, isa: &dyn TargetIsa, functions: &[Placed]) -> Outcome<()> {
    let Some(mut common) = isa.create_systemv_cie().filter(|_| object.format() == BinaryFormat::Elf) else {
        return Ok(());
    };
    // Relative, so that a position-independent executable has nothing to fix when it loads.
    common.fde_address_encoding = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for function in functions {
        let start = in_text(function.start);
        match &function.code.unwind {
            Some(Unwinding::Cranelift(UnwindInfo::SystemV(info))) => table.add_fde(common, info.to_fde(start)),
            Some(Unwinding::Rules(rules)) => {
                let mut entry = FrameDescriptionEntry::new(start, function.code.bytes.len().try_into()?);
                rules.iter().for_each(|(offset, rule)| entry.add_instruction(*offset, rule.clone()));
                table.add_fde(common, entry);
            }
            _ => {}
        }
    }
    let mut section = EhFrame(Section::new());
    table.write_eh_frame(&mut section)?;
    let id = object.section_id(StandardSection::EhFrame);
    section.0.add_to(object, id, &DwarfSections::default())
}

/// What the `.comment` section of a program with a Kelvin `main` holds. `strip` leaves that section alone.
pub const PROGRAM_COMMENT: &str = "Kelvin program\0";

pub fn add_program_comment(object: &mut Object) {
    let id = object.add_section(Vec::new(), ".comment".into(), SectionKind::OtherString);
    object.set_section_data(id, PROGRAM_COMMENT.as_bytes(), 1);
}

/// An empty section that is not loaded, and that `strip` removes. The name is ELF's.
pub fn debug_section(object: &mut Object, name: &str) -> SectionId {
    let name = if object.format() == BinaryFormat::MachO { name.replacen('.', "__", 1) } else { name.into() };
    object.add_section(object.segment_name(StandardSegment::Debug).to_vec(), name.into(), SectionKind::Debug)
}

pub fn add_dwarf(object: &mut Object, dwarf: &Sections<Section>) -> Outcome<()> {
    let mut ids = DwarfSections::default();
    dwarf.for_each(|kind, section| -> Outcome<()> {
        if !section.bytes.slice().is_empty() {
            ids.insert(kind, debug_section(object, kind.name()));
        }
        Ok(())
    })?;
    dwarf.for_each(|kind, section| ids.get(&kind).map_or(Ok(()), |&id| section.add_to(object, id, &ids)))
}
