//! What is known along one path of blocks, for jump threading.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use crate::analysis::Known;
use crate::ir::{Binary, Const, Declarations, Edge, Flow, Function, Incoming, Inst, Op, Value, inverse};

/// How far back from a branch its comparison is looked for.
const LOOK_BACK: usize = 4;

#[derive(Clone, Copy)]
struct Entry {
    value: Value,
    known: Known,
    /// The value from before the path that it is a copy of.
    source: Option<Value>,
}

pub struct PathFacts<'a> {
    function: &'a Function,
    decls: &'a Declarations,
    /// The results of allocations.
    objects: &'a EntitySet<Value>,
    /// The values that the path defines. The last entry for a value is the one that counts.
    entries: SmallVec<[Entry; 16]>,
    /// What the branches before the path have shown of values, and the comparisons that they found true.
    tested: SmallVec<[(Value, Known); 8]>,
    comparisons: SmallVec<[(Binary, Value, Value); 4]>,
}

impl<'a> PathFacts<'a> {
    /// At the start of the path's first edge.
    pub fn new(
        function: &'a Function,
        decls: &'a Declarations,
        objects: &'a EntitySet<Value>,
        start: Incoming,
    ) -> Self {
        let (mut entries, terminator) = (SmallVec::new(), &function.blocks[start.from].terminator);
        if terminator.flow == Flow::Branch {
            let (value, known) = (terminator.args[0], Known::Const(Const::Bool(start.edge == 0)));
            entries.push(Entry { value, known, source: Some(value) });
        }
        PathFacts { function, decls, objects, entries, tested: SmallVec::new(), comparisons: SmallVec::new() }
    }

    /// Learns from an edge that is always taken on the way to the path.
    pub fn assume_taken(&mut self, taken: Incoming) {
        let data = &self.function.blocks[taken.from];
        let (operand, holds) = match &data.terminator.flow {
            Flow::Branch => (data.terminator.args[0], taken.edge == 0),
            Flow::Switch(cases) if taken.edge < cases.len() => {
                return self.tested.push((data.terminator.args[0], Known::Const(Const::Int(cases[taken.edge]))));
            }
            _ => return,
        };
        self.tested.push((operand, Known::Const(Const::Bool(holds))));
        let test = data.insts.iter().rev().take(LOOK_BACK).find(|inst| inst.results[..] == [operand]);
        let Some(Inst { op: Op::Binary(op), args, .. }) = test else { return };
        let truth = if holds { Some((*op, args[0], args[1])) } else { inverse(*op, args[0], args[1]) };
        let Some((op, a, b)) = truth else { return };
        match (op, self.function.as_const(b)) {
            (Binary::Eq, Some(constant @ (Const::Int(_) | Const::Null))) => {
                self.tested.push((a, Known::Const(constant)))
            }
            (Binary::Ne, Some(Const::Null)) => self.tested.push((a, Known::Object)),
            _ => self.comparisons.push((op, a, b)),
        }
    }

    pub fn forget_assumptions(&mut self) {
        self.tested.clear();
        self.comparisons.clear();
    }

    /// Follows an edge, and the instructions of its target. Gives the edge by which that is known to be left.
    pub fn follow(&mut self, edge: &Edge) -> Option<usize> {
        let data = &self.function.blocks[edge.target];
        let bound = data.params.iter().zip(&edge.args).map(|(&value, &arg)| Entry { value, ..self.entry(arg) });
        let bound: SmallVec<[Entry; 8]> = bound.collect();
        self.entries.extend(bound);
        for inst in &data.insts {
            let known = match self.repeated_comparison(inst) {
                Some(holds) => Known::Const(Const::Bool(holds)),
                None => Known::result(self.function, self.decls, inst, |value| self.entry(value).known),
            };
            self.entries.extend(inst.results.iter().map(|&value| Entry { value, known, source: None }));
        }
        Known::edge_taken(self.function, &data.terminator, |value| self.entry(value).known)
    }

    fn entry(&self, value: Value) -> Entry {
        if let Some(&entry) = self.entries.iter().rfind(|entry| entry.value == value) {
            return entry;
        }
        let known = Known::of(self.function, value, |value| match self.tested.iter().find(|it| it.0 == value) {
            Some(&(_, known)) => known,
            None if self.objects.contains(value) => Known::Object,
            None => Known::Nothing,
        });
        Entry { value, known, source: Some(value) }
    }

    fn repeated_comparison(&self, inst: &Inst) -> Option<bool> {
        let Op::Binary(op) = inst.op else { return None };
        if self.comparisons.is_empty() {
            return None;
        }
        let (a, b) = (self.entry(inst.args[0]).source?, self.entry(inst.args[1]).source?);
        if self.comparisons.contains(&(op, a, b)) {
            return Some(true);
        }
        self.comparisons.contains(&inverse(op, a, b)?).then_some(false)
    }
}
