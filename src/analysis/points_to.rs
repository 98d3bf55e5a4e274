//! Points-to analysis by unification (Steensgaard, 1996): sorts the program's references into classes, so that two
//! which may ever be the same object are in one.
//!
//! Wherever a reference is copied, its two classes become one, and so do the classes that each of their fields holds.
//! The order of the instructions does not matter, so one sweep does, in nearly linear time.

use std::collections::hash_map::Entry;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::UnionFind;
use crate::ir::{
    Callee, Const, CoroType, Field, Flow, Func, Function, Inst, Module, Op, Record, Sig, Storage, Type, Value,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PointsToClass(usize);

/// Where references are handed over, besides values and fields. Each number is a position in a list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    Result(Func, usize),
    /// Those of an indirect call, which may reach any function of its signature whose address is taken.
    IndirectArgument(Sig, usize),
    IndirectResult(Sig, usize),
    Yielded(CoroType, usize),
    Finished(CoroType, usize),
    Globals,
    /// All the tables of one record.
    Tables(Record),
    /// Frames lie inside each other and share bytes, so all that any frame or C holds is one class.
    Untracked,
}

pub struct PointsTo<'a> {
    module: &'a Module,
    sets: UnionFind,
    /// The number of each function's first value.
    starts: SecondaryMap<Func, usize>,
    ports: FxHashMap<Port, usize>,
    /// For each set's representative, what its objects' fields hold.
    contents: FxHashMap<usize, FxHashMap<Field, usize>>,
}

impl<'a> PointsTo<'a> {
    pub fn new(module: &'a Module) -> PointsTo<'a> {
        let (mut starts, mut count) = (SecondaryMap::new(), 0);
        for (func, function) in module.defined() {
            starts[func] = count;
            count += function.values.len();
        }
        let sets = UnionFind::new(count);
        let mut points_to =
            PointsTo { module, sets, starts, ports: FxHashMap::default(), contents: FxHashMap::default() };
        points_to.add_tables();
        for (func, function) in module.defined() {
            points_to.add_function(func, function);
        }
        points_to
    }

    pub fn of(&mut self, func: Func, value: Value) -> PointsToClass {
        PointsToClass(self.sets.find(self.starts[func] + value.index()))
    }

    /// The class of what this field holds, in the objects of a class.
    pub fn held_by(&mut self, PointsToClass(objects): PointsToClass, field: Field) -> PointsToClass {
        let decls = &self.module.decls;
        if decls.is_frame(decls.fields[field].record) {
            return self.port(Port::Untracked);
        }
        let fields = self.contents.entry(self.sets.find(objects)).or_default();
        let held = *fields.entry(field).or_insert_with(|| self.sets.add());
        PointsToClass(self.sets.find(held))
    }

    /// The class of the tables that have this array's record, and that of their buffers.
    pub fn of_tables(&mut self, record: Record) -> (PointsToClass, PointsToClass) {
        let arrays = self.port(Port::Tables(record));
        (arrays, self.held_by(arrays, self.module.decls.array_parts(record).expect("a table is an array").data))
    }

    fn add_tables(&mut self) {
        let decls = &self.module.decls;
        for (table, data) in &decls.tables {
            for (&cell, &field) in
                data.cells.iter().zip(decls.records[decls.table_element(table)].fields.iter().cycle())
            {
                if let Const::Table(inner) = cell {
                    let buffers = self.of_tables(data.record).1;
                    let (held, inner) = (self.held_by(buffers, field), self.of_tables(decls.tables[inner].record).0);
                    self.unify(held, inner);
                }
            }
        }
    }

    fn port(&mut self, port: Port) -> PointsToClass {
        let node = *self.ports.entry(port).or_insert_with(|| self.sets.add());
        PointsToClass(self.sets.find(node))
    }

    fn unify(&mut self, PointsToClass(a): PointsToClass, PointsToClass(b): PointsToClass) {
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            let (mut kept, mut absorbed) = (self.sets.find(a), self.sets.find(b));
            if kept == absorbed {
                continue;
            }
            // Moving the smaller table keeps the total work down to n log n.
            let size = |set| self.contents.get(&set).map_or(0, FxHashMap::len);
            if size(kept) < size(absorbed) {
                (kept, absorbed) = (absorbed, kept);
            }
            self.sets.union(kept, absorbed);
            for (field, held) in self.contents.remove(&absorbed).unwrap_or_default() {
                match self.contents.entry(kept).or_default().entry(field) {
                    Entry::Occupied(other) => pending.push((held, *other.get())),
                    Entry::Vacant(free) => _ = free.insert(held),
                }
            }
        }
    }

    /// Null and literals are no object that has fields, so they join no class.
    fn may_be_object(&self, func: Func, value: Value) -> bool {
        let function = &self.module.functions[func];
        function.ty(value) == Type::Ref && !matches!(function.as_const(value), Some(Const::Null | Const::Text(_)))
    }

    /// Notes that a value is copied to or from some place.
    fn copy(&mut self, func: Func, value: Value, place: impl FnOnce(&mut Self) -> PointsToClass) {
        if self.may_be_object(func, value) {
            let (own, other) = (self.of(func, value), place(self));
            self.unify(own, other);
        }
    }

    fn copy_all(&mut self, func: Func, values: &[Value], port: impl Fn(usize) -> Port) {
        for (index, &value) in values.iter().enumerate() {
            self.copy(func, value, |this| this.port(port(index)));
        }
    }

    fn access(&mut self, func: Func, object: Value, field: Field, value: Value) {
        self.copy(func, value, |this| {
            let objects = this.of(func, object);
            this.held_by(objects, field)
        });
    }

    fn unify_results(&mut self, func: Func, port: impl Fn(usize) -> Port) {
        for (index, &ty) in self.module.functions[func].signature.results.iter().enumerate() {
            if ty == Type::Ref {
                let (own, other) = (self.port(Port::Result(func, index)), self.port(port(index)));
                self.unify(own, other);
            }
        }
    }

    fn add_function(&mut self, func: Func, function: &Function) {
        let tables = &self.module.decls.tables;
        for (value, data) in &function.values {
            match data.constant {
                Some(Const::Globals) => self.copy(func, value, |this| this.port(Port::Globals)),
                Some(Const::Table(table)) => self.copy(func, value, |this| this.of_tables(tables[table].record).0),
                Some(Const::Elements(table)) => self.copy(func, value, |this| this.of_tables(tables[table].record).1),
                _ => {}
            }
        }
        for target in function.addressed_functions() {
            if let Some(sig) = self.module.decls.signatures.find(&self.module.functions[target].signature) {
                self.copy_all(target, self.module.functions[target].params(), |at| Port::IndirectArgument(sig, at));
                self.unify_results(target, |at| Port::IndirectResult(sig, at));
            }
        }
        if function.export.is_some() {
            self.copy_all(func, function.params(), |_| Port::Untracked);
            self.unify_results(func, |_| Port::Untracked);
        }
        for block in function.blocks.values() {
            block.insts.iter().for_each(|inst| self.add_inst(func, inst));
            for edge in &block.terminator.edges {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                    self.copy(func, arg, |this| this.of(func, param));
                }
            }
            self.add_ending(func, &block.terminator.flow, &block.terminator.args);
        }
    }

    fn add_ending(&mut self, func: Func, flow: &Flow, args: &[Value]) {
        match (flow, self.module.functions[func].coroutine) {
            (Flow::Return, None) => self.copy_all(func, args, |at| Port::Result(func, at)),
            (Flow::Return, Some(ty)) => self.copy_all(func, args, |at| Port::Finished(ty, at)),
            (Flow::Yield(_), Some(ty)) => self.copy_all(func, args, |at| Port::Yielded(ty, at)),
            (&Flow::Await(inner, _), Some(ty)) => {
                for at in 0..self.module.decls.coro_types[inner].yields.len() {
                    let (own, passed_on) = (self.port(Port::Yielded(ty, at)), self.port(Port::Yielded(inner, at)));
                    self.unify(own, passed_on);
                }
            }
            (&Flow::TailCall(callee), _) => {
                self.pass_arguments(func, callee, args);
                self.unify_results(func, |at| result_port(callee, at));
            }
            _ => {}
        }
    }

    fn pass_arguments(&mut self, func: Func, callee: Callee, args: &[Value]) {
        match callee {
            Callee::Indirect(sig) => self.copy_all(func, &args[1..], |at| Port::IndirectArgument(sig, at)),
            Callee::Direct(callee) => {
                for (&arg, &param) in args.iter().zip(self.module.functions[callee].params()) {
                    self.copy(func, arg, |this| this.of(callee, param));
                }
            }
        }
    }

    fn add_inst(&mut self, func: Func, Inst { op, args, results, .. }: &Inst) {
        let decls = &self.module.decls;
        match *op {
            Op::Copy | Op::Hold(_) | Op::Select | Op::TextOffset => {
                args.iter().for_each(|&arg| self.copy(func, arg, |this| this.of(func, results[0])));
            }
            Op::Load(field) | Op::Get(field) => self.access(func, args[0], field, results[0]),
            Op::Store(field) | Op::Set(field) => self.access(func, args[0], field, args[args.len() - 1]),
            Op::New(record, _) | Op::NewInside(record, _) => {
                let values = &args[usize::from(matches!(op, Op::NewInside(..)))..];
                for (field, &value) in decls.all_fields(record).zip(values) {
                    self.access(func, results[0], field, value);
                }
            }
            // The instruction names one record for both buffers.
            Op::CopyElements(_) => {
                let (to, from) = (self.of(func, args[0]), self.of(func, args[2]));
                self.unify(to, from);
            }
            Op::Call(callee) => {
                self.pass_arguments(func, callee, args);
                self.copy_all(func, results, |at| result_port(callee, at));
            }
            Op::CallExtern(callee) => {
                let signature = &decls.externs[callee];
                if signature.params.iter().chain(&signature.result).any(|&storage| storage == Storage::Ref) {
                    self.copy_all(func, &[&args[..], results].concat(), |_| Port::Untracked);
                }
            }
            Op::Start(coroutine, _) => self.pass_arguments(func, Callee::Direct(coroutine), args),
            Op::Resume(ty) => self.copy_all(func, &results[1..], |at| Port::Yielded(ty, at)),
            Op::Result(ty) => self.copy_all(func, results, |at| Port::Finished(ty, at)),
            // A larger buffer takes the old one's place, and so its class.
            Op::Reserve(_) => {}
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Vector(..)
            | Op::Wide(_)
            | Op::Bulk(_)
            | Op::Check(_)
            | Op::NewBuffer(..)
            | Op::Wipe(_)
            | Op::TextByte
            | Op::TextFromBytes(_)
            | Op::TextToBytes(_)
            | Op::Runtime(_)
            | Op::Done(_)
            | Op::Count
            | Op::Statement => {}
        }
    }
}

fn result_port(callee: Callee, index: usize) -> Port {
    match callee {
        Callee::Direct(func) => Port::Result(func, index),
        Callee::Indirect(sig) => Port::IndirectResult(sig, index),
    }
}
