//! Moves a function's blocks into its pieces, and leaves it to make the frame and call the first.
//!
//! A piece takes the frame and the number of a door. It returns the function's results; if the function has tail calls,
//! they are followed by 0, or else by the number of a way out whose operands are in the frame.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::cuts::Cuts;
use super::frame::Frame;
use crate::ir::{
    Attributes, Block, BlockData, Builder, Callee, Edge, Field, Flow, Func, Function, Inst, Op, Place, Pos, Sig,
    Signature, Terminator, Type, Value, Values,
};

struct Rewriter<'a> {
    /// Its blocks are emptied as they move, but for their parameters.
    whole: &'a mut Function,
    cuts: &'a Cuts,
    frame: Frame<'a>,
    first_piece: Func,
    /// The signatures of the tail calls, sorted, and how often each is made. The first is way out 1.
    ways_out: Vec<(Sig, f64)>,
    /// What each value is called in the piece that defines it.
    renamed: SecondaryMap<Value, Option<Value>>,
    /// The latest load of each value, and its block.
    loaded: SecondaryMap<Value, Option<(Block, Value)>>,
    /// The current piece's block for going on to each door of another.
    departures: FxHashMap<Block, Block>,
}

/// Returns the pieces, which must become the functions from `first_piece` on.
pub fn run<'a>(
    whole: &'a mut Function,
    cuts: &'a Cuts,
    frame: Frame<'a>,
    first_piece: Func,
    names: impl Iterator<Item = String>,
) -> Vec<Function> {
    let ways_out = find_ways_out(whole);
    let results = whole.signature.results.iter().copied().chain(ways_out.first().map(|_| Type::Int)).collect();
    let signature = Signature { params: vec![Type::Ref, Type::Int], results };
    let (renamed, loaded, departures) = Default::default();
    let mut rewriter = Rewriter { whole, cuts, frame, first_piece, ways_out, renamed, loaded, departures };
    let pieces = (0..cuts.pieces.len()).zip(names).map(|(number, name)| rewriter.piece(number, name, &signature));
    let pieces = pieces.collect();
    rewriter.call_first_piece(&signature);
    pieces
}

fn find_ways_out(function: &Function) -> Vec<(Sig, f64)> {
    let counts = function.block_counts();
    let mut ways = std::collections::BTreeMap::new();
    for (block, data) in &function.blocks {
        if let Flow::TailCall(Callee::Indirect(sig)) = data.terminator.flow {
            *ways.entry(sig).or_default() += counts[block];
        }
    }
    ways.into_iter().collect()
}

/// Goes by the first of the edges if `number` is 0, and so on.
fn choose(builder: &mut Builder, number: Value, mut edges: Vec<Edge>) {
    let last = edges.pop().expect("there is somewhere to go");
    if edges.is_empty() {
        return builder.jump(last);
    }
    builder.terminate(Terminator::switch(number, (0..).zip(edges).collect(), last, builder.pos));
}

fn store(builder: &mut Builder, field: Field, value: Value) {
    builder.store(field, builder.function.params()[0], value);
}

impl Rewriter<'_> {
    fn piece(&mut self, number: usize, name: String, signature: &Signature) -> Function {
        let (blocks, doors) = (&self.cuts.pieces[number].blocks, &self.cuts.pieces[number].doors);
        let mut piece = Function::new(name, signature.clone(), self.whole.pos);
        piece.attributes = Attributes { synthetic: true, noinline: true, inline: false, ..self.whole.attributes };
        (piece.entry_count, piece.measured) = (doors.iter().map(|(_, count)| count).sum(), self.whole.measured);
        blocks.iter().for_each(|_| _ = piece.add_block(&[]));
        self.departures.clear();
        blocks.iter().for_each(|&block| self.move_block(&mut piece, block));
        let arrivals = doors.iter().map(|&(door, count)| self.arrival(&mut piece, door, count)).collect();
        let (entry, door) = (piece.entry(), piece.params()[1]);
        choose(&mut Builder::new(&mut piece, entry, Pos::NONE), door, arrivals);
        // A copy has no spare capacity, and all the pieces are in memory at once.
        piece.clone()
    }

    fn copy_of(&self, block: Block) -> Block {
        Block::new(1 + self.cuts.places[block].expect("no edge leads to the entry").1 as usize)
    }

    fn load(&self, builder: &mut Builder, field: Field) -> Value {
        let loaded = builder.function.add_value(self.frame.decls.fields[field].storage.ty());
        builder.push(Inst::new(Op::Load(field), &builder.function.params()[..1], &[loaded], Pos::NONE));
        loaded
    }

    fn fields_of_params(&mut self, door: Block) -> Vec<Field> {
        self.whole.blocks[door].params.iter().map(|&param| self.frame.field_of(self.whole, param)).collect()
    }

    /// An edge to a block that loads a door's parameters and goes there.
    fn arrival(&mut self, piece: &mut Function, door: Block, count: f64) -> Edge {
        let block = piece.add_block(&[]);
        let mut builder = Builder::new(piece, block, Pos::NONE);
        let args: Values = self.fields_of_params(door).iter().map(|&field| self.load(&mut builder, field)).collect();
        builder.jump(Edge::new(self.copy_of(door), &args).with_count(count));
        Edge::new(block, &[]).with_count(count)
    }

    /// A block that stores the parameters of another piece's door, and goes on there.
    fn departure(&mut self, piece: &mut Function, door: Block) -> Block {
        if let Some(&block) = self.departures.get(&door) {
            return block;
        }
        let types: Vec<Type> = self.whole.blocks[door].params.iter().map(|&param| self.whole.ty(param)).collect();
        let block = piece.add_block(&types);
        let params = piece.blocks[block].params.clone();
        let mut builder = Builder::new(piece, block, Pos::NONE);
        self.fields_of_params(door).into_iter().zip(params).for_each(|(field, arg)| store(&mut builder, field, arg));
        let (next, number) = self.cuts.piece_of(door).zip(self.cuts.doors[door]).expect("it is a door");
        let args = [builder.function.params()[0], builder.function.int(number.into())];
        builder.leave(Flow::TailCall(Callee::Direct(Func::new(self.first_piece.index() + next as usize))), &args);
        self.departures.insert(door, block);
        block
    }

    fn move_block(&mut self, piece: &mut Function, block: Block) {
        let params = self.whole.blocks[block].params.clone();
        let stand_in = BlockData { params: params.clone(), ..BlockData::default() };
        let BlockData { insts, mut terminator, .. } = std::mem::replace(&mut self.whole.blocks[block], stand_in);
        let copy = self.copy_of(block);
        piece.blocks[copy].params = params.iter().map(|&param| self.rename(piece, param)).collect();
        piece.blocks[copy].insts.reserve(2 * insts.len());
        let mut builder = Builder::new(piece, copy, Pos::NONE);
        self.keep(&mut builder, &params);
        let mut clears = std::mem::take(&mut self.frame.clears[block]).into_iter().peekable();
        for (index, mut inst) in insts.into_iter().enumerate() {
            let defined = inst.results.clone();
            inst.args.iter_mut().for_each(|arg| *arg = self.fetch(&mut builder, block, *arg));
            inst.results.iter_mut().for_each(|result| *result = self.rename(builder.function, *result));
            self.clear(&mut builder, std::iter::from_fn(|| clears.next_if(|next| next.0 == index)));
            builder.push(inst);
            self.keep(&mut builder, &defined);
        }
        terminator.uses_mut().for_each(|used| *used = self.fetch(&mut builder, block, *used));
        self.clear(&mut builder, clears);
        for edge in &mut terminator.edges {
            let stays = self.cuts.piece_of(edge.target) == self.cuts.piece_of(block);
            edge.target = if stays { self.copy_of(edge.target) } else { self.departure(builder.function, edge.target) };
        }
        self.name_way_out(&mut builder, &mut terminator);
        piece.blocks[copy].terminator = terminator;
    }

    fn clear(&mut self, builder: &mut Builder, clears: impl Iterator<Item = (usize, u32)>) {
        for (_, slot) in clears {
            let null = builder.function.zero(Type::Ref);
            store(builder, self.frame.slot(slot, Type::Ref), null);
        }
    }

    fn rename(&mut self, piece: &mut Function, value: Value) -> Value {
        let data = self.whole.values[value];
        match data.constant {
            Some(constant) => piece.constant(constant),
            None => *self.renamed[value].get_or_insert_with(|| piece.values.push(data)),
        }
    }

    /// Stores those of the values, which have just been defined, that are needed beyond a door.
    fn keep(&mut self, builder: &mut Builder, defined: &[Value]) {
        for &value in defined {
            if self.frame.homes[value].is_some() {
                let renamed = self.rename(builder.function, value);
                store(builder, self.frame.field_of(self.whole, value), renamed);
            }
        }
    }

    /// What stands for a value that is used in this block.
    fn fetch(&mut self, builder: &mut Builder, block: Block, value: Value) -> Value {
        let is_at_hand =
            |from| self.cuts.cfg.dominators().dominates(from, block) && !self.frame.crossing.crosses(from, block);
        if self.frame.homes[value].is_none_or(is_at_hand) {
            return self.rename(builder.function, value);
        }
        if let Some((_, loaded)) = self.loaded[value].filter(|&(from, _)| is_at_hand(from)) {
            return loaded;
        }
        let field = self.frame.field_of(self.whole, value);
        let loaded = self.load(builder, field);
        builder.function.values[loaded].name = self.whole.values[value].name;
        self.loaded[value] = Some((block, loaded));
        loaded
    }

    /// Turns a return or a tail call into a return that says which it was.
    fn name_way_out(&mut self, builder: &mut Builder, terminator: &mut Terminator) {
        match terminator.flow {
            Flow::Return if !self.ways_out.is_empty() => terminator.args.push(builder.function.int(0)),
            Flow::TailCall(Callee::Indirect(sig)) => {
                for (number, &operand) in (0..).zip(&terminator.args) {
                    store(builder, self.frame.slot(number, builder.function.ty(operand)), operand);
                }
                let way = 1 + self.ways_out.partition_point(|&(other, _)| other < sig);
                terminator.flow = Flow::Return;
                terminator.args = self.whole.signature.results.iter().map(|&ty| builder.function.zero(ty)).collect();
                terminator.args.push(builder.function.int(way as i64));
            }
            _ => {}
        }
    }

    fn call_first_piece(mut self, of_piece: &Signature) {
        let fields = self.fields_of_params(self.cuts.pieces[0].blocks[0]);
        let Rewriter { whole, mut frame, first_piece, ways_out, .. } = self;
        let (signature, pos) = (whole.signature.clone(), whole.pos);
        let returns = (whole.entry_count - ways_out.iter().map(|(_, count)| count).sum::<f64>()).max(0.0);
        whole.remove_body();
        let entry = whole.add_block(&signature.params);
        let params = Values::from(whole.params());
        let mut builder = Builder::new(whole, entry, pos);
        let this = builder.value(Op::New(frame.record, Place::Local), &[], Type::Ref);
        fields.into_iter().zip(params).for_each(|(field, param)| builder.store(field, this, param));
        let args = [this, builder.function.int(0)];
        let mut results = builder.emit(Op::Call(Callee::Direct(first_piece)), &args, &of_piece.results);
        let Some(way) = ways_out.first().and_then(|_| results.pop()) else {
            return builder.leave(Flow::Return, &results);
        };
        builder.block = builder.function.add_block(&[]);
        builder.leave(Flow::Return, &results);
        let mut edges = vec![Edge::new(builder.block, &[]).with_count(returns)];
        for (sig, count) in ways_out {
            builder.block = builder.function.add_block(&[]);
            let types = [&[Type::Code], &frame.decls.signatures[sig].params[..]].concat();
            let fields: Vec<Field> = (0..).zip(types).map(|(number, ty)| frame.slot(number, ty)).collect();
            let operands: Values = fields.into_iter().map(|field| builder.load(frame.decls, field, this)).collect();
            builder.leave(Flow::TailCall(Callee::Indirect(sig)), &operands);
            edges.push(Edge::new(builder.block, &[]).with_count(count));
        }
        builder.block = entry;
        choose(&mut builder, way, edges);
    }
}
