//! The rules of SSA form: a connected graph, and single definitions that dominate their uses.

use cranelift_entity::SecondaryMap;

use super::operands::Operands;
use super::{Checked, VerifyError, check_count, check_pos, require};
use crate::ir::text::FunctionPrinter;
use crate::ir::{Block, Const, Dominators, Function, Module, Value};

/// A line of a block: 0 is its label, 1 its first instruction, and the last its terminator.
#[derive(Clone, Copy)]
struct Line {
    block: Block,
    index: usize,
}

struct Body<'a> {
    module: &'a Module,
    function: &'a Function,
    definitions: SecondaryMap<Value, Option<Line>>,
    /// What is being checked, for the error.
    line: Line,
}

pub fn check(module: &Module, function: &Function) -> Result<(), VerifyError> {
    let line = Line { block: function.entry(), index: 0 };
    let mut body = Body { module, function, definitions: SecondaryMap::new(), line };
    body.check().map_err(|message| VerifyError::in_function(function, Some(body.place()), message))
}

impl Body<'_> {
    fn check(&mut self) -> Checked {
        let function = self.function;
        for block in function.blocks.keys() {
            self.record_definitions(block)?;
            for target in function.blocks[block].successors() {
                require!(function.blocks.is_valid(target), "{target} does not exist");
                require!(target != function.entry(), "an edge leads to the entry block");
            }
        }
        self.line = Line { block: function.entry(), index: 0 };
        let params = function.params().iter().map(|&param| function.ty(param));
        require!(params.eq(function.signature.params.iter().copied()), "its parameters differ from the signature");
        require!(!function.signature.params.iter().any(|ty| ty.is_vector()), "a function cannot take a vector");
        require!(function.coroutine.is_none() || !function.has_vectors(), "a coroutine cannot have vectors");

        let cfg = function.cfg();
        for block in function.blocks.keys() {
            self.line.block = block;
            require!(cfg.is_reachable(block), "the block cannot be reached");
        }
        let dominators = cfg.dominators();
        function.blocks.keys().try_for_each(|block| self.check_block(block, dominators))
    }

    /// Leaves the current line at the terminator.
    fn record_definitions(&mut self, block: Block) -> Checked {
        let data = &self.function.blocks[block];
        self.line = Line { block, index: 0 };
        for defined in [&data.params].into_iter().chain(data.insts.iter().map(|inst| &inst.results)) {
            for &value in defined {
                require!(self.function.values.is_valid(value), "it defines a value that does not exist");
                require!(!self.function.is_const(value), "it defines a constant");
                require!(self.definitions[value].replace(self.line).is_none(), "{} is defined twice", self.show(value));
            }
            self.line.index += 1;
        }
        Ok(())
    }

    fn check_block(&mut self, block: Block, dominators: &Dominators) -> Checked {
        let data = &self.function.blocks[block];
        let operands = Operands { module: self.module, function: self.function };
        self.line = Line { block, index: 1 };
        for inst in &data.insts {
            inst.args.iter().try_for_each(|&value| self.check_use(value, dominators))?;
            check_pos(self.module, inst.pos)?;
            operands.check_inst(inst)?;
            self.line.index += 1;
        }
        let terminator = &data.terminator;
        terminator.uses().try_for_each(|value| self.check_use(value, dominators))?;
        terminator.edges.iter().try_for_each(|edge| check_count(edge.count))?;
        check_count(terminator.flow.suspend().unwrap_or_default().abandoned)?;
        check_pos(self.module, terminator.pos)?;
        operands.check_terminator(terminator)
    }

    fn check_use(&self, value: Value, dominators: &Dominators) -> Checked {
        require!(self.function.values.is_valid(value), "it uses a value that does not exist");
        match (self.function.as_const(value), self.definitions[value]) {
            (Some(Const::Func(func)), _) => super::operands::plain_function(self.module, func).map(drop),
            (Some(_), _) => Ok(()),
            (None, None) => Err(format!("{} is never defined", self.show(value))),
            (None, Some(definition)) => {
                let dominates = if definition.block == self.line.block {
                    definition.index < self.line.index
                } else {
                    dominators.dominates(definition.block, self.line.block)
                };
                require!(dominates, "the definition of {} does not dominate this use", self.show(value));
                Ok(())
            }
        }
    }

    fn show(&self, value: Value) -> String {
        FunctionPrinter::new(self.module, self.function).value(value)
    }

    fn place(&self) -> String {
        let Line { block, index } = self.line;
        let Some(index) = index.checked_sub(1) else { return block.to_string() };
        let printer = FunctionPrinter::new(self.module, self.function);
        let data = &self.function.blocks[block];
        let text =
            data.insts.get(index).map_or_else(|| printer.terminator(&data.terminator), |inst| printer.inst(inst));
        format!("{block}, `{text}`")
    }
}
