//! Replaces a pointer by null where the state of a fused coroutine shows that it will not be used again.
//!
//! ```text
//! b1(state): switch state, 0: b2, default: b3       b1(state, p): switch state, 0: b2, default: b3
//! b2: x = load Node.value list                 =>   b2: x = load Node.value p
//!     jump b1(1)                                        jump b1(1, null)
//! b3: … jump b1(state)                              b3: … jump b1(state, p)
//! ```
//!
//! A frame drops what its next state does not need. Fusion makes variables of its slots, and to plain liveness any state
//! may follow any other, so they would keep their objects alive for as long as the loop runs. Doing this during fusion
//! would hide that a handle or a closure is always the same one, so it waits until all fusing is over.
//!
//! This is liveness with a predicate, as in Eichenberger and Davidson, "Register Allocation for Predicated Code": a value
//! is needed only if certain block parameters are among certain constants. Sound because an edge that gives one of them
//! another constant leads to no use. Two coroutines may have one pointer and be done with it at different times, so the
//! uses under each test of a state get a copy of their own.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::{Definitions, Site};
use crate::ir::{
    Binary, Block, Cfg, Const, Edge, Flow, Function, Incoming, Inst, Op, Terminator, Type, Value, restore_ssa,
};
use crate::passes::Local;

/// The needs may total pointers × blocks, so the pass gives up after this much work for each block and value.
const WORK_PER_ITEM: usize = 256;

/// A need has at most this many predicates. Further ones are joined, which keeps the pointer for longer.
const MOST_ALTERNATIVES: usize = 8;

/// A bit for each of the integers from −1 up, but for the last, which stands for all others.
type States = u128;

fn state(constant: i64) -> States {
    1 << (constant.wrapping_add(1) as u64).min(u64::from(States::BITS - 1))
}

/// The states that are left if the value is not this constant.
fn all_but(constant: i64) -> States {
    !state(constant) | 1 << (States::BITS - 1)
}

/// Holds if each of these values is among its states.
type Predicate = SmallVec<[(Value, States); 2]>;

fn states_of(predicate: &Predicate, value: Value) -> Option<States> {
    predicate.iter().find(|test| test.0 == value).map(|test| test.1)
}

fn implies(a: &Predicate, b: &Predicate) -> bool {
    b.iter().all(|&(value, allowed)| states_of(a, value).is_some_and(|states| states & !allowed == 0))
}

/// The strongest predicate that both imply.
fn either(a: &Predicate, b: &Predicate) -> Predicate {
    a.iter().filter_map(|&(value, states)| Some((value, states | states_of(b, value)?))).collect()
}

/// A pointer, as the uses in one region see it. A region is named by its first block.
type Name = (Value, Block);

/// What becomes of a name that is live as a block starts.
#[derive(Clone, PartialEq, Default)]
struct Need {
    /// One of these holds on every run that goes on to use it. A coroutine inside another needs two: the outer one has
    /// not started, or it has and the inner one has not.
    when: SmallVec<[Predicate; 1]>,
    /// The collector may run while it is live.
    is_exposed: bool,
}

impl Need {
    /// Says whether that changed anything.
    fn include(&mut self, other: Need) -> bool {
        let mut changed = other.is_exposed && !self.is_exposed;
        self.is_exposed |= other.is_exposed;
        for mut new in other.when {
            if self.when.iter().any(|own| implies(&new, own)) {
                continue;
            }
            let tests_the_same = |own: &Predicate| own.len() == new.len() && either(own, &new).len() == new.len();
            let alike = self.when.iter().position(tests_the_same);
            if let Some(own) = alike.or((self.when.len() == MOST_ALTERNATIVES).then_some(0)) {
                new = either(&self.when[own], &new);
            }
            self.when.retain(|own| !implies(own, &new));
            self.when.push(new);
            changed = true;
        }
        changed
    }
}

/// For each pointer that is live as a block starts, by region.
type Needs = FxHashMap<(Block, Value), SmallVec<[(Block, Need); 1]>>;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let mut positions = FxHashMap::default();
    for data in function.blocks.values().skip(1) {
        positions.extend(data.params.iter().copied().zip(0..));
    }
    let mut analysis = Analysis { function, cfg: &cfg, definitions, positions, regions: SecondaryMap::new() };
    if !function.blocks.keys().any(|from| analysis.tests_state(from)) {
        return false;
    }
    analysis.find_regions();
    let unneeded = analysis.unneeded(&analysis.solve(local).unwrap_or_default());
    if unneeded.is_empty() {
        return false;
    }
    let is_through = |edge: Incoming, value: Value| analysis.passed_as(edge, value).is_none();
    let (through, passed): (Vec<_>, Vec<_>) = unneeded.into_iter().partition(|&(edge, name)| is_through(edge, name.0));
    let passed: Vec<_> =
        passed.iter().filter_map(|&(edge, name)| Some((edge, analysis.passed_as(edge, name.0)?))).collect();
    let homes =
        through.iter().filter_map(|&(_, name)| Some((name, analysis.definitions.site_after(name.0)?))).collect();
    let regions = analysis.regions;
    let variables = give_own_copies(function, &homes, &regions);
    let null = function.constant(Const::Null);
    passed.into_iter().for_each(|(edge, position)| function.edge_mut(edge).args[position] = null);
    for group in through.chunk_by(|a, b| a.0 == b.0) {
        assign_on_edge(function, group[0].0, group.iter().map(|(_, name)| Inst::copy(variables[name], null)).collect());
    }
    restore_ssa(function);
    true
}

struct Analysis<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    definitions: Definitions<'a>,
    /// Of each parameter in its block, but for the function's own.
    positions: FxHashMap<Value, usize>,
    /// A new region starts at each block whose immediate dominator tests a state.
    regions: SecondaryMap<Block, Option<Block>>,
}

impl Analysis<'_> {
    /// Which of the edge's arguments gives this value, if it is a parameter of the edge's target.
    fn passed_as(&self, edge: Incoming, value: Value) -> Option<usize> {
        let is_at_target = self.definitions.block(value) == Some(self.function.edge(edge).target);
        self.positions.get(&value).copied().filter(|_| is_at_target)
    }

    fn find_regions(&mut self) {
        let dominators = self.cfg.dominators();
        for &block in self.cfg.order() {
            let inherited = dominators.parent(block).filter(|&parent| !self.tests_state(parent));
            self.regions[block] = inherited.map_or(Some(block), |parent| self.regions[parent]);
        }
    }

    fn region(&self, block: Block) -> Block {
        self.regions[block].expect("every block is reachable")
    }

    fn tests_state(&self, from: Block) -> bool {
        !self.function.blocks[from].terminator.edges.is_empty() && self.test(Incoming { from, edge: 0 }).is_some()
    }

    /// What taking an edge says about a block parameter that is an integer, as a coroutine's state is.
    fn test(&self, Incoming { from, edge }: Incoming) -> Option<(Value, States)> {
        let Terminator { flow, args, .. } = &self.function.blocks[from].terminator;
        let test = match flow {
            Flow::Switch(cases) if edge < cases.len() => (args[0], state(cases[edge])),
            Flow::Switch(cases) => (args[0], cases.iter().fold(!0, |left, &case| left & all_but(case))),
            Flow::Branch => {
                let comparison = self.definitions.inst(args[0])?;
                let Op::Binary(op @ (Binary::Eq | Binary::Ne)) = comparison.op else { return None };
                let case = self.function.as_int(comparison.args[1])?;
                (comparison.args[0], if (op == Binary::Eq) == (edge == 0) { state(case) } else { all_but(case) })
            }
            _ => return None,
        };
        self.positions.contains_key(&test.0).then_some(test)
    }

    /// What must hold at the start of an edge's block, if a run is to take the edge and have the predicate hold after it.
    fn before(&self, edge: Incoming, after: &Predicate) -> Option<Predicate> {
        let mut before = Predicate::new();
        let earlier_name = |value| self.passed_as(edge, value).map_or(value, |at| self.function.edge(edge).args[at]);
        let renamed = after.iter().map(|&(value, states)| (earlier_name(value), states));
        for (value, mut states) in renamed.chain(self.test(edge)) {
            if let Some(constant) = self.function.as_int(value) {
                states &= state(constant);
            } else if let Some(earlier) = before.iter_mut().find(|test| test.0 == value) {
                states &= earlier.1;
                earlier.1 = states;
            } else if self.positions.contains_key(&value) {
                before.push((value, states));
            }
            if states == 0 {
                return None;
            }
        }
        Some(before)
    }

    /// Walks back from each use of a pointer. `None` if that takes too long.
    fn solve(&self, local: &Local) -> Option<Needs> {
        let function = self.function;
        let is_live_in = |value: Value, block: Block| {
            let is_made_here = self.definitions.block(value) == Some(block) && self.definitions.inst(value).is_some();
            function.ty(value) == Type::Ref && !function.is_const(value) && !is_made_here
        };
        let (mut collects, mut pending) = (EntitySet::new(), Vec::new());
        for (block, data) in &function.blocks {
            if data.terminator.flow.suspend().is_some() || data.insts.iter().any(|it| local.effects.may_collect(it.op))
            {
                collects.insert(block);
            }
            let uses = data.insts.iter().flat_map(|inst| &inst.args).chain(&data.terminator.args);
            let always = Need { when: smallvec![Predicate::new()], is_exposed: false };
            pending.extend(uses.map(|&used| (block, (used, self.region(block)), always.clone())));
        }
        let mut needs = Needs::default();
        let mut work = WORK_PER_ITEM * (function.blocks.len() + pending.len());
        while let Some((block, (value, region), more)) = pending.pop() {
            work = work.checked_sub(1)?;
            if !is_live_in(value, block) {
                continue;
            }
            let by_region = needs.entry((block, value)).or_default();
            let known = by_region.iter().position(|it| it.0 == region);
            if known.is_none() {
                by_region.push((region, Need::default()));
            }
            let position = known.unwrap_or(by_region.len() - 1);
            let need = &mut by_region[position].1;
            if !need.include(more) && known.is_some() {
                continue;
            }
            for &edge in self.cfg.incoming(block) {
                let passed =
                    self.passed_as(edge, value).map(|at| (function.edge(edge).args[at], self.region(edge.from)));
                let when = need.when.iter().filter_map(|when| self.before(edge, when)).collect();
                let is_exposed = need.is_exposed || collects.contains(edge.from);
                pending.push((edge.from, passed.unwrap_or((value, region)), Need { when, is_exposed }));
            }
        }
        Some(needs)
    }

    /// The edges after which a name is live but not needed, in order. There is no gain where another name for the same
    /// pointer is needed whatever the states are.
    fn unneeded(&self, needs: &Needs) -> Vec<(Incoming, Name)> {
        let mut found = Vec::new();
        for (&(block, value), by_region) in needs {
            if by_region.iter().any(|(_, need)| need.when.iter().any(|when| when.is_empty())) {
                continue;
            }
            for &edge in self.cfg.incoming(block) {
                let is_needed = |need: &Need| need.when.iter().any(|when| self.before(edge, when).is_some());
                if let Some(position) = self.passed_as(edge, value)
                    && (self.function.is_const(self.function.edge(edge).args[position])
                        || by_region.iter().any(|(_, need)| is_needed(need)))
                {
                    continue;
                }
                let ended =
                    by_region.iter().filter(|(_, need)| need.is_exposed && !need.when.is_empty() && !is_needed(need));
                found.extend(ended.map(|&(region, _)| (edge, (value, region))));
            }
        }
        found.sort_unstable_by_key(|&(edge, name)| (edge.from, edge.edge, name));
        found
    }
}

/// Makes a variable for each name, which takes over its uses and starts as a copy at the given place.
fn give_own_copies(
    function: &mut Function,
    homes: &BTreeMap<Name, Site>,
    regions: &SecondaryMap<Block, Option<Block>>,
) -> BTreeMap<Name, Value> {
    let variables: BTreeMap<Name, Value> = homes.keys().map(|&name| (name, function.add_value_like(name.0))).collect();
    for (block, data) in &mut function.blocks {
        let variable = |value| variables.get(&(value, regions[block]?)).copied();
        data.uses_mut().for_each(|used| *used = variable(*used).unwrap_or(*used));
    }
    let mut copies: Vec<(Site, Inst)> =
        homes.iter().map(|(it, &site)| (site, Inst::copy(variables[it], it.0))).collect();
    copies.sort_by_key(|&(site, _)| std::cmp::Reverse(site));
    copies.into_iter().for_each(|(site, copy)| function.blocks[site.block].insts.insert(site.index, copy));
    variables
}

/// Runs these in a block of their own, after the edge's arguments have been read.
fn assign_on_edge(function: &mut Function, edge: Incoming, assignments: Vec<Inst>) {
    let Edge { target, count, args } = function.edge(edge).clone();
    let between = function.add_block(&args.iter().map(|&arg| function.ty(arg)).collect::<Vec<_>>());
    let data = &mut function.blocks[between];
    (data.insts, data.terminator) = (assignments, Terminator::jump(Edge::new(target, &data.params).with_count(count)));
    function.edge_mut(edge).target = between;
}
