//! Promotes the usual targets of an indirect call to direct calls, which can then be inlined (Calder and Grunwald, 1994).
//!
//! ```text
//!                                    usual = eq code, &circle.area
//! a = call code(env)        =>       branch usual, b1, b2
//!                                b1: a = call circle.area(env)
//!                                b2: a = call code(env)
//! ```
//!
//! Sound because the guard compares the very address that would have been called. The last function that a signature
//! can reach needs no guard. A tail call stays one on every path.

use cranelift_entity::EntityRef;

use crate::analysis::{CallGraph, Site};
use crate::decide::{Decision, Knobs, by_counts, figures};
use crate::ir::{Binary, Builder, Callee, Const, Edge, Flow, Func, Function, Module, Op, Sig};
use crate::passes::Context;

/// A guard may fail on other input than training had, so its fallback keeps this share of the calls, and is not laid out or
/// compiled as cold code.
const FALLBACK_SHARE: f64 = 0.02;

/// The targets to try in order, each with its count.
struct Plan {
    guarded: Vec<(Func, f64)>,
    /// What to call when no guard holds.
    otherwise: Callee,
    count: f64,
}

pub fn run(module: &mut Module, context: &mut Context) {
    promote_where(module, context, |_| true);
}

/// After splitting. No counter says which coroutines one site resumes, so those that ran most anywhere are tried.
pub fn resumes(module: &mut Module, context: &mut Context) {
    let resumed = std::mem::take(&mut context.resume_signatures);
    promote_where(module, context, |sig| resumed.contains(&sig));
}

fn promote_where(module: &mut Module, context: &mut Context, is_wanted: impl Fn(Sig) -> bool) {
    if !module.decls.signatures.iter().any(|(sig, _)| is_wanted(sig)) {
        return;
    }
    let calls = CallGraph::new(module);
    let guesses: Vec<Targets> =
        module.decls.signatures.iter().map(|(sig, _)| guess(module, context, &calls, sig)).collect();
    let mut plans = Vec::new();
    for (caller, function) in module.defined() {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            for (index, callee, _, pos) in data.calls() {
                let Callee::Indirect(sig) = callee else { continue };
                if !is_wanted(sig) {
                    continue;
                }
                let decision = Decision::new("promote", caller, pos, None, counts[block]);
                let (decision, plan) = plan(module, context, &calls, (sig, &guesses[sig.index()]), decision);
                if context.decide(module, decision) {
                    plans.push((caller, Site { block, index }, plan));
                }
            }
        }
    }
    for (caller, site, plan) in plans.into_iter().rev() {
        promote(&mut module.functions[caller], site, &plan);
        context.touch(caller);
    }
}

/// The targets that ran most, which are all that a site can use, and the count of all that ran.
#[derive(Clone, Default)]
struct Targets {
    usual: Vec<(Func, f64)>,
    total: f64,
}

impl Targets {
    fn new(seen: impl Iterator<Item = (Func, f64)>, knobs: &Knobs) -> Targets {
        let mut usual: Vec<(Func, f64)> = seen.filter(|&(_, count)| count > 0.0).collect();
        usual.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total = usual.iter().map(|(_, count)| count).sum();
        usual.truncate(knobs.promote_max_targets.max(1) as usize);
        Targets { usual, total }
    }
}

/// A site's own targets may not be known, as in IR that a person wrote, but how often each candidate ran may be.
fn guess(module: &Module, context: &Context, calls: &CallGraph, sig: Sig) -> Targets {
    let measured = calls.targets(sig).filter(|&target| module.functions[target].measured);
    Targets::new(measured.map(|target| (target, module.functions[target].entry_count)), &context.knobs)
}

fn plan(
    module: &Module,
    context: &Context,
    calls: &CallGraph,
    (sig, guess): (Sig, &Targets),
    decision: Decision,
) -> (Decision, Plan) {
    let (knobs, caller, count) = (&context.knobs, &module.functions[decision.func], decision.count);
    let mut plan = Plan { guarded: Vec::new(), otherwise: Callee::Indirect(sig), count };
    if let (1, Some(only)) = (calls.targets(sig).len(), calls.targets(sig).next()) {
        plan.otherwise = Callee::Direct(only);
        let decision = Decision { callee: Some(only), ..decision };
        return (decision.applied("called directly", "no other function value has its signature"), plan);
    }
    let own_targets = module.training.probes.seen(decision.pos).and_then(|seen| seen.targets());
    let Targets { usual: targets, total } = match &own_targets {
        Some(site) => {
            let still_targets = site.reached.iter().copied().filter(|&(target, _)| calls.is_target(sig, target));
            Targets { total: site.total, ..Targets::new(still_targets, knobs) }
        }
        None if caller.measured => guess.clone(),
        None => Targets::default(),
    };
    let heat = context.hotness.heat(caller, count);
    let decision = Decision { callee: targets.first().map(|&(target, _)| target), ..decision };
    if heat.is_cold() || context.hotness.prefers_size(caller, count) {
        return (decision.refused("not promoted", by_counts(format!("the call {}", heat.describe_small()))), plan);
    }
    if targets.is_empty() {
        return (decision.refused("not promoted", "no profile says what it calls"), plan);
    }
    if knobs.promote_max_targets == 0 {
        return (decision.refused("not promoted", "promote.max-targets is 0"), plan);
    }
    let mut left = total;
    for &(target, seen) in targets.iter().take(knobs.promote_max_targets as usize) {
        if seen < knobs.promote_share * left || seen < knobs.promote_total_share * total {
            break;
        }
        plan.guarded.push((target, count * seen / total));
        left -= seen;
    }
    let (top, needed) = (targets[0].1 / total, knobs.promote_share.max(knobs.promote_total_share));
    let decision = decision.with_numbers(&[("share", top), ("targets", plan.guarded.len() as f64)]);
    let (shown, needed) = (figures::percent_beside(top, 0, needed, !plan.guarded.is_empty()), figures::percent(needed));
    let (guess, whole) = match own_targets {
        Some(_) => ("", "the calls"),
        None => ("a guess from the whole program: ", "the calls of this type"),
    };
    if plan.guarded.is_empty() {
        let reason = format!("{guess}its most frequent target takes {shown}% of {whole}, and needs {needed}%");
        return (decision.refused("not promoted", by_counts(reason)), plan);
    }
    let mut reason = format!("{guess}it takes {shown}% ≥ {needed}% of {whole}");
    // Rounded shares must not come to more than all.
    let mut rest = (100.0 - shown.parse::<f64>().expect("a printed number parses")).floor();
    for &(target, seen) in &targets[1..plan.guarded.len()] {
        let percent = (100.0 * seen / total).round().min(rest);
        reason += &format!(", then `{}` {percent}%", module.functions[target].source_name());
        rest -= percent;
    }
    if plan.guarded.len() == calls.targets(sig).len() {
        plan.otherwise = plan.guarded.pop().map_or(plan.otherwise, |(last, _)| Callee::Direct(last));
    }
    (decision.applied("promoted", by_counts(reason)), plan)
}

fn promote(function: &mut Function, site: Site, plan: &Plan) {
    let data = &mut function.blocks[site.block];
    let (args, pos, after) = if site.index == data.insts.len() {
        (data.terminator.args.clone(), data.terminator.pos, None)
    } else {
        let (call, after) = function.split_at_call(site.block, site.index);
        (call.args, call.pos, Some(after))
    };
    let call = |builder: &mut Builder, callee: Callee, count: f64| {
        let args = &args[usize::from(matches!(callee, Callee::Direct(_)))..];
        let Some(after) = after else { return builder.leave(Flow::TailCall(callee), args) };
        let types: Vec<_> = builder.function.blocks[after].params.iter().map(|&v| builder.function.ty(v)).collect();
        let results = builder.emit(Op::Call(callee), args, &types);
        builder.jump(Edge::new(after, &results).with_count(count));
    };
    let mut builder = Builder::new(function, site.block, pos);
    let mut left = plan.count;
    for &(target, count) in &plan.guarded {
        let count = count * (1.0 - FALLBACK_SHARE);
        left = (left - count).max(0.0);
        let (hit, miss) = (builder.function.add_block(&[]), builder.function.add_block(&[]));
        let address = builder.function.constant(Const::Func(target));
        let is_target = builder.binary(Binary::Eq, args[0], address);
        builder.branch(is_target, Edge::new(hit, &[]).with_count(count), Edge::new(miss, &[]).with_count(left));
        builder.block = hit;
        call(&mut builder, Callee::Direct(target), count);
        builder.block = miss;
    }
    call(&mut builder, plan.otherwise, left);
}
