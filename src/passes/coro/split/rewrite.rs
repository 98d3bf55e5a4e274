//! Turns a coroutine into the function that resumes it, and its entry block into the ramp.

use cranelift_entity::SecondaryMap;

use super::ResumePoints;
use super::clear::Clears;
use super::frame::{Frame, Layout};
use super::protocol::{Header, Protocol};
use super::recompute::replace_uses;
use crate::analysis::Definitions;
use crate::ir::{
    Block, Builder, Const, Declarations, Edge, Field, Flow, Func, Function, Inst, Op, Pos, Signature, Terminator,
    Value, Values,
};
use crate::passes::utils::Splicer;

struct Rewriter<'a> {
    decls: &'a Declarations,
    protocol: &'a Protocol,
    header: &'a Header,
    points: &'a ResumePoints,
    frame: &'a Frame,
    layout: &'a Layout,
    clears: &'a Clears,
    /// The resume function's first parameter.
    this: Value,
    /// For each state, the block that loads its parameters and goes there.
    landings: Vec<Block>,
}

/// Returns the ramp.
pub fn run(
    func: Func,
    function: &mut Function,
    decls: &Declarations,
    protocol: &Protocol,
    points: &ResumePoints,
    (frame, layout): (&Frame, &Layout),
    clears: &Clears,
) -> Function {
    let header = protocol.header_of(func);
    let ramp = make_ramp(func, function, header, layout);
    let (counts, body): (_, Vec<Block>) = (function.block_counts(), function.blocks.keys().skip(1).collect());
    let signature = decls.signatures[header.signature].clone();
    let params: Values = signature.params.iter().map(|&ty| function.add_value(ty)).collect();
    let mut rewriter =
        Rewriter { decls, protocol, header, points, frame, layout, clears, this: params[0], landings: Vec::new() };
    rewriter.load_and_store(function, &body);
    (function.signature, function.coroutine) = (signature, None);
    let entry = function.entry();
    (function.blocks[entry].params, function.blocks[entry].insts) = (params, Vec::new());
    rewriter.dispatch(function);
    for block in body {
        rewriter.end_block(function, block, counts[block]);
    }
    ramp
}

fn make_ramp(func: Func, coroutine: &Function, header: &Header, layout: &Layout) -> Function {
    let mut ramp = Function::new(String::new(), Signature::default(), coroutine.pos);
    let mut splicer = Splicer::new(coroutine);
    let mut code = splicer.block(&mut ramp, coroutine.entry());
    let mut fields = header.initial_values(&mut ramp, func);
    fields.extend(layout.initial.iter().map(|&value| splicer.value(&mut ramp, value)));
    code.terminator = Terminator::leave(Flow::Return, &fields, Pos::NONE);
    let entry = ramp.entry();
    ramp.blocks[entry] = code;
    ramp
}

impl Rewriter<'_> {
    fn field(&self, value: Value) -> Field {
        self.layout.fields[value].expect("a kept value has a field")
    }

    fn load_and_store(&self, function: &mut Function, body: &[Block]) {
        let (ResumePoints { cfg, crossing, .. }, definitions) = (self.points, Definitions::new(function));
        let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
        self.frame.crossing.iter().for_each(|value| homes[value] = definitions.block(value));
        for &block in body {
            replace_uses(function, block, |function, value| {
                homes[value].filter(|&home| crossing.crosses(home, block))?;
                Some(Inst::new(Op::Load(self.field(value)), &[self.this], &[function.add_value_like(value)], Pos::NONE))
            });
            // A suspend stores what it passes, so parameters that only suspends supply are in place already.
            let is_stored = cfg.predecessors(block).all(|from| ResumePoints::suspends(function, from));
            let null = function.constant(Const::Null);
            let data = &mut function.blocks[block];
            if self.clears[block].is_empty() && !data.definitions().any(|value| self.frame.crossing.contains(value)) {
                continue;
            }
            let clear = |&(_, field): &(usize, Field)| Inst::new(Op::Store(field), &[self.this, null], &[], Pos::NONE);
            let (mut clears, mut index) = (self.clears[block].iter().peekable(), 0);
            let mut insts: Vec<Inst> = self.stores(if is_stored { &[] } else { &data.params }).collect();
            for inst in std::mem::take(&mut data.insts) {
                // The loads that were just put in have no index of their own.
                if inst.args.first() != Some(&self.this) {
                    insts.extend(std::iter::from_fn(|| clears.next_if(|next| next.0 == index)).map(clear));
                    index += 1;
                }
                let results = inst.results.clone();
                insts.push(inst);
                insts.extend(self.stores(&results));
            }
            insts.extend(clears.map(clear));
            data.insts = insts;
        }
    }

    fn stores(&self, defined: &[Value]) -> impl Iterator<Item = Inst> {
        let kept = defined.iter().filter(|&&value| self.frame.crossing.contains(value));
        kept.map(|&value| Inst::new(Op::Store(self.field(value)), &[self.this, value], &[], Pos::NONE))
    }

    fn dispatch(&mut self, function: &mut Function) {
        let mut cases = Vec::new();
        for (state, &(target, count)) in (0..).zip(&self.points.states) {
            let landing = self.landing(function, target, count);
            self.landings.push(landing);
            cases.push((state, Edge::new(landing, &[]).with_count(count)));
        }
        function.entry_count = self.points.states.iter().map(|(_, count)| count).sum();
        let (entry, pos) = (function.entry(), function.pos);
        let mut builder = Builder::new(function, entry, pos);
        let (_, last) = cases.pop().expect("the start is a state");
        if cases.is_empty() {
            builder.jump(last);
        } else {
            let state = builder.load(self.decls, self.header.state, self.this);
            builder.terminate(Terminator::switch(state, cases, last, pos));
        }
    }

    fn landing(&self, function: &mut Function, target: Block, count: f64) -> Block {
        let params = function.blocks[target].params.clone();
        if params.is_empty() {
            return target;
        }
        let landing = function.add_block(&[]);
        let mut builder = Builder::new(function, landing, Pos::NONE);
        let args: Values = params.iter().map(|&param| builder.load(self.decls, self.field(param), self.this)).collect();
        builder.jump(Edge::new(target, &args).with_count(count));
        landing
    }

    fn end_block(&self, function: &mut Function, block: Block, count: f64) {
        let terminator = &function.blocks[block].terminator;
        if terminator.flow.suspend().is_none() && terminator.flow != Flow::Return {
            return;
        }
        let Terminator { flow, mut args, edges, pos, .. } = terminator.clone();
        let mut builder = Builder::new(function, block, pos);
        let Some(edge) = edges.first() else { return self.header.finish(&mut builder, self.decls, &args, count) };
        for (param, &arg) in builder.function.blocks[edge.target].params.clone().into_iter().zip(&edge.args) {
            builder.store(self.field(param), self.this, arg);
        }
        let state = self.points.state_of(edge.target).expect("a suspend leads to a state");
        if self.landings.len() > 1 {
            let number = builder.function.int(state.into());
            builder.store(self.header.state, self.this, number);
        }
        if let Flow::Await(ty, _) = flow {
            self.protocol.header(ty).await_child(
                &mut builder,
                self.decls,
                args[0],
                self.landings[state as usize],
                count,
            );
        } else {
            args.insert(0, builder.function.bool(true));
            builder.leave(Flow::Return, &args);
        }
    }
}
