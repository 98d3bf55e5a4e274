//! Finds the two arms of a branch, and lines them up as one run of instructions.

use rustc_hash::FxHashMap;

use crate::analysis::is_always_safe;
use crate::decide::Machine;
use crate::ir::{Binary, Block, Cfg, Edge, Flow, Function, Inst, Op, Type, Unary, Value};

/// How far back from a branch its test, and the value that a store replaces, are looked for.
const LOOK_BACK: usize = 32;

/// One way from the branch to where the two meet.
struct Arm {
    insts: Vec<Inst>,
    edge: Edge,
}

pub enum Piece {
    /// Of the arm with this index alone, and harmless if the other is taken.
    One(usize, Inst),
    /// Each arm's own. They differ at most in their positions and in the value that they store.
    Both([Inst; 2]),
}

pub struct Merged {
    pub pieces: Vec<Piece>,
    pub edges: [Edge; 2],
}

impl Merged {
    /// `None` if the arms do not meet, or one does something that the other does not.
    pub fn new(function: &Function, cfg: &Cfg, block: Block, max_size: u32, is_measured: bool) -> Option<Merged> {
        let edges = &function.blocks[block].terminator.edges;
        let mut arms = [0, 1].map(|edge| Arm::new(function, cfg, &edges[edge], max_size));
        if arms[0].edge.target != arms[1].edge.target {
            return None;
        }
        // Storing in every iteration is a loss if the branch is well predicted, so a guess is not enough.
        if is_measured {
            store_back(function, block, &mut arms);
        }
        line_up(function, arms)
    }

    /// The pairs of values that need a select.
    pub fn choices(&self) -> impl Iterator<Item = (Value, Value)> {
        let operands = self.pieces.iter().filter_map(|piece| match piece {
            Piece::Both([first, second]) => Some((&first.args, &second.args)),
            Piece::One(..) => None,
        });
        let lists = operands.chain([(&self.edges[0].args, &self.edges[1].args)]);
        lists.flat_map(|(first, second)| first.iter().copied().zip(second.iter().copied())).filter(|(a, b)| a != b)
    }

    /// The instructions that only some runs needed. `None` if there is nothing to choose, or it is not worth a guess.
    pub fn cost(&self, function: &Function, machine: &Machine, block: Block, knows_misses: bool) -> Option<u32> {
        let extra = |piece: &Piece| match piece {
            // A select of floats that this pass has left as such is a single instruction.
            Piece::One(_, Inst { op: Op::Select, .. }) => 1,
            Piece::One(_, inst) => inst.args.first().map_or(0, |&arg| machine.cost(inst.op, function.ty(arg))),
            Piece::Both(_) => 0,
        };
        let select = |(a, b)| match needs_bits(function, machine, block, a, b) {
            true => (knows_misses || (has_measured_odds(function, block) && !self.updates_float(function)))
                .then(|| machine.cost(Op::Select, Type::Float)),
            false => Some(1),
        };
        // A branch whose arms differ only in profile counters is most often a coroutine's first step, and so well
        // predicted.
        let selects = self.choices().map(select).sum::<Option<u32>>().filter(|&selects| selects > 0)?;
        Some(self.pieces.iter().map(extra).sum::<u32>() + selects)
    }

    /// Whether an arm computes from a float that a loop may carry. Every iteration would then wait for the trip through the
    /// integer registers, and odds do not show that the branch is mispredicted.
    fn updates_float(&self, function: &Function) -> bool {
        let is_param = |value: &Value| function.blocks.values().skip(1).any(|block| block.params.contains(value));
        let operands =
            self.pieces.iter().flat_map(|it| if let Piece::One(_, inst) = it { &inst.args[..] } else { &[] });
        operands.filter(|&&operand| function.ty(operand) == Type::Float).any(is_param)
    }
}

pub fn has_measured_odds(function: &Function, block: Block) -> bool {
    function.measured && !function.blocks[block].terminator.guessed
}

/// Whether the block's branch chooses between floats as neither `min` nor `max` does, on a machine that has no such
/// select. It is then done on their bits.
pub fn needs_bits(function: &Function, machine: &Machine, block: Block, a: Value, b: Value) -> bool {
    let data = &function.blocks[block];
    let test = data.insts.iter().rev().take(LOOK_BACK).find(|inst| inst.results == data.terminator.args);
    let compares_them =
        |test: &Inst| test.op == Op::Binary(Binary::FLt) && [[a, b], [b, a]].iter().any(|it| test.args[..] == *it);
    function.ty(a) == Type::Float && !machine.has_float_select && !test.is_some_and(compares_them)
}

impl Arm {
    fn new(function: &Function, cfg: &Cfg, edge: &Edge, max_size: u32) -> Arm {
        let data = &function.blocks[edge.target];
        let can_be_shared = |op| matches!(op, Op::Check(_) | Op::Load(_) | Op::Get(_)) || is_store(op);
        let is_arm = cfg.incoming(edge.target).len() == 1
            && data.params.is_empty()
            && data.terminator.flow == Flow::Jump
            && data.insts.len() <= 2 * max_size as usize
            && data.insts.iter().all(|inst| is_harmless(function, inst) || can_be_shared(inst.op));
        match is_arm {
            true => Arm { insts: data.insts.clone(), edge: data.terminator.edges[0].clone() },
            false => Arm { insts: Vec::new(), edge: edge.clone() },
        }
    }
}

fn is_harmless(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => false,
        op => op == Op::Count || is_always_safe(function, inst),
    }
}

fn is_store(op: Op) -> bool {
    matches!(op, Op::Store(_) | Op::Set(_))
}

/// The operands, without the value of a store.
fn place(inst: &Inst) -> &[Value] {
    &inst.args[..inst.args.len() - usize::from(is_store(inst.op))]
}

/// Lets an arm without stores match one with them, by storing what was just read from each place.
fn store_back(function: &Function, block: Block, arms: &mut [Arm; 2]) {
    let Some(idle) = arms.iter().position(|arm| arm.insts.iter().all(|inst| is_harmless(function, inst))) else {
        return;
    };
    let only_reads =
        |inst: &&Inst| is_harmless(function, inst) || matches!(inst.op, Op::Check(_) | Op::Load(_) | Op::Get(_));
    let recent = function.blocks[block].insts.iter().rev().take(LOOK_BACK).take_while(only_reads);
    let restoring = |store: &Inst| {
        let read = recent.clone().find(|read| {
            matches!((read.op, store.op), (Op::Load(a), Op::Store(b)) | (Op::Get(a), Op::Set(b)) if a == b)
                && read.args[..] == *place(store)
        })?;
        Some(Inst::new(store.op, &[place(store), &read.results].concat(), &[], store.pos))
    };
    let stores: Vec<Inst> = arms[1 - idle].insts.iter().filter_map(restoring).collect();
    arms[idle].insts.extend(stores);
}

fn line_up(function: &Function, [first, second]: [Arm; 2]) -> Option<Merged> {
    // What the second arm's values are called in the first.
    let mut names: FxHashMap<Value, Value> = FxHashMap::default();
    let rename = |values: &mut [Value], names: &FxHashMap<Value, Value>| {
        values.iter_mut().for_each(|value| *value = *names.get(value).unwrap_or(value));
    };
    let (mut pieces, mut rest) = (Vec::new(), first.insts.into_iter().peekable());
    let mut others = second.insts.into_iter();
    loop {
        while let Some(inst) = rest.next_if(|inst| is_harmless(function, inst)) {
            pieces.push(Piece::One(0, inst));
        }
        let Some(mut inst) = others.next() else { break };
        rename(&mut inst.args, &names);
        let is_same = |other: &Inst| other.op == inst.op && place(other) == place(&inst);
        let is_twin = |piece: &Piece| matches!(piece, Piece::One(0, other) if is_same(other) && other.op != Op::Count);
        let own = if !is_harmless(function, &inst) {
            rest.next().filter(is_same)?
        } else if let Some(Piece::One(_, own)) = pieces.iter().find(|piece| is_twin(piece)) {
            names.extend(inst.results.iter().copied().zip(own.results.iter().copied()));
            continue;
        } else {
            pieces.push(Piece::One(1, inst));
            continue;
        };
        names.extend(inst.results.iter().copied().zip(own.results.iter().copied()));
        pieces.push(Piece::Both([own, inst]));
    }
    let mut edges = [first.edge, second.edge];
    rename(&mut edges[1].args, &names);
    rest.next().is_none().then_some(Merged { pieces, edges })
}
