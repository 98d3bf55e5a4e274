//! Simplifies one instruction or terminator, given what defines its operands and what is known of them.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::rule::Scope;
use super::table::{CONSTANT, Kind, OTHER, kind_of_result};
use crate::analysis::{CallGraph, Known, KnownBits};
use crate::ir::{
    Binary, Block, Callee, Const, Declarations, Flow, Function, Inst, Op, Replacements, Rewrite, Terminator, Unary,
    Value,
};

#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub op: Op,
    /// The last is repeated, if there are fewer.
    pub args: [Value; 3],
    block: Option<Block>,
}

/// Must see a value's definition before its uses.
pub struct Simplifier<'a> {
    decls: &'a Declarations,
    calls: &'a CallGraph,
    definitions: SecondaryMap<Value, Option<Definition>>,
    known: SecondaryMap<Value, Known>,
    /// How often each value is used.
    pub(super) uses: SecondaryMap<Value, u32>,
    /// The values that are used only as indexes.
    pub(super) indexes: EntitySet<Value>,
    /// The block that [`block`](Simplifier::block) is rewriting, and its instructions so far.
    block: Option<Block>,
    output: Vec<Inst>,
}

impl<'a> Simplifier<'a> {
    pub fn new(decls: &'a Declarations, calls: &'a CallGraph) -> Simplifier<'a> {
        Simplifier {
            decls,
            calls,
            definitions: SecondaryMap::new(),
            known: SecondaryMap::new(),
            uses: SecondaryMap::new(),
            indexes: EntitySet::new(),
            block: None,
            output: Vec::new(),
        }
    }

    /// Rewrites the instruction until no rule applies. By itself it adds no instruction, and so leaves some rules out.
    pub fn inst(&mut self, function: &mut Function, inst: &mut Inst) -> Rewrite {
        let mut outcome = Rewrite::Keep;
        loop {
            let known = Known::result(function, self.decls, inst, |value| self.known[value]);
            if let Known::Const(constant) = known {
                return Rewrite::Replace(function.constant(constant));
            }
            match self.step(function, inst) {
                Rewrite::Keep => {
                    self.define(inst, known);
                    return outcome;
                }
                Rewrite::Changed => outcome = Rewrite::Changed,
                gone => return gone,
            }
        }
    }

    /// The same, given more about the first operand than its definition shows, which holds only at this place.
    pub fn inst_given(&mut self, function: &mut Function, inst: &mut Inst, bits: KnownBits) -> Rewrite {
        let operand = inst.args[0];
        let everywhere = std::mem::replace(&mut self.known[operand], bits.into());
        let outcome = self.inst(function, inst);
        self.known[operand] = everywhere;
        outcome
    }

    pub fn terminator(&self, function: &Function, terminator: &mut Terminator) -> bool {
        let Some(&operand) = terminator.args.first() else { return false };
        if let Some(edge) = function.as_const(operand).and_then(|constant| terminator.edge_taken(constant)) {
            terminator.always_take(edge);
        } else if let (Flow::Branch, Some(Definition { op: Op::Unary(Unary::Not), args, .. })) =
            (&terminator.flow, self.definitions[operand])
        {
            terminator.args[0] = args[0];
            terminator.edges.swap(0, 1);
        } else if let Flow::TailCall(callee) = terminator.flow
            && let Some(direct) = self.known_callee(function, callee, &terminator.args)
        {
            terminator.flow = Flow::TailCall(direct);
            terminator.args.remove(0);
        } else {
            return false;
        }
        true
    }

    /// The operands of the value's definition, if that is a binary operation.
    pub fn as_binary(&self, value: Value) -> Option<(Binary, Value, Value)> {
        match self.definitions[value]? {
            Definition { op: Op::Binary(op), args: [a, b, _], .. } => Some((op, a, b)),
            _ => None,
        }
    }

    pub fn known(&self, function: &Function, value: Value) -> Known {
        Known::of(function, value, |value| self.known[value])
    }

    /// Takes what is known of a block's parameter.
    pub fn assume(&mut self, param: Value, known: Known) {
        self.known[param] = known;
    }

    /// Simplifies a whole block, and says whether it changed.
    pub(super) fn block(&mut self, function: &mut Function, block: Block, replacements: &mut Replacements) -> bool {
        self.block = Some(block);
        let (mut data, mut changed) = (std::mem::take(&mut function.blocks[block]), false);
        for mut inst in data.insts.drain(..) {
            inst.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
            let outcome = self.inst(function, &mut inst);
            changed |= outcome != Rewrite::Keep;
            match outcome {
                Rewrite::Keep | Rewrite::Changed => self.output.push(inst),
                Rewrite::Replace(value) => {
                    self.uses[value] += self.uses[inst.results[0]];
                    replacements.insert(inst.results[0], value);
                }
                Rewrite::Remove => {}
            }
        }
        data.insts.append(&mut self.output);
        data.terminator.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
        changed |= self.terminator(function, &mut data.terminator);
        function.blocks[block] = data;
        changed
    }

    fn step(&mut self, function: &mut Function, inst: &mut Inst) -> Rewrite {
        match (inst.op, &inst.args[..]) {
            (Op::Binary(op), &[a, b]) if op.is_commutative() && function.is_const(a) && !function.is_const(b) => {
                inst.args.swap(0, 1);
                Rewrite::Changed
            }
            (Op::Check(_), args) if function.as_const(args[0]) == Some(Const::Bool(true)) => Rewrite::Remove,
            (Op::TextOffset, &[text, offset]) if function.as_int(offset) == Some(0) => Rewrite::Replace(text),
            (Op::Call(callee), args) => {
                let Some(direct) = self.known_callee(function, callee, args) else { return Rewrite::Keep };
                inst.op = Op::Call(direct);
                inst.args.remove(0);
                Rewrite::Changed
            }
            (Op::Unary(_) | Op::Binary(_) | Op::Select, _) => {
                let Some(found) = self.find_rule(function, inst) else { return Rewrite::Keep };
                let old_args = inst.args.clone();
                let outcome = self.apply_rule(function, &found, inst);
                // An unshared operand dies, and hands its uses of other values to the new instructions.
                if self.block.is_some() && found.rule.scope != Scope::Unshared {
                    inst.args.iter().for_each(|&arg| self.uses[arg] += 1);
                    old_args.iter().for_each(|&arg| self.uses[arg] = self.uses[arg].saturating_sub(1));
                }
                outcome
            }
            _ => Rewrite::Keep,
        }
    }

    fn known_callee(&self, function: &Function, callee: Callee, args: &[Value]) -> Option<Callee> {
        match (callee, function.as_const(*args.first()?)) {
            // In code that cannot run, the constant may be a function of another signature.
            (Callee::Indirect(sig), Some(Const::Func(func))) if self.calls.is_target(sig, func) => {
                Some(Callee::Direct(func))
            }
            _ => None,
        }
    }

    fn define(&mut self, inst: &Inst, known: Known) {
        if known != Known::Nothing {
            self.known[inst.results[0]] = known;
        }
        if kind_of_result(inst.op) != OTHER {
            let args = [inst.args[0], inst.args[inst.args.len() / 2], inst.args[inst.args.len() - 1]];
            self.definitions[inst.results[0]] = Some(Definition { op: inst.op, args, block: self.block });
        }
    }

    /// Puts a new instruction, which has one use, before the one that is being simplified.
    pub(super) fn add(&mut self, function: &Function, inst: Inst) {
        self.define(&inst, Known::result(function, self.decls, &inst, |value| self.known[value]));
        self.uses[inst.results[0]] = 1;
        self.output.push(inst);
    }

    /// `None` unless it is arithmetic.
    pub(super) fn definition(&self, value: Value) -> Option<&Definition> {
        self.definitions[value].as_ref()
    }

    pub(super) fn kind(&self, function: &Function, value: Value) -> Kind {
        match self.definition(value) {
            Some(definition) => kind_of_result(definition.op),
            None if function.is_const(value) => CONSTANT,
            None => OTHER,
        }
    }

    /// Whether new instructions may take over the work of these. One in another block may run less often than they would.
    pub(super) fn can_replace(&self, mut values: impl Iterator<Item = Value>) -> bool {
        let is_local = |value| self.definition(value).is_some_and(|it| it.block == self.block);
        self.block.is_some() && values.all(|value| self.uses[value] == 1 && is_local(value))
    }

    pub(super) fn is_index(&self, value: Value) -> bool {
        self.indexes.contains(value)
    }
}
