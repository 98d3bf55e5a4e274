//! Checks that only a few programs need, and that one version of the compiler may put where another does not.
//!
//! Each is a call of a function of its own, which is soon inlined. So it adds no block to the user's function, and
//! the hashes in profiles can leave it out.

use super::body::Body;
use super::{Job, Lowering};
use crate::check::typed::GlobalId;
use crate::ir::{
    Binary, Callee, Const, Fault, Field, Flow, GUARD, Inst, Op, Pos, Signature, TABLE_CAPACITY, Type, Value,
};

#[derive(Clone, Copy)]
pub enum Guard {
    /// That a global has been initialized, as this flag says.
    Ready(GlobalId, Field),
    /// Of a length and a count, that their sum does not wrap.
    Room,
    /// Of an array whose `cap` is this field, that it is not a constant table.
    Writable(Field),
}

impl Lowering<'_> {
    /// Declares the function for one use of a guard, and gives its call.
    pub(super) fn guard_call(&mut self, guard: Guard, args: &[Value], pos: Pos) -> Inst {
        let ty = if matches!(guard, Guard::Writable(_)) { Type::Ref } else { Type::Int };
        let signature = Signature { params: vec![ty; args.len()], results: Vec::new() };
        let func = self.synthetic(GUARD, signature, Job::Guard(guard));
        let function = &mut self.module.functions[func];
        (function.pos, function.attributes.inline) = (pos, true);
        Inst::new(Op::Call(Callee::Direct(func)), args, &[], pos)
    }
}

impl Body<'_, '_> {
    pub fn call_guard(&mut self, guard: Guard, args: &[Value]) {
        let call = self.cx.guard_call(guard, args, self.b.pos);
        self.b.push(call);
    }

    pub fn guard_body(&mut self, guard: Guard, params: &[Value]) {
        match guard {
            Guard::Ready(id, flag) => {
                let (program, globals) = (self.cx.program, self.constant(Const::Globals));
                let (name, is_ready) = (&program.names[program.globals[id].name], self.load_one(flag, globals));
                self.panic_unless(is_ready, &format!("global used before it is initialized: `{name}`"));
            }
            Guard::Room => {
                let most = self.int(i64::MAX);
                let room = self.b.binary(Binary::Sub, most, params[0]);
                let fits = self.b.binary(Binary::Le, params[1], room);
                self.panic_unless(fits, "out of memory");
            }
            Guard::Writable(cap) => {
                let capacity = self.load_one(cap, params[0]);
                let is_writable = self.b.binary_int(Binary::Ne, capacity, TABLE_CAPACITY);
                self.b.check(Fault::ReadOnly, is_writable, &[]);
            }
        }
        self.b.leave(Flow::Return, &[]);
    }
}
