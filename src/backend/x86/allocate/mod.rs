//! Allocates the registers again, by the counts.
//!
//! ```text
//! head: mov  r12, [rsp+80]                head: mov  rax, [r11+rax*8]
//!       mov  rax, [r12+rax*8]                   …
//!       mov  r12, [rsp+70]        =>            jl   head
//!       …                                 rare: mov  [rsp+80], r11
//!       jl   head                               call print
//! rare: call print                              mov  r11, [rsp+80]
//! ```
//!
//! Cranelift's allocator does not know what is hot. So its moves, spills and reloads are taken out, which leaves code on
//! variables, and new ones are put where they run least. Each class of register goes through these steps by itself:
//!
//! | File | Finds |
//! | --- | --- |
//! | `operands.rs` | where an instruction names registers, and which it cannot choose |
//! | `variables.rs` | the variables, by coalescing (Chaitin, 1982) |
//! | `constants.rs` | those that can be made again, and so are never stored |
//! | `worth.rs` | how soon each is likely to be used |
//! | `spill.rs` | which are in registers at each point (Braun and Hack, 2009) |
//! | `hints.rs` | the best register for each |
//! | `assign.rs` | the register that it has at each point, and the moves between (Braun, Mallon and Hack, 2010) |
//! | `rewrite.rs` | the stack slots, and the new code |
//!
//! Only the first three steps are about what the code means. The next four may choose as they like, since every edge gets the
//! moves that take each variable from where its source has it to where its target expects it.

mod assign;
mod constants;
mod hints;
mod operands;
mod rewrite;
mod spill;
mod variables;
mod worth;

use cranelift_entity::{SecondaryMap, entity_impl};
use smallvec::SmallVec;

use super::code::{Code, Inst};
use super::locations::{FIRST_VECTOR, Location, Locations};
use operands::Place;

/// How many registers each class has.
const REGISTERS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Integer,
    Vector,
}

impl Class {
    /// Those that may be handed out.
    fn registers(self) -> Locations {
        match self {
            Class::Integer => Locations::range(0..FIRST_VECTOR) - Locations::FRAME,
            Class::Vector => Locations::range(FIRST_VECTOR..FIRST_VECTOR + REGISTERS),
        }
    }

    fn slot_size(self) -> u32 {
        if self == Class::Integer { 8 } else { 16 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
struct Variable(u32);
entity_impl!(Variable, "variable");

/// The variables that are in registers.
type Residents = SmallVec<[Variable; REGISTERS]>;

#[derive(Clone, Copy)]
struct Operand {
    variable: Variable,
    place: Place,
    is_read: bool,
    is_written: bool,
    /// What the variable is [worth](worth) after the instruction; `None` if it is dead.
    worth: Option<f64>,
}

impl Operand {
    /// Whether the value that the variable has before the instruction is needed after it.
    fn lives_through(&self) -> bool {
        self.worth.is_some() && !self.is_written
    }

    /// Whether any register will do, and it must have one as the instruction starts.
    fn needs_any_register(&self) -> bool {
        self.is_read && matches!(self.place, Place::Operand(_) | Place::Base | Place::Index)
    }
}

/// An instruction on variables.
struct Step {
    inst: Inst,
    operands: SmallVec<[Operand; 3]>,
    /// The registers that it overwrites, wherever its variables are.
    clobbered: Locations,
    /// Those, and the ones that it must find an operand in.
    reserved: Locations,
    /// The variables that stay in registers across it.
    survivors: Residents,
}

impl Step {
    /// Its destination and source, if it only copies.
    fn as_copy(&self) -> Option<(Variable, Variable)> {
        match self.operands[..] {
            [to, from] if from.place == Place::Anywhere => Some((to.variable, from.variable)),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Body {
    steps: Vec<Step>,
    /// The variables that are live as it starts, in order, each with its worth.
    live: Vec<(Variable, f64)>,
    /// Those of them that are in registers.
    on_entry: Residents,
    on_exit: Residents,
}

impl Body {
    fn worth_of(&self, variable: Variable) -> Option<f64> {
        self.live.binary_search_by_key(&variable, |it| it.0).ok().map(|index| self.live[index].1)
    }
}

/// A function's code, on the variables of one class.
struct Problem {
    class: Class,
    /// One for each block.
    bodies: Vec<Body>,
    /// The blocks in reverse postorder.
    order: Vec<usize>,
    /// For each block, the sources and counts of the edges to it.
    incoming: Vec<SmallVec<[(usize, f64); 2]>>,
    /// Where the caller has put each parameter.
    parameters: Vec<(Variable, Location)>,
    /// For each variable, those that may hold another value while it is live.
    interference: SecondaryMap<Variable, Vec<Variable>>,
    /// What makes each variable that is a constant.
    constants: SecondaryMap<Variable, Option<Inst>>,
    /// The slots that held variables, and so are free.
    slots: Locations,
}

/// `most` limits the variables that are in registers of one class at once.
pub fn run(code: &mut Code, most: usize) {
    for class in [Class::Integer, Class::Vector] {
        let uses_class = |inst: &Inst| !inst.is_control() && inst.mentions(class.registers());
        if code.blocks.iter().flat_map(|block| &block.insts).any(uses_class) {
            let mut problem = variables::find(code, class);
            constants::merge(&mut problem, code);
            worth::compute(&mut problem, code);
            spill::choose_residents(&mut problem, code, most);
            let hints = hints::Hints::new(&problem, code);
            let assigned = assign::run(&problem, code, &hints);
            rewrite::apply(&problem, assigned, code);
        }
    }
}
