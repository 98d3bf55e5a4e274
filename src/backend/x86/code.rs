//! A function's machine code as a control-flow graph, without its prologue and epilogues.

use std::ops::Range;

use cranelift_codegen::binemit::Reloc;
use iced_x86::{Code as Opcode, FlowControl, Instruction, Mnemonic};
use smallvec::SmallVec;

use super::effects::Effects;
use super::locations::{CALLEE_SAVED, FIRST_SLOT, Locations};
use crate::backend::abi::Symbol;
use crate::backend::stack_maps::{StackMap, ranges_of};

/// A frame of this size is probed.
pub const PAGE: u32 = 4096;

pub struct Code {
    /// In the order that they lie in. The first is the entry, and nothing jumps to it.
    pub blocks: Vec<Block>,
    /// The bytes from the stack pointer up to the registers that are saved.
    pub locals: u32,
    /// By the return addresses in the original bytes, and with their offsets from the stack pointer.
    pub stack_maps: Vec<StackMap>,
    /// The offsets from the stack pointer of the words that a backtrace reads.
    pub kept: Vec<u32>,
    /// What touches each page of a large frame, before the stack pointer moves past it.
    pub probes: Vec<Instruction>,
    /// Where the constants lie in the original bytes.
    pub pool: Range<u32>,
    /// It is optimized for size.
    pub is_small: bool,
    pub effects: Effects,
}

#[derive(Clone, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// The offset of its last instruction in the original bytes.
    pub origin: u32,
    pub is_cold: bool,
    pub count: f64,
    /// Of each successor, unless there is just one.
    pub odds: SmallVec<[f64; 2]>,
}

/// Blocks are named by their indexes.
#[derive(Clone, Default)]
pub enum Exit {
    Jump(usize),
    /// A conditional jump, the block that it goes to, and the other.
    Branch(Instruction, [usize; 2]),
    /// The last instruction jumps through a table of these.
    Table(Vec<usize>),
    /// The last instruction is a `ret` or a tail call, and an epilogue belongs before it.
    Return,
    /// The last instruction stops the program.
    #[default]
    Trap,
}

#[derive(Clone, Copy)]
pub struct Inst {
    pub x86: Instruction,
    /// With whatever it writes only in part, or only sometimes.
    pub reads: Locations,
    pub writes: Locations,
    pub reference: Reference,
    /// Its offset in the original bytes, which leads to its place in the source and to its stack map.
    pub origin: u32,
    /// How many branches it has been moved past.
    pub times_sunk: u8,
}

/// What an operand that is relative to the instruction's own address stands for.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Reference {
    None,
    /// And an offset from it.
    Symbol(Symbol, Reloc, i32),
    /// By its offset in the original bytes.
    Constant(u32),
    /// That of the block's own exit.
    Table,
}

impl Code {
    /// For each block, its predecessor if only one edge leads to it.
    pub fn sole_predecessors(&self) -> Vec<Option<usize>> {
        let mut found = vec![(0, 0); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors().iter().for_each(|&next| found[next] = (found[next].0 + 1, index));
        }
        found.into_iter().map(|(edges, last)| (edges == 1).then_some(last)).collect()
    }

    pub fn predecessors(&self) -> Vec<SmallVec<[usize; 2]>> {
        let mut found = vec![SmallVec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors().iter().for_each(|&next| found[next].push(index));
        }
        found
    }

    /// For each block, the sources and counts of the edges to it.
    pub fn incoming(&self) -> Vec<SmallVec<[(usize, f64); 2]>> {
        let mut found = vec![SmallVec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.edges().for_each(|(next, odds)| found[next].push((index, block.count * odds)));
        }
        found
    }

    pub fn reverse_postorder(&self) -> Vec<usize> {
        let (mut order, mut is_seen, mut path) = (Vec::new(), vec![false; self.blocks.len()], vec![(0, 0)]);
        while let Some((block, edge)) = path.pop() {
            let Some(&next) = self.blocks[block].successors().get(edge) else {
                order.push(block);
                continue;
            };
            path.push((block, edge + 1));
            if !std::mem::replace(&mut is_seen[next], true) {
                path.push((next, 0));
            }
        }
        order.reverse();
        order
    }

    /// `order` is reverse postorder.
    pub fn has_cycles(&self, order: &[usize]) -> bool {
        let mut is_seen = vec![false; self.blocks.len()];
        order.iter().any(|&block| {
            is_seen[block] = true;
            self.blocks[block].successors().iter().any(|&next| is_seen[next])
        })
    }

    /// Puts instructions on the edges from one block to another, in a new block at the end.
    pub fn split_edge(&mut self, from: usize, to: usize, insts: Vec<Inst>) {
        let (between, source) = (self.blocks.len(), &self.blocks[from]);
        let (origin, is_cold, count) = (source.origin, source.is_cold || self.blocks[to].is_cold, source.count_to(to));
        self.blocks[from].redirect(to, between);
        self.blocks.push(Block { insts, exit: Exit::Jump(to), origin, is_cold, count, odds: SmallVec::new() });
    }

    /// Gives the offset of so many more bytes, unless the frame might then reach a page that is not probed.
    pub fn grow_locals(&mut self, bytes: u32) -> Option<u32> {
        let (bottom, largest) = (self.locals, self.locals + bytes + 8 * CALLEE_SAVED.len() as u32);
        (largest.next_multiple_of(16) / PAGE == bottom / PAGE).then(|| {
            self.locals += bytes;
            bottom
        })
    }

    fn stack_map_of(&self, call: &Inst) -> Option<usize> {
        StackMap::find(&self.stack_maps, call.x86.next_ip32()).filter(|_| is_call(&call.x86))
    }

    /// The slots in which the collector finds pointers while the instruction runs.
    pub fn roots_at(&self, inst: &Inst) -> Locations {
        let contents = self.stack_map_of(inst).and_then(|index| self.stack_maps[index].contents.as_ref());
        contents.map_or(Locations::NONE, |[roots, _]| self.effects.slots_in(roots))
    }

    /// Takes some slots out of a call's stack map, and puts others in.
    pub fn replace_roots(&mut self, call: &mut Inst, old: Locations, new: Locations) {
        let Some(index) = self.stack_map_of(call).filter(|_| call.reads.meets(old)) else { return };
        let Some([roots, _]) = &mut self.stack_maps[index].contents else { return };
        let offsets =
            |slots: Locations| Vec::from_iter(slots.iter().map(|it| self.effects.slots[it - FIRST_SLOT].offset as i32));
        let (gone, mut words) = (offsets(call.reads & old), offsets(new));
        words.extend(
            roots
                .iter()
                .flat_map(|&(start, size)| (start..start + size as i32).step_by(8))
                .filter(|it| !gone.contains(it)),
        );
        words.sort_unstable();
        *roots = ranges_of(&words);
        call.reads = (call.reads - old) | new;
    }

    /// Puts the blocks in this order, and drops those that it leaves out.
    pub fn reorder(&mut self, order: &[usize]) {
        let mut renumbered = vec![usize::MAX; self.blocks.len()];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new);
        self.blocks = order.iter().map(|&old| std::mem::take(&mut self.blocks[old])).collect();
        self.blocks.iter_mut().flat_map(Block::successors_mut).for_each(|next| *next = renumbered[*next]);
    }
}

impl Block {
    pub fn successors(&self) -> &[usize] {
        match &self.exit {
            Exit::Jump(next) => std::slice::from_ref(next),
            Exit::Branch(_, both) => both,
            Exit::Table(all) => all,
            Exit::Return | Exit::Trap => &[],
        }
    }

    /// Each successor with its odds.
    pub fn edges(&self) -> impl Iterator<Item = (usize, f64)> {
        let odds = if matches!(self.exit, Exit::Jump(_)) { &[1.0] } else { &self.odds[..] };
        self.successors().iter().copied().zip(odds.iter().copied())
    }

    pub fn distinct_successors(&self) -> Vec<usize> {
        let mut successors = self.successors().to_vec();
        successors.sort_unstable();
        successors.dedup();
        successors
    }

    pub fn redirect(&mut self, from: usize, to: usize) {
        self.successors_mut().iter_mut().filter(|next| **next == from).for_each(|next| *next = to);
    }

    pub fn count_to(&self, target: usize) -> f64 {
        self.edges().filter(|edge| edge.0 == target).map(|edge| self.count * edge.1).sum()
    }

    pub fn successors_mut(&mut self) -> &mut [usize] {
        match &mut self.exit {
            Exit::Jump(next) => std::slice::from_mut(next),
            Exit::Branch(_, both) => both,
            Exit::Table(all) => all,
            Exit::Return | Exit::Trap => &mut [],
        }
    }

    /// The flags that its branch tests.
    pub fn tested_flags(&self) -> Locations {
        match &self.exit {
            Exit::Branch(jump, _) => Locations::flags(jump.rflags_read()),
            _ => Locations::NONE,
        }
    }

    /// Removes the instructions that [`Inst::erase`] has left.
    pub fn sweep(&mut self) {
        self.insts.retain(|inst| inst.x86.code() != Opcode::Nopd);
    }
}

impl Inst {
    /// Whether all that it does is write registers, flags and slots.
    pub fn is_pure(&self) -> bool {
        !self.writes.meets(Locations::PINNED)
    }

    /// Whether it is a call or ends its block. What those read and write is not in their operands, so it is not
    /// rewritten like the others.
    pub fn is_control(&self) -> bool {
        self.x86.flow_control() != FlowControl::Next
    }

    pub fn mentions(&self, locations: Locations) -> bool {
        (self.reads | self.writes).meets(locations)
    }

    /// What is live before it, given what is after it.
    pub fn live_before(&self, after: Locations) -> Locations {
        (after - self.writes) | self.reads
    }

    /// Makes it do nothing, and leaves the other instructions their indexes.
    pub fn erase(&mut self) {
        (self.x86, self.reads, self.writes) = (Instruction::with(Opcode::Nopd), Locations::NONE, Locations::NONE);
    }
}

/// Whether it calls a function, and goes on afterwards.
pub fn is_call(x86: &Instruction) -> bool {
    x86.mnemonic() == Mnemonic::Call
}
