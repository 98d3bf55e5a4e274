//! Peephole rules that give one instruction a cheaper form. One undoes the disguise of `Emitter::untie`.
//!
//! ```text
//! imul rax, rbx, 1      =>      mov rax, rbx
//! ```
//!
//! Sound because the result is the same, and the flags are dead.

use iced_x86::Code::*;
use iced_x86::{Instruction, Mnemonic, Register};

use super::code::{Code, Inst};
use super::combine::LOOK_AHEAD;
use super::liveness::Liveness;
use super::locations::{Locations, location, register_like};
use super::operands::{Address, canonical, immediate, is_general, register, two_registers, with_immediate};

pub fn run(code: &mut Code) {
    let (liveness, mut live_after) = (Liveness::new(code), Vec::new());
    for block in &mut code.blocks {
        liveness.after_each(block, &mut live_after);
        for (inst, live) in block.insts.iter_mut().zip(&live_after) {
            if let Some(x86) = simpler(&inst.x86)
                && !live.meets(Locations::flags(inst.x86.rflags_modified() | x86.rflags_modified()))
            {
                code.effects.replace(inst, x86);
            }
        }
        for index in 1..block.insts.len() {
            if extends_again(&block.insts[index - 1].x86, &block.insts[index].x86) {
                block.insts[index].erase();
            }
        }
        for index in 0..block.insts.len() {
            if let Some(x86) = low_half_of_pair(&block.insts[index..]) {
                code.effects.replace(&mut block.insts[index], x86);
            }
        }
        block.sweep();
    }
}

/// `movsd x, low` keeps the upper half, which is wasted if `movlhps x, high` comes next. A whole move can be coalesced.
fn low_half_of_pair(insts: &[Inst]) -> Option<Instruction> {
    let (low, packed) = (insts[0].x86, insts[0].writes);
    let from = register(&low, 1).filter(|_| low.mnemonic() == Mnemonic::Movsd && register(&low, 0).is_some())?;
    let high = insts[1..].iter().take(LOOK_AHEAD).find(|inst| inst.mentions(packed))?.x86;
    let is_next = high.code() == Movlhps_xmm_xmm
        && high.op0_register() == low.op0_register()
        && high.op1_register() != low.op0_register();
    is_next.then(|| two_registers(Movaps_xmm_xmmm128, low.op0_register(), from))
}

/// The same result, whatever becomes of the flags.
fn simpler(x86: &Instruction) -> Option<Instruction> {
    let to = register(x86, 0).filter(|&it| !Locations::of(it).meets(Locations::FRAME))?;
    let narrow = |model| location(to).map(|it| register_like(model, it));
    let address = Address::of(x86);
    Some(match (x86.code(), immediate(x86)) {
        (Lea_r64_m, _) if address == Address::at(address.base, 0) && is_general(address.base) => {
            two_registers(Mov_r64_rm64, to, address.base)
        }
        (Lea_r64_m, _) if address == Address::at(to, address.displacement) => {
            canonical(with_immediate(Add_rm64_imm32, to, address.displacement as i32))
        }
        // Unlike `lea`, this can take an operand from memory.
        (Lea_r64_m, _)
            if (address.scale, address.displacement) == (1, 0)
                && is_general(address.base)
                && is_general(address.index) =>
        {
            let other =
                [(address.base, address.index), (address.index, address.base)].into_iter().find(|it| it.0 == to)?.1;
            two_registers(Add_r64_rm64, to, other)
        }
        (Imul_r64_rm64_imm8 | Imul_r64_rm64_imm32, Some(1)) => match register(x86, 1) {
            Some(from) => two_registers(Mov_r64_rm64, to, from),
            None => address.load(Mov_r64_rm64, to),
        },
        (Sub_rm64_imm8 | Sub_rm64_imm32, Some(value @ ..0)) => {
            canonical(with_immediate(Add_rm64_imm32, to, i32::try_from(-value).ok()?))
        }
        (Add_rm64_imm8, Some(0)) => two_registers(Mov_r64_rm64, to, to),
        // Unlike `and`, this can take its operand from another register.
        (And_rm64_imm32, Some(0xff)) => two_registers(Movzx_r32_rm8, narrow(Register::EAX)?, narrow(Register::AL)?),
        (And_rm64_imm32, Some(0xffff)) => two_registers(Movzx_r32_rm16, narrow(Register::EAX)?, narrow(Register::AX)?),
        _ => return None,
    })
}

/// A division of 32 bits has cleared the upper halves of both its results.
fn extends_again(first: &Instruction, second: &Instruction) -> bool {
    let is_result = |it| register(second, 0) == Some(it) && register(second, 1) == Some(it);
    first.code() == Div_rm32
        && second.mnemonic() == Mnemonic::Mov
        && (is_result(Register::EAX) || is_result(Register::EDX))
}
