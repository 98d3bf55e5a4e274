//! Reads the bytes that Cranelift has made back into a control-flow graph.
//!
//! They are the prologue, the blocks with each jump table just after its jump, and then the constants.

use std::ops::Range;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::CallConv;
use cranelift_entity::SecondaryMap;
use iced_x86::{Code as Opcode, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use super::code::{Block, Code, Exit, Inst, PAGE, Reference, is_call};
use super::effects::{Effects, Slot};
use super::locations::{CALLEE_SAVED, Locations, MAX_SLOTS};
use super::operands::{canonical, has_memory, immediate, register, two_registers};
use crate::backend::Program;
use crate::backend::compile::Compiled;
use crate::backend::stack_maps::StackMap;

/// Every call through a pointer is made to go through this, which holds no argument.
const CALL_TARGET: Register = Register::R11;

/// What the bytes were made from, and what Cranelift says of them.
pub struct Source<'a> {
    /// It has a stack slot, if only an empty one, which shows where the outgoing arguments end.
    pub function: &'a clif::Function,
    pub code: &'a CompiledCode,
    /// How often each of its blocks runs.
    pub counts: &'a SecondaryMap<clif::Block, f64>,
    pub program: &'a Program,
    pub is_small: bool,
}

impl Source<'_> {
    /// The instruction that the bytes at this offset were made of. Each has its own number for its tag.
    fn tagged_at(&self, offset: u32) -> Option<clif::Inst> {
        let ranges = self.code.buffer.get_srclocs_sorted();
        let range = ranges.get(ranges.partition_point(|range| range.end <= offset))?;
        (range.start <= offset && !range.loc.is_default()).then(|| clif::Inst::from_u32(range.loc.bits()))
    }
}

/// An instruction, and the offsets in its jump table.
struct Line {
    x86: Instruction,
    table: Vec<u32>,
}

/// `None` if the frame is of an unusual kind: one that is probed in a loop, or that a tail call resizes.
pub fn decode(compiled: &Compiled, source: &Source) -> Option<Code> {
    let frame_size = source.code.buffer.frame_layout()?.frame_to_fp_offset;
    let (mut lines, pool) = read_lines(compiled, source)?;
    let (probes, saves) = take_prologue(&mut lines, frame_size)?;
    let mut starts: Vec<u32> = lines.iter().flat_map(|line| targets(compiled, line)).collect();
    starts.sort_unstable();
    let locals = frame_size - 8 * saves as u32;
    let stack_maps = Vec::from_iter(compiled.stack_maps.iter().map(|map| map.clone().shifted(frame_size as i32)));
    let kept = Vec::from_iter(compiled.kept.values().map(|offset| frame_size.wrapping_add_signed(*offset)));
    let effects = Effects::new(find_slots(&lines, source, &kept, locals)?);
    let mut reader = Reader { compiled, source, stack_maps, effects };

    // Until all the blocks are known, an exit has offsets for its targets.
    let mut offsets = vec![lines.first()?.x86.ip32()];
    let (mut blocks, mut insts) =
        (vec![Block { exit: Exit::Jump(offsets[0] as usize), ..Block::default() }], Vec::new());
    let layout = &source.function.layout;
    let (mut counts, mut home) = (vec![layout.entry_block().map(|entry| source.counts[entry])], None);
    let mut is_cold = false;
    for (index, Line { x86, table }) in lines.iter().enumerate() {
        let next = lines.get(index + 1).map(|line| line.x86.ip32());
        let is_local = relocation_in(compiled, x86).is_none();
        let exit = match x86.flow_control() {
            FlowControl::ConditionalBranch => Some(Exit::Branch(*x86, [x86.near_branch64() as usize, next? as usize])),
            FlowControl::UnconditionalBranch if is_local => Some(Exit::Jump(x86.near_branch64() as usize)),
            FlowControl::IndirectBranch if !table.is_empty() => {
                Some(Exit::Table(table.iter().map(|&it| it as usize).collect()))
            }
            FlowControl::UnconditionalBranch | FlowControl::IndirectBranch | FlowControl::Return => {
                drop_epilogue(&mut insts, frame_size, saves)?;
                Some(Exit::Return)
            }
            FlowControl::Exception => Some(Exit::Trap),
            _ => None,
        };
        let tag = source.tagged_at(x86.ip32());
        // Only its tag says which registers a call reads.
        let is_tail_call = matches!(exit, Some(Exit::Return)) && x86.flow_control() != FlowControl::Return;
        if tag.is_none() && (is_call(x86) || is_tail_call) {
            return None;
        }
        home = tag.and_then(|inst| layout.inst_block(inst)).or(home);
        if let Some(target) = register(x86, 0).filter(|&it| is_call(x86) && it != CALL_TARGET) {
            let copy = two_registers(Opcode::Mov_r64_rm64, CALL_TARGET, target);
            insts.push(reader.effects.describe(copy, Reference::None, x86.ip32()));
        }
        if !matches!(exit, Some(Exit::Branch(..) | Exit::Jump(_))) {
            insts.push(reader.inst(x86, matches!(exit, Some(Exit::Return))));
        }
        let falls_into_label = next.filter(|next| starts.binary_search(next).is_ok());
        if let Some(exit) = exit.or(falls_into_label.map(|next| Exit::Jump(next as usize))) {
            // Cold blocks come last.
            is_cold |= home.is_some_and(|block| layout.is_cold(block));
            counts.push(home.take().map(|block| source.counts[block]));
            blocks.push(Block {
                insts: std::mem::take(&mut insts),
                exit,
                origin: x86.ip32(),
                is_cold,
                ..Block::default()
            });
            offsets.extend(next);
        }
    }
    for target in blocks.iter_mut().flat_map(Block::successors_mut) {
        *target = 1 + offsets.binary_search(&(*target as u32)).ok()?;
    }
    if !insts.is_empty() || !blocks.iter().all(keeps_the_frame) {
        return None;
    }
    let Reader { stack_maps, effects, .. } = reader;
    let mut code = Code { blocks, locals, stack_maps, kept, probes, pool, is_small: source.is_small, effects };
    super::counts::infer(&mut code, counts);
    Some(code)
}

/// The instructions, and where the constants lie.
fn read_lines(compiled: &Compiled, source: &Source) -> Option<(Vec<Line>, Range<u32>)> {
    let mut decoder = Decoder::new(64, &compiled.bytes, DecoderOptions::NONE);
    let (mut lines, mut pool) = (Vec::new(), compiled.bytes.len() as u32..compiled.bytes.len() as u32);
    let mut table_start = None;
    // Zeros pad the code up to the constants. They would be an addition of bytes, which Cranelift is never asked for.
    while decoder.position() < pool.start as usize && compiled.bytes[decoder.position()] != 0 {
        let (x86, mut table) = (Some(decoder.decode()).filter(|it| !it.is_invalid())?, Vec::new());
        if x86.is_ip_rel_memory_operand() && relocation_in(compiled, &x86).is_none() {
            let target = x86.ip_rel_memory_address() as u32;
            match x86.mnemonic() {
                Mnemonic::Lea => table_start = Some(target),
                _ => pool.start = pool.start.min(target),
            }
        }
        if let Some(start) = table_start.take_if(|start| *start == x86.next_ip32()) {
            // A table ends its block, and so ends the range of code that has its tag.
            let ranges = source.code.buffer.get_srclocs_sorted();
            let end = ranges.get(ranges.partition_point(|range| range.end <= start))?.end;
            let (entries, _) = compiled.bytes[start as usize..end as usize].as_chunks();
            table.extend(entries.iter().map(|&entry| start.wrapping_add(u32::from_le_bytes(entry))));
            decoder.set_position(end as usize).ok()?;
            decoder.set_ip(end.into());
        }
        lines.push(Line { x86, table });
    }
    table_start.is_none().then_some((lines, pool))
}

/// The index of the relocation that an instruction holds.
fn relocation_in(compiled: &Compiled, x86: &Instruction) -> Option<usize> {
    let index = compiled.relocations.partition_point(|it| it.offset < x86.ip32());
    compiled.relocations.get(index).filter(|it| it.offset < x86.next_ip32()).map(|_| index)
}

fn targets(compiled: &Compiled, line: &Line) -> impl Iterator<Item = u32> {
    let is_jump = matches!(line.x86.flow_control(), FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch);
    let direct = (is_jump && relocation_in(compiled, &line.x86).is_none()).then(|| line.x86.near_branch64() as u32);
    line.table.iter().copied().chain(direct)
}

fn adjusts_stack(x86: &Instruction, mnemonic: Mnemonic) -> Option<i64> {
    immediate(x86).filter(|_| x86.mnemonic() == mnemonic && register(x86, 0) == Some(Register::RSP))
}

fn is_copy(x86: &Instruction, to: Register, from: Register) -> bool {
    x86.mnemonic() == Mnemonic::Mov && (register(x86, 0), register(x86, 1)) == (Some(to), Some(from))
}

/// Whether it saves a register for the caller, or with `operand` 0, restores one.
fn moves_saved_register(x86: &Instruction, operand: u32) -> bool {
    x86.mnemonic() == Mnemonic::Mov
        && x86.memory_base() == Register::RSP
        && register(x86, operand).is_some_and(|it| CALLEE_SAVED.contains(&it))
}

/// Gives the stack probes, and the number of registers that are saved.
fn take_prologue(lines: &mut Vec<Line>, frame_size: u32) -> Option<(Vec<Instruction>, usize)> {
    let mut rest = lines.iter().map(|line| line.x86).peekable();
    rest.next_if(|it| it.code() == Opcode::Push_r64 && it.op0_register() == Register::RBP)?;
    rest.next_if(|it| is_copy(it, Register::RBP, Register::RSP))?;
    let mut probes = Vec::new();
    while frame_size >= PAGE && probes.last().is_none_or(|last| adjusts_stack(last, Mnemonic::Add).is_none()) {
        probes.push(rest.next_if(|it| it.flow_control() == FlowControl::Next)?);
    }
    if frame_size > 0 {
        rest.next_if(|it| adjusts_stack(it, Mnemonic::Sub) == Some(frame_size.into()))?;
    }
    // No argument is in such a register, so the body cannot start by storing one.
    let saves = std::iter::from_fn(|| rest.next_if(|it| moves_saved_register(it, 1))).count();
    let length = lines.len() - rest.count();
    lines.drain(..length);
    Some((probes, saves))
}

fn drop_epilogue(insts: &mut Vec<Inst>, frame_size: u32, saves: usize) -> Option<()> {
    insts.pop_if(|it| it.x86.code() == Opcode::Pop_r64 && it.x86.op0_register() == Register::RBP)?;
    insts.pop_if(|it| is_copy(&it.x86, Register::RSP, Register::RBP))?;
    if frame_size > 0 {
        insts.pop_if(|it| adjusts_stack(&it.x86, Mnemonic::Add) == Some(frame_size.into()))?;
    }
    (0..saves).try_for_each(|_| insts.pop_if(|it| moves_saved_register(&it.x86, 0)).map(drop))
}

/// Whether the two pointers are only used in addresses, but to take back the arguments that a callee has popped.
fn keeps_the_frame(block: &Block) -> bool {
    block.insts.iter().enumerate().all(|(index, inst)| {
        let mut operands = (0..inst.x86.op_count()).filter_map(|operand| register(&inst.x86, operand));
        let follows_call = index > 0 && is_call(&block.insts[index - 1].x86);
        (!inst.writes.meets(Locations::FRAME) && !operands.any(|it| Locations::of(it).meets(Locations::FRAME)))
            || (follows_call && adjusts_stack(&inst.x86, Mnemonic::Sub).is_some())
    })
}

/// The most used places in the frame that nothing can point to. They lie between the outgoing arguments and `end`.
fn find_slots(lines: &[Line], source: &Source, kept: &[u32], end: u32) -> Option<Vec<Slot>> {
    let layout = &source.code.buffer.frame_layout()?.stackslots;
    let declared = source.function.sized_stack_slots.iter();
    let declared: Vec<Slot> =
        declared.map(|(slot, data)| Slot { offset: layout[slot].offset, size: data.size }).collect();
    let holding = |offset: u32| {
        let index = declared.partition_point(|slot| slot.offset <= offset).checked_sub(1)?;
        (offset < declared[index].offset + declared[index].size).then_some(index)
    };
    let (mut escapes, mut accesses) = (vec![false; declared.len()], Vec::new());
    for x86 in lines.iter().map(|line| &line.x86).filter(|it| has_memory(it) && it.memory_base() == Register::RSP) {
        let offset = x86.memory_displacement32();
        if x86.mnemonic() != Mnemonic::Lea && x86.memory_index() == Register::None {
            accesses.push(Slot { offset, size: x86.memory_size().size() as u32 });
        } else if let Some(index) = holding(offset) {
            escapes[index] = true;
        }
    }
    kept.iter().filter_map(|&offset| holding(offset)).for_each(|index| escapes[index] = true);
    accesses.sort_unstable();
    let groups: Vec<(Slot, usize)> = accesses.chunk_by(|a, b| a == b).map(|same| (same[0], same.len())).collect();
    let (mut slots, mut reached) = (Vec::new(), 0);
    for (index, &(slot, uses)) in groups.iter().enumerate() {
        let slot_end = slot.offset.saturating_add(slot.size);
        let is_alone = reached <= slot.offset && groups.get(index + 1).is_none_or(|next| slot_end <= next.0.offset);
        let is_private = (declared.first()?.offset..end).contains(&slot.offset);
        if is_alone && is_private && holding(slot.offset).is_none_or(|index| !escapes[index]) {
            slots.push((std::cmp::Reverse(uses), slot));
        }
        reached = reached.max(slot_end);
    }
    slots.sort_unstable();
    let mut slots: Vec<Slot> = slots.into_iter().take(MAX_SLOTS).map(|(_, slot)| slot).collect();
    slots.sort_unstable();
    Some(slots)
}

struct Reader<'a> {
    compiled: &'a Compiled,
    source: &'a Source<'a>,
    stack_maps: Vec<StackMap>,
    effects: Effects,
}

impl Reader<'_> {
    fn inst(&mut self, original: &Instruction, leaves: bool) -> Inst {
        let (mut x86, relocation) = (canonical(*original), relocation_in(self.compiled, original));
        let reference = match relocation.map(|index| &self.compiled.relocations[index]) {
            // The addend takes off the distance from the field to the end of the instruction.
            Some(it) => Reference::Symbol(it.target, it.kind, it.addend as i32 + (x86.next_ip32() - it.offset) as i32),
            None if !x86.is_ip_rel_memory_operand() => Reference::None,
            None if x86.mnemonic() == Mnemonic::Lea => Reference::Table,
            None => Reference::Constant(x86.ip_rel_memory_address() as u32),
        };
        if x86.is_ip_rel_memory_operand() {
            x86.set_memory_displacement64(0);
        }
        if is_call(&x86) && register(&x86, 0).is_some() {
            x86.set_op0_register(CALL_TARGET);
        }
        let mut inst = self.effects.describe(x86, reference, original.ip32());
        if inst.is_control() {
            // In the place of the pushes and pops that the tables know of.
            (inst.reads, inst.writes) = (inst.reads - Locations::of(Register::RSP), Locations::MEMORY);
        }
        if x86.flow_control() == FlowControl::Return {
            inst.reads |= Locations::results(&self.source.function.signature);
        } else if leaves || is_call(&x86) {
            // Cranelift itself only calls `floor` and `ceil`.
            let dfg = &self.source.function.dfg;
            let signature = self.source.tagged_at(original.ip32()).and_then(|call| dfg.call_signature(call));
            let signature = signature.map(|it| &dfg.signatures[it]);
            inst.reads |=
                signature.map_or(Locations::of(Register::XMM0), Locations::arguments) | self.scanned_at(original);
            inst.writes = Locations::overwritten_by_call(signature.map_or(CallConv::SystemV, |it| it.call_conv));
        }
        inst
    }

    /// The slots that the collector may read during a call.
    fn scanned_at(&self, call: &Instruction) -> Locations {
        let found = StackMap::find(&self.stack_maps, call.next_ip32());
        let lists = found.into_iter().flat_map(|index| self.stack_maps[index].contents.iter().flatten());
        lists.fold(Locations::NONE, |all, ranges| all | self.effects.slots_in(ranges))
    }
}
