//! The table that takes a return address to the roots in its frame: `struct kelvin_stack_maps` in `runtime/kelvin.h`.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{self as clif, types};
use gimli::write::Writer;
use rustc_hash::FxHashMap;

use super::abi::{Shim, Symbol};
use super::object::Outcome;
use super::sections::{Placed, Section, in_text};

// Cranelift carries a type with each entry of a map, which here says what kind of place it is.
pub const ROOT: clif::Type = types::I64;
pub const OBJECT_START: clif::Type = types::I8;
/// Its last byte.
pub const OBJECT_END: clif::Type = types::I16;

/// `KELVIN_OUTERMOST`
const OUTERMOST: u32 = u32::MAX;

/// Bytes of a frame: their offset from its frame pointer, and how many they are.
type Ranges = Vec<(i32, u32)>;

#[derive(Clone)]
pub struct StackMap {
    /// From the start of the function.
    pub return_address: u32,
    /// The roots and the local objects; `None` in a frame that C has called, beyond which there are none.
    pub contents: Option<[Ranges; 2]>,
}

impl StackMap {
    /// With this added to each offset.
    pub fn shifted(mut self, distance: i32) -> StackMap {
        self.contents.iter_mut().flatten().flatten().for_each(|range| range.0 += distance);
        self
    }

    /// The index of a call's map among those of its function.
    pub fn find(maps: &[StackMap], return_address: u32) -> Option<usize> {
        maps.binary_search_by_key(&return_address, |map| map.return_address).ok()
    }
}

/// Joins the words, given by their offsets, that follow each other.
pub fn ranges_of(words: &[i32]) -> Ranges {
    words.chunk_by(|a, b| a + 8 == *b).map(|run| (run[0], 8 * run.len() as u32)).collect()
}

/// In the order of their addresses.
pub fn of_function(symbol: Symbol, code: &CompiledCode) -> Vec<StackMap> {
    if matches!(symbol, Symbol::Shim(Shim::Init | Shim::Main | Shim::Export(_))) {
        return code
            .buffer
            .call_sites()
            .map(|call| StackMap { return_address: call.ret_addr, contents: None })
            .collect();
    }
    let convert = |(return_address, frame_size, map): &(u32, u32, clif::UserStackMap)| {
        let offsets = |kind| map.entries().filter(move |it| it.0 == kind).map(|it| it.1 as i32 - *frame_size as i32);
        let words: Vec<i32> = offsets(ROOT).collect();
        let objects =
            offsets(OBJECT_START).zip(offsets(OBJECT_END)).map(|(start, end)| (start, end.abs_diff(start) + 1));
        StackMap { return_address: *return_address, contents: Some([ranges_of(&words), objects.collect()]) }
    };
    code.buffer.user_stack_maps().iter().map(convert).collect()
}

pub fn table(functions: &[Placed]) -> Outcome<Section> {
    let maps = || functions.iter().flat_map(|it| it.code.stack_maps.iter().map(|map| (it.start, map)));
    let has_objects = maps().any(|(_, map)| map.contents.as_ref().is_some_and(|[_, objects]| !objects.is_empty()));
    let mut section = Section::new();
    section.write_address(in_text(0), 8)?;
    section.write_u32(maps().count().try_into()?)?;
    section.write_u32(has_objects.into())?;
    let (mut lists, mut starts) = (Ranges::new(), FxHashMap::<&Ranges, usize>::default());
    for (start, StackMap { return_address, contents }) in maps() {
        section.write_u32((start + u64::from(*return_address)).try_into()?)?;
        let Some(contents) = contents else {
            (0..2).try_for_each(|_| section.write_u32(OUTERMOST))?;
            continue;
        };
        for ranges in contents {
            let start = *starts.entry(ranges).or_insert(lists.len());
            if start == lists.len() {
                lists.extend(ranges.iter().chain([&(0, 0)]));
            }
            section.write_u32(start.try_into()?)?;
        }
    }
    for (offset, size) in lists {
        section.write_u32(offset as u32)?;
        section.write_u32(size)?;
    }
    Ok(section)
}
