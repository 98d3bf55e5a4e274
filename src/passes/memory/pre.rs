//! Partial redundancy elimination (Morel and Renvoise, 1979), for loads.
//!
//! ```text
//!     x = load Box.n, p                       x = load Box.n, p
//!     branch rare, b1, b2                     branch rare, b1, b2(x)
//! b1: call change(p)                  =>  b1: call change(p)
//!     jump b2                                 z = load Box.n, p
//! b2: y = load Box.n, p                       jump b2(z)
//!                                         b2(y):
//! ```
//!
//! If most ways into a block have just loaded or stored what it loads, the others get the load instead. Sound because
//! nothing in the block before the load writes the location or guards it, so each path still loads it at most once.

use rustc_hash::FxHashSet;

use crate::analysis::{Aliases, GuardWalk, Location, Speculation};
use crate::ir::{Block, Cfg, Flow, Function, Incoming, Inst, Value};
use crate::passes::Local;

/// How many instructions and blocks are searched, forward for loads and backward for their values.
const MAX_DISTANCE: usize = 32;
const MAX_EDGES: usize = 4;

/// A load, and the value that each way into its block has for it.
struct Redundant {
    block: Block,
    load: Inst,
    sources: Vec<(Incoming, Location, Option<Value>)>,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    if function.blocks.len() == 1 || function.coroutine.is_some() {
        return false;
    }
    let cfg = function.cfg();
    let finder = Finder {
        function,
        local,
        cfg: &cfg,
        aliases: Aliases::new(function, local.decls, local.effects),
        speculation: Speculation::new(function, local.decls, cfg.dominators(), local.objects),
    };
    let joins = cfg.order().iter().filter(|&&block| (2..=MAX_EDGES).contains(&cfg.incoming(block).len()));
    let found: Vec<Redundant> = joins.flat_map(|&block| finder.redundant_in(block)).collect();
    for loads in found.chunk_by(|a, b| a.block == b.block) {
        eliminate(function, loads);
    }
    !found.is_empty()
}

/// The loads are those of one block, and their results become its parameters.
fn eliminate(function: &mut Function, loads: &[Redundant]) {
    for (way, &(mut incoming, ..)) in loads[0].sources.iter().enumerate() {
        let needs_load = loads.iter().any(|it| it.sources[way].2.is_none());
        if needs_load && function.blocks[incoming.from].terminator.flow != Flow::Jump {
            incoming = Incoming { from: function.split_edge(incoming.from, incoming.edge), edge: 0 };
        }
        for Redundant { load, sources, .. } in loads {
            let (_, location, known) = sources[way];
            let value = known.unwrap_or_else(|| {
                let value = function.add_value_like(load.results[0]);
                function.blocks[incoming.from].insts.push(location.load(value, load.pos));
                value
            });
            function.edge_mut(incoming).args.push(value);
        }
    }
    let data = &mut function.blocks[loads[0].block];
    data.insts.retain(|inst| !loads.iter().any(|it| it.load.results == inst.results));
    data.params.extend(loads.iter().map(|it| it.load.results[0]));
}

struct Finder<'a> {
    function: &'a Function,
    local: &'a Local<'a>,
    cfg: &'a Cfg,
    aliases: Aliases<'a>,
    speculation: Speculation<'a>,
}

impl Finder<'_> {
    fn redundant_in(&self, block: Block) -> Vec<Redundant> {
        let (function, insts) = (self.function, &self.function.blocks[block].insts);
        let (mut found, mut walk) = (Vec::new(), GuardWalk::default());
        let mut defined: FxHashSet<Value> = FxHashSet::default();
        for (index, inst) in insts.iter().enumerate().take(MAX_DISTANCE) {
            if self.ends_search(inst) {
                break;
            }
            if let Some(location) = Location::loaded_by(inst)
                && !inst.args.iter().any(|arg| defined.contains(arg))
                && !insts[..index].iter().any(|earlier| self.aliases.may_write(function, earlier, location))
            {
                let source = |&incoming: &Incoming| {
                    let location = self.translate(location, block, incoming);
                    let known = self.value_at_end(incoming.from, location);
                    let is_safe = || self.speculation.can_load_early(function, location, walk.guards(), incoming.from);
                    (known.is_some() || is_safe()).then_some((incoming, location, known))
                };
                let sources: Option<Vec<_>> = self.cfg.incoming(block).iter().map(source).collect();
                if let Some(sources) = sources.filter(|sources| self.pays(sources)) {
                    found.push(Redundant { block, load: inst.clone(), sources });
                }
            }
            defined.extend(&inst.results);
            walk.pass(inst.op, self.local.decls, self.local.effects);
        }
        found
    }

    /// A value that lived across a call would be stored and loaded again, and one across an allocation might be garbage.
    fn ends_search(&self, inst: &Inst) -> bool {
        self.local.machine.is_call(inst.op) || self.local.effects.may_collect(inst.op) || inst.op.makes_object()
    }

    /// The location in the names that it has on one edge into its block.
    fn translate(&self, location: Location, block: Block, incoming: Incoming) -> Location {
        let mut operands = location.operands();
        self.function.blocks[block].substitute(self.function.edge(incoming), &mut operands);
        Location { base: operands[0], index: operands.get(1).copied(), ..location }
    }

    fn value_at_end(&self, mut block: Block, location: Location) -> Option<Value> {
        let is_whole = self.local.decls.fields[location.field].storage.mask().is_none();
        let mut left = MAX_DISTANCE;
        loop {
            for inst in self.function.blocks[block].insts.iter().rev() {
                left = left.checked_sub(1)?;
                match Location::stored_by(inst) {
                    Some((stored, value)) if stored == location && is_whole => return Some(value),
                    _ if Location::loaded_by(inst) == Some(location) => return Some(inst.results[0]),
                    _ if self.ends_search(inst) || self.aliases.may_write(self.function, inst, location) => {
                        return None;
                    }
                    _ => {}
                }
            }
            let &[only] = self.cfg.incoming(block) else { return None };
            (block, left) = (only.from, left.checked_sub(1)?);
        }
    }

    fn pays(&self, sources: &[(Incoming, Location, Option<Value>)]) -> bool {
        let count = |it: &(Incoming, _, _)| self.function.edge(it.0).count;
        let total: f64 = sources.iter().map(count).sum();
        let saved: f64 = sources.iter().filter(|it| it.2.is_some()).map(count).sum();
        saved > self.local.knobs.pre_share * total && !self.local.hotness.prefers_size(self.function, total)
    }
}
