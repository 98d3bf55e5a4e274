//! Superword-level parallelism (Larsen and Amarasinghe, 2000): straight code on adjacent floats goes in vectors.
//!
//! ```text
//! x = load P.x p;  a = fmul x, t;  store P.x p, a             xy = wide load P.x p
//! y = load P.y p;  b = fmul y, t;  store P.y p, b     =>      ab = f64x2 fmul xy, tt
//!                                                             wide store P.x p, ab
//! ```
//!
//! Two adjacent stores are the root of a tree of pairs, which grows for as long as both operands are made alike. A pair is done
//! where its later half was. Sound because each lane does what its scalar did, nothing in between needs the earlier half, and
//! an access only moves past instructions that cannot tell.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Aliases, Definitions, Location};
use crate::decide::Decision;
use crate::ir::{Binary, Block, Function, Inst, Lanes, Op, Pos, Type, Value, Values, Vector, Wide};
use crate::passes::Local;

/// Bounds on the work for one block.
const MAX_BLOCK: usize = 400;
const MAX_ROOTS: usize = 24;
const MAX_PAIRS: usize = 32;

const VECTOR: Type = Type::Vector(Lanes::F64);

/// The positions in their block of two instructions that are to be one.
type Pair = [usize; 2];

/// What stays true of the function while its blocks are rewritten.
struct Facts<'a> {
    local: &'a Local<'a>,
    aliases: Aliases<'a>,
    /// The indexes that are another value plus a constant.
    sums: FxHashMap<Value, (Value, i64)>,
    /// The values that another block uses.
    shared: EntitySet<Value>,
}

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let stores_float = |inst: &Inst| Location::stored_by(inst).is_some_and(|it| function.ty(it.1) == Type::Float);
    let has_roots = |&block: &Block| function.blocks[block].insts.iter().filter(|it| stores_float(it)).nth(1).is_some();
    let mut blocks: Vec<Block> = function.blocks.keys().filter(has_roots).collect();
    if blocks.is_empty() || function.coroutine.is_some() || !local.knobs.unroll_vectors {
        return false;
    }
    let (counts, facts, mut decisions) = (function.block_counts(), Facts::new(function, local), Vec::new());
    blocks.retain(|&it| {
        function.blocks[it].insts.len() <= MAX_BLOCK && !local.hotness.prefers_size(function, counts[it])
    });
    for block in blocks {
        for _ in 0..MAX_ROOTS {
            let scanner = Scanner::new(function, &facts, block);
            let Some((tree, gain)) = scanner.roots().take(MAX_ROOTS).find_map(|root| scanner.plan(root)) else { break };
            let decision = Decision::new("vectorize", local.func, scanner.insts[tree[0][0]].pos, None, counts[block]);
            decisions.push(decision.applied("paired", format!("two floats at once save {gain} instructions")));
            rewrite(function, block, &tree);
        }
    }
    let changed = !decisions.is_empty();
    local.decisions.extend(decisions);
    changed
}

impl<'a> Facts<'a> {
    fn new(function: &Function, local: &'a Local) -> Facts<'a> {
        let (definitions, mut shared) = (Definitions::new(function), EntitySet::new());
        for (block, data) in &function.blocks {
            shared.extend(data.uses().filter(|&used| definitions.block(used) != Some(block)));
        }
        let sums = function.insts().filter(|inst| inst.op == Op::Binary(Binary::Add));
        let sums =
            sums.filter_map(|sum| Some((sum.results[0], (sum.args[0], function.as_int(sum.args[1])?)))).collect();
        Facts { local, aliases: Aliases::new(function, local.decls, local.effects), sums, shared }
    }

    /// Whether the second is the 8 bytes after the first.
    fn are_adjacent(&self, function: &Function, first: Location, second: Location) -> bool {
        let as_sum = |index: Value| match function.as_int(index) {
            Some(constant) => (None, constant),
            None => self.sums.get(&index).map_or((Some(index), 0), |&(base, offset)| (Some(base), offset)),
        };
        let is_next_element = first.index.zip(second.index).is_some_and(|(i, j)| {
            first.field == second.field && (as_sum(i).0, as_sum(i).1.wrapping_add(1)) == as_sum(j)
        });
        let is_next_field =
            first.index == second.index && self.local.decls.second_lane(first.field) == Some(second.field);
        first.base == second.base && (is_next_field || (is_next_element && self.local.decls.is_dense(first.field)))
    }
}

/// Looks for trees in one block.
struct Scanner<'a> {
    function: &'a Function,
    facts: &'a Facts<'a>,
    block: Block,
    insts: &'a [Inst],
    positions: FxHashMap<Value, usize>,
}

/// The floats that an instruction takes.
fn operands(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::Load(_) | Op::Get(_) => &[],
        Op::Store(_) | Op::Set(_) => &inst.args[inst.args.len() - 1..],
        _ => &inst.args,
    }
}

/// For each operand, its values in the two lanes.
fn operand_lanes(insts: &[Inst], [a, b]: Pair) -> impl Iterator<Item = [Value; 2]> {
    operands(&insts[a]).iter().zip(operands(&insts[b])).map(|(&a, &b)| [a, b])
}

/// The vector whose two lanes these are, from an earlier tree.
fn source_vector(insts: &[Inst], lanes: [Value; 2]) -> Option<Value> {
    let source = |op, lane| {
        insts.iter().find(|it| it.op == Op::Vector(op, Lanes::F64) && it.results[0] == lane).map(|it| it.args[0])
    };
    source(Vector::First, lanes[0]).filter(|&vector| source(Vector::Second, lanes[1]) == Some(vector))
}

impl<'a> Scanner<'a> {
    fn new(function: &'a Function, facts: &'a Facts, block: Block) -> Scanner<'a> {
        let insts = &function.blocks[block].insts;
        let positions = insts.iter().enumerate().filter_map(|(at, inst)| Some((*inst.results.first()?, at))).collect();
        Scanner { function, facts, block, insts, positions }
    }

    fn roots(&self) -> impl Iterator<Item = Pair> {
        let is_root =
            |&at: &usize| Location::stored_by(&self.insts[at]).is_some_and(|it| self.function.ty(it.1) == Type::Float);
        let stores: Vec<usize> = (0..self.insts.len()).filter(is_root).collect();
        stores
            .clone()
            .into_iter()
            .filter_map(move |a| stores.iter().map(|&b| [a, b]).find(|&pair| self.are_alike(pair, pair)))
    }

    /// The stores of `root` are in no load's way, since both are done after the rest of their tree.
    fn are_alike(&self, pair: Pair, root: Pair) -> bool {
        let [a, b] = pair.map(|at| &self.insts[at]);
        let (Some(first), Some(second)) = (Location::accessed_by(a), Location::accessed_by(b)) else {
            return pair[0] != pair[1] && a.op == b.op && Vector::for_floats(a.op).is_some();
        };
        let (moved, location) = if pair[0] < pair[1] { (pair[0], first) } else { (pair[1], second) };
        let (aliases, is_store) = (&self.facts.aliases, a.results.is_empty());
        let can_tell = |inst: &Inst| {
            aliases.may_write(self.function, inst, location)
                || (is_store && aliases.may_read(self.function, inst, location))
        };
        is_store == b.results.is_empty()
            && self.facts.are_adjacent(self.function, first, second)
            && !(moved + 1..pair[0].max(pair[1])).any(|at| !root.contains(&at) && can_tell(&self.insts[at]))
    }

    /// The pairs of a tree that pays, its root first, and the instructions that it saves.
    fn plan(&self, root: Pair) -> Option<(Vec<Pair>, i32)> {
        let mut barred = FxHashSet::default();
        loop {
            let tree = self.grow(root, &barred);
            let uses = self.scalar_uses(&tree);
            let is_needed_sooner =
                |pair: &&Pair| uses.iter().any(|(user, used)| pair.contains(used) && *user <= pair[0].max(pair[1]));
            match tree.iter().find(is_needed_sooner) {
                Some(&pair) => _ = barred.insert(pair),
                None => return Some(self.gain(&tree, &uses)).filter(|&gain| gain > 1).map(|gain| (tree, gain)),
            }
        }
    }

    fn pair_of(&self, [a, b]: [Value; 2]) -> Option<Pair> {
        Some([*self.positions.get(&a)?, *self.positions.get(&b)?])
    }

    fn grow(&self, root: Pair, barred: &FxHashSet<Pair>) -> Vec<Pair> {
        let (mut tree, mut next) = (vec![root], 0);
        while let Some(&user) = tree.get(next).filter(|_| tree.len() < MAX_PAIRS) {
            for pair in operand_lanes(self.insts, user).filter_map(|lanes| self.pair_of(lanes)) {
                let is_taken = tree.iter().flatten().any(|at| pair.contains(at));
                if !is_taken && !barred.contains(&pair) && self.are_alike(pair, root) {
                    tree.push(pair);
                }
            }
            next += 1;
        }
        tree
    }

    /// The operands of the tree that none of its pairs gives, each with the position at which it is needed.
    fn leaves(&self, tree: &[Pair]) -> Vec<(usize, [Value; 2])> {
        let all =
            tree.iter().flat_map(|&pair| operand_lanes(self.insts, pair).map(move |it| (pair[0].max(pair[1]), it)));
        all.filter(|&(_, lanes)| self.pair_of(lanes).is_none_or(|pair| !tree.contains(&pair))).collect()
    }

    /// Where one lane of a pair is needed by itself, and the position that defines it.
    fn scalar_uses(&self, tree: &[Pair]) -> Vec<(usize, usize)> {
        let members = tree.as_flattened();
        let others = self.insts.iter().enumerate().filter(|(at, _)| !members.contains(at));
        let by_others = others.flat_map(|(at, inst)| inst.args.iter().map(move |&used| (at, used)));
        let by_leaves = self.leaves(tree).into_iter().flat_map(|(at, lanes)| lanes.map(|used| (at, used)));
        let results = members.iter().flat_map(|&at| &self.insts[at].results).copied();
        let later = results
            .filter(|&it| self.facts.shared.contains(it))
            .chain(self.function.blocks[self.block].terminator.uses());
        let uses = by_others.chain(by_leaves).chain(later.map(|used| (self.insts.len(), used)));
        uses.filter_map(|(user, used)| Some((user, *self.positions.get(&used).filter(|at| members.contains(at))?)))
            .collect()
    }

    fn gain(&self, tree: &[Pair], uses: &[(usize, usize)]) -> i32 {
        let saved: u32 =
            tree.iter().map(|pair| self.facts.local.machine.cost(self.insts[pair[0]].op, Type::Float)).sum();
        let unpacked = tree.iter().filter(|pair| uses.iter().any(|&(_, used)| used == pair[1])).count();
        let is_free = |lanes: &[Value; 2]| {
            lanes.iter().all(|&it| self.function.is_const(it)) || source_vector(self.insts, *lanes).is_some()
        };
        let packed: FxHashSet<[Value; 2]> =
            self.leaves(tree).into_iter().map(|leaf| leaf.1).filter(|it| !is_free(it)).collect();
        saved as i32 - (unpacked + packed.len()) as i32
    }
}

fn rewrite(function: &mut Function, block: Block, tree: &[Pair]) {
    let old = std::mem::take(&mut function.blocks[block].insts);
    let (mut insts, mut vectors) = (Vec::new(), FxHashMap::<[Value; 2], Value>::default());
    for (at, inst) in old.iter().enumerate() {
        let Some(&pair) = tree.iter().find(|pair| pair.contains(&at)) else {
            insts.push(inst.clone());
            continue;
        };
        if at < pair[0].max(pair[1]) {
            continue;
        }
        let first = &old[pair[0]];
        let mut args = Values::from_slice(&first.args[..first.args.len() - operands(first).len()]);
        for lanes in operand_lanes(&old, pair) {
            args.push(*vectors.entry(lanes).or_insert_with(|| {
                source_vector(&old, lanes).unwrap_or_else(|| {
                    let (op, args) =
                        if lanes[0] == lanes[1] { (Vector::Splat, &lanes[..1]) } else { (Vector::Pack, &lanes[..]) };
                    insts.push(Inst::new(Op::Vector(op, Lanes::F64), args, &[function.add_value(VECTOR)], Pos::NONE));
                    insts[insts.len() - 1].results[0]
                })
            }));
        }
        let op = Vector::for_floats(first.op).map(|op| Op::Vector(op, Lanes::F64)).or(Wide::of(first.op).map(Op::Wide));
        let results: Values = first.results.iter().map(|_| function.add_value(VECTOR)).collect();
        insts.push(Inst::new(op.expect("it was found alike"), &args, &results, first.pos));
        if let Some(&vector) = results.first() {
            let lanes = pair.map(|at| old[at].results[0]);
            for (op, lane) in [Vector::First, Vector::Second].into_iter().zip(lanes) {
                insts.push(Inst::new(Op::Vector(op, Lanes::F64), &[vector], &[lane], first.pos));
            }
            vectors.insert(lanes, vector);
        }
    }
    function.blocks[block].insts = insts;
}
