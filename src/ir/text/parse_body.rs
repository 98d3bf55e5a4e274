//! Reads a function's body: its blocks, and the names and types of its values.
//!
//! Blocks are in the order of the final code, so a value may be used above its definition. It is made when it is first
//! mentioned, and gets its type once the whole body has been read.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::lex::{Kind, Token};
use super::line::Line;
use super::parse::Reader;
use super::spelling::{NAMED_CONSTANTS, NAN_PREFIX};
use super::{ParseError, Parsed};
use crate::ir::verify::{ResultType, result_type};
use crate::ir::{Binary, Block, Const, Func, Function, Home, Inst, Op, Pos, Terminator, Type, Value, Values};

/// A value as it is written. In `sum.3`, the part before the dot is the source variable that holds it.
pub struct Variable {
    name: (String, Option<String>),
    range: Range<usize>,
}

impl Variable {
    fn read(line: &mut Line) -> Parsed<Variable> {
        match line.peek() {
            Some(Kind::Word(word)) if !is_numeric(word) && literal(word).is_none() => {}
            _ if line.at_quoted_prefix() => {}
            _ => return line.expected("a value"),
        }
        Ok(Variable { name: line.dotted()?, range: line.previous.clone() })
    }

    pub fn typed(line: &mut Line) -> Parsed<(Variable, Type)> {
        let variable = Variable::read(line)?;
        line.expect(":")?;
        Ok((variable, line.value_type()?))
    }
}

pub fn is_numeric(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
}

pub fn literal(word: &str) -> Option<Const> {
    if let Some((_, constant)) = NAMED_CONSTANTS.iter().find(|(name, _)| *name == word) {
        Some(*constant)
    } else if let Some(bits) = word.strip_prefix(NAN_PREFIX) {
        u64::from_str_radix(bits, 16).ok().map(Const::Float)
    } else if is_numeric(word) && word.contains(['.', 'e']) {
        word.parse().ok().map(Const::float)
    } else {
        word.parse().ok().map(Const::Int)
    }
}

/// Where a value's type comes from.
#[derive(Clone, Copy, Default)]
enum Typing {
    #[default]
    Undefined,
    Known,
    Like(Value),
}

pub struct BodyReader<'r> {
    pub reader: &'r mut Reader,
    function: Function,
    blocks: FxHashMap<String, Block>,
    values: FxHashMap<(String, Option<String>), Value>,
    typings: SecondaryMap<Value, Typing>,
    first_mentions: SecondaryMap<Value, Range<usize>>,
}

/// The last of the lines is the closing brace.
pub fn parse(reader: &mut Reader, func: Func, params: Vec<Variable>, lines: &[Vec<Token>]) -> Parsed<Function> {
    let function = reader.module.functions[func].clone();
    let mut body = BodyReader {
        reader,
        function,
        blocks: FxHashMap::default(),
        values: FxHashMap::default(),
        typings: SecondaryMap::new(),
        first_mentions: SecondaryMap::new(),
    };
    let entry = body.function.entry();
    let typed: Vec<_> = params.into_iter().zip(body.function.signature.params.iter().copied()).collect();
    body.function.values.clear();
    body.function.blocks[entry].params = body.define_params(typed);

    let mut lines: Vec<Line> = lines.iter().map(|line| Line::new(line)).collect();
    let starts = body.declare_blocks(&mut lines)?;
    let mut open = Some(entry);
    for (index, (mut line, start)) in lines.into_iter().zip(starts).enumerate() {
        match open {
            Some(_) if line.at("}") || (start.is_some() && index > 0) => {
                return line.reject("the block before this does not end in a terminator, such as `return`");
            }
            None if line.at("}") => break,
            _ if start.is_some() => open = start,
            Some(block) => open = body.line(block, &mut line)?,
            None => return line.expected("a label, since the block before has ended"),
        }
    }
    body.infer_types()?;
    Ok(body.function)
}

impl BodyReader<'_> {
    /// Reads the labels, and gives the block that each line starts. The entry block's label is optional.
    fn declare_blocks(&mut self, lines: &mut [Line]) -> Parsed<Vec<Option<Block>>> {
        let mut starts = vec![None; lines.len()];
        for (index, line) in lines.iter_mut().enumerate().filter(|(_, line)| line.ends_with(":")) {
            let block = if index == 0 { self.function.entry() } else { self.function.add_block(&[]) };
            if self.blocks.insert(line.name()?, block).is_some() {
                return line.reject("there is already a block of this name");
            }
            if line.at("(") && index == 0 {
                return line.reject("the entry block's parameters are the function's");
            } else if line.at("(") {
                self.function.blocks[block].params = self.define_params(line.parenthesized(Variable::typed)?);
            }
            self.function.blocks[block].cold = line.eat("cold");
            line.expect(":")?;
            line.finish()?;
            starts[index] = Some(block);
        }
        Ok(starts)
    }

    fn define_params(&mut self, params: Vec<(Variable, Type)>) -> Values {
        params.into_iter().map(|(variable, ty)| self.define(variable, ty, Typing::Known)).collect()
    }

    /// Adds an instruction or the terminator, and gives the block if it is still open.
    fn line(&mut self, block: Block, line: &mut Line) -> Parsed<Option<Block>> {
        let file = self.function.pos.file;
        if !line.contains("=")
            && let Some(terminator) = self.terminator(line)?
        {
            self.function.blocks[block].terminator = Terminator { pos: self.reader.notes(line, file)?, ..terminator };
            return line.finish().map(|()| None);
        }
        let mut written = Vec::new();
        if line.contains("=") {
            written = line
                .separated(|line| Ok((Variable::read(line)?, line.eat(":").then(|| line.value_type()).transpose()?)))?;
            line.expect("=")?;
        }
        if line.eat("pair") {
            let lanes = self.pair(block, line)?;
            let (pos, mut written) = (self.reader.notes(line, file)?, written.into_iter());
            for (lane, (op, args)) in lanes.into_iter().enumerate() {
                let results = written.by_ref().take(if lane == 0 { 1 } else { usize::MAX }).collect();
                self.add_inst(block, Inst::new(op, &args, &[], pos), results)?;
            }
        } else {
            let (op, args) = self.operation(line)?;
            let inst = Inst::new(op, &args, &[], self.reader.notes(line, file)?);
            self.add_inst(block, inst, written)?;
        }
        line.finish().map(|()| Some(block))
    }

    /// Saved text may have `pair OP`, which does one operation for two lanes. It is read as an instruction for each.
    fn pair(&mut self, block: Block, line: &mut Line) -> Parsed<[(Op, Vec<Value>); 2]> {
        let (op, args) = self.operation(line)?;
        let (first, second) = match (op, &args[..]) {
            (Op::Copy, &[a, b]) => return Ok([a, b].map(|it| (Op::Hold(Home::Register), vec![it]))),
            (Op::Unary(_), &[a, b]) => (vec![a], vec![b]),
            (Op::Binary(_), &[a, b, c, d]) => (vec![a, c], vec![b, d]),
            (Op::Get(_), &[buffer, index]) => (vec![buffer, index], vec![buffer, self.successor(block, index)]),
            (Op::Set(_), &[buffer, index, a, b]) => {
                (vec![buffer, index, a], vec![buffer, self.successor(block, index), b])
            }
            _ => return line.reject("there is no such instruction on pairs"),
        };
        Ok([(op, first), (op, second)])
    }

    /// Adds an instruction to the block that gives `value + 1`.
    fn successor(&mut self, block: Block, value: Value) -> Value {
        let (one, sum) = (self.function.int(1), self.function.add_value(Type::Int));
        (self.typings[one], self.typings[sum]) = (Typing::Known, Typing::Known);
        self.function.blocks[block].insts.push(Inst::new(Op::Binary(Binary::Add), &[value, one], &[sum], Pos::NONE));
        sum
    }

    fn add_inst(&mut self, block: Block, mut inst: Inst, written: Vec<(Variable, Option<Type>)>) -> Parsed {
        let (op, args) = (inst.op, inst.args.clone());
        for (index, (variable, ty)) in written.into_iter().enumerate() {
            let (ty, typing) = match ty.map(ResultType::Is).or(result_type(&self.reader.module, op, index)) {
                Some(ResultType::Is(ty)) => (ty, Typing::Known),
                // Too few operands are for the verifier to report.
                Some(ResultType::Like(operand)) => {
                    (Type::Int, args.get(operand).map_or(Typing::Known, |&v| Typing::Like(v)))
                }
                None => return Err(ParseError::new(variable.range, "the instruction does not give so many results")),
            };
            inst.results.push(self.define(variable, ty, typing));
        }
        self.function.blocks[block].insts.push(inst);
        Ok(())
    }

    pub fn block(&self, line: &mut Line) -> Parsed<Block> {
        let name = line.name()?;
        self.blocks.get(&name).copied().map_or_else(|| line.reject(format!("there is no block `{name}`")), Ok)
    }

    pub fn operand(&mut self, line: &mut Line) -> Parsed<Value> {
        let Some(constant) = self.reader.constant(line)? else { return Ok(self.mention(Variable::read(line)?)) };
        let value = self.function.constant(constant);
        self.typings[value] = Typing::Known;
        Ok(value)
    }

    fn mention(&mut self, Variable { name, range }: Variable) -> Value {
        *self.values.entry(name).or_insert_with_key(|(first, second)| {
            let value = self.function.add_value(Type::Int);
            self.function.values[value].name =
                second.as_ref().map(|_| self.reader.module.decls.names.intern(first.clone()));
            self.first_mentions[value] = range;
            value
        })
    }

    /// A second definition changes nothing, and is for the verifier to report.
    fn define(&mut self, variable: Variable, ty: Type, typing: Typing) -> Value {
        let value = self.mention(variable);
        if matches!(self.typings[value], Typing::Undefined) {
            (self.function.values[value].ty, self.typings[value]) = (ty, typing);
        }
        value
    }

    /// Follows each chain of values that have an operand's type. A cycle stays `int`; the verifier rejects it anyway.
    fn infer_types(&mut self) -> Parsed {
        let mut chain = Vec::new();
        for mut value in self.function.values.keys() {
            if matches!(self.typings[value], Typing::Undefined) {
                return Err(ParseError::new(self.first_mentions[value].clone(), "this value is never defined"));
            }
            while let Typing::Like(model) = self.typings[value] {
                self.typings[value] = Typing::Known;
                chain.push(std::mem::replace(&mut value, model));
            }
            let ty = self.function.ty(value);
            for link in chain.drain(..) {
                self.function.values[link].ty = ty;
            }
        }
        Ok(())
    }
}
