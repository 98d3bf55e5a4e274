//! Calls, function values and coroutines.
//!
//! Only closures and the wrappers of named functions have their address taken, and both take an environment first. So
//! a named function is only ever called directly, and the optimizer may change its signature.

use smallvec::smallvec;

use super::body::Body;
use super::{Helper, Job, Lowering};
use crate::check::Ty;
use crate::check::typed::{self, CType, Call, Closure, Expr, ExternId, FunctionId};
use crate::ir::{
    Binary, Callee, Const, CoroType, Edge, Flow, Function, Op, Place, Suspend, Terminator, Type, Value, Values,
};
use crate::source::Span;

impl<'p> Body<'_, 'p> {
    pub fn call(&mut self, call: &'p Call, result: Ty) -> Values {
        let callee = match call.callee {
            typed::Callee::Builtin(builtin) => return self.builtin(builtin, call, result),
            typed::Callee::Extern(id) => {
                let args = self.operands(call);
                return self.call_extern(id, &args);
            }
            typed::Callee::Function(id) if self.cx.program.functions[id].yields.is_some() => {
                let args = self.operands(call);
                return smallvec![self.start(id, &args)];
            }
            typed::Callee::Function(id) => Callee::Direct(self.cx.function(id)),
            typed::Callee::Value(ref function) => self.indirect(function.ty),
        };
        let (args, results) = (self.operands(call), self.cx.scalars(&[result]));
        let results = self.b.emit(Op::Call(callee), &args, &results);
        if matches!(call.callee, typed::Callee::Function(id) if self.cx.program.functions[id].is_never) {
            self.enter_dead_code();
        }
        results
    }

    pub fn tail_call(&mut self, call: &'p Call) {
        let args = self.operands(call);
        match call.callee {
            typed::Callee::Function(id) => self.tail_call_function(id, &args),
            typed::Callee::Value(ref function) => {
                let callee = self.indirect(function.ty);
                self.b.leave(Flow::TailCall(callee), &args);
            }
            typed::Callee::Builtin(_) | typed::Callee::Extern(_) => unreachable!("the checker refuses these"),
        }
        self.enter_dead_code();
    }

    /// Evaluates a function value, if there is one, and the arguments. Then moves to the position of the call.
    pub fn operands(&mut self, call: &'p Call) -> Values {
        let mut operands =
            if let typed::Callee::Value(function) = &call.callee { self.expr(function) } else { Values::new() };
        operands.extend(self.exprs(&call.args));
        self.at(call.site);
        operands
    }

    fn indirect(&mut self, ty: Ty) -> Callee {
        let signature = self.cx.closure_signature(ty);
        Callee::Indirect(self.cx.module.decls.signatures.intern(signature))
    }

    pub fn tail_call_function(&mut self, id: FunctionId, args: &[Value]) {
        if self.cx.program.functions[id].yields.is_some() {
            let coroutine = self.start(id, args);
            self.b.leave(Flow::Return, &[coroutine]);
        } else {
            self.b.leave(Flow::TailCall(Callee::Direct(self.cx.function(id))), args);
        }
    }

    pub fn call_extern(&mut self, id: ExternId, args: &[Value]) -> Values {
        let callee = &self.cx.program.externs[id];
        let (op, results) = (Op::CallExtern(self.cx.external(id)), self.cx.scalars(&[callee.result.ty()]));
        if !self.cx.exported.contains(&callee.name) {
            return self.b.emit(op, args, &results);
        }
        // The interpreter calls the program's own export directly, with no C in between to cut the values.
        let args: Values = args.iter().zip(&callee.params).map(|(&arg, &ty)| self.cut_to(ty, arg)).collect();
        self.b.emit(op, &args, &results).into_iter().map(|result| self.cut_to(callee.result, result)).collect()
    }

    fn cut_to(&mut self, ty: CType, value: Value) -> Value {
        if ty != CType::Int {
            return value;
        }
        let high = self.b.binary_int(Binary::Shl, value, 32);
        self.b.binary_int(Binary::Shr, high, 32)
    }

    pub fn function_value(&mut self, id: FunctionId, ty: Ty) -> Values {
        self.wrapper(Helper::FunctionValue(id), ty, |cx| cx.names.of_function(id).to_owned())
    }

    pub fn extern_value(&mut self, id: ExternId, ty: Ty) -> Values {
        self.wrapper(Helper::ExternValue(id), ty, |cx| cx.program.names[cx.program.externs[id].name].to_owned())
    }

    fn wrapper(&mut self, helper: Helper, ty: Ty, name: impl FnOnce(&Lowering) -> String) -> Values {
        let func = self.cx.helper(helper, |cx| (name(cx) + ".value", cx.closure_signature(ty)));
        smallvec![self.constant(Const::Func(func)), self.constant(Const::Null)]
    }

    pub fn closure(&mut self, closure: &'p Closure, expr: &Expr) -> Values {
        self.at(expr.span);
        self.closures.1 += 1;
        let name = self.cx.names.functions.claim(&match &self.closures {
            (parent, 1) => format!("{parent}.closure"),
            (parent, ordinal) => format!("{parent}.closure{ordinal}"),
        });
        let captured: Values = closure.captures.iter().flat_map(|&(outer, _)| self.variables[outer].clone()).collect();
        let names = &self.cx.program.names;
        let locals = closure.captures.iter().map(|&(_, inner)| &closure.code.locals[inner]);
        let locals = locals.map(|local| (&names[local.name], local.ty));
        let record = (!captured.is_empty()).then(|| self.cx.object(&format!("{name}.captures"), locals));
        let function = Function::new(name, self.cx.closure_signature(expr.ty), self.b.pos);
        let func = self.cx.declare(function, Job::Closure(closure, record));
        let environment = match record {
            Some(record) => self.allocate(record, &captured),
            None => self.constant(Const::Null),
        };
        smallvec![self.constant(Const::Func(func)), environment]
    }

    fn start(&mut self, id: FunctionId, args: &[Value]) -> Value {
        self.b.value(Op::Start(self.cx.function(id), Place::Heap), args, Type::Ref)
    }

    pub fn coro_type(&mut self, ty: Ty) -> CoroType {
        let parts = self.cx.program.types.parts(ty);
        self.cx.coro_type(parts[0], parts[1])
    }

    /// Steps a coroutine. Gives whether it yielded, then the scalars of what it yielded.
    pub fn resume(&mut self, ty: Ty, coroutine: Value) -> Values {
        let coro = self.coro_type(ty);
        let results = [&[Type::Bool], &self.cx.module.decls.coro_types[coro].yields[..]].concat();
        self.b.emit(Op::Resume(coro), &[coroutine], &results)
    }

    pub fn await_expr(&mut self, awaited: &'p Expr, keyword: Span) -> Values {
        let (coroutine, coro) = (self.expr(awaited)[0], self.coro_type(awaited.ty));
        self.at(keyword);
        self.suspend(Flow::Await(coro, Suspend::default()), &[coroutine]);
        self.keep_variables();
        self.finished_result(coro, coroutine)
    }

    pub fn finished_result(&mut self, coro: CoroType, coroutine: Value) -> Values {
        match &self.cx.module.decls.coro_types[coro].results[..] {
            [] => Values::new(),
            results => self.b.emit(Op::Result(coro), &[coroutine], results),
        }
    }

    /// Ends the block with a `yield` or an `await`, and goes on where the coroutine resumes.
    pub fn suspend(&mut self, flow: Flow, args: &[Value]) {
        let resumed = self.new_block();
        self.b.terminate(Terminator { flow, args: args.into(), ..Terminator::jump(Edge::new(resumed, &[])) });
        self.enter(resumed);
    }
}
