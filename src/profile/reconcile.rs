//! Makes inferred counts agree from function to function, so that each is entered as often as it is called.
//!
//! Inlining scales a callee's counts by the site's share of its entries. Were the two to disagree, a hot loop could be
//! scaled to nothing just because no sample fell on the one call that leads to it.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::arcs;
use super::infer::{Evidence, infer};
use super::min_cost::Seen;
use super::shape::FunctionShape;
use crate::analysis::{Components, scale_counts};
use crate::ir::{Block, Func, Function, Module};

/// The weights of a block's own count, of what a callee says of its site, and of a count that must hold.
const OWN: u32 = 1;
const FROM_CALLEE: u32 = 8;
const FIXED: u32 = 100_000;
/// A function's entries must be this many times its calls for the calls to be doubted.
const DISAGREEMENT: f64 = 2.0;

/// The direct calls and starts of a module.
struct Calls {
    /// For each function, the blocks that call it.
    sites: SecondaryMap<Func, Vec<(Func, Block)>>,
    /// Callees first.
    components: Components,
    /// The counts of the blocks of each function that is measured.
    counts: SecondaryMap<Func, SecondaryMap<Block, f64>>,
}

impl Calls {
    fn new(module: &Module) -> Calls {
        let (mut sites, mut counts) = (SecondaryMap::<Func, Vec<_>>::new(), SecondaryMap::new());
        let mut callees = vec![Vec::new(); module.functions.len()];
        for (func, function) in module.defined() {
            for (block, callee) in function.blocks.iter().flat_map(|(b, it)| it.named_callees().map(move |f| (b, f))) {
                sites[callee].push((func, block));
                callees[func.index()].push(callee.index());
            }
            if function.measured {
                counts[func] = function.block_counts();
            }
        }
        Calls { sites, components: Components::new(&callees), counts }
    }

    fn callees_first(&self, module: &Module) -> Vec<Func> {
        let all = self.components.members.iter().flatten().map(|&node| Func::new(node));
        all.filter(|&func| module.functions[func].measured).collect()
    }

    fn total(&self, callee: Func) -> f64 {
        self.sites[callee].iter().map(|&(caller, block)| self.counts[caller][block]).sum()
    }

    /// Whether its entries are its calls from measured code, and no others.
    fn has_only_known_callers(&self, module: &Module, func: Func) -> bool {
        !self.sites[func].is_empty()
            && !self.components.is_in_cycle(func.index())
            && module.functions[func].export.is_none()
            && self.sites[func].iter().all(|&(caller, _)| module.functions[caller].measured)
    }
}

/// For sampled counts, which are uncertain everywhere.
pub fn reconcile_samples(module: &mut Module, shapes: &SecondaryMap<Func, FunctionShape>, runs: u64) {
    let mut calls = Calls::new(module);
    raise_callers(module, shapes, &mut calls);
    let mut recursive_sites: SecondaryMap<Func, Vec<(Block, Seen)>> = SecondaryMap::new();
    for (callee, sites) in calls.sites.iter() {
        for &(caller, block) in sites.iter().filter(|it| calls.components.share_cycle(it.0.index(), callee.index())) {
            recursive_sites[caller].push((block, Seen::new(calls.counts[caller][block] as u64, FIXED)));
        }
    }
    for func in calls.callees_first(module).into_iter().rev() {
        let (own, called) = (module.functions[func].entry_count, calls.total(func));
        let entry = if [module.main, module.init].contains(&Some(func)) {
            called + runs as f64
        } else if calls.has_only_known_callers(module, func) {
            called
        } else {
            // It may be called through a value, which a profile without samples of it does not rule out.
            called.max(own).max(1.0)
        };
        let function = &mut module.functions[func];
        // In a recursion, more entries must not mean more calls, or it would never add up.
        let scale = if own > 0.0 && recursive_sites[func].is_empty() { entry / own } else { 1.0 };
        refit(function, &shapes[func], Some((entry, scale)), &recursive_sites[func]);
        calls.counts[func] = function.block_counts();
    }
}

/// A call is a short block that samples easily miss. A callee that was seen to be entered is evidence of its calls.
fn raise_callers(module: &mut Module, shapes: &SecondaryMap<Func, FunctionShape>, calls: &mut Calls) {
    let mut raised: SecondaryMap<Func, Vec<(Block, Seen)>> = SecondaryMap::new();
    let peaks: Vec<f64> =
        module.functions.keys().map(|it| calls.counts[it].values().fold(1.0, |a, b| b.max(a))).collect();
    for func in calls.callees_first(module) {
        if !raised[func].is_empty() {
            refit(&mut module.functions[func], &shapes[func], None, &raised[func]);
            calls.counts[func] = module.functions[func].block_counts();
        }
        let (entry, called) = (module.functions[func].entry_count, calls.total(func));
        if entry > DISAGREEMENT * called && calls.has_only_known_callers(module, func) {
            // If no site was seen to run, the busiest callers are the likeliest.
            let weight = |&(caller, block): &(Func, Block)| calls.counts[caller][block] + 1e-3 * peaks[caller.index()];
            let total: f64 = calls.sites[func].iter().map(weight).sum();
            for site in &calls.sites[func] {
                let count = (entry * weight(site) / total).max(calls.counts[site.0][site.1]);
                raised[site.0].push((site.1, Seen::new(count as u64, FROM_CALLEE)));
            }
        }
    }
}

/// Infers a function's counts again, with more evidence. If its entry count is given, the blocks outside its loops are
/// scaled by the factor that comes with it. The loops keep their counts, since they hold the samples.
fn refit(function: &mut Function, shape: &FunctionShape, entry: Option<(f64, f64)>, more: &[(Block, Seen)]) {
    let (cfg, counts, own) = (function.cfg(), function.block_counts(), arcs::read(function));
    let (loops, estimates) = (cfg.loops(), arcs::estimates(function));
    let odds = own.iter().zip(&estimates).map(|(own, estimate)| own + estimate).collect();
    let mut evidence = Evidence { estimates: odds, ..Evidence::none(shape) };
    for block in function.blocks.keys() {
        let scale = entry.filter(|_| loops.around(block).next().is_none()).map_or(1.0, |(_, scale)| scale);
        evidence.blocks[block.index()] = Some(Seen::new((scale * counts[block]) as u64, OWN));
    }
    more.iter().for_each(|&(block, seen)| evidence.blocks[block.index()] = Some(seen));
    // With no samples at all, the estimates say more than the cheapest way through would.
    let has_samples = own.iter().any(|&count| count >= 1.0);
    evidence.arcs[0] = entry.filter(|_| has_samples).map(|(entry, _)| Seen::new(entry as u64, FIXED));
    let inferred = infer(shape, &evidence);
    arcs::write_inferred(function, &inferred, &estimates, entry.map_or(0.0, |(entry, _)| entry));
}

/// After an edit, a function may have calls that training never made. Its counts are scaled up to them, and if it
/// never ran it is no longer taken to be measured. Returns the functions that were edited or scaled.
pub fn reconcile_edits(module: &mut Module, is_edited: &SecondaryMap<Func, bool>) -> Vec<Func> {
    let (mut calls, mut is_changed) = (Calls::new(module), is_edited.clone());
    for func in calls.callees_first(module).into_iter().rev() {
        let is_unmeasured = |caller: Func| !module.functions[caller].measured;
        let has_unknown_calls = calls.sites[func].iter().any(|&(caller, _)| is_unmeasured(caller));
        let from_changed = calls.sites[func].iter().filter(|&&(caller, _)| is_changed[caller] && caller != func);
        let called: f64 = from_changed.map(|&(caller, block)| calls.counts[caller][block]).sum();
        let function = &mut module.functions[func];
        if function.entry_count == 0.0 {
            function.measured = called < 0.5 && !has_unknown_calls;
        } else if called > DISAGREEMENT * function.entry_count {
            scale_counts(function, called / function.entry_count);
            (calls.counts[func], is_changed[func]) = (function.block_counts(), true);
        }
    }
    module.functions.keys().filter(|&func| is_changed[func]).collect()
}
