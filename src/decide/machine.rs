//! What the passes know of the target: its registers, and what an operation costs there.
//!
//! The numbers describe the code that Cranelift makes, which is not always the best that the CPU could run. They steer
//! choices only: IR that was optimized for one machine is right on every other.

use std::ops::{Index, IndexMut};

use super::Knobs;
use crate::ir::{Binary, Op, Paired, Type, Unary};

/// The kinds of register. A vector takes one of the floats'.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Integer,
    Float,
}

impl Class {
    pub const ALL: [Class; 2] = [Class::Integer, Class::Float];

    pub fn of(ty: Type) -> Class {
        if ty == Type::Float { Class::Float } else { Class::Integer }
    }
}

/// A number of registers in each class.
#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct Registers {
    pub integer: usize,
    pub float: usize,
}

impl Index<Class> for Registers {
    type Output = usize;

    fn index(&self, class: Class) -> &usize {
        match class {
            Class::Integer => &self.integer,
            Class::Float => &self.float,
        }
    }
}

impl IndexMut<Class> for Registers {
    fn index_mut(&mut self, class: Class) -> &mut usize {
        match class {
            Class::Integer => &mut self.integer,
            Class::Float => &mut self.float,
        }
    }
}

/// The registers of each class that a loop needs for values that last less than an iteration.
const TEMPORARIES: usize = 4;
/// A loop of more blocks than this is likely to have one that needs more integer registers: this many.
const LARGE_LOOP: usize = 16;
const TEMPORARIES_OF_LARGE_LOOP: usize = 6;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Machine {
    /// Those that the allocator hands out.
    pub registers: Registers,
    /// Those of them that a call leaves as they were.
    pub kept_by_calls: Registers,
    /// It chooses between any two floats without a branch. Every machine has `min` and `max`.
    pub has_float_select: bool,
    /// The instructions that counting the bits of an integer takes.
    pub popcount_cost: u32,
    /// It has `floor` and `ceil`, which are otherwise calls of the C library.
    pub has_rounding: bool,
}

/// For IR that is optimized with no target in view. It is the same on every host, so that `kelvin opt` is.
impl Default for Machine {
    fn default() -> Machine {
        Machine::X86_64
    }
}

impl Machine {
    /// What every such CPU has. `backend/target.rs` adds what a newer one does.
    pub const X86_64: Machine = Machine {
        // All but the stack pointer and the frame pointer.
        registers: Registers { integer: 14, float: 16 },
        kept_by_calls: Registers { integer: 5, float: 0 },
        has_float_select: false,
        popcount_cost: 19,
        has_rounding: false,
    };

    pub const AARCH64: Machine = Machine {
        // x0 to x15, and x19 to x28.
        registers: Registers { integer: 26, float: 32 },
        // A call keeps the lower halves of eight vectors too, but Cranelift counts on whole registers only.
        kept_by_calls: Registers { integer: 10, float: 0 },
        has_float_select: true,
        // It goes through a vector.
        popcount_cost: 4,
        has_rounding: true,
    };

    /// The registers that a loop of this many blocks can give to values that live through it.
    pub fn loop_registers(&self, blocks: usize, knobs: &Knobs) -> Registers {
        let (chosen, temporaries) = if blocks > LARGE_LOOP {
            (knobs.registers_large_loop, TEMPORARIES_OF_LARGE_LOOP)
        } else {
            (knobs.registers_small_loop, TEMPORARIES)
        };
        Registers {
            integer: chosen.0.map_or(self.registers.integer - temporaries, |count| count as usize),
            float: self.registers.float - TEMPORARIES,
        }
    }

    /// Whether the operation makes a call every time that it runs, and so overwrites the registers that calls do not keep.
    pub fn is_call(&self, op: Op) -> bool {
        match op {
            Op::Unary(Unary::Floor | Unary::Ceil) => !self.has_rounding,
            _ => matches!(op, Op::Call(_) | Op::CallExtern(_) | Op::Runtime(_) | Op::NewBuffer(_)),
        }
    }

    /// The time that arithmetic on values of this type takes, in simple instructions.
    pub fn cost(&self, op: Op, ty: Type) -> u32 {
        match op {
            // The least that a call takes, with the floats that it makes the caller save.
            _ if self.is_call(op) => 20,
            Op::Copy | Op::Hold(_) | Op::Count | Op::Statement => 0,
            // Two moves to integer registers, the select, and a move back.
            Op::Select if ty == Type::Float && !self.has_float_select => 4,
            Op::Unary(Unary::Popcount) => self.popcount_cost,
            Op::Unary(Unary::Sqrt) | Op::Binary(Binary::FDiv) => 4,
            Op::Binary(binary) if binary.is_division() => 3,
            _ => 1,
        }
    }

    /// The time saved by doing an operation for two lanes at once, if there is an instruction for that.
    pub fn pair_gain(&self, op: Paired, ty: Type) -> Option<u32> {
        op.exists().then(|| self.cost(op.lane(), ty))
    }
}
