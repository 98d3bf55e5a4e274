//! Writes the control-flow graph as bytes, with prologues and epilogues, and moves along all that points into them.

use gimli::X86_64;
use gimli::write::CallFrameInstruction as Unwind;
use iced_x86::{Code as Opcode, Encoder, IcedError, Instruction, OpKind, Register};

use super::code::{Code, Exit, Reference, is_call};
use super::frame::{FRAME, Saves};
use super::locations::Locations;
use super::operands::{Address, canonical, two_registers, with_immediate};
use crate::backend::compile::{Compiled, Relocation, Unwinding};
use crate::backend::spans::Span;
use crate::backend::stack_maps::StackMap;

/// Each round shortens the jumps that are in reach, which may bring more into reach.
const SHORTENING_ROUNDS: usize = 3;
const SHORT_JUMP: u32 = 2;
/// That of a vector, the widest constant.
const POOL_ALIGNMENT: u32 = 16;

struct Line {
    x86: Instruction,
    reference: Reference,
    /// The block that it jumps to, or whose table it names.
    target: Option<usize>,
    origin: u32,
    length: u32,
    /// Where an unwinder finds the caller's registers, as this starts.
    frame: Frame,
}

#[derive(Clone, Copy, PartialEq, Default)]
struct Frame {
    /// The registers whose values for the caller are on the stack.
    saved: Locations,
    has_pointer: bool,
}

struct Writer<'a> {
    code: &'a Code,
    saves: Saves,
    lines: Vec<Line>,
    /// The index of each block's first line.
    labels: Vec<usize>,
    frame: Frame,
}

pub fn encode(code: &Code, compiled: &mut Compiled) -> Result<(), IcedError> {
    let mut writer =
        Writer { code, saves: Saves::new(code), lines: Vec::new(), labels: Vec::new(), frame: Frame::default() };
    (0..code.blocks.len()).for_each(|block| writer.block(block));
    let offsets = writer.lay_out()?;
    let old = std::mem::take(&mut compiled.bytes);
    writer.write_bytes(&offsets, &old, compiled)?;
    compiled.unwind = Some(Unwinding::Rules(writer.unwind_rules(&offsets)));
    compiled.stack_maps = writer.stack_maps(&offsets);
    for (offset, &above_stack_pointer) in compiled.kept.values_mut().zip(&code.kept) {
        *offset = above_stack_pointer as i32 - writer.saves.frame_size as i32;
    }
    compiled.calls = writer.calls(&offsets).map(|(_, return_address)| return_address).collect();
    compiled.spans = writer.spans(&offsets, &compiled.spans);
    Ok(())
}

impl Writer<'_> {
    fn push(&mut self, x86: Instruction, origin: u32) -> &mut Line {
        self.lines.push(Line { x86, reference: Reference::None, target: None, origin, length: 0, frame: self.frame });
        self.lines.last_mut().expect("it was just pushed")
    }

    fn block(&mut self, index: usize) {
        let (block, saved) = (&self.code.blocks[index], self.saves.on_entry[index]);
        self.labels.push(self.lines.len());
        self.frame = Frame { saved, has_pointer: !saved.is_empty() };
        let first = block.insts.first().map_or(block.origin, |inst| inst.origin);
        self.save(self.saves.within[index], if index == 0 { 0 } else { first });
        for (at, inst) in block.insts.iter().enumerate() {
            if matches!(block.exit, Exit::Return) && at + 1 == block.insts.len() {
                self.restore(inst.origin);
            }
            let line = self.push(inst.x86, inst.origin);
            (line.reference, line.target) = (inst.reference, (inst.reference == Reference::Table).then_some(index));
        }
        let onward = match block.exit {
            Exit::Jump(next) => {
                self.save(self.saves.on_entry[next], block.origin);
                next
            }
            Exit::Branch(mut jump, [mut taken, mut other]) => {
                // If neither comes next, the likelier one is reached by a single jump.
                if taken == index + 1 || (other != index + 1 && block.odds[0] < block.odds[1]) {
                    jump.negate_condition_code();
                    (taken, other) = (other, taken);
                }
                jump.as_near_branch();
                self.push(jump, block.origin).target = Some(taken);
                other
            }
            Exit::Table(_) | Exit::Return | Exit::Trap => return,
        };
        if onward != index + 1 {
            let mut jump = Instruction::with(Opcode::Jmp_rel32_64);
            jump.set_op0_kind(OpKind::NearBranch64);
            self.push(jump, block.origin).target = Some(onward);
        }
    }

    /// Each register that the function saves, and its offset from the frame pointer.
    fn homes(&self) -> impl Iterator<Item = (Register, i64)> + use<> {
        self.saves.registers.clone().into_iter().zip((1..).map(|number| -8 * number))
    }

    fn save(&mut self, wanted: Locations, origin: u32) {
        let missing = wanted - self.frame.saved;
        if missing.is_empty() {
            return;
        }
        if !self.frame.has_pointer {
            self.push(Instruction::with1(Opcode::Push_r64, FRAME).expect("it is a register"), origin);
            self.frame.saved |= Locations::of(FRAME);
            self.push(two_registers(Opcode::Mov_rm64_r64, FRAME, Register::RSP), origin);
            self.frame.has_pointer = true;
            self.code.probes.iter().for_each(|&probe| _ = self.push(probe, origin));
            if self.saves.frame_size > 0 {
                // Not `sub`, which would change the flags.
                let bottom = Address::at(Register::RSP, -i64::from(self.saves.frame_size));
                let subtract =
                    || canonical(with_immediate(Opcode::Sub_rm64_imm32, Register::RSP, self.saves.frame_size as i32));
                let x86 = if self.labels.len() == 1 && origin == 0 {
                    subtract()
                } else {
                    bottom.load(Opcode::Lea_r64_m, Register::RSP)
                };
                self.push(x86, origin);
            }
        }
        for (register, offset) in self.homes().filter(|it| missing.meets(Locations::of(it.0))) {
            self.push(Address::at(FRAME, offset).store(register), origin);
            self.frame.saved |= Locations::of(register);
        }
    }

    fn restore(&mut self, origin: u32) {
        let saved = self.frame.saved;
        for (register, offset) in self.homes().filter(|it| saved.meets(Locations::of(it.0))) {
            self.push(Address::at(FRAME, offset).load(Opcode::Mov_r64_rm64, register), origin);
        }
        if self.frame.has_pointer {
            let pop = Instruction::with1(Opcode::Pop_r64, FRAME).expect("it is a register");
            self.push(if self.saves.frame_size == 0 { pop } else { Instruction::with(Opcode::Leaveq) }, origin);
        }
        self.frame = Frame::default();
    }

    /// The offset of each line, and of their end. Every jump starts out long, so each round leaves valid code.
    fn lay_out(&mut self) -> Result<Vec<u32>, IcedError> {
        let mut encoder = Encoder::new(64);
        for line in &mut self.lines {
            line.length = encoder.encode(&line.x86, 0)? as u32;
        }
        let offsets = |lines: &[Line]| {
            let ends = lines.iter().scan(0, |end, line| {
                *end += line.length;
                Some(*end)
            });
            Vec::from_iter([0].into_iter().chain(ends))
        };
        for _ in 0..SHORTENING_ROUNDS {
            let offsets = offsets(&self.lines);
            for (index, line) in self.lines.iter_mut().enumerate().filter(|it| it.1.reference == Reference::None) {
                let Some(target) = line.target.map(|block| offsets[self.labels[block]]) else { continue };
                if i8::try_from(i64::from(target) - i64::from(offsets[index + 1])).is_ok() {
                    line.x86.as_short_branch();
                    line.length = SHORT_JUMP;
                }
            }
        }
        Ok(offsets(&self.lines))
    }

    /// The code, then the constants, then the jump tables.
    fn write_bytes(&self, offsets: &[u32], old: &[u8], compiled: &mut Compiled) -> Result<(), IcedError> {
        let (pool, end) = (&self.code.pool, offsets[self.lines.len()]);
        let pool_start = if pool.is_empty() { end } else { end + pool.start.wrapping_sub(end) % POOL_ALIGNMENT };
        let mut data = vec![0; (pool_start - end) as usize];
        data.extend(&old[pool.start as usize..pool.end as usize]);
        let mut encoder = Encoder::try_with_capacity(64, end as usize + data.len())?;
        compiled.relocations.clear();
        for (line, &offset) in self.lines.iter().zip(offsets) {
            let target = match (line.reference, line.target) {
                (Reference::None, None) => None,
                (Reference::None, Some(block)) => Some(offsets[self.labels[block]]),
                // A field of zeros, for the linker.
                (Reference::Symbol(..), _) => Some(offset + line.length),
                (Reference::Constant(origin), _) => Some(pool_start + origin - pool.start),
                (Reference::Table, block) => {
                    let table = end + data.len() as u32;
                    let cases = self.code.blocks[block.expect("a table has its block")].successors().iter();
                    data.extend(cases.flat_map(|&case| offsets[self.labels[case]].wrapping_sub(table).to_le_bytes()));
                    Some(table)
                }
            };
            let (mut x86, is_branch) = (line.x86, line.x86.op0_kind() == OpKind::NearBranch64);
            match target {
                Some(target) if is_branch => x86.set_near_branch64(target.into()),
                Some(target) => x86.set_memory_displacement64(target.into()),
                None => {}
            }
            let length = encoder.encode(&x86, offset.into())? as u32;
            assert_eq!(length, line.length, "an instruction's length does not depend on where it lies");
            if let Reference::Symbol(target, kind, extra) = line.reference {
                let field =
                    if is_branch { length - 4 } else { encoder.get_constant_offsets().displacement_offset() as u32 };
                let addend = i64::from(extra) - i64::from(length - field);
                compiled.relocations.push(Relocation { offset: offset + field, kind, target, addend });
            }
        }
        compiled.bytes = encoder.take_buffer();
        compiled.bytes.extend(data);
        Ok(())
    }

    /// For DWARF, whose frame address is the stack pointer before the call.
    fn unwind_rules(&self, offsets: &[u32]) -> Vec<(u32, Unwind)> {
        let address = |frame: Frame| match (frame.has_pointer, frame.saved.is_empty()) {
            (true, _) => Unwind::Cfa(X86_64::RBP, 16),
            (false, false) => Unwind::Cfa(X86_64::RSP, 16),
            (false, true) => Unwind::Cfa(X86_64::RSP, 8),
        };
        let (mut rules, mut known) = (Vec::new(), Frame::default());
        for (line, &offset) in self.lines.iter().zip(offsets) {
            if line.frame == known {
                continue;
            }
            if address(line.frame) != address(known) {
                rules.push((offset, address(line.frame)));
            }
            for (register, home) in self.homes().chain([(FRAME, 0)]) {
                let number = match register {
                    FRAME => X86_64::RBP,
                    Register::RBX => X86_64::RBX,
                    _ => gimli::Register(register.number() as u16),
                };
                match [known, line.frame].map(|frame| frame.saved.meets(Locations::of(register))) {
                    [false, true] => rules.push((offset, Unwind::Offset(number, home as i32 - 16))),
                    [true, false] => rules.push((offset, Unwind::Restore(number))),
                    _ => {}
                }
            }
            known = line.frame;
        }
        rules
    }

    /// With the offset that each returns to.
    fn calls(&self, offsets: &[u32]) -> impl Iterator<Item = (&Instruction, u32)> {
        self.lines.iter().map(|line| &line.x86).zip(offsets[1..].iter().copied()).filter(|(x86, _)| is_call(x86))
    }

    fn stack_maps(&self, offsets: &[u32]) -> Vec<StackMap> {
        let old = &self.code.stack_maps;
        let moved = self.calls(offsets).filter_map(|(call, return_address)| {
            let map = old[StackMap::find(old, call.next_ip32())?].clone();
            Some(StackMap { return_address, ..map.shifted(-(self.saves.frame_size as i32)) })
        });
        moved.collect()
    }

    fn spans(&self, offsets: &[u32], old: &[Span]) -> Vec<Span> {
        // The first is the prologue's, even if there is none.
        let (mut spans, mut last) = (Vec::from_iter(old.first().copied()), 0);
        for (line, &start) in self.lines.iter().zip(offsets) {
            let index = old.partition_point(|span| span.start <= line.origin) - 1;
            if std::mem::replace(&mut last, index) != index {
                spans.push(Span { start, ..old[index] });
            }
        }
        spans
    }
}
