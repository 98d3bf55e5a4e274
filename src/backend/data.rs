//! The object's data: literals, tables, globals, the places that may panic, and the `kelvin_program` that points to them.

use super::abi::{
    ALLOC_STATS, CALLS_C, CHUNK, Data, HAS_EXPORTS, Helper, LARGER_FRAMES, ProgramField, Shim, Symbol, USER_PANIC,
};
use super::{Recording, Unit};
use crate::ir::{Const, Fault, Flow, Module, Op, Pos, TableImage};
use crate::profile::SampleCounters;

/// Every check and `panic` of the module, sorted. A site passes the runtime only its number.
pub struct Sites(Vec<(Option<Fault>, Pos)>);

impl Sites {
    pub fn new(module: &Module) -> Sites {
        let mut sites = Vec::new();
        for block in module.functions.values().flat_map(|function| function.blocks.values()) {
            sites.extend(block.insts.iter().filter_map(|inst| match inst.op {
                Op::Check(fault) => Some((Some(fault), inst.pos)),
                _ => None,
            }));
            sites.extend((block.terminator.flow == Flow::Panic).then_some((None, block.terminator.pos)));
        }
        sites.sort_unstable();
        sites.dedup();
        Sites(sites)
    }

    pub fn number(&self, fault: Option<Fault>, pos: Pos) -> u32 {
        self.0.binary_search(&(fault, pos)).expect("every site was collected") as u32
    }
}

pub struct Contents {
    pub bytes: Vec<u8>,
    pub is_writable: bool,
    pub alignment: u64,
    /// The offsets that hold an address.
    pub pointers: Vec<(u32, Symbol)>,
}

impl Contents {
    fn constant(mut bytes: Vec<u8>, alignment: u64) -> Contents {
        // A string ends in a NUL for C, and nothing is empty, so that everything has an address.
        bytes.push(0);
        Contents { bytes, is_writable: false, alignment, pointers: Vec::new() }
    }
}

impl Unit<'_> {
    /// `None` if the runtime defines it, or it must wait until the code has been placed.
    pub(super) fn contents(&self, data: Data) -> Option<Contents> {
        let decls = &self.module.decls;
        let paths = || decls.files.values().map(|file| file.path.as_bytes());
        Some(match data {
            Data::Runs | Data::StackMaps | Data::Traces | Data::CodeTable => return None,
            Data::Program => self.program_descriptor(),
            Data::Text(text) => {
                // The runtime may read a chunk at any place in a string, even its end.
                Contents::constant([&decls.texts[text][..], &[0; CHUNK as usize - 1]].concat(), 1)
            }
            Data::Table(table) => self.part_of_table(Const::Table(table)),
            Data::Elements(table) => self.part_of_table(Const::Elements(table)),
            Data::Globals => {
                let bytes = vec![0; decls.records[decls.globals].size as usize];
                Contents { bytes, is_writable: true, alignment: 8, pointers: Vec::new() }
            }
            Data::Paths => Contents::constant(paths().collect::<Vec<_>>().join(&0), 1),
            Data::Sites => {
                let starts: Vec<u32> =
                    paths().scan(0, |at, path| Some(std::mem::replace(at, *at + path.len() as u32 + 1))).collect();
                let words = self.sites.0.iter().flat_map(|&(fault, pos)| {
                    let path = starts.get(pos.file.as_u32() as usize).copied().unwrap_or(0);
                    [fault.map_or(USER_PANIC, |fault| fault as u32), path, pos.line, pos.column]
                });
                Contents::constant(words.flat_map(u32::to_le_bytes).collect(), 4)
            }
            Data::ProfileHeader => Contents::constant(self.program.profile_header.clone()?, 8),
            Data::ProfilePath => Contents::constant(self.program.profile_path.clone()?, 1),
        })
    }

    fn part_of_table(&self, object: Const) -> Contents {
        let TableImage { size, cells } = self.module.decls.table_image(object);
        let mut contents = Contents::constant(vec![0; size], 8);
        for (offset, width, cell) in cells {
            let pointee = match cell {
                Const::Text(text) => Some(Data::Text(text)),
                Const::Table(table) => Some(Data::Table(table)),
                Const::Elements(table) => Some(Data::Elements(table)),
                _ => None,
            };
            contents.pointers.extend(pointee.map(|data| (offset as u32, Symbol::Data(data))));
            let bytes = &cell.word().unwrap_or(0).to_le_bytes()[..width as usize];
            contents.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        contents
    }

    /// Whether a recursion may take more stack than in a build without counters or a profile.
    fn has_larger_frames(&self) -> bool {
        let is_profiled = self.module.counters > 0 || self.module.defined().any(|(_, function)| function.measured);
        is_profiled && self.module.defined().any(|(func, _)| self.effects.calls.is_in_cycle(func))
    }

    fn program_descriptor(&self) -> Contents {
        let (module, program) = (self.module, self.program);
        let counters = if program.is_sampling { SampleCounters::new(module).count } else { module.counters };
        let flags = [
            (ALLOC_STATS, program.alloc_stats),
            (CALLS_C, self.needs.calls_c),
            (HAS_EXPORTS, self.needs.has_exports),
            (LARGER_FRAMES, self.has_larger_frames()),
        ];
        let mut bytes = vec![0; ProgramField::End.offset() as usize];
        for (field, number) in [
            (ProgramField::Flags, flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum()),
            (ProgramField::GlobalsSize, module.decls.records[module.decls.globals].size.into()),
            (ProgramField::CounterCount, counters.into()),
            (ProgramField::ProfileHeaderSize, program.profile_header.as_ref().map_or(0, |header| header.len() as u64)),
        ] {
            bytes[field.offset() as usize..][..8].copy_from_slice(&number.to_le_bytes());
        }
        let recorder = match program.recording {
            Some(Recording::Allocations) => Helper::RecordAllocations,
            _ => Helper::RecordTime,
        };
        let pointers = [
            (ProgramField::Init, Symbol::Shim(Shim::Init), module.init.is_some()),
            (ProgramField::Main, Symbol::Shim(Shim::Main), module.main.is_some()),
            (ProgramField::Globals, Symbol::Data(Data::Globals), true),
            (ProgramField::StackMaps, Symbol::Data(Data::StackMaps), true),
            (ProgramField::Sites, Symbol::Data(Data::Sites), true),
            (ProgramField::Paths, Symbol::Data(Data::Paths), true),
            (ProgramField::Traces, Symbol::Data(Data::Traces), true),
            (ProgramField::StartRecording, Symbol::Helper(recorder), program.recording.is_some()),
            (ProgramField::ProfileHeader, Symbol::Data(Data::ProfileHeader), program.profile_header.is_some()),
            (ProgramField::ProfilePath, Symbol::Data(Data::ProfilePath), program.profile_path.is_some()),
            (ProgramField::CodeTable, Symbol::Data(Data::CodeTable), program.is_sampling),
        ];
        let pointers =
            pointers.into_iter().filter(|pointer| pointer.2).map(|(field, to, _)| (field.offset(), to)).collect();
        Contents { bytes, is_writable: true, alignment: 8, pointers }
    }
}
