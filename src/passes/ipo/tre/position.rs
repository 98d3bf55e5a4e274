//! Recognizes a call in tail position.

use cranelift_entity::SecondaryMap;

use crate::analysis::Site;
use crate::ir::{
    Binary, BlockData, Callee, Effect, Flow, Func, Function, Inst, Op, Pos, Terminator, Type, Value, Values,
};

/// A function's call of itself that can become a jump.
pub struct Tail {
    pub site: Site,
    pub args: Values,
    /// What came after the call without needing its result, and now comes before the jump.
    pub independent: Vec<Inst>,
    /// The operation on the result, and its other operand.
    pub accumulates: Option<(Binary, Value)>,
    /// It is a `become`.
    pub is_required: bool,
}

impl Tail {
    /// What the accumulator is combined with at a return. Subtracting is adding the opposite.
    pub fn operation(&self) -> Option<Binary> {
        self.accumulates.map(|(op, _)| if op == Binary::Sub { Binary::Add } else { op })
    }

    pub fn describe(&self) -> String {
        match self.operation() {
            Some(op) => format!("only `{}` follows it, which an accumulator can do", op.name()),
            None if self.is_required => "it is a tail call that must use no stack".into(),
            None => "nothing follows it".into(),
        }
    }
}

/// The function's calls of itself, or a coroutine's starts of itself.
pub fn self_calls(func: Func, function: &Function) -> impl Iterator<Item = (Site, Pos)> + '_ {
    function.blocks.iter().flat_map(move |(block, data)| {
        let calls =
            data.calls().filter(move |call| call.1 == Callee::Direct(func)).map(|(index, .., pos)| (index, pos));
        let starts =
            data.insts.iter().enumerate().filter(move |(_, inst)| matches!(inst.op, Op::Start(f, _) if f == func));
        calls.chain(starts.map(|(index, inst)| (index, inst.pos))).map(move |(index, pos)| (Site { block, index }, pos))
    })
}

/// The block's last call, if nothing but counters stands between it and the return of its results. Gives its index,
/// and those counters.
pub fn last_call(function: &Function, data: &BlockData) -> Option<(usize, Vec<Inst>)> {
    let index = data.insts.iter().rposition(|inst| inst.op != Op::Count)?;
    let call = Some(&data.insts[index]).filter(|inst| matches!(inst.op, Op::Call(_)))?;
    let (further, returned) = match data.terminator.flow {
        Flow::Return => (Vec::new(), data.terminator.args.clone()),
        Flow::Jump => follow(function, &data.terminator)?,
        _ => return None,
    };
    let counters = [&data.insts[index + 1..], &further].concat();
    let can_move = |inst: &Inst| inst.op == Op::Count && !inst.args.iter().any(|arg| call.results.contains(arg));
    (returned == call.results && counters.iter().all(can_move)).then_some((index, counters))
}

/// The instructions and results of the returning block that a terminator's one edge leads to, with the edge's
/// arguments in place of its parameters. Blocks that only count may lie on the way, and their counters come first.
fn follow(function: &Function, terminator: &Terminator) -> Option<(Vec<Inst>, Values)> {
    const MAX_SHARED_RETURN: usize = 8;
    const MAX_BLOCKS: usize = 64;
    let mut edges = vec![&terminator.edges[0]];
    loop {
        let target = &function.blocks[edges.last()?.target];
        let size = target.insts.iter().filter(|inst| inst.op != Op::Count).take(MAX_SHARED_RETURN + 1).count();
        match target.terminator.flow {
            Flow::Return if size <= MAX_SHARED_RETURN => break,
            Flow::Jump if size == 0 && edges.len() < MAX_BLOCKS => edges.push(&target.terminator.edges[0]),
            _ => return None,
        }
    }
    let (mut insts, mut results) = (Vec::new(), function.blocks[edges.last()?.target].terminator.args.clone());
    for edge in edges.into_iter().rev() {
        let target = &function.blocks[edge.target];
        insts.splice(0..0, target.insts.iter().cloned());
        target.substitute(edge, insts.iter_mut().flat_map(|inst| &mut inst.args).chain(&mut results));
    }
    Some((insts, results))
}

pub fn tail_of(function: &Function, site: Site, uses: &SecondaryMap<Value, u32>) -> Result<Tail, &'static str> {
    const MORE: &str = "it is not a tail call: the caller has more to do after it";
    let data = &function.blocks[site.block];
    let terminator = &data.terminator;
    let mut tail =
        Tail { site, args: terminator.args.clone(), independent: vec![], accumulates: None, is_required: true };
    let Some(call) = data.insts.get(site.index) else { return Ok(tail) };
    (tail.args, tail.is_required) = (call.args.clone(), false);
    let is_start = matches!(call.op, Op::Start(..));
    let (further, returned) = match terminator.flow {
        Flow::Return if !is_start => (Vec::new(), terminator.args.clone()),
        Flow::Jump if !is_start => follow(function, terminator).ok_or(MORE)?,
        Flow::Await(..) if is_start && terminator.args == call.results => follow(function, terminator).ok_or(MORE)?,
        _ => return Err(MORE),
    };
    let mut results = if is_start { Values::new() } else { call.results.clone() };
    let mut handle_uses = 1;
    for inst in data.insts[site.index + 1..].iter().chain(&further) {
        let needs_result = inst.args.iter().any(|arg| results.contains(arg) || call.results.contains(arg));
        match inst.op {
            Op::Result(_) if is_start && inst.args == call.results && handle_uses == 1 => {
                (results, handle_uses) = (inst.results.clone(), 2);
            }
            Op::Binary(op) if needs_result && tail.accumulates.is_none() && results.len() == 1 => {
                tail.accumulates = Some(accumulator(function, op, inst, results[0])?);
                results = inst.results.clone();
            }
            // A guarded instruction relies on the checks before the call, not on the call.
            op if !needs_result && matches!(op.effect(), Effect::Pure | Effect::Guarded) => {
                tail.independent.push(inst.clone());
            }
            // A call returns unless the program ends, but an await may be abandoned, and must not count as resumed.
            Op::Count if !needs_result && !is_start => {
                tail.independent.push(inst.clone());
            }
            _ => return Err(MORE),
        }
    }
    let is_seen_elsewhere = is_start && uses[call.results[0]] > handle_uses;
    if returned != results || is_seen_elsewhere { Err(MORE) } else { Ok(tail) }
}

fn accumulator(function: &Function, op: Binary, inst: &Inst, result: Value) -> Result<(Binary, Value), &'static str> {
    let (a, b) = (inst.args[0], inst.args[1]);
    match op {
        _ if function.ty(a) == Type::Float => Err("accumulating floats would change how they round"),
        Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor | Binary::Sub
            if a == result && b != result =>
        {
            Ok((op, b))
        }
        Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor if b == result && a != result => Ok((op, a)),
        _ => Err("what follows it cannot be done in another order"),
    }
}
