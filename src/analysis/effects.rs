//! Which fields each function may write, through all that it calls, and whether it can return or collect garbage.

use std::ops::BitOrAssign;

use cranelift_entity::{EntityRef, SecondaryMap};
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::CallGraph;
use crate::ir::{Callee, Declarations, Effect, Field, Flow, Func, Function, Module, Op, Place, Type, in_parallel};

/// A set of classes of fields. It has a fixed size, so that the analysis is linear: in a program that writes more
/// fields than there are classes, some share one and are taken to alias.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct FieldSet([u64; FieldSet::CLASSES / 64]);

impl FieldSet {
    pub const CLASSES: usize = 256;

    fn insert(&mut self, class: usize) {
        self.0[class / 64] |= 1 << (class % 64);
    }

    pub fn contains(self, class: usize) -> bool {
        self.0[class / 64] >> (class % 64) & 1 != 0
    }

    pub fn classes(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let non_zero = |word: u64| (word != 0).then_some(word);
            std::iter::successors(non_zero(word), move |word| non_zero(word & (word - 1)))
                .map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}

impl BitOrAssign for FieldSet {
    fn bitor_assign(&mut self, other: FieldSet) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

/// Stays true while passes only remove, move or inline code.
pub struct Effects {
    pub calls: CallGraph,
    classes: SecondaryMap<Field, Option<u8>>,
    /// For each node of the call graph.
    writes: Vec<FieldSet>,
    collects: Vec<bool>,
    returns: SecondaryMap<Func, bool>,
}

impl Effects {
    pub fn new(module: &Module) -> Effects {
        let calls = CallGraph::new(module);
        let mut classes: SecondaryMap<Field, Option<u8>> = SecondaryMap::new();
        let mut next_class = 0u8;
        let mut writes = vec![FieldSet::default(); calls.successors.len()];
        let mut collects = vec![false; calls.successors.len()];
        // C may call an export of any object in the process, and they all share one heap.
        collects[calls.c_node()] = true;
        let mut returns = SecondaryMap::new();
        let scan = |(func, function): (Func, &Function)| {
            let acting = function.insts().filter(|inst| inst.op.effect() == Effect::Acts);
            let fields: Vec<Field> = acting.flat_map(|inst| written_fields(&module.decls, inst.op)).collect();
            let mut flows = function.blocks.values().map(|block| &block.terminator.flow);
            let can_return = flows.any(|flow| matches!(flow, Flow::Return | Flow::TailCall(_)));
            (func, fields, can_return, function.insts().any(|inst| allocates(inst.op)))
        };
        for (func, fields, can_return, allocates) in in_parallel(&module.functions).map(scan).collect::<Vec<_>>() {
            for field in fields {
                let class = *classes[field].get_or_insert_with(|| {
                    next_class = next_class.wrapping_add(1);
                    next_class
                });
                writes[func.index()].insert(class.into());
            }
            (returns[func], collects[func.index()]) = (can_return, allocates);
        }
        for members in &calls.components.members {
            let (mut union, mut any_collects) = (FieldSet::default(), false);
            for &node in members.iter().flat_map(|member| calls.successors[*member].iter().chain([member])) {
                union |= writes[node];
                any_collects |= collects[node];
            }
            members.iter().for_each(|&member| (writes[member], collects[member]) = (union, any_collects));
        }
        Effects { calls, classes, writes, collects, returns }
    }

    /// `None` if nothing writes the field after its object is made.
    pub fn class(&self, field: Field) -> Option<usize> {
        self.classes[field].map(usize::from)
    }

    /// What an instruction may write.
    pub fn writes(&self, decls: &Declarations, op: Op) -> FieldSet {
        match op {
            Op::Call(callee) => self.writes[self.calls.node(callee)],
            Op::Resume(ty) => self.writes[self.calls.coroutine_node(ty)],
            Op::CallExtern(_) => self.writes[self.calls.c_node()],
            _ => {
                let mut set = FieldSet::default();
                for field in written_fields(decls, op) {
                    set.insert(self.class(field).expect("a written field has a class"));
                }
                set
            }
        }
    }

    /// Whether the instruction is a safepoint: the collector may run before it ends.
    pub fn may_collect(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => self.collects[self.calls.node(callee)],
            Op::Resume(ty) => self.collects[self.calls.coroutine_node(ty)],
            Op::CallExtern(_) => self.collects[self.calls.c_node()],
            _ => allocates(op),
        }
    }

    pub fn never_returns(&self, op: Op) -> bool {
        matches!(op, Op::Call(Callee::Direct(callee)) if !self.returns[callee])
    }
}

/// Whether the instruction itself may take memory from the heap.
fn allocates(op: Op) -> bool {
    match op {
        Op::New(_, place) | Op::Start(_, place) => place == Place::Heap,
        Op::NewBuffer(_) | Op::Reserve(_) | Op::TextFromBytes(_) => true,
        Op::Runtime(routine) => routine.types().1.contains(&Type::Ref),
        _ => false,
    }
}

/// What the instruction itself writes in objects that were there before it.
fn written_fields(decls: &Declarations, op: Op) -> SmallVec<[Field; 4]> {
    match op {
        Op::Store(field) | Op::Set(field) => smallvec![field],
        Op::Reserve(array) => decls.array_parts(array).into_iter().flat_map(|parts| [parts.data, parts.cap]).collect(),
        Op::CopyElements(element) | Op::Wipe(element) | Op::TextToBytes(element) => decls.all_fields(element).collect(),
        Op::Pair(paired) => written_fields(decls, paired.lane()),
        Op::Copy
        | Op::Hold(_)
        | Op::Unary(_)
        | Op::Binary(_)
        | Op::Select
        | Op::Check(_)
        | Op::New(..)
        | Op::NewInside(..)
        | Op::Load(_)
        | Op::NewBuffer(_)
        | Op::Get(_)
        | Op::TextByte
        | Op::TextOffset
        | Op::TextFromBytes(_)
        | Op::Call(_)
        | Op::CallExtern(_)
        | Op::Runtime(_)
        | Op::Start(..)
        | Op::Resume(_)
        | Op::Done(_)
        | Op::Result(_)
        | Op::Count
        | Op::Statement => smallvec![],
    }
}
