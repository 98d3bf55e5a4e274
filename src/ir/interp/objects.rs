//! The instructions that make objects, buffers and strings, and copy between them.

use super::code::{Element, Register, Shape, Site, Slot};
use super::heap::Kind;
use super::machine::Machine;
use super::{Run, out_of_memory, trap};

// The offsets in an array's record.
const DATA: i128 = 0;
const LEN: i128 = 8;
const CAP: i128 = 16;

const MIN_CAPACITY: i128 = 4;

fn kind(scanned: bool) -> Kind {
    if scanned { Kind::Scanned } else { Kind::Plain }
}

impl Machine<'_, '_> {
    /// A signed integer, widened so that multiplying it by a stride cannot wrap.
    #[inline(always)]
    pub fn index(&self, register: Register) -> i128 {
        self.get(register) as i64 as i128
    }

    #[inline(always)]
    pub fn element_offset(&self, slot: Slot, index: Register) -> i128 {
        self.index(index) * slot.stride as i128 + slot.offset as i128
    }

    /// Whatever must survive has to be an operand of this step, or needed after it.
    pub fn allocate(&mut self, size: u64, kind: Kind, site: Site) -> Run<u64> {
        self.prepare_allocation(size);
        let object = self.heap.allocate(size, kind)?;
        match site {
            Some(site) => {
                self.end_local(self.get(site));
                self.set(site, object);
            }
            None => self.count_allocation(size),
        }
        Ok(object)
    }

    pub fn new_text(&mut self, bytes: &[u8]) -> Run<u64> {
        self.prepare_allocation(bytes.len() as u64);
        self.count_allocation(bytes.len() as u64);
        self.heap.allocate_text(bytes)
    }

    fn prepare_allocation(&mut self, size: u64) {
        if self.heap.wants_collection(size) {
            self.collect();
        }
    }

    /// The C runtime allocates nothing for an empty string or buffer.
    fn count_allocation(&mut self, size: u64) {
        self.allocations += (size > 0) as u64;
        self.bytes_allocated += size;
    }

    pub fn new_object(&mut self, shape: &Shape, site: Site, fields: &[Register]) -> Run<u64> {
        let object = self.allocate(shape.size, kind(shape.scanned), site)?;
        self.initialize(object, shape, fields)
    }

    pub fn new_inside(&mut self, shape: &Shape, offset: u32, args: &[Register]) -> Run<u64> {
        let parent = self.get(args[0]);
        self.heap.bytes_mut(parent, offset.into(), shape.size.into())?.fill(0);
        if shape.scanned && self.heap.kind(parent) != Kind::Scanned {
            return trap("an object with references is put inside one that the collector does not scan");
        }
        self.initialize(self.heap.advance(parent, offset.into())?, shape, &args[1..])
    }

    fn initialize(&mut self, object: u64, shape: &Shape, fields: &[Register]) -> Run<u64> {
        for (slot, &value) in shape.fields.iter().zip(fields) {
            self.heap.store(object, slot.offset as i128, slot.width, self.get(value))?;
        }
        Ok(object)
    }

    /// Natively a new local object takes its site's old address, so the old one may only be compared with null.
    pub fn same_object(&self, left: u64, right: u64) -> Run<bool> {
        if left != 0 && right != 0 {
            for side in [left, right] {
                if self.heap.kind(side) == Kind::Ended {
                    return self.heap.refuse(side);
                }
            }
        }
        Ok(left == right)
    }

    pub fn new_buffer(&mut self, element: Element, count: i128, site: Site) -> Run<u64> {
        if count < 0 {
            return trap("a buffer of negative length with no check before it");
        }
        let Ok(size) = u64::try_from(count * element.stride as i128) else { return out_of_memory() };
        self.allocate(size, kind(element.scanned), site)
    }

    pub fn reserve(&mut self, element: Element, array: u64, needed: i128, usual: i128) -> Run {
        let capacity = self.heap.load(array, CAP, 8)? as i64 as i128;
        if needed <= capacity {
            return Ok(());
        }
        let capacity =
            if element.stride == 0 { i64::MAX.into() } else { needed.max(2 * capacity).max(usual).max(MIN_CAPACITY) };
        let buffer = self.new_buffer(element, capacity, None)?;
        let (old, length) = (self.heap.load(array, DATA, 8)?, self.heap.load(array, LEN, 8)? as i64 as i128);
        self.heap.copy((buffer, 0), (old, 0), length * element.stride as i128, false)?;
        self.heap.store(array, DATA, 8, buffer)?;
        self.heap.store(array, CAP, 8, capacity as u64)
    }

    pub fn copy_elements(&mut self, element: Element, args: &[Register]) -> Run {
        let bytes = |register| self.index(register) * element.stride as i128;
        let (to, from) = ((self.get(args[0]), bytes(args[1])), (self.get(args[2]), bytes(args[3])));
        self.heap.copy(to, from, bytes(args[4]), false)
    }

    pub fn wipe(&mut self, element: Element, args: &[Register]) -> Run {
        self.heap.bytes_mut(self.get(args[0]), 0, self.index(args[1]) * element.stride as i128)?.fill(0);
        Ok(())
    }

    /// A new string from pieces, each of which is a reference and a length.
    pub fn join_texts(&mut self, pieces: &[Register]) -> Run<u64> {
        let mut size = 0;
        for piece in pieces.chunks(2) {
            size += self.heap.bytes(self.get(piece[0]), 0, self.index(piece[1]))?.len() as u64;
        }
        let text = self.allocate(size, Kind::Text, None)?;
        let mut end = 0;
        for piece in pieces.chunks(2) {
            self.heap.copy((text, end), (self.get(piece[0]), 0), self.index(piece[1]), true)?;
            end += self.index(piece[1]);
        }
        Ok(text)
    }
}
