//! Chooses the pieces: runs of blocks, in an order that keeps each loop together.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;

use crate::analysis::inst_size;
use crate::ir::{Binary, Block, BlockData, Builder, Cfg, Edge, Flow, Function, Inst, Loops, Terminator};

/// A switch that is too wide for one piece becomes switches of about this many cases, each of which fits in a piece
/// together with its arms.
const NARROW_CASES: usize = 64;

pub struct Cuts {
    pub cfg: Arc<Cfg>,
    /// Every block is in one, but for the function's entry, which only jumps to the first block of the first.
    pub pieces: Vec<Piece>,
    /// Each block's piece, and its index among that piece's blocks.
    pub places: SecondaryMap<Block, Option<(u32, u32)>>,
    /// For a block that other pieces lead to, its index among its piece's doors.
    pub doors: SecondaryMap<Block, Option<u32>>,
}

#[derive(Default)]
pub struct Piece {
    pub blocks: Vec<Block>,
    /// The blocks that other pieces lead to, and how often they do.
    pub doors: Vec<(Block, f64)>,
}

/// Counters take no room in the inliner's eyes, but they do in the register allocator's.
fn inst_weight(inst: &Inst) -> u32 {
    inst_size(inst).max(1)
}

pub fn weight(data: &BlockData) -> u32 {
    data.insts.iter().map(inst_weight).sum::<u32>() + (data.params.len() + data.terminator.edges.len().max(1)) as u32
}

impl Cuts {
    /// A piece ends once it has `size` instructions, but never inside a loop of no more than `whole_loop`.
    pub fn make(function: &mut Function, size: u32, whole_loop: u32) -> Cuts {
        function.detach_entry();
        let counts = function.block_counts();
        for block in function.blocks.keys() {
            narrow_switch(function, block, size as usize);
            shorten_block(function, block, size, counts[block]);
        }
        let cfg = function.cfg();
        let pieces = group(function, &cfg, cfg.loops(), size, whole_loop);
        let mut cuts = Cuts { cfg, pieces, places: SecondaryMap::new(), doors: SecondaryMap::new() };
        for (number, piece) in (0..).zip(&cuts.pieces) {
            (0..).zip(&piece.blocks).for_each(|(index, &block)| cuts.places[block] = Some((number, index)));
        }
        cuts.find_doors(function);
        cuts
    }

    pub fn piece_of(&self, block: Block) -> Option<u32> {
        self.places[block].map(|(piece, _)| piece)
    }

    fn find_doors(&mut self, function: &Function) {
        for &from in self.cfg.order() {
            for edge in &function.blocks[from].terminator.edges {
                let Some(piece) = self.piece_of(edge.target).filter(|&to| Some(to) != self.piece_of(from)) else {
                    continue;
                };
                let doors = &mut self.pieces[piece as usize].doors;
                let door = *self.doors[edge.target].get_or_insert_with(|| {
                    doors.push((edge.target, 0.0));
                    doors.len() as u32 - 1
                });
                doors[door as usize].1 += edge.count;
            }
        }
    }
}

fn group(function: &Function, cfg: &Cfg, loops: &Loops, size: u32, whole_loop: u32) -> Vec<Piece> {
    let outer = |block: Block| loops.around(block).find(|&header| header != block);
    // What lies directly in each loop, last first, where a header stands for its whole loop.
    let mut inside: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    let mut weights: SecondaryMap<Block, u32> = SecondaryMap::new();
    let mut pending = Vec::new();
    for &block in cfg.order()[1..].iter().rev() {
        weights[block] += weight(&function.blocks[block]);
        match outer(block) {
            Some(header) => {
                inside[header].push(block);
                weights[header] += weights[block];
            }
            None => pending.push(block),
        }
    }
    let (mut pieces, mut piece, mut filled) = (Vec::new(), Piece::default(), 0);
    while let Some(block) = pending.pop() {
        if filled >= size && outer(block).is_none_or(|header| weights[header] > whole_loop) {
            pieces.push(std::mem::take(&mut piece));
            filled = 0;
        }
        piece.blocks.push(block);
        filled += weight(&function.blocks[block]);
        pending.extend(&inside[block]);
    }
    pieces.push(piece);
    pieces
}

/// Makes a chain of a block that is too long for one piece, from its end, so that each instruction moves once.
fn shorten_block(function: &mut Function, block: Block, size: u32, count: f64) {
    let mut filled = 0;
    for index in (1..function.blocks[block].insts.len()).rev() {
        filled += inst_weight(&function.blocks[block].insts[index]);
        if filled >= size {
            let rest = function.split_block(block, index);
            function.blocks[block].terminator = Terminator::jump(Edge::new(rest, &[]).with_count(count));
            filled = 0;
        }
    }
}

/// Puts a binary search in the place of a switch with more than `limit` cases, with narrow switches as its leaves.
fn narrow_switch(function: &mut Function, block: Block, limit: usize) {
    let terminator = &mut function.blocks[block].terminator;
    if !matches!(&terminator.flow, Flow::Switch(cases) if cases.len() > limit) {
        return;
    }
    let Terminator { flow: Flow::Switch(cases), args, mut edges, pos, .. } = std::mem::take(terminator) else { return };
    let default = edges.pop().expect("a switch has a default");
    let (missed_by_each, otherwise) = (default.count / cases.len() as f64, function.add_block(&[]));
    function.blocks[otherwise].terminator = Terminator::jump(default);
    let cases: Vec<(i64, Edge)> = cases.into_iter().zip(edges).collect();
    let mut pending = vec![(block, &cases[..])];
    while let Some((block, cases)) = pending.pop() {
        let mut builder = Builder::new(function, block, pos);
        if cases.len() <= NARROW_CASES.min(limit) {
            let missed = Edge::new(otherwise, &[]).with_count(missed_by_each * cases.len() as f64);
            builder.terminate(Terminator::switch(args[0], cases.to_vec(), missed, pos));
            continue;
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let is_low = builder.binary_int(Binary::Lt, args[0], high[0].0);
        let [low, high] = [low, high].map(|half| {
            let next = builder.function.add_block(&[]);
            pending.push((next, half));
            Edge::new(next, &[]).with_count(half.iter().map(|(_, edge)| edge.count + missed_by_each).sum())
        });
        builder.branch(is_low, low, high);
    }
}
