//! Peephole rules that make one instruction of two or three.
//!
//! ```text
//! mov rdi, [rcx+16]             cmp rbx, [rcx+16]
//! cmp rbx, rdi          =>
//! ```
//!
//! A producer is merged into the next instruction that mentions its result. That is sound if the result is dead from then
//! on, and nothing in between changes what the producer reads.

use cranelift_codegen::binemit::Reloc;
use iced_x86::Code::*;
use iced_x86::{Instruction, Mnemonic, OpKind, Register, RflagsBits};

use super::code::{Code, Exit, Inst, Reference};
use super::effects::Effects;
use super::liveness::Liveness;
use super::locations::{Locations, location};
use super::operands::{
    Address, arithmetic, canonical, has_memory, immediate, is_general, is_move, register, two_registers, with_immediate,
};
use crate::backend::abi::{Data, Symbol};

/// How far after a producer its consumer is looked for.
pub const LOOK_AHEAD: usize = 12;

pub fn run(code: &mut Code) {
    let (mut liveness, predecessors, mut live_after) = (Liveness::new(code), code.sole_predecessors(), Vec::new());
    for index in 0..code.blocks.len() {
        liveness.after_each(&code.blocks[index], &mut live_after);
        // Cold code, such as a panic that shows a value, can load it again, so the test before it need not keep it.
        let is_aside =
            |side: usize| code.blocks[side].is_cold && !code.blocks[index].is_cold && predecessors[side].is_some();
        let aside = match code.blocks[index].exit {
            Exit::Branch(_, [a, b]) => [(a, b), (b, a)].into_iter().find(|&(side, _)| is_aside(side)),
            _ => None,
        };
        for first in 0..live_after.len() {
            let insts = &mut code.blocks[index].insts;
            let Some((second, result)) = consumer_of(insts, first) else { continue };
            let (producer, consumer) = (insts[first], insts[second]);
            let is_used_later = live_after[second].meets(result - consumer.writes);
            let reloader = aside.filter(|&(_, passed)| {
                second + 1 == insts.len()
                    && consumer.writes == Locations::FLAGS
                    && !liveness.live_in[passed].meets(result)
            });
            if (!is_used_later || reloader.is_some())
                && let Some(merged) = merge(&producer, &consumer, live_after[second], &mut code.effects)
                && !merged.reads.meets(result - producer.reads)
            {
                insts[first].erase();
                insts[second] = merged;
                if let Some((failed, _)) = reloader.filter(|_| is_used_later) {
                    liveness.live_in[failed] = producer.live_before(liveness.live_in[failed]);
                    live_after[second] |= producer.reads;
                    code.blocks[failed].insts.insert(0, producer);
                }
            } else if let Some(store) = insts.get(second + 1)
                && !live_after[second + 1].meets(result | Locations::FLAGS)
                && let Some(x86) = update_in_place(&producer, &consumer, store)
            {
                code.effects.replace(&mut insts[second + 1], x86);
                insts[first].erase();
                insts[second].erase();
            }
        }
        code.blocks[index].sweep();
    }
}

/// `mov r, [m]` and `call r`, as `call [m]`. It comes last, since no other rule rewrites the operands of a call.
/// That register is never one of the arguments.
pub fn call_through_memory(code: &mut Code) {
    for block in &mut code.blocks {
        for index in 0..block.insts.len() {
            let call = block.insts[index];
            let Some(target) = register(&call.x86, 0).filter(|_| call.x86.code() == Call_rm64) else { continue };
            let (target, earlier) = (Locations::of(target), &block.insts[..index]);
            let mut nearby = index.saturating_sub(LOOK_AHEAD)..index;
            let Some(first) = nearby.rfind(|&at| earlier[at].mentions(target)) else { continue };
            let load = earlier[first];
            let is_load = load.x86.code() == Mov_r64_rm64 && has_memory(&load.x86) && load.reference == Reference::None;
            let is_only_use = load.writes == target && call.writes.meets(target);
            if is_load && is_only_use && !earlier[first + 1..].iter().any(|inst| inst.writes.meets(load.reads)) {
                let (x86, reads) = (Address::of(&load.x86).put_in(call.x86, 0), (call.reads - target) | load.reads);
                block.insts[index] = Inst { x86, reads, ..call };
                block.insts[first].erase();
            }
        }
        block.sweep();
    }
}

/// The index of the instruction that first reads this one's register, and that register, if this one could run there.
fn consumer_of(insts: &[Inst], first: usize) -> Option<(usize, Locations)> {
    let producer = &insts[first];
    let result = Locations::of(register(&producer.x86, 0)?);
    if producer.writes != result || !producer.is_pure() {
        return None;
    }
    for (second, inst) in insts.iter().enumerate().skip(first + 1).take(LOOK_AHEAD) {
        if inst.mentions(result) {
            return (inst.reads.meets(result) && !inst.is_control()).then_some((second, result));
        }
        if inst.writes.meets(producer.reads) {
            break;
        }
    }
    None
}

fn merge(producer: &Inst, consumer: &Inst, live_after: Locations, effects: &mut Effects) -> Option<Inst> {
    let (first, second) = (&producer.x86, &consumer.x86);
    let (result, mut reference) = (first.op0_register(), producer.reference);
    let x86 = match first.code() {
        Lea_r64_m => return merge_address(producer, consumer, effects),
        Pshufd_xmm_xmmm128_imm8
            if first.immediate8() == 0xee && second.code() == Movsd_xmmm64_xmm && has_memory(second) =>
        {
            reference = consumer.reference;
            Address::of(second).put_in(two_registers(Movhps_m64_xmm, Register::None, register(first, 1)?), 0)
        }
        _ if has_memory(second) => return None,
        Mov_r64_rm64 | Mov_rm64_r64 if !has_memory(first) => {
            reference = Reference::None;
            add_elsewhere(result, first.op1_register(), second).filter(|_| !live_after.meets(Locations::FLAGS))?
        }
        // The linker may rewrite a load from the GOT, and expects to find one.
        _ if !has_memory(first) || matches!(reference, Reference::Symbol(_, Reloc::X86GOTPCRel4, _)) => return None,
        Mov_r64_rm64 => with_integer_in_memory(result, Address::of(first), *second)?,
        Movzx_r32_rm8 | Movzx_r64_rm8 => compare_byte(result, Address::of(first), second, live_after)?,
        _ if result.is_xmm() && (is_move(first) || matches!(first.mnemonic(), Mnemonic::Movsd | Mnemonic::Vmovsd)) => {
            with_float_in_memory(result, Address::of(first), *second)?
        }
        _ => return None,
    };
    Some(effects.describe(x86, reference, consumer.origin))
}

/// `lea r, [symbol or stack]` and an access at `[r + offset]`.
fn merge_address(producer: &Inst, consumer: &Inst, effects: &mut Effects) -> Option<Inst> {
    let (result, mut address, used) =
        (producer.x86.op0_register(), Address::of(&producer.x86), Address::of(&consumer.x86));
    let operand = consumer.x86.op_kinds().position(|kind| kind == OpKind::Memory)? as u32;
    if used != Address::at(result, used.displacement) || address.index != Register::None {
        return None;
    }
    let reference = match producer.reference {
        // The address of the runs may have to come from the GOT. See `loading.rs`.
        Reference::Symbol(symbol @ Symbol::Data(data), _, offset) if data != Data::Runs => {
            Reference::Symbol(symbol, Reloc::X86PCRel4, offset.checked_add(used.displacement as i32)?)
        }
        Reference::None if address.base == Register::RSP => {
            address.displacement = i32::try_from(address.displacement + used.displacement).ok()?.into();
            Reference::None
        }
        _ => return None,
    };
    Some(effects.describe(address.put_in(consumer.x86, operand), reference, consumer.origin))
}

/// `mov copy, original` and an addition to the copy, or a small shift of it.
fn add_elsewhere(copy: Register, original: Register, addition: &Instruction) -> Option<Instruction> {
    let sum = match (addition.code(), immediate(addition)) {
        _ if register(addition, 0) != Some(copy) || !is_general(original) => return None,
        (Add_rm64_imm8 | Add_rm64_imm32, Some(value)) => Address::at(original, value),
        (Sub_rm64_imm8 | Sub_rm64_imm32, Some(value)) => Address::at(original, i32::try_from(-value).ok()?.into()),
        (Shl_rm64_1, _) => Address { index: original, ..Address::at(original, 0) },
        (Shl_rm64_imm8, _) if (2..=3).contains(&addition.immediate8()) => {
            Address { index: original, scale: 1 << addition.immediate8(), ..Address::at(Register::None, 0) }
        }
        (Add_r64_rm64, _) => {
            let other = Some(addition.op1_register()).filter(|&it| is_general(it))?;
            Address { index: if other == copy { original } else { other }, ..Address::at(original, 0) }
        }
        _ => return None,
    };
    Some(sum.load(Lea_r64_m, copy))
}

/// An instruction that reads `loaded`, as one that reads the address that it came from.
fn with_integer_in_memory(loaded: Register, address: Address, mut x86: Instruction) -> Option<Instruction> {
    let operand = match (register(&x86, 0) == Some(loaded), register(&x86, 1) == Some(loaded)) {
        (true, true) if x86.code() == Test_rm64_r64 => {
            x86 = with_immediate(Cmp_rm64_imm8, loaded, 0);
            0
        }
        (_, true) if matches!(x86.code(), Imul_r64_rm64_imm8 | Imul_r64_rm64_imm32) => 1,
        (true, false) if matches!(x86.code(), Cmp_rm64_imm8 | Cmp_rm64_imm32 | Test_rm64_imm32 | Test_rm64_r64) => 0,
        (true, false) if x86.code() == Cmp_r64_rm64 => {
            x86.set_code(Cmp_rm64_r64);
            0
        }
        (false, true) => {
            let is_select = (Cmovo_r16_rm16..=Cmovg_r64_rm64).contains(&x86.code());
            let takes_memory = arithmetic(&x86).is_some_and(|forms| forms.to_register == x86.code())
                || matches!(x86.code(), Imul_r64_rm64 | Cvtsi2sd_xmm_rm64);
            (is_select || takes_memory).then_some(1)?
        }
        _ => return None,
    };
    Some(address.put_in(x86, operand))
}

fn with_float_in_memory(loaded: Register, address: Address, x86: Instruction) -> Option<Instruction> {
    use Mnemonic::*;
    let reads_one_lane = matches!(x86.mnemonic(), Addsd | Subsd | Mulsd | Divsd | Minsd | Maxsd | Ucomisd)
        || matches!(x86.mnemonic(), Vaddsd | Vsubsd | Vmulsd | Vdivsd | Vminsd | Vmaxsd | Vucomisd);
    if x86.code() == Movlhps_xmm_xmm && x86.op1_register() == loaded {
        return Some(address.load(Movhps_xmm_m64, x86.op0_register()));
    }
    let last = x86.op_count().checked_sub(1)?;
    (reads_one_lane && register(&x86, last) == Some(loaded)).then(|| address.put_in(x86, last))
}

/// A comparison of a byte that was extended with zeros, as one of the byte in memory.
fn compare_byte(loaded: Register, address: Address, x86: &Instruction, live_after: Locations) -> Option<Instruction> {
    let is_loaded = |operand| register(x86, operand).is_some_and(|it| location(it) == location(loaded));
    let value = match x86.code() {
        Test_rm8_r8 | Test_rm64_r64 if is_loaded(0) && is_loaded(1) => 0,
        Cmp_rm64_imm8 | Cmp_rm64_imm32 if is_loaded(0) => u8::try_from(immediate(x86)?).ok()?,
        _ => return None,
    };
    // A byte has another sign than the word that it was extended to.
    let is_unsigned = !live_after.meets(Locations::flags(RflagsBits::SF | RflagsBits::OF));
    is_unsigned.then(|| address.put_in(with_immediate(Cmp_rm8_imm8, Register::AL, value.into()), 0))
}

/// A load, arithmetic on what it loaded, and a store of the result to the same place.
fn update_in_place(load: &Inst, update: &Inst, store: &Inst) -> Option<Instruction> {
    let (value, address, mut x86) = (load.x86.op0_register(), Address::of(&load.x86), update.x86);
    let forms = arithmetic(&x86).filter(|_| x86.mnemonic() != Mnemonic::Cmp && !has_memory(&x86))?;
    let is_round_trip = load.x86.code() == Mov_r64_rm64
        && has_memory(&load.x86)
        && !load.reads.meets(load.writes)
        && store.x86.code() == Mov_rm64_r64
        && has_memory(&store.x86)
        && (Address::of(&store.x86), store.reference, store.x86.op1_register()) == (address, load.reference, value);
    if !is_round_trip || register(&x86, 0) != Some(value) || register(&x86, 1) == Some(value) {
        return None;
    }
    if immediate(&x86).is_none() {
        x86.set_code(forms.to_memory);
    }
    Some(canonical(address.put_in(x86, 0)))
}
