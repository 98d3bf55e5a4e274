//! Reads what an instruction or a terminator does. `print_body.rs` is its mirror.

use super::Parsed;
use super::line::Line;
use super::parse_body::BodyReader;
use crate::ir::{
    Binary, Bulk, Callee, CoroSignature, CoroType, Edge, Fault, Flow, Home, Lanes, Op, Place, Pos, Routine, Signature,
    Suspend, Terminator, Unary, Value, Vector, Wide,
};

fn named<T: Copy>(all: &[T], name: fn(T) -> &'static str, word: &str) -> Option<T> {
    all.iter().copied().find(|&item| name(item) == word)
}

fn place(line: &mut Line) -> Place {
    if line.eat("local") { Place::Local } else { Place::Heap }
}

impl BodyReader<'_> {
    /// The operation and its operands.
    pub fn operation(&mut self, line: &mut Line) -> Parsed<(Op, Vec<Value>)> {
        let word = line.word("an instruction", Some)?;
        Ok(match word {
            "new" => self.new_object(line)?,
            "call" | "call_indirect" => {
                let (callee, args) = self.call(word, line)?;
                (Op::Call(callee), args)
            }
            "call_extern" => (Op::CallExtern(self.reader.external(line)?), self.arguments(line)?),
            "runtime" => {
                let routine = line.word("a routine of the runtime", |word| named(Routine::ALL, Routine::name, word))?;
                (Op::Runtime(routine), self.arguments(line)?)
            }
            "start" => {
                let (func, args) = (self.reader.func(line)?, self.arguments(line)?);
                (Op::Start(func, place(line)), args)
            }
            "resume" => self.coroutine(line).map(|(coro, args)| (Op::Resume(coro), args))?,
            "done" => self.coroutine(line).map(|(coro, args)| (Op::Done(coro), args))?,
            "result" => self.coroutine(line).map(|(coro, args)| (Op::Result(coro), args))?,
            _ => (self.plain_operation(word, line)?, self.operands(line)?),
        })
    }

    /// One whose operands come last, with no parentheses.
    fn plain_operation(&mut self, word: &str, line: &mut Line) -> Parsed<Op> {
        let reader = &self.reader;
        Ok(match word {
            "copy" => Op::Copy,
            "hold" => Op::Hold(line.word("`register` or `stack`", |word| named(Home::ALL, Home::name, word))?),
            "select" => Op::Select,
            "wide" => {
                let access = line.word("an access", |word| (word != "wide").then_some(word))?;
                match Wide::of(self.plain_operation(access, line)?) {
                    Some(access) => Op::Wide(access),
                    None => return line.reject(format!("`{access}` has no wide form")),
                }
            }
            "fill" => Op::Bulk(Bulk::Fill(reader.field(line)?)),
            "move" => Op::Bulk(Bulk::Move(reader.field(line)?, reader.field(line)?)),
            "equal" => Op::Bulk(Bulk::Equal(reader.field(line)?, reader.field(line)?)),
            "check" => Op::Check(line.word("a fault, such as `index`", |word| named(Fault::ALL, Fault::name, word))?),
            "load" => Op::Load(reader.field(line)?),
            "store" => Op::Store(reader.field(line)?),
            "new_buffer" => Op::NewBuffer(reader.record(line)?, place(line)),
            "get" => Op::Get(reader.field(line)?),
            "set" => Op::Set(reader.field(line)?),
            "reserve" => Op::Reserve(reader.record(line)?),
            "copy_elements" => Op::CopyElements(reader.record(line)?),
            "wipe" => Op::Wipe(reader.record(line)?),
            "text_byte" => Op::TextByte,
            "text_offset" => Op::TextOffset,
            "text_from_bytes" => Op::TextFromBytes(reader.record(line)?),
            "text_to_bytes" => Op::TextToBytes(reader.record(line)?),
            "count" => Op::Count,
            "statement" => Op::Statement,
            _ if let Some(lanes) = named(Lanes::ALL, Lanes::name, word) => {
                Op::Vector(line.word("an operation on vectors", |word| named(Vector::ALL, Vector::name, word))?, lanes)
            }
            _ => match (named(Unary::ALL, Unary::name, word), named(Binary::ALL, Binary::name, word)) {
                (Some(unary), _) => Op::Unary(unary),
                (_, Some(binary)) => Op::Binary(binary),
                _ => return line.reject(format!("there is no instruction `{word}`")),
            },
        })
    }

    /// `None`, with the line as it was, if it is not a terminator.
    pub fn terminator(&mut self, line: &mut Line) -> Parsed<Option<Terminator>> {
        let start = line.clone();
        let word = line.word("an instruction", Some)?;
        let (mut flow, args) = match word {
            "jump" => return Ok(Some(Terminator::jump(self.edge(line)?))),
            "switch" => return self.switch(line).map(Some),
            "branch" => (Flow::Branch, vec![self.operand(line)?]),
            "return" => (Flow::Return, self.operands(line)?),
            "tail_call" | "tail_call_indirect" => {
                self.call(word, line).map(|(callee, args)| (Flow::TailCall(callee), args))?
            }
            "yield" => (Flow::Yield(Suspend::default()), self.arguments(line)?),
            "await" => self.coroutine(line).map(|(coro, args)| (Flow::Await(coro, Suspend::default()), args))?,
            "panic" => (Flow::Panic, Vec::new()),
            "exit" => (Flow::Exit, self.operands(line)?),
            "unreachable" => (Flow::Unreachable, Vec::new()),
            _ => {
                *line = start;
                return Ok(None);
            }
        };
        let edges = if line.eat(",") { line.separated(|line| self.edge(line))? } else { Vec::new() };
        if let Some(suspend) = flow.suspend_mut() {
            suspend.abandoned = line.labelled("abandoned")?.unwrap_or(0.0);
        }
        let guessed = flow == Flow::Branch && line.eat("guessed");
        Ok(Some(Terminator { flow, args: args.into(), edges: edges.into(), pos: Pos::NONE, guessed }))
    }

    fn switch(&mut self, line: &mut Line) -> Parsed<Terminator> {
        let mut switch = Terminator::leave(Flow::Unreachable, &[self.operand(line)?], Pos::NONE);
        let mut cases = Vec::new();
        loop {
            line.expect(",")?;
            let case = if line.eat("default") { None } else { Some(line.number("an integer or `default`")?) };
            line.expect(":")?;
            switch.edges.push(self.edge(line)?);
            match case {
                Some(case) => cases.push(case),
                None => return Ok(Terminator { flow: Flow::Switch(cases), ..switch }),
            }
        }
    }

    fn edge(&mut self, line: &mut Line) -> Parsed<Edge> {
        let target = self.block(line)?;
        let args = if line.at("(") { self.arguments(line)? } else { Vec::new() };
        Ok(Edge::new(target, &args).with_count(line.labelled("count")?.unwrap_or(0.0)))
    }

    fn new_object(&mut self, line: &mut Line) -> Parsed<(Op, Vec<Value>)> {
        let (record, mut args) = (self.reader.record(line)?, self.arguments(line)?);
        if !line.eat("inside") {
            return Ok((Op::New(record, place(line)), args));
        }
        args.insert(0, self.operand(line)?);
        let Some(offset) = line.bytes("at")? else { return line.expected("`at` and an offset") };
        Ok((Op::NewInside(record, offset), args))
    }

    fn call(&mut self, word: &str, line: &mut Line) -> Parsed<(Callee, Vec<Value>)> {
        if !word.ends_with("_indirect") {
            return Ok((Callee::Direct(self.reader.func(line)?), self.arguments(line)?));
        }
        let args = [vec![self.operand(line)?], self.arguments(line)?].concat();
        line.expect(":")?;
        line.expect("fn")?;
        let signature = Signature { params: line.parenthesized(Line::ty)?, results: line.results()? };
        Ok((Callee::Indirect(self.reader.module.decls.signatures.intern(signature)), args))
    }

    /// `c: coro(int) -> float`
    fn coroutine(&mut self, line: &mut Line) -> Parsed<(CoroType, Vec<Value>)> {
        let coroutine = self.operand(line)?;
        line.expect(":")?;
        line.expect("coro")?;
        let signature = CoroSignature { yields: line.parenthesized(Line::ty)?, results: line.results()? };
        Ok((self.reader.module.decls.coro_types.intern(signature), vec![coroutine]))
    }

    fn arguments(&mut self, line: &mut Line) -> Parsed<Vec<Value>> {
        line.parenthesized(|line| self.operand(line))
    }

    fn operands(&mut self, line: &mut Line) -> Parsed<Vec<Value>> {
        if line.is_empty() || line.at("@") { Ok(Vec::new()) } else { line.separated(|line| self.operand(line)) }
    }
}
