//! Whether one call is worth inlining.
//!
//! The test is LLVM's: savings × `inline.savings-multiplier` ≥ hot threshold × size. Savings are the instructions that
//! go away, times the site's count; size leaves out the callee's cold blocks and what the arguments make dead. Unlike
//! LLVM's, it is put to every site that ran, so one call of a function with a hot loop can pass.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::is_hand_over;
use crate::analysis::{CallGraph, Definitions, Known, block_size, function_size, inst_size};
use crate::decide::{Decision, Heat, Hotness, Knobs, Reason, by_counts, figures};
use crate::ir::{Callee, Const, Declarations, Flow, Func, Function, Inst, Module, Op, Pos, Value};
use crate::passes::ipo::growth::Budget;
use crate::passes::utils::share;
use crate::source::count;

/// What a call costs besides its arguments: the call, the frame, the saved registers and the return.
const CALL_COST: f64 = 6.0;
/// What is saved when an indirect call or a resume gets a known target, which can then be inlined or fused.
const KNOWN_TARGET: f64 = 12.0;
/// What is saved if a returned object need not be allocated after all.
const ALLOCATION: f64 = 6.0;

pub struct Call<'a> {
    pub caller: Func,
    pub callee: Func,
    pub args: &'a [Value],
    pub pos: Pos,
    pub count: f64,
}

/// What the caller knows of each. An object is one that it made, which may become plain values after inlining.
type Arguments = SmallVec<[Known; 4]>;

#[derive(Clone, Copy, Default)]
struct Estimate {
    /// Instructions saved for each call.
    saved: f64,
    /// What is left of the callee's blocks that are not cold.
    size: u32,
    /// Instructions of its own that each call runs.
    work: f64,
    /// It hands back a coroutine that it started, which only its caller can elide.
    returns_coroutine: bool,
    returns_object: bool,
}

pub struct Judge<'a> {
    module: &'a Module,
    calls: &'a CallGraph,
    knobs: &'a Knobs,
    hotness: &'a Hotness,
    budget: &'a Budget,
    sizes: FxHashMap<Func, u32>,
    estimates: FxHashMap<(Func, Arguments), Estimate>,
}

impl<'a> Judge<'a> {
    pub fn new(
        module: &'a Module,
        calls: &'a CallGraph,
        knobs: &'a Knobs,
        hotness: &'a Hotness,
        budget: &'a Budget,
    ) -> Judge<'a> {
        Judge { module, calls, knobs, hotness, budget, sizes: FxHashMap::default(), estimates: FxHashMap::default() }
    }

    /// The verdict, its priority, and how much the caller would grow.
    pub fn judge(&mut self, call: &Call, definitions: &Definitions) -> (Decision, f64, u32) {
        let (caller, callee) = (&self.module.functions[call.caller], &self.module.functions[call.callee]);
        let size = *self.sizes.entry(call.callee).or_insert_with(|| function_size(callee));
        let growth = size.saturating_sub(2 + call.args.len() as u32);
        let decision = Decision::new("inline", call.caller, call.pos, Some(call.callee), call.count);
        let decision = decision.with_numbers(&[("callee_size", size.into())]);
        let heat = self.hotness.call_heat(caller, callee, call.count);
        let is_only_call = self.calls.has_one_reference(call.callee) && !self.budget.has_copied(call.callee);
        let is_often = self.hotness.is_hot_by_estimate(caller, call.count);
        let starts_coroutine = || callee.insts().any(|inst| matches!(inst.op, Op::Start(..)));
        let verdict: Result<Reason, Reason> = if callee.attributes.noinline {
            Err("it is marked @noinline".into())
        } else if is_hand_over(self.module, call.callee, call.pos) {
            Err("it takes over from another coroutine, whose frame a backtrace would then show twice".into())
        } else if callee.attributes.inline {
            Ok("it is marked @inline".into())
        } else if callee.attributes.cold {
            Err("it is marked @cold".into())
        } else if growth == 0 {
            Ok(format!("at {} it is no larger than the call", count(size as usize, "instruction")).into())
        } else if self.calls.is_recursive(call.callee) && heat != Heat::Hot && !self.is_copy_of_hot(call) {
            Err(by_counts(format!("it is recursive, and the call {}", heat.describe())))
        } else if is_only_call && size <= self.knobs.inline_only_call_size && (is_often || !heat.is_cold()) {
            Ok(format!("nothing else calls it, and {size} ≤ {} instructions", self.knobs.inline_only_call_size).into())
        } else if self.hotness.prefers_size(caller, call.count)
            && !(is_often || self.is_hot(callee) || (size <= self.knobs.inline_only_call_size && starts_coroutine()))
        {
            let added = count(growth as usize, "instruction");
            Err(by_counts(format!("the call {}, and inlining would add {added}", heat.describe_small())))
        } else {
            let (decision, ratio) = self.weigh(call, definitions, decision, size);
            return (decision, ratio, growth);
        };
        match verdict {
            Ok(reason) => (decision.applied("inlined", reason), f64::INFINITY, growth),
            Err(reason) => (decision.refused("not inlined", reason), 0.0, growth),
        }
    }

    fn is_copy_of_hot(&self, call: &Call) -> bool {
        let caller = &self.module.functions[call.caller];
        self.budget.has_copied(call.callee) && self.hotness.is_worth_growing(caller, call.count, self.knobs)
    }

    /// Whether it has code that should be fast, in the sense of the size query.
    fn is_hot(&self, function: &Function) -> bool {
        let peak = Hotness::peak_count(function);
        self.hotness.heat(function, peak) == Heat::Hot && !self.hotness.prefers_size(function, peak)
    }

    /// Whether this call's share of the callee's work is hot by the profile, however seldom the call is made.
    fn runs_hot_code(&self, call: &Call) -> bool {
        let (caller, callee) = (&self.module.functions[call.caller], &self.module.functions[call.callee]);
        let work = Hotness::peak_count(callee) * share(call.count, callee.entry_count);
        caller.measured && self.hotness.is_worth_growing(caller, work, self.knobs)
    }

    fn weigh(
        &mut self,
        call: &Call,
        definitions: &Definitions,
        decision: Decision,
        whole_size: u32,
    ) -> (Decision, f64) {
        let (knobs, caller) = (self.knobs, &self.module.functions[call.caller]);
        let (limit, knob) = match (self.calls.is_recursive(call.callee), caller.measured) {
            (true, true) => (knobs.inline_recursive_size, "inline.recursive-size"),
            (true, false) => (knobs.inline_recursive_size / 2, "half of inline.recursive-size"),
            (false, true) => (knobs.inline_max_size, "inline.max-size"),
            (false, false) => (knobs.inline_max_size_estimated, "inline.max-size-estimated"),
        };
        if whole_size > limit {
            return (
                decision.refused("not inlined", format!("it has {whole_size} > {limit} instructions ({knob})")),
                0.0,
            );
        }
        let known = |&arg: &Value| match (caller.as_const(arg), definitions.inst(arg)) {
            (Some(constant), _) => Known::Const(constant),
            (_, Some(inst)) if inst.op.makes_object() => Known::Object,
            _ => Known::Nothing,
        };
        let key: (Func, Arguments) = (call.callee, call.args.iter().map(known).collect());
        let knows_argument = key.1.iter().any(|&known| known != Known::Nothing);
        let Estimate { saved, size, work, returns_coroutine, returns_object } = *(self.estimates.entry(key))
            .or_insert_with_key(|(callee, args)| {
                estimate(&self.module.functions[*callee], &self.module.decls, args, self.hotness)
            });
        let (threshold, multiplier) = (self.hotness.hot_threshold(caller), knobs.inline_savings_multiplier);
        let charged = size.saturating_sub(knobs.inline_size_allowance).max(1);
        let (benefit, cost) = (saved * call.count * multiplier, threshold * f64::from(charged));
        let (decision, test) = show_test(decision, saved, multiplier, (threshold, charged.into()), benefit >= cost);
        let is_small = whole_size <= knobs.inline_size_allowance;
        let is_often = self.hotness.is_hot_by_estimate(caller, call.count);
        // A callee that spends its time in loops saves little, and its loops would share their registers with the caller.
        let (gain, least) = (share(saved, work), knobs.inline_loop_share);
        let is_better_apart = caller.measured && !is_small && work > 2.0 * f64::from(size) && gain < least;
        let decision = if benefit >= cost && !is_better_apart {
            decision.applied("inlined", test)
        } else if returns_coroutine && call.count > 0.0 && size <= knobs.inline_only_call_size {
            decision.applied("inlined", "it returns a new coroutine, which only its caller can elide")
        } else if knows_argument && whole_size <= knobs.inline_max_size_estimated && self.runs_hot_code(call) {
            decision.applied("inlined", by_counts("it runs hot code, to which the caller's arguments are then known"))
        } else if returns_object && is_often && size <= knobs.inline_only_call_size {
            decision.applied("inlined", by_counts("it returns a new object, and is guessed to do so often"))
        } else if is_small && (is_often || !self.hotness.prefers_size(caller, call.count)) {
            decision.applied("inlined", format!("it has {whole_size} ≤ {} instructions", knobs.inline_size_allowance))
        } else if benefit >= cost {
            let test = figures::compare_shares(gain, 1, least, false);
            decision.refused(
                "not inlined",
                by_counts(format!("it loops, and {test} of its work would be saved (inline.loop-share)")),
            )
        } else {
            decision.refused("not inlined", test)
        };
        (decision, benefit / cost.max(f64::MIN_POSITIVE))
    }
}

/// The test in words, and the decision with the same figures.
fn show_test(
    decision: Decision,
    saved: f64,
    multiplier: f64,
    (threshold, size): (f64, f64),
    is_met: bool,
) -> (Decision, Reason) {
    let (cost, sign) = (figures::product(&[threshold, size]), figures::sign(is_met));
    let [saved, calls] = figures::factors([saved, decision.count], multiplier, cost, is_met);
    let (savings, benefit) = (figures::product(&[saved, calls]), figures::product(&[saved, calls, multiplier]));
    let test = format!(
        "{saved} saved × {calls} calls × {multiplier} = {benefit} {sign} {cost} = hot threshold {threshold} × size {size}"
    );
    let numbers =
        [("savings", savings), ("size", size), ("hot_threshold", threshold), ("benefit", benefit), ("cost", cost)];
    (decision.with_numbers(&numbers), by_counts(test))
}

/// Runs what is known of the arguments through the callee.
fn estimate(callee: &Function, decls: &Declarations, args: &[Known], hotness: &Hotness) -> Estimate {
    let mut known: SecondaryMap<Value, Known> = SecondaryMap::new();
    callee.params().iter().zip(args).for_each(|(&param, &arg)| known[param] = arg);
    let (counts, definitions) = (callee.block_counts(), Definitions::new(callee));
    let mut estimate = Estimate { saved: CALL_COST + args.len() as f64, ..Estimate::default() };
    let mut reached = EntitySet::new();
    reached.insert(callee.entry());
    for &block in callee.cfg().order() {
        if !reached.contains(block) {
            continue;
        }
        let data = &callee.blocks[block];
        let (mut saved, mut size) = (0.0, block_size(data));
        for inst in &data.insts {
            let (gone, bonus) = simulate(callee, decls, inst, &mut known);
            saved += bonus + if gone { f64::from(inst_size(inst)) } else { 0.0 };
            size -= if gone { inst_size(inst) } else { 0 };
        }
        let terminator = &data.terminator;
        let taken = Known::edge_taken(callee, terminator, |value| known[value]);
        saved += f64::from(u8::from(taken.is_some()));
        reached.extend(data.successors().enumerate().filter(|(edge, _)| taken.is_none_or(|t| t == *edge)).map(|e| e.1));
        if terminator.flow == Flow::Return {
            let returned = || terminator.args.iter().filter_map(|&result| definitions.inst(result));
            estimate.returns_coroutine |= returned().any(|inst| matches!(inst.op, Op::Start(..)));
            estimate.returns_object |= returned().any(|inst| inst.op.makes_object());
            saved += ALLOCATION * returned().filter(|inst| inst.op.makes_object()).count() as f64;
        }
        estimate.saved += saved * share(counts[block], callee.entry_count);
        estimate.work += f64::from(size) * share(counts[block], callee.entry_count);
        // Judged against the callee's entry too, or a callee that is cold throughout would seem to have no size.
        if !hotness.heat(callee, counts[block]).is_cold() || hotness.heat(callee, callee.entry_count).is_cold() {
            estimate.size += size;
        }
    }
    estimate
}

/// Whether the instruction would go away, and what else it would save.
fn simulate(
    function: &Function,
    decls: &Declarations,
    inst: &Inst,
    known: &mut SecondaryMap<Value, Known>,
) -> (bool, f64) {
    let first = inst.args.first().map_or(Known::Nothing, |&arg| known[arg]);
    match (inst.op, first) {
        (Op::Call(Callee::Indirect(_)), Known::Const(_)) | (Op::Resume(_), Known::Object) => (false, KNOWN_TARGET),
        (Op::Load(_) | Op::Store(_), Known::Object) => (false, 1.0),
        // Of all that is in memory, only a table is known.
        (Op::Load(_) | Op::Get(_), Known::Nothing) => (false, 0.0),
        (Op::Check(_), Known::Const(Const::Bool(true))) => (true, 0.0),
        (op, _) if Known::follows_operands(op) => {
            let result = Known::result(function, decls, inst, |value| known[value]);
            known[inst.results[0]] = result;
            (result.as_const().is_some(), 0.0)
        }
        _ => (false, 0.0),
    }
}
