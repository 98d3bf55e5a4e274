//! What each instruction and terminator takes and gives.

use smallvec::SmallVec;

use super::{Checked, require};
use crate::ir::Type::{Bool, Code, Int, Ref};
use crate::ir::text::type_list;
use crate::ir::{
    Binary, Bulk, Callee, Field, Flow, Func, Function, Inst, Module, Op, Place, Record, RecordKind, Signature,
    Terminator, Type, Value, Wide,
};

type Types = SmallVec<[Type; 16]>;

#[derive(Clone, Copy)]
pub enum ResultType {
    Is(Type),
    /// The type of the operand with this index.
    Like(usize),
}

/// The type of one result of an operation, if it has so many. The text form leaves out what this can tell.
pub fn result_type(module: &Module, op: Op, index: usize) -> Option<ResultType> {
    let decls = &module.decls;
    let nth = |types: &[Type]| types.get(index).copied().map(ResultType::Is);
    let like = |operand| (index == 0).then_some(ResultType::Like(operand));
    match op {
        Op::Copy | Op::Hold(_) | Op::Binary(Binary::And | Binary::Or | Binary::Xor) => like(0),
        Op::Select => like(1),
        Op::Vector(vector, lanes) => nth(&[vector.types(lanes).map_or(Type::Vector(lanes), |types| types.1)]),
        Op::Wide(Wide::Store(_) | Wide::Set(_)) | Op::Bulk(Bulk::Fill(_) | Bulk::Move(..)) => None,
        Op::Wide(access) => nth(&[access.lanes(decls).map_or(Int, Type::Vector)]),
        Op::Bulk(Bulk::Equal(..)) => nth(&[Bool]),
        Op::Unary(unary) => nth(&[unary.types().1]),
        Op::Binary(binary) => nth(binary.result_type(Int).or(binary.result_type(Type::Float)).as_slice()),
        Op::New(..) | Op::NewInside(..) | Op::NewBuffer(..) | Op::Start(..) => nth(&[Ref]),
        Op::TextOffset | Op::TextFromBytes(_) => nth(&[Ref]),
        Op::Load(field) | Op::Get(field) => nth(&[decls.fields[field].storage.ty()]),
        Op::TextByte => nth(&[Int]),
        Op::Call(Callee::Direct(func)) => nth(&module.functions[func].signature.results),
        Op::Call(Callee::Indirect(sig)) => nth(&decls.signatures[sig].results),
        Op::CallExtern(callee) => nth(decls.externs[callee].result.map(|storage| storage.ty()).as_slice()),
        Op::Runtime(routine) => nth(routine.types().1),
        Op::Resume(coro) if index > 0 => decls.coro_types[coro].yields.get(index - 1).copied().map(ResultType::Is),
        Op::Resume(_) | Op::Done(_) => nth(&[Bool]),
        Op::Result(coro) => nth(&decls.coro_types[coro].results),
        Op::Check(_) | Op::Store(_) | Op::Set(_) | Op::Reserve(_) | Op::CopyElements(_) | Op::Wipe(_) => None,
        Op::TextToBytes(_) | Op::Count | Op::Statement => None,
    }
}

pub fn plain_function(module: &Module, func: Func) -> Result<&Function, String> {
    let function = &module.functions[func];
    require!(function.is_defined(), "`{}` has been removed", function.name);
    require!(function.coroutine.is_none(), "`{}` is a coroutine", function.name);
    Ok(function)
}

/// Checks the lines of one function, whose values are known to exist.
pub struct Operands<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
}

impl Operands<'_> {
    pub fn check_inst(&self, inst: &Inst) -> Checked {
        self.expect("operands", &inst.args, &self.operand_types(inst)?)?;
        let results = (0..).map_while(|index| result_type(self.module, inst.op, index)).map(|result| match result {
            ResultType::Is(ty) => ty,
            ResultType::Like(operand) => self.function.ty(inst.args[operand]),
        });
        self.expect("results", &inst.results, &results.collect::<Types>())
    }

    /// Also checks what the operation names.
    fn operand_types(&self, inst: &Inst) -> Result<Types, String> {
        let decls = &self.module.decls;
        let operand = |index: usize| inst.args.get(index).map_or(Int, |&value| self.function.ty(value));
        let these = |types: &[Type]| Ok(Types::from_slice(types));
        match inst.op {
            Op::Copy => Err("a copy is left over from SSA construction".into()),
            Op::Hold(_) if operand(0).is_vector() => Err("a vector cannot be held".into()),
            Op::Hold(_) => these(&[operand(0)]),
            Op::Unary(unary) => these(&[unary.types().0]),
            Op::Binary(binary) => {
                let ty = operand(0);
                require!(binary.result_type(ty).is_some(), "`{}` does not take {}", binary.name(), type_list(&[ty]));
                these(&[ty, ty])
            }
            Op::Select => these(&[Bool, operand(1), operand(1)]),
            Op::Vector(vector, lanes) => {
                these(&vector.types(lanes).ok_or_else(|| format!("`{}` has no `{}`", lanes.name(), vector.name()))?.0)
            }
            Op::Wide(access) => self.wide(access),
            Op::Bulk(bulk) => {
                let storages = bulk.fields().map(|field| decls.is_dense(field).then_some(decls.fields[field].storage));
                require!(
                    storages[0].is_some() && storages[0] == storages[1],
                    "the elements are not numbers of one kind"
                );
                these(if let Bulk::Fill(_) = bulk { &[Ref, Int, Int, Int] } else { &[Ref, Int, Ref, Int, Int] })
            }
            Op::Check(fault) => these(&[Bool, Int, Int, Int][..=fault.details()]),
            Op::New(record, _) => self.initializers(&[], record, inst.args.len()),
            Op::NewInside(record, offset) => {
                require!(offset.is_multiple_of(8), "the offset is not a multiple of 8");
                self.initializers(&[Ref], record, inst.args.len())
            }
            Op::Load(field) => self.field(field, false).and(these(&[Ref])),
            Op::Store(field) => these(&[Ref, self.field(field, false)?]),
            Op::NewBuffer(record, place) => {
                let count = inst.args.first().and_then(|&count| self.function.as_int(count));
                let is_fixed = count.and_then(|count| decls.buffer_bytes(record, count)).is_some();
                require!(is_fixed || place == Place::Heap, "a local buffer needs a constant size, of 1 byte to 1 MiB");
                self.element(record).and(these(&[Int]))
            }
            Op::Get(field) => self.field(field, true).and(these(&[Ref, Int])),
            Op::Set(field) => these(&[Ref, Int, self.field(field, true)?]),
            Op::Reserve(record) => {
                require!(decls.array_parts(record).is_some(), "the record is not an array");
                let Some(&usual) = inst.args.get(2) else { return these(&[Ref, Int]) };
                let is_small = self.function.as_int(usual).is_some_and(|usual| (0..=1 << 16).contains(&usual));
                require!(is_small, "the usual room must be a constant from 0 to 65536");
                these(&[Ref, Int, Int])
            }
            Op::CopyElements(record) => self.element(record).and(these(&[Ref, Int, Ref, Int, Int])),
            Op::Wipe(record) => self.element(record).and(these(&[Ref, Int])),
            Op::TextByte | Op::TextOffset => these(&[Ref, Int]),
            Op::TextFromBytes(record) => self.byte_element(record).and(these(&[Ref, Int])),
            Op::TextToBytes(record) => self.byte_element(record).and(these(&[Ref, Int, Ref, Int])),
            Op::Call(callee) => Ok(self.callee(callee)?.0),
            Op::CallExtern(callee) => Ok(decls.externs[callee].params.iter().map(|storage| storage.ty()).collect()),
            Op::Runtime(routine) => these(routine.types().0),
            Op::Start(func, _) => {
                let callee = &self.module.functions[func];
                require!(callee.is_defined(), "`{}` has been removed", callee.name);
                require!(callee.coroutine.is_some(), "`{}` is not a coroutine", callee.name);
                these(&callee.signature.params)
            }
            Op::Resume(_) | Op::Done(_) | Op::Result(_) => these(&[Ref]),
            Op::Count => {
                if let Some(index) = inst.args.first().and_then(|&index| self.function.as_int(index)) {
                    let counters = self.module.counters;
                    require!((0..counters.into()).contains(&index), "the module has only {counters} counters");
                }
                these(&[Int, Int])
            }
            Op::Statement => these(&[]),
        }
    }

    pub fn check_terminator(&self, terminator: &Terminator) -> Checked {
        let (operands, edges) = self.flow_shape(&terminator.flow)?;
        self.expect("operands", &terminator.args, &operands)?;
        require!(terminator.edges.len() == edges, "expected {edges} edges, found {}", terminator.edges.len());
        for edge in &terminator.edges {
            let params = self.types(&self.function.blocks[edge.target].params);
            self.expect(format_args!("arguments for {}", edge.target), &edge.args, &params)?;
        }
        Ok(())
    }

    /// The types of the operands, and the number of edges.
    fn flow_shape(&self, flow: &Flow) -> Result<(Types, usize), String> {
        let shape = |types: &[Type], edges| Ok((Types::from_slice(types), edges));
        let coro_types = &self.module.decls.coro_types;
        let yields = || match self.function.coroutine {
            Some(coro) => Ok(&coro_types[coro].yields),
            None => Err("only a coroutine may suspend".to_string()),
        };
        match flow {
            Flow::Jump => shape(&[], 1),
            Flow::Branch => shape(&[Bool], 2),
            Flow::Switch(cases) => {
                require!(cases.is_sorted_by(|a, b| a < b), "the cases are not in rising order");
                shape(&[Int], cases.len() + 1)
            }
            Flow::Return => shape(&self.function.signature.results, 0),
            Flow::TailCall(callee) => {
                require!(self.function.coroutine.is_none(), "a coroutine cannot make a tail call");
                let (operands, signature) = self.callee(*callee)?;
                require!(signature.results == self.function.signature.results, "the callee has other result types");
                Ok((operands, 0))
            }
            Flow::Yield(_) => shape(yields()?, 1),
            Flow::Await(awaited, _) => {
                require!(*yields()? == coro_types[*awaited].yields, "the awaited coroutine yields other types");
                shape(&[Ref], 1)
            }
            Flow::Exit => shape(&[Int], 0),
            Flow::Panic | Flow::Unreachable => shape(&[], 0),
        }
    }

    /// The types of a call's operands, and the signature called.
    fn callee(&self, callee: Callee) -> Result<(Types, &Signature), String> {
        let (code, signature) = match callee {
            Callee::Direct(func) => (None, &plain_function(self.module, func)?.signature),
            Callee::Indirect(sig) => (Some(Code), &self.module.decls.signatures[sig]),
        };
        Ok((code.into_iter().chain(signature.params.iter().copied()).collect(), signature))
    }

    fn wide(&self, access: Wide) -> Result<Types, String> {
        let decls = &self.module.decls;
        if let Some(field) = access.field() {
            self.field(field, matches!(access, Wide::Get(_) | Wide::Set(_)))?;
            require!(decls.is_dense(field) || decls.second_lane(field).is_some(), "no vector starts at this field");
        }
        let vector = Type::Vector(access.lanes(decls).expect("it was just checked"));
        Ok(Types::from_slice(&match access {
            Wide::Load(_) => vec![Ref],
            Wide::Store(_) => vec![Ref, vector],
            Wide::Get(_) | Wide::TextByte => vec![Ref, Int],
            Wide::Set(_) => vec![Ref, Int, vector],
        }))
    }

    /// The leading operands, then as many of the record's fields as bring them to `count`.
    fn initializers(&self, leading: &[Type], record: Record, count: usize) -> Result<Types, String> {
        let decls = &self.module.decls;
        require!(decls.records[record].kind != RecordKind::Element, "an element exists only in a buffer");
        let fields = decls.all_fields(record).take(count.saturating_sub(leading.len()));
        Ok(leading.iter().copied().chain(fields.map(|field| decls.fields[field].storage.ty())).collect())
    }

    fn field(&self, field: Field, of_element: bool) -> Result<Type, String> {
        let field = &self.module.decls.fields[field];
        let is_element = self.module.decls.records[field.record].kind == RecordKind::Element;
        require!(is_element == of_element, "`get` and `set` are for elements, `load` and `store` for other records");
        Ok(field.storage.ty())
    }

    fn element(&self, record: Record) -> Checked {
        require!(self.module.decls.records[record].kind == RecordKind::Element, "the record is not an element");
        Ok(())
    }

    fn byte_element(&self, record: Record) -> Checked {
        require!(self.module.decls.records[record].size == 1, "the record is not a one-byte element");
        Ok(())
    }

    fn types(&self, values: &[Value]) -> Types {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn expect(&self, what: impl std::fmt::Display, values: &[Value], expected: &[Type]) -> Checked {
        let found = self.types(values);
        require!(*found == *expected, "expected {what} {}, found {}", type_list(expected), type_list(&found));
        Ok(())
    }
}
