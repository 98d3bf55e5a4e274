//! Rewrites a function one instruction at a time.

use std::ops::{Deref, DerefMut};

use cranelift_entity::SecondaryMap;

use super::{Binary, Block, Builder, Function, Inst, Op, Replacements, Value};

/// What becomes of an instruction.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Rewrite {
    Keep,
    /// It stays, but has been edited or has new instructions before it.
    Changed,
    /// It goes, and this stands for its result.
    Replace(Value),
    Remove,
}

/// A [`Builder`] that adds instructions before the one that is being rewritten.
pub struct Rewriter<'a> {
    builder: Builder<'a>,
    /// The block and index of each instruction so far, by its results.
    definitions: SecondaryMap<Value, Option<(Block, u32)>>,
}

impl Rewriter<'_> {
    /// The instruction that defines an operand, in its rewritten form. `None` for a constant or a parameter.
    pub fn definition(&self, value: Value) -> Option<&Inst> {
        let (block, index) = self.definitions[value]?;
        Some(&self.function.blocks[block].insts[index as usize])
    }

    /// Whether an instruction of the current block defines the value.
    pub fn is_in_block(&self, value: Value) -> bool {
        self.definitions[value].is_some_and(|(block, _)| block == self.block)
    }

    /// The operands of the value's definition, if it is this operation.
    pub fn operands_of(&self, op: Binary, value: Value) -> Option<[Value; 2]> {
        self.definition(value).filter(|inst| inst.op == Op::Binary(op)).map(|inst| [inst.args[0], inst.args[1]])
    }
}

impl<'a> Deref for Rewriter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Rewriter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

impl Function {
    /// Shows `rule` every instruction, each after those that define its operands. Says whether anything changed.
    pub fn rewrite(&mut self, mut rule: impl FnMut(&mut Rewriter, &mut Inst) -> Rewrite) -> bool {
        let (cfg, entry, pos) = (self.cfg(), self.entry(), self.pos);
        let definitions = SecondaryMap::with_capacity(self.values.len());
        let mut rewriter = Rewriter { builder: Builder::new(self, entry, pos), definitions };
        let mut replacements = Replacements::default();
        let mut changed = false;
        for &block in cfg.order() {
            rewriter.block = block;
            let insts = &mut rewriter.function.blocks[block].insts;
            for mut inst in std::mem::replace(insts, Vec::with_capacity(insts.len())) {
                inst.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
                rewriter.pos = inst.pos;
                let first_new = rewriter.function.blocks[block].insts.len();
                let outcome = rule(&mut rewriter, &mut inst);
                changed |= outcome != Rewrite::Keep;
                match outcome {
                    Rewrite::Keep | Rewrite::Changed => rewriter.push(inst),
                    Rewrite::Replace(value) => replacements.insert(inst.results[0], value),
                    Rewrite::Remove => {}
                }
                for (index, new) in rewriter.builder.function.blocks[block].insts.iter().enumerate().skip(first_new) {
                    new.results.iter().for_each(|&result| rewriter.definitions[result] = Some((block, index as u32)));
                }
            }
        }
        replacements.apply(self);
        changed
    }
}
