//! Makes a sampled profile from a recording of `perf record` and the `-g` executable that it sampled.

use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use linux_perf_data::linux_perf_event_reader::{EventRecord, Mmap2FileId};
use linux_perf_data::{PerfFileReader, PerfFileRecord};
use object::{Object, ObjectSection, ObjectSegment};
use rustc_hash::FxHashMap;

use super::Profile;
use super::file::decode_code_map;

/// Where a `-g` build keeps its table of addresses, and then the header that a sampled profile of it would have.
pub const SAMPLE_SECTION: &str = ".debug_kelvin";

/// What a sample stands for if its event is not a clock: perf aims at 4,000 a second.
const USUAL_NANOSECONDS: f64 = 250_000.0;

/// Each completes a sentence that names the file.
pub enum ImportError {
    Executable(String),
    Recording(String),
}

/// `path` is where the executable is now.
pub fn import_perf(recording: &[u8], executable: &[u8], path: &Path) -> Result<Profile, ImportError> {
    let wrong = |problem: &str| ImportError::Executable(problem.into());
    let file = object::File::parse(executable).map_err(|_| wrong("is not an executable"))?;
    let section = file.section_by_name(SAMPLE_SECTION).and_then(|section| section.data().ok());
    let section = section.ok_or_else(|| wrong("has no debug information from Kelvin: build it with -g"))?;
    let (table, header) = Table::parse(section).ok_or_else(|| wrong("has damaged debug information"))?;
    let (layout, map) = decode_code_map(header).map_err(|problem| wrong(&format!("has a code map that {problem}")))?;

    let name = path.file_name().unwrap_or_default().as_bytes();
    let build_id = file.build_id().ok().flatten();
    // The library asserts what a damaged recording may not satisfy.
    let hits = std::panic::catch_unwind(|| Hits::read(recording, name, build_id));
    let hits = hits.unwrap_or_else(|_| Err("is damaged".into())).map_err(ImportError::Recording)?;
    let mut samples = vec![0; map.counter_count()];
    for (&offset, &count) in &hits.offsets {
        let address = file.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            segment.address().checked_add(offset.checked_sub(start).filter(|&within| within < size)?)
        });
        let counter = address.map_or(0, |address| table.counter_at(address));
        *samples.get_mut(counter).ok_or_else(|| wrong("has damaged debug information"))? += count;
    }
    Ok(map.estimate(layout, hits.runs, &samples, hits.nanoseconds))
}

/// `struct kelvin_code_table` in `runtime/kelvin.h`.
struct Table<'a> {
    code: u64,
    ranges: &'a [[u8; 8]],
}

impl Table<'_> {
    fn parse(bytes: &[u8]) -> Option<(Table<'_>, &[u8])> {
        let ([code, length], words) = bytes.as_chunks().0.split_first_chunk()?;
        let (ranges, rest) = words.split_at_checked(u64::from_le_bytes(*length) as usize)?;
        Some((Table { code: u64::from_le_bytes(*code), ranges }, rest.as_flattened()))
    }

    fn counter_at(&self, address: u64) -> usize {
        let start = |range: &[u8; 8]| u64::from(u64::from_le_bytes(*range) as u32);
        let after = self.ranges.partition_point(|range| start(range) <= address.wrapping_sub(self.code));
        self.ranges[..after].last().map_or(0, |range| (u64::from_le_bytes(*range) >> 32) as usize)
    }
}

/// The library allocates whatever a recording's header asks for. This checks that the file is at least that large.
fn check_sizes(recording: &[u8]) -> Option<()> {
    const EVENT_DESCRIPTIONS: usize = 12;
    let word = |at: usize| Some(u64::from_le_bytes(*recording.get(at..)?.first_chunk()?) as usize);
    let section = |at: usize| recording.get(word(at)?..)?.get(..word(at + 8)?);
    let (_attributes, data, _event_types) = (section(24)?, section(40)?, section(56)?);
    // After the data comes a section for each feature whose bit is set.
    let features = (0..256).filter(|bit| word(72 + bit / 64 * 8).is_some_and(|bits| bits >> (bit % 64) & 1 == 1));
    for (index, feature) in features.enumerate() {
        let mut rest = section(word(40)? + data.len() + 16 * index)?;
        if feature == EVENT_DESCRIPTIONS {
            let number = |rest: &mut &[u8]| Some(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?) as usize);
            let (events, attribute_size) = (number(&mut rest)?, number(&mut rest)?);
            for _ in 0..events {
                rest.split_off(..attribute_size)?;
                let (ids, name_size) = (number(&mut rest)?, number(&mut rest)?);
                rest.split_off(..name_size + 8 * ids)?;
            }
        }
    }
    Some(())
}

/// The samples that fell in one executable.
#[derive(Default)]
struct Hits {
    /// How many fell at each offset in its file.
    offsets: FxHashMap<u64, u64>,
    runs: u64,
    /// What each stands for.
    nanoseconds: f64,
}

/// Part of a file in the memory of a process.
struct Mapping {
    address: u64,
    length: u64,
    offset: u64,
}

impl Hits {
    fn read(recording: &[u8], name: &[u8], build_id: Option<&[u8]>) -> Result<Hits, String> {
        if !recording.starts_with(b"PERFILE2") {
            return Err("is not a recording of `perf record`".into());
        }
        check_sizes(recording).ok_or("is cut short or damaged")?;
        let unreadable = |error: &dyn std::fmt::Display| format!("cannot be read: {error}");
        let PerfFileReader { mut perf_file, mut record_iter } =
            PerfFileReader::parse_file(Cursor::new(recording)).map_err(|error| unreadable(&error))?;
        if perf_file.compression_info().is_ok_and(|compression| compression.is_some()) {
            return Err("is compressed: record without -z".into());
        }
        let known = perf_file.build_ids().unwrap_or_default().into_values();
        let build_ids: FxHashMap<Vec<u8>, Vec<u8>> = known.map(|file| (file.path, file.build_id)).collect();
        let is_clock =
            perf_file.event_attributes().first().and_then(|it| it.name()).is_some_and(|it| it.contains("clock"));

        let (mut hits, mut has_other_build) = (Hits::default(), false);
        let (mut mappings, mut time) = (FxHashMap::<i32, Mapping>::default(), 0.0);
        while let Some(record) = record_iter.next_record(&mut perf_file).map_err(|error| unreadable(&error))? {
            let PerfFileRecord::EventRecord { attr_index, record } = record else { continue };
            match record.parse().map_err(|error| unreadable(&error))? {
                EventRecord::Mmap2(map) if map.protection & libc::PROT_EXEC as u32 != 0 => {
                    let path = map.path.as_slice();
                    let recorded =
                        if let Mmap2FileId::BuildId(id) = &map.file_id { Some(id) } else { build_ids.get(&*path) };
                    let is_same_build = recorded.zip(build_id).map(|(recorded, ours)| recorded.starts_with(ours));
                    let has_same_name = path.rsplit(|&byte| byte == b'/').next() == Some(name);
                    has_other_build |= has_same_name && is_same_build == Some(false);
                    if is_same_build.unwrap_or(has_same_name) {
                        hits.runs += 1;
                        mappings.insert(
                            map.pid,
                            Mapping { address: map.address, length: map.length, offset: map.page_offset },
                        );
                    }
                }
                EventRecord::Comm(comm) if comm.is_execve => _ = mappings.remove(&comm.pid),
                // Of several events, only the first is counted.
                EventRecord::Sample(sample) if attr_index == 0 => {
                    let Some(offset) = sample.pid.and_then(|pid| mappings.get(&pid)?.offset_of(sample.ip?)) else {
                        continue;
                    };
                    *hits.offsets.entry(offset).or_default() += 1;
                    time += sample.period.filter(|_| is_clock).map_or(USUAL_NANOSECONDS, |period| period as f64);
                }
                _ => {}
            }
        }
        match hits.offsets.values().sum::<u64>() {
            0 if has_other_build => Err("is of another build of that executable: record it again".into()),
            0 => Err("has no samples in that executable".into()),
            samples => Ok(Hits { nanoseconds: time / samples as f64, ..hits }),
        }
    }
}

impl Mapping {
    fn offset_of(&self, address: u64) -> Option<u64> {
        self.offset.checked_add(address.checked_sub(self.address).filter(|&within| within < self.length)?)
    }
}
