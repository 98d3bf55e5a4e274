//! Merges a coroutine's code into its caller.
//!
//! An awaited coroutine is inlined like a function, and its yields become the caller's. A stepped one gets a variable
//! for its state: each `Resume` becomes a switch on it into a copy of the body, and each yield sets it and jumps back.
//! The values that crossed suspends are then just variables, which `restore_ssa` connects.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::Site;
use crate::ir::{
    Binary, Block, Builder, Edge, Flow, Func, Function, Inst, Op, Origins, Terminator, Type, Value, Values, restore_ssa,
};
use crate::passes::coro::split::ResumePoints;
use crate::passes::utils::{Splicer, share};

pub struct Fusion {
    pub callee: Func,
    pub start: Site,
    /// How often it was started here, and how often stepped or awaited.
    pub starts: f64,
    pub steps: f64,
    pub uses: Uses,
}

#[derive(Default)]
pub struct Uses {
    pub resumes: Vec<Site>,
    pub awaits: Vec<Block>,
    /// `Done` and `Result`.
    pub queries: Vec<Site>,
    pub has_others: bool,
}

/// The state of a finished coroutine. The others count from 0.
const DONE: i64 = -1;

/// One fused coroutine's variables in the caller.
struct Machine<'a> {
    body: &'a Function,
    points: &'a ResumePoints,
    splicer: Splicer<'a>,
    state: Value,
    results: Values,
    /// For each state, what its block's parameters are to be.
    carried: Vec<Values>,
    starts: f64,
    steps: f64,
}

pub fn merge(caller: &mut Function, fusions: &[Fusion], bodies: &FxHashMap<Func, Function>, origins: &mut Origins) {
    let prepare = |fusion: &Fusion| {
        let mut body = bodies[&fusion.callee].clone();
        let points = ResumePoints::prepare(&mut body);
        (body, points)
    };
    let prepared: Vec<(Function, ResumePoints)> = fusions.iter().map(prepare).collect();
    let mut machines: Vec<Machine> = fusions
        .iter()
        .zip(&prepared)
        .map(|(fusion, (body, points))| Machine::new(caller, fusion, body, points))
        .collect();
    let mut sites = Vec::new();
    for (number, Fusion { start, uses, .. }) in fusions.iter().enumerate() {
        let awaits = uses.awaits.iter().map(|&block| Site { block, index: caller.blocks[block].insts.len() });
        sites.extend(
            uses.resumes.iter().chain(&uses.queries).copied().chain([*start]).chain(awaits).map(|site| (site, number)),
        );
    }
    let counts = caller.block_counts();
    let finishes: Vec<Option<f64>> = sites.iter().map(|&(site, _)| count_of_finishes(caller, site)).collect();
    let mut sites: Vec<_> = sites.into_iter().zip(finishes).collect();
    // Last site first, so that changing a block moves no site that is still to come.
    sites.sort_by_key(|&((site, _), _)| std::cmp::Reverse(site));
    for ((Site { block, index }, number), finishes) in sites {
        let machine = &mut machines[number];
        if index == caller.blocks[block].insts.len() {
            let (first, pos) = (caller.blocks.len(), caller.blocks[block].terminator.pos);
            machine.replace_await(caller, block);
            origins.note_inlined(caller, first, pos);
            continue;
        }
        let after = caller.split_block(block, index + 1);
        let inst = caller.blocks[block].insts.pop().expect("the site is an instruction");
        let first = caller.blocks.len();
        let mut builder = Builder::new(caller, block, inst.pos);
        builder.jump(Edge::new(after, &[]).with_count(counts[block]));
        match inst.op {
            Op::Start(..) => machine.start(&mut builder, &inst.args),
            Op::Resume(_) => machine.step(&mut builder, after, inst.results, counts[block], finishes),
            Op::Done(_) => {
                let is_done = builder.binary_int(Binary::Eq, machine.state, DONE);
                builder.assign(inst.results[0], is_done);
            }
            _ => inst.results.iter().zip(&machine.results).for_each(|(&to, &from)| builder.assign(to, from)),
        }
        origins.note_inlined(caller, first, inst.pos);
    }
    restore_ssa(caller);
}

/// How often a `Resume` found its coroutine at an end, if the branch after it says so.
fn count_of_finishes(function: &Function, site: Site) -> Option<f64> {
    let data = &function.blocks[site.block];
    let yielded = data.insts.get(site.index)?.results.first()?;
    (data.terminator.flow == Flow::Branch && data.terminator.args[0] == *yielded)
        .then(|| data.terminator.edges[1].count)
}

impl<'a> Machine<'a> {
    fn new(caller: &mut Function, fusion: &Fusion, body: &'a Function, points: &'a ResumePoints) -> Machine<'a> {
        let mut carry = |&(block, _): &(Block, f64)| -> Values {
            body.blocks[block].params.iter().map(|&param| caller.values.push(body.values[param])).collect()
        };
        let carried = points.states.iter().map(&mut carry).collect();
        let results = body.signature.results.iter().map(|&ty| caller.add_value(ty)).collect();
        let (state, splicer) = (caller.add_value(Type::Int), Splicer::new(body));
        Machine { body, points, splicer, state, results, carried, starts: fusion.starts, steps: fusion.steps }
    }

    fn set_state(&self, builder: &mut Builder, state: i64) {
        let state = builder.function.int(state);
        builder.assign(self.state, state);
    }

    /// Sets the variables so that the next step follows this edge of the body.
    fn suspend(&self, builder: &mut Builder, target: Block, args: &[Value]) {
        let state = self.points.state_of(target).expect("a suspend leads to a state");
        self.carried[state as usize].iter().zip(args).for_each(|(&to, &from)| builder.assign(to, from));
        self.set_state(builder, state.into());
    }

    fn finish(&self, builder: &mut Builder, results: &[Value]) {
        self.results.iter().zip(results).for_each(|(&to, &from)| builder.assign(to, from));
        self.set_state(builder, DONE);
    }

    /// Runs the ramp. Zeroing the variables first keeps those of an earlier start from seeming alive until here.
    fn start(&mut self, builder: &mut Builder, args: &[Value]) {
        let kept: Values = self
            .points
            .crossing_values(self.body)
            .into_iter()
            .map(|v| self.splicer.value(builder.function, v))
            .collect();
        for &variable in kept.iter().chain(self.carried.iter().flatten()).chain(&self.results) {
            let zero = builder.function.zero(builder.function.ty(variable));
            builder.assign(variable, zero);
        }
        let ramp = self.splicer.block(builder.function, self.body.entry());
        ramp.params.iter().zip(args).for_each(|(&param, &arg)| builder.push(Inst::copy(param, arg)));
        ramp.insts.into_iter().for_each(|inst| builder.push(inst));
        let first = &ramp.terminator.edges[0];
        // The first step does this again. Done here too, an argument that never changes is seen to be one value.
        for (&param, &arg) in self.body.blocks[first.target].params.iter().zip(&first.args) {
            let variable = self.splicer.value(builder.function, param);
            builder.assign(variable, arg);
        }
        self.suspend(builder, first.target, &first.args);
    }

    fn replace_await(&mut self, caller: &mut Function, block: Block) {
        let scale = share(self.starts, self.body.entry_count);
        let (copied, counts) = (self.splicer.body(caller, scale), self.body.block_counts());
        let enter = Edge::new(copied.block(self.points.states[0].0), &self.carried[0]).with_count(self.starts);
        let awaited = std::mem::replace(&mut caller.blocks[block].terminator, Terminator::jump(enter));
        for (original, _) in self.body.blocks.iter().filter(|(_, data)| data.terminator.flow == Flow::Return) {
            let Terminator { args, pos, .. } = caller.blocks[copied.block(original)].terminator.clone();
            let mut builder = Builder::new(caller, copied.block(original), pos);
            self.finish(&mut builder, &args);
            builder.jump(awaited.edges[0].clone().with_count(scale * counts[original]));
        }
    }

    /// Ends the builder's block with a step, which goes on at `after` with the results of the `Resume`.
    fn step(&mut self, builder: &mut Builder, after: Block, results: Values, count: f64, finishes: Option<f64>) {
        let nothing: Values =
            results.iter().map(|&result| builder.function.zero(builder.function.ty(result))).collect();
        builder.function.blocks[after].params = results;
        let starts = self.starts * share(count, self.steps);
        let copied = self.splicer.body(builder.function, 1.0);
        let scales = Scales::new(self.body, starts, count, finishes);
        let mut cases: Vec<(i64, Edge)> = (0..)
            .zip(self.points.states.iter().zip(&self.carried))
            .map(|(state, (&(target, _), carried))| (state, Edge::new(copied.block(target), carried)))
            .collect();
        cases[0].1.count = starts;
        let (dispatch, pos) = (builder.block, builder.pos);
        for (original, data) in self.body.blocks.iter().skip(1) {
            (builder.block, builder.pos) = (copied.block(original), data.terminator.pos);
            let terminator = &mut builder.function.blocks[builder.block].terminator;
            terminator
                .edges
                .iter_mut()
                .zip(data.successors())
                .for_each(|(edge, to)| edge.count = scales.of(edge.count, original, to));
            let Terminator { flow, mut args, edges, .. } = terminator.clone();
            let count = scales.of(scales.counts[original], original, original);
            match flow {
                Flow::Yield(_) => {
                    let target = data.terminator.edges[0].target;
                    self.suspend(builder, target, &edges[0].args);
                    self.points
                        .state_of(target)
                        .into_iter()
                        .for_each(|state| cases[state as usize].1.count += edges[0].count);
                    args.insert(0, builder.function.bool(true));
                    builder.jump(Edge::new(after, &args).with_count(count));
                }
                Flow::Return => {
                    self.finish(builder, &args);
                    builder.jump(Edge::new(after, &nothing).with_count(count));
                }
                _ => {}
            }
        }
        builder.function.blocks[dispatch].terminator =
            Terminator::switch(self.state, cases, Edge::new(after, &nothing), pos);
    }
}

/// Fits a body's counts to one site. They are averages over all its sites, so scaled by one factor, a long loop that
/// shares its generator with short ones would seem short. The site knows how often it got a value and how often an end.
struct Scales {
    counts: SecondaryMap<Block, f64>,
    /// The blocks from which a yield can be reached.
    can_yield: EntitySet<Block>,
    while_yielding: f64,
    while_ending: f64,
    /// For an end that the site saw, but that the body's counts have lost.
    least_ending: f64,
}

impl Scales {
    fn new(body: &Function, starts: f64, steps: f64, finishes: Option<f64>) -> Scales {
        let (cfg, counts) = (body.cfg(), body.block_counts());
        let ending_in =
            |is_end: fn(&Flow) -> bool| body.blocks.keys().filter(move |&b| is_end(&body.blocks[b].terminator.flow));
        let mut pending: Vec<Block> = ending_in(|flow| matches!(flow, Flow::Yield(_))).collect();
        let yields: f64 = pending.iter().map(|&block| counts[block]).sum();
        let returns: f64 = ending_in(|flow| *flow == Flow::Return).map(|block| counts[block]).sum();
        let mut can_yield = EntitySet::new();
        while let Some(block) = pending.pop() {
            if can_yield.insert(block) {
                pending.extend(cfg.predecessors(block));
            }
        }
        let finishes = finishes.unwrap_or((starts * share(returns, body.entry_count)).min(steps));
        Scales {
            counts,
            can_yield,
            while_yielding: share((steps - finishes).max(0.0), yields),
            while_ending: share(finishes, returns),
            least_ending: if returns > 0.0 { 0.0 } else { finishes },
        }
    }

    /// The count of an edge, or with both ends the same, of a block.
    fn of(&self, count: f64, from: Block, to: Block) -> f64 {
        let is_resumed = self.can_yield.contains(from) && self.can_yield.contains(to);
        if is_resumed { count * self.while_yielding } else { (count * self.while_ending).max(self.least_ending) }
    }
}
