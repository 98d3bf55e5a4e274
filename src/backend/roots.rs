//! Keeps each live pointer where the collector finds it, and no dead one.
//!
//! ```text
//! left = call build(…)              left = call build(…)
//! right = call build(…)      =>     slot0 = left
//! new Tree(left, right)             right = call build(…)         stack map: slot0
//!                                   if the run is empty:
//!                                       slot1 = right
//!                                       call refill               stack map: slot0, slot1
//! ```
//!
//! A safepoint is a call in which the collector may run, and its stack map lists the slots of the pointers that are live
//! across it (Diwan, Moss and Hudson, "Compiler Support for Garbage Collection in a Statically Typed Language"). Nothing
//! moves, so a slot is never read back: the code goes on with the copy in its register. And nothing is cleared, since the
//! next map leaves a dead slot out. All that a pointer costs is a store, in the coldest place that comes before its
//! safepoints.

use std::collections::BTreeMap;

use cranelift_codegen::ir::{InstBuilder, StackSlot, StackSlotData, StackSlotKind, UserStackMapEntry, types};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::control::Lowering;
use super::emitter::TRUSTED;
use super::stack_maps::{OBJECT_END, OBJECT_START, ROOT};
use crate::analysis::{Colouring, Definitions, Effects, Liveness, Site, Wish};
use crate::ir::{Block, Cfg, Dominators, Function, Home, Op, Place, Value};

/// What a store costs on the slow path of an allocation, as a share of one on its fast path. It hardly ever runs, but the
/// register allocator takes it for a use like any other.
const SLOW_PATH_SHARE: f64 = 0.3;
/// A pointer that would be stored in more places than this is stored once, even if that runs more often.
const MAX_STORES: usize = 6;

#[derive(Default)]
struct Safepoint {
    live: Vec<Value>,
    /// Those that are stored just before the call.
    unsaved: Vec<Value>,
}

#[derive(Default)]
pub struct Roots {
    safepoints: FxHashMap<Site, Safepoint>,
    /// The pointers to store before each instruction or terminator, for the safepoints that it dominates.
    early: FxHashMap<Site, Vec<Value>>,
    /// The number of each pointer's slot. Those that are never live together share one.
    numbers: SecondaryMap<Value, Option<u32>>,
    slot_count: u32,
    slots: Option<StackSlot>,
    /// The function's local objects that may hold pointers.
    objects: Vec<StackSlot>,
    /// Of the instruction that is being lowered.
    current: Option<Safepoint>,
    /// The calls that have been lowered as safepoints.
    calls: Vec<cranelift_codegen::ir::Inst>,
}

impl Roots {
    pub fn plan(function: &Function, cfg: &Cfg, dominators: &Dominators, effects: &Effects) -> Roots {
        let mut roots = Roots::default();
        if !function.insts().any(|inst| effects.may_collect(inst.op)) {
            return roots;
        }
        let definitions = Definitions::new(function);
        let liveness = Liveness::of_pointers(function, cfg, &definitions);
        // Each pointer's safepoints, with dominators first.
        let mut crossed: BTreeMap<Value, Vec<Site>> = BTreeMap::new();
        for &block in dominators.preorder() {
            for (index, live) in liveness.pointers_across(function, block, |op| effects.may_collect(op)) {
                let site = Site { block, index };
                // One that is held on the stack is there already.
                let is_held = |value| definitions.inst(value).is_some_and(|inst| inst.op == Op::Hold(Home::Stack));
                live.iter().filter(|&&it| !is_held(it)).for_each(|&it| crossed.entry(it).or_default().push(site));
                roots.safepoints.insert(site, Safepoint { live, unsaved: Vec::new() });
            }
        }
        let wish = |value| crossed.contains_key(&value).then_some(Wish::Shared(0));
        let colouring = Colouring::new(function, cfg, &definitions, wish, |_, _| true);
        (roots.numbers, roots.slot_count) = (colouring.of, colouring.members.len() as u32);
        let placer = Placer { function, dominators, definitions, counts: function.block_counts() };
        for (value, sites) in crossed {
            match placer.place(value, &sites) {
                Stores::Once(site) => roots.early.entry(site).or_default().push(value),
                Stores::AtCalls(sites) => {
                    sites.into_iter().for_each(|site| roots.safepoints.entry(site).or_default().unsaved.push(value))
                }
            }
        }
        roots
    }

    pub fn add_object(&mut self, slot: StackSlot) {
        self.objects.push(slot);
    }
}

enum Stores {
    Once(Site),
    AtCalls(Vec<Site>),
}

struct Placer<'a> {
    function: &'a Function,
    dominators: &'a Dominators,
    definitions: Definitions<'a>,
    counts: SecondaryMap<Block, f64>,
}

impl Placer<'_> {
    fn place(&self, value: Value, safepoints: &[Site]) -> Stores {
        let (mut sites, mut cost, mut saved_in) = (Vec::new(), 0.0, None);
        for &site in safepoints {
            if saved_in.is_some_and(|block| self.dominators.dominates(block, site.block)) {
                continue;
            }
            sites.push(site);
            let data = &self.function.blocks[site.block];
            let op = data.insts[site.index].op;
            let may_skip_call = matches!(op, Op::New(_, Place::Heap) | Op::NewBuffer(..) | Op::Reserve(_));
            cost += self.counts[site.block] * if may_skip_call { SLOW_PATH_SHARE } else { 1.0 };
            saved_in = if may_skip_call { saved_in } else { Some(site.block) };
        }
        let once = self.coldest_dominator(value, safepoints);
        let most = if self.function.attributes.small { 1 } else { MAX_STORES };
        if sites.len() <= most && cost < self.counts[once.block] { Stores::AtCalls(sites) } else { Stores::Once(once) }
    }

    /// Of the places between the value's definition and all of these sites.
    fn coldest_dominator(&self, value: Value, sites: &[Site]) -> Site {
        let defined = self.definitions.site_after(value).expect("a constant is no root");
        let (first, last) = (sites[0], sites[sites.len() - 1]);
        let above = std::iter::successors(Some(first.block), |&block| {
            self.dominators.parent(block).filter(|_| block != defined.block)
        });
        let common = above.skip_while(|&block| !self.dominators.dominates(block, last.block));
        let block = common.min_by(|&a, &b| self.counts[a].total_cmp(&self.counts[b])).expect("a definition dominates");
        if block == defined.block { defined } else { Site { block, index: 0 } }
    }
}

impl Lowering<'_, '_> {
    /// Comes before each instruction and terminator is lowered.
    pub fn reach(&mut self, site: Site) {
        debug_assert!(self.roots.current.is_none(), "a safepoint was lowered without a call");
        for value in self.roots.early.remove(&site).unwrap_or_default() {
            self.save(value);
        }
        self.roots.current = self.roots.safepoints.remove(&site);
        self.keep_words(site);
    }

    /// Has `call` write one call, last of all, and makes that a safepoint if the current instruction is one.
    pub fn with_roots<T>(&mut self, call: impl FnOnce(&mut Self) -> T) -> T {
        let Some(Safepoint { live, unsaved }) = self.roots.current.take() else { return call(self) };
        unsaved.into_iter().for_each(|value| self.save(value));
        let result = call(self);
        let block = self.emit.builder.current_block().expect("code is being written");
        let inst = self.emit.builder.func.layout.last_inst(block).expect("there is a call");
        for value in live {
            let (slot, offset) = self.slot_of(value);
            self.emit.builder.func.dfg.append_user_stack_map_entry(inst, UserStackMapEntry { ty: ROOT, slot, offset });
        }
        self.roots.calls.push(inst);
        result
    }

    /// Tells every safepoint where the local objects lie. Only those that something points to are scanned.
    pub fn map_local_objects(&mut self) {
        let function = &mut self.emit.builder.func;
        for (&call, &slot) in
            self.roots.calls.iter().flat_map(|call| self.roots.objects.iter().map(move |it| (call, it)))
        {
            for (ty, offset) in [(OBJECT_START, 0), (OBJECT_END, function.sized_stack_slots[slot].size - 1)] {
                function.dfg.append_user_stack_map_entry(call, UserStackMapEntry { ty, slot, offset });
            }
        }
    }

    fn save(&mut self, value: Value) {
        let ((slot, offset), word) = (self.slot_of(value), self.value(value));
        let address = self.emit.ins().stack_addr(types::I64, slot, 0);
        self.emit.ins().store(TRUSTED, word, address, offset as i32);
    }

    fn slot_of(&mut self, value: Value) -> (StackSlot, u32) {
        let Some(number) = self.roots.numbers[value] else { return (self.on_stack[&value], 0) };
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * self.roots.slot_count, 3);
        (*self.roots.slots.get_or_insert_with(|| self.emit.builder.create_sized_stack_slot(data)), 8 * number)
    }
}
