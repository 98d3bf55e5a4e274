//! Checks, by liveness, what an object with one owner needs of the references to it.
//!
//! - A new object has one name: it is dead once it has been stored or passed on.
//! - A view is dead before its holder is overwritten, or its buffer is moved.
//! - A view keeps its whole owner alive. So wherever much may be allocated, something else must be doing that anyway.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::Plan;
use super::webs::Flows;
use crate::analysis::{Definitions, Effects, FieldSet, Liveness, Location};
use crate::ir::{Block, Effect, Func, Function, Module, Op, Record, Type, Value};

const ALIASED: &str = "it is still used after it has been stored or passed on";
const OVERWRITTEN: &str = "a variable may hold it while its place is overwritten";
const OUTLIVES: &str = "a variable may hold it for longer than its owner lives";
const FILLED: &str = "a loop fills it, which is faster while it is apart";

/// How far the owner of an owner is looked for.
const MAX_OWNERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Of this plan.
    View(usize),
    New,
}

struct Checker<'a> {
    module: &'a Module,
    flows: &'a Flows,
    effects: Effects,
    roles: Vec<Option<Role>>,
    /// For each plan, the fields whose writing ends its views.
    fatal: Vec<FieldSet>,
    /// By web.
    objections: Vec<Option<&'static str>>,
}

/// Each plan comes with the webs of its new objects.
pub fn objections(module: &Module, flows: &Flows, plans: &[(Plan, Vec<usize>)]) -> Vec<Option<&'static str>> {
    if plans.is_empty() {
        return Vec::new();
    }
    let (decls, effects, mut roles) = (&module.decls, Effects::new(module), vec![None; flows.webs.len()]);
    let mut moves_buffers: SecondaryMap<Record, FieldSet> = SecondaryMap::new();
    for parts in decls.records.keys().filter_map(|array| decls.array_parts(array)) {
        moves_buffers[parts.element] |= effects.class(parts.data).into_iter().collect();
    }
    let mut fatal = Vec::new();
    for (index, (plan, new)) in plans.iter().enumerate() {
        plan.webs.iter().for_each(|&web| roles[web] = Some(Role::View(index)));
        new.iter().for_each(|&web| roles[web] = Some(Role::New));
        fatal.push(moves_buffers[decls.fields[plan.holders[0]].record]);
        fatal[index] |= effects.class(plan.holders[0]).into_iter().collect();
    }
    let mut checker = Checker { module, flows, effects, objections: vec![None; roles.len()], roles, fatal };
    module.defined().for_each(|(func, function)| checker.check(func, function));
    plans.iter().map(|(plan, new)| plan.webs.iter().chain(new).find_map(|&web| checker.objections[web])).collect()
}

/// A point in a function, on the way back through a block.
struct Point<'a> {
    func: Func,
    function: &'a Function,
    definitions: &'a Definitions<'a>,
    block: Block,
    live: FxHashSet<Value>,
    views: Vec<Value>,
}

impl Checker<'_> {
    fn role(&self, func: Func, value: Value) -> Option<Role> {
        self.roles[self.flows.of(func, value)?]
    }

    fn object(&mut self, func: Func, value: Value, why: &'static str) {
        self.objections[self.flows.of(func, value).expect("it has a role")].get_or_insert(why);
    }

    fn check(&mut self, func: Func, function: &Function) {
        if !function.values.keys().any(|value| self.role(func, value).is_some()) {
            return;
        }
        let definitions = &Definitions::new(function);
        let liveness = Liveness::of_pointers(function, &function.cfg(), definitions);
        for (block, data) in &function.blocks {
            let mut at = Point { func, function, definitions, block, live: FxHashSet::default(), views: Vec::new() };
            let terminator = &data.terminator;
            for edge in &terminator.edges {
                self.hand_over(func, &edge.args, |value| liveness.live_in[edge.target].contains(value));
            }
            self.hand_over(func, &terminator.args, |_| false);
            liveness.live_out(function, block).chain(terminator.uses()).for_each(|value| self.revive(&mut at, value));
            if terminator.flow.suspend().is_some() {
                self.pass(&at, &at.views, FieldSet::ALL, |_| true);
            }
            for inst in data.insts.iter().rev() {
                inst.results.iter().for_each(|result| _ = at.live.remove(result));
                at.views.retain(|view| !inst.results.contains(view));
                let is_access = matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Reserve(_));
                // What stores an object in itself gives it a second name.
                let moved = &inst.args[is_access.into()..];
                self.hand_over(func, moved, |value| at.live.contains(value) || (is_access && inst.args[0] == *value));
                if matches!(inst.op.effect(), Effect::Acts | Effect::Allocates) {
                    let is_view = |value: &Value| matches!(self.role(func, *value), Some(Role::View(_)));
                    let views: Vec<Value> = inst.args.iter().copied().filter(is_view).chain(at.views.clone()).collect();
                    let effects = self.effects.of(&self.module.decls, inst.op);
                    let runs_code = matches!(inst.op, Op::Call(_) | Op::CallExtern(_) | Op::Resume(_));
                    self.pass(&at, &views, effects.writes, |view| {
                        effects.may_collect && (runs_code || at.loops_without(view))
                    });
                    if matches!(inst.op, Op::Reserve(_))
                        && views.first() == Some(&inst.args[0])
                        && at.loops_without(inst.args[0])
                    {
                        self.object(func, inst.args[0], FILLED);
                    }
                }
                inst.args.iter().for_each(|&arg| self.revive(&mut at, arg));
            }
        }
    }

    fn revive(&self, at: &mut Point, value: Value) {
        if at.function.ty(value) == Type::Ref
            && at.live.insert(value)
            && matches!(self.role(at.func, value), Some(Role::View(_)))
        {
            at.views.push(value);
        }
    }

    fn hand_over(&mut self, func: Func, values: &[Value], is_live: impl Fn(&Value) -> bool) {
        for (index, value) in values.iter().enumerate() {
            if self.role(func, *value) == Some(Role::New) && (is_live(value) || values[..index].contains(value)) {
                self.object(func, *value, ALIASED);
            }
        }
    }

    /// These views are live while some fields are written.
    fn pass(&mut self, at: &Point, views: &[Value], writes: FieldSet, allocates_much: impl Fn(Value) -> bool) {
        for &view in views {
            let Some(Role::View(plan)) = self.role(at.func, view) else { unreachable!("it is a view") };
            if writes.meets(self.fatal[plan]) {
                self.object(at.func, view, OVERWRITTEN);
            } else if allocates_much(view) && !self.has_live_owner(at, view) {
                self.object(at.func, view, OUTLIVES);
            }
        }
    }

    /// A parameter's owner has been looked for at each call.
    fn has_live_owner(&self, at: &Point, view: Value) -> bool {
        let source = |value| at.definitions.inst(value).and_then(Location::loaded_by);
        let Some(mut place) = source(view) else { return at.function.params().contains(&view) };
        for depth in 0..MAX_OWNERS {
            if at.function.is_const(place.base) || at.live.contains(&place.base) {
                return true;
            }
            // A buffer stays in its array for as long as a view of one of its elements lasts.
            let is_buffer = depth == 0 && place.index.is_some();
            let is_data = |field| self.module.decls.array_parts(self.module.decls.fields[field].record).is_some();
            match source(place.base) {
                Some(outer) if self.effects.class(outer.field).is_none() || (is_buffer && is_data(outer.field)) => {
                    place = outer
                }
                _ => break,
            }
        }
        false
    }
}

impl Point<'_> {
    /// Whether it is in a loop that does not define the value.
    fn loops_without(&self, value: Value) -> bool {
        let (cfg, home) = (self.function.cfg(), self.definitions.block(value));
        cfg.loops()
            .around(self.block)
            .next()
            .is_some_and(|header| home.is_none_or(|it| !cfg.loops().contains(header, it)))
    }
}
