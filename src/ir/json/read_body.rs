//! From the JSON form to one function. `write.rs` is its mirror.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::form::{self, Operand};
use super::read::{Read, Reader, add_name, c_signature, integer, look_up, types, value_type};
use super::write::value_names;
use crate::ir::text::{MAX_SIZE, spelling};
use crate::ir::{
    Attributes, Binary, Block, BlockData, Bulk, Callee, CoroSignature, CoroType, Edge, Fault, Flow, Func, Function,
    FunctionPrinter, Home, Inst, Lanes, Module, Op, Place, Pos, Routine, Signature, Suspend, Terminator, Unary, Value,
    Values, Vector, VerifyError, Wide,
};

/// What the document calls a function's blocks and values.
#[derive(Default)]
pub struct Spellings<'a> {
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
}

impl Spellings<'_> {
    /// The verifier numbers them afresh, which would mean nothing to the document's author.
    pub fn respell(&self, module: &Module, func: Func, error: VerifyError) -> VerifyError {
        let printer = FunctionPrinter::new(module, &module.functions[func]);
        let values = self.values.iter().map(|(&name, &value)| (printer.value(value), name));
        let own =
            FxHashMap::from_iter(self.blocks.iter().map(|(&name, block)| (block.to_string(), name)).chain(values));
        let respelled = |text: String| -> String {
            let pieces = text.split_inclusive(|it| !spelling::is_word_char(it));
            let split =
                pieces.map(|piece| piece.split_at(piece.trim_end_matches(|it| !spelling::is_word_char(it)).len()));
            split.flat_map(|(word, rest)| [own.get(word).copied().unwrap_or(word), rest]).collect()
        };
        VerifyError { function: error.function, place: error.place.map(respelled), message: respelled(error.message) }
    }
}

struct BodyReader<'r, 'a> {
    reader: &'r mut Reader<'a>,
    function: Function,
    spellings: Spellings<'a>,
    /// The values of the base's function. They keep their numbers, by which a report follows them.
    known: FxHashMap<String, Value>,
}

pub fn function<'a>(reader: &mut Reader<'a>, func: Func, written: &'a form::Function) -> Read<Spellings<'a>> {
    let known = reader.base.functions.get(func).into_iter().flat_map(|it| value_names(reader.base, it));
    let known = known.map(|(value, name)| (name, value)).collect();
    let function = reader.module.functions[func].clone();
    let mut body = BodyReader { reader, function, spellings: Spellings::default(), known };
    let name = &written.name;
    let blocks =
        body.header(written).and_then(|()| reachable(&written.blocks)).map_err(|it| format!("in `{name}`: {it}"))?;
    let within = |block: &form::Block, message| format!("in `{name}`, {}: {message}", block.name);
    body.function.blocks.clear();
    for (index, &block) in blocks.iter().enumerate() {
        body.declare(block, (index == 0).then_some(&written.params)).map_err(|it| within(block, it))?;
    }
    for (index, &block) in blocks.iter().enumerate() {
        body.fill(Block::new(index), block).map_err(|it| within(block, it))?;
    }
    let BodyReader { reader, function, spellings, .. } = body;
    reader.module.functions[func] = function;
    Ok(spellings)
}

/// In their order. Like any pass, a plugin may leave the others for Kelvin to remove.
fn reachable(blocks: &[form::Block]) -> Read<Vec<&form::Block>> {
    let mut named = FxHashMap::default();
    blocks.iter().try_for_each(|block| add_name(&mut named, "block", &block.name, block))?;
    let (mut pending, mut reached) = (vec![blocks.first().ok_or("it has no blocks")?], FxHashSet::default());
    while let Some(block) = pending.pop() {
        if reached.insert(&block.name) {
            pending.extend(block.terminator.edges.iter().flatten().filter_map(|edge| named.get(&*edge.to)));
        }
    }
    Ok(blocks.iter().filter(|block| reached.contains(&block.name)).collect())
}

/// Taking a share off a count may leave a hair less than nothing.
fn rounded_up(count: f64) -> f64 {
    if (-1e-3..=0.0).contains(&count) { 0.0 } else { count }
}

fn never_defined(name: &str) -> String {
    let hint = name.parse::<i64>().map_or(String::new(), |int| format!(": the constant is {{\"int\": {int}}}"));
    format!("no block that can be reached defines a value `{name}`{hint}")
}

fn needed<'k, T>(inst: &form::Inst, key: &str, value: &'k Option<T>) -> Read<&'k T> {
    value.as_ref().ok_or_else(|| format!("`{}` needs `{key}`", inst.op))
}

fn named<T: Copy>(all: &[T], name: fn(T) -> &'static str, what: &str, word: &str) -> Read<T> {
    all.iter().copied().find(|&item| name(item) == word).ok_or_else(|| format!("there is no {what} `{word}`"))
}

impl<'a> BodyReader<'_, 'a> {
    fn header(&mut self, written: &form::Function) -> Read {
        let (function, results) = (&mut self.function, types(&written.results)?);
        let &form::Function { cold, inline, noinline, synthetic, small, measured, count, .. } = written;
        function.attributes = Attributes { cold, inline, noinline, synthetic, small };
        (function.measured, function.entry_count) = (measured, rounded_up(count));
        function.pos = self.reader.pos(written.pos.as_ref())?;
        function.export = written.export.as_ref().map(c_signature).transpose()?;
        let yields = written.yields.as_deref().map(types).transpose()?;
        let coro_types = &mut self.reader.module.decls.coro_types;
        function.coroutine = yields.map(|yields| coro_types.intern(CoroSignature { yields, results: results.clone() }));
        let params = written.params.iter().map(|param| value_type(&param.ty)).collect::<Read<_>>()?;
        function.signature = Signature { params, results };
        Ok(())
    }

    /// Makes the block and the values that it defines, since a use may come before its definition in the list.
    fn declare(&mut self, block: &'a form::Block, entry_params: Option<&'a Vec<form::Value>>) -> Read {
        if entry_params.is_some() && !block.params.is_empty() {
            return Err("the first block is the entry, whose parameters are the function's".into());
        }
        let params = self.define(entry_params.unwrap_or(&block.params))?;
        let mut data = BlockData { params, cold: block.cold, ..BlockData::default() };
        for inst in &block.insts {
            let results = self.define(inst.results.as_deref().unwrap_or_default())?;
            data.insts.push(Inst::new(Op::Copy, &[], &results, Pos::NONE));
        }
        self.spellings.blocks.insert(&block.name, self.function.blocks.push(data));
        Ok(())
    }

    fn define(&mut self, values: &'a [form::Value]) -> Read<Values> {
        let define = |form::Value { name, ty }: &'a form::Value| {
            let ty = value_type(ty)?;
            let value = self.known.get(name).copied().unwrap_or_else(|| self.function.add_value(ty));
            let variable = name.rsplit_once('.').map(|it| self.reader.module.decls.names.intern(it.0.into()));
            (self.function.values[value].ty, self.function.values[value].name) = (ty, variable);
            self.spellings.values.insert(name, value).map_or(Ok(value), |_| Err(format!("{name} is defined twice")))
        };
        values.iter().map(define).collect()
    }

    fn fill(&mut self, block: Block, written: &form::Block) -> Read {
        for (index, inst) in written.insts.iter().enumerate() {
            let (op, args, pos) = (self.operation(inst)?, self.operands(&inst.args)?, self.pos(inst)?);
            let made = &mut self.function.blocks[block].insts[index];
            (made.op, made.args, made.pos) = (op, args, pos);
        }
        let inst = &written.terminator;
        let edges = inst.edges.iter().flatten().map(|edge| {
            let target = look_up(&self.spellings.blocks, "block", &edge.to)?;
            Ok(Edge { target, args: self.operands(&edge.args)?, count: rounded_up(edge.count) })
        });
        let (edges, flow) = (edges.collect::<Read<_>>()?, self.flow(inst)?);
        let (args, pos) = (self.operands(&inst.args)?, self.pos(inst)?);
        self.function.blocks[block].terminator = Terminator { flow, args, edges, pos, guessed: inst.guessed };
        Ok(())
    }

    fn operands(&mut self, operands: &[Operand]) -> Read<Values> {
        let operand = |operand: &Operand| match operand {
            Operand::Value(name) => self.spellings.values.get(&**name).copied().ok_or_else(|| never_defined(name)),
            Operand::Constant(constant) => Ok(self.function.constant(self.reader.constant(constant)?)),
        };
        operands.iter().map(operand).collect()
    }

    fn pos(&mut self, inst: &form::Inst) -> Read<Pos> {
        let mut pos = self.reader.pos(inst.pos.as_ref())?;
        if let Some(&old) = inst.origin.and_then(|origin| self.reader.origins.get(origin as usize)) {
            // A probe that is still to record something has no key of its own.
            let is_recorded = self.reader.module.training.probes.seen(old).is_some();
            pos = Pos { origin: old.origin, probe: if is_recorded { pos.probe } else { old.probe }, ..pos };
        }
        if let Some(seen) = inst.seen.as_ref().map(|seen| self.reader.seen(seen)).transpose()? {
            pos.probe = self.reader.module.training.probes.add_recorded(seen);
        }
        Ok(pos)
    }

    fn operation(&mut self, inst: &form::Inst) -> Read<Op> {
        let reader = &*self.reader;
        let record = || reader.record(needed(inst, "record", &inst.record)?);
        let field = || reader.field(needed(inst, "field", &inst.field)?);
        let other = || reader.field(needed(inst, "other", &inst.other)?);
        let (which, callee) = (|| needed(inst, "which", &inst.which), || needed(inst, "callee", &inst.callee));
        let place = if inst.local { Place::Local } else { Place::Heap };
        let op = match &*inst.op {
            "hold" => Op::Hold(named(Home::ALL, Home::name, "home", which()?)?),
            "select" => Op::Select,
            "vector" => Op::Vector(
                named(Vector::ALL, Vector::name, "operation on vectors", which()?)?,
                named(Lanes::ALL, Lanes::name, "vector type", needed(inst, "lanes", &inst.lanes)?)?,
            ),
            "fill" => Op::Bulk(Bulk::Fill(field()?)),
            "move" => Op::Bulk(Bulk::Move(field()?, other()?)),
            "equal" => Op::Bulk(Bulk::Equal(field()?, other()?)),
            "check" => Op::Check(named(Fault::ALL, Fault::name, "fault", which()?)?),
            "new" => match inst.inside {
                Some(offset) if offset > MAX_SIZE => return Err(format!("a record has at most {MAX_SIZE} bytes")),
                Some(offset) => Op::NewInside(record()?, offset),
                None => Op::New(record()?, place),
            },
            "load" => Op::Load(field()?),
            "store" => Op::Store(field()?),
            "new_buffer" => Op::NewBuffer(record()?, place),
            "get" => Op::Get(field()?),
            "set" => Op::Set(field()?),
            "reserve" => Op::Reserve(record()?),
            "copy_elements" => Op::CopyElements(record()?),
            "wipe" => Op::Wipe(record()?),
            "text_byte" => Op::TextByte,
            "text_offset" => Op::TextOffset,
            "text_from_bytes" => Op::TextFromBytes(record()?),
            "text_to_bytes" => Op::TextToBytes(record()?),
            "call" | "call_indirect" => Op::Call(self.callee(inst)?),
            "call_extern" => Op::CallExtern(reader.external(callee()?)?),
            "runtime" => Op::Runtime(named(Routine::ALL, Routine::name, "routine", which()?)?),
            "start" => Op::Start(reader.func(callee()?)?, place),
            "resume" => Op::Resume(self.coroutine(inst)?),
            "done" => Op::Done(self.coroutine(inst)?),
            "result" => Op::Result(self.coroutine(inst)?),
            "count" => Op::Count,
            "statement" => Op::Statement,
            word => (named(Unary::ALL, Unary::name, "", word).map(Op::Unary))
                .or_else(|_| named(Binary::ALL, Binary::name, "instruction", word).map(Op::Binary))?,
        };
        if inst.wide {
            Wide::of(op).map(Op::Wide).ok_or_else(|| format!("`{}` has no wide form", inst.op))
        } else {
            Ok(op)
        }
    }

    fn flow(&mut self, inst: &form::Inst) -> Read<Flow> {
        let suspend = Suspend { abandoned: inst.abandoned };
        Ok(match &*inst.op {
            "jump" => Flow::Jump,
            "branch" => Flow::Branch,
            "switch" => match inst.edges.as_deref() {
                Some([cases @ .., form::Edge { case: None, .. }]) => {
                    Flow::Switch(cases.iter().map(|it| integer(needed(inst, "case", &it.case)?)).collect::<Read<_>>()?)
                }
                _ => return Err("the last edge of a `switch` is its default, which has no `case`".into()),
            },
            "return" => Flow::Return,
            "tail_call" | "tail_call_indirect" => Flow::TailCall(self.callee(inst)?),
            "yield" => Flow::Yield(suspend),
            "await" => Flow::Await(self.coroutine(inst)?, suspend),
            "panic" => Flow::Panic,
            "exit" => Flow::Exit,
            "unreachable" => Flow::Unreachable,
            word => return Err(format!("there is no terminator `{word}`")),
        })
    }

    fn callee(&mut self, inst: &form::Inst) -> Read<Callee> {
        if !inst.op.ends_with("_indirect") {
            return self.reader.func(needed(inst, "callee", &inst.callee)?).map(Callee::Direct);
        }
        let form::Signature { params, results } = needed(inst, "signature", &inst.signature)?;
        let signature = Signature { params: types(params)?, results: types(results)? };
        Ok(Callee::Indirect(self.reader.module.decls.signatures.intern(signature)))
    }

    fn coroutine(&mut self, inst: &form::Inst) -> Read<CoroType> {
        let form::Coroutine { yields, results } = needed(inst, "coroutine", &inst.coroutine)?;
        Ok(self
            .reader
            .module
            .decls
            .coro_types
            .intern(CoroSignature { yields: types(yields)?, results: types(results)? }))
    }
}
