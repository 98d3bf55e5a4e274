//! Finds the samples of a recording that fell in one executable.

use std::io::{Cursor, Read};
use std::os::unix::ffi::OsStrExt;

use linux_perf_data::linux_perf_event_reader::{
    EventRecord, Mmap2FileId, Mmap2Record, SampleRecord, constants as perf,
};
use linux_perf_data::{PerfFileReader, PerfFileRecord};
use rustc_hash::FxHashMap;

use super::events::{self, Event};
use super::{Executable, sizes};

pub struct Wanted<'a> {
    pub executable: &'a Executable<'a>,
    pub build_id: Option<&'a [u8]>,
}

/// In the executable's file: the instruction, and where its function may return to.
pub type Offsets = (u64, [Option<u64>; 2]);

#[derive(Default)]
pub struct Hits {
    /// How many fell at each place.
    pub offsets: FxHashMap<Offsets, u64>,
    pub runs: u64,
    /// What each stands for.
    pub nanoseconds: f64,
    pub may_be_another_build: bool,
}

/// What a file that was mapped is to the executable.
enum Likeness {
    Same,
    SameName,
    OtherBuild,
    Unrelated,
}

/// Part of the executable in the memory of a process.
#[derive(Clone, Copy)]
struct Mapping {
    address: u64,
    length: u64,
    offset: u64,
}

/// The samples of one event.
#[derive(Clone, Default)]
struct Tally {
    offsets: FxHashMap<Offsets, u64>,
    nanoseconds: f64,
}

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot be read: {error}")
}

impl Hits {
    pub fn read(recording: &[u8], wanted: &Wanted) -> Result<Hits, String> {
        if !recording.starts_with(b"PERFILE2") {
            Err("is not a recording of `perf record`".into())
        } else if !sizes::is_whole(recording) {
            Err("is cut short or damaged".into())
        } else if sizes::is_pipe_form(recording) {
            Hits::gather(PerfFileReader::parse_pipe(recording).map_err(unreadable)?, wanted)
        } else {
            Hits::gather(PerfFileReader::parse_file(Cursor::new(recording)).map_err(unreadable)?, wanted)
        }
    }

    fn gather(reader: PerfFileReader<impl Read>, wanted: &Wanted) -> Result<Hits, String> {
        let PerfFileReader { mut perf_file, mut record_iter } = reader;
        if perf_file.compression_info().is_ok_and(|compression| compression.is_some()) {
            return Err("is compressed: record without -z".into());
        }
        let known = perf_file.build_ids().unwrap_or_default().into_values();
        let build_ids: FxHashMap<Vec<u8>, Vec<u8>> = known.map(|file| (file.path, file.build_id)).collect();
        let attributes = perf_file.event_attributes().iter().map(|it| it.attributes());
        let events: Vec<Event> = attributes.map(|it| Event { kind: it.type_, policy: it.sampling_policy }).collect();

        let (mut hits, mut has_other_build) = (Hits::default(), false);
        let mut tallies = vec![Tally::default(); events.len()];
        let mut processes = FxHashMap::<i32, Vec<Mapping>>::default();
        while let Some(record) = record_iter.next_record(&mut perf_file).map_err(unreadable)? {
            let PerfFileRecord::EventRecord { attr_index, record } = record else { continue };
            match record.parse().map_err(unreadable)? {
                EventRecord::Mmap2(map) if map.protection & libc::PROT_EXEC as u32 != 0 => {
                    let mappings = processes.entry(map.pid).or_default();
                    let mapping = Mapping { address: map.address, length: map.length, offset: map.page_offset };
                    // Another library may take the place of one that was unloaded.
                    mappings.retain(|earlier| !earlier.overlaps(mapping));
                    match wanted.likeness(&map, &build_ids) {
                        likeness @ (Likeness::Same | Likeness::SameName) => {
                            hits.may_be_another_build |= matches!(likeness, Likeness::SameName);
                            hits.runs += u64::from(mappings.is_empty());
                            mappings.push(mapping);
                        }
                        Likeness::OtherBuild => has_other_build = true,
                        Likeness::Unrelated => {}
                    }
                }
                EventRecord::Fork(fork) if fork.pid != fork.ppid => {
                    processes.insert(fork.pid, processes.get(&fork.ppid).cloned().unwrap_or_default());
                }
                EventRecord::Comm(comm) if comm.is_execve => _ = processes.remove(&comm.pid),
                EventRecord::Sample(sample) => {
                    let mappings = sample.pid.and_then(|pid| processes.get(&pid)).into_iter().flatten();
                    let offset_of = |address| mappings.clone().find_map(|mapping| mapping.offset_of(address));
                    let Some(offset) = sample.ip.and_then(offset_of) else { continue };
                    let callers = return_addresses(&sample).unwrap_or_default().map(|it| it.and_then(offset_of));
                    *tallies[attr_index].offsets.entry((offset, callers)).or_default() += 1;
                    tallies[attr_index].nanoseconds += events[attr_index].nanoseconds(sample.period);
                }
                _ => {}
            }
        }
        let (events, tallies): (Vec<Event>, Vec<Tally>) =
            events.into_iter().zip(tallies).filter(|(_, tally)| !tally.offsets.is_empty()).unzip();
        for tally in events::choose(&events).into_iter().map(|index| &tallies[index]) {
            tally.offsets.iter().for_each(|(&offset, count)| *hits.offsets.entry(offset).or_default() += count);
            hits.nanoseconds += tally.nanoseconds;
        }
        match hits.offsets.values().sum::<u64>() {
            0 if has_other_build => Err("is of another build of that executable: record it again".into()),
            0 => Err("has no samples in that executable".into()),
            samples => Ok(Hits { nanoseconds: hits.nanoseconds / samples as f64, ..hits }),
        }
    }
}

/// That of a function without a frame, and of one with, as in `runtime/sample.c`. They come from the copy of the stack that
/// `--call-graph dwarf` makes. The chains of `-g` would name the wrong caller for every function that has no frame.
fn return_addresses(sample: &SampleRecord) -> Option<[Option<u64>; 2]> {
    let (registers, (stack, filled)) = (sample.user_regs.as_ref()?, sample.user_stack?);
    let link = registers.get(perf::PERF_REG_ARM64_LR);
    let [top, frame] = match link {
        Some(_) => [perf::PERF_REG_ARM64_SP, perf::PERF_REG_ARM64_X29],
        None => [perf::PERF_REG_X86_SP, perf::PERF_REG_X86_BP],
    }
    .map(|register| registers.get(register));
    let word_at = |address: u64| {
        let start = address.checked_sub(top?).filter(|&start| start < filled.min(stack.len() as u64))? as usize;
        Some(u64::from_le_bytes(*stack.as_slice()[start..].first_chunk()?))
    };
    Some([link.or_else(|| word_at(top?)), frame.and_then(|frame| word_at(frame.checked_add(8)?))])
}

impl Wanted<'_> {
    /// `build_ids` has those that the recording lists, by path.
    fn likeness(&self, map: &Mmap2Record, build_ids: &FxHashMap<Vec<u8>, Vec<u8>>) -> Likeness {
        let (path, executable) = (map.path.as_slice(), self.executable);
        let (recorded, inode) = match &map.file_id {
            Mmap2FileId::BuildId(id) => (Some(id), None),
            Mmap2FileId::InodeAndVersion(file) => (build_ids.get(&*path), Some(file.inode)),
        };
        // The recording pads a short id with zeros, and cuts a long one short.
        let is_ours = |id: &Vec<u8>| self.build_id.is_some_and(|ours| id.starts_with(ours) || ours.starts_with(id));
        let name = executable.path.file_name().unwrap_or_default().as_bytes();
        match recorded.filter(|id| id.iter().any(|&byte| byte != 0)).map(is_ours) {
            Some(true) => Likeness::Same,
            _ if path.rsplit(|&byte| byte == b'/').next() != Some(name) => Likeness::Unrelated,
            Some(false) => Likeness::OtherBuild,
            None if executable.is_newer_than_recording && *path == *executable.path.as_os_str().as_bytes() => {
                Likeness::OtherBuild
            }
            None if !executable.is_newer_than_recording && inode == Some(executable.inode) => Likeness::Same,
            None => Likeness::SameName,
        }
    }
}

impl Mapping {
    fn offset_of(&self, address: u64) -> Option<u64> {
        self.offset.checked_add(address.checked_sub(self.address).filter(|&within| within < self.length)?)
    }

    fn overlaps(&self, other: Mapping) -> bool {
        self.offset_of(other.address).is_some() || other.offset_of(self.address).is_some()
    }
}
