//! Makes sampled profiles from a recording of `perf record` and the `-g` executable or library that it sampled.

mod events;
mod recording;
mod sizes;

use std::path::Path;

use object::{Object, ObjectSection, ObjectSegment};

use super::SAMPLE_SECTION;
use super::file::decode_code_map;
use super::{MAGIC, Profile};
use recording::{Hits, Wanted};

/// Each completes a sentence that names the file.
pub enum ImportError {
    Executable(String),
    Recording(String),
}

pub struct Executable<'a> {
    pub bytes: &'a [u8],
    /// Where it is now, with no symbolic links.
    pub path: &'a Path,
    /// These two stand in for a build id that it or the recording lacks.
    pub inode: u64,
    pub is_newer_than_recording: bool,
}

pub struct Imported {
    /// One for each Kelvin object that has samples, in the order that they were linked. There is at least one.
    pub profiles: Vec<Profile>,
    pub object_count: usize,
    /// Nothing but the file's name says that this is the build that was recorded.
    pub may_be_another_build: bool,
}

pub fn import_perf(recording: &[u8], executable: &Executable) -> Result<Imported, ImportError> {
    let wrong = |problem: &str| ImportError::Executable(problem.into());
    let damaged = || wrong("has damaged debug information");
    let file = object::File::parse(executable.bytes).map_err(|_| wrong("is not an executable"))?;
    let section = file.section_by_name(SAMPLE_SECTION);
    let section = section.ok_or_else(|| wrong("has no debug information from Kelvin: build it with -g"))?;
    let section = section.uncompressed_data().map_err(|_| damaged())?;
    let tables = Table::parse_all(&section).ok_or_else(damaged)?;

    let wanted = Wanted { executable, build_id: file.build_id().ok().flatten() };
    // linux-perf-data 0.13 asserts what a damaged recording may not satisfy.
    let hits = std::panic::catch_unwind(|| Hits::read(recording, &wanted));
    let hits = hits.unwrap_or_else(|_| Err("is damaged".into())).map_err(ImportError::Recording)?;
    let address_of = |offset: u64| {
        file.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            segment.address().checked_add(offset.checked_sub(start).filter(|&within| within < size)?)
        })
    };
    let mut profiles = Vec::new();
    for table in &tables {
        let (layout, map) =
            decode_code_map(table.header).map_err(|problem| wrong(&format!("has a code map that {problem}")))?;
        let mut samples = vec![0; map.counter_count()];
        for (&(offset, callers), &count) in &hits.offsets {
            let counter = address_of(offset).map_or(0, |address| table.counter_at(address));
            let for_call = |caller: u64| table.counter_for_call(counter, address_of(caller)?);
            let counter = callers.into_iter().flatten().find_map(for_call).unwrap_or(counter);
            *samples.get_mut(counter).ok_or_else(damaged)? += count;
        }
        profiles.push(map.estimate(layout, hits.runs, &samples, hits.nanoseconds));
    }
    if profiles.iter().all(|profile| profile.samples() == Some(0)) {
        profiles.truncate(1);
    } else {
        profiles.retain(|profile| profile.samples() != Some(0));
    }
    Ok(Imported { profiles, object_count: tables.len(), may_be_another_build: hits.may_be_another_build })
}

/// One object's part of the section: `struct kelvin_code_table` and `kelvin_call_table` in `runtime/kelvin.h`, and a header.
struct Table<'a> {
    code: u64,
    ranges: &'a [[u8; 8]],
    calls: Vec<[u32; 5]>,
    header: &'a [u8],
}

impl Table<'_> {
    /// The linker puts those of all the objects one after another.
    fn parse_all(bytes: &[u8]) -> Option<Vec<Table<'_>>> {
        const HEADER_SIZE_WORD: usize = 2;
        let number = |word: &[u8; 8]| u64::from_le_bytes(*word);
        let (mut rest, mut tables) = (bytes.as_chunks().0, Vec::new());
        while tables.is_empty() || !rest.is_empty() {
            let (code, length) = (number(rest.split_off_first()?), number(rest.split_off_first()?));
            let ranges = rest.split_off(..length as usize)?;
            let mut calls = Vec::new();
            // With a profile of format 2 there are none.
            if *rest.first()? != *MAGIC {
                let count = usize::try_from(number(rest.split_off_first()?)).ok()?;
                let bytes = rest.split_off(..count.checked_mul(5)?.div_ceil(2))?.as_flattened();
                let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
                calls = words.as_chunks().0.to_vec();
            }
            let header = rest.split_off(..number(rest.get(HEADER_SIZE_WORD)?) as usize / 8)?;
            tables.push(Table { code, ranges, calls, header: header.as_flattened() });
        }
        Some(tables)
    }

    fn counter_at(&self, address: u64) -> usize {
        let start = |range: &[u8; 8]| u64::from(u64::from_le_bytes(*range) as u32);
        let after = self.ranges.partition_point(|range| start(range) <= address.wrapping_sub(self.code));
        self.ranges[..after].last().map_or(0, |range| (u64::from_le_bytes(*range) >> 32) as usize)
    }

    /// The block's counter in the row of the call that returns to this address, if that call can reach the block.
    fn counter_for_call(&self, counter: usize, return_address: u64) -> Option<usize> {
        let offset = u32::try_from(return_address.wrapping_sub(self.code).checked_sub(1)?).ok()?;
        let later = &self.calls[self.calls.partition_point(|&[_, end, ..]| end <= offset)..];
        later.iter().take_while(|&&[start, ..]| start <= offset).find_map(|&[.., callee, blocks, first]| {
            let block = counter.checked_sub(callee as usize).filter(|&block| block < blocks as usize)?;
            Some(first as usize + block)
        })
    }
}
