//! What the passes know of the target: its registers, and what an operation costs there.
//!
//! The numbers describe the code that Cranelift makes, which is not always the best that the CPU could run. They steer
//! choices only: IR that was optimized for one machine is right on every other.

use std::ops::{Index, IndexMut};

use super::Knobs;
use crate::ir::{Binary, Function, Inst, Lanes, Op, Place, Routine, Type, Unary, Vector};

/// The kinds of register. A vector takes one of the floats'.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Integer,
    Float,
}

impl Class {
    pub const ALL: [Class; 2] = [Class::Integer, Class::Float];

    pub fn of(ty: Type) -> Class {
        if ty == Type::Float || ty.is_vector() { Class::Float } else { Class::Integer }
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
/// A loop of more blocks than this is large, and likely to have a block that needs more integer temporaries.
const LARGE_LOOP: usize = 16;
const TEMPORARIES_OF_LARGE_LOOP: usize = 6;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Machine {
    /// Those that the allocator hands out.
    pub registers: Registers,
    /// Those of them that a call leaves as they were.
    pub kept_by_calls: Registers,
    /// The back end can allocate them a second time, by the counts.
    pub is_allocated_again: bool,
    /// It chooses between any two floats without a branch. Every machine has `min` and `max`.
    pub has_float_select: bool,
    /// The instructions that counting the bits of an integer takes.
    pub popcount_cost: u32,
    /// It has `floor` and `ceil`, which are otherwise calls of the C library.
    pub has_rounding: bool,
    pub vectors: VectorUnit,
}

/// Which instructions on vectors there are.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum VectorUnit {
    Sse2,
    Sse4,
    Neon,
}

/// For IR that is optimized with no target in view. It is the same on every host, so that `kelvin opt` is,
/// and counts on no back end.
impl Default for Machine {
    fn default() -> Machine {
        Machine { is_allocated_again: false, ..Machine::X86_64 }
    }
}

impl Machine {
    /// What every such CPU has. `backend/target.rs` adds what a newer one does.
    pub const X86_64: Machine = Machine {
        // All but the stack pointer and the frame pointer.
        registers: Registers { integer: 14, float: 16 },
        kept_by_calls: Registers { integer: 5, float: 0 },
        is_allocated_again: true,
        has_float_select: false,
        popcount_cost: 19,
        has_rounding: false,
        vectors: VectorUnit::Sse2,
    };

    pub const AARCH64: Machine = Machine {
        // x0 to x15, and x19 to x28.
        registers: Registers { integer: 26, float: 32 },
        // A call keeps the lower halves of eight vectors too, but Cranelift counts on whole registers only.
        kept_by_calls: Registers { integer: 10, float: 0 },
        is_allocated_again: false,
        has_float_select: true,
        // It goes through a vector.
        popcount_cost: 4,
        has_rounding: true,
        vectors: VectorUnit::Neon,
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
            Op::Runtime(Routine::KeepChain | Routine::TaskEnter) => false,
            _ => matches!(
                op,
                Op::Call(_) | Op::CallExtern(_) | Op::Runtime(_) | Op::NewBuffer(_, Place::Heap) | Op::Bulk(_)
            ),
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
            Op::Vector(vector, lanes) => self.vector_cost(vector, lanes),
            Op::Unary(Unary::Popcount) => self.popcount_cost,
            Op::Unary(Unary::Sqrt) | Op::Binary(Binary::FDiv) => 4,
            Op::Binary(binary) if binary.is_division() => 3,
            _ => 1,
        }
    }

    pub fn cost_of(&self, function: &Function, inst: &Inst) -> u32 {
        self.cost(inst.op, inst.results.first().map_or(Type::Int, |&result| function.ty(result)))
    }

    fn vector_cost(&self, op: Vector, lanes: Lanes) -> u32 {
        use Lanes::*;
        use Vector::*;
        let [sse2, sse4, neon] = match (op, lanes) {
            (FDiv | Sqrt, _) => [4, 4, 4],
            (Splat | Pack, I8 | I16 | I32 | I64) => [3, 2, 2],
            (First, F64) => [0, 0, 0],
            (Second, I64) | (FNeg | FAbs, _) => [2, 1, 1],
            (Mul, I32) => [7, 2, 1],
            (Mul, I64) => [12, 12, 8],
            (Min | Max, I8 | I32) => [7, 1, 1],
            (UMin | UMax, I16) | (Abs, I8 | I16 | I32) => [3, 1, 1],
            (UMin | UMax, I32) => [11, 1, 1],
            (Min | Max | UMin | UMax, I64) => [18, 7, 2],
            (Abs, I64) => [5, 3, 1],
            (Shl | UShr, I8) => [3, 3, 1],
            (Shr, I8 | I64) => [6, 6, 1],
            (Eq, I64) => [3, 1, 1],
            (Lt, I64) => [12, 3, 1],
            (ULe, I8) => [3, 3, 1],
            (ULe, I16) => [5, 3, 1],
            (ULe, I32 | I64) => [14, 6, 1],
            (Select, _) => [4, 3, 1],
            (Signs, _) => [1, 1, 6],
            (WidenLow | WidenHigh | UWidenLow | UWidenHigh, _) => [2, 2, 1],
            (Narrow | UNarrow | Truncate, _) => [1, 1, 2],
            _ => [1, 1, 1],
        };
        match self.vectors {
            VectorUnit::Sse2 => sse2,
            VectorUnit::Sse4 => sse4,
            VectorUnit::Neon => neon,
        }
    }
}
