//! Shrink-wrapping: the frame is made, and a register saved, only on the paths that need it.
//!
//! ```text
//!     push rbp                        test rdi, rdi
//!     mov  rbp, rsp                   jne  more
//!     sub  rsp, 16                    ret
//!     mov  [rsp], rbx       =>  more: push rbp
//!     test rdi, rdi                   mov  rbp, rsp
//!     …                               sub  rsp, 16
//!                                     mov  [rbp-8], rbx
//! ```
//!
//! After Chow, "Minimizing Register Usage Penalty at Procedure Calls", 1988. What is saved stays saved until the function
//! returns, so no save is in a loop. Every call needs the frame, so the collector finds the chain of frame pointers whole.

use iced_x86::Register;

use super::code::{Block, Code, Exit, is_call};
use super::locations::{CALLEE_SAVED, Locations};
use super::operands::has_memory;

/// Stands for the frame among the registers that are saved.
pub const FRAME: Register = Register::RBP;

/// The most places at which one register is saved.
const MAX_SAVES: usize = 12;

/// For each block, the registers that have been saved.
pub struct Saves {
    /// On every edge to it. A block that jumps to it ends by saving those that it lacks.
    pub on_entry: Vec<Locations>,
    /// While its instructions run. It starts by saving those that it lacks.
    pub within: Vec<Locations>,
    /// Those that the function saves anywhere, from the top of the frame down.
    pub registers: Vec<Register>,
    /// How far the stack pointer must be below the frame pointer.
    pub frame_size: u32,
}

impl Saves {
    pub fn new(code: &Code) -> Saves {
        let insts = || code.blocks.iter().flat_map(|block| &block.insts);
        let written = insts().fold(Locations::NONE, |all, inst| all | inst.writes);
        let registers: Vec<Register> =
            CALLEE_SAVED.into_iter().filter(|&it| written.meets(Locations::of(it))).collect();
        let uses_stack = insts().any(|inst| {
            inst.mentions(Locations::SLOTS)
                || inst.writes.meets(Locations::FRAME)
                || (has_memory(&inst.x86) && inst.x86.memory_base() == Register::RSP)
        });
        let locals = if uses_stack || !code.probes.is_empty() { code.locals } else { 0 };
        let frame_size = (locals + 8 * registers.len() as u32).next_multiple_of(16);

        let (predecessors, count) = (code.predecessors(), code.blocks.len());
        let mut within = vec![Locations::NONE; count];
        let written_by =
            |block: usize| code.blocks[block].insts.iter().fold(Locations::NONE, |all, it| all | it.writes);
        let written: Vec<Locations> = (0..count).map(written_by).collect();
        for &register in registers.iter().chain([&FRAME]) {
            let needs = |block: usize| match register {
                FRAME => needs_frame(&code.blocks[block]) || !within[block].is_empty(),
                _ => written[block].meets(Locations::of(register)),
            };
            let mut is_saved = spread(code, &predecessors, (0..count).filter(|&block| needs(block)).collect());
            if !is_worth_delaying(code, &predecessors, &is_saved, register) {
                is_saved.fill(true);
            }
            (0..count).filter(|&block| is_saved[block]).for_each(|block| within[block] |= Locations::of(register));
        }
        let on_entry: Vec<Locations> = (0..count)
            .map(|block| predecessors[block].iter().fold(Locations::NONE, |all, &earlier| all | within[earlier]))
            .collect();
        Saves { on_entry, within, registers, frame_size }
    }
}

/// Whether it uses the stack, or a register that must be saved there.
pub fn needs_frame(block: &Block) -> bool {
    block.insts.iter().any(|it| it.mentions(Locations::FRAME | Locations::kept_by_calls()) || is_call(&it.x86))
}

/// The blocks that need a register saved, all that follow them, and as many more as leave no save on a critical edge.
fn spread(code: &Code, predecessors: &[impl AsRef<[usize]>], mut pending: Vec<usize>) -> Vec<bool> {
    let mut is_saved = vec![false; code.blocks.len()];
    let mut is_saved_on_entry = is_saved.clone();
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_saved[block], true) {
            continue;
        }
        for &next in code.blocks[block].successors() {
            if !std::mem::replace(&mut is_saved_on_entry[next], true) {
                pending.push(next);
                let branches = |earlier: &&usize| !matches!(code.blocks[**earlier].exit, Exit::Jump(_));
                pending.extend(predecessors[next].as_ref().iter().filter(branches));
            }
        }
    }
    is_saved
}

/// Whether some path returns without the save, and the others do not need too many copies of it. The frame must come no
/// later than any save, so it has no such limit. Small code only leaves out a save that no path needs.
fn is_worth_delaying(code: &Code, predecessors: &[impl AsRef<[usize]>], is_saved: &[bool], register: Register) -> bool {
    let blocks = 0..code.blocks.len();
    let is_spared = blocks.clone().any(|block| matches!(code.blocks[block].exit, Exit::Return) && !is_saved[block]);
    let saves = |&block: &usize| is_saved[block] && predecessors[block].as_ref().iter().any(|&it| !is_saved[it]);
    // The probes of a large frame set the flags, which may be live anywhere but at the entry.
    is_spared
        && !(code.is_small && is_saved.contains(&true))
        && code.probes.is_empty()
        && (register == FRAME || blocks.filter(saves).count() <= MAX_SAVES)
}
