//! Gives a slot to each variable that needs one, and writes the code with its new moves, spills and reloads.

use cranelift_entity::SecondaryMap;
use iced_x86::{Code as Opcode, Instruction, Register};

use super::assign::{Action, Assigned, When};
use super::operands::{Place, put};
use super::{Class, Problem, Variable};
use crate::backend::x86::code::{Code, Exit, Inst, Reference};
use crate::backend::x86::effects::Slot;
use crate::backend::x86::locations::{FIRST_SLOT, Location, Locations, MAX_SLOTS, register_like};
use crate::backend::x86::operands::{Address, copy, register, two_registers};

#[derive(Clone, Copy, Default)]
struct Spill {
    /// Something reads it from its slot.
    is_needed: bool,
    /// How often it would be stored, by each [`When`].
    stores: [f64; 2],
    slot: Option<Location>,
}

struct Writer<'a> {
    problem: &'a Problem,
    code: &'a mut Code,
    spills: SecondaryMap<Variable, Spill>,
}

/// Leaves the code as it is if the slots would be too many.
pub(super) fn apply(problem: &Problem, assigned: Vec<Assigned>, code: &mut Code) {
    let mut writer = Writer { problem, spills: count_stores(&assigned, code), code };
    if writer.give_slots().is_none() {
        return;
    }
    for (index, Assigned { actions, on_edges }) in assigned.into_iter().enumerate() {
        writer.code.blocks[index].insts = writer.write(actions);
        for (next, actions) in on_edges {
            let insts = writer.write(actions);
            match writer.code.blocks[index].exit {
                Exit::Jump(_) => writer.code.blocks[index].insts.extend(insts),
                _ if insts.is_empty() => {}
                _ => writer.code.split_edge(index, next, insts),
            }
        }
    }
}

fn count_stores(assigned: &[Assigned], code: &Code) -> SecondaryMap<Variable, Spill> {
    let mut spills: SecondaryMap<Variable, Spill> = SecondaryMap::new();
    for (Assigned { actions, on_edges }, block) in assigned.iter().zip(&code.blocks) {
        let on_edges = on_edges.iter().map(|(next, actions)| (actions, block.count_to(*next)));
        for (actions, count) in on_edges.chain([(actions, block.count)]) {
            for (action, _) in actions {
                match *action {
                    Action::Run(_, ref roots) => roots.iter().for_each(|&root| spills[root].is_needed = true),
                    Action::Load(_, variable) => spills[variable].is_needed = true,
                    Action::Store(_, variable, when) => spills[variable].stores[when as usize] += count,
                    Action::Move(..) | Action::Swap(..) => {}
                }
            }
        }
    }
    spills
}

impl Writer<'_> {
    /// Colours the variables with the slots that were freed, and then with new ones at the top of the frame.
    fn give_slots(&mut self) -> Option<()> {
        let (known, size) = (self.code.effects.slots.len(), self.problem.class.slot_size());
        let (mut slots, mut added) = (self.problem.slots, 0);
        for variable in self.spills.keys() {
            if !self.spills[variable].is_needed || self.problem.constants[variable].is_some() {
                continue;
            }
            let taken = self.problem.interference[variable].iter().filter_map(|&other| self.spills[other].slot);
            let slot = taken.fold(slots, |free, it| free - Locations::only(it)).iter().next().unwrap_or_else(|| {
                added += 1;
                FIRST_SLOT + known + added - 1
            });
            if known + added > MAX_SLOTS {
                return None;
            }
            slots |= Locations::only(slot);
            self.spills[variable].slot = Some(slot);
        }
        let bottom = self.code.grow_locals(added as u32 * size)?;
        self.code.effects.slots.extend((0..added as u32).map(|index| Slot { offset: bottom + index * size, size }));
        Some(())
    }

    fn slot_of(&self, variable: Variable) -> Location {
        self.spills[variable].slot.expect("what is loaded has a slot")
    }

    fn write(&mut self, actions: Vec<(Action, u32)>) -> Vec<Inst> {
        let mut insts: Vec<Inst> = Vec::with_capacity(actions.len());
        for (action, origin) in actions {
            if let Action::Load(to, variable) = action
                && let Some(Inst { mut x86, reference, .. }) = self.problem.constants[variable]
            {
                for operand in
                    (0..x86.op_count() as u8).filter(|&it| register(&x86, it.into()).is_some()).collect::<Vec<_>>()
                {
                    put(&mut x86, Place::Operand(operand), to);
                }
                insts.push(self.code.effects.describe(x86, reference, origin));
                continue;
            }
            let Action::Run(mut inst, roots) = action else {
                for x86 in self.moves(&action) {
                    insts.push(self.code.effects.describe(x86, Reference::None, origin));
                }
                continue;
            };
            if inst.is_control() {
                let roots = roots.iter().fold(Locations::NONE, |all, &root| all | Locations::only(self.slot_of(root)));
                self.code.replace_roots(&mut inst, self.problem.slots, roots);
            } else if inst.mentions(self.problem.class.registers()) {
                let renamed = inst.x86;
                self.code.effects.replace(&mut inst, renamed);
            }
            // What takes back the arguments that a callee has popped must come before any use of a slot.
            let follows_call = insts.iter().rposition(Inst::is_control).filter(|_| inst.writes.meets(Locations::FRAME));
            insts.insert(follows_call.map_or(insts.len(), |call| call + 1), inst);
        }
        insts
    }

    /// None of them touches the flags.
    fn moves(&self, action: &Action) -> smallvec::SmallVec<[Instruction; 1]> {
        let (model, load, store) = match self.problem.class {
            Class::Integer => (Register::RAX, Opcode::Mov_r64_rm64, Opcode::Mov_rm64_r64),
            Class::Vector => (Register::XMM0, Opcode::Movups_xmm_xmmm128, Opcode::Movups_xmmm128_xmm),
        };
        let named = |location| register_like(model, location);
        let home =
            |it| Address::at(Register::RSP, self.code.effects.slots[self.slot_of(it) - FIRST_SLOT].offset.into());
        match *action {
            Action::Move(to, from) if to != from => [copy(to, from)].into(),
            Action::Swap(a, b) if self.problem.class == Class::Integer => {
                [two_registers(Opcode::Xchg_rm64_r64, named(a), named(b))].into()
            }
            Action::Swap(a, b) => {
                let xor = |(to, from)| two_registers(Opcode::Xorps_xmm_xmmm128, named(to), named(from));
                [(a, b), (b, a), (a, b)].into_iter().map(xor).collect()
            }
            Action::Load(to, variable) => [home(variable).load(load, named(to))].into(),
            Action::Store(from, variable, when) => {
                let Spill { slot, stores: [when_written, when_needed], .. } = self.spills[variable];
                let chosen = if when_written < when_needed { When::Written } else { When::Needed };
                let x86 = || home(variable).put_in(two_registers(store, Register::None, named(from)), 0);
                (slot.is_some() && when == chosen).then(x86).into_iter().collect()
            }
            Action::Move(..) | Action::Run(..) => Default::default(),
        }
    }
}
