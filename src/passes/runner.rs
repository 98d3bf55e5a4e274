//! Runs the steps of a pipeline. After each pass it repairs the counts, and verifies, times and prints as asked.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use cranelift_entity::SecondaryMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::context::{Context, Local};
use super::{History, Pass, Run, Step};
use crate::analysis::{Effects, rebalance};
use crate::ir::{self, Func, Function, Module};

#[derive(Clone, Default, Debug)]
pub struct Settings {
    pub level: u8,
    pub disabled: Vec<String>,
    /// Pass names, or `all`.
    pub print_after: Vec<String>,
    pub verify: bool,
}

/// A bug in the compiler.
#[derive(Debug)]
pub struct Failure {
    pub stage: String,
    pub function: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub time: Duration,
    /// How many times the pass changed a function.
    pub changes: u64,
}

pub struct Runner<'a> {
    pub context: Context,
    pub statistics: BTreeMap<&'static str, Statistics>,
    /// Told of every change, if there is one.
    pub history: Option<History>,
    settings: &'a Settings,
    print: &'a mut dyn FnMut(&str),
    /// `None` after a pass that may have added functions or fields.
    effects: Option<Effects>,
    /// The revision at which each function pass last saw each function.
    seen: FxHashMap<&'static str, SecondaryMap<Func, u32>>,
}

impl<'a> Runner<'a> {
    pub fn new(context: Context, settings: &'a Settings, print: &'a mut dyn FnMut(&str)) -> Runner<'a> {
        Runner {
            context,
            statistics: BTreeMap::new(),
            history: None,
            settings,
            print,
            effects: None,
            seen: FxHashMap::default(),
        }
    }

    /// Says whether anything changed.
    pub fn run(&mut self, module: &mut Module, steps: &[Step]) -> Result<bool, Failure> {
        let mut changed = false;
        for step in steps {
            match *step {
                Step::Pass(pass) if self.is_enabled(pass) => changed |= self.run_pass(module, pass)?,
                Step::Pass(_) => {}
                Step::Repeat(limit, steps) => {
                    for _ in 0..limit {
                        if !self.run(module, steps)? {
                            break;
                        }
                        changed = true;
                    }
                }
            }
        }
        Ok(changed)
    }

    fn is_enabled(&self, pass: &Pass) -> bool {
        let is_disabled = self.settings.disabled.iter().any(|name| name == pass.name || name == pass.family);
        pass.level <= self.settings.level && !is_disabled
    }

    fn run_pass(&mut self, module: &mut Module, pass: &'static Pass) -> Result<bool, Failure> {
        let start = Instant::now();
        let mut changed = match pass.run {
            Run::Function(run) => self.run_on_functions(module, pass, run)?,
            Run::Module(run) => self.run_on_module(module, pass, run)?,
        };
        changed.sort_unstable();
        changed.dedup();
        for &func in &changed {
            self.context.revisions[func] += 1;
        }
        let statistics = self.statistics.entry(pass.name).or_default();
        statistics.time += start.elapsed();
        statistics.changes += changed.len() as u64;
        if !changed.is_empty() {
            self.inspect(module, pass, &changed)?;
        }
        Ok(!changed.is_empty())
    }

    fn run_on_module(
        &mut self,
        module: &mut Module,
        pass: &Pass,
        run: fn(&mut Module, &mut Context),
    ) -> Result<Vec<Func>, Failure> {
        guard(pass, || {
            run(module, &mut self.context);
            self.context.touched.sort_unstable();
            self.context.touched.dedup();
            self.context.touched.iter().for_each(|&func| tidy(&mut module.functions[func]));
        })?;
        if !self.context.touched.is_empty() {
            self.effects = None;
        }
        Ok(std::mem::take(&mut self.context.touched))
    }

    fn run_on_functions(
        &mut self,
        module: &mut Module,
        pass: &Pass,
        run: fn(&mut Function, &mut Local) -> bool,
    ) -> Result<Vec<Func>, Failure> {
        let Context { knobs, hotness, gate, log, revisions, .. } = &mut self.context;
        let seen = self.seen.entry(pass.name).or_default();
        if module.defined().all(|(func, _)| seen[func] == revisions[func]) {
            return Ok(Vec::new());
        }
        let effects = &*self.effects.get_or_insert_with(|| Effects::new(module));
        let decls = &module.decls;
        let work: Vec<(Func, &mut Function)> = (module.functions.iter_mut())
            .filter(|(func, function)| {
                function.is_defined()
                    && std::mem::replace(&mut seen[*func], revisions[*func]) != revisions[*func]
                    && gate.allows(|| format!("{} on `{}`", pass.name, function.name))
            })
            .collect();
        let run_one = |(func, function): (Func, &mut Function)| {
            let mut local = Local { func, decls, effects, knobs, hotness, decisions: Vec::new() };
            let changed = guard(pass, || run(function, &mut local).then(|| tidy(function)).is_some());
            let blame = |failure| Failure { function: Some(function.name.clone()), ..failure };
            Ok((func, changed.map_err(blame)?, local.decisions))
        };
        let outcomes: Vec<Result<_, Failure>> = work.into_par_iter().with_min_len(16).map(run_one).collect();
        let mut changed = Vec::new();
        for outcome in outcomes {
            let (func, has_changed, decisions) = outcome?;
            changed.extend(has_changed.then_some(func));
            decisions.into_iter().for_each(|decision| log.record(decision));
        }
        Ok(changed)
    }

    fn inspect(&mut self, module: &Module, pass: &Pass, changed: &[Func]) -> Result<(), Failure> {
        if let Some(history) = &mut self.history {
            history.record(module, Some(pass.name), changed);
        }
        let changed = || changed.iter().copied().filter(|&func| module.functions[func].is_defined());
        if self.settings.print_after.iter().any(|name| ["all", pass.name, pass.family].contains(&name.as_str())) {
            for func in changed() {
                (self.print)(&format!("; after {}\n{}\n", pass.name, ir::print_function(module, func)));
            }
        }
        if self.settings.verify {
            let flow = || changed().try_for_each(|func| ir::verify_flow(&module.functions[func]));
            let fail = |error: ir::VerifyError| Failure {
                stage: format!("pass `{}`", pass.name),
                function: None,
                message: error.to_string(),
            };
            let code = match pass.run {
                Run::Function(_) => changed().try_for_each(|func| ir::verify_function(module, &module.functions[func])),
                Run::Module(_) => ir::verify(module),
            };
            code.and_then(|()| flow()).map_err(fail)?;
        }
        Ok(())
    }
}

/// What every pass may leave to the runner.
fn tidy(function: &mut Function) {
    if function.is_defined() {
        function.remove_unreachable_blocks();
        rebalance(function);
    }
}

/// Turns a panic into a failure that names the pass.
fn guard<T>(pass: &Pass, work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Failure {
        stage: format!("pass `{}`", pass.name),
        function: None,
        message: panic_message(&*payload),
    })
}

pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("a panic").to_owned()
}
