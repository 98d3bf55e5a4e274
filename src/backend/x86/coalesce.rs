//! Coalescing: a value that ends in a move is computed in the register that it is moved to.
//!
//! ```text
//! lea r11, [r8+1]               lea r8, [r8+1]
//! cmp r11, r9           =>      cmp r8, r9
//! mov r8, r11
//! ```
//!
//! Sound because nothing else uses or writes the destination from the value's definition to the move (Chaitin, 1982). The
//! search goes back through blocks that have one way in. A path that leaves on the way, and needs the value where it was,
//! gets a move of its own, if it is the rarer path.

use smallvec::SmallVec;

use super::code::{Code, Exit, Inst, Reference};
use super::liveness::Liveness;
use super::locations::{FIRST_SLOT, Location, Locations};
use super::operands::copy;

/// How many instructions and blocks the search for a definition passes.
const LOOK_BACK: usize = 48;

struct Coalescer<'a> {
    code: &'a mut Code,
    liveness: Liveness,
    predecessors: Vec<Option<usize>>,
}

/// What has to change for one move to go.
#[derive(Default)]
struct Renaming {
    /// Each with its block and index.
    insts: Vec<(usize, usize, Inst)>,
    /// The blocks at whose start the value is in the other register from then on.
    crossed: SmallVec<[usize; 4]>,
    /// Those of them that start by moving it back.
    exits: SmallVec<[usize; 4]>,
}

pub fn run(code: &mut Code) {
    let mut coalescer = Coalescer { liveness: Liveness::new(code), predecessors: code.sole_predecessors(), code };
    for block in 0..coalescer.code.blocks.len() {
        let mut live = coalescer.liveness.at_end(&coalescer.code.blocks[block]);
        for index in (0..coalescer.code.blocks[block].insts.len()).rev() {
            if let Some((to, from)) = coalescer.code.effects.as_move(&coalescer.code.blocks[block].insts[index].x86)
                && to.max(from) < FIRST_SLOT
                && !live.contains(from)
                && let Some(renaming) = coalescer.plan(block, index, to, from)
            {
                coalescer.code.blocks[block].insts[index].erase();
                coalescer.apply(renaming, to, from);
            }
            live = coalescer.code.blocks[block].insts[index].live_before(live);
        }
        coalescer.code.blocks[block].sweep();
    }
}

impl Coalescer<'_> {
    fn plan(&mut self, mut block: usize, mut index: usize, to: Location, from: Location) -> Option<Renaming> {
        let Code { blocks, effects, .. } = &mut *self.code;
        let start = block;
        let is_latch = !blocks[start].is_cold && blocks[start].successors().iter().any(|&next| next <= start);
        let mut renaming = Renaming::default();
        for _ in 0..LOOK_BACK {
            if index == 0 {
                let earlier = self.predecessors[block].filter(|&earlier| earlier < block)?;
                for &other in blocks[earlier].successors().iter().filter(|&&other| other != block) {
                    let live = self.liveness.live_in[other];
                    let is_rarer = is_latch || (blocks[other].is_cold && !blocks[start].is_cold);
                    if live.contains(to) || (live.contains(from) && !(is_rarer && self.predecessors[other].is_some())) {
                        return None;
                    }
                    if live.contains(from) {
                        renaming.exits.push(other);
                    }
                }
                renaming.crossed.push(block);
                (block, index) = (earlier, blocks[earlier].insts.len());
                continue;
            }
            index -= 1;
            let mut inst = blocks[block].insts[index];
            let defines = inst.writes.contains(from) && !inst.reads.contains(from);
            if inst.writes.contains(to) || (inst.reads.contains(to) && !defines) {
                return None;
            }
            if inst.mentions(Locations::only(from)) {
                let x86 = effects.substitute(&inst, from, to, false)?;
                effects.replace(&mut inst, x86);
                if inst.mentions(Locations::only(from)) {
                    return None;
                }
                renaming.insts.push((block, index, inst));
            }
            if defines {
                return Some(renaming);
            }
        }
        None
    }

    fn apply(&mut self, renaming: Renaming, to: Location, from: Location) {
        for (block, index, inst) in renaming.insts {
            self.code.blocks[block].insts[index] = inst;
        }
        for &block in renaming.crossed.iter().chain(&renaming.exits) {
            let live = &mut self.liveness.live_in[block];
            *live = (*live - Locations::only(from)) | Locations::only(to);
        }
        for block in renaming.exits {
            let block = &mut self.code.blocks[block];
            block.insts.insert(0, self.code.effects.describe(copy(from, to), Reference::None, block.origin));
        }
    }
}

/// Makes a loop's exit take a value from where the latch has moved it to, so that the original ends in that move.
///
/// ```text
/// mov r8, r11                 mov r8, r11
/// jl  head            =>      jl  head
///                             mov r11, r8
/// ```
pub fn free_latch_sources(code: &mut Code) {
    let (liveness, predecessors) = (Liveness::new(code), code.sole_predecessors());
    for latch in 0..code.blocks.len() {
        let Exit::Branch(_, sides) = code.blocks[latch].exit else { continue };
        let (header, exit) = (sides[0].min(sides[1]), sides[0].max(sides[1]));
        if header > latch || exit <= latch || predecessors[exit].is_none() || code.blocks[latch].is_cold {
            continue;
        }
        let (mut later, mut moves_back) = (Locations::NONE, Vec::new());
        for inst in code.blocks[latch].insts.iter().rev() {
            let Some((to, from)) = code.effects.as_move(&inst.x86).filter(|it| it.0.max(it.1) < FIRST_SLOT) else {
                break;
            };
            let only_exit_needs = liveness.live_in[exit].contains(from) && !liveness.live_in[header].contains(from);
            if only_exit_needs && !later.contains(to) && !later.contains(from) {
                moves_back.push(code.effects.describe(copy(from, to), Reference::None, inst.origin));
            }
            later |= inst.reads | inst.writes;
        }
        code.blocks[exit].insts.splice(..0, moves_back);
    }
}
