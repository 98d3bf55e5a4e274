//! Saves only the live registers round a cold call, in the place of the shim that saves them all.
//!
//! ```text
//!                                   push rsi
//!                                   push r8
//! call shim.preserving      =>      call [rdi]
//!                                   pop  r8
//!                                   pop  rsi
//! ```
//!
//! The shim takes 60 instructions, and some calls that are cold by their place are not rare: each small array grows a
//! few times. What the shim calls is a C function. Its stack map holds, since that goes by the frame pointer.

use cranelift_codegen::isa::CallConv;
use iced_x86::{Code as Opcode, Instruction, Register};

use super::code::{Code, Inst, Reference, is_call};
use super::liveness::Liveness;
use super::locations::{FIRST_VECTOR, Locations, register_like};
use super::operands::Address;
use crate::backend::abi::{Shim, Symbol};

pub fn save_only_live_registers(code: &mut Code) {
    let is_preserving = |inst: &Inst| {
        is_call(&inst.x86) && matches!(inst.reference, Reference::Symbol(Symbol::Shim(Shim::Preserving), ..))
    };
    if code.is_small || !code.blocks.iter().flat_map(|block| &block.insts).any(is_preserving) {
        return;
    }
    let (liveness, mut live_after) = (Liveness::new(code), Vec::new());
    let at_risk = Locations::overwritten_by_call(CallConv::SystemV) - Locations::FLAGS - Locations::MEMORY;
    for block in code.blocks.iter_mut().filter(|block| block.insts.iter().any(is_preserving)) {
        liveness.after_each(block, &mut live_after);
        for (inst, &live) in std::mem::take(&mut block.insts).into_iter().zip(&live_after) {
            if !is_preserving(&inst) || (live & at_risk).iter().any(|location| location >= FIRST_VECTOR) {
                block.insts.push(inst);
                continue;
            }
            let mut saved: Vec<Register> = (live & at_risk).iter().map(|it| register_like(Register::RAX, it)).collect();
            if !saved.len().is_multiple_of(2) {
                // The stack stays aligned to 16 bytes.
                saved.push(saved[0]);
            }
            let mut of_register = |opcode, register| {
                let x86 = Instruction::with1(opcode, register).expect("it is a register");
                code.effects.describe(x86, Reference::None, inst.origin)
            };
            let mut call = Address::at(Register::RDI, 0).put_in(Instruction::with(Opcode::Call_rm64), 0);
            call.set_next_ip(inst.x86.next_ip());
            block.insts.extend(saved.iter().map(|&register| of_register(Opcode::Push_r64, register)));
            block.insts.push(Inst { x86: call, reference: Reference::None, writes: inst.writes | at_risk, ..inst });
            block.insts.extend(saved.iter().rev().map(|&register| of_register(Opcode::Pop_r64, register)));
        }
    }
}
