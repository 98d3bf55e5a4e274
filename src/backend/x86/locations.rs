//! The variables of machine code: registers, flags and stack slots, and one more for all other memory.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub, SubAssign};

use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::CallConv;
use iced_x86::Register::{self, *};
use iced_x86::RflagsBits;

/// The 16 integer registers, the 16 vector registers, the slots, the flags and memory, in that order.
pub type Location = usize;

pub const FIRST_VECTOR: Location = 16;
pub const FIRST_SLOT: Location = 32;
const FIRST_FLAG: Location = 121;
/// Any further slots of a function count as memory.
pub const MAX_SLOTS: usize = FIRST_FLAG - FIRST_SLOT;

pub const CALLEE_SAVED: [Register; 5] = [RBX, R12, R13, R14, R15];
const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
/// Those of the `tail` convention.
const RESULTS: [Register; 8] = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10];
/// The vector registers that hold arguments, or results.
const FLOATS: usize = 8;

/// Where a register of any width lies.
pub fn location(register: Register) -> Option<Location> {
    match register.full_register() {
        full if full.is_gpr64() => Some(full.number()),
        full if full.is_zmm() && full.number() < FIRST_SLOT - FIRST_VECTOR => Some(FIRST_VECTOR + full.number()),
        _ => Option::None,
    }
}

/// The register at this location that is as wide as `model`.
pub fn register_like(model: Register, location: Location) -> Register {
    match model.size() {
        // The four high bytes come between BL and SPL.
        1 if location >= 4 => SPL + (location - 4) as u32,
        1 => AL + location as u32,
        2 => AX + location as u32,
        4 => EAX + location as u32,
        8 => RAX + location as u32,
        _ => XMM0 + (location - FIRST_VECTOR) as u32,
    }
}

#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct Locations(u128);

impl Locations {
    pub const COUNT: usize = u128::BITS as usize;
    pub const NONE: Locations = Locations(0);
    pub const MEMORY: Locations = Locations(1 << 127);
    pub const FLAGS: Locations = Locations::flags(u32::MAX);
    pub const SLOTS: Locations = Locations::range(FIRST_SLOT..FIRST_FLAG);
    /// The stack pointer and the frame pointer.
    pub const FRAME: Locations = Locations::range(4..6);
    /// What is never dead, so that an instruction which writes it stays where it is.
    pub const PINNED: Locations = Locations(Locations::MEMORY.0 | Locations::FRAME.0);

    pub const fn range(range: Range<Location>) -> Locations {
        Locations((1 << range.end) - (1 << range.start))
    }

    /// Of a set of [`RflagsBits`], whose lowest six are the flags of arithmetic.
    pub const fn flags(bits: u32) -> Locations {
        use RflagsBits as Bits;
        let arithmetic = Bits::OF | Bits::SF | Bits::ZF | Bits::AF | Bits::CF | Bits::PF;
        Locations(((bits & arithmetic) as u128) << FIRST_FLAG)
    }

    pub fn only(location: Location) -> Locations {
        Locations(1 << location)
    }

    pub fn of(register: Register) -> Locations {
        location(register).map_or(Locations::NONE, Locations::only)
    }

    fn of_all(registers: &[Register]) -> Locations {
        registers.iter().fold(Locations::NONE, |all, &register| all | Locations::of(register))
    }

    pub fn contains(self, location: Location) -> bool {
        self.meets(Locations::only(location))
    }

    pub fn meets(self, other: Locations) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(mut self) -> impl Iterator<Item = Location> {
        std::iter::from_fn(move || {
            let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as Location);
            self.0 &= self.0.wrapping_sub(1);
            lowest
        })
    }

    /// The registers in which a function takes its arguments.
    pub fn arguments(signature: &clif::Signature) -> Locations {
        // Results that do not fit in registers go to an address that is passed first.
        let floats = signature.returns.iter().filter(|value| !value.value_type.is_int()).count();
        let hidden = usize::from(floats > FLOATS || signature.returns.len() - floats > RESULTS.len());
        Locations::holding(&signature.params, &ARGUMENTS, hidden)
    }

    /// The registers in which a Kelvin function leaves its results.
    pub fn results(signature: &clif::Signature) -> Locations {
        Locations::holding(&signature.returns, &RESULTS, 0)
    }

    fn holding(values: &[clif::AbiParam], registers: &[Register], hidden: usize) -> Locations {
        let floats = values.iter().filter(|value| !value.value_type.is_int()).count();
        let integers = (hidden + values.len() - floats).min(registers.len());
        Locations::of_all(&registers[..integers]) | Locations::range(FIRST_VECTOR..FIRST_VECTOR + floats.min(FLOATS))
    }

    pub fn kept_by_calls() -> Locations {
        Locations::of_all(&CALLEE_SAVED)
    }

    pub fn overwritten_by_call(convention: CallConv) -> Locations {
        let registers = match convention {
            CallConv::PreserveAll => Locations::NONE,
            _ => Locations::range(0..FIRST_SLOT) - Locations::kept_by_calls() - Locations::FRAME,
        };
        registers | Locations::FLAGS | Locations::MEMORY
    }
}

impl BitOr for Locations {
    type Output = Locations;

    fn bitor(self, other: Locations) -> Locations {
        Locations(self.0 | other.0)
    }
}

impl BitAnd for Locations {
    type Output = Locations;

    fn bitand(self, other: Locations) -> Locations {
        Locations(self.0 & other.0)
    }
}

impl Sub for Locations {
    type Output = Locations;

    fn sub(self, other: Locations) -> Locations {
        Locations(self.0 & !other.0)
    }
}

impl BitOrAssign for Locations {
    fn bitor_assign(&mut self, other: Locations) {
        *self = *self | other;
    }
}

impl SubAssign for Locations {
    fn sub_assign(&mut self, other: Locations) {
        *self = *self - other;
    }
}
