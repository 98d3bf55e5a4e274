//! Makes a string on the stack if it is only read: compared, hashed, parsed, searched, printed or joined to another.
//!
//! ```text
//! t = concat a, " "                t = concat_in a, " ", room
//! u = concat t, b           =>     u = concat_in t, b, room         t is there already
//! h = text_hash u                  h = text_hash u
//! ```
//!
//! The runtime still takes the heap for one that does not fit. This is escape analysis (Choi and others, "Escape Analysis for
//! Java"). It is sound because a string has no identity, and nothing that points into a room is stored, returned, or alive
//! when the room is next written.

use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind, types};
use rustc_hash::{FxHashMap, FxHashSet};

use super::abi::{CHUNK, Destination, Helper, ROOM};
use super::control::Lowering;
use super::emitter::Words;
use crate::analysis::{CallGraph, Definitions, use_counts};
use crate::ir::{Block, Callee, Func, Function, Inst, Module, Op, Routine, Type, Value};

/// In one function. The hottest strings get them.
const MAX_ROOMS: usize = 16;
/// A string is followed to at most this many values.
const MAX_FOLLOWED: usize = 256;

type Node = (Func, Value);

/// For each temporary string, the first that is made in its room.
#[derive(Default)]
pub struct Temporaries(FxHashMap<Node, Value>);

/// The form of an instruction that takes a room.
fn with_room(op: Op) -> Option<Helper> {
    match op {
        Op::Runtime(Routine::Concat) => Some(Helper::ConcatIn),
        Op::Runtime(Routine::TakeText) => Some(Helper::TakeTextIn),
        Op::Runtime(Routine::FlipCase) => Some(Helper::FlipCaseIn),
        Op::TextFromBytes(_) => Some(Helper::TextFromBytesIn),
        _ => None,
    }
}

impl Temporaries {
    pub fn new(module: &Module, calls: &CallGraph) -> Temporaries {
        let (mut temporaries, mut flows) = (Temporaries::default(), None);
        // Rooms in a recursion would make the stack overflow sooner.
        for (func, function) in module.defined().filter(|&(func, _)| !calls.is_in_cycle(func)) {
            if function.insts().any(|inst| with_room(inst.op).is_some()) {
                temporaries.add(func, function, flows.get_or_insert_with(|| Flows::new(module)));
            }
        }
        temporaries
    }

    fn add(&mut self, func: Func, function: &Function, flows: &Flows) {
        let (cfg, definitions) = (function.cfg(), Definitions::new(function));
        let (counts, uses) = (function.block_counts(), use_counts(function));
        let mut blocks: Vec<Block> = function.blocks.keys().filter(|&block| !function.blocks[block].cold).collect();
        blocks.sort_by(|&a, &b| counts[b].total_cmp(&counts[a]));
        let mut rooms = 0;
        for block in blocks {
            // Only a parameter of a block that comes first can bring a string round to the place that made it.
            let comes_round = |&(holder, value): &Node| {
                holder == func
                    && definitions.inst(value).is_none()
                    && definitions.block(value).is_some_and(|it| cfg.dominators().dominates(it, block))
            };
            for inst in function.blocks[block].insts.iter().filter(|inst| with_room(inst.op).is_some()) {
                let text = inst.results[0];
                if flows.copies_of((func, text)).is_none_or(|copies| copies.iter().any(comes_round)) {
                    continue;
                }
                let extended = inst.args.first().filter(|&&left| {
                    inst.op == Op::Runtime(Routine::Concat) && uses[left] == 1 && definitions.block(left) == Some(block)
                });
                if let Some(&first) = extended.and_then(|&left| self.0.get(&(func, left))) {
                    self.0.insert((func, text), first);
                } else if rooms < MAX_ROOMS {
                    self.0.insert((func, text), text);
                    rooms += 1;
                }
            }
        }
    }
}

/// Where each pointer goes.
#[derive(Default)]
struct Flows {
    /// The values that may point into what the key points to.
    onward: FxHashMap<Node, Vec<Node>>,
    escaping: FxHashSet<Node>,
}

impl Flows {
    fn new(module: &Module) -> Flows {
        let mut flows = Flows::default();
        for (func, function) in module.defined() {
            let is_pointer = |value| function.ty(value) == Type::Ref && !function.is_const(value);
            for block in function.blocks.values() {
                for inst in &block.insts {
                    for (index, &arg) in inst.args.iter().enumerate().filter(|&(_, &arg)| is_pointer(arg)) {
                        flows.add_use(module, (func, arg), inst, index);
                    }
                }
                flows.escaping.extend(block.terminator.args.iter().map(|&arg| (func, arg)));
                for edge in &block.terminator.edges {
                    for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                        if is_pointer(arg) {
                            flows.onward.entry((func, arg)).or_default().push((func, param));
                        }
                    }
                }
            }
        }
        flows
    }

    fn add_use(&mut self, module: &Module, node: Node, inst: &Inst, index: usize) {
        let next = match inst.op {
            // No routine keeps an operand, and `concat` gives one back only if it is not in a room.
            Op::Runtime(_) | Op::TextByte | Op::TextToBytes(_) | Op::Binary(_) => return,
            Op::TextOffset | Op::Select | Op::Hold(_) => (node.0, inst.results[0]),
            Op::Call(Callee::Direct(callee)) => (callee, module.functions[callee].params()[index]),
            _ => {
                self.escaping.insert(node);
                return;
            }
        };
        self.onward.entry(node).or_default().push(next);
    }

    /// The values that may point into a string, unless one of them escapes.
    fn copies_of(&self, text: Node) -> Option<FxHashSet<Node>> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![text]);
        while let Some(node) = pending.pop() {
            if self.escaping.contains(&node) || found.len() + pending.len() > MAX_FOLLOWED {
                return None;
            }
            if found.insert(node) {
                pending.extend(self.onward.get(&node).into_iter().flatten());
            }
        }
        Some(found)
    }
}

impl Lowering<'_, '_> {
    /// Lowers the instruction if it makes a temporary string.
    pub fn temporary_text(&mut self, inst: &Inst) -> Option<Words> {
        let helper = with_room(inst.op)?;
        let first = *self.emit.unit.temporaries.0.get(&(self.func, inst.results[0]))?;
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, ROOM + CHUNK, 3);
        let slot = *self.rooms.entry(first).or_insert_with(|| self.emit.builder.create_sized_stack_slot(room));
        let mut args: Words = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        args.push(self.emit.ins().stack_addr(types::I64, slot, 0));
        Some(self.call_with(Destination::Helper(helper), &args))
    }
}
