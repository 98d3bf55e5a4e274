//! Checks for faults that are too rare to be a [`Fault`](crate::ir::Fault).
//!
//! Each is a call of a function of its own, which is soon inlined. So it adds no block to the user's function, and
//! the hashes in profiles can leave it out.

use super::Job;
use super::body::Body;
use crate::check::typed::GlobalId;
use crate::ir::{Binary, Callee, Const, Field, Flow, GUARD, Op, Signature, Type, Value};

#[derive(Clone, Copy)]
pub enum Guard {
    /// That a global has been initialized, as this flag says.
    Ready(GlobalId, Field),
    /// Of a length and a count, that their sum does not wrap.
    Room,
}

impl Body<'_, '_> {
    pub fn call_guard(&mut self, guard: Guard, args: &[Value]) {
        let signature = Signature { params: vec![Type::Int; args.len()], results: Vec::new() };
        let func = self.cx.synthetic(GUARD, signature, Job::Guard(guard));
        let function = &mut self.cx.module.functions[func];
        (function.pos, function.attributes.inline) = (self.b.pos, true);
        self.b.act(Op::Call(Callee::Direct(func)), args);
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
        }
        self.b.leave(Flow::Return, &[]);
    }
}
