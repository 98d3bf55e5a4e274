//! The bytes of a `.kprof` file: a header that the compiler writes, then slots that running programs add to.
//!
//! `docs/profile-format.md` gives the format. `runtime/profile.c` only compares and copies the header, and seeks a
//! file's name in it. The header's body is in postcard's encoding, so the order and types of the fields of whatever
//! derives `Serialize` are part of the format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::layout::{Build, Layout};
use super::probes::ProbeShape;
use super::sampling::{Arrival, CodeMap, SAMPLE_NANOSECONDS, Witness};
use super::shape::{BlockShape, FunctionShape, IndirectCall};
use super::{Kind, Profile};
use crate::ir::Call;

pub const MAGIC: &[u8; 8] = b"KPROF\r\n\x1a";
const VERSION: u64 = 5;
const OLDEST_VERSION: u64 = 2;
/// The magic, the version, the header's size and the checksum of the rest.
const PREAMBLE: usize = 32;

/// No run counts this far, and a merge that does saturates. So any word from here to just below the top is damage.
const IMPOSSIBLE_COUNT: u64 = 1 << 63;

/// The kinds of file: counts that were counted, samples as they fell, and counts that were estimated from samples.
const COUNTS: u64 = 0;
const SAMPLES: u64 = 1;
const ESTIMATES: u64 = 2;

/// What the counters of a file hold.
enum Meaning {
    /// What the layout says.
    Counts(Kind),
    Samples(CodeMap),
}

/// A block of a code map.
#[derive(Serialize, Deserialize)]
struct CodeBlock {
    cost: u32,
    successors: Vec<u32>,
}

/// For an instrumented build.
pub fn encode_header(layout: &Layout) -> Vec<u8> {
    header_of(&(COUNTS, layout, additions(layout)))
}

pub fn encode_sample_header(layout: &Layout, map: &CodeMap) -> Vec<u8> {
    let block = |block: &BlockShape| CodeBlock { cost: block.size, successors: block.successors.clone() };
    let code: Vec<Vec<CodeBlock>> =
        map.code.iter().map(|function| function.blocks.iter().map(block).collect()).collect();
    let versions: Vec<&Vec<u32>> = map.witnesses.iter().map(|witness| &witness.versions).collect();
    header_of(&(SAMPLES, layout, additions(layout), code, &map.witnesses, versions, &map.arrivals))
}

/// What version 4 has added to each function.
type Additions = Vec<(Vec<ProbeShape>, Vec<Vec<Call<u32>>>)>;

/// Those, and then what version 5 has added.
fn additions(layout: &Layout) -> impl Serialize {
    layout
        .functions
        .iter()
        .map(|it| ((it.probes.clone(), it.contexts.clone()), &it.library_calls))
        .unzip::<_, _, Additions, Vec<_>>()
}

fn header_of(body: &impl Serialize) -> Vec<u8> {
    let mut body = postcard::to_allocvec(body).expect("every list has a length");
    body.resize(body.len().next_multiple_of(8), 0);
    let words = [VERSION, (PREAMBLE + body.len()) as u64, xxh3_64(&body)];
    MAGIC.iter().copied().chain(words.into_iter().flat_map(u64::to_le_bytes)).chain(body).collect()
}

pub fn encode_slot(runs: u64, counters: &[u64]) -> Vec<u8> {
    let saturated = |&count: &u64| if count < IMPOSSIBLE_COUNT { count } else { u64::MAX };
    [runs].iter().chain(counters).map(saturated).flat_map(u64::to_le_bytes).collect()
}

impl Profile {
    pub fn encode(&self) -> Vec<u8> {
        let header = match self.kind {
            Kind::Instrumented => encode_header(&self.layout),
            Kind::Sampled { samples } => header_of(&(ESTIMATES, &self.layout, additions(&self.layout), samples)),
        };
        [header, encode_slot(self.runs, &self.counters)].concat()
    }

    /// As `kelvin pgo` keeps it: with an empty slot on each side of its own. A later run fills the first or adds a
    /// fourth, so a file of this shape holds nothing that training again would not replace.
    pub fn encode_training(&self) -> Vec<u8> {
        let slot = encode_slot(self.runs, &self.counters);
        let empty = vec![0; slot.len()];
        [&encode_header(&self.layout)[..], &empty, &slot, &empty].concat()
    }

    /// Adds up the slots. The error completes the sentence "the profile …".
    pub fn decode(bytes: &[u8]) -> Result<Profile, String> {
        let (layout, meaning, slots) = decode_header(bytes)?;
        let counters = if let Meaning::Samples(map) = &meaning { map.counter_count() } else { layout.counter_count() };
        let slot_size = 8 * (1 + counters);
        if slots.is_empty() {
            return Err("holds no runs".into());
        }
        if slots.len() % slot_size != 0 {
            return Err(CUT.into());
        }
        if words(slots).any(|count| (IMPOSSIBLE_COUNT..u64::MAX).contains(&count)) {
            return Err(format!("{DAMAGED}: it has a count that no run could reach"));
        }
        let mut sums = vec![0u64; slot_size / 8];
        for slot in slots.chunks(slot_size) {
            sums.iter_mut().zip(words(slot)).for_each(|(sum, count)| *sum = sum.saturating_add(count));
        }
        let runs = sums.remove(0);
        Ok(match meaning {
            Meaning::Counts(kind) => Profile { kind, layout, runs, counters: sums },
            Meaning::Samples(map) => map.estimate(layout, runs, &sums, SAMPLE_NANOSECONDS),
        })
    }
}

/// Whether a file is still as [`Profile::encode_training`] made it.
pub fn is_only_training(bytes: &[u8]) -> bool {
    Profile::decode(bytes).is_ok_and(|profile| profile.runs > 0 && profile.encode_training() == bytes)
}

/// Reads what [`encode_sample_header`] wrote.
pub fn decode_code_map(header: &[u8]) -> Result<(Layout, CodeMap), String> {
    match decode_header(header)? {
        (layout, Meaning::Samples(map), _) => Ok((layout, map)),
        _ => Err(DAMAGED.into()),
    }
}

const DAMAGED: &str = "is damaged";
const CUT: &str = "is cut short";

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> + '_ {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}

fn decode_header(bytes: &[u8]) -> Result<(Layout, Meaning, &[u8]), String> {
    if bytes.is_empty() {
        return Err("is empty".into());
    }
    if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        return Err("is not a Kelvin profile".into());
    }
    let [_, version, size, checksum] = words(bytes).take(4).collect::<Vec<_>>()[..] else { return Err(CUT.into()) };
    if !(OLDEST_VERSION..=VERSION).contains(&version) {
        return Err(format!("has format version {version}, and this compiler reads {OLDEST_VERSION} to {VERSION}"));
    }
    let (header, slots) = bytes.split_at_checked(size as usize).ok_or(CUT)?;
    let body = header.get(PREAMBLE..).filter(|body| xxh3_64(body) == checksum);
    let body = body.and_then(|body| decode_body(body, version));
    let (layout, meaning) = body.filter(|(layout, meaning)| is_consistent(layout, meaning)).ok_or(DAMAGED)?;
    Ok((layout, meaning, slots))
}

/// Whether every index is in range, so that nothing after this need check.
fn is_consistent(layout: &Layout, meaning: &Meaning) -> bool {
    let within = |index: u32, length: usize| (index as usize) < length;
    let function_is_consistent = |function: &FunctionShape| {
        let blocks = function.blocks.len();
        blocks > 0
            && function.blocks.iter().flat_map(|block| &block.successors).all(|&target| within(target, blocks))
            && function.counted.len() == function.arcs().count()
            && function.stops.iter().all(|stop| within(stop.block, blocks) && stop.counted.is_sorted())
            && function.stops.is_sorted_by(|a, b| a.block < b.block)
            && (function.indirect_calls.iter())
                .all(|call| within(call.block, blocks) && within(call.target_set, layout.target_sets.len()))
            && function.library_calls.iter().all(|call| within(call.0, blocks))
            && function.probes.iter().all(|probe| within(probe.block, blocks))
            && (function.contexts.iter())
                .all(|path| !path.is_empty() && path.iter().all(|call| within(call.caller, layout.functions.len())))
    };
    let map_is_consistent = |map: &CodeMap| {
        let counters = map.counter_count();
        let are_counters = |copies: &[u32]| copies.iter().all(|&copy| within(copy, counters));
        let shape = |index: u32| layout.functions.get(index as usize);
        let witness_is_consistent = |witness: &Witness| {
            shape(witness.function).is_some_and(|shape| {
                within(witness.block, shape.blocks.len())
                    && witness.versions.iter().all(|&it| within(it, shape.versions()))
            }) && are_counters(&witness.copies)
        };
        let arrival_is_consistent = |arrival: &Arrival| {
            shape(arrival.function).is_some_and(|shape| {
                let call = shape.indirect_calls.get(arrival.call as usize);
                within(arrival.version, shape.versions())
                    && call.is_some_and(|it| within(arrival.column, layout.row_length(it)))
            }) && are_counters(&arrival.copies)
        };
        layout.functions.iter().all(|it| !it.counted.contains(&false) && it.stops.is_empty() && it.probes.is_empty())
            && map.code.iter().all(function_is_consistent)
            && map.witnesses.iter().all(witness_is_consistent)
            && map.arrivals.iter().all(arrival_is_consistent)
    };
    let mut named = layout.target_sets.iter().chain(layout.builds.iter().map(|build| &build.functions)).flatten();
    named.all(|&function| within(function, layout.functions.len()))
        && layout.functions.iter().all(function_is_consistent)
        && if let Meaning::Samples(map) = meaning { map_is_consistent(map) } else { true }
}

/// Reads one value off the front.
fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

fn decode_body(mut body: &[u8], version: u64) -> Option<(Layout, Meaning)> {
    let kind: u64 = take(&mut body)?;
    let mut layout: Layout = if version == 2 { take::<Layout2>(&mut body)?.into() } else { take(&mut body)? };
    if version >= 4 {
        for (function, added) in layout.functions.iter_mut().zip(take::<Additions>(&mut body)?) {
            (function.probes, function.contexts) = added;
        }
    }
    if version >= 5 {
        layout.functions.iter_mut().zip(take::<Vec<_>>(&mut body)?).for_each(|(it, added)| it.library_calls = added);
    }
    let meaning = match kind {
        COUNTS => Meaning::Counts(Kind::Instrumented),
        SAMPLES => {
            let mut map = code_map(take(&mut body)?, take(&mut body)?);
            if version >= 4 {
                map.witnesses.iter_mut().zip(take::<Vec<_>>(&mut body)?).for_each(|(it, added)| it.versions = added);
                map.arrivals = take(&mut body)?;
            }
            Meaning::Samples(map)
        }
        ESTIMATES => Meaning::Counts(Kind::Sampled { samples: take(&mut body)? }),
        _ => return None,
    };
    // The checksum does not cover the version, and a lower one would leave a part of the body unread.
    body.iter().all(|&padding| padding == 0).then_some((layout, meaning))
}

fn code_map(code: Vec<Vec<CodeBlock>>, witnesses: Vec<Witness>) -> CodeMap {
    let block = |CodeBlock { cost, successors }| BlockShape { size: cost, successors, ..BlockShape::default() };
    let function = |blocks: Vec<CodeBlock>| {
        let blocks = blocks.into_iter().map(block).collect();
        FunctionShape { blocks, ..FunctionShape::default() }.with_every_arc_counted()
    };
    CodeMap { code: code.into_iter().map(function).collect(), witnesses, arrivals: Vec::new() }
}

/// A [`Layout`] in version 2, which lacks builds and unreached functions.
#[derive(Deserialize)]
struct Layout2 {
    files: Vec<String>,
    target_sets: Vec<Vec<u32>>,
    functions: Vec<Function2>,
}

/// A [`FunctionShape`] in version 2, which lacks stops.
#[derive(Deserialize)]
struct Function2 {
    name: String,
    file: u32,
    line: u32,
    synthetic: bool,
    hash: u64,
    blocks: Vec<BlockShape>,
    counted: Vec<bool>,
    indirect_calls: Vec<IndirectCall>,
}

impl From<Layout2> for Layout {
    fn from(Layout2 { files, target_sets, functions }: Layout2) -> Layout {
        let builds = vec![Build { source: None, functions: (0..functions.len() as u32).collect() }];
        let function = |Function2 { name, file, line, synthetic, hash, blocks, counted, indirect_calls }| {
            FunctionShape { name, file, line, synthetic, hash, blocks, counted, indirect_calls, ..Default::default() }
        };
        let functions = functions.into_iter().map(function).collect();
        Layout { files, target_sets, functions, builds, unreached: Vec::new() }
    }
}
