//! Lays the holders' records out anew, and puts in the place of each reference the values that stand for it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Plan;
use super::webs::Flows;
use crate::analysis::{Interval, Location, Site};
use crate::ir::{
    Binary, Builder, Callee, Declarations, Field, Flow, Func, Function, Inst, Module, Op, Place, Record, RecordKind,
    Rewrite, Type, Value, Values,
};
use crate::passes::memory::room::test_for_room;

struct Program<'a> {
    decls: &'a Declarations,
    flows: &'a Flows,
    by_web: Vec<Option<&'a Plan>>,
    /// Each holder's plan, and the field that it has for each of that plan's.
    holders: FxHashMap<Field, (&'a Plan, Vec<Field>)>,
    /// As they were.
    params: SecondaryMap<Func, Values>,
    old_fields: FxHashMap<Record, Vec<Field>>,
}

/// Gives the functions that have changed.
pub fn apply(module: &mut Module, flows: &Flows, plans: &[Plan]) -> Vec<Func> {
    let (mut by_web, mut holders, mut old_fields) =
        (vec![None; flows.webs.len()], FxHashMap::default(), FxHashMap::default());
    for plan in plans {
        plan.webs.iter().for_each(|&web| by_web[web] = Some(plan));
        for &holder in &plan.holders {
            let owner = module.decls.fields[holder].record;
            old_fields.entry(owner).or_insert_with(|| module.decls.records[owner].fields.clone());
            holders.insert(holder, (plan, module.decls.spread_field(holder, &plan.fields)));
        }
    }
    let mut params = SecondaryMap::new();
    module.defined().for_each(|(func, function)| params[func] = function.params().into());
    let program = Program { decls: &module.decls, flows, by_web, holders, params, old_fields };
    let functions = module.functions.iter_mut().filter(|it| it.1.is_defined());
    let rewrite = |(func, function)| {
        Rewriter { program: &program, func, parts: FxHashMap::default() }.run(function).then_some(func)
    };
    functions.filter_map(rewrite).collect()
}

struct Rewriter<'a> {
    program: &'a Program<'a>,
    func: Func,
    /// What stands for each reference.
    parts: FxHashMap<Value, Values>,
}

impl<'a> Rewriter<'a> {
    fn plan_of(&self, func: Func, value: Value) -> Option<&'a Plan> {
        self.program.by_web[self.program.flows.of(func, value)?]
    }

    fn plan_of_result(&self, func: Func, index: usize) -> Option<&'a Plan> {
        self.program.by_web[self.program.flows.of_result(func, index)?]
    }

    fn types(&self, plan: &Plan) -> Vec<Type> {
        let decls = self.program.decls;
        match decls.records[decls.fields[plan.holders[0]].record].kind {
            _ if plan.is_copied => plan.fields.iter().map(|&field| decls.fields[field].storage.ty()).collect(),
            RecordKind::Element => vec![Type::Ref, Type::Int],
            _ => vec![Type::Ref],
        }
    }

    /// Makes new values for those of these definitions that are references of some plan.
    fn define(&mut self, function: &mut Function, values: &[Value]) -> Values {
        let mut defined = Values::new();
        for &value in values {
            match self.plan_of(self.func, value) {
                Some(plan) => {
                    let parts: Values = self.types(plan).into_iter().map(|ty| function.add_value(ty)).collect();
                    parts.iter().for_each(|&part| function.values[part].name = function.values[value].name);
                    defined.extend(parts.iter().copied());
                    self.parts.insert(value, parts);
                }
                None => defined.push(value),
            }
        }
        defined
    }

    /// What stands for a value in a place that has this plan. `nil` has none of its own, and becomes zeros.
    fn spread(&self, function: &mut Function, value: Value, plan: Option<&Plan>) -> Values {
        match (self.parts.get(&value), plan) {
            (_, None) => Values::from_elem(value, 1),
            (Some(parts), _) => parts.clone(),
            (None, Some(plan)) => self.types(plan).into_iter().map(|ty| function.zero(ty)).collect(),
        }
    }

    fn spread_all(
        &self,
        function: &mut Function,
        values: &[Value],
        plan: impl Fn(usize) -> Option<&'a Plan>,
    ) -> Values {
        values.iter().enumerate().flat_map(|(index, &value)| self.spread(function, value, plan(index))).collect()
    }

    fn arguments(&self, function: &mut Function, callee: Func, args: &[Value]) -> Values {
        self.spread_all(function, args, |index| self.plan_of(callee, self.program.params[callee][index]))
    }

    /// Says whether anything changed.
    fn run(mut self, function: &mut Function) -> bool {
        let mut changed = self.grow_apart(function);
        let old_params: Vec<Values> = function.blocks.values().map(|block| block.params.clone()).collect();
        for (block, params) in function.blocks.keys().zip(&old_params) {
            function.blocks[block].params = self.define(function, params);
        }
        changed |= function.rewrite(|code, inst| self.inst(code, inst));
        for block in function.blocks.keys() {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            let before: Values = terminator.uses().collect();
            match terminator.flow {
                Flow::Return => {
                    terminator.args =
                        self.spread_all(function, &terminator.args, |at| self.plan_of_result(self.func, at));
                }
                Flow::TailCall(Callee::Direct(callee)) => {
                    terminator.args = self.arguments(function, callee, &terminator.args)
                }
                _ => {}
            }
            for edge in &mut terminator.edges {
                let params = &old_params[edge.target.as_u32() as usize];
                edge.args = self.spread_all(function, &edge.args, |at| self.plan_of(self.func, params[at]));
            }
            changed |= !terminator.uses().eq(before);
            function.blocks[block].terminator = terminator;
        }
        let types = |(index, &ty)| self.plan_of_result(self.func, index).map_or(vec![ty], |plan| self.types(plan));
        function.signature.results = function.signature.results.iter().enumerate().flat_map(types).collect();
        function.signature.params = function.params().iter().map(|&param| function.ty(param)).collect();
        changed || !self.parts.is_empty()
    }

    /// The runtime grows an array that is an object of its own, so a view lends its fields to one for that long.
    fn grow_apart(&self, function: &mut Function) -> bool {
        let is_of_view =
            |inst: &Inst| matches!(inst.op, Op::Reserve(_)) && self.plan_of(self.func, inst.args[0]).is_some();
        if !function.insts().any(is_of_view) {
            return false;
        }
        let (decls, counts) = (self.program.decls, function.block_counts());
        for block in function.blocks.keys() {
            for index in (0..function.blocks[block].insts.len()).rev() {
                if !is_of_view(&function.blocks[block].insts[index]) {
                    continue;
                }
                let grow = test_for_room(function, decls, Site { block, index }, counts[block]);
                let mut reserve = function.blocks[grow].insts.pop().expect("it grows the array");
                let (Op::Reserve(array), view) = (reserve.op, reserve.args[0]) else {
                    unreachable!("it was just seen")
                };
                let mut code = Builder::new(function, grow, reserve.pos);
                let fields: Values = decls.all_fields(array).map(|field| code.load(decls, field, view)).collect();
                let apart = code.value(Op::New(array, Place::Heap), &fields, Type::Ref);
                reserve.args[0] = apart;
                code.push(reserve);
                let parts = decls.array_parts(array).expect("only an array is reserved");
                for field in [parts.data, parts.cap] {
                    let grown = code.load(decls, field, apart);
                    code.store(field, view, grown);
                }
            }
        }
        true
    }

    /// What a holder's new fields get in the place of a reference.
    fn contents(&self, code: &mut Builder, plan: &Plan, value: Value) -> Values {
        let decls = self.program.decls;
        let field = |&field: &Field| match code.function.is_const(value) {
            true => code.function.zero(decls.fields[field].storage.ty()),
            false => code.load(decls, field, value),
        };
        self.parts.get(&value).cloned().unwrap_or_else(|| plan.fields.iter().map(field).collect())
    }

    fn inst(&mut self, code: &mut Builder, inst: &mut Inst) -> Rewrite {
        let own = inst.results.first().and_then(|&result| self.plan_of(self.func, result));
        match inst.op {
            Op::Load(_) | Op::Get(_) | Op::Store(_) | Op::Set(_) => return self.access(code, inst),
            Op::New(record, _) if own.is_some() => {
                let (decls, plan) = (self.program.decls, own.expect("it was just tested"));
                let part = |field: &Field| {
                    let (position, storage) =
                        (decls.all_fields(record).position(|it| it == *field), decls.fields[*field].storage);
                    let value = position
                        .and_then(|it| inst.args.get(it).copied())
                        .unwrap_or_else(|| code.function.zero(storage.ty()));
                    storage.mask().map_or(value, |mask| code.binary_int(Binary::And, value, mask))
                };
                self.parts.insert(inst.results[0], plan.fields.iter().map(part).collect());
                return Rewrite::Remove;
            }
            Op::Select if own.is_some() => {
                let [yes, no] = [1, 2].map(|arm| self.spread(code.function, inst.args[arm], own));
                self.parts.insert(
                    inst.results[0],
                    yes.into_iter().zip(no).map(|(a, b)| code.select(inst.args[0], a, b)).collect(),
                );
                return Rewrite::Remove;
            }
            Op::New(record, _) | Op::NewInside(record, _) if self.program.old_fields.contains_key(&record) => {
                let values = inst.args.drain(usize::from(matches!(inst.op, Op::NewInside(..)))..).collect::<Values>();
                for (field, value) in self.program.old_fields[&record].iter().zip(values) {
                    match self.program.holders.get(field) {
                        Some((plan, _)) => inst.args.extend(self.contents(code, plan, value)),
                        None => inst.args.push(value),
                    }
                }
            }
            Op::Call(Callee::Direct(callee)) | Op::Start(callee, _) => {
                let (args, results) =
                    (self.arguments(code.function, callee, &inst.args), self.define(code.function, &inst.results));
                if (&args, &results) == (&inst.args, &inst.results) {
                    return Rewrite::Keep;
                }
                (inst.args, inst.results) = (args, results);
            }
            _ => return Rewrite::Keep,
        }
        Rewrite::Changed
    }

    fn access(&mut self, code: &mut Builder, inst: &mut Inst) -> Rewrite {
        let (decls, place) = (self.program.decls, Location::accessed_by(inst).expect("it is an access"));
        let stored = Location::stored_by(inst).map(|it| it.1);
        if let Some((plan, fields)) = self.program.holders.get(&place.field) {
            let places = fields.iter().map(|&field| Location { field, ..place });
            match stored {
                Some(value) => places
                    .zip(self.contents(code, plan, value))
                    .for_each(|(it, value)| code.push(it.store(value, inst.pos))),
                None if plan.is_copied => {
                    let parts = self.define(code.function, &inst.results);
                    places.zip(parts).for_each(|(place, part)| code.push(place.load(part, inst.pos)));
                }
                None => _ = self.parts.insert(inst.results[0], place.operands()),
            }
            return Rewrite::Remove;
        }
        let Some(plan) = self.plan_of(self.func, place.base) else { return Rewrite::Keep };
        let Some(position) = plan.fields.iter().position(|&it| it == place.field) else { return Rewrite::Remove };
        let parts = &self.parts[&place.base];
        if plan.is_copied {
            // A mask says what the field did: that a length is not negative. `fold` drops it where that is known.
            let length = Some(Interval::of_result(decls, inst.op)).filter(|_| decls.is_length(place.field));
            return Rewrite::Replace(
                length.map_or(parts[position], |it| code.binary_int(Binary::And, parts[position], it.bits())),
            );
        }
        let field = self.program.holders[&plan.holders[0]].1[position];
        let place = Location { field, base: parts[0], index: parts.get(1).copied() };
        *inst = stored.map_or_else(|| place.load(inst.results[0], inst.pos), |value| place.store(value, inst.pos));
        Rewrite::Changed
    }
}
