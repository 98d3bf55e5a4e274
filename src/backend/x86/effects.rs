//! What an instruction reads and writes, from the decoder's tables and the slots of its function.

use iced_x86::{Encoder, Instruction, InstructionInfoFactory, InstructionInfoOptions, OpAccess, OpKind, Register};

use super::code::{Inst, Reference};
use super::locations::{FIRST_SLOT, Location, Locations, location, register_like};
use super::operands::{has_memory, is_move};

/// Bytes of the frame that nothing points to, and that are always written whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// From the stack pointer.
    pub offset: u32,
    pub size: u32,
}

pub struct Effects {
    /// In rising order.
    pub slots: Vec<Slot>,
    factory: InstructionInfoFactory,
    encoder: Encoder,
}

impl Effects {
    pub fn new(slots: Vec<Slot>) -> Effects {
        Effects { slots, factory: InstructionInfoFactory::new(), encoder: Encoder::new(64) }
    }

    /// The slot that an instruction's memory operand names.
    fn slot(&self, x86: &Instruction) -> Option<Location> {
        if x86.memory_base() != Register::RSP || x86.memory_index() != Register::None {
            return None;
        }
        let found = self.slots.binary_search_by_key(&x86.memory_displacement32(), |slot| slot.offset);
        found.ok().map(|index| FIRST_SLOT + index)
    }

    /// Those that start in these ranges of bytes.
    pub fn slots_in(&self, ranges: &[(i32, u32)]) -> Locations {
        let index = |bound: u32| FIRST_SLOT + self.slots.partition_point(|slot| slot.offset < bound);
        let within = |&(start, size): &(i32, u32)| Locations::range(index(start as u32)..index(start as u32 + size));
        ranges.iter().map(within).fold(Locations::NONE, |all, slots| all | slots)
    }

    /// What it does to each operand. A write that leaves the rest of a register is a read too.
    pub fn accesses(&mut self, x86: &Instruction) -> [OpAccess; 4] {
        let options = InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
        let info = self.factory.info_options(x86, options);
        [0, 1, 2, 3].map(|operand| match info.op_access(operand) {
            OpAccess::Write if keeps_the_rest(x86, x86.op_register(operand)) => OpAccess::ReadWrite,
            access => access,
        })
    }

    pub fn describe(&mut self, x86: Instruction, reference: Reference, origin: u32) -> Inst {
        let memory = match reference {
            Reference::Constant(_) => Locations::NONE,
            _ => self.slot(&x86).map_or(Locations::MEMORY, Locations::only),
        };
        let (mut reads, mut writes) = (Locations::flags(x86.rflags_read()), Locations::flags(x86.rflags_modified()));
        let mut note = |locations: Locations, access: OpAccess| match access {
            OpAccess::None | OpAccess::NoMemAccess => {}
            OpAccess::Read | OpAccess::CondRead => reads |= locations,
            OpAccess::Write => writes |= locations,
            _ => (reads, writes) = (reads | locations, writes | locations),
        };
        let info = self.factory.info_options(&x86, InstructionInfoOptions::NO_MEMORY_USAGE);
        for used in info.used_registers() {
            let is_partial = used.access() == OpAccess::Write && keeps_the_rest(&x86, used.register());
            note(Locations::of(used.register()), if is_partial { OpAccess::ReadWrite } else { used.access() });
        }
        for operand in (0..x86.op_count()).filter(|&operand| x86.op_kind(operand) == OpKind::Memory) {
            note(memory, info.op_access(operand));
        }
        Inst { x86, reads, writes, reference, origin, times_sunk: 0 }
    }

    /// Another instruction in the place of this one.
    pub fn replace(&mut self, inst: &mut Inst, x86: Instruction) {
        let reference = if has_memory(&x86) { inst.reference } else { Reference::None };
        *inst = Inst { times_sunk: inst.times_sunk, ..self.describe(x86, reference, inst.origin) };
    }

    /// Where a move of a whole register or slot goes to, and comes from.
    pub fn as_move(&self, x86: &Instruction) -> Option<(Location, Location)> {
        let place = |operand| match x86.op_kind(operand) {
            OpKind::Register => location(x86.op_register(operand)).filter(|&it| !Locations::FRAME.contains(it)),
            _ => self.slot(x86),
        };
        if is_move(x86) { place(0).zip(place(1)) } else { None }
    }

    /// The instruction with `to` in each operand that names `from`, or only in those that do no more than read it. `None`
    /// if there is no such operand, or one has to be the register that it is.
    pub fn substitute(&mut self, inst: &Inst, from: Location, to: Location, only_reads: bool) -> Option<Instruction> {
        let mut x86 = inst.x86;
        let is_from = |register| location(register) == Some(from);
        if inst.is_control() {
            return None;
        }
        let options = InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
        let info = self.factory.info_options(&inst.x86, options);
        for operand in 0..x86.op_count() {
            let register = x86.op_register(operand);
            let is_read = matches!(info.op_access(operand), OpAccess::Read | OpAccess::CondRead);
            if x86.op_kind(operand) == OpKind::Register && is_from(register) && (is_read || !only_reads) {
                if (Register::AH..=Register::BH).contains(&register) {
                    return None;
                }
                x86.set_op_register(operand, register_like(register, to));
            }
        }
        if is_from(x86.memory_base()) {
            x86.set_memory_base(register_like(x86.memory_base(), to));
        }
        if is_from(x86.memory_index()) {
            x86.set_memory_index(register_like(x86.memory_index(), to));
        }
        (x86 != inst.x86 && self.can_encode(&x86)).then_some(x86)
    }

    pub fn can_encode(&mut self, x86: &Instruction) -> bool {
        let is_valid = self.encoder.encode(x86, 0).is_ok();
        let mut buffer = self.encoder.take_buffer();
        buffer.clear();
        self.encoder.set_buffer(buffer);
        is_valid
    }
}

/// Of a write to this register. A `setcc` makes a bool, and nothing looks at the other bytes of a bool's register.
fn keeps_the_rest(x86: &Instruction, register: Register) -> bool {
    register.size() < 4 && (x86.rflags_read() == 0 || x86.op_count() > 1)
}
