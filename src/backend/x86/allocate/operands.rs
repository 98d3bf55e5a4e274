//! Where an instruction names the registers of one class, and which of them it cannot choose.

use iced_x86::{Code as Opcode, Instruction, OpAccess, OpKind, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Class;
use crate::backend::x86::code::{Inst, Reference};
use crate::backend::x86::effects::Effects;
use crate::backend::x86::locations::{FIRST_VECTOR, Location, Locations, location, register_like};
use crate::backend::x86::operands::{has_memory, register};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// An operand that may be any register, by its number.
    Operand(u8),
    Base,
    Index,
    /// It has to be this register.
    Fixed(u8),
    /// The source of a copy, in a register or in its slot.
    Anywhere,
    /// A pointer that the collector finds in its slot during a call.
    Root,
}

#[derive(Clone, Copy)]
pub struct Mention {
    pub place: Place,
    pub location: Location,
    pub is_read: bool,
    pub is_written: bool,
}

/// What an opcode does whatever its operands are, as a shift does with `cl` and a division with `rax` and `rdx`.
#[derive(Clone, Copy)]
struct Shape {
    /// A bit for each operand that has to be the register that it is.
    fixed_operands: u8,
    reads: Locations,
    writes: Locations,
}

pub struct Mentions {
    class: Class,
    /// By the opcode, and whether it has memory for an operand.
    shapes: FxHashMap<(Opcode, bool), Shape>,
}

impl Mentions {
    pub fn new(class: Class) -> Mentions {
        Mentions { class, shapes: FxHashMap::default() }
    }

    /// A register that is both read and written comes twice if it is fixed, since it may then hold two variables.
    pub fn of(&mut self, inst: &Inst, effects: &mut Effects) -> SmallVec<[Mention; 4]> {
        let (registers, x86, mut found) = (self.class.registers(), &inst.x86, SmallVec::new());
        if !inst.mentions(registers) {
            return found;
        }
        let Shape { fixed_operands, reads, writes } = match inst.is_control() {
            true => Shape { fixed_operands: u8::MAX, reads: inst.reads, writes: inst.writes },
            false => *self.shapes.entry((x86.code(), has_memory(x86))).or_insert_with(|| shape_of(x86, effects)),
        };
        for (locations, is_read) in [(reads, true), (writes, false)] {
            let fixed = |it| Mention { place: Place::Fixed(it as u8), location: it, is_read, is_written: !is_read };
            found.extend((locations & registers).iter().map(fixed));
        }
        let mut add = |place, register, is_read, is_written| {
            let location = location(register).filter(|&it| registers.contains(it) && !inst.is_control());
            found.extend(location.map(|location| Mention { place, location, is_read, is_written }));
        };
        add(Place::Base, x86.memory_base(), true, false);
        add(Place::Index, x86.memory_index(), true, false);
        for (operand, access) in (0..x86.op_count()).zip(effects.accesses(x86)) {
            let Some(named) = register(x86, operand).filter(|_| fixed_operands & 1 << operand == 0) else { continue };
            let place = Place::Operand(operand as u8);
            match access {
                OpAccess::Read | OpAccess::CondRead => add(place, named, true, false),
                OpAccess::Write => add(place, named, false, true),
                // In `xor r, r` the second only has to be the same as the first.
                OpAccess::None => add(place, x86.op0_register(), false, true),
                _ => add(place, named, true, true),
            }
        }
        found
    }
}

/// Puts a register that no opcode implies in each operand that will take one, and sees which others are still used.
fn shape_of(x86: &Instruction, effects: &mut Effects) -> Shape {
    const STAND_IN: Location = 8;
    let (mut trial, mut fixed_operands, mut stand_ins) = (*x86, 0, Locations::FRAME);
    if has_memory(x86) {
        trial.set_memory_base(Register::RBP);
        trial.set_memory_index(Register::None);
        trial.set_memory_index_scale(1);
        trial.set_memory_displ_size(8);
    }
    for operand in (0..x86.op_count()).filter(|&operand| x86.op_kind(operand) == OpKind::Register) {
        let original = x86.op_register(operand);
        let stand_in = STAND_IN + operand as usize + if original.is_xmm() { FIRST_VECTOR } else { 0 };
        trial.set_op_register(operand, register_like(original, stand_in));
        stand_ins |= Locations::only(stand_in);
        if !effects.can_encode(&trial) {
            trial.set_op_register(operand, original);
            fixed_operands |= 1 << operand;
        }
    }
    let Inst { reads, writes, .. } = effects.describe(trial, Reference::None, 0);
    Shape { fixed_operands, reads: reads - stand_ins, writes: writes - stand_ins }
}

/// Puts a register in one of the places that may be any.
pub fn put(x86: &mut Instruction, place: Place, location: Location) {
    match place {
        Place::Operand(it) => x86.set_op_register(it.into(), register_like(x86.op_register(it.into()), location)),
        // How long its displacement has to be depends on the register.
        Place::Base => {
            x86.set_memory_base(register_like(x86.memory_base(), location));
            x86.set_memory_displ_size((x86.memory_displacement64() != 0).into());
        }
        Place::Index => x86.set_memory_index(register_like(x86.memory_index(), location)),
        Place::Fixed(_) | Place::Anywhere | Place::Root => {}
    }
}
