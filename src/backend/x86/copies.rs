//! Copy propagation, over registers and slots alike.
//!
//! ```text
//! mov r13, [rsp+40]               mov r13, [rsp+40]
//! mov rdi, [r13]          =>      mov rdi, [r13]
//! mov r9, [rsp+40]                mov r9, r13             now dead
//! mov [r9], rax                   mov [r13], rax
//! mov [rsp+40], r9
//! ```
//!
//! A forward analysis finds the locations that hold the same bits on every path (Kildall, 1973). A move between two of
//! them goes, a load becomes a move from a register that has the value, and a use of a copy becomes one of its original.

use iced_x86::{Code as Opcode, Mnemonic};
use rustc_hash::FxHashMap;

use super::code::{Code, Inst, Reference};
use super::effects::Effects;
use super::locations::{FIRST_SLOT, FIRST_VECTOR, Location, Locations, MAX_SLOTS, location};
use super::operands::{copy, is_move, register};
use crate::backend::abi::Symbol;

const LOCATIONS: usize = FIRST_SLOT + MAX_SLOTS;

/// Locations with the same number hold the same bits. Between blocks, a number is the lowest location that has it,
/// unless it stands for a constant.
type Number = u32;
const FIRST_CONSTANT: Number = 1 << 31;

/// What takes a long instruction, or a load, to put in a register.
#[derive(PartialEq, Eq, Hash)]
enum Constant {
    Address(Symbol, i32),
    Pooled(u32),
    Wide(u64),
}

/// What an instruction does to the numbers.
#[derive(Clone, Copy)]
enum Step {
    Move(Location, Location),
    Constant(Location, Number),
    Overwrite(Locations),
}

#[derive(Clone, PartialEq)]
struct State {
    numbers: Vec<Number>,
    /// The registers that were last written by a move from another register, which may become dead.
    copies: Locations,
}

pub fn propagate(code: &mut Code) {
    let steps = steps_of(code);
    let starts = analyze(code, &steps);
    for ((block, steps), start) in code.blocks.iter_mut().zip(steps).zip(starts) {
        let Some(mut state) = start else { continue };
        let mut fresh = LOCATIONS as Number;
        for (inst, step) in block.insts.iter_mut().zip(steps) {
            state.rewrite(inst, step, &mut code.effects);
            state.apply(step, &mut fresh);
            if let Some((to, from)) = code.effects.as_move(&inst.x86)
                && to.max(from) < FIRST_SLOT
            {
                state.copies |= Locations::only(to);
            }
        }
        block.sweep();
    }
}

/// For each instruction of each block: if it is a move, the locations that then hold what it has moved.
pub fn equal_after_moves(code: &Code) -> Vec<Vec<Locations>> {
    let steps = steps_of(code);
    let in_block = |(start, steps): (Option<State>, &Vec<Step>)| {
        let (mut state, mut fresh) = (start.expect("every block is reached"), LOCATIONS as Number);
        let equal_after = |&step: &Step| {
            state.apply(step, &mut fresh);
            let Step::Move(to, _) = step else { return Locations::NONE };
            let equal = (0..state.numbers.len()).filter(|&it| state.numbers[it] == state.numbers[to]);
            equal.fold(Locations::NONE, |all, it| all | Locations::only(it))
        };
        steps.iter().map(equal_after).collect()
    };
    analyze(code, &steps).into_iter().zip(&steps).map(in_block).collect()
}

fn steps_of(code: &Code) -> Vec<Vec<Step>> {
    let mut constants = FxHashMap::default();
    let mut of_block = |insts: &[Inst]| insts.iter().map(|inst| step_of(inst, &code.effects, &mut constants)).collect();
    code.blocks.iter().map(|block| of_block(&block.insts)).collect()
}

fn step_of(inst: &Inst, effects: &Effects, constants: &mut FxHashMap<Constant, Number>) -> Step {
    if let Some((to, from)) = effects.as_move(&inst.x86) {
        return Step::Move(to, from);
    }
    let constant = match inst.reference {
        Reference::Symbol(symbol, _, offset) if inst.x86.mnemonic() == Mnemonic::Lea => {
            Constant::Address(symbol, offset)
        }
        Reference::Constant(offset) if is_move(&inst.x86) && inst.x86.op0_register().is_xmm() => {
            Constant::Pooled(offset)
        }
        _ if inst.x86.code() == Opcode::Mov_r64_imm64 => Constant::Wide(inst.x86.immediate64()),
        _ => return Step::Overwrite(inst.writes - Locations::FLAGS - Locations::MEMORY),
    };
    let (to, next) = (register(&inst.x86, 0).and_then(location), FIRST_CONSTANT + constants.len() as Number);
    Step::Constant(to.expect("a constant goes to a register"), *constants.entry(constant).or_insert(next))
}

/// The state at the start of each block. It starts from the best case, so that what holds round a loop is found.
fn analyze(code: &Code, steps: &[Vec<Step>]) -> Vec<Option<State>> {
    let count = FIRST_SLOT + code.effects.slots.len();
    let mut starts: Vec<Option<State>> = vec![None; code.blocks.len()];
    starts[0] = Some(State { numbers: (0..count as Number).collect(), copies: Locations::NONE });
    let mut pending = std::collections::BTreeSet::from([0]);
    let mut state = State { numbers: Vec::new(), copies: Locations::NONE };
    while let Some(block) = pending.pop_first() {
        let start = starts[block].as_ref().expect("a pending block has been reached");
        state.numbers.clone_from(&start.numbers);
        state.copies = start.copies;
        let mut fresh = LOCATIONS as Number;
        steps[block].iter().for_each(|&step| state.apply(step, &mut fresh));
        state.renumber(fresh);
        for &next in code.blocks[block].successors() {
            let has_changed = match &mut starts[next] {
                Some(known) => known.meet(&state),
                unreached => unreached.insert(state.clone()) == &state,
            };
            if has_changed && !code.blocks[next].successors().is_empty() {
                pending.insert(next);
            }
        }
    }
    starts
}

impl State {
    fn apply(&mut self, step: Step, fresh: &mut Number) {
        match step {
            Step::Move(to, from) if self.numbers[to] == self.numbers[from] => {}
            Step::Move(to, from) => {
                self.numbers[to] = self.numbers[from];
                self.copies -= Locations::only(to);
                if to.max(from) < FIRST_SLOT {
                    self.copies |= Locations::only(to);
                    // A copy stands for an original that has been overwritten.
                    if self.holders(self.numbers[from], from).all(|it| self.copies.contains(it)) {
                        self.copies -= Locations::only(from);
                    }
                }
            }
            Step::Constant(to, number) => {
                self.numbers[to] = number;
                self.copies -= Locations::only(to);
            }
            Step::Overwrite(written) => {
                self.copies -= written;
                for location in written.iter() {
                    self.numbers[location] = *fresh;
                    *fresh += 1;
                }
            }
        }
    }

    /// Gives each group the number of its lowest location. All the numbers are below `end`, but for constants.
    fn renumber(&mut self, end: Number) {
        let mut lowest: smallvec::SmallVec<[u8; 512]> = smallvec::smallvec![u8::MAX; end as usize];
        for (location, number) in self.numbers.iter_mut().enumerate().filter(|it| *it.1 < FIRST_CONSTANT) {
            let first = &mut lowest[*number as usize];
            *first = (*first).min(location as u8);
            *number = Number::from(*first);
        }
    }

    /// Keeps together only the locations that are together in both. Says whether that changed anything.
    fn meet(&mut self, other: &State) -> bool {
        let mut changed = !(self.copies - other.copies).is_empty();
        self.copies = self.copies & other.copies;
        // Downwards, so that the lower locations still have their old numbers.
        for location in (0..self.numbers.len()).rev() {
            let pair = |at: Location| (self.numbers[at], other.numbers[at]);
            let (ours, theirs) = pair(location);
            if ours != theirs && ours != location as Number {
                let lowest = (0..location).find(|&lower| pair(lower) == (ours, theirs)).unwrap_or(location) as Number;
                changed |= std::mem::replace(&mut self.numbers[location], lowest) != lowest;
            }
        }
        changed
    }

    /// The registers of the same class as `register` that hold this number.
    fn holders(&self, number: Number, register: Location) -> impl Iterator<Item = Location> {
        let class = if register < FIRST_VECTOR { 0..FIRST_VECTOR } else { FIRST_VECTOR..FIRST_SLOT };
        class.filter(move |&it| self.numbers[it] == number)
    }

    fn rewrite(&self, inst: &mut Inst, step: Step, effects: &mut Effects) {
        let assigned = match step {
            Step::Move(to, from) => Some((to, self.numbers[from])),
            Step::Constant(to, number) => Some((to, number)),
            Step::Overwrite(_) => None,
        };
        if let Some((to, number)) = assigned {
            if self.numbers[to] == number {
                return inst.erase();
            }
            let is_copy = matches!(step, Step::Move(_, from) if from < FIRST_SLOT);
            if let Some(holder) = self.holders(number, to).next().filter(|_| to < FIRST_SLOT && !is_copy) {
                effects.replace(inst, copy(to, holder));
            }
        }
        for used in (inst.reads & self.copies).iter() {
            if let Some(original) = self.holders(self.numbers[used], used).find(|&it| !self.copies.contains(it))
                && let Some(x86) = effects.substitute(inst, used, original, true)
            {
                effects.replace(inst, x86);
            }
        }
    }
}
