//! Appends instructions to a block.

use super::{
    Binary, Block, Declarations, Edge, Fault, Field, Flow, Function, Inst, Op, Pos, Routine, Terminator, Type, Unary,
    Value, Values,
};

pub struct Builder<'a> {
    pub function: &'a mut Function,
    /// Where instructions go.
    pub block: Block,
    /// The source position that they get.
    pub pos: Pos,
}

impl<'a> Builder<'a> {
    pub fn new(function: &'a mut Function, block: Block, pos: Pos) -> Builder<'a> {
        Builder { function, block, pos }
    }

    pub fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    /// Any instruction, with new results of these types.
    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let results: Values = results.iter().map(|&ty| self.function.add_value(ty)).collect();
        self.push(Inst::new(op, args, &results, self.pos));
        results
    }

    /// An instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], result: Type) -> Value {
        self.emit(op, args, &[result])[0]
    }

    /// An instruction with no result.
    pub fn act(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, &[]);
    }

    pub fn unary(&mut self, op: Unary, operand: Value) -> Value {
        self.value(Op::Unary(op), &[operand], op.types().1)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        let result = op.result_type(self.function.ty(left)).expect("the operation takes this type");
        self.value(Op::Binary(op), &[left, right], result)
    }

    pub fn binary_int(&mut self, op: Binary, left: Value, right: i64) -> Value {
        let right = self.function.int(right);
        self.binary(op, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.function.ty(if_true))
    }

    pub fn check(&mut self, fault: Fault, condition: Value, details: &[Value]) {
        self.act(Op::Check(fault), &[&[condition], details].concat());
    }

    pub fn count(&mut self, counter: Value, amount: Value) {
        self.act(Op::Count, &[counter, amount]);
    }

    pub fn load(&mut self, decls: &Declarations, field: Field, object: Value) -> Value {
        self.value(Op::Load(field), &[object], decls.fields[field].storage.ty())
    }

    pub fn store(&mut self, field: Field, object: Value, value: Value) {
        self.act(Op::Store(field), &[object, value]);
    }

    pub fn runtime(&mut self, routine: Routine, args: &[Value]) -> Values {
        self.emit(Op::Runtime(routine), args, routine.types().1)
    }

    /// Assigns a value as if it were a variable. Call [`restore_ssa`](super::restore_ssa) when done.
    pub fn assign(&mut self, variable: Value, value: Value) {
        self.push(Inst::copy(variable, value));
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.function.blocks[self.block].terminator = Terminator { pos: self.pos, ..terminator };
    }

    pub fn jump(&mut self, edge: Edge) {
        self.terminate(Terminator::jump(edge));
    }

    pub fn branch(&mut self, condition: Value, if_true: Edge, if_false: Edge) {
        self.terminate(Terminator::branch(condition, if_true, if_false, self.pos));
    }

    /// Ends the block with a terminator that has no edges.
    pub fn leave(&mut self, flow: Flow, args: &[Value]) {
        self.terminate(Terminator::leave(flow, args, self.pos));
    }
}
