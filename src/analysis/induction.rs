//! Induction variable analysis (Gerlek, Stoltz and Wolfe, 1995): finds the [`Affine`] form of each integer in a loop nest.
//!
//! One sweep writes each value in terms of the loops' parameters, which shows those that gain the same invariant step on
//! every way round. A second sweep starts from `first + step × iterations` for those. A value that has no such form stands
//! for itself.

use rustc_hash::FxHashMap;

use super::{Affine, Definitions, Loop, Recurrence};
use crate::ir::{Binary, Block, Cfg, Function, Incoming, Inst, Op, Type, Value};

pub struct Induction {
    forms: FxHashMap<Value, Affine>,
}

impl Induction {
    pub fn new(function: &Function, definitions: &Definitions, nest: &Loop) -> Induction {
        let cfg = function.cfg();
        let mut sweep =
            Sweep { function, definitions, cfg: &cfg, nest, steps: FxHashMap::default(), forms: FxHashMap::default() };
        sweep.run();
        sweep.steps = sweep.find_steps();
        if !sweep.steps.is_empty() {
            sweep.run();
        }
        Induction { forms: sweep.forms }
    }

    /// For an integer that the nest defines or uses.
    pub fn form(&self, value: Value) -> Affine {
        self.forms.get(&value).cloned().unwrap_or_else(|| Affine::value(value))
    }

    /// How the value changes in one loop, if that leaves alone all else that it depends on.
    pub fn recurrence(&self, value: Value, of: &Loop, is_invariant: impl Fn(Value) -> bool) -> Option<Recurrence> {
        self.form(value).recurrence(of.header, is_invariant)
    }
}

struct Sweep<'a> {
    function: &'a Function,
    definitions: &'a Definitions<'a>,
    cfg: &'a Cfg,
    nest: &'a Loop,
    /// Of the induction variables, which are unknown in the first sweep.
    steps: FxHashMap<Value, Affine>,
    forms: FxHashMap<Value, Affine>,
}

impl Sweep<'_> {
    fn run(&mut self) {
        self.forms.clear();
        let function = self.function;
        for &block in &self.nest.blocks {
            let data = &function.blocks[block];
            for (index, &param) in data.params.iter().enumerate().filter(|it| function.ty(*it.1) == Type::Int) {
                let form = self.of_param(block, index, param);
                self.define(param, form);
            }
            for inst in &data.insts {
                let form = self.of_inst(inst);
                for &result in inst.results.iter().filter(|&&result| function.ty(result) == Type::Int) {
                    self.define(result, form.clone());
                }
            }
            data.uses().filter(|&used| function.ty(used) == Type::Int).for_each(|used| _ = self.form(used));
        }
    }

    fn define(&mut self, value: Value, form: Option<Affine>) {
        self.forms.insert(value, form.filter(Affine::is_small).unwrap_or_else(|| Affine::value(value)));
    }

    /// Of a value from outside, only an added constant is looked into. That is enough to count `for k in i..i + 3`.
    fn form(&mut self, value: Value) -> Affine {
        let (function, definitions) = (self.function, self.definitions);
        let outside = || {
            let sum = definitions.inst(value).filter(|inst| inst.op == Op::Binary(Binary::Add));
            let offset =
                sum.and_then(|sum| Some(Affine::value(sum.args[0]).plus_constant(function.as_int(sum.args[1])?)));
            function.as_int(value).map(Affine::constant).or(offset).unwrap_or_else(|| Affine::value(value))
        };
        self.forms.entry(value).or_insert_with(outside).clone()
    }

    fn argument(&mut self, edge: Incoming, index: usize) -> Affine {
        self.form(self.function.edge(edge).args[index])
    }

    fn of_param(&mut self, block: Block, index: usize, param: Value) -> Option<Affine> {
        let incoming = self.cfg.incoming(block);
        if let Some(step) = self.steps.get(&param).cloned() {
            // The edges are in reverse postorder, so the preheader's is first.
            return Some(self.argument(incoming[0], index).plus(&step.times(&Affine::iterations(block))?));
        }
        if incoming.iter().any(|edge| self.cfg.retreats(edge.from, block)) {
            return None;
        }
        self.common_argument(incoming, index)
    }

    fn common_argument(&mut self, edges: &[Incoming], index: usize) -> Option<Affine> {
        let first = self.argument(edges[0], index);
        edges[1..].iter().all(|&edge| self.argument(edge, index) == first).then_some(first)
    }

    fn of_inst(&mut self, inst: &Inst) -> Option<Affine> {
        let Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl)) = inst.op else { return None };
        let (a, b) = (self.form(inst.args[0]), self.form(inst.args[1]));
        match op {
            Binary::Add => Some(a.plus(&b)),
            Binary::Sub => Some(a.minus(&b)),
            Binary::Mul => a.times(&b),
            _ => Some(a.scaled(1 << (b.as_constant()? & 63))),
        }
    }

    fn find_steps(&mut self) -> FxHashMap<Value, Affine> {
        let (function, cfg, mut steps) = (self.function, self.cfg, FxHashMap::default());
        for &header in self.nest.blocks.iter().filter(|&&block| cfg.loops().is_header(block)) {
            let definitions = self.definitions;
            let is_outside = |value| definitions.block(value).is_none_or(|home| !cfg.loops().contains(header, home));
            for (index, &param) in function.blocks[header].params.iter().enumerate() {
                if function.ty(param) == Type::Int
                    && let Some(next) = self.common_argument(&cfg.incoming(header)[1..], index)
                    && let step = next.minus(&Affine::value(param))
                    && step.values().all(is_outside)
                {
                    steps.insert(param, step);
                }
            }
        }
        steps
    }
}
