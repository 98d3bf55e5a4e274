//! Removes the comparisons whose outcome is in the flags already.
//!
//! ```text
//! cmp  rdi, rsi                 cmp  rdi, rsi
//! cmovl r8, r9                  cmovl r8, r9
//! cmp  rdi, rsi         =>      cmovl r10, r11
//! cmovl r10, r11                shr  rcx, 32
//! shr  rcx, 32                  jne  wide
//! test rcx, rcx
//! jne  wide
//! ```
//!
//! Cranelift compares afresh for each use. This comes last, since it makes flags live across other instructions.

use iced_x86::Code::*;
use iced_x86::{Mnemonic, RflagsBits};

use super::code::{Code, Inst};
use super::liveness::Liveness;
use super::locations::Locations;
use super::operands::{arithmetic, register};

/// Puts a comparison just before its branch, where the CPU runs the two as one, if other instructions have come between.
pub fn join_with_branches(code: &mut Code) {
    for block in code.blocks.iter_mut().filter(|block| !block.tested_flags().is_empty()) {
        let Some(index) = block.insts.iter().rposition(|inst| inst.mentions(Locations::FLAGS)) else { continue };
        let (comparison, later) = (block.insts[index], &block.insts[index + 1..]);
        if comparison.writes == Locations::FLAGS && !later.iter().any(|inst| inst.writes.meets(comparison.reads)) {
            block.insts[index..].rotate_left(1);
        }
    }
}

pub fn reuse(code: &mut Code) {
    let (liveness, predecessors, mut live_after) = (Liveness::new(code), code.sole_predecessors(), Vec::new());
    // For each block, what last set the flags, if its operands and result are still as it left them.
    let mut setters: Vec<Option<Inst>> = vec![None; code.blocks.len()];
    for (index, block) in code.blocks.iter_mut().enumerate() {
        liveness.after_each(block, &mut live_after);
        let mut setter = predecessors[index].and_then(|earlier| setters[earlier]);
        for (inst, &live) in block.insts.iter_mut().zip(&live_after) {
            if setter.is_some_and(|setter| gives_flags_of(&setter, inst, live)) {
                inst.erase();
            } else if inst.writes.meets(Locations::FLAGS) {
                setter = Some(*inst);
            } else {
                setter = setter.filter(|setter| !inst.writes.meets(described_by(setter)));
            }
        }
        setters[index] = setter;
        block.sweep();
    }
}

/// The locations that the flags say something about.
fn described_by(setter: &Inst) -> Locations {
    if setter.writes == Locations::FLAGS { setter.reads } else { setter.writes }
}

fn gives_flags_of(setter: &Inst, comparison: &Inst, live_after: Locations) -> bool {
    let (first, second) = (&setter.x86, &comparison.x86);
    if !matches!(second.mnemonic(), Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Ucomisd | Mnemonic::Vucomisd) {
        return false;
    }
    if first == second {
        return setter.reference == comparison.reference;
    }
    let is_mirrored = [first, second].iter().all(|it| it.code() == Cmp_r64_rm64 && register(it, 1).is_some())
        && (first.op0_register(), first.op1_register()) == (second.op1_register(), second.op0_register());
    if is_mirrored {
        return !live_after.meets(Locations::FLAGS - Locations::flags(RflagsBits::ZF));
    }
    let tested = register(second, 0).filter(|&it| second.code() == Test_rm64_r64 && register(second, 1) == Some(it));
    if tested.is_none() || register(first, 0) != tested {
        return false;
    }
    // A `test` clears these two.
    let needs_only_result = !live_after.meets(Locations::flags(RflagsBits::CF | RflagsBits::OF));
    match first.mnemonic() {
        Mnemonic::And | Mnemonic::Or | Mnemonic::Xor => arithmetic(first).is_some(),
        Mnemonic::Add | Mnemonic::Sub => arithmetic(first).is_some() && needs_only_result,
        _ if matches!(first.code(), Shl_rm64_1 | Shr_rm64_1 | Sar_rm64_1) => needs_only_result,
        _ if matches!(first.code(), Shl_rm64_imm8 | Shr_rm64_imm8 | Sar_rm64_imm8) => {
            !first.immediate8().is_multiple_of(64) && needs_only_result
        }
        _ => false,
    }
}
