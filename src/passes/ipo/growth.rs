//! What inlining and fusion share: the budgets for code and stack, and the rules of one round of copying.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::{CallGraph, function_size, peak_live_values, scale_counts};
use crate::decide::Knobs;
use crate::ir::{Func, Module, Op, Place};
use crate::passes::Context;
use crate::passes::utils::share;

/// Values that fit in registers, and so take no stack, on either target.
const REGISTER_VALUES: usize = 5;

/// The least share of its counts that a copied function keeps.
const LEAST_LEFT: f64 = 1e-12;

/// What is left to spend, over all rounds.
pub struct Budget {
    program_left: f64,
    grown: SecondaryMap<Func, u32>,
    /// The stack of each function in a call cycle before anything was copied into it.
    first_stack: FxHashMap<Func, u32>,
    copied: EntitySet<Func>,
    /// In how many rounds a recursive callee was copied into a caller.
    unrolled: FxHashMap<(Func, Func), u32>,
}

impl Budget {
    pub fn new(module: &Module, knobs: &Knobs) -> Budget {
        let size: f64 = module.defined().map(|(_, function)| f64::from(function_size(function))).sum();
        let program_left = knobs.inline_program_growth * size + f64::from(knobs.inline_caller_growth);
        let (grown, first_stack, copied, unrolled) = Default::default();
        Budget { program_left, grown, first_stack, copied, unrolled }
    }

    /// Whether the function's code is already somewhere else, so that inlining its last call would not just move it.
    pub fn has_copied(&self, func: Func) -> bool {
        self.copied.contains(func)
    }

    pub fn note_copied(&mut self, func: Func) {
        self.copied.insert(func);
    }

    /// The stack that a function in a call cycle may still gain.
    pub fn stack_left(&self, module: &Module, knobs: &Knobs, func: Func) -> u32 {
        let spent = self.first_stack.get(&func).map_or(0, |&first| stack_bytes(module, func).saturating_sub(first));
        knobs.stack_cycle_bytes.saturating_sub(spent)
    }
}

/// An estimate of what the function keeps on the stack: spilled values, and objects placed there.
fn stack_bytes(module: &Module, func: Func) -> u32 {
    let function = &module.functions[func];
    let objects = function.insts().filter_map(|inst| match inst.op {
        Op::New(record, Place::Local) => Some(module.decls.records[record].size),
        _ => None,
    });
    8 * peak_live_values(function).saturating_sub(REGISTER_VALUES) as u32 + objects.sum::<u32>()
}

/// One copy of a callee's code.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub caller: Func,
    pub callee: Func,
    /// How many of the callee's entries it takes over.
    pub entries: f64,
    /// The instructions that the caller gains.
    pub growth: u32,
}

/// In one round a function gives code or takes it, not both, unless it takes its own. So every copy is of code whose
/// size and counts are those that it was judged by.
pub struct Round<'a> {
    calls: &'a CallGraph,
    givers: EntitySet<Func>,
    takers: EntitySet<Func>,
    stack: FxHashMap<Func, u32>,
    copies: Vec<Transfer>,
}

impl<'a> Round<'a> {
    pub fn new(calls: &'a CallGraph) -> Round<'a> {
        Round { calls, givers: EntitySet::new(), takers: EntitySet::new(), stack: FxHashMap::default(), copies: vec![] }
    }

    /// Whether the copy has to wait for the next round.
    pub fn is_blocked(&self, copy: Transfer) -> bool {
        self.givers.contains(copy.caller) || self.takers.contains(copy.callee) && copy.caller != copy.callee
    }

    /// The budget that the copy would break, if any.
    pub fn objection(&mut self, module: &Module, context: &mut Context, copy: Transfer) -> Option<String> {
        let Context { budget, knobs, .. } = context;
        let Transfer { caller, callee, growth, .. } = copy;
        if module.functions[callee].has_vectors() {
            return Some("it has been vectorized already".into());
        }
        let unrolled = budget.unrolled.get(&(caller, callee)).copied().unwrap_or(0);
        let depth = knobs.inline_recursion_depth.min(if module.functions[caller].measured { u32::MAX } else { 1 });
        if self.calls.is_recursive(callee) && unrolled >= depth {
            return Some(format!("it is recursive, and has been copied here {unrolled} deep (inline.recursion-depth)"));
        }
        let grown = budget.grown[caller].saturating_add(growth);
        if growth > 0 && grown > knobs.inline_caller_growth {
            let limit = knobs.inline_caller_growth;
            return Some(format!("the caller would grow by {grown} > {limit} instructions (inline.caller-growth)"));
        }
        if self.program_growth(copy) > budget.program_left {
            return Some("the program has grown as far as it may (inline.program-growth)".into());
        }
        if self.calls.is_in_cycle(caller) {
            let first = *budget.first_stack.entry(caller).or_insert_with(|| self.stack_of(module, caller));
            let added = (self.stack_of(module, caller) + self.stack_of(module, callee)).saturating_sub(first);
            if added > knobs.stack_cycle_bytes {
                let limit = knobs.stack_cycle_bytes;
                return Some(format!(
                    "a recursive caller's stack could grow by {added} > {limit} bytes (stack.cycle-bytes)"
                ));
            }
        }
        None
    }

    /// Moving the only copy of a function costs the program nothing.
    fn program_growth(&self, copy: Transfer) -> f64 {
        if self.calls.has_one_reference(copy.callee) { 0.0 } else { copy.growth.into() }
    }

    fn stack_of(&mut self, module: &Module, func: Func) -> u32 {
        *self.stack.entry(func).or_insert_with(|| stack_bytes(module, func))
    }

    pub fn admit(&mut self, context: &mut Context, copy: Transfer) {
        context.budget.program_left -= self.program_growth(copy);
        context.budget.grown[copy.caller] += copy.growth;
        context.budget.note_copied(copy.callee);
        context.touch(copy.caller);
        self.takers.insert(copy.caller);
        if copy.callee != copy.caller {
            self.givers.insert(copy.callee);
        }
        self.copies.push(copy);
    }

    /// Callers' counts drift, so the copies may seem to have taken all of a callee's entries while hot calls of it are left.
    fn restore_entries(&self, module: &mut Module) {
        let mut calls: SecondaryMap<Func, f64> = SecondaryMap::new();
        for (_, function) in module.defined().filter(|(_, function)| function.measured) {
            let counts = function.block_counts();
            for (block, data) in &function.blocks {
                data.named_callees().for_each(|callee| calls[callee] += counts[block]);
            }
        }
        for callee in self.givers.iter().filter(|&callee| !self.calls.is_recursive(callee)) {
            let function = &mut module.functions[callee];
            scale_counts(function, share(calls[callee], function.entry_count).clamp(1.0, 1.0 / LEAST_LEFT));
        }
    }

    /// Once the copies are made, takes the entries that they took over off the callees' counts.
    pub fn finish(mut self, module: &mut Module, context: &mut Context) {
        self.copies.sort_by_key(|copy| (copy.callee, copy.caller));
        for copies in self.copies.chunk_by(|a, b| a.callee == b.callee) {
            let callee = copies[0].callee;
            let function = &mut module.functions[callee];
            let taken = share(copies.iter().map(|copy| copy.entries).sum(), function.entry_count);
            // A function that took in itself does more for each entry. No count goes to 0, which would lose the odds.
            let left = (1.0 - taken).max(LEAST_LEFT);
            scale_counts(function, if copies[0].caller == callee { 1.0 / (1.0 + taken) } else { left });
            for of_caller in copies.chunk_by(|a, b| a.caller == b.caller).filter(|_| self.calls.is_recursive(callee)) {
                *context.budget.unrolled.entry((of_caller[0].caller, callee)).or_default() += 1;
            }
        }
        if self.givers.iter().any(|callee| module.functions[callee].measured) {
            self.restore_entries(module);
        }
    }
}
