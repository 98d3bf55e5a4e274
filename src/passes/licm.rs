//! Loop-invariant code motion.
//!
//! ```text
//!     jump b1(0)                              data = load "[int]".data, a
//! b1(i):                                      jump b1(0)
//!     data = load "[int]".data, a     =>  b1(i):
//!     x = get data, i                         x = get data, i
//! ```
//!
//! An instruction moves to the block before the loop if its operands are defined outside and it runs more often than
//! that block does. Sound for a pure one anywhere. A load also needs a field that the loop does not write, and an
//! object that is known to exist: one that was touched before the loop, or that the header touches before any check
//! that could be guarding it.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::context::Local;
use crate::analysis::{FieldSet, Loops};
use crate::ir::{
    Block, Cfg, Const, Dominators, Edge, Effect, Fault, Flow, Function, Incoming, Inst, Op, Record, Terminator, Value,
    Values,
};

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    // Values that are hoisted over a suspend would need room in the frame.
    if function.coroutine.is_some() {
        return false;
    }
    let added = add_preheaders(function);
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let mut hoister =
        Hoister { local, dominators: &dominators, counts: function.block_counts(), touched: FxHashMap::default() };
    for (block, data) in &function.blocks {
        data.insts.iter().for_each(|inst| hoister.note_touch(inst, block));
    }
    let loops = Loops::new(&cfg, &dominators).members(&cfg);
    loops.iter().fold(added, |changed, blocks| hoister.hoist_from(function, blocks) | changed)
}

/// Makes every loop's immediate dominator a block that only jumps to it.
fn add_preheaders(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut added = false;
    for &header in cfg.order().iter().filter(|&&block| loops.is_header(block)) {
        let entries: Vec<Incoming> =
            cfg.incoming(header).iter().copied().filter(|edge| !loops.contains(header, edge.from)).collect();
        if matches!(entries[..], [only] if function.blocks[only.from].terminator.flow == Flow::Jump) {
            continue;
        }
        let params: Values =
            function.blocks[header].params.clone().iter().map(|&p| function.add_value_like(p)).collect();
        let count = entries.iter().map(|&entry| function.edge(entry).count).sum();
        let preheader = function.add_block(&[]);
        function.blocks[preheader].terminator = Terminator::jump(Edge::new(header, &params).with_count(count));
        function.blocks[preheader].params = params;
        entries.iter().for_each(|&entry| function.edge_mut(entry).target = preheader);
        added = true;
    }
    added
}

struct Hoister<'a> {
    local: &'a Local<'a>,
    dominators: &'a Dominators,
    counts: SecondaryMap<Block, f64>,
    /// The blocks that treat a value as an object of some record.
    touched: FxHashMap<(Value, Record), Vec<Block>>,
}

impl Hoister<'_> {
    fn note_touch(&mut self, inst: &Inst, block: Block) {
        let key = match inst.op {
            Op::Load(field) | Op::Store(field) => (inst.args[0], self.local.decls.fields[field].record),
            Op::New(record, _) => (inst.results[0], record),
            _ => return,
        };
        let blocks = self.touched.entry(key).or_default();
        if blocks.last() != Some(&block) {
            blocks.push(block);
        }
    }

    fn exists_at(&self, function: &Function, object: Value, record: Record, block: Block) -> bool {
        let touches = self.touched.get(&(object, record)).map_or(&[][..], Vec::as_slice);
        // The first and the latest touch are the likely ones, and trying all would be quadratic.
        let likely = touches.first().into_iter().chain(touches.iter().rev().take(8));
        function.as_const(object) == Some(Const::Globals)
            || likely.into_iter().any(|&at| self.dominators.dominates(at, block))
    }

    fn hoist_from(&mut self, function: &mut Function, blocks: &[Block]) -> bool {
        let header = blocks[0];
        let preheader = self.dominators.parent(header).expect("a header is not the entry");
        let mut varying = EntitySet::new();
        let mut written = FieldSet::default();
        for data in blocks.iter().map(|&block| &function.blocks[block]) {
            varying.extend(data.definitions());
            data.insts.iter().for_each(|inst| written |= self.local.effects.writes(self.local.decls, inst.op));
        }
        let mut hoisted = Vec::new();
        for &block in blocks {
            if self.counts[block] <= self.counts[preheader] {
                continue;
            }
            let mut guards = if block == header { Guards::None } else { Guards::Any };
            let mut insts = std::mem::take(&mut function.blocks[block].insts);
            insts.retain(|inst| {
                let is_invariant = !inst.args.iter().any(|&arg| varying.contains(arg));
                let moves = is_invariant && self.can_move(function, inst, written, guards, preheader);
                if moves {
                    inst.results.iter().for_each(|&result| _ = varying.remove(result));
                    self.note_touch(inst, preheader);
                    hoisted.push(inst.clone());
                } else {
                    guards = guards.max(Guards::after(inst.op));
                }
                !moves
            });
            function.blocks[block].insts = insts;
        }
        let changed = !hoisted.is_empty();
        function.blocks[preheader].insts.extend(hoisted);
        changed
    }

    fn can_move(&self, function: &Function, inst: &Inst, written: FieldSet, guards: Guards, preheader: Block) -> bool {
        let is_stable = |field| self.local.effects.class(field).is_none_or(|class| !written.contains(class));
        match inst.op {
            Op::Load(field) => {
                let record = self.local.decls.fields[field].record;
                is_stable(field) && (guards < Guards::Any || self.exists_at(function, inst.args[0], record, preheader))
            }
            Op::Get(field) => is_stable(field) && guards == Guards::None,
            Op::Check(_) => guards == Guards::None,
            op => op.effect() == Effect::Pure || (op.effect() == Effect::Guarded && guards == Guards::None),
        }
    }
}

/// What stays in the loop between its start and some instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guards {
    /// Nothing that acts, so the instruction runs first either way.
    None,
    /// Actions and checks on numbers, none of which can be what makes an object exist.
    OnNumbers,
    Any,
}

impl Guards {
    fn after(op: Op) -> Guards {
        match op {
            Op::Check(Fault::Index | Fault::Slice | Fault::DivisionByZero) => Guards::OnNumbers,
            Op::Check(_) => Guards::Any,
            _ if op.effect() == Effect::Acts => Guards::OnNumbers,
            _ => Guards::None,
        }
    }
}
