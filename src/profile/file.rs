//! The bytes of a `.kprof` file: a header that the compiler writes, then slots that running programs add to.
//!
//! `docs/profiles.md` gives the format. `runtime/profile.c` only compares and copies the header.

use xxhash_rust::xxh3::xxh3_64;

use super::Profile;
use super::shape::{BlockShape, FunctionShape, IndirectCall, Layout};

pub const MAGIC: &[u8; 8] = b"KPROF\r\n\x1a";
const VERSION: u64 = 1;
const INSTRUMENTED: u64 = 0;
/// The magic, the version, the header's size and the checksum of the rest.
const PREAMBLE: usize = 32;

pub fn encode_header(layout: &Layout) -> Vec<u8> {
    let mut body = Writer(Vec::new());
    body.number(INSTRUMENTED);
    body.list(&layout.files, |out, file| out.text(file));
    body.list(&layout.target_sets, |out, targets| out.list(targets, |out, &target| out.number(target)));
    body.list(&layout.functions, Writer::function);
    let mut body = body.0;
    body.resize(body.len().next_multiple_of(8), 0);
    let words = [VERSION, (PREAMBLE + body.len()) as u64, xxh3_64(&body)];
    MAGIC.iter().copied().chain(words.into_iter().flat_map(u64::to_le_bytes)).chain(body).collect()
}

pub fn encode_slot(runs: u64, counters: &[u64]) -> Vec<u8> {
    [runs].iter().chain(counters).flat_map(|word| word.to_le_bytes()).collect()
}

impl Profile {
    /// Adds up the slots. The error completes the sentence "the profile …".
    pub fn decode(bytes: &[u8]) -> Result<Profile, String> {
        let (layout, slots) = decode_header(bytes)?;
        let slot_size = 8 * (1 + layout.counter_count());
        if slots.is_empty() {
            return Err("holds no runs".into());
        }
        if slots.len() % slot_size != 0 {
            return Err(CUT.into());
        }
        let mut sums = vec![0u64; slot_size / 8];
        for slot in slots.chunks(slot_size) {
            sums.iter_mut().zip(words(slot)).for_each(|(sum, count)| *sum = sum.saturating_add(count));
        }
        Ok(Profile { layout, runs: sums.remove(0), counters: sums })
    }
}

const CUT: &str = "is cut short";

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> + '_ {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}

fn decode_header(bytes: &[u8]) -> Result<(Layout, &[u8]), String> {
    if bytes.is_empty() {
        return Err("is empty".into());
    }
    if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        return Err("is not a Kelvin profile".into());
    }
    let [_, version, size, checksum] = words(bytes).take(4).collect::<Vec<_>>()[..] else { return Err(CUT.into()) };
    if version != VERSION {
        return Err(format!("has format version {version}, and this compiler reads up to {VERSION}"));
    }
    let (header, slots) = bytes.split_at_checked(size as usize).ok_or(CUT)?;
    let body = header.get(PREAMBLE..).filter(|body| xxh3_64(body) == checksum);
    Ok((body.and_then(|body| Reader(body).layout()).filter(is_consistent).ok_or("is damaged")?, slots))
}

/// Whether every index is in range, so that nothing after this need check.
fn is_consistent(layout: &Layout) -> bool {
    let within = |index: u32, length: usize| (index as usize) < length;
    let function_is_consistent = |function: &FunctionShape| {
        let blocks = function.blocks.len();
        blocks > 0
            && function.blocks.iter().flat_map(|block| &block.successors).all(|&target| within(target, blocks))
            && function.counted.len() == function.arcs().count()
            && (function.indirect_calls.iter())
                .all(|call| within(call.block, blocks) && within(call.target_set, layout.target_sets.len()))
    };
    layout.target_sets.iter().flatten().all(|&target| within(target, layout.functions.len()))
        && layout.functions.iter().all(function_is_consistent)
}

struct Writer(Vec<u8>);

impl Writer {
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
            out.number(block.size);
            out.number(block.suspends);
            out.list(&block.successors, |out, &successor| out.number(successor));
            out.list(&block.statements, |out, &(line, column)| [line, column].into_iter().for_each(|n| out.number(n)));
        });
        self.list(&function.counted, |out, &counted| out.number(counted));
        self.list(&function.indirect_calls, |out, call| {
            [call.block, call.ordinal, call.target_set].into_iter().for_each(|number| out.number(number));
        });
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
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

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.list(Reader::byte)?).ok()
    }

    fn layout(&mut self) -> Option<Layout> {
        self.number().filter(|&kind| kind == INSTRUMENTED)?;
        Some(Layout {
            files: self.list(Reader::text)?,
            target_sets: self.list(|input| input.list(Reader::index))?,
            functions: self.list(Reader::function)?,
        })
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
        })
    }
}
