//! Runs the steps of a pipeline. After each pass it repairs the counts, and verifies, times and prints as asked.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cranelift_entity::{EntitySet, SecondaryMap};
use rayon::prelude::*;

use super::context::{Context, Local};
use super::pipeline::{FunctionPipeline, Outcome, PassSet};
use super::{END, History, PLUGIN, Plugin, START};
use crate::analysis::{Effects, rebalance};
use crate::clock::Instant;
use crate::decide::Knobs;
use crate::ir::{self, Func, Function, Module, in_parallel};
use crate::passes::late::layout::follow_dominators;
use crate::passes::{Pass, Run, Step};
use crate::progress;

#[derive(Clone, Default)]
pub struct Settings {
    pub level: u8,
    pub disabled: Vec<String>,
    /// Pass names, or `all`.
    pub print_after: Vec<String>,
    pub verify: bool,
    pub plugins: Vec<Plugin>,
}

impl Settings {
    pub(super) fn enables(&self, pass: &Pass) -> bool {
        let is_disabled = self.disabled.iter().any(|name| name == pass.name || name == pass.family);
        pass.level <= self.level && !is_disabled
    }
}

#[derive(Debug)]
pub enum Failure {
    /// In the compiler.
    Bug { pass: &'static str, function: Option<String>, message: String },
    /// A whole sentence.
    Plugin(String),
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
    /// For each function, the function passes that have nothing to do until it changes.
    done: SecondaryMap<Func, PassSet>,
    /// The module passes that have nothing to do until anything changes.
    idle: PassSet,
    /// The plugins that have yet to run.
    waiting: Vec<&'a Plugin>,
}

impl<'a> Runner<'a> {
    pub fn new(context: Context, settings: &'a Settings, print: &'a mut dyn FnMut(&str)) -> Runner<'a> {
        let (statistics, history, effects, done, idle) = Default::default();
        Runner {
            context,
            statistics,
            history,
            settings,
            print,
            effects,
            done,
            idle,
            waiting: settings.plugins.iter().collect(),
        }
    }

    pub fn run(&mut self, module: &mut Module, steps: &[Step]) -> Result<(), Failure> {
        let outcome = (self.run_plugins(module, START))
            .and_then(|_| self.run_steps(module, steps))
            .and_then(|_| self.run_plugins(module, END));
        progress::erase();
        outcome.map(drop)
    }

    /// Whether someone looks at the module between one pass and the next.
    fn is_watched(&self) -> bool {
        let Settings { verify, print_after, .. } = self.settings;
        let has_plugin = self.waiting.iter().any(|plugin| plugin.stage != END);
        *verify || !print_after.is_empty() || has_plugin || self.history.is_some() || self.context.gate.is_limited()
    }

    /// Says whether anything changed. A function goes through a whole run of function passes while it is in the
    /// processor's cache, which gives the same code as one pass at a time.
    fn run_steps(&mut self, module: &mut Module, steps: &[Step]) -> Result<bool, Failure> {
        let (mut changed, is_watched) = (false, self.is_watched());
        for batch in steps.chunk_by(|a, b| !is_watched && a.is_local() && b.is_local()) {
            match *batch {
                [Step::Pass(pass)] => {
                    changed |= self.settings.enables(pass) && self.run_pass(module, pass)?;
                    changed |= self.run_plugins(module, pass.name)?;
                }
                [step @ Step::Repeat(limit, steps)] if is_watched || !step.is_local() => {
                    for _ in 0..limit {
                        if !self.run_steps(module, steps)? {
                            break;
                        }
                        changed = true;
                    }
                    if step.is_local() {
                        let passes = FunctionPipeline::new(steps, self.settings).set;
                        module.functions.keys().for_each(|func| self.done[func] |= passes);
                    }
                }
                _ => changed |= !self.run_on_functions(module, batch)?.is_empty(),
            }
        }
        Ok(changed)
    }

    fn run_pass(&mut self, module: &mut Module, pass: &'static Pass) -> Result<bool, Failure> {
        let changed = match pass.run {
            Run::Function(_) | Run::Loops(_) => self.run_on_functions(module, &[Step::Pass(pass)])?,
            Run::Module(_) if self.idle.contains(PassSet::of(pass)) => Vec::new(),
            Run::Module(run) => self.run_on_module(module, pass, run)?,
        };
        if !changed.is_empty() {
            self.inspect(module, pass, &changed)?;
        }
        Ok(!changed.is_empty())
    }

    /// Those of this stage, unless they have run. A plugin's changes may depend on each other, so they pass the gate as one.
    fn run_plugins(&mut self, module: &mut Module, stage: &str) -> Result<bool, Failure> {
        let mut has_changed = false;
        for plugin in Vec::from_iter(self.waiting.extract_if(.., |plugin| plugin.stage == stage)) {
            let name = format!("{PLUGIN} `{}`", plugin.name);
            if !self.context.gate.allows(|| format!("{name} after `{stage}`")) {
                continue;
            }
            progress::erase();
            let start = Instant::now();
            let changed = plugin
                .run(module, self.statistics.contains_key("split"))
                .map_err(|it| Failure::Plugin(format!("the {name} after `{stage}` {it}")))?;
            self.count(PLUGIN, start, &changed);
            if !changed.is_empty() {
                (self.effects, self.idle, has_changed) = (None, PassSet::default(), true);
                self.context.objects.clear();
            }
            for &func in &changed {
                self.done[func] = PassSet::default();
                if module.functions[func].is_defined() {
                    tidy(&mut module.functions[func]);
                    if ["layout", END].contains(&stage) {
                        follow_dominators(&mut module.functions[func]);
                    }
                } else {
                    self.context.log.forget(func);
                }
            }
            self.show(module, [PLUGIN; 2], &name, &changed);
        }
        Ok(has_changed)
    }

    fn count(&mut self, name: &'static str, start: Instant, changed: &[Func]) {
        let statistics = self.statistics.entry(name).or_default();
        statistics.time += start.elapsed();
        statistics.changes += changed.len() as u64;
    }

    fn run_on_module(
        &mut self,
        module: &mut Module,
        pass: &'static Pass,
        run: fn(&mut Module, &mut Context),
    ) -> Result<Vec<Func>, Failure> {
        progress::show(pass.name);
        let (start, mut touched) = (Instant::now(), EntitySet::new());
        guard(|| {
            run(module, &mut self.context);
            touched.extend(self.context.touched.drain(..));
            let functions = module.functions.iter_mut().filter(|&(func, _)| touched.contains(func));
            in_parallel(functions).for_each(|(_, function)| tidy(function));
        })
        .map_err(|message| Failure::Bug { pass: pass.name, function: None, message })?;
        let changed: Vec<Func> = touched.iter().collect();
        // What `split` leaves of a huge function is cleaned up in pieces, on every thread.
        let waits = |func: Func| pass.level == 0 && is_huge(&module.functions[func], &self.context.knobs);
        changed.iter().filter(|&&func| !waits(func)).for_each(|&func| self.done[func] = PassSet::default());
        if changed.is_empty() {
            self.idle |= PassSet::of(pass);
        } else {
            (self.effects, self.idle) = Default::default();
        }
        self.count(pass.name, start, &changed);
        Ok(changed)
    }

    fn run_on_functions(&mut self, module: &mut Module, steps: &[Step]) -> Result<Vec<Func>, Failure> {
        let (start, pipeline) = (Instant::now(), FunctionPipeline::new(steps, self.settings));
        let Context { knobs, machine, hotness, gate, log, objects, .. } = &mut self.context;
        pipeline.passes.iter().for_each(|pass| _ = self.statistics.entry(pass.name).or_default());
        if module.defined().all(|(func, _)| self.done[func].contains(pipeline.set)) {
            return Ok(Vec::new());
        }
        progress::show(pipeline.passes[0].name);
        let effects = &*self.effects.get_or_insert_with(|| Effects::new(module));
        let (decls, probes, done) = (&module.decls, &module.training.probes, &mut self.done);
        let mut work = Vec::new();
        for (func, function) in module.functions.iter_mut().filter(|(_, function)| function.is_defined()) {
            if done[func].contains(pipeline.set) {
                continue;
            }
            match gate.allows(|| format!("{} on `{}`", pipeline.passes[0].name, function.name)) {
                true => work.push((func, function)),
                false => done[func] |= pipeline.set,
            }
        }
        let run_one = |outcome: Result<Outcome, Failure>, (func, function): (Func, &mut Function)| {
            let local = Local {
                func,
                decls,
                effects,
                knobs,
                machine,
                hotness,
                probes,
                objects: &objects[func],
                decisions: Vec::new(),
            };
            pipeline.run(function, local, done[func], outcome?)
        };
        let outcomes: Vec<_> = in_parallel(work).fold(|| Ok(Outcome::new(&pipeline)), run_one).collect();
        let outcomes = outcomes.into_iter().collect::<Result<Vec<Outcome>, _>>()?;
        // The threads' times are scaled to add up to the time on the clock.
        let spent: Duration = outcomes.iter().flat_map(|outcome| &outcome.statistics).map(|it| it.time).sum();
        let scale = start.elapsed().div_duration_f64(spent.max(Duration::from_nanos(1)));
        let mut changed = Vec::new();
        for outcome in outcomes {
            for (pass, own) in pipeline.passes.iter().zip(outcome.statistics) {
                let statistics = self.statistics.entry(pass.name).or_default();
                statistics.time += own.time.mul_f64(scale);
                statistics.changes += own.changes;
            }
            outcome.done.into_iter().for_each(|(func, passes)| done[func] = passes);
            outcome.decisions.into_iter().for_each(|decision| log.record(decision));
            changed.extend(outcome.changed);
        }
        if !changed.is_empty() {
            self.idle = PassSet::default();
        }
        Ok(changed)
    }

    /// Tells the history, and prints what `--print-after` asks for under either name.
    fn show(&mut self, module: &Module, [name, family]: [&'static str; 2], title: &str, changed: &[Func]) {
        if let Some(history) = &mut self.history {
            history.record(module, Some(name), changed);
        }
        if self.settings.print_after.iter().any(|wanted| ["all", name, family].contains(&wanted.as_str())) {
            progress::erase();
            for &func in changed.iter().filter(|&&func| module.functions[func].is_defined()) {
                (self.print)(&format!("; after {title}\n{}\n", ir::print_function(module, func)));
            }
        }
    }

    fn inspect(&mut self, module: &Module, pass: &Pass, changed: &[Func]) -> Result<(), Failure> {
        self.show(module, [pass.name, pass.family], pass.name, changed);
        let changed = || changed.iter().copied().filter(|&func| module.functions[func].is_defined());
        if self.settings.verify {
            let flow = || changed().try_for_each(|func| ir::verify_flow(&module.functions[func]));
            let fail =
                |error: ir::VerifyError| Failure::Bug { pass: pass.name, function: None, message: error.to_string() };
            let code = match pass.run {
                Run::Function(_) | Run::Loops(_) => {
                    changed().try_for_each(|func| ir::verify_function(module, &module.functions[func]))
                }
                Run::Module(_) => ir::verify(module),
            };
            code.and_then(|()| flow()).map_err(fail)?;
        }
        Ok(())
    }
}

/// Such a function keeps one thread busy, so the passes get to finish only when `chunk` has cut it up.
pub(super) fn is_huge(function: &Function, knobs: &Knobs) -> bool {
    function.blocks.len() > knobs.huge_blocks as usize
}

/// What every pass may leave to the runner.
pub(super) fn tidy(function: &mut Function) {
    function.remove_unreachable_blocks();
    rebalance(function);
}

/// Runs a pass, and gives the message of its panic if it has one.
pub(super) fn guard<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| crate::panics::panic_message(&*payload))
}
