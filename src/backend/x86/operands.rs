//! Builds instructions, and tells their forms apart. x86-64 has several encodings of most operations.

use iced_x86::Code::{self, *};
use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::locations::{FIRST_VECTOR, Location, Locations, register_like};

/// The encodings of an operation on two 64-bit integers.
pub struct Arithmetic {
    /// `register, register or memory`
    pub to_register: Code,
    /// `register or memory, register`
    pub to_memory: Code,
    /// `register or memory, immediate`, of 8 bits and of 32.
    immediate: [Code; 2],
}

pub fn arithmetic(x86: &Instruction) -> Option<Arithmetic> {
    let (to_register, to_memory, immediate, to_rax) = match x86.mnemonic() {
        Mnemonic::Add => (Add_r64_rm64, Add_rm64_r64, [Add_rm64_imm8, Add_rm64_imm32], Add_RAX_imm32),
        Mnemonic::Sub => (Sub_r64_rm64, Sub_rm64_r64, [Sub_rm64_imm8, Sub_rm64_imm32], Sub_RAX_imm32),
        Mnemonic::And => (And_r64_rm64, And_rm64_r64, [And_rm64_imm8, And_rm64_imm32], And_RAX_imm32),
        Mnemonic::Or => (Or_r64_rm64, Or_rm64_r64, [Or_rm64_imm8, Or_rm64_imm32], Or_RAX_imm32),
        Mnemonic::Xor => (Xor_r64_rm64, Xor_rm64_r64, [Xor_rm64_imm8, Xor_rm64_imm32], Xor_RAX_imm32),
        Mnemonic::Cmp => (Cmp_r64_rm64, Cmp_rm64_r64, [Cmp_rm64_imm8, Cmp_rm64_imm32], Cmp_RAX_imm32),
        _ => return None,
    };
    let has_64_bits = [to_register, to_memory, immediate[0], immediate[1], to_rax].contains(&x86.code());
    has_64_bits.then_some(Arithmetic { to_register, to_memory, immediate })
}

/// One encoding for each operation: the shortest that takes any register, and memory for its source.
pub fn canonical(mut x86: Instruction) -> Instruction {
    if let Some(forms) = arithmetic(&x86) {
        match immediate(&x86) {
            Some(value) => {
                let is_short = i8::try_from(value).is_ok();
                x86.set_code(forms.immediate[usize::from(!is_short)]);
                x86.set_op1_kind(if is_short { OpKind::Immediate8to64 } else { OpKind::Immediate32to64 });
                x86.set_immediate_i64(1, value);
            }
            None if !has_memory(&x86) => x86.set_code(forms.to_register),
            None => {}
        }
    } else if x86.code() == Test_RAX_imm32 {
        x86.set_code(Test_rm64_imm32);
    }
    x86
}

/// The last operand, if it is a constant that is extended to 64 bits.
pub fn immediate(x86: &Instruction) -> Option<i64> {
    let last = x86.op_count().checked_sub(1)?;
    matches!(x86.op_kind(last), OpKind::Immediate8to64 | OpKind::Immediate32to64).then(|| x86.immediate(last) as i64)
}

pub fn register(x86: &Instruction, operand: u32) -> Option<Register> {
    (operand < x86.op_count() && x86.op_kind(operand) == OpKind::Register).then(|| x86.op_register(operand))
}

pub fn has_memory(x86: &Instruction) -> bool {
    x86.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// Whether it copies all 64 bits of an integer register, or all 128 of a vector.
pub fn is_move(x86: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(x86.code(), Mov_r64_rm64 | Mov_rm64_r64)
        || matches!(x86.mnemonic(), Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu)
        || matches!(x86.mnemonic(), Vmovaps | Vmovapd | Vmovups | Vmovupd | Vmovdqa | Vmovdqu)
}

pub fn two_registers(code: Code, first: Register, second: Register) -> Instruction {
    let mut x86 = Instruction::with(code);
    x86.set_op0_register(first);
    x86.set_op1_register(second);
    x86
}

/// Between two registers of one class. Cranelift uses no more than 128 bits, so the older encoding costs nothing beside
/// AVX.
pub fn copy(to: Location, from: Location) -> Instruction {
    let (code, model) =
        if to < FIRST_VECTOR { (Mov_r64_rm64, Register::RAX) } else { (Movaps_xmm_xmmm128, Register::XMM0) };
    two_registers(code, register_like(model, to), register_like(model, from))
}

/// `base + index * scale + displacement`
#[derive(Clone, Copy, PartialEq)]
pub struct Address {
    pub base: Register,
    pub index: Register,
    pub scale: u32,
    pub displacement: i64,
}

impl Address {
    pub fn at(base: Register, displacement: i64) -> Address {
        Address { base, index: Register::None, scale: 1, displacement }
    }

    pub fn of(x86: &Instruction) -> Address {
        let displacement = x86.memory_displacement64() as i64;
        Address { base: x86.memory_base(), index: x86.memory_index(), scale: x86.memory_index_scale(), displacement }
    }

    /// The instruction, with this for one of its operands.
    pub fn put_in(self, mut x86: Instruction, operand: u32) -> Instruction {
        x86.set_op_kind(operand, OpKind::Memory);
        x86.set_op_register(operand, Register::None);
        x86.set_memory_base(self.base);
        x86.set_memory_index(self.index);
        x86.set_memory_index_scale(self.scale);
        x86.set_memory_displacement64(self.displacement as u64);
        // To the encoder, 1 is as few bytes as will do, and 8 is the four that these addresses always have.
        let is_absolute = matches!(self.base, Register::None | Register::RIP);
        x86.set_memory_displ_size(if is_absolute { 8 } else { (self.displacement != 0).into() });
        x86
    }

    pub fn load(self, code: Code, to: Register) -> Instruction {
        self.put_in(two_registers(code, to, Register::None), 1)
    }

    pub fn store(self, from: Register) -> Instruction {
        self.put_in(two_registers(Mov_rm64_r64, Register::None, from), 0)
    }
}

/// `code` takes a register or memory, and a constant.
pub fn with_immediate(code: Code, first: Register, value: i32) -> Instruction {
    Instruction::with2(code, first, value).expect("the constant fits")
}

/// Whether it is a whole integer register that holds values.
pub fn is_general(register: Register) -> bool {
    register.is_gpr64() && !Locations::of(register).meets(Locations::FRAME)
}
