//! Puts a load off until the one instruction that needs it, where x86-64 can make it an operand.
//!
//! Cranelift only does that if nothing else touches memory in between. Sound because every load that is still put off
//! is made before anything that may write. A panic that shows the value loads it again.

use cranelift_codegen::ir as clif;
use cranelift_entity::{EntitySet, SecondaryMap};

use super::control::Lowering;
use crate::ir::{Declarations, Effect, Function, Inst, Op, Paired, Value};

/// Finding a load among those put off is a search.
const MAX_WAITING: usize = 16;

pub struct Deferred<'a> {
    /// The loads of a whole word that one piece of arithmetic uses.
    eligible: EntitySet<Value>,
    /// Those since the last write, whether or not they have been made yet.
    waiting: Vec<&'a Inst>,
}

impl<'a> Deferred<'a> {
    pub fn new(function: &Function, decls: &Declarations) -> Deferred<'a> {
        let mut uses: SecondaryMap<Value, u8> = SecondaryMap::new();
        let mut note = |used: Value, weight: u8| uses[used] = uses[used].saturating_add(weight);
        for block in function.blocks.values() {
            for inst in &block.insts {
                match inst.op {
                    Op::Check(_) => note(inst.args[0], 2),
                    op => inst.args.iter().for_each(|&arg| note(arg, if matches!(op, Op::Binary(_)) { 1 } else { 2 })),
                }
            }
            block.terminator.uses().for_each(|used| note(used, 2));
        }
        let is_word = |op| matches!(op, Op::Load(field) | Op::Get(field) if decls.fields[field].storage.size() == 8);
        let mut eligible = EntitySet::new();
        eligible
            .extend(function.insts().filter(|it| is_word(it.op)).map(|it| it.results[0]).filter(|&it| uses[it] == 1));
        Deferred { eligible, waiting: Vec::new() }
    }
}

impl<'a> Lowering<'a, '_> {
    pub fn lower_or_defer(&mut self, inst: &'a Inst) {
        let only_reads = inst.op.effect() == Effect::Pure
            || matches!(inst.op, Op::Check(_) | Op::Load(_) | Op::Get(_) | Op::TextByte | Op::Pair(Paired::Get(_)));
        if !only_reads || self.deferred.waiting.len() == MAX_WAITING {
            self.make_waiting_loads();
        }
        match inst.results.first() {
            Some(&result) if self.deferred.eligible.contains(result) => self.deferred.waiting.push(inst),
            _ => self.inst(inst),
        }
        if !only_reads && !matches!(inst.op, Op::Store(_) | Op::Set(_) | Op::Pair(_) | Op::Count) {
            self.addresses.forget();
        }
    }

    pub fn make_waiting_loads(&mut self) {
        for index in 0..self.deferred.waiting.len() {
            self.value(self.deferred.waiting[index].results[0]);
        }
        self.deferred.waiting.clear();
    }

    /// Loads the value here and now, if its load has been put off.
    pub fn load_now(&mut self, value: Value) -> Option<clif::Value> {
        let inst = *self.deferred.waiting.iter().find(|inst| inst.results[0] == value)?;
        Some(self.produce(inst)[0])
    }

    /// Whether a load of the value has been put off, and has been made since.
    pub fn can_load_again(&self, value: Value) -> bool {
        self.values[value].is_some() && self.deferred.waiting.iter().any(|inst| inst.results[0] == value)
    }
}
