//! Sinking: an instruction moves down to where it is used, if that runs less often (Click, 1995).
//!
//! ```text
//!     x = load Node.left, p                   branch c, b1, b2
//!     branch c, b1, b2                =>  b1: x = load Node.left, p
//! b1: return x                                return x
//! ```
//!
//! So work, an allocation included, leaves the paths that do not need it, and a loop if only its last result is used. A
//! cheap instruction is copied, if its uses are on several rare paths. Sound because it has no effect, every check that
//! came before it still does, and nothing on the way writes what it loads.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{BlockChanges, Changes, Location, inst_size};
use crate::ir::{self, Block, Cfg, Function, Incoming, Inst, Op, Type, Value, restore_ssa};
use crate::passes::Local;

/// A value with uses in more places than this stays, and none moves further down the dominator tree.
const MAX_USES: usize = 24;
const MAX_DEPTH: usize = 24;

/// The start of a block, or an edge that would get a block of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Block(Block),
    Edge(Incoming),
}

type Places = SmallVec<[Place; 2]>;

struct Sinker<'a> {
    local: &'a Local<'a>,
    cfg: &'a Cfg,
    counts: SecondaryMap<Block, f64>,
    changes: BlockChanges,
    /// Of the code that has been placed. Blocks come in postorder, so that includes all the uses of the next value.
    uses: SecondaryMap<Value, Places>,
    /// What is to go to each place, last first.
    arrivals: FxHashMap<Place, Vec<Inst>>,
    /// Every cycle is a loop, so it is plain where an allocation would run more than once.
    is_reducible: bool,
    has_copied: bool,
}

pub fn sink(function: &mut Function, local: &mut Local) -> bool {
    if function.blocks.len() == 1 || function.coroutine.is_some() {
        return false;
    }
    let cfg = function.cfg();
    let mut sinker = Sinker {
        local,
        cfg: &cfg,
        counts: function.block_counts(),
        changes: BlockChanges::new(function, local.decls, local.effects),
        uses: SecondaryMap::with_capacity(function.values.len()),
        arrivals: FxHashMap::default(),
        is_reducible: cfg.is_reducible(),
        has_copied: false,
    };
    cfg.order().iter().rev().for_each(|&block| sinker.sink_from(function, block));
    let changed = !sinker.arrivals.is_empty();
    for &block in cfg.order() {
        let edges = (0..function.blocks[block].terminator.edges.len()).map(|edge| Incoming { from: block, edge });
        for place in [Place::Block(block)].into_iter().chain(edges.map(Place::Edge)) {
            let Some(insts) = sinker.arrivals.remove(&place) else { continue };
            let target = match place {
                Place::Block(block) => block,
                Place::Edge(Incoming { from, edge }) => function.split_edge(from, edge),
            };
            function.blocks[target].insts.splice(..0, insts.into_iter().rev());
        }
    }
    if sinker.has_copied {
        restore_ssa(function);
    }
    changed
}

impl Sinker<'_> {
    fn sink_from(&mut self, function: &mut Function, block: Block) {
        let terminator = &function.blocks[block].terminator;
        self.note_uses(&terminator.args, Place::Block(block));
        for (edge, data) in terminator.edges.iter().enumerate() {
            // A block on a back edge would cost the loop a second jump.
            let stays = terminator.edges.len() == 1 || self.cfg.retreats(block, data.target);
            self.note_uses(
                &data.args,
                if stays { Place::Block(block) } else { Place::Edge(Incoming { from: block, edge }) },
            );
        }
        let (mut kept, mut after) = (Vec::new(), Changes::default());
        for inst in std::mem::take(&mut function.blocks[block].insts).into_iter().rev() {
            let Some(places) = self.choose(function, &inst, block, after) else {
                self.note_uses(&inst.args, Place::Block(block));
                after.include(Changes::of_insts(std::slice::from_ref(&inst), self.local.decls, self.local.effects));
                kept.push(inst);
                continue;
            };
            self.has_copied |= places.len() > 1;
            for place in places {
                self.note_uses(&inst.args, place);
                self.arrivals.entry(place).or_default().push(inst.clone());
            }
        }
        kept.reverse();
        function.blocks[block].insts = kept;
    }

    fn note_uses(&mut self, values: &[Value], place: Place) {
        for &value in values {
            let uses = &mut self.uses[value];
            if uses.len() <= MAX_USES && !uses.contains(&place) {
                uses.push(place);
            }
        }
    }

    /// Where the instruction is to go, if anywhere. `after` is what the rest of its block changes.
    fn choose(&self, function: &Function, inst: &Inst, home: Block, after: Changes) -> Option<Places> {
        let &[result] = &inst.results[..] else { return None };
        let uses = &self.uses[result];
        if uses.is_empty() || uses.len() > MAX_USES || uses.contains(&Place::Block(home)) || !self.can_move(inst) {
            return None;
        }
        let paths: Vec<Vec<Place>> = uses.iter().map(|&used| self.path_down(home, used)).collect::<Option<_>>()?;
        let shared = (0..paths[0].len()).take_while(|&at| paths.iter().all(|path| path.get(at) == Some(&paths[0][at])));
        let best = |path: &[Place]| self.rarest_on(function, inst, home, after, path);
        let mut options: Vec<Places> =
            Vec::from_iter(best(&paths[0][..shared.count()]).map(|it| Places::from_iter([it])));
        let is_cheap = inst_size(inst) == 1 && !self.local.hotness.prefers_size(function, self.counts[home]);
        if let (true, Some(own)) = (is_cheap, paths.iter().map(|path| best(path)).collect::<Option<Places>>()) {
            // A copy serves every use below it, so each path needs only its first.
            let mut places = Places::new();
            for first in paths.iter().filter_map(|path| path.iter().find(|place| own.contains(place))) {
                if !places.contains(first) {
                    places.push(*first);
                }
            }
            options.push(places);
        }
        let cost = |places: &Places| places.iter().map(|&place| self.count(function, place)).sum::<f64>();
        let cheapest = options.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        (cost(&cheapest) < self.local.knobs.sink_share * self.counts[home]).then_some(cheapest)
    }

    fn can_move(&self, inst: &Inst) -> bool {
        match inst.op {
            // A frame's bytes may have another use by then.
            Op::Load(field) | Op::Get(field) => !self.local.decls.is_frame(self.local.decls.fields[field].record),
            Op::New(_, ir::Place::Heap) => self.is_reducible,
            Op::TextByte | Op::Unary(_) | Op::Binary(_) | Op::Select => true,
            _ => false,
        }
    }

    /// The places from just below `home` down to `place`, in the dominator tree.
    fn path_down(&self, home: Block, place: Place) -> Option<Vec<Place>> {
        let up = std::iter::successors(Some(place), |&place| match place {
            Place::Edge(edge) => Some(Place::Block(edge.from)),
            Place::Block(block) => self.cfg.dominators().parent(block).map(Place::Block),
        });
        let mut path: Vec<Place> = up.take_while(|&place| place != Place::Block(home)).take(MAX_DEPTH + 1).collect();
        path.reverse();
        (path.len() <= MAX_DEPTH).then_some(path)
    }

    /// The last of the places with the lowest count, of those that the instruction can reach.
    fn rarest_on(
        &self,
        function: &Function,
        inst: &Inst,
        home: Block,
        mut passed: Changes,
        path: &[Place],
    ) -> Option<Place> {
        let class = Location::loaded_by(inst).and_then(|location| self.local.effects.class(location.field));
        // Its operands live longer, and a pointer that did so past a collection would keep garbage. A new object held its
        // operands anyway.
        let holds_pointer = !inst.op.makes_object()
            && inst.args.iter().any(|&arg| function.ty(arg) == Type::Ref && !function.is_const(arg));
        let mut best: Option<Place> = None;
        for &place in path {
            let (Place::Block(block) | Place::Edge(Incoming { from: block, .. })) = place;
            if let Place::Block(block) = place {
                passed.include(self.changes.before[block]);
            }
            if class.is_some_and(|class| passed.writes.contains(class)) || (holds_pointer && passed.allocates) {
                break;
            }
            let is_rarest = best.is_none_or(|best| self.count(function, place) <= self.count(function, best));
            if is_rarest && !self.is_in_further_loop(function, place, home) {
                best = Some(place);
            }
            if place == Place::Block(block) {
                passed.include(self.changes.within[block]);
            }
        }
        best
    }

    /// A loop that the counts call rare may still run for long.
    fn is_in_further_loop(&self, function: &Function, place: Place, home: Block) -> bool {
        let loops = self.cfg.loops();
        let (block, target) = match place {
            Place::Block(block) => (block, block),
            Place::Edge(edge) => (edge.from, function.edge(edge).target),
        };
        loops
            .around(block)
            .take(MAX_DEPTH)
            .find(|&it| loops.contains(it, target))
            .is_some_and(|it| !loops.contains(it, home))
    }

    fn count(&self, function: &Function, place: Place) -> f64 {
        match place {
            Place::Block(block) => self.counts[block],
            Place::Edge(edge) => function.edge(edge).count,
        }
    }
}
