//! The bytes of a `.kprof` file: a header that the compiler writes, then slots that running programs add to.
//!
//! `docs/profile-format.md` gives the format. `runtime/profile.c` only compares and copies the header.

use xxhash_rust::xxh3::xxh3_64;

use super::sampling::{CodeMap, SAMPLE_NANOSECONDS, Witness};
use super::shape::{BlockShape, Build, FunctionShape, IndirectCall, Layout, Stop};
use super::{Kind, Profile};
use crate::ir::Unreached;

pub const MAGIC: &[u8; 8] = b"KPROF\r\n\x1a";
const VERSION: u64 = 3;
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

/// For an instrumented build.
pub fn encode_header(layout: &Layout) -> Vec<u8> {
    Writer::start(COUNTS, layout).finish()
}

pub fn encode_sample_header(layout: &Layout, map: &CodeMap) -> Vec<u8> {
    let mut body = Writer::start(SAMPLES, layout);
    body.list(&map.code, |out, function| {
        out.list(&function.blocks, |out, block| {
            out.number(block.size);
            out.numbers(&block.successors);
        });
    });
    body.list(&map.witnesses, |out, witness| {
        [witness.function, witness.block, witness.is_pinned.into()].into_iter().for_each(|number| out.number(number));
        out.numbers(&witness.copies);
    });
    body.finish()
}

pub fn encode_slot(runs: u64, counters: &[u64]) -> Vec<u8> {
    let saturated = |&count: &u64| if count < IMPOSSIBLE_COUNT { count } else { u64::MAX };
    [runs].iter().chain(counters).map(saturated).flat_map(u64::to_le_bytes).collect()
}

impl Profile {
    pub fn encode(&self) -> Vec<u8> {
        let mut body = Writer::start(if self.is_sampled() { ESTIMATES } else { COUNTS }, &self.layout);
        self.samples().into_iter().for_each(|samples| body.number(samples));
        [body.finish(), encode_slot(self.runs, &self.counters)].concat()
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
    let body = body.and_then(|rest| Reader { rest, version }.body());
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
    };
    let map_is_consistent = |map: &CodeMap| {
        let (counters, blocks) =
            (map.counter_count(), |at: u32| layout.functions.get(at as usize).map(|it| it.blocks.len()));
        layout.target_sets.is_empty()
            && layout.functions.iter().all(|function| !function.counted.contains(&false) && function.stops.is_empty())
            && map.code.iter().all(function_is_consistent)
            && map.witnesses.iter().all(|witness| {
                within(witness.block, blocks(witness.function).unwrap_or(0))
                    && witness.copies.iter().all(|&copy| within(copy, counters))
            })
    };
    let mut named = layout.target_sets.iter().chain(layout.builds.iter().map(|build| &build.functions)).flatten();
    named.all(|&function| within(function, layout.functions.len()))
        && layout.functions.iter().all(function_is_consistent)
        && if let Meaning::Samples(map) = meaning { map_is_consistent(map) } else { true }
}

struct Writer(Vec<u8>);

impl Writer {
    fn start(kind: u64, layout: &Layout) -> Writer {
        let mut body = Writer(Vec::new());
        body.number(kind);
        body.list(&layout.files, |out, file| out.text(file));
        body.list(&layout.target_sets, |out, targets| out.numbers(targets));
        body.list(&layout.functions, Writer::function);
        body.list(&layout.builds, |out, build| {
            out.list(build.source.as_slice(), |out, &hash| out.number(hash));
            out.numbers(&build.functions);
        });
        body.list(&layout.unreached, |out, function| {
            out.text(&function.file);
            out.text(&function.name);
            out.number(function.line);
            out.numbers(&function.lines);
        });
        body
    }

    /// The whole header.
    fn finish(self) -> Vec<u8> {
        let mut body = self.0;
        body.resize(body.len().next_multiple_of(8), 0);
        let words = [VERSION, (PREAMBLE + body.len()) as u64, xxh3_64(&body)];
        MAGIC.iter().copied().chain(words.into_iter().flat_map(u64::to_le_bytes)).chain(body).collect()
    }

    /// LEB128: seven bits a byte, lowest first.
    fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Writer, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    fn numbers(&mut self, numbers: &[u32]) {
        self.list(numbers, |out, &number| out.number(number));
    }

    fn text(&mut self, text: &str) {
        self.list(text.as_bytes(), |out, &byte| out.0.push(byte));
    }

    fn function(&mut self, function: &FunctionShape) {
        self.text(&function.name);
        self.number(function.file);
        self.number(function.line);
        self.number(function.synthetic);
        self.number(function.hash);
        self.list(&function.blocks, |out, block| {
            out.number(block.hash);
            out.number(block.test);
            out.number(block.size);
            out.number(block.suspends);
            out.numbers(&block.successors);
            out.list(&block.statements, |out, &(line, column)| [line, column].into_iter().for_each(|n| out.number(n)));
        });
        self.list(&function.counted, |out, &counted| out.number(counted));
        self.list(&function.indirect_calls, |out, call| {
            [call.block, call.ordinal, call.target_set].into_iter().for_each(|number| out.number(number));
        });
        self.list(&function.stops, |out, stop| {
            out.number(stop.block);
            out.numbers(&stop.counted);
            out.number(stop.first_after);
        });
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    version: u64,
}

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn index(&mut self) -> Option<u32> {
        self.number()?.try_into().ok()
    }

    fn flag(&mut self) -> Option<bool> {
        Some(self.number()? != 0)
    }

    /// Every item takes a byte at least, so a false length runs out of input before it runs out of memory.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    /// A list that older versions lack.
    fn list_since<T>(&mut self, version: u64, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        if self.version < version { Some(Vec::new()) } else { self.list(read) }
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.list(Reader::byte)?).ok()
    }

    fn body(&mut self) -> Option<(Layout, Meaning)> {
        let kind = self.number()?;
        let mut layout = Layout {
            files: self.list(Reader::text)?,
            target_sets: self.list(|input| input.list(Reader::index))?,
            functions: self.list(Reader::function)?,
            builds: self.list_since(3, |input| {
                Some(Build { source: input.list(Reader::number)?.pop(), functions: input.list(Reader::index)? })
            })?,
            unreached: self.list_since(3, |input| {
                let (file, name, line) = (input.text()?, input.text()?, input.index()?);
                Some(Unreached { file, name, line, lines: input.list(Reader::index)? })
            })?,
        };
        if self.version == 2 {
            layout.builds.push(Build { source: None, functions: (0..layout.functions.len() as u32).collect() });
        }
        let meaning = match kind {
            COUNTS => Meaning::Counts(Kind::Instrumented),
            SAMPLES => Meaning::Samples(self.code_map()?),
            ESTIMATES => Meaning::Counts(Kind::Sampled { samples: self.number()? }),
            _ => return None,
        };
        Some((layout, meaning))
    }

    fn code_map(&mut self) -> Option<CodeMap> {
        let block = |input: &mut Self| {
            Some(BlockShape { size: input.index()?, successors: input.list(Reader::index)?, ..BlockShape::default() })
        };
        let function = |input: &mut Self| {
            Some(FunctionShape { blocks: input.list(block)?, ..FunctionShape::default() }.with_every_arc_counted())
        };
        let witness = |input: &mut Self| {
            let (function, block, is_pinned) = (input.index()?, input.index()?, input.flag()?);
            Some(Witness { function, block, is_pinned, copies: input.list(Reader::index)? })
        };
        Some(CodeMap { code: self.list(function)?, witnesses: self.list(witness)? })
    }

    fn function(&mut self) -> Option<FunctionShape> {
        Some(FunctionShape {
            name: self.text()?,
            file: self.index()?,
            line: self.index()?,
            synthetic: self.flag()?,
            hash: self.number()?,
            blocks: self.list(|input| {
                Some(BlockShape {
                    hash: input.number()?,
                    test: input.number()?,
                    size: input.index()?,
                    suspends: input.flag()?,
                    successors: input.list(Reader::index)?,
                    statements: input.list(|input| Some((input.index()?, input.index()?)))?,
                })
            })?,
            counted: self.list(Reader::flag)?,
            indirect_calls: self.list(|input| {
                Some(IndirectCall { block: input.index()?, ordinal: input.index()?, target_set: input.index()? })
            })?,
            stops: self.list_since(3, |input| {
                Some(Stop { block: input.index()?, counted: input.list(Reader::index)?, first_after: input.index()? })
            })?,
        })
    }
}
