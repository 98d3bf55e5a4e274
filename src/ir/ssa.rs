//! Puts a function whose values are assigned like variables (back) into SSA form.
//!
//! ```text
//! b0:  x = copy 0                 b0:  jump b1(0)
//!      jump b1             =>     b1(x1):
//! b1:  x = add x, 1                    x2 = add x1, 1
//!      jump b1                         jump b1(x2)
//! ```
//!
//! Lowering uses it for `var`, and a pass may duplicate blocks verbatim or rewire edges and then call it. Parameters
//! go on the iterated dominance frontier (Cytron et al.), but only those that a use reaches are made, so the result
//! is pruned without a liveness analysis. A path with no assignment supplies zero.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Block, Cfg, Dominators, Function, Op, Replacements, Value};

/// Also removes unreachable blocks, which renumbers the rest, and every `Op::Copy`.
pub fn restore_ssa(function: &mut Function) {
    function.remove_unreachable_blocks();
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let is_variable = find_variables(function, dominators);
    let mut replacements = Replacements::default();
    let variables = rename_within_blocks(function, &is_variable);
    if !variables.is_empty() {
        let frontiers = dominators.frontiers(&cfg);
        for variable in variables {
            let reach = Reach::new(&variable, dominators, &frontiers);
            connect(function, &cfg, dominators, variable, &reach, &mut replacements);
        }
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| {
            if inst.op == Op::Copy {
                replacements.insert(inst.results[0], inst.args[0]);
            }
            inst.op != Op::Copy
        });
    }
    replacements.apply(function);
}

/// The values that break SSA: defined twice, or used where their definition does not dominate.
fn find_variables(function: &Function, dominators: &Dominators) -> EntitySet<Value> {
    let mut is_variable = EntitySet::new();
    let mut home: SecondaryMap<Value, Option<Block>> = SecondaryMap::with_capacity(function.values.len());
    for &block in dominators.preorder() {
        let data = &function.blocks[block];
        let params = std::iter::once((&[][..], &data.params[..]));
        let insts = data.insts.iter().map(|inst| (&inst.args[..], &inst.results[..]));
        let edges = data.terminator.edges.iter().map(|edge| &edge.args).chain([&data.terminator.args]);
        for (used, defined) in params.chain(insts).chain(edges.map(|args| (&args[..], &[][..]))) {
            for &value in used {
                if !function.is_const(value) && !home[value].is_some_and(|home| dominators.dominates(home, block)) {
                    is_variable.insert(value);
                }
            }
            for &value in defined {
                if home[value].replace(block).is_some() {
                    is_variable.insert(value);
                }
            }
        }
    }
    is_variable
}

struct Variable {
    original: Value,
    /// The version at the end of each block that assigns it.
    assigned: FxHashMap<Block, Value>,
    /// A stand-in for the version at the start of each block that reads it before any assignment.
    needed: Vec<(Block, Value)>,
}

/// Gives each assignment a new value, and points the uses that follow it in its block at that.
fn rename_within_blocks(function: &mut Function, is_variable: &EntitySet<Value>) -> Vec<Variable> {
    let mut variables: Vec<Variable> = Vec::new();
    let mut numbers: FxHashMap<Value, usize> = FxHashMap::default();
    let mut current: SecondaryMap<Value, Option<(Block, Value)>> = SecondaryMap::new();
    for block in function.blocks.keys() {
        let mut data = std::mem::take(&mut function.blocks[block]);
        let mut rename = |value: &mut Value, assigns: bool| {
            let original = *value;
            if !is_variable.contains(original) {
                return;
            }
            if let Some((_, version)) = current[original].filter(|&(home, _)| home == block && !assigns) {
                *value = version;
                return;
            }
            *value = function.add_value_like(original);
            current[original] = Some((block, *value));
            let number = *numbers.entry(original).or_insert_with(|| {
                variables.push(Variable { original, assigned: FxHashMap::default(), needed: Vec::new() });
                variables.len() - 1
            });
            if assigns {
                variables[number].assigned.insert(block, *value);
            } else {
                variables[number].needed.push((block, *value));
            }
        };
        data.params.iter_mut().for_each(|param| rename(param, true));
        for inst in &mut data.insts {
            inst.args.iter_mut().for_each(|arg| rename(arg, false));
            inst.results.iter_mut().for_each(|result| rename(result, true));
        }
        data.terminator.uses_mut().for_each(|arg| rename(arg, false));
        function.blocks[block] = data;
    }
    variables.retain(|variable| !variable.needed.is_empty());
    variables
}

/// Finds the nearest dominator in which a variable gets a new version.
struct Reach {
    /// The blocks where versions meet, and that may need a parameter.
    joins: FxHashSet<Block>,
    /// From each position in the dominator tree's preorder until the next entry, the answer.
    spans: Vec<(u32, Option<Block>)>,
}

impl Reach {
    fn new(
        variable: &Variable,
        dominators: &Dominators,
        frontiers: &SecondaryMap<Block, SmallVec<[Block; 2]>>,
    ) -> Reach {
        let mut sources: Vec<Block> = variable.assigned.keys().copied().collect();
        let mut joins = FxHashSet::default();
        let mut next = 0;
        while let Some(&source) = sources.get(next) {
            next += 1;
            for &join in &frontiers[source] {
                if joins.insert(join) && !variable.assigned.contains_key(&join) {
                    sources.push(join);
                }
            }
        }
        sources.sort_unstable_by_key(|&block| dominators.subtree(block).start);
        let mut spans = vec![(0, None)];
        let mut open: Vec<Block> = Vec::new();
        for source in sources.into_iter().map(Some).chain([None]) {
            let start = source.map_or(u32::MAX, |block| dominators.subtree(block).start);
            while let Some(closed) = open.pop_if(|block| dominators.subtree(*block).end <= start) {
                spans.push((dominators.subtree(closed).end, open.last().copied()));
            }
            spans.push((start, source));
            open.extend(source);
        }
        Reach { joins, spans }
    }

    fn nearest(&self, block: Block, dominators: &Dominators) -> Option<Block> {
        let position = dominators.subtree(block).start;
        self.spans[self.spans.partition_point(|&(start, _)| start <= position) - 1].1
    }
}

/// Resolves the variable's stand-ins, adding the block parameters that this takes.
fn connect(
    function: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    variable: Variable,
    reach: &Reach,
    replacements: &mut Replacements,
) {
    let mut params: FxHashMap<Block, Value> = FxHashMap::default();
    let mut unfilled = Vec::new();
    let mut param_of = |function: &mut Function, unfilled: &mut Vec<Block>, join: Block| {
        *params.entry(join).or_insert_with(|| {
            let param = function.add_value_like(variable.original);
            function.blocks[join].params.push(param);
            unfilled.push(join);
            param
        })
    };
    // The version at the end of a block, or else the join whose parameter it is.
    let at_end = |function: &mut Function, block: Option<Block>| match block.and_then(|b| reach.nearest(b, dominators))
    {
        Some(source) => variable.assigned.get(&source).copied().ok_or(source),
        None => Ok(function.zero(function.ty(variable.original))),
    };
    for &(block, stand_in) in &variable.needed {
        let found = if reach.joins.contains(&block) { Err(block) } else { at_end(function, dominators.parent(block)) };
        replacements.insert(stand_in, found.unwrap_or_else(|join| param_of(function, &mut unfilled, join)));
    }
    while let Some(join) = unfilled.pop() {
        for incoming in cfg.incoming(join) {
            let found = at_end(function, Some(incoming.from));
            let version = found.unwrap_or_else(|join| param_of(function, &mut unfilled, join));
            function.blocks[incoming.from].terminator.edges[incoming.edge].args.push(version);
        }
    }
}
