//! The state of one function while it is lowered: its blocks and its variables.
//!
//! A `let` only names SSA values. A `var` is assigned like a variable, and `restore_ssa` sorts that out at the end.
//! Code that cannot be reached goes into a block that nothing jumps to, and is dropped there too.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::loops::Loop;
use super::places::Place;
use super::text::Out;
use super::variables::Shown;
use super::{Helper, Job, Lowering};
use crate::check::Ty;
use crate::check::typed::{Closure, Code, Local, LocalId};
use crate::ir::{Block, Builder, Const, Edge, Field, Flow, Func, Function, Op, Record, Type, Value, Values};
use crate::source::Span;

pub struct Body<'a, 'p> {
    pub cx: &'a mut Lowering<'p>,
    pub b: Builder<'a>,
    /// The blocks in the order in which they were filled, which is the order of the source.
    order: Vec<Block>,
    pub locals: Option<&'p PrimaryMap<LocalId, Local>>,
    pub variables: SecondaryMap<LocalId, Values>,
    pub loops: Vec<Loop>,
    /// What the closures made here are named after, and how many there have been.
    pub closures: (String, u32),
    /// The last line that was given a count.
    pub counted_line: u32,
    pub shown: Option<Shown>,
}

impl<'a, 'p> Body<'a, 'p> {
    pub fn build(cx: &'a mut Lowering<'p>, func: Func, function: &'a mut Function, job: Job<'p>) {
        let (entry, pos, closures) = (function.entry(), function.pos, (function.name.clone(), 0));
        let params = Values::from(function.params());
        let (b, order) = (Builder::new(function, entry, pos), vec![entry]);
        let mut body = Body {
            cx,
            b,
            order,
            locals: None,
            variables: SecondaryMap::new(),
            loops: Vec::new(),
            closures,
            counted_line: 0,
            shown: None,
        };
        if body.cx.shown.is_some() && matches!(job, Job::Source(_) | Job::Closure(..)) {
            body.begin_showing();
        }
        match job {
            Job::Source(code) => body.code(code, &params),
            Job::Closure(closure, captures) => body.closure_body(closure, captures, &params),
            Job::Initializers => body.initializers(),
            Job::Tests(tests) => body.run_one_test(tests),
            Job::Guard(guard) => body.guard_body(guard, &params),
            Job::Helper(Helper::FunctionValue(id)) => body.tail_call_function(id, &params[1..]),
            Job::Helper(Helper::ExternValue(id)) => {
                let result = body.call_extern(id, &params[1..]);
                body.b.leave(Flow::Return, &result);
            }
            Job::Helper(Helper::Write(ty, is_exact)) => {
                body.writer(Out { sink: params[0], is_exact }, ty, &params[1..])
            }
            Job::Helper(Helper::Equal(ty, depth)) => body.comparer(ty, depth, &params),
            Job::Helper(Helper::Args(ty)) => body.collect_args(ty),
        }
        body.end_showing(func);
        body.b.function.reorder_blocks(&body.order);
    }

    fn code(&mut self, code: &'p Code, mut params: &[Value]) {
        self.locals = Some(&code.locals);
        for (id, local) in code.locals.iter().take(code.param_count) {
            let values = self.take(&mut params, local.ty);
            self.define(id, values);
        }
        self.in_scope(|this| {
            code.body.iter().for_each(|stmt| this.stmt(stmt));
            this.at(code.end);
        });
        self.b.leave(if code.result == Ty::UNIT { Flow::Return } else { Flow::Unreachable }, &[]);
    }

    fn closure_body(&mut self, closure: &'p Closure, captures: Option<Record>, params: &[Value]) {
        self.locals = Some(&closure.code.locals);
        let fields = captures.map(|record| self.cx.fields(record)).unwrap_or_default();
        let loaded = self.load(&fields, params[0]);
        let mut rest = &loaded[..];
        for &(_, local) in &closure.captures {
            let values = self.take(&mut rest, closure.code.locals[local].ty);
            self.define(local, values);
        }
        self.code(&closure.code, &params[1..]);
    }

    /// Splits the scalars of one value off the front of a list.
    pub fn take<'v>(&mut self, values: &mut &'v [Value], ty: Ty) -> &'v [Value] {
        values.split_off(..self.cx.layouts.of(ty).scalars.len()).expect("a scalar for each in the layout")
    }

    pub fn local(&self, id: LocalId) -> &'p Local {
        &self.locals.expect("only source code has locals")[id]
    }

    pub fn define(&mut self, id: LocalId, values: &[Value]) {
        let local = self.local(id);
        if local.mutable {
            self.variables[id] = values.iter().map(|&it| self.b.function.add_value(self.b.function.ty(it))).collect();
            self.write(&Place::Variables(self.variables[id].clone()), values);
        } else {
            self.variables[id] = values.into();
        }
        self.show(local, values, &self.variables[id].clone());
        let name = self.cx.module.decls.names.intern(self.cx.program.names[local.name].to_owned());
        for &value in &self.variables[id] {
            if !self.b.function.is_const(value) {
                self.b.function.values[value].name.get_or_insert(name);
            }
        }
    }

    /// Gives the next instructions the position where `span` starts.
    pub fn at(&mut self, span: Span) {
        self.b.pos = self.cx.pos(span);
        self.shown.iter_mut().for_each(|shown| shown.furthest = shown.furthest.max(self.b.pos));
    }

    pub fn new_block(&mut self) -> Block {
        self.b.function.add_block(&[])
    }

    /// A block that takes a value of this type.
    pub fn join_for(&mut self, ty: Ty) -> Block {
        self.b.function.add_block(&self.cx.scalars(&[ty]))
    }

    /// Starts to fill a block, and returns its parameters.
    pub fn enter(&mut self, block: Block) -> Values {
        self.order.push(block);
        self.b.block = block;
        self.b.function.blocks[block].params.clone()
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.b.jump(Edge::new(target, args));
    }

    pub fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.b.branch(condition, Edge::new(yes, &[]), Edge::new(no, &[]));
    }

    /// Goes on in a new block if the condition holds, and otherwise takes the edge.
    pub fn guard(&mut self, condition: Value, otherwise: Edge) {
        let next = self.new_block();
        self.b.branch(condition, Edge::new(next, &[]), otherwise);
        self.enter(next);
    }

    /// Follows a terminator that does not come back.
    pub fn enter_dead_code(&mut self) {
        let dead = self.new_block();
        self.enter(dead);
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.b.function.int(value)
    }

    pub fn constant(&mut self, constant: Const) -> Value {
        self.b.function.constant(constant)
    }

    pub fn zeros(&mut self, ty: Ty) -> Values {
        self.cx.layouts.of(ty).scalars.iter().map(|storage| self.b.function.zero(storage.ty())).collect()
    }

    pub fn load(&mut self, fields: &[Field], object: Value) -> Values {
        fields.iter().map(|&field| self.load_one(field, object)).collect()
    }

    pub fn load_one(&mut self, field: Field, object: Value) -> Value {
        self.b.load(&self.cx.module.decls, field, object)
    }

    pub fn allocate(&mut self, record: Record, values: &[Value]) -> Value {
        self.b.value(Op::New(record, crate::ir::Place::Heap), values, Type::Ref)
    }
}
