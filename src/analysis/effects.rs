//! Mod/ref analysis: what an instruction may read, write and do, through all that it calls.

use std::ops::BitOrAssign;

use cranelift_entity::{EntityRef, SecondaryMap};
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::{CallGraph, FieldSet, UnionFind};
use crate::ir::{
    Bulk, Callee, Declarations, Effect, Field, Flow, Func, Function, Module, Op, Place, Type, in_parallel,
};

#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct SideEffects {
    /// Leaves out the fields that nothing writes.
    pub reads: FieldSet,
    pub writes: FieldSet,
    /// It may panic or exit. Running out of memory or stack is left out, as is a failure to write.
    pub may_stop: bool,
    /// Input, output, a call of C or a profile counter: something that shows even if the run then stops.
    pub has_io: bool,
    /// It is a safepoint: the collector may run before it ends.
    pub may_collect: bool,
}

impl BitOrAssign for SideEffects {
    fn bitor_assign(&mut self, other: SideEffects) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.may_stop |= other.may_stop;
        self.has_io |= other.has_io;
        self.may_collect |= other.may_collect;
    }
}

/// Stays true while passes only remove, move or inline code.
pub struct Effects {
    pub calls: CallGraph,
    classes: SecondaryMap<Field, Option<u8>>,
    /// For each node of the call graph.
    nodes: Vec<SideEffects>,
    ever_read: FieldSet,
    returns: SecondaryMap<Func, bool>,
}

impl Effects {
    pub fn new(module: &Module) -> Effects {
        let calls = CallGraph::new(module);
        let nodes = vec![SideEffects::default(); calls.successors.len()];
        let mut effects = Effects {
            calls,
            classes: classify_fields(module),
            nodes,
            ever_read: FieldSet::default(),
            returns: SecondaryMap::new(),
        };
        let scan = |(func, function): (Func, &Function)| {
            let flows = || function.blocks.values().map(|block| &block.terminator.flow);
            let may_stop = flows().any(|flow| matches!(flow, Flow::Panic | Flow::Exit));
            let mut own = SideEffects { may_stop, ..SideEffects::default() };
            for inst in function.insts().filter(|inst| inst.op.effect() != Effect::Pure) {
                own |= effects.of(&module.decls, inst.op);
            }
            (func, own, flows().any(|flow| matches!(flow, Flow::Return | Flow::TailCall(_))))
        };
        for (func, own, can_return) in in_parallel(&module.functions).map(scan).collect::<Vec<_>>() {
            effects.ever_read |= own.reads;
            (effects.nodes[func.index()], effects.returns[func]) = (own, can_return);
        }
        let Effects { calls, nodes, .. } = &mut effects;
        // C may call an export of any object in the process, and they all share one heap.
        nodes[calls.c_node()] = SideEffects { may_stop: true, has_io: true, may_collect: true, ..Default::default() };
        for members in &calls.components.members {
            let mut union = SideEffects::default();
            for &node in members.iter().flat_map(|member| calls.successors[*member].iter().chain([member])) {
                union |= nodes[node];
            }
            members.iter().for_each(|&member| nodes[member] = union);
        }
        effects
    }

    /// `None` if nothing writes the field after its object is made. Fields that share a frame's bytes share a class.
    pub fn class(&self, field: Field) -> Option<usize> {
        self.classes[field].map(usize::from)
    }

    pub fn of(&self, decls: &Declarations, op: Op) -> SideEffects {
        if let Some(node) = self.node(op) {
            return self.nodes[node];
        }
        let classes = |fields: Fields| fields.into_iter().filter_map(|field| self.class(field)).collect();
        let (read, written) = accessed_fields(decls, op);
        SideEffects {
            reads: classes(read),
            writes: classes(written),
            may_stop: self.may_stop(op),
            has_io: op == Op::Count || (matches!(op, Op::Runtime(_)) && op.effect() == Effect::Acts),
            may_collect: self.may_collect(op),
        }
    }

    /// For a field that is written.
    pub fn is_ever_read(&self, field: Field) -> bool {
        self.class(field).is_none_or(|class| self.ever_read.contains(class))
    }

    /// What can still be read after a panic or `exit`: a C host's exit handlers may call the exports.
    pub fn read_after_stop(&self) -> FieldSet {
        self.nodes[self.calls.c_node()].reads
    }

    pub fn may_stop(&self, op: Op) -> bool {
        self.node(op).map_or(matches!(op, Op::Check(_)), |node| self.nodes[node].may_stop)
    }

    pub fn may_collect(&self, op: Op) -> bool {
        self.node(op).map_or(allocates(op), |node| self.nodes[node].may_collect)
    }

    pub fn never_returns(&self, op: Op) -> bool {
        matches!(op, Op::Call(Callee::Direct(callee)) if !self.returns[callee])
    }

    /// The code that the instruction runs, if any.
    fn node(&self, op: Op) -> Option<usize> {
        match op {
            Op::Call(callee) => Some(self.calls.node(callee)),
            Op::Resume(ty) => Some(self.calls.coroutine_node(ty)),
            Op::CallExtern(_) => Some(self.calls.c_node()),
            _ => None,
        }
    }
}

/// Numbers the fields that are written, and gives those that overlap one of them the same number.
fn classify_fields(module: &Module) -> SecondaryMap<Field, Option<u8>> {
    let decls = &module.decls;
    let scan = |(_, function): (Func, &Function)| -> Vec<Field> {
        let acting = function.insts().filter(|inst| inst.op.effect() == Effect::Acts);
        acting.flat_map(|inst| accessed_fields(decls, inst.op).1).collect()
    };
    let mut overlapping = overlapping_fields(decls);
    let mut classes: SecondaryMap<Field, Option<u8>> = SecondaryMap::with_capacity(decls.fields.len());
    let mut last = 0u8;
    for field in in_parallel(&module.functions).map(scan).collect::<Vec<_>>().into_iter().flatten() {
        classes[Field::new(overlapping.find(field.index()))].get_or_insert_with(|| {
            last = last.wrapping_add(1);
            last
        });
    }
    for field in decls.fields.keys() {
        classes[field] = classes[Field::new(overlapping.find(field.index()))];
    }
    classes
}

fn overlapping_fields(decls: &Declarations) -> UnionFind {
    let mut sets = UnionFind::new(decls.fields.len());
    for frame in decls.records.keys().filter(|&record| decls.is_frame(record)) {
        let mut fields: Vec<Field> = decls.all_fields(frame).collect();
        fields.sort_by_key(|&field| decls.fields[field].offset);
        let mut end = 0;
        for pair in fields.windows(2) {
            end = end.max(decls.fields[pair[0]].bytes().end);
            if decls.fields[pair[1]].offset < end {
                sets.union(pair[0].index(), pair[1].index());
            }
        }
    }
    sets
}

/// Whether the instruction itself may take memory from the heap.
fn allocates(op: Op) -> bool {
    match op {
        Op::New(_, place) | Op::NewBuffer(_, place) | Op::Start(_, place) => place == Place::Heap,
        Op::Reserve(_) | Op::TextFromBytes(_) => true,
        Op::Runtime(routine) => routine.types().1.contains(&Type::Ref),
        _ => false,
    }
}

type Fields = SmallVec<[Field; 4]>;

/// What the instruction itself reads, and what it writes in objects that were there before it.
fn accessed_fields(decls: &Declarations, op: Op) -> (Fields, Fields) {
    let all = |record| decls.all_fields(record).collect();
    match op {
        Op::Load(field) | Op::Get(field) => (smallvec![field], smallvec![]),
        Op::Store(field) | Op::Set(field) => (smallvec![], smallvec![field]),
        Op::Reserve(array) => {
            let parts = decls.array_parts(array).expect("only an array is reserved");
            (decls.all_fields(array).chain(decls.all_fields(parts.element)).collect(), smallvec![parts.data, parts.cap])
        }
        Op::CopyElements(element) => (all(element), all(element)),
        Op::TextFromBytes(element) => (all(element), smallvec![]),
        Op::Wipe(element) | Op::TextToBytes(element) => (smallvec![], all(element)),
        Op::Wide(access) => {
            let both =
                access.field().into_iter().flat_map(|it| [it].into_iter().chain(decls.second_lane(it))).collect();
            if op.effect() == Effect::Acts { (smallvec![], both) } else { (both, smallvec![]) }
        }
        Op::Bulk(Bulk::Fill(field)) => (smallvec![], smallvec![field]),
        Op::Bulk(Bulk::Move(to, from)) => (smallvec![from], smallvec![to]),
        Op::Bulk(Bulk::Equal(a, b)) => (smallvec![a, b], smallvec![]),
        Op::Copy
        | Op::Hold(_)
        | Op::Unary(_)
        | Op::Binary(_)
        | Op::Select
        | Op::Vector(..)
        | Op::Check(_)
        | Op::New(..)
        | Op::NewInside(..)
        | Op::NewBuffer(..)
        | Op::TextByte
        | Op::TextOffset
        | Op::Call(_)
        | Op::CallExtern(_)
        | Op::Runtime(_)
        | Op::Start(..)
        | Op::Resume(_)
        | Op::Done(_)
        | Op::Result(_)
        | Op::Count
        | Op::Statement => (smallvec![], smallvec![]),
    }
}
