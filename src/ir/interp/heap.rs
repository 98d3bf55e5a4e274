//! The interpreter's memory: numbered objects with checked access, and a collector for them.
//!
//! A reference is a word of 4 tag bits, a 28-bit object number and a 32-bit byte offset. Like the native collector,
//! this one takes any word of an object that looks like a reference for one, so overlaid frames need no maps.

use std::alloc::{Layout, alloc_zeroed};
use std::ops::Range;

use super::system::available_memory;
use super::{Run, out_of_memory, trap};

const _: () = assert!(cfg!(target_endian = "little"), "objects are viewed both as words and as bytes");

const TAG: u64 = 0xa << 60;
const MAX_OBJECTS: usize = 1 << 28;
const OFFSET_MASK: u64 = u32::MAX as u64;
/// About what an object costs besides its contents.
const OVERHEAD: u64 = 48;
const MIN_BUDGET: u64 = 8 << 20;
/// For a run with a step limit: a few steps are enough to double a string past any machine's memory.
const BYTES_PER_STEP: u64 = 64;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    Free,
    /// A local object whose time is up. It keeps its number while anything refers to it, so that a use is caught.
    Ended,
    Text,
    /// The array or the buffer of a constant table.
    Table,
    Plain,
    Scanned,
    /// An unsplit coroutine, whose words are not for loads and stores.
    Coroutine,
}

#[derive(Default)]
pub struct Object {
    pub words: Box<[u64]>,
    size: u32,
    pub kind: Kind,
    marked: bool,
}

/// The tables are boxed slices, because indexing one is not a call even in an unoptimized build.
pub struct Heap {
    objects: Box<[Object]>,
    /// No object below this one is free.
    cursor: usize,
    in_use: u64,
    collect_at: u64,
    limit: u64,
    /// The bytes to allocate between two collections, if that is not to grow with the heap.
    fixed_budget: Option<u64>,
    /// The most that was in use before any collection.
    peak: u64,
    pub collections: u64,
}

impl Heap {
    pub fn new(step_limit: Option<u64>, fixed_budget: Option<u64>) -> Heap {
        let earned = step_limit.map_or(u64::MAX, |steps| steps.saturating_mul(BYTES_PER_STEP));
        let limit = earned.max(4 * MIN_BUDGET).min(available_memory() / 2);
        let collect_at = limit.min(fixed_budget.unwrap_or(MIN_BUDGET));
        Heap { objects: Box::default(), cursor: 0, in_use: 0, collect_at, limit, fixed_budget, peak: 0, collections: 0 }
    }

    pub fn peak_bytes(&self) -> u64 {
        self.peak.max(self.in_use)
    }

    pub fn wants_collection(&self, size: u64) -> bool {
        self.in_use.saturating_add(size) > self.collect_at
    }

    /// A zeroed object. Never collects.
    pub fn allocate(&mut self, size: u64, kind: Kind) -> Run<u64> {
        if size > OFFSET_MASK || self.in_use + size > self.limit {
            return out_of_memory();
        }
        while self.cursor < self.objects.len() && !matches!(self.objects[self.cursor].kind, Kind::Free) {
            self.cursor += 1;
        }
        if self.cursor == self.objects.len() {
            self.grow_table()?;
        }
        let words = zeroed_words(size.div_ceil(8) as usize)?;
        self.objects[self.cursor] = Object { words, size: size as u32, kind, marked: false };
        self.in_use += size + OVERHEAD;
        Ok(TAG | (self.cursor as u64) << 32)
    }

    pub fn allocate_text(&mut self, bytes: &[u8]) -> Run<u64> {
        let text = self.allocate(bytes.len() as u64, Kind::Text)?;
        as_bytes_mut(&mut self.objects[number(text)].words)[..bytes.len()].copy_from_slice(bytes);
        Ok(text)
    }

    pub fn make_read_only(&mut self, table: u64) {
        self.objects[number(table)].kind = Kind::Table;
    }

    fn grow_table(&mut self) -> Run {
        let length = (2 * self.objects.len()).max(1024);
        let mut objects = std::mem::take(&mut self.objects).into_vec();
        if length > MAX_OBJECTS || objects.try_reserve_exact(length - objects.len()).is_err() {
            return out_of_memory();
        }
        objects.resize_with(length, Object::default);
        self.objects = objects.into();
        Ok(())
    }

    pub fn mark_from(&mut self, roots: &[u64]) {
        self.peak = self.peak_bytes();
        let mut pending = Vec::new();
        for &word in roots {
            self.mark(word, &mut pending);
        }
        while let Some(number) = pending.pop() {
            for index in 0..self.objects[number].words.len() {
                self.mark(self.objects[number].words[index], &mut pending);
            }
        }
    }

    pub fn is_marked(&self, reference: u64) -> bool {
        self.objects.get(number(reference)).is_some_and(|object| object.marked)
    }

    /// After marking from so many roots.
    pub fn sweep(&mut self, roots: usize) {
        self.in_use = 0;
        for object in &mut self.objects {
            if object.marked {
                object.marked = false;
                self.in_use += object.size as u64 + OVERHEAD;
            } else if !matches!(object.kind, Kind::Free) {
                *object = Object::default();
            }
        }
        // The next collection waits for as much allocation as this one was work.
        let work = self.in_use + 8 * (roots + self.objects.len()) as u64;
        self.collect_at = self.limit.min(self.in_use + self.fixed_budget.unwrap_or(work.max(MIN_BUDGET)));
        self.cursor = 0;
        self.collections += 1;
    }

    fn mark(&mut self, word: u64, pending: &mut Vec<usize>) {
        let number = number(word);
        if number < self.objects.len() {
            let object = &mut self.objects[number];
            if !object.marked && matches!(object.kind, Kind::Scanned | Kind::Table | Kind::Coroutine) {
                pending.push(number);
            }
            object.marked = !matches!(object.kind, Kind::Free);
        }
    }

    /// Ends a local object's life, and gives what it was.
    pub fn end(&mut self, reference: u64) -> Object {
        std::mem::replace(&mut self.objects[number(reference)], Object { kind: Kind::Ended, ..Object::default() })
    }

    pub fn kind(&self, reference: u64) -> Kind {
        let number = number(reference);
        if number < self.objects.len() { self.objects[number].kind } else { Kind::Free }
    }

    pub fn coroutine(&mut self, reference: u64) -> Run<&mut [u64]> {
        match self.kind(reference) {
            Kind::Coroutine => Ok(&mut self.objects[number(reference)].words),
            Kind::Free | Kind::Ended => self.refuse(reference),
            Kind::Text | Kind::Table | Kind::Plain | Kind::Scanned => trap("an object is used as a coroutine"),
        }
    }

    pub fn coroutine_words(&self, reference: u64) -> Option<&[u64]> {
        (self.kind(reference) == Kind::Coroutine).then(|| &*self.objects[number(reference)].words)
    }

    /// Reads 1, 4 or 8 aligned bytes.
    pub fn load(&self, reference: u64, offset: i128, width: u32) -> Run<u64> {
        let (number, start) = self.locate(reference, offset, width as i128, false)?;
        if start & (width as usize - 1) != 0 {
            return trap("a misaligned access");
        }
        Ok(self.objects[number].words[start / 8] >> (start % 8 * 8) & u64::MAX >> (64 - 8 * width))
    }

    pub fn store(&mut self, reference: u64, offset: i128, width: u32, value: u64) -> Run {
        let (number, start) = self.locate(reference, offset, width as i128, true)?;
        if start & (width as usize - 1) != 0 {
            return trap("a misaligned access");
        }
        let (word, shift) = (&mut self.objects[number].words[start / 8], start % 8 * 8);
        let mask = u64::MAX >> (64 - 8 * width) << shift;
        *word = *word & !mask | value << shift & mask;
        Ok(())
    }

    /// The reference may be anything if the length is 0, as it may be for the runtime.
    pub fn bytes(&self, reference: u64, offset: i128, length: i128) -> Run<&[u8]> {
        let Some((number, range)) = self.span(reference, offset, length, false)? else { return Ok(&[]) };
        Ok(&as_bytes(&self.objects[number].words)[range])
    }

    pub fn bytes_mut(&mut self, reference: u64, offset: i128, length: i128) -> Run<&mut [u8]> {
        let Some((number, range)) = self.span(reference, offset, length, true)? else { return Ok(&mut []) };
        Ok(&mut as_bytes_mut(&mut self.objects[number].words)[range])
    }

    /// Copies between two references with offsets. Only a new text may be the target of one.
    pub fn copy(&mut self, to: (u64, i128), from: (u64, i128), length: i128, fills_text: bool) -> Run {
        let target = self.span(to.0, to.1, length, !fills_text)?;
        let source = self.span(from.0, from.1, length, false)?;
        let (Some((target, to)), Some((source, from))) = (target, source) else { return Ok(()) };
        match self.objects.get_disjoint_mut([target, source]) {
            Ok([target, source]) => as_bytes_mut(&mut target.words)[to].copy_from_slice(&as_bytes(&source.words)[from]),
            Err(_) if to.start < from.end && from.start < to.end => return trap("a copy between overlapping ranges"),
            Err(_) => as_bytes_mut(&mut self.objects[target].words).copy_within(from, to.start),
        }
        Ok(())
    }

    /// A reference further into the same object, or to its end.
    pub fn advance(&self, reference: u64, offset: i128) -> Run<u64> {
        let (_, start) = self.locate(reference, offset, 0, false)?;
        Ok(reference & !OFFSET_MASK | start as u64)
    }

    fn span(&self, reference: u64, offset: i128, length: i128, writes: bool) -> Run<Option<(usize, Range<usize>)>> {
        if length == 0 {
            return Ok(None);
        }
        let (number, start) = self.locate(reference, offset, length, writes)?;
        Ok(Some((number, start..start + length as usize)))
    }

    /// The object's number and the first byte of an access. The arithmetic is too wide for a wild index to wrap.
    #[inline(always)]
    fn locate(&self, reference: u64, offset: i128, length: i128, writes: bool) -> Run<(usize, usize)> {
        let number = number(reference);
        if number >= self.objects.len() {
            return self.refuse(reference);
        }
        let object = &self.objects[number];
        match object.kind {
            Kind::Plain | Kind::Scanned => {}
            Kind::Text | Kind::Table if !writes => {}
            _ => return self.refuse(reference),
        }
        let start = (reference & OFFSET_MASK) as i128 + offset;
        if offset < 0 || length < 0 || start + length > object.size as i128 {
            return trap(format!("an access to {length} bytes at {start} is outside an object of {}", object.size));
        }
        Ok((number, start as usize))
    }

    pub fn refuse<T>(&self, reference: u64) -> Run<T> {
        trap(match self.kind(reference) {
            _ if reference == 0 => "a use of null",
            Kind::Ended => "a local object is used after its activation ended or its site ran again",
            Kind::Text => "a write to a string",
            Kind::Table => "a write to a constant table",
            Kind::Coroutine => "an unsplit coroutine is used as an object",
            Kind::Free | Kind::Plain | Kind::Scanned => "a use of a word that refers to no object",
        })
    }
}

/// Out of the table's range for a word without the tag.
#[inline(always)]
fn number(reference: u64) -> usize {
    ((reference ^ TAG) >> 32) as usize
}

/// Unlike `vec![0; count]` this can fail, and unlike `try_reserve` and a fill it leaves untouched pages unmapped.
pub fn zeroed_words(count: usize) -> Run<Box<[u64]>> {
    if count == 0 {
        return Ok(Box::default());
    }
    let Ok(layout) = Layout::array::<u64>(count) else { return out_of_memory() };
    // SAFETY: the layout is not empty.
    let words = unsafe { alloc_zeroed(layout) }.cast::<u64>();
    if words.is_null() {
        return out_of_memory();
    }
    // SAFETY: the global allocator gave `count` initialized words, with the layout that the box will free.
    Ok(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(words, count)) })
}

fn as_bytes(words: &[u64]) -> &[u8] {
    // SAFETY: it is the same memory, and bytes need no alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), 8 * words.len()) }
}

fn as_bytes_mut(words: &mut [u64]) -> &mut [u8] {
    // SAFETY: as above, and any bytes make a valid word.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), 8 * words.len()) }
}
