//! Lowers calls and panics, so that a cold one costs the hot code around it nothing.
//!
//! The register allocator does not know what is cold, so an ordinary call on a rare path makes a whole loop keep its
//! values on the stack. Such a call goes through a shim that saves every register, with its operands in memory.

use cranelift_codegen::ir::{self as clif, InstBuilder, StackSlotData, StackSlotKind, types};

use super::abi::{Destination, Shim, Symbol, kelvin_signature};
use super::control::Lowering;
use super::emitter::{TRUSTED, Words};
use crate::analysis::block_size;
use crate::ir::{Callee, Extern, Fault, Function, Pos, Value};

/// A function with more blocks than this is taken to run for long, without adding up its work.
const MANY_BLOCKS: usize = 32;

impl Lowering<'_, '_> {
    pub fn call(&mut self, destination: Destination, args: &[Value]) -> Words {
        let args: Words = args.iter().map(|&arg| self.operand(arg)).collect();
        self.call_with(destination, &args)
    }

    /// A value for an instruction that needs it in a particular register. Where hotter code has it too, this is a copy:
    /// the allocator would move the value itself there, and back, in that code.
    pub fn operand(&mut self, value: Value) -> clif::Value {
        if self.shared.contains(value) && self.has_hotter_code { self.copy_of(value) } else { self.value(value) }
    }

    pub fn call_with(&mut self, destination: Destination, args: &[clif::Value]) -> Words {
        let calls = &self.emit.unit.effects.calls;
        // The shim's frame is large, so it must not be part of a recursion.
        let may_recurse = match destination {
            Destination::Func(func) => calls.closes_cycle(self.func, Callee::Direct(func)),
            Destination::Indirect(sig) => calls.closes_cycle(self.func, Callee::Indirect(sig)),
            Destination::Extern(_) | Destination::ExternOutOfTurn(_) => calls.c_closes_cycle(self.func),
            Destination::Routine(_) | Destination::Helper(_) => false,
        };
        if self.is_detour && !may_recurse && self.can_afford_shim(destination) {
            self.call_preserving(destination, args)
        } else {
            self.with_roots(|this| this.emit.call(destination, args))
        }
    }

    /// What training missed may yet run all the time. Saving every register must then be a small part of the call.
    fn can_afford_shim(&self, destination: Destination) -> bool {
        let is_long = |callee: &Function| {
            let counts = callee.block_counts();
            let work: f64 = callee.blocks.iter().map(|(block, data)| counts[block] * f64::from(block_size(data))).sum();
            callee.attributes.cold || work > self.emit.unit.program.knobs.calls_long * callee.entry_count
        };
        match destination {
            _ if !self.function.measured => true,
            Destination::Func(func) => {
                let callee = &self.emit.unit.module.functions[func];
                callee.blocks.len() > MANY_BLOCKS || is_long(callee)
            }
            Destination::Indirect(_) | Destination::Extern(_) | Destination::ExternOutOfTurn(_) => false,
            Destination::Routine(_) | Destination::Helper(_) => true,
        }
    }

    pub fn call_preserving(&mut self, destination: Destination, args: &[clif::Value]) -> Words {
        let (_, results) = self.emit.types_of(destination);
        let builder = &mut self.emit.builder;
        let new_slot = || builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
        let slot = *self.scratch.get_or_insert_with(new_slot);
        let size = &mut builder.func.sized_stack_slots[slot].size;
        *size = (*size).max(8 + 8 * args.len().max(results.len()) as u32);
        let scratch = self.emit.ins().stack_addr(types::I64, slot, 0);
        for (offset, &arg) in (8..).step_by(8).zip(args) {
            self.emit.ins().store(TRUSTED, arg, scratch, offset);
        }
        let inner = self.emit.function(Symbol::Shim(Shim::ThroughMemory(destination)));
        let inner = self.emit.ins().func_addr(types::I64, inner);
        self.emit.ins().store(TRUSTED, inner, scratch, 0);
        let shim = self.emit.function(Symbol::Shim(Shim::Preserving));
        self.with_roots(|this| this.emit.ins().call(shim, &[scratch]));
        (8..).step_by(8).zip(results).map(|(offset, ty)| self.emit.ins().load(ty, TRUSTED, scratch, offset)).collect()
    }

    pub fn call_c(&mut self, callee: Extern, args: &[Value]) -> Words {
        let signature = &self.emit.unit.module.decls.externs[callee];
        let args = self.words(args);
        let args = self.emit.c_arguments(signature, &args);
        let destination =
            if self.emit.unit.needs.takes_turns { Destination::ExternOutOfTurn } else { Destination::Extern };
        let results = self.call_with(destination(callee), &args);
        results.into_iter().zip(signature.result).map(|(result, storage)| self.emit.widen(storage, result)).collect()
    }

    pub fn tail_call(&mut self, callee: Callee, args: &[clif::Value]) {
        match callee {
            Callee::Direct(func) => {
                let function = self.emit.function(Symbol::Func(func));
                self.emit.ins().return_call(function, args);
            }
            Callee::Indirect(sig) => {
                let signature = kelvin_signature(&self.emit.unit.module.decls.signatures[sig]);
                let signature = self.emit.builder.import_signature(signature);
                self.emit.ins().return_call_indirect(signature, args[0], &args[1..]);
            }
        }
    }

    pub fn check(&mut self, fault: Fault, condition: Value, details: &[Value], pos: Pos) {
        let (condition, failed, passed) =
            (self.value(condition), self.emit.cold_block(), self.emit.builder.create_block());
        self.emit.ins().brif(condition, passed, &[], failed, &[]);
        self.continue_in(failed);
        self.panic(Some(fault), pos, details);
        self.continue_in(passed);
    }

    /// With no fault, the message is the program's own.
    pub fn panic(&mut self, fault: Option<Fault>, pos: Pos, details: &[Value]) {
        let site = self.emit.unit.sites.number(fault, pos);
        let mut args = Words::from_elem(self.emit.int(site.into()), 1);
        for &detail in details {
            let word = self.value(detail);
            let is_free = self.function.is_const(detail) || self.function.attributes.small;
            args.push(if is_free { word } else { self.emit.untie(word) });
        }
        let shim = self.emit.function_with_arity(Symbol::Shim(Shim::Panic), args.len());
        self.emit.ins().call(shim, &args);
        self.emit.unreachable();
    }
}
